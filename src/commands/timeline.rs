//! `roctape timeline`: writes a trace as one HTML page, or as an SVG picture.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use roctape_analyzer::model::{self, Trace, Window};
use roctape_analyzer::names::printable;
use roctape_analyzer::timeline::{Budget, Timeline};
use roctape_analyzer::units::{self, counted, parse_bytes};

use super::filters::FilterArgs;
use super::reading::{FromDisk, TraceArgs, Traces, write_output};

const DEFAULT_WIDTH: u32 = 1600;
/// Whoever names one of these does not expect HTML in it.
const OTHER_ENDINGS: &str = "png jpg jpeg gif webp avif bmp tif tiff svgz eps ps emf pdf doc docx ppt pptx xls xlsx \
                             odt odp md txt csv json gz zip db parquet pftrace roctape";

/// Write a trace as one HTML page that opens offline, or as an SVG picture
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
    /// The page to write, or the picture if the name ends in .svg
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the file if it exists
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
    /// The width of a picture (640 to 8000) [default: 1600]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(640..=8000))]
    width: Option<u32>,
    #[command(flatten)]
    filters: FilterArgs,
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    Some(parse_bytes(text)?)
        .filter(|bytes| Budget::BYTES.contains(bytes))
        .ok_or_else(|| "it must be from 1MiB to 512MiB; `roctape view` shows a trace of any size".into())
}

impl Args {
    fn is_picture(&self) -> bool {
        self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"))
    }

    fn check_ending(&self) -> anyhow::Result<()> {
        let ending = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            OTHER_ENDINGS.split(' ').all(|other| ending != other),
            "a timeline cannot be written as .{}: name a file that ends in .html or .svg",
            ending.to_string_lossy()
        );
        Ok(())
    }

    /// Prints nothing: the MCP server's `timeline` tool calls this too.
    pub fn write(&self, traces: &dyn Traces) -> anyhow::Result<Timeline> {
        self.check_ending()?;
        ensure!(
            self.is_picture() || self.width.is_none(),
            "--width is for a picture: name a file that ends in .svg"
        );
        let (trace, window) = self.trace.open_from(traces)?;
        let trace = self.filters.apply(trace)?;
        let budget = Budget { max_shapes: self.max_shapes, max_bytes: self.max_size };
        write(&self.output, self.force, || match self.is_picture() {
            true => Timeline::picture(&trace, window, budget, self.width.unwrap_or(DEFAULT_WIDTH)),
            false => Timeline::build(&trace, window, budget),
        })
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
        count => format!(", and {} that began before --since,", units::count(count)),
    };
    let advice = if args.is_picture() { "" } else { "; open it in a browser" };
    eprintln!("Wrote {events}{earlier} to {}{advice}.", args.output.display());
    Ok(ExitCode::SUCCESS)
}

/// Writes the page of a whole trace, and prints nothing.
pub fn write_page(trace: &Path, output: &Path, force: bool) -> anyhow::Result<()> {
    let trace = Trace::open(&[trace])?;
    write(output, force, || Timeline::build(&trace, Window::ALL, Budget::DEFAULT)).map(drop)
}

fn write(
    output: &Path,
    force: bool,
    build: impl FnOnce() -> model::Result<Timeline>,
) -> anyhow::Result<Timeline> {
    // Reading comes second, so that an output that cannot be written is refused at once.
    write_output(output, force, |out| {
        let timeline = build()?;
        timeline.write(out).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(timeline)
    })
}
