//! rocprofv3's CSV files, column for column as version 1.0.0 writes them: a set for each process.

mod agents;
mod correlations;
mod counters;
mod events;
mod ids;
mod ordered;
mod samples;
mod sheet;
mod stats;
mod summary;
mod topic;

use std::collections::HashSet;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Counter, UntimedKernel};

use self::correlations::Correlations;
pub use self::ids::{AgentIndex, Streams};
use self::sheet::Prefix;
pub use self::stats::Statistics;
pub use self::summary::Summary;
use super::{Folder, Format, Result, Warnings, Writer, left_out};
use crate::model::{Process, Scan, Trace, Window};

pub(super) const FORMAT: Format = Format {
    name: "csv",
    about: "A folder of rocprofv3's CSV files and statistics",
    writer: Writer::Folder(write),
};

/// What rocprofv3's flags can change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub mangled: bool,
    pub agents: AgentIndex,
    pub without_stats: bool,
}

/// What one set of files holds.
pub struct Part<'t> {
    pub trace: &'t Trace,
    pub process: &'t Process,
    pub window: Window,
    pub style: Style,
    pub streams: Streams,
}

/// Writes `PID_kernel_trace.csv` and the rest into a folder.
fn write(trace: &Trace, window: Window, folder: &Folder) -> Result<Warnings> {
    let mut taken = HashSet::new();
    for process in trace.processes() {
        // Processes on different hosts, or before and after an exec, can have the same id.
        let pid = process.pid().map_or("out".into(), |pid| pid.to_string());
        let numbered = |number| if number == 1 { pid.clone() } else { format!("{pid}-{number}") };
        let prefix = (1..).map(numbered).find(|prefix| taken.insert(prefix.clone())).expect("one is free");
        let part =
            Part { trace, process, window, style: Style::default(), streams: Streams::of(trace, process)? };
        part.write(folder, &format!("{prefix}_"))?;
    }
    let has_no_place = trace.row_count(UntimedKernel::TABLE) > 0 && trace.row_count(Counter::TABLE) == 0;
    let warning = "kernels without times are left out: rocprofv3's files have no place for them";
    let others = left_out::warnings(trace, &[left_out::READINGS]);
    Ok(has_no_place.then(|| warning.into()).into_iter().chain(others).collect())
}

impl<'t> Part<'t> {
    /// Writes `kernel_trace.csv` and the rest, each after the prefix. A file that would have no rows is left out.
    pub fn write(&self, folder: &Folder, prefix: &str) -> Result<Statistics> {
        let prefix = Prefix(folder, prefix);
        let correlations = Correlations::of(self)?;
        let statistics = events::write(self, &correlations, Some(prefix))?;
        counters::write(self, &correlations, prefix)?;
        samples::write(self, &correlations, prefix)?;
        agents::write(self.process, prefix)?;
        if !self.style.without_stats {
            statistics.write(prefix)?;
        }
        Ok(statistics)
    }

    /// What [`Self::write`] returns, without the files.
    pub fn statistics(&self) -> Result<Statistics> {
        events::write(self, &Correlations::of(self)?, None)
    }

    fn scan<R: Row>(&self) -> Scan<'t> {
        self.trace.events(R::TABLE, self.window).of_process(self.process)
    }
}
