//! How busy each GPU was in a short and recent stretch, which may reach past the trace's last event.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Row, Span};

use super::gpu::slices::Union;
use super::{KERNELS, busy};
use crate::model::{Gpus, Process, Result, Trace, Window, join_intervals};

/// Shares of the time in which kernels were being recorded; `None` if there was none.
pub struct Load {
    /// By name, the GPUs that had work.
    pub percents: Vec<(String, Option<f64>)>,
    /// That of any other GPU.
    pub percent_without_work: Option<f64>,
}

/// A kernel that is still in flight keeps its GPU busy from the end of the one before it in its stream.
pub fn load(trace: &Trace, window: Window) -> Result<Load> {
    let gpus = Gpus::new(trace);
    let finished = |window| {
        let by_gpu = |(process, device, [.., all]): (usize, _, [Union; 3])| {
            (gpus.number(&trace.processes()[process], device), (process, all.total_ns))
        };
        busy::unions(trace, window).map(|all| all.into_iter().map(by_gpu).collect::<HashMap<_, _>>())
    };
    let mut found = finished(window)?;
    let mut running: Vec<_> = running_since(trace, window)?.into_iter().collect();
    running.sort_unstable_by_key(|&(_, since_ns)| since_ns);
    let mut done = HashSet::new();
    for ((process, device, _), since_ns) in running {
        let gpu = gpus.number(&trace.processes()[process], device);
        if done.insert(gpu) {
            let before_ns = finished(Window { until_ns: since_ns, ..window })?.get(&gpu).map_or(0, |it| it.1);
            found.insert(gpu, (process, before_ns + window.until_ns - since_ns));
        }
    }
    let percent = |process: &Process, busy_ns: u64| {
        let watched_ns = watched_ns(process, window);
        (watched_ns > 0).then(|| 100.0 * busy_ns.min(watched_ns) as f64 / watched_ns as f64)
    };
    let of_gpu = |gpu: usize| {
        let &(process, busy_ns) = found.get(&gpu)?;
        Some((gpus.name(gpu), percent(&trace.processes()[process], busy_ns)))
    };
    Ok(Load {
        percents: gpus.in_order().into_iter().filter_map(of_gpu).collect(),
        percent_without_work: trace.processes().iter().try_fold(0.0, |_, process| percent(process, 0)),
    })
}

/// A process's position, and its `device` and `stream` cells.
type Stream = (usize, Option<u64>, Option<u64>);

/// The streams whose kernel in flight can have begun in the window, and when.
fn running_since(trace: &Trace, window: Window) -> Result<HashMap<Stream, u64>> {
    let scan = trace.scan(Kernel::TABLE).columns(&["start_ns", "duration_ns", "device", "stream"]);
    let mut since = HashMap::new();
    scan.clone().unfinished().for_each(|batch| {
        for kernel in batch.rows::<Kernel>().filter(|_| batch.process.is_running()) {
            let launch_ns = batch.process.trace_ns(kernel.start_ns()).max(window.since_ns);
            let oldest_ns =
                since.entry((batch.process.index, kernel.device, kernel.stream)).or_insert(launch_ns);
            *oldest_ns = launch_ns.min(*oldest_ns);
        }
    })?;
    let Some(&since_ns) = since.values().min().filter(|&&ns| ns < window.until_ns) else {
        return Ok(HashMap::new());
    };
    scan.overlapping(Window { since_ns, ..Window::ALL }).for_each(|batch| {
        for kernel in batch.rows::<Kernel>() {
            let stream = since.entry((batch.process.index, kernel.device, kernel.stream));
            stream.and_modify(|since_ns| *since_ns = batch.process.trace_ns(kernel.end_ns()).max(*since_ns));
        }
    })?;
    since.retain(|_, since_ns| *since_ns < window.until_ns);
    Ok(since)
}

/// How much of the window the trace has all of a process's kernels for.
fn watched_ns(process: &Process, window: Window) -> u64 {
    if process.lacks_kernels(window) || process.why_untraced(KERNELS.domain).is_some() {
        return 0;
    }
    let mut blind = process.paused();
    blind.extend(process.let_go());
    join_intervals(&mut blind);
    let inside = |during: &Range<u64>| window.clip(during.start, during.end);
    window.until_ns
        - window.since_ns
        - blind.iter().map(inside).map(|part| part.end - part.start).sum::<u64>()
}
