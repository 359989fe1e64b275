//! Each GPU's load, in slots of one interval.

use std::collections::BTreeMap;

use roctape_analyzer::model::{Result, Trace, Window};
use roctape_analyzer::reports::{Load, load};

use super::frame::SPARK_WIDTH;

/// A long kernel is written when it ends, so the latest slots are worked out anew for each frame.
const REVISED_SLOTS: u64 = 4;

#[derive(Clone)]
pub struct GpuRow {
    pub name: String,
    /// Oldest first.
    pub percents: Vec<Option<f64>>,
}

pub struct History {
    /// Where slot 0 begins, on the host's clock.
    origin_ns: u64,
    slot_ns: u64,
    slots: BTreeMap<u64, Load>,
    gpus: Vec<String>,
}

impl History {
    /// A slot ends at `edge_ns`.
    pub fn new(edge_ns: u64, slot_ns: u64) -> Self {
        Self { origin_ns: edge_ns % slot_ns, slot_ns, slots: BTreeMap::new(), gpus: Vec::new() }
    }

    /// Up to the last slot that has ended by `until_ns`. `window_of` turns the host's clock into trace time.
    pub fn update(
        &mut self,
        trace: &Trace,
        until_ns: u64,
        window_of: impl Fn(u64, u64) -> Window,
    ) -> Result<Vec<GpuRow>> {
        let end = until_ns.saturating_sub(self.origin_ns) / self.slot_ns;
        for slot in end.saturating_sub(REVISED_SLOTS)..end {
            let start_ns = self.origin_ns + slot * self.slot_ns;
            let load = load(trace, window_of(start_ns, start_ns + self.slot_ns))?;
            // The flight recorder may have let go of what an earlier frame saw.
            if load.percent_without_work.is_some() || !load.percents.is_empty() || slot + 1 == end {
                self.slots.insert(slot, load);
            }
        }
        let shown = end.saturating_sub(SPARK_WIDTH as u64)..end;
        self.slots.retain(|slot, _| shown.contains(slot));
        for (name, _) in self.slots.values().flat_map(|load| &load.percents) {
            if let Err(place) = self.gpus.binary_search(name) {
                self.gpus.insert(place, name.clone());
            }
        }
        let percent = |name: &String, slot| {
            let load: &Load = self.slots.get(&slot)?;
            let own = load.percents.iter().find(|(known, _)| known == name);
            own.map_or(load.percent_without_work, |&(_, percent)| percent)
        };
        let row = |name: &String| GpuRow {
            name: name.clone(),
            percents: shown.clone().map(|slot| percent(name, slot)).collect(),
        };
        Ok(self.gpus.iter().map(row).collect())
    }
}
