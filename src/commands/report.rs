//! `roctape report`: the overview of a trace, or one report of it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use roctape_analyzer::model::{RangeName, Trace, Window};
use roctape_analyzer::reports::{self, KINDS, Kind, Overview, Peaks, Request};
use roctape_analyzer::table::Report;

use super::rows::RowArgs;

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces, write_output};

/// Show where the time went: an overview, or statistics of one KIND
#[derive(clap::Args)]
#[command(override_usage = "roctape report [KIND] <TRACE>... [OPTIONS]", after_help = kinds_help())]
pub struct Args {
    // KIND arrives as the first of the paths: clap cannot have an optional word before a list.
    #[command(flatten)]
    trace: TraceArgs,
    /// What a row stands for; each kind's choices are listed below
    #[arg(long, value_name = "WHAT")]
    by: Option<String>,
    /// The range that is one step: its name, or a regex for all of it. By default steps are found
    #[arg(long, value_name = "NAME")]
    step: Option<RangeName>,
    /// For whatif: kernels with this regex in their names run FACTOR times as fast; repeatable
    #[arg(long, value_name = "REGEX=FACTOR")]
    speedup: Vec<String>,
    /// For the roofline: the GPU's FLOP/s, such as 383T, in place of the theoretical peak
    #[arg(long, value_name = "RATE", value_parser = |text: &str| Peaks::parse(text, "FLOP"))]
    peak_flops: Option<f64>,
    /// For the roofline: its memory's bandwidth, such as 1.3TB/s, in place of the data sheet's
    #[arg(long, value_name = "RATE", value_parser = |text: &str| Peaks::parse(text, "B"))]
    peak_bandwidth: Option<f64>,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

// Apart from `Args`, which the MCP server offers as a tool that writes nothing.
#[derive(clap::Args)]
pub struct ArgsWithOutput {
    #[command(flatten)]
    args: Args,
    /// For the roofline: also draw it, as this SVG file
    #[arg(short, long, value_name = "FILE", help_heading = None)]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output", help_heading = None)]
    force: bool,
}

/// The kinds that are not one table of a trace.
pub const OTHER_KINDS: [(&str, &str); 2] = [
    ("last", "What a dead or hung process was doing: open calls and ranges, unfinished kernels"),
    ("compile", "Static facts from Loom's compile reports, given in place of a trace"),
];

pub fn kind_names() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|kind| kind.name).chain(OTHER_KINDS.map(|(name, _)| name))
}

fn kinds_help() -> String {
    let mut help = format!("Kinds:\n  {:16}The overview, and what to look at first", "(none)");
    for kind in KINDS {
        help += &format!("\n  {:16}{}", kind.name, kind.about);
        if !kind.by.is_empty() {
            help += &format!("\n  {:18}--by {}", "", kind.by.join("|"));
        }
    }
    OTHER_KINDS.iter().fold(help, |help, (name, about)| format!("{help}\n  {name:16}{about}"))
}

