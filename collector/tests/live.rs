//! Records through real rings, a collector thread and a file.

use roctape_collector::format::tables::{
    Call, Domain, Ending, Kernel, Loss, LossCause, Outcome, Pause, Range, Transfer,
};
use roctape_collector::format::{MAX_PATH_DEPTH, Row, Span, TextId, TraceFile};
use roctape_collector::live::{CallArgs, CallStart, Producer, Session, SessionConfig, now_ns, operation_id};

struct Recorded(TraceFile);

fn record(program: impl FnOnce(&Session)) -> Recorded {
    let folder = tempfile::tempdir().unwrap();
    let session = Session::start(SessionConfig {
        stem: folder.path().join("trace"),
        rescuer: None,
        flight: Default::default(),
    })
    .unwrap();
    program(&session);
    // The wait is bounded, and an unoptimised collector on a busy machine can outlast one.
    assert!((0..30).any(|_| session.flush()));
    assert!(session.finish(Outcome::Finished));
    Recorded(TraceFile::open(&folder.path().join("trace.roctape")).unwrap())
}

impl Recorded {
    /// Each row with one of its paths, joined by slashes.
    fn rows_with<R: Row>(&self, path: impl Fn(&R) -> Option<TextId>) -> Vec<(R, String)> {
        let mut rows = Vec::new();
        for segment in self.0.segments(R::TABLE).map(|segment| self.0.read(segment).unwrap()) {
            let texts = segment.texts().unwrap();
            rows.extend(
                segment.rows().unwrap().into_iter().map(|row| (row, texts.path(path(&row)).join("/"))),
            );
        }
        rows
    }

    fn rows<R: Row>(&self) -> Vec<R> {
        self.rows_with(|_| None).into_iter().map(|(row, _)| row).collect()
    }
}

fn hip_call(operation: u16) -> CallStart {
    CallStart { operation: operation_id(Domain::Hip, operation), ..CallStart::default() }
}

fn launch(producer: &mut Producer, id: u64) {
    assert!(producer.launch(&Kernel { id: Some(id), ..Kernel::default() }));
}

#[test]
fn a_kernel_carries_its_outermost_call_stream_and_ranges() {
    let trace = record(|session| {
        // The completing thread's ring is read first.
        let (mut signals, mut main) = (session.producer(20).unwrap(), session.producer(10).unwrap());
        main.push_range(b"step", true);
        main.push_range(b"forward", true);
        let outer =
            main.enter(hip_call(1), Some(&CallArgs { stream: Some(0x70), ..CallArgs::default() })).unwrap();
        let inner = main.enter(hip_call(2), None).unwrap();
        launch(&mut main, 5);
        main.exit(inner, Some(0), None);
        main.exit(outer, Some(98), None);
        main.pop_range(true);
        main.pop_range(true);
        launch(&mut main, 6);
        signals.done::<Kernel>(6, 900, 800);
        signals.done::<Kernel>(5, 100, 356);
    });
    let [inner, outer] = trace.rows::<Call>()[..] else { panic!("two calls") };
    assert_eq!((inner.depth, inner.result, outer.depth, outer.result), (1, Some(0), 0, Some(98)));
    assert!(outer.start_ns <= inner.start_ns && inner.end_ns() <= outer.end_ns());
    let [(unlinked, no_path), (linked, path)] = &trace.rows_with::<Kernel>(|kernel| kernel.range)[..] else {
        panic!("two kernels")
    };
    assert_eq!(
        (linked.call, linked.stream, linked.thread, &**path),
        (outer.id, Some(0x70), Some(10), "step/forward")
    );
    assert_eq!((linked.start_ns, linked.duration_ns, outer.kernels), (100, 256, Some(1)));
    assert!((inner.start_ns..=inner.end_ns()).contains(&linked.launch_ns.unwrap()));
    assert_eq!((unlinked.call, unlinked.stream, unlinked.duration_ns, &**no_path), (None, None, -100, ""));
}

#[test]
fn times_are_on_the_boot_clock() {
    let mut bounds = (0, 0);
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        let pause = || std::thread::sleep(std::time::Duration::from_millis(2));
        bounds.0 = now_ns();
        pause();
        let call = main.enter(hip_call(1), None).unwrap();
        pause();
        main.exit(call, None, None);
        pause();
        bounds.1 = now_ns();
    });
    let call = trace.rows::<Call>()[0];
    assert!(
        call.start_ns - bounds.0 > 1_990_000
            && call.duration_ns > 1_990_000
            && bounds.1 - call.end_ns() > 1_990_000
    );
}

#[test]
fn a_blit_copy_takes_its_size_from_the_call_once() {
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        let blit = |main: &mut Producer, id| {
            assert!(main.launch(&Transfer { id: Some(id), kernel: Some(id), ..Transfer::default() }));
            main.done::<Transfer>(id, 0, 1);
        };
        let args = CallArgs { bytes: Some(4096), ..CallArgs::default() };
        for (copies, ids) in [(true, 1..3), (false, 3..4)] {
            let call = main.enter(CallStart { copies, ..hip_call(1) }, Some(&args)).unwrap();
            ids.for_each(|id| blit(&mut main, id));
            main.exit(call, Some(0), None);
        }
    });
    assert_eq!(
        trace.rows::<Transfer>().iter().map(|copy| copy.bytes).collect::<Vec<_>>(),
        [Some(4096), Some(0)]
    );
}

