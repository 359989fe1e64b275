//! Problems of the job as a whole: its collectives, its ranks and its steps.

use super::{Case, Cause, Finding, Wording, label};
use crate::model::{Result, Window};
use crate::reports::ranks::Ranks;
use crate::reports::steps::{self, Part, Series, Source};
use crate::units::{count, counted, duration, percent};

/// A straggler's wait lies inside the others' communication, so it is taken out of that.
pub(super) fn communication(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "exposed-communication",
        title: "Communication is not hidden under compute",
        advice: "Overlap it with compute (smaller buckets, a stream of its own), or send less.",
    };
    let mut found = case.charged(Cause::Communication, wording, |seen| {
        let all = &seen.bill.all;
        format!(
            "{} ran for {} of their time with nothing else on the GPU, {} in {}.",
            counted(all.count, "collective", "collectives"),
            percent(100.0 * all.lost_ns as f64 / all.own_ns as f64),
            seen.portion(),
            seen.place()
        )
    })?;
    if let Some(exposed_ns) = found.first_mut().and_then(|exposed| exposed.stake_ns.as_mut())
        && let Some(straggler) = straggler(case, *exposed_ns)?
    {
        *exposed_ns -= straggler.stake_ns.unwrap_or(0);
        found.push(straggler);
    }
    Ok(found)
}

fn straggler(case: &Case, exposed_ns: u64) -> Result<Option<Finding>> {
    let wording = Wording {
        id: "straggler",
        title: "One rank keeps the others waiting",
        advice: "Balance its work, and check its CPU binding and its GPU's clocks: `roctape report ranks`.",
    };
    let loops = || case.scope.parts.iter().map(|part| &part.whole);
    let since_ns = loops().map(|whole| whole.start).max().unwrap_or(0);
    let window = Window { since_ns, until_ns: loops().map(|whole| whole.end).max().unwrap_or(0) };
    let ranks = Ranks::of(case.trace, window)?;
    let Some((rank, waits)) = ranks.straggler() else { return Ok(None) };
    let members = ranks.matched_ranks() as u128;
    // By chance alone each rank causes its share of the waits. A straggler is halfway from that to all.
    let stands_out = 2 * members * waits.caused_ns >= (members + 1) * ranks.wait_ns();
    let is_steady = 2 * waits.times_last > ranks.collectives.max(4);
    let stake_ns = (waits.caused_ns / members).min(exposed_ns.into()) as u64;
    if !stands_out || !is_steady || ranks.doubtful > ranks.collectives / 10 || !case.matters(stake_ns) {
        return Ok(None);
    }
    let load = match ranks.imbalance_percent(rank) {
        Some(excess @ 2.0..) => format!("It computes for {} longer than the mean", percent(excess)),
        _ => "It computes no longer than the others, so its host is late".into(),
    };
    let evidence = format!(
        "The last to reach {} of {} was {}, and each other waited {} on average. {load}.",
        count(waits.times_last),
        counted(ranks.collectives, "collective", "collectives"),
        label(&rank.name),
        duration(waits.caused_ns / (members - 1).max(1) / u128::from(waits.times_last)),
    );
    let subject = Some(rank.name.clone());
    Ok(Some(Finding {
        stake_ns: Some(stake_ns),
        count: waits.times_last,
        subject,
        ..wording.finding(evidence)
    }))
}

pub(super) fn slow_steps(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: "slow-steps",
        title: "Some steps stall",
        advice: "See what they do that the others do not: `roctape report steps --by cause`.",
    };
    let parts = || case.scope.parts.iter().zip(&case.sweep.ledger.weights);
    let stalls =
        || parts().flat_map(|(part, weight)| part.stalled.iter().map(move |step| (step, part, weight)));
    let stake_ns =
        stalls().map(|(step, _, weight)| step.lost_ns as f64 * weight.share).sum::<f64>().round() as u64;
    // A step's time is everyone's, so a filter's kernels cannot be blamed for it.
    let is_worth_it = case.matters(stake_ns) && !case.trace.filter().skips_rows();
    let Some((worst, part, _)) = stalls().max_by_key(|(step, ..)| step.lost_ns).filter(|_| is_worth_it)
    else {
        return Ok(Vec::new());
    };
    let causes = steps::causes(case.trace, case.steps)?;
    let explains = |cause: &&steps::Cause| {
        let is_step = |series: &Series| matches!(&series.source, Source::Range(name) if *name == cause.name);
        2.0 * cause.contrast.extra_ns() >= causes.duration.extra_ns() && !case.steps.iter().any(is_step)
    };
    // A call says more than the range around it.
    let of_part = |part| causes.causes.iter().filter(explains).find(|cause| cause.part == part);
    let cause = [Part::Call, Part::Copy, Part::Range].into_iter().find_map(of_part);
    let why = cause.map(|cause| {
        let extra = duration(cause.contrast.extra_ns() as u64);
        format!(" A slow step spends {extra} more in the {} \"{}\".", cause.part.name(), label(&cause.name))
    });
    let evidence = format!(
        "{} of {} stalled. The worst took {}, against a median of {}.{}",
        count(part.stalled.len() as u64),
        counted(part.steady_steps as u64, "step", "steps"),
        duration(worst.during.end - worst.during.start),
        duration(part.median_ns),
        why.unwrap_or_default()
    );
    Ok(vec![Finding {
        stake_ns: Some(stake_ns),
        count: part.stalled.len() as u64,
        subject: cause.map(|cause| cause.name.clone()),
        example_ns: Some(worst.during.start),
        example_length_ns: Some(worst.during.end - worst.during.start),
        ..wording.finding(evidence)
    }])
}
