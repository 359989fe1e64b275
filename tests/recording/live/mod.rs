//! What works on a program while it runs: `top`, the reports, `record --pid` and the MCP server's live tools.
//! The program is `programs/stepper.c`.

mod attach;
mod growing;
mod mcp;
mod top;

use std::path::PathBuf;

use serde_json::Value;

use crate::rig::{Loading, Rig, Rows, Run, Running, number, wait_for};

const REDUCE_NS: u64 = 2_000_000;

fn program(rig: &Rig) -> PathBuf {
    let roctx = if rig.is_standin() { "-l:librocprofiler-sdk-roctx.so.1" } else { "-lrocprofiler-sdk-roctx" };
    rig.build_hip("tests/recording/programs/stepper.c", &[roctx])
}

/// Into the folder `run`.
fn recorded<'a>(rig: &'a Rig, options: &[&str]) -> Run<'a> {
    options.iter().fold(rig.command(program(rig)).loading(Loading::Record).output("run"), Run::option)
}

/// Spaces separate the words.
fn roctape<'a>(rig: &'a Rig, words: &str) -> Run<'a> {
    rig.roctape(&Vec::from_iter(words.split_whitespace()))
}

#[track_caller]
fn json(rig: &Rig, words: &str) -> Value {
    serde_json::from_str(&roctape(rig, words).arg("--format=json").succeeds().stdout).unwrap()
}

fn rows(table: &Value) -> Rows {
    table["rows"].as_array().unwrap().iter().cloned().collect()
}

struct Stepper<'a> {
    rig: &'a Rig,
    running: Running<'a>,
    pid: u32,
}

impl<'a> Stepper<'a> {
    fn start(rig: &'a Rig, run: Run<'a>) -> Self {
        let running = run.spawn();
        let pid = running.lines(1)[0].strip_prefix("ready ").unwrap().parse().unwrap();
        Self { rig, running, pid }
    }

    fn status(&self) -> Value {
        rows(&json(self.rig, &format!("ctl {} status", self.pid))).one()
    }

    /// Until it has recorded some dozens of steps more.
    fn wait_for_steps(&self) {
        let enough = number(&self.status(), "events") + 300;
        wait_for(|| (number(&self.status(), "events") > enough).then_some(())).unwrap();
    }

    fn finish(self) {
        self.rig.write("stop", "");
        let finished = self.running.wait();
        assert!(finished.status.success() && finished.stdout.ends_with("done\n"), "{}", finished.status);
        std::fs::remove_file(self.rig.path("stop")).unwrap();
    }
}
