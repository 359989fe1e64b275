//! HIP calls that failed, wherever in the window, apart from questions whose answer was no.

use std::collections::BTreeMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Call, Domain};
use roctape_collector::hip_status::is_fault;

use super::{Case, FAILED_CALL, Finding, Wording, label, range_path};
use crate::model::{Batch, Result};
use crate::names::{is_failure, result_name};
use crate::units::{count, counted};

/// By the function and its status: how often, and the first time with its range.
type Failures = BTreeMap<(String, u64), (u64, (u64, Option<String>))>;

pub(super) fn failed_calls(case: &Case) -> Result<Vec<Finding>> {
    let wording = Wording {
        id: FAILED_CALL,
        title: "HIP calls failed",
        advice: "Check each call's status. `roctape record --args` and `report calls` show the arguments.",
    };
    let scan = case.trace.scan(Call::TABLE).starting_in(case.scope.window).named();
    // Nearly always none has failed, and one column shows that.
    let any_status = scan.clone().columns(&["result"]).fold(bool::default, |any, batch| {
        *any |= batch.column::<Option<u64>>("result").any(|result| is_failure_of_hip(result.unwrap_or(0)))
    })?;
    if !any_status.contains(&true) {
        return Ok(Vec::new());
    }
    let scan = scan.columns(&["start_ns", "operation", "result", "depth", "range"]);
    let mut all = Failures::new();
    for (key, (times, first)) in scan.fold(Failures::new, add_failures)?.into_iter().flatten() {
        let known = all.entry(key).or_insert((0, first.clone()));
        *known = (known.0 + times, first.min(known.1.clone()));
    }
    // Later failures often follow from the first.
    let Some(((name, result), (times, (at_ns, range)))) = all.iter().min_by_key(|(_, (_, first))| first.0)
    else {
        return Ok(Vec::new());
    };
    let total: u64 = all.values().map(|(times, _)| times).sum();
    let status = result_name(Domain::Hip, *result).map_or(format!("status {result}"), String::from);
    let others = match total - times {
        0 => String::new(),
        others => format!(" {} more failed in other ways.", count(others)),
    };
    let times = counted(*times, "time", "times");
    let evidence = format!("{} returned {status} {times}.{others}", label(name));
    Ok(vec![Finding {
        count: total,
        subject: Some(name.clone()),
        range: range.clone(),
        example_ns: Some(*at_ns),
        ..wording.finding(evidence)
    }])
}

fn is_failure_of_hip(result: u64) -> bool {
    is_failure(Some(Domain::Hip), result)
}

fn add_failures(failures: &mut Failures, batch: &Batch) {
    let process = batch.process;
    for call in batch.rows::<Call>().filter(|call| call.depth == 0) {
        let Some(result) = call.result.filter(|&result| is_failure_of_hip(result)) else { continue };
        let is_hip =
            process.operations.get(&call.operation).is_some_and(|known| known.domain == Some(Domain::Hip));
        let name = process.operation_name(call.operation);
        if is_hip && is_fault(&name, result) {
            let at_ns = process.trace_ns(call.start_ns);
            let (times, first) = failures.entry((name.into(), result)).or_insert((0, (u64::MAX, None)));
            *times += 1;
            if at_ns < first.0 {
                *first = (at_ns, range_path(batch, call.range));
            }
        }
    }
}
