//! `record --pmc` and `roctape counters`. The stand-in's values are multiples of a kernel's work-items,
//! which are also its nanoseconds; the null GPU's are 0.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rig::{Finished, Loading, Rig, Rows, Trace, assert_contains, number};

on_every_rig!(
    every_recorded_kernel_gets_its_counters,
    filters_and_pauses_choose_the_kernels,
    a_set_too_large_for_one_pass_is_split,
    counters_are_listed_and_unknown_names_refused,
);
on_standin!(
    reports_follow_ranges_and_name_what_is_missing,
    values_are_summed_and_metrics_follow,
    without_counters_the_trace_is_still_made
);
on_rocm!(switching_while_threads_launch_never_hangs, the_report_asks_for_counters_that_exist);

fn rows_of(printed: &Finished) -> Rows {
    let json: Value = serde_json::from_str(&printed.stdout).unwrap();
    json["rows"].as_array().unwrap().iter().cloned().collect()
}

fn query(rig: &Rig, trace: &Trace, query: &str) -> Rows {
    rows_of(&rig.roctape(&["sql", "--format=json"]).arg(&trace.folder).arg(query).succeeds())
}

/// Each value beside its kernel's row.
fn values(rig: &Rig, trace: &Trace) -> Rows {
    let joined = "SELECT c.name AS counter, c.value, k.id, k.name, k.grid_x AS items, \
                  c.kernel_start_ns = k.start_ns AND c.kernel_duration_ns = k.duration_ns \
                  AND c.device = k.device AS is_tied FROM counters c LEFT JOIN kernels k ON k.id = c.kernel";
    query(rig, trace, joined)
}

const SCALE: &str = "void scale<float>(float*)";
const REDUCE: &str = "reduce(float*, int)";

fn every_recorded_kernel_gets_its_counters(rig: &Rig) {
    // The program ends right after its last kernel, whose values are still on their way.
    let run = rig.record("launches", &["kernels", "20", "2"]).env("NULL_GPU_COUNT", "2");
    let finished =
        run.option("--pmc=SQ_WAVES,TCC_HIT_sum").option("--pmc=SQ_LDS_BANK_CONFLICT,SQ_WAVES").succeeds();
    let trace = finished.trace();
    trace.assert_whole();
    let expected = [("SQ_LDS_BANK_CONFLICT 1", 40), ("SQ_WAVES 1", 40), ("TCC_HIT_sum 1", 40)];
    values(rig, &trace).assert_tally("counter is_tied", &expected);
    assert_contains(&finished.stderr, "always zero: ");
    for kind in ["kernels", "gpu", "counters"] {
        let printed = rig.roctape(&["report", kind]).arg(&trace.folder).succeeds().stdout;
        assert_contains(&printed, "timings are serialised");
    }
}

fn filters_and_pauses_choose_the_kernels(rig: &Rig) {
    let run = rig.record("launches", &["kernels", "20"]).option("--pmc=SQ_WAVES");
    let trace = run.option("--kernel-include-regex=reduce").option("--kernel-iteration-range=2-3,9").trace();
    let counted = values(rig, &trace);
    counted.assert_tally("name", &[(REDUCE, 3)]);
    assert_eq!(counted.tally("id").into_keys().collect::<Vec<_>>(), ["18", "4", "6"]);

    let trace = rig.record("launches", &["pause", "5"]).option("--pmc=SQ_WAVES").trace();
    values(rig, &trace).assert_tally("name", &[(SCALE, 10)]);

    let run = rig.record("launches", &["steps", "6"]).option("--pmc=SQ_WAVES");
    let trace = run.option("--range=loss").option("--occurrences=2,5").trace();
    values(rig, &trace).assert_tally("name is_tied", &[(&format!("{REDUCE} 1"), 2)]);
}

fn a_set_too_large_for_one_pass_is_split(rig: &Rig) {
    // A gfx90a has four counters in each block of its L2, and the stand-in two.
    let names = match rig.is_standin() {
        true => "TCC_HIT,TCC_MISS,TCC_HIT_sum",
        false => "TCC_HIT,TCC_MISS,TCC_REQ,TCC_READ,TCC_WRITE",
    };
    let trace = rig.record("launches", &["kernels", "12"]).option(format!("--pmc={names}")).trace();
    let report = trace.report("counters");
    report.assert_tally("dispatches dispatch_percent", &[("3 50.0", 2 * names.split(',').count())]);
    let counted = values(rig, &trace);
    let ids_with =
        |name| BTreeSet::from_iter(counted.with("counter", name).iter().map(|row| number(row, "id")));
    assert_eq!(ids_with("TCC_HIT"), [1, 2, 5, 6, 9, 10].into());
    assert_eq!(ids_with(names.rsplit(',').next().unwrap()), [3, 4, 7, 8, 11, 12].into());
    let printed = rig.roctape(&["report", "counters"]).arg(&trace.folder).succeeds().stdout;
    assert_contains(&printed, "split into 2 passes");
}

