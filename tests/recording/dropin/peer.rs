//! The same command lines under rocprofv3 and under `roctape record`.

use std::fs;

use super::{listing, read, record, with_program};
use crate::rig::Rig;

/// The columns that do not depend on time or on addresses, by the end of a file's name.
const STEADY: [(&str, &str); 7] = [
    (
        "kernel_trace.csv",
        "Kind Agent_Id Queue_Id Stream_Id Dispatch_Id Kernel_Name LDS_Block_Size Scratch_Size VGPR_Count \
         Accum_VGPR_Count SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y \
         Grid_Size_Z",
    ),
    ("api_trace.csv", "Domain Function"),
    ("copy_trace.csv", "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id"),
    ("allocation_trace.csv", "Kind Operation Agent_Id Allocation_Size"),
    ("scratch_memory_trace.csv", "Kind Operation Agent_Id Alloc_Flags Allocation_Size"),
    ("stats.csv", "Name Calls"),
    ("agent_info.csv", "Node_Id Logical_Node_Id Agent_Type Cu_Count Name Vendor_Name Product_Name"),
];

fn judge() -> Rig {
    Rig::all_real()
        .into_iter()
        .find(|rig| rig.prefix.join("bin/rocprofv3").exists())
        .expect("a ROCm with rocprofv3")
}

/// Runs both tools, into `theirs` and `ours`, and returns the names of the files, which must be the same.
fn run_both(rig: &Rig, flags: &str, program: &str) -> Vec<String> {
    let rocprofv3 = rig.command(rig.prefix.join("bin/rocprofv3"));
    let theirs = with_program(rocprofv3, rig, &format!("{flags} -d theirs"), program);
    for run in [theirs, record(rig, &format!("{flags} -d ours"), program)] {
        run.env("NULL_GPU_COUNT", "2").env("CASE", "a/b").succeeds();
    }
    let mut ours = listing(&rig.path("ours"));
    ours.retain(|name| !name.ends_with(".roctape"));
    assert_eq!(ours, listing(&rig.path("theirs")), "{flags}");
    assert!(!ours.is_empty());
    ours
}

#[test]
#[ignore = "needs ROCm"]
fn both_tools_write_the_same_files_on_rocm() {
    for (flags, program) in [
        ("-r --stats -f csv rocpd -o run", "launches steps 5"),
        ("--runtime-trace --stats --output-format csv -o %tag%/%rank%_%env{CASE}%", "scenarios copies"),
        ("--kernel-trace -T -A type-relative -f csv -o {argt}_%nid%_%s_%job%", "scenarios many-streams"),
        (
            "--hip-trace --hip-compiler-trace off --kernel-trace true -M --stats -f csv -o %hostname%/%argv%_%arg7%_x",
            "launches graph 2",
        ),
        ("--kernel-trace --kernel-rename --stats -A absolute -f csv -o x", "launches steps 2"),
        (
            "--kernel-trace --kernel-include-regex scale --kernel-iteration-range 1-2 -f csv -o x",
            "launches steps 2",
        ),
        ("--marker-trace --stats -f csv -o x", "scenarios marks"),
    ] {
        let rig = judge();
        for name in run_both(&rig, flags, program).iter().filter(|name| name.ends_with(".csv")) {
            let [ours, theirs] = ["ours", "theirs"].map(|tool| format!("{tool}/{name}"));
            let header = |file| fs::read_to_string(rig.path(file)).unwrap().lines().next().map(String::from);
            assert_eq!(header(&ours), header(&theirs), "{name}");
            let (ours, theirs) = (read(&rig, &ours), read(&rig, &theirs));
            let (_, columns) = STEADY.iter().find(|(end, _)| name.ends_with(end)).expect(name);
            assert_eq!(ours.tally(columns), theirs.tally(columns), "{name} with {flags}");
            if name.ends_with("agent_info.csv") {
                for (ours, theirs) in ours.iter().zip(theirs.iter()) {
                    let known = ours.as_object().unwrap().iter().filter(|(_, cell)| *cell != "");
                    known.for_each(|(column, cell)| assert_eq!(cell, &theirs[column], "{column}"));
                }
            }
        }
    }
}

/// On the null GPU a kernel's duration is fixed, so statistics can be compared byte for byte.
#[test]
#[ignore = "needs ROCm"]
fn kernel_statistics_and_summaries_are_spelled_alike_on_rocm() {
    for unit in ["nsec", "usec", "sec"] {
        let rig = judge();
        let flags = format!("--kernel-trace --stats -S -D -u {unit} --summary-output-file sum -f csv -o x");
        assert!(run_both(&rig, &flags, "launches steps 5").contains(&"x_sum.txt".into()));
        for name in
            ["x_kernel_stats.csv", "x_domain_stats.csv", "x_sum.txt"].iter().filter(|_| rig.is_emulated())
        {
            let text = |tool| fs::read_to_string(rig.path(tool).join(name)).unwrap();
            assert_eq!(text("ours"), text("theirs"));
        }
    }
}

/// rocprofv3 hears of a resume only while it traces markers.
#[test]
#[ignore = "needs ROCm"]
fn selected_regions_hold_the_same_kernels_on_rocm() {
    let rig = judge();
    let flags = "--kernel-trace --marker-trace --selected-regions -f csv -o";
    let rocprofv3 = rig.command(rig.prefix.join("bin/rocprofv3"));
    with_program(rocprofv3, &rig, &format!("{flags} theirs"), "scenarios start-paused").succeeds();
    record(&rig, &format!("{flags} ours"), "scenarios start-paused").succeeds();
    let kernels = |tool| read(&rig, &format!("{tool}_kernel_trace.csv")).tally("Kernel_Name Grid_Size_X");
    assert_eq!(kernels("ours"), kernels("theirs"));
}
