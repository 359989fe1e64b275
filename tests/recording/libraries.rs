//! RCCL, rocDecode and rocJPEG: made-up libraries, through the SDK's own wrappers.

use crate::rig::{Loading, Rig, Trace, assert_contains};

on_every_rig!(collectives_have_their_communicators_sizes_and_bandwidth);

fn collectives_have_their_communicators_sizes_and_bandwidth(rig: &Rig) {
    let register =
        if rig.is_standin() { "-l:librocprofiler-register.so.0" } else { "-lrocprofiler-register" };
    let program = rig.build_hip(
        "tests/recording/programs/libraries.c",
        &["-idirafter", "samples/standin/include", register],
    );
    let has_jpeg = !rig.sdk_version.starts_with("0.");
    let [first, second, third] = ["0", "1", "2"].map(|rank| -> Trace {
        let run = rig.command(&program).arg(rank).args(if has_jpeg { &["jpeg"][..] } else { &[] });
        run.loading(Loading::Record).option("--trace=rccl,rocdecode,rocjpeg").trace()
    });
    let expected = [
        "ncclAllReduce all-reduce 4 2 - 400000 1",
        "ncclAllReduce all-reduce 4 2 - 400000 3",
        "ncclAllToAll all-to-all 4 2 - 8000 4",
        "ncclSend send 4 2 3 3000 -",
        "ncclRecv receive 4 2 1 1000 -",
        "ncclAllToAllv all-to-all 2 1 - 240 1",
        "ncclAllGather all-gather 2 1 - 40 2",
        "ncclReduceScatter reduce-scatter 2 1 - 48 3",
        "ncclBroadcast broadcast 2 1 1 28 4",
        "ncclReduce reduce 2 1 1 32 5",
        "ncclGather gather 2 1 0 36 6",
        "ncclScatter scatter 2 1 1 88 7",
    ];
    assert_eq!(
        third.rows("communications").lines("operation pattern ranks own_rank peer bytes sequence"),
        expected
    );
    let ids = |ranks: u64| {
        [&first, &second, &third].map(|trace| {
            Vec::from_iter(
                trace.rows("communications").with("ranks", ranks).tally("communicator").into_keys(),
            )
        })
    };
    let ([world, same, again], [even, odd, also_even]) = (ids(4), ids(2));
    assert!(
        world.len() == 1
            && world == same
            && world == again
            && even == also_even
            && even != odd
            && even != world
    );

    let calls = third.report("api");
    assert_eq!(calls.named("ncclAllReduce").lines("calls errors domain"), ["3 1 rccl"]);
    assert_eq!(calls.named("ncclCommCount").len(), 0, "the recorder's own questions are no calls");
    assert_eq!(calls.named("rocDecParseVideoData").lines("calls errors"), ["3 0"]);
    match has_jpeg {
        true => assert_eq!(calls.named("rocJpegStreamParse").lines("calls errors"), ["2 1"]),
        false => assert_contains(
            &third.printed("info"),
            "rocjpeg: this version of the SDK has no ROCJPEG_API service",
        ),
    }

    if rig.is_emulated() {
        let rules = rig.write("rules.toml", "[[rule]]\nbase = '^reduce$'\noperation = 'communication'\n");
        let report = third.report(&format!("communication --classes {}", rules.display()));
        let columns = "calls transfer_ns bytes_per_second bus_bytes_per_second";
        assert_eq!(report.named("ncclAllReduce").lines(columns), ["2 200000 4000000000.0 6000000000.0"]);
        assert_eq!(report.named("ncclAllToAll").lines(columns), ["1 4000 2000000000.0 1500000000.0"]);
        // The two share their group's kernel, and a collective without one has no known time.
        let times = ["ncclSend", "ncclRecv", "ncclGather"]
            .map(|name| report.named(name).lines("transfer_ns").concat());
        assert_eq!(times, ["2250", "750", "-"]);
    }
}
