//! Many processes and threads: forks under load, early exits, and ranks that share a folder.

use std::fs;

use crate::deaths::gpu_program;
use crate::rig::{Dice, Loading, Rig, Run, Trace, assert_contains, files_in, number, repeats};

on_every_rig!(soak_forks_under_load, soak_exits_with_kernels_in_flight, short_lived_threads_reuse_rings);

fn soak_forks_under_load(rig: &Rig) {
    let (language, libraries): (&[&str], _) = if rig.is_standin() {
        (&["-Isamples/standin/include"], ["-l:libamdhip64.so.6", "-l:librocprofiler-sdk-roctx.so.1"])
    } else {
        (&["-x", "c", "-D__HIP_PLATFORM_AMD__"], ["-lamdhip64", "-lrocprofiler-sdk-roctx"])
    };
    let program = rig.build(language, "tests/recording/programs/forks.c", &libraries);
    let forks = repeats(20, 1000);
    for loading in [Loading::Record, Loading::Preload] {
        let finished = rig.command(&program).arg(forks.to_string()).loading(loading).succeeds();
        let ranges = finished.stdout.trim().parse().unwrap();
        let trace = finished.trace();
        trace.info().assert_tally("ending", &[("finished", 1), ("abrupt", forks / 4)]);
        for process in &trace.processes {
            assert_eq!((process.file.damage(), process.rows("losses").len()), (vec![], 0));
            if process.rows("marks").is_empty() {
                process.rows("ranges").assert_tally("name", &[("load", ranges)]);
                assert_eq!(process.rows("calls").named("hipMemsetAsync").len(), ranges);
            } else {
                assert_eq!(process.rows("marks").lines("name thread"), [format!("child {}", process.pid())]);
                assert_eq!(process.rows("calls").len() + process.rows("ranges").len(), 0);
            }
        }
    }
}

fn soak_exits_with_kernels_in_flight(rig: &Rig) {
    let (program, mut dice) = (gpu_program(rig, "leavers"), Dice::seeded());
    for loading in [Loading::Record, Loading::Preload].repeat(repeats(1, 100)) {
        let launched = dice.roll(1..60) as usize;
        let run = rig.command(&program).args(&["kernels", &launched.to_string()]);
        let trace = run.loading(loading).exits(5).trace();
        trace.assert_whole();
        assert_eq!(trace.rows("kernels").len() + trace.process().open_rows("kernels").len(), launched);
        fs::remove_dir_all(&trace.folder).unwrap();
    }
}

/// Three times as many threads as there are rings.
fn short_lived_threads_reuse_rings(rig: &Rig) {
    let run = rig.command(gpu_program(rig, "leavers")).args(&["threads", "3000"]);
    let trace = run.loading(Loading::Record).trace();
    let ranges = trace.rows("ranges");
    assert_eq!((ranges.len(), ranges.tally("name").len()), (3000, 3000));
    assert_eq!(trace.rows("calls").named("hipGetDevice").tally("range thread"), ranges.tally("name thread"));
}

/// The rank and size variables of mpirun (Open MPI, then MPICH), srun and torchrun.
const LAUNCHERS: [[&str; 2]; 4] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
    ["RANK", "WORLD_SIZE"],
];

#[derive(Clone, Copy)]
struct Job<'a> {
    rig: &'a Rig,
    variables: [&'a str; 2],
    ranks: u64,
    has_record_per_rank: bool,
}

