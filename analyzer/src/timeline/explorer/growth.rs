//! Notices when a trace's files change.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roctape_collector::format::FILE_EXTENSION;

use crate::model::files::Walk;
use crate::model::{Process, Trace};

/// Following a trace takes at most about one part in this many of the time.
const PATIENCE: u32 = 10;

/// Each file's inode and size. Other tools' files do not grow, and are left out.
type Sizes = Vec<(u64, u64)>;

pub(super) struct Lookout {
    pub paths: Vec<PathBuf>,
    seen: Sizes,
    due: Instant,
}

impl Lookout {
    /// To be made before the trace is opened, so that nothing is missed in between.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { seen: sizes(&paths), paths, due: Instant::now() }
    }

    /// Calls `take_in` if the files have changed, or a process of `known` has stopped. It is called again
    /// unless it returns true.
    pub fn look<E>(
        &mut self,
        known: &Trace,
        take_in: impl FnOnce(&[PathBuf]) -> Result<bool, E>,
    ) -> Result<(), E> {
        let began = Instant::now();
        if began < self.due {
            return Ok(());
        }
        let now = sizes(&self.paths);
        if (now != self.seen || known.processes().iter().any(Process::has_stopped)) && take_in(&self.paths)? {
            self.seen = now;
        }
        self.due = began + (began.elapsed() * PATIENCE).min(Duration::from_secs(60));
        Ok(())
    }
}

fn sizes(paths: &[PathBuf]) -> Sizes {
    let mut walk = Walk::default();
    let files = paths.iter().flat_map(|path| walk.files(path).ok().flatten().unwrap_or_default());
    let ours = files.filter(|file| file.extension().is_some_and(|end| end == FILE_EXTENSION));
    ours.flat_map(fs::metadata).map(|file| (file.ino(), file.len())).collect()
}

/// Whether `later` has the same processes on the same time base, and one of them is still being recorded.
pub(super) fn continues(earlier: &Trace, later: &Trace) -> bool {
    fn identity(process: &Process) -> (Option<&Path>, i64) {
        (process.file.paths().next(), process.signed_trace_ns(0))
    }
    earlier.processes().iter().map(identity).eq(later.processes().iter().map(identity))
        && later.processes().iter().any(|process| !process.has_ended())
}
