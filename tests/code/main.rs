//! `report pc`, `annotate` and their flame graphs, through the real command.

#[path = "../import/support.rs"]
#[allow(dead_code)]
mod command;
mod compiled;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
mod imported;
mod listing;
mod samples;
mod thread_traces;

use std::path::Path;
use std::process::Command;

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::timeline::insights::{Question, answer};
use roctape_collector::format::tables::PcSample;
use serde_json::Value;

use crate::fixture::{GPU_0, Recording};

/// `words` are separated by spaces, and paths in them start at `home`.
fn roctape(home: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.args(words.split(' ')).current_dir(home).env("COLUMNS", "120");
    command
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn parsed(command: &mut Command) -> Value {
    serde_json::from_str(&printed(command.arg("--format=json"))).unwrap()
}

fn json(home: &Path, words: &str) -> Value {
    parsed(&mut roctape(home, words))
}

fn refusal(home: &Path, words: &str) -> String {
    let output = roctape(home, words).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A flame graph's frames, each indented by its depth and followed by its value.
fn flame(trace: &Path, id: &str) -> Vec<String> {
    let graph =
        answer(&Trace::open(&[trace]).unwrap(), Window::ALL, &Question::Flame { id: id.into() }).unwrap();
    let line = |frame: &Value| {
        let [depth, name, value] = [0, 1, 2].map(|at| frame[at].as_f64().unwrap() as usize);
        format!("{}{} = {value}", " ".repeat(depth), graph["names"][name]["name"].as_str().unwrap())
    };
    graph["frames"].as_array().unwrap().iter().map(line).collect()
}

/// A sample with all of 64 lanes that carries its own text, as an imported one does.
fn sample(recording: &mut Recording, symbol: u64, offset: u64, instruction: &str, source: &str) -> PcSample {
    let (instruction, source) =
        (recording.text(instruction), recording.text(source).filter(|_| !source.is_empty()));
    let (symbol, offset) = (Some(symbol), Some(offset));
    PcSample {
        symbol,
        device: GPU_0,
        offset,
        exec_mask: u64::MAX,
        instruction,
        source,
        ..PcSample::default()
    }
}
