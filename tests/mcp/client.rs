//! A client that speaks JSON-RPC itself. Any line that is not protocol fails the test.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    pub server: Child,
    lines: Receiver<String>,
    last_id: u64,
    /// The length of the last message, with its line end.
    pub last_bytes: usize,
    pub instructions: String,
}

pub fn server(home: &Path, flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.arg("mcp").args(flags.split_whitespace()).current_dir(home);
    command
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

impl Client {
    pub fn new(home: &Path, flags: &str) -> Self {
        Self::of(&mut server(home, flags))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut client = Self { server, lines, last_id: 0, last_bytes: 0, instructions: String::new() };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        client.instructions =
            client.request("initialize", hello)["result"]["instructions"].as_str().unwrap().into();
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).unwrap();
        self.last_bytes = line.len() + 1;
        let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string(),
        );
        self.last_id
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn cancel(&mut self, id: u64) {
        let notice =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
        self.send(&notice.to_string());
    }

    /// No other request may be answered meanwhile.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        let reply = std::iter::repeat_with(|| self.receive()).find(|it| !it["id"].is_null()).unwrap();
        assert_eq!(reply["id"], id);
        reply
    }

    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let mut reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(reply["error"].is_null(), "{reply}");
        let mut result = reply["result"].take();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            return Err(text);
        }
        assert!(serde_json::from_str::<Value>(&text).unwrap() == result["structuredContent"]);
        Ok(result["structuredContent"].take())
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap()
    }

    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, part: &str) -> String {
        let Err(message) = self.try_call(tool, arguments.clone()) else { panic!("{tool} took {arguments}") };
        assert!(message.contains(part), "{tool} {arguments}: {message}");
        message
    }

    /// Follows `nextOffset` to the end.
    pub fn all_rows(&mut self, tool: &str, mut arguments: Value) -> Vec<Value> {
        let mut rows = Vec::new();
        loop {
            let page = self.call(tool, arguments.clone());
            rows.extend_from_slice(page["rows"].as_array().unwrap());
            if page["nextOffset"].is_null() {
                assert_eq!(page["total"], rows.len());
                return rows;
            }
            arguments["offset"] = page["nextOffset"].clone();
        }
    }

    pub fn close(&mut self) -> ExitStatus {
        self.server.stdin = None;
        wait_until("the server exits", || self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = (self.server.kill(), self.server.wait());
    }
}
