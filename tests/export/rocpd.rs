//! rocpd: read back by the importer, and summed by its views.

use std::path::Path;

use roctape_collector::format::tables::*;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::command::{self, corpus, figures};
use crate::fixture::{GPU_1, Recording, call, copy, kernel};
use crate::rocpd_views::{assert_same_columns, assert_views_agree, lines, put_views_of};
use crate::support::{demo, export};

const HOSTILE: &str = "it's \"x\"); DROP TABLE rocpd_string; --\n\u{1b}[31m\\ 名前 {{uuid}} \0 end";

fn assert_same_reports(trace: &Path, database: &Path) {
    for words in ["report kernels", "report api", "report copies", "report ranges"] {
        let (before, after) = (command::json(words, trace), command::json(words, database));
        assert!(!before.rows.is_empty(), "{words}");
        assert_eq!((after.rows, after.warnings), (before.rows, before.warnings), "{words}");
    }
    let facts = |path| {
        let of = |row: &Value| {
            ["pid", "rank", "host", "complete", "events", "dropped"].map(|key| row[key].clone())
        };
        Vec::from_iter(command::json("info", path).rows.iter().map(of))
    };
    assert_eq!(facts(database), facts(trace));
}

/// On thread 7, from 1,000 ns: `step` holds a range that spans the same time, and a launch in that.
fn rank(folder: &Path, rank: u64, host: &str) -> Recording {
    std::fs::create_dir_all(folder.join(host)).unwrap();
    let mut recording = Recording::new(folder.join(host), 412);
    recording.property(key::HOST, host);
    recording.property(key::RANK, &rank.to_string());
    recording.property("env.WORLD_SIZE", "3");
    recording.push(Anchor { time_ns: 0, unix_ns: 1_000_000 + rank });
    recording.symbol(1, "_Z5scalePf.kd");
    recording.symbol(2, HOSTILE);
    recording.operation(1, Domain::Hip, "hipLaunchKernel");
    recording.operation(2, Domain::HsaCore, "hsa_signal_store_screlease");
    let (inner, outer) = (recording.path_of(&["step", HOSTILE]), recording.path_of(&["step"]));
    let pushed = Range {
        start_ns: 1000,
        duration_ns: 500,
        thread: Some(7),
        kind: Some(RangeKind::PushPop),
        ..Range::default()
    };
    recording.push_all([Range { name: inner, ..pushed }, Range { name: outer, cut_end: true, ..pushed }]);
    // It lies within `step`, and still is no part of it.
    recording.range(RangeKind::StartStop, &["request"], 1105, 300);
    recording.push(Mark { time_ns: 1010, thread: Some(7), name: inner, range: inner });
    recording.push_all([
        Call { id: Some(1), range: inner, stream: Some(0x70), ..call(1, 1100, 20) },
        Call { id: Some(2), range: inner, depth: 1, result: None, ..call(2, 1101, 0) },
        Call { id: Some(3), result: Some(1), ..call(1, 1600, 5) },
    ]);
    let launched = Kernel {
        thread: Some(7),
        launch_ns: Some(1110),
        range: inner,
        stream: Some(0x70),
        ..kernel(1, 2000, 70)
    };
    let unknown = Kernel { call: Some(3), device: None, ..kernel(2, 2100, 9 + rank as i64) };
    recording.push_all([Kernel { id: Some(1), device: GPU_1, ..launched }, unknown]);
    let name = recording.text("SQ_WAVES");
    recording.push(Counter { kernel: Some(1), symbol: 1, name, value: 2.5, ..Counter::default() });
    let sized = copy(Direction::HostToDevice, 2200, 30, Some(1 << 40));
    recording.push_all([sized, Transfer { start_ns: 2300, duration_ns: 4, ..Transfer::default() }]);
    recording.push(Allocation { start_ns: 1001, address: Some(u64::MAX - 1), ..Allocation::default() });
    recording.push(Scratch { start_ns: 1002, action: Some(MemoryAction::Reclaim), ..Scratch::default() });
    recording
}

