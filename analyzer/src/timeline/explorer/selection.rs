//! Reads the events of chosen runs, each segment once and on all cores.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::atlas::Atlas;
use super::runs::Run;
use super::sheet::Sheet;
use super::tape::{Position, TapeId};
use super::workers::share;
use crate::model::{Progress, Result, join_intervals};
use crate::timeline::lanes::Place;

/// What a worker takes at a time.
const SHARE_SEGMENTS: usize = 16;

/// A run, by its track and its place in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RunId {
    pub track: u32,
    pub index: u32,
}

/// The events of one run in one segment, in order of start.
pub(super) struct Events<'a> {
    pub run: RunId,
    pub process: usize,
    pub tape: TapeId,
    pub segment: usize,
    pub sheet: &'a Sheet,
    pub ordinals: Range<usize>,
}

impl Atlas {
    pub fn run(&self, id: RunId) -> &Run {
        &self.tracks[id.track as usize].runs()[id.index as usize]
    }

    /// The runs of a track that touch a stretch.
    pub fn runs_during(&self, track: usize, start_ns: u64, end_ns: u64) -> impl Iterator<Item = RunId> {
        let ids = self.tracks[track].near(start_ns, end_ns).map(move |index| RunId::new(track, index));
        ids.filter(move |&id| self.run(id).touches(start_ns, end_ns))
    }

    /// Returns the workers' states.
    pub fn read<S: Send>(
        &self,
        runs: impl IntoIterator<Item = RunId>,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Events) + Sync,
    ) -> Result<Vec<S>> {
        let mut by_strand: HashMap<(Place, TapeId, u8), Vec<RunId>> = HashMap::new();
        let mut by_tape: BTreeMap<(usize, TapeId), Vec<Range<u64>>> = BTreeMap::new();
        for id in runs {
            let (place, run) = (self.tracks[id.track as usize].place, self.run(id));
            by_strand.entry((place, run.tape, run.ply)).or_default().push(id);
            let segments = run.first.segment() as u64..run.last.segment() as u64 + 1;
            by_tape.entry((place.process, run.tape)).or_default().push(segments);
        }
        by_strand.values_mut().for_each(|ids| ids.sort_by_key(|&id| self.run(id).first));
        let mut segments = Vec::new();
        for ((process, tape), mut stretches) in by_tape {
            join_intervals(&mut stretches);
            segments.extend(stretches.into_iter().flatten().map(|segment| (process, tape, segment as usize)));
        }

        let shares = Vec::from_iter(segments.chunks(SHARE_SEGMENTS));
        let new_worker = || (new_state(), Sheet::default());
        let workers = share(shares.len(), &Progress::current(), new_worker, |(state, sheet), job| {
            for &(process, tape, segment) in shares[job] {
                sheet.load(self.origin(process, tape, segment))?;
                for strand in &sheet.strands {
                    let Some(ids) = by_strand.get(&(strand.place, tape, strand.ply)) else { continue };
                    let first = Position::new(segment, strand.ordinals.start);
                    let last = Position::new(segment, strand.ordinals.end - 1);
                    let later = &ids[ids.partition_point(|&id| self.run(id).last < first)..];
                    for &id in later.iter().take_while(|&&id| self.run(id).first <= last) {
                        let run = self.run(id);
                        let ordinals = run.first.max(first).ordinal()..run.last.min(last).ordinal() + 1;
                        visit(state, &Events { run: id, process, tape, segment, sheet, ordinals });
                    }
                }
            }
            Ok(())
        })?;
        Ok(workers.into_iter().map(|(state, _)| state).collect())
    }
}

impl RunId {
    pub fn new(track: usize, index: usize) -> Self {
        Self { track: track as u32, index: index as u32 }
    }
}
