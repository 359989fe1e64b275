//! Which kernels are faster in each scenario, and by how much.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use regex::Regex;
use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::moment::SCENARIOS;
use crate::model::{Error, Result, Trace, Window};
use crate::names::printable;
use crate::reports::stats::Stats;
use crate::reports::tally;

const DEFAULT_FACTOR: f64 = 2.0;
const FACTORS: RangeInclusive<f64> = 1e-3..=1e9;

/// Kernels with the pattern in their names run `factor` times as fast.
#[derive(Clone, Debug)]
pub struct Speedup {
    pattern: Regex,
    factor: f64,
}

impl FromStr for Speedup {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::Unmet(format!("--speedup `{}`: {why}", printable(text)));
        let (pattern, factor) =
            text.rsplit_once('=').ok_or_else(|| refuse("expected REGEX=FACTOR, such as 'gemm=2'"))?;
        let factor = factor.trim().trim_end_matches(['x', '×']).parse().ok();
        let factor = factor.filter(|factor| FACTORS.contains(factor)).ok_or_else(|| {
            refuse("the factor must be a number from 0.001 to 1e9, such as 2 for twice as fast")
        })?;
        // The last line of the library's message names the fault; the others draw where it is.
        let pattern = Regex::new(pattern).map_err(|error| {
            let message = error.to_string();
            refuse(message.lines().last().unwrap_or_default().trim_start_matches("error: "))
        })?;
        Ok(Self { pattern, factor })
    }
}

/// The kernels that a scenario changes.
#[derive(Clone, Debug)]
pub enum Scenario {
    /// Those of this name, at twice the speed.
    Kernel(String),
    /// All, at twice the speed.
    AllKernels,
    One(Speedup),
    /// A kernel gets the first that it matches.
    Together(Vec<Speedup>),
}

impl Scenario {
    pub fn name(&self) -> &str {
        match self {
            Self::Kernel(name) => name,
            Self::AllKernels => "(all kernels)",
            Self::One(speedup) => speedup.pattern.as_str(),
            Self::Together(_) => "(all together)",
        }
    }

    /// `None` if it has several.
    pub fn factor(&self) -> Option<f64> {
        match self {
            Self::Kernel(_) | Self::AllKernels => Some(DEFAULT_FACTOR),
            Self::One(speedup) => Some(speedup.factor),
            Self::Together(_) => None,
        }
    }

    pub(super) fn factor_of(&self, kernel: &str) -> Option<f64> {
        let factor = |speedup: &Speedup| speedup.pattern.is_match(kernel).then_some(speedup.factor);
        match self {
            Self::Kernel(name) => (name == kernel).then_some(DEFAULT_FACTOR),
            Self::AllKernels => Some(DEFAULT_FACTOR),
            Self::One(speedup) => factor(speedup),
            Self::Together(speedups) => speedups.iter().find_map(factor),
        }
    }
}

/// The speed-ups apart and together. Without any, as many of the top kernels as one replay carries.
pub(super) fn choose(trace: &Trace, window: Window, speedups: &[Speedup]) -> Result<Vec<Scenario>> {
    let by_name = time_by_name(trace, window)?;
    let matches_none = |speedup: &&Speedup| !by_name.keys().any(|name| speedup.pattern.is_match(name));
    if let Some(idle) = speedups.iter().find(matches_none) {
        let pattern = printable(idle.pattern.as_str());
        return Err(Error::Unmet(format!(
            "no kernel's name matches `{pattern}`: `roctape report kernels` lists them"
        )));
    }
    let (all, each): (_, Vec<_>) = if speedups.is_empty() {
        let mut top: Vec<_> =
            by_name.into_iter().map(|(name, stats)| (Reverse(stats.total_ns), name)).collect();
        top.sort_unstable();
        top.truncate(SCENARIOS - 1);
        (Scenario::AllKernels, top.into_iter().map(|(_, name)| Scenario::Kernel(name)).collect())
    } else {
        (Scenario::Together(speedups.to_vec()), speedups.iter().cloned().map(Scenario::One).collect())
    };
    Ok((each.len() > 1).then_some(all).into_iter().chain(each).collect())
}

fn time_by_name(trace: &Trace, window: Window) -> Result<HashMap<String, Stats>> {
    tally::by_name::<Stats>(
        trace,
        &trace.scan(Kernel::TABLE).columns(&["symbol", "duration_ns"]).starting_in(window).named(),
        |process, symbol| process.kernel_name(symbol).into(),
        |slots, batch| {
            let kernels = batch.column("symbol").zip(batch.column("duration_ns"));
            kernels.for_each(|(symbol, duration_ns)| slots.of(symbol).add(duration_ns));
        },
    )
}
