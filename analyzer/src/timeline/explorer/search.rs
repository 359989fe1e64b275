//! Finds events by name. One scan counts each run's matches; stepping through them then reads a few runs.

use std::sync::Arc;

use hashbrown::HashMap;
use serde::Serialize;

use super::atlas::Atlas;
use super::labels::{Name, Naming};
use super::selection::{Events, RunId};
use super::shapes::{Packed, Shape};
use super::tape::TapeId;
use crate::model::Result;
use crate::timeline::captions::UNFINISHED;
use crate::timeline::lanes::Level;

/// A start and a track, by which matches are ordered. The page may ask from beyond either end.
pub(super) type Key = (i128, i64);

pub(super) struct Matches {
    /// In lower case.
    pub text: String,
    /// The runs that have some, and how many.
    counts: Vec<(RunId, u32)>,
}

#[derive(Serialize)]
pub(super) struct Found {
    shape: Packed,
    position: u64,
    matches: u64,
}

/// The matches on both sides of a key.
#[derive(Default)]
struct Around {
    count_before: u64,
    before: Option<Shape>,
    after: Option<Shape>,
}

struct Matcher<'a> {
    atlas: &'a Atlas,
    text: &'a str,
    verdicts: HashMap<Naming, bool>,
    /// The verdicts on one tape's small words without a failure, which nearly all events have.
    quick: (Option<(usize, TapeId)>, Vec<Option<bool>>),
}

const QUICK_WORDS: usize = 1 << 14;

impl<'a> Matcher<'a> {
    fn new(atlas: &'a Atlas, text: &'a str) -> Self {
        Self { atlas, text, verdicts: HashMap::new(), quick: (None, Vec::new()) }
    }

    fn each_match(&mut self, events: &Events, mut visit: impl FnMut(usize)) {
        let (&Events { process, tape, sheet, .. }, text) = (events, self.text);
        let contains = |name: &str| name.to_lowercase().contains(text);
        let matches = |name: Arc<Name>| contains(&name.text) || name.full.as_deref().is_some_and(contains);
        let (quick_tape, quick) = &mut self.quick;
        if quick_tape.replace((process, tape)) != Some((process, tape)) || self.verdicts.len() > QUICK_WORDS {
            *quick = vec![None; QUICK_WORDS];
            self.verdicts.clear();
        }
        let mut last_own = None;
        for ordinal in events.ordinals.clone() {
            let (word, _) = sheet.naming(ordinal);
            let judge = || matches(self.atlas.name((process, tape, (word, 0))));
            let is_match = match sheet.own_name(tape.topic, ordinal) {
                None => match quick.get_mut(word as usize) {
                    Some(verdict) => *verdict.get_or_insert_with(judge),
                    None => *self.verdicts.entry((process, tape, (word, 0))).or_insert_with(judge),
                },
                Some("") => matches(self.atlas.name((process, tape, (0, 0)))),
                Some(name) if tape.unfinished => contains(&format!("{name}{UNFINISHED}")),
                Some(name) => {
                    let known = last_own.filter(|&(last, _)| last == word);
                    last_own.insert(known.unwrap_or_else(|| (word, contains(name)))).1
                }
            };
            if is_match {
                visit(ordinal);
            }
        }
    }
}

impl Atlas {
    pub fn matches(&self, text: String) -> Result<Matches> {
        let is_searched =
            |&track: &usize| !text.is_empty() && self.tracks[track].place.level != Level::Pauses;
        let runs =
            (0..self.tracks.len()).filter(is_searched).flat_map(|track| self.runs_during(track, 0, u64::MAX));
        let new_state = || (Matcher::new(self, &text), Vec::<(RunId, u32)>::new());
        let workers = self.read(runs, new_state, |(matcher, counts), events| {
            let mut count = 0;
            matcher.each_match(events, |_| count += 1);
            if count > 0 {
                counts.push((events.run, count));
            }
            // A run that spans segments comes many times.
            if counts.len() == counts.capacity() {
                add_up(counts);
                counts.reserve(counts.len());
            }
        })?;
        let mut counts = Vec::from_iter(workers.into_iter().flat_map(|(_, counts)| counts));
        add_up(&mut counts);
        Ok(Matches { text, counts })
    }

    /// The match after or before a place. It wraps around.
    pub fn find(&self, matches: &Matches, from: Key, backward: bool) -> Result<Found> {
        let step =
            |from| self.around(matches, from).map(|near| if backward { near.before } else { near.after });
        let shape = match step(from)? {
            None => step((if backward { i128::MAX } else { -1 }, 0))?,
            found => found,
        };
        let before = shape.as_ref().map(|shape| self.around(matches, key(shape))).transpose()?;
        Ok(Found {
            shape: Packed::new(shape.as_slice()),
            position: before.map_or(0, |near| near.count_before + 1),
            matches: matches.counts.iter().map(|&(_, count)| u64::from(count)).sum(),
        })
    }

    fn around(&self, matches: &Matches, from: Key) -> Result<Around> {
        let times = |id| (i128::from(self.run(id).start_ns), i128::from(self.run(id).end_ns));
        // The nearest match on each side is no further off than the far end of any run that lies wholly there.
        let (mut low_ns, mut high_ns, mut count_before) = (i128::MIN, i128::MAX, 0);
        for &(id, _) in &matches.counts {
            match times(id) {
                (start_ns, end_ns) if end_ns < from.0 => low_ns = low_ns.max(start_ns),
                (start_ns, end_ns) if start_ns > from.0 => high_ns = high_ns.min(end_ns),
                _ => {}
            }
        }
        let mut near = Vec::new();
        for &(id, count) in &matches.counts {
            match times(id) {
                (_, end_ns) if end_ns < low_ns => count_before += u64::from(count),
                (start_ns, _) if start_ns <= high_ns => near.push(id),
                _ => {}
            }
        }
        let new_state = || (Matcher::new(self, &matches.text), Around::default());
        let workers = self.read(near, new_state, |(matcher, around), events| {
            matcher.each_match(events, |ordinal| {
                let place = (events.sheet.starts[ordinal].into(), events.run.track.into());
                around.count_before += u64::from(place < from);
                around.offer(place, from, || self.shape_of(events, ordinal));
            });
        })?;
        let mut all = Around { count_before, ..Around::default() };
        for (_, around) in workers {
            all.count_before += around.count_before;
            for shape in [around.before, around.after].into_iter().flatten() {
                all.offer(key(&shape), from, || shape);
            }
        }
        Ok(all)
    }
}

impl Around {
    fn offer(&mut self, place: Key, from: Key, shape: impl FnOnce() -> Shape) {
        if place < from && self.before.as_ref().is_none_or(|best| place > key(best)) {
            self.before = Some(shape());
        } else if place > from && self.after.as_ref().is_none_or(|best| place < key(best)) {
            self.after = Some(shape());
        }
    }
}

fn key(shape: &Shape) -> Key {
    (shape.start_ns.into(), shape.track.into())
}

fn add_up(counts: &mut Vec<(RunId, u32)>) {
    counts.sort();
    counts.dedup_by(|next, (run, count)| {
        *count += if next.0 == *run { next.1 } else { 0 };
        next.0 == *run
    });
}
