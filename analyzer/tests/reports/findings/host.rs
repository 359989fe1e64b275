//! Gaps, and the calls that are to blame for them.

use roctape_analyzer::model::Filter;

use super::*;

const PINNED: u64 = 0x10_0000;

/// The GPU idles from 400 to 700, and the next kernel is launched at 690.
fn around_a_gap(program: &mut Program) {
    program.run("gemm", 0, 0, 400);
    program.run("gemm", 690, 700, 1000);
}

fn stakes_with(host: impl Fn(&mut Program)) -> Value {
    stakes(&trace_of(|program| {
        program.repeat(1000, |step| {
            around_a_gap(step);
            host(step)
        })
    }))
}

#[test]
fn a_gap_is_the_hosts_only_until_the_launch() {
    assert_eq!(stakes_with(|_| {}), json!([["host-bound", 290.0]]));
    let trace = trace_of(|program| program.repeat(1000, around_a_gap));
    let expected = json!([[29.0, 10, "gemm", "step", 400_000]]);
    assert_eq!(pick(&report(&trace, Window::ALL), "percent count subject range example_ns"), expected);
}

#[test]
fn a_wait_costs_no_more_than_it_lasted_nor_than_the_gap() {
    let waiting = |start_us| stakes_with(|step| step.wait("hipStreamSynchronize", start_us, 410));
    assert_eq!(waiting(10), json!([["needless-sync", 290.0]]));
    assert_eq!(waiting(310), json!([["host-bound", 190.0], ["needless-sync", 100.0]]));
}

#[test]
fn a_wait_for_a_result_is_needed_and_another_threads_wait_is_harmless() {
    let reading = stakes_with(|step| {
        step.recording
            .push(Call { direction: Some(Direction::DeviceToHost), ..step.call("hipMemcpyAsync", 5, 6) });
        step.wait("hipStreamSynchronize", 10, 410);
    });
    assert_eq!(reading, json!([["host-bound", 280.0]]));
    let elsewhere = stakes_with(|step| {
        step.recording.push(Call { thread: Some(8), ..step.call("hipStreamSynchronize", 10, 410) })
    });
    assert_eq!(elsewhere, json!([["host-bound", 290.0]]));
}

#[test]
fn calls_in_one_gap_share_it() {
    let stakes = stakes_with(|step| {
        step.wait("hipStreamSynchronize", 380, 410);
        step.wait("hipMalloc", 420, 460);
        step.wait("hipFree", 460, 490);
        step.wait("hipGraphInstantiate", 500, 650);
    });
    let expected =
        [("slow-call", 150.0), ("allocation-in-loop", 70.0), ("host-bound", 40.0), ("needless-sync", 30.0)];
    assert_eq!(stakes, json!(expected));
}

#[test]
fn set_up_and_warm_up_are_not_the_loop() {
    let trace = trace_of(|mut program| {
        for _ in 0..5 {
            program.step("warm-up", 1000, |step| {
                around_a_gap(step);
                step.wait("hipMalloc", 400, 690);
            });
        }
        program.repeat(1000, |step| step.run("gemm", 0, 0, 1000))
    });
    assert_eq!(stakes(&trace), json!([]));
}

/// A blocking copy from 390 to 690, whose DMA runs from 500 to 680.
fn uploads(source: u64, prepare: impl FnOnce(&mut Program)) -> Trace {
    trace_of(|mut program| {
        let pin = Call { address: Some(PINNED), bytes: Some(1 << 20), ..program.call("hipHostMalloc", 0, 1) };
        program.recording.push(pin);
        prepare(&mut program);
        program.now_us = 100;
        program.repeat(1000, |step| {
            around_a_gap(step);
            let (bytes, address, source_address) = (Some(1 << 19), Some(1 << 40), Some(source));
            step.recording.push(Call { bytes, address, source_address, ..step.call("hipMemcpy", 390, 690) });
            let dma = copy(Direction::HostToDevice, step.at(500), 180_000, bytes);
            step.recording.push(Transfer { thread: Some(7), launch_ns: Some(step.at(395)), ..dma });
        })
    })
}

#[test]
fn memory_is_pageable_unless_it_is_pinned_at_the_time() {
    assert_eq!(stakes(&uploads(PINNED + (1 << 19), |_| {})), json!([["blocking-copy", 290.0]]));
    assert_eq!(stakes(&uploads(PINNED + (1 << 20), |_| {})), json!([["pageable-copy", 290.0]]));
    let freed = uploads(PINNED, |program| {
        program.recording.push(Call { address: Some(PINNED), ..program.call("hipHostFree", 2, 3) })
    });
    assert_eq!(stakes(&freed), json!([["pageable-copy", 290.0]]));
    let late = report(&uploads(PINNED, |_| {}), window(5100 * US, u64::MAX));
    assert_eq!(pick(&late, "id count bytes"), json!([["blocking-copy", 5, 5 << 19]]));
}

#[test]
fn after_a_pause_any_memory_may_be_pinned() {
    let trace =
        uploads(0x50, |program| program.recording.push(Pause { start_ns: 5, duration_ns: 9, thread: None }));
    assert_eq!(stakes(&trace), json!([["blocking-copy", 290.0]]));
    assert!(report(&trace, Window::ALL)["notes"][0].as_str().unwrap().contains("pageable copies"));
}

#[test]
fn neither_a_pause_nor_filtered_work_is_idle() {
    let paused = |step: &mut Program| {
        step.recording.push(Pause { start_ns: step.at(450), duration_ns: 9, thread: None })
    };
    assert_eq!(stakes_with(paused), json!([]));
    let filtered = |name: &str| {
        let trace = trace_of(|program| {
            program.repeat(1000, |step| {
                around_a_gap(step);
                step.run("add", 0, 400, 600);
            })
        });
        stakes(&trace.filtered(Filter { name: Some(name.parse().unwrap()), ..Filter::default() }).unwrap())
    };
    assert_eq!(filtered("gemm"), json!([["host-bound", 90.0]]));
    assert_eq!(filtered("add"), json!([]));
}

