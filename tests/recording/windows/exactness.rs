//! A window holds exactly the kernels that were enqueued between its edges. The truth is the
//! program's own: it reads the clock before and after each launch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::Path;

use roctape_analyzer::model::Trace;
use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use super::{Server, program, record, rows_of};
use crate::rig::{Rig, files_in, number, repeats};

on_every_rig!(soak_windows_hold_exactly_their_kernels, soak_scheduled_windows_are_exact_at_full_speed);

const GRIDS: usize = 1024;

/// By thread, when each launch began and ended.
fn launches(rig: &Rig) -> BTreeMap<u64, Vec<Range<u64>>> {
    let read = |path: &Path| {
        let thread = path.file_name()?.to_str()?.strip_prefix("launches-")?.parse().ok()?;
        let words: Vec<_> =
            fs::read(path).ok()?.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        Some((thread, words.chunks(2).map(|times| times[0]..times[1]).collect()))
    };
    files_in(&rig.path("")).iter().filter_map(|path| read(path)).collect()
}

/// Returns each window's number of kernels.
fn assert_exact(rig: &Rig, folder: &Path) -> BTreeMap<u64, u64> {
    let (launches, trace) = (launches(rig), Trace::open(&[folder]).unwrap());
    assert_eq!(launches.len(), 2);
    let windows = &trace.processes()[0].windows;
    assert!(windows.is_sorted_by(|earlier, later| earlier.during.end <= later.during.start));
    let window_at = |time_ns| {
        let next = windows.get(windows.partition_point(|window| window.during.end <= time_ns));
        next.filter(|window| window.during.contains(&time_ns)).map(|window| window.number)
    };

    let mut kernels = Vec::new();
    trace.scan(Kernel::TABLE).all_columns().for_each(|batch| kernels.extend(batch.rows::<Kernel>())).unwrap();
    let mut counts: BTreeMap<_, _> = windows.iter().map(|window| (window.number, 0)).collect();
    let mut recorded = BTreeSet::new();
    for kernel in kernels {
        let (thread, launch_ns) = (kernel.thread.unwrap(), kernel.launch_ns.unwrap());
        let window = window_at(launch_ns).unwrap_or_else(|| panic!("it is in no window: {kernel:?}"));
        *counts.get_mut(&window).unwrap() += 1;
        // The runtime has kernels of its own, which have workgroups.
        if kernel.workgroup_x == Some(1) {
            let count = launches[&thread].partition_point(|launch| launch.end < launch_ns);
            assert!(launches[&thread][count].start <= launch_ns, "it was enqueued in no launch: {kernel:?}");
            assert_eq!(kernel.grid_x, Some((1 + count % GRIDS) as u64));
            assert!(recorded.insert((thread, count)), "it is there twice: {kernel:?}");
        }
    }

    let (mut outside, mut at_edges) = (0, 0);
    for (&thread, launches) in &launches {
        for (count, launch) in launches.iter().enumerate() {
            match (window_at(launch.start), window_at(launch.end)) {
                (Some(began), Some(ended)) if began == ended => {
                    assert!(
                        recorded.contains(&(thread, count)),
                        "window {began} lacks the launch at {launch:?}"
                    )
                }
                (None, None) => outside += 1,
                _ => at_edges += 1,
            }
        }
    }
    println!(
        "{} windows, {} kernels, {outside} launches outside and {at_edges} across an edge",
        windows.len(),
        recorded.len()
    );
    assert!(outside > 0 && !recorded.is_empty());
    trace.verify().unwrap();
    assert_eq!(trace.processes()[0].warnings(), [""; 0]);
    counts
}

fn soak_windows_hold_exactly_their_kernels(rig: &Rig) {
    let count = repeats(25, 200);
    let server = Server::start(rig, record(rig, "--start-paused", "busy 100"));
    for window in 1..=count {
        assert_eq!(
            server.ctl("start").lines("state window window_open"),
            [format!("recording {window} true")]
        );
        assert_eq!(
            server.ctl("stop").lines("state window unfinished_kernels"),
            [format!("paused {window} 0")]
        );
    }
    let finished = server.finish();
    let counts = assert_exact(rig, &finished.output);
    assert!(counts.keys().copied().eq(1..=count as u64));

    let report =
        |words: &[&str]| rows_of(&rig.roctape(words).arg(&finished.output).arg("--format=json").succeeds());
    let listed = report(&["report", "windows"]);
    assert_eq!(counts, listed.iter().map(|row| (number(row, "window"), number(row, "kernels"))).collect());
    let (fullest, &kernels) = counts.iter().max_by_key(|&(_, kernels)| kernels).unwrap();
    let chosen = report(&["report", "kernels", "--window", &fullest.to_string()]);
    assert_eq!(chosen.iter().map(|row| number(row, "calls")).sum::<u64>(), kernels);

    let unrecorded = Server::start(rig, rig.command(program(rig)).arg("busy")).finish();
    assert_eq!(finished.stdout, unrecorded.stdout);
}

/// Without a rest, nearly every edge falls inside a launch.
fn soak_scheduled_windows_are_exact_at_full_speed(rig: &Rig) {
    let count = repeats(200, 2000) as u64;
    let server = Server::start(rig, record(rig, "--delay=1ms --duration=1ms --repeat=0", "busy 0"));
    let first = server.status_when(|row| !row["window"].is_null());
    server.status_when(|row| {
        number(row, "window") > number(&first[0], "window") + count && number(row, "events") > 1000
    });
    assert_exact(rig, &server.finish().output);
}
