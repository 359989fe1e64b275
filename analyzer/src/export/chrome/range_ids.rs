//! Ties GPU work that has no call to a range, since a reader cannot tell that by times.

use std::collections::HashMap;

use roctape_collector::format::tables::RangeKind;

use crate::export::scene::{Event, What};

/// Work finds its range unless this many others began in between.
const MAX_PATHS: usize = 1 << 17;

#[derive(Default)]
pub(super) struct RangeIds {
    last: u64,
    /// By the hash of a path, the latest push/pop range with it.
    recent: HashMap<u64, u64>,
    older: HashMap<u64, u64>,
}

impl RangeIds {
    /// A range's own id, which grows through the file, or the one that work refers to.
    pub fn of(&mut self, event: &Event) -> Option<u64> {
        match event.what() {
            What::Range(range) if range.kind == Some(RangeKind::StartStop) || event.is_unfinished => None,
            What::Range(_) => {
                if self.recent.len() == MAX_PATHS {
                    self.older = std::mem::take(&mut self.recent);
                }
                self.last += 1;
                self.recent.extend(event.path.zip(Some(self.last)));
                Some(self.last)
            }
            _ => event.path.and_then(|path| self.recent.get(&path).or(self.older.get(&path))).copied(),
        }
    }
}
