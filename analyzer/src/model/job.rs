//! Whether a folder's processes are one whole job.

use std::collections::BTreeSet;

use roctape_collector::format::tables::key;
use roctape_collector::surroundings::{JOB_VARIABLES, WORLD_SIZE_VARIABLES};

use super::Process;

const MAX_LISTED: usize = 8;

fn variable<'a>(process: &'a Process, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| process.property(&format!("{}{name}", key::ENV_PREFIX)))
}

pub(crate) fn listed(items: impl Iterator<Item = impl ToString>) -> String {
    let mut items: Vec<_> = items.take(MAX_LISTED + 1).map(|item| item.to_string()).collect();
    items.iter_mut().skip(MAX_LISTED).for_each(|item| *item = "…".into());
    items.join(", ")
}

fn job_ids(processes: &[Process]) -> BTreeSet<&str> {
    processes.iter().filter_map(|process| variable(process, JOB_VARIABLES)).collect()
}

/// As far as anything tells: one job id, and no rank on two hosts.
pub(super) fn is_one(processes: &[Process]) -> bool {
    let places: BTreeSet<_> =
        processes.iter().filter_map(|process| Some((process.rank()?, process.host()))).collect();
    let ranks: BTreeSet<_> = places.iter().map(|&(rank, _)| rank).collect();
    job_ids(processes).len() <= 1 && ranks.len() == places.len()
}

pub(super) fn problems(processes: &[Process]) -> Vec<String> {
    let mut problems = Vec::new();
    let ranks: BTreeSet<_> = processes.iter().filter_map(Process::rank).collect();
    let size_of = |process| variable(process, WORLD_SIZE_VARIABLES)?.trim().parse::<u64>().ok();
    let size =
        processes.iter().filter(|process| process.rank().is_some()).filter_map(size_of).max().unwrap_or(0);
    let missing = size - ranks.range(..size).count() as u64;
    if missing > 0 {
        let which = listed((0..size).filter(|rank| !ranks.contains(rank)));
        problems.push(format!("the trace lacks {missing} of the job's {size} ranks: {which}"));
    }
    let jobs = job_ids(processes);
    if jobs.len() > 1 {
        problems.push(format!("the trace mixes several jobs: {}", listed(jobs.iter())));
    }
    problems
}
