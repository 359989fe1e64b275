//! Writes the index as the file grows. It keeps the newest segments' headers and the roots' totals,
//! and has nothing to add when the file ends.

use super::part::Part;
use super::{Extent, IndexRow, Node, Totals};
use crate::format::TraceFile;
use crate::format::frame::{FILE_HEADER_BYTES, FILE_MAGIC, MAX_ROWS, SegmentHeader};
use crate::format::writer::SegmentEncoder;

/// A leaf is due at either. They bound what a reader has to search and walk at the file's end.
const LEAF_SEGMENTS: usize = 256;
const LEAF_BYTES: u64 = 1 << 20;
const CHILDREN: usize = 16;

pub(crate) struct Indexer {
    roots: Vec<Node>,
    /// The segments after the last root.
    unlisted: Vec<SegmentHeader>,
    /// Where those begin and end.
    start: u64,
    end: u64,
    encoder: SegmentEncoder,
}

impl Indexer {
    /// For a new file.
    pub fn new() -> Self {
        Self::at(FILE_HEADER_BYTES as u64)
    }

    fn at(start: u64) -> Self {
        Self {
            roots: Vec::new(),
            unlisted: Vec::new(),
            start,
            end: start,
            encoder: SegmentEncoder::new(false),
        }
    }

    /// For a file that another process began and that is `len_bytes` long. If it is not whole or
    /// cannot be read, a new forest begins at its end.
    pub fn resume(file: Option<&TraceFile>, len_bytes: u64) -> Self {
        let fresh = || Self::at(len_bytes.max(FILE_HEADER_BYTES as u64));
        let Some(file) = file else { return fresh() };
        let roots: Vec<Node> = file.parts().iter().filter_map(Part::node).cloned().collect();
        let mut indexer = Self::at(roots.last().map_or(FILE_HEADER_BYTES as u64, |root| root.end));
        indexer.roots = roots;
        for at in file.parts().last().map_or(&[][..], Part::walked) {
            indexer.note(at.header);
        }
        if indexer.end == len_bytes { indexer } else { fresh() }
    }

    fn note(&mut self, header: SegmentHeader) {
        self.end += header.len_bytes();
        self.unlisted.push(header);
    }

    /// Takes note of the file's next bytes, which are whole segments, and appends any index that is due.
    pub fn extend(&mut self, bytes: &mut Vec<u8>) {
        let mut at = if bytes.starts_with(&FILE_MAGIC) { FILE_HEADER_BYTES } else { 0 };
        while let Some(header) = bytes.get(at..).and_then(<[u8]>::first_chunk).and_then(SegmentHeader::parse)
        {
            at += header.len_bytes() as usize;
            self.note(header);
        }
        if self.unlisted.len() >= LEAF_SEGMENTS || self.end - self.start >= LEAF_BYTES {
            self.add_leaf(bytes);
            while self.add_branch(bytes) {}
        }
    }

    fn add_leaf(&mut self, out: &mut Vec<u8>) {
        let row = |header: &SegmentHeader| IndexRow {
            bytes: header.len_bytes(),
            linked: header.linked,
            ..IndexRow::about((header.table, header.open), Extent::of(header))
        };
        let rows = self.unlisted.iter().map(row).collect();
        let totals = Totals::of_segments(self.unlisted.iter());
        self.unlisted.clear();
        self.add_root(0, self.start, rows, totals, out);
    }

    /// Joins the last roots, if there are enough of one level. Returns whether it did.
    fn add_branch(&mut self, out: &mut Vec<u8>) -> bool {
        let Some(children) = self.roots.last_chunk::<CHILDREN>() else { return false };
        let (level, start) = (children[0].level, children[0].start);
        if children.array_windows().any(|[a, b]| a.end != b.start || b.level != level) {
            return false;
        }
        let mut rows = Vec::new();
        for child in children {
            rows.extend(child.totals.iter().enumerate().map(|(nth, (key, extent))| IndexRow {
                bytes: child.end - child.start,
                child_bytes: if nth == 0 { child.end - child.offset } else { 0 },
                ..IndexRow::about(key, extent)
            }));
        }
        let children = self.roots.drain(self.roots.len() - CHILDREN..);
        let totals = children.flat_map(|child| child.totals.0).collect();
        self.add_root(level + 1, start, rows, totals, out);
        true
    }

    fn add_root(&mut self, level: u64, start: u64, rows: Vec<IndexRow>, totals: Totals, out: &mut Vec<u8>) {
        // No segment can hold more, and a reader walks what no index describes.
        if rows.len() <= MAX_ROWS as usize {
            self.encoder.encode_index(rows.into_iter().map(|row| IndexRow { level, start, ..row }));
            let offset = self.end;
            self.end += self.encoder.bytes.len() as u64;
            self.roots.push(Node { level, start, offset, end: self.end, totals });
            out.append(&mut self.encoder.bytes);
        }
        self.start = self.end;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::format::tables::Mark;
    use crate::format::{Texts, file_header};

    /// Appends batches of one segment each.
    fn append(file: &mut Vec<u8>, mut indexer: Indexer, batches: std::ops::Range<u64>) {
        let (mut encoder, texts) = (SegmentEncoder::new(false), Texts::default());
        for time_ns in batches {
            encoder.push(&Mark { time_ns, ..Mark::default() }, &texts);
            encoder.flush(&texts);
            indexer.extend(&mut encoder.bytes);
            file.append(&mut encoder.bytes);
            assert!(indexer.roots.len() < 2 * CHILDREN && indexer.unlisted.len() < LEAF_SEGMENTS);
        }
    }

    #[test]
    fn a_rescuer_goes_on_with_the_index_as_the_recorder_would_have() {
        let mut whole = file_header().to_vec();
        append(&mut whole, Indexer::new(), 0..9000);
        for death in [0, 100, 256, 4095, 4096, 5000] {
            let (mut bytes, mut file) = (file_header().to_vec(), tempfile::tempfile().unwrap());
            append(&mut bytes, Indexer::new(), 0..death);
            file.write_all(&bytes).unwrap();
            let file = TraceFile::from_file(file, "left".as_ref()).unwrap();
            append(&mut bytes, Indexer::resume(Some(&file), file.len_bytes()), death..9000);
            assert!(bytes == whole, "after {death} batches");
        }
    }
}
