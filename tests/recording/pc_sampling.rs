//! `--pc-sampling`. An emulated kernel gets a sample for each whole interval: three of every four at
//! its first instruction, and the fourth 8 bytes on.

use std::fs;
use std::path::Path;

use roctape_collector::flight::paths::split_later_piece;
use roctape_collector::format::tables::key;

use crate::deaths::gpu_program;
use crate::flight::{json, sql};
use crate::rig::{Device, Loading, Rig, Run, Trace, assert_contains, end_ns, files_in, number, wait_for};

on_every_rig!(
    every_sample_is_tied_to_its_dispatch_and_code,
    two_devices_share_one_saved_file,
    samples_obey_filters_and_pauses,
    samples_survive_deaths,
    a_device_without_sampling_is_traced_and_says_why,
    rocprofv3s_flags_write_its_file,
);
on_standin!(a_closed_window_has_its_samples, the_flag_takes_no_program_for_its_value);

fn sampled(run: Run) -> Run {
    run.option("--pc-sampling").option("--pc-sampling-interval=10")
}

fn program<'a>(rig: &'a Rig, mode: &str) -> Run<'a> {
    sampled(rig.command(gpu_program(rig, "sampled")).arg(mode).loading(Loading::Record))
}

/// The ELF file of each code object that has samples.
fn sampled_code(rig: &Rig, trace: &Path) -> Vec<Option<Vec<u8>>> {
    let opened = roctape_analyzer::model::Trace::open(&[trace]).unwrap();
    let ids = sql(rig, trace, "SELECT DISTINCT code_object FROM pc_samples");
    ids.iter().map(|row| opened.processes()[0].code_object_elf(number(row, "code_object"))).collect()
}

/// By binutils.
fn address_of(rig: &Rig, elf: &[u8], symbol: &str) -> u64 {
    fs::write(rig.path("saved.elf"), elf).unwrap();
    let symbols = rig.command("readelf").args(&["-sW", "saved.elf"]).succeeds().stdout;
    let line = symbols.lines().find(|line| line.ends_with(symbol)).expect(&symbols);
    u64::from_str_radix(line.split_whitespace().nth(1).unwrap(), 16).unwrap()
}

#[track_caller]
fn assert_each_kernel_has_its_hundred(trace: &Trace, count: usize) {
    let (kernels, samples) = (trace.rows("kernels"), trace.rows("pc_samples"));
    assert_eq!((kernels.len(), samples.len()), (count, 100 * count));
    for kernel in kernels.iter() {
        let own = format!("{} {}", kernel["symbol"], kernel["device"]);
        samples.with("kernel", kernel["id"].clone()).assert_tally("symbol device", &[(&own, 100)]);
    }
}

fn every_sample_is_tied_to_its_dispatch_and_code(rig: &Rig) {
    let by_variables = rig.record("launches", &["long", "10"]).loading(Loading::Preload);
    let by_variables = by_variables.env("ROCTAPE_PC_SAMPLING", "1").env("ROCTAPE_PC_SAMPLING_INTERVAL", "10");
    for run in [sampled(rig.record("launches", &["long", "10"])), by_variables] {
        let trace = run.trace();
        let (samples, kernels) = (trace.rows("pc_samples"), trace.rows("kernels"));
        let [Some(elf)] = &sampled_code(rig, &trace.folder)[..] else { panic!("one code object is sampled") };
        assert_eq!(trace.rows("code_object_bytes").tally("code_object").len(), 1, "only that one is saved");
        if !rig.is_standin() {
            let program = fs::read(rig.sample("launches")).unwrap();
            assert!(program.windows(elf.len()).any(|part| part == elf), "the program has these bytes");
        }
        if !rig.is_emulated() {
            continue;
        }
        assert_each_kernel_has_its_hundred(&trace, 10);
        let entry = address_of(rig, elf, " _Z6reducePfi");
        let [first, second] = [entry, entry + 8].map(|offset| format!("reduce {offset} {} -", u64::MAX));
        samples.assert_tally("name offset exec_mask issued", &[(&first, 750), (&second, 250)]);
        let margin_ns = 1_000_000;
        let during = number(&kernels[0], "start_ns") - margin_ns..end_ns(&kernels[9]) + margin_ns;
        assert!(samples.iter().all(|sample| during.contains(&number(sample, "time_ns"))));
        assert_eq!(trace.process().property("pc_sampling_interval.1").unwrap(), "10 µs");
    }
}

