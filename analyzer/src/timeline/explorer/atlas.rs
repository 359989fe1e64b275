//! The index of a trace: its tracks of runs. One parallel pass builds it, and growth only adds to it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::labels::Names;
use super::reel::Reel;
use super::runs::{Cutter, Run};
use super::sheet::{Origin, Sheet};
use super::tape::{Tape, TapeId, Topic};
use super::track::Track;
use super::workers::{WORKERS, share};
use crate::model::{Result, Trace, Window};
use crate::timeline::lanes::{Channel, Lane, Place};
use crate::timeline::tracks::MAX_TRACKS;

/// The least that is worth a worker's while.
const MIN_SHARE_ROWS: u64 = 1 << 16;

/// Runs that share rows. The flag sets a stream's copies apart from its kernels once runs hold several
/// events: the two take turns, so their runs overlap though no events do.
pub(super) type Shelf = (Place, bool);

pub(super) struct Atlas {
    pub trace: Arc<Trace>,
    pub window: Window,
    /// By process.
    pub reels: Vec<Reel>,
    /// By the number that the page knows them by. Growth only appends.
    pub tracks: Vec<Track>,
    /// Each shelf's tracks, from top to bottom.
    pub shelves: BTreeMap<Shelf, Vec<usize>>,
    pub names: Names,
    pub max_runs: u64,
    /// By topic, the most events in a new run.
    grains: [usize; Topic::ALL.len()],
    copies_apart: bool,
    /// The tracks with unfinished events, and when the first of those began.
    unfinished: BTreeMap<usize, u64>,
    first_rows: u64,
}

/// Consecutive segments of one tape.
struct Share {
    process: usize,
    tape: TapeId,
    segments: Range<usize>,
    rows: u64,
}

/// Each shelf's new runs, in pieces.
type Harvest = BTreeMap<Shelf, Vec<Vec<Run>>>;

impl Atlas {
    /// It holds nothing until it [grows](Self::grow).
    pub fn new(trace: Arc<Trace>, window: Window, max_runs: u64) -> Self {
        Self {
            reels: trace.processes().iter().map(|_| Reel::default()).collect(),
            trace,
            window,
            tracks: Vec::new(),
            shelves: BTreeMap::new(),
            names: Names::default(),
            max_runs,
            grains: [1; Topic::ALL.len()],
            copies_apart: false,
            unfinished: BTreeMap::new(),
            first_rows: 0,
        }
    }

    /// Takes in what a later opening of the same files has gained. After `false` or an error it is unfit for
    /// use, and must be built anew.
    pub fn grow(&mut self, trace: Arc<Trace>) -> Result<bool> {
        let is_first = self.tracks.is_empty();
        self.trace = trace;
        self.names.forget_definitions();
        if !self.list_news()? {
            return Ok(false);
        }
        let rows = Topic::ALL.map(|topic| self.rows_of(topic));
        self.grains = grains(rows, self.max_runs);
        if is_first {
            self.first_rows = rows.iter().sum();
            self.copies_apart =
                [Topic::Kernels, Topic::Copies].iter().any(|&at| self.grains[at as usize] > 1);
        } else if rows.iter().sum::<u64>() > 2 * self.first_rows.max(self.max_runs / 2) {
            // Its older runs are finer than the budget allows. Rebuilding at each doubling keeps the cost linear.
            return Ok(false);
        }
        for (track, since_ns) in std::mem::take(&mut self.unfinished) {
            self.tracks[track].remove_unfinished(since_ns);
        }
        let had_copies = self.has_earlier_copies();
        let mut harvest = Harvest::new();
        self.cut(|topic| topic != Topic::Copies, &mut harvest)?;
        // A copy's lane depends on where its stream has run kernels.
        if self.note_streams(&harvest) && had_copies {
            return Ok(false);
        }
        self.cut(|topic| topic == Topic::Copies, &mut harvest)?;
        for (shelf, pieces) in harvest {
            // Work that has not finished spans its wait too, and must not push finished work out of its row.
            let is_pending = |run: &Run| run.tape.unfinished && run.tape.topic.is_gpu_work();
            let (pending, others) = pieces.into_iter().partition(|runs| runs.first().is_some_and(is_pending));
            self.shelve(shelf, others);
            self.shelve(shelf, pending);
        }
        self.tracks.iter_mut().for_each(Track::settle);
        Ok(true)
    }

