//! The recorded dispatches whose samples may still come.

use std::collections::BTreeMap;

/// Far more than run between two flushes. Only work whose end was lost can pile up to it.
const MAX_DISPATCHES: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// With its symbol.
    Recorded(u64),
    /// By a filter, a pause or a window.
    LeftOut,
    /// It may have been recorded, and then made room for later ones.
    Forgotten,
}

#[derive(Default)]
pub struct Dispatches {
    /// Their symbols.
    known: BTreeMap<u64, u64>,
    ended: Vec<u64>,
    forgotten_up_to: u64,
}

impl Dispatches {
    pub fn begin(&mut self, id: u64, symbol: u64) {
        self.known.insert(id, symbol);
        if self.known.len() > MAX_DISPATCHES
            && let Some((oldest, _)) = self.known.pop_first()
        {
            self.forgotten_up_to = oldest;
        }
    }

    pub fn end(&mut self, id: u64) {
        if self.known.contains_key(&id) && self.ended.len() < MAX_DISPATCHES {
            self.ended.push(id);
        }
    }

    pub fn find(&self, id: u64) -> Found {
        let absent = if id <= self.forgotten_up_to { Found::Forgotten } else { Found::LeftOut };
        self.known.get(&id).copied().map_or(absent, Found::Recorded)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Those that have ended since the last call. A flush that begins after this has all their samples.
    pub fn take_ended(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.ended)
    }

    pub fn remove(&mut self, ids: &[u64]) {
        ids.iter().for_each(|id| _ = self.known.remove(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dispatches_that_never_end_take_bounded_room_and_do_not_pass_for_left_out() {
        let mut dispatches = Dispatches::default();
        (1..=MAX_DISPATCHES as u64 + 2).for_each(|nth| dispatches.begin(2 * nth, 7));
        assert_eq!(dispatches.known.len(), MAX_DISPATCHES);
        let found = [4, 5, 6].map(|id| dispatches.find(id));
        assert_eq!(found, [Found::Forgotten, Found::LeftOut, Found::Recorded(7)]);
    }
}
