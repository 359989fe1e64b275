//! Where a process's pieces and snapshots lie.
//!
//! ```text
//!   STEM.roctape   STEM.000002.roctape   …   STEM.symbols   snapshots/STEM.1/   snapshots/.STEM.2.part/
//! ```

use std::path::{Path, PathBuf};

use crate::format::FILE_EXTENSION;

/// The folder of a trace that holds its snapshots.
pub const SNAPSHOTS: &str = "snapshots";
const DRAFT_ENDING: &str = ".part";

/// Pieces count from 1, and the first has the name of a file that is never cut.
pub fn piece(stem: &Path, number: u64) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    if number > 1 {
        path.push(format!(".{number:06}"));
    }
    path.push(format!(".{FILE_EXTENSION}"));
    path.into()
}

/// The numbers of the pieces after the first that are on disk, in order.
pub fn later_pieces(stem: &Path) -> Vec<u64> {
    let own_name = stem.file_name().unwrap_or_default();
    let entries = stem.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let number = |entry: std::fs::DirEntry| {
        let path = entry.path();
        let (stem, number) = split_later_piece(&path)?;
        (stem.file_name() == Some(own_name)).then_some(number)
    };
    let mut numbers: Vec<_> = entries.filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

fn stem_of(piece: &Path) -> PathBuf {
    split_later_piece(piece).map_or_else(|| piece.with_extension(""), |(stem, _)| stem)
}

/// Where the names of the functions in a process's stacks are saved.
pub fn symbols(piece: &Path) -> PathBuf {
    stem_of(piece).with_added_extension("symbols")
}

/// The pieces on disk of the process that one piece is of, in order.
pub fn all_pieces(one: &Path) -> Vec<PathBuf> {
    let stem = stem_of(one);
    let first = Some(piece(&stem, 1)).filter(|first| first.exists());
    first.into_iter().chain(later_pieces(&stem).into_iter().map(|number| piece(&stem, number))).collect()
}

/// The stem and number of a path that is named as a piece after the first.
pub fn split_later_piece(path: &Path) -> Option<(PathBuf, u64)> {
    let numbered = path.with_extension("");
    let (number, stem) = (numbered.extension()?.to_str()?.parse().ok()?, numbered.with_extension(""));
    (piece(&stem, number) == path).then_some((stem, number))
}

pub fn snapshot(stem: &Path, number: u64) -> PathBuf {
    let mut name = stem.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{number}"));
    stem.with_file_name(SNAPSHOTS).join(name)
}

/// Where a snapshot is put together.
pub fn draft_of(snapshot: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(snapshot.file_name().unwrap_or_default());
    name.push(DRAFT_ENDING);
    snapshot.with_file_name(name)
}

pub fn is_draft(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") && name.ends_with(DRAFT_ENDING.as_bytes())
}

/// Whether an earlier process with this stem has left later pieces or snapshots.
pub fn has_leftovers(stem: &Path) -> bool {
    let mut snapshots = stem.with_file_name(SNAPSHOTS).read_dir().into_iter().flatten().flatten();
    !later_pieces(stem).is_empty() || snapshots.any(|entry| entry.path().file_stem() == stem.file_name())
}
