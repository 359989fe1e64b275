//! What the commands that read a trace share: its paths, the time window, and output files.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use roctape_analyzer::model::{self, Progress, Trace, Window};
use roctape_analyzer::units::parse_duration;
use tempfile::NamedTempFile;

use crate::watch::BesideBar;

#[derive(clap::Args)]
pub struct TraceArgs {
    /// Folders or files that `roctape record` or another profiler wrote; several are merged
    #[arg(value_name = "TRACE", required = true)]
    pub traces: Vec<PathBuf>,
    /// Start at this time after the trace's first event, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub since: Option<u64>,
    /// Stop at this time after the trace's first event, such as 2s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub until: Option<u64>,
    /// Only this window of the recording, with the GPU work enqueued in it. `report windows` lists them
    #[arg(long, value_name = "N")]
    pub window: Option<u64>,
}

/// Where a command gets its traces. A server keeps some open between requests.
pub trait Traces {
    fn open(&self, paths: &[PathBuf]) -> model::Result<Trace>;
}

/// Opens each trace anew.
pub struct FromDisk;

impl Traces for FromDisk {
    fn open(&self, paths: &[PathBuf]) -> model::Result<Trace> {
        Trace::open(paths)
    }
}

impl TraceArgs {
    pub fn open(&self) -> anyhow::Result<(Trace, Window)> {
        self.open_from(&FromDisk)
    }

    pub fn open_from(&self, traces: &dyn Traces) -> anyhow::Result<(Trace, Window)> {
        let window = self.window()?;
        let trace = traces.open(&self.traces)?;
        let Some(number) = self.window else { return Ok((trace, window)) };
        let trace = trace.in_window(number)?;
        let window = trace.narrowed(window);
        ensure!(window.since_ns < window.until_ns, "window {number} lies outside --since and --until");
        Ok((trace, window))
    }

    pub fn window(&self) -> anyhow::Result<Window> {
        let window = Window {
            since_ns: self.since.unwrap_or(Window::ALL.since_ns),
            until_ns: self.until.unwrap_or(Window::ALL.until_ns),
        };
        ensure!(window.since_ns < window.until_ns, "the window is empty: --until must be later than --since");
        Ok(window)
    }
}

/// Writes a file that appears whole or not at all, and replaces an existing one only with `force`.
pub fn write_output<T>(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut BufWriter<BesideBar<&File>>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(64 << 10, BesideBar::new(file));
        let written = write(&mut out)?;
        out.flush().with_context(cannot_write)?;
        Ok(written)
    };
    match is_stream(path) {
        true => fill(&File::create(path).with_context(cannot_write)?),
        false => write_draft(path, force, |draft| fill(draft.as_file())),
    }
}

/// A pipe or a device, such as /dev/stdout, is written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_dir() && !found.is_file())
}

/// Has `fill` write an empty file beside `path`, which then takes its place.
pub fn write_draft<T>(
    path: &Path,
    force: bool,
    fill: impl FnOnce(&NamedTempFile) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let exists = || anyhow!("{} already exists: pass --force to replace it", path.display());
    let cannot_write = || format!("cannot write {}", path.display());
    ensure!(!path.is_dir(), "{} is a folder: name a file", path.display());
    ensure!(force || !path.exists(), exists());
    // Replace what a link points to, not the link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let progress = Progress::current();
    let litter = progress.litter()?;
    let draft = tempfile::Builder::new()
        .prefix(".roctape-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound if !folder.exists() => {
                anyhow!("the folder {} does not exist", folder.display())
            }
            kind => std::io::Error::from(kind).into(),
        })
        .with_context(cannot_write)?;
    litter.lies_at(draft.path());
    let _stage = progress.begin(format!("Writing {}", path.display()), 0);
    let written = fill(&draft)?;
    progress.check()?;
    match if force { draft.persist(&target) } else { draft.persist_noclobber(&target) } {
        Ok(_) => Ok(written),
        Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Err(exists()),
        Err(failed) => Err(failed.error).with_context(cannot_write),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, force: bool, text: &str) -> anyhow::Result<()> {
        write_output(path, force, |out| Ok(out.write_all(text.as_bytes())?))
    }

    #[test]
    fn only_force_replaces_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        write(&path, false, "first").unwrap();
        assert!(write(&path, false, "second").unwrap_err().to_string().contains("--force"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        write(&path, true, "third").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "third");
    }

    #[test]
    fn a_failure_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        write(&path, false, "first").unwrap();
        let failed = write_output::<()>(&path, true, |out| {
            out.write_all(&[b'x'; 100_000])?;
            Err(anyhow!("the trace went away"))
        });
        assert!(failed.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
