//! The answers by looking at every tick.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use roctape_analyzer::reports::{Cause, GpuTime, GraphReplays, Stretch};

use super::world::*;

pub type Account = (Cause, Option<String>);

pub struct Naive<'w> {
    pub world: &'w World,
    pub ticks: Range<u64>,
    pub is_kept: &'w dyn Fn(&Work) -> bool,
}

pub struct Gap<'w> {
    pub ticks: Range<u64>,
    pub next: &'w Work,
    /// For each tick: its account, and the innermost range if it is the host's.
    pub causes: Vec<(Account, Option<String>)>,
    is_whole: bool,
    is_inside_replay: bool,
}

/// For each tick, the last of `spans` to be painted over it.
fn paint<T: Copy>(end: u64, spans: impl Iterator<Item = (u64, u64, T)>) -> Vec<Option<T>> {
    let mut ticks = vec![None; end as usize];
    spans.for_each(|(from, to, with)| ticks[from as usize..to.min(end) as usize].fill(Some(with)));
    ticks
}

/// A thread's call and innermost range at each tick.
type Timeline = (Vec<Option<usize>>, Vec<Option<&'static str>>);

impl<'w> Naive<'w> {
    fn work_on(&self, gpu: usize) -> impl Iterator<Item = &'w Work> + Clone + use<'w> {
        self.world.work.iter().filter(move |work| work.gpu == gpu)
    }

    pub fn gpus(&self) -> Vec<usize> {
        (0..2).filter(|&gpu| self.work_on(gpu).next().is_some()).collect()
    }

    fn covered(&self, gpu: usize, by: impl Fn(&Work) -> bool) -> Vec<bool> {
        let spans = self.work_on(gpu).filter(|work| by(work)).map(|work| (work.start, work.end, ()));
        paint(self.world.end, spans).iter().map(Option::is_some).collect()
    }

    fn paused(&self, gpu: usize) -> Vec<Option<()>> {
        let pauses =
            self.world.pauses.iter().filter(|pause| self.work_on(gpu).any(|work| work.process == pause.0));
        paint(self.world.end, pauses.map(|&(_, start, end)| (start, end, ())))
    }

    /// For each tick, the first work to start after it.
    fn next_work(&self, gpu: usize) -> Vec<Option<&'w Work>> {
        let mut work: Vec<_> = self.work_on(gpu).collect();
        work.sort_by_key(|work| {
            let launch = work.launch.map(|(call, at)| (at, self.world.calls[call].who, call));
            (work.start, !(self.is_kept)(work), launch.is_none(), launch, work.name != DMA)
        });
        let next = |tick| work.get(work.partition_point(|work| work.start <= tick)).copied();
        (0..self.world.end).map(next).collect()
    }

    fn inside(&self) -> Range<usize> {
        self.ticks.start as usize..self.ticks.end.min(self.world.end) as usize
    }

    pub fn time(&self, gpu: usize) -> GpuTime {
        let classes = [&[GEMM, RELU][..], &[RCCL], &[BLIT, DMA]];
        let all = classes.map(|names| self.covered(gpu, |work| names.contains(&work.name)));
        let kept =
            classes.map(|names| self.covered(gpu, |work| names.contains(&work.name) && (self.is_kept)(work)));
        let (paused, next) = (self.paused(gpu), self.next_work(gpu));
        let first = self.work_on(gpu).map(|work| work.start).min().unwrap();
        let mut time = GpuTime { name: format!("GPU {gpu}: gfx90a"), ..GpuTime::default() };
        for tick in self.inside() {
            time.span_ns += TICK_NS;
            time.communication_ns += TICK_NS * u64::from(kept[1][tick]);
            time.copy_ns += TICK_NS * u64::from(kept[2][tick]);
            *match ((0..3).find(|&class| all[class][tick]), next[tick]) {
                (Some(class), _) if !kept[class][tick] => &mut time.filtered_ns,
                (Some(0), _) => &mut time.compute_ns,
                (Some(1), _) => &mut time.exposed_communication_ns,
                (Some(_), _) => &mut time.exposed_copy_ns,
                _ if paused[tick].is_some() => &mut time.paused_ns,
                _ if (tick as u64) < first => &mut time.startup_ns,
                (_, None) => &mut time.wind_down_ns,
                (_, Some(work)) if (self.is_kept)(work) => &mut time.idle_ns,
                _ => &mut time.filtered_ns,
            } += TICK_NS;
        }
        time
    }

    fn timeline(&self, who: Who) -> Timeline {
        let calls = self.world.calls.iter().enumerate().filter(|(_, call)| call.who == who);
        let mut ranges: Vec<_> = self.world.ranges.iter().filter(|range| range.process == who.0).collect();
        ranges.retain(|range| range.thread.is_none_or(|thread| thread == who.1));
        ranges.sort_by_key(|range| (range.thread, range.start, Reverse(range.end)));
        (
            paint(self.world.end, calls.map(|(index, call)| (call.start, call.end, index))),
            paint(self.world.end, ranges.iter().map(|range| (range.start, range.end, range.name))),
        )
    }

    fn causes(
        &self,
        ticks: &Range<u64>,
        next: &Work,
        host: &mut BTreeMap<Who, Timeline>,
    ) -> Vec<(Account, Option<String>)> {
        let Some((call, at)) = next.launch else {
            return ticks.clone().map(|_| ((Cause::Unlinked, None), None)).collect();
        };
        let call = &self.world.calls[call];
        let (calls, ranges) = host.entry(call.who).or_insert_with(|| self.timeline(call.who));
        let launched = ticks.start.max(if at >= ticks.start || at == call.start { call.end } else { at });
        let cause = |tick: u64| {
            let range = ranges[tick as usize].map(String::from);
            let name = calls[tick as usize].map(|call| self.world.calls[call].name);
            let cause = match name {
                _ if tick >= launched && next.start - launched > 5 => Cause::Dependency,
                _ if tick >= launched && launched > ticks.start => Cause::LaunchLatency,
                _ if tick >= launched => Cause::Dispatch,
                None => return ((Cause::OwnCode, range.clone()), range),
                Some(SYNC) => Cause::Sync,
                Some(MEMCPY) => Cause::BlockingCopy,
                Some(MALLOC) => Cause::Allocation,
                Some(OTHER) => Cause::OtherCall,
                Some(_) => Cause::Launch,
            };
            if tick < launched { ((cause, name.map(String::from)), range) } else { ((cause, None), None) }
        };
        ticks.clone().map(cause).collect()
    }

    /// Also those that work which the filter leaves out ended.
    pub fn gaps(&self, gpu: usize) -> Vec<Gap<'w>> {
        let (busy, paused, next) = (self.covered(gpu, |_| true), self.paused(gpu), self.next_work(gpu));
        let first = self.work_on(gpu).map(|work| work.start).min().unwrap() as usize;
        let is_idle =
            |&tick: &usize| tick >= first && !busy[tick] && paused[tick].is_none() && next[tick].is_some();
        let idle: Vec<_> = self.inside().filter(is_idle).collect();
        // By its end, the work that was first to start.
        let mut ending = BTreeMap::new();
        let mut work: Vec<_> = self
            .work_on(gpu)
            .filter(|work| work.end > self.ticks.start || work.start >= self.ticks.start)
            .collect();
        work.sort_by_key(|work| {
            Reverse((
                work.start,
                !(self.is_kept)(work),
                work.launch.map_or(u64::MAX, |launch| launch.1),
                work.process,
            ))
        });
        ending.extend(work.into_iter().map(|work| (work.end, work)));
        let mut host = BTreeMap::new();
        let gap = |ticks: &[usize]| {
            let (next, ticks) = (next[ticks[0]].unwrap(), ticks[0] as u64..(ticks[0] + ticks.len()) as u64);
            let replay = |work: &Work| {
                work.launch.map(|(call, _)| call).filter(|&call| self.world.calls[call].name == REPLAY)
            };
            let previous = ending.get(&ticks.start);
            Gap {
                causes: self.causes(&ticks, next, &mut host),
                is_whole: previous.is_some() && next.start == ticks.end,
                is_inside_replay: replay(next).is_some()
                    && previous.is_some_and(|work| replay(work) == replay(next)),
                ticks,
                next,
            }
        };
        idle.chunk_by(|&a, &b| a + 1 == b && next[a].unwrap().start == next[b].unwrap().start)
            .map(gap)
            .collect()
    }

    pub fn stretches(&self, gpu: usize, gaps: &[Gap]) -> Vec<Stretch> {
        use Cause::*;
        let has =
            |gap: &Gap, causes: &[Cause]| gap.causes.iter().any(|((cause, _), _)| causes.contains(cause));
        let interrupts = |gap: &Gap| {
            !gap.is_whole
                || gap.causes.len() > 100
                || has(gap, &[Sync, BlockingCopy, Allocation, Dependency, Unlinked])
        };
        let kernels = self.work_on(gpu).filter(|work| work.name != DMA && (self.is_kept)(work));
        let mut starts: Vec<_> = kernels.map(|work| work.start).collect();
        starts.sort_unstable();
        let mut stretches = Vec::new();
        for calm in gaps.split(interrupts) {
            let is_dry =
                |gap: &&Gap| (self.is_kept)(gap.next) && !has(gap, &[Dispatch]) && !gap.is_inside_replay;
            let dry: Vec<_> = calm.iter().filter(is_dry).collect();
            for run in dry.chunk_by(|a, b| b.ticks.start - a.ticks.end <= 100).filter(|run| run.len() >= 10) {
                let (first, last) = (run[0], run[run.len() - 1]);
                let before = |tick| starts.partition_point(|&start| start < tick) as u64;
                let (process, thread) = self.world.calls[first.next.launch.unwrap().0].who;
                stretches.push(Stretch {
                    gpu: format!("GPU {gpu}: gfx90a"),
                    start_ns: first.ticks.start * TICK_NS,
                    duration_ns: (last.ticks.end - first.ticks.start) * TICK_NS,
                    kernels: before(last.ticks.end) - before(first.ticks.end)
                        + u64::from(last.next.name != DMA),
                    gaps: run.len() as u64,
                    lost_ns: run.iter().map(|gap| gap.causes.len() as u64 * TICK_NS).sum(),
                    process,
                    thread,
                });
            }
        }
        stretches.retain(|stretch| 5 * stretch.lost_ns >= stretch.duration_ns);
        stretches
    }

    /// By name: kernels, and their time in calls, in queues and running.
    pub fn launches(&self) -> BTreeMap<String, [u128; 4]> {
        let (counts, mut by_name, mut id) = (self.world.kernel_counts(), BTreeMap::<_, [u128; 4]>::new(), 0);
        for work in self.world.work.iter().filter(|work| work.name != DMA) {
            let (mut call_ns, mut queue) = (0, 0);
            if let Some((index, _)) = work.launch {
                let (call, count) = (&self.world.calls[index], counts[index]);
                let whole_ns = if call.name == MEMCPY { 0 } else { (call.end - call.start) * TICK_NS };
                id += 1;
                call_ns = (whole_ns + count - 1 - id % count) / count;
                queue = work.start.saturating_sub(call.end);
            }
            if self.ticks.contains(&work.start) && (self.is_kept)(work) {
                let parts = [1, call_ns, queue * TICK_NS, (work.end - work.start) * TICK_NS];
                let sums = by_name.entry(work.name.to_owned()).or_default();
                sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += u128::from(part));
            }
        }
        by_name
    }

    pub fn graphs(&self) -> Vec<GraphReplays> {
        let mut graphs = BTreeMap::new();
        let linked: Vec<_> = self.world.work.iter().filter_map(|work| Some((work.launch?.0, work))).collect();
        for replay in linked.chunk_by(|a, b| a.0 == b.0) {
            let (call, work) = (&self.world.calls[replay[0].0], replay.iter().map(|(_, work)| *work));
            if call.name != REPLAY || !self.ticks.contains(&call.start) || !work.clone().any(self.is_kept) {
                continue;
            }
            let span = work.clone().map(|work| work.start).min().unwrap()
                ..work.clone().map(|work| work.end).max().unwrap();
            let idle =
                span.clone().filter(|tick| !work.clone().any(|work| (work.start..work.end).contains(tick)));
            let (process, handle, kernels) =
                (call.who.0, call.handle, work.clone().filter(|work| work.name != DMA).count() as u64);
            let new =
                GraphReplays { process, handle, kernels, first_ns: u64::MAX, ..GraphReplays::default() };
            let graph = graphs.entry((process, handle, kernels)).or_insert(new);
            graph.replays += 1;
            graph.first_ns = graph.first_ns.min(call.start * TICK_NS);
            graph.call_ns += u128::from((call.end - call.start) * TICK_NS);
            graph.span_ns += u128::from((span.end - span.start) * TICK_NS);
            graph.gap_ns += idle.count() as u128 * u128::from(TICK_NS);
        }
        let mut graphs: Vec<_> = graphs.into_values().collect();
        graphs.sort_by_key(|graph| Reverse(graph.span_ns));
        graphs
    }
}
