//! Converts other tools' files into temporary trace files, so that every analysis has one input.
//!
//! A [`Format`] recognises a file by its content and says which *run* of which tool it belongs to.
//! Its converter writes the run's rows into a [`Draft`] for each process, with the ids that the
//! file has. [`link`] then nests the ranges and ties GPU work to the calls that launched it.

mod arguments;
mod csv;
mod draft;
mod gzipped;
mod input;
mod irpf;
mod json;
mod link;
pub(crate) mod loom;
mod passes;
mod sqlite;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roctape_collector::format::TraceFile;

use self::draft::{Draft, Run};
use self::input::Input;
use crate::model::{Error, Result};

/// Where a run was saved in several formats, the earliest here that gives events is read.
const FORMATS: &[Format] = &[
    // Ours.
    gzipped::FORMAT,
    // Databases.
    sqlite::FORMAT,
    // Binary.
    irpf::FORMAT,
    // JSON.
    loom::FORMAT,
    json::FORMAT,
    // CSV.
    csv::FORMAT,
];

const KNOWN_FORMATS: &str = "roctape's own files; rocprofv3 CSV, JSON and rocpd; rocprof CSV and JSON; rocprofv2 CSV; \
                             rocprof-compute's pmc_perf.csv; RPD; PyTorch profiler JSON; and IRPF";

struct Format {
    /// Claims a file by its first bytes, which are decompressed and in UTF-8 if they are text.
    recognise: fn(&Input, head: &[u8]) -> Option<Claim>,
    /// Converts the files of one run, those that are [`Claim::aside`] too.
    convert: fn(&[Input], &mut Run) -> Result<()>,
}

struct Claim {
    /// The tool that wrote the file.
    tool: &'static str,
    /// The same for all that the tool wrote into one folder about one run, in any format.
    run: String,
    /// For a file without events, such as a summary: what it is, and what to open instead.
    aside: Option<String>,
}

/// The files of one run in one format.
#[derive(Default)]
struct Saved {
    inputs: Vec<Input>,
    has_events: bool,
    /// A file that the user named must be read; one that a folder holds may be left out.
    is_named: bool,
}

/// Gathers files into runs, and then converts those.
#[derive(Default)]
pub(crate) struct Importer {
    /// By folder, tool and run, and then by position in [`FORMATS`].
    runs: BTreeMap<(PathBuf, &'static str, String), BTreeMap<usize, Saved>>,
    /// The refusal to give if all files turn out to be without events.
    first_aside: Option<Error>,
}

impl Importer {
    pub fn add_named(&mut self, path: &Path) -> Result<()> {
        match self.add(path, true)? {
            true => Ok(()),
            false => Err(refuse(
                path,
                format!("this is not a roctape trace or another that it reads: {KNOWN_FORMATS}"),
            )),
        }
    }

    /// Takes those of a folder's files that it recognises, and returns whether there were any.
    pub fn add_found(&mut self, paths: &[PathBuf], skipped: &mut Vec<Error>) -> bool {
        let added = paths.iter().map(|path| self.add(path, false).map_err(|error| skipped.push(error)));
        added.fold(false, |any, added| any | (added == Ok(true)))
    }

    fn add(&mut self, path: &Path, is_named: bool) -> Result<bool> {
        let input = Input::open(path)?;
        let head = input.head()?;
        let claim =
            |(position, format): (usize, &Format)| Some((position, (format.recognise)(&input, &head)?));
        let Some((position, Claim { tool, run, aside })) = FORMATS.iter().enumerate().find_map(claim) else {
            return Ok(false);
        };
        let folder = path.parent().unwrap_or(path).into();
        let saved = self.runs.entry((folder, tool, run)).or_default().entry(position).or_default();
        saved.has_events |= aside.is_none();
        saved.is_named |= is_named && aside.is_none();
        saved.inputs.push(input);
        if self.first_aside.is_none() {
            self.first_aside = aside.map(|what| refuse(path, what));
        }
        Ok(true)
    }

    /// What is wrong with adding up the runs.
    pub fn warning(&self) -> Option<String> {
        passes::warning(self.runs.keys().map(|(folder, ..)| folder.as_path()))
    }

    pub fn convert(self, files: &mut Vec<TraceFile>, skipped: &mut Vec<Error>) -> Result<()> {
        for formats in self.runs.into_values() {
            let (mut converted, mut failures) = (None, Vec::new());
            for (position, saved) in formats.iter().filter(|(_, saved)| saved.has_events) {
                let _stage = saved.inputs[0].begin(0);
                let mut run = Run::new(saved.inputs[0].path());
                match (FORMATS[*position].convert)(&saved.inputs, &mut run) {
                    Ok(()) if run.is_empty() => converted = converted.or(Some((run, saved))),
                    Ok(()) => {
                        converted = Some((run, saved));
                        break;
                    }
                    Err(error @ (Error::Spill(_) | Error::Cancelled)) => return Err(error),
                    Err(error) => failures.push((error, saved.is_named)),
                }
            }
            for (error, is_named) in failures {
                if is_named && converted.is_none() {
                    return Err(error);
                }
                skipped.push(error);
            }
            if let Some((run, saved)) = converted {
                files.extend(run.finish(&saved.inputs)?);
            }
        }
        if files.is_empty() {
            skipped.extend(self.first_aside);
        }
        Ok(())
    }
}

fn refuse(path: &Path, cause: impl ToString) -> Error {
    Error::Refused { path: path.into(), cause: cause.to_string() }
}