/// What a report comes to, before it is sorted and cut.
pub enum Answer<'t> {
    Table(Report<'t>),
    Overview(Overview<'t>),
    /// The post-mortem of this trace, whose lists are cut as they are made.
    Last(&'t Trace),
}

pub fn run(ArgsWithOutput { mut args, output, force }: ArgsWithOutput) -> anyhow::Result<ExitCode> {
    let name = take_kind(&mut args.trace.traces)?;
    ensure!(output.is_none() || args.is_roofline(), "only `report counters --by roofline` takes --output");
    args.answer(name, &FromDisk, |answer| match answer {
        Answer::Table(mut report) => {
            let Some(path) = &output else { return args.rows.print(report) };
            let Some(picture) = report.picture.take() else {
                args.rows.print(report)?;
                bail!("{} was not written: there is nothing to draw", path.display());
            };
            write_output(path, force, |out| Ok(out.write_all(picture.as_bytes())?))?;
            args.rows.print(report)
        }
        Answer::Overview(overview) => args.rows.print_overview(overview),
        Answer::Last(trace) => args.rows.print_post_mortem(trace),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Hands `show` the report of one of the [`kind_names`], or the overview.
    pub fn answer<T>(
        &self,
        name: Option<&str>,
        traces: &dyn Traces,
        show: impl FnOnce(Answer) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let kind = KINDS.iter().find(|kind| Some(kind.name) == name);
        let request = self.request(name, kind)?;
        if name == Some("compile") {
            return show(Answer::Table(reports::compile(&self.trace.traces)?));
        }
        let (trace, window) = self.trace.open_from(traces)?;
        let (trace, request) = (self.filters.apply(trace)?, Request { window, ..request });
        show(match (kind, name) {
            (Some(kind), _) => Answer::Table((kind.make)(&trace, &request)?),
            (None, None) => Answer::Overview(Overview::of(&trace, &request)?),
            (None, Some(_)) => Answer::Last(&trace),
        })
    }

    fn is_roofline(&self) -> bool {
        self.by.as_ref().is_some_and(|by| by.eq_ignore_ascii_case("roofline"))
    }

    /// Refuses the options that a kind has no use for, before any trace is read.
    fn request(&self, name: Option<&str>, kind: Option<&Kind>) -> anyhow::Result<Request> {
        let command = name.map_or("`report`".into(), |name| format!("`report {name}`"));
        if let (Some(name), None) = (name, kind) {
            let why = if name == "last" { "shows the end of a trace" } else { "has no times" };
            ensure!(
                self.trace.since.or(self.trace.until).or(self.trace.window).is_none(),
                "{command} {why}: it takes no --since or --until, and no --window"
            );
            ensure!(!self.filters.is_any(), "{command} takes no --rank, --gpu, --range or --name");
        }
        ensure!(
            name != Some("last") || self.rows.sort.is_none(),
            "{command} has an order of its own: it takes no --sort"
        );
        let takes_step = kind.map_or(name.is_none(), |kind| kind.takes_step);
        ensure!(self.step.is_none() || takes_step, "{command} takes no --step");
        ensure!(
            self.speedup.is_empty() || kind.is_some_and(|kind| kind.takes_speedups),
            "{command} takes no --speedup"
        );
        let peaks = Peaks { flops: self.peak_flops, bytes: self.peak_bandwidth };
        ensure!(
            peaks == Peaks::NONE || self.is_roofline(),
            "only `report counters --by roofline` takes --peak-flops and --peak-bandwidth"
        );
        let choices = kind.map_or(&[][..], |kind| kind.by);
        let by = match (&self.by, choices) {
            (None, _) => choices.first().copied().unwrap_or_default(),
            (Some(_), []) => bail!("{command} takes no --by"),
            (Some(word), _) => (choices.iter().find(|choice| choice.eq_ignore_ascii_case(word)))
                .with_context(|| format!("{command} takes --by {}", choices.join("|")))?,
        };
        Ok(Request {
            by,
            step: self.step.clone(),
            speedups: self.speedup.clone(),
            peaks,
            ..Request::new(Window::ALL)
        })
    }
}

/// Removes the first word if it is a KIND. Alone, such a word is a path if there is one by that name.
fn take_kind(words: &mut Vec<PathBuf>) -> anyhow::Result<Option<&'static str>> {
    let (first, is_alone) = (&words[0], words.len() == 1);
    let word = first.to_string_lossy();
    match kind_names().find(|name| *name == word) {
        Some(_) if is_alone && first.exists() => Ok(None),
        Some(name) => {
            ensure!(!is_alone, "name the trace to report on: roctape report {word} TRACE");
            words.remove(0);
            Ok(Some(name))
        }
        None if !is_alone && !first.exists() && !word.contains(['/', '.']) => {
            let kinds: Vec<_> = kind_names().collect();
            bail!("`{word}` is neither a trace nor a kind of report: the kinds are {}", kinds.join(", "))
        }
        None => Ok(None),
    }
}

/// Prints what `roctape report FOLDER` does.
pub fn print_overview(folder: &Path) -> anyhow::Result<()> {
    RowArgs::DEFAULT.print_overview(Overview::new(&Trace::open(&[folder])?, Window::ALL)?)
}

/// Three to six lines about a recording, each with its line end. It is quick for any size.
pub fn summary(files: &[PathBuf]) -> anyhow::Result<String> {
    Ok(reports::summary(&Trace::open(files)?)?)
}
