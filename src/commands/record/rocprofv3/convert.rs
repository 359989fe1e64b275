//! Turns one process's trace into rocprofv3's files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use roctape_analyzer::export::csv::{Part, Statistics, Streams, Style, Summary};
use roctape_analyzer::export::{Folder, Format, Selection, Writer};
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::names::printable;

use super::paths::{Paths, Prefix};
use crate::commands::reading::{write_draft, write_output};
use crate::commands::record::{say, shell_word};

pub enum SummaryPlace {
    Stderr,
    /// A copy of our standard output, which we otherwise leave to the program.
    Stdout(File),
    /// What follows the prefix, with placeholders.
    File(OsString),
}

pub struct Conversion {
    pub selection: Selection,
    pub style: Style,
    pub csv: bool,
    /// Each with what follows the prefix in its file's name.
    pub formats: Vec<(&'static Format, &'static str)>,
    pub summary: Option<(Summary, SummaryPlace)>,
}

impl Conversion {
    /// Returns the files that were written. What fails is reported, and does not stop the rest.
    pub fn run(&self, file: &Path, paths: &Paths, prefix: &Prefix) -> Vec<PathBuf> {
        let mut written = Vec::new();
        let selected = attempt(file, "rocprofv3's files", || {
            let whole = Trace::open(&[file])?;
            let process = &whole.processes()[0];
            Ok((self.selection.apply(&whole, process)?, Streams::of(&whole, process)?))
        });
        let Some((trace, streams)) = selected.filter(|(trace, _)| trace.event_count() > 0) else {
            return written;
        };
        let part = Part {
            trace: &trace,
            process: &trace.processes()[0],
            window: Window::ALL,
            style: self.style,
            streams,
        };
        let csv = || attempt(file, prefix.file("*.csv").display(), || write_csv(&part, prefix, &mut written));
        let statistics = self.csv.then(csv).flatten();
        for (format, name) in &self.formats {
            let path = prefix.file(name);
            written
                .extend(attempt(file, path.display(), || write_file(&trace, format, &path)).map(|()| path));
        }
        if let Some((summary, place)) = &self.summary {
            attempt(file, "the summary", || {
                let statistics = statistics.map_or_else(|| part.statistics(), Ok)?;
                let path =
                    |name| prefix.file(paths.expand(name, Some(part.process))).with_added_extension("txt");
                match place {
                    SummaryPlace::Stderr => print(summary, &statistics, io::stderr()),
                    SummaryPlace::Stdout(out) => print(summary, &statistics, out),
                    SummaryPlace::File(name) => {
                        let path = path(name);
                        make_room(&path)?;
                        write_output(&path, true, |out| Ok(summary.write(&statistics, "", out)?))?;
                        written.push(path);
                        Ok(())
                    }
                }
            });
        }
        written
    }
}

/// Not even a fault of our own may change the exit status, which is the program's.
fn attempt<T>(
    trace: &Path,
    what: impl std::fmt::Display,
    step: impl FnOnce() -> anyhow::Result<T>,
) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("a fault in roctape")));
    let report = |error| {
        let trace = shell_word(trace);
        say(&format!(
            "roctape: cannot write {what}: {error:#}. The trace is kept: try `roctape export {trace}`\n"
        ));
    };
    result.map_err(report).ok()
}

/// Makes the folder that a file will be in.
pub fn make_room(file: &Path) -> anyhow::Result<&Path> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    Ok(folder)
}

/// No file appears before all are whole.
fn write_csv(part: &Part, prefix: &Prefix, written: &mut Vec<PathBuf>) -> anyhow::Result<Statistics> {
    let draft = tempfile::Builder::new().prefix(".roctape-").tempdir_in(make_room(&prefix.file(""))?)?;
    let statistics = part.write(&Folder::new(draft.path()), "")?;
    for entry in fs::read_dir(draft.path())?.collect::<io::Result<Vec<_>>>()? {
        let path = prefix.file(entry.file_name());
        fs::rename(entry.path(), &path).with_context(|| path.display().to_string())?;
        written.push(path);
    }
    Ok(statistics)
}

fn write_file(trace: &Trace, format: &Format, path: &Path) -> anyhow::Result<()> {
    make_room(path)?;
    let warnings = match format.writer {
        Writer::Stream(write) => write_output(path, true, |out| Ok(write(trace, Window::ALL, out)?)),
        Writer::File(write) => write_draft(path, true, |draft| Ok(write(trace, Window::ALL, draft.path())?)),
        Writer::Folder(_) => bail!("{} is not one file", format.name),
    }?;
    for warning in warnings {
        say(&format!("roctape: warning: {}: {}\n", path.display(), printable(&warning)));
    }
    Ok(())
}

fn print(summary: &Summary, statistics: &Statistics, out: impl Write) -> anyhow::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    summary.write(statistics, "    ", &mut out)?;
    Ok(out.flush()?)
}