/// Two of three ranks, with one pid on two hosts. The second dropped events and was killed.
fn job() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    rank(folder.path(), 0, "node1").finish();
    let mut killed = rank(folder.path(), 1, "node2");
    killed.push(Loss { time_ns: 1500, cause: Some(LossCause::RingFull), count: 12 });
    killed.property("warning.disk", "the disk was full");
    killed.push(Call { id: Some(4), kernels: Some(0), ..call(1, 1700, 5) });
    killed.push(Kernel { call: Some(3), ..kernel(1, 2400, -3) });
    killed.end_segments();
    killed.push(OpenState { time_ns: 2500, unfinished_kernels: 2, unfinished_copies: 0 });
    killed.abandon();
    folder
}

#[test]
fn the_demo_comes_back_the_same_and_simulated() {
    let trace = demo();
    let exported = export("rocpd", trace.path());
    assert_same_reports(trace.path(), &exported.path);
    assert!(command::json("report kernels", &exported.path).warns("simulated"));
    assert_views_agree(&exported.path, |report| command::json(report, trace.path()).rows);
    let warnings = lines(
        &Connection::open(&exported.path).unwrap(),
        "SELECT value FROM rocpd_metadata WHERE tag = 'warning'",
    );
    assert!(warnings[0].contains("simulated"));
}

#[test]
fn an_incomplete_job_with_hostile_names_comes_back_the_same() {
    let job = job();
    let exported = export("rocpd", job.path());
    let again = export("rocpd", &exported.path);
    let sorted = |path: &Path, words: &str| {
        let mut printed = command::json(words, path);
        // That of the whole job comes back as one process's.
        printed.warnings.iter_mut().for_each(|text| *text = text.rsplit("): ").next().unwrap().into());
        printed.warnings.sort();
        (printed.rows, printed.warnings)
    };
    for words in ["report kernels", "report api", "report copies", "report ranges"] {
        assert_eq!(sorted(&exported.path, words), sorted(job.path(), words), "{words}");
        assert_eq!(sorted(&again.path, words), sorted(job.path(), words), "{words}");
    }
    let info = command::json("info", &exported.path);
    for part in [
        "was killed",
        "12 events dropped",
        "disk was full",
        "2 kernels had not finished",
        "lacks 1 of",
        "with no kernel",
    ] {
        assert!(info.warns(part), "{part}: {:?}", info.warnings);
    }
    let facts = info.rows.iter().map(|row| json!([row["host"], row["complete"], row["events"]]));
    assert_eq!(Vec::from_iter(facts), [json!(["node1", true, 14]), json!(["node2", false, 16])]);
    assert_views_agree(&exported.path, |report| command::json(report, job.path()).rows);
    let counters = "SELECT printf('%s %s %g', kernel_name, counter_name, value) FROM counters_collection";
    assert_eq!(
        lines(&Connection::open(&exported.path).unwrap(), counters),
        ["scale(float*) SQ_WAVES 2.5"; 2]
    );
}

#[test]
fn a_window_clips_ranges_and_keeps_events_that_start_in_it() {
    let folder = tempfile::tempdir().unwrap();
    let trace = rank(folder.path(), 0, "node1").finish();
    // From 1,102 to 2,001 on the process's clock: the launch began before, and its kernel ends after.
    let exported = export("rocpd --since 102ns --until 1001ns", &trace);
    assert_eq!(figures("kernels", &exported.path, "name total_ns"), ["scale(float*) 70"]);
    assert_eq!(figures("api", &exported.path, "name total_ns"), ["hipLaunchKernel 5"]);
    let mut ranges = figures("ranges", &exported.path, "total_ns cut kernel_ns name");
    ranges.sort();
    assert_eq!(ranges, ["300 0 70 request".into(), format!("398 1 70 {HOSTILE}"), "398 1 70 step".into()]);
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn amds_views_from_the_corpus_give_our_totals() {
    let folder = command::folder(&[(
        "theirs.db",
        &std::fs::read(corpus("rocpd-llama-r9700/32432_results.db")).unwrap(),
    )]);
    let (theirs, demo, job) = (folder.path().join("theirs.db"), demo(), job());
    for trace in [demo.path(), job.path(), &corpus("rpd-matmul")] {
        let exported = export("rocpd", trace);
        assert_same_columns(&exported.path, &theirs);
        put_views_of(&theirs, &exported.path);
        assert_views_agree(&exported.path, |report| command::json(report, trace).rows);
    }
    assert_same_reports(&corpus("rpd-raptor"), &export("rocpd", &corpus("rpd-raptor")).path);
}
