//! A signal ends the command, and nothing of its work is left.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::{pipe_in, roctape, trace};

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(name).collect();
    names.sort();
    names
}

/// Whatever the test's own runner ignores, the command starts with this action for a signal.
fn start(mut command: Command, signal: Signal, action: libc::sighandler_t) -> Child {
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal.as_raw(), action))) };
    command.stderr(Stdio::piped()).spawn().unwrap()
}

fn assert_dies_by(child: Child, signal: Signal) {
    kill_process(Pid::from_child(&child), signal).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.signal(), &*String::from_utf8_lossy(&output.stderr)),
        (Some(signal.as_raw()), "")
    );
}

/// Signals the command once it has made a file.
fn assert_leaves_nothing(folder: &Path, words: &str, signal: Signal) {
    let before = names(folder);
    let mut child = start(roctape(folder, words), signal, libc::SIG_DFL);
    while names(folder) == before {
        assert!(child.try_wait().unwrap().is_none(), "{words} ended by itself");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert_dies_by(child, signal);
    assert_eq!(names(folder), before, "{words}");
}

#[test]
fn an_unfinished_output_is_removed_and_the_old_one_stays() {
    let folder = trace(1_000_000);
    fs::write(folder.path().join("old"), "old").unwrap();
    for (words, signal) in [
        ("export 1.roctape --to chrome -o old --force", Signal::INT),
        ("export 1.roctape --to rocpd -o new", Signal::TERM),
        ("export 1.roctape --to parquet -o new", Signal::INT),
        ("export 1.roctape --to csv -o new", Signal::HUP),
        ("timeline 1.roctape -o new", Signal::TERM),
    ] {
        assert_leaves_nothing(folder.path(), words, signal);
    }
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"old");
}

#[test]
fn a_decompressed_copy_is_removed() {
    let folder = tempfile::tempdir().unwrap();
    let member = |content: &[u8]| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(content).and_then(|()| gzip.finish()).unwrap()
    };
    let ours = member(&fs::read(trace(10).path().join("1.roctape")).unwrap());
    fs::write(folder.path().join("big.gz"), [ours, member(&[0; 1 << 20]).repeat(250)].concat()).unwrap();
    assert_leaves_nothing(folder.path(), "report kernels big.gz", Signal::INT);
}

#[test]
fn work_that_is_stuck_in_a_pipe_is_cleared_away_too() {
    let folder = trace(5000);
    let pipe = pipe_in(&folder);
    let child = start(roctape(&folder, "export 1.roctape --to rocpd -o pipe"), Signal::TERM, libc::SIG_DFL);
    let mut reader = File::open(pipe).unwrap();
    reader.read_exact(&mut [0]).unwrap();
    assert_eq!(names(folder.path()).len(), 3);
    assert_dies_by(child, Signal::TERM);
    assert_eq!(names(folder.path()), ["1.roctape", "pipe"]);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = trace(5000);
    let pipe = pipe_in(&folder);
    let child = start(roctape(&folder, "export 1.roctape --to chrome -o pipe"), Signal::HUP, libc::SIG_IGN);
    let mut reader = File::open(pipe).unwrap();
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    reader.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
}
