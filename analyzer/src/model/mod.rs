//! A trace as every analysis sees it: processes with their definitions in memory, and their
//! events on disk, read by a parallel [`Scan::fold`] or in order by [`Scan::ordered`].
//!
//! Rows hold their process's own clock. [`Process::trace_ns`] turns that into *trace time*:
//! nanoseconds since the trace's first event, the same for all processes. Windows are in trace time.

mod batches;
mod blind;
mod capture_windows;
mod clock;
mod code_objects;
mod events;
pub(crate) mod files;
mod filter;
mod gpus;
mod growing;
mod health;
mod job;
mod ordered;
mod parallel;
mod pieces;
mod process;
mod progress;
mod readings;
mod scan;
mod sort;
mod stacks;
mod stamp;
mod trace;
mod verdict;
mod window;

use std::io;
use std::path::PathBuf;

use roctape_collector::format::ReadError;

pub use batches::Batches;
pub use capture_windows::CaptureWindow;
pub use clock::{Alignment, Clock};
pub(crate) use events::is_clipped;
pub use filter::{Filter, Numbers, RangeName};
pub use gpus::Gpus;
pub(crate) use health::explain_loss;
pub use health::why_unused;
pub(crate) use job::listed;
pub use ordered::{Ordered, Timed};
pub use process::{Device, Operation, Process, Source, Symbol};
pub use progress::{Litter, Progress, Stage};
pub use readings::Level;
pub use scan::{Batch, Scan};
pub use sort::Sorter;
pub use stacks::{Function, FunctionId};
pub use stamp::Stamp;
pub use trace::Trace;
pub use verdict::Doubts;
pub use window::Window;
pub(crate) use window::{join_intervals, overlap_ns};

/// What stops an analysis. Damage does not: it becomes one of [`Trace::warnings`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} does not exist: a trace is a folder or file that `roctape record` or another profiler wrote", .0.display())]
    Missing(PathBuf),
    #[error("{} holds no .roctape file and no other trace that roctape reads; a program with nothing to record leaves none", .0.display())]
    NoFiles(PathBuf),
    /// Another tool's file that cannot be converted.
    #[error("{}: {cause}", path.display())]
    Refused { path: PathBuf, cause: String },
    /// A filter, an option or a query that the trace cannot meet.
    #[error("{0}")]
    Unmet(String),
    #[error("cannot write in the temporary folder ({0}): set TMPDIR to a folder with room")]
    Spill(io::Error),
    #[error("the work was cancelled")]
    Cancelled,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
