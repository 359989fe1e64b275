//! Finds and opens the files of a trace.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use roctape_collector::flight::paths::{SNAPSHOTS, is_draft};
use roctape_collector::format::{FILE_EXTENSION, ReadError, TraceFile};
use roctape_collector::surroundings::allow_open_files;

use super::{Error, Process, Result, listed, pieces};
use crate::import::{Importer, LeftOut};

/// How often a folder is listed while a recorder deletes its pieces.
const LISTINGS: usize = 4;

/// The processes at `paths`, each once, and what is wrong with the set of their files.
pub(super) fn open(paths: &[impl AsRef<Path>]) -> Result<(Vec<Process>, Vec<String>)> {
    let mut found = Found::at(paths);
    for _ in 1..LISTINGS {
        if found.walk.has_missed_one {
            found = Found::at(paths);
        }
    }
    let Found { walk, mut importer, own, result } = found;
    result?;
    let mut left_out = LeftOut { failures: walk.skipped, ..LeftOut::default() };
    pieces::join(own, &mut left_out.notes)?.into_iter().for_each(|process| importer.add_own(process));
    let (processes, warning) = importer.convert(&mut left_out)?;
    let LeftOut { failures, notes, passed_over } = left_out;
    if processes.is_empty() {
        let first = paths.first().map_or_else(PathBuf::new, |path| path.as_ref().into());
        return Err(failures.into_iter().next().unwrap_or(Error::NoFiles(first)));
    }
    let passed_over = (!passed_over.is_empty()).then(|| {
        let names = listed(passed_over.iter());
        format!("a folder with .roctape files is read from those alone; name these to read them: {names}")
    });
    let failures = failures.iter().map(|error| format!("left out a file: {error}"));
    Ok((processes, failures.chain(notes).chain(passed_over).chain(warning).collect()))
}

/// What one look at the paths gave.
struct Found {
    walk: Walk,
    importer: Importer,
    own: Vec<TraceFile>,
    result: Result<()>,
}

impl Found {
    fn at(paths: &[impl AsRef<Path>]) -> Self {
        let mut found =
            Self { walk: Walk::default(), importer: Importer::default(), own: Vec::new(), result: Ok(()) };
        // Files come first, so that one that is named is read even if its folder would pass over it.
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.iter().map(AsRef::as_ref).partition(|path| path.is_dir());
        let added = files.into_iter().try_for_each(|path| found.add_file(path));
        found.result = added.and_then(|()| folders.into_iter().try_for_each(|path| found.add_folder(path)));
        found
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        if self.walk.files(path)?.is_none() {
            return Ok(());
        }
        allow_open_files(self.own.len() as u64);
        // An empty file would pass for one of ours that was cut off.
        let is_foreign = path.extension().is_some_and(|end| end != FILE_EXTENSION);
        if is_foreign && fs::metadata(path).is_ok_and(|file| file.len() == 0) {
            return Err(Error::Refused { path: path.into(), cause: "the file is empty".into() });
        }
        match TraceFile::open(path) {
            Err(ReadError::NotATrace { .. }) => self.importer.add_named(path)?,
            opened => self.own.push(opened?),
        }
        Ok(())
    }

    fn add_folder(&mut self, path: &Path) -> Result<()> {
        let Self { walk, importer, own, .. } = self;
        let (skipped_before, own_before) = (walk.skipped.len(), own.len());
        let Some(found) = walk.files(path)? else { return Ok(()) };
        let (ours, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|file| is_ours(file));
        allow_open_files((own.len() + ours.len()) as u64);
        for file in &ours {
            match TraceFile::open(file) {
                Ok(opened) => own.push(opened),
                Err(ReadError::Io { cause, .. }) if has_vanished(file, &cause) => walk.has_missed_one = true,
                Err(error @ ReadError::NewerVersion { .. }) => return Err(error.into()),
                Err(error) => walk.skipped.push(error.into()),
            }
        }
        let has_own = own.len() > own_before;
        if !importer.add_found(&others, has_own, &mut walk.skipped) && !has_own && !walk.met_known {
            return Err(walk.skipped.drain(skipped_before..).next().unwrap_or(Error::NoFiles(path.into())));
        }
        Ok(())
    }
}

fn is_ours(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == FILE_EXTENSION)
}

/// A link that leads nowhere has not.
fn has_vanished(listed: &Path, error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound && !listed.is_symlink()
}

/// Lists files, each once however it is reached.
#[derive(Default)]
pub(crate) struct Walk {
    /// Why some of what a folder holds could not be listed.
    pub skipped: Vec<Error>,
    /// By device and inode, so that linked folders cannot loop.
    seen: HashSet<(u64, u64)>,
    /// Whether the last listing met something that had been listed before.
    met_known: bool,
    /// Whether a file was deleted after it had been listed.
    has_missed_one: bool,
}

impl Walk {
    /// A file itself, or those in and under a folder, in order of name. `None` if it was listed before.
    pub fn files(&mut self, path: &Path) -> Result<Option<Vec<PathBuf>>> {
        let mut files = Vec::new();
        let is_known = |found: fs::Metadata| self.seen.contains(&(found.dev(), found.ino()));
        if fs::metadata(path).is_ok_and(is_known) {
            return Ok(None);
        }
        self.met_known = false;
        match self.visit(path, &mut files) {
            Ok(()) => Ok(Some(files)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Error::Missing(path.into())),
            Err(cause) => Err(ReadError::Io { path: path.into(), cause }.into()),
        }
    }

    fn visit(&mut self, path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        if !self.seen.insert((metadata.dev(), metadata.ino())) {
            self.met_known = true;
            return Ok(());
        }
        if metadata.is_file() {
            files.push(path.into());
            return Ok(());
        }
        if !metadata.is_dir() {
            return Err(io::Error::other("a trace must be a file or a folder, not a pipe or device"));
        }
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        // macOS leaves such companions beside the files that it copies.
        entries.retain(|entry| {
            !entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        });
        // A trace's snapshots are traces of their own, which repeat parts of it.
        let is_trace = entries.iter().any(|entry| is_ours(entry));
        entries.retain(|entry| !(is_draft(entry) || is_trace && entry.ends_with(SNAPSHOTS)));
        for entry in entries {
            let matters = entry.is_dir() || is_ours(&entry);
            match self.visit(&entry, files) {
                Err(cause) if has_vanished(&entry, &cause) => self.has_missed_one = true,
                Err(cause) if matters => self.skipped.push(ReadError::Io { path: entry, cause }.into()),
                _ => {}
            }
        }
        Ok(())
    }
}
