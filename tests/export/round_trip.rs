//! A Chrome JSON export, imported again, gives the reports of the trace that it was made from.

use std::path::Path;

use roctape_collector::format::tables::*;
use serde_json::json;

use crate::command::json;
use crate::support::{self, Exported, export, pick};
use crate::{fixture, sample};

fn assert_same_reports(trace: &Path) -> Exported {
    let exported = export("chrome", trace);
    for report in ["report kernels", "report api", "report copies", "report ranges"] {
        assert_eq!(
            json(report, &exported.path).rows,
            json(report, trace).rows,
            "{report} of {}",
            trace.display()
        );
    }
    let [before, after] = [trace, &exported.path].map(|trace| json("info", trace));
    assert_eq!(after.warnings.len(), before.warnings.len(), "{:?}", after.warnings);
    assert!(before.warnings.iter().all(|warning| after.warns(warning)), "{:?}", after.warnings);
    let keys = "rank complete simulated kernels copies calls ranges marks";
    assert_eq!(pick(&after.rows, keys), pick(&before.rows, keys), "{}", trace.display());
    exported
}

#[test]
fn several_processes_with_hostile_names() {
    let exported = assert_same_reports(sample::trace(&[1, 100, 200]).path());
    let ranges = json("report ranges", &exported.path);
    let kernels = ["step", sample::HOSTILE, "request"].map(|name| ranges.named(name));
    assert_eq!(pick(kernels, "kernels kernel_ns"), json!([[12, 3 * 4301], [9, 3 * 4001], [12, 3 * 4301]]));
}

#[test]
fn an_incomplete_process_keeps_its_warnings_and_the_others_get_none() {
    let folder = sample::trace(&[100]);
    let mut killed = sample::process(folder.path(), 200);
    killed.push(Loss { time_ns: sample::ZERO, cause: Some(LossCause::RingFull), count: 12 });
    killed.push(Kernel { call: None, ..fixture::kernel(1, sample::ZERO + 20_000, 5) });
    killed.property(key::RANK, "1");
    killed.property("env.WORLD_SIZE", "2");
    killed.abandon();
    let info = json("info", &assert_same_reports(folder.path()).path);
    assert!(info.warns("(pid 200, rank 1): 12 events dropped") && info.warns("lacks 1 of the job's 2 ranks"));
    assert_eq!(pick(&info.rows, "pid complete"), json!([[100, true], [200, false]]));
}

#[test]
fn recorded_graphs_hangs_and_kills() {
    for name in ["graph", "hung", "killed", "steps"] {
        let trace = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name);
        assert_same_reports(&trace);
    }
}

#[test]
fn a_simulated_trace_stays_marked() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = sample::process(folder.path(), 100);
    file.property(key::SIMULATED, "true");
    assert!(json("report kernels", &assert_same_reports(&file.finish()).path).warns("simulated"));
}

#[test]
fn work_without_a_call_stays_in_its_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = sample::process(folder.path(), 100);
    let range = file.path_of(&["step", sample::HOSTILE]);
    file.push(Kernel { call: None, range, ..fixture::kernel(1, sample::ZERO + 20_000, 5) });
    let ranges = json("report ranges", &assert_same_reports(&file.finish()).path);
    assert_eq!(
        pick([ranges.named("step"), ranges.named(sample::HOSTILE)], "kernel_ns"),
        json!([[4306], [4006]])
    );
}

#[test]
fn a_window_gives_the_reports_of_that_window() {
    let (trace, window) = (sample::trace(&[100]), "--since 1050ns --until 7us");
    let exported = export(&format!("chrome {window}"), trace.path());
    for report in ["report kernels", "report api", "report copies", "report ranges"] {
        assert_eq!(json(report, &exported.path).rows, json(&format!("{report} {window}"), trace.path()).rows);
    }
}

#[test]
fn an_imported_trace_is_not_replaced_by_its_export() {
    let exported = export("chrome", sample::trace(&[100]).path());
    let refused = support::export_to("perfetto --force", exported.path.parent().unwrap(), &exported.path);
    assert!(String::from_utf8_lossy(&refused.stderr).contains("part of the trace"));
    assert_same_reports(&exported.path);
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn other_tools_traces_of_the_corpus() {
    support::timed_corpus().iter().for_each(|trace| drop(assert_same_reports(trace)));
}
