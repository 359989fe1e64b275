//! Finds and opens the files of a trace.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use roctape_collector::format::{FILE_EXTENSION, ReadError, TraceFile};

use super::{Error, Result};

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<TraceFile>,
    /// Why some of what a folder holds was left out.
    pub skipped: Vec<ReadError>,
    /// By device and inode: a file that is named twice counts once, and linked folders cannot loop.
    seen: HashSet<(u64, u64)>,
}

impl Found {
    /// Adds a file, or the trace files in and under a folder. It must yield at least one.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let skipped_before = self.skipped.len();
        match self.visit(path) {
            Ok(true) => Ok(()),
            Ok(false) if self.skipped.len() > skipped_before => {
                Err(self.skipped.remove(skipped_before).into())
            }
            Ok(false) => Err(Error::NoFiles(path.into())),
            Err(ReadError::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
                Err(Error::Missing(path.into()))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Returns whether the path gave a file, now or earlier.
    fn visit(&mut self, path: &Path) -> Result<bool, ReadError> {
        let io_error = |cause| ReadError::Io { path: path.into(), cause };
        let metadata = fs::metadata(path).map_err(io_error)?;
        if !self.seen.insert((metadata.dev(), metadata.ino())) {
            return Ok(!self.files.is_empty());
        }
        if metadata.is_file() {
            self.files.push(TraceFile::open(path)?);
            return Ok(true);
        }
        if !metadata.is_dir() {
            return Err(io_error(io::Error::other(
                "a trace must be a file or a folder, not a pipe or device",
            )));
        }
        let entries = fs::read_dir(path).map_err(io_error)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>().map_err(io_error)?;
        entries.sort();
        let mut found = false;
        for entry in entries {
            // macOS leaves such companions beside the files that it copies.
            let is_companion =
                entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
            let is_trace = entry.extension().is_some_and(|extension| extension == FILE_EXTENSION);
            if !is_companion && (is_trace || entry.is_dir()) {
                match self.visit(&entry) {
                    Ok(gave_file) => found |= gave_file,
                    Err(error @ ReadError::NewerVersion { .. }) => return Err(error),
                    Err(error) => self.skipped.push(error),
                }
            }
        }
        Ok(found)
    }
}
