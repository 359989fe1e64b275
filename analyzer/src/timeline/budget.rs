//! How large a page may be, and how that is shared out.

use std::ops::RangeInclusive;

/// More would not fit in a browser's tab once unpacked.
const MAX_TEXT_BYTES: u64 = 768 << 20;
const MAX_PANEL_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub max_shapes: u32,
    /// Of the whole file.
    pub max_bytes: u64,
}

impl Budget {
    /// Gives a page that opens at once, and can be mailed.
    pub const DEFAULT: Self = Self { max_shapes: 500_000, max_bytes: 16 << 20 };
    pub const SHAPES: RangeInclusive<u32> = 1_000..=2_000_000;
    pub const BYTES: RangeInclusive<u64> = 1 << 20..=512 << 20;

    /// The part of the file that is kept for the side panel's answers.
    pub(super) fn panel_bytes(self) -> u64 {
        (self.max_bytes / 8).min(MAX_PANEL_BYTES)
    }

    /// For names and arguments, before they are compressed.
    pub(super) fn text_bytes(self) -> usize {
        self.max_bytes.saturating_mul(2).clamp(32 << 20, MAX_TEXT_BYTES) as usize
    }

    /// For all counters. A kernel changes one as it starts and again as it ends.
    pub(super) fn max_samples(self) -> usize {
        2 * self.max_shapes as usize
    }
}
