//! What a client is told, and what a mistake costs.

use roctape_analyzer::reports::KINDS;
use serde_json::{Value, json};

use crate::client::{Client, server};
use crate::{command, home};

fn tools(client: &mut Client) -> Vec<Value> {
    client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn the_tools_describe_every_argument_and_say_which_only_read() {
    let home = home(1, 1);
    let mut client = Client::new(home.path(), "--allow-record");
    let all = tools(&mut client);
    let readers = all.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    let readers: Vec<_> = readers.map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(readers, ["open", "overview", "report", "annotate", "events", "sql", "diff", "status"]);
    assert!(readers.iter().all(|name| client.instructions.contains(&format!("`{name}`"))));
    for tool in &all {
        for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(schema["description"].as_str().unwrap().len() > 10, "{name} of {}", tool["name"]);
        }
    }
    let kinds: Value = KINDS.iter().map(|kind| kind.name).chain(["last", "compile"]).collect();
    assert_eq!(all[2]["inputSchema"]["properties"]["kind"]["enum"], kinds);
    assert_eq!(all[2]["inputSchema"]["required"], json!(["kind", "trace"]));
}

#[test]
fn every_report_of_the_demo_is_the_command_lines() {
    let home = tempfile::tempdir().unwrap();
    let run = home.path().join("run");
    assert!(command::run("demo -o", &run).status.success());
    let mut client = Client::new(home.path(), "");
    for kind in KINDS.iter().map(|kind| kind.name).filter(|&name| name != "calls") {
        let rows = client.all_rows("report", json!({"trace": "run", "kind": kind, "limit": 9}));
        assert_eq!(rows, command::json(&format!("report {kind}"), &run).rows, "{kind}");
    }
    let narrow = json!({"trace": ["run"], "kind": "kernels", "by": "origin", "since": "300ms", "gpu": 0, "range": "forward", "sort": "calls:asc"});
    let words = "report kernels --by origin --since 300ms --gpu 0 --range forward --sort calls:asc";
    assert_eq!(client.all_rows("report", narrow), command::json(words, &run).rows);
    assert_eq!(client.all_rows("open", json!({"trace": run})), command::json("info", &run).rows);
    assert_eq!(
        client.call("report", json!({"trace": "run", "kind": "last"}))["rows"][0]["state"],
        "finished"
    );

    let overview = client.call("overview", json!({"trace": "run"}));
    assert_eq!(overview["findings"]["rows"], json!(command::json("report findings", &run).rows));
    let kernels = command::json("report kernels", &run).rows;
    let figures = |report: &Value| crate::fixture::pick(report, "name calls total_ns");
    assert_eq!(figures(&overview["kernels"]), figures(&json!({"rows": kernels[..3]})));
    assert_eq!(overview["kernels"]["total"], kernels.len());
    assert!(overview["warnings"][0].as_str().unwrap().contains("simulated"));
}

#[test]
fn a_diff_has_the_command_lines_rows_and_its_gate() {
    let home = home(700, 2);
    let mut slower = crate::Recording::new(home.path(), 2);
    (0..2).for_each(|id| slower.symbol(id, &format!("k{id}")));
    slower.push_all((0..700).map(|i| crate::kernel(i % 2, i * 1000, 3 * (1 + i as i64 % 7))));
    let slower = slower.finish();
    let mut client = Client::new(home.path(), "");
    let asked = json!({"before": "run", "after": slower, "by": "kernel", "failOver": "5%", "limit": 1});
    let words = format!("diff --by kernel {}", home.path().join("run").display());
    let (rows, mut printed) = (client.all_rows("diff", asked.clone()), command::json(&words, &slower).rows);
    // The command line would fail the gate, so it was not given one.
    printed.iter_mut().zip(&rows).for_each(|(printed, row)| printed["fails"] = row["fails"].clone());
    assert_eq!((rows.len(), &rows), (3, &printed));
    assert_eq!(client.call("diff", asked)["gate"], "failed");
    let back = json!({"before": slower, "after": "run", "by": "kernel", "failOver": "5%"});
    assert_eq!(client.call("diff", back)["gate"], "passed");
}

