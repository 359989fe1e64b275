//! Whether the SDK can attach to a process, decided from `/proc` alone. The SDK ends a process in which
//! something is missing, so nothing is tried that could fail there.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use roctape_collector::surroundings::{is_library, library, library_in};

/// What rocprofiler-register loads into a process that is ready for attachment.
const LISTENER: &str = "librocprofiler-sdk-attach";
/// What the attaching command loads, by its name now and in the first release.
const ATTACHERS: [&str; 2] = ["librocprofiler-sdk-rocattach", "librocprofv3-attach"];
const INSTEAD: &str = "start it with `roctape record --start-paused -- PROGRAM`, which needs no attachment";
const CAP_SYS_PTRACE: u64 = 1 << 19;

/// The process's own ROCm.
pub struct Rocm {
    pub sdk: PathBuf,
    pub attacher: PathBuf,
}

/// The error says why not, and the remedy. `tool` is the library that the process would have to load.
pub fn examine(pid: u32, tool: &Path) -> Result<Rocm, String> {
    let status = text(format!("/proc/{pid}/status")).ok_or("there is no such process")?;
    if let Some(obstacle) = obstacle(pid, &status) {
        return Err(obstacle);
    }
    let maps = text(format!("/proc/{pid}/maps")).ok_or(
        "it may not be looked into, as a program that has changed its user or has capabilities may not: \
         start it with `roctape record --start-paused -- PROGRAM`",
    )?;
    let loaded: BTreeSet<&Path> =
        maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect();
    let find = |name| loaded.iter().copied().find(|path| is_library(path, name));
    let Some(folder) =
        [library::REGISTER, library::HIP, library::HSA].into_iter().find_map(find).and_then(Path::parent)
    else {
        return Err("it has not loaded ROCm. If it is a launcher, name one of its workers; \
                    if it is still starting, try again"
            .into());
    };
    if let Some(space) = ["mnt", "pid", "net"].into_iter().find(|space| !shares_namespace(pid, space)) {
        return Err(format!(
            "it has a {space} namespace of its own, as in a container: run roctape in there, with its id there"
        ));
    }
    let rocm = rocm_in(folder)?;
    if find(LISTENER).is_none() {
        return Err(why_not_listening(pid, find(library::SDK).is_some()));
    }
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    if identity(format!("/proc/{pid}/root{}", tool.display()).as_ref()) != identity(tool) {
        return Err(format!("it cannot see {}: install roctape where it can", tool.display()));
    }
    let own = text("/proc/self/status").unwrap_or_default();
    let capabilities = field(&own, "CapEff:").and_then(|bits| u64::from_str_radix(bits, 16).ok());
    let scope = text("/proc/sys/kernel/yama/ptrace_scope").and_then(|scope| scope.trim().parse().ok());
    ptrace_obstacle(field(&status, "TracerPid:"), scope, capabilities.unwrap_or(0)).map_or(Ok(rocm), Err)
}

fn obstacle(pid: u32, status: &str) -> Option<String> {
    let user = status.lines().find_map(|line| line.strip_prefix("Uid:")?.split_whitespace().nth(1))?;
    if user != rustix::process::geteuid().as_raw().to_string() {
        return Some(format!(
            "it belongs to user {user}, and only that user can record it: try `sudo -u '#{user}' roctape record --pid {pid}`"
        ));
    }
    match (field(status, "Tgid:")?, field(status, "State:")?) {
        (process, _) if process != pid.to_string() => {
            Some(format!("it is a thread: name its process, {process}"))
        }
        (_, "Z") => Some("it has ended, or its main thread has".into()),
        (_, "T") => Some(format!("it is stopped: let it go on with `kill -CONT {pid}`")),
        _ => None,
    }
}

