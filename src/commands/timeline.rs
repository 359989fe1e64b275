//! `roctape timeline`: writes a trace as one HTML page.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::names::printable;
use roctape_analyzer::timeline::{DEFAULT_MAX_SHAPES, Timeline};
use roctape_analyzer::units::counted;

use super::reading::{TraceArgs, write_output};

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
        default_value_t = DEFAULT_MAX_SHAPES,
        value_parser = clap::value_parser!(u32).range(1_000..=2_000_000),
    )]
    max_shapes: u32,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (trace, window) = args.trace.open()?;
    let timeline = write(&trace, window, args.max_shapes, &args.output, args.force)?;
    crate::watch::end_bar();
    for warning in timeline.warnings() {
        eprintln!("roctape: warning: {}", printable(warning));
    }
    let events = counted(timeline.event_count(), "event", "events");
    eprintln!("Wrote {events} to {}; open it in a browser.", args.output.display());
    Ok(ExitCode::SUCCESS)
}

/// Writes the page of a whole trace, and prints nothing.
pub fn write_page(trace: &Path, output: &Path, force: bool) -> anyhow::Result<()> {
    write(&Trace::open(&[trace])?, Window::ALL, DEFAULT_MAX_SHAPES, output, force).map(drop)
}

fn write(
    trace: &Trace,
    window: Window,
    max_shapes: u32,
    output: &Path,
    force: bool,
) -> anyhow::Result<Timeline> {
    // Reading comes second, so that an output that cannot be written is refused at once.
    write_output(output, force, |out| {
        let timeline = Timeline::build(trace, window, max_shapes)?;
        timeline.write_html(out).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(timeline)
    })
}
