//! Copies one window of a process's trace into a file of its own, which no longer changes.

use std::fs::Permissions;
use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use roctape_analyzer::model::{Process, Trace};
use roctape_collector::flight::paths;
use roctape_collector::format::tables::{self, Anchor, CaptureWindow, Ending, OpenState, Outcome, Pause};
use roctape_collector::format::{Row, Segment, SegmentRef, TraceWriter};

/// `file` is any of the process's pieces. Segments are copied whole.
pub fn copy(file: &Path, window: u64, to: &Path) -> anyhow::Result<PathBuf> {
    let open = || Trace::open(&paths::all_pieces(file));
    // The flight recorder can let a piece go between the listing and the opening.
    let trace = open().or_else(|_| open())?;
    let process = &trace.processes()[0];
    let (mut edges, mut listings) = (None, Vec::new());
    for at in process.file.segments(CaptureWindow::TABLE) {
        let rows = process.read(at, Segment::rows::<CaptureWindow>)?.unwrap_or_default();
        if let Some(row) = rows.iter().rfind(|row| row.id == window) {
            edges = Some((row.start_ns, row.end_ns));
            listings.push(at.offset);
        }
    }
    let (start_ns, end_ns) =
        edges.with_context(|| format!("window {window} is not in {}", file.display()))?;
    let is_wanted = |at: &&SegmentRef| match tables::by_id(at.header.table) {
        _ if at.header.open => false,
        Some(table) if table.id == CaptureWindow::TABLE.id => listings.contains(&at.offset),
        Some(table) if [OpenState::TABLE.id, Ending::TABLE.id].contains(&table.id) => false,
        Some(table) if [Anchor::TABLE.id, Pause::TABLE.id].contains(&table.id) => true,
        Some(table) => !table.shape.has_time() || at.header.max_ns >= start_ns,
        None => false,
    };

    let folder = to.parent().context("a file has a folder")?;
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    let mut writer = TraceWriter::new(BufWriter::new(draft.as_file()));
    let still_open =
        process.file.last_open_state().into_iter().flat_map(|(at, open)| open.iter().chain([at]));
    for at in process.file.listed_segments().filter(is_wanted).chain(still_open) {
        writer.copy(&process.file.read(at)?)?;
    }
    if let Some(outcome) = outcome(process, end_ns.is_some()) {
        let last_ns = process.event_times().map_or(start_ns, |(_, last_ns)| last_ns);
        writer.push(&Ending { time_ns: last_ns.max(end_ns.unwrap_or(0)), outcome: Some(outcome) })?;
    }
    drop(writer.finish()?);
    draft.persist_noclobber(to)?;
    Ok(to.into())
}

/// A window that was closed is whole, but what it allocated and never freed is no leak.
fn outcome(process: &Process, is_closed: bool) -> Option<Outcome> {
    process.outcome.or((is_closed || process.is_running()).then_some(Outcome::Continued))
}
