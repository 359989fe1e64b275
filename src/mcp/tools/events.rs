//! `events`: single events in order, for an agent that would rather not write SQL.

use anyhow::{Context, bail, ensure};
use clap::builder::PossibleValuesParser;
use rmcp::model::CallToolResult;
use roctape_analyzer::flat;
use roctape_analyzer::sql::Query;
use roctape_analyzer::table::{Sort, Value};
use roctape_analyzer::units::parse_duration;
use roctape_collector::format::tables;

use super::{Effect, Tool, paged};
use crate::commands::sql;
use crate::mcp::call::Call;
use crate::mcp::page::{self, Excerpt, Wanted};

/// The rows that one query sorts out, for this page and the next ones.
const ROWS_AHEAD: usize = 10_000;
/// Beside each of these ids stands its name.
const IDS: [&str; 8] = ["pid", "end_ns", "operation", "symbol", "range", "stream", "device", "source_device"];

pub const EVENTS: Tool = Tool {
    title: "List single events",
    description: "Single kernels, HIP calls, copies, ranges or other events, in order of time. Use it to see what \
                  happened around a moment (`since`, `until`), or to find the longest (`sort`: duration). For \
                  totals use `report`.",
    flags: |command| {
        paged::<EventArgs>(command)
            .mut_arg("sort", |flag| flag.help("A column, such as duration (longest first) or start:desc"))
            .mut_arg("columns", |flag| {
                flag.help("Only these fields; `sql` with `.schema TABLE` lists them all")
            })
            .mut_arg("name", |flag| flag.help("Only events with this regex in their names"))
    },
    ..Tool::new("events", Effect::Reads, run)
};

#[derive(clap::Args)]
struct EventArgs {
    /// The kind of event
    #[arg(long, default_value = "kernels", value_parser = table_names())]
    table: String,
    /// Only events that last at least this long, such as 50us
    #[arg(long, value_parser = parse_duration)]
    min_duration: Option<u64>,
    #[command(flatten)]
    query: sql::Args,
}

fn table_names() -> PossibleValuesParser {
    PossibleValuesParser::new(tables::EVENTS.iter().map(|table| table.name))
}

fn run(call: &Call) -> anyhow::Result<CallToolResult> {
    let args: EventArgs = call.parse()?;
    page::answer(call, |wanted| {
        let table =
            flat::tables().into_iter().find(|table| table.name == args.table).context("no such table")?;
        let known: Vec<_> = table.columns.iter().map(|column| column.name.as_str()).collect();
        let mut source = format!("FROM {}", table.name);
        if let Some(least_ns) = args.min_duration {
            ensure!(
                known.contains(&"duration_ns"),
                "{} have no duration: leave out `minDuration`",
                table.name
            );
            source += &format!(" WHERE duration_ns >= {least_ns}");
        }
        let shown = shown(&known, &wanted.columns)?;
        let order = order(&known, &shown, wanted.sort.as_ref())?;
        let (trace, window) = args.query.open(&call.state.imports)?;

        let counting = Query::new(trace.clone(), window, &format!("SELECT count(*) {source}"))?;
        let counted = counting.prepare()?.report()?.next().transpose()?;
        let Some([Value::Integer(total)]) = counted.as_deref() else { bail!("the count is missing") };
        let total = usize::try_from(*total)?;

        let first = wanted.offset.min(total);
        let ahead = if wanted.limit == 0 { 0 } else { ROWS_AHEAD.min(total - first) };
        let text =
            format!("SELECT {} {source} ORDER BY {order} LIMIT {ahead} OFFSET {first}", shown.join(", "));
        let as_they_come = Wanted { offset: 0, limit: wanted.limit, columns: Vec::new(), sort: None };
        let query = Query::new(trace, window, &text)?;
        let mut excerpt = Excerpt::of(query.prepare()?.report()?, &as_they_come)?;
        (excerpt.first, excerpt.total) = (first, total);
        excerpt.notes.clear();
        Ok(excerpt)
    })
}

/// Quoted for SQL. Only names of our own reach the query.
fn shown(known: &[&str], asked: &[String]) -> anyhow::Result<Vec<String>> {
    if let Some(unknown) = asked.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("`columns`: there is no `{unknown}`: choose from {}", known.join(", "));
    }
    let is_shown = |name: &&&str| {
        if asked.is_empty() { !IDS.contains(name) } else { asked.iter().any(|it| it == **name) }
    };
    Ok(known.iter().filter(is_shown).map(|name| format!("\"{name}\"")).collect())
}

/// Ties go by time and then by all that is shown, so that no row can change pages.
fn order(known: &[&str], shown: &[String], sort: Option<&Sort>) -> anyhow::Result<String> {
    let mut terms = Vec::new();
    if let Some(sort) = sort {
        let key = sort.key();
        let column = known.iter().find(|name| **name == key || name.strip_suffix("_ns") == Some(key));
        let column = column
            .with_context(|| format!("`sort`: there is no `{key}`: choose from {}", known.join(", ")))?;
        let is_amount = *column == "duration_ns" || column.ends_with("bytes");
        let direction = if sort.descending().unwrap_or(is_amount) { "DESC" } else { "ASC" };
        terms.push(format!("\"{column}\" {direction} NULLS LAST"));
    }
    let time = ["start_ns", "time_ns", "launch_ns"].into_iter().find(|name| known.contains(name));
    terms.extend(time.map(String::from));
    Ok([&terms, shown].concat().join(", "))
}
