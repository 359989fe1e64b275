//! What the trace says about its process, and where its file goes.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocprof_sys::loaded_libraries;
use roctape_collector::flight::FlightOptions;
use roctape_collector::format::tables::key;
use roctape_collector::live::{SessionConfig, now_ns};
use roctape_collector::options::handoff;
use roctape_collector::surroundings::{
    self, JOB_VARIABLES, RANK_VARIABLES, WORLD_SIZE_VARIABLES, is_library, library,
};

/// The only variables that a trace holds, with those of ranks and jobs: the environment has secrets.
const ROCM_VARIABLES: &[&str] = &[
    "LOCAL_RANK",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "HIP_LAUNCH_BLOCKING",
    "AMD_SERIALIZE_KERNEL",
    "AMD_SERIALIZE_COPY",
    "AMD_DIRECT_DISPATCH",
    "GPU_MAX_HW_QUEUES",
    "HSA_ENABLE_SDMA",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
];
const MAX_COMMAND_BYTES: usize = 4096;

/// `folder` is absolute and may have placeholders, which a forked child fills in with its own values.
pub fn session_config(folder: &Path, flight: FlightOptions) -> SessionConfig {
    let pid = std::process::id();
    let prefix = std::env::var(handoff::FILE_PREFIX).unwrap_or_default();
    SessionConfig {
        stem: surroundings::expand_placeholders(folder, pid)
            .join(format!("{prefix}{}-{pid}", surroundings::host())),
        rescuer: std::env::var(handoff::RESCUER).ok(),
        flight,
    }
}

/// When `roctape record` started the program, or else when this process began.
pub fn start_ns() -> u64 {
    // A launcher can carry the variable to a host with another clock, where that `record` has no rescuer.
    let given = std::env::var(handoff::STARTED)
        .ok()
        .and_then(|text| text.parse().ok())
        .filter(|_| has_local_rescuer());
    given.or_else(own_start_ns).unwrap_or_else(now_ns)
}

fn own_start_ns() -> Option<u64> {
    let status = std::fs::read("/proc/self/stat").ok()?;
    // The 22nd field. The second is the name, in brackets, and may hold anything.
    let ticks: u64 =
        String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    // SAFETY: it takes no pointer.
    Some(ticks * 1_000_000_000_u64.checked_div(unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as u64)?)
}

/// Whether the process has worked or lasted for longer than a shell's helper does.
pub fn has_settled(began_ns: u64) -> bool {
    const MIN_WORK: Duration = Duration::from_millis(30);
    const MIN_AGE_NS: u64 = 250_000_000;
    cpu_time() >= MIN_WORK || now_ns().saturating_sub(began_ns) >= MIN_AGE_NS
}

pub fn cpu_time() -> Duration {
    let mut used = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes to that struct.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut used) };
    Duration::new(used.tv_sec as u64, used.tv_nsec as u32)
}

/// Whether `roctape record` started it, and not another process of the program. Without `record`, any may be the first.
pub fn is_first() -> bool {
    let launcher = std::env::var(handoff::LAUNCHER).ok();
    launcher.is_none_or(|pid| pid == std::os::unix::process::parent_id().to_string())
}

fn has_local_rescuer() -> bool {
    let sockets = std::fs::read("/proc/self/net/unix").unwrap_or_default();
    std::env::var(handoff::RESCUER).is_ok_and(|name| String::from_utf8_lossy(&sockets).contains(&name))
}

/// Made absolute now, since the program may change its directory.
pub fn output_folder(output: Option<&Path>) -> PathBuf {
    let default = || {
        let mut name = std::ffi::OsString::from("roctape-");
        name.push(std::env::current_exe().unwrap_or_default().file_name().unwrap_or_default());
        surroundings::escape_placeholders(name.as_ref())
    };
    let directory = surroundings::escape_placeholders(&std::env::current_dir().unwrap_or_default());
    directory.join(output.map_or_else(default, Path::to_path_buf))
}

/// Read when recording begins: a forked worker sets its rank after the fork.
pub fn properties() -> Vec<(String, Vec<u8>)> {
    let arguments = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    let mut properties = vec![
        (key::PID.into(), std::process::id().to_string().into()),
        (key::PARENT_PID.into(), std::os::unix::process::parent_id().to_string().into()),
        (key::HOST.into(), surroundings::host().into()),
        (key::PROGRAM.into(), std::env::current_exe().unwrap_or_default().as_os_str().as_bytes().into()),
        (key::COMMAND.into(), without_secrets(&String::from_utf8_lossy(&arguments)).into()),
        (key::ROCTAPE_VERSION.into(), env!("CARGO_PKG_VERSION").into()),
    ];
    properties.extend(surroundings::rank().map(|rank| (key::RANK.into(), rank.to_string().into())));
    for name in [RANK_VARIABLES, WORLD_SIZE_VARIABLES, JOB_VARIABLES, ROCM_VARIABLES].concat() {
        let value = std::env::var_os(name);
        properties.extend(value.map(|value| (format!("{}{name}", key::ENV_PREFIX), value.as_bytes().into())));
    }
    properties
}

/// The loaded copies of each ROCm library, with links resolved, since a real name shows the version.
pub fn rocm_libraries() -> Vec<(&'static str, Vec<PathBuf>)> {
    let loaded = loaded_libraries();
    let copies = |name| {
        let paths = loaded.iter().filter(|path| is_library(path, name));
        paths.map(|path| path.canonicalize().unwrap_or_else(|_| path.clone())).collect::<Vec<_>>()
    };
    library::ALL.into_iter().map(|name| (name, copies(name))).filter(|(_, paths)| !paths.is_empty()).collect()
}

/// A command line with the values of flags such as `--api-key` hidden: traces get passed around.
fn without_secrets(arguments: &str) -> String {
    let names_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["key", "token", "secret", "password", "passwd", "credentials"]
            .iter()
            .any(|ending| name.ends_with(ending))
    };
    let mut follows_secret_flag = false;
    let mut words = Vec::new();
    for argument in arguments.split_terminator('\0') {
        follows_secret_flag &= !argument.starts_with("--");
        words.push(match argument.split_once('=') {
            _ if follows_secret_flag => "***".into(),
            Some((name, _)) if names_secret(name) => format!("{name}=***"),
            _ => without_url_password(argument),
        });
        follows_secret_flag = argument.starts_with('-') && !argument.contains('=') && names_secret(argument);
    }
    let mut command = words.join(" ");
    command.truncate(command.floor_char_boundary(MAX_COMMAND_BYTES));
    command
}

fn without_url_password(argument: &str) -> String {
    let hidden = argument.split_once("://").and_then(|(scheme, rest)| {
        let at = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@')?;
        Some(format!("{scheme}://***{}", &rest[at..]))
    });
    hidden.unwrap_or_else(|| argument.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_on_the_command_line_are_hidden() {
        let command =
            ["vllm", "--api-key", "sk-1", "--hf_token=hf2", "--max-tokens", "9", "--use-key", "--port", "1"];
        assert_eq!(
            super::without_secrets(&(command.join("\0") + "\0")),
            "vllm --api-key *** --hf_token=*** --max-tokens 9 --use-key --port 1"
        );
        assert_eq!(
            super::without_secrets("a\0--authtoken\0z\0--db=pg://u:pw@h/d\0http://h/x@y\0"),
            "a --authtoken *** --db=pg://***@h/d http://h/x@y"
        );
    }
}
