//! Index segments, which let a reader find segments without visiting every header.
//!
//! They form a forest in the file's order. A leaf lists the segments since the index segment before
//! it. A branch follows its last child, and sums up each child by table.
//!
//! ```text
//! header  s s s leaf  s s s leaf … leaf BRANCH  s s s leaf  s s s leaf  s s
//!         └──────────── a root ──────────────┘  └─ root ─┘  └─ root ─┘  tail
//! ```

mod indexer;
mod part;

use std::collections::BTreeMap;

pub(crate) use indexer::Indexer;
pub(super) use part::{Part, find_parts, select};

use super::frame::SegmentHeader;
use super::schema::{Cell, Column, MAX_COLUMNS, Meaning, Row, Shape, Table, table};

table! {
    /// Where other segments are. It is part of the file's frame, and holds nothing of the program.
    Untimed IndexRow = (65535, "index") {
        /// 0 in a leaf; in a branch, one more than in its children. The same in every row.
        level: u64,
        /// The offset at which the stretch that this segment describes begins. The same in every row.
        start: u64,
        /// In a leaf, the size of a segment. In a branch, the size of a child's stretch with the child.
        bytes: u64,
        /// In a branch, the size of the child itself in its first row, and 0 in its other rows.
        child_bytes: u64,
        /// The id of a table.
        table: u64,
        /// Whether the row is about open segments.
        open: bool,
        /// That table's rows in the segment or stretch.
        rows: u64,
        /// Their least `min_ns`.
        min_ns: u64 as Time,
        /// Their greatest `max_ns`, less `min_ns`.
        span_ns: u64,
        /// In a leaf, whether the segment is flagged as linked.
        linked: bool,
    }
}

/// The table of index segments, which is not among [`super::tables::ALL`].
pub const INDEX: &Table = IndexRow::TABLE;

/// What some segments of one table amount to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub rows: u64,
    /// The earliest start.
    pub min_ns: u64,
    /// The latest end.
    pub max_ns: u64,
}

impl Extent {
    pub(super) fn of(header: &SegmentHeader) -> Self {
        Self { rows: header.rows.into(), min_ns: header.min_ns, max_ns: header.max_ns }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            rows: self.rows.saturating_add(other.rows),
            min_ns: self.min_ns.min(other.min_ns),
            max_ns: self.max_ns.max(other.max_ns),
        }
    }
}

/// A table's id, and whether its open segments are meant.
type Key = (u16, bool);

/// What a stretch of a file holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Totals(BTreeMap<Key, Extent>);

impl FromIterator<(Key, Extent)> for Totals {
    fn from_iter<I: IntoIterator<Item = (Key, Extent)>>(items: I) -> Self {
        let mut totals = BTreeMap::<Key, Extent>::new();
        for (key, extent) in items {
            totals.entry(key).and_modify(|all| *all = all.and(extent)).or_insert(extent);
        }
        Self(totals)
    }
}

impl Totals {
    fn of_segments<'a>(headers: impl Iterator<Item = &'a SegmentHeader>) -> Self {
        headers.map(|header| ((header.table, header.open), Extent::of(header))).collect()
    }

    fn iter(&self) -> impl Iterator<Item = (Key, Extent)> {
        self.0.iter().map(|(&key, &extent)| (key, extent))
    }
}

/// An index segment as its parent describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Node {
    level: u64,
    /// It describes the file from here up to its own `offset`.
    start: u64,
    offset: u64,
    end: u64,
    totals: Totals,
}

impl IndexRow {
    fn about((table, open): Key, Extent { rows, min_ns, max_ns }: Extent) -> Self {
        Self { table: table.into(), open, rows, min_ns, span_ns: max_ns - min_ns, ..Self::default() }
    }

    fn subject(&self) -> Option<(Key, Extent)> {
        let max_ns = self.min_ns.checked_add(self.span_ns)?;
        Some((
            (self.table.try_into().ok()?, self.open),
            Extent { rows: self.rows, min_ns: self.min_ns, max_ns },
        ))
    }
}
