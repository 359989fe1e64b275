//! Whether the driver is there, and whether this user may open its device files.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use super::topology::Gpu;
use super::{Finding, Status, ioctls, is_present};

pub const KFD: &str = "dev/kfd";
const PASS_DEVICES: &str = "start the container with --device /dev/kfd --device /dev/dri (Apptainer: --rocm)";

pub fn check(root: &Path) -> Finding {
    let has = |path: &str| is_present(&root.join(path));
    let failed = |detail: &str, remedy: &str| Finding::failed("driver", detail, remedy);
    if has(KFD) {
        let version = fs::read_to_string(root.join("sys/module/amdgpu/version"));
        let version = version.map(|version| format!(", from amdgpu {}", version.trim())).unwrap_or_default();
        let kfd = ioctls::kfd_version(root).map(|(major, minor)| format!(", with KFD {major}.{minor}"));
        Finding::ok("driver", format!("/dev/kfd is there{version}{}", kfd.unwrap_or_default()))
    } else if has("dev/dxg") {
        failed(
            "this is WSL: the GPU is behind /dev/dxg, and rocprofiler-sdk needs /dev/kfd",
            "record on native Linux. Reports of a trace work here",
        )
    } else if [".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io"]
        .map(has)
        .contains(&true)
    {
        if has("sys/module/amdgpu") {
            failed("the host has the amdgpu driver, but this container has no /dev/kfd", PASS_DEVICES)
        } else {
            failed(
                "this container has no /dev/kfd, and its host shows no amdgpu module",
                &format!("load amdgpu on a host with an AMD GPU, and {PASS_DEVICES}"),
            )
        }
    } else if has("sys/module/amdgpu") {
        failed(
            "the amdgpu module is loaded, but there is no /dev/kfd",
            &format!(
                "see why with `sudo dmesg | grep -i -e kfd -e amdgpu`. If this is a container, {PASS_DEVICES}"
            ),
        )
    } else {
        failed(
            "there is no /dev/kfd, and the amdgpu module is not loaded",
            "run `sudo modprobe amdgpu`, or install the driver. On a cluster, use a GPU node. \
             `roctape demo` needs no GPU",
        )
    }
}

pub fn check_permissions(root: &Path, gpus: &[Gpu]) -> Vec<Finding> {
    // Jobs and containers are often given only some of a machine's GPUs.
    let severity = if gpus.iter().any(|gpu| can_use(root, gpu)) { Status::Warning } else { Status::Failed };
    let render_nodes = gpus.iter().filter_map(|gpu| Some((gpu.render_node()?, severity)));
    let mut problems: Vec<Finding> = Vec::new();
    for (device, status) in [(KFD.to_owned(), Status::Failed)].into_iter().chain(render_nodes) {
        let Err(error) = open(&root.join(&device)) else { continue };
        let remedy = Some(remedy(root, &device, &error));
        match problems.iter_mut().find(|problem| problem.remedy == remedy && problem.status == status) {
            Some(alike) => alike.detail += &format!(", /{device}"),
            None => {
                let detail = format!("{}: cannot open /{device}", error.kind());
                problems.push(Finding { check: "permissions", status, detail, remedy });
            }
        }
    }
    if problems.is_empty() {
        problems.push(Finding::ok("permissions", "/dev/kfd and every GPU's render node can be opened"));
    }
    problems
}

pub fn can_use(root: &Path, gpu: &Gpu) -> bool {
    gpu.render_node().is_none_or(|device| open(&root.join(device)).is_ok())
}

/// Only opening tells: ACLs and cgroups are not in a file's mode.
pub fn open(device: &Path) -> io::Result<fs::File> {
    fs::File::options().read(true).write(true).open(device)
}

pub fn remedy(root: &Path, device: &str, error: &io::Error) -> String {
    match (error.raw_os_error(), fs::metadata(root.join(device))) {
        (Some(libc::ENOENT), _) => format!("to use every GPU, {PASS_DEVICES}"),
        (Some(libc::EPERM), _) => {
            format!("a cgroup withholds it: ask the scheduler for the GPU, or {PASS_DEVICES}")
        }
        (Some(libc::EACCES), Ok(file)) if file.mode() & 0o060 == 0o060 => {
            let container = format!("start the container with --group-add {}", file.gid());
            match group_name(root, file.gid()) {
                Some(group) => {
                    format!("run `sudo usermod -aG {group} $USER` and log in again, or {container}")
                }
                None => format!("join group {}, or {container}", file.gid()),
            }
        }
        (Some(libc::EACCES), _) => {
            "have a udev rule give it GROUP=\"render\", MODE=\"0660\", and join render".into()
        }
        _ => "see why with `sudo dmesg | grep -i -e kfd -e amdgpu`".into(),
    }
}

fn group_name(root: &Path, id: u32) -> Option<String> {
    let groups = fs::read_to_string(root.join("etc/group")).ok()?;
    let line = groups.lines().find(|line| line.split(':').nth(2) == Some(&id.to_string()))?;
    line.split(':').next().map(Into::into)
}
