//! rocprofv3 as the judge: it has to see the same calls and kernels in the same program.

use std::fs;

use serde_json::Value;

use crate::rig::{Rig, Rows};

#[test]
#[ignore = "needs ROCm"]
fn calls_and_kernels_are_those_that_rocprofv3_sees_on_rocm() {
    let rigs = Rig::all_real();
    let judge =
        rigs.iter().find(|rig| rig.prefix.join("bin/rocprofv3").exists()).expect("a ROCm with rocprofv3");
    let programs: [(&str, &[&str], &str); 5] = [
        ("launches", &["steps", "10"], "1"),
        ("launches", &["graph", "3"], "1"),
        ("launches", &["kernels", "200", "2"], "1"),
        ("launches", &["kernels", "200", "2"], "2"),
        ("scenarios", &["signatures"], "1"),
    ];
    for (number, (sample, arguments, gpus)) in programs.into_iter().enumerate() {
        let name = format!("peer{number}");
        let rocprofv3 = judge.command(judge.prefix.join("bin/rocprofv3")).env("NULL_GPU_COUNT", gpus);
        let flags = ["--runtime-trace", "--stats", "--output-format", "csv", "-d", ".", "-o", &name, "--"];
        rocprofv3.args(&flags).arg(judge.sample(sample)).args(arguments).succeeds();
        let theirs = |file| read_csv(&fs::read_to_string(judge.path(format!("{name}_{file}.csv"))).unwrap());

        for rig in &rigs {
            let trace = rig.record(sample, arguments).env("NULL_GPU_COUNT", gpus).trace();
            assert_eq!(trace.report("api").tally("name calls"), theirs("hip_api_stats").tally("Name Calls"));
            assert_eq!(
                trace.report("kernels").tally("name calls"),
                theirs("kernel_stats").tally("Name Calls")
            );

            let with_registers = trace.rows("kernels").iter().map(|kernel| {
                let mut row = trace.rows("symbols").with("id", kernel["symbol"].clone()).one();
                row.as_object_mut().unwrap().extend(kernel.as_object().unwrap().clone());
                row
            });
            assert_eq!(
                with_registers.collect::<Rows>().tally(
                    "grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z scratch_bytes sgprs vgprs agprs"
                ),
                theirs("kernel_trace").tally(
                    "Grid_Size_X Grid_Size_Y Grid_Size_Z Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z \
                     Scratch_Size SGPR_Count VGPR_Count Accum_VGPR_Count"
                )
            );
        }
    }
}

/// rocprofv3 quotes every text, and none of these holds a quote: so a line is the inside of a JSON array.
fn read_csv(text: &str) -> Rows {
    let mut lines =
        text.lines().map(|line| serde_json::from_str::<Vec<Value>>(&format!("[{line}]")).unwrap());
    let header = lines.next().unwrap();
    lines
        .map(|cells| header.iter().map(|name| name.as_str().unwrap()).zip(cells).collect::<Value>())
        .collect()
}
