//! What a death leaves, held against the account that `programs/witness.c` keeps of its own work.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use libc::{SIGABRT, SIGINT, SIGKILL, SIGSEGV, SIGTERM};

use crate::rig::{Dice, Loading, Process, Rig, Rows, Run, files_in, number, repeats, state_of, wait_for};

on_every_rig!(
    record_salvages_every_kind_of_death,
    a_bare_preload_loses_only_the_last_moments,
    soak_kills_at_random_moments,
    killing_record_kills_the_program_and_keeps_its_trace,
);
on_standin!(an_interrupt_ends_only_those_that_heed_it, an_exec_into_a_gpu_program_leaves_two_files);

const BOUND_NS: u64 = 250_000_000;
const MAX_STEPS: usize = 1 << 15;
/// The witness's END, and the wait status that it leads to.
const DEATHS: [(&str, i32); 7] = [
    ("9", SIGKILL),
    ("15", SIGTERM),
    ("2", SIGINT),
    ("abort", SIGABRT),
    ("segv", SIGSEGV),
    ("_exit", 9 << 8),
    ("exec", 0),
];
const CORE_DUMPED: i32 = 0x80;

/// How much of the account a trace must hold.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    Everything,
    /// The other threads run on, unrecorded, while `_exit` writes the file.
    UntilExit,
    AllButTheBound,
}

/// One word at a time, as the witness wrote it.
struct Account(Vec<u64>);

impl Account {
    fn read(rig: &Rig, name: &str) -> Self {
        let bytes = fs::read(rig.path(name)).unwrap();
        Self(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect())
    }

    /// Each thread's id, and when each of its steps had ended.
    fn threads(&self) -> impl Iterator<Item = (u64, &[u64])> {
        self.0[1..].chunks(2 + MAX_STEPS).map(|words| (words[0], &words[2..][..words[1] as usize]))
    }

    #[track_caller]
    fn assert_matches(&self, process: &Process, kept: Kept) {
        assert_eq!(process.rows("losses").len(), 0);
        let dying_ns = self.0[0];
        let last_ns = self.threads().map(|(_, ends)| ends[ends.len() - 1]).fold(dying_ns, u64::max);
        let due_ns = match kept {
            Kept::Everything => last_ns,
            Kept::UntilExit => dying_ns,
            Kept::AllButTheBound => last_ns - BOUND_NS,
        };
        if kept != Kept::AllButTheBound {
            assert_eq!(process.file.damage(), []);
        }
        for (thread, ends) in self.threads() {
            let ended_by = |time_ns| ends.partition_point(|&end_ns| end_ns <= time_ns);
            let assert_prefix = |what: &str, rows: &Rows, column: &str, due: usize| {
                let steps = rows.lines(column);
                let stray = steps.iter().enumerate().find(|(step, name)| **name != step.to_string());
                assert_eq!(stray, None, "a gap or a duplicate in {what}");
                let late_ns = ends.get(steps.len()).map(|end_ns| last_ns - end_ns);
                assert!(
                    (due..=ends.len() + 1).contains(&steps.len()),
                    "{} {what} of {}, with {due} due; the next ended {late_ns:?} ns before the death",
                    steps.len(),
                    ends.len()
                );
            };
            let own = |table| process.rows(table).with("thread", thread);
            assert_prefix("ranges", &own("ranges").with("cut_end", false), "name", ended_by(due_ns));
            let calls = own("calls").with("result", 0);
            for name in ["hipLaunchKernel", "hipStreamSynchronize"] {
                assert_prefix(name, &calls.named(name), "range", ended_by(due_ns));
            }
            // The runtime reports a kernel's end a little late, so the last may be known only as launched.
            let finished = own("kernels");
            assert!(finished.len() >= ended_by(due_ns.min(last_ns - BOUND_NS)), "kernels are missing");
            let mut kernels = finished.to_vec();
            if kept != Kept::AllButTheBound {
                kernels.extend(process.open_rows("kernels").with("thread", thread).iter().cloned());
            }
            kernels.sort_by_key(|kernel| number(kernel, "launch_ns"));
            let step_of =
                |kernel: &serde_json::Value| kernel["range"].as_str().unwrap().parse::<u64>().unwrap();
            assert!(kernels.is_sorted_by(|one, next| step_of(one) < step_of(next)), "a duplicate in kernels");
            for kernel in &kernels {
                assert_eq!(number(kernel, "grid_x"), step_of(kernel) % 64 + 1, "{kernel}");
            }
            // Ends are reported out of order, so there may be gaps; but only after all that is due.
            if kept == Kept::AllButTheBound {
                let gapless =
                    (0..).zip(&kernels).take_while(|(step, kernel)| step_of(kernel) == *step).count();
                kernels.truncate(gapless);
            }
            assert_prefix("kernels", &kernels.into_iter().collect(), "range", ended_by(due_ns));
        }
    }
}

/// A program of `programs/` that uses HIP and roctx.
pub fn gpu_program(rig: &Rig, name: &str) -> PathBuf {
    let roctx = if rig.is_standin() { "-l:librocprofiler-sdk-roctx.so.1" } else { "-lrocprofiler-sdk-roctx" };
    rig.build_hip(&format!("tests/recording/programs/{name}.c"), &[roctx])
}

