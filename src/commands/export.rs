//! `roctape export`: writes a trace in another tool's format.

mod folder;

use std::fs;
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use flate2::Compression;
use flate2::write::GzEncoder;
use roctape_analyzer::export::{Error, FORMATS, Folder, Writer};
use roctape_analyzer::model::{Process, Trace};
use roctape_analyzer::names::printable;

use super::reading::{FromDisk, TraceArgs, Traces, is_stream, write_draft, write_output};

/// Write a trace in another tool's format
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
    /// The format to write
    #[arg(long, value_name = "FORMAT", value_parser = format_names())]
    to: String,
    /// The file or folder to write; a file whose name ends in .gz is gzipped
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Replace the file, or the earlier export that the folder holds
    #[arg(long)]
    force: bool,
}

fn format_names() -> PossibleValuesParser {
    PossibleValuesParser::new(FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about)))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let warnings = write(&args, &FromDisk)?;
    crate::watch::end_bar();
    for warning in warnings {
        eprintln!("roctape: warning: {}", printable(&warning));
    }
    eprintln!("Wrote {}.", args.output.display());
    Ok(ExitCode::SUCCESS)
}

/// Returns the warnings.
pub fn write(args: &Args, traces: &dyn Traces) -> anyhow::Result<Vec<String>> {
    let format = FORMATS.iter().find(|format| format.name == args.to).context("unknown format")?;
    let (trace, window) = args.trace.open_from(traces)?;
    let (output, force) = (args.output.as_path(), args.force);
    let spare = |file: &Path| spare_trace(file, &args.trace.traces, &trace);
    let named = |error| match error {
        Error::Write(cause) => {
            anyhow::Error::new(cause).context(format!("cannot write {}", output.display()))
        }
        Error::Read(cause) => cause.into(),
    };
    spare(output)?;
    let is_gzipped = output.extension().is_some_and(|end| end == "gz");
    let own_warnings = match format.writer {
        Writer::Stream(write) => write_output(output, force, |out| {
            pack(out, is_gzipped, |out| write(&trace, window, out)).map_err(named)
        }),
        Writer::File(write) if is_gzipped || is_stream(output) => write_output(output, force, |out| {
            let litter = trace.progress().litter()?;
            let mut draft = tempfile::NamedTempFile::new().context("cannot write in the temporary folder")?;
            litter.lies_at(draft.path());
            let warnings = write(&trace, window, draft.path()).map_err(named)?;
            pack(out, is_gzipped, |out| Ok(draft.rewind().and_then(|()| io::copy(&mut draft, out))?))
                .map_err(named)?;
            Ok(warnings)
        }),
        Writer::File(write) => {
            write_draft(output, force, |draft| write(&trace, window, draft.path()).map_err(named))
        }
        Writer::Folder(write) => folder::write(output, force, spare, |draft| {
            write(&trace, window, &Folder::new(draft)).map_err(named)
        }),
    }?;
    Ok(trace.warnings().into_iter().chain(trace.window_warning(window)).chain(own_warnings).collect())
}

/// Has `fill` write to `out`, through gzip if it `is_gzipped`.
fn pack<T>(
    out: &mut dyn Write,
    is_gzipped: bool,
    fill: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    if !is_gzipped {
        return fill(out);
    }
    let mut gzip = BufWriter::new(GzEncoder::new(out, Compression::default()));
    let filled = fill(&mut gzip)?;
    gzip.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
    Ok(filled)
}

/// Refuses to replace a file that the trace is read from.
fn spare_trace(file: &Path, paths: &[PathBuf], trace: &Trace) -> anyhow::Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let Some(real) = fs::canonicalize(file).ok().filter(|real| real.is_file()) else { return Ok(()) };
    let own_files = trace.processes().iter().flat_map(|process| process.file.paths());
    let is_read =
        paths.iter().map(PathBuf::as_path).chain(own_files).any(|path| identity(path) == identity(file));
    // Another tool's trace can be any of a folder's files.
    let may_be_read = trace.processes().iter().any(Process::is_imported)
        && paths.iter().flat_map(fs::canonicalize).any(|folder| real.starts_with(folder));
    ensure!(!is_read && !may_be_read, "{} is a part of the trace: name another output", file.display());
    Ok(())
}
