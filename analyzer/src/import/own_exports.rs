//! Tells roctape's own exports from other tools' traces, without converting them.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use crate::export::{APPLICATION_ID, Folder};

/// Where an SQLite file's header has its application id.
const APPLICATION_ID_AT: usize = 68;

/// The files that the lists among `paths` name.
pub(super) fn listed(paths: &[PathBuf]) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    for list in paths.iter().filter(|path| path.ends_with(Folder::LIST)) {
        files.extend(
            fs::read_to_string(list).unwrap_or_default().lines().map(|line| list.with_file_name(line)),
        );
    }
    files
}

/// Whether a file begins as our Chrome JSON or our rocpd does.
pub(super) fn is_signed(head: &[u8]) -> bool {
    head.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"roctape\""))
        || head.get(APPLICATION_ID_AT..).is_some_and(|rest| rest.starts_with(&APPLICATION_ID))
}
