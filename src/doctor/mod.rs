//! The checks of `roctape doctor`. Each module turns one part of the surroundings into [`Finding`]s,
//! and [`examine`] lists them. None runs the program, and none loads ROCm into this process.

mod capabilities;
mod devices;
mod driver;
mod host;
mod installation;
mod ioctls;
mod own_library;
mod topology;
mod variables;

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    /// Recording works, but may miss something.
    Warning,
    /// The program or its recording will not work.
    Failed,
}

#[derive(Debug)]
pub struct Finding {
    /// A stable name, which several findings may share.
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    /// Every problem has one.
    pub remedy: Option<String>,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "failed",
        }
    }
}

impl Finding {
    fn ok(check: &'static str, detail: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, detail: detail.into(), remedy: None }
    }

    fn warning(check: &'static str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { check, status: Status::Warning, detail: detail.into(), remedy: Some(remedy.into()) }
    }

    fn failed(check: &'static str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::warning(check, detail, remedy) }
    }
}

/// `root` is the folder that holds `dev` and `sys`.
pub fn examine(root: &Path, program: Option<&Path>, asks_for_profiler: bool) -> Vec<Finding> {
    let topology = topology::read(root);
    let gpus = topology.as_deref().unwrap_or_default();
    let mut findings = vec![driver::check(root)];
    // Without the driver these would only repeat its failure.
    if is_present(&root.join(driver::KFD)) {
        findings.extend(driver::check_permissions(root, gpus));
        findings.extend(devices::check(&topology));
        let usable: Vec<_> = gpus.iter().filter(|gpu| driver::can_use(root, gpu)).collect();
        findings.extend(devices::check_visibility(&usable, variable));
        let asked = gpus.iter().filter(|_| asks_for_profiler);
        findings.extend(asked.map(|gpu| ioctls::check_profiler_interface(root, gpu)));
    }
    findings.push(own_library::check());
    let (of_installation, rocm) = installation::check(program);
    findings.extend(of_installation);
    findings.extend(variables::check());
    if findings.iter().any(|finding| finding.check == "sdk" && finding.status != Status::Failed) {
        let offered = crate::probe::gpus(&rocm);
        // A machine without GPUs has been told so already.
        if offered.is_ok() || !gpus.is_empty() {
            findings.extend(capabilities::check(offered));
        }
    }
    findings.extend(host::check(root));
    findings
}

/// By `access`: `Path::exists` uses `statx`, which an emulated GPU does not interpose.
fn is_present(path: &Path) -> bool {
    std::ffi::CString::new(path.as_os_str().as_encoded_bytes())
        // SAFETY: the string ends in a zero, and outlives the call.
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::F_OK) } == 0)
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

#[cfg(test)]
mod tests;
