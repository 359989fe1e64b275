//! How often `--fail-over 5%` is right, on runs that jitter as llama.cpp's kernels do on a Radeon AI PRO R9700.

use fastrand::Rng;
use roctape_analyzer::diff::{Diff, Gate, Run, Section, Verdict};

use crate::diff::{GATED, run};

/// A name, its launches in a step, their median and their relative spread. `matvec` has two shapes.
const STEP: [(&str, usize, f64, f64); 7] = [
    ("gate", 1, 91_200.0, 0.01),
    ("matvec", 1, 22_000.0, 0.04),
    ("matvec", 1, 50_000.0, 0.04),
    ("attention", 3, 20_400.0, 0.02),
    ("norm", 1, 12_800.0, 0.015),
    ("quantize", 2, 5_000.0, 0.03),
    ("rope", 1, 3_200.0, 0.11),
];
const STEPS: usize = 48;
const OUTLIERS: f64 = 0.01;
const AUTOCORRELATION: f64 = 0.8;
const RUN_DRIFT: f64 = 0.015;
const KERNEL_DRIFT: f64 = 0.005;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// The kernels whose names start with `slowed` take 10% longer.
fn jittered(rng: &mut Rng, slowed: Option<&str>, is_marked: bool) -> Run {
    let drift = RUN_DRIFT * normal(rng);
    let drifts = STEP.map(|_| drift + KERNEL_DRIFT * normal(rng));
    let (mut wander, mut steps) = (STEP.map(|_| normal(rng)), vec![Vec::new(); STEPS]);
    for (number, step) in steps.iter_mut().enumerate() {
        for (at, &(name, launches, median_ns, spread)) in STEP.iter().enumerate() {
            for _ in 0..launches {
                wander[at] =
                    AUTOCORRELATION * wander[at] + (1.0 - AUTOCORRELATION.powi(2)).sqrt() * normal(rng);
                // Pareto's tail, up to the twelvefold that the real trace has.
                let outlier = if rng.f64() < OUTLIERS { (1.5 / rng.f64().sqrt()).min(12.0) } else { 1.0 };
                let cold = if number == 0 { 2.0 } else { 1.0 };
                let planted = if slowed.is_some_and(|start| name.starts_with(start)) { 1.1 } else { 1.0 };
                let factor = (drifts[at] + spread * wander[at]).exp() * outlier * cold * planted;
                step.push((name, (median_ns * factor) as i64));
            }
        }
    }
    run(&steps, is_marked)
}

/// Of 100 pairs each, half of them with ranges: the unchanged that pass, and those that fail with all
/// kernels slower and with one that has a quarter of the time.
fn right_answers(runs: usize) -> [usize; 3] {
    let (mut rng, mut right) = (Rng::with_seed(6), [0; 3]);
    for pair in 0..100 {
        let mut side = |slowed| Vec::from_iter((0..runs).map(|_| jittered(&mut rng, slowed, pair % 2 == 0)));
        let before = side(None);
        for (right, slowed) in right.iter_mut().zip([None, Some(""), Some("attention")]) {
            let expected = if slowed.is_some() { Gate::Failed } else { Gate::Passed };
            *right += usize::from(Diff::new(&before, &side(slowed), GATED).unwrap().gate() == Some(expected));
        }
    }
    println!("{runs} a side: {right:?}");
    right
}

#[test]
fn one_run_a_side_is_right_95_times_in_100() {
    assert!(right_answers(1).iter().all(|&right| right >= 95));
}

#[test]
fn three_runs_a_side_are_right_95_times_in_100() {
    assert!(right_answers(3).iter().all(|&right| right >= 95));
}

#[test]
fn hundreds_of_noisy_kernels_raise_few_false_alarms() {
    let (mut rng, names) = (Rng::with_seed(6), Vec::from_iter((0..300).map(|number| format!("k{number}"))));
    let mut noisy = || {
        let mut step = || {
            Vec::from_iter(names.iter().map(|name| (&**name, (1e4 * (0.2 * normal(&mut rng)).exp()) as i64)))
        };
        [run(&(0..12).map(|_| step()).collect(), true)]
    };
    let mut alarms = 0;
    for _ in 0..10 {
        let diff = Diff::new(&noisy(), &noisy(), GATED).unwrap();
        alarms += diff.section(Section::Kernel).filter(|change| change.verdict != Verdict::Same).count();
    }
    // Testing each kernel by itself at 5% would raise 150.
    assert!(alarms <= 3, "{alarms}");
}
