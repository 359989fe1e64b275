//! Finds and opens the files of a trace.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use roctape_collector::format::{FILE_EXTENSION, ReadError, TraceFile};

use super::{Error, Process, Result, listed};
use crate::import::{Importer, LeftOut};

/// The processes at `paths`, each once, and what is wrong with the set of their files.
pub(super) fn open(paths: &[impl AsRef<Path>]) -> Result<(Vec<Process>, Vec<String>)> {
    let (mut walk, mut importer) = (Walk::default(), Importer::default());
    // Files come first, so that one that is named is read even if its folder would pass over it.
    let (folders, files): (Vec<_>, Vec<_>) = paths.iter().map(AsRef::as_ref).partition(|path| path.is_dir());
    for path in files {
        if walk.files(path)?.is_some() {
            add_file(path, &mut importer)?;
        }
    }
    for path in folders {
        add_folder(path, &mut walk, &mut importer)?;
    }
    let mut left_out = LeftOut { failures: walk.skipped, ..LeftOut::default() };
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

fn add_file(path: &Path, importer: &mut Importer) -> Result<()> {
    // An empty file would pass for one of ours that was cut off.
    let is_foreign = path.extension().is_some_and(|end| end != FILE_EXTENSION);
    if is_foreign && fs::metadata(path).is_ok_and(|file| file.len() == 0) {
        return Err(Error::Refused { path: path.into(), cause: "the file is empty".into() });
    }
    match TraceFile::open(path) {
        Err(ReadError::NotATrace { .. }) => importer.add_named(path),
        opened => Process::load(opened?).map(|process| importer.add_own(process)),
    }
}

fn add_folder(path: &Path, walk: &mut Walk, importer: &mut Importer) -> Result<()> {
    let skipped_before = walk.skipped.len();
    let Some(found) = walk.files(path)? else { return Ok(()) };
    let (ours, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|file| file.extension().is_some_and(|end| end == FILE_EXTENSION));
    let mut has_own = false;
    for file in &ours {
        match TraceFile::open(file) {
            Ok(opened) => {
                importer.add_own(Process::load(opened)?);
                has_own = true;
            }
            Err(error @ ReadError::NewerVersion { .. }) => return Err(error.into()),
            Err(error) => walk.skipped.push(error.into()),
        }
    }
    if !importer.add_found(&others, has_own, &mut walk.skipped) && !has_own && !walk.met_known {
        return Err(walk.skipped.drain(skipped_before..).next().unwrap_or(Error::NoFiles(path.into())));
    }
    Ok(())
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
        for entry in entries {
            let matters = entry.is_dir() || entry.extension().is_some_and(|end| end == FILE_EXTENSION);
            match self.visit(&entry, files) {
                Err(cause) if matters => self.skipped.push(ReadError::Io { path: entry, cause }.into()),
                _ => {}
            }
        }
        Ok(())
    }
}
