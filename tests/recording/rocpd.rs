//! rocpd against the real rocprofv3: we read its database, and its views read ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::rig::{Rig, Rows};
use crate::rocpd_views::{assert_same_columns, assert_views_agree, put_views_of};

fn with_rocprofv3() -> Rig {
    let has_rocpd =
        |rig: &Rig| rig.prefix.join("bin/rocprofv3").exists() && !rig.sdk_version.starts_with("0.");
    Rig::all_real().into_iter().find(has_rocpd).expect("a ROCm whose rocprofv3 writes rocpd")
}

fn profile(rig: &Rig, name: &str, tracing: &[&str], sample: &str, arguments: &[&str]) -> PathBuf {
    let rocprofv3 = rig.command(rig.prefix.join("bin/rocprofv3")).args(tracing);
    let flags = ["--output-format", "rocpd", "-d", ".", "-o", name, "--"];
    rocprofv3.args(&flags).arg(rig.sample(sample)).args(arguments).succeeds();
    rig.path(format!("{name}_results.db"))
}

fn rows(rig: &Rig, words: &str, trace: &Path) -> Vec<Value> {
    let words = Vec::from_iter(words.split(' ').chain(["--format", "json"]));
    let printed: Value = serde_json::from_str(&rig.roctape(&words).arg(trace).succeeds().stdout).unwrap();
    let is_about_tracing = |warning: &Value| warning.as_str().unwrap().contains("were not recorded");
    assert!(printed["warnings"].as_array().unwrap().iter().all(is_about_tracing), "{}", printed["warnings"]);
    printed["rows"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs ROCm"]
fn the_database_of_rocprofv3_has_the_programs_kernels_and_ranges_on_rocm() {
    let rig = with_rocprofv3();
    let tracings: [&[&str]; 3] =
        [&["--runtime-trace"], &["--sys-trace"], &["--kernel-trace", "--marker-trace"]];
    for (number, tracing) in tracings.into_iter().enumerate() {
        let database = profile(&rig, &format!("run{number}"), tracing, "launches", &["steps", "10"]);
        let report = |words| Rows::from_iter(rows(&rig, words, &database));
        let kernel =
            |name| report("report kernels").filter(|row| row["name"].as_str().unwrap().contains(name));
        let forward = report("report ranges").named("forward").one();
        assert_eq!(
            (kernel("scale").one()["calls"].clone(), kernel("reduce").one()["calls"].clone()),
            (30.into(), 10.into())
        );
        assert_eq!(forward["kernels"], 30, "{tracing:?}");
        if rig.is_emulated() {
            assert_eq!(kernel("scale").lines("min_ns max_ns"), ["256 256"]);
            assert_eq!(kernel("reduce").lines("min_ns max_ns"), ["1024 1024"]);
            assert_eq!(forward["kernel_ns"], 7680);
        }
        assert_views_agree(&database, |words| rows(&rig, words, &database));
    }
}

#[test]
#[ignore = "needs ROCm"]
fn the_views_of_rocprofv3_give_our_totals_on_rocm() {
    let rig = with_rocprofv3();
    let theirs = profile(&rig, "theirs", &["--kernel-trace"], "launches", &["steps", "1"]);
    let (trace, ours) = (rig.path("trace"), rig.path("ours.db"));
    rig.record("launches", &["steps", "10"]).output("trace").succeeds();
    rig.roctape(&["export", "--to", "rocpd", "-o"]).arg(&ours).arg(&trace).succeeds();
    assert_same_columns(&ours, &theirs);
    put_views_of(&theirs, &ours);
    assert_views_agree(&ours, |words| rows(&rig, words, &trace));
}
