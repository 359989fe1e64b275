//! A trace's problems, each with its evidence, the time at stake and what to try.
//!
//! [`scope`] finds the loop, [`sweep`] charges its moments to causes, and each of the [`rules`]
//! makes a finding of one cause. No moment is charged twice, so stakes can be compared and added.

mod events;
mod host;
mod ledger;
mod rules;
mod scope;
mod sweep;
mod table;
mod tallies;

use std::cmp::Reverse;
use std::ops::Range;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Call, Kernel};

pub use table::findings;
pub(super) use table::{records, unchecked};

use super::steps::Series;
use super::{CALLS, KERNELS};
use crate::model::{Result, Trace, Window};
use crate::units::{counted, duration, moment, percent};
use rules::Case;
use scope::Scope;
use sweep::Sweep;

/// A smaller part of the time is not worth a reader's attention.
const MIN_PERCENT: f64 = 1.0;
const MIN_STAKE_NS: u64 = 50_000;
/// A single wait this long needs a word, or it seems overlooked.
const MIN_SET_UP_PERCENT: f64 = 10.0;
/// With this much idle time, "nothing stands out" would mislead.
const MIN_IDLE_PERCENT: f64 = 5.0;

#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// Stable, for programs.
    pub id: &'static str,
    pub title: &'static str,
    /// What mending it wholly would save; `None` where a trace cannot tell.
    pub stake_ns: Option<u64>,
    /// The stake as a part of [`Findings::examined_ns`].
    pub percent: Option<f64>,
    /// The calls, kernels, gaps or steps behind it.
    pub count: u64,
    pub bytes: Option<u128>,
    /// The full name of the call, kernel or rank that is most to blame.
    pub subject: Option<String>,
    /// The range path of the example.
    pub range: Option<String>,
    /// When the costliest example begins, in trace time.
    pub example_ns: Option<u64>,
    /// How long it lasts, where that is known.
    pub example_length_ns: Option<u64>,
    pub evidence: String,
    pub advice: &'static str,
}

/// Checks that the trace lacks the data for.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub ids: &'static [&'static str],
    /// The checks in words.
    pub what: &'static str,
    pub why: &'static str,
}

#[derive(Clone, Debug)]
pub struct Findings {
    /// Failures first, then by stake.
    pub all: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    /// The length of the loop.
    pub examined_ns: u64,
    /// The loop's steps, if it has any.
    pub steps: usize,
    /// Without steps: the length and start of a long wait that did not recur.
    pub set_up: Option<(u64, u64)>,
    /// When the loop ran. `None` if no kernel did.
    pub during: Option<Range<u64>>,
    /// The loop's idle time apart from that wait, if it is much.
    idle_ns: Option<u64>,
    /// Whether the trace has kernels that a filter may have left out.
    is_filtered: bool,
    lacks_kernels: bool,
}

impl Findings {
    /// `steps` are those that [`super::steps::find`] gives for the window.
    pub fn of(trace: &Trace, window: Window, steps: &[Series]) -> Result<Self> {
        let scope = Scope::new(trace, window, steps);
        let sweep = sweep::sweep(trace, &scope)?;
        let case = Case { trace, scope: &scope, sweep: &sweep, steps };
        let mut all = Vec::new();
        for rule in rules::ALL {
            all.extend(rule(&case)?);
        }
        for finding in &mut all {
            finding.percent = finding.stake_ns.map(|stake_ns| case.percent(stake_ns));
        }
        all.retain(|finding| finding.stake_ns.is_none_or(|stake_ns| case.matters(stake_ns)));
        all.sort_by_key(|finding| (finding.id != rules::FAILED_CALL, Reverse(finding.stake_ns)));
        let mut unchecked = lacks(trace, &sweep);
        let members: usize = sweep.ledger.weights.iter().map(|weight| weight.gpus).sum();
        if members == 1 && all.iter().any(|finding| finding.id == "exposed-communication") {
            unchecked.push(Unchecked { ids: &["straggler"], what: "stragglers", why: "only one rank" });
        }
        let set_up = sweep.ledger.longest_set_up().filter(|&(ns, _)| case.percent(ns) >= MIN_SET_UP_PERCENT);
        let idle_ns = sweep.idle_ns.saturating_sub(set_up.map_or(0, |(length_ns, _)| length_ns));
        Ok(Self {
            all,
            unchecked,
            set_up,
            during: sweep.during.clone(),
            idle_ns: Some(idle_ns).filter(|&ns| case.matters(ns) && case.percent(ns) >= MIN_IDLE_PERCENT),
            is_filtered: trace.filter().skips_rows() && trace.row_count(Kernel::TABLE) > 0,
            lacks_kernels: trace.lacks_kernels(window),
            examined_ns: sweep.examined_ns,
            steps: scope.parts.iter().map(|part| part.steady_steps).max().unwrap_or(0),
        })
    }

