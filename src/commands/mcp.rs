//! `roctape mcp`: the analyses as tools for an agent.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::mcp::{self, Folders};

/// Serve the analyses to an AI agent, by the Model Context Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "An MCP client starts this command. For example:\n  \
                        claude mcp add roctape -- roctape mcp --allow-write /tmp/profiles")]
pub struct Args {
    /// Let tools write timelines, exports and recordings inside this folder; repeatable
    #[arg(long, value_name = "DIR")]
    allow_write: Vec<PathBuf>,
    /// Offer the `record` tool, which lets the agent run any program as you
    #[arg(long)]
    allow_record: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    mcp::serve(Folders::new(&args.allow_write)?, args.allow_record)?;
    Ok(ExitCode::SUCCESS)
}
