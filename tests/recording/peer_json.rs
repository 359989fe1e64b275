//! The JSON that rocprofv3 writes for a program whose trace is known, read by the importer.

use serde_json::Value;

use crate::rig::{Rig, Rows};

#[test]
#[ignore = "needs ROCm"]
fn rocprofv3s_json_gives_the_programs_kernels_and_ranges_on_rocm() {
    let rigs = Rig::all_real();
    let rig =
        rigs.iter().find(|rig| rig.prefix.join("bin/rocprofv3").exists()).expect("a ROCm with rocprofv3");
    // Without HIP calls, kernels are linked through the ranges' own correlation ids.
    let runs: [(&str, &[&str]); 2] =
        [("all", &["--sys-trace"]), ("few", &["--kernel-trace", "--marker-trace"])];
    for (name, domains) in runs {
        let rocprofv3 = rig.command(rig.prefix.join("bin/rocprofv3")).args(domains);
        let flags = ["--output-format", "json", "-d", ".", "-o", name, "--"];
        rocprofv3.args(&flags).arg(rig.sample("launches")).args(&["steps", "10"]).succeeds();
        let report = |kind| -> Rows {
            let file = format!("{name}_results.json");
            let printed = rig.roctape(&["report", kind, &file, "--format=json"]).succeeds().stdout;
            serde_json::from_str::<Value>(&printed).unwrap()["rows"]
                .as_array()
                .unwrap()
                .iter()
                .cloned()
                .collect()
        };
        let (kernels, forward) = (report("kernels"), report("ranges").named("forward").one());
        let kernel = |part| kernels.filter(|row| row["name"].as_str().unwrap().contains(part)).one();
        let (scale, reduce) = (kernel("scale"), kernel("reduce"));
        assert_eq!([&scale["calls"], &reduce["calls"], &forward["kernels"]], [30, 10, 30], "{name}");
        assert_eq!(forward["kernel_ns"], scale["total_ns"], "{name}");
        if rig.is_emulated() {
            assert_eq!([&scale["total_ns"], &reduce["total_ns"]], [30 * 256, 10 * 1024], "{name}");
        }
    }
}
