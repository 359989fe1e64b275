//! Finds a file's segments by their headers, and reads them one at a time from any thread.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;

use super::frame::{
    FILE_HEADER_BYTES, FILE_MAGIC, SEGMENT_HEADER_BYTES, SEGMENT_MAGIC, SegmentHeader, VERSION,
};
use super::schema::{Row, Table};
use super::segment::{Malformed, Segment};
use super::tables::Snapshot;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a roctape trace", path.display())]
    NotATrace { path: PathBuf },
    #[error(
        "{} has format version {found}, and this roctape reads up to version {VERSION}: use a newer roctape",
        path.display()
    )]
    NewerVersion { path: PathBuf, found: u32 },
    /// The other segments of the file can still be read.
    #[error("{}: the segment at byte {offset} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, offset: u64, cause: Malformed },
}

/// Where a segment is, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentRef {
    pub offset: u64,
    pub header: SegmentHeader,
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

const MIN_STRETCH_BYTES: u64 = 8 << 20;
const MAX_STRETCHES: usize = 8;

/// What lies between two offsets of a file.
struct Stretch {
    start: u64,
    end: u64,
    segments: Vec<SegmentRef>,
    damage: Vec<Damage>,
}

/// One process's trace, as far as it was written when it was opened.
#[derive(Debug)]
pub struct TraceFile {
    file: File,
    path: PathBuf,
    len_bytes: u64,
    version: u32,
    segments: Vec<SegmentRef>,
    damage: Vec<Damage>,
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let file = File::open(path).map_err(|cause| ReadError::Io { path: path.into(), cause })?;
        Self::from_file(file, path)
    }

    /// `path` only names the file in messages.
    pub fn from_file(file: File, path: &Path) -> Result<Self, ReadError> {
        let io_error = |cause| ReadError::Io { path: path.into(), cause };
        let len_bytes = file.metadata().map_err(io_error)?.len();
        let mut header = [0; FILE_HEADER_BYTES];
        let present = len_bytes.min(FILE_HEADER_BYTES as u64) as usize;
        file.read_exact_at(&mut header[..present], 0).map_err(io_error)?;
        if !FILE_MAGIC.starts_with(&header[..present.min(FILE_MAGIC.len())]) {
            return Err(ReadError::NotATrace { path: path.into() });
        }
        let version = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        if version > VERSION {
            return Err(ReadError::NewerVersion { path: path.into(), found: version });
        }
        let mut trace =
            Self { file, path: path.into(), len_bytes, version, segments: Vec::new(), damage: Vec::new() };
        if present < FILE_HEADER_BYTES {
            trace.damage.push(Damage::CutTail { offset: 0 });
        } else {
            trace.index().map_err(io_error)?;
        }
        Ok(trace)
    }

    /// A large file is walked in stretches, side by side. A stretch that does not begin where the one
    /// before it ended, as after damage, is walked again from there, so the result is that of one walk.
    fn index(&mut self) -> io::Result<()> {
        let stretches = match self.len_bytes / MIN_STRETCH_BYTES {
            0 | 1 => 1,
            most => {
                most.min(thread::available_parallelism().map_or(1, usize::from).min(MAX_STRETCHES) as u64)
            }
        };
        let edge = |stretch: u64| {
            if stretch == stretches { self.len_bytes } else { self.len_bytes / stretches * stretch }
        };
        let whole = thread::scope(|scope| {
            let guess = |stretch| {
                let (this, from, until) = (&*self, edge(stretch), edge(stretch + 1));
                thread::Builder::new()
                    .spawn_scoped(scope, move || this.walk(this.find_header(from)?, until))
                    .ok()
            };
            let guesses: Vec<_> = (1..stretches).map(guess).collect();
            let mut whole = self.walk(FILE_HEADER_BYTES as u64, edge(1))?;
            for (stretch, guess) in (1..).zip(guesses) {
                let fitting =
                    guess.and_then(|guess| guess.join().ok()?.ok()).filter(|next| next.start == whole.end);
                let next = fitting.map_or_else(|| self.walk(whole.end, edge(stretch + 1)), Ok)?;
                whole.segments.extend(next.segments);
                whole.damage.extend(next.damage);
                whole.end = next.end;
            }
            io::Result::Ok(whole)
        })?;
        (self.segments, self.damage) = (whole.segments, whole.damage);
        Ok(())
    }

    /// The segments that start from `start` on and before `until`.
    fn walk(&self, start: u64, until: u64) -> io::Result<Stretch> {
        let mut stretch = Stretch { start, end: start, segments: Vec::new(), damage: Vec::new() };
        while stretch.end < until {
            let offset = stretch.end;
            let mut end = offset + SEGMENT_HEADER_BYTES as u64;
            if end <= self.len_bytes {
                let mut bytes = [0; SEGMENT_HEADER_BYTES];
                self.file.read_exact_at(&mut bytes, offset)?;
                let Some(header) = SegmentHeader::parse(&bytes) else {
                    stretch.end = self.find_header(offset + 1)?;
                    stretch.damage.push(Damage::Unreadable { offset, len_bytes: stretch.end - offset });
                    continue;
                };
                end += u64::from(header.payload_bytes);
                stretch.segments.extend((end <= self.len_bytes).then_some(SegmentRef { offset, header }));
            }
            stretch.damage.extend((end > self.len_bytes).then_some(Damage::CutTail { offset }));
            stretch.end = end.min(self.len_bytes);
        }
        Ok(stretch)
    }

    /// The offset of the first intact segment header from `offset` on, or the file's length.
    fn find_header(&self, mut offset: u64) -> io::Result<u64> {
        let mut window = vec![0; 8 << 10];
        while self.len_bytes - offset >= SEGMENT_HEADER_BYTES as u64 {
            window.truncate((self.len_bytes - offset).min(window.len() as u64) as usize);
            self.file.read_exact_at(&mut window, offset)?;
            let is_header = |&at: &usize| window[at..].first_chunk().and_then(SegmentHeader::parse).is_some();
            if let Some(at) = memchr::memmem::find_iter(&window, &SEGMENT_MAGIC).find(is_header) {
                return Ok(offset + at as u64);
            }
            offset += (window.len() - SEGMENT_HEADER_BYTES + 1) as u64;
        }
        Ok(self.len_bytes)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len_bytes(&self) -> u64 {
        self.len_bytes
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    /// What opening found. Damage inside a payload shows only when that segment is read.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// Every segment, in file order: those of snapshots and of unknown tables too.
    pub fn all_segments(&self) -> &[SegmentRef] {
        &self.segments
    }

    /// The segments of a table's finished rows, in file order.
    pub fn segments(&self, table: &Table) -> impl DoubleEndedIterator<Item = &SegmentRef> + use<'_> {
        let id = table.id;
        self.segments.iter().filter(move |segment| segment.header.table == id && !segment.header.open)
    }

    /// The segment of the last `Snapshot` row, and the open segments that belong to it.
    pub fn last_snapshot(&self) -> Option<(&SegmentRef, &[SegmentRef])> {
        let at = self.segments.iter().rposition(|segment| segment.header.table == Snapshot::TABLE.id)?;
        let snapshot = &self.segments[at];
        let belongs =
            |segment: &&SegmentRef| segment.header.open && segment.header.max_ns == snapshot.header.max_ns;
        let count = self.segments[..at].iter().rev().take_while(belongs).count();
        Some((snapshot, &self.segments[at - count..at]))
    }

    /// Reads a segment and checks its checksum.
    pub fn read(&self, segment: &SegmentRef) -> Result<Segment, ReadError> {
        let mut payload = vec![0; segment.header.payload_bytes as usize];
        self.file
            .read_exact_at(&mut payload, segment.offset + SEGMENT_HEADER_BYTES as u64)
            .map_err(|cause| ReadError::Io { path: self.path.clone(), cause })?;
        Segment::parse(segment.header, payload).map_err(|cause| self.damaged(segment, cause))
    }

    /// The error for a segment whose columns or texts turned out malformed.
    pub fn damaged(&self, segment: &SegmentRef, cause: Malformed) -> ReadError {
        ReadError::Damaged { path: self.path.clone(), offset: segment.offset, cause }
    }
}
