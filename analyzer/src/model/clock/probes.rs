//! A rank's first and last collectives, and which of another rank's are the same ones.
//! Only the ends of a file are read, so that a large trace opens as fast as a small one.

use std::collections::BTreeMap;

use roctape_collector::format::tables::{Communication, Kernel, Pattern};
use roctape_collector::format::{Row, SegmentRef, Span};

use super::fit::{Match, Part, median};
use crate::model::{Process, Result};

/// At each end of the run. Clocks drift little while so few collectives pass.
const MAX_COLLECTIVES: usize = 128;
const MAX_ROWS_READ: u64 = 200_000;
/// Two ranks' recordings may begin or end this many kernels apart.
const MAX_SHIFT: isize = 32;
/// A shifted match needs this many kernels, and must fit this many times better than any other.
const MIN_SHIFTED_MATCHES: usize = 16;
const MIN_LEAD: i128 = 4;

/// Each list has the run's start and its end.
pub(super) struct Probes {
    /// By communicator and sequence.
    calls: [BTreeMap<(u64, u64), Part>; 2],
    /// From the end of the run inwards.
    kernels: [Vec<Part>; 2],
    /// It recorded every kernel of its run.
    is_unbroken: bool,
}

/// Only these cross hosts.
fn is_collective_kernel(process: &Process, symbol: u64) -> bool {
    let name = process.symbols.get(&symbol).and_then(|known| known.raw_name.as_deref());
    name.is_some_and(|name| ["nccl", "rccl", "msccl"].iter().any(|library| name.contains(library)))
}

/// Whether the caller has to hear from every rank before it returns.
fn waits_for_all(row: &Communication) -> bool {
    let needs_all = match row.pattern {
        Some(Pattern::Barrier) => true,
        Some(Pattern::AllReduce | Pattern::AllGather) => row.bytes.is_some_and(|bytes| bytes > 0),
        _ => false,
    };
    row.blocking && needs_all
}

impl Probes {
    pub fn may_have_any(process: &Process) -> bool {
        process.row_count(Communication::TABLE) > 0
            || process.row_count(Kernel::TABLE) > 0
                && process.symbols.keys().any(|&symbol| is_collective_kernel(process, symbol))
    }

    pub fn of(process: &Process, boot_unix_ns: i128) -> Result<Self> {
        fn part(row: &impl Span, boot_unix_ns: i128) -> Part {
            let [start_ns, end_ns] = [row.start_ns(), row.end_ns()].map(|ns| boot_unix_ns + i128::from(ns));
            Part { start_ns, end_ns }
        }
        let (mut calls, mut kernels) = Default::default();
        if Self::may_have_any(process) {
            let columns =
                ["start_ns", "duration_ns", "pattern", "communicator", "sequence", "bytes", "blocking"];
            calls = both_ends(process, &columns, waits_for_all)?.map(|rows| {
                let keyed = |row: &Communication| {
                    Some((row.communicator.zip(row.sequence)?, part(row, boot_unix_ns)))
                };
                rows.iter().filter_map(keyed).collect()
            });
            let is_wanted = |row: &Kernel| is_collective_kernel(process, row.symbol);
            let ends = both_ends(process, &["start_ns", "duration_ns", "symbol", "device"], is_wanted)?;
            // A process that drives several GPUs has a kernel on each.
            let device = ends[0].iter().map(|row| row.device).min();
            kernels = ends.map(|rows| {
                let own = rows.iter().filter(|row| Some(row.device) == device);
                own.map(|row| part(row, boot_unix_ns)).collect()
            });
        }
        let is_unbroken = process.is_complete()
            && process.paused().is_empty()
            && process.kernels_filtered().is_empty()
            && !process.lacks_its_beginning();
        Ok(Self { calls, kernels, is_unbroken })
    }

    /// Calls name their collective, so they come first.
    pub fn matched_with(&self, other: &Self) -> [Vec<Match>; 2] {
        let by_key = [0, 1].map(|end| {
            let both = |(key, &part)| Some((part, *other.calls.iter().find_map(|calls| calls.get(key))?));
            self.calls[end].iter().filter_map(both).collect::<Vec<_>>()
        });
        if by_key.iter().any(|matches| matches.len() >= MIN_SHIFTED_MATCHES) {
            return by_key;
        }
        let are_in_step = self.is_unbroken && other.is_unbroken;
        let by_order = [0, 1].map(|end| match_kernels(&self.kernels[end], &other.kernels[end], are_in_step));
        [by_order, by_key].into_iter().max_by_key(|ends| ends[0].len() + ends[1].len()).unwrap_or_default()
    }
}

/// The first rows that are wanted, in order, and the last ones, backwards. No row is in both.
fn both_ends<R: Row + Span>(
    process: &Process,
    columns: &[&str],
    is_wanted: impl Fn(&R) -> bool,
) -> Result<[Vec<R>; 2]> {
    let gather = |segments: &mut dyn Iterator<Item = &SegmentRef>| -> Result<Vec<R>> {
        let (mut found, mut rows_read) = (Vec::new(), 0);
        while found.len() < MAX_COLLECTIVES && rows_read < MAX_ROWS_READ {
            let Some(at) = segments.next() else { break };
            let positions = columns.iter().map(|name| R::TABLE.position(name));
            let rows = process.read(at, |segment| segment.rows_with(positions))?;
            found.extend(rows.into_iter().flatten().filter(&is_wanted));
            rows_read += u64::from(at.header.rows);
        }
        Ok(found)
    };
    let mut segments = process.file.segments(R::TABLE);
    let mut rows = gather(&mut segments)?;
    rows.extend(gather(&mut segments.rev())?);
    rows.sort_by_key(Span::start_ns);
    // A few are all taken for the start, since neither half would be enough alone.
    let first = rows.len().div_ceil(2).clamp(MIN_SHIFTED_MATCHES, MAX_COLLECTIVES).min(rows.len());
    let last = rows.split_off(first).into_iter().rev().take(MAX_COLLECTIVES).collect();
    Ok([rows, last])
}

/// Kernels do not name their collective. Their ends come at irregular times, and at the same ones in every
/// rank, so the right match is the shift of one list under which the ends agree best.
fn match_kernels(placed: &[Part], own: &[Part], are_in_step: bool) -> Vec<Match> {
    let shifted = |shift: isize| -> Vec<Match> {
        let after =
            |parts: &[Part], by: isize| parts.iter().skip(by.max(0) as usize).copied().collect::<Vec<_>>();
        after(placed, shift).into_iter().zip(after(own, -shift)).collect()
    };
    let scatter_ns = |matches: &[Match]| {
        let differences = || matches.iter().map(|(placed, own)| placed.end_ns - own.end_ns);
        let middle = median(differences().collect())?;
        median(differences().map(|difference| (difference - middle).abs()).collect())
    };
    let candidate = |shift| {
        let matches =
            Some(shifted(shift)).filter(|matches| shift == 0 || matches.len() >= MIN_SHIFTED_MATCHES)?;
        Some((scatter_ns(&matches)?, shift))
    };
    let mut candidates: Vec<_> = (-MAX_SHIFT..=MAX_SHIFT).filter_map(candidate).collect();
    candidates.sort_unstable();
    match candidates[..] {
        [(best_ns, shift), (next_ns, _), ..] if best_ns * MIN_LEAD < next_ns => shifted(shift),
        _ if are_in_step => shifted(0),
        _ => Vec::new(),
    }
}
