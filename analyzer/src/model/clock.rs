//! Puts the clocks of all processes on one time base.
//!
//! Processes of one boot of one host share a clock, and keep their exact order. Other clocks are
//! aligned through the wall clock, and are as well aligned as the hosts were synchronised.

use super::process::Process;

/// Two boots of a host are further apart than this, and the wall clock rarely steps as far.
const SAME_BOOT_NS: i128 = 10_000_000_000;

/// Sets every process's origin, and returns the time from the first event to the end of the last.
pub(super) fn align(processes: &mut [Process]) -> u64 {
    let boots: Vec<i128> = processes.iter().map(|process| boot_unix_ns(process, processes)).collect();
    let extents = || {
        processes.iter().zip(&boots).filter_map(|(process, boot)| {
            let (first_ns, last_ns) = process.event_times()?;
            Some((boot + i128::from(first_ns), boot + i128::from(last_ns)))
        })
    };
    let first_moment = || {
        let moment = |(process, boot): (&Process, &i128)| Some(boot + i128::from(first_moment_ns(process)?));
        processes.iter().zip(&boots).filter_map(moment).min()
    };
    let first = extents().map(|(start, _)| start).min().or_else(first_moment).unwrap_or(0);
    let last = extents().map(|(_, end)| end).max().unwrap_or(first);
    for (process, boot) in processes.iter_mut().zip(boots) {
        process.origin_ns = first - boot;
    }
    (last - first).clamp(0, u64::MAX.into()) as u64
}

/// What time counts from in a trace without events.
fn first_moment_ns(process: &Process) -> Option<u64> {
    let pauses = process.pauses.iter().map(|pause| pause.start_ns);
    let windows = process.windows.iter().map(|window| window.during.start);
    pauses.chain(windows).chain(process.triggers.iter().map(|(row, _)| row.start_ns)).min()
}

/// The wall-clock time at which a process's clock read zero, by the first process to share that clock.
fn boot_unix_ns(process: &Process, all: &[Process]) -> i128 {
    let anchored = || all.iter().filter_map(|other| Some((other.host(), other.boot_unix_ns?)));
    let same_clock = |&(host, boot): &(Option<&str>, i128)| {
        host == process.host() && process.boot_unix_ns.is_none_or(|own| (own - boot).abs() < SAME_BOOT_NS)
    };
    anchored().find(same_clock).or_else(|| anchored().next()).map_or(0, |(_, boot)| boot)
}
