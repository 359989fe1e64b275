//! Kernels that are too short, too late, too narrow, or that spill.

use roctape_collector::format::Row;
use roctape_collector::format::tables::CpuSample;

use super::super::events::{compute_units, workgroups};
use super::{Case, Cause, Evidence, Finding, Wording};
use crate::model::Result;
use crate::reports::Idle;
use crate::units::{bytes, count, counted, duration, percent};

/// Fewer are not worth a graph.
const MIN_TINY_KERNELS: u64 = 50;
/// Of the loop, in kernels that use scratch.
const MIN_SCRATCH_PERCENT: f64 = 5.0;

pub(super) fn tiny_kernels(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "tiny-kernels",
        title: "Tiny kernels finish faster than the host launches them",
        advice: "Replay them as a HIP graph (torch.cuda.graph), or fuse them (torch.compile, foreach ops).",
    };
    after_tiny(case, Cause::TinyKernel, wording, "the next launch came", "late")
}

pub(super) fn kernel_gaps(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "kernel-gaps",
        title: "The gaps between short kernels add up",
        advice: "Fuse them, so that there are fewer. Tracing widens such gaps: time an untraced run too.",
    };
    after_tiny(case, Cause::Dispatch, wording, "the next began", "later")
}

fn after_tiny(case: &Case, cause: Cause, wording: Wording, next: &str, late: &str) -> Result<Vec<Finding>> {
    let mut found = case.charged(cause, wording, |seen| {
        let all = &seen.bill.all;
        format!(
            "After {} of {} {next} {} {late} on average, {} after {}.",
            counted(all.count, "kernel", "kernels"),
            duration(all.mean_own_ns()),
            duration(all.mean_lost_ns()),
            seen.portion(),
            seen.place()
        )
    })?;
    found.retain(|finding| finding.count >= MIN_TINY_KERNELS);
    Ok(found)
}

pub(super) fn host_bound(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "host-bound",
        title: "The GPU waits for the host's own code",
        advice: "Prepare the next work while the GPU runs. `roctape report idle` names the ranges.",
    };
    let mut found = case.charged(Cause::HostCode, wording, |seen| gaps(seen, "with nothing launched"))?;
    let is_sampled = case.trace.row_count(CpuSample::TABLE) > 0;
    if let Some((finding, window)) = found.first_mut().zip(case.window()).filter(|_| is_sampled) {
        let blame = Idle::of(case.trace, window)?.blame_in_words();
        finding.evidence += &blame.map(|blame| format!(" {blame}")).unwrap_or_default();
    }
    Ok(found)
}

pub(super) fn unexplained_gaps(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "idle-gpu",
        title: "The GPU idles, and the trace does not say why",
        advice: "Record HIP calls and copies too (`roctape record`), to see what the host does meanwhile.",
    };
    case.charged(Cause::Unexplained, wording, |seen| gaps(seen, "in the GPU's work"))
}

fn gaps(seen: &Evidence, which: &str) -> String {
    let (gaps, each) = (counted(seen.bill.all.count, "gap", "gaps"), duration(seen.bill.all.mean_lost_ns()));
    format!("{gaps} of {each} on average {which}, {} before {}.", seen.portion(), seen.place())
}

pub(super) fn small_grids(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "small-grid",
        title: "Grids are too small for the GPU",
        advice: "Batch more, split the work finer (smaller tiles, split-K), or overlap them on streams.",
    };
    case.charged(Cause::SmallGrid, wording, |seen| {
        let (all, process) = (&seen.bill.all, &case.trace.processes()[seen.bill.top_process]);
        let sizes = seen.kernel.and_then(|kernel| workgroups(&kernel).zip(compute_units(process, &kernel)));
        let shape = sizes.map(|(groups, units)| {
            format!(": {} on {} CUs", counted(groups, "workgroup", "workgroups"), count(units))
        });
        format!(
            "{} of {} ran alone on at most half of the GPU, {} in {}{}.",
            counted(all.count, "kernel", "kernels"),
            duration(all.mean_own_ns()),
            seen.portion(),
            seen.place(),
            shape.unwrap_or_default()
        )
    })
}

/// How much of a kernel's time its scratch costs is not in a trace, so this has no stake.
pub(super) fn scratch(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "scratch-use",
        title: "Kernels keep data in scratch memory",
        advice: "Look for spilled registers and local arrays: -Rpass-analysis=kernel-resource-usage.",
    };
    let mut found = case.charged(Cause::Scratch, wording, |seen| {
        let size = seen.kernel.and_then(|kernel| kernel.scratch_bytes);
        format!(
            "{} with scratch ran for {} ({}), {} in {}{}.",
            counted(seen.bill.all.count, "kernel", "kernels"),
            duration(seen.bill.stake_ns),
            percent(case.percent(seen.bill.stake_ns)),
            seen.portion(),
            seen.place(),
            size.map(|size| format!(": {} per work-item", bytes(size))).unwrap_or_default()
        )
    })?;
    found.retain_mut(|finding| {
        finding.stake_ns.take().is_some_and(|ns| case.percent(ns) >= MIN_SCRATCH_PERCENT)
    });
    Ok(found)
}