/// By its files, since the first SDK with attachment still called itself 1.0.
fn rocm_in(folder: &Path) -> Result<Rocm, String> {
    let Some(sdk) = library_in(folder, library::SDK) else {
        return Err(format!(
            "its ROCm in {} has no rocprofiler-sdk: install that, and {INSTEAD}",
            folder.display()
        ));
    };
    let in_folder = |folder: PathBuf| ATTACHERS.into_iter().find_map(|name| library_in(&folder, name));
    let Some(attacher) = in_folder(folder.into()).or_else(|| in_folder(folder.join("rocprofiler-sdk")))
    else {
        let real_name = sdk.canonicalize().unwrap_or(sdk).display().to_string();
        let version = real_name.rsplit_once(".so.").map(|(_, version)| version).filter(|it| it.contains('.'));
        return Err(format!(
            "its rocprofiler-sdk{} in {} has no attachment, which comes with 1.1: {INSTEAD}",
            version.map(|version| format!(" {version}")).unwrap_or_default(),
            folder.display()
        ));
    };
    Ok(Rocm { sdk, attacher })
}

fn why_not_listening(pid: u32, has_sdk: bool) -> String {
    let variables = text(format!("/proc/{pid}/environ")).unwrap_or_default();
    let asked = variables.split('\0').find_map(|variable| variable.strip_prefix("ROCP_TOOL_ATTACH="));
    match asked {
        None | Some("" | "0") => {
            format!("it was not started with ROCP_TOOL_ATTACH=1: start it so, or {INSTEAD}")
        }
        _ if has_sdk => {
            format!(
                "another tool took the SDK at its start, as PyTorch's own profiler can, which rules attachment out: {INSTEAD}"
            )
        }
        _ => "it has not used the GPU yet: try again once it has".into(),
    }
}

fn ptrace_obstacle(tracer: Option<&str>, yama_scope: Option<u32>, capabilities: u64) -> Option<String> {
    match (tracer, yama_scope) {
        (Some(tracer), _) if tracer != "0" => {
            Some(format!("process {tracer} is tracing it, and attachment needs ptrace: detach that first"))
        }
        (_, Some(3..)) => {
            Some(format!("this host forbids ptrace until it reboots (ptrace_scope is 3): {INSTEAD}"))
        }
        (_, Some(scope @ 1..)) if capabilities & CAP_SYS_PTRACE == 0 => Some(format!(
            "attachment needs ptrace, which this host forbids (ptrace_scope is {scope}): allow it with \
             `sudo sysctl kernel.yama.ptrace_scope=0` or a container's `--cap-add SYS_PTRACE`, or {INSTEAD}"
        )),
        _ => None,
    }
}

fn shares_namespace(pid: u32, space: &str) -> bool {
    fs::read_link(format!("/proc/{pid}/ns/{space}")).ok()
        == fs::read_link(format!("/proc/self/ns/{space}")).ok()
}

fn field<'s>(status: &'s str, key: &str) -> Option<&'s str> {
    status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next())
}

fn text(path: impl AsRef<Path>) -> Option<String> {
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptrace_is_ruled_out_by_a_tracer_or_by_yama() {
        let said = |tracer, scope, capabilities| ptrace_obstacle(Some(tracer), scope, capabilities);
        for (scope, capabilities) in [(None, 0), (Some(0), 0), (Some(1), CAP_SYS_PTRACE), (Some(2), u64::MAX)]
        {
            assert_eq!(said("0", scope, capabilities), None);
        }
        assert!(said("0", Some(1), !CAP_SYS_PTRACE).unwrap().contains("ptrace_scope=0"));
        assert!(said("0", Some(3), u64::MAX).unwrap().contains("until it reboots"));
        assert!(said("77", None, u64::MAX).unwrap().contains("process 77 is tracing it"));
    }

    #[test]
    fn another_users_process_and_a_thread_are_named_as_such() {
        let own = rustix::process::geteuid().as_raw();
        let status =
            |user: u32| format!("State:\tS (sleeping)\nTgid:\t7\nUid:\t{own}\t{user}\t{own}\t{own}\n");
        assert_eq!(obstacle(7, &status(own)), None);
        assert!(obstacle(8, &status(own)).unwrap().contains("name its process, 7"));
        assert!(obstacle(7, &status(own + 1)).unwrap().contains(&format!("sudo -u '#{}'", own + 1)));
    }
}
