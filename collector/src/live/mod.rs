//! Recording inside a running program.
//!
//! ```text
//!                ┌──────────────── arena: shared memory ─────────────────┐
//!   thread ─ Producer ─► ring ─┐                                         │
//!   thread ─ Producer ─► ring ─┼─► collector thread ─► spool ─► writer thread ─► file
//!   definitions, pauses ► ring ┘          └─► checkpoint                 │
//!                └───────────────────────────────────────────────────────┘
//! ```
//!
//! Threads only say what they do, and when. The collector keeps their stacks of calls and ranges,
//! links GPU work to them and makes rows. Whatever is not in the file yet is in the arena, so
//! another process can finish the file when this one dies: see [`Rescuer`].

mod arena;
mod assembler;
mod catalog;
mod checkpoint;
mod clock;
mod drain;
mod flight;
mod frames;
mod handover;
mod output;
mod pieces;
mod producer;
mod record;
mod rescue;
mod ring;
mod sdk_growth;
mod session;
mod slow_path;
mod snapshots;
mod spool;
mod triggers;

// The model checker gives `ring` its own atomics under this name.
use std::sync::atomic;

pub use clock::now_ns;
pub use drain::Tally;
pub use flight::Asker;
pub use output::out_of_the_way;
pub use producer::{CallStart, OpenCall, Producer};
pub use record::{CallArgs, RowTexts, operation_id};
pub use rescue::{Rescued, Rescuer};
pub use session::{Session, SessionConfig, spawn};
pub use slow_path::SlowPath;
pub use snapshots::SnapshotError;
