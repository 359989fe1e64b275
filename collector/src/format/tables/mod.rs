//! Every kind of row in a trace, declared once. Ids, columns and choices may only be appended.

mod communication;
mod definitions;
mod inside_kernels;
mod program;
mod readings;
mod recording;
mod stacks;
mod unified_memory;

pub use self::communication::*;
pub use self::definitions::*;
pub use self::inside_kernels::*;
pub use self::program::*;
pub use self::readings::*;
pub use self::recording::*;
pub use self::stacks::*;
pub use self::unified_memory::*;
use super::schema::{Cell, Column, MAX_COLUMNS, Meaning, Row, Shape, Span, Storage, Table, choice, table};
use super::texts::TextId;

/// All tables, in the order of their ids.
pub const ALL: &[&Table] = &[
    Property::TABLE,
    Source::TABLE,
    Operation::TABLE,
    Device::TABLE,
    CodeObject::TABLE,
    Symbol::TABLE,
    Label::TABLE,
    Anchor::TABLE,
    Call::TABLE,
    Range::TABLE,
    Mark::TABLE,
    Kernel::TABLE,
    Transfer::TABLE,
    Allocation::TABLE,
    Scratch::TABLE,
    Pause::TABLE,
    Loss::TABLE,
    OpenState::TABLE,
    Ending::TABLE,
    UntimedKernel::TABLE,
    Counter::TABLE,
    PcSample::TABLE,
    CaptureFilter::TABLE,
    Trigger::TABLE,
    CaptureWindow::TABLE,
    CodeObjectBytes::TABLE,
    TracedInstruction::TABLE,
    SourceFile::TABLE,
    Module::TABLE,
    CpuSample::TABLE,
    LaunchStack::TABLE,
    Communication::TABLE,
    Reading::TABLE,
    PageFault::TABLE,
    Migration::TABLE,
];

/// The table with this id, unless a later version of roctape added it.
pub fn by_id(id: u16) -> Option<&'static Table> {
    ALL.get(usize::from(id).wrapping_sub(1)).copied()
}

/// The tables whose rows count as the program's events.
pub const EVENTS: &[&Table] = &[
    Call::TABLE,
    Range::TABLE,
    Mark::TABLE,
    Kernel::TABLE,
    Transfer::TABLE,
    Allocation::TABLE,
    Scratch::TABLE,
    UntimedKernel::TABLE,
    Counter::TABLE,
    PcSample::TABLE,
    TracedInstruction::TABLE,
    CpuSample::TABLE,
    LaunchStack::TABLE,
    Communication::TABLE,
    Reading::TABLE,
    PageFault::TABLE,
    Migration::TABLE,
];

/// Keys of the `properties` table.
pub mod key {
    pub const PID: &str = "pid";
    pub const PARENT_PID: &str = "parent_pid";
    pub const HOST: &str = "host";
    pub const RANK: &str = "rank";
    pub const PROGRAM: &str = "program";
    pub const COMMAND: &str = "command";
    pub const ROCTAPE_VERSION: &str = "roctape_version";
    pub const SDK_VERSION: &str = "sdk_version";
    /// The domains that only a preset asked for, with commas between them.
    pub const PRESET_SOURCES: &str = "preset_sources";
    /// `table` or `callback`.
    pub const INTERCEPT: &str = "intercept";
    /// `true` in a trace of the stand-in runtime.
    pub const SIMULATED: &str = "simulated";
    /// The hardware counters that were asked for, once kernels have been serialised for them.
    pub const COUNTERS: &str = "counters";
    /// The format of another tool's files that the trace was converted from.
    pub const IMPORTED_FROM: &str = "imported_from";
    /// The flight recorder's options, as `--keep`, `--snapshot-when` and `--max-snapshots` take them.
    pub const KEEP: &str = "keep";
    pub const SNAPSHOT_WHEN: &str = "snapshot_when";
    pub const MAX_SNAPSHOTS: &str = "max_snapshots";
    /// The same in all pieces of a process's trace, and in no other file.
    pub const RECORDING: &str = "recording";
    /// The piece's number, from 1.
    pub const PIECE: &str = "piece";
    /// Every row of the earlier pieces had ended by then.
    pub const PIECE_START_NS: &str = "piece_start_ns";
    /// The snapshots that have been asked for so far.
    pub const SNAPSHOTS: &str = "snapshots";
    /// How often a trigger fired, or the program asked for a snapshot, and got no row.
    pub const TRIGGERS_SKIPPED: &str = "triggers_skipped";
    /// The method of PC sampling that was asked for: `host-trap` or `stochastic`.
    pub const PC_SAMPLING: &str = "pc_sampling";
    /// Followed by a sampled device's id; the value is a number and its unit, as in `500 µs`.
    pub const PC_SAMPLING_INTERVAL_PREFIX: &str = "pc_sampling_interval.";
    /// How many samples the hardware marked as invalid, which have no rows.
    pub const PC_SAMPLES_INVALID: &str = "pc_samples_invalid";
    /// How CPU stacks were sampled, as in `100 Hz by perf events`.
    pub const CPU_SAMPLING: &str = "cpu_sampling";
    /// Followed by a library's file name; the value is its path.
    pub const LIBRARY_PREFIX: &str = "library.";
    /// Followed by the name of a rank or ROCm variable.
    pub const ENV_PREFIX: &str = "env.";
    /// Followed by a word that tells warnings apart; the value is what the recorder printed.
    pub const WARNING_PREFIX: &str = "warning.";
}

/// Values of `stream` columns. Any other is a `hipStream_t`.
pub mod stream {
    pub const NULL: u64 = 0;

    /// A thread's own default stream. Handles are aligned pointers, so the low bits tell it apart.
    pub const fn per_thread(thread: u64) -> u64 {
        thread << 2 | 2
    }

    /// The thread whose default stream this is.
    pub const fn owner(stream: u64) -> Option<u64> {
        if stream & 3 == 2 { Some(stream >> 2) } else { None }
    }
}

const _: () = {
    let mut index = 0;
    while index < ALL.len() {
        assert!(ALL[index].id as usize == index + 1, "tables are listed in the order of their ids");
        index += 1;
    }
};
