//! `roctape timeline`: writes a trace as one HTML page.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::names::printable;
use roctape_analyzer::timeline::{Budget, Timeline};
use roctape_analyzer::units::{counted, parse_bytes};

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces, write_output};

/// Write a trace as one HTML page that opens offline
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Replace the page if it exists
    #[arg(long)]
    force: bool,
    /// Merge the shortest events until the page has at most this many shapes (1000 to 2000000)
    #[arg(
        long,
        value_name = "COUNT",
        default_value_t = Budget::DEFAULT.max_shapes,
        value_parser = clap::value_parser!(u32).range(i64::from(*Budget::SHAPES.start())..=i64::from(*Budget::SHAPES.end())),
    )]
    max_shapes: u32,
    /// Merge the shortest events until the file is at most this large (1MiB to 512MiB)
    #[arg(long, value_name = "SIZE", default_value = "16MiB", value_parser = parse_max_size)]
    max_size: u64,
    #[command(flatten)]
    filters: FilterArgs,
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    Some(parse_bytes(text)?)
        .filter(|bytes| Budget::BYTES.contains(bytes))
        .ok_or_else(|| "it must be from 1MiB to 512MiB; `roctape view` shows a trace of any size".into())
}

impl Args {
    /// Prints nothing: the MCP server's `timeline` tool calls this too.
    pub fn write(&self, traces: &dyn Traces) -> anyhow::Result<Timeline> {
        let (trace, window) = self.trace.open_from(traces)?;
        let budget = Budget { max_shapes: self.max_shapes, max_bytes: self.max_size };
        write(&self.filters.apply(trace)?, window, budget, &self.output, self.force)
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let timeline = args.write(&FromDisk)?;
    crate::watch::end_bar();
    for warning in timeline.warnings() {
        eprintln!("roctape: warning: {}", printable(warning));
    }
    let events = counted(timeline.event_count() - timeline.earlier_event_count(), "event", "events");
    let earlier = match timeline.earlier_event_count() {
        0 => String::new(),
        count => format!(", and {} before --since,", counted(count, "that began", "that began")),
    };
    eprintln!("Wrote {events}{earlier} to {}; open it in a browser.", args.output.display());
    Ok(ExitCode::SUCCESS)
}

/// Writes the page of a whole trace, and prints nothing.
pub fn write_page(trace: &Path, output: &Path, force: bool) -> anyhow::Result<()> {
    write(&Trace::open(&[trace])?, Window::ALL, Budget::DEFAULT, output, force).map(drop)
}

fn write(
    trace: &Trace,
    window: Window,
    budget: Budget,
    output: &Path,
    force: bool,
) -> anyhow::Result<Timeline> {
    // Reading comes second, so that an output that cannot be written is refused at once.
    write_output(output, force, |out| {
        let timeline = Timeline::build(trace, window, budget)?;
        timeline.write_html(out).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(timeline)
    })
}
