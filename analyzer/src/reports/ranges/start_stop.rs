//! The kernels of start/stop ranges: those that any thread of the process launched while one was open.
//!
//! Kernels are indexed by when they ran, not by when they were launched, so they cannot be merged
//! with the ranges in one ordered pass. Instead a bounded number of ranges is held at a time, and
//! the kernels are scanned once for each such lot.

use std::collections::{HashMap, HashSet};

use roctape_collector::format::tables::{Kernel, Range, RangeKind};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::{UNNAMED, Work};
use crate::model::{Batch, Result, Timed, Trace, Window};
use crate::names::unnumbered;
use crate::reports::tally::{Merge, merged};

pub(super) const PIECES_PER_PASS: usize = 1 << 19;

/// Which ranges count a kernel once between them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    /// Those of one name, push/pop ranges too.
    Name,
    /// The start/stop ranges whose names differ only in their numbers.
    Pattern,
}

/// A stretch in which a range of this name was open.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Piece {
    start_ns: u64,
    end_ns: u64,
    name: String,
}

impl Timed for Piece {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }

    fn heap_bytes(&self) -> usize {
        self.name.len()
    }
}

pub(super) fn work(
    trace: &Trace,
    window: Window,
    key: Key,
    pieces_per_pass: usize,
    by_range: bool,
) -> Result<HashMap<String, Work>> {
    let mut by_name = HashMap::new();
    for process in trace.processes() {
        let ranges = trace.scan(Range::TABLE).of_process(process).by_range(by_range).overlapping(window);
        let mut ranges =
            ranges.columns(&["start_ns", "duration_ns", "name", "kind"]).ordered(|batch, pieces| {
                for range in batch.rows::<Range>().filter(|range| range.kind == Some(RangeKind::StartStop)) {
                    let inside =
                        window.clip(process.trace_ns(range.start_ns), process.trace_ns(range.end_ns()));
                    let name = batch.texts.get(range.name).unwrap_or(UNNAMED);
                    let name = if key == Key::Name { name.into() } else { unnumbered(name).into() };
                    pieces.push(Piece { start_ns: inside.start, end_ns: inside.end, name });
                }
            });
        let kernels = trace.scan(Kernel::TABLE).of_process(process).by_range(by_range).columns(&[
            "launch_ns",
            "duration_ns",
            "range",
        ]);
        let mut covered_ns: HashMap<String, u64> = HashMap::new();
        loop {
            let mut lot = ranges.by_ref().take(pieces_per_pass).collect::<Result<Vec<_>>>()?;
            if lot.is_empty() {
                break;
            }
            // Where ranges of one name overlap, only the first keeps the overlap.
            for piece in &mut lot {
                let covered_ns = covered_ns.entry(piece.name.clone()).or_default();
                piece.start_ns = piece.start_ns.max(*covered_ns);
                *covered_ns = piece.end_ns.max(*covered_ns);
            }
            by_name
                .merge(merged(kernels.fold(HashMap::new, |by_name, batch| add(by_name, batch, key, &lot))?));
        }
    }
    Ok(by_name)
}

fn add(by_name: &mut HashMap<String, Work>, batch: &Batch, key: Key, lot: &[Piece]) {
    let launched =
        |kernel: Kernel| Some((batch.process.trace_ns(kernel.launch_ns?), kernel.duration_ns, kernel.range));
    let mut launches: Vec<_> = batch.rows().filter_map(launched).collect();
    launches.sort_unstable();
    let (Some(&(first_ns, ..)), Some(&(last_ns, ..))) = (launches.first(), launches.last()) else { return };
    let mut before_ns = vec![0];
    for &(_, duration_ns, _) in &launches {
        before_ns.push(before_ns[before_ns.len() - 1] + Work::of(duration_ns).kernel_ns);
    }
    let pushed_names: HashSet<_> = batch.texts.ids().filter_map(|id| batch.texts.get(Some(id))).collect();
    for piece in
        lot.iter().filter(|piece| piece.start_ns <= last_ns && piece.end_ns > first_ns.max(piece.start_ns))
    {
        let [from, to] =
            [piece.start_ns, piece.end_ns].map(|ns| launches.partition_point(|launch| launch.0 < ns));
        let work = if key == Key::Name && pushed_names.contains(piece.name.as_str()) {
            // A kernel inside a push/pop range of the same name has been credited already.
            let is_new = |path| !batch.texts.path(path).contains(&piece.name.as_str());
            merged(
                launches[from..to].iter().filter(|launch| is_new(launch.2)).map(|launch| Work::of(launch.1)),
            )
        } else {
            Work { kernels: (to - from) as u64, kernel_ns: before_ns[to] - before_ns[from] }
        };
        if work.kernels > 0 {
            by_name.entry(piece.name.clone()).or_default().merge(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use roctape_collector::format::TraceWriter;

    use super::*;

    #[test]
    fn overlapping_ranges_count_a_kernel_once_across_passes() {
        let mut writer = TraceWriter::new(tempfile::NamedTempFile::new().unwrap());
        let (name, kind) = (writer.texts.text("request"), Some(RangeKind::StartStop));
        for (start_ns, duration_ns) in [(0, 30), (10, 10), (25, 15), (60, 10)] {
            writer.push(&Range { start_ns, duration_ns, name, kind, ..Range::default() }).unwrap();
        }
        // The ranges cover 0..40 and 60..70.
        for (launch_ns, duration_ns) in [(0, 1), (15, 2), (27, 4), (39, 8), (40, 16), (65, 32), (70, 64)] {
            let launch_ns = Some(launch_ns);
            writer.push(&Kernel { start_ns: 100, duration_ns, launch_ns, ..Kernel::default() }).unwrap();
        }
        let trace = Trace::open(&[writer.finish().unwrap()]).unwrap();
        for pieces_per_pass in 1..=5 {
            let work = work(&trace, Window::ALL, Key::Name, pieces_per_pass, true).unwrap()["request"];
            assert_eq!((work.kernels, work.kernel_ns), (5, 1 + 2 + 4 + 8 + 32));
        }
    }
}
