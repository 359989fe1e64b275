//! Telemetry: real traffic and memory, and GPUs and RDMA ports of a made-up sysfs.

use roctape_collector::options::handoff::SYSFS;

use super::sensors::{GPU, mi300, sysfs, version_1_3};
use super::{assert_near, machine, record};
use crate::rig::{Loading, MIB, Rig, Rows, Trace, assert_contains, number};

fn of(report: &Rows, name: &str, column: &str) -> f64 {
    report.named(name).one()[column].as_f64().unwrap()
}

#[test]
#[ignore = "needs namespaces and iproute2"]
fn loopback_traffic_of_known_size_is_on_the_network_track() {
    let rig = machine();
    // In a network of its own, where no other test's traffic counts.
    let alone = ["--user", "--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"];
    let recorder =
        [crate::rig::ROCTAPE, "record", "-o", "run", "--trace=telemetry-nic", "--telemetry-interval=10ms"];
    rig.command("unshare")
        .args(&alone)
        .args(&recorder)
        .arg(rig.build_with("cc", "loopback.c", &[]))
        .succeeds();
    let trace = Trace::open(&rig, "run");
    let report = trace.report("telemetry");
    // TCP's and IP's headers, with Ethernet's on some kernels.
    let headers = 66.0 * of(&report, "lo packets sent", "total");
    for name in ["lo sent", "lo received"] {
        assert_near(of(&report, name, "total") - (32 * MIB) as f64, headers, headers);
    }
    rig.roctape(&["export", "run", "--to=chrome", "-o", "run.json"]).succeeds();
    assert_contains(&std::fs::read_to_string(rig.path("run.json")).unwrap(), "lo sent (bytes-per-second)");
}

#[test]
fn a_process_has_its_cpu_and_memory_and_a_missing_gpu_stops_nothing() {
    let rig = machine();
    let program =
        record(&rig, "--trace=telemetry --telemetry-interval=10ms", rig.build_with("cc", "loopback.c", &[]));
    let finished = program.env(SYSFS, rig.path("none")).succeeds();
    assert_contains(&finished.stderr, "GPU readings were not recorded: ");
    assert_contains(&finished.stderr, "lists no AMD GPU that has sensors");
    let (trace, used_us) = (finished.trace(), finished.stdout.trim().parse::<f64>().unwrap());
    let report = trace.report("telemetry");
    assert!(of(&report, "lo sent", "total") >= (32 * MIB) as f64);
    assert_near(of(&report, "Resident memory", "max") / MIB as f64, 80.0, 16.0);
    let cpu = trace.rows("readings").named("CPU");
    let read_ns: f64 = cpu
        .iter()
        .map(|row| row["value"].as_f64().unwrap() / 100.0 * number(row, "interval_ns") as f64)
        .sum();
    assert_near(read_ns / 1e3 / used_us, 1.0, 0.3);

    let by_preset = record(&rig, "--preset=system", "true").env(SYSFS, rig.path("none")).succeeds();
    assert!(!by_preset.stderr.contains("warning"), "{}", by_preset.stderr);
    assert_contains(&by_preset.trace().printed("info"), "lists no AMD GPU that has sensors");
}

/// The sensors are read as the script starts and as it ends, and it moves them on between the two.
fn two_readings<'a>(rig: &'a Rig, script: &str) -> Trace<'a> {
    let options = "--trace=telemetry-gpu,telemetry-nic --telemetry-interval=1000s";
    // The thread's own first reading comes at once.
    record(rig, options, "bash")
        .args(&["-c", &format!("sleep 0.05; {script}; exit")])
        .env(SYSFS, rig.path("sys"))
        .trace()
}

#[test]
fn every_version_of_the_gpus_table_gives_the_same_readings() {
    for revision in 4..=9 {
        let rig = machine();
        sysfs(&rig);
        mi300(revision, 7).save(&rig, &format!("{GPU}/gpu_metrics"));
        mi300(revision, 8).save(&rig, "next");
        let trace = two_readings(&rig, &format!("mv next {GPU}/gpu_metrics"));
        let report = trace.report("telemetry").with("owner", "GPU 0");
        let mut expected = vec![
            ("Busy", "max", 80.0),
            ("Memory busy", "max", 30.0),
            ("Clock", "max", 2.05e9),
            ("Memory clock", "max", 1.3e9),
            ("Power", "total", 10.0),
            ("Temperature", "max", 71.0),
            ("Memory temperature", "max", 64.0),
            ("VRAM used", "max", 1024.0 * MIB as f64),
            ("VCN busy", "max", 20.0),
            ("XGMI read", "total", 3.0 * MIB as f64),
            ("XGMI written", "total", MIB as f64),
            ("PCIe traffic", "max", 1e8),
            ("PCIe lanes", "max", 16.0),
            ("PCIe transfers per lane", "max", 32e9),
        ];
        expected.extend((revision > 4).then_some(("JPEG busy", "max", 50.0)));
        expected.extend(match revision {
            4 | 5 => &[("Throttled", "max", 100.0)][..],
            _ => &[("Throttled by power", "max", 40.0), ("Throttled by heat", "max", 10.0)],
        });
        assert_eq!(report.len(), expected.len(), "version 1.{revision}: {:?}", report.lines("name"));
        expected
            .into_iter()
            .for_each(|(name, column, value)| assert_near(of(&report, name, column) / value, 1.0, 1e-9));
    }
}

