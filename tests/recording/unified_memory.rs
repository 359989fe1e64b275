//! Page faults and migrations that a program makes up, in the driver's words.

use crate::rig::{Loading, Rig, Run, assert_contains};

on_every_rig!(faults_and_migrations_have_their_directions_and_causes, what_the_driver_drops_or_lacks_is_said);

fn paging(rig: &Rig) -> Run<'_> {
    rig.command(rig.build_hip("tests/recording/programs/paging.c", &[]))
        .loading(Loading::Record)
        .option("--trace=unified-memory")
}

fn faults_and_migrations_have_their_directions_and_causes(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let trace = paging(rig).trace();
    let migrations = [
        "host-to-device gpu-fault 1 100000 2097152 0",
        "device-to-host cpu-fault 1 8000 65536 0",
        "host-to-device prefetch 1 1000 0 1",
    ];
    assert_eq!(trace.report("unified-memory").lines("name cause count total_ns bytes errors"), migrations);
    let faults = trace.report("unified-memory --by fault").lines("name access migrated count total_ns");
    assert_eq!(faults, ["GPU 0 write true 1 101000", "GPU 0 read false 1 300"]);
    assert_eq!(trace.rows("page_faults")[0]["address"], 0x7f00_0000);
}

fn what_the_driver_drops_or_lacks_is_said(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let dropped = paging(rig).arg(if rig.sdk_version.starts_with("0.") { "12" } else { "14" }).succeeds();
    assert_contains(&dropped.stderr, "7 events dropped: the driver's queue");
    let old = rig
        .record("launches", &["steps", "1"])
        .option("--trace=unified-memory")
        .env("NULL_GPU_KFD_MINOR", "11")
        .trace();
    assert_contains(&old.printed("report unified-memory"), "INCOMPATIBLE_KERNEL");
    assert_eq!(old.rows("kernels").len(), 4);
}
