//! Runs the command, and decodes the data in its page with the system's base64 and gzip.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

use crate::recording::{Recording, recorded};

pub fn timeline(trace: &Path, output: &Path, options: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.arg("timeline").arg(trace).arg("-o").arg(output).args(options).output().unwrap()
}

pub fn page_of(options: &[&str], record: impl FnOnce(&mut Recording)) -> Page {
    Page::of(recorded(record).path(), options)
}

#[derive(Debug, PartialEq)]
pub struct Shape {
    pub start: u64,
    pub end: u64,
    pub events: u64,
    pub busy: u64,
    pub kind: String,
    pub name: String,
    /// `label: value`.
    pub fields: Vec<String>,
    /// The call that launched it, by its position in [`Page::shapes`].
    pub launch: Option<usize>,
}

/// Its time, and its least, greatest and last value.
pub type Sample = (u64, [f64; 3]);

type Bytes<'a> = std::slice::Iter<'a, u8>;

pub struct Page {
    pub html: String,
    pub stderr: String,
    pub outline: Value,
    pub tracks: Vec<Vec<Shape>>,
    pub counters: Vec<Vec<Sample>>,
}

impl Page {
    pub fn of(trace: &Path, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        let output = timeline(trace, &path, options);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{stderr}");
        let html = fs::read_to_string(path).unwrap();
        let data = unpack(&html);
        let (head, body) = data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap() + 1);
        let head: Value = serde_json::from_slice(head).unwrap();
        let mut bytes = body.iter();
        let texts = Vec::from_iter((0..head["texts"].as_u64().unwrap()).map(|_| read_text(&mut bytes)));
        let tracks =
            numbers(&head["tracks"]).map(|shapes| read_track(shapes, &head, &texts, &mut bytes)).collect();
        let counters = numbers(&head["counters"]).map(|samples| read_counter(samples, &mut bytes)).collect();
        assert_eq!(bytes.len(), 0);
        Self { html, stderr, outline: head["outline"].clone(), tracks, counters }
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.tracks.iter().flatten()
    }

    pub fn warnings(&self) -> Vec<&str> {
        list(&self.outline["warnings"]).iter().map(text).collect()
    }

    /// The page as text: groups, their lanes, and a line for each track.
    pub fn drawing(&self) -> Vec<String> {
        let tracks = |prefix: &'static str, tracks| {
            numbers(tracks).map(move |track| {
                let shapes =
                    self.tracks[track].iter().map(|it| format!("{} {}..{}", it.name, it.start, it.end));
                format!("{prefix}{}", Vec::from_iter(shapes).join(", "))
            })
        };
        let mut lines = Vec::new();
        for group in list(&self.outline["groups"]) {
            lines.push(text(&group["name"]).to_owned());
            lines.extend(tracks("  shaded: ", &group["pauses"]));
            for lane in list(&group["lanes"]) {
                lines.push(format!("  {} | {}", text(&lane["name"]), text(&lane["detail"])));
                lines.extend(tracks("    ", &lane["tracks"]).chain(tracks("    shaded: ", &lane["pauses"])));
            }
        }
        lines
    }
}

fn unpack(html: &str) -> Vec<u8> {
    let (_, first) = html.split_once(r#"<script id="trace" type="application/octet-stream">"#).unwrap();
    let mut file = tempfile::tempfile().unwrap();
    for block in first.split(r#"<script class="more-trace" type="application/octet-stream">"#) {
        file.write_all(block.split_once('<').unwrap().0.trim().as_bytes()).unwrap();
    }
    file.rewind().unwrap();
    let output = Command::new("sh").args(["-c", "base64 -d | gzip -d"]).stdin(file).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

fn read_number(bytes: &mut Bytes) -> u64 {
    let length = bytes.as_slice().iter().position(|&byte| byte < 0x80).unwrap() + 1;
    (0..length).map(|place| u64::from(bytes.next().unwrap() & 0x7f) << (7 * place)).sum()
}

fn read_text(bytes: &mut Bytes) -> String {
    let length = read_number(bytes) as usize;
    let (text, rest) = bytes.as_slice().split_at(length);
    *bytes = rest.iter();
    str::from_utf8(text).unwrap().into()
}

fn read_counter(samples: usize, bytes: &mut Bytes) -> Vec<Sample> {
    let value = |bytes: &mut Bytes| match read_number(bytes) {
        0 => f64::from_le_bytes(std::array::from_fn(|_| *bytes.next().unwrap())),
        whole => (whole - 1) as f64,
    };
    let mut time = 0;
    let read_sample = |_| {
        time += read_number(bytes);
        let (is_merged, last) = (read_number(bytes) == 1, value(bytes));
        (time, if is_merged { [value(bytes), value(bytes), last] } else { [last; 3] })
    };
    (0..samples).map(read_sample).collect()
}

fn read_track(shapes: usize, head: &Value, texts: &[String], bytes: &mut Bytes) -> Vec<Shape> {
    let mut next = || read_number(bytes);
    let text_of = |number: u64| texts[number as usize].clone();
    let (mut end, mut last_launch) = (0, 0);
    let read_shape = |_| {
        let start = end + next();
        end = start + next();
        let events = next();
        let busy = if events > 1 { next() } else { end - start };
        let kind = &head["kinds"][next() as usize];
        let name = text_of(next());
        let is_launched = events == 1 && matches!(text(&kind["style"]), "kernel" | "copy");
        let launch = is_launched.then(&mut next).and_then(|word| word.checked_sub(1)).map(|step| {
            last_launch += if step % 2 == 0 { step as i64 / 2 } else { -(step as i64 + 1) / 2 };
            last_launch as usize
        });
        let is_written = |field: &&Value| events == 1 || field["format"] == "signature";
        let known = list(&kind["fields"]).iter().filter(is_written).filter_map(|field| {
            let value = next().checked_sub(1)?;
            let is_text = matches!(text(&field["format"]), "text" | "signature");
            Some(format!(
                "{}: {}",
                text(&field["label"]),
                if is_text { text_of(value) } else { value.to_string() }
            ))
        });
        Shape {
            start,
            end,
            events,
            busy,
            kind: text(&kind["name"]).into(),
            name,
            fields: known.collect(),
            launch,
        }
    };
    (0..shapes).map(read_shape).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn numbers(value: &Value) -> impl Iterator<Item = usize> {
    list(value).iter().map(|number| number.as_u64().unwrap() as usize)
}
