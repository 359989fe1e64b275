//! The checks of the machine, on made-up `/dev` and `/sys` folders.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::{fs, io};

use tempfile::TempDir;

use super::*;

fn put(root: &TempDir, file: &str, text: &str) {
    let path = root.path().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn machine(files: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    files.iter().for_each(|file| put(&root, file, ""));
    root
}

/// A CPU, and GPUs at nodes 2 and 10.
fn with_gpus(files: &[&str]) -> (TempDir, Vec<topology::Gpu>) {
    let root = machine(files);
    let node = |file: &str, text: &str| put(&root, &format!("{}/{file}", topology::NODES), text);
    node("0/properties", "cpu_cores_count 8\nsimd_count 0\n");
    node("2/properties", "simd_count 416\nsimd_per_cu 4\ngfx_target_version 90010\ndrm_render_minor 128\n");
    node("2/name", "aldebaran\n");
    node(
        "10/properties",
        "simd_count 192\nsimd_per_cu 2\ngfx_target_version 110000\ndrm_render_minor 129\n\
         unique_id 18446744073709551614\n",
    );
    node("10/name", "ip discovery\n");
    let gpus = topology::read(root.path()).unwrap();
    (root, gpus)
}

#[test]
fn a_missing_driver_is_told_by_its_cause() {
    for (files, cause) in [
        (&[][..], "module is not loaded"),
        (&["dev/dxg"], "WSL"),
        (&["sys/module/amdgpu/version"], "module is loaded"),
        (&["sys/module/amdgpu/version", ".dockerenv"], "the host has the amdgpu driver"),
        (&["run/.containerenv"], "host shows no amdgpu"),
    ] {
        let finding = driver::check(machine(files).path());
        assert!(finding.status == Status::Failed && finding.detail.contains(cause), "{finding:?}");
    }
    assert_eq!(driver::check(machine(&["dev/kfd", ".dockerenv"]).path()).status, Status::Ok);
}

#[test]
fn gpus_are_listed_in_node_order() {
    let details: Vec<_> =
        devices::check(&Ok(with_gpus(&[]).1)).into_iter().map(|found| found.detail).collect();
    assert_eq!(details, ["node 2: aldebaran, gfx90a, 104 CUs", "node 10: gfx1100, 96 CUs"]);
    assert_eq!(devices::check(&Ok(Vec::new()))[0].status, Status::Failed);
}

#[test]
fn closed_render_nodes_fail_only_if_none_is_left() {
    let files = ["dev/kfd", "dev/dri/renderD128", "dev/dri/renderD129"];
    for (present, status) in [(1, Status::Failed), (2, Status::Warning), (3, Status::Ok)] {
        let (root, gpus) = with_gpus(&files[..present]);
        let findings = driver::check_permissions(root.path(), &gpus);
        assert_eq!(findings.iter().map(|finding| finding.status).collect::<Vec<_>>(), [status]);
        assert_eq!(findings[0].detail.contains("/dev/dri/renderD129"), present < 3);
    }
}

#[test]
fn a_denied_device_names_the_group_to_join() {
    let root = machine(&["dev/kfd"]);
    let device = root.path().join("dev/kfd");
    fs::set_permissions(&device, fs::Permissions::from_mode(0o660)).unwrap();
    let id = fs::metadata(&device).unwrap().gid();
    put(&root, "etc/group", &format!("video:x:{}:\nrender:x:{id}:\n", id + 1));
    let remedy = driver::remedy(root.path(), "dev/kfd", &io::Error::from_raw_os_error(libc::EACCES));
    assert!(
        remedy.contains("usermod -aG render") && remedy.ends_with(&format!("--group-add {id}")),
        "{remedy}"
    );
}

#[test]
fn visibility_variables_apply_in_turn() {
    let (_root, gpus) = with_gpus(&[]);
    let [rocr, hip, cuda] = ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
    for (settings, hides_all) in [
        (&[(rocr, "")][..], true),
        (&[(hip, "-1,0")], true),
        (&[(cuda, "2")], true),
        (&[(rocr, "1"), (hip, "1")], true),
        (&[(rocr, "1"), (hip, "0")], false),
        (&[(hip, "1,7"), (cuda, "-1")], false),
        (&[(rocr, "GPU-fffffffffffffffe")], false),
    ] {
        let variable = |name: &str| settings.iter().find(|set| set.0 == name).map(|set| set.1.into());
        let findings = devices::check_visibility(&Vec::from_iter(&gpus), variable);
        assert_eq!(findings.last().unwrap().status == Status::Failed, hides_all, "{settings:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_topologies_match_their_products() {
    let corpus = PathBuf::from(std::env::var_os("ROCTAPE_CORPUS").expect("ROCTAPE_CORPUS names the corpus"));
    // An MI210 has 104 CUs; an MI300X has 304, in eight partitions.
    for (dump, count, target, units) in [("kfd-mi210", 8, "gfx90a", 104), ("kfd-mi300-cpx", 63, "gfx942", 38)]
    {
        let gpus = topology::read_nodes(&corpus.join(dump).join("nodes")).unwrap();
        let found: Vec<_> = gpus.iter().map(|gpu| (gpu.target(), gpu.compute_units())).collect();
        assert_eq!(found, vec![(Some(target.into()), Some(units)); count]);
    }
}

#[test]
fn the_hosts_sources_follow_the_kernels_setting_and_its_files() {
    let root =
        machine(&["sys/class/drm/renderD128/device/gpu_metrics", "sys/class/drm/card0/device/gpu_metrics"]);
    assert_eq!(host::sensors(root.path()), "GPUs with sensors: 1; RDMA adapters: 0");
    assert!(host::sampling(root.path(), true).starts_with("by a timer"));
    for (level, is_root, method) in
        [(1, false, "unless"), (2, false, "cannot look"), (3, false, "by a timer"), (3, true, "unless")]
    {
        put(&root, "proc/sys/kernel/perf_event_paranoid", &format!("{level}\n"));
        assert!(host::sampling(root.path(), is_root).contains(method), "{level} {is_root}");
    }
}
