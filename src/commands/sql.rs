//! `roctape sql`: one query over a trace's tables.

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, ensure};
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::sql::{MAX_QUERY_BYTES, Query};

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces};
use super::rows::RowArgs;

const HELP: &str = "\
QUERY is one SELECT statement in SQLite's dialect, or - to read it from standard input.
The main tables are kernels, calls, copies and ranges. --name applies to the first that is named.

Examples:
  roctape sql run .tables
  roctape sql run '.schema kernels'
  roctape sql run 'SELECT name, median(duration_ns) FROM kernels GROUP BY name'
  roctape sql run - --format csv < query.sql";

/// Answer an SQL query over a trace's kernels, calls, copies and ranges
#[derive(clap::Args)]
#[command(override_usage = "roctape sql <TRACE>... <QUERY> [OPTIONS]", after_help = HELP)]
pub struct Args {
    // QUERY arrives as the last of the paths: clap would allow no option between a list and a last word.
    #[command(flatten)]
    trace: TraceArgs,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let last = args.trace.traces.pop().unwrap_or_default();
    ensure!(
        !args.trace.traces.is_empty() && (last == Path::new("-") || !last.exists()),
        "name a trace and then a query, as in: roctape sql TRACE 'SELECT count(*) FROM kernels'"
    );
    let text = match last.to_str().context("the query is not UTF-8")? {
        "-" => read_query()?,
        text => text.into(),
    };
    args.rows.print(args.query(&text, &FromDisk)?.prepare()?.report()?)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    pub fn query(&self, text: &str, traces: &dyn Traces) -> anyhow::Result<Query> {
        let (trace, window) = self.open(traces)?;
        Ok(Query::new(trace, window, text)?)
    }

    /// The trace as queries see it.
    pub fn open(&self, traces: &dyn Traces) -> anyhow::Result<(Arc<Trace>, Window)> {
        let (trace, window) = self.trace.open_from(traces)?;
        Ok((Arc::new(self.filters.apply(trace)?), window))
    }
}

fn read_query() -> anyhow::Result<String> {
    let (mut text, mut input) = (String::new(), std::io::stdin().take(MAX_QUERY_BYTES as u64 + 1));
    let read = crate::watch::without_bar(|| input.read_to_string(&mut text));
    read.context("cannot read the query from standard input")?;
    Ok(text)
}
