use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::ensure;
use roctape_collector::options::{Options, SPECS};

use super::{report, timeline};
use crate::carried;
use crate::launcher::{Destination, Recording};

/// Record a simulated training loop, print its report and write its timeline. It needs no ROCm or GPU
#[derive(clap::Args)]
pub struct Args {
    /// The trace's folder [default: roctape-demo, numbered if that holds a trace]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace a trace that the folder already holds
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = Options::default();
    (options.output, options.force) = (args.output, args.force);
    let destination = Destination::choose(&options, "demo".as_ref())?;
    let (_standin, program) = carried::demo_program()?;
    let mut command = Command::new(program);
    command.arg0("training");
    // None of these may bring a real ROCm, another tool or other options into the simulation.
    for variable in ["LD_LIBRARY_PATH", "LD_PRELOAD", "ROCP_TOOL_LIBRARIES", "ROCPROFILER_REGISTER_LIBRARY"] {
        command.env_remove(variable);
    }
    for spec in SPECS {
        command.env_remove(spec.variable());
    }

    let mut out = std::io::stdout();
    writeln!(
        out,
        "Recording a training loop on a simulated GPU: the recorder is real, the kernel times are not.\n"
    )?;
    let ended = Recording::prepare(command, &options, &destination)?.run()?;
    ensure!(ended.status.success(), "the demo's program ended with {}", ended.status);
    let folder = destination.folder();
    ensure!(!ended.files.is_empty(), "the demo's program left no trace in {}", folder.display());
    report::print_overview(&folder)?;
    let page = folder.join("timeline.html");
    timeline::write_page(&folder, &page, options.force)?;
    writeln!(out, "\nThe trace is in {0}. Next, try `roctape report kernels {0}`,", folder.display())?;
    writeln!(out, "or open {} in a browser.", page.display())?;
    Ok(ExitCode::SUCCESS)
}
