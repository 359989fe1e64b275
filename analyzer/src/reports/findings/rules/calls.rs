//! Calls that hold up the host while the GPU runs out of work.

use super::{Case, Cause, Evidence, Finding, Wording};
use crate::model::Result;
use crate::units::{bytes, counted, duration};

pub(super) fn blocking_copies(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "blocking-copy",
        title: "Blocking copies stall the GPU",
        advice: "Use hipMemcpyAsync with pinned memory, and read results (.item(), .cpu()) a step later.",
    };
    case.charged(Cause::BlockingCopy, wording, |seen| tell(seen, "copy", "copies", "held the host"))
}

pub(super) fn pageable_copies(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "pageable-copy",
        title: "Copies use pageable host memory",
        advice: "Pin the buffer (hipHostMalloc, pin_memory=True), and copy ahead on a stream of its own.",
    };
    case.charged(Cause::PageableCopy, wording, |seen| tell(seen, "copy", "copies", "held the host"))
}

pub(super) fn needless_syncs(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "needless-sync",
        title: "Synchronisation drains the GPU's queue",
        advice: "Unless the host reads a result there, drop the wait, or use hipStreamWaitEvent.",
    };
    case.charged(Cause::Sync, wording, |seen| {
        tell(seen, "wait", "waits", "with no result to fetch held the host")
    })
}

pub(super) fn allocations(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "allocation-in-loop",
        title: "Memory is allocated and freed in the loop",
        advice: "Allocate once and reuse, or use a pool (hipMallocAsync). A free waits for the whole GPU.",
    };
    case.charged(Cause::Allocation, wording, |seen| {
        let all = &seen.bill.all;
        let size = if all.bytes > 0 { format!(" ({} in all)", bytes(all.bytes)) } else { String::new() };
        format!(
            "{} held the host for {} each{size}, {}",
            calls(seen),
            duration(all.mean_own_ns()),
            blame(seen)
        )
    })
}

pub(super) fn slow_calls(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "slow-call",
        title: "The GPU waits for slow HIP calls",
        advice: "Load modules and build graphs before the loop. Slow launches suggest a busy CPU.",
    };
    case.charged(Cause::SlowCall, wording, |seen| tell(seen, "call", "calls", "held the host"))
}

fn tell(seen: &Evidence, one: &str, many: &str, verb: &str) -> String {
    let all = &seen.bill.all;
    let size = match all.bytes / u128::from(all.count) {
        0 => String::new(),
        mean => format!(" of {}", bytes(mean)),
    };
    let each = duration(all.mean_own_ns());
    format!("{}{size} {verb} for {each} on average, {}", counted(all.count, one, many), blame(seen))
}

fn calls(seen: &Evidence) -> String {
    counted(seen.bill.all.count, "call", "calls")
}

fn blame(seen: &Evidence) -> String {
    format!("{} at {}.", seen.portion(), seen.place())
}
