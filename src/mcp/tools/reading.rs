//! The tools that give a command's rows, a page at a time.

use std::time::SystemTime;

use anyhow::{Context, bail};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, Command};
use rmcp::model::CallToolResult;
use roctape_analyzer::diff::Gate;
use roctape_analyzer::reports::{self, KINDS, PostMortem};
use serde_json::json;

use super::{Effect, Tool, object, paged};
use crate::commands::report::{Answer, OTHER_KINDS};
use crate::commands::{diff, info, report, sql};
use crate::mcp::call::Call;
use crate::mcp::page::{self, Excerpt, Wanted};

pub const OPEN: Tool = Tool {
    title: "What a trace holds",
    description: "Start here. Checks a trace and tells what it holds: its length (spanNs), and a row for each \
                  process with its GPUs, its counts of kernels, calls, copies and ranges, what was not traced, and \
                  whether it is `whole`, with nothing dropped or damaged. There is no handle, and nothing to \
                  close: give the other tools the same `trace`.",
    flags: paged::<info::Args>,
    ..Tool::new("open", Effect::Reads, open)
};

fn open(call: &Call) -> anyhow::Result<CallToolResult> {
    page::answer(call, |wanted| {
        let (trace, window) = call.parse::<info::Args>()?.trace.open_from(&call.state.imports)?;
        let mut excerpt = Excerpt::of(reports::info(&trace, window)?, wanted)?;
        excerpt.facts =
            object([("spanNs", json!(trace.span_ns())), ("simulated", json!(trace.is_simulated()))]);
        Ok(excerpt)
    })
}

pub const REPORT: Tool = Tool {
    title: "One analysis",
    description: "One analysis of a trace, chosen by `kind`: statistics by kernel, call, copy or range, why the \
                  GPU idled, step times, memory, rank imbalance, what a speed-up would gain, and more. Rows are \
                  aggregated over the whole window and then paged; `notes` says what they come to.",
    flags: report_flags,
    ..Tool::new("report", Effect::Reads, report)
};

fn report_flags(command: Command) -> Command {
    let tables = KINDS.iter().map(|kind| {
        let by = if kind.by.is_empty() { String::new() } else { format!(" (by: {})", kind.by.join(", ")) };
        PossibleValue::new(kind.name).help(format!("{}{by}", kind.about))
    });
    let others = OTHER_KINDS.map(|(name, about)| PossibleValue::new(name).help(about));
    let kind = Arg::new("kind").long("kind").required(true).help("The analysis:");
    paged::<report::Args>(command.arg(kind.value_parser(PossibleValuesParser::new(tables.chain(others)))))
        .mut_arg("by", |by| by.help("What a row stands for. `kind` lists the choices, the default first"))
        .mut_arg("speedup", |speedup| {
            speedup.help("For whatif: each a REGEX=FACTOR, such as gemm=2 for those kernels twice as fast")
        })
}

fn report(call: &Call) -> anyhow::Result<CallToolResult> {
    let (args, kind) = (call.parse::<report::Args>()?, call.value::<String>("kind"));
    page::answer(call, |wanted| {
        args.answer(kind.map(String::as_str), &call.state.imports, |answer| match answer {
            Answer::Table(report) => Excerpt::of(report, wanted),
            Answer::Last(trace) => {
                Excerpt::of(PostMortem::new(trace, SystemTime::now(), None)?.into_report(), wanted)
            }
            Answer::Overview(_) => bail!("`report` needs the argument `kind`"),
        })
    })
}

pub const SQL: Tool = Tool {
    title: "Query with SQL",
    description: "One read-only SELECT in SQLite's dialect, for what no report answers. The query `.tables` lists \
                  the tables, and `.schema kernels` explains one's columns. The main ones are kernels, calls, \
                  copies and ranges, each with process, start_ns, duration_ns and end_ns; all but copies have name, \
                  and all but ranges have range_path. Ids hold within a process: JOIN calls c ON c.process = \
                  k.process AND c.id = k.call. There are also median(x), percentile(x, 99), stddev(x) and REGEXP. \
                  The result is paged, and all of it is counted: give a long one ORDER BY and LIMIT.",
    flags: |command| {
        let help = "Such as: SELECT name, sum(duration_ns) AS ns FROM kernels GROUP BY name ORDER BY ns DESC";
        paged::<sql::Args>(command.arg(Arg::new("query").long("query").required(true).help(help)))
    },
    hidden: &["format", "sort", "columns"],
    ..Tool::new("sql", Effect::Reads, sql)
};

fn sql(call: &Call) -> anyhow::Result<CallToolResult> {
    let text = call.value::<String>("query").context("`sql` needs the argument `query`")?;
    page::answer(call, |wanted| {
        let query = call.parse::<sql::Args>()?.query(text, &call.state.imports)?;
        Excerpt::of(query.prepare()?.report()?, wanted)
    })
}

pub const DIFF: Tool = Tool {
    title: "Compare runs",
    description: "Did a change help? Compares runs by step, kernel and range, and tells change from noise. The \
                  first of `notes` is the verdict. Each section's rows begin with what changed most. Several runs \
                  a side measure noise better than one.",
    flags: |command| {
        let side = |help| move |flag: Arg| flag.required(true).help(help);
        paged::<diff::Args>(command)
            .mut_arg("before", side("The trace before the change, or a list with one for each run"))
            .mut_arg("after", side("The trace after it, or a list with one for each run"))
            .mut_arg("by", |flag| flag.help("Compare only these"))
            .mut_arg("fail_over", |flag| {
                flag.help(
                    "Such as 5%. `gate` then says whether anything slowed by more than both this and noise",
                )
            })
    },
    hidden: &["format", "pair"],
    ..Tool::new("diff", Effect::Reads, diff)
};

fn diff(call: &Call) -> anyhow::Result<CallToolResult> {
    page::answer(call, |wanted| {
        let diff = call.parse::<diff::Args>()?.compare(&call.state.imports)?;
        // It sorts each of its sections.
        let report = diff.report(wanted.sort.as_ref(), None)?;
        let mut excerpt = Excerpt::of(report, &Wanted { sort: None, ..wanted.clone() })?;
        let gate = diff.gate().map(|gate| match gate {
            Gate::Passed => "passed",
            Gate::Failed => "failed",
            Gate::Undecided(why) => {
                excerpt.warnings.push(format!("cannot check `failOver`: {why}"));
                "undecided"
            }
        });
        excerpt.facts.extend(gate.map(|gate| ("gate".into(), gate.into())));
        Ok(excerpt)
    })
}
