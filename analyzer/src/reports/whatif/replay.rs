//! One pass over a trace, process by process, for several scenarios at once.

use std::cmp::Reverse;

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::events::{self, Step, Work};
use super::host::Host;
use super::moment::{Moment, SCENARIOS};
use super::{Assumed, Outcome};
use crate::model::{Process, Result, Trace, Window};

/// Where some processes end.
#[derive(Default)]
struct Ending {
    replayed: Moment,
    /// If all the kernel time that was saved came off the run.
    naive: Moment,
}

impl Ending {
    fn of_all<'a>(endings: impl Iterator<Item = &'a Self>) -> Self {
        endings.fold(Self::default(), |mut all, ending| {
            all.replayed.join(&ending.replayed);
            all.naive.join(&ending.naive);
            all
        })
    }
}

/// Fills in at most [`SCENARIOS`] outcomes.
pub(super) fn run(trace: &Trace, window: Window, outcomes: &mut [Outcome]) -> Result<Assumed> {
    let users = trace.processes().iter().filter(|process| process.row_count(Kernel::TABLE) > 0);
    let life = |process: &Process| {
        Some(<[u64; 2]>::from(process.event_times()?).map(|at| events::time_ns(process, at)))
    };
    let mut users: Vec<_> = users.filter_map(|process| Some((life(process)?, process))).collect();
    users.sort_by_key(|&(life, _)| life);
    let (mut endings, mut assumed) = (Vec::<Ending>::new(), Assumed::default());
    for ([first_ns, last_ns], process) in users {
        let mut changes =
            Changes { process, outcomes, factors: Default::default(), saved_ns: [0; SCENARIOS] };
        let (end, own) = replay(trace, window, &mut changes)?;
        assumed.add(own);
        // A process that starts after others have ended was started by a script that waited for them.
        let before = Ending::of_all(endings.iter().filter(|other| other.replayed.recorded_ns <= first_ns));
        endings.push(Ending {
            replayed: before.replayed.then(last_ns).sooner_by(end.gains_ns()),
            naive: before.naive.then(last_ns).sooner_by(changes.saved_ns),
        });
    }
    let Ending { replayed, naive } = Ending::of_all(endings.iter());
    for (at, outcome) in outcomes.iter_mut().enumerate() {
        (outcome.gain_ns, outcome.naive_gain_ns) = (replayed.gains_ns()[at], naive.gains_ns()[at]);
    }
    Ok(assumed)
}

fn replay(trace: &Trace, window: Window, changes: &mut Changes) -> Result<(Moment, Assumed)> {
    let mut host = Host::new();
    for step in events::steps(trace, changes.process)? {
        match step? {
            Step::Call(call) => host.call(call),
            Step::Return { thread, end_ns } => host.returned(thread, end_ns),
            Step::Work(work, Reverse(is_kept)) => host.work(&work, |end| {
                if is_kept && window.contains(work.start_ns as u64) {
                    changes.apply(&work, end);
                }
            }),
        }
    }
    Ok(host.finish())
}

/// What the scenarios do to one process's kernels.
struct Changes<'a> {
    process: &'a Process,
    outcomes: &'a mut [Outcome],
    /// By symbol: each scenario that changes it, and the factor.
    factors: hashbrown::HashMap<u64, Vec<(usize, f64)>>,
    saved_ns: [i64; SCENARIOS],
}

impl Changes<'_> {
    fn apply(&mut self, work: &Work, end: &mut Moment) {
        let Some(symbol) = work.symbol else { return };
        let factors = self.factors.entry(symbol).or_insert_with(|| {
            let name = self.process.kernel_name(symbol);
            let factor = |(at, outcome): (usize, &Outcome)| Some((at, outcome.scenario.factor_of(&name)?));
            self.outcomes.iter().enumerate().filter_map(factor).collect()
        });
        let duration_ns = work.end_ns - work.start_ns;
        for &(at, factor) in factors.iter() {
            let saved_ns = (duration_ns as f64 - duration_ns as f64 / factor).round() as i64;
            end.replayed_ns[at] = end.replayed_ns[at].saturating_sub(saved_ns);
            self.saved_ns[at] = self.saved_ns[at].saturating_add(saved_ns);
            self.outcomes[at].calls += 1;
            self.outcomes[at].kernel_ns += duration_ns as u128;
        }
    }
}
