//! `diff`: on known answers, against plain sums, and its gate on runs with a real GPU's jitter.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::diff::{By, Diff, Gate, Options, Run, Section, Verdict};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::{Kernel, Mark, RangeKind};
use serde_json::{Value, json};

use crate::fixture::*;

/// The kernels of each step, by name and duration.
pub type Steps<'a> = Vec<Vec<(&'a str, i64)>>;

/// The kernels run back to back. If `is_marked`, each step is a range, `step 1` and so on.
fn record(folder: &tempfile::TempDir, steps: &Steps, is_marked: bool) -> Recording {
    let (mut file, mut symbols, mut now_ns) = (Recording::new(folder, 1), Vec::new(), 0);
    for (number, step) in steps.iter().enumerate() {
        let (name, began_ns) = (format!("step {number}"), now_ns);
        let range = is_marked.then(|| file.path_of(&[&name])).flatten();
        for &(name, duration_ns) in step {
            let symbol = symbols.iter().position(|&known| known == name).unwrap_or_else(|| {
                file.symbol(symbols.len() as u64, name);
                symbols.push(name);
                symbols.len() - 1
            });
            file.push(Kernel {
                launch_ns: Some(now_ns),
                range,
                ..kernel(symbol as u64, now_ns, duration_ns)
            });
            now_ns += duration_ns as u64;
        }
        if is_marked {
            file.range(RangeKind::PushPop, &[&name], began_ns, (now_ns - began_ns) as i64);
        }
    }
    file
}

pub fn run(steps: &Steps, is_marked: bool) -> Run {
    Run { label: "run".into(), trace: record(&tempfile::tempdir().unwrap(), steps, is_marked).open() }
}

pub const GATED: Options =
    Options { window: Window::ALL, step: None, by: None, fail_over_percent: Some(5.0) };

fn marked(before: &Steps, after: &Steps) -> Diff {
    Diff::new(&[run(before, true)], &[run(after, true)], GATED).unwrap()
}

fn written(diff: &Diff, format: Format) -> String {
    let mut out = Vec::new();
    diff.write(format, (None, None), PIPE, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn repeated<'a>(step: &[(&'a str, i64)], count: usize) -> Steps<'a> {
    vec![step.to_vec(); count]
}

#[test]
fn steps_are_compared_without_warm_up_however_many_there_are() {
    let mut before = repeated(&[("gemm", 600), ("add", 100), ("add", 100), ("old", 200)], 20);
    before[0][0].1 = 90_000;
    let after = repeated(&[("gemm", 900), ("add", 100), ("fused", 250)], 30);
    let diff = marked(&before, &after);
    let found: Value = serde_json::from_str(&written(&diff, Format::Json)).unwrap();
    assert_eq!(
        pick(&found, "section name before_ns after_ns change_percent before_calls after_calls verdict fails"),
        json!([
            ["step", "step time", 1000.0, 1250.0, 25.0, 1.0, 1.0, "slower", true],
            ["total", "all kernels", 1000.0, 1250.0, 25.0, 4.0, 3.0, "slower", true],
            ["kernel", "gemm", 600.0, 900.0, 50.0, 1.0, 1.0, "slower", true],
            ["kernel", "fused", null, 250.0, null, 0.0, 1.0, "new", false],
            ["kernel", "old", 200.0, null, null, 1.0, 0.0, "vanished", false],
            ["kernel", "add", 200.0, 100.0, -50.0, 2.0, 1.0, "faster", false],
            ["range", "step N", 1000.0, 1250.0, 25.0, 1.0, 1.0, "slower", false],
            ["range_gpu", "step N", 1000.0, 1250.0, 25.0, 4.0, 3.0, "slower", false],
        ])
    );
    assert_eq!(diff.headline(), "Slower: step time rose 25.0% (noise ±4.0%), from 1.00 µs to 1.25 µs.");
    assert_eq!(marked(&after, &before).gate(), Some(Gate::Passed));
}

#[test]
fn only_what_matters_to_the_total_fails() {
    let base = repeated(&[("big", 8900), ("fair", 1000), ("tiny", 100)], 20);
    for (times, expected) in [
        ([8900, 1000, 200], Gate::Passed),
        ([8900, 1100, 100], Gate::Failed),
        ([8900, 1049, 100], Gate::Passed),
        ([7000, 1100, 100], Gate::Passed),
    ] {
        let after = repeated(&[("big", times[0]), ("fair", times[1]), ("tiny", times[2])], 20);
        assert_eq!(marked(&base, &after).gate(), Some(expected), "{times:?}");
    }
}

