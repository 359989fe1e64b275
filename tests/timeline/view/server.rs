//! The command and its guards, on a server that each test starts.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::probe::unpack;
use crate::recording::*;

struct Server {
    child: Child,
    url: String,
    port: u16,
    /// The token between slashes.
    base: String,
}

struct Response {
    status: u16,
    /// In lower case.
    headers: String,
    body: String,
}

fn view(trace: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.arg("view").arg(trace).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let (mut child, mut url) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        let (port, token) =
            url.trim().strip_prefix("http://127.0.0.1:").expect(&url).split_once('/').unwrap();
        Self { child, port: port.parse().unwrap(), base: format!("/{token}"), url: url.trim().into() }
    }

    fn send(&self, method: &str, path: &str, headers: &str, body: &str) -> Response {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        let length = body.len();
        let request = format!(
            "{method} {path} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), headers: head.to_lowercase(), body: body.into() }
    }

    fn ask(&self, question: &str) -> Response {
        self.send("POST", &format!("{}ask", self.base), "Host: localhost\r\n", question)
    }

    fn reply(&self, question: &Value) -> Value {
        serde_json::from_str(&self.ask(&question.to_string()).body).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn three_kernels() -> TempDir {
    recorded(|trace| [0, 100, 200].into_iter().for_each(|start| trace.push(kernel(start, 50))))
}

#[test]
fn only_the_token_opens_it_and_each_run_has_its_own() {
    let folder = three_kernels();
    let [server, other] = [(); 2].map(|()| Server::start(&mut view(folder.path())));
    assert_eq!(server.base.len(), 34);
    let get = |path: &str| server.send("GET", path, "Host: localhost\r\n", "");
    for path in ["/", "/ask", &other.base, &server.base[..32], &format!("{}g/", &server.base[..32])] {
        let refused = get(path);
        assert_eq!(refused.status, 403, "{path}");
        assert!(refused.body.contains("token") && !refused.headers.contains(&server.base[1..33]));
    }
    let statuses =
        [&server.base[..33], &server.base, &format!("{}ask", server.base), &format!("{}more", server.base)];
    assert_eq!(statuses.map(|path| get(path).status), [307, 200, 405, 404]);

    let page = get(&server.base);
    assert!(page.body.contains("connect-src 'self'") && !page.body.contains("@TRACE@"));
    for header in [
        "cache-control: no-store",
        "referrer-policy: no-referrer",
        "x-content-type-options: nosniff",
        "content-security-policy: default-src 'none'; script-src 'sha256-",
        "connect-src 'self'; frame-ancestors 'none'",
    ] {
        assert!(page.headers.contains(header), "{header} is not in {}", page.headers);
    }
}

#[test]
fn only_loopback_names_and_its_own_page_may_ask() {
    let folder = three_kernels();
    let server = Server::start(&mut view(folder.path()));
    for (headers, status) in [
        ("Host: 127.0.0.1:9999\r\n", 200),
        ("Host: [::1]:80\r\n", 200),
        ("Host: LocalHost:8080\r\nOrigin: http://localhost:8080\r\n", 200),
        ("", 403),
        ("Host: site.example\r\n", 403),
        ("Host: localhost.site.example:80\r\n", 403),
        ("Host: localhost:80@site.example\r\n", 403),
        ("Host: localhost\r\nHost: site.example\r\n", 403),
        ("Host: localhost\r\nOrigin: http://site.example\r\n", 403),
        ("Host: localhost:8080\r\nOrigin: http://localhost:8081\r\n", 403),
        ("Host: localhost\r\nOrigin: null\r\n", 403),
    ] {
        let response = server.send("POST", &format!("{}ask", server.base), headers, r#"{"ask": "outline"}"#);
        assert_eq!((response.status, response.body.contains("train")), (status, status == 200), "{headers}");
        assert!(!response.headers.contains("access-control"));
    }
    // The kernel lists a socket by its address: 127.0.0.1, not that of all interfaces.
    assert!(
        fs::read_to_string("/proc/net/tcp")
            .unwrap()
            .contains(&format!("0100007F:{:04X} 00000000:0000", server.port))
    );
}

#[test]
fn a_bad_question_gets_its_cause_and_the_next_one_its_answer() {
    let folder = three_kernels();
    let server = Server::start(view(folder.path()).args(["--since", "60ns"]));
    let shapes = |track: u64, pixel: f64| json!({"ask": "shapes", "tracks": [track], "startNs": -5, "endNs": 1e3, "pixelNs": pixel});
    let details =
        json!({"ask": "details", "track": 0, "id": 1u64 << 50, "startNs": 0, "endNs": 0, "events": 1});
    for (question, status, cause) in [
        ("{".into(), 400, "this is no question"),
        (" ".repeat((1 << 20) + 1), 413, "at most 1048576 bytes"),
        (shapes(7, 1.0).to_string(), 400, "there is no track 7"),
        (shapes(0, 0.0).to_string(), 400, "must be positive"),
        (shapes(0, 1e-9).to_string(), 400, "the limit is 200000"),
        (details.to_string(), 400, "has no event"),
    ] {
        let response = server.ask(&question);
        assert!(response.status == status && response.body.contains(cause), "{cause}: {}", response.body);
    }
    let found = unpack(&server.reply(&shapes(0, 0.5)));
    assert_eq!(Vec::from_iter(found.iter().map(|shape| shape.start)), [100, 200]);
    let table =
        server.reply(&json!({"ask": "insight", "question": {"about": "kernels"}, "stretch": [0, 160]}));
    assert_eq!(table["rows"][0]["name"], "scale");
}

#[test]
fn it_serves_another_tools_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("7_kernel_trace.csv");
    let rows = [
        "Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp",
        "KERNEL_DISPATCH,1,1,7,1,1,load,1,10000,13000",
        "KERNEL_DISPATCH,1,1,7,2,2,save,2,20000,23000\n",
    ];
    fs::write(&path, rows.join("\n")).unwrap();
    let server = Server::start(&mut view(&path));
    let found = server.reply(&json!({"ask": "search", "text": "SAVE", "backward": false}));
    assert_eq!(unpack(&found["shape"]).first().map(|shape| (shape.start, shape.end)), Some((10_000, 13_000)));
}

#[test]
fn a_port_that_is_taken_and_a_missing_trace_are_refused() {
    let (folder, taken) = (three_kernels(), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    let outputs =
        [view(folder.path()).args(["--port", &port]).output(), view(&folder.path().join("none")).output()];
    for (output, cause) in outputs.map(Result::unwrap).iter().zip(["cannot listen on port", "does not exist"])
    {
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

#[test]
fn it_opens_a_browser_when_asked_and_ends_on_a_signal() {
    let (folder, own) = (three_kernels(), tempfile::tempdir().unwrap());
    let browser = own.path().join("browser");
    fs::write(&browser, "#!/bin/sh\necho \"opened $1\" >&2\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let mut server = Server::start(view(folder.path()).arg("--open").env("BROWSER", &browser));
    let mut lines = BufReader::new(server.child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains(&format!("ssh -N -L {0}:127.0.0.1:{0} ", server.port))));
    assert_eq!(lines.next(), Some(format!("opened {}", server.url)));
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert_eq!(server.child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(lines.next(), None);
}

#[test]
#[ignore = "needs Chromium and Node"]
fn the_served_page_works_in_chromium() {
    let mut servers = Vec::new();
    crate::browser::drive("view.test.js", |folder| {
        let server = Server::start(&mut view(folder));
        let url = server.url.clone();
        servers.push(server);
        url
    });
}
