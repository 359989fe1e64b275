//! One moment's figures, as text of any size or as JSON.

use std::fmt::Write;
use std::path::PathBuf;

use roctape_analyzer::model::{Process, Trace};
use roctape_analyzer::names::{printable, wrap};
use roctape_analyzer::table::{Column, Field, Format, Report, Row, Screen, Shown, Unit};
use roctape_analyzer::units::duration;

use super::history::GpuRow;
use super::steps::StepRow;

pub const SPARK_WIDTH: usize = 20;
/// In a frame that need not fit a screen.
const PRINTED_KERNELS: usize = 10;

#[derive(Clone)]
pub struct ProcessRow {
    pub program: Option<String>,
    pub pid: u64,
    pub rank: Option<u64>,
    pub state: &'static str,
    pub events_per_second: Option<u64>,
    pub dropped: Option<u64>,
    pub unfinished_kernels: Option<u64>,
    pub files: Vec<PathBuf>,
}

impl ProcessRow {
    /// By its files, since its trace has the id that it has in its own container.
    pub fn is_of(&self, process: &Process) -> bool {
        process.file.paths().any(|path| self.files.iter().any(|file| file == path))
    }
}

#[derive(Default)]
pub struct Frame {
    pub processes: Vec<ProcessRow>,
    pub gpus: Vec<GpuRow>,
    pub steps: Vec<StepRow>,
    pub kernel_columns: Vec<Column>,
    /// The longest in all first.
    pub kernels: Vec<Row>,
    pub interval_ns: u64,
    /// How far back the kernels reach.
    pub recent_ns: u64,
    /// Whether `--keep` has let earlier events go.
    pub lacks_beginning: bool,
    pub notes: Vec<String>,
}

impl Frame {
    /// With a `height`, the tables give up rows to fit it.
    pub fn text(&self, screen: Screen, height: Option<usize>) -> anyhow::Result<String> {
        let keys = if height.is_some() { ". q quits" } else { "" };
        let mut text = format!("roctape top, every {}{keys}\n", duration(self.interval_ns));
        for line in self.notes.iter().flat_map(|note| wrap(&printable(note), screen.width)) {
            writeln!(text, "{line}")?;
        }
        let table = |mut report: Report, limit: Option<usize>| {
            report.arrange(None, limit)?;
            written(report, Format::Table, screen)
        };
        let limit = height.map(|height| (height.saturating_sub(14) / 4).max(2));
        write!(text, "\n{}", table(self.processes(), limit)?)?;
        // GPUs are what the user came for.
        if !self.gpus.is_empty() {
            write!(text, "\n{}", table(self.gpus(), limit.map(|limit| 2 * limit))?)?;
        }
        if !self.steps.is_empty() {
            write!(text, "\n{}", table(self.steps(), limit)?)?;
        }
        let recent = duration(self.recent_ns);
        match self.recent_ns {
            0 if self.lacks_beginning => writeln!(text, "\nNo kernel is left in what is kept.")?,
            0 => writeln!(text, "\nNo kernel has been recorded yet.")?,
            _ if self.kernels.is_empty() => writeln!(text, "\nNo kernel was recorded in the last {recent}.")?,
            _ => {
                writeln!(text, "\nKernels of the last {recent}:")?;
                let room = height.map(|height| height.saturating_sub(text.lines().count() + 2).max(1));
                text += &table(self.kernels(), room.or(Some(PRINTED_KERNELS)))?;
            }
        }
        Ok(text)
    }

    /// One line, with each table as `--format json` has it.
    pub fn json(&self, screen: Screen) -> anyhow::Result<String> {
        let mut processes = self.processes();
        processes.own_warnings.clone_from(&self.notes);
        let tables = [
            ("processes", processes),
            ("gpus", self.gpus()),
            ("steps", self.steps()),
            ("kernels", self.kernels()),
        ];
        let mut line = format!("{{\"interval_ns\": {}, \"recent_ns\": {}", self.interval_ns, self.recent_ns);
        for (name, report) in tables {
            write!(line, ", \"{name}\": {}", written(report, Format::Json, screen)?.replace('\n', ""))?;
        }
        Ok(line + "}")
    }

    fn processes(&self) -> Report<'static> {
        let new = Field::<ProcessRow>::new;
        let fields = vec![
            new("program", "Program", Unit::Name, |row| row.program.clone().into()),
            new("pid", "PID", Unit::Id, |row| row.pid.into()),
            new("rank", "Rank", Unit::Id, |row| row.rank.into()).shown(self.rank_shown()),
            new("state", "State", Unit::Text, |row| row.state.into()),
            new("events_per_second", "Events/s", Unit::Count, |row| row.events_per_second.into()),
            new("dropped", "Dropped", Unit::Count, |row| row.dropped.into()),
            new("unfinished_kernels", "In flight", Unit::Count, |row| row.unfinished_kernels.into())
                .shown(Shown::IfRoom),
        ];
        Report::new(Trace::none(), fields, self.processes.clone())
    }

    fn has_ranks(&self) -> bool {
        self.processes.iter().any(|row| row.rank.is_some())
    }

    fn rank_shown(&self) -> Shown {
        if self.has_ranks() { Shown::Always } else { Shown::ToPrograms }
    }

    fn gpus(&self) -> Report<'static> {
        let new = Field::<GpuRow>::new;
        let fields = vec![
            new("name", "GPU", Unit::Name, |row| row.name.as_str().into()),
            new("busy_percent", "Busy", Unit::Percent, |row| row.percents.last().copied().flatten().into()),
            new("history", "History", Unit::Text, |row| {
                sparkline(row.percents.iter().map(|percent| Some((*percent)? / 100.0))).into()
            })
            .shown(Shown::ToPeople),
        ];
        Report::new(Trace::none(), fields, self.gpus.clone())
    }

    fn steps(&self) -> Report<'static> {
        let new = Field::<StepRow>::new;
        let needs_pid = self.processes.len() > 1 && !self.has_ranks();
        let fields = vec![
            new("name", "Step", Unit::Name, |row| row.name.as_str().into()),
            new("pid", "PID", Unit::Id, |row| row.pid.into()).shown(if needs_pid {
                Shown::Always
            } else {
                Shown::ToPrograms
            }),
            new("rank", "Rank", Unit::Id, |row| row.rank.into()).shown(self.rank_shown()),
            new("steps", "Steps", Unit::Count, |row| row.count.into()).shown(Shown::IfRoom),
            new("latest_ns", "Latest", Unit::Duration, |row| row.latest_ns.into()),
            new("median_ns", "Median", Unit::Duration, |row| row.median_ns.into()),
            new("max_ns", "Max", Unit::Duration, |row| row.max_ns.into()).shown(Shown::IfRoom),
            new("history", "History", Unit::Text, |row| {
                sparkline(row.peaks_ns.iter().map(|&ns| Some(ns as f64 / row.max_ns.max(1) as f64))).into()
            })
            .shown(Shown::ToPeople),
        ];
        Report::new(Trace::none(), fields, self.steps.clone())
    }

    fn kernels(&self) -> Report<'_> {
        Report::from_rows(Trace::none(), self.kernel_columns.clone(), self.kernels.iter().cloned().map(Ok))
    }
}

fn written(mut report: Report, format: Format, screen: Screen) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    report.write(format, screen, &mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}

/// Of shares from 0 to 1. A dot stands for one that is unknown, so that it does not pass for 0.
fn sparkline(shares: impl Iterator<Item = Option<f64>>) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    shares.map(|share| share.map_or('·', |share| BARS[((share * 7.0).round() as usize).min(7)])).collect()
}
