//! roctx: ranges, marks and names.

use crate::intercept::{on_both_paths, scenario};
use crate::rig::{Loading, Rig, assert_contains, number};

on_every_rig!(
    start_stop_ranges_overlap_and_cross_threads,
    marks_keep_their_order_and_range,
    threads_streams_and_devices_get_their_names,
    unbalanced_pushes_and_pops_keep_kernels_in_their_ranges,
    any_text_is_a_name,
    every_range_can_have_a_new_name,
    ranges_of_the_old_roctx_arrive,
    old_roctx_without_the_preload_is_warned_of,
);

fn start_stop_ranges_overlap_and_cross_threads(rig: &Rig) {
    let trace = scenario(rig, "start-stop");
    assert_eq!(
        trace.rows("ranges").lines("name kind cut_end"),
        ["first start-stop false", "second start-stop false"]
    );
    trace.rows("kernels").assert_tally("name range", &[("scale -", 3)]);
    trace.report("ranges").assert_tally("name kernels", &[("first 2", 1), ("second 2", 1)]);
}

fn marks_keep_their_order_and_range(rig: &Rig) {
    let trace = scenario(rig, "marks");
    assert_eq!(
        trace.rows("marks").lines("name range"),
        ["begin -", "tick loop", "tick loop", "tick loop", "end -"]
    );
    trace.rows("kernels").assert_tally("name range", &[("scale loop", 3)]);
}

fn threads_streams_and_devices_get_their_names(rig: &Rig) {
    let trace = scenario(rig, "names");
    let id_of =
        |subject, name| number(&trace.rows("labels").with("subject", subject).named(name).one(), "id");
    let launched = |column, id| trace.rows("kernels").with(column, id).len();
    assert_eq!(launched("thread", id_of("thread", "trainer")), 1);
    assert_eq!(launched("thread", id_of("thread", "loader")), 2);
    assert_eq!(launched("thread", id_of("os-thread", "os-named")), 4);
    assert_eq!(launched("stream", id_of("stream", "compute")), 7);
    assert_eq!(id_of("hip-device", "first gpu"), 0);
}

fn unbalanced_pushes_and_pops_keep_kernels_in_their_ranges(rig: &Rig) {
    let trace = scenario(rig, "unbalanced-pops");
    trace
        .rows("kernels")
        .assert_tally("range", &[("balanced", 1), ("-", 2), ("abandoned", 4), ("unclosed", 8)]);
    assert_eq!(
        trace.rows("ranges").lines("name cut_end"),
        ["balanced false", "abandoned true", "unclosed true"]
    );
}

fn any_text_is_a_name(rig: &Rig) {
    let trace = scenario(rig, "hostile-names");
    let expected = [
        "",
        "",
        "</script><img src=x onerror=alert(1)>",
        "\x1b[31mred\x1b[0m\x07\r\n\ttab",
        r"bad \xff\xfe utf-8 \xc3",
        "=1+1,\"quoted\",'; DROP TABLE ranges; --",
        "%s%n{}\\ | `pipe`",
        "前向 🚀",
        "\u{202e}right-to-left\u{202c}",
        // Names are cut at 16 KiB.
        &"x".repeat(16 << 10),
    ];
    for (table, column) in [("ranges", "name"), ("marks", "name"), ("kernels", "range")] {
        assert_eq!(trace.rows(table).lines(column), expected, "{table}");
    }
}

fn every_range_can_have_a_new_name(rig: &Rig) {
    let trace = on_both_paths(|| rig.scenario("new-names").arg("20000"));
    let names = |every| (0..20_000).step_by(every).map(|step| format!("step {step}")).collect::<Vec<_>>();
    assert!(trace.rows("ranges").lines("name") == names(1));
    assert_eq!(trace.rows("kernels").lines("range"), names(1000));
}

fn ranges_of_the_old_roctx_arrive(rig: &Rig) {
    let trace = on_both_paths(|| rig.record("old_roctx", &[]));
    trace.rows("kernels").assert_tally("name range", &[("scale step/forward", 10), ("reduce step", 5)]);
    let ranges = [("run 1 15", 1), ("step 5 15", 1), ("forward 5 10", 1)];
    trace.report("ranges").assert_tally("name calls kernels", &ranges);
    assert_eq!(trace.rows("marks").lines("name"), ["done"]);
    rig.record("old_roctx", &[])
        .loading(Loading::Preload)
        .trace()
        .report("ranges")
        .assert_tally("name calls kernels", &ranges);
}

fn old_roctx_without_the_preload_is_warned_of(rig: &Rig) {
    let sample = || rig.record("old_roctx", &[]);
    for run in [sample().option("--no-roctx-preload"), sample().loading(Loading::ToolLibraries)] {
        let run = run.succeeds();
        assert_contains(&run.stderr, "the program uses libroctx64");
        let info = run.trace().info();
        assert_eq!(info.lines("kernels ranges"), ["15 -"]);
        assert_contains(&info[0]["untraced"]["markers"].to_string(), "libroctx64");
    }
}
