//! `roctape record` as a launcher: a program and its parent notice no difference.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGRTMAX, SIGRTMIN, SIGTERM, SIGTSTP, SIGUSR1};

use crate::rig::{Loading, ROCTAPE, Rig, Run, assert_contains, state_of, wait_for};

const RECORD: [&str; 4] = [ROCTAPE, "record", "--quiet", "--"];

fn rig() -> Rig {
    Rig::standin("1.0.0")
}

fn program(rig: &Rig, name: &str) -> PathBuf {
    rig.build(&[], &format!("tests/recording/programs/{name}.c"), &["-lutil"])
}

fn shell<'a>(rig: &'a Rig, script: &str) -> Run<'a> {
    rig.command("sh").args(&["-c", script])
}

#[test]
fn exit_codes_and_fatal_signals_are_the_programs() {
    let rig = rig();
    for code in [0, 1, 2, 127, 130, 255] {
        shell(&rig, &format!("exit {code}")).loading(Loading::Record).exits(code);
    }
    for signal in [SIGKILL, SIGTERM, SIGHUP, SIGUSR1, libc::SIGSEGV, libc::SIGPIPE, SIGRTMIN() + 1] {
        let run = shell(&rig, &format!("ulimit -c 0; kill -{signal} $$")).loading(Loading::Record);
        assert_eq!(run.run().status.signal(), Some(signal));
    }
}

