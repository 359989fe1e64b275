//! GPU time by kernel, or by what kernels have in common.

mod grouped;
pub(super) mod shapes;
mod table;

use std::collections::HashMap;

use roctape_collector::format::tables::{Kernel, UntimedKernel};
use roctape_collector::format::{Cell, Row};

pub(crate) use grouped::kernel_distributions;
pub use grouped::{KernelsBy, kernels_by};
pub use shapes::Shape;

use super::quantiles::Quantiles;
use super::stats::{self, Stats};
use super::tally::{self, Merge};
use crate::model::{Process, Result, Trace, Window};
use crate::table::Report;

/// What is kept of durations beyond their sums.
pub(super) trait Spread: Merge + Send {
    fn add(&mut self, duration_ns: i64);
}

impl Spread for () {
    fn add(&mut self, _: i64) {}
}

impl<const EXACT: usize> Spread for Quantiles<EXACT> {
    #[inline]
    fn add(&mut self, duration_ns: i64) {
        Quantiles::add(self, duration_ns);
    }
}

#[derive(Default)]
pub(super) struct Tally<S> {
    pub stats: Stats,
    spread: S,
    /// The kernels that have no times, and are not in `stats`.
    pub untimed: u64,
}

impl<S: Spread> Tally<S> {
    #[inline(always)]
    fn add(&mut self, duration_ns: i64) {
        self.stats.add(duration_ns);
        self.spread.add(duration_ns);
    }
}

impl<S: Merge> Merge for Tally<S> {
    fn merge(&mut self, other: Self) {
        self.stats.merge(other.stats);
        self.spread.merge(other.spread);
        self.untimed += other.untimed;
    }
}

/// The sums by name alone, for summaries: no percentiles are gathered, and no kernel is classified.
pub fn kernels(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let sums = |(name, tally): (String, Tally<()>)| {
        (name, (tally.stats, table::Details { untimed: tally.untimed, ..Default::default() }))
    };
    let by_name: HashMap<_, _> = by_name(trace, window)?.into_iter().map(sums).collect();
    let whole_ns = stats::total_ns(&by_name);
    Ok(table::report(trace, window, table::sums("Kernel"), stats::groups(by_name, whole_ns)))
}

fn by_name<S: Spread>(trace: &Trace, window: Window) -> Result<HashMap<String, Tally<S>>> {
    let name = |process: &Process, symbol| process.kernel_name(symbol).into();
    let timed = trace.scan(Kernel::TABLE).columns(&["symbol", "duration_ns"]).starting_in(window).named();
    let mut by_name = tally::by_name::<Tally<S>>(trace, &timed, name, |slots, batch| {
        let symbols = batch.words(const { Kernel::TABLE.position("symbol") });
        let durations = batch.words(const { Kernel::TABLE.position("duration_ns") });
        let rows = symbols.iter().zip(durations);
        // Nearly always, no kernel is inverted or takes 4 s. Zigzag coding has the sign in the low bit.
        if durations.iter().fold(0, |all, word| all | word) & !(u64::from(u32::MAX) << 1) == 0 {
            // Told so by the cast, the compiler leaves out the checks of sign and the wide multiplication.
            rows.for_each(|(&symbol, &word)| slots.of(symbol).add(((word >> 1) as u32).into()));
        } else {
            rows.for_each(|(&symbol, &word)| slots.of(symbol).add(i64::from_word(word)));
        }
    })?;
    if window == Window::ALL {
        let untimed = trace.scan(UntimedKernel::TABLE).columns(&["symbol"]).named();
        by_name.merge(tally::by_name::<Tally<S>>(trace, &untimed, name, |slots, batch| {
            batch.column("symbol").for_each(|symbol| slots.of(symbol).untimed += 1);
        })?);
    }
    Ok(by_name)
}
