//! `roctape ctl`, as its users meet it.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::{Server, program, record, rows_of, signal, words};
use crate::rig::{Loading, ROCTAPE, Rig, Trace, assert_contains, number, state_of, wait_for};

on_every_rig!(each_window_has_its_own_domains_and_filters, an_ancestor_addresses_every_rank);
on_standin!(
    a_timer_goes_back_to_how_it_was_and_stop_stops,
    a_forked_child_has_its_own_socket,
    a_window_of_a_flight_recorder_is_read_from_its_pieces
);
on_every_rig!(stop_does_not_wait_for_ever);

fn each_window_has_its_own_domains_and_filters(rig: &Rig) {
    let server = Server::start(rig, record(rig, "--start-paused", "busy 500").output("run"));
    let idle = server.ctl("status");
    assert_eq!(idle.lines("program state window events dropped"), ["server paused - 0 0"]);
    assert!(idle[0]["armed"].as_str().unwrap().starts_with("hip, markers, kernels, copies"));

    assert_contains(
        &server.command("start --only hsa-core,hip").exits(1).stderr,
        "with hsa-core: choose from hip, markers",
    );
    assert_contains(&server.command("start --only hip --no-trace hip").exits(1).stderr, "nothing to record");
    assert_contains(&server.command("start --kernel-iteration-range 5-2").exits(2).stderr, "counted from 1");
    assert_eq!(server.window("--only kernels").lines("window domains"), ["1 kernels"]);
    server.window("--no-trace kernels");
    server.window("--kernel-iteration-range 1-3 --api-exclude-regex Synchronize");
    let last = server.window("");

    // All of this is read while the program runs.
    let run = |command: &str| rig.roctape(&words(command)).arg("--format=json").succeeds();
    let counts = |window| rows_of(&run(&format!("info run --window {window}"))).one();
    let [kernels_only, calls_only, filtered, all] = [1, 2, 3, 4].map(counts);
    assert!(number(&kernels_only, "kernels") > 0 && kernels_only["calls"].is_null());
    assert!(number(&calls_only, "calls") > 0 && calls_only["kernels"].is_null());
    assert_eq!(filtered["kernels"], 3);
    assert_eq!(rows_of(&run("report api run --window 3")).lines("name"), ["hipLaunchKernel"]);
    assert!(number(&all, "kernels") > 3 && number(&all, "calls") > 3);
    assert!(!run("report kernels run --window 4").stdout.contains("recorded with"));
    assert_contains(&run("report kernels run").stdout, "window 2 did not record kernels");
    assert!(rows_of(&run("report idle run --window 2")).is_empty());

    assert_contains(&server.command("status").succeeds().stdout, "--window 4");
    let trace = server.finish().trace();
    assert_eq!(trace.process().file.path().to_str(), last[0]["file"].as_str());
    let info = trace.info().one();
    assert_eq!(info["whole"], true);
    // Each thread may have been in a call, which ended later.
    assert!((0..=2).contains(&(number(&info, "events") - number(&last[0], "events"))));
}

fn a_timer_goes_back_to_how_it_was_and_stop_stops(rig: &Rig) {
    let server = Server::start(rig, record(rig, "", "busy 2000"));
    let timed = || {
        server.ctl("start --duration 20ms");
        let closed = server.status_when(|row| row["window_open"] == false);
        assert!(number(&closed[0], "duration_ns") > 10_000_000);
        closed.lines("window state")
    };
    assert_eq!(timed(), ["1 recording"]);
    assert!(number(&server.ctl("start --duration 1h")[0], "remaining_ns") > 3_000_000_000_000);
    assert_contains(&server.command("start").exits(1).stderr, "window 2 is open");
    assert_eq!(server.ctl("stop").lines("window state"), ["2 paused"]);
    assert_eq!(server.ctl("stop").lines("window state"), ["2 paused"]);
    assert_eq!(timed(), ["3 paused"]);
    assert_eq!(server.finish().trace().rows("pauses").len(), 2);
}

fn a_window_of_a_flight_recorder_is_read_from_its_pieces(rig: &Rig) {
    let server = Server::start(rig, record(rig, "--keep=100MB --start-paused", "busy 1000").output("run"));
    server.ctl("start");
    server.status_when(|row| number(row, "events") > 20);
    // It begins a new piece.
    server.ctl("snapshot");
    assert_contains(&server.command("stop").env("COLUMNS", "200").succeeds().stdout, "/run --window 1");
    server.finish();
    let json = |command| rows_of(&rig.roctape(&words(command)).arg("--format=json").succeeds()).one();
    assert!(!json("report windows run")["end_ns"].is_null());
    assert_eq!(json("info run --window 1")["kernels"], json("info run")["kernels"]);
}

fn stop_does_not_wait_for_ever(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let server =
        Server::start(rig, record(rig, "--start-paused", "stuck").env("STANDIN_FAULTS", "hung-kernel"));
    server.ctl("start");
    rig.write("go", "");
    server.running.lines(2);
    let stopped = server.command("stop --format json").succeeds();
    assert_eq!(rows_of(&stopped).lines("unfinished_kernels"), ["1"]);
    assert_contains(&stopped.stdout, "1 kernel has not finished yet");
    assert_eq!(Trace::open(rig, &server.running.output).report("windows").lines("window kernels"), ["1 9"]);
}