#[test]
fn tiny_kernels_count_unless_they_are_replayed_or_queued_ahead() {
    let tiny = |graph, launch_us: fn(u64) -> u64| {
        stakes(&trace_of(|program| {
            program.repeat(1000, |step| {
                for start_us in (0..200).step_by(20) {
                    let row = step.kernel("add", launch_us(start_us), start_us, start_us + 5);
                    step.recording.push(Kernel { graph, ..row });
                }
                step.run("gemm", 0, 185, 1000);
            })
        }))
    };
    assert_eq!(tiny(false, |start_us| start_us), json!([["tiny-kernels", 135.0]]));
    assert_eq!(tiny(true, |start_us| start_us), json!([]));
    assert_eq!(tiny(false, |_| 0), json!([]));
}

#[test]
fn short_gaps_between_queued_kernels_add_up() {
    let trace = trace_of(|program| {
        program.repeat(1000, |step| {
            (0..200).step_by(20).for_each(|start_us| step.run("add", 0, start_us, start_us + 16));
            step.run("gemm", 0, 200, 1000);
        })
    });
    assert_eq!(stakes(&trace), json!([["kernel-gaps", 40.0]]));
}

#[test]
fn without_steps_one_long_wait_is_set_up() {
    let trace = trace_of(|mut program| {
        program.run("add", 0, 0, 100);
        program.run("gemm", 9000, 9000, 10_000);
        program
    });
    let report = report(&trace, Window::ALL);
    assert_eq!(report["rows"], json!([]));
    assert_eq!(report["notes"][0], "One wait of 8.90 ms is taken for set-up: --since=0.100ms");
}

#[test]
fn without_launches_a_gap_is_unexplained_and_the_report_says_what_it_lacks() {
    let trace = trace_of(|program| {
        program.repeat(1000, |step| {
            for (start_us, end_us) in [(0, 400), (700, 1000)] {
                let row = step.kernel("gemm", 0, start_us, end_us);
                step.recording.push(Kernel { launch_ns: None, ..row });
            }
        })
    });
    assert_eq!(stakes(&trace), json!([["idle-gpu", 290.0]]));
    assert!(report(&trace, Window::ALL)["notes"][0].as_str().unwrap().contains("no HIP calls"));
}

#[test]
fn probes_and_answers_are_not_failures_and_failures_come_first() {
    let failing = |statuses: &[(&str, u64)]| {
        stakes_with(|step| {
            for &(name, status) in statuses {
                step.recording.push(Call { result: Some(status), ..step.call(name, 1, 2) });
            }
        })
    };
    let benign = [("hipPointerGetAttributes", 1), ("hipStreamQuery", 600), ("hipGetLastError", 1)];
    assert_eq!(failing(&benign), json!([["host-bound", 290.0]]));
    assert_eq!(failing(&[("hipStreamQuery", 700)]), json!([["failed-call", null], ["host-bound", 290.0]]));
}

/// Kernels that all differ, each after its gap. The launch comes `lead_us` before the kernel.
fn all_different(length_us: u64, gaps_us: &[u64], lead_us: Option<u64>) -> Trace {
    trace_of(|mut program| {
        for (symbol, gap_us) in (10..).zip([0].iter().chain(gaps_us)) {
            program.now_us += gap_us;
            program.recording.symbol(symbol, &format!("kernel_{symbol}"));
            let launch_ns = lead_us.map(|lead_us| program.at(0).saturating_sub(lead_us * US));
            let row = program.kernel("gemm", 0, 0, length_us);
            program.recording.push(Kernel { symbol, launch_ns, range: None, ..row });
            program.now_us += length_us;
        }
        program
    })
}

#[test]
fn lateness_that_is_spread_over_many_kernels_adds_up_but_for_one_outlier() {
    let found = |trace: Trace| pick(&report(&trace, Window::ALL), "id count stake_ns");
    let gaps_us = [300, 9000, 200, 400];
    assert_eq!(found(all_different(100, &gaps_us, Some(0))), json!([["host-bound", 4, 1200 * US]]));
    assert_eq!(found(all_different(100, &gaps_us, None)), json!([["idle-gpu", 4, 1160 * US]]));
    assert_eq!(found(all_different(5, &[20; 60], Some(0))), json!([["tiny-kernels", 60, 1200 * US]]));
    assert_eq!(found(all_different(100, &gaps_us[..2], Some(0))), json!([]));
}

#[test]
fn much_idle_time_without_a_cause_is_no_all_clear() {
    // Each kernel is launched before its gap begins, so the host is not late.
    let idle = prose(&all_different(100, &[25; 4], Some(50)));
    assert!(idle.contains("the GPU idles for 100 µs of 600 µs (16.7%): `roctape report idle`"), "{idle}");
    let busy = prose(&all_different(1000, &[25; 4], Some(50)));
    assert!(busy.contains("Nothing stands out in the 5.10 ms"), "{busy}");
    let set_up = prose(&all_different(100, &[9000], Some(0)));
    assert!(set_up.contains("Nothing stands out") && set_up.contains("One wait of 9.00 ms"), "{set_up}");
}

#[test]
fn a_filter_that_matches_no_kernel_is_named() {
    let filter = Filter { name: Some("hipFree".parse().unwrap()), ..Filter::default() };
    let page = prose(&trace_of(|program| program.repeat(1000, around_a_gap)).filtered(filter).unwrap());
    assert!(page.contains("No findings: no kernels match the filters."), "{page}");
}
