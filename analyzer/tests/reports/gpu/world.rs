//! Two processes on one host, in ticks of 10 µs: written out, or played out from a seed.

use roctape_analyzer::model::{Filter, Trace};
use roctape_collector::format::tables::{self, Direction, Domain, Mark, Pause, Range, RangeKind, Transfer};

use crate::fixture::*;

pub const TICK_NS: u64 = 10_000;
/// What the clock reads at trace time zero.
const BOOT_NS: u64 = 1 << 50;

pub const GEMM: &str = "gemm";
pub const RELU: &str = "relu";
pub const RCCL: &str = "ncclDevKernel_Generic";
pub const BLIT: &str = "__amd_rocclr_copyBuffer";
pub const DMA: &str = "host-to-device copy";
const WORK: [&str; 5] = [GEMM, RELU, RCCL, BLIT, DMA];

pub const LAUNCH: &str = "hipLaunchKernel";
pub const REPLAY: &str = "hipGraphLaunch";
pub const SYNC: &str = "hipStreamSynchronize";
pub const MEMCPY: &str = "hipMemcpy";
pub const MALLOC: &str = "hipMalloc";
pub const OTHER: &str = "hipGetDevice";
const CALLS: [&str; 6] = [LAUNCH, REPLAY, SYNC, MEMCPY, MALLOC, OTHER];

/// A process and a thread of it.
pub type Who = (usize, u64);

