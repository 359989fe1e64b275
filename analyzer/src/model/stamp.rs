//! Tells whether files have changed, without reading them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Result;
use super::files::Walk;

/// The same for as long as no file in or under some paths comes, goes or changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// Fails for a path that is missing, or is a pipe or a device.
    pub fn of(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let (mut walk, mut hasher) = (Walk::default(), DefaultHasher::new());
        for path in paths.iter().map(AsRef::as_ref) {
            for file in walk.files(path)?.into_iter().flatten().chain(companions(path)) {
                let Ok(found) = fs::metadata(&file) else { continue };
                (file, found.dev(), found.ino(), found.len(), found.ctime(), found.ctime_nsec())
                    .hash(&mut hasher);
            }
        }
        Ok(Self(hasher.finish()))
    }
}

/// What may be read along with a named file: a database's log, and the other tables of a run in CSV.
fn companions(path: &Path) -> Vec<PathBuf> {
    let is_csv = |path: &Path| [".csv", ".csv.gz"].iter().any(|end| path.to_string_lossy().ends_with(end));
    let mut found = Vec::new();
    if is_csv(path) {
        let beside = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
        found.extend(beside.map(|entry| entry.path()).filter(|other| is_csv(other)));
        found.sort();
    }
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    found.push(log.into());
    found
}
