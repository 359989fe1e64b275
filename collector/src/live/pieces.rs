//! The writer's side of the flight recorder. The spool is one stream of bytes, and the arena lists
//! the offsets at which it passes from one piece to the next.
//!
//! A cut is published only once a checkpoint lies at it. So the writer is never in a later piece than
//! the checkpoint, and what it has closed, linked or deleted is never written again.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use crate::flight::{Keep, paths};

/// The cuts that the writer may be behind by.
const CUTS: usize = 256;

/// Where a piece begins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub offset: u64,
    pub time_ns: u64,
    /// The snapshot that the pieces before it make.
    pub snapshot: Option<u64>,
}

/// A part of the arena's header.
#[repr(C)]
pub struct PieceState {
    cuts: [[AtomicU64; 3]; CUTS],
    /// The number of the last piece whose cut is published.
    pub newest: AtomicU64,
    /// The number of the piece that the writer is in.
    pub writing: AtomicU64,
    pub kept_bytes: AtomicU64,
    pub kept_since_ns: AtomicU64,
    /// The number of the last snapshot that was made, or that failed.
    pub snapshot_done: AtomicU64,
    pub triggers_skipped: AtomicU64,
}

impl PieceState {
    pub fn has_room_for(&self, piece: u64) -> bool {
        piece < self.writing.load(Ordering::Acquire) + CUTS as u64
    }

    pub fn set_cut(&self, piece: u64, cut: Cut) {
        let words = [cut.offset, cut.time_ns, cut.snapshot.unwrap_or(0)];
        for (slot, word) in self.cuts[piece as usize % CUTS].iter().zip(words) {
            slot.store(word, Ordering::Relaxed);
        }
    }

    /// `None` until it is published.
    pub fn cut(&self, piece: u64) -> Option<Cut> {
        (piece <= self.newest.load(Ordering::Acquire)).then(|| {
            let slots = self.cuts[piece as usize % CUTS].each_ref();
            let [offset, time_ns, snapshot] = slots.map(|slot| slot.load(Ordering::Relaxed));
            Cut { offset, time_ns, snapshot: (snapshot > 0).then_some(snapshot) }
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Closed {
    pub number: u64,
    pub bytes: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// The finished pieces that are on disk, oldest first.
pub struct Shelf {
    pub keep: Keep,
    pieces: VecDeque<Closed>,
}

impl Shelf {
    pub fn new(keep: Keep) -> Self {
        Self { keep, pieces: VecDeque::new() }
    }

    /// Takes over those of a process that died. Their times are not known, so only their size lets them go.
    pub fn adopt(&mut self, stem: &Path, before: u64) {
        let numbers = [1].into_iter().chain(paths::later_pieces(stem)).filter(|&number| number < before);
        self.pieces.extend(numbers.filter_map(|number| {
            let bytes = paths::piece(stem, number).metadata().ok()?.len();
            Some(Closed { number, bytes, start_ns: 0, end_ns: 0 })
        }));
    }

    pub fn add(&mut self, piece: Closed) {
        self.pieces.push_back(piece);
    }

    pub fn bytes(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.bytes).sum()
    }

    pub fn since_ns(&self) -> Option<u64> {
        self.pieces.front().map(|piece| piece.start_ns)
    }

    /// Deletes those that are too old, or that leave no room for the current piece at this size.
    pub fn make_room(&mut self, stem: &Path, current_bytes: u64) -> io::Result<()> {
        while let Some(oldest) = self.pieces.front()
            && (self.keep.bytes.is_some_and(|limit| self.bytes() + current_bytes > limit)
                || self.has_spare_time())
        {
            or_gone(fs::remove_file(paths::piece(stem, oldest.number)))?;
            self.pieces.pop_front();
        }
        Ok(())
    }

    /// A long silence counts for little, or a stall would push out all that led up to it.
    fn has_spare_time(&self) -> bool {
        let Some((keep_ns, piece_ns)) = self.keep.ns.zip(self.keep.piece_ns()) else { return false };
        let worth_ns = |piece: &Closed| piece.end_ns.saturating_sub(piece.start_ns).min(2 * piece_ns);
        self.pieces.iter().skip(1).map(worth_ns).sum::<u64>() >= keep_ns
    }

    /// Links them into a folder that appears whole. One that is there already was made just before a death.
    pub fn snapshot(&self, stem: &Path, number: u64) -> io::Result<()> {
        let folder = paths::snapshot(stem, number);
        if folder.exists() {
            return Ok(());
        }
        let draft = paths::draft_of(&folder);
        or_gone(fs::remove_dir_all(&draft))?;
        fs::create_dir_all(&draft)?;
        let link = |piece: &Closed| {
            let source = paths::piece(stem, piece.number);
            let target = draft.join(source.file_name().unwrap_or_default());
            or_gone(fs::hard_link(&source, &target).or_else(|_| fs::copy(&source, &target).map(drop)))
        };
        let made = self.pieces.iter().try_for_each(link).and_then(|()| fs::rename(&draft, &folder));
        made.inspect_err(|_| _ = fs::remove_dir_all(&draft))
    }
}

/// The user may delete old pieces too.
fn or_gone(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_asked_time_is_kept_and_a_stall_does_not_push_it_out() {
        let folder = tempfile::tempdir().unwrap();
        let mut shelf = Shelf::new(Keep { bytes: None, ns: Some(80) });
        for number in 1..=20 {
            shelf.add(Closed { number, bytes: 1, start_ns: 10 * (number - 1), end_ns: 10 * number });
            shelf.make_room(&folder.path().join("stem"), 0).unwrap();
        }
        assert_eq!(shelf.since_ns(), Some(120));
        shelf.add(Closed { number: 21, bytes: 1, start_ns: 200, end_ns: 9_000 });
        shelf.make_room(&folder.path().join("stem"), 0).unwrap();
        assert_eq!(shelf.since_ns(), Some(140));
    }
}
