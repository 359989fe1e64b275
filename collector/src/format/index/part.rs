//! Reads the index, one segment at a time and only where a query leads.
//!
//! Children divide their parent's stretch exactly and are one level lower, so no index can loop or
//! stand for more than the file could hold. Where one is missing or unsound, its stretch is walked.

use std::io;
use std::sync::OnceLock;

use super::{Extent, INDEX, IndexRow, Node, Totals};
use crate::format::density::ROWS_PER_BYTE;
use crate::format::frame::{SEGMENT_HEADER_BYTES, SegmentHeader};
use crate::format::source::{SegmentRef, Source};

const MAX_LEVEL: u64 = 16;
/// How far back an index segment is looked for. A writer leaves far less without one.
const MAX_SEARCH_BYTES: u64 = 16 << 20;
/// After this many unsound index segments, walking is the quicker way.
const MAX_FAILURES: u32 = 16;

/// A stretch of a file.
#[derive(Debug)]
pub(crate) struct Part {
    /// Its totals may be all that has been read of it.
    node: Node,
    content: OnceLock<Content>,
}

#[derive(Debug)]
enum Content {
    Parts(Vec<Part>),
    Listed(Vec<SegmentRef>),
    /// Found by their headers, with what they amount to.
    Walked(Vec<SegmentRef>, Totals),
}

/// The roots of the index and the stretches between them, in file order.
pub(crate) fn find_parts(source: &Source) -> io::Result<Vec<Part>> {
    let (mut parts, mut end, mut failures) = (Vec::new(), source.end, 0);
    while end > source.first_offset() {
        let root = last_root(source, end, &mut failures)?;
        let start = root.as_ref().map_or(source.first_offset(), |root| root.node.end);
        if start < end {
            let (segments, totals) = without_index(source.walk(start..end)?);
            let node = Node { level: 0, start, offset: end, end, totals: totals.clone() };
            parts.push(Part { node, content: Content::Walked(segments, totals).into() });
        }
        end = root.as_ref().map_or(0, |root| root.node.start);
        parts.extend(root);
    }
    parts.reverse();
    Ok(parts)
}

/// The last sound index segment that lies wholly before `end`.
fn last_root(source: &Source, end: u64, failures: &mut u32) -> io::Result<Option<Part>> {
    let mut before = end;
    while *failures < MAX_FAILURES {
        let from = end.saturating_sub(MAX_SEARCH_BYTES).max(source.start);
        let Some(at) = source.find_last(INDEX.id, from..before)? else { break };
        match Some(at).filter(|at| at.end() <= end).and_then(|at| Part::read(source, &at)) {
            Some(root) => return Ok(Some(root)),
            None => (before, *failures) = (at.offset, *failures + 1),
        }
    }
    Ok(None)
}

fn without_index(mut segments: Vec<SegmentRef>) -> (Vec<SegmentRef>, Totals) {
    segments.retain(|at| at.header.table != INDEX.id);
    let totals = Totals::of_segments(segments.iter().map(|at| &at.header));
    (segments, totals)
}

impl Part {
    /// `None` unless the segment is a sound index of the stretch that ends where it begins.
    fn read(source: &Source, at: &SegmentRef) -> Option<Self> {
        let rows = source.read(at).ok()?.rows::<IndexRow>().ok()?;
        let &IndexRow { level, start, .. } = rows.first()?;
        let start = start.checked_add(source.start)?;
        if level > MAX_LEVEL || start < source.first_offset() {
            return None;
        }
        let mut end = start;
        let content = if level == 0 { leaf(&rows, &mut end)? } else { branch(&rows, level - 1, &mut end)? };
        let totals = match &content {
            Content::Parts(parts) => parts.iter().flat_map(|part| part.node.totals.iter()).collect(),
            Content::Listed(all) | Content::Walked(all, _) => {
                Totals::of_segments(all.iter().map(|at| &at.header))
            }
        };
        let node = Node { level, start, offset: at.offset, end: at.end(), totals };
        if end != at.offset {
            source.misfit.get_or_init(|| at.offset);
        }
        (end == at.offset).then(|| Self { node, content: content.into() })
    }

