//! The trace file of one process or its pieces, opened on first use and never in place of another's.

use std::fs::{File, OpenOptions};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::arena::Arena;
use super::pieces::{Closed, Cut, PieceState, Shelf};
use super::spool::Spool;
use crate::flight::{Keep, paths};

/// Above the descriptors that programs and shells name by number.
const LOWEST_DESCRIPTOR: i32 = 200;

pub struct Output<'a> {
    arena: &'a Arena,
    stem: PathBuf,
    shelf: Shelf,
    /// With its device and inode: a program can close our descriptor and get its number for a file of its own.
    file: Option<(ManuallyDrop<File>, (u64, u64))>,
}

impl<'a> Output<'a> {
    /// The file is `STEM.roctape`, or `STEM-2.roctape` and so on if that exists: after an exec, say.
    pub fn new(arena: &'a Arena, stem: &Path) -> Self {
        Self { arena, stem: stem.into(), shelf: Shelf::new(Keep::default()), file: None }
    }

    /// Lets old pieces go: those too that a process which died has left.
    pub fn keeping(mut self, keep: Keep) -> Self {
        self.shelf.keep = keep;
        if self.piece() > 1 {
            self.shelf.adopt(&self.own_stem(), self.piece());
        }
        self
    }

    fn pieces(&self) -> &'a PieceState {
        &self.arena.header().pieces
    }

    fn piece(&self) -> u64 {
        self.pieces().writing.load(Ordering::Acquire)
    }

    /// The piece that is being written.
    pub fn path(&self) -> PathBuf {
        paths::piece(&self.own_stem(), self.piece())
    }

    /// Every piece that may be on disk.
    pub fn paths(&self) -> Vec<PathBuf> {
        let stem = self.own_stem();
        let later = if self.piece() > 1 { paths::later_pieces(&stem) } else { Vec::new() };
        [1].into_iter().chain(later).map(|number| paths::piece(&stem, number)).collect()
    }

    pub fn own_stem(&self) -> PathBuf {
        self.stem_of(self.arena.header().file_attempt.load(Ordering::Relaxed))
    }

    fn stem_of(&self, attempt: u32) -> PathBuf {
        let mut stem = self.stem.clone().into_os_string();
        if attempt > 1 {
            stem.push(format!("-{attempt}"));
        }
        stem.into()
    }

    fn path_of(&self, attempt: u32) -> PathBuf {
        paths::piece(&self.stem_of(attempt), 1)
    }

    pub fn write_spooled(&mut self) -> io::Result<()> {
        let spool = Spool(self.arena);
        loop {
            // A cut is published before the bytes that follow it, and so is looked for after them.
            let unwritten = spool.unwritten();
            let this = self.pieces().cut(self.piece()).unwrap_or_default();
            let next = self.pieces().cut(self.piece() + 1);
            if let Some(next) = next.filter(|next| next.offset <= self.arena.header().spool.tail()) {
                self.close_piece(this, next);
                continue;
            }
            let Some((offset, bytes)) = unwritten else { return Ok(()) };
            let len = next.map_or(u64::MAX, |next| next.offset - offset).min(bytes.len() as u64);
            self.write_at(&bytes[..len as usize], offset - this.offset)?;
            self.pieces()
                .kept_since_ns
                .store(self.shelf.since_ns().unwrap_or(this.time_ns), Ordering::Relaxed);
            spool.mark_written(offset + len);
        }
    }

    /// Old pieces go before new bytes come, so that the size holds at every moment.
    fn write_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let limit = self.shelf.keep.bytes.unwrap_or(u64::MAX);
        let (offset, end) = (offset.min(limit), offset + bytes.len() as u64);
        if end > limit {
            tracing::warn!("a piece of the trace is larger than --keep allows, and is cut short: keep more");
        }
        let end = end.min(limit);
        // The folder is never without a piece.
        self.file()?;
        self.shelf.make_room(&self.own_stem(), end)?;
        self.file()?.write_all_at(&bytes[..(end - offset) as usize], offset)?;
        self.pieces().kept_bytes.store(self.shelf.bytes() + end, Ordering::Relaxed);
        Ok(())
    }

    fn close_piece(&mut self, this: Cut, next: Cut) {
        self.close();
        let number = self.piece();
        let bytes = (next.offset - this.offset).min(self.shelf.keep.bytes.unwrap_or(u64::MAX));
        self.shelf.add(Closed { number, bytes, start_ns: this.time_ns, end_ns: next.time_ns });
        if let Some(snapshot) = next.snapshot {
            if let Err(error) = self.shelf.snapshot(&self.own_stem(), snapshot) {
                tracing::warn!(
                    "cannot make a snapshot in {}: {error}",
                    self.stem.with_file_name(paths::SNAPSHOTS).display()
                );
            }
            self.pieces().snapshot_done.store(snapshot, Ordering::Release);
        }
        self.pieces().writing.store(number + 1, Ordering::Release);
    }

    fn close(&mut self) {
        let is_ours = self.is_open();
        drop(self.file.take().filter(|_| is_ours).map(|(file, _)| ManuallyDrop::into_inner(file)));
    }

    pub fn file(&mut self) -> io::Result<&File> {
        if self.is_open() {
            self.restore_if_deleted()?;
        }
        if !self.is_open() {
            let file = out_of_the_way(self.open()?);
            let identity = identity(&file)?;
            self.file = Some((ManuallyDrop::new(file), identity));
        }
        Ok(&self.file.as_ref().expect("just opened").0)
    }

    /// A training script may clear its output folder, with our file in it. What is open can still be copied.
    fn restore_if_deleted(&mut self) -> io::Result<()> {
        let Some((file, _)) =
            self.file.as_ref().filter(|(file, _)| file.metadata().is_ok_and(|file| file.nlink() == 0))
        else {
            return Ok(());
        };
        let path = self.path();
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        std::fs::copy(format!("/proc/self/fd/{}", file.as_raw_fd()), &path)?;
        tracing::warn!("{} was deleted while it was being recorded, and has been put back", path.display());
        drop(self.file.take().map(|(file, _)| ManuallyDrop::into_inner(file)));
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.file.as_ref().is_some_and(|(file, ours)| identity(file).is_ok_and(|found| found == *ours))
    }

    fn open(&self) -> io::Result<File> {
        let make_folder = || std::fs::create_dir_all(self.stem.parent().unwrap_or(Path::new("/")));
        if self.piece() > 1 {
            make_folder()?;
            return OpenOptions::new().write(true).create(true).truncate(false).open(self.path());
        }
        let file_attempt = &self.arena.header().file_attempt;
        let begun_attempt = &self.arena.header().begun_attempt;
        // A process that died while it was creating its file has left it empty.
        let begun = begun_attempt.load(Ordering::Relaxed);
        if begun > 0 && self.path_of(begun).metadata().is_ok_and(|file| file.len() == 0) {
            file_attempt.store(begun, Ordering::Relaxed);
        }
        if file_attempt.load(Ordering::Relaxed) > 0 {
            return OpenOptions::new().write(true).open(self.path());
        }
        make_folder()?;
        let mut attempt = 1;
        loop {
            while paths::has_leftovers(&self.stem_of(attempt)) {
                attempt += 1;
            }
            begun_attempt.store(attempt, Ordering::Relaxed);
            match File::create_new(self.path_of(attempt)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                created => return created.inspect(|_| file_attempt.store(attempt, Ordering::Relaxed)),
            }
        }
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// A program with a closed standard output would otherwise print into the trace.
pub fn out_of_the_way(file: File) -> File {
    // SAFETY: duplicating an open descriptor has no other effect.
    let duplicate = |lowest: i32| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
    match [LOWEST_DESCRIPTOR, 3].into_iter().map(duplicate).find(|&fd| fd >= 0) {
        // SAFETY: the descriptor is new and ours.
        Some(fd) => unsafe { File::from_raw_fd(fd) },
        None => file,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::clock::Clock;

    #[test]
    fn a_file_whose_creation_was_interrupted_is_taken_over_unless_it_has_content() {
        for (content, expected) in [("", "stem.roctape"), ("another's", "stem-2.roctape")] {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("stem.roctape"), content).unwrap();
            let (arena, _) = Arena::create(Clock::best()).unwrap();
            arena.header().begun_attempt.store(1, Ordering::Relaxed);
            let mut output = Output::new(&arena, &folder.path().join("stem"));
            output.file().unwrap();
            assert_eq!(output.path(), folder.path().join(expected));
        }
    }
}
