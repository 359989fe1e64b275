//! What the host's sources can do here. They are optional, so to lack one is no problem.

use std::fs;
use std::path::Path;

use super::Finding;

pub fn check(root: &Path) -> [Finding; 2] {
    // SAFETY: it has no arguments and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    [Finding::ok("cpu-samples", sampling(root, is_root)), Finding::ok("telemetry", sensors(root))]
}

pub(super) fn sampling(root: &Path, is_root: bool) -> String {
    let setting = fs::read_to_string(root.join("proc/sys/kernel/perf_event_paranoid"));
    let Some(level) = setting.ok().and_then(|level| level.trim().parse::<i32>().ok()) else {
        return "by a timer: the kernel has no perf events".into();
    };
    let method = match level {
        _ if is_root || level < 2 => "by perf events, unless a container forbids them",
        2 => "by perf events, which cannot look into the kernel; --sample-cpu-method timer can",
        _ => "by a timer",
    };
    format!("{method} (perf_event_paranoid is {level})")
}

pub(super) fn sensors(root: &Path) -> String {
    let entries = |folder: &str| fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
    let gpus = entries("sys/class/drm").filter(|node| {
        let has = |file: &str| fs::File::open(node.path().join("device").join(file)).is_ok();
        node.file_name().as_encoded_bytes().starts_with(b"renderD")
            && (has("gpu_metrics") || has("gpu_busy_percent"))
    });
    format!("GPUs with sensors: {}; RDMA adapters: {}", gpus.count(), entries("sys/class/infiniband").count())
}
