//! `roctape report`: the overview of a trace, or one report of it.

mod rows;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::ValueEnum;
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::{self, Overview};

pub use rows::RowArgs;

use super::reading::TraceArgs;

/// Show where the time went: an overview, or statistics of one KIND
#[derive(clap::Args)]
#[command(override_usage = "roctape report [KIND] <TRACE>... [OPTIONS]", after_help = kinds_help())]
pub struct Args {
    // KIND arrives as the first of the paths: clap cannot have an optional word before a list.
    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    rows: RowArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// GPU time by kernel
    Kernels,
    /// Host time by HIP or HSA function
    Api,
    /// Time, size and bandwidth of copies, by direction
    Copies,
    /// Host time by roctx range, and the GPU time launched inside
    Ranges,
    /// Hardware counters by kernel, from another profiler's files
    Counters,
    /// PC samples by instruction, from another profiler's files
    Pc,
    /// Every call in order, with its arguments and result
    Calls,
    /// What a dead or hung process was doing: open calls and ranges, unfinished kernels
    Last,
    /// Static facts from Loom's compile reports, given in place of a trace
    Compile,
}

fn kinds() -> impl Iterator<Item = clap::builder::PossibleValue> {
    Kind::value_variants().iter().filter_map(Kind::to_possible_value)
}

fn kinds_help() -> String {
    let lines = kinds()
        .map(|kind| format!("  {:9}{}\n", kind.get_name(), kind.get_help().cloned().unwrap_or_default()));
    format!(
        "Kinds:\n{}  {:9}Span, GPU busy time, and the top rows of each",
        lines.collect::<String>(),
        "(none)"
    )
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let kind = take_kind(&mut args.trace.traces)?;
    ensure!(
        !matches!(kind, Some(Kind::Last)) || args.trace.since.or(args.trace.until).is_none(),
        "`report last` shows the end of a trace: it takes no --since or --until"
    );
    if let Some(Kind::Compile) = kind {
        ensure!(
            args.trace.since.or(args.trace.until).is_none(),
            "a compile report has no times: `report compile` takes no --since or --until"
        );
        args.rows.print(reports::compile(&args.trace.traces)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (trace, window) = args.trace.open()?;
    match kind {
        None => args.rows.print_overview(Overview::new(&trace, window)?),
        Some(Kind::Kernels) => args.rows.print(reports::kernels(&trace, window)?),
        Some(Kind::Api) => args.rows.print(reports::api(&trace, window)?),
        Some(Kind::Copies) => args.rows.print(reports::copies(&trace, window)?),
        Some(Kind::Ranges) => args.rows.print(reports::ranges(&trace, window)?),
        Some(Kind::Counters) => args.rows.print(reports::counters(&trace, window)?),
        Some(Kind::Pc) => args.rows.print(reports::pc(&trace, window)?),
        Some(Kind::Calls) => args.rows.print(reports::calls(&trace, window)),
        Some(Kind::Last) => args.rows.print_post_mortem(&trace),
        Some(Kind::Compile) => unreachable!("it needs no trace"),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Removes the first word if it is a KIND. Alone, such a word is a path if there is one by that name.
fn take_kind(words: &mut Vec<PathBuf>) -> anyhow::Result<Option<Kind>> {
    let (first, is_alone) = (&words[0], words.len() == 1);
    let word = first.to_string_lossy();
    match Kind::from_str(&word, false) {
        Ok(_) if is_alone && first.exists() => Ok(None),
        Ok(kind) => {
            ensure!(!is_alone, "name the trace to report on: roctape report {word} TRACE");
            words.remove(0);
            Ok(Some(kind))
        }
        Err(_) if !is_alone && !first.exists() && !word.contains(['/', '.']) => {
            let kinds: Vec<_> = kinds().map(|kind| kind.get_name().to_owned()).collect();
            bail!("`{word}` is neither a trace nor a kind of report: the kinds are {}", kinds.join(", "))
        }
        Err(_) => Ok(None),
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
