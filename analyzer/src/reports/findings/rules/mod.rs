//! The rules. Each turns one cause, or another analysis's result, into a finding.

mod calls;
mod failures;
mod job;
mod kernels;
mod machine;

use roctape_collector::format::tables::{Call, Kernel, Transfer};
use roctape_collector::format::{Row, TextId};

use super::Finding;
use super::ledger::{Bill, Cause, Site};
use super::scope::Scope;
use super::sweep::Sweep;
use crate::model::{Batch, Result, Trace, Window};
use crate::names::{clip, printable, shorten};
use crate::reports::steps::Series;

const NAME_WIDTH: usize = 40;
const PATH_SEPARATOR: &str = " > ";

pub(super) const FAILED_CALL: &str = "failed-call";

pub(super) const IDS: &[&str] = &[
    FAILED_CALL,
    "blocking-copy",
    "pageable-copy",
    "needless-sync",
    "allocation-in-loop",
    "slow-call",
    "tiny-kernels",
    "host-bound",
    "kernel-gaps",
    "idle-gpu",
    "small-grid",
    "scratch-use",
    "exposed-communication",
    "straggler",
    "slow-steps",
    "throttling",
];

type Rule = fn(&Case) -> Result<Vec<Finding>>;

pub(super) const ALL: &[Rule] = &[
    failures::failed_calls,
    calls::blocking_copies,
    calls::pageable_copies,
    calls::needless_syncs,
    calls::allocations,
    calls::slow_calls,
    kernels::tiny_kernels,
    kernels::kernel_gaps,
    kernels::host_bound,
    kernels::unexplained_gaps,
    kernels::small_grids,
    kernels::scratch,
    job::communication,
    job::slow_steps,
    machine::throttling,
];

/// What the rules judge by.
pub(super) struct Case<'a> {
    pub trace: &'a Trace,
    pub scope: &'a Scope,
    pub sweep: &'a Sweep,
    pub steps: &'a [Series],
}

/// A cause's charges, and its costliest example as the trace has it.
struct Evidence {
    bill: Bill,
    range: Option<String>,
    kernel: Option<Kernel>,
}

/// What a finding says, whatever the trace.
struct Wording {
    id: &'static str,
    title: &'static str,
    advice: &'static str,
}

impl Wording {
    fn finding(&self, evidence: String) -> Finding {
        Finding { id: self.id, title: self.title, advice: self.advice, evidence, ..Finding::default() }
    }
}

impl Case<'_> {
    /// When the loop ran, if any kernel did.
    fn window(&self) -> Option<Window> {
        self.sweep.during.as_ref().map(|during| Window { since_ns: during.start, until_ns: during.end })
    }

    /// The finding for a cause, if it has cost enough.
    fn charged(
        &self,
        cause: Cause,
        wording: Wording,
        tell: impl Fn(&Evidence) -> String,
    ) -> Result<Vec<Finding>> {
        let bill = self.sweep.ledger.bill(self.trace, cause).filter(|bill| self.matters(bill.stake_ns));
        let Some(evidence) = bill.map(|bill| self.look_up(bill)).transpose()? else { return Ok(Vec::new()) };
        let Evidence { bill, range, .. } = &evidence;
        Ok(vec![Finding {
            stake_ns: Some(bill.stake_ns),
            count: bill.all.count,
            bytes: (bill.all.bytes > 0).then_some(bill.all.bytes),
            subject: (bill.top_site != Site::Copy).then(|| bill.top_name.clone()),
            range: range.clone(),
            example_ns: Some(bill.top.since_ns),
            example_length_ns: Some(bill.top.worst_ns),
            ..wording.finding(tell(&evidence))
        }])
    }

    /// The sweep carries no texts, since reading one segment again costs less.
    fn look_up(&self, bill: Bill) -> Result<Evidence> {
        let at_ns = bill.top.worst_at_ns;
        let scan = |table| {
            let scan = self.trace.scan(table).all_columns().unfiltered();
            let moment = Window { since_ns: at_ns, until_ns: at_ns.saturating_add(1) };
            scan.starting_in(moment).of_process(&self.trace.processes()[bill.top_process])
        };
        let (mut range, mut kernel) = (None, None);
        match bill.top_site {
            Site::Call(operation) => scan(Call::TABLE).for_each(|batch| {
                if let Some(call) = batch.rows::<Call>().find(|call| call.operation == operation) {
                    range = range_path(batch, call.range);
                }
            }),
            Site::Kernel(symbol) => scan(Kernel::TABLE).for_each(|batch| {
                if let Some(row) = batch.rows::<Kernel>().find(|row| row.symbol == symbol) {
                    (range, kernel) = (range_path(batch, row.range), Some(row));
                }
            }),
            Site::Copy => scan(Transfer::TABLE).for_each(|batch| {
                if let Some(copy) = batch.rows::<Transfer>().next() {
                    range = range_path(batch, copy.range);
                }
            }),
        }?;
        Ok(Evidence { bill, range, kernel })
    }
}

impl Evidence {
    /// The top call or kernel.
    fn place(&self) -> String {
        label(&self.bill.top_name)
    }

    /// How much of the stake is the top site's.
    fn portion(&self) -> String {
        match self.bill.top_percent {
            99.5.. => "all".into(),
            50.0.. => "mostly".into(),
            ..10.0 => "for example".into(),
            share => format!("{share:.0}% of the loss"),
        }
    }
}

fn label(name: &str) -> String {
    shorten(name, NAME_WIDTH)
}

/// ` in "optimizer > clip"`: the innermost ranges that fit, and at least one.
pub(super) fn within(range: Option<&str>) -> String {
    let Some(path) = range.map(printable) else { return String::new() };
    // PyTorch's operators call one another, and the user wrote the outermost.
    let operator = path.find("aten::").and_then(|at| Some(at + path[at..].find(PATH_SEPARATOR)?));
    let path = &path[..operator.unwrap_or(path.len())];
    let starts = || [0].into_iter().chain(path.match_indices(PATH_SEPARATOR).map(|(at, gap)| at + gap.len()));
    let start = starts().find(|at| path.len() - at <= NAME_WIDTH).or(starts().last()).unwrap_or(0);
    format!(" in \"{}\"", clip(&path[start..], NAME_WIDTH))
}

/// Outermost first.
fn range_path(batch: &Batch, innermost: Option<TextId>) -> Option<String> {
    let names = batch.texts.path(innermost);
    (!names.is_empty()).then(|| names.join(PATH_SEPARATOR))
}
