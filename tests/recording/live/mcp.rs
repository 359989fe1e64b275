#[path = "../../mcp/client.rs"]
#[allow(dead_code)]
mod client;

use serde_json::{Value, json};

use self::client::{Client, server, wait_until};
use super::{Stepper, program, recorded, rows};
use crate::rig::{CHECKOUT, Device, Rig, number};

on_every_rig!(an_agent_takes_a_window_and_a_snapshot_of_its_server);

fn connect(rig: &Rig, flags: &str) -> Client {
    let mut command = server(&rig.path(""), flags);
    command.env("HOME", rig.path("home")).env("ROCM_PATH", &rig.prefix);
    Client::of(command.env("STANDIN_SDK_VERSION", &rig.sdk_version))
}

fn an_agent_takes_a_window_and_a_snapshot_of_its_server(rig: &Rig) {
    let mut client = connect(rig, "--allow-write out --allow-record");
    let null_gpu = (rig.device == Device::NullGpu).then(|| format!("{CHECKOUT}/tests/null-gpu/run").into());
    let command = Vec::from_iter(null_gpu.into_iter().chain([program(rig)]));
    let started = client
        .call("record", json!({"command": command, "background": true, "options": {"start-paused": true}}));
    let (pid, trace) = (json!({"pid": started["pid"]}), &started["trace"]);
    wait_until("it has used the GPU", || client.try_call("status", pid.clone()).is_ok());
    let window =
        json!({"pid": pid["pid"], "duration": "1h", "noTrace": ["hip"], "kernelIncludeRegex": "reduce"});
    let opened = rows(&client.call("start_window", window)).one();
    assert!(opened["window"] == 1 && number(&opened, "remaining_ns") > 3_000_000_000_000, "{opened}");
    client.refuses("start_window", pid.clone(), "window 1 is open");
    client.refuses("start_window", json!({"pid": pid["pid"], "duration": "soon"}), "`duration`");
    let mut events = || number(&rows(&client.call("status", pid.clone())).one(), "events");
    wait_until("it has recorded", || events() > 20);
    assert_eq!(rows(&client.call("stop_window", pid.clone())).lines("state window_open"), ["paused false"]);

    let snapshot = rows(&client.call("snapshot", pid.clone())).one()["snapshot"].clone();
    for trace in [trace, &snapshot] {
        let kernels = client.call("report", json!({"trace": trace, "kind": "kernels", "window": 1}));
        assert_eq!(rows(&kernels).lines("name"), ["reduce(float*, int)"]);
    }
    client.call("end_program", pid.clone());
    client.refuses("status", pid, "has ended");
}

#[test]
fn other_processes_and_their_folders_need_the_users_leave() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &["--start-paused"]));
    let pid = json!({"pid": stepper.pid});
    let reply = connect(rig, "").request("tools/call", json!({"name": "status", "arguments": pid}));
    assert!(reply["error"]["message"].as_str().unwrap().contains("--allow-control"));
    let mut client = connect(rig, "--allow-record --allow-write .");
    for tool in ["status", "start_window", "stop_window", "snapshot"] {
        client.refuses(tool, pid.clone(), "--allow-control");
    }
    assert_eq!(stepper.status()["window"], Value::Null);

    let mut client = connect(rig, "--allow-control --allow-write elsewhere");
    assert_eq!(rows(&client.call("start_window", pid.clone())).lines("state"), ["recording"]);
    client.refuses("snapshot", pid.clone(), "writes only inside");
    assert!(!rig.path("run/snapshots").exists());
    connect(rig, "--allow-control --allow-write run").call("snapshot", pid);
    assert!(rig.path("run/snapshots").exists());
    stepper.finish();
}
