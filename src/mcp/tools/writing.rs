//! The tools that write a file. Their `output` was confined when the call was read.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use rmcp::model::CallToolResult;
use serde_json::json;

use super::{Effect, Tool};
use crate::commands::{export, timeline};
use crate::mcp::call::{Call, OUTPUT};
use crate::mcp::wording::all_in_tool_terms;

pub const TIMELINE: Tool = Tool {
    title: "Draw a timeline",
    description: "Writes a timeline for a person to look at: an interactive page that opens offline (.html), or a \
                  picture for a slide (.svg). Narrow it with `since` and `until`. To read events yourself, use \
                  `events`.",
    flags: |command| {
        let help = "The .html or .svg file to write, inside a folder that the server may write in";
        timeline::Args::augment_args(command).mut_arg(OUTPUT, |flag| flag.help(help))
    },
    ..Tool::new("timeline", Effect::Writes, timeline)
};

fn timeline(call: &Call) -> anyhow::Result<CallToolResult> {
    let output = output(call)?;
    let timeline = call.parse::<timeline::Args>()?.write(&call.state.imports)?;
    call.reply(&json!({
        "output": output.to_string_lossy(),
        "bytes": output.metadata()?.len(),
        "events": timeline.event_count() - timeline.earlier_event_count(),
        "warnings": all_in_tool_terms(timeline.warnings()),
    }))
}

pub const EXPORT: Tool = Tool {
    title: "Export for another tool",
    description: "Writes a trace, or a window of it, in another tool's format: for Perfetto, PyTorch's tools, AMD's \
                  tools, spreadsheets or data frames.",
    flags: |command| {
        let help = "The file or folder to write, inside a folder that the server may write in. A .gz file is gzipped";
        export::Args::augment_args(command).mut_arg(OUTPUT, |flag| flag.help(help))
    },
    ..Tool::new("export", Effect::Writes, export)
};

fn export(call: &Call) -> anyhow::Result<CallToolResult> {
    let output = output(call)?;
    let warnings = export::write(&call.parse()?, &call.state.imports)?;
    call.reply(&json!({"output": output.to_string_lossy(), "warnings": all_in_tool_terms(&warnings)}))
}

fn output<'c>(call: &'c Call) -> anyhow::Result<&'c PathBuf> {
    call.stamp()?;
    call.value(OUTPUT).context("name the `output`")
}
