//! Reads one rank after another, so that memory does not grow with their number.

use std::collections::BTreeSet;

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::collectives::Part;
use super::{Collectives, Member, Rank, Ranks, Waits};
use crate::model::{Batch, Filter, Numbers, Process, Result, Sorter, Timed, Trace, Window};
use crate::reports::gpu::slices::Union;
use crate::reports::gpu::walk::merge;

pub(super) const SORT_BUDGET_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Job {
    Compute,
    Communication,
    /// Counts only for the span: a copy, or a collective that may be filtered out.
    Other,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Run {
    start_ns: u64,
    duration_ns: u64,
    symbol: u64,
    process: u32,
    job: Job,
}

impl Timed for Run {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

/// The kernels that are one rank's.
struct Share<'t> {
    processes: Vec<&'t Process>,
    /// Only those on this device.
    device: Option<Option<u64>>,
    filter: &'t Filter,
}

/// Which kernels a scan is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    All,
    /// Those that the filter's name and range keep.
    Collectives,
    /// What they ran beside, whatever its name and range.
    Context,
}

/// `filter` is the trace's, or none.
pub(super) fn gather<'t>(
    trace: &'t Trace,
    window: Window,
    filter: &Filter,
) -> Result<(Ranks, Collectives<'t>)> {
    let mut users: Vec<_> =
        trace.processes().iter().filter(|user| user.row_count(Kernel::TABLE) > 0).collect();
    let (all_users, has_ranks) = (users.len(), users.iter().any(|user| user.rank().is_some()));
    users.retain(|user| user.rank().is_some() == has_ranks);
    let (member, shares) = divide(trace, &users, filter)?;
    let (mut ranks, mut parts) = (Vec::new(), Sorter::new(SORT_BUDGET_BYTES));
    for share in shares {
        ranks.extend(share.read(trace, window, ranks.len(), &mut parts)?);
    }
    let members = ranks.iter().filter(|rank| rank.all_collectives > 0).count();
    for rank in ranks.iter_mut().filter(|rank| members > 1 && rank.all_collectives > 0) {
        rank.waits = Some(Waits::default());
    }
    let left_out = (all_users - users.len()) as u64;
    let collectives = Collectives::new(trace, window, parts, members, false);
    Ok((Ranks { member, ranks, collectives: 0, doubtful: 0, left_out, is_of_mpi: false }, collectives))
}

fn keeps_gpu(filter: &Filter, process: &Process, device: Option<u64>) -> bool {
    let is_kept =
        |gpus: &Numbers| process.gpu_indices().any(|(id, at)| Some(id) == device && gpus.contains(at));
    filter.gpus.as_ref().is_none_or(is_kept)
}

fn divide<'t>(trace: &Trace, users: &[&'t Process], filter: &'t Filter) -> Result<(Member, Vec<Share<'t>>)> {
    if let [only] = *users {
        let scan = trace.scan(Kernel::TABLE).columns(&["device"]).of_process(only).unfiltered();
        let seen = scan.fold(BTreeSet::new, |seen, batch| {
            batch.column::<Option<u64>>("device").for_each(|device| _ = seen.insert(device));
        })?;
        let devices: BTreeSet<_> =
            seen.into_iter().flatten().filter(|&device| keeps_gpu(filter, only, device)).collect();
        if devices.len() > 1 {
            let share = |device| Share { processes: vec![only], device: Some(device), filter };
            return Ok((Member::Gpu, devices.into_iter().map(share).collect()));
        }
    }
    let member = if users.iter().any(|user| user.rank().is_some()) { Member::Rank } else { Member::Process };
    let groups = users.chunk_by(|a, b| a.rank().is_some() && a.rank() == b.rank());
    Ok((member, groups.map(|group| Share { processes: group.to_vec(), device: None, filter }).collect()))
}

impl Share<'_> {
    /// Adds the rank's communication kernels to `parts`. `None` if the filters leave it no kernel.
    fn read(
        &self,
        trace: &Trace,
        window: Window,
        rank: usize,
        parts: &mut Sorter<Part>,
    ) -> Result<Option<Rank>> {
        // The whole trace is read: a window's edge can fall between two ranks' kernels of one collective.
        let chooses = self.filter.name.is_some() || self.filter.range.is_some();
        let passes: &[Pass] = if chooses { &[Pass::Collectives, Pass::Context] } else { &[Pass::All] };
        let mut runs = None;
        for process in &self.processes {
            for &pass in passes {
                let scan =
                    trace.scan(Kernel::TABLE).columns(&["start_ns", "duration_ns", "symbol", "device"]);
                let scan = if pass == Pass::Collectives { scan.named() } else { scan.unfiltered() };
                merge(&mut runs, scan.of_process(process), move |batch: &Batch, runs: &mut Vec<Run>| {
                    self.convert(trace, window, pass, batch, runs)
                });
            }
        }
        let [mut compute, mut communication, mut either]: [Union; 3] = Default::default();
        let (mut span, mut number) = (None, 0);
        for run in runs.into_iter().flatten() {
            let Run { start_ns, duration_ns, symbol, process, job } = run?;
            let end_ns = start_ns.saturating_add(duration_ns);
            if job == Job::Communication {
                parts.push(Part {
                    number,
                    rank,
                    start_ns,
                    duration_ns,
                    process: process as usize,
                    name: symbol,
                })?;
                number += 1;
            }
            if window.overlaps(start_ns, end_ns) {
                let inside = window.clip(start_ns, end_ns);
                let span = span.get_or_insert(inside.clone());
                span.end = span.end.max(inside.end);
                if job != Job::Other {
                    either.add(inside.start, inside.end);
                    if job == Job::Compute { &mut compute } else { &mut communication }
                        .add(inside.start, inside.end);
                }
            }
        }
        Ok((span.is_some() || number > 0).then(|| Rank {
            name: self.name(),
            number: self.processes[0].rank(),
            compute_ns: compute.total_ns,
            communication_ns: communication.total_ns,
            exposed_ns: either.total_ns - compute.total_ns,
            span_ns: span.map_or(0, |span| span.end - span.start),
            all_collectives: number,
            waits: None,
        }))
    }

    fn convert(&self, trace: &Trace, window: Window, pass: Pass, batch: &Batch, runs: &mut Vec<Run>) {
        let process = batch.process;
        let mut jobs = hashbrown::HashMap::new();
        let is_own = |row: &Kernel| match self.device {
            Some(own) => own == row.device,
            None => keeps_gpu(self.filter, process, row.device),
        };
        for kernel in batch.rows::<Kernel>().filter(is_own) {
            let job = *jobs.entry(kernel.symbol).or_insert_with(|| {
                match trace.kernel_class(process, kernel.symbol) {
                    class if class.is_communication() && pass != Pass::Context => Job::Communication,
                    class if class.is_communication() || class.is_copy() => Job::Other,
                    _ => Job::Compute,
                }
            });
            if pass == Pass::Collectives && job != Job::Communication {
                continue;
            }
            let (start_ns, duration_ns) = (process.trace_ns(kernel.start_ns), kernel.elapsed_ns());
            if job == Job::Communication || window.overlaps(start_ns, start_ns.saturating_add(duration_ns)) {
                runs.push(Run {
                    start_ns,
                    duration_ns,
                    symbol: kernel.symbol,
                    process: process.index as u32,
                    job,
                });
            }
        }
    }

    fn name(&self) -> String {
        let process = self.processes[0];
        match (self.device, process.rank()) {
            (Some(device), _) => process.device_label(device),
            (None, Some(rank)) => format!("rank {rank}"),
            (None, None) => process.title(),
        }
    }
}