#[derive(Clone, Debug)]
pub struct HostCall {
    pub who: Who,
    pub name: &'static str,
    pub start: u64,
    pub end: u64,
    pub handle: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Work {
    pub gpu: usize,
    pub name: &'static str,
    pub start: u64,
    pub end: u64,
    pub process: usize,
    /// A position in the calls, and when it was enqueued.
    pub launch: Option<(usize, u64)>,
    pub range: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct HostRange {
    pub process: usize,
    /// `None` for a start/stop range.
    pub thread: Option<u64>,
    pub name: &'static str,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Debug, Default)]
pub struct World {
    pub calls: Vec<HostCall>,
    pub work: Vec<Work>,
    pub ranges: Vec<HostRange>,
    /// A process, and its pause.
    pub pauses: Vec<(usize, u64, u64)>,
    pub hides_calls: bool,
    /// The last tick.
    pub end: u64,
    /// Rows to a segment, and the seed that shuffles the segments; 0 for neither.
    pub segment_rows: usize,
    pub seed: u64,
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

fn position(names: &[&str], name: &str) -> u64 {
    names.iter().position(|&known| known == name).unwrap() as u64
}

fn times(start: u64, end: u64) -> (u64, i64) {
    (BOOT_NS + start * TICK_NS, ((end - start) * TICK_NS) as i64)
}

impl World {
    /// A call of the first process's thread 7. Returns its position.
    pub fn call(&mut self, name: &'static str, start: u64, end: u64) -> usize {
        self.calls.push(HostCall { who: (0, 7), name, start, end, handle: None });
        self.calls.len() - 1
    }

    /// Work on GPU 0.
    pub fn run(&mut self, name: &'static str, start: u64, end: u64, launch: Option<(usize, u64)>) {
        self.work.push(Work { gpu: 0, name, start, end, process: 0, launch, range: None });
    }

    pub fn range(&mut self, name: &'static str, start: u64, end: u64) {
        self.ranges.push(HostRange { process: 0, thread: Some(7), name, start, end });
    }

    /// Each of `threads` makes `calls` calls.
    pub fn played(seed: u64, threads: &[Who], calls: usize) -> Self {
        let (mut world, mut dice) = (Self { seed, ..Self::default() }, Dice(seed));
        for &who in threads {
            let (mut now, mut free, gpu) = (dice.below(40), 0, dice.below(2) as usize);
            for _ in 0..calls / 20 {
                let (start, range) = (now, dice.pick(&[Some("forward"), Some("backward"), None]));
                let is_calm = dice.below(3) > 0;
                for _ in 0..20 {
                    now += if is_calm { dice.below(4) } else { dice.pick(&[0, 0, 0, 1, 3, 8, 120]) };
                    let name = if is_calm { LAUNCH } else { dice.pick(&CALLS) };
                    let end = if name == SYNC { now.max(free) + 1 } else { now + 1 + dice.below(3) };
                    world.calls.push(HostCall { who, name, start: now, end, handle: Some(dice.below(2)) });
                    world.launch_last(&mut dice, gpu, range, is_calm, &mut free);
                    now = end;
                }
                let outer = range.map(|name| HostRange {
                    process: who.0,
                    thread: Some(who.1),
                    name,
                    start,
                    end: now,
                });
                world.ranges.extend(outer);
            }
            world.end = world.end.max(now.max(free) + dice.below(9));
        }
        for (name, process) in [("epoch", 0), ("load", 0), ("epoch", 1)] {
            let start = dice.below(world.end);
            let end = world.end.min(start + dice.below(world.end));
            world.ranges.push(HostRange { process, thread: None, name, start, end });
            let start = dice.below(world.end);
            world.pauses.push((process, start, start + dice.pick(&[0, 0, 3, 40])));
        }
        world.end = world.work.iter().map(|work| work.end).fold(world.end, u64::max);
        world
    }

    fn launch_last(
        &mut self,
        dice: &mut Dice,
        gpu: usize,
        range: Option<&'static str>,
        is_calm: bool,
        free: &mut u64,
    ) {
        let (index, call) = (self.calls.len() - 1, self.calls.last().unwrap().clone());
        let names: &[_] = match call.name {
            LAUNCH => &[dice.pick(&[GEMM, RELU, RCCL])],
            REPLAY => &[GEMM, DMA, RELU, RELU][..3 + dice.below(2) as usize],
            MEMCPY => &[dice.pick(&[DMA, BLIT])],
            _ => &[],
        };
        for &name in names {
            let at = call.start + dice.below(call.end - call.start);
            let wait = if is_calm { dice.below(2) } else { dice.pick(&[0, 1, 1, 5, 6, 12]) };
            // Some work is on another stream, and does not wait for its turn.
            let start = if dice.below(6) == 0 { at } else { at.max(*free) } + wait;
            let end = start + if is_calm { dice.below(3) } else { dice.pick(&[0, 1, 2, 9, 30]) };
            *free = end.max(*free);
            let launch = (is_calm || dice.below(15) > 0).then_some((index, at));
            self.work.push(Work { gpu, name, start, end, process: call.who.0, launch, range });
        }
    }

    /// How many kernels each call launched.
    pub fn kernel_counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.calls.len()];
        let kernels = self.work.iter().filter(|work| work.name != DMA);
        kernels.filter_map(|work| work.launch).for_each(|(call, _)| counts[call] += 1);
        counts
    }

    fn in_segments<T>(&self, recording: &mut Recording, rows: Vec<T>, push: impl Fn(&mut Recording, &T)) {
        let size = if self.segment_rows == 0 { usize::MAX } else { self.segment_rows };
        let (mut segments, mut dice) = (rows.chunks(size).collect::<Vec<_>>(), Dice(self.seed));
        segments.sort_by_cached_key(|_| dice.below(1000));
        for segment in segments {
            segment.iter().rev().for_each(|row| push(recording, row));
            recording.end_segments();
        }
    }

    fn push_work(&self, recording: &mut Recording, id: u64, work: &Work) {
        let (start_ns, duration_ns) = times(work.start, work.end);
        let caller = work.launch.map(|(call, _)| &self.calls[call]);
        let (thread, graph) = (caller.map(|call| call.who.1), caller.is_some_and(|call| call.name == REPLAY));
        let (call, launch_ns) = work.launch.map(|(call, at)| (call as u64, times(at, at).0)).unzip();
        let (range, device) = (recording.path_of(work.range.as_slice()), [GPU_0, GPU_1][work.gpu]);
        let (id, base) = (Some(id), copy(Direction::HostToDevice, start_ns, duration_ns, None));
        let transfer = Transfer { thread, call, launch_ns, range, graph, device, ..base };
        if work.name != DMA {
            let base = kernel(position(&WORK, work.name), start_ns, duration_ns);
            recording.push(tables::Kernel { id, thread, call, launch_ns, range, graph, device, ..base });
        }
        if [DMA, BLIT].contains(&work.name) {
            recording.push(Transfer { kernel: id.filter(|_| work.name == BLIT), ..transfer });
        }
    }

    fn write(&self, recording: &mut Recording, process: usize) {
        (0..).zip(WORK).for_each(|(id, name)| recording.symbol(id, name));
        (0..).zip(CALLS).for_each(|(id, name)| recording.operation(id, Domain::Hip, name));
        recording.push_all([0, self.end].map(|at| Mark { time_ns: times(at, at).0, ..Mark::default() }));
        let counts = self.kernel_counts();
        let calls =
            self.calls.iter().enumerate().filter(|(_, call)| call.who.0 == process && !self.hides_calls);
        self.in_segments(recording, calls.collect(), |recording, &(index, made)| {
            let (start_ns, duration_ns) = times(made.start, made.end);
            let base = call(position(&CALLS, made.name), start_ns, duration_ns);
            let outer = tables::Call { thread: Some(made.who.1), value: made.handle, ..base };
            recording.push(tables::Call { id: Some(index as u64), kernels: Some(counts[index]), ..outer });
            if made.name == MEMCPY {
                recording.push(tables::Call { depth: 1, operation: position(&CALLS, OTHER), ..outer });
            }
        });
        // As dispatch ids do, those of one call follow one another.
        let ids = self.work.iter().scan(0, |id, work| {
            *id += u64::from(work.name != DMA && work.launch.is_some());
            Some((*id, work))
        });
        let work = ids.filter(|(_, work)| work.process == process).collect();
        self.in_segments(recording, work, |recording, &(id, work)| self.push_work(recording, id, work));
        let ranges = self.ranges.iter().filter(|range| range.process == process).collect();
        self.in_segments(recording, ranges, |recording, range| {
            let ((start_ns, duration_ns), name) = (times(range.start, range.end), recording.text(range.name));
            let kind = Some(if range.thread.is_some() { RangeKind::PushPop } else { RangeKind::StartStop });
            let thread = range.thread.or(Some(7));
            recording.push(Range { start_ns, duration_ns, name, kind, thread, ..Range::default() });
        });
        for &(_, start, end) in self.pauses.iter().filter(|pause| pause.0 == process) {
            let (start_ns, duration_ns) = times(start, end);
            recording.push(Pause { start_ns, duration_ns, thread: None });
        }
    }

    pub fn trace(&self, filter: Filter) -> Trace {
        let folder = tempfile::tempdir().unwrap();
        for process in 0..2 {
            let sources = &DEFAULT_SOURCES[usize::from(self.hides_calls)..];
            let mut recording = Recording::tracing(&folder, process as u64, sources);
            self.write(&mut recording, process);
            recording.finish();
        }
        Trace::open(&[folder.path()]).unwrap().filtered(filter).unwrap()
    }
}