fn two_devices_share_one_saved_file(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let trace = sampled(rig.record("launches", &["long", "3", "2"])).env("NULL_GPU_COUNT", "2").trace();
    assert_each_kernel_has_its_hundred(&trace, 6);
    trace.rows("pc_samples").assert_tally("device", &[("1", 300), ("2", 300)]);
    let code = sampled_code(rig, &trace.folder);
    assert!(code.len() == 2 && code[0].is_some() && code[0] == code[1]);
    let with_bytes = trace.rows("code_object_bytes").filter(|row| row["same_as"].is_null());
    assert_eq!(with_bytes.tally("code_object").len(), 1);
}

fn samples_obey_filters_and_pauses(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let long = || sampled(rig.record("launches", &["long", "10"]));
    assert_each_kernel_has_its_hundred(&long().option("--kernel-iteration-range=2-4").trace(), 3);
    let none = long().option("--kernel-exclude-regex=reduce").trace();
    assert_eq!((none.rows("pc_samples").len(), none.rows("code_object_bytes").len()), (0, 0));

    let paused = program(rig, "pause").trace();
    assert_each_kernel_has_its_hundred(&paused, 10);
    paused.rows("pc_samples").assert_tally("name", &[("reduce", 1000)]);
}

fn samples_survive_deaths(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let killed = sampled(rig.record("launches", &["long", "10", "1", "kill"]));
    for (run, kernels) in [(killed, 10), (program(rig, "flush"), 3)] {
        let trace = run.run().trace();
        assert_eq!(trace.rows("endings").lines("outcome"), ["salvaged"]);
        assert_each_kernel_has_its_hundred(&trace, kernels);
        assert!(matches!(sampled_code(rig, &trace.folder)[..], [Some(_)]));
    }
}

fn a_device_without_sampling_is_traced_and_says_why(rig: &Rig) {
    if !rig.is_emulated() {
        return;
    }
    let long = || rig.record("launches", &["long", "2"]);
    for (run, reason) in [
        (sampled(long()).env("NULL_GPU_UNSUPPORTED", "1"), "do not sample gfx90c"),
        (sampled(long()).env("NULL_GPU_KFD_MINOR", "15"), "sampling needs KFD 1.16"),
        (
            long().option("--pc-sampling=stochastic"),
            "gfx90a has no hardware for it), only host-trap every 1 to",
        ),
    ] {
        let finished = run.succeeds();
        assert_eq!(finished.trace().rows("kernels").len(), 2);
        let (rows, warnings) = json(rig, &["report", "pc"], &finished.output, &[]);
        assert!(rows.is_empty());
        for said in [&finished.stderr, &warnings] {
            assert_contains(said, "GPU 0 is traced without PC samples");
            assert_contains(said, reason);
        }
    }
}

fn a_closed_window_has_its_samples(rig: &Rig) {
    let running = program(rig, "serve").option("--start-paused").spawn();
    running.lines(1);
    let ctl = |verb| rig.roctape(&["ctl", &running.child.id().to_string(), verb]).succeeds();
    let count =
        |table| number(&sql(rig, &running.output, &format!("SELECT count(*) AS n FROM {table}")).one(), "n");
    for _ in 0..2 {
        let before = wait_for(|| files_in(&running.output).first().map(|_| count("kernels"))).unwrap();
        ctl("start");
        wait_for(|| (count("kernels") > before).then_some(())).unwrap();
        ctl("stop");
        assert_eq!(count("pc_samples"), 100 * count("kernels"));
    }
}

fn the_flag_takes_no_program_for_its_value(rig: &Rig) {
    let program = rig.sample("launches");
    let record = |flags: &str| {
        let run = rig.roctape(&["record", "--force", "-o", "out"]).args(&Vec::from_iter(flags.split(' ')));
        run.arg(&program).args(&["long", "1"])
    };
    rig.write("on.toml", "pc-sampling = true\npc-sampling-interval = 250");
    for (flags, samples) in [
        ("--pc-sampling", 2),
        ("--pc-sampling host-trap", 2),
        ("--pc-sampling host_trap --pc-sampling-interval 100 --", 10),
        ("--config on.toml", 4),
    ] {
        record(flags).succeeds();
        assert_eq!(Trace::open(rig, "out").rows("pc_samples").len(), samples, "{flags}");
    }
    for (flags, cause) in [
        ("--pc-sampling stocastic --", "neither host-trap nor stochastic"),
        ("--pc-sampling --pc-sampling-interval 0", "above 0"),
        ("--pc-sampling --pmc SQ_WAVES", "hang"),
        ("--pc-sampling-interval 10", "needs --pc-sampling"),
        ("--pc-sampling --no-trace kernels", "needs the kernels domain"),
        ("--pc-sampling-method host_trap --pc-sampling-unit cycles", "does not go with host_trap"),
    ] {
        assert_contains(&record(flags).exits(2).stderr, cause);
    }
}