    /// Where they were looked for; empty if no kernel ran.
    pub fn extent(&self) -> String {
        let length = duration(self.examined_ns);
        match (self.examined_ns, self.steps) {
            (0, _) => String::new(),
            (_, 0) => format!(" in the {length} from the first kernel to the last"),
            (_, steps) => {
                format!(" in the {length} of {}", counted(steps as u64, "steady step", "steady steps"))
            }
        }
    }

    /// What was left out, and what could not be checked.
    pub fn caveats(&self) -> impl Iterator<Item = String> + use<> {
        let set_up = self.set_up.map(|(length_ns, at_ns)| {
            format!("One wait of {} is taken for set-up: --since={}", duration(length_ns), moment(at_ns))
        });
        let lacks: Vec<_> =
            self.unchecked.iter().map(|lack| format!("{} ({})", lack.what, lack.why)).collect();
        set_up.into_iter().chain((!lacks.is_empty()).then(|| format!("Not checked: {}.", lacks.join("; "))))
    }

    /// What people read when there is no finding.
    pub fn all_clear(&self) -> String {
        match (self.examined_ns, self.idle_ns) {
            _ if self.lacks_kernels => {
                "No findings: time is not judged while a capture filter leaves kernels out.".into()
            }
            (0, _) if self.is_filtered => "No findings: no kernels match the filters.".into(),
            (0, _) => "No findings: there are no timed kernels to judge.".into(),
            (examined_ns, Some(idle_ns)) => format!(
                "No one cause stands out, but the GPU idles for {} of {} ({}): `roctape report idle`",
                duration(idle_ns),
                duration(examined_ns),
                percent(100.0 * idle_ns as f64 / examined_ns as f64)
            ),
            _ => format!("Nothing stands out{}.", self.extent()),
        }
    }
}

impl Finding {
    /// The evidence, and how to look at the example.
    pub fn story(&self) -> String {
        match self.example_ns {
            Some(at_ns) => {
                let place = rules::within(self.range.as_deref());
                format!("{} Example: --since={}{place}", self.evidence, moment(at_ns))
            }
            None => self.evidence.clone(),
        }
    }
}

impl Case<'_> {
    fn percent(&self, ns: u64) -> f64 {
        100.0 * ns as f64 / self.sweep.examined_ns.max(1) as f64
    }

    fn matters(&self, stake_ns: u64) -> bool {
        stake_ns >= MIN_STAKE_NS && self.percent(stake_ns) >= MIN_PERCENT
    }
}

fn lacks(trace: &Trace, sweep: &Sweep) -> Vec<Unchecked> {
    const HOST: &[&str] = &[
        "blocking-copy",
        "pageable-copy",
        "needless-sync",
        "allocation-in-loop",
        "slow-call",
        "tiny-kernels",
        "host-bound",
    ];
    let lack = |is_lacking: bool, ids, what, why| is_lacking.then_some(Unchecked { ids, what, why });
    if !KERNELS.is_traced(trace) {
        let why = "kernels were not recorded";
        return vec![Unchecked { ids: &rules::IDS[1..], what: "all but failed calls", why }];
    }
    let has_calls = CALLS.is_traced(trace) && trace.row_count(Call::TABLE) > 0;
    let (has_kernels, has_links) = (sweep.examined_ns > 0, has_calls && sweep.seen.launches);
    let has_results = trace.processes().iter().any(|process| !process.is_imported());
    let host = "the host's part";
    [
        lack(!has_calls, HOST, host, "no HIP calls"),
        lack(has_calls && has_kernels && !has_links, HOST, host, "no launch times"),
        lack(trace.processes().iter().any(sweep::is_gappy), HOST, "idle time", "events were dropped"),
        lack(has_links && sweep.has_unjudged_copies, &HOST[1..2], "pageable copies", "pinning unknown"),
        lack(!has_calls || !has_results, &rules::IDS[..1], "failed calls", "no statuses"),
        lack(has_kernels && !sweep.seen.grids, &["small-grid"], "small grids", "no grids or CU count"),
        lack(has_kernels && !sweep.seen.scratch, &["scratch-use"], "scratch", "no sizes"),
    ]
    .into_iter()
    .flatten()
    .collect()
}
