//! What the names of files say about the run that they belong to.

use std::path::Path;

use super::layout::{Content, Layout, Tool};
use crate::import::Input;

/// What rocprofv3 and `rocpd convert` put before `_trace.csv` and `_stats.csv`.
const V3_DOMAINS: &str = "kernel memory_copy memory_allocation scratch_memory hip_api hsa_api marker_api rccl_api \
                          rocdecode_api rocjpeg_api regions domain";
const V3_OTHERS: &str = "agent_info counter_collection pc_sampling_host_trap pc_sampling_stochastic";
/// What rocprofv2 puts before the name that the user chose, or the pid.
const V2_PREFIXES: &str =
    "results hip_api_trace hsa_api_trace hcc_ops_trace async_copy_trace roctx_trace pcs_trace";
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
        Tool::V3 => v3_prefix(&stem),
        Tool::V2 => V2_PREFIXES.split_whitespace().find_map(|prefix| stem.strip_prefix(prefix)),
        Tool::V1 => Some(&stem[..]),
        Tool::Compute => None,
    };
    (layout.tool, run.map_or_else(|| input.name(), String::from))
}

/// `123` of `123_kernel_trace`.
pub(super) fn v3_prefix(stem: &str) -> Option<&str> {
    let (rest, endings) = match stem.strip_suffix("_trace").or_else(|| stem.strip_suffix("_stats")) {
        Some(rest) => (rest, V3_DOMAINS),
        None => (stem, V3_OTHERS),
    };
    let prefix = endings.split_whitespace().find_map(|ending| rest.strip_suffix(ending))?;
    if prefix.is_empty() { Some(prefix) } else { prefix.strip_suffix('_') }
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
