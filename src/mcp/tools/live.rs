//! `roctape ctl`'s verbs: for the server's own programs, and under `--allow-control` for the user's others.

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use rmcp::model::CallToolResult;
use roctape_analyzer::table::{Format, Screen};
use roctape_collector::control::{Message, verb};
use roctape_collector::flight::paths::SNAPSHOTS;
use serde_json::Value;

use super::{Effect, Tool};
use crate::commands::ctl::WindowArgs;
use crate::ctl::{self, Recorded, Reply, Target};
use crate::mcp::call::Call;

#[derive(clap::Args)]
struct PidArgs {
    /// The pid that `record` returned, or one that the user gave. It stands for its recorded descendants too
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pid: u32,
}

pub const STATUS: Tool = Tool {
    title: "See what a running program records",
    description: "A row for each recorded process of a running program: its state, its open or last window, its \
                  filters, its events and drops so far, and its `file`, which the other tools read as a `trace` while \
                  it grows. A process answers once it has begun to record.",
    flags: PidArgs::augment_args,
    ..Tool::new("status", Effect::Asks, |call| ask(call, &find(call)?, &Message::new(verb::STATUS)))
};

pub const START_WINDOW: Tool = Tool {
    title: "Start a window of recording",
    description: "Has a running program record until `stop_window`, or for a `duration` such as 5s, and returns at once \
                  with the window's number. Best on a program recorded with the option start-paused.",
    flags: |command| WindowArgs::augment_args(PidArgs::augment_args(command)),
    ..Tool::new("start_window", Effect::Controls, |call| {
        ask(call, &find(call)?, &call.parse::<WindowArgs>()?.request())
    })
};

pub const STOP_WINDOW: Tool = Tool {
    title: "Stop a window of recording",
    description: "Closes the open window, and returns once it can be read: pass its number as `window` to the other \
                  tools. The program runs on, and records nothing until the next window.",
    flags: PidArgs::augment_args,
    ..Tool::new("stop_window", Effect::Controls, |call| ask(call, &find(call)?, &Message::new(verb::STOP)))
};

pub const SNAPSHOT: Tool = Tool {
    title: "Save a running program's recent past",
    description: "Saves what each process has recorded, or with the option keep has kept, as a trace that no longer \
                  changes, and returns its folder as `snapshot`. That lies in the program's own trace folder, which \
                  must be one that the server may write in.",
    flags: PidArgs::augment_args,
    ..Tool::new("snapshot", Effect::Controls, snapshot)
};

fn snapshot(call: &Call) -> anyhow::Result<CallToolResult> {
    let processes = find(call)?;
    for Reply { pid, result } in ctl::ask_all(&processes, &Message::new(verb::STATUS)) {
        let folder =
            result.map_err(|cause| anyhow!("process {pid}: {cause}"))?.file.with_file_name(SNAPSHOTS);
        let confined = call.state.folders.confine("pid", &folder);
        confined.with_context(|| format!("no snapshot was taken: process {pid} would write outside"))?;
    }
    ask(call, &processes, &Message::new(verb::SNAPSHOT))
}

/// Nothing is looked at unless the process is the agent's to control.
fn find(call: &Call) -> anyhow::Result<Vec<Recorded>> {
    let PidArgs { pid } = call.parse()?;
    match call.state.programs.find(pid) {
        // Its id may be another's by now.
        Ok(program) if program.has_ended() && !call.state.may_control => {
            bail!("program {pid} has ended: `end_program` returns its trace")
        }
        own => ensure!(
            own.is_ok() || call.state.may_control,
            "this server did not start process {pid}: the user can allow others with `roctape mcp --allow-control`"
        ),
    }
    ctl::find(Target::Family(pid)).map_err(|cause| anyhow!(cause))
}

/// It fails only if no process carried the request out. Otherwise the rows of the others have an `error`.
fn ask(call: &Call, processes: &[Recorded], request: &Message) -> anyhow::Result<CallToolResult> {
    let replies = ctl::ask_all(processes, request);
    let errors: Vec<_> = replies.iter().filter_map(Reply::error).collect();
    ensure!(errors.len() < replies.len(), errors.join("\n"));
    let (mut json, screen) = (Vec::new(), Screen { width: 0, is_terminal: false, styled: false });
    let mut report = ctl::report(replies);
    report.own_warnings.extend(errors);
    report.write(Format::Json, screen, &mut json)?;
    call.reply(&serde_json::from_slice::<Value>(&json)?)
}
