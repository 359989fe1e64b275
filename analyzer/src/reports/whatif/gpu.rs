//! The GPU's side of a replay: streams, hardware queues and events.

use std::collections::BTreeMap;
use std::hash::Hash;

use hashbrown::HashMap;
use roctape_collector::format::tables::stream;

use super::events::Work;
use super::moment::Moment;

/// A GPU's times are converted to the host's clock, and neighbours in a queue can overlap. So
/// what has to end first may seem to end this much later.
pub(super) const SKEW_NS: i64 = 20_000;
/// The launch latency until a shorter one is seen.
const MAX_LATENCY_NS: i64 = 10_000;
/// Work that starts later than this after all that it is known to follow has waited for something else.
const HANDOVER_NS: i64 = 10_000;
/// Past these, what is forgotten costs dependencies. Programs stay far below them.
const MAX_STREAMS: usize = 1 << 10;
const MAX_EVENTS: usize = 1 << 17;
const MAX_IN_FLIGHT: usize = 1 << 18;

/// Each device has its own null stream, and its own stand-in for unknown streams.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct StreamKey {
    handle: Option<u64>,
    device: Option<u64>,
}

impl StreamKey {
    fn new(handle: Option<u64>, device: Option<u64>) -> Self {
        Self { handle, device: device.filter(|_| handle.is_none_or(|handle| handle == stream::NULL)) }
    }
}

#[derive(Default)]
struct Stream {
    /// When all that was enqueued so far is done.
    tail: Moment,
    device: Option<u64>,
    /// Whether it takes turns with the null stream; unknown if its creation was not recorded.
    is_blocking: Option<bool>,
}

pub(super) struct Gpu {
    streams: HashMap<StreamKey, Stream>,
    /// By device and queue, when its last work ends.
    queues: HashMap<(Option<u64>, u64), Moment>,
    events: HashMap<u64, Moment>,
    /// The ends of the work in flight, and of the last to finish; by time, then by arrival.
    ends: BTreeMap<(i64, u64), Moment>,
    arrivals: u64,
    latency_ns: i64,
    /// Whether the trace has shown that it does not state every dependency between streams.
    is_incomplete: bool,
    /// When all work is done.
    pub end: Moment,
    /// The dependencies that were taken from timing.
    pub inferred: u64,
}

/// Keeps a map to `limit` entries, first by forgetting those that are not live.
pub(super) fn make_room<K: Eq + Hash, V>(
    map: &mut HashMap<K, V>,
    limit: usize,
    is_live: impl Fn(&V) -> bool,
) {
    if map.len() >= limit {
        map.retain(|_, value| is_live(value));
        if map.len() > limit / 2 {
            map.clear();
        }
    }
}

impl Gpu {
    pub fn new() -> Self {
        Self {
            streams: HashMap::new(),
            queues: HashMap::new(),
            events: HashMap::new(),
            ends: BTreeMap::new(),
            arrivals: 0,
            latency_ns: MAX_LATENCY_NS,
            is_incomplete: false,
            end: Moment::default(),
            inferred: 0,
        }
    }

    /// Forgets what cannot be waited for any more.
    pub fn advance(&mut self, now_ns: i64) {
        while self.ends.len() > MAX_IN_FLIGHT
            || self.ends.keys().nth(1).is_some_and(|&(end_ns, _)| end_ns <= now_ns)
        {
            self.ends.pop_first();
        }
        make_room(&mut self.streams, MAX_STREAMS, |stream| stream.tail.recorded_ns > now_ns);
        make_room(&mut self.queues, MAX_STREAMS, |tail| tail.recorded_ns > now_ns);
        make_room(&mut self.events, MAX_EVENTS, |event| event.recorded_ns > now_ns);
    }

    /// When work starts, given when the host launched it.
    pub fn start(&mut self, work: &Work, launch: Option<&Moment>) -> Moment {
        let mut ready = Moment::default();
        if let Some(launch) = launch {
            self.latency_ns = self.latency_ns.min(work.start_ns - launch.recorded_ns).max(0);
            ready = launch.then(launch.recorded_ns + self.latency_ns);
        }
        let key = StreamKey::new(work.stream, work.device);
        let stream = self.stream(key);
        stream.device = work.device.or(stream.device);
        if work.stream.is_some() || work.queue.is_none() {
            ready.join_by(&stream.tail, work.start_ns + SKEW_NS);
        }
        self.is_incomplete |= stream.is_blocking.is_none();
        self.join_implicit(&mut ready, key, work.device, work.start_ns);
        if let Some(tail) = work.queue.and_then(|queue| self.queues.get(&(work.device, queue))) {
            ready.join_by(tail, work.start_ns + if work.stream.is_none() { SKEW_NS } else { 0 });
        }
        let may_lack_cause = self.is_incomplete || work.is_in_graph || launch.is_none();
        if may_lack_cause
            && work.start_ns - ready.recorded_ns > HANDOVER_NS
            && let Some(cause) = self.last_end_in(ready.recorded_ns, work.start_ns)
        {
            ready.join(cause);
            self.inferred += 1;
        }
        ready.then(work.start_ns)
    }

