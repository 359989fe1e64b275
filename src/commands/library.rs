use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use crate::carried;

/// Print the path of libroctape.so, for LD_PRELOAD or ROCP_TOOL_LIBRARIES
#[derive(clap::Args)]
pub struct Args {
    /// Print the path of roctape.h instead, the C header for ranges, counters and pauses
    #[arg(long)]
    header: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = if args.header { carried::header() } else { carried::library() }?;
    std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
