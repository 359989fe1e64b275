//! `roctape annotate`: one kernel's source beside its disassembly, with where its time went.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use roctape_analyzer::code::{Annotation, SourceSearch};

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces};
use super::rows::RowArgs;

/// Show a kernel's source beside its disassembly, with each line's share of its PC samples
#[derive(clap::Args)]
#[command(
    override_usage = "roctape annotate <TRACE>... <KERNEL> [OPTIONS]",
    after_help = "KERNEL is a kernel's name, a part of it, or a regex. `roctape report pc --by kernel` lists them."
)]
pub struct Args {
    // KERNEL arrives as the last of the paths, so that options may stand anywhere.
    #[command(flatten)]
    trace: TraceArgs,
    /// Look for source files in this folder, before the paths that they were compiled at; repeatable
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// Also show the long stretches of instructions that took little time
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let kernel = args.trace.traces.pop().filter(|_| !args.trace.traces.is_empty());
    let kernel =
        kernel.context("name a trace and then a kernel; `roctape report pc --by kernel TRACE` lists them")?;
    for folder in &args.source {
        ensure!(folder.is_dir(), "--source: {} is not a folder", folder.display());
    }
    let search = SourceSearch { folders: args.source.clone(), is_confined: false };
    args.answer(&kernel.to_string_lossy(), &FromDisk, &search, |annotation| {
        args.rows.print_annotation(annotation, !args.all)
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    pub fn answer<T>(
        &self,
        kernel: &str,
        traces: &dyn Traces,
        search: &SourceSearch,
        show: impl FnOnce(&Annotation) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let (trace, window) = self.trace.open_from(traces)?;
        show(&Annotation::new(&self.filters.apply(trace)?, window, kernel, search)?)
    }
}
