//! The trace file of one process, opened on first use and never in place of another's.

use std::fs::{File, OpenOptions};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::arena::Arena;
use super::spool::Spool;
use crate::format::FILE_EXTENSION;

/// Above the descriptors that programs and shells name by number.
const LOWEST_DESCRIPTOR: i32 = 200;

pub struct Output<'a> {
    arena: &'a Arena,
    stem: PathBuf,
    /// With its device and inode: a program can close our descriptor and get its number for a file of its own.
    file: Option<(ManuallyDrop<File>, (u64, u64))>,
}

impl<'a> Output<'a> {
    /// The file is `STEM.roctape`, or `STEM-2.roctape` and so on if that exists: after an exec, say.
    pub fn new(arena: &'a Arena, stem: &Path) -> Self {
        Self { arena, stem: stem.into(), file: None }
    }

    pub fn path(&self) -> PathBuf {
        self.path_of(self.arena.header().file_attempt.load(Ordering::Relaxed))
    }

    fn path_of(&self, attempt: u32) -> PathBuf {
        let mut path = self.stem.clone().into_os_string();
        if attempt > 1 {
            path.push(format!("-{attempt}"));
        }
        path.push(format!(".{FILE_EXTENSION}"));
        path.into()
    }

    pub fn write_spooled(&mut self) -> io::Result<()> {
        let spool = Spool(self.arena);
        while let Some((offset, bytes)) = spool.unwritten() {
            self.file()?.write_all_at(bytes, offset)?;
            spool.mark_written(offset + bytes.len() as u64);
        }
        Ok(())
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
        std::fs::create_dir_all(self.stem.parent().unwrap_or(Path::new("/")))?;
        let mut attempt = 1;
        loop {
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
        if self.is_open() {
            drop(self.file.take().map(|(file, _)| ManuallyDrop::into_inner(file)));
        }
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
