//! The counter tracks. They need events in order of time, so a large trace gets them after its first picture.

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::atlas::Atlas;
use super::shapes::Screen;
use super::workers::share;
use crate::gauges::Wanted;
use crate::model::{Process, Progress, Result, Trace, Window};
use crate::timeline::counters::{Counters, Sample, Series};
use crate::timeline::lanes::Level;

/// For the kernels in flight, and as many for the other counters.
const MAX_SAMPLES: usize = 400_000;
/// The kernels of one slice are sorted in memory.
const SLICE_KERNELS: u64 = 100_000;
/// Merged samples of kernels in flight are worked out anew for a screen with at most this much GPU work.
const MAX_REFINED_EVENTS: u64 = 20_000;

/// Time, least, greatest and last.
type PackedSample = (u64, f64, f64, f64);

pub(super) fn read(trace: &Trace, window: Window) -> Result<Counters> {
    let slices = Vec::from_iter(trace.processes().iter().flat_map(|process| slices(process, window)));
    let workers = share(slices.len(), &Progress::current(), Vec::new, |parts, job| {
        let (process, slice) = slices[job];
        // Only a large trace gives up any, and each slice is dense in kernels, so bursts keep their detail.
        let max_samples = (MAX_SAMPLES / slices.len()).max(16);
        parts.push((job, Counters::read_some(trace, [process], slice, Wanted::Kernels, max_samples)?));
        Ok(())
    })?;
    let mut parts = Vec::from_iter(workers.into_iter().flatten());
    parts.sort_by_key(|&(job, _)| job);
    let mut all = Counters::default();
    parts.into_iter().for_each(|(_, part)| all.append(part));
    all.append(Counters::read_some(trace, trace.processes(), window, Wanted::Others, MAX_SAMPLES)?);
    Ok(all)
}

/// Stretches that cover the window. Each shares its last moment with the next, in which a kernel may end.
fn slices(process: &Process, window: Window) -> Vec<(&Process, Window)> {
    let starts =
        process.file.segments(Kernel::TABLE).map(|at| (process.trace_ns(at.header.min_ns), at.header.rows));
    let mut starts = Vec::from_iter(starts.filter(|&(start_ns, _)| window.contains(start_ns)));
    starts.sort_unstable();
    let (mut slices, mut since_ns, mut kernels) = (Vec::new(), window.since_ns, 0);
    for (start_ns, rows) in starts {
        if kernels >= SLICE_KERNELS && start_ns > since_ns {
            slices.push((process, Window { since_ns, until_ns: start_ns + 1 }));
            (since_ns, kernels) = (start_ns, 0);
        }
        kernels += u64::from(rows);
    }
    slices.push((process, Window { since_ns, ..window }));
    slices
}

impl Atlas {
    /// Each counter's samples on a screen and the one before.
    pub fn samples(&self, counters: &[&Series], screen: Screen) -> Result<Vec<Vec<PackedSample>>> {
        let mut refined: Option<(usize, Option<Counters>)> = None;
        let of_counter = |series: &&Series| {
            let is_coarse = series.gauge.counts_kernels() && series.cell_ns() > screen.pixel_ns;
            if is_coarse && refined.as_ref().is_none_or(|(process, _)| *process != series.process) {
                refined = Some((series.process, self.refine(series.process, screen)?));
            }
            let Some(finer) = refined.as_ref().filter(|_| is_coarse).and_then(|(_, finer)| finer.as_ref())
            else {
                return Ok(on_screen(&series.samples, screen));
            };
            let finer = finer.series.iter().find(|finer| finer.gauge == series.gauge);
            let mut samples = finer.map_or(Vec::new(), |finer| on_screen(&finer.samples, screen));
            if samples.first().is_none_or(|first| first.0 > screen.start_ns) {
                samples.insert(0, (screen.start_ns, 0.0, 0.0, 0.0));
            }
            Ok(samples)
        };
        counters.iter().map(of_counter).collect()
    }

    /// The exact kernels in flight on a screen, unless that would take long.
    fn refine(&self, process: usize, screen: Screen) -> Result<Option<Counters>> {
        let work = self
            .tracks
            .iter()
            .filter(|track| (track.place.process, track.place.level) == (process, Level::Work));
        let events: u64 =
            work.map(|track| track.sums(track.near(screen.start_ns, screen.end_ns)).events).sum();
        let inside = self.window.clip(screen.start_ns, screen.end_ns.saturating_add(1));
        let window = Window { since_ns: inside.start, until_ns: inside.end };
        let process = &self.trace.processes()[process];
        let read = || Counters::read_some(&self.trace, [process], window, Wanted::Kernels, MAX_SAMPLES);
        (events <= MAX_REFINED_EVENTS).then(read).transpose()
    }
}

fn on_screen(samples: &[Sample], screen: Screen) -> Vec<PackedSample> {
    let first = samples.partition_point(|sample| sample.time_ns < screen.start_ns);
    let mut shown = Vec::from_iter(samples[..first].last().copied());
    let mut column_end = 0;
    for &sample in samples[first..].iter().take_while(|sample| sample.time_ns <= screen.end_ns) {
        match shown.last_mut() {
            Some(last) if sample.time_ns < column_end => last.absorb(sample),
            _ => {
                column_end = screen.column_end(sample.time_ns);
                shown.push(sample);
            }
        }
    }
    shown.into_iter().map(|Sample { time_ns, min, max, last }| (time_ns, min, max, last)).collect()
}
