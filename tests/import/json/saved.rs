//! Files that were rewritten, cut off or damaged.

use roctape_analyzer::model::Trace;
use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;
use serde_json::Value;

use super::{Sample, kineto, rocprof, rocprofv3};
use crate::support::{gzip, refusal};

const TRACES: [&str; 3] = [kineto::TRACE, rocprof::TRACE, rocprofv3::TRACE];

#[test]
fn the_way_that_a_file_was_saved_changes_nothing() {
    let reports = |sample: Sample| {
        ["kernels", "ranges", "api", "copies"].map(|kind| sample.json(&format!("report {kind}")).rows)
    };
    for trace in TRACES {
        let mut sorted: Value = serde_json::from_str(trace).unwrap();
        sorted.sort_all_objects();
        let padded = format!("{{\"notes\": \"{}\",{}", "\\\"x".repeat(100_000), &trace[1..]);
        let clean = reports(Sample::new(trace));
        for (how, content) in [
            ("sorted and minified", sorted.to_string().into_bytes()),
            ("pretty, with CRLF and a BOM", format!("\u{feff}{sorted:#}").replace('\n', "\r\n").into()),
            ("UTF-16", format!("\u{feff}{trace}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("with a point in a whole number", trace.replace(r#""pid": 30,"#, r#""pid": 30.0,"#).into()),
            ("gzipped", gzip(trace.as_bytes())),
            ("after 300 kB of notes", padded.into()),
        ] {
            assert_eq!(reports(Sample::new(content)), clean, "{how}");
        }
    }
}

#[test]
fn a_file_cut_anywhere_gives_the_kernels_before_the_cut() {
    let kernel_lines: [fn(&str) -> bool; 3] = [
        |line| line.contains(r#""cat": "kernel""#),
        |line| line.contains(r#""pid":"8""#) && !line.contains("barrier"),
        |line| line.contains("dispatch_info") && !line.contains("dispatch_data"),
    ];
    for (trace, is_kernel) in TRACES.into_iter().zip(kernel_lines) {
        let end_of = |line: &str| trace.find(line).unwrap() + line.rfind('}').unwrap() + 1;
        let ends: Vec<_> = trace.lines().filter(|line| is_kernel(line)).map(end_of).collect();
        for len in (ends[0]..trace.trim_end().len()).step_by(41) {
            let sample = Sample::new(&trace.as_bytes()[..len]);
            let cut = Trace::open(&[&sample.path]).unwrap_or_else(|error| panic!("at {len}: {error}"));
            let whole = ends.iter().filter(|&&end| end <= len).count();
            assert_eq!(cut.row_count(Kernel::TABLE), whole as u64, "at {len}");
            assert!(cut.warnings().iter().any(|warning| warning.contains("is cut short")), "at {len}");
        }
    }
}

#[test]
fn a_name_that_is_not_valid_text_costs_no_event() {
    let (before, after) = kineto::TRACE.split_once("gemm").unwrap();
    let sample = Sample::new([before.as_bytes(), b"ge\xff\tinf", after.as_bytes()].concat());
    assert_eq!(sample.json("report kernels").named("ge\u{fffd} inf")["total_ns"], 4350);
}

#[test]
fn an_empty_trace_says_so() {
    for empty in [r#"{"traceEvents": []}"#, r#"{"traceEvents": [{}]}"#, r#"{"rocprofiler-sdk-tool": []}"#] {
        assert_eq!(Sample::new(empty).lines("info", "events complete"), ["0 true"]);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place_and_cause() {
    let first_event = format!("line 6 (byte {})", kineto::TRACE.find("{\"ph\"").unwrap());
    let kineto = |from, to: &str| kineto::TRACE.replacen(from, to, 1);
    for (content, cause) in [
        (kineto("4.35", "\"soon\""), &*format!("{first_event}: `dur` is not a time in microseconds: soon")),
        (kineto("2241346127400.001", "1e30"), "`ts` is not a time"),
        (kineto("gemm", "ge\"mm"), &format!("{first_event}: bad record")),
        (kineto("[8, 8]", &"[".repeat(100_000)), "nested past the limit of 100 levels"),
        (kineto("gemm", &"g".repeat(17 << 20)), "larger than the limit of 16 MiB"),
        (kineto::TRACE.repeat(2), "more follows the end of the JSON document"),
        (rocprofv3::TRACE.replace("2300", "2.3E+15"), "expected u64"),
        (
            r#"[{"ph": "X", "name": "paint", "pid": 1, "ts": 1, "dur": 2}]"#.into(),
            "this is a Chrome trace, but",
        ),
        (r#"{"name": "a package", "version": "1.0"}"#.into(), "this is not a roctape trace"),
    ] {
        let said = refusal("report", &Sample::new(content).path);
        assert!(said.contains(cause), "{cause}: {said}");
    }
}
