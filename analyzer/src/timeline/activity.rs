//! The overview strip: how busy the GPUs were over time.

use std::collections::BTreeMap;
use std::ops::Range;

use super::kind::Kind;
use super::lanes::Lane;
use super::outline::Outline;
use super::shape::{Extent, Shape};

pub(super) const SLICES: u64 = 1024;

/// Of the GPUs; without GPU work, of the threads' calls; and without those, of the ranges.
pub(super) fn of_tracks(outline: &Outline, tracks: &[Vec<Shape>]) -> Vec<f32> {
    let choices: [fn(Kind) -> bool; 3] = [Kind::is_gpu_work, Kind::is_call, |_| true];
    let mut choices = choices.into_iter().map(|counts| workers(outline, tracks, counts));
    mean_busy(outline.span(), choices.find(|workers| !workers.is_empty()).unwrap_or_default())
}

/// The events of each GPU or thread that has some that count.
fn workers<'a>(
    outline: &Outline,
    tracks: &'a [Vec<Shape>],
    counts: fn(Kind) -> bool,
) -> Vec<Vec<&'a Extent>> {
    let mut workers = BTreeMap::<_, Vec<_>>::new();
    for (process, group) in outline.groups.iter().enumerate() {
        for lane in &group.lanes {
            let worker = match lane.key {
                Lane::Gpu { device: id, .. } | Lane::Thread(id) => id,
                Lane::Process => None,
            };
            let shapes = lane.tracks.iter().flat_map(|&track| &tracks[track]);
            let extents = shapes.filter(|shape| counts(shape.caption.kind)).map(|shape| &shape.extent);
            workers.entry((process, worker)).or_default().extend(extents);
        }
    }
    workers.into_values().filter(|extents| !extents.is_empty()).collect()
}

/// For equal slices of `span`, the share of the time that a worker had something to do, averaged over
/// the workers. Merged events count as spread evenly over their shape.
pub(super) fn mean_busy(span: Range<u64>, workers: Vec<Vec<&Extent>>) -> Vec<f32> {
    let slices = SLICES.min(span.end - span.start) as usize;
    let slice_ns = (span.end - span.start) as f64 / slices as f64;
    let position = |time_ns: u64| (time_ns.clamp(span.start, span.end) - span.start) as f64 / slice_ns;
    let mut busy = vec![0.0; slices];
    for extents in &workers {
        let mut edges = Vec::new();
        for extent in extents.iter().filter(|extent| extent.end_ns > extent.start_ns) {
            let density = extent.busy_ns as f64 / (extent.end_ns - extent.start_ns) as f64;
            edges.extend([(extent.start_ns, density), (extent.end_ns, -density)]);
        }
        edges.sort_by_key(|&(time_ns, _)| time_ns);
        let (mut from, mut load) = (0.0, 0.0f64);
        for (time_ns, change) in edges {
            let to = position(time_ns);
            for (slice, busy) in busy.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
                *busy += load.clamp(0.0, 1.0) * (to.min(slice as f64 + 1.0) - f64::max(from, slice as f64));
            }
            (from, load) = (to, load + change);
        }
    }
    // Three digits are finer than the strip's pixels, and keep the page small.
    let share = |busy: f64| (busy / workers.len().max(1) as f64 * 1000.0).round() as f32 / 1000.0;
    busy.into_iter().map(share).collect()
}
