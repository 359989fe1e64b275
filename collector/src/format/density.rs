//! How much a payload may stand for. Constant columns take no bytes and texts are shared, so without
//! these limits a file of a few kilobytes could ask a reader for gigabytes.
//!
//! Measured times keep real segments well inside them. The writer pads any that is not.

use super::schema::Row;
use super::tables::{Device, Label, Operation};

const MAX_SHORT_NAME_BYTES: usize = 1024;
pub(super) const ROWS_PER_BYTE: u64 = 4;
const TEXT_BYTES_PER_BYTE: u64 = 1024;

/// The smallest payload that may hold these rows and this much text, spelled out.
pub(super) fn min_payload_bytes(rows: u32, spelled_bytes: u64) -> u64 {
    u64::from(rows).div_ceil(ROWS_PER_BYTE).max(spelled_bytes.div_ceil(TEXT_BYTES_PER_BYTE))
}

/// Where reading cuts a table's texts. Views repeat these names for each event or lane that has their id.
pub(super) fn max_text_bytes(table: u16) -> usize {
    let has_short_names = [Operation::TABLE.id, Device::TABLE.id, Label::TABLE.id].contains(&table);
    if has_short_names { MAX_SHORT_NAME_BYTES } else { usize::MAX }
}

/// The size of each text of a segment with its parents, by its number.
#[derive(Debug, Default)]
pub(super) struct SpelledSizes(Vec<u64>);

impl SpelledSizes {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, parent: u32, name: &[u8]) {
        // One more than its length, so that a path of empty names is not free.
        self.0.push(self.of(parent.into()) + name.len() as u64 + 1);
    }

    #[inline]
    pub fn of(&self, word: u64) -> u64 {
        self.0.get((word as usize).wrapping_sub(1)).copied().unwrap_or(0)
    }

    pub fn of_cells(&self, words: &[u64]) -> u64 {
        words.iter().map(|&word| self.of(word)).sum()
    }

    pub fn longest(&self) -> u64 {
        self.0.iter().copied().max().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}
