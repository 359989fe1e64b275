//! HRX's profile bundles, written here with known answers.

mod bundle;
mod damage;

use roctape_analyzer::model::Trace;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, UntimedKernel};

use self::bundle::*;
use crate::support::{Printed, folder, gzip, json};

const MHZ_100: u64 = 100_000_000;

fn printed(words: &str, bundle: &[u8]) -> Printed {
    json(words, &folder(&[("run.irpf", bundle)]).path().join("run.irpf"))
}

fn rows<R: Row>(bundle: &[u8]) -> (Vec<R>, Trace) {
    let (trace, mut rows) = (Trace::open(&[folder(&[("run", bundle)]).path()]).unwrap(), Vec::new());
    trace.scan(R::TABLE).all_columns().for_each(|batch| rows.extend(batch.rows::<R>())).unwrap();
    (rows, trace)
}

/// Each timed kernel as `name on device/queue: start+duration`.
fn placed(bundle: &[u8]) -> Vec<String> {
    let (kernels, trace) = rows::<Kernel>(bundle);
    let process = &trace.processes()[0];
    let place = |kernel: &Kernel| {
        let (name, device) = (process.kernel_name(kernel.symbol), process.device_label(kernel.device));
        format!("{name} on {device}/{}: {}+{}", kernel.queue.unwrap(), kernel.start_ns, kernel.duration_ns)
    };
    kernels.iter().map(place).collect()
}

fn untimed_names(bundle: &[u8]) -> Vec<String> {
    let (kernels, trace) = rows::<UntimedKernel>(bundle);
    kernels.iter().map(|kernel| trace.processes()[0].kernel_name(kernel.symbol).into()).collect()
}

/// `gemm` for 1,000 and 3,000 ns, and `relu` for 500.
fn three_kernels() -> Bundle {
    let mut bundle = Bundle::at_rate(MHZ_100);
    bundle.dispatches(&[dispatch(0, 1000, 1100), dispatch(1, 1100, 1150), dispatch(0, 1200, 1500)]);
    bundle
}

#[test]
fn dispatch_mode_gives_times_however_the_file_is_saved() {
    let mut bundle = three_kernels();
    // The events replace the operations, and families that are not read are passed over.
    bundle.chunk("command-operations", &[operation(2, 1, 0)]).chunk("of-tomorrow", &[vec![9; 7]]);
    let whole = bundle.end(0).finished();
    let with_stale_tail = [&whole[..], b"left from a longer run"].concat();
    for saved in [whole.clone(), gzip(&whole), with_stale_tail] {
        let report = printed("report kernels", &saved);
        let figures = |name| ["calls", "total_ns", "max_ns"].map(|key| report.named(name)[key].clone());
        assert_eq!(figures("gemm"), [2, 4000, 3000]);
        assert_eq!(figures("relu"), [1, 500, 500]);
        assert_eq!(report.warnings, [""; 0]);
    }
    assert_eq!(printed("info", &whole).rows[0]["complete"], true);
}

#[test]
fn ticks_convert_exactly() {
    // Past what a double holds, out of order, and at 19.2 MHz, where 12 ticks are 625 ns.
    let first = u64::MAX - 19_200_000 * 1000;
    let mut bundle = Bundle::at_rate(19_200_000);
    bundle.dispatches(&[dispatch(1, u64::MAX - 12, u64::MAX), dispatch(0, first, first + 24)]);
    assert_eq!(
        placed(&bundle.end(0).finished()),
        ["relu on GPU 0/0: 999999999375+625", "gemm on GPU 0/0: 0+1250"]
    );
}

