//! Kernels, collectives, ranks and steps; and the overview's one screen.

use roctape_analyzer::names::width;

use super::*;

#[test]
fn a_small_grid_costs_only_while_it_runs_alone() {
    let narrow = |workgroups: u64, other_end_us| {
        stakes(&trace_of(|program| {
            program.repeat(1000, |step| {
                let (grid_x, workgroup_x) = (Some(workgroups * 64), Some(64));
                let row = step.kernel("add", 0, 0, 1000);
                step.recording.push(Kernel { grid_x, workgroup_x, ..row });
                step.run("gemm", 0, 0, other_end_us);
            })
        }))
    };
    assert_eq!(narrow(25, 600), json!([["small-grid", 300.0]]));
    assert_eq!(narrow(25, 1000), json!([]));
    assert_eq!(narrow(51, 600), json!([]));
}

#[test]
fn scratch_has_no_stake_and_needs_a_real_part_of_the_time() {
    let spilling = |scratch_bytes, end_us| {
        stakes(&trace_of(|program| {
            program.repeat(1000, |step| {
                let row = step.kernel("add", 0, 0, end_us);
                step.recording.push(Kernel { scratch_bytes: Some(scratch_bytes), ..row });
                step.run("gemm", 0, end_us, 1000);
            })
        }))
    };
    assert_eq!(spilling(512, 300), json!([["scratch-use", null]]));
    assert_eq!([spilling(8, 300), spilling(512, 30)], [json!([]), json!([])]);
}

/// Each rank computes until its `arrival_us` in a step, and the collective ends at 1000.
fn job(ranks: u64, arrival_us: impl Fn(u64, u64) -> u64, more: impl Fn(&mut Program)) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    for rank in 0..ranks {
        let program = Program::new(folder.path(), rank).repeat(1000, |step| {
            let arrival_us = arrival_us(rank, step.now_us / 1000);
            for (name, start_us, end_us) in [("gemm", 0, arrival_us), (KERNELS[1], arrival_us, 1000)] {
                let row = step.kernel(name, 0, start_us, end_us);
                step.recording.push(Kernel { device: Some(rank + 1), ..row });
            }
            more(step);
        });
        program.recording.finish();
    }
    Trace::open(&[folder.path()]).unwrap()
}

#[test]
fn a_stragglers_wait_is_not_counted_as_communication_too() {
    let trace = job(4, |rank, _| if rank == 2 { 900 } else { 500 }, |_| {});
    assert_eq!(stakes(&trace), json!([["straggler", 300.0], ["exposed-communication", 100.0]]));
    assert_eq!(report(&trace, Window::ALL)["rows"][0]["subject"], "rank 2");
    let in_turn = job(2, |rank, step| if rank == step % 2 { 900 } else { 500 }, |_| {});
    assert_eq!(stakes(&in_turn), json!([["exposed-communication", 300.0]]));
}

#[test]
fn hidden_communication_is_no_finding() {
    assert_eq!(stakes(&job(1, |_, _| 500, |step| step.run("add", 0, 500, 1000))), json!([]));
}

#[test]
fn a_collective_that_is_partly_hidden_counts_once() {
    let trace =
        job(1, |_, _| 500, |step| [600, 800].into_iter().for_each(|at| step.run("add", 0, at, at + 100)));
    let report = report(&trace, Window::ALL);
    assert_eq!(pick(&report, "id count stake_ns"), json!([["exposed-communication", 10, 3_000_000]]));
    assert!(report["notes"][0].as_str().unwrap().contains("stragglers (only one rank)"));
}

#[test]
fn a_slow_step_counts_once_and_not_if_it_has_more_to_compute() {
    let with_long_step = |first_end_us| {
        trace_of(|mut program| {
            for number in 0..STEPS {
                let (length_us, end_us) = if number == 6 { (6000, first_end_us) } else { (1000, 500) };
                program.step("step", length_us, |step| {
                    step.run("gemm", 0, 0, end_us);
                    step.wait("hipMalloc", end_us, length_us - 500);
                    step.run("add", length_us - 500, length_us - 500, length_us);
                });
            }
            program
        })
    };
    let expected = json!([["slow-steps", 5_000_000, "hipMalloc", 6_000_000]]);
    assert_eq!(pick(&report(&with_long_step(500), Window::ALL), "id stake_ns subject example_ns"), expected);
    assert_eq!(stakes(&with_long_step(5500)), json!([]));
}

#[test]
fn the_overview_of_a_big_troubled_job_fits_one_screen_and_ends_with_findings() {
    let trace = job(
        24,
        |rank, _| if rank == 2 { 900 } else { 500 },
        |step| {
            let noise = format!("{} {}", "a long and tiresome warning ".repeat(9), step.now_us);
            step.recording.property(&format!("{}{}", key::WARNING_PREFIX, step.now_us), &noise);
            let range = step.recording.path_of(&["step", &"名前".repeat(200)]);
            step.recording.push(Call { result: Some(2), range, ..step.call("hipMalloc", 1, 2) });
            FUNCTIONS.iter().for_each(|name| step.wait(name, 3, 4));
            step.recording.push(copy(Direction::HostToHost, step.at(5), 10, Some(64)));
            step.recording.range(RangeKind::PushPop, &["step", "forward"], step.at(1), 5);
        },
    );
    let page = page(&trace, Format::Table);
    assert!(page.lines().count() <= 48 && page.lines().all(|line| width(line) <= 100), "{page}");
    let (above, findings) = page.split_once("\nFindings").unwrap();
    assert!(["GPU 0", "gemm", "10 steps of", "warning: "].iter().all(|part| above.contains(part)), "{page}");
    let titles = ["1. HIP calls failed", "2. One rank", "3. Communication"];
    assert!(titles.iter().all(|title| findings.contains(title)), "{page}");
}
