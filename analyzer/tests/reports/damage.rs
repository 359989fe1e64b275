//! Traces that are not whole, and paths that are not traces.

use std::fs;
use std::path::{Path, PathBuf};

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports;
use roctape_collector::format::tables::*;
use roctape_collector::format::{Row, TraceFile};
use serde_json::json;
use tempfile::tempdir;

use crate::fixture::*;

/// Kernels of 1, 2 and 4 ns at 0, 100 and 200, in a segment each.
fn three_segments(folder: &Path) -> PathBuf {
    let mut recording = Recording::new(folder, 1);
    for index in 0..3 {
        recording.push(kernel(1, 100 * index, 1 << index));
        recording.end_segments();
    }
    recording.finish()
}

fn spoil_second_kernel_segment(path: &Path) {
    let at = *TraceFile::open(path).unwrap().segments(Kernel::TABLE).nth(1).unwrap();
    let mut bytes = fs::read(path).unwrap();
    bytes[at.offset as usize + 48] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_segment_costs_only_itself() {
    let folder = tempdir().unwrap();
    let path = three_segments(folder.path());
    spoil_second_kernel_segment(&path);
    let open = || Trace::open(&[&path]).unwrap();

    let report = parsed(reports::kernels(&open(), Window::ALL).unwrap());
    assert_eq!(pick(&report, "calls total_ns"), json!([[2, 5]]));
    assert_eq!(report["warnings"], json!([format!("skipped 1 damaged segment of {}", path.display())]));
    let info = parsed(reports::info(&open(), Window::ALL).unwrap());
    assert_eq!(pick(&info, "complete events damaged_segments"), json!([[false, 2, 1]]));
}

#[test]
fn segments_outside_the_window_are_not_read() {
    let folder = tempdir().unwrap();
    let path = three_segments(folder.path());
    spoil_second_kernel_segment(&path);
    let report = parsed(reports::kernels(&Trace::open(&[path]).unwrap(), window(150, 300)).unwrap());
    assert_eq!((pick(&report, "total_ns"), &report["warnings"]), (json!([[4]]), &json!([])));
}

#[test]
fn a_file_cut_anywhere_is_read_and_is_not_complete() {
    let folder = tempdir().unwrap();
    let path = three_segments(folder.path());
    let bytes = fs::read(&path).unwrap();
    for len in (0..bytes.len()).step_by(13) {
        fs::write(&path, &bytes[..len]).unwrap();
        let trace = Trace::open(&[&path]).unwrap();
        assert_eq!(pick(&parsed(reports::info(&trace, Window::ALL).unwrap()), "complete"), json!([[false]]));
        let overview = parsed(reports::Overview::new(&trace, Window::ALL).unwrap().into_report());
        assert!(overview["warnings"][0].as_str().unwrap().contains("unfinished"), "cut at {len}");
    }
}

#[test]
fn info_tells_whole_from_killed_and_lossy() {
    let folder = tempdir().unwrap();
    for pid in 1..=4 {
        let mut recording = Recording::new(&folder, pid);
        recording.push(call(1, 0, 10));
        if pid == 2 {
            recording.push_all([3, 4].map(|count| Loss {
                time_ns: 5,
                cause: Some(LossCause::RingFull),
                count,
            }));
        }
        if pid < 3 {
            recording.finish()
        } else {
            recording.abandon()
        };
    }
    let info = parsed(reports::info(&Trace::open(&[&folder]).unwrap(), Window::ALL).unwrap());
    let expected = json!([[1, true, 1, 0], [2, false, 1, 7], [3, false, 1, 0], [4, false, 1, 0]]);
    assert_eq!(pick(&info, "pid complete events dropped"), expected);
    let warnings = json!([
        "train (pid 2): 7 events dropped: the collector or the disk did not keep up",
        "train (pid 3) and 1 more: the trace is unfinished: the process was killed, could not write, or is still running",
    ]);
    assert_eq!(info["warnings"], warnings);
}

#[test]
fn a_file_counts_once_however_it_is_reached() {
    let folder = tempdir().unwrap();
    let nested = folder.path().join("node1");
    fs::create_dir(&nested).unwrap();
    let path = three_segments(&nested);
    std::os::unix::fs::symlink(folder.path(), nested.join("loop")).unwrap();
    fs::write(nested.join("notes.roctape"), "these are only my notes").unwrap();
    let trace = Trace::open(&[folder.path(), &path]).unwrap();
    assert_eq!(trace.event_count(), 3);
    assert!(trace.warnings()[0].ends_with("notes.roctape is not a roctape trace"));
}

#[test]
fn a_wrong_path_or_an_empty_trace_is_explained() {
    let folder = tempdir().unwrap();
    let error = |path: &Path| Trace::open(&[path]).unwrap_err().to_string();
    assert!(error(&folder.path().join("typo")).contains("typo does not exist"));
    assert!(error(folder.path()).contains("holds no .roctape file"));
    fs::write(folder.path().join("app.log"), "starting").unwrap();
    assert!(error(&folder.path().join("app.log")).contains("app.log: this is not a roctape trace"));
    assert!(Recording::new(&folder, 1).open().warnings()[0].starts_with("the trace holds no events"));
}