#[test]
fn threads_that_outrun_their_rings_lose_nothing() {
    const STEPS: u64 = 60_000;
    let trace = record(|session| {
        std::thread::scope(|scope| {
            for thread in [1, 2] {
                scope.spawn(move || {
                    let mut producer = session.producer(thread).unwrap();
                    producer.push_range(b"run", true);
                    for step in 0..STEPS {
                        producer.push_range(format!("step {step}").as_bytes(), true);
                        producer.pop_range(true);
                    }
                    producer.retire();
                });
            }
        });
    });
    assert_eq!(trace.rows::<Loss>(), []);
    let ranges = trace.rows_with::<Range>(|range| range.name);
    for thread in [1, 2] {
        let names =
            ranges.iter().filter(|(range, _)| range.thread == Some(thread)).map(|(_, name)| name.clone());
        assert!(names.eq((0..STEPS).map(|step| format!("run/step {step}")).chain(["run".into()])));
    }
}

#[test]
fn a_dead_threads_ring_serves_the_next() {
    let trace = record(|session| {
        for thread in 1..=3000 {
            let mut producer = session.producer(thread).unwrap();
            producer.push_range(b"left open", true);
            producer.retire();
        }
    });
    let ranges = trace.rows_with::<Range>(|range| range.name);
    assert!(ranges.iter().map(|(range, _)| range.thread.unwrap()).eq(1..=3000));
    assert!(ranges.iter().all(|(range, name)| range.cut_end && name == "left open"));
}

#[test]
fn pauses_cut_the_ranges_that_cross_their_edges() {
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        main.push_range(b"spans", true);
        main.push_range(b"early", true);
        session.switch(None, false);
        main.pop_range(false);
        main.push_range(b"hidden", false);
        main.pop_range(false);
        main.push_range(b"late", false);
        // Enough batches for the pause to leave the collector's recent history.
        (0..4).for_each(|_| assert!(session.flush()));
        session.switch(None, true);
        (0..4).for_each(|_| assert!(session.flush()));
        main.pop_range(true);
        main.pop_range(true);
    });
    let [pause] = trace.rows::<Pause>()[..] else { panic!("one pause") };
    let ranges = trace.rows_with::<Range>(|range| range.name);
    let cuts: Vec<_> = ranges.iter().map(|(range, name)| (&**name, range.cut_start, range.cut_end)).collect();
    assert_eq!(cuts, [("spans/early", false, true), ("spans/late", true, false), ("spans", false, false)]);
    assert_eq!((ranges[0].0.end_ns(), ranges[1].0.start_ns), (pause.start_ns, pause.end_ns()));
}

#[test]
fn ends_without_a_beginning_hold_nothing_up() {
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        main.pop_range(true);
        (0..1000).for_each(|id| main.stop_range(id, true));
        main.done::<Kernel>(9, 1, 2);
        main.start_range(2000, b"real", true);
        main.stop_range(2000, true);
    });
    assert_eq!(trace.rows::<Range>().iter().map(|range| range.id).collect::<Vec<_>>(), [Some(2000)]);
    assert_eq!(trace.rows::<Kernel>(), []);
}

#[test]
fn ranges_past_the_depth_limit_are_counted_and_leave_the_stack_right() {
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        (0..MAX_PATH_DEPTH + 5).for_each(|_| main.push_range(b"x", true));
        (0..MAX_PATH_DEPTH + 4).for_each(|_| main.pop_range(true));
        main.push_range(b"y", true);
    });
    let losses = trace.rows::<Loss>();
    assert!(losses.iter().all(|loss| loss.cause == Some(LossCause::TooDeep)));
    assert_eq!(losses.iter().map(|loss| loss.count).sum::<u64>(), 5);
    assert_eq!(trace.rows_with::<Range>(|range| range.name).last().unwrap().1, "x/y");
}

#[test]
fn the_last_open_state_holds_what_never_ended() {
    let trace = record(|session| {
        let mut main = session.producer(1).unwrap();
        main.enter(hip_call(3), None).unwrap();
        (1..=3).for_each(|id| launch(&mut main, id));
        main.done::<Kernel>(2, 5, 6);
    });
    let (_, open) = trace.0.last_open_state().unwrap();
    let open: Vec<_> = open.iter().map(|segment| trace.0.read(segment).unwrap()).collect();
    assert_eq!(open[0].rows::<Call>().unwrap()[0].operation, 3);
    assert_eq!(
        open[1].rows::<Kernel>().unwrap().iter().map(|kernel| kernel.id).collect::<Vec<_>>(),
        [Some(1), Some(3)]
    );
    assert_eq!(trace.0.all_segments().last().unwrap().header.table, Ending::TABLE.id);
}