#[test]
fn a_mistake_is_that_calls_error_and_names_the_argument() {
    let home = home(10, 2);
    let mut client = Client::new(home.path(), "");
    for (mistake, part) in [
        (json!({"kind": null}), "needs the argument `kind`"),
        (json!({"trace": []}), "needs the argument `trace`"),
        (json!({"trace": "gone"}), "/gone: No such file"),
        (json!({"trace": "--help"}), "/--help: No such file"),
        (json!({"classes": "/dev/stdin"}), "`classes`: /dev/stdin is a pipe"),
        (json!({"kind": "kernel"}), "for `kind`"),
        (json!({"format": "csv"}), "takes no argument `format`: it takes kind, trace"),
        (json!({"since": 5}), "for `since`: write a number and a unit"),
        (json!({"since": "2s", "until": "1s"}), "`until` must be later than `since`"),
        (json!({"limit": -1}), "`limit` is a whole number"),
        (json!({"offset": 1.5}), "for `offset`"),
        (json!({"name": "("}), "unclosed group"),
        (json!({"name": {}}), "`name` is a string"),
        (json!({"by": "colour"}), "takes `by` "),
        (json!({"step": "x"}), "takes no `step`"),
        (json!({"kind": "last", "sort": "name"}), "takes no `sort`"),
        (json!({"sort": "size"}), "no column `size`"),
        (json!({"columns": ["size"]}), "`columns`: there is no `size`"),
    ] {
        let mut arguments = json!({"trace": "run", "kind": "kernels"});
        arguments.as_object_mut().unwrap().extend(mistake.as_object().unwrap().clone());
        let message = client.refuses("report", arguments, part);
        assert!(!message.replace("/--help", "").contains("--"), "{message}");
    }
    client.refuses(
        "diff",
        json!({"before": "run", "after": "run", "failOver": "5"}),
        "for `failOver`: write a",
    );
    assert_eq!(client.request("tools/call", json!({"name": "profile"}))["error"]["code"], -32602);
    client.send("this is not JSON");
    assert_eq!(client.call("open", json!({"trace": "run"}))["rows"][0]["kernels"], 10);
    assert!(client.close().success());
}

#[test]
fn a_panic_costs_one_call() {
    let home = home(10, 2);
    let mut command = server(home.path(), "");
    let mut client =
        Client::of(command.env("ROCTAPE_INTERNAL_PANIC", "overview").stderr(std::process::Stdio::null()));
    // More often than there are turns.
    for _ in 0..5 {
        client.refuses("overview", json!({"trace": "run"}), "a bug in roctape");
    }
    assert_eq!(client.call("open", json!({"trace": "run"}))["total"], 1);
}

#[test]
fn without_a_client_it_exits_in_silence() {
    let output = server(".".as_ref(), "").output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len(), output.stderr.len()), (Some(0), 0, 0));
}

#[test]
fn the_timeline_tool_draws_the_command_lines_picture() {
    let home = home(10, 2);
    let mut client = Client::new(home.path(), "--allow-write out");
    let reply = client.call("timeline", json!({"trace": "run", "output": "out/a.svg"}));
    let picture = std::fs::read_to_string(home.path().join("out/a.svg")).unwrap();
    assert_eq!(json!([reply["events"], reply["bytes"]]), json!([10, picture.len()]));
    assert!(picture.contains("<svg") && picture.contains("k1") && !picture.contains("<script"));
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.args(["timeline", "run", "-o", "b.svg"]).current_dir(home.path());
    assert!(command.output().unwrap().status.success());
    assert_eq!(picture, std::fs::read_to_string(home.path().join("b.svg")).unwrap());
}
