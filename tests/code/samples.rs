//! `report pc` on samples whose sums are known.

use roctape_collector::format::tables::{Kernel, PcSample, RangeKind};
use serde_json::json;
use tempfile::TempDir;

use crate::fixture::*;
use crate::{assert_has, flame, json, sample};

const INLINED: &str = "/src/math.h:2 -> /src/k.hip:9";

/// Two ranks with their own ids. Each has 3 + 1 samples on one line of `gemm`, and 1 in `add` with 8 lanes.
fn two_ranks() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    for rank in 0..2 {
        let mut recording = Recording::new(&home, rank + 1);
        recording.property("rank", &rank.to_string());
        let (gemm, add) = (1 + rank, 7 - rank);
        [(gemm, "gemm"), (add, "add")].into_iter().for_each(|(id, name)| recording.symbol(id, name));
        let wait = sample(&mut recording, gemm, 256, "s_waitcnt vmcnt(0)", INLINED);
        let multiply = sample(&mut recording, gemm, 260, "v_mul_f32 v0, v1, v2", INLINED);
        let end = sample(&mut recording, add, 512, "s_endpgm", "");
        recording.push_all([wait, wait, PcSample { device: GPU_1, exec_mask: 0xffff, ..wait }, multiply]);
        recording.push(PcSample { time_ns: 1000, exec_mask: 0xff, ..end });
        recording.finish();
    }
    home
}

#[test]
fn samples_add_up_over_ranks_and_gpus() {
    let home = two_ranks();
    let by = |what: &str, keys| pick(&json(home.path(), &format!("report pc .{what}")), keys);
    assert_eq!(
        by("", "kernel offset instruction source samples percent active_lanes wave_size"),
        json!([
            ["gemm", 256, "s_waitcnt vmcnt(0)", INLINED, 6, 60.0, 48.0, 64],
            ["add", 512, "s_endpgm", null, 2, 20.0, 8.0, null],
            ["gemm", 260, "v_mul_f32 v0, v1, v2", INLINED, 2, 20.0, 64.0, 64],
        ])
    );
    assert_eq!(by(" --by line", "kernel source samples"), json!([["gemm", INLINED, 8], ["add", null, 2]]));
    assert_eq!(
        by(" --by kernel", "kernel percent active_lanes issued_percent stalls hits"),
        json!([["gemm", 80.0, 52.0, null, null, null], ["add", 20.0, 8.0, null, null, null]])
    );
    assert_eq!(by(" --by kernel --gpu 1", "kernel samples"), json!([["gemm", 2]]));
    assert_eq!(by(" --by kernel --rank 1 --name ^a", "kernel samples percent"), json!([["add", 1, 100.0]]));
    assert_eq!(by(" --by kernel --since 500ns", "kernel samples"), json!([["add", 2]]));
    assert_has(&json(home.path(), "report pc .")["notes"], "known for 1 instruction: compile with -g");
}

#[test]
fn flame_graphs_group_by_source_or_by_code() {
    let home = two_ranks();
    assert_eq!(
        flame(home.path(), "source"),
        ["gemm = 8", " call at k.hip:9 = 8", "  math.h:2 = 8", "add = 2", " no source line = 2"]
    );
    assert_eq!(
        flame(home.path(), "code")[..4],
        [
            "unknown code object = 10",
            " gemm = 8",
            "  s_waitcnt vmcnt(0) at 0x100 = 6",
            "  v_mul_f32 v0, v1, v2 at 0x104 = 2"
        ]
    );
}

#[test]
fn only_samples_that_did_not_issue_have_a_stall() {
    let home = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&home, 1);
    recording.symbol(1, "gemm");
    let plain = sample(&mut recording, 1, 256, "v_add_f32 v0, v1, v2", "");
    let long = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT";
    for (issued, reason) in [(1, "OTHER_WAIT"), (0, "WAITCNT"), (0, long), (0, "ALU_DEPENDENCY")] {
        let stall_reason = recording.text(reason);
        recording.push(PcSample { issued: Some(issued), stall_reason, ..plain });
    }
    recording.push(plain);
    recording.finish();
    assert_eq!(
        pick(&json(home.path(), "report pc ."), "samples issued_percent stalls"),
        json!([[5, 25.0, {"waitcnt": 2, "alu_dependency": 1}]])
    );
    assert_has(crate::printed(&mut crate::roctape(home.path(), "report pc .")), "25.0%  waitcnt 50%");
}

#[test]
fn a_range_keeps_the_samples_of_the_kernels_launched_in_it() {
    let home = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&home, 1);
    recording.symbol(1, "gemm");
    for (id, name) in [(1, "forward"), (2, "backward")] {
        recording.range(RangeKind::PushPop, &[name], 100 * id, 10);
        let range = recording.path_of(&[name]);
        recording.push(Kernel { id: Some(id), range, ..kernel(1, 1000 * id, 500) });
        let sample =
            PcSample { time_ns: 1000 * id, kernel: Some(id), ..sample(&mut recording, 1, 4 * id, name, "") };
        recording.push_all(vec![sample; id as usize]);
    }
    recording.finish();
    let rows = pick(&json(home.path(), "report pc . --range backward"), "instruction samples");
    assert_eq!(rows, json!([["backward", 2]]));
}
