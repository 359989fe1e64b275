//! Work that is cancelled stops, and leaves nothing.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::client::{Client, wait_until};
use crate::{home, names_in};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";

#[test]
fn endless_queries_tell_of_their_progress_and_give_up_their_turns() {
    let home = home(10, 2);
    let mut client = Client::new(home.path(), "");
    let arguments = json!({"trace": "run", "query": ENDLESS});
    let watched = json!({"name": "sql", "arguments": arguments, "_meta": {"progressToken": "mine"}});
    let mut ids = vec![client.begin("tools/call", watched)];
    let [first, second] = [(); 2].map(|()| client.receive()["params"].take());
    assert_eq!(first["progressToken"], "mine");
    assert!(first["progress"].as_f64().unwrap() < second["progress"].as_f64().unwrap());
    // With these, four calls have all the turns and one waits. The next gets a turn only if they stop.
    ids.extend([(); 4].map(|()| client.begin_call("sql", arguments.clone())));
    client.request("ping", json!({}));
    ids.into_iter().for_each(|id| client.cancel(id));
    assert_eq!(client.call("open", json!({"trace": "run"}))["total"], 1);
    let threads = format!("/proc/{}/task", client.server.id());
    let is_running = |thread: &String| {
        std::fs::read_to_string(format!("{threads}/{thread}/status")).is_ok_and(|it| it.contains("State:\tR"))
    };
    wait_until("no thread runs", || !names_in(&threads).iter().any(is_running));
}

#[test]
fn an_unfinished_export_is_removed_on_cancellation_and_on_a_signal() {
    let home = home(300_000, 2);
    let (mut client, out) = (Client::new(home.path(), "--allow-write out"), home.path().join("out"));
    let begin = |client: &mut Client, format: &str| {
        let id = client.begin_call("export", json!({"trace": "run", "to": format, "output": "out/new"}));
        wait_until("there is a draft", || !names_in(&out).is_empty());
        id
    };
    for format in ["rocpd", "csv"] {
        let id = begin(&mut client, format);
        client.cancel(id);
        wait_until("the draft is gone", || names_in(&out).iter().all(|name| name == "new"));
        assert!(names_in(&out).is_empty());
    }
    begin(&mut client, "rocpd");
    kill_process(Pid::from_child(&client.server), Signal::TERM).unwrap();
    // Closing its input first would race the signal.
    wait_until("the server has ended", || client.server.try_wait().unwrap().is_some());
    assert_eq!(client.close().signal(), Some(libc::SIGTERM));
    assert!(names_in(&out).is_empty());
}
