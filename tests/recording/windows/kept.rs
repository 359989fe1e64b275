//! What a trace holds of its windows as time passes: in a pause, under `--keep`, and with their own filters.

use super::{Server, record, rows_of, words};
use crate::rig::{Finished, Rig, assert_contains, files_in, number, wait_for};

on_standin!(
    a_pause_lets_nothing_go_and_writes_nothing,
    windows_that_were_let_go_are_not_zeros,
    each_window_has_its_own_filters,
);

fn serve<'a>(rig: &'a Rig, options: &str) -> Server<'a> {
    Server::start(rig, record(rig, options, "ticker").output("run"))
}

fn read<'a>(rig: &'a Rig, command: &str) -> Finished<'a> {
    rig.roctape(&words(command)).arg("--format=json").succeeds()
}

fn a_pause_lets_nothing_go_and_writes_nothing(rig: &Rig) {
    let server = serve(rig, "--keep=1s --start-paused");
    assert_contains(&read(rig, "report kernels run").stdout, "holds no events");
    server.window("");
    // Each line is at least 100 ms of the program's ranges.
    let run_on = |lines: usize| server.running.lines(server.running.lines(1).len() + lines);
    let state = || {
        let files = files_in(&rig.path("run"));
        let sizes: Vec<_> = files.iter().map(|file| file.metadata().map_or(0, |it| it.len())).collect();
        (files, sizes)
    };
    let is_still = || {
        let before = state();
        run_on(6);
        (state() == before).then_some(())
    };
    (0..5).find_map(|_| is_still()).expect("the files of a paused program keep changing");
    run_on(10);
    server.finish();
    assert!(number(&rows_of(&read(rig, "report windows run")).one(), "kernels") > 0);
}

fn windows_that_were_let_go_are_not_zeros(rig: &Rig) {
    let server = serve(rig, "--keep=1s --start-paused");
    server.window("");
    server.ctl("start");
    wait_for(|| {
        server.running.lines(server.running.lines(1).len() + 3);
        let windows = rows_of(&read(rig, "report windows run"));
        (windows.lines("window cut_start") == ["2 true"]).then_some(())
    })
    .expect("window 2 is never cut");
    server.finish();
    assert_contains(&read(rig, "report windows run").stdout, "window 1 was let go");
    assert_contains(&rig.roctape(&words("report run --window 1")).exits(2).stderr, "window 1 was let go");
    assert_contains(&read(rig, "report kernels run --window 2").stdout, "window 2 is cut");
}

fn each_window_has_its_own_filters(rig: &Rig) {
    let server = serve(rig, "--start-paused --kernel-iteration-range=1-2");
    for flags in ["", "--kernel-iteration-range 1-3", "", "--kernel-include-regex scale --no-trace markers"] {
        server.window(flags);
    }
    server.finish();
    let [launch, second, fourth] = [
        "--kernel-iteration-range '1-2'",
        "--kernel-iteration-range '1-3'",
        "--kernel-include-regex 'scale'",
    ];
    let listed = read(rig, "report windows run");
    assert_eq!(rows_of(&listed).lines("filters"), [launch, second, launch, fourth]);
    assert_eq!(rows_of(&listed).lines("kernels")[..3], ["2", "3", "0"]);
    assert_contains(&listed.stdout, &[launch, second, fourth].join(", and at other times with "));
    assert_contains(&read(rig, "report kernels run --window 2").stdout, &format!("recorded with {second}:"));
    let query = "select count(*) as windows, count(end_ns) as closed, \
                 (select since_ns from capture_filters where id = 1) as since_ns from windows";
    let counted = rig.roctape(&["sql", "run", query, "--format=json"]).succeeds();
    assert_eq!(rows_of(&counted).lines("windows closed since_ns"), ["4 4 0"]);
}
