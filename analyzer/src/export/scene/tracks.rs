//! Spreads a lane's slices over tracks. Viewers drop or stretch a slice that overlaps another on its
//! track without lying inside it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::timeline::lanes::Lane;

/// Older versions of Perfetto drop slices past a depth of 255.
const MAX_DEPTH: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Track {
    pub lane: Lane,
    /// 0, unless the slice does not fit there.
    pub row: usize,
}

/// What a slice may share its track with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Alone,
    /// Slices that enclose it.
    Nested,
    /// A copy that a kernel carried out, which then lies inside it.
    Blit,
    /// A copy with the very same times.
    InBlit,
}

#[derive(Default)]
pub(super) struct Tracks {
    lanes: BTreeMap<Lane, Rows>,
    ends: BinaryHeap<Reverse<(u64, Track)>>,
}

#[derive(Default)]
struct Rows {
    /// By row, the ends of its open slices, outermost first.
    open: Vec<Vec<u64>>,
    free: BinaryHeap<Reverse<usize>>,
    /// The start, end and row of the last blit that has no kernel yet.
    blit: Option<(u64, u64, usize)>,
}

impl Tracks {
    /// Slices come in order of start, each after [`Self::end_by`] has ended all that it can.
    pub fn begin(&mut self, lane: Lane, fit: Fit, start_ns: u64, end_ns: u64) -> Track {
        let rows = self.lanes.entry(lane).or_default();
        let encloses =
            |open: &Vec<u64>| open.len() < MAX_DEPTH && open.last().is_some_and(|&last| last >= end_ns);
        let shared = match fit {
            Fit::Nested => rows.open.first().is_some_and(encloses).then_some(0),
            Fit::InBlit => {
                let blit = rows.blit.take_if(|blit| (blit.0, blit.1) == (start_ns, end_ns));
                blit.map(|(.., row)| row).filter(|&row| encloses(&rows.open[row]))
            }
            Fit::Alone | Fit::Blit => None,
        };
        let row = shared.or_else(|| rows.free.pop().map(|Reverse(row)| row)).unwrap_or_else(|| {
            rows.open.push(Vec::new());
            rows.open.len() - 1
        });
        rows.open[row].push(end_ns);
        if fit == Fit::Blit {
            rows.blit = Some((start_ns, end_ns, row));
        }
        self.ends.push(Reverse((end_ns, Track { lane, row })));
        Track { lane, row }
    }

    /// Ends the next slice that is over by `time_ns`, and returns its track and end.
    pub fn end_by(&mut self, time_ns: u64) -> Option<(Track, u64)> {
        self.ends.peek().filter(|Reverse((end_ns, _))| *end_ns <= time_ns)?;
        let Reverse((end_ns, track)) = self.ends.pop()?;
        let rows = self.lanes.get_mut(&track.lane)?;
        rows.open[track.row].pop();
        if rows.open[track.row].is_empty() {
            rows.free.push(Reverse(track.row));
        }
        Some((track, end_ns))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Replays the tracks as a viewer does, where an end closes the innermost open slice.
        #[test]
        fn every_slice_ends_when_it_should(mut slices in prop::collection::vec((0..30u64, 0..12u64, 0..4usize), 0..60)) {
            slices.sort_by_key(|&(start_ns, elapsed_ns, _)| (start_ns, Reverse(elapsed_ns)));
            let (mut tracks, mut open) = (Tracks::default(), BTreeMap::<Track, Vec<u64>>::new());
            for (start_ns, elapsed_ns, fit) in slices.into_iter().chain([(100, 0, 0)]) {
                while let Some((track, end_ns)) = tracks.end_by(start_ns) {
                    prop_assert_eq!(open.entry(track).or_default().pop(), Some(end_ns));
                }
                let fit = [Fit::Alone, Fit::Nested, Fit::Blit, Fit::InBlit][fit];
                let end_ns = start_ns + elapsed_ns;
                open.entry(tracks.begin(Lane::Process, fit, start_ns, end_ns)).or_default().push(end_ns);
            }
            prop_assert_eq!(open.into_values().flatten().collect::<Vec<_>>(), [100]);
        }
    }
}
