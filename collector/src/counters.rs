//! The option `--pmc`.

use crate::format::tables::{Domain, FilterKind};
use crate::options::Options;

/// More than any device offers.
const MAX_COUNTERS: usize = 1024;

/// Names that commas or spaces separate, each once.
pub fn names(text: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for word in text.split(',').flat_map(str::split_whitespace) {
        if !is_name(word) {
            return Err(format!("{word:?} is not a counter's name, such as SQ_WAVES"));
        }
        if !names.iter().any(|name| name == word) {
            names.push(word.to_owned());
        }
        if names.len() > MAX_COUNTERS {
            return Err(format!("the limit is {MAX_COUNTERS} counters"));
        }
    }
    if names.is_empty() { Err("it names no counter".into()) } else { Ok(names) }
}

pub fn is_name(word: &str) -> bool {
    (1..=128).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether the counters go with the other options.
pub fn check(options: &Options) -> Result<(), &'static str> {
    if options.counters.is_empty() {
        Ok(())
    } else if options.sampling.method.is_some() {
        Err("counters do not go with PC sampling: together they can hang the GPU. Record a run for each")
    } else if !options.traces(Domain::Kernels) {
        Err("counters need the kernels domain")
    } else {
        Ok(())
    }
}

/// The variable with which `record`, in rocprofv3's place, gives a kernel filter to the counters alone.
pub fn filter_variable(kind: FilterKind) -> String {
    format!("ROCTAPE_INTERNAL_PMC_{}", kind.name().to_ascii_uppercase().replace('-', "_"))
}

/// The warning about counters that never counted.
pub fn always_zero(names: &[&str]) -> String {
    const MAX_NAMED: usize = 8;
    let mut listed = names[..names.len().min(MAX_NAMED)].join(", ");
    if names.len() > MAX_NAMED {
        listed += &format!(" and {} more", names.len() - MAX_NAMED);
    }
    format!(
        "always zero: {listed}. Either no kernel did that, or the GPU does not count it \
         (a Radeon of RDNA 3 or later counts only after `amd-smi set -l stable_std`)"
    )
}
