//! Sampled instructions and their lines, with rocprofv3 as the judge.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::rig::{Rig, assert_contains};

#[test]
#[ignore = "needs ROCm"]
fn instructions_and_lines_are_those_that_rocprofv3_gives_on_rocm() {
    let rigs = Rig::all_real();
    let judge =
        rigs.iter().find(|rig| rig.prefix.join("bin/rocprofv3").exists()).expect("a ROCm with rocprofv3");
    let flags = "--pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time \
                 --pc-sampling-interval 10 --kernel-trace --output-format csv json -d peer -o r --";
    let rocprofv3 =
        judge.command(judge.prefix.join("bin/rocprofv3")).args(&Vec::from_iter(flags.split_whitespace()));
    rocprofv3.arg(judge.sample("launches")).args(&["long", "10"]).succeeds();
    let mut theirs = BTreeMap::<_, u64>::new();
    for row in csv::Reader::from_path(judge.path("peer/r_pc_sampling_host_trap.csv")).unwrap().into_records()
    {
        let row = row.unwrap();
        *theirs.entry((row[3].to_owned(), row[4].to_owned())).or_default() += 1;
    }
    let mut theirs = Vec::from_iter(theirs);
    theirs.sort_by_key(|&(_, samples)| std::cmp::Reverse(samples));

    let sampling = judge.record("launches", &["long", "10"]).option("--pc-sampling=host-trap");
    sampling.option("--pc-sampling-interval=10").output("ours").succeeds();
    let rows = |words: &[&str], keys: &[&str]| {
        let printed = judge.roctape(words).arg("--format=json").succeeds().stdout;
        let printed: Value = serde_json::from_str(&printed).unwrap();
        let pick = |row: &Value| keys.iter().map(|&key| row[key].clone()).collect::<Value>();
        Vec::from_iter(printed["rows"].as_array().unwrap().iter().map(pick))
    };
    let ours = rows(&["report", "pc", "ours"], &["instruction", "source", "samples"]);
    if !judge.is_emulated() {
        // Two runs on a physical GPU differ in their counts.
        let is_hottest = |row: &Value| row[0] == theirs[0].0.0 && row[1] == theirs[0].0.1;
        return assert!(ours.iter().any(is_hottest), "{ours:?}");
    }
    assert_eq!(Vec::from_iter(theirs.iter().map(|row| row.1)), [750, 250]);
    assert_eq!(
        ours,
        Vec::from_iter(theirs.iter().map(|((text, source), samples)| json!([text, source, samples])))
    );
    let keys = ["kernel", "offset", "instruction", "source", "samples", "active_lanes"];
    assert_eq!(rows(&["report", "pc", "ours"], &keys), rows(&["report", "pc", "peer/r_results.json"], &keys));

    // The null GPU samples a kernel's first instruction, and the one 8 bytes on.
    let listed = rows(&["annotate", "ours", "."], &["offset", "samples"]);
    let first = listed[0][0].as_u64().unwrap();
    assert_eq!(listed[..2], [json!([first, 750]), json!([first + 8, 250])]);
    assert_contains(&judge.roctape(&["annotate", "ours", ".", "--all"]).succeeds().stdout, "s_endpgm");
}