impl<'a> Job<'a> {
    /// Rank N makes N + 1 steps. The job fails if any rank does.
    fn record(self, options: &str) -> Run<'a> {
        let Self { variables: [rank, size], ranks, .. } = self;
        let record = format!("\"$0\" record {options} --");
        let (around, each) = if self.has_record_per_rank { ("", &*record) } else { (&*record, "") };
        let launcher = format!(
            r#"for rank in $(seq 0 {last}); do
                   {rank}=$rank {size}={ranks} {each} "$1" steps $((rank + 1)) & all="$all $!"
               done
               for one in $all; do wait $one || status=$?; done; exit ${{status:-0}}"#,
            last = ranks - 1
        );
        let run = self.rig.command("sh").args(&["-c", &format!(r#"{around} sh -c "$2" "$0" "$1""#)]);
        run.arg(crate::rig::ROCTAPE).arg(self.rig.sample("launches")).arg(launcher)
    }

    #[track_caller]
    fn assert_merged(self, folders: &[impl AsRef<std::ffi::OsStr>]) {
        let rows = |command: &[&str]| -> crate::rig::Rows {
            let printed = self.rig.roctape(command).args(folders).arg("--format=json").succeeds().stdout;
            let report: serde_json::Value = serde_json::from_str(&printed).unwrap();
            report["rows"].as_array().unwrap().iter().cloned().collect()
        };
        let mut processes = rows(&["info"]).lines("rank kernels complete");
        processes.sort();
        let expected: Vec<_> =
            (0..self.ranks).map(|rank| format!("{rank} {} true", 4 * (rank + 1))).collect();
        assert_eq!(processes, expected);
        let scale = rows(&["report", "kernels"]).named("void scale<float>(float*)").one();
        assert_eq!(number(&scale, "calls"), 3 * (1..=self.ranks).sum::<u64>());
    }
}

#[test]
fn ranks_share_a_folder_and_a_second_run_needs_force() {
    for (variables, has_record_per_rank) in LAUNCHERS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let rig = &Rig::standin("1.0.0");
        let job = Job { rig, variables, ranks: 6, has_record_per_rank };
        assert_eq!(job.record("-o out").succeeds().stderr.matches("See more with").count(), 1);
        assert_contains(&job.record("-o out").exits(2).stderr, "--force");
        job.assert_merged(&["out"]);
        let smaller = Job { ranks: 3, ..job };
        smaller.record("-o out --force").succeeds();
        smaller.assert_merged(&["out"]);
    }
}

#[test]
fn a_second_run_of_a_job_gets_the_next_default_folder() {
    let job =
        Job { rig: &Rig::standin("1.0.0"), variables: LAUNCHERS[2], ranks: 4, has_record_per_rank: true };
    for folder in ["roctape-launches", "roctape-launches-2"] {
        job.record("").succeeds();
        job.assert_merged(&[folder]);
    }
}

#[test]
fn force_replaces_the_folder_of_every_rank() {
    for has_record_per_rank in [false, true] {
        let rig = &Rig::standin("1.0.0");
        let job = Job { rig, variables: LAUNCHERS[0], ranks: 4, has_record_per_rank };
        assert_contains(&job.record("-o out/rank%r").succeeds().stderr, "roctape report out/rank*");
        job.record("-o out/rank%r").exits(2);
        let smaller = Job { ranks: 3, ..job };
        smaller.record("-o out/rank%r --force").succeeds();
        smaller.assert_merged(&files_in(&rig.path("out")));
    }
}

#[test]
fn names_hold_the_host_the_rank_and_the_process() {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for has_record_per_rank in [false, true] {
        let rig = &Rig::standin("1.0.0");
        let job = Job { rig, variables: LAUNCHERS[3], ranks: 3, has_record_per_rank };
        job.record("-o out/%h.%r.%p").succeeds();
        let folders = files_in(&rig.path("out"));
        job.assert_merged(&folders);
        for (rank, folder) in folders.iter().enumerate() {
            let pid = Trace::open(rig, folder).process().pid();
            assert_eq!(*folder, rig.path(format!("out/{}.{rank}.{pid}", host.trim())));
        }
    }
}

on_every_rig!(missing_ranks_and_mixed_jobs_are_warned_of);

fn missing_ranks_and_mixed_jobs_are_warned_of(rig: &Rig) {
    for (rank, job) in [("0", "11"), ("2", "12")] {
        let task = rig.record("launches", &["steps", "1"]).output("out");
        task.env("RANK", rank).env("WORLD_SIZE", "4").env("SLURM_JOB_ID", job).succeeds();
    }
    let printed = rig.roctape(&["report", "kernels", "out"]).succeeds().stdout;
    assert_contains(&printed, "the trace lacks 2 of the job's 4 ranks: 1, 3");
    assert_contains(&printed, "the trace mixes several jobs: 11, 12");
}
