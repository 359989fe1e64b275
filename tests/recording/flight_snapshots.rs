//! Snapshots, by trigger, by `roctape_snapshot` and by `roctape ctl`.

use std::path::{Path, PathBuf};

use crate::flight::{flight, json, sql, steps_in};
use crate::rig::{Loading, Rig, Rows, assert_contains, files_in, number, wait_for};

on_every_rig!(
    one_slow_step_among_100_000_is_caught,
    a_failed_call_is_caught_though_the_program_aborts,
    the_program_takes_snapshots_without_keep,
    ctl_takes_a_snapshot_and_tells_of_the_sdks_growth,
);
on_standin!(a_storm_is_capped_and_counted, kernels_and_calls_can_be_slow_too);

fn snapshots_in(trace: &Path) -> Vec<PathBuf> {
    files_in(&trace.join("snapshots"))
}

fn reasons(rig: &Rig, trace: &Path) -> Vec<String> {
    sql(rig, trace, "SELECT reason FROM triggers ORDER BY start_ns").lines("reason")
}

fn one_slow_step_among_100_000_is_caught(rig: &Rig) {
    let run = flight(rig, &["slow", "61234"]).option("--keep=1MB").option("--snapshot-when=step>250ms");
    let finished = run.succeeds();
    assert_contains(&finished.stderr, &format!(" in {}", finished.output.join("snapshots").display()));
    // A busy machine can make other steps slow as well.
    let said = |snapshot: PathBuf| {
        let (_, warnings) = json(rig, &["report", "kernels"], &snapshot, &[]);
        Some((snapshot, warnings.lines().find(|line| line.contains("range \"step 61234\" took"))?.to_owned()))
    };
    let (snapshot, said) = snapshots_in(&finished.output).into_iter().find_map(said).expect("it was missed");
    let (first, last) = steps_in(rig, &snapshot);
    assert!(first < 51_234 && last >= 61_234, "{first} to {last}");
    assert_eq!(json(rig, &["info"], &snapshot, &[]).0.lines("whole ending"), ["true continued"]);

    let window: Vec<_> = said.split_once(": see ").unwrap().1.split(' ').collect();
    let query = "SELECT name, duration_ns FROM ranges ORDER BY duration_ns DESC LIMIT 1";
    let slowest = json(rig, &["sql"], &snapshot, &[&[query], &window[..]].concat()).0.one();
    assert!(slowest["name"] == "step 61234" && number(&slowest, "duration_ns") >= 300_000_000, "{slowest}");
    assert_eq!(steps_in(rig, &finished.output).1, 99_999);
}

fn a_failed_call_is_caught_though_the_program_aborts(rig: &Rig) {
    let folder = flight(rig, &["fail"]).option("--snapshot-when=error").run().output;
    let [snapshot] = &snapshots_in(&folder)[..] else { panic!("expected one snapshot") };
    assert_eq!(reasons(rig, snapshot), ["hipSetDevice failed with hipErrorInvalidDevice"]);
    assert_eq!(
        json(rig, &["info"], &folder, &[]).0.lines("ending snapshots triggers_skipped"),
        ["salvaged 1 0"]
    );
}

fn the_program_takes_snapshots_without_keep(rig: &Rig) {
    let scales = |trace: &Path| json(rig, &["report", "kernels"], trace, &["--name=scale"]).0.lines("calls");
    let run = || flight(rig, &["call"]).env("ROCTAPE_MAX_SNAPSHOTS", "2").output("run");
    let finished = run().succeeds();
    assert_eq!(finished.stdout, "0\n0\n-3\n");
    let snapshots = snapshots_in(&finished.output);
    // Each waited for its kernel, and the trace counts none of them twice.
    assert_eq!(snapshots.iter().flat_map(|snapshot| scales(snapshot)).collect::<Vec<_>>(), ["1", "2"]);
    assert_eq!(scales(&finished.output), ["3"]);
    assert_eq!(scales(&rig.path("run/snapshots")), ["2"]);
    assert_eq!(reasons(rig, &snapshots[0]), ["the program called roctape_snapshot"]);
    assert_contains(&rig.roctape(&["report", "last"]).arg(&snapshots[0]).succeeds().stdout, "all");
    if !rig.is_standin() {
        return;
    }

    assert_contains(&run().exits(2).stderr, "already holds a trace");
    run().option("--force").succeeds();
    assert!(snapshots.iter().all(|snapshot| !snapshot.exists()));
    assert_eq!((snapshots_in(&finished.output).len(), scales(&finished.output)), (2, vec!["3".into()]));
    assert_eq!(run().output("bare").loading(Loading::Preload).succeeds().stdout, "0\n0\n-3\n");
}