#[test]
fn single_files_serve_for_an_unknown_table_and_for_sdma_and_rdma() {
    let rig = machine();
    sysfs(&rig);
    rig.write(&format!("{GPU}/gpu_metrics"), "\x08\0\x01\x06cut off");
    let counters = [
        ("class/kfd/kfd/proc/77/sdma_1001", 1000, 3500),
        ("class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 10, 1034),
        ("class/infiniband/mlx5_0/ports/1/counters/port_rcv_packets", 5, 12),
        ("class/infiniband/mlx5_1/ports/1/counters/port_xmit_data", 9, 9),
        ("class/infiniband/efa_0/ports/1/hw_counters/rx_bytes", 0, 300),
    ];
    let script = counters.map(|(file, before, after)| {
        rig.write(&format!("sys/{file}"), &format!("{before}\n"));
        format!("echo {after} > sys/{file}")
    });
    let trace = two_readings(&rig, &script.join(";"));
    let report = trace.report("telemetry");
    let levels = ["Busy", "Clock", "Power", "Temperature"].map(|name| of(&report, name, "max"));
    assert_eq!(levels, [55.0, 8e8, 125.0, 48.0]);
    let rdma = report.filter(|row| row["name"].as_str().unwrap().starts_with("RDMA"));
    let totals: Vec<_> =
        rdma.iter().map(|row| format!("{} {:.0}", row["name"], row["total"].as_f64().unwrap())).collect();
    assert_eq!(
        totals,
        [
            r#""RDMA efa_0/1 received" 300"#,
            r#""RDMA mlx5_0/1 sent" 4096"#,
            r#""RDMA mlx5_0/1 packets received" 7"#
        ]
    );
    let sdma = trace.rows("readings").named("SDMA busy");
    let busy_ns: f64 = sdma
        .iter()
        .map(|row| row["value"].as_f64().unwrap() / 100.0 * number(row, "interval_ns") as f64)
        .sum();
    assert_near(busy_ns, 2_500_000.0, 1.0);
}

#[test]
fn steps_have_their_energy_and_throttling_is_a_finding() {
    const BY_HEAT: u64 = 1 << 36;
    let rig = machine();
    let (folder, program) = (sysfs(&rig), rig.build_hip("tests/recording/programs/starved.c", &[]));
    let record = |causes, script: &str| {
        version_1_3(causes).save(&rig, &format!("{GPU}/gpu_metrics"));
        let run = rig
            .command("bash")
            .args(&["-c", script])
            .arg(&program)
            .env(SYSFS, &folder)
            .loading(Loading::Record);
        run.option("--trace=telemetry-gpu").option("--telemetry-interval=10ms").trace()
    };
    // Three processes read the one GPU.
    let trace = record(BY_HEAT, r#""$0" & "$0"; wait"#);
    assert_eq!(trace.report("telemetry").named("Power").lines("owner min max"), ["GPU 0 300.0 300.0"]);
    let steps = trace.report("telemetry --by step").filter(|step| !step["joules"].is_null());
    assert!(steps.len() >= 10, "{steps:#?}");
    steps.iter().for_each(|step| {
        assert_near(step["joules"].as_f64().unwrap(), 300e-9 * number(step, "duration_ns") as f64, 1e-6)
    });
    assert_contains(&trace.printed("report"), "on 1 GPU, at 300 W.");

    // It is 80% busy at three quarters of its clock.
    let trace = record(BY_HEAT, r#"exec "$0""#);
    let finding = trace.report("findings").with("id", "throttling").one();
    assert_near(finding["percent"].as_f64().unwrap(), 20.0, 0.5);
    assert_eq!(
        finding["evidence"],
        "GPU 0 was throttled by heat for 100.0% of the time, and then ran at 1.27 GHz of its 1.70 GHz."
    );
    assert_eq!(record(0, r#"exec "$0""#).report("findings").with("id", "throttling").len(), 0);
}
