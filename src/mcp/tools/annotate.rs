//! One kernel's instructions and source lines.

use anyhow::Context;
use clap::Arg;
use rmcp::model::CallToolResult;

use super::{Effect, Tool, paged};
use crate::commands::annotate::Args;
use crate::mcp::call::Call;
use crate::mcp::page::{self, Excerpt};

pub const ANNOTATE: Tool = Tool {
    title: "Inside one kernel",
    description: "Where one kernel's time goes, from PC samples or a decoded thread trace: its instructions in \
                  the order of the code, each with its source line, its `percent` of the kernel, active lanes and \
                  stalls. Sort by percent for the hottest. `report` with kind pc and by kernel lists the kernels. \
                  `source_text` is null unless the trace has a copy of the file or the user has allowed its folder.",
    flags: |command| {
        let help = "The kernel: its name, a part of it, or a regex";
        paged::<Args>(command.arg(Arg::new("kernel").long("kernel").required(true).help(help)))
    },
    // A trace can name any file as its source, so only the user says which may be read.
    hidden: &["format", "source"],
    ..Tool::new("annotate", Effect::Reads, run)
};

fn run(call: &Call) -> anyhow::Result<CallToolResult> {
    let args: Args = call.parse()?;
    let kernel = call.value::<String>("kernel").context("`annotate` needs the argument `kernel`")?;
    page::answer(call, |wanted| {
        let folds = !args.all && wanted.sort.is_none();
        args.answer(kernel, &call.state.imports, &call.state.sources, |it| {
            Excerpt::of(it.report(folds), wanted)
        })
    })
}
