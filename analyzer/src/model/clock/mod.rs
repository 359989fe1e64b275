//! Puts the clocks of all processes on one time base.
//!
//! Processes of one boot of one host share a clock, and keep their exact order. Other clocks are aligned
//! through the wall clock, and then corrected by the collectives that their ranks took part in together.

mod fit;
mod probes;

use self::fit::Fit;
use self::probes::Probes;
use super::process::Process;
use super::{Result, Trace, job};
use crate::units::{count, duration};

/// Two boots of a host are further apart than this, and the wall clock rarely steps as far.
const SAME_BOOT_NS: i128 = 10_000_000_000;

/// One boot of one host.
#[derive(Clone, Debug)]
pub struct Clock {
    pub host: Option<String>,
    pub processes: u64,
    pub alignment: Alignment,
    /// The wall-clock time at which it read zero, by the first process to tell.
    boot_unix_ns: Option<i128>,
    /// The process whose collectives stand for the host's.
    witness: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alignment {
    /// The others are aligned to this one.
    Reference,
    /// As well as the hosts were synchronised.
    WallClock,
    /// Its files have no wall clock.
    None,
    Collectives(Fit),
}

impl Alignment {
    pub fn fit(self) -> Option<Fit> {
        match self {
            Self::Collectives(fit) => Some(fit),
            _ => None,
        }
    }
}

/// Sets every process's origin. Returns the clocks, and the time from the first event to the end of the last.
pub(super) fn align(processes: &mut [Process]) -> Result<(Vec<Clock>, u64)> {
    let (mut clocks, clock_of) = tell_apart(processes);
    let any_boot = clocks.iter().find_map(|clock| clock.boot_unix_ns).unwrap_or(0);
    let boot = |clock: &Clock| clock.boot_unix_ns.unwrap_or(any_boot);
    if clocks.len() > 1 && job::is_one(processes) {
        let read = |clock: &Clock| Probes::of(&processes[clock.witness], boot(clock));
        let probes = clocks.iter().map(read).collect::<Result<Vec<_>>>()?;
        correct(&mut clocks, &probes);
    }
    let corrected = |clock: &Clock| boot(clock) + clock.alignment.fit().map_or(0, |fit| fit.correction_ns);
    let boots: Vec<i128> = clock_of.into_iter().map(|at| corrected(&clocks[at])).collect();
    Ok((clocks, set_origins(processes, &boots)))
}

/// The clocks, and each process's among them.
fn tell_apart(processes: &[Process]) -> (Vec<Clock>, Vec<usize>) {
    let mut clocks: Vec<Clock> = Vec::new();
    let clock_of = |(index, process): (usize, &Process)| {
        let is_own = |clock: &Clock| {
            let boots = clock.boot_unix_ns.zip(process.boot_unix_ns);
            clock.host.as_deref() == process.host()
                && boots.is_none_or(|(known, own)| (known - own).abs() < SAME_BOOT_NS)
        };
        let at = clocks.iter().position(is_own).unwrap_or_else(|| {
            let (host, alignment) = (process.host().map(String::from), Alignment::None);
            clocks.push(Clock { host, processes: 0, alignment, boot_unix_ns: None, witness: index });
            clocks.len() - 1
        });
        let clock = &mut clocks[at];
        clock.processes += 1;
        clock.boot_unix_ns = clock.boot_unix_ns.or(process.boot_unix_ns);
        if clock.boot_unix_ns.is_some() {
            clock.alignment = Alignment::WallClock;
        }
        if !Probes::may_have_any(&processes[clock.witness]) && Probes::may_have_any(process) {
            clock.witness = index;
        }
        at
    };
    let clock_of = processes.iter().enumerate().map(clock_of).collect();
    let reference = clocks.iter().position(|clock| Probes::may_have_any(&processes[clock.witness]));
    if let Some(clock) = clocks.get_mut(reference.unwrap_or(0)) {
        clock.alignment = Alignment::Reference;
    }
    (clocks, clock_of)
}

/// A clock that shares no collective with the reference is tried against the last one that was placed.
fn correct(clocks: &mut [Clock], probes: &[Probes]) {
    let Some(reference) = clocks.iter().position(|clock| clock.alignment == Alignment::Reference) else {
        return;
    };
    let mut last_placed: Option<(usize, Fit)> = None;
    for at in (0..clocks.len()).filter(|&at| at != reference) {
        let against = |other: usize| Fit::of(probes[other].matched_with(&probes[at]));
        let through_last = || last_placed.and_then(|(other, placed)| Some(against(other)?.after(placed)));
        if let Some(fit) = against(reference).or_else(through_last) {
            clocks[at].alignment = Alignment::Collectives(fit);
            last_placed = Some((at, fit));
        }
    }
}

fn set_origins(processes: &mut [Process], boots: &[i128]) -> u64 {
    let extents = || {
        processes.iter().zip(boots).filter_map(|(process, boot)| {
            let (first_ns, last_ns) = process.event_times()?;
            Some((boot + i128::from(first_ns), boot + i128::from(last_ns)))
        })
    };
    let first_moment = || {
        let moment = |(process, boot): (&Process, &i128)| Some(boot + i128::from(first_moment_ns(process)?));
        processes.iter().zip(boots).filter_map(moment).min()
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

impl Trace {
    /// How far times of different hosts can be compared. `None` if there is one clock.
    pub fn clock_note(&self) -> Option<String> {
        let all = self.clocks();
        let fits: Vec<_> = all.iter().filter_map(|clock| clock.alignment.fit()).collect();
        let uncorrected = all.len().checked_sub(1).filter(|&others| others > 0)? - fits.len();
        let has_no_anchor = all.iter().any(|clock| clock.alignment == Alignment::None);
        let otherwise = match has_no_anchor {
            true => "not aligned: files lack the wall clock",
            false => "aligned by the wall clock alone, so only as well as the hosts were synchronised",
        };
        let clocks = count(all.len() as u64);
        Some(match fits.iter().map(|fit| fit.error_ns).max().map(duration) {
            None => format!("the clocks of {clocks} hosts are {otherwise}"),
            Some(error) if uncorrected == 0 => {
                format!("the clocks of {clocks} hosts are aligned by collectives, to within {error}")
            }
            Some(error) => format!(
                "of {clocks} hosts' clocks, {} are aligned by collectives, to within {error}; the rest are {otherwise}",
                count(fits.len() as u64 + 1)
            ),
        })
    }
}
