//! The copies of source files that the decoder leaves beside a thread trace.

use std::fs;
use std::path::{Path, PathBuf};

use roctape_collector::format::tables::SourceFile;
use serde_json::Value;

use crate::import::Draft;
use crate::model::Result;

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;

/// A copy that is missing or too large is no fault of the trace: `annotate` looks elsewhere, and says so.
pub(super) fn add(folder: &Path, draft: &mut Draft) -> Result<()> {
    let Some(tree) = read(folder, "snapshots.json").and_then(|text| serde_json::from_slice(&text).ok())
    else {
        return Ok(());
    };
    // Objects stand for folders, and a file's value is the name of its copy.
    let (mut pending, mut total_bytes) = (vec![(PathBuf::new(), tree)], 0);
    while let Some((path, node)) = pending.pop().filter(|_| total_bytes < MAX_TOTAL_BYTES) {
        total_bytes += path.as_os_str().len();
        match node {
            Value::Object(entries) => {
                for (name, node) in entries {
                    total_bytes += path.as_os_str().len();
                    pending.extend((total_bytes < MAX_TOTAL_BYTES).then(|| (path.join(name), node)));
                }
            }
            Value::String(copy) if copy.starts_with("source_") && !copy.contains('/') => {
                let Some(content) = read(folder, &copy) else { continue };
                total_bytes += content.len();
                let (path, text) = (draft.text(path.as_os_str().as_encoded_bytes()), draft.text(content));
                draft.push(&SourceFile { path, text })?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Never through a link, which could lead out of the folder.
fn read(folder: &Path, name: &str) -> Option<Vec<u8>> {
    let path = folder.join(name);
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
    fs::read(path).ok()
}
