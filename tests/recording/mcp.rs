//! Recording through `roctape mcp`.

use serde_json::{Value, json};

use crate::rig::{ROCTAPE, Rig};

on_every_rig!(an_agent_records_a_program_and_reads_its_kernels);

/// Sends each line of `requests` once the one before has been answered.
const CLIENT: &str = r#": > replies; sent=0
while read -r line; do
  printf '%s\n' "$line"; sent=$((sent + 1))
  until [ "$(wc -l < replies)" -ge $sent ]; do sleep 0.02; done
done < requests | "$0" mcp --allow-write 'out%p' --allow-record >> replies"#;

fn an_agent_records_a_program_and_reads_its_kernels(rig: &Rig) {
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let program = rig.install(rig.sample("launches"), "launches");
    let record = json!({"command": [program, "kernels", "40"], "options": {"no-trace": "copies"}});
    let trace = "out%p/roctape-launches";
    let request = |(id, (method, params))| {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    };
    let requests = [
        ("initialize", hello),
        ("tools/call", json!({"name": "record", "arguments": record})),
        ("tools/call", json!({"name": "open", "arguments": {"trace": trace}})),
    ];
    rig.write("requests", &(0..).zip(requests).map(request).collect::<String>());
    rig.command("sh").args(&["-c", CLIENT, ROCTAPE]).succeeds();
    let content = |line| serde_json::from_str::<Value>(line).unwrap()["result"]["structuredContent"].take();
    let text = std::fs::read_to_string(rig.path("replies")).unwrap();
    let replies: Vec<_> = text.lines().map(content).collect();
    let (recorded, process) = (&replies[1], &replies[2]["rows"][0]);
    assert_eq!(recorded["trace"], json!(rig.path(trace).canonicalize().unwrap()), "{text}");
    assert_eq!((&recorded["exitCode"], &recorded["pid"]), (&json!(0), &process["pid"]));
    assert_eq!(json!([process["whole"], process["kernels"], process["copies"]]), json!([true, 40, null]));
}
