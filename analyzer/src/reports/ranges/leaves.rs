//! The range tree with kernels as its leaves.

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, UntimedKernel};

use super::paths::Paths;
use super::{Work, is_launched_in, launches, warn_of_kernels};
use crate::model::{Batch, Result, Trace, Window};
use crate::reports::KERNELS;
use crate::reports::tally::Merge;
use crate::table::Report;
use crate::units::counted;

/// Where a kernel was launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Launcher {
    /// The innermost push/pop range, by its position among the nodes.
    Range(usize),
    NoRange,
    /// The kernel is linked to no call.
    Unknown,
}

#[derive(Default)]
pub(crate) struct Leaves {
    /// Without GPU work.
    pub paths: Paths,
    /// By launcher, process and symbol.
    pub work: hashbrown::HashMap<(Launcher, usize, u64), Work>,
}

impl Leaves {
    /// Of the kernels that were launched in the window, as in [`super::range_tree`].
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        let mut all = Self { paths: Paths::of_ranges(trace, window, true)?, ..Self::default() };
        let scan = launches(trace, window).columns(&["symbol"]);
        for part in scan.fold(Self::default, |leaves, batch| leaves.add(batch, window))? {
            all.merge(part);
        }
        Ok(all)
    }

    /// A report without rows, for its warnings and what it says of having none.
    pub fn caveats<'t>(&self, trace: &'t Trace, window: Window) -> Report<'t> {
        let mut report = KERNELS.explain(Report::new::<()>(trace, Vec::new(), Vec::new()), trace, window);
        if !self.paths.nodes.is_empty() {
            warn_of_kernels(&mut report, trace, self.paths.unlinked);
        }
        if let untimed @ 1.. = trace.row_count(UntimedKernel::TABLE) {
            let kernels = counted(untimed, "kernel was", "kernels were");
            report.own_warnings.push(format!("{kernels} recorded without times: left out"));
        }
        report
    }

    fn add(&mut self, batch: &Batch, window: Window) {
        let mut known = vec![None; batch.texts.len()];
        for kernel in batch.rows::<Kernel>().filter(|kernel| is_launched_in(batch, kernel, window)) {
            let launcher = match (kernel.range, kernel.call) {
                (Some(path), _) => Launcher::Range(self.paths.pushed(&batch.texts, path, &mut known)),
                (None, Some(_)) => Launcher::NoRange,
                (None, None) => Launcher::Unknown,
            };
            self.paths.unlinked += u64::from(launcher == Launcher::Unknown);
            let work = self.work.entry((launcher, batch.process.index, kernel.symbol)).or_default();
            work.merge(Work::of(kernel.duration_ns));
        }
    }
}

impl Merge for Leaves {
    fn merge(&mut self, other: Self) {
        let moved = self.paths.absorb(other.paths);
        for ((mut launcher, process, symbol), work) in other.work {
            if let Launcher::Range(at) = &mut launcher {
                *at = moved[*at];
            }
            self.work.entry((launcher, process, symbol)).or_default().merge(work);
        }
    }
}
