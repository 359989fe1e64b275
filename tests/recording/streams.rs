//! Streams and events, which come from the calls' arguments.

use roctape_collector::format::tables::stream;

use crate::intercept::scenario;
use crate::rig::{Rig, end_ns, number};

on_every_rig!(
    events_tie_two_streams_together,
    default_streams_are_told_apart,
    streams_that_share_a_queue_are_told_apart,
    a_host_function_is_recorded_on_its_own_thread,
);

fn events_tie_two_streams_together(rig: &Rig) {
    let trace = scenario(rig, "events");
    let calls = |name| trace.rows("calls").named(name);
    let [first, waiter] =
        ["hipStreamCreate", "hipStreamCreateWithFlags"].map(|name| number(&calls(name).one(), "stream"));
    let [before, after] = [0, 1].map(|index| number(&calls("hipEventCreate")[index], "event"));
    assert!(first != waiter && before != after);
    assert_eq!(calls("hipStreamCreateWithFlags").lines("value"), ["1"]);
    assert_eq!(
        calls("hipEventRecord").lines("stream event"),
        [before, after].map(|event| format!("{first} {event}"))
    );
    assert_eq!(calls("hipStreamWaitEvent").lines("stream event"), [format!("{waiter} {after}")]);
    assert_eq!(calls("hipEventSynchronize").one()["event"], after);
    assert_eq!(calls("hipStreamSynchronize").one()["stream"], waiter);

    let kernels = trace.rows("kernels");
    assert_eq!(kernels.lines("name stream"), [format!("reduce {first}"), format!("scale {waiter}")]);
    assert!(end_ns(&kernels[0]) <= number(&kernels[1], "start_ns"));
    if rig.is_emulated() {
        assert_eq!(kernels[0]["duration_ns"], 80_000 * 250);
    }
}

fn default_streams_are_told_apart(rig: &Rig) {
    let trace = scenario(rig, "default-streams");
    let (kernels, main) = (trace.rows("kernels"), trace.process().pid());
    let created = number(&trace.rows("calls").named("hipStreamCreate").one(), "stream");
    let other = number(&kernels.filter(|kernel| kernel["thread"] != main)[0], "thread");
    kernels.assert_tally(
        "name stream",
        &[
            (&format!("scale {created}"), 1),
            (&format!("scale {}", stream::NULL), 2),
            (&format!("reduce {}", stream::per_thread(main)), 4),
            (&format!("reduce {}", stream::per_thread(other)), 8),
        ],
    );
}

fn streams_that_share_a_queue_are_told_apart(rig: &Rig) {
    let trace = scenario(rig, "many-streams");
    let (kernels, created) = (trace.rows("kernels"), trace.rows("calls").named("hipStreamCreate"));
    let counts: Vec<_> =
        created.iter().map(|call| kernels.with("stream", number(call, "stream")).len()).collect();
    assert_eq!(counts, [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(
        (kernels.len(), kernels.tally("queue").len(), kernels.tally("queue stream").len()),
        (36, 4, 8)
    );
}

fn a_host_function_is_recorded_on_its_own_thread(rig: &Rig) {
    let trace = scenario(rig, "host-function");
    let call = trace.rows("calls").named("hipLaunchHostFunc").one();
    trace.rows("kernels").assert_tally("name stream", &[(&format!("scale {}", call["stream"]), 2)]);
    let mark = trace.rows("marks").named("host function").one();
    assert_ne!(number(&mark, "thread"), number(&call, "thread"));
}
