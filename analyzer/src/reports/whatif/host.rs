//! The host's side of a replay: threads, and the calls in which they wait for the GPU.

use hashbrown::HashMap;

use super::Assumed;
use super::events::{Action, Call, STALL_NS, Work};
use super::gpu::{Gpu, SKEW_NS, make_room};
use super::moment::Moment;
use crate::classify::CallKind;

/// With this much work in flight, the runtime may be out of signals or queue slots.
const DEEP_QUEUE: usize = 32;
const MAX_THREADS: usize = 1 << 14;

#[derive(Default)]
struct Thread {
    /// Its last wait. All after that takes as long as it did.
    clock: Moment,
    /// The end of its last call.
    last_ns: i64,
    /// Of its last launch.
    device: Option<u64>,
    /// The first of the polls in a row that found the GPU busy.
    polling_since_ns: Option<i64>,
    /// Whether it has launched work or waited for any. One that only looks on does not hold up the run.
    is_active: bool,
    open: Option<OpenCall>,
}

struct OpenCall {
    call: Call,
    since_ns: i64,
    wait: Wait,
    /// When the work that it launched is done.
    launched: Option<Moment>,
}

enum Wait {
    For(Moment),
    /// The trace does not say for what, beyond this.
    Unknown(Moment),
    /// It enqueues, and waits only if the work cannot be left to run behind it.
    Enqueue {
        is_queue_deep: bool,
    },
}

pub(super) struct Host {
    gpu: Gpu,
    threads: HashMap<Option<u64>, Thread>,
    /// When all waits of all threads were over.
    woken: Moment,
    /// The latest start of a wait that blocked, and is over.
    blocked_ns: Option<i64>,
    /// When the threads that were forgotten had ended.
    end: Moment,
    /// Whether any work cannot be tied to a call, so that waits cannot be known to cover it.
    has_unlinked: bool,
    assumed: Assumed,
}

impl Host {
    pub fn new() -> Self {
        Self {
            gpu: Gpu::new(),
            threads: HashMap::new(),
            woken: Moment::default(),
            blocked_ns: None,
            end: Moment::default(),
            has_unlinked: false,
            assumed: Assumed::default(),
        }
    }

    pub fn call(&mut self, call: Call) {
        self.returned(call.thread, call.start_ns);
        self.gpu.advance(call.start_ns);
        if self.threads.len() >= MAX_THREADS {
            self.join_threads();
            make_room(&mut self.threads, MAX_THREADS, |thread| thread.open.is_some());
        }
        let thread = self.threads.entry(call.thread).or_default();
        let is_nested = call.start_ns < thread.last_ns && call.end_ns() <= thread.last_ns;
        if is_nested {
            return;
        }
        // Joins and locks are not traced. A thread that was silent all through another's wait is
        // taken to have been waiting for that thread, as PyTorch's main thread does for its backward pass.
        if self.blocked_ns.is_some_and(|blocked_ns| blocked_ns >= thread.last_ns) {
            thread.clock = thread.clock.then(thread.last_ns);
            thread.clock.join(&self.woken);
            self.assumed.thread_waits += u64::from(thread.is_active);
        }
        thread.last_ns = call.end_ns();
        let polling_since_ns = thread.polling_since_ns.take();
        match (call.action, call.stream, call.event) {
            (Action::CreateStream { is_blocking }, Some(handle), _) => {
                self.gpu.create_stream(handle, is_blocking)
            }
            (Action::Kind(CallKind::EventRecord), _, Some(event)) => {
                self.gpu.record(event, call.stream, thread.device, thread.clock.then(call.start_ns));
            }
            (Action::Kind(CallKind::StreamWait), ..) => {
                self.gpu.wait_event(call.stream, thread.device, call.event)
            }
            (Action::Poll { is_ready: false }, ..) => {
                thread.polling_since_ns = polling_since_ns.or(Some(call.start_ns));
            }
            _ => {}
        }
        let since_ns = match call.action {
            Action::Poll { .. } => polling_since_ns.filter(|_| thread.is_active),
            _ => Some(call.start_ns),
        };
        if let Some(since_ns) = since_ns.filter(|_| call.has_return()) {
            let wait = wait_of(&call, &self.gpu, thread.device);
            thread.open = Some(OpenCall { call, since_ns, wait, launched: None });
        }
    }

