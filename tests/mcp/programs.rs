//! `record` as a keeper of programs. `tests/recording/mcp.rs` records GPU work through it.

use std::path::Path;

use serde_json::{Value, json};

use crate::client::{Client, wait_until};
use crate::names_in;

const FLAGS: &str = "--allow-write out --allow-record";
/// It leaves the pids of itself and of a child.
const SLEEPER: [&str; 3] = ["sh", "-c", "sleep 1000 & echo $$ $! > new && mv new pids; wait"];

fn pids(home: &Path) -> Vec<u64> {
    wait_until("the program runs", || home.join("pids").exists());
    let text = std::fs::read_to_string(home.join("pids")).unwrap();
    std::fs::remove_file(home.join("pids")).unwrap();
    text.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

fn wait_for_end(pids: &[u64]) {
    let lives = |pid: &u64| {
        std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| !it.contains("State:\tZ"))
    };
    wait_until("the program and its child are gone", || !pids.iter().any(lives));
}

fn ending(reply: &Value) -> Value {
    json!([reply["state"], reply["exitCode"], reply["signal"]])
}

#[test]
fn a_programs_streams_stay_off_the_protocol() {
    let home = tempfile::tempdir().unwrap();
    let mut client = Client::new(home.path(), FLAGS);
    let script = "cat; seq 100000; echo \"$A in ${PWD##*/} with $ROCTAPE_NO_TRACE\" >&2; exit 3";
    let options = json!({"no-trace": ["hip", "copies"], "args": false});
    let reply = client.call(
        "record",
        json!({"command": ["sh", "-c", script], "env": {"A": "b"}, "cwd": "out", "options": options}),
    );
    assert_eq!((ending(&reply), &reply["trace"]), (json!(["exited", 3, null]), &Value::Null));
    let tail = reply["outputTail"].as_str().unwrap();
    assert!(
        tail.len() == 8192
            && tail.contains("100000\nb in out with hip,copies\nroctape: nothing was recorded"),
        "{tail}"
    );
    client.refuses("record", json!({"command": ["./gone"]}), "cannot run ./gone");
    client.refuses(
        "record",
        json!({"command": ["true"], "options": {"intercept": "x"}}),
        "neither table nor callback",
    );
    assert!(names_in(home.path().join("out")).is_empty());
}

#[test]
fn the_time_limit_and_cancellation_end_a_program_with_its_children() {
    let home = tempfile::tempdir().unwrap();
    let mut client = Client::new(home.path(), FLAGS);
    let reply = client.call("record", json!({"command": ["sleep", "1000"], "timeoutSeconds": 1}));
    assert_eq!(ending(&reply), json!(["timed out", null, libc::SIGTERM]));

    let id = client.begin_call("record", json!({"command": SLEEPER}));
    let running = pids(home.path());
    client.cancel(id);
    wait_for_end(&running);
    wait_until("the folder is gone", || names_in(home.path().join("out")).is_empty());
}

#[test]
fn a_background_program_runs_until_it_is_ended_or_the_server_is() {
    let home = tempfile::tempdir().unwrap();
    let mut client = Client::new(home.path(), FLAGS);
    let started = client.call("record", json!({"command": SLEEPER, "background": true}));
    let running = pids(home.path());
    assert_eq!((&started["state"], &started["pid"]), (&json!("running"), &json!(running[0])));
    client.refuses("end_program", json!({"pid": running[1]}), "started no program");
    assert_eq!(
        ending(&client.call("end_program", json!({"pid": running[0]}))),
        json!(["ended", null, libc::SIGTERM])
    );
    wait_for_end(&running);

    let short = client.call("record", json!({"command": ["false"], "background": true}));
    let reply = client.call("end_program", json!({"pid": short["pid"], "waitSeconds": 1000}));
    assert_eq!(ending(&reply), json!(["exited", 1, null]));

    client.call("record", json!({"command": SLEEPER, "background": true}));
    let running = pids(home.path());
    assert!(client.close().success());
    wait_for_end(&running);
}
