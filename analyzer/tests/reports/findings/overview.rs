//! What the overview says of the loop and its ranges.

use super::*;

/// Ten numbered steps of 1 ms, with idle time before and after them.
fn numbered_steps(before_us: u64, after_us: u64) -> Trace {
    trace_of(|mut program| {
        program.wait("hipMalloc", 0, 1);
        program.now_us = before_us;
        for number in 0..STEPS {
            let name = format!("ProfilerStep#{number}");
            program.step(&name, 1000, |step| {
                step.recording.range(RangeKind::PushPop, &[&name, "fwd/bwd"], step.at(0), 900_000);
                let range = step.recording.path_of(&[&name, "fwd/bwd"]);
                for row in [step.kernel("gemm", 0, 0, 400), step.kernel("add", 700, 700, 1000)] {
                    step.recording.push(Kernel { range, ..row });
                }
            });
        }
        program.wait("hipFree", after_us, after_us);
        program
    })
}

#[test]
fn much_time_outside_the_loop_is_named_with_the_options_that_leave_it_out() {
    let says = |before_us, after_us, words: &str| {
        let page = prose(&numbered_steps(before_us, after_us));
        assert!(page.contains(words), "{page}");
    };
    says(30_000, 0, "30.0 ms (75.0%) are taken for set-up and warm-up. For the loop alone: --since=30.000ms");
    says(0, 10_000, "The last 10.0 ms (50.0%) come after the loop. For the loop alone: --until=10.000ms");
    says(10_000, 20_000, "For the loop alone: --since=10.000ms --until=20.000ms");
    assert!(!prose(&numbered_steps(1000, 1000)).contains("the loop alone"));
}

#[test]
fn a_range_belongs_to_the_example_and_not_to_the_evidence() {
    let trace = numbered_steps(0, 0);
    let page = prose(&trace);
    assert!(
        page.contains("all before add. Example: --since=0.400ms in \"ProfilerStep#0 > fwd/bwd\""),
        "{page}"
    );
    assert_eq!(pick(&report(&trace, Window::ALL), "range"), json!([["ProfilerStep#0 > fwd/bwd"]]));
}

#[test]
fn numbered_steps_do_not_crowd_out_the_other_ranges_for_people() {
    let trace = numbered_steps(0, 0);
    let rows =
        |format, start: &str| page(&trace, format).lines().filter(|line| line.starts_with(start)).count();
    assert_eq!([rows(Format::Table, "fwd/bwd"), rows(Format::Table, "ProfilerStep")], [1, 0]);
    assert_eq!(rows(Format::Csv, "ranges,ProfilerStep"), 10);
}
