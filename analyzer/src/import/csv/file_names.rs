//! The run that a table belongs to, by its tool's way of naming files.

use std::path::Path;

use super::layout::{Content, Layout, Tool};
use crate::import::{Input, run_names};

pub(super) const COMPUTE_MAIN: &str = "pmc_perf";

pub(super) fn stem(input: &Input) -> String {
    let mut name = input.name();
    if name.to_ascii_lowercase().ends_with(".csv") {
        name.truncate(name.len() - ".csv".len());
    }
    name
}

/// The tool whose run a file belongs to, and the run's name.
pub(super) fn run_of(input: &Input, layout: &Layout) -> (Tool, String) {
    let stem = stem(input);
    if is_of_workload(input, &stem, layout) {
        return (Tool::Compute, COMPUTE_MAIN.into());
    }
    let run = match layout.tool {
        Tool::V3 => run_names::of_v3_table(&stem),
        Tool::V2 => run_names::of_v2_table(&stem),
        Tool::V1 => Some(stem),
        Tool::Compute => None,
    };
    (layout.tool, run.unwrap_or_else(|| input.name()))
}

/// Whether it is rocprof-compute's joined table, or one of the passes that were joined into it.
fn is_of_workload(input: &Input, stem: &str, layout: &Layout) -> bool {
    let pass = stem.strip_prefix("results_").unwrap_or(stem);
    let is_pass =
        pass == "timestamps" || ["pmc_perf_", "SQ_", "SQC_"].iter().any(|start| pass.starts_with(start));
    stem == COMPUTE_MAIN
        || layout.content == Content::System
        || is_pass && beside(input.path(), COMPUTE_MAIN).is_some()
}

/// The CSV file with this stem in the same folder, gzipped or not.
pub(super) fn beside(path: &Path, stem: &str) -> Option<Input> {
    let paths = ["csv", "csv.gz"].map(|ending| path.with_file_name(format!("{stem}.{ending}")));
    paths.iter().filter(|path| path.is_file()).find_map(|path| Input::open(path).ok())
}
