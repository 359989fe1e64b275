//! Theoretical occupancy, against arithmetic and against the compiler.

use std::process::Command;

use roctape_analyzer::model::Window;
use roctape_analyzer::reports::occupancy::{Limits, Usage};
use roctape_analyzer::reports::{KINDS, Request};
use roctape_collector::format::tables::{Device, DeviceKind, Kernel, Symbol};
use serde_json::{Value, json};

use crate::fixture::*;

#[test]
fn the_scarcest_resource_is_the_limit() {
    for (architecture, [vgprs, sgprs, lds_bytes, size], waves, limit) in [
        ("gfx90a:xnack-", [64, 96, 0, 256], 8.0, ""),
        ("gfx90a", [72, 32, 0, 256], 7.0, "vgprs"),
        // Seven waves on each of four SIMDs hold one workgroup of sixteen.
        ("gfx942", [72, 32, 0, 1024], 4.0, "vgprs"),
        ("gfx942", [32, 112, 0, 64], 7.0, "sgprs"),
        ("gfx942", [480, 112, 64_000, 256], 1.0, "vgprs lds"),
        ("gfx950", [32, 32, 65_536, 256], 2.0, "lds"),
        ("gfx950", [32, 32, 0, 768], 6.0, "workgroup"),
        // Sixteen barriers, for workgroups of two waves.
        ("gfx908", [24, 32, 0, 128], 8.0, "workgroup"),
        ("gfx908", [24, 32, 0, 64], 10.0, ""),
        ("gfx1030", [72, 128, 0, 128], 12.0, "vgprs"),
        ("gfx1201", [96, 128, 0, 128], 16.0, ""),
        ("gfx1100", [16, 128, 65_536, 256], 4.0, "lds"),
    ] {
        let usage = Usage { vgprs: Some(vgprs), sgprs: Some(sgprs), lds_bytes: Some(lds_bytes) };
        let found = Limits::of(architecture).unwrap().occupancy(usage, size).unwrap();
        assert_eq!(
            (found.waves_per_simd, &*found.limited_by.join(" ")),
            (waves, limit),
            "{architecture} {usage:?}"
        );
    }
}

/// A kernel for each pair of VGPRs and AGPRs, with 10 × 3 workgroups of 256 on 10 compute units.
fn report(architecture: &str, registers: &[[Option<u64>; 2]]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    let (kind, architecture) = (Some(DeviceKind::Gpu), recording.text(architecture));
    recording.push(Device { id: 9, kind, architecture, compute_units: Some(10), ..Device::default() });
    for (id, &[vgprs, agprs]) in (0..).zip(registers) {
        let name = recording.text(&format!("k{id}"));
        recording.push(Symbol { id, name, vgprs, agprs, sgprs: Some(32), ..Symbol::default() });
        let [grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z] =
            [1200, 5, 1, 128, 2, 1].map(Some);
        let launch = Kernel { device: Some(9), lds_bytes: Some(0), ..kernel(id, 0, 5) };
        recording.push(Kernel { grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, ..launch });
    }
    let kind = KINDS.iter().find(|kind| kind.name == "occupancy").unwrap();
    parsed((kind.make)(&recording.open(), &Request::new(Window::ALL)).unwrap())
}

#[test]
fn agprs_count_and_a_small_grid_does_not_fill_the_device() {
    let report = report("gfx942", &[[Some(128), Some(128)], [Some(12), Some(4)], [Some(12), None]]);
    assert_eq!(
        pick(&report, "workgroups vgprs occupancy_percent limit rounds fill_percent fills_device"),
        json!([
            [30, 256, 25.0, "vgprs", 1.5, 100.0, true],
            [30, 16, 100.0, "none", 0.375, 37.5, false],
            [30, null, null, null, null, null, null]
        ])
    );
    let warning = "the occupancy of 1 kernel is unknown: the trace lacks usable register counts";
    assert!(report["warnings"].as_array().unwrap().contains(&json!(warning)), "{report}");
}

#[test]
fn halved_counts_of_gfx950_are_told_from_whole_ones() {
    let vgprs = |counts: [[u64; 2]; 2]| pick(&report("gfx950", &counts.map(|pair| pair.map(Some))), "vgprs");
    assert_eq!(vgprs([[128, 0], [28, 0]]), json!([[256], [56]]));
    assert_eq!(vgprs([[128, 0], [28, 4]]), json!([[128], [32]]));
    assert_eq!(vgprs([[128, 0], [32, 0]]), json!([[null], [null]]));
}

#[test]
fn an_unknown_architecture_is_named() {
    let report = report("gfx1999", &[[Some(8), Some(0)]]);
    assert_eq!(pick(&report, "occupancy_percent"), json!([[null]]));
    assert!(report["warnings"].to_string().contains("no rules for gfx1999"), "{report}");
}

/// OpenCL kernels of 256 work-items that claim registers and LDS.
fn greedy_kernels(has_agprs: bool) -> String {
    let vgprs = (8..256).step_by(7).map(|last| (format!("\"v{last}\""), 1));
    let sgprs = [40, 70, 88, 101].map(|last| (format!("\"s{last}\""), 1));
    let agprs = [20, 100, 200].map(|last| (format!("\"v50\", \"a{last}\""), 1));
    let lds = [8, 12, 20, 32, 64].map(|kib| ("\"v1\"".to_owned(), kib << 10));
    let kernel = |(number, (claimed, bytes))| {
        format!(
            "kernel __attribute__((reqd_work_group_size(256, 1, 1))) void k{number}(int at) {{
                volatile local char lds[{bytes}]; lds[at] = 1; __asm volatile(\"\" ::: {claimed}); }}\n"
        )
    };
    vgprs
        .chain(sgprs)
        .chain(lds)
        .chain(agprs.into_iter().filter(|_| has_agprs))
        .enumerate()
        .map(kernel)
        .collect()
}

#[test]
#[ignore = "needs the clang that compiles for ROCm"]
fn the_rocm_compiler_agrees() {
    let clang = ["clang-19", "/opt/rocm/llvm/bin/clang", "clang"]
        .into_iter()
        .find(|clang| Command::new(clang).arg("--version").output().is_ok())
        .expect("no clang");
    let source = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    for architecture in "gfx908 gfx90a gfx942 gfx1030 gfx1100 gfx1102 gfx1150 gfx1151 gfx1201".split(' ') {
        let limits = Limits::of(architecture).unwrap();
        std::fs::write(&source, greedy_kernels(limits.wave_size == 64)).unwrap();
        let flags = format!("-target amdgcn-amd-amdhsa -mcpu={architecture} -nogpulib -O1 -S -o -");
        let output = Command::new(clang).args(flags.split(' ')).arg(source.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let assembly = String::from_utf8(output.stdout).unwrap();
        let kernels: Vec<_> = assembly.split("; Kernel info:").skip(1).collect();
        assert!(kernels.len() > 40);
        for info in kernels {
            let fact = |key: &str| info.split_once(key)?.1.split_whitespace().next()?.parse::<u64>().ok();
            let vgprs = fact("; TotalNumVgprs:").or(fact("; NumVgprs:"));
            let usage = Usage { vgprs, sgprs: fact("NumSgprs:"), lds_bytes: fact("; LDSByteSize:") };
            let ours = limits.occupancy(usage, 256).unwrap().waves_per_simd as u64;
            // The compiler counts waves, and of those only whole workgroups run.
            let per_simd = 256 / limits.wave_size / 4;
            assert_eq!(ours, fact("; Occupancy:").unwrap() / per_simd * per_simd, "{architecture} {usage:?}");
        }
    }
}