#[test]
fn grids_count_work_items_and_a_zero_workgroup_is_unknown() {
    let mut bundle = Bundle::at_rate(MHZ_100);
    let (no_size, indirect) = (shaped(0, [2, 3, 4], [0; 3], [1, 2]), shaped(0, [0; 3], [8, 1, 1], [1, 2]));
    bundle.dispatches(&[dispatch(0, 1, 2), no_size, indirect]);
    let (kernels, _) = rows::<Kernel>(&bundle.end(0).finished());
    let grids: Vec<_> = kernels.iter().map(|it| [it.grid_x, it.grid_y, it.grid_z]).collect();
    assert_eq!(grids, [[128, 6, 4].map(Some), [None; 3], [None; 3]]);
    let sizes: Vec<_> = kernels.iter().map(|it| [it.workgroup_x, it.workgroup_y, it.workgroup_z]).collect();
    assert_eq!(sizes, [[64, 2, 1].map(Some), [None; 3], [8, 1, 1].map(Some)]);
}

#[test]
fn longer_items_and_late_or_missing_names_are_read() {
    let mut longer = [dispatch(2, 10, 20), vec![0xee; 8]].concat();
    longer[0] += 8;
    let mut bundle = Bundle::at_rate(MHZ_100);
    bundle
        .dispatches(&[longer, dispatch(3, 20, 30)])
        .chunk("executable-functions", &[function(7, 2, "_Z4latev")]);
    assert_eq!(
        placed(&bundle.end(0).finished()),
        ["late() on GPU 0/0: 0+100", "unnamed kernel 3 of executable 7 on GPU 0/0: 100+100"]
    );
}

fn two_devices(second_flags: u32) -> Vec<u8> {
    let mut bundle = Bundle::at_rate(MHZ_100);
    bundle.chunk("devices", &[device(0, 2, MHZ_100), device(1, 2, 25_000_000)]);
    let correlations = [correlation(0, 3, 900, 50_000), correlation(1, second_flags, 8_000_100, 60_000)];
    bundle.chunk("clock-correlations", &correlations).dispatches(&[dispatch(0, 1000, 1100)]);
    (bundle.device, bundle.queue) = (1, 3);
    bundle.dispatches(&[dispatch(1, 8_000_000, 8_000_010)]).end(0).finished()
}

#[test]
fn devices_have_their_own_clocks_and_meet_through_the_hosts() {
    // By the host's clock, one starts at 50,000 + 100 × 10 ns and the other at 60,000 − 100 × 40 ns.
    assert_eq!(placed(&two_devices(3)), ["gemm on GPU 0/0: 0+1000", "relu on GPU 1/3: 5000+400"]);
    assert!(!printed("report", &two_devices(3)).warns("clocks"));

    let unaligned = two_devices(3 | 16);
    assert_eq!(placed(&unaligned), ["gemm on GPU 0/0: 0+1000", "relu on GPU 1/3: 0+400"]);
    assert!(printed("report", &unaligned).warns("each device starts at 0"));
}

#[test]
fn each_gpus_session_has_its_own_ids() {
    for second_id in [2, 1] {
        let mut bundle = Bundle::default();
        for (id, rate) in [(1, MHZ_100), (second_id, 25_000_000)] {
            bundle.session = id;
            bundle.begin().chunk("devices", &[device(0, 2, rate)]);
        }
        for (id, name) in [(1, "first"), (second_id, "second")] {
            bundle.session = id;
            bundle
                .chunk("executable-functions", &[function(7, 0, name)])
                .dispatches(&[dispatch(0, 10, 20)])
                .end(0);
        }
        assert_eq!(placed(&bundle.finished()), ["first on GPU 0/0: 0+100", "second on GPU 1/0: 0+400"]);
        assert_eq!(printed("report kernels", &bundle.finished()).warns("by order alone"), second_id == 1);
    }
}

#[test]
fn a_later_session_on_the_same_gpu_continues_its_clock() {
    let mut bundle = Bundle::at_rate(MHZ_100);
    bundle.dispatches(&[dispatch(0, 10, 20)]).end(0).session = 2;
    bundle.begin().chunk("devices", &[device(0, 2, MHZ_100)]);
    bundle.chunk("executable-functions", &[function(7, 0, "again")]).dispatches(&[dispatch(0, 50, 60)]);
    assert_eq!(placed(&bundle.end(0).finished()), ["gemm on GPU 0/0: 0+100", "again on GPU 0/0: 400+100"]);
}

