//! Finds the one kernel that a user means.

use std::sync::Arc;

use regex::Regex;

use crate::code::{Profile, UNKNOWN_KERNEL, Weight};
use crate::model::{Error, Result};
use crate::names::{base_name, demangle, printable, shorten_all};
use crate::units::percent;

const MAX_LISTED: usize = 20;
const NAME_COLUMNS: usize = 160;

struct Candidate {
    kernel: Option<Arc<str>>,
    weight: Weight,
}

impl Candidate {
    fn name(&self) -> &str {
        self.kernel.as_deref().unwrap_or(UNKNOWN_KERNEL)
    }
}

/// Tries `wanted` as a whole name or symbol, a function's bare name, a part of a name, and a regex.
pub(super) fn kernel(profile: &Profile, wanted: &str) -> Result<Option<Arc<str>>> {
    let mut all: Vec<_> = (profile.spots.chunk_by(|a, b| a.kernel == b.kernel))
        .map(|spots| Candidate {
            kernel: spots[0].kernel.clone(),
            weight: Weight::sum(spots.iter().map(|it| &it.weight)),
        })
        .collect();
    all.sort_by_key(|candidate| candidate.weight.rank());
    // A name that was copied from a table may have been shortened.
    let elided =
        wanted.contains('…').then(|| Vec::from_iter(wanted.split('…').map(regex::escape)).join(".*"));
    let (whole, pattern) = (demangle(wanted), Regex::new(elided.as_deref().unwrap_or(wanted)).ok());
    let tests: [&dyn Fn(&str) -> bool; 4] =
        [&|name| name == whole, &|name| base_name(name) == wanted, &|name| name.contains(wanted), &|name| {
            pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
        }];
    let mut matches = tests.iter().map(|test| Vec::from_iter(all.iter().filter(|it| test(it.name()))));
    let wanted = printable(wanted);
    let (problem, candidates) = match matches.find(|found| !found.is_empty()) {
        Some(found) if found.len() == 1 => return Ok(found[0].kernel.clone()),
        Some(found) => (format!("`{wanted}` fits {} kernels; give more of one's name:", found.len()), found),
        None => (
            format!("no kernel that was sampled or traced fits `{wanted}`; there are:"),
            all.iter().collect(),
        ),
    };
    let (total, shown) = (profile.total(), &candidates[..candidates.len().min(MAX_LISTED)]);
    let labels = shorten_all(&Vec::from_iter(shown.iter().map(|it| it.name())), NAME_COLUMNS);
    let line = |(candidate, label): (&&Candidate, String)| {
        format!("\n  {:>6}  {label}", candidate.weight.percent_of(&total).map(percent).unwrap_or_default())
    };
    let more =
        (candidates.len() > MAX_LISTED).then(|| format!("\n  … and {} more", candidates.len() - MAX_LISTED));
    Err(Error::Unmet([problem].into_iter().chain(shown.iter().zip(labels).map(line)).chain(more).collect()))
}
