//! The tables of ranks and of collectives.

use super::{Collective, Member, Rank, Ranks};
use crate::model::{Result, Trace};
use crate::reports::{KERNELS, Request};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::{count, counted, duration, percent};

pub fn ranks<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let all = Ranks::add_up(Ranks::gather_any(trace, asked.window)?)?;
    let report = match asked.by {
        "collective" => by_collective(trace, asked, &all)?,
        _ => by_rank(trace, &all),
    };
    let mut report = if all.is_of_mpi { report } else { KERNELS.explain(report, trace, asked.window) };
    if !all.ranks.is_empty() {
        report.if_empty = "No collectives to compare.".into();
    }
    report.notes = notes(&all);
    report.notes.extend(crate::reports::clocks::note(trace));
    if !all.ranks.is_empty() && (trace.filter().name.is_some() || trace.filter().range.is_some()) {
        report.notes.push("--name and --range choose only the collectives: compute is counted whole.".into());
    }
    report.own_warnings.extend(warnings(&all));
    Ok(report)
}

fn by_rank<'t>(trace: &'t Trace, all: &Ranks) -> Report<'t> {
    struct Row {
        rank: Rank,
        imbalance: Option<f64>,
        exposed_ns: Option<u64>,
        collectives: Option<u64>,
    }
    let fields: Vec<Field<Row>> = vec![
        Field::new("name", "Rank", Unit::Name, |row| row.rank.name.as_str().into()),
        Field::data("rank", Unit::Id, |row| row.rank.number.into()),
        Field::<Row>::new("span_ns", "Span", Unit::Duration, |row| row.rank.span_ns.into())
            .shown(Shown::IfRoom),
        Field::new("compute_ns", "Compute", Unit::Duration, |row| row.rank.compute_ns.into()),
        Field::new("imbalance_percent", "Vs mean", Unit::Percent, |row| row.imbalance.into()),
        Field::new("communication_ns", "Comm.", Unit::Duration, |row| row.rank.communication_ns.into()),
        Field::<Row>::new("exposed_communication_ns", "Exposed", Unit::Duration, |row| row.exposed_ns.into())
            .shown(Shown::IfRoom),
        Field::data("collectives", Unit::Count, |row| row.collectives.into()),
        Field::new("wait_ns", "Waited", Unit::Duration, |row| row.rank.waits.map(|own| own.wait_ns).into()),
        Field::new("times_last", "Last", Unit::Count, |row| row.rank.waits.map(|own| own.times_last).into()),
        Field::new("caused_wait_ns", "Wait caused", Unit::Duration, |row| {
            row.rank.waits.map(|own| own.caused_ns).into()
        }),
    ];
    let row = |rank: &Rank| Row {
        rank: rank.clone(),
        imbalance: all.imbalance_percent(rank),
        exposed_ns: (!all.is_of_mpi).then_some(rank.exposed_ns),
        collectives: rank.waits.map(|_| all.collectives),
    };
    Report::new(trace, fields, all.ranks.iter().map(row).collect())
}

fn by_collective<'t>(trace: &'t Trace, asked: &Request, all: &Ranks) -> Result<Report<'t>> {
    /// With the name of the rank that came last.
    type Row = (Collective, Option<String>);
    let fields: Vec<Field<Row>> = vec![
        Field::new("number", "No.", Unit::Id, |(row, _)| row.number.into()),
        Field::new("name", "Collective", Unit::Name, |(row, _)| row.name.as_str().into()),
        Field::new("start_ns", "Start", Unit::Moment, |(row, _)| row.start_ns.into()),
        Field::new("latency_ns", "Latency", Unit::Duration, |(row, _)| row.latency_ns.into()),
        Field::new("skew_ns", "Skew", Unit::Duration, |(row, _)| row.skew_ns.into()),
        Field::new("wait_ns", "Waits", Unit::Duration, |(row, _)| row.wait_ns().into()),
        Field::new("last", "Last", Unit::Text, |(_, last)| last.as_deref().into()),
    ];
    let names: Vec<_> = all.ranks.iter().map(|rank| rank.name.clone()).collect();
    let row = move |collective: Collective| {
        let last = collective.last.map(|rank| names[rank].clone());
        (collective, last)
    };
    let (_, collectives) = Ranks::gather_any(trace, asked.window)?;
    Ok(Report::stream(trace, fields, collectives.map(move |collective| collective.map(&row))))
}

fn notes(all: &Ranks) -> Vec<String> {
    let of_mpi =
        "These are MPI's barriers and all-to-all collectives in MPI_COMM_WORLD. Compute is that of kernels.";
    let mut notes = Vec::from_iter(all.is_of_mpi.then(|| of_mpi.into()));
    let busiest = all.ranks.iter().rev().max_by_key(|rank| rank.compute_ns);
    if let Some((rank, excess)) = busiest.and_then(|rank| Some((rank, all.imbalance_percent(rank)?))) {
        notes.push(match excess > 0.0 {
            true => format!("Imbalance: {} computes {} longer than the mean.", rank.name, percent(excess)),
            false => "Imbalance: none.".into(),
        });
    }
    if let Some((rank, waits)) = all.straggler() {
        notes.push(format!(
            "Straggler: {} arrived last in {} of {}, which cost the average other rank {} in total. That is \
             {} of all waiting; by chance it would be {}.",
            rank.name,
            count(waits.times_last),
            counted(all.collectives, "collective", "collectives"),
            duration(waits.caused_ns / (all.matched_ranks() as u128 - 1)),
            percent(100.0 * waits.caused_ns as f64 / all.wait_ns() as f64),
            percent(100.0 / all.matched_ranks() as f64),
        ));
    } else if all.ranks.len() > 1 {
        notes.push(match all.collectives {
            0 => "Waits are unknown: no two ranks ran a communication kernel here.".into(),
            _ => "Straggler: none. No rank waited for another.".into(),
        });
    }
    notes
}

fn warnings(all: &Ranks) -> Vec<String> {
    let mut warnings = Vec::new();
    if all.left_out > 0 {
        let processes = counted(all.left_out, "process that has", "processes that have");
        warnings.push(format!("this leaves out the kernels of {processes} no rank"));
    }
    warnings.extend(match (all.ranks.len(), all.member) {
        (0, _) => None,
        (1, _) => Some("only one rank ran kernels, so there is nothing to compare it with".into()),
        (_, Member::Process) => Some("no process has a rank, so each process stands for one".into()),
        (_, Member::Gpu) => Some("one process ran all kernels, so each of its GPUs stands for a rank".into()),
        (_, Member::Rank) => None,
    });
    if let Some((fewest, most)) = all.uneven_counts() {
        let [(few, low), (many, high)] = [fewest, most].map(|rank| (&rank.name, count(rank.all_collectives)));
        warnings.push(format!(
            "ranks have different numbers of collectives ({few}: {low}, {many}: {high}): they are matched \
             from the first, and the waits may be wrong"
        ));
    }
    if all.doubtful > 0 {
        warnings.push(format!(
            "in {} of {} the ranks' {} differ in name or do not overlap: the match or the clocks may be wrong",
            count(all.doubtful),
            counted(all.collectives, "collective", "collectives"),
            if all.is_of_mpi { "calls" } else { "kernels" }
        ));
    }
    warnings
}
