//! Chooses what to read among the files that share a run's name.

use super::sameness::Reading;
use super::{FORMATS, Input, Run};
use crate::model::{Error, Process, Result};

/// The files of one run in one format.
#[derive(Default)]
pub(super) struct Saved {
    /// A position in [`FORMATS`].
    pub format: usize,
    pub inputs: Vec<Input>,
    /// The first of them that has events.
    pub main: Option<usize>,
    /// A file that the user named must be read; one that a folder holds may be left out.
    pub is_named: bool,
    /// Whether any of them is more than a neighbour of our own files, which a folder is read from.
    pub is_wanted: bool,
    pub is_export: bool,
}

/// What was not read, and why.
#[derive(Default)]
pub(crate) struct LeftOut {
    pub failures: Vec<Error>,
    pub notes: Vec<String>,
    /// Other tools' runs in a folder that was read from our own files.
    pub passed_over: Vec<String>,
}

impl Saved {
    fn main(&self) -> &Input {
        &self.inputs[self.main.unwrap_or(0)]
    }

    fn convert(&self, inputs: &[Input]) -> Result<Reading> {
        let _stage = self.main().begin(0);
        let mut run = Run::new(self.main().path());
        (FORMATS[self.format].convert)(inputs, &mut run)?;
        let processes = run.finish(inputs)?.into_iter().map(Process::load).collect::<Result<_>>()?;
        let files = inputs.iter().map(|input| input.path().display().to_string()).collect();
        Ok(Reading { processes, files, is_export: self.is_export })
    }

    /// Whether it adds nothing to what has been read, as far as its first part shows.
    fn seems_to_repeat(&self, read: &[Reading]) -> bool {
        let has_own = read.iter().any(Reading::is_own);
        if has_own && self.is_export {
            return true;
        }
        // Small files are compared whole.
        if read.is_empty() || !has_own && !self.inputs.iter().any(Input::is_large) {
            return false;
        }
        let parts: Vec<_> = self.inputs.iter().map(Input::first_part).collect();
        self.convert(&parts).is_ok_and(|part| {
            let is_sound = |known: &Reading| known.is_complete() && known.kernels() >= part.kernels().min(1);
            read.iter().any(|known| known.fits(&part) && (known.is_own() || is_sound(known)))
        })
    }
}

/// Adds to `read`, which begins with our own files of this name, each run that `saved` holds.
pub(super) fn read_once(saved: &[Saved], read: &mut Vec<Reading>, left_out: &mut LeftOut) -> Result<()> {
    let mut failures = Vec::new();
    for saved in saved.iter().filter(|saved| saved.main.is_some()) {
        if saved.seems_to_repeat(read) {
            continue;
        }
        if !saved.is_wanted {
            left_out.passed_over.push(saved.main().path().display().to_string());
            continue;
        }
        match saved.convert(&saved.inputs) {
            Ok(new) => match read.iter_mut().find(|known| known.fits(&new)) {
                Some(known) => left_out.notes.extend(keep_better(known, new)),
                None => read.push(new),
            },
            Err(error @ (Error::Spill(_) | Error::Cancelled)) => return Err(error),
            Err(error) => failures.push((error, saved.is_named)),
        }
    }
    for (error, is_named) in failures {
        if is_named && read.is_empty() {
            return Err(error);
        }
        left_out.failures.push(error);
    }
    Ok(())
}

/// Returns a note, unless the two agree as a run's formats should.
fn keep_better(kept: &mut Reading, mut other: Reading) -> Option<String> {
    let worth = |one: &Reading| {
        let if_cut = if one.is_complete() { 0 } else { one.events() };
        (one.kernels(), one.events() > 0, one.is_complete(), if_cut)
    };
    let is_better = worth(&other) > worth(kept);
    if is_better {
        std::mem::swap(kept, &mut other);
    }
    let why = match other.kernels() {
        _ if !other.is_complete() => "it is cut short or damaged, and the run is also in",
        0 if is_better && other.events() > 0 => "it lacks the run's kernels, which are in",
        0 => return None,
        kernels if kernels == kept.kernels() && other.kernel_times() == kept.kernel_times() => return None,
        _ => "it has the same name and time, but not the same kernels, as",
    };
    Some(format!("left out {}: {why} {}", other.name(), kept.name()))
}