fn reports_follow_ranges_and_name_what_is_missing(rig: &Rig) {
    let trace = rig.record("launches", &["steps", "1"]).option("--pmc=TCC_HIT,TCC_MISS,TCC_HIT_sum").trace();
    let printed =
        rig.roctape(&["report", "counters", "--range=loss", "--format=json"]).arg(&trace.folder).succeeds();
    rows_of(&printed).assert_tally("kernel dispatches", &[(&format!("{REDUCE} 1"), 2)]);

    let trace = rig.record("launches", &["long", "1"]).option("--pmc=TCC_MISS,TCC_HIT_sum,TCC_HIT").trace();
    let printed = rig.roctape(&["report", "counters", "--format=json"]).arg(&trace.folder).succeeds();
    assert_contains(&printed.stdout, "asked for and not collected: TCC_HIT.");
}

fn counters_are_listed_and_unknown_names_refused(rig: &Rig) {
    let list = rig.roctape(&["counters", "^tcc_hit(_sum)?$", "--format=json"]).env("NULL_GPU_COUNT", "2");
    assert_eq!(
        rows_of(&list.succeeds()).lines("name architecture gpus block expression"),
        ["TCC_HIT gfx90a 0,1 TCC -", "TCC_HIT_sum gfx90a 0,1 - reduce(TCC_HIT,sum)"]
    );
    assert_contains(&rig.roctape(&["record", "-L"]).succeeds().stdout, "SQ_WAVES");
    for (flags, cause) in [
        ("--pmc=SQ_WAVES,sq_wavs", "sq_wavs. Did you mean SQ_WAVES"),
        ("--pmc=SQ-WAVES", "is not a counter's name"),
        ("--pmc=,", "names no counter"),
        ("--pmc=SQ_WAVES --no-trace=kernels", "need the kernels domain"),
    ] {
        let words = format!("record {flags} -- touch started");
        assert_contains(&rig.roctape(&Vec::from_iter(words.split(' '))).exits(2).stderr, cause);
    }
    assert!(!rig.path("started").exists());
}

fn values_are_summed_and_metrics_follow(rig: &Rig) {
    let names =
        "SQ_WAVES,SQ_WAVE_CYCLES,SQ_ACTIVE_INST_VALU,SQ_LDS_BANK_CONFLICT,GRBM_GUI_ACTIVE,TCC_HIT,TCC_MISS";
    let trace = rig.record("launches", &["long", "4"]).option(format!("--pmc={names}")).trace();
    let counters = trace.report("counters");
    assert_eq!(counters.with("counter", "SQ_WAVES").lines("mean total"), ["15625.0 31250.0"]);
    assert_eq!(counters.with("counter", "TCC_HIT").lines("mean"), ["3000000.0"]);
    assert_eq!(counters.with("always_zero", true).lines("counter"), ["SQ_LDS_BANK_CONFLICT"]);

    // Per work-item, the GPU is busy for 1.5 cycles, in which its 104 units have room for 32 waves each.
    let by_kernel = || rig.roctape(&["report", "counters", "--by=kernel"]).arg(&trace.folder);
    let metrics = rows_of(&by_kernel().arg("--format=json").succeeds());
    assert_eq!(
        metrics.lines("dispatches l2_hit_percent occupancy_percent valu_busy_percent hbm_bytes_per_second"),
        ["4 75.0 25.0 50.0 -"]
    );
    let printed = by_kernel().succeeds().stdout;
    assert_contains(&printed, "FETCH_SIZE,WRITE_SIZE");
    assert_contains(&printed, "mean per dispatch");
}

fn without_counters_the_trace_is_still_made(rig: &Rig) {
    let counted = || rig.record("launches", &["kernels", "4"]).option("--pmc=SQ_WAVES");
    let by_variable =
        || rig.command(rig.sample("launches")).args(&["kernels", "4"]).loading(Loading::Preload);
    for (run, reason) in [
        (counted().env("STANDIN_FAULTS", "no-counters"), "defines no counters for gfx90a"),
        (counted().env("STANDIN_SDK_VERSION", "0.4.0"), "not supported with rocprofiler-sdk 0.4.0"),
        (by_variable().env("ROCTAPE_PMC", "SQ_WAVS"), "gfx90a has no SQ_WAVS"),
        (by_variable().env("ROCTAPE_PMC", "SQ_WAVES").env("ROCTAPE_PC_SAMPLING", "1"), "can hang the GPU"),
    ] {
        let trace = run.trace();
        assert_eq!(trace.rows("kernels").len(), 4);
        let printed = rig.roctape(&["report", "counters"]).arg(&trace.folder).succeeds().stdout;
        assert_contains(&printed, reason);
        assert!(printed.contains("No counters") && !printed.contains("serialised"), "{printed}");
    }
    let listed = rig.roctape(&["counters"]).env("STANDIN_FAULTS", "no-counters").succeeds();
    assert_contains(&listed.stdout, "offers no counters");

    let unchecked = counted().env("STANDIN_FAULTS", "failing-probe").succeeds();
    assert_contains(&unchecked.stderr, "cannot check the counters' names");
    assert_eq!(values(rig, &unchecked.trace()).len(), 4);
}