    /// Ends a thread's open call, if it is over by now.
    pub fn returned(&mut self, thread: Option<u64>, now_ns: i64) {
        let Some(thread) = self.threads.get_mut(&thread) else { return };
        let Some(OpenCall { call, since_ns, wait, launched }) =
            thread.open.take_if(|open| open.call.end_ns() <= now_ns)
        else {
            return;
        };
        let end_ns = call.end_ns();
        let last_end = self.gpu.last_end_in(since_ns, end_ns);
        let mut ready = thread.clock.then(since_ns);
        match wait {
            Wait::For(awaited) | Wait::Unknown(awaited) => {
                ready.join(&awaited);
                launched.inspect(|launched| ready.join_by(launched, end_ns + SKEW_NS));
                let may_lack_cause = self.has_unlinked || matches!(wait, Wait::Unknown(_));
                if let Some(cause) = last_end.filter(|_| may_lack_cause) {
                    ready.join(cause);
                    self.assumed.host_waits += 1;
                }
                thread.is_active = true;
            }
            Wait::Enqueue { is_queue_deep } if call.is_long() => {
                if let Some(launched) = launched.filter(|launched| launched.recorded_ns <= end_ns) {
                    ready.join(&launched);
                } else if let Some(room) = last_end.filter(|_| is_queue_deep) {
                    // It may have been slow for another reason, so this can only shorten it.
                    ready = thread.clock.then(since_ns + STALL_NS);
                    ready.join(room);
                    ready.no_later_than(&thread.clock.then(ready.recorded_ns));
                    self.assumed.stalls += 1;
                }
            }
            Wait::Enqueue { .. } => {}
        }
        thread.clock = ready.then(end_ns);
        if ready.recorded_ns > since_ns {
            self.woken.join(&thread.clock);
            self.blocked_ns = self.blocked_ns.max(Some(since_ns));
        }
        if let (Action::Kind(CallKind::Launch), Some(stop @ 1..)) = (call.action, call.event) {
            self.gpu.record(stop, call.stream, thread.device, thread.clock);
        }
    }

    /// `speed_up` moves the work's end in the scenarios in which it is faster.
    pub fn work(&mut self, work: &Work, speed_up: impl FnOnce(&mut Moment)) {
        self.gpu.advance(work.launch_ns.unwrap_or(work.start_ns));
        let mut launcher = work.launch_ns.and_then(|_| self.threads.get_mut(&work.thread));
        let launch = launcher.as_mut().zip(work.launch_ns).map(|(thread, launch_ns)| {
            (thread.is_active, thread.device) = (true, work.device.or(thread.device));
            thread.clock.then(launch_ns)
        });
        self.has_unlinked |= launch.is_none();
        self.assumed.unlinked += u64::from(launch.is_none());
        let mut end = self.gpu.start(work, launch.as_ref()).then(work.end_ns);
        speed_up(&mut end);
        self.gpu.finish(work, &end);
        if let Some(open) = launcher.and_then(|thread| thread.open.as_mut()) {
            open.launched.get_or_insert(end).join(&end);
        }
    }

    fn join_threads(&mut self) {
        for thread in self.threads.values().filter(|thread| thread.is_active) {
            self.end.join(&thread.clock.then(thread.last_ns));
        }
    }

    /// When the process's threads and GPU work have all ended.
    pub fn finish(mut self) -> (Moment, Assumed) {
        self.join_threads();
        self.end.join(&self.gpu.end);
        (self.end, Assumed { gpu_waits: self.gpu.inferred, ..self.assumed })
    }
}

/// A call waits for the work that is enqueued when it starts.
fn wait_of(call: &Call, gpu: &Gpu, device: Option<u64>) -> Wait {
    // Copies and frees do not always wait, so they get no benefit of the doubt.
    let (end_ns, limit_ns) = (call.end_ns(), call.end_ns() + SKEW_NS);
    let for_stream = |limit_ns| {
        let known = gpu.drained(call.stream, device, limit_ns);
        known.map_or_else(|| Wait::Unknown(gpu.all_drained(limit_ns)), Wait::For)
    };
    let for_event = || {
        let known = gpu.event(call.event).filter(|event| event.recorded_ns <= limit_ns);
        known.map_or(Wait::Unknown(Moment::default()), Wait::For)
    };
    match call.action {
        Action::Kind(CallKind::DeviceSync) => Wait::For(gpu.all_drained(limit_ns)),
        Action::Kind(CallKind::DeviceFree | CallKind::Unpin) => Wait::For(gpu.all_drained(end_ns)),
        Action::Kind(CallKind::BlockingCopy) => for_stream(end_ns),
        Action::Kind(CallKind::StreamSync) => for_stream(limit_ns),
        Action::Poll { .. } if call.stream.is_some() => for_stream(limit_ns),
        Action::Kind(CallKind::EventSync) | Action::Poll { .. } => for_event(),
        _ => Wait::Enqueue { is_queue_deep: gpu.in_flight() >= DEEP_QUEUE },
    }
}
