//! Warnings of the rows that a format has no place for.

use roctape_collector::format::tables::{
    Communication, CpuSample, LaunchStack, Migration, PageFault, PcSample, Reading, TracedInstruction,
    UntimedKernel,
};
use roctape_collector::format::{Row, Table};

use super::Warnings;
use crate::model::Trace;
use crate::units::counted;

/// A table, and what one and several of its rows are called.
pub(super) type Kind = (&'static Table, &'static str, &'static str);

pub(super) const UNTIMED_KERNELS: Kind =
    (UntimedKernel::TABLE, "kernel without times", "kernels without times");
pub(super) const PC_SAMPLES: Kind = (PcSample::TABLE, "PC sample", "PC samples");
pub(super) const READINGS: Kind = (Reading::TABLE, "reading", "readings");

/// Only Parquet has these as rows.
const EVERYWHERE: [Kind; 6] = [
    (TracedInstruction::TABLE, "traced instruction", "traced instructions"),
    (CpuSample::TABLE, "CPU sample", "CPU samples"),
    (LaunchStack::TABLE, "launch stack", "launch stacks"),
    (Communication::TABLE, "message's peer and size", "messages' peers and sizes"),
    (Migration::TABLE, "page migration", "page migrations"),
    (PageFault::TABLE, "page fault", "page faults"),
];

/// Of those that every format leaves out, and of `own`.
pub(super) fn warnings(trace: &Trace, own: &[Kind]) -> Warnings {
    let kinds = own.iter().chain(&EVERYWHERE);
    kinds.filter_map(|&(table, one, many)| warning(trace.row_count(table), one, many)).collect()
}

pub(super) fn warning(count: u64, one: &str, many: &str) -> Option<String> {
    (count > 0).then(|| format!("left out {}, which --to parquet keeps", counted(count, one, many)))
}