#[test]
fn queue_mode_gives_kernels_without_times() {
    let mut bundle = Bundle::at_rate(MHZ_100);
    let operations = [operation(2, 1, 0), operation(1, 1, ABSENT), operation(2, 2, 1), operation(2, 3, 1)];
    let recorded = bundle.chunk("command-operations", &operations).unfinished();
    assert_eq!(untimed_names(&recorded), ["gemm", "relu", "relu"]);

    // The first command buffer runs twice and the third never.
    let events =
        [queue_event(3, 1), queue_event(3, 2), queue_event(3, 1), queue_event(2, 0), queue_event(4, 0)];
    let submitted = bundle.chunk("queue-events", &events).end(0).finished();
    assert_eq!(untimed_names(&submitted), ["gemm", "gemm", "relu", "unnamed kernel"]);
    let first = rows::<UntimedKernel>(&submitted).0[0];
    assert_eq!((first.grid, first.workgroup), (Some(160), Some(32)));
    assert_eq!(placed(&submitted), [""; 0]);
    let report = printed("report kernels", &submitted);
    assert!(report.warns("4 kernels have no times") && report.warns("HRX_PROFILE_MODE=dispatch"));
}

#[test]
fn without_a_valid_rate_there_are_no_times() {
    let mut short = device(0, 2, MHZ_100)[..32].to_vec();
    short[0] = 32;
    for device in [device(0, 0, MHZ_100), device(0, 2, 0), short, device(5, 2, MHZ_100)] {
        let mut bundle = Bundle::default();
        bundle.begin().chunk("devices", &[device]).chunk("executable-functions", &[function(7, 0, "gemm")]);
        let bundle = bundle.dispatches(&[dispatch(0, 10, 20)]).end(0).finished();
        assert_eq!((placed(&bundle), untimed_names(&bundle)), (vec![], vec!["gemm".into()]));
        assert!(printed("report kernels", &bundle).warns("no valid tick rate"));
    }
}

#[test]
fn invalid_ticks_are_not_times() {
    let mut bundle = Bundle::at_rate(1);
    let invalid = [dispatch(1, 0, 0), dispatch(1, 0, 9), dispatch(1, 4, 3), dispatch(1, 6, u64::MAX)];
    let bundle = bundle.dispatches(&invalid).dispatches(&[dispatch(0, 5, 7)]).end(0).finished();
    assert_eq!(placed(&bundle), ["gemm on GPU 0/0: 0+2000000000"]);
    assert!(printed("report kernels", &bundle).warns("4 kernels have no times"));
}

#[test]
fn a_bundle_without_dispatches_says_how_to_get_them() {
    let report = printed("report kernels", &Bundle::at_rate(MHZ_100).end(0).finished());
    assert!(report.rows.is_empty() && report.warns("no events") && report.warns("HRX_PROFILE_MODE=dispatch"));
}

#[test]
fn the_fuzzers_seed_is_this_bundle() {
    let mut bundle = three_kernels();
    bundle.chunk("devices", &[device(1, 3, 25_000_000)]);
    bundle.chunk("clock-correlations", &[correlation(0, 3, 900, 50_000), correlation(1, 3, 70, 60_000)]);
    (bundle.device, bundle.dropped) = (1, 2);
    bundle.dispatches(&[dispatch(1, 80, 90)]).end(0);
    (bundle.session, bundle.device) = (2, 0);
    bundle.begin().chunk("devices", &[device(0, 0, 0)]).chunk("command-operations", &[operation(2, 1, 0)]);
    let seed = bundle.chunk("queue-events", &[queue_event(3, 1), queue_event(2, 0)]).end(8).finished();
    let fresh = concat!(env!("CARGO_TARGET_TMPDIR"), "/hrx.irpf");
    std::fs::write(fresh, &seed).unwrap();
    assert!(seed == include_bytes!("../../../fuzz/seeds/hrx.irpf"), "copy {fresh} into fuzz/seeds");
}
