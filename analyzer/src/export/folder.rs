//! Where a format of several files puts them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub struct Folder(PathBuf);

impl Folder {
    /// The file that lists an export's other files. Readers of Parquet folders skip hidden files.
    pub const LIST: &str = ".roctape-export";

    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    /// Creates a file, and the folders on the way to it. No file is written twice.
    pub fn create(&self, relative: impl AsRef<Path>) -> io::Result<File> {
        let path = self.0.join(relative);
        path.parent().map(fs::create_dir_all).transpose()?;
        File::create_new(path)
    }
}
