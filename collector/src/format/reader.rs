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
use super::tables::OpenState;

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

/// One file on disk.
#[derive(Debug)]
struct Piece {
    source: Source,
    parts: Vec<Part>,
}

impl Piece {
    fn new(file: File, path: PathBuf, start: u64, len_bytes: u64) -> Result<Self, ReadError> {
        let end = start + len_bytes;
        let source = Source { file, path, start, end, damage: Default::default(), misfit: OnceLock::new() };
        if end < source.first_offset() {
            source.note(Damage::CutTail { offset: start });
        }
        match index::find_parts(&source) {
            Ok(parts) => Ok(Self { source, parts }),
            Err(cause) => Err(ReadError::Io { path: source.path, cause }),
        }
    }

    fn damage(&self) -> Vec<Damage> {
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
}

/// One process's trace, as far as it was written when it was opened. If it has several pieces, they
/// read as if they stood one after another in one file.
#[derive(Debug)]
pub struct TraceFile {
    /// At least one.
    pieces: Vec<Piece>,
    version: u32,
    walked: OnceLock<Vec<SegmentRef>>,
    last_open_state: OnceLock<Option<(SegmentRef, Vec<SegmentRef>)>>,
}

impl TraceFile {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let file = File::open(path).map_err(|cause| ReadError::Io { path: path.into(), cause })?;
        Self::from_file(file, path)
    }

    /// Opens the same file anew, even if it has no name.
    pub fn reopen(&self) -> Result<Self, ReadError> {
        let reopen = |Piece { source: Source { file, path, .. }, .. }: &Piece| {
            Self::from_file(
                file.try_clone().map_err(|cause| ReadError::Io { path: path.clone(), cause })?,
                path,
            )
        };
        self.pieces[1..].iter().try_fold(reopen(&self.pieces[0])?, |all, next| all.followed_by(reopen(next)?))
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
        Ok(Self::of_pieces(vec![Piece::new(file, path.into(), 0, len_bytes)?], version))
    }

    fn of_pieces(pieces: Vec<Piece>, version: u32) -> Self {
        Self { pieces, version, walked: OnceLock::new(), last_open_state: OnceLock::new() }
    }

    /// Adds the next piece of the same process.
    pub fn followed_by(mut self, later: Self) -> Result<Self, ReadError> {
        for Piece { source: Source { file, path, start, end, .. }, .. } in later.pieces {
            self.pieces.push(Piece::new(file, path, self.len_bytes(), end - start)?);
        }
        Ok(Self::of_pieces(self.pieces, self.version.max(later.version)))
    }

    fn last(&self) -> &Piece {
        &self.pieces[self.pieces.len() - 1]
    }

    /// Of the last piece.
    pub fn path(&self) -> &Path {
        &self.last().source.path
    }

    /// Of every piece.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.pieces.iter().map(|piece| piece.source.path.as_path())
    }

    pub fn is_in_last_piece(&self, segment: &SegmentRef) -> bool {
        segment.offset >= self.last().source.start
    }

    pub fn len_bytes(&self) -> u64 {
        self.last().source.end
    }

    /// Whether something has written to it since it was opened.
    pub fn has_grown(&self) -> bool {
        let Source { file, start, end, .. } = &self.last().source;
        file.metadata().is_ok_and(|file| file.len() > end - start)
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.last().parts
    }

    /// What has been met so far between segments, in file order: all of it after [`Self::all_segments`].
    /// Damage to a segment that the index lists, or inside a payload, shows when that segment is read.
    pub fn damage(&self) -> Vec<Damage> {
        let in_whole = |Piece { source, .. }: &Piece, damage| match damage {
            Damage::CutTail { offset } if source.end < self.len_bytes() => {
                Damage::Unreadable { offset, len_bytes: source.end - offset }
            }
            other => other,
        };
        let of_piece = |piece| Piece::damage(piece).into_iter().map(move |damage| in_whole(piece, damage));
        self.pieces.iter().flat_map(of_piece).collect()
    }

    /// Every segment, in file order: those of open states, of the index and of unknown tables too.
    /// It relies on no index, and so reads every header of the file.
    pub fn all_segments(&self) -> &[SegmentRef] {
        let walk = |Piece { source, .. }: &Piece| {
            source.walk_or_skip(source.first_offset().min(source.end)..source.end)
        };
        self.walked.get_or_init(|| self.pieces.iter().flat_map(walk).collect())
    }

    fn select<'a>(
        &'a self,
        wanted: impl Fn(&Part) -> bool + Copy + Send + 'a,
    ) -> impl DoubleEndedIterator<Item = &'a SegmentRef> {
        self.pieces.iter().flat_map(move |piece| index::select(&piece.source, &piece.parts, wanted)).flatten()
    }

    /// Every segment that the other methods can give, in file order.
    pub fn listed_segments(&self) -> impl Iterator<Item = &SegmentRef> {
        self.select(|_| true)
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
        self.select(move |part| part.stated(id).is_some_and(reaches))
            .filter(move |at| at.header.table == id && !at.header.open && reaches(Extent::of(&at.header)))
    }

    /// What a table's finished rows amount to, unless it has none. It reads nothing.
    pub fn extent(&self, table: &Table) -> Option<Extent> {
        self.pieces
            .iter()
            .flat_map(|piece| &piece.parts)
            .filter_map(|part| part.extent(table.id))
            .reduce(Extent::and)
    }

    /// The segment of the last `OpenState` row, and the open segments that belong to it.
    pub fn last_open_state(&self) -> Option<(&SegmentRef, &[SegmentRef])> {
        let found = self.last_open_state.get_or_init(|| {
            let state = *self.segments(OpenState::TABLE).next_back()?;
            let earlier = self.select(move |part| part.start() < state.offset);
            let earlier = earlier.rev().skip_while(|at| at.offset >= state.offset);
            let belongs = |at: &&SegmentRef| at.header.open && at.header.max_ns == state.header.max_ns;
            let mut open: Vec<_> = earlier.take_while(belongs).copied().collect();
            open.reverse();
            Some((state, open))
        });
        found.as_ref().map(|(state, open)| (state, &open[..]))
    }

    /// Reads a segment and checks its checksums.
    pub fn read(&self, segment: &SegmentRef) -> Result<Segment, ReadError> {
        self.source_of(segment).read(segment)
    }

    /// The error for a segment whose columns or texts turned out malformed.
    pub fn damaged(&self, segment: &SegmentRef, cause: Malformed) -> ReadError {
        self.source_of(segment).damaged(segment, cause)
    }

    fn source_of(&self, segment: &SegmentRef) -> &Source {
        &self.pieces[self.pieces.partition_point(|piece| piece.source.start <= segment.offset) - 1].source
    }
}