#[test]
fn each_signal_arrives_once_whether_sent_to_record_or_to_its_group() {
    let rig = rig();
    let signals: Vec<_> =
        (1..32).filter(|signal| ![SIGKILL, libc::SIGSTOP].contains(signal)).chain([SIGRTMIN()]).collect();
    let running = rig.command(program(&rig, "listener")).loading(Loading::Record).spawn();
    let mut expected = running.lines(1);
    let mut expect = |signal: i32| {
        expected.push(signal.to_string());
        assert_eq!(running.lines(expected.len()), expected);
    };
    for &signal in &signals {
        running.signal_group(signal);
        expect(signal);
    }
    // Signals are relayed in order, so this one follows any duplicate.
    running.signal(SIGRTMIN() + 1);
    expect(SIGRTMIN() + 1);
    for &signal in &signals {
        running.signal(signal);
        expect(signal);
    }
    running.signal(SIGRTMAX());
    assert_eq!(running.wait().stdout.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn quick_interrupts_of_the_group_are_not_multiplied() {
    let rig = rig();
    let running = rig.command(program(&rig, "listener")).loading(Loading::Record).spawn();
    running.lines(1);
    for sent in 1..=300 {
        running.signal_group(SIGINT);
        // No sleep, so that the next comes while `record` still deals with this one.
        let began = std::time::Instant::now();
        while running.stdout().lines().count() <= sent {
            assert!(began.elapsed().as_secs() < 60, "interrupt {sent} is lost");
        }
    }
    running.signal(SIGRTMAX());
    assert_eq!(running.wait().stdout.lines().count(), 1 + 300);
}

#[test]
fn a_queued_signal_keeps_its_value() {
    let rig = rig();
    let running = rig.command(program(&rig, "listener")).loading(Loading::Record).spawn();
    running.lines(1);
    let value = libc::sigval { sival_ptr: std::ptr::without_provenance_mut(42) };
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::sigqueue(running.child.id() as i32, SIGUSR1, value) };
    assert_eq!(running.lines(2)[1], format!("{SIGUSR1} with 42"));
}

#[test]
fn a_signal_to_the_parent_reaches_the_parent() {
    let rig = rig();
    let parent = shell(&rig, r#"trap 'echo told' USR1; "$@"; echo $?"#).arg("sh").args(&RECORD);
    assert_eq!(parent.args(&["sh", "-c", "kill -USR1 $PPID; sleep 0.3"]).succeeds().stdout, "told\n0\n");
    let parent = shell(&rig, r#"trap 'echo told' USR1; "$@"; echo $?"#).arg("sh").args(&RECORD);
    assert_eq!(parent.args(&["sh", "-c", "kill -USR1 $PPID"]).succeeds().stdout, "told\n0\n");
}

#[test]
fn keys_typed_at_a_terminal_arrive_once() {
    let rig = rig();
    let terminal = rig.command(program(&rig, "terminal")).args(&["\x03", "\x1c", "\x1a", "hello\n", "--"]);
    let printed = terminal.args(&RECORD).arg(program(&rig, "listener")).succeeds().stdout;
    assert_eq!(printed, format!("terminals 111\n{SIGINT}\n{SIGQUIT}\n{SIGTSTP}\nread hello\n"));
}

#[test]
fn record_stops_and_continues_with_the_program() {
    let rig = rig();
    let running = shell(&rig, "echo $$; exec sleep 600").loading(Loading::Record).spawn();
    let both = [running.lines(1).remove(0), running.child.id().to_string()];
    for to_group in [false, true, false] {
        for (signal, is_stopped) in [(SIGTSTP, true), (SIGCONT, false)] {
            if to_group {
                running.signal_group(signal)
            } else {
                running.signal(signal)
            }
            let has_obeyed = || both.iter().all(|pid| (state_of(pid) == 'T') == is_stopped);
            wait_for(|| has_obeyed().then_some(())).unwrap_or_else(|| panic!("signal {signal} is lost"));
        }
    }
    running.signal(SIGTERM);
    assert_eq!(running.wait().status.signal(), Some(SIGTERM));
}

#[test]
fn ignored_signals_masks_and_descriptors_are_inherited() {
    let rig = rig();
    for probe in [&["grep", "^Sig[BI]", "/proc/self/status"][..], &["ls", "/proc/self/fd"]] {
        for parent in [program(&rig, "heir"), "env".into()] {
            let recorded = rig.command(&parent).args(&RECORD).args(probe).succeeds().stdout;
            assert_eq!(recorded, rig.command(&parent).args(probe).succeeds().stdout);
        }
    }
}

#[test]
fn streams_pass_through_untouched() {
    let rig = rig();
    let pipeline = shell(&rig, r#"printf 'a\0b' | "$@" | tr '\0' -"#).arg("sh").args(&RECORD);
    let finished = pipeline.args(&["sh", "-c", "cat; echo oh >&2"]).succeeds();
    assert_eq!((&*finished.stdout, &*finished.stderr), ("a-b", "oh\n"));
}

#[test]
fn a_pipe_closes_when_the_program_closes_it() {
    let rig = rig();
    let pipeline = shell(&rig, r#""$@" | { cat; touch closed; }"#).arg("sh").args(&RECORD);
    pipeline.args(&["sh", "-c", "exec >&-; until [ -e closed ]; do sleep 0.01; done"]).succeeds();
}

#[test]
fn the_users_own_preload_stays_first() {
    let rig = rig();
    let run = shell(&rig, "echo $LD_PRELOAD; cat /proc/self/maps").env("LD_PRELOAD", "libresolv.so.2");
    let printed = run.loading(Loading::Record).succeeds().stdout;
    assert!(printed.starts_with("libresolv.so.2:"), "{printed}");
    assert_contains(&printed, "/libresolv");
}

#[test]
#[ignore = "needs the C compiler's AddressSanitizer"]
fn a_sanitized_program_runs_and_is_recorded() {
    let rig = rig();
    let flags = ["-fsanitize=address", "-l:librocprofiler-sdk-roctx.so.1"];
    let run = rig.command(rig.build_hip("samples/launches.c", &flags)).args(&["steps", "2"]);
    // The sample never destroys its stream. A leak of ours would change the exit status.
    rig.write("known-leaks", "leak:new_stream\n");
    let trace = run.env("LSAN_OPTIONS", "suppressions=known-leaks").loading(Loading::Record).trace();
    trace.rows("kernels").assert_tally("name", &[("scale", 6), ("reduce", 2)]);
}

#[test]
fn children_that_never_touch_the_gpu_leave_no_files() {
    let rig = rig();
    for loading in [Loading::Record, Loading::Preload] {
        let finished = shell(&rig, "ls | cat; (true); sh -c 'kill -9 $$'; true").loading(loading).succeeds();
        assert!(!finished.output.exists());
    }
}

#[test]
fn a_program_that_makes_its_own_group_keeps_the_terminal() {
    let rig = rig();
    let terminal = rig.command(program(&rig, "terminal")).args(&["hi\n", "--"]).args(&RECORD);
    let reader = ["timeout", "60", "sh", "-c", "echo ready; read line; printf 'got %s' $line"];
    assert_eq!(terminal.args(&reader).succeeds().stdout, "ready\ngot hi");
}

#[test]
fn a_pipe_ends_when_the_program_closes_it() {
    let rig = rig();
    // The program lives until the pipe's reader has seen its end.
    let script = "\"$@\" sh -c 'exec 3>&-; until [ -e ended ]; do sleep 0.01; done' 3>&1 >/dev/null | { cat; touch ended; }";
    shell(&rig, script).arg("sh").args(&RECORD).succeeds();
}

#[test]
fn a_lost_variable_does_not_lose_the_trace() {
    let rig = rig();
    let run = rig.command("env").args(&["-u", "ROCTAPE_INTERNAL_LIBRARY"]).arg(rig.sample("launches"));
    assert_eq!(run.args(&["steps", "1"]).loading(Loading::Record).trace().rows("kernels").len(), 4);
}
