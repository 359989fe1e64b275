//! Bundles that are incomplete, damaged, of another version or past a limit.

use super::bundle::*;
use super::{MHZ_100, placed, printed, three_kernels};
use crate::support::{folder, gzip, refusal};

/// A session's first or last record: the header, the content type and the driver's name.
const BOUNDARY_BYTES: usize = 104 + 40 + 7;
const DISPATCH_BYTES: usize = 88;

fn refused(bundle: &[u8]) -> String {
    refusal("report kernels", &folder(&[("run.irpf", bundle)]).path().join("run.irpf"))
}

fn assert_incomplete(bundle: &[u8], warning: &str) {
    for words in ["report", "report kernels", "info"] {
        let report = printed(words, bundle);
        assert!(report.warns(warning), "{words}: {:?}", report.warnings);
    }
    assert_eq!(printed("info", bundle).rows[0]["complete"], false);
}

#[test]
fn drops_truncation_and_failure_warn() {
    let mut dropping = three_kernels();
    for dropped in [1000, 234] {
        (dropping.is_truncated, dropping.dropped) = (true, dropped);
        dropping.dispatches(&[]);
    }
    let dropping = dropping.end(0).finished();
    assert_incomplete(&dropping, "truncated: HRX dropped 1,234 records of its dispatch-events");
    assert_eq!(printed("info", &dropping).rows[0]["dropped"], 1234);

    let mut truncated = three_kernels();
    truncated.is_truncated = true;
    let truncated = truncated.chunk("executables", &[]).end(0).finished();
    assert_incomplete(&truncated, "an unknown number of records of its executables");

    assert_incomplete(
        &three_kernels().end(15).finished(),
        "failed: HRX ended its profiling with status 15 (DATA_LOSS)",
    );
    assert_incomplete(&three_kernels().end(u32::MAX).finished(), "status 4294967295,");
}

#[test]
fn dropping_every_event_is_not_queue_mode() {
    let mut bundle = Bundle::at_rate(MHZ_100);
    bundle.chunk("command-operations", &[operation(2, 1, 0)]).dropped = 5;
    let report = printed("report kernels", &bundle.dispatches(&[]).end(0).finished());
    assert!(report.rows.is_empty() && report.warns("dropped 5 records") && !report.warns("queue mode"));
}

#[test]
fn an_unfinished_bundle_gives_what_is_whole() {
    let unfinished = three_kernels().unfinished();
    let preallocated = [&unfinished[..], &[0; 300]].concat();
    // The length is written when the first of several sessions ends.
    for bundle in [unfinished, preallocated, three_kernels().finished()] {
        assert_eq!(placed(&bundle).len(), 3);
        assert_incomplete(&bundle, "is unfinished");
    }
}

#[test]
fn a_cut_anywhere_gives_the_dispatches_before_it() {
    let whole = three_kernels().end(0).finished();
    let (all, first_dispatch) = (placed(&whole), whole.len() - BOUNDARY_BYTES - 3 * DISPATCH_BYTES);
    for length in 4..whole.len() {
        let count = (length.saturating_sub(first_dispatch) / DISPATCH_BYTES).min(3);
        assert_eq!(placed(&whole[..length]), all[..count], "at {length}");
    }
    assert_incomplete(&whole[..first_dispatch + 100], "cut short");
    assert_incomplete(&whole[..whole.len() - BOUNDARY_BYTES], "cut short");
    let zipped = gzip(&whole);
    assert_incomplete(&zipped[..zipped.len() - 20], "cut short");
}

#[test]
fn other_major_versions_are_refused_by_name() {
    let mut bundle = three_kernels().end(0).finished();
    bundle[6] = 7;
    assert_eq!(placed(&bundle).len(), 3);
    for (major, advice) in [(1, "newer HRX"), (3, "update roctape")] {
        bundle[4] = major;
        let message = refused(&bundle);
        assert!(
            message.contains(&format!("IRPF version {major}.7")) && message.contains(advice),
            "{message}"
        );
    }
}

#[test]
fn damage_is_refused_with_its_offset() {
    let whole = three_kernels().end(0).finished();
    let last_dispatch = whole.len() - BOUNDARY_BYTES - DISPATCH_BYTES;
    let first_function = whole.windows(4).position(|bytes| bytes == b"gemm").unwrap() - 64;
    for (start, field, word, cause) in [
        (8, 0, 8, "the header's length"),
        (24, 0, u32::MAX, "a record's lengths"),
        (24, 12, u32::MAX, "a record's lengths"),
        (last_dispatch, 0, 0, "an item's length"),
        (last_dispatch, 0, 96, "an item's length"),
        (first_function, 44, 5, "a function's name"),
    ] {
        let mut bundle = whole.clone();
        bundle[start + field..][..4].copy_from_slice(&u32::to_le_bytes(word));
        let message = refused(&bundle);
        assert!(message.contains(&format!("byte {start}: {cause}")), "{message}");
    }
}

#[test]
fn bundles_past_a_limit_are_refused() {
    let refused_with =
        |family, items: &[Vec<u8>]| refused(&three_kernels().chunk(family, items).end(0).finished());
    assert!(
        refused_with("executable-functions", &[function(7, 2, &"x".repeat(1 << 20))]).contains("1.00 MiB")
    );
    let devices: Vec<_> = (0..1025).map(|ordinal| device(ordinal, 0, 0)).collect();
    assert!(refused_with("devices", &devices).contains("1024 devices"));

    let mut replayed = Bundle::at_rate(MHZ_100);
    replayed.chunk("command-operations", &vec![operation(2, 1, 0); 10_001]);
    replayed.chunk("queue-events", &vec![queue_event(3, 1); 10_000]);
    assert!(refused(&replayed.end(0).finished()).contains("100,000,000 kernels"));
}
