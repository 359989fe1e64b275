//! `overview`: the findings, and the top of each report.

use anyhow::bail;
use clap::Args;
use rmcp::model::CallToolResult;
use roctape_analyzer::reports::Overview;
use serde::{Serialize, Serializer};

use super::{Effect, Tool};
use crate::commands::report::{self, Answer};
use crate::mcp::call::Call;
use crate::mcp::page::{Excerpt, MAX_LIMIT, Object, Wanted};
use crate::mcp::wording::all_in_tool_terms;

const DEFAULT_LIMIT: usize = 3;
/// These come first, and whole unless a limit is asked for.
const VERDICTS: [&str; 2] = ["findings", "unchecked"];

pub const OVERVIEW: Tool = Tool {
    title: "Why it is slow",
    description: "The first answer to \"why is this slow?\". `findings` ranks the problems by the time at stake, \
                  each with its evidence, advice and the moment of an example; `unchecked` is what this trace cannot \
                  show. Then come how the GPUs' time divides, the steps, and the top kernels, calls, copies and \
                  ranges. Each section has its `total`, and `report` has the rest of its rows.",
    flags: |command| {
        let help = format!(
            "The most rows of each section. By default every finding, and {DEFAULT_LIMIT} of the others"
        );
        report::Args::augment_args(command).mut_arg("limit", |flag| flag.help(help))
    },
    hidden: &["format", "sort", "by", "speedup"],
    ..Tool::new("overview", Effect::Reads, run)
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'e> {
    effective_limit: usize,
    warnings: Vec<String>,
    notes: Vec<String>,
    #[serde(flatten, serialize_with = "in_order")]
    sections: Vec<(&'static str, Section<'e>)>,
}

#[derive(Serialize)]
struct Section<'e> {
    total: usize,
    rows: Vec<Object<'e>>,
}

fn in_order<S: Serializer>(sections: &[(&str, Section)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(sections.iter().map(|(name, section)| (name, section)))
}

fn run(call: &Call) -> anyhow::Result<CallToolResult> {
    call.stamp()?;
    call.parse::<report::Args>()?.answer(None, &call.state.imports, |answer| match answer {
        Answer::Overview(overview) => reply(call, overview),
        _ => bail!("a report with no kind is the overview"),
    })
}

fn reply(call: &Call, overview: Overview) -> anyhow::Result<CallToolResult> {
    let asked = call.value::<usize>("limit").map(|&limit| limit.min(MAX_LIMIT));
    let (warnings, notes) = (all_in_tool_terms(&overview.warnings()), all_in_tool_terms(&overview.notes()));
    let mut excerpts = Vec::new();
    for (name, report) in overview.into_sections() {
        let limit = asked.unwrap_or(if VERDICTS.contains(&name) { MAX_LIMIT } else { DEFAULT_LIMIT });
        let wanted = Wanted { offset: 0, limit, columns: Vec::new(), sort: None };
        excerpts.push((name, Excerpt::of(report, &wanted)?, wanted));
    }
    excerpts.sort_by_key(|(name, ..)| !VERDICTS.contains(name));
    let mut sections = Vec::new();
    for (name, excerpt, wanted) in &excerpts {
        let page = excerpt.page(wanted)?;
        sections.push((*name, Section { total: page.total, rows: page.rows }));
    }
    call.reply(&Reply { effective_limit: asked.unwrap_or(DEFAULT_LIMIT), warnings, notes, sections })
}
