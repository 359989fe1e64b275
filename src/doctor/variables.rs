//! Variables that keep a program from being recorded, or change what is.

use std::path::Path;

use roctape_collector::options::{Options, SPECS};

use super::{Finding, variable};

const CHECK: &str = "variables";
/// Ours, though no recording options.
const OTHER_VARIABLES: [&str; 4] = ["ROCTAPE_CONFIG", "ROCTAPE_DEBUG", "ROCTAPE_CLASSES", "ROCTAPE_COMMAND"];

pub fn check() -> Vec<Finding> {
    let mut findings: Vec<_> = of_rocm().into_iter().chain(of_roctape()).collect();
    if findings.is_empty() {
        findings.push(Finding::ok(CHECK, "none interferes"));
    }
    findings
}

fn of_rocm() -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let said = |effect: &str| format!("{name}={value:?} {effect}");
        let warning = |effect| Finding::warning(CHECK, said(effect), format!("unset {name}"));
        let failed = |effect| Finding::failed(CHECK, said(effect), format!("unset {name}"));
        let is_absent = |file: &str| file.contains('/') && !Path::new(file).is_file();
        let is_ours = |file: &str| file.is_empty() || Path::new(file).ends_with("libroctape.so");
        let is_register_switch = ["ENABLED", "SECURE", "FORCE_LOAD"]
            .contains(&name.strip_prefix("ROCPROFILER_REGISTER_").unwrap_or_default());
        findings.push(match &*name {
            _ if is_register_switch && value.is_empty() => {
                failed("is empty, which rocprofiler-register refuses")
            }
            _ if value.is_empty() => continue,
            "ROCPROFILER_REGISTER_ENABLED" if is_off(&value) => {
                failed("keeps HIP and HSA from every profiler")
            }
            "ROCPROFILER_REGISTER_SECURE" if !is_off(&value) => {
                warning("may turn away runtimes with unusual file names, such as a wheel's")
            }
            "ROCPROFILER_REGISTER_LIBRARY" if is_absent(&value) => warning("names no file"),
            "ROCPROFILER_REGISTER_LIBRARY" => warning("comes before the SDK of the program's own ROCm"),
            "ROCP_TOOL_LIBRARIES" if value.split(':').any(is_absent) => {
                failed("names a missing file, for which the SDK aborts the program")
            }
            "ROCP_TOOL_LIBRARIES" if !value.split(':').all(is_ours) => {
                warning("loads another profiler, whose cost will be in the trace")
            }
            "HSA_TOOLS_LIB" => {
                warning("names an older kind of tool, which HSA leaves out while roctape records")
            }
            "AMD_DIRECT_DISPATCH" if value == "0" => warning("leaves kernels unlinked from their calls"),
            _ => continue,
        });
    }
    findings
}

/// As rocprofiler-register reads a switch.
fn is_off(value: &str) -> bool {
    value.parse() == Ok(0_u64) || ["off", "false", "no", "n", "f"].contains(&&*value.to_ascii_lowercase())
}

fn of_roctape() -> Vec<Finding> {
    const REMEDY: &str = "correct or unset it: `roctape record --help` lists the variables";
    let mut errors = Options::from_variables().1;
    let config = variable("ROCTAPE_CONFIG").filter(|file| !file.is_empty());
    errors.extend(config.and_then(|file| {
        std::fs::metadata(&file).err().map(|error| format!("ROCTAPE_CONFIG: {file:?}: {error}"))
    }));
    let is_known = |name: &str| {
        name.starts_with("ROCTAPE_INTERNAL_")
            || OTHER_VARIABLES.contains(&name)
            || SPECS.iter().any(|spec| spec.variable() == name)
    };
    let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let unknown = names.filter(|name| name.starts_with("ROCTAPE_") && !is_known(name));
    (errors.into_iter().map(|error| Finding::failed(CHECK, error, REMEDY)))
        .chain(
            unknown.map(|name| Finding::warning(CHECK, format!("{name} is not a recording option"), REMEDY)),
        )
        .collect()
}
