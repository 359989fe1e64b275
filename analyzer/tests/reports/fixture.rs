//! Builds traces, and reads reports back as their JSON.

use std::fs::File;
use std::path::{Path, PathBuf};

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::table::{Format, Report, Screen};
use roctape_collector::format::tables::*;
use roctape_collector::format::{Row, TextId, TraceWriter};
use serde_json::Value;

pub const CPU: Option<u64> = Some(0);
pub const GPU_0: Option<u64> = Some(1);
pub const GPU_1: Option<u64> = Some(2);
pub const PIPE: Screen = Screen { width: 120, is_terminal: false, styled: false };
pub const DEFAULT_SOURCES: &[Domain] = &[Domain::Hip, Domain::Markers, Domain::Kernels, Domain::Copies];

/// One process's file.
pub struct Recording {
    pub path: PathBuf,
    pub writer: TraceWriter<File>,
}

impl Recording {
    pub fn new(folder: impl AsRef<Path>, pid: u64) -> Self {
        Self::tracing(folder, pid, DEFAULT_SOURCES)
    }

    pub fn tracing(folder: impl AsRef<Path>, pid: u64, sources: &[Domain]) -> Self {
        let path = folder.as_ref().join(format!("{pid}.roctape"));
        let mut this = Self { writer: TraceWriter::new(File::create(&path).unwrap()), path };
        this.property(key::PID, &pid.to_string());
        this.property(key::PROGRAM, "train");
        this.property(key::HOST, "node1");
        for &domain in sources {
            this.push(Source { domain: Some(domain), state: Some(SourceState::Traced), reason: None });
        }
        this.push(Device { id: 0, kind: Some(DeviceKind::Cpu), index: Some(0), ..Device::default() });
        let (kind, architecture) = (Some(DeviceKind::Gpu), this.text("gfx90a"));
        for index in 0..2 {
            this.push(Device { id: index + 1, kind, index: Some(index), architecture, ..Device::default() });
        }
        this
    }

    pub fn push(&mut self, row: impl Row) {
        self.writer.push(&row).unwrap();
    }

    pub fn push_all(&mut self, rows: impl IntoIterator<Item = impl Row>) {
        rows.into_iter().for_each(|row| self.push(row));
    }

    pub fn text(&mut self, text: &str) -> Option<TextId> {
        self.writer.texts.text(text)
    }

    pub fn path_of(&mut self, names: &[&str]) -> Option<TextId> {
        names.iter().fold(None, |parent, name| self.writer.texts.child(parent, name))
    }

    pub fn property(&mut self, key: &str, value: &str) {
        let (key, value) = (self.text(key), self.text(value));
        self.push(Property { key, value });
    }

    pub fn symbol(&mut self, id: u64, name: &str) {
        let name = self.text(name);
        self.push(Symbol { id, name, ..Symbol::default() });
    }

    pub fn operation(&mut self, id: u64, domain: Domain, name: &str) {
        let name = self.text(name);
        self.push(Operation { id, domain: Some(domain), name });
    }

    pub fn range(&mut self, kind: RangeKind, names: &[&str], start_ns: u64, duration_ns: i64) {
        let name = self.path_of(names);
        self.push(Range { start_ns, duration_ns, name, kind: Some(kind), ..Range::default() });
    }

    pub fn end_segments(&mut self) {
        self.writer.flush().unwrap();
    }

    pub fn finish(mut self) -> PathBuf {
        self.push(Ending { time_ns: 0, outcome: Some(Outcome::Finished) });
        self.abandon()
    }

    /// As a process that is killed leaves it.
    pub fn abandon(self) -> PathBuf {
        self.writer.finish().unwrap();
        self.path
    }

    pub fn open(self) -> Trace {
        Trace::open(&[self.finish()]).unwrap()
    }
}

pub fn kernel(symbol: u64, start_ns: u64, duration_ns: i64) -> Kernel {
    Kernel { symbol, start_ns, duration_ns, device: GPU_0, call: Some(1), ..Kernel::default() }
}

pub fn copy(direction: Direction, start_ns: u64, duration_ns: i64, bytes: Option<u64>) -> Transfer {
    let (source_device, device) =
        if direction == Direction::DeviceToHost { (GPU_0, CPU) } else { (CPU, GPU_0) };
    Transfer {
        start_ns,
        duration_ns,
        direction: Some(direction),
        bytes,
        source_device,
        device,
        ..Transfer::default()
    }
}

pub fn call(operation: u64, start_ns: u64, duration_ns: i64) -> Call {
    Call { operation, start_ns, duration_ns, thread: Some(7), result: Some(0), ..Call::default() }
}

pub fn window(since_ns: u64, until_ns: u64) -> Window {
    Window { since_ns, until_ns }
}

pub fn render(mut report: Report, format: Format, screen: Screen) -> String {
    let mut out = Vec::new();
    report.write(format, screen, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn parsed(report: Report) -> Value {
    serde_json::from_str(&render(report, Format::Json, PIPE)).unwrap()
}

/// An array for each row, of the fields that `keys` lists with spaces between them.
pub fn pick(report: &Value, keys: &str) -> Value {
    let fields = |row: &Value| keys.split(' ').map(|key| row.get(key).expect(key).clone()).collect::<Value>();
    report["rows"].as_array().unwrap().iter().map(fields).collect()
}
