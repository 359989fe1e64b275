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
    /// For packaging: the path of the shim that `record` preloads
    #[arg(long, hide = true, conflicts_with = "header")]
    shim: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = match args {
        Args { header: true, .. } => carried::header(),
        Args { shim: true, .. } => carried::shim(),
        _ => carried::library(),
    }?;
    std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
