//! MPI's collectives of the whole job, for ranks that have no communication kernels to compare.

use roctape_collector::format::tables::{Communication, Pattern};
use roctape_collector::format::{Row, Span};

use super::collectives::{Collectives, Part};
use super::gather::SORT_BUDGET_BYTES;
use super::{Member, Rank, Ranks, Waits};
use crate::model::{Error, Result, Sorter, Trace, Window};

/// No rank leaves these before every rank has entered.
fn waits_for_all(row: &Communication) -> bool {
    use Pattern::*;
    let is_mutual = matches!(row.pattern, Some(Barrier | AllReduce | AllGather | ReduceScatter | AllToAll));
    is_mutual && row.blocking && row.communicator == Some(Communication::WORLD)
}

/// `by_kernels` has the ranks' compute. `None` unless two ranks have such collectives.
pub(super) fn gather<'t>(
    trace: &'t Trace,
    window: Window,
    by_kernels: &Ranks,
) -> Result<Option<(Ranks, Collectives<'t>)>> {
    let (mut ranks, mut parts) = (Vec::new(), Sorter::new(SORT_BUDGET_BYTES));
    for process in trace.processes().iter().filter(|process| process.row_count(Communication::TABLE) > 0) {
        let Some(number) = process.rank() else { continue };
        if ranks.iter().any(|rank: &Rank| rank.number == Some(number)) {
            let why = format!(
                "two processes have rank {number}, so these are several MPI jobs: name the files of one"
            );
            return Err(Error::Unmet(why));
        }
        let known = by_kernels.ranks.iter().find(|rank| rank.number == Some(number));
        let mut rank = Rank {
            name: format!("rank {number}"),
            number: Some(number),
            compute_ns: known.map_or(0, |rank| rank.compute_ns),
            waits: Some(Waits::default()),
            ..Rank::default()
        };
        let mut span = None;
        trace.scan(Communication::TABLE).all_columns().of_process(process).named().try_for_each(|batch| {
            for row in batch.rows().filter(waits_for_all) {
                let Some(number) = row.sequence.and_then(|sequence| sequence.checked_sub(1)) else {
                    continue;
                };
                let (start_ns, duration_ns) = (process.trace_ns(row.start_ns), row.elapsed_ns());
                let inside = window.clip(start_ns, start_ns.saturating_add(duration_ns));
                rank.all_collectives += 1;
                rank.communication_ns = rank.communication_ns.saturating_add(inside.end - inside.start);
                if !inside.is_empty() {
                    let span = span.get_or_insert(inside.clone());
                    *span = span.start.min(inside.start)..span.end.max(inside.end);
                }
                let (rank, process) = (ranks.len(), process.index);
                parts.push(Part { number, rank, start_ns, duration_ns, process, name: row.operation })?;
            }
            Ok::<_, Error>(())
        })?;
        rank.span_ns = span.map_or(0, |span| span.end - span.start).max(known.map_or(0, |rank| rank.span_ns));
        ranks.extend((rank.all_collectives > 0).then_some(rank));
    }
    let collectives = Collectives::new(trace, window, parts, ranks.len(), true);
    let all =
        Ranks { member: Member::Rank, ranks, collectives: 0, doubtful: 0, left_out: 0, is_of_mpi: true };
    Ok((all.ranks.len() > 1).then_some((all, collectives)))
}