fn ranks<'a>(rig: &'a Rig, launcher: &[&str]) -> Server<'a> {
    let script = r#"for rank in 2 0 1; do RANK=$rank "$0" busy 1000 & done; wait"#;
    let run = rig.command("env").args(launcher).args(&[
        ROCTAPE,
        "record",
        "-o",
        "run",
        "--start-paused",
        "sh",
        "-c",
        script,
    ]);
    let server = Server::start(rig, run.arg(program(rig)));
    server.running.lines(3);
    server
}

fn an_ancestor_addresses_every_rank(rig: &Rig) {
    let server = ranks(rig, &[]);
    let stopped = server.window("");
    assert_eq!(stopped.lines("rank window state"), ["0 1 paused", "1 1 paused", "2 1 paused"]);

    let pid = number(&stopped[1], "pid") as u32;
    signal(pid, Signal::STOP);
    wait_for(|| (state_of(pid) == 'T').then_some(())).unwrap();
    let partly = server.command("start --format json").exits(1);
    signal(pid, Signal::CONT);
    assert_eq!(rows_of(&partly).lines("rank state"), ["0 recording", "2 recording", "- error"]);
    assert_contains(&partly.stderr, &format!("kill -CONT {pid}"));
    assert_eq!(
        rows_of(&rig.roctape(&["ctl", &pid.to_string(), "status", "--format=json"]).succeeds())
            .lines("rank window"),
        ["1 1"]
    );

    server.finish();
    let listed = rows_of(&rig.roctape(&words("report windows run --format json")).succeeds());
    assert_eq!(listed.lines("window rank"), ["1 0", "1 1", "1 2", "2 0", "2 2"]);
    assert_contains(
        &rig.roctape(&words("report kernels run --window 2")).succeeds().stdout,
        "1 process has no window 2",
    );
}

/// In a network namespace of its own, where `all` can reach no other test's or user's process.
#[test]
#[ignore = "needs root, to make a network namespace"]
fn all_addresses_every_process_within_reach() {
    let rig = Rig::standin("1.0.0");
    let server = ranks(&rig, &["unshare", "--net"]);
    assert_contains(&server.command("status").exits(1).stderr, "nsenter --net");
    let pid = server.running.child.id().to_string();
    let all = |verb| {
        rig.command("nsenter").args(&[
            "--net",
            "--target",
            &pid,
            ROCTAPE,
            "ctl",
            "all",
            verb,
            "--format=json",
        ])
    };
    assert_eq!(
        rows_of(&all("start").succeeds()).lines("rank state"),
        ["0 recording", "1 recording", "2 recording"]
    );
    assert_eq!(rows_of(&all("stop").succeeds()).lines("rank state"), ["0 paused", "1 paused", "2 paused"]);
    server.finish();
}

#[test]
#[ignore = "needs root, to become another user"]
fn another_user_is_told_whom_to_be() {
    let rig = Rig::standin("1.0.0");
    let server = Server::start(&rig, record(&rig, "--start-paused", "busy 2000"));
    std::fs::set_permissions(rig.path(""), PermissionsExt::from_mode(0o755)).unwrap();
    let nobody = rig.command("setpriv").args(&["--reuid=65534"]).arg(rig.install(ROCTAPE, "roctape"));
    let refused = nobody.args(&["ctl", &server.running.child.id().to_string(), "start"]).exits(1);
    assert_contains(&refused.stderr, "it belongs to user 0");
    assert_eq!(server.ctl("status").lines("state window"), ["paused -"]);
    server.finish();
}

fn a_forked_child_has_its_own_socket(rig: &Rig) {
    let server = Server::start(rig, record(rig, "--start-paused", "forker 1000"));
    assert_eq!(server.window("").lines("window"), ["1", "1"]);
    let trace = server.finish().trace();
    let mut has_work: Vec<_> = (trace.processes.iter())
        .map(|process| ["kernels", "ranges"].map(|table| !process.rows(table).is_empty()))
        .collect();
    has_work.sort();
    assert_eq!(has_work, [[false, true], [true, false]]);
}

#[test]
fn a_process_out_of_reach_gets_its_remedy() {
    let rig = Rig::standin("1.0.0");
    let waiting = || rig.command("sh").args(&["-c", "echo ready; until test -e stop; do sleep 0.01; done"]);
    for (run, remedy) in [
        (waiting(), "it was not started under roctape. Start it with `roctape record --start-paused"),
        (waiting().loading(Loading::Record), "it has not used the GPU yet"),
    ] {
        let server = Server::start(&rig, run);
        let (refused, afterwards) = (server.command("start").exits(1), server.command("status"));
        assert_contains(&refused.stderr, remedy);
        server.finish();
        assert_contains(&afterwards.exits(1).stderr, "there is no such process");
    }
    assert_contains(&rig.roctape(&["ctl", "0", "status"]).exits(2).stderr, "expected a process id, or all");
}
