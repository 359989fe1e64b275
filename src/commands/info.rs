//! `roctape info`: what was recorded, and whether it is whole.

use std::process::ExitCode;

use roctape_analyzer::reports;

use super::reading::TraceArgs;
use super::rows::RowArgs;

/// Show what was recorded of each process, and whether it is whole
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub trace: TraceArgs,
    #[command(flatten)]
    rows: RowArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (trace, window) = args.trace.open()?;
    args.rows.print(reports::info(&trace, window)?)?;
    Ok(ExitCode::SUCCESS)
}
