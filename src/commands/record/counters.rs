//! What `record` does about `--pmc` before the program starts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::ensure;
use roctape_analyzer::names::printable;
use roctape_collector::counters::is_name;
use roctape_collector::options::Options;

use super::{Args, say};
use crate::launcher::find_program;
use crate::launcher::rocm::Rocm;
use crate::probe;

const MAX_SUGGESTIONS: usize = 4;
const MIN_LIKENESS: f64 = 0.8;

impl Args {
    /// Makes `--pmc A,B` of rocprofv3's `--pmc A B`, where B was taken for the program. Returns whether it did.
    pub fn join_counters(&self, words: &mut Vec<OsString>) -> bool {
        let [.., flag, _] = &words[..words.len() - self.command.len()] else { return false };
        let is_counter =
            |word: &OsString| word.to_str().is_some_and(is_name) && find_program(word.as_ref()).is_err();
        let joins = flag == "--pmc"
            && self.command.first().is_some_and(is_counter)
            && self.command.iter().any(|word| word == "--");
        if joins {
            let at = words.len() - self.command.len();
            let name = words.remove(at);
            words[at - 1].extend([",".as_ref(), name.as_os_str()]);
        }
        joins
    }
}

/// Refuses names that no GPU here offers. Where none offers any, the library says why, and traces the rest.
pub fn check_names(program: &Path, options: &Options) -> anyhow::Result<()> {
    if options.counters.is_empty() {
        return Ok(());
    }
    let gpus = probe::gpus(&Rocm::of(program, options.sdk.as_deref())).unwrap_or_else(|reason| {
        say(&format!("roctape: cannot check the counters' names before the run: {}\n", printable(&reason)));
        Vec::new()
    });
    let offered: BTreeSet<_> =
        gpus.iter().flat_map(|gpu| gpu.counters.iter().flatten()).map(|counter| &*counter.name).collect();
    let unknown =
        options.counters.iter().filter(|name| !offered.is_empty() && !offered.contains(name.as_str()));
    let complaint = |name: &String| match similar(name, &offered) {
        none if none.is_empty() => format!("--pmc: no GPU here has a counter {name}"),
        names => format!("--pmc: no GPU here has a counter {name}. Did you mean {}?", names.join(", ")),
    };
    let complaints: Vec<_> = unknown.map(complaint).collect();
    ensure!(complaints.is_empty(), "{}\n`roctape counters` lists them", complaints.join("\nroctape: "));
    Ok(())
}

/// Likeliest first.
fn similar<'a>(name: &str, offered: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let name = name.to_ascii_uppercase();
    let likeness = |known: &str| {
        let known = known.to_ascii_uppercase();
        let by_letters = strsim::jaro_winkler(&name, &known);
        // WAVES for SQ_WAVES.
        let share = name.len() as f64 / known.len() as f64;
        if known.contains(&name) {
            by_letters.max(MIN_LIKENESS + (1.0 - MIN_LIKENESS) * share)
        } else {
            by_letters
        }
    };
    let mut ranked: Vec<_> = offered.iter().map(|&known| (likeness(known), known)).collect();
    ranked.retain(|&(likeness, _)| likeness >= MIN_LIKENESS);
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    ranked.into_iter().take(MAX_SUGGESTIONS).map(|(_, known)| known).collect()
}
