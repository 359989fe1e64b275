//! Exact totals by name of the events in an area.

use std::cmp::Reverse;
use std::sync::Arc;

use hashbrown::HashMap;
use serde::Serialize;

use super::atlas::Atlas;
use super::labels::{Name, Names, Naming};
use crate::model::{Result, Window};

/// The names past these share one row for each style.
const MAX_ROWS: usize = 10_000;
/// Stands for the names of ranges and marks that found no room.
const OTHERS: u64 = u64::MAX;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Tally {
    events: u64,
    total_ns: u64,
    min_ns: u64,
    max_ns: u64,
}

#[derive(Serialize)]
pub(super) struct Statistic {
    name: Option<String>,
    style: &'static str,
    #[serde(flatten)]
    tally: Tally,
}

impl Default for Tally {
    fn default() -> Self {
        Self { events: 0, total_ns: 0, min_ns: u64::MAX, max_ns: 0 }
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.events += other.events;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        (self.min_ns, self.max_ns) = (self.min_ns.min(other.min_ns), self.max_ns.max(other.max_ns));
    }
}

impl Atlas {
    /// By total time, longest first. An event counts whole.
    pub fn statistics(&self, tracks: &[usize], area: Window) -> Result<Vec<Statistic>> {
        let runs = tracks.iter().flat_map(|&track| self.runs_during(track, area.since_ns, area.until_ns));
        // The workers share the names, so that each is either counted in full or not listed.
        let names = Names::default();
        let workers = self.read(runs, HashMap::<Naming, Tally>::new, |tallies, events| {
            let sheet = events.sheet;
            for ordinal in events.ordinals.clone() {
                let (start_ns, end_ns) = (sheet.starts[ordinal], sheet.ends[ordinal]);
                if area.overlaps(start_ns, end_ns) {
                    let naming = match sheet.own_name(events.tape.topic, ordinal) {
                        Some(name) => (names.keep(name).map_or(OTHERS, |kept| kept as u64), 0),
                        None => sheet.naming(ordinal),
                    };
                    let total_ns = end_ns - start_ns;
                    let one = Tally { events: 1, total_ns, min_ns: total_ns, max_ns: total_ns };
                    tallies.entry((events.process, events.tape, naming)).or_default().add(one);
                }
            }
        })?;

        let mut by_name = HashMap::<Arc<Name>, Tally>::new();
        let mut others = HashMap::<&str, Tally>::new();
        for (naming @ (process, tape, (word, _)), tally) in workers.into_iter().flatten() {
            let total = match (tape.topic.has_own_names(), word) {
                (true, OTHERS) => others.entry(self.own_name(process, tape, "").style).or_default(),
                (true, _) => {
                    by_name.entry(self.own_name(process, tape, &names.kept(word as usize))).or_default()
                }
                (false, _) => by_name.entry(self.name(naming)).or_default(),
            };
            total.add(tally);
        }
        let mut named = Vec::from_iter(by_name);
        named.sort_by(|(a, one), (b, other)| {
            (other.total_ns, &a.text, &a.full, a.style).cmp(&(one.total_ns, &b.text, &b.full, b.style))
        });
        for (name, tally) in named.drain(MAX_ROWS.min(named.len())..) {
            others.entry(name.style).or_default().add(tally);
        }
        let named = named.iter().map(|(name, tally)| (Some(name.text.clone()), name.style, *tally));
        let rows = named.chain(others.into_iter().map(|(style, tally)| (None, style, tally)));
        let mut rows = Vec::from_iter(rows.map(|(name, style, tally)| Statistic { name, style, tally }));
        rows.sort_by_key(|row| Reverse(row.tally.total_ns));
        Ok(rows)
    }
}
