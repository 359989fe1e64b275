//! Steps without markers. A program is a text: a letter is a kernel, a space a pause, and brackets hold a graph.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::steps::{self, Series, Source};
use roctape_collector::format::tables::{Kernel, Pause};

use crate::fixture::*;

const KERNEL_NS: u64 = 1000;
const PAUSE_NS: u64 = 100_000;

/// `~` is a kernel of another stream, which runs late.
fn write(recording: &mut Recording, program: &str) {
    let (mut now_ns, mut replay) = (0, None);
    for (call, letter) in (0..).zip(program.chars()) {
        match letter {
            ' ' => now_ns += PAUSE_NS,
            '[' => replay = Some((call, now_ns)),
            ']' => replay = None,
            _ => {
                let (call, launch_ns) = replay.unwrap_or((call, now_ns));
                let start_ns = now_ns + if letter == '~' { call % 3 * KERNEL_NS } else { 0 };
                let (call, launch_ns, graph) = (Some(call), Some(launch_ns), replay.is_some());
                recording.push(Kernel {
                    call,
                    launch_ns,
                    graph,
                    ..kernel(letter.into(), start_ns, KERNEL_NS as i64)
                });
                now_ns += KERNEL_NS;
            }
        }
    }
}

fn found(programs: &[&str]) -> Vec<Series> {
    let folder = tempfile::tempdir().unwrap();
    for (pid, program) in (1..).zip(programs) {
        let mut recording = Recording::new(&folder, pid);
        write(&mut recording, program);
        recording.finish();
    }
    steps::find(&Trace::open(&[&folder]).unwrap(), Window::ALL, None).unwrap()
}

/// How many kernels each step has.
fn sizes(program: &str) -> Vec<u64> {
    found(&[program]).iter().flat_map(|series| &series.steps).map(|step| step.kernels).collect()
}

fn model() -> String {
    format!("e{}h", "nqanmm".repeat(12))
}

#[test]
fn a_step_is_the_whole_iteration_and_not_a_layer() {
    assert_eq!(sizes(&format!("xyzzy{}w", model().repeat(6))), [74; 6]);
    assert_eq!(sizes(&format!("{0} {0}", model() + "st")), [76; 2]);
}

#[test]
fn a_step_runs_from_the_end_of_the_one_before_and_the_first_is_warm_up() {
    let series = found(&[&"abc ".repeat(4)]).remove(0);
    let times: Vec<_> =
        series.steps.iter().map(|step| (step.start_ns, step.duration_ns, step.is_warm_up)).collect();
    assert_eq!(
        times,
        [(0, 3000, true), (3000, 103_000, false), (106_000, 103_000, false), (209_000, 103_000, false)]
    );
}

#[test]
fn the_only_kernel_that_runs_once_can_be_in_the_middle() {
    assert_eq!(sizes(&format!("{}L{} ", "ab".repeat(10), "ba".repeat(20)).repeat(5)), [61; 5]);
}

#[test]
fn a_kernel_that_comes_in_bursts_marks_steps() {
    assert_eq!(sizes(&format!("{}oooo", "abc".repeat(10)).repeat(7)), [34; 7]);
}

#[test]
fn logging_every_few_steps_does_not_make_them_one() {
    assert_eq!(sizes(&format!("{}l", model().repeat(5)).repeat(6)).len(), 30);
    assert_eq!(sizes(&format!("{}abcl ", "abc ".repeat(9)).repeat(6)).len(), 60);
}

#[test]
fn a_step_never_begins_within_a_graph() {
    assert_eq!(sizes(&format!("[{}]", "abc".repeat(8)).repeat(5)), [24; 5]);
    assert_eq!(sizes(&format!("x[{}]y", "abc".repeat(8))), [0; 0]);
}

#[test]
fn repeats_that_could_be_layers_are_said_to_be() {
    let doubt =
        |program: &str| matches!(found(&[program])[0].source, Source::Kernels { may_be_layers: true, .. });
    assert!(doubt(&model()));
    assert!(!doubt(&model().repeat(4)) && !doubt(&"abc ".repeat(9)));
}

#[test]
fn each_process_has_its_own_steps() {
    let all = found(&[&"ab ".repeat(5), "abcdefg", &"xyz ".repeat(7)]);
    assert_eq!(
        Vec::from_iter(all.iter().map(|series| (series.process, series.steps.len()))),
        [(0, 5), (2, 7)]
    );
}

#[test]
fn a_step_in_which_recording_paused_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    write(&mut recording, "abc abc abc     abc abc");
    recording.push(Pause { start_ns: 300_000, duration_ns: 200_000, thread: None });
    let series = steps::find(&recording.open(), Window::ALL, None).unwrap().remove(0);
    assert_eq!((series.cut, series.steps.len()), (1, 4));
    assert!(series.steps.iter().all(|step| !step.is_slow));
}

#[test]
fn a_run_longer_than_the_sample_is_cut_whole() {
    assert_eq!(
        sizes(&format!("{}{}", "xy".repeat(20_000), format!("{} ", model()).repeat(3600))),
        [74; 3600]
    );
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn planted_steps_are_found(
        prologue in "[a-h]{0,30}",
        layer in "[a-h]{3,8}~?[a-h]{3}",
        layers in 4..12usize,
        tuning in "[t-v]{0,40}",
        extras in vec(prop_oneof![6 => Just(""), 1 => Just("x"), 1 => Just("yz")], 8..30),
    ) {
        let step = |extra: &str| format!("E{0}{extra}{0}HS", layer.repeat(layers));
        let steps: Vec<_> = std::iter::once(step(&tuning)).chain(extras.iter().map(|extra| step(extra))).collect();
        let expected: Vec<_> = steps.iter().map(|step| step.len() as u64).collect();
        prop_assert_eq!(sizes(&format!("{prologue} {}", steps.join(" "))), expected);
    }

    #[test]
    fn chance_makes_no_steps(program in prop_oneof!["[a-c]{200,400}", "[a-z]{100,400}", "[a-zA-Z0-9]{30,400}"]) {
        prop_assert_eq!(sizes(&program), [0; 0]);
    }
}

#[test]
fn kernels_that_are_mostly_unlinked_go_by_their_starts() {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for at in 0..40 {
        let start_ns = at / 8 * PAUSE_NS + at % 8 * KERNEL_NS;
        let launch_ns = (at % 7 == 6).then(|| start_ns - 5 * KERNEL_NS);
        recording.push(Kernel { launch_ns, ..kernel(at % 8, start_ns, KERNEL_NS as i64) });
    }
    let series = steps::find(&recording.open(), Window::ALL, None).unwrap().remove(0);
    assert_eq!(Vec::from_iter(series.steps.iter().map(|step| step.kernels)), [8; 5]);
}

#[test]
fn an_edge_keeps_to_its_pause_when_the_anchor_shifts() {
    let step = |tail: usize| format!("{}Z{} ", "ab".repeat(15), "a".repeat(tail));
    assert_eq!(sizes(&[3, 3, 1, 3, 5, 3, 3].map(step).concat()), [34, 34, 32, 34, 36, 34, 34]);
}
