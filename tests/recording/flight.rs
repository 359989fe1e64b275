//! `--keep`: pieces, their bounds, and deaths among them. The programs are in `programs/flight.c`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use roctape_collector::flight::paths::split_later_piece;
use serde_json::Value;

use crate::deaths::gpu_program;
use crate::rig::{
    Dice, Loading, Rig, Rows, Run, Trace, assert_contains, files_in, number, repeats, wait_for,
};

on_every_rig!(
    a_run_of_a_hundred_times_the_size_stays_within_it,
    each_piece_opens_alone_and_together_they_are_the_run,
    soak_kills_among_rotations,
);
on_standin!(the_asked_time_is_kept, a_missing_piece_is_no_idle_time, bad_options_are_refused);

const KEEP_BYTES: u64 = 1_000_000;

pub fn flight<'a>(rig: &'a Rig, arguments: &[&str]) -> Run<'a> {
    rig.command(gpu_program(rig, "flight")).args(arguments).loading(Loading::Record)
}

/// A command's rows, and its warnings as one text.
pub fn json(rig: &Rig, command: &[&str], trace: &Path, more: &[&str]) -> (Rows, String) {
    let printed = rig.roctape(command).arg(trace).args(more).arg("--format=json").succeeds().stdout;
    let all: Value = serde_json::from_str(&printed).unwrap();
    let warnings: Vec<_> =
        all["warnings"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
    (all["rows"].as_array().unwrap().iter().cloned().collect(), warnings.join("\n"))
}

pub fn sql(rig: &Rig, trace: &Path, query: &str) -> Rows {
    json(rig, &["sql"], trace, &[query]).0
}

/// The numbers of the first and the last step, of which none between is missing or repeated.
#[track_caller]
pub fn steps_in(rig: &Rig, trace: &Path) -> (u64, u64) {
    let query = "SELECT min(n) AS first, max(n) AS last, count(*) AS every, count(DISTINCT n) AS different
        FROM (SELECT CAST(substr(name, 6) AS INTEGER) AS n FROM ranges WHERE name LIKE 'step %' AND NOT cut_end)";
    let row = sql(rig, trace, query).one();
    let [first, last, every, different] =
        ["first", "last", "every", "different"].map(|key| number(&row, key));
    assert_eq!([every, different], [last - first + 1; 2], "{row}");
    (first, last)
}

/// Newest first.
fn pieces_in(folder: &Path) -> Vec<(u64, PathBuf)> {
    let files = files_in(folder).into_iter().filter(|file| file.extension().is_some());
    let mut pieces: Vec<_> =
        files.map(|file| (split_later_piece(&file).map_or(1, |(_, nth)| nth), file)).collect();
    pieces.sort_by(|one, other| other.cmp(one));
    pieces
}

/// Pieces go oldest first and only the newest grows, so measured in this order they were all there at once.
fn size_of(folder: &Path) -> u64 {
    pieces_in(folder).iter().map_while(|(_, file)| Some(file.metadata().ok()?.len())).sum()
}

fn a_run_of_a_hundred_times_the_size_stays_within_it(rig: &Rig) {
    let mut running = flight(rig, &["bulk", "12500"]).option("--keep=1MB").spawn();
    let (mut largest, folder) = (0, running.output.clone());
    std::thread::scope(|scope| {
        // Meanwhile a reader finds one process and no gap, however fast the pieces go.
        scope.spawn(|| {
            wait_for(|| pieces_in(&folder).first().filter(|(nth, _)| *nth > 10).map(drop)).unwrap();
            for _ in 0..3 {
                steps_in(rig, &folder);
            }
        });
        wait_for(|| {
            largest = largest.max(size_of(&folder));
            running.child.try_wait().unwrap()
        });
    });
    let finished = running.wait();
    assert!(finished.status.success());
    assert!((KEEP_BYTES / 2..=KEEP_BYTES).contains(&largest), "{largest}");
    assert_contains(&finished.stderr, "events in the last ");
    assert_contains(&finished.stderr, "complete: no event was dropped");

    let (first, last) = steps_in(rig, &folder);
    assert!(last == 12_499 && (60..125).contains(&(last - first)), "{first} to {last}");
    let (info, warnings) = json(rig, &["info"], &folder, &[]);
    assert_eq!(
        info.lines("whole ending keep lacks_beginning launches_without_kernels"),
        ["true finished 1MB true 0"]
    );
    assert_eq!(number(&info[0], "pieces"), pieces_in(&folder).len() as u64);
    assert_contains(&warnings, "--keep 1MB lets earlier events go");

    // What was open at the cut begins with the trace, and does not stretch it back to the run's start.
    let all = sql(rig, &folder, "SELECT start_ns, cut_start FROM ranges WHERE name = 'all'");
    assert_eq!(all.lines("start_ns"), ["0"]);
    assert!(all[0]["cut_start"] == 1 || all[0]["cut_start"] == true);
    assert_eq!(sql(rig, &folder, "SELECT start_ns FROM pauses").lines("start_ns"), ["0"]);
    assert_eq!(json(rig, &["report", "memory"], &folder, &["--by=leak"]).0.len(), 0);
}

fn each_piece_opens_alone_and_together_they_are_the_run(rig: &Rig) {
    let folder = flight(rig, &["bulk", "200"]).option("--keep=3MB").succeeds().output;
    let mut pieces = Trace::open(rig, &folder).processes;
    pieces.sort_by_key(|piece| piece.property("piece").unwrap().parse::<u64>().unwrap());
    assert!(pieces.len() >= 3);
    let (mut ranges, mut kernels) = (Vec::new(), Vec::new());
    for (nth, piece) in pieces.iter().enumerate() {
        let is_last = nth + 1 == pieces.len();
        assert_eq!(piece.file.damage(), []);
        assert_eq!(piece.rows("endings").lines("outcome"), [if is_last { "finished" } else { "continued" }]);
        assert_eq!((piece.pid(), piece.rows("devices")), (pieces[0].pid(), pieces[0].rows("devices")));
        assert!(!piece.rows("anchors").is_empty());
        for row in piece.rows("calls").iter().chain(piece.rows("kernels").iter()) {
            assert!(row["name"].is_string(), "{row}");
            assert!(!piece.rows("labels").with("id", row["thread"].clone()).is_empty(), "{row}");
        }
        for symbol in piece.rows("symbols").iter() {
            piece.rows("code_objects").with("id", symbol["code_object"].clone()).one();
        }
        // A kernel that no longer runs is not named again. Its end may be reported a piece late.
        if nth == 0 || is_last {
            assert_eq!(piece.rows("symbols").lines("name").concat().contains("reduce"), nth == 0);
        }
        ranges.extend(piece.rows("ranges").lines("name cut_start cut_end"));
        kernels.extend(piece.rows("kernels").named("scale").lines("range grid_x"));
    }
    assert_eq!(pieces[1].open_rows("pauses").len(), 1);
    assert_eq!(pieces[1].open_rows("ranges").named("all").len(), 1);
    assert_eq!(json(rig, &["info"], pieces[1].file.path(), &[]).0.lines("whole ending"), ["true continued"]);

    let sorted = |mut lines: Vec<String>| {
        lines.sort();
        lines
    };
    let steps = (0..200).map(|step| format!("all/step {step} false false"));
    assert_eq!(sorted(ranges), sorted(steps.chain(["all false false".into()]).collect()));
    assert_eq!(
        sorted(kernels),
        sorted((0..200).map(|step| format!("all/step {step} {}", step % 64 + 1)).collect())
    );
    let (info, _) = json(rig, &["info"], &folder, &[]);
    assert_eq!(info.lines("whole lacks_beginning ranges marks pauses"), ["true false 201 200 1"]);
}

/// A piece ends every sixteen steps, and every other one makes a snapshot.
fn die(rig: &Rig, loading: Loading, delay_us: u64) {
    let run = flight(rig, &["die", &delay_us.to_string()]).loading(loading).env("ROCTAPE_KEEP", "1MB");
    let finished = run.env("ROCTAPE_SNAPSHOT_WHEN", "step>1ns").env("ROCTAPE_MAX_SNAPSHOTS", "200").run();
    assert_eq!(finished.status.signal(), Some(libc::SIGKILL));
    let (folder, is_rescued) = (&finished.output, loading == Loading::Record);
    assert!(size_of(folder) <= KEEP_BYTES);
    let done = u64::from_ne_bytes(fs::read(rig.path("steps")).unwrap().try_into().unwrap());
    let info = json(rig, &["info"], folder, &[]).0;
    let last = (number(&info.one(), "events") > 0 && info[0]["ranges"].as_u64() > Some(0))
        .then(|| steps_in(rig, folder).1);
    if is_rescued {
        assert!(last == Some(done - 1) || last == Some(done), "step {last:?} of {done}");
        assert_eq!(info.lines("ending damaged_segments dropped"), ["salvaged 0 0"]);
        let trace = finished.trace();
        let newest =
            trace.processes.iter().find(|piece| piece.file.path() == pieces_in(folder)[0].1).unwrap();
        let mut kernels = newest.open_rows("kernels").to_vec();
        kernels.extend(trace.processes.iter().flat_map(|piece| piece.rows("kernels").to_vec()));
        let kernels: Rows = kernels.into_iter().collect();
        assert_eq!((kernels.named("reduce").len(), kernels.with("name", Value::Null).len()), (1, 0));
        assert_eq!(kernels.tally("id").len(), kernels.len());
        assert_eq!(files_in(&folder.join("snapshots")).len() as u64, number(&info[0], "snapshots"));
    }
    let number_of = |snapshot: &PathBuf| snapshot.extension()?.to_str()?.parse::<u64>().ok();
    if let Some(snapshot) = files_in(&folder.join("snapshots"))
        .into_iter()
        .filter(|it| number_of(it).is_some())
        .max_by_key(number_of)
    {
        assert_eq!(json(rig, &["info"], &snapshot, &[]).0.lines("whole ending"), ["true continued"]);
        steps_in(rig, &snapshot);
    }
    fs::remove_dir_all(folder).unwrap();
}

fn soak_kills_among_rotations(rig: &Rig) {
    let mut dice = Dice::seeded();
    for round in 0..repeats(2, 100) {
        die(rig, Loading::Record, dice.roll(0..60_000));
        if round % 4 == 0 {
            die(rig, Loading::Preload, dice.roll(50_000..100_000));
        }
    }
}

fn the_asked_time_is_kept(rig: &Rig) {
    let running = flight(rig, &["serve"]).option("--keep=1s").spawn();
    wait_for(|| pieces_in(&running.output).last().filter(|(nth, _)| *nth > 2).map(drop))
        .expect("no piece goes");
    rig.write("stop", "");
    let folder = running.wait().output;
    let pieces = Trace::open(rig, &folder).processes;
    let began_ns =
        pieces.iter().map(|piece| piece.property("piece_start_ns").unwrap().parse::<u64>().unwrap()).min();
    let ended_ns = pieces.iter().map(|piece| number(&piece.rows("endings").one(), "time_ns")).max();
    assert!(ended_ns.unwrap() - began_ns.unwrap() >= 1_000_000_000 && pieces.len() <= 10);
    assert!(steps_in(rig, &folder).0 > 0);
}

fn a_missing_piece_is_no_idle_time(rig: &Rig) {
    let folder = flight(rig, &["bulk", "200"]).option("--keep=3MB").succeeds().output;
    let pieces = pieces_in(&folder);
    fs::remove_file(&pieces[pieces.len() - 2].1).unwrap();
    assert_contains(&json(rig, &["info"], &folder, &[]).1, "left out 1 earlier piece");
    let (first, last) = steps_in(rig, &folder);
    assert!(first > 0 && last == 199);
}

fn bad_options_are_refused(rig: &Rig) {
    for (options, cause) in [
        (&["--keep=30"][..], "neither a time, such as 30s, nor a size"),
        (&["--keep=10kB"], "the least that can be kept is 1s or 1MB"),
        (&["--keep=1s", "--keep=2s"], "two limits of one kind"),
        (&["--snapshot-when=step"], "in quotes"),
        (&["--snapshot-when=step>50"], "a number and a unit"),
        (&["--max-snapshots=-1"], "not a count"),
        (&["--keep=1s", "--kernel-trace"], "do not go with --keep"),
    ] {
        let refused = rig.roctape(&["record"]).args(options).args(&["--", "echo", "ran"]).exits(2);
        assert_contains(&refused.stderr, cause);
        assert_eq!(refused.stdout, "");
    }
}
