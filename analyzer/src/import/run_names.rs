//! What the names of files say about the run that they belong to. [`super::sameness`] checks it by content.

/// What rocprofv3 and `rocpd convert` put before `_trace` and `_stats`.
const V3_DOMAINS: &str = "kernel memory_copy memory_allocation scratch_memory hip_api hsa_api marker_api rccl_api \
                          rocdecode_api rocjpeg_api regions domain";
const V3_AGENTS: &str = "agent_info";
const V3_OTHERS: [&str; 4] =
    [V3_AGENTS, "counter_collection", "pc_sampling_host_trap", "pc_sampling_stochastic"];
/// What rocprofv2 puts before the name that the user chose, or the pid.
const V2_PREFIXES: &str =
    "results hip_api_trace hsa_api_trace hcc_ops_trace async_copy_trace roctx_trace pcs_trace";

/// What stands before and after the last of these parts in a name.
fn around(stem: &str, parts: impl Iterator<Item = impl AsRef<str>>) -> Option<(&str, &str)> {
    let splits = parts.filter_map(|part| stem.rsplit_once(part.as_ref()));
    let apart = splits.filter(|(before, _)| !before.ends_with(char::is_alphanumeric));
    apart.max_by_key(|(before, _)| before.len())
}

fn around_table(stem: &str) -> Option<(&str, &str)> {
    let tables = V3_DOMAINS
        .split_whitespace()
        .flat_map(|domain| ["trace", "stats"].map(|kind| format!("{domain}_{kind}")));
    around(stem, tables.chain(V3_OTHERS.map(String::from)))
}

fn joined((before, after): (&str, &str)) -> String {
    [before.strip_suffix('_').unwrap_or(before), after].concat()
}

/// `123` of `123_kernel_trace`, and `_rank0` of `kernel_trace_rank0`.
pub(super) fn of_v3_table(stem: &str) -> Option<String> {
    around_table(stem).map(joined)
}

/// `123` of `123_results.db` and `123_results.json`.
pub(super) fn of_v3_results(name: &str) -> Option<String> {
    around(name.rsplit_once('.')?.0, ["results"].into_iter()).map(joined)
}

/// `run` of `run_results.roctape` and `run_rank3.roctape`, which `record` leaves in rocprofv3's place.
pub(super) fn of_drop_in(name: &str) -> Option<String> {
    of_v3_results(name).or_else(|| around(name, ["rank"].into_iter()).map(|(before, _)| joined((before, ""))))
}

pub(super) fn of_v2_table(stem: &str) -> Option<String> {
    V2_PREFIXES.split_whitespace().find_map(|prefix| stem.strip_prefix(prefix)).map(String::from)
}

/// The stem of the list of devices that goes with one of rocprofv3's tables.
pub(super) fn v3_agents(stem: &str) -> Option<String> {
    around_table(stem).map(|(before, after)| [before, V3_AGENTS, after].concat())
}

pub(super) fn is_v3_agents(name: &str) -> bool {
    v3_agents(name).is_some_and(|agents| agents == name)
}
