//! rocprofv3 as the judge: it has to see the same calls and kernels in the same program.

use std::fs;

use serde_json::Value;

use crate::rig::{Rig, Rows, Trace};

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

#[test]
#[ignore = "needs ROCm"]
fn statistics_of_its_csv_files_are_those_that_rocprofv3_gives_on_rocm() {
    let rigs = Rig::all_real();
    let rig =
        rigs.iter().find(|rig| rig.prefix.join("bin/rocprofv3").exists()).expect("a ROCm with rocprofv3");
    let flags = ["--runtime-trace", "--stats", "--output-format", "csv", "-d", "theirs", "-o", "run", "--"];
    let rocprofv3 = rig.command(rig.prefix.join("bin/rocprofv3")).args(&flags);
    rocprofv3.arg(rig.sample("launches")).args(&["steps", "20"]).succeeds();
    let trace = Trace::open(rig, "theirs");
    for (kind, file) in [("kernels", "kernel"), ("api", "hip_api"), ("copies", "memory_copy")] {
        let theirs = read_csv(&fs::read_to_string(rig.path(format!("theirs/run_{file}_stats.csv"))).unwrap());
        let ours = trace.report(kind);
        assert!(!theirs.is_empty() && ours.len() == theirs.len(), "{ours:?} {theirs:?}");
        for stats in theirs.iter() {
            let name = stats["Name"].as_str().unwrap();
            let direction =
                name.strip_prefix("MEMORY_COPY_").map(|words| words.to_lowercase().replace('_', "-"));
            let row = ours.named(direction.as_deref().unwrap_or(name)).one();
            for (key, column) in [
                ("calls", "Calls"),
                ("total_ns", "TotalDurationNs"),
                ("min_ns", "MinNs"),
                ("max_ns", "MaxNs"),
            ] {
                assert_eq!(row[key], stats[column], "{key} of {name}");
            }
            for (key, column) in [("mean_ns", "AverageNs"), ("stddev_ns", "StdDev")] {
                // rocprofv3 prints six decimals, and 0 for the deviation of a single event.
                let (own, judged) = (row[key].as_f64().unwrap_or(0.0), stats[column].as_f64().unwrap());
                assert!((own - judged).abs() <= 1e-6 + 1e-9 * judged, "{key} of {name}: {own} and {judged}");
            }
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
