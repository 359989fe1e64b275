//! Where a process runs: its host, its place in a job, and the ROCm libraries around it.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Innermost launcher first: torchrun under srun sets both of their variables.
pub const RANK_VARIABLES: &[&str] = &[
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];
pub const WORLD_SIZE_VARIABLES: &[&str] = &[
    "WORLD_SIZE",
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "FLUX_JOB_SIZE",
    "SLURM_STEP_NUM_TASKS",
];
pub const JOB_VARIABLES: &[&str] = &["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"];

/// File names of ROCm's libraries, without version or extension.
pub mod library {
    pub const SDK: &str = "librocprofiler-sdk";
    pub const ROCTX: &str = "librocprofiler-sdk-roctx";
    pub const OLD_ROCTX: &str = "libroctx64";
    pub const REGISTER: &str = "librocprofiler-register";
    pub const HIP: &str = "libamdhip64";
    pub const HSA: &str = "libhsa-runtime64";
    pub const ALL: [&str; 6] = [HIP, HSA, REGISTER, SDK, ROCTX, OLD_ROCTX];
}

fn first_number(variables: &[&str]) -> Option<u64> {
    variables.iter().find_map(|name| std::env::var(name).ok()?.trim().parse().ok())
}

pub fn rank() -> Option<u64> {
    first_number(RANK_VARIABLES)
}

pub fn world_size() -> Option<u64> {
    first_number(WORLD_SIZE_VARIABLES)
}

pub fn job() -> Option<String> {
    JOB_VARIABLES.iter().find_map(|name| std::env::var(name).ok())
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().replace('/', "_")
}

/// Replaces `%h`, `%p`, `%r`, `%j` and `%%`. Outside a job, the rank and the job id are 0.
pub fn expand_placeholders(pattern: &Path, pid: u32) -> PathBuf {
    let mut expanded = Vec::new();
    let mut rest = pattern.as_os_str().as_bytes();
    while let [byte, after @ ..] = rest {
        let value = match rest {
            [b'%', b'h', ..] => Some(host()),
            [b'%', b'p', ..] => Some(pid.to_string()),
            [b'%', b'r', ..] => Some(rank().unwrap_or(0).to_string()),
            [b'%', b'j', ..] => job().or(Some("0".into())),
            [b'%', b'%', ..] => Some("%".into()),
            _ => None,
        };
        rest = if value.is_some() { &after[1..] } else { after };
        expanded.extend(value.map_or(vec![*byte], String::into_bytes));
    }
    OsString::from_vec(expanded).into()
}

/// A path that [`expand_placeholders`] gives back as it is.
pub fn escape_placeholders(path: &Path) -> PathBuf {
    let parts: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b'%').collect();
    OsString::from_vec(parts.join(&b"%%"[..])).into()
}

/// Whether a file is that library: `NAME.so`, with a version after it, or with the hash that wheels put before it.
pub fn is_library(path: &Path, name: &str) -> bool {
    let rest = path.file_name().and_then(|file| file.to_str()?.strip_prefix(name)?.split_once(".so"));
    rest.is_some_and(|(hash, version)| {
        let is_hash = |hash: &str| hash.len() >= 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        (hash.is_empty() || hash.strip_prefix('-').is_some_and(is_hash))
            && version.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit())
    })
}

/// That library in a folder, under its shortest name.
pub fn library_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let files = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    files
        .filter(|path| is_library(path, name) && path.is_file())
        .min_by_key(|path| (path.as_os_str().len(), path.clone()))
}

/// Raises this process's limit if that many files would come near it: a job of many ranks has thousands of pieces.
pub fn allow_open_files(count: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| count > current / 2) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_known_with_versions_and_wheel_hashes() {
        let is_sdk = |file: &str| is_library(Path::new(file), library::SDK);
        for file in
            ["/x/librocprofiler-sdk.so", "librocprofiler-sdk.so.1.0.0", "librocprofiler-sdk-3fa9c01b.so.1"]
        {
            assert!(is_sdk(file), "{file}");
        }
        for file in
            ["librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-tool.so", "librocprofiler-sdk.so.debug"]
        {
            assert!(!is_sdk(file), "{file}");
        }
    }

    #[test]
    fn placeholders_expand_and_escape() {
        assert_eq!(expand_placeholders(Path::new("out/%p/100%%/%x%"), 42), Path::new("out/42/100%/%x%"));
        let awkward = Path::new("/data/50%p/%%h");
        assert_eq!(expand_placeholders(&escape_placeholders(awkward), 42), awkward);
    }
}
