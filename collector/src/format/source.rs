//! A file's bytes as segments: found by their headers, and read one at a time from any thread.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use memchr::memmem;
use parking_lot::Mutex;

use super::frame::{FILE_HEADER_BYTES, SEGMENT_HEADER_BYTES, SEGMENT_MAGIC, SegmentHeader};
use super::reader::ReadError;
use super::segment::{Malformed, Segment};

const HEADER_BYTES: u64 = SEGMENT_HEADER_BYTES as u64;
const FIRST_WINDOW_BYTES: u64 = 4 << 10;
const MAX_WINDOW_BYTES: u64 = 64 << 10;

/// Where a segment is, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentRef {
    pub offset: u64,
    pub header: SegmentHeader,
}

impl SegmentRef {
    pub(super) fn end(&self) -> u64 {
        self.offset + self.header.len_bytes()
    }
}

/// Bytes of a file that belong to no whole segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// The file ends inside a segment: it was cut, or is being written.
    CutTail {
        offset: u64,
    },
    Unreadable {
        offset: u64,
        len_bytes: u64,
    },
}

impl Damage {
    /// The offsets that it takes.
    pub fn place(&self) -> Range<u64> {
        match *self {
            Self::CutTail { offset } => offset..u64::MAX,
            Self::Unreadable { offset, len_bytes } => offset..offset + len_bytes,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Source {
    pub file: File,
    pub path: PathBuf,
    /// The offsets of its first byte and of its end. Those of a later piece go on from the one before.
    pub start: u64,
    pub end: u64,
    /// What walks have met so far, by its offset.
    pub damage: Mutex<BTreeMap<u64, Damage>>,
    /// The offset of an intact index segment whose rows do not add up to it: bytes before it are gone or new.
    pub misfit: OnceLock<u64>,
}

impl Source {
    /// Where the first segment begins, if the file has a whole header.
    pub fn first_offset(&self) -> u64 {
        self.start + FILE_HEADER_BYTES as u64
    }

    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(bytes, offset - self.start)
    }

    pub fn note(&self, damage: Damage) {
        self.damage.lock().insert(damage.place().start, damage);
    }

    /// The whole segments in a stretch that begins with one.
    pub fn walk(&self, Range { start: mut offset, end }: Range<u64>) -> io::Result<Vec<SegmentRef>> {
        let mut segments = Vec::new();
        while offset < end {
            let header = if end - offset >= HEADER_BYTES { Some(self.header_at(offset)?) } else { None };
            match header {
                Some(Some(header)) if header.len_bytes() <= end - offset => {
                    segments.push(SegmentRef { offset, header });
                    offset += header.len_bytes();
                }
                None | Some(Some(_)) if end == self.end => {
                    self.note(Damage::CutTail { offset });
                    break;
                }
                _ => {
                    let next = self.find_first(offset + 1..end)?;
                    self.note(Damage::Unreadable { offset, len_bytes: next - offset });
                    offset = next;
                }
            }
        }
        Ok(segments)
    }

    /// As [`Self::walk`], where a stretch that the disk does not give counts as damage.
    pub fn walk_or_skip(&self, stretch: Range<u64>) -> Vec<SegmentRef> {
        let damage = Damage::Unreadable { offset: stretch.start, len_bytes: stretch.end - stretch.start };
        self.walk(stretch).inspect_err(|_| self.note(damage)).unwrap_or_default()
    }

    fn header_at(&self, offset: u64) -> io::Result<Option<SegmentHeader>> {
        let mut bytes = [0; SEGMENT_HEADER_BYTES];
        self.read_at(&mut bytes, offset)?;
        Ok(SegmentHeader::parse(&bytes))
    }

    pub fn segment_at(&self, offset: u64) -> Option<SegmentRef> {
        Some(SegmentRef { offset, header: self.header_at(offset).ok()?? })
    }

    /// Replaces `window` with some of the file, and gives the intact headers that are wholly in it.
    fn headers_in<'a>(
        &self,
        place: Range<u64>,
        window: &'a mut Vec<u8>,
    ) -> io::Result<impl Iterator<Item = SegmentRef> + use<'a>> {
        window.resize((place.end - place.start) as usize, 0);
        self.read_at(window, place.start)?;
        let window = &window[..];
        Ok(memmem::find_iter(window, &SEGMENT_MAGIC).filter_map(move |at| {
            let header = SegmentHeader::parse(window[at..].first_chunk()?)?;
            Some(SegmentRef { offset: place.start + at as u64, header })
        }))
    }

    /// The offset of the first intact header in a stretch, or the stretch's end.
    fn find_first(&self, Range { mut start, end }: Range<u64>) -> io::Result<u64> {
        let mut window = Vec::new();
        while end - start >= HEADER_BYTES {
            let until = end.min(start + FIRST_WINDOW_BYTES);
            if let Some(found) = self.headers_in(start..until, &mut window)?.next() {
                return Ok(found.offset);
            }
            start = until - (HEADER_BYTES - 1);
        }
        Ok(end)
    }

    /// The last intact header of a table in a stretch.
    pub fn find_last(
        &self,
        table: u16,
        Range { start, mut end }: Range<u64>,
    ) -> io::Result<Option<SegmentRef>> {
        let (mut window, mut window_bytes) = (Vec::new(), FIRST_WINDOW_BYTES);
        while end.saturating_sub(start) >= HEADER_BYTES {
            let from = start.max(end.saturating_sub(window_bytes));
            let found = self.headers_in(from..end, &mut window)?.filter(|at| at.header.table == table).last();
            if found.is_some() {
                return Ok(found);
            }
            (end, window_bytes) = (from + HEADER_BYTES - 1, MAX_WINDOW_BYTES.min(2 * window_bytes));
        }
        Ok(None)
    }

    /// Reads a segment with its header, which must be the one expected, and checks both checksums.
    pub fn read(&self, at: &SegmentRef) -> Result<Segment, ReadError> {
        let mut bytes = vec![0; at.header.len_bytes() as usize];
        self.read_at(&mut bytes, at.offset)
            .map_err(|cause| ReadError::Io { path: self.path.clone(), cause })?;
        Segment::parse(at.header, bytes).map_err(|cause| self.damaged(at, cause))
    }

    pub fn damaged(&self, at: &SegmentRef, cause: Malformed) -> ReadError {
        ReadError::Damaged { path: self.path.clone(), offset: at.offset - self.start, cause }
    }
}