    pub fn finish(&mut self, work: &Work, end: &Moment) {
        self.stream(StreamKey::new(work.stream, work.device)).tail.join(end);
        if let Some(queue) = work.queue {
            self.queues.insert((work.device, queue), *end);
        }
        self.arrivals += 1;
        self.ends.insert((end.recorded_ns, self.arrivals), *end);
        self.end.join(end);
    }

    fn stream(&mut self, key: StreamKey) -> &mut Stream {
        self.streams.entry(key).or_insert_with(|| {
            let is_null = key.handle == Some(stream::NULL);
            Stream { device: key.device, is_blocking: is_null.then_some(true), ..Stream::default() }
        })
    }

    /// The null stream follows its device's blocking streams, and they follow it.
    fn join_implicit(&self, moment: &mut Moment, key: StreamKey, device: Option<u64>, limit_ns: i64) {
        let is_blocking = |stream: &&Stream| stream.is_blocking == Some(true);
        if key.handle == Some(stream::NULL) {
            let peers = self.streams.values().filter(|peer| peer.device.or(device) == device);
            peers.filter(is_blocking).for_each(|peer| moment.join_by(&peer.tail, limit_ns));
        } else if let Some(own) = self.streams.get(&key).filter(is_blocking)
            && let Some(null) = self.streams.get(&StreamKey::new(Some(stream::NULL), own.device.or(device)))
        {
            moment.join_by(&null.tail, limit_ns);
        }
    }

    pub fn create_stream(&mut self, handle: u64, is_blocking: bool) {
        self.stream(StreamKey::new(Some(handle), None)).is_blocking = Some(is_blocking);
    }

    /// `None` unless the trace has shown the stream's work or its creation.
    fn known(&self, handle: Option<u64>, device: Option<u64>) -> Option<StreamKey> {
        let key = StreamKey::new(Some(handle?), device);
        (self.streams.contains_key(&key) || handle == Some(stream::NULL) && !self.is_incomplete)
            .then_some(key)
    }

    /// When a stream has done all that it has now, as far as that was by `limit_ns`.
    pub fn drained(&self, handle: Option<u64>, device: Option<u64>, limit_ns: i64) -> Option<Moment> {
        let (key, mut moment) = (self.known(handle, device)?, Moment::default());
        match key.handle {
            Some(stream::NULL) => self.join_implicit(&mut moment, key, device, limit_ns),
            _ => moment.join_by(&self.streams[&key].tail, limit_ns),
        }
        Some(moment)
    }

    /// The same for every stream. Those that are done later are another device's, or were not waited for.
    pub fn all_drained(&self, limit_ns: i64) -> Moment {
        let mut moment = Moment::default();
        self.streams.values().for_each(|stream| moment.join_by(&stream.tail, limit_ns));
        moment
    }

    /// Enqueues a marker that cannot be passed before `moment`, and tells when it is passed.
    fn mark(&mut self, handle: Option<u64>, device: Option<u64>, mut moment: Moment) -> Option<Moment> {
        let key = self.known(handle, device)?;
        self.join_implicit(&mut moment, key, device, i64::MAX);
        let tail = &mut self.stream(key).tail;
        tail.join(&moment);
        Some(*tail)
    }

    pub fn record(&mut self, event: u64, handle: Option<u64>, device: Option<u64>, now: Moment) {
        match self.mark(handle, device, now) {
            Some(passed) => self.events.insert(event, passed),
            None => self.events.remove(&event),
        };
    }

    pub fn event(&self, event: Option<u64>) -> Option<Moment> {
        self.events.get(&event?).copied()
    }

    pub fn wait_event(&mut self, handle: Option<u64>, device: Option<u64>, event: Option<u64>) {
        let passed = self.event(event).and_then(|event| self.mark(handle, device, event));
        self.is_incomplete |= passed.is_none();
    }

    /// The end of the last work to finish after `after_ns` and by `by_ns`.
    pub fn last_end_in(&self, after_ns: i64, by_ns: i64) -> Option<&Moment> {
        let last = self.ends.range(..=(by_ns, u64::MAX)).next_back();
        last.map(|(_, end)| end).filter(|end| end.recorded_ns > after_ns)
    }

    pub fn in_flight(&self) -> usize {
        self.ends.len().saturating_sub(1)
    }
}