#[test]
fn stochastic_samples_say_why_a_wave_waits() {
    let rig = Rig::standin("1.0.0");
    let run = rig.record("launches", &["long", "1"]).option("--pc-sampling=stochastic");
    let run = run.option("--pc-sampling-interval=8000").env("STANDIN_STOCHASTIC", "1");
    let finished = run.env("STANDIN_FAULTS", "invalid-samples").succeeds();
    let valid = "8000 is not valid on GPU 0, which offers stochastic every 256 to 2,147,483,648 cycles, in powers \
                 of two. It samples every 8,192 cycles";
    assert_contains(&finished.stderr, valid);
    // Of 122 samples, 30 issue. The 13 invalid ones have even numbers, and so are among the others.
    let trace = finished.trace();
    let expected = [("0 NO_INST WAITCNT 6 reduce", 79), ("1 VALU OTHER_WAIT 6 reduce", 30)];
    trace.rows("pc_samples").assert_tally("issued instruction_type stall_reason waves name", &expected);
    assert_eq!(trace.process().property(key::PC_SAMPLES_INVALID).unwrap(), "13");
    trace.assert_whole();
}

#[test]
fn dropped_samples_are_counted_and_old_sdks_say_so() {
    let rig = Rig::standin("1.0.0");
    let dropping = sampled(rig.record("launches", &["long", "10"])).env("STANDIN_FAULTS", "dropped-samples");
    let trace = dropping.succeeds().trace();
    assert_eq!((trace.rows("pc_samples").len(), number(&trace.info().one(), "dropped")), (900, 100));

    let old = Rig::standin("0.5.0");
    let finished = sampled(old.record("launches", &["long", "1"])).succeeds();
    assert_contains(&finished.stderr, "unsupported with rocprofiler-sdk 0.5.0");
    assert_eq!(finished.trace().rows("kernels").len(), 1);
}

#[test]
fn a_flight_recording_keeps_the_code_of_its_samples() {
    let rig = Rig::standin("1.0.0");
    let running = program(&rig, "serve").option("--keep=2MB").spawn();
    let newest =
        || files_in(&running.output).iter().filter_map(|file| Some(split_later_piece(file)?.1)).max();
    wait_for(|| newest().filter(|&piece| piece > 12)).unwrap();
    rig.roctape(&["ctl", &running.child.id().to_string(), "snapshot"]).succeeds();
    rig.write("stop", "");
    let folder = running.wait().output;
    let snapshot = files_in(&folder.join("snapshots")).remove(0);
    for trace in [&folder, &snapshot] {
        let pieces = Vec::from_iter(files_in(trace).into_iter().filter(|file| file.is_file()));
        assert!(pieces.iter().all(|piece| split_later_piece(piece).is_some()), "the first piece is gone");
        assert!(pieces.iter().map(|piece| piece.metadata().unwrap().len()).sum::<u64>() <= 2_000_000);
        assert!(matches!(sampled_code(&rig, trace)[..], [Some(_)]));
        for piece in &pieces {
            let nameless = "SELECT * FROM pc_samples WHERE symbol NOT IN (SELECT id FROM symbols)";
            assert!(sql(&rig, piece, nameless).is_empty());
        }
    }
}

fn rocprofv3s_flags_write_its_file(rig: &Rig) {
    let flags = "record --pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time \
                 --pc-sampling-interval 10 -f csv -d out -o run --";
    rig.roctape(&Vec::from_iter(flags.split(' ')))
        .arg(rig.sample("launches"))
        .args(&["long", "4"])
        .succeeds();
    assert!(!rig.path("out/run_kernel_trace.csv").exists());
    let sheet = csv::Reader::from_path(rig.path("out/run_pc_sampling_host_trap.csv")).unwrap();
    let rows = Vec::from_iter(sheet.into_records().map(Result::unwrap));
    if rig.is_emulated() {
        let dispatches = Vec::from_iter(rows.iter().map(|row| row[2].parse::<usize>().unwrap()));
        assert_eq!(dispatches, Vec::from_iter((0..400).map(|nth| 1 + nth / 100)));
    }
    if rig.device == Device::NullGpu {
        assert!(
            rows.iter().all(|row| row[3].starts_with("s_load") && row[4].contains("sample.h:")),
            "{:?}",
            rows[0]
        );
    }
}