    pub fn origin(&self, process: usize, tape: TapeId, segment: usize) -> Origin<'_> {
        let (reel, process) = (&self.reels[process], &self.trace.processes()[process]);
        Origin { process, reel, window: self.window, tape, segment }
    }

    pub fn shelf(&self, place: Place, topic: Topic) -> Shelf {
        (place, self.copies_apart && topic == Topic::Copies)
    }

    pub fn rows_of(&self, topic: Topic) -> u64 {
        self.reels.iter().map(|reel| reel.tape(TapeId { topic, unfinished: false }).rows).sum()
    }

    fn has_earlier_copies(&self) -> bool {
        let copies = TapeId { topic: Topic::Copies, unfinished: false };
        self.reels.iter().any(|reel| reel.tape(copies).latest().start > 0)
    }

    fn list_news(&mut self) -> Result<bool> {
        let (processes, reels) = (self.trace.processes(), &self.reels);
        let tapes = Vec::from_iter((0..reels.len()).flat_map(|at| TapeId::all().map(move |id| (at, id))));
        let listed = share(tapes.len(), self.trace.progress(), Vec::new, |listed, job| {
            let (process, id) = tapes[job];
            listed.push((process, id, reels[process].tape(id).news(&processes[process], id, self.window)));
            Ok(())
        })?;
        for (process, id, news) in listed.into_iter().flatten() {
            let Some(news) = news else { return Ok(false) };
            let tape = self.reels[process].tape_mut(id);
            if id.unfinished {
                *tape = Tape::default();
            }
            tape.add(news);
        }
        self.reels.iter_mut().zip(processes).try_for_each(|(reel, process)| reel.note_blits(process))?;
        Ok(true)
    }

    /// The new segments, in order, in enough shares that the workers end at about the same time.
    fn shares(&self, wanted: impl Fn(Topic) -> bool) -> Vec<Share> {
        let all_rows: u64 = Topic::ALL.iter().map(|&topic| self.rows_of(topic)).sum();
        let share_rows = (all_rows / (4 * *WORKERS as u64).max(64)).max(MIN_SHARE_ROWS);
        let mut shares: Vec<Share> = Vec::new();
        for (process, reel) in self.reels.iter().enumerate() {
            for id in TapeId::all().filter(|id| wanted(id.topic)) {
                for segment in reel.tape(id).latest() {
                    let is_open = |last: &mut Share| {
                        (last.process, last.tape) == (process, id) && last.rows < share_rows
                    };
                    let empty = Share { process, tape: id, segments: segment..segment, rows: 0 };
                    let mut share = shares.pop_if(is_open).unwrap_or(empty);
                    share.segments.end += 1;
                    share.rows += u64::from(reel.tape(id).segments[segment].header.rows);
                    shares.push(share);
                }
            }
        }
        shares
    }

    fn cut(&self, wanted: impl Fn(Topic) -> bool, harvest: &mut Harvest) -> Result<()> {
        let (shares, progress) = (self.shares(wanted), self.trace.progress());
        let stage = progress.begin("Indexing".into(), shares.iter().map(|share| share.rows).sum());
        let workers = share(shares.len(), progress, <(Sheet, Vec<_>)>::default, |(sheet, done), job| {
            let Share { process, tape, ref segments, rows } = shares[job];
            let grain = if tape.unfinished { 1 } else { self.grains[tape.topic as usize] };
            let mut cutter = Cutter::new(rows, grain, &self.names);
            for segment in segments.clone() {
                progress.check()?;
                let origin = self.origin(process, tape, segment);
                sheet.load(origin)?;
                cutter.cut(sheet, origin);
            }
            stage.advance(rows);
            cutter.runs.values_mut().for_each(Vec::shrink_to_fit);
            done.extend(cutter.runs.into_iter().map(|((place, ply), runs)| (job, ply, place, runs)));
            Ok(())
        })?;
        let mut done = Vec::from_iter(workers.into_iter().flat_map(|(_, done)| done));
        done.sort_by_key(|&(job, ply, ..)| (job, ply));
        for (job, _, place, runs) in done {
            harvest.entry(self.shelf(place, shares[job].tape.topic)).or_default().push(runs);
        }
        Ok(())
    }

    /// Returns whether a stream has come to a new device.
    fn note_streams(&mut self, harvest: &Harvest) -> bool {
        let mut is_new = false;
        for (place, _) in harvest.keys() {
            if let Lane::Gpu { device: Some(device), channel: Channel::Stream(handle) } = place.lane {
                let devices = self.reels[place.process].stream_devices.entry(handle).or_default();
                if !devices.contains(&device) {
                    devices.push(device);
                    is_new = true;
                }
            }
        }
        is_new
    }

    /// Puts each run in the first of its shelf's tracks with room, as the offline page does with shapes.
    fn shelve(&mut self, shelf: Shelf, mut pieces: Vec<Vec<Run>>) {
        let times = |run: &Run| (run.start_ns, run.end_ns);
        let count = pieces.iter().map(Vec::len).sum();
        if !pieces.iter().flatten().is_sorted_by_key(times) {
            let mut all = Vec::with_capacity(count);
            all.extend(pieces.drain(..).flatten());
            all.sort_unstable_by_key(|run| (times(run), run.tape, run.first));
            pieces.push(all);
        }
        let own = self.shelves.entry(shelf).or_default();
        for run in pieces.into_iter().flatten() {
            let track =
                own.iter().copied().find(|&track| self.tracks[track].has_room(&run)).unwrap_or_else(|| {
                    if own.len() < MAX_TRACKS {
                        self.tracks.push(Track::new(shelf.0, if own.is_empty() { count } else { 0 }));
                        own.push(self.tracks.len() - 1);
                    } else {
                        self.tracks[own[MAX_TRACKS - 1]].is_crowded = true;
                    }
                    own[own.len() - 1]
                });
            if run.tape.unfinished {
                self.unfinished.entry(track).or_insert(run.start_ns);
            }
            self.tracks[track].insert(run);
        }
    }
}

/// Shares the runs equally among the topics, of which those with fewer rows leave the rest to the others.
fn grains<const N: usize>(rows: [u64; N], max_runs: u64) -> [usize; N] {
    let mut order: [usize; N] = std::array::from_fn(|topic| topic);
    order.sort_by_key(|&topic| rows[topic]);
    let (mut grains, mut left) = ([1; N], max_runs);
    for (done, topic) in order.into_iter().enumerate() {
        let runs = rows[topic].min(left / (N - done) as u64);
        grains[topic] = rows[topic].div_ceil(runs.max(1)).clamp(1, 1 << 30) as usize;
        left -= runs;
    }
    grains
}
