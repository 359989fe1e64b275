//! CPU samples and the stacks of launches.

use std::fs;

use roctape_analyzer::model::{self, Window};
use roctape_analyzer::timeline::insights::{Question, answer};

use super::harmless::demand;
use super::{assert_near, machine, record};
use crate::rig::{Finished, Loading, Rig, Rows, Trace, assert_contains, files_in, number};

on_every_rig!(gaps_and_launches_name_their_functions);

fn split(rig: &Rig) -> std::path::PathBuf {
    rig.build_with("cc", "split.c", &["-fomit-frame-pointer"])
}

fn of(stacks: &Rows, function: &str, column: &str) -> f64 {
    number(&stacks.with("function", function).one(), column) as f64
}

/// The width of a function's frames in one of the timeline's flame graphs.
fn flame_ns(trace: &Trace, graph: &str, function: &str) -> f64 {
    let opened = model::Trace::open(&[&trace.folder]).unwrap();
    let graph = answer(&opened, Window::ALL, &Question::Flame { id: graph.into() }).unwrap();
    let frames = graph["frames"].as_array().unwrap().iter();
    let own = frames.filter(|frame| graph["names"][frame[1].as_f64().unwrap() as usize]["name"] == function);
    own.map(|frame| frame[2].as_f64().unwrap()).sum()
}

fn assert_split(finished: &Finished) {
    let stacks = finished.trace().report("stacks");
    let [heavy, light] = ["heavy", "light"].map(|function| of(&stacks, function, "self_samples"));
    assert_near(100.0 * heavy / (heavy + light), 80.0, 5.0);
    assert_near(of(&stacks, "work", "total_cpu_ns"), 1e9, 1e8);
    assert!(of(&stacks, "main", "total_samples") >= of(&stacks, "work", "total_samples"));

    let (interrupted, slept_ns) = finished.stdout.trim().split_once(' ').unwrap();
    assert_eq!(interrupted, "0");
    // Its time includes any wait for a CPU after a sleep.
    let (blocked_ns, slept_ns) = (of(&stacks, "doze", "total_blocked_ns"), slept_ns.parse::<f64>().unwrap());
    assert!(blocked_ns > 0.5 * slept_ns && blocked_ns < 1.1 * slept_ns, "{blocked_ns} of {slept_ns}");
}

#[test]
fn an_80_20_split_is_sampled_and_a_sleeping_thread_is_seen_but_not_woken() {
    let rig = machine();
    let finished = record(&rig, "--sample-cpu=500", split(&rig)).succeeds();
    assert_split(&finished);
    let trace = finished.trace();
    trace.assert_whole();
    let threads = trace.report("stacks --by thread");
    let names: Vec<_> =
        threads.lines("name function").iter().map(|line| line.replace(char::is_numeric, "")).collect();
    assert_eq!(names, ["split () heavy", "sleeper () doze"]);
    assert_near(flame_ns(&trace, "cpu", "heavy"), 8e8, 8e7);
    assert!(flame_ns(&trace, "threads", "doze") > 10.0 * flame_ns(&trace, "cpu", "doze"));

    rig.roctape(&["export", "--to=folded", "-o", "folded"]).arg(&trace.folder).succeeds();
    let folded = fs::read_to_string(rig.path("folded")).unwrap();
    let lines: Vec<_> = folded.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
    let samples: u64 = trace.rows("cpu_samples").iter().map(|row| number(row, "samples")).sum();
    assert_eq!(lines.iter().map(|(_, count)| count.parse::<u64>().unwrap()).sum::<u64>(), samples);
    assert_contains(&folded, ";main;work;heavy ");
    for (stack, _) in lines.iter().filter(|(stack, _)| stack.contains("doze")) {
        assert!(
            stack.contains(";sleeper;doze") && !stack.contains("litter") && !stack.contains("truncated"),
            "{stack}"
        );
    }
}

#[test]
fn a_timer_samples_where_perf_events_are_forbidden() {
    let rig = machine();
    let sampled = rig.command(rig.build_with("cc", "no_perf.c", &[])).arg(crate::rig::ROCTAPE);
    let mut finished =
        sampled.args(&["record", "-o", "run", "--sample-cpu", "500"]).arg(split(&rig)).succeeds();
    finished.output = rig.path("run");
    assert_split(&finished);
    assert_eq!(finished.trace().info().one()["cpu_sampling"], "500 Hz by a timer");
}

#[test]
fn a_forked_child_is_sampled_and_the_names_outlast_the_program() {
    let rig = machine();
    let program = rig.install(split(&rig), "program");
    let finished =
        record(&rig, "--sample-cpu=200 --sample-cpu-method=timer", &program).arg("fork").succeeds();
    assert_eq!(finished.trace().processes.len(), 2);
    rig.install(rig.build_with("cc", "no_perf.c", &[]), "program");
    assert_split(&finished);

    let saved = files_in(&finished.output).into_iter().filter(|file| file.extension().unwrap() == "symbols");
    saved.for_each(|file| fs::remove_file(file).unwrap());
    let trace = finished.trace();
    assert_contains(
        &trace.printed("report stacks"),
        "program have no names: the file has been rebuilt since the run",
    );
    assert_eq!(trace.report("stacks").lines("function")[0], "[program]");
}

