//! Opens a file, and finds its segments by table and time. That costs in proportion to what is asked
//! for wherever the file has an index.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::frame::{FILE_HEADER_BYTES, FILE_MAGIC, VERSION};
use super::index::{self, Extent, Part};
use super::schema::{Row, Table};
use super::segment::{Malformed, Segment};
use super::source::{Damage, SegmentRef, Source};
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

/// One process's trace, as far as it was written when it was opened.
#[derive(Debug)]
pub struct TraceFile {
    source: Source,
    version: u32,
    parts: Vec<Part>,
    walked: OnceLock<Vec<SegmentRef>>,
    last_snapshot: OnceLock<Option<(SegmentRef, Vec<SegmentRef>)>>,
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let file = File::open(path).map_err(|cause| ReadError::Io { path: path.into(), cause })?;
        Self::from_file(file, path)
    }

    /// Opens the same file anew, even if it has no name.
    pub fn reopen(&self) -> Result<Self, ReadError> {
        let Source { file, path, .. } = &self.source;
        Self::from_file(file.try_clone().map_err(|cause| ReadError::Io { path: path.clone(), cause })?, path)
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
        let source = Source {
            file,
            path: path.into(),
            len_bytes,
            damage: Default::default(),
            misfit: OnceLock::new(),
        };
        if present < FILE_HEADER_BYTES {
            source.note(Damage::CutTail { offset: 0 });
        }
        let parts = index::find_parts(&source).map_err(io_error)?;
        Ok(Self { source, version, parts, walked: OnceLock::new(), last_snapshot: OnceLock::new() })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn len_bytes(&self) -> u64 {
        self.source.len_bytes
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// What has been met so far between segments, in file order: all of it after [`Self::all_segments`].
    /// Damage to a segment that the index lists, or inside a payload, shows when that segment is read.
    pub fn damage(&self) -> Vec<Damage> {
        let mut found: Vec<_> = self.source.damage.lock().values().copied().collect();
        // Where whole segments are gone, nothing else shows it.
        if !found.iter().any(|damage| matches!(damage, Damage::Unreadable { .. })) {
            found.splice(
                ..0,
                self.source.misfit.get().map(|&offset| Damage::Unreadable { offset, len_bytes: 0 }),
            );
        }
        found
    }

    /// Every segment, in file order: those of snapshots, of the index and of unknown tables too.
    /// It relies on no index, and so reads every header of the file.
    pub fn all_segments(&self) -> &[SegmentRef] {
        let start = self.len_bytes().min(FILE_HEADER_BYTES as u64);
        self.walked.get_or_init(|| self.source.walk_or_skip(start..self.len_bytes()))
    }

    /// Every segment that the other methods can give, in file order.
    pub fn listed_segments(&self) -> impl Iterator<Item = &SegmentRef> {
        index::select(&self.source, &self.parts, |_| true).flatten()
    }

    /// The segments of a table's finished rows, in file order.
    pub fn segments(&self, table: &Table) -> impl DoubleEndedIterator<Item = &SegmentRef> + use<'_> {
        self.segments_during(table, 0, u64::MAX)
    }

    /// Those of them whose times reach into `first_ns..=last_ns`.
    pub fn segments_during(
        &self,
        table: &Table,
        first_ns: u64,
        last_ns: u64,
    ) -> impl DoubleEndedIterator<Item = &SegmentRef> + use<'_> {
        let id = table.id;
        let reaches = move |extent: Extent| extent.min_ns <= last_ns && extent.max_ns >= first_ns;
        index::select(&self.source, &self.parts, move |part| part.stated(id).is_some_and(reaches))
            .flatten()
            .filter(move |at| at.header.table == id && !at.header.open && reaches(Extent::of(&at.header)))
    }

    /// What a table's finished rows amount to, unless it has none. It reads nothing.
    pub fn extent(&self, table: &Table) -> Option<Extent> {
        self.parts.iter().filter_map(|part| part.extent(table.id)).reduce(Extent::and)
    }

    /// The segment of the last `Snapshot` row, and the open segments that belong to it.
    pub fn last_snapshot(&self) -> Option<(&SegmentRef, &[SegmentRef])> {
        let found = self.last_snapshot.get_or_init(|| {
            let snapshot = *self.segments(Snapshot::TABLE).next_back()?;
            let parts = index::select(&self.source, &self.parts, move |part| part.start() < snapshot.offset);
            let earlier = parts.flatten().rev().skip_while(|at| at.offset >= snapshot.offset);
            let belongs = |at: &&SegmentRef| at.header.open && at.header.max_ns == snapshot.header.max_ns;
            let mut open: Vec<_> = earlier.take_while(belongs).copied().collect();
            open.reverse();
            Some((snapshot, open))
        });
        found.as_ref().map(|(snapshot, open)| (snapshot, &open[..]))
    }

    /// Reads a segment and checks its checksums.
    pub fn read(&self, segment: &SegmentRef) -> Result<Segment, ReadError> {
        self.source.read(segment)
    }

    /// The error for a segment whose columns or texts turned out malformed.
    pub fn damaged(&self, segment: &SegmentRef, cause: Malformed) -> ReadError {
        self.source.damaged(segment, cause)
    }
}
