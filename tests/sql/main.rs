//! `roctape sql`, on traces whose answers are known.

#[path = "../import/support.rs"]
#[allow(dead_code)]
mod command;
mod documented;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
mod mistakes;
mod plans;
mod results;
#[path = "../export/sample.rs"]
#[allow(dead_code)]
mod sample;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn sql(trace: impl AsRef<Path>, query: &str, flags: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.arg("sql").arg(trace.as_ref()).args(flags.split_whitespace()).arg(query).output().unwrap()
}

fn printed(trace: impl AsRef<Path>, query: &str, flags: &str) -> String {
    let output = sql(trace, query, flags);
    assert!(output.status.success(), "{query}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn json(trace: impl AsRef<Path>, query: &str, flags: &str) -> Value {
    serde_json::from_str(&printed(trace, query, &format!("--format json {flags}"))).unwrap()
}

/// The lines of CSV after the header.
fn lines(trace: impl AsRef<Path>, query: &str, flags: &str) -> Vec<String> {
    printed(trace, query, &format!("--format csv {flags}")).lines().skip(1).map(String::from).collect()
}
