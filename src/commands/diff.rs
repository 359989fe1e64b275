//! `roctape diff`: whether a change helped, and a gate for CI.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use roctape_analyzer::diff::{By, Diff, Gate, Options, Run};
use roctape_analyzer::model::{RangeName, Window};
use roctape_analyzer::names::printable;
use roctape_analyzer::units::parse_duration;

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces};
use super::rows::RowArgs;

/// Compare two runs, or two sets of runs, and tell change from noise
#[derive(clap::Args)]
#[command(override_usage = "roctape diff <BEFORE> <AFTER> [OPTIONS]\n       \
                            roctape diff --before <RUN>... --after <RUN>... [OPTIONS]")]
pub struct Args {
    /// The trace before the change and the one after it, each a folder or a file
    #[arg(value_name = "BEFORE AFTER", conflicts_with_all = ["before", "after"])]
    pair: Vec<PathBuf>,
    /// Several runs before the change: each path is one run
    #[arg(long, value_name = "RUN", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// Several runs after it
    #[arg(long, value_name = "RUN", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    /// Exit 1 on a slowdown beyond both this and noise, such as 5%; exit 2 if that cannot be told
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_over: Option<f64>,
    /// Compare only these, and show every row
    #[arg(long, value_name = "WHAT", ignore_case = true, value_parser = ["kernel", "range", "step"])]
    by: Option<String>,
    /// The range that is one step: its name, or a regex for all of it. By default steps are found
    #[arg(long, value_name = "NAME")]
    step: Option<RangeName>,
    /// Start at this time after each run's first event, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    since: Option<u64>,
    /// Stop at this time after each run's first event
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    until: Option<u64>,
    /// Only this window of each run; or two, such as 1,2, for before and after
    #[arg(long, value_name = "N[,N]", value_delimiter = ',')]
    window: Vec<u64>,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

/// The sign is required, as 0.05 could mean 5%.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or("write a percentage with its sign, such as 5%")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let diff = args.compare(&FromDisk)?;
    // A reader that leaves early must not turn a failure into a pass.
    match (args.rows.print_diff(&diff), diff.gate()) {
        (_, Some(Gate::Undecided(why))) => bail!("cannot check --fail-over: {}", printable(&why)),
        (Err(error), Some(Gate::Failed)) => {
            eprintln!("roctape: {error:#}");
            Ok(ExitCode::FAILURE)
        }
        (Ok(()), Some(Gate::Failed)) => Ok(ExitCode::FAILURE),
        (printed, _) => printed.map(|()| ExitCode::SUCCESS),
    }
}

impl Args {
    pub fn compare(&self, traces: &dyn Traces) -> anyhow::Result<Diff> {
        let (before, after) = match self.pair.len() {
            0 if !self.before.is_empty() => (&self.before[..], &self.after[..]),
            2 => self.pair.split_at(1),
            _ => bail!(
                "name two traces, BEFORE and AFTER; for several runs a side, use --before RUN… --after RUN…"
            ),
        };
        ensure!(self.window.len() <= 2, "--window takes one number, or one for each side");
        let ((before, window), (after, _)) =
            (self.open(before, self.window.first(), traces)?, self.open(after, self.window.last(), traces)?);
        let by = self.by.as_ref().map(|word| match &*word.to_lowercase() {
            "range" => By::Range,
            "step" => By::Step,
            _ => By::Kernel,
        });
        let options = Options { window, step: self.step.clone(), by, fail_over_percent: self.fail_over };
        Ok(Diff::new(&before, &after, options)?)
    }

    fn open(
        &self,
        paths: &[PathBuf],
        number: Option<&u64>,
        traces: &dyn Traces,
    ) -> anyhow::Result<(Vec<Run>, Window)> {
        let (mut runs, mut window, mut seen) = (Vec::new(), Window::ALL, HashSet::new());
        for path in paths {
            let label = path.display().to_string();
            let is_new = seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
            ensure!(is_new, "{label} is named twice on one side, which would hide the noise");
            let trace;
            (trace, window) =
                TraceArgs { traces: vec![path.clone()], since: self.since, until: self.until, window: None }
                    .open_from(traces)?;
            let trace = match number {
                Some(&number) => trace.in_window(number).context(label.clone())?,
                None => trace,
            };
            runs.push(Run { trace: self.filters.apply(trace).context(label.clone())?, label });
        }
        Ok((runs, window))
    }
}