#[test]
fn a_stall_neither_fails_a_run_nor_hides_a_slowdown() {
    let [base, slow] = [1000, 1100].map(|ns| repeated(&[("a", ns), ("b", ns)], 64));
    let mut stalled = base.clone();
    stalled[40][0].1 = 100_000;
    let diff = marked(&base, &stalled);
    assert_eq!(diff.gate(), Some(Gate::Passed));
    assert!(diff.warnings.concat().contains("stalls"));
    assert_eq!(marked(&stalled, &slow).gate(), Some(Gate::Failed));
}

#[test]
fn what_cannot_be_compared_does_not_pass() {
    let base = repeated(&[("a", 1000), ("b", 500)], 20);
    let folder = tempfile::tempdir().unwrap();
    let killed =
        Run { label: "run".into(), trace: Trace::open(&[record(&folder, &base, false).abandon()]).unwrap() };
    for (after, cause) in [
        (run(&Vec::new(), false), "no timed kernels"),
        (run(&repeated(&[("c", 10), ("d", 5)], 20), false), "in common"),
        (killed, "incomplete"),
        (run(&repeated(&[("a", 90_000)], 1), false), "too seldom"),
    ] {
        let gate = Diff::new(&[run(&base, false)], &[after], GATED).unwrap().gate();
        assert!(matches!(&gate, Some(Gate::Undecided(why)) if why.contains(cause)), "{cause}: {gate:?}");
    }
}

#[test]
fn fewer_unmarked_repeats_can_fail_but_not_pass() {
    let gate = |count, ns| {
        let [before, after] = [(80, 1000), (count, ns)]
            .map(|(count, ns)| [run(&repeated(&[("a", ns), ("b", 500)], count), false)]);
        Diff::new(&before, &after, GATED).unwrap().gate()
    };
    assert!(matches!(gate(40, 1500), Some(Gate::Undecided(why)) if why.contains("fewer calls")));
    assert_eq!(gate(40, 4000), Some(Gate::Failed));
    assert_eq!(gate(80, 900), Some(Gate::Passed));
}

/// Each step launches a kernel in `fwd`, and then one outside it.
fn halves(numbers: std::ops::Range<u64>, [fwd_ns, rest_ns]: [i64; 2], range: Option<&str>) -> [Run; 1] {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 1);
    for number in numbers {
        let (name, at_ns) = (format!("ProfilerStep#{number}"), number * 10_000);
        file.range(RangeKind::PushPop, &[&name], at_ns, fwd_ns + rest_ns);
        file.range(RangeKind::PushPop, &[&name, "fwd"], at_ns, fwd_ns);
        let (inner, outer, then_ns) =
            (file.path_of(&[&name, "fwd"]), file.path_of(&[&name]), at_ns + fwd_ns as u64);
        file.push(Kernel { launch_ns: Some(at_ns), range: inner, ..kernel(0, at_ns, fwd_ns) });
        file.push(Kernel { launch_ns: Some(then_ns), range: outer, ..kernel(1, then_ns, rest_ns) });
    }
    let filter = Filter { range: range.map(Into::into), ..Filter::default() };
    [Run { label: "run".into(), trace: file.open().filtered(filter).unwrap() }]
}

#[test]
fn lone_steps_match_whatever_their_numbers() {
    let diff = Diff::new(&halves(6..7, [500, 500], None), &halves(7..8, [500, 1500], None), GATED).unwrap();
    let step = diff.section(Section::Step).next().unwrap();
    assert_eq!((step.before.ns, step.after.ns), (1000.0, 2000.0));
    assert_ne!(diff.gate(), Some(Gate::Passed));
}

#[test]
fn a_range_chooses_the_work_of_each_step_that_is_judged() {
    for (times, expected) in [([800, 500], Gate::Failed), ([500, 800], Gate::Passed)] {
        let (before, after) = (halves(0..20, [500, 500], Some("fwd")), halves(0..30, times, Some("fwd")));
        let diff =
            Diff::new(&before, &after, Options { step: Some("ProfilerStep".into()), ..GATED }).unwrap();
        assert_eq!(diff.gate(), Some(expected));
    }
}

#[test]
fn a_range_is_named_with_or_without_its_number() {
    for name in ["ProfilerStep#N", "ProfilerStep", r"ProfilerStep#\d+"] {
        let run = halves(0..4, [500, 300], Some(name));
        let diff = Diff::new(&run, &run, GATED).unwrap();
        assert_eq!(diff.section(Section::Total).next().unwrap().before.ns, 800.0, "{name}");
    }
}

