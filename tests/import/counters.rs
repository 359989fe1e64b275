//! Derived metrics and the roofline: by arithmetic, and against a second computation on real files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{corpus, figures, folder, json, refusal, run};

/// An MI210 whose kernels each take a millisecond. `gemm` does 2^36 matrix FLOPs on 2^26 bytes, and the one
/// with markup in its name 2^27 vector FLOPs on 2^30 bytes.
fn two_kernels() -> tempfile::TempDir {
    let vector =
        ["ADD", "MUL", "TRANS", "FMA"].map(|kind| [16, 32, 64].map(|bits| format!("{kind}_F{bits}")));
    let matrix = ["F16", "BF16", "F32", "F64"].map(|kind| format!("MFMA_MOPS_{kind}"));
    let names: Vec<_> =
        vector.iter().flatten().chain(&matrix).map(|name| format!("SQ_INSTS_VALU_{name}")).collect();
    let mut text = format!(
        "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,Start_Timestamp,End_Timestamp,\
         TCC_HIT_sum,TCC_MISS_sum,FETCH_SIZE,WRITE_SIZE,{}\n",
        names.join(",")
    );
    let kernels =
        [("gemm", "0,0", 1 << 15, "MOPS_F16", 1 << 27), ("</text><b>&", "1,3", 1 << 19, "FMA_F32", 1 << 20)];
    for (id, (kernel, l2, kib, busy, count)) in kernels.into_iter().enumerate() {
        let counts = names.iter().map(|name| if name.ends_with(busy) { count } else { 0 }.to_string());
        let (start, counts) = (1_000_000 + id * 2_000_000, Vec::from_iter(counts).join(","));
        text += &format!("{id},{kernel},2,64,64,{start},{},{l2},{kib},{kib},{counts}\n", start + 1_000_000);
    }
    let system = "workload_name,command,hostname,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,wave_size,max_sclk\n\
                  w,./w,h,MI210,gfx90a,104,4,64,1700\n";
    folder(&[("pmc_perf.csv", text.as_bytes()), ("sysinfo.csv", system.as_bytes())])
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, what: &str) {
    let is_near =
        found.as_f64().is_some_and(|found| (found - expected).abs() <= 1e-9 * expected.abs().max(1.0));
    assert!(is_near, "{what}: {found} is not {expected}");
}

#[test]
fn a_roofline_follows_from_the_counters_and_the_ceilings() {
    let files = two_kernels();
    let path = files.path();
    assert_eq!(
        figures("counters --by kernel", path, "kernel l2_hit_percent"),
        ["</text><b>& 25.0", "gemm null"]
    );
    let roofs = figures("counters --by roofline", path, "flops_per_byte bound");
    assert_eq!(roofs, ["0.125 memory", "1024.0 compute"]);
    let rows = json("report counters --by roofline", path).rows;
    assert_near(&rows[0]["roof_percent"], 100.0 * 2f64.powi(30) * 1e3 / 1638.4e9, "of HBM's peak");
    assert_near(
        &rows[1]["roof_percent"],
        100.0 * 2f64.powi(36) * 1e3 / (104.0 * 1.7e9 * 1024.0),
        "of FP16's peak",
    );

    let picture = path.join("roofline.svg");
    let given = format!(
        "report counters --by roofline --peak-flops 100G --peak-bandwidth 2TB/s -o {}",
        picture.display()
    );
    let rows = json(&given, path).rows;
    assert_eq!(rows[0]["bound"], "compute");
    assert_near(&rows[0]["peak_bytes_per_second"], 2e12, "the given peak");
    let svg = std::fs::read_to_string(&picture).unwrap();
    assert!(svg.contains("given by --peak-flops") && svg.contains("&lt;/text&gt;&lt;b&gt;&amp;"), "{svg}");
    assert!(!svg.contains("<b>") && !svg.contains("NaN") && !svg.contains("inf"), "{svg}");

    assert!(refusal(&given, path).contains("--force"));
    assert!(refusal("report counters --by roofline --peak-flops 5", path).contains("such as 1.6T"));
    assert!(refusal("report kernels --peak-flops 5T", path).contains("roofline"));
    let nothing =
        format!("report counters --by roofline --name nothing -o {}", path.join("no.svg").display());
    assert!(!run(&nothing, path).status.success() && !path.join("no.svg").exists());
}

fn counter_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| counter_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            let name = path.file_name().unwrap().to_string_lossy();
            let is_of_counters =
                ["counter_collection", "pmc_perf", "result.csv"].iter().any(|part| name.contains(part));
            Vec::from_iter(is_of_counters.then(|| path.into()))
        }
    }
}

#[test]
#[ignore = "needs the corpus of other tools' traces, and Python"]
fn corpus_values_and_metrics_match_a_second_computation() {
    let mut known = HashMap::<String, u32>::new();
    for (set, gpu) in [
        ("compute-mi200", "gfx90a 104 1"),
        ("compute-mi300-hipkittens", "gfx942 304 8"),
        ("compute-mi300x-rocpd", "gfx942 304 8"),
        ("v3csv-hipcourse-pmc", "gfx90a 110 1"),
        ("v3csv-hipkittens-pmc", "gfx950 256 8"),
        ("v3csv-llama-decode", "unknown 0 0"),
        ("v3csv-llama-prefill", "unknown 0 0"),
        ("v1-hipcourse-pmc", "unknown 0 0"),
    ] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/counter_metrics.py");
        let mut python = Command::new("python3");
        let output =
            python.arg(script).args(gpu.split(' ')).args(counter_files(&corpus(set))).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let expected: HashMap<String, Value> = serde_json::from_slice(&output.stdout).unwrap();

        let counters = json("report counters", &corpus(set)).rows;
        let kernels = json("report counters --by kernel", &corpus(set)).rows;
        assert_eq!(kernels.len(), expected.len(), "{set}");
        for row in kernels {
            let expected = &expected[row["kernel"].as_str().unwrap()];
            let own = counters.iter().filter(|counter| counter["kernel"] == row["kernel"]);
            let means: HashMap<_, _> =
                own.map(|row| (row["counter"].as_str().unwrap(), &row["mean"])).collect();
            for (name, mean) in expected["means"].as_object().unwrap() {
                assert_near(means[name.as_str()], mean.as_f64().unwrap(), &format!("{set} {name}"));
            }
            for (key, value) in expected["metrics"].as_object().unwrap() {
                match value.as_f64() {
                    Some(value) => assert_near(&row[key], value, &format!("{set} {key}")),
                    None => assert_eq!(row.get(key), Some(&Value::Null), "{set} {key}"),
                }
                *known.entry(key.clone()).or_default() += u32::from(!value.is_null());
            }
        }
    }
    assert!(known.len() == 13 && known.values().all(|&count| count > 0), "{known:?}");
}