#[test]
fn a_snapshot_takes_its_names_along() {
    let rig = machine();
    let program = rig.install(rig.build_hip("tests/recording/programs/starved.c", &[]), "program");
    let finished = record(&rig, "--launch-stacks --snapshot-when=step>1ms", &program).succeeds();
    fs::rename(files_in(&finished.output.join("snapshots")).remove(0), rig.path("moved")).unwrap();
    fs::remove_file(program).unwrap();
    assert_eq!(
        Trace::open(&rig, "moved").report("stacks --by launch").lines("function"),
        ["backward", "forward"]
    );
}

#[test]
fn helpers_of_a_script_leave_no_files_and_a_pause_has_no_samples() {
    let rig = machine();
    let script = record(&rig, "--sample-cpu=100", "bash").args(&["-c", "ls; ls | cat; exit 0"]).succeeds();
    assert_eq!(script.trace().info().lines("program"), ["bash"]);
    let paused = record(&rig, "--sample-cpu=1000 --start-paused", "sleep").arg("0.1").trace();
    assert_eq!(paused.rows("cpu_samples").len(), 0);
}

fn gaps_and_launches_name_their_functions(rig: &Rig) {
    let program =
        rig.command(rig.build_hip("tests/recording/programs/starved.c", &[])).loading(Loading::Record);
    let trace: Trace = program.option("--sample-cpu=500").option("--launch-stacks").trace();
    assert!(of(&trace.report("stacks"), "parse_options", "total_blocked_ns") > 0.0);
    assert_eq!(trace.report("stacks --range step").with("function", "parse_options").len(), 0);

    let launches = trace.report("stacks --by launch");
    assert_eq!(launches.lines("function kernels kernel_ns").len(), 2);
    for (function, kernel, kernels) in
        [("forward", "void scale<float>(float*)", 20), ("backward", "reduce(float*, int)", 10)]
    {
        let row = launches.with("function", function).one();
        assert_eq!((row["name"].as_str(), number(&row, "kernels")), (Some(kernel), kernels));
        assert!(row["stack"].as_str().unwrap().ends_with(&format!(" > main > {function}")), "{row}");
    }
    assert_eq!(flame_ns(&trace, "launch", "forward"), 20.0 * 256.0);
    let query = "SELECT function, count(*) FROM launch_stacks GROUP BY 1 ORDER BY 1";
    let counted = rig.roctape(&["sql", "--format=csv"]).arg(&trace.folder).arg(query).succeeds().stdout;
    assert_eq!(Vec::from_iter(counted.lines().skip(1)), ["backward,10", "forward,20"]);

    assert_eq!(trace.report("idle --by function").lines("function")[0], "load_batch");
    // On a busy machine the emulated device may be late for longer than a batch takes.
    let gaps = trace.report("idle --by gap").filter(|gap| number(gap, "duration_ns") >= 40_000_000);
    assert!(gaps.with("function", "load_batch").len() >= 6, "{gaps:#?}");
    let finding = trace.report("findings").with("id", "host-bound").one();
    assert_contains(finding["evidence"].as_str().unwrap(), "The launching thread was in load_batch");
}

#[test]
fn a_trace_without_stacks_says_how_to_get_them() {
    let rig = machine();
    let trace = rig.record("launches", &["steps", "1"]).trace();
    assert_contains(
        &trace.printed("report stacks"),
        "No CPU samples were recorded. Record with --sample-cpu HZ.",
    );
    let refused = rig.roctape(&["export", "--to=folded", "-o", "folded"]).arg(&trace.folder).exits(2);
    assert_contains(&refused.stderr, "the trace has no call stacks");
    assert!(!rig.path("folded").exists());
}

#[test]
fn threads_that_run_for_less_than_a_period_are_counted() {
    let rig = machine();
    let pool = demand(&rig, "--sample-cpu=100", "pool").trace().report("stacks");
    // Of their 0.8 s. What follows a thread's last hit is lost, and a busy machine delays the probes.
    assert!(of(&pool, "task", "total_cpu_ns") > 4e8, "{pool:#?}");

    let brief = demand(&rig, "--sample-cpu=100", "brief").trace();
    let threads = brief.report("stacks --by thread");
    assert_near(threads.iter().map(|row| number(row, "total_cpu_ns") as f64).sum(), 5.5e8, 1.5e8);
    assert_contains(&brief.printed("report stacks"), "threads ran before the sampler found them");
}