/// The SDK's serialiser stalls a GPU for good if it is switched at the wrong moment.
fn switching_while_threads_launch_never_hangs(rig: &Rig) {
    // There it still does, a few times in a hundred: see `docs/counters.md`.
    if !rig.is_standin() && rig.sdk_version.starts_with("0.") {
        return;
    }
    let run = rig.record("launches", &["kernels", "100", "3"]).option("--pmc=SQ_WAVES");
    let trace = run.option("--delay=3ms").option("--duration=5ms").option("--repeat=0").trace();
    let counted = values(rig, &trace);
    assert!(counted.iter().all(|row| row["is_tied"] == 1));
    // A launch that was under way as its window opened is the only kind to go without.
    let (kernels, windows) = (trace.rows("kernels").len(), trace.rows("windows").len());
    assert!(kernels - counted.len() <= 3 * windows, "{} of {kernels} in {windows} windows", counted.len());
}

fn the_report_asks_for_counters_that_exist(rig: &Rig) {
    let by_metric = |trace: &Trace| {
        rows_of(
            &rig.roctape(&["report", "counters", "--by=metric", "--format=json"])
                .arg(&trace.folder)
                .succeeds(),
        )
    };
    let asked = by_metric(&rig.record("launches", &["kernels", "1"]).trace()).lines("pmc").join(",");
    let trace = rig.record("launches", &["kernels", "16"]).option(format!("--pmc={asked}")).trace();
    let recorded = BTreeSet::from_iter(trace.report("counters").lines("counter"));
    assert_eq!(recorded, asked.split(',').map(String::from).collect());
}

/// Dispatch, kernel, size and counter of each row of a `counter_collection.csv`.
fn collection(rig: &Rig, path: &str) -> Vec<[String; 5]> {
    let mut reader = csv::Reader::from_path(rig.path(path)).unwrap();
    let rows = reader.deserialize::<std::collections::HashMap<String, String>>().map(Result::unwrap);
    let columns = ["Dispatch_Id", "Kernel_Name", "Grid_Size", "Agent_Id", "Counter_Name"];
    let mut rows: Vec<_> = rows.map(|row| columns.map(|column| row[column].clone())).collect();
    rows.sort();
    rows
}

const FILTERED: &str =
    "--pmc SQ_WAVES TCC_HIT TCC_MISS_sum --kernel-include-regex scale --kernel-iteration-range 2-3";

#[test]
fn in_rocprofv3s_place_filters_apply_to_the_counters_alone() {
    let rig = Rig::standin("1.0.0");
    let words = format!("record {FILTERED} --kernel-trace --kernel-rename -f csv -d out -o x --");
    rig.roctape(&Vec::from_iter(words.split(' ')))
        .arg(rig.sample("launches"))
        .args(&["steps", "2"])
        .succeeds();
    let rows = collection(&rig, "out/x_counter_collection.csv");
    assert_eq!(rows.len(), 2 * 3);
    assert!(
        rows.iter().all(|[_, name, grid, ..]| name == "forward" && grid != "0" && !grid.is_empty()),
        "{rows:?}"
    );
    let traced = std::fs::read_to_string(rig.path("out/x_kernel_trace.csv")).unwrap();
    assert_eq!(["forward", "loss"].map(|name| traced.matches(name).count()), [6, 2]);
}

#[test]
#[ignore = "needs ROCm with rocprofv3"]
fn rows_match_rocprofv3s_on_rocm() {
    let rigs = Rig::all_real();
    let judge =
        rigs.iter().find(|rig| rig.prefix.join("bin/rocprofv3").exists()).expect("a ROCm with rocprofv3");
    for flags in ["--pmc SQ_WAVES GRBM_COUNT TCC_HIT FETCH_SIZE", FILTERED] {
        let words = format!("{flags} -f csv -d out -o x --");
        let rows = |rig: &Rig, tool: crate::rig::Run| {
            let run = tool.args(&Vec::from_iter(words.split(' '))).arg(rig.sample("launches"));
            run.args(&["kernels", "10"]).succeeds();
            let rows = collection(rig, "out/x_counter_collection.csv");
            std::fs::remove_dir_all(rig.path("out")).unwrap();
            rows
        };
        let theirs = rows(judge, judge.command(judge.prefix.join("bin/rocprofv3")));
        assert!(theirs.len() >= 6);
        for rig in &rigs {
            assert_eq!(rows(rig, rig.roctape(&["record"])), theirs, "{flags} on {}", rig.sdk_version);
        }
    }
}
