//! The outline of an atlas: the same lanes, strip and warnings as an offline page has.

use std::collections::BTreeMap;
use std::ops::Range;

use super::atlas::Atlas;
use super::track::Track;
use crate::model::{Process, Result};
use crate::timeline::activity::{SLICES, mean_busy};
use crate::timeline::counters::Counters;
use crate::timeline::lanes::{Lane, Level};
use crate::timeline::outline::Outline;
use crate::timeline::shape::Extent;
use crate::timeline::{known_warnings, losses, tracks};

impl Atlas {
    pub fn outline(&self, counters: &Counters) -> Result<Outline> {
        let (trace, mut outline) = (&*self.trace, Outline::new(&self.trace, self.window));
        for (&(place, _), tracks) in &self.shelves {
            outline.add(&trace.processes()[place.process], place, tracks.iter().copied());
        }
        counters.describe(trace, &mut outline);
        losses::add_to(&mut outline, trace, self.window)?;
        let drawn = self.tracks.iter().filter(|track| track.place.level != Level::Pauses);
        outline.events = drawn.map(|track| track.sums(0..track.runs().len()).events).sum();
        outline.activity = self.activity(outline.span());
        // The page has a badge in place of the trace's first warning, that it is simulated.
        outline.warnings = known_warnings(trace, self.window).split_off(trace.is_simulated().into());
        // And one in place of these.
        outline.running = trace.say_of_processes(Process::running_notes);
        outline.warnings.retain(|warning| !outline.running.contains(warning));
        outline
            .warnings
            .extend(self.tracks.iter().any(|track| track.is_crowded).then(tracks::overflow_warning));
        Ok(outline)
    }

    /// Of the GPUs; without GPU work, of the threads' calls; and without those, of the ranges.
    fn activity(&self, span: Range<u64>) -> Vec<f32> {
        let rank = |track: &Track| match track.place.level {
            Level::Work => 0,
            Level::Calls { .. } => 1,
            Level::Ranges { .. } | Level::Marks => 2,
            Level::Pauses => 3,
        };
        let best = self.tracks.iter().map(rank).fold(2, u8::min);
        let mut workers = BTreeMap::<_, Vec<Extent>>::new();
        for track in self.tracks.iter().filter(|track| rank(track) == best) {
            let worker = match track.place.lane {
                Lane::Gpu { device: id, .. } | Lane::Thread(id) => id,
                Lane::Process => None,
            };
            workers.entry((track.place.process, worker)).or_default().extend(extents(track, &span));
        }
        mean_busy(span, workers.values().map(|extents| extents.iter().collect()).collect())
    }
}

/// Its runs, or if those are many, what they amount to in each slice of the strip.
fn extents(track: &Track, span: &Range<u64>) -> Vec<Extent> {
    let extent = |start_ns, end_ns, busy_ns| {
        let mut extent = Extent::event(start_ns, end_ns);
        extent.busy_ns = busy_ns;
        extent
    };
    if track.runs().len() as u64 <= 8 * SLICES || track.is_crowded {
        return track.runs().iter().map(|run| extent(run.start_ns, run.end_ns, run.busy_ns)).collect();
    }
    let edge = |slice| {
        span.start + (u128::from(span.end - span.start) * u128::from(slice) / u128::from(SLICES)) as u64
    };
    let busy_ns = |slice| track.busy_before(edge(slice + 1)).wrapping_sub(track.busy_before(edge(slice)));
    (0..SLICES).map(|slice| extent(edge(slice), edge(slice + 1), busy_ns(slice))).collect()
}