    fn content(&self, source: &Source) -> &Content {
        self.content.get_or_init(|| {
            let Node { start, offset, end, .. } = self.node;
            let at = source.segment_at(offset).filter(|at| at.header.table == INDEX.id && at.end() == end);
            let found = at.and_then(|at| Self::read(source, &at)).filter(|found| found.node == self.node);
            found.and_then(|found| found.content.into_inner()).unwrap_or_else(|| {
                let (segments, totals) = without_index(source.walk_or_skip(start..end));
                Content::Walked(segments, totals)
            })
        })
    }

    /// Its index segment, if it has one.
    pub(super) fn node(&self) -> Option<&Node> {
        Some(&self.node).filter(|node| node.offset < node.end)
    }

    pub(super) fn walked(&self) -> &[SegmentRef] {
        match self.content.get() {
            Some(Content::Walked(segments, _)) => segments,
            _ => &[],
        }
    }

    pub fn start(&self) -> u64 {
        self.node.start
    }

    /// A table's finished rows, as the index states them.
    pub fn stated(&self, table: u16) -> Option<Extent> {
        self.node.totals.0.get(&(table, false)).copied()
    }

    /// The same, corrected wherever the index has been found wanting.
    pub fn extent(&self, table: u16) -> Option<Extent> {
        match self.content.get() {
            Some(Content::Walked(_, totals)) => totals.0.get(&(table, false)).copied(),
            Some(Content::Parts(parts)) => {
                parts.iter().filter_map(|part| part.extent(table)).reduce(Extent::and)
            }
            _ => self.stated(table),
        }
    }
}

/// Moves `end` past each segment.
fn leaf(rows: &[IndexRow], end: &mut u64) -> Option<Content> {
    let mut segments = Vec::with_capacity(rows.len());
    for row in rows {
        let ((table, open), Extent { rows, min_ns, max_ns }) = row.subject()?;
        let payload_bytes = row.bytes.checked_sub(SEGMENT_HEADER_BYTES as u64)?.try_into().ok()?;
        let header = SegmentHeader {
            table,
            open,
            linked: row.linked,
            rows: rows.try_into().ok()?,
            min_ns,
            max_ns,
            payload_bytes,
        };
        segments.push(SegmentRef { offset: *end, header: header.keeps_to_limits().then_some(header)? });
        *end = end.checked_add(row.bytes)?;
    }
    Some(Content::Listed(segments))
}

/// Moves `end` past each child.
fn branch(rows: &[IndexRow], level: u64, end: &mut u64) -> Option<Content> {
    let child = |rows: &[IndexRow]| {
        let (start, IndexRow { bytes, child_bytes, .. }) = (*end, rows[0]);
        *end = start.checked_add(bytes)?;
        let row_count = rows.iter().try_fold(0, |all: u64, row| all.checked_add(row.rows))?;
        if !(SEGMENT_HEADER_BYTES as u64..bytes).contains(&child_bytes) || row_count / ROWS_PER_BYTE > bytes {
            return None;
        }
        let totals = rows.iter().map(IndexRow::subject).collect::<Option<_>>()?;
        let node = Node { level, start, offset: *end - child_bytes, end: *end, totals };
        Some(Part { node, content: OnceLock::new() })
    };
    rows.chunk_by(|_, next| next.child_bytes == 0).map(child).collect::<Option<_>>().map(Content::Parts)
}

type Runs<'a> = Box<dyn DoubleEndedIterator<Item = &'a [SegmentRef]> + Send + 'a>;

/// The segments of the parts that are `wanted`, in file order. Parts are read as the iterator reaches them.
pub(crate) fn select<'a>(
    source: &'a Source,
    parts: &'a [Part],
    wanted: impl Fn(&Part) -> bool + Copy + Send + 'a,
) -> Runs<'a> {
    Box::new(parts.iter().filter(move |part| wanted(part)).flat_map(move |part| match part.content(source) {
        Content::Parts(parts) => select(source, parts, wanted),
        Content::Listed(segments) | Content::Walked(segments, _) => Box::new(std::iter::once(&segments[..])),
    }))
}