fn witness<'a>(rig: &'a Rig, delay_ms: u64, end: &str) -> Run<'a> {
    rig.command(gpu_program(rig, "witness")).args(&["account", &delay_ms.to_string(), end])
}

/// What is in `/dev/shm` under our name. Other programs' files come and go meanwhile.
fn shared_memory() -> Vec<PathBuf> {
    let files = files_in("/dev/shm".as_ref()).into_iter();
    files.filter(|file| file.to_string_lossy().contains("roctape")).collect()
}

fn die(rig: &Rig, loading: Loading, delay_ms: u64, (end, status): (&str, i32)) {
    let (temporary, shared_before) = (rig.path("tmp"), shared_memory());
    fs::create_dir_all(&temporary).unwrap();
    let run = witness(rig, delay_ms, end).arg("true").env("TMPDIR", &temporary).loading(loading);
    let finished = run.run();
    assert_eq!(finished.status.into_raw() & !CORE_DUMPED, status, "{end} ended with {}", finished.status);
    let (kept, ending) = match (end, loading) {
        ("_exit", _) => (Kept::UntilExit, "abrupt"),
        (_, Loading::Record) => (Kept::Everything, "salvaged"),
        _ => (Kept::AllButTheBound, "unfinished"),
    };
    let trace = finished.trace();
    Account::read(rig, "account").assert_matches(trace.process(), kept);
    assert_eq!(trace.info().lines("ending complete"), [format!("{ending} false")]);
    assert_eq!(files_in(&trace.folder).len(), 1);
    assert_eq!((files_in(&temporary), shared_memory()), (vec![], shared_before));
    fs::remove_dir_all(&trace.folder).unwrap();
}

/// Each run on real ROCm costs a second, and the signals all take one path through the recorder.
fn deaths_on(rig: &Rig) -> impl Iterator<Item = (&'static str, i32)> {
    let is_thorough = rig.is_standin() && rig.sdk_version == "1.0.0" || repeats(0, 1) == 1;
    DEATHS.into_iter().filter(move |(end, _)| is_thorough || ["_exit", "segv"].contains(end))
}

fn record_salvages_every_kind_of_death(rig: &Rig) {
    deaths_on(rig).for_each(|death| die(rig, Loading::Record, 120, death));
}

fn a_bare_preload_loses_only_the_last_moments(rig: &Rig) {
    deaths_on(rig).for_each(|death| die(rig, Loading::Preload, 300, death));
}

fn soak_kills_at_random_moments(rig: &Rig) {
    let mut dice = Dice::seeded();
    for _ in 0..repeats(1, 100) {
        die(rig, Loading::Record, dice.roll(0..250), DEATHS[0]);
        die(rig, Loading::Preload, dice.roll(250..450), DEATHS[0]);
    }
}

fn killing_record_kills_the_program_and_keeps_its_trace(rig: &Rig) {
    let running = witness(rig, 300, "wait").loading(Loading::Record).spawn();
    let program = running.lines(1).remove(0);
    running.signal(SIGKILL);
    let finished = running.wait();
    let is_gone =
        || files_in(format!("/proc/{program}/task").as_ref()).len() <= 1 && state_of(&program) == 'Z';
    let began = std::time::Instant::now();
    wait_for(|| is_gone().then_some(())).expect("the program outlives record");
    assert!(began.elapsed().as_secs() < 60, "the program ended only by its own time limit");
    let trace = finished.trace();
    Account::read(rig, "account").assert_matches(trace.process(), Kept::AllButTheBound);
    assert_eq!(trace.info().lines("ending complete"), ["unfinished false"]);
}

fn an_interrupt_ends_only_those_that_heed_it(rig: &Rig) {
    let script = r#"trap '' INT
        WITNESS_IGNORES_INTERRUPT=1 "$0" deaf 0 wait & deaf=$!
        "$0" heeding 0 wait; heeding=$?
        sleep 0.1; kill -TERM $deaf; wait $deaf; echo "$heeding $?""#;
    let job = rig.command("sh").args(&["-c", script]).arg(gpu_program(rig, "witness"));
    let running = job.loading(Loading::Record).spawn();
    running.lines(2);
    running.signal_group(SIGINT);
    let finished = running.wait();
    assert_eq!((finished.status.code(), finished.stdout.lines().last()), (Some(0), Some("130 143")));
    let trace = finished.trace();
    trace.info().assert_tally("ending", &[("salvaged", 2)]);
    for name in ["deaf", "heeding"] {
        let is_it = |process: &&Process| process.property("command").unwrap().contains(name);
        Account::read(rig, name)
            .assert_matches(trace.processes.iter().find(is_it).unwrap(), Kept::Everything);
    }
}

fn an_exec_into_a_gpu_program_leaves_two_files(rig: &Rig) {
    let run = witness(rig, 0, "exec").arg(rig.sample("launches")).args(&["steps", "2"]);
    let trace = run.loading(Loading::Record).succeeds().trace();
    // `HOST-PID-2.roctape` sorts first.
    let [after, before] = &trace.processes[..] else { panic!("expected two files") };
    assert_eq!(before.pid(), after.pid());
    Account::read(rig, "account").assert_matches(before, Kept::Everything);
    after.rows("kernels").assert_tally("name", &[("scale", 6), ("reduce", 2)]);
    trace.info().assert_tally("ending", &[("salvaged", 1), ("finished", 1)]);
}
