//! Kernels that were already queued when tracing began, and so are no step's work.

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::Series;
use crate::model::{Process, Result, Trace};

/// A process's kernels without a launch that start before any kernel with one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backlog {
    /// By the process's clock.
    until_ns: u64,
}

impl Backlog {
    /// Empty if no launch is known.
    pub(super) fn find(trace: &Trace, process: &Process) -> Result<Self> {
        let scan = trace.scan(Kernel::TABLE).of_process(process).unfiltered();
        let firsts = scan.columns(&["start_ns", "launch_ns"]).fold(Option::default, |first_ns, batch| {
            let linked = batch.rows::<Kernel>().filter(|kernel| kernel.launch_ns.is_some());
            *first_ns = linked.map(|kernel| kernel.start_ns).chain(*first_ns).min();
        })?;
        Ok(Self { until_ns: firsts.into_iter().flatten().min().unwrap_or(0) })
    }

    pub fn of(all: &[Series], process: &Process) -> Self {
        all.iter()
            .find(|series| series.process == process.index)
            .map(|series| series.backlog)
            .unwrap_or_default()
    }

    #[inline]
    pub fn has(self, kernel: &Kernel) -> bool {
        kernel.start_ns < self.until_ns && kernel.launch_ns.is_none()
    }
}
