//! Converts other tools' files into temporary trace files, so that every analysis has one input.
//!
//! A [`Format`] recognises a file by its content and says which *run* of which tool it belongs to.
//! Its converter writes the run's rows into a [`Draft`] for each process, with the ids that the
//! file has. [`link`] then nests the ranges and ties GPU work to the calls that launched it.
//!
//! Names propose which files are one run ([`run_names`]), and content decides ([`sameness`]).

mod arguments;
mod att;
mod choice;
mod csv;
mod draft;
mod gzipped;
mod input;
mod irpf;
mod json;
mod link;
pub(crate) mod loom;
mod own_exports;
mod passes;
mod run_names;
mod sameness;
mod sqlite;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roctape_collector::surroundings::allow_open_files;

pub(crate) use self::choice::LeftOut;
use self::choice::Saved;
pub(crate) use self::draft::IMPORTED_BYTES;
use self::draft::{Draft, Run};
use self::input::Input;
use self::sameness::Reading;
use crate::model::{Error, Process, Result};

/// Where a run was saved in several formats, the earliest here is read unless a later one is better.
const FORMATS: &[Format] = &[
    // Ours.
    gzipped::FORMAT,
    // Databases.
    sqlite::FORMAT,
    // Binary.
    irpf::FORMAT,
    // JSON.
    att::FORMAT,
    loom::FORMAT,
    json::FORMAT,
    // CSV.
    csv::FORMAT,
];

const KNOWN_FORMATS: &str = "roctape's own files; rocprofv3 CSV, JSON and rocpd; rocprof CSV and JSON; rocprofv2 CSV; \
                             rocprof-compute's pmc_perf.csv; RPD; PyTorch profiler JSON; decoded thread \
                             traces; and IRPF";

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

/// The folder, the tool and the run's name.
type RunKey = (PathBuf, &'static str, String);

/// The files that share a run's name.
#[derive(Default)]
struct Namesakes {
    own: Vec<Reading>,
    /// By position in [`FORMATS`], and then whether they have the name of another but for `.gz`.
    saved: BTreeMap<(usize, bool), Saved>,
}

/// A file that a format has claimed.
struct Claimed {
    input: Input,
    format: usize,
    claim: Claim,
    is_export: bool,
}

/// Gathers files into runs, and then converts those.
#[derive(Default)]
pub(crate) struct Importer {
    runs: BTreeMap<RunKey, Namesakes>,
    /// The refusal to give if all files turn out to be without events.
    first_aside: Option<Error>,
}

impl Importer {
    /// Takes one of our own files, so that what repeats it is not counted again.
    pub fn add_own(&mut self, process: Process) {
        let path = process.file.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (tool, run) = run_names::of_drop_in(&name).map_or(("", String::new()), |run| ("rocprofv3", run));
        let run = self.runs.entry((folder_of(path), tool, run)).or_default();
        let files = vec![path.display().to_string()];
        run.own.push(Reading { processes: vec![process], files, is_export: false });
    }

    pub fn add_named(&mut self, path: &Path) -> Result<()> {
        let unknown =
            || refuse(path, format!("this is not a roctape trace or another that it reads: {KNOWN_FORMATS}"));
        let file = claim(path)?.ok_or_else(unknown)?;
        let has_events = file.claim.aside.is_none();
        let saved = self.add(file);
        (saved.is_named, saved.is_wanted) = (saved.is_named || has_events, saved.is_wanted || has_events);
        Ok(())
    }

    /// Takes those of a folder's files that it recognises, and returns whether there were any.
    /// If the folder `has_own` files, it is read from those, and these are only to be accounted for.
    pub fn add_found(&mut self, paths: &[PathBuf], has_own: bool, skipped: &mut Vec<Error>) -> bool {
        let (listed, mut found) = (own_exports::listed(paths), Vec::new());
        for path in paths.iter().filter(|path| !(has_own && listed.contains(*path))) {
            match claim(path) {
                Ok(Some(file)) => {
                    found.push(Claimed { is_export: file.is_export || listed.contains(path), ..file })
                }
                Err(error) if !has_own => skipped.push(error),
                Ok(None) | Err(_) => {}
            }
        }
        if has_own || found.iter().any(|file| !file.is_export && file.claim.aside.is_none()) {
            found.retain(|file| !file.is_export);
        }
        // A list of devices is all that a run without events leaves.
        if found.iter().all(|file| run_names::is_v3_agents(&file.input.name())) && !has_own {
            found.iter_mut().for_each(|file| file.claim.aside = None);
        }
        let has_any = !found.is_empty();
        found.into_iter().for_each(|file| self.add(file).is_wanted |= !has_own);
        has_any
    }

    fn add(&mut self, Claimed { input, format, claim, is_export }: Claimed) -> &mut Saved {
        let formats =
            &mut self.runs.entry((folder_of(input.path()), claim.tool, claim.run)).or_default().saved;
        let is_twin = |known: &Saved| known.inputs.iter().any(|known| known.name() == input.name());
        let is_twin = formats.get(&(format, false)).is_some_and(is_twin);
        let saved = formats.entry((format, is_twin)).or_insert(Saved { format, ..Saved::default() });
        saved.is_export |= is_export;
        match claim.aside {
            None => saved.main = saved.main.or(Some(saved.inputs.len())),
            Some(what) => _ = self.first_aside.get_or_insert(refuse(input.path(), what)),
        }
        saved.inputs.push(input);
        saved
    }

    /// Every process once, and what is wrong with adding them up.
    pub fn convert(self, left_out: &mut LeftOut) -> Result<(Vec<Process>, Option<String>)> {
        allow_open_files(self.runs.len() as u64);
        let (mut readings, mut folders) = (Vec::new(), Vec::new());
        for ((folder, ..), Namesakes { own: mut read, saved }) in self.runs {
            choice::read_once(&Vec::from_iter(saved.into_values()), &mut read, left_out)?;
            folders.extend((!read.iter().all(Reading::is_own)).then_some(folder));
            readings.extend(read);
        }
        if readings.is_empty() {
            left_out.failures.extend(self.first_aside);
        }
        left_out.notes.extend(sameness::drop_repeats(&mut readings)?);
        let warning = passes::warning(folders.iter().map(PathBuf::as_path))
            .or_else(|| sameness::separate_runs(&readings));
        Ok((readings.into_iter().flat_map(|reading| reading.processes).collect(), warning))
    }
}

fn claim(path: &Path) -> Result<Option<Claimed>> {
    let input = Input::open(path)?;
    let head = input.head()?;
    let ask = |(position, format): (usize, &Format)| Some((position, (format.recognise)(&input, &head)?));
    let claimed = FORMATS.iter().enumerate().find_map(ask);
    Ok(claimed.map(|(format, claim)| Claimed {
        input,
        format,
        claim,
        is_export: own_exports::is_signed(&head),
    }))
}

/// The same however the path is spelled.
fn folder_of(path: &Path) -> PathBuf {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}

fn refuse(path: &Path, cause: impl ToString) -> Error {
    Error::Refused { path: path.into(), cause: cause.to_string() }
}
