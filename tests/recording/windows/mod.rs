//! Windows, and the control socket. The program is `programs/server.c`.

mod clients;
mod ctl;
mod exactness;
mod kept;
mod planned;

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::rig::{Finished, Loading, Rig, Rows, Run, Running, number, wait_for};

fn program(rig: &Rig) -> PathBuf {
    let roctx = if rig.is_standin() { "-l:librocprofiler-sdk-roctx.so.1" } else { "-lrocprofiler-sdk-roctx" };
    rig.build_hip("tests/recording/programs/server.c", &[roctx])
}

/// Both are words that spaces separate.
fn record<'a>(rig: &'a Rig, options: &str, arguments: &str) -> Run<'a> {
    let run = rig.command(program(rig)).args(&words(arguments)).loading(Loading::Record);
    words(options).into_iter().fold(run, Run::option)
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

fn rows_of(finished: &Finished) -> Rows {
    let printed: Value = serde_json::from_str(&finished.stdout).unwrap();
    printed["rows"].as_array().unwrap().iter().cloned().collect()
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A program that runs until it is finished here.
struct Server<'a> {
    rig: &'a Rig,
    running: Running<'a>,
}

impl<'a> Server<'a> {
    fn start(rig: &'a Rig, run: Run<'a>) -> Self {
        let running = run.spawn();
        running.lines(1);
        Self { rig, running }
    }

    /// Addresses the process that the test started, which is usually `roctape record`.
    fn command(&self, request: &str) -> Run<'a> {
        self.rig.roctape(&["ctl", &self.running.child.id().to_string()]).args(&words(request))
    }

    #[track_caller]
    fn ctl(&self, request: &str) -> Rows {
        rows_of(&self.command(request).arg("--format=json").succeeds())
    }

    fn status_when(&self, is_so: impl Fn(&Value) -> bool) -> Rows {
        wait_for(|| Some(self.ctl("status")).filter(|rows| rows.iter().all(&is_so)))
            .expect("it never came to that")
    }

    /// Opens a window, and closes it once every process has recorded something in it.
    fn window(&self, flags: &str) -> Rows {
        let started = self.ctl(&format!("start {flags}"));
        let before = |row: &Value| number(&started.with("pid", row["pid"].clone()).one(), "events");
        self.status_when(|row| number(row, "events") > before(row) + 20);
        self.ctl("stop")
    }

    fn finish(self) -> Finished<'a> {
        self.rig.write("stop", "");
        let finished = self.running.wait();
        assert!(finished.status.success(), "it ended with {}", finished.status);
        std::fs::remove_file(self.rig.path("stop")).unwrap();
        finished
    }
}
