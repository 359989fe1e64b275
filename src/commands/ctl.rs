//! `roctape ctl`: asks running processes what they record, and tells them to start and stop.

use std::process::ExitCode;

use roctape_analyzer::names::printable;
use roctape_collector::control::{Message, verb};

use super::report::RowArgs;
use crate::ctl::{self, Reply, Target};

/// Control the recording of a running program. Exits 1 if a process cannot be reached, or refuses
#[derive(clap::Args)]
#[command(subcommand_value_name = "VERB", subcommand_help_heading = "Verbs", disable_help_subcommand = true)]
pub struct Args {
    /// A process, with its recorded descendants; or `all` for every recorded process of yours on this host
    #[arg(value_name = "PID")]
    target: Target,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show what each process is recording, and where to
    Status(RowArgs),
    /// Save what each process has kept so far, in a folder of its own under the trace's `snapshots`
    Snapshot(RowArgs),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (request, rows) = match args.verb {
        Verb::Status(rows) => (Message::new(verb::STATUS), rows),
        Verb::Snapshot(rows) => (Message::new(verb::SNAPSHOT), rows),
    };
    let replies = match ctl::find(args.target) {
        Ok(processes) => ctl::ask_all(&processes, &request),
        Err(cause) => return Ok(fail([cause])),
    };
    let error = |Reply { pid, result }: &Reply| Some(format!("process {pid}: {}", result.as_ref().err()?));
    let errors: Vec<_> = replies.iter().filter_map(error).collect();
    let is_any_done = errors.len() < replies.len();
    let printed =
        if is_any_done || rows.is_for_programs() { rows.print(ctl::report(replies)) } else { Ok(()) };
    if errors.is_empty() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(fail(errors)) }
}

fn fail(errors: impl IntoIterator<Item = String>) -> ExitCode {
    errors.into_iter().for_each(|error| eprintln!("roctape: {}", printable(&error)));
    ExitCode::FAILURE
}