fn ctl_takes_a_snapshot_and_tells_of_the_sdks_growth(rig: &Rig) {
    let run = flight(rig, &["serve"]).option("--keep=5s,2MB").option("--max-snapshots=0");
    // The SDK sees kernels that a filter leaves out, and grows with them all the same.
    let running = run.option("--kernel-exclude-regex=scale").spawn();
    running.lines(1);
    let ctl = |verb: &str| {
        let printed =
            rig.roctape(&["ctl", &running.child.id().to_string(), verb, "--format=json"]).succeeds().stdout;
        let all: serde_json::Value = serde_json::from_str(&printed).unwrap();
        all["rows"].as_array().unwrap().iter().cloned().collect::<Rows>().one()
    };
    let status =
        wait_for(|| Some(ctl("status")).filter(|status| number(status, "launches_per_second") >= 100));
    let status = status.expect("no launches are counted");
    assert_eq!(number(&status, "sdk_bytes_per_hour"), number(&status, "launches_per_second") * 60 * 3600);
    assert!(
        status["keep"] == "5s,2MB" && (1..=2_000_000).contains(&number(&status, "kept_bytes")),
        "{status}"
    );

    let snapshot = PathBuf::from(ctl("snapshot")["snapshot"].as_str().unwrap());
    assert_eq!(snapshots_in(&running.output), std::slice::from_ref(&snapshot));
    assert_eq!(reasons(rig, &snapshot), ["roctape ctl asked for it"]);
    assert!(steps_in(rig, &snapshot).1 > 10);
    rig.write("stop", "");
    assert_eq!(running.wait().stderr.matches("launches a second, this process grows by").count(), 1);
}

fn a_storm_is_capped_and_counted(rig: &Rig) {
    let run = flight(rig, &["bulk", "400"]).option("--keep=1MB").option("--snapshot-when=step>1ns");
    let finished = run.option("--max-snapshots=3").succeeds();
    let snapshots = snapshots_in(&finished.output);
    let listed: std::collections::BTreeSet<_> = snapshots.iter().flat_map(|it| reasons(rig, it)).collect();
    let (info, warnings) = json(rig, &["info"], &finished.output, &[]);
    let skipped = 400 - listed.len();
    assert_eq!(
        (snapshots.len(), info.lines("snapshots triggers_skipped")),
        (3, vec![format!("3 {skipped}")])
    );
    assert_contains(&warnings, &format!("{skipped} more triggers were skipped"));
    assert_contains(&finished.stderr, &format!("{skipped} triggers were skipped"));
}

fn kernels_and_calls_can_be_slow_too(rig: &Rig) {
    let triggers = "--snapshot-when=kernel:scale<float>>49ms,kernel:reduce>1ms,call:hipMalloc>1ns,all>1h";
    let folder = flight(rig, &["call"]).option(triggers).succeeds().output;
    let reasons = reasons(rig, &folder);
    let count = |start: &str| reasons.iter().filter(|reason| reason.starts_with(start)).count();
    let counts =
        ["kernel \"void scale<float>(float*)\" took 50.0 ms", "call \"hipMalloc\" took", "the program"]
            .map(count);
    assert_eq!((counts, reasons.len()), ([3, 1, 3], 7), "{reasons:?}");
}