#[test]
fn markdown_mentions_nobody_and_links_no_issue() {
    let steps = repeated(&[("@user #12", 1000)], 20);
    let text = written(&marked(&steps, &repeated(&[("@user #12", 2000)], 20)), Format::Markdown);
    assert!(text.contains("| @&#8203;user #&#8203;12 |") && !text.contains("@user"), "{text}");
}

#[test]
fn more_unmarked_repeats_are_more_work() {
    let [before, after] = [40, 80].map(|count| [run(&repeated(&[("a", 1000), ("b", 500)], count), false)]);
    let diff = Diff::new(&before, &after, GATED).unwrap();
    assert_eq!(diff.section(Section::Total).next().unwrap().percent, Some(100.0));
    assert_eq!(diff.gate(), Some(Gate::Failed));
}

#[test]
fn runs_that_differ_among_themselves_widen_the_noise() {
    let side = |times: [i64; 3]| times.map(|ns| run(&repeated(&[("a", ns)], 1), false));
    let diff = Diff::new(&side([800, 1000, 1200]), &side([880, 1100, 1320]), GATED).unwrap();
    let total = diff.section(Section::Total).next().unwrap();
    // Each side deviates by 20%, and a table gives t = 2.776 for 4 degrees of freedom.
    let expected = 100.0 * (2.776 * 0.2 * (2.0f64 / 3.0).sqrt()).exp_m1();
    assert!((total.noise_percent.unwrap() - expected).abs() < 0.5, "{total:?}");
    assert_eq!((total.verdict, diff.gate()), (Verdict::Same, Some(Gate::Passed)));
    let steady = Diff::new(&side([995, 1000, 1005]), &side([1095, 1100, 1105]), GATED).unwrap();
    assert_eq!(steady.gate(), Some(Gate::Failed));
}

#[test]
fn markdown_starts_with_the_verdict_and_keeps_names_as_text() {
    let diff =
        marked(&repeated(&[("void k<a<b> >(x|*y*)", 1000)], 20), &repeated(&[("k<a<b>>(x|*y*)", 800)], 20));
    let text = written(&diff, Format::Markdown);
    assert!(text.starts_with("**Faster: step time fell 20.0%"), "{text}");
    assert!(text.contains(r"| k&lt;a&lt;b&gt;&gt;(x\|\*y\*) | 1.00 µs | 800 ns | -20.0% |"), "{text}");
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn totals_are_the_means_of_plain_sums(
        sides in [vec(vec((0..4u64, 0..400u64, 1..50i64), 0..12), 1..4), vec(vec((0..4u64, 0..400u64, 1..50i64), 0..12), 1..4)],
        (since_ns, length_ns) in (0..200u64, 1..400u64),
        is_filtered: bool,
    ) {
        const NAMES: [&str; 4] = ["a", "b", "c", "d"];
        let window = window(since_ns, since_ns + length_ns);
        let open = |kernels: &Vec<(u64, u64, i64)>| {
            let folder = tempfile::tempdir().unwrap();
            let mut file = Recording::new(&folder, 1);
            file.push(Mark::default());
            (0..).zip(NAMES).for_each(|(id, name)| file.symbol(id, name));
            for &(symbol, start_ns, duration_ns) in kernels {
                file.push(kernel(symbol, start_ns, duration_ns));
                file.end_segments();
            }
            let filter = Filter { name: is_filtered.then(|| "[ab]".parse().unwrap()), ..Filter::default() };
            Run { label: "run".into(), trace: file.open().filtered(filter).unwrap() }
        };
        let [before, after] = sides.each_ref().map(|runs| runs.iter().map(open).collect::<Vec<_>>());
        let diff = Diff::new(&before, &after, Options { window, by: Some(By::Kernel), ..GATED }).unwrap();
        prop_assume!(diff.basis == roctape_analyzer::diff::Basis::Total);

        let mut expected = BTreeMap::<_, [i64; 2]>::new();
        for (side, runs) in sides.iter().enumerate() {
            for &(symbol, start_ns, duration_ns) in runs.iter().flatten() {
                if window.contains(start_ns) && (symbol < 2 || !is_filtered) {
                    expected.entry(NAMES[symbol as usize]).or_default()[side] += duration_ns;
                }
            }
        }
        let sum = |mean_ns: f64, side: usize| (mean_ns * sides[side].len() as f64).round() as i64;
        let found = diff.section(Section::Kernel).map(|row| (&*row.name, [sum(row.before.ns, 0), sum(row.after.ns, 1)]));
        prop_assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
    }
}
