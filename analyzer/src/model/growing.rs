//! A trace that is read while its process still writes it.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, Transfer};

use super::Process;

impl Process {
    /// Whether it is known to have been recording when its file was opened. One on another host rarely is.
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// Whether it was running then and is not now. One that is killed leaves no sign in its file.
    pub(crate) fn has_stopped(&self) -> bool {
        self.is_running && !self.holds_its_file()
    }

    /// In this order, so that a process which ends meanwhile shows by the ending that it wrote.
    pub(super) fn find_if_running(&self) -> bool {
        self.outcome.is_none() && (self.holds_its_file() || self.file.has_grown())
    }

    /// A pid alone may be another host's or a later process's; one that has this very file open is not.
    fn holds_its_file(&self) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let (Some(pid), Some(file)) = (self.pid(), identity(self.file.path())) else { return false };
        let open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        // Its other files may lie on a file system that hangs.
        let is_trace =
            |link: &Path| fs::read_link(link).is_ok_and(|path| path.to_string_lossy().contains(".roctape"));
        pid != u64::from(std::process::id())
            && open.map(|entry| entry.path()).any(|link| is_trace(&link) && identity(&link) == Some(file))
    }

    /// The trace time since the oldest GPU work in flight was launched. That work may yet fill its gaps.
    pub fn unsettled(&self) -> Option<Range<u64>> {
        let in_flight =
            [Kernel::TABLE, Transfer::TABLE].into_iter().flat_map(|table| self.open_segments(table));
        let since_ns = in_flight.filter(|_| self.is_running).map(|at| at.header.min_ns).min()?;
        Some(self.trace_ns(since_ns)..u64::MAX)
    }

    /// With no figures, so that all ranks share the same lines.
    pub(crate) fn running_notes(&self) -> Vec<String> {
        let so_far = "the process is still running, and the trace holds what had ended when it was read";
        let gaps = "GPU work is in flight, so the gaps since its launch count as paused and not as idle";
        let notes = [self.is_running.then_some(so_far), self.unsettled().map(|_| gaps)];
        notes.into_iter().flatten().map(String::from).collect()
    }
}
