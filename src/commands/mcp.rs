//! `roctape mcp`: the analyses as tools for an agent.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use roctape_analyzer::code::SourceSearch;

use crate::mcp::{self, Folders};

/// Serve the analyses to an AI agent, by the Model Context Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "An MCP client starts this command. For example:\n  \
                        claude mcp add roctape -- roctape mcp --allow-write /tmp/profiles")]
pub struct Args {
    /// Let tools write timelines, exports and recordings inside this folder; repeatable
    #[arg(long, value_name = "DIR")]
    allow_write: Vec<PathBuf>,
    /// Let `annotate` show lines of the source files inside this folder; repeatable
    #[arg(long, value_name = "DIR")]
    allow_source: Vec<PathBuf>,
    /// Offer the `record` tool, which lets the agent run any program as you
    #[arg(long)]
    allow_record: bool,
    /// Let the agent start and stop windows and take snapshots in any recorded process of yours, not only its own
    #[arg(long)]
    allow_control: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    for folder in &args.allow_source {
        ensure!(folder.is_dir(), "--allow-source: {} is not a folder", folder.display());
    }
    let sources = SourceSearch { folders: args.allow_source, is_confined: true };
    mcp::serve(Folders::new(&args.allow_write)?, sources, args.allow_record, args.allow_control)?;
    Ok(ExitCode::SUCCESS)
}
