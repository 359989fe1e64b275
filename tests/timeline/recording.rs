//! Builds one process's trace. Times count from `BOOT_NS`, which no double holds to the nanosecond.

use std::fs::File;
use std::path::Path;

use roctape_collector::format::tables::*;
use roctape_collector::format::{Row, TextId, TraceWriter};
use tempfile::TempDir;

pub const BOOT_NS: u64 = (1 << 55) + 1;
pub const CPU: u64 = 0;
pub const GPU_0: u64 = 4;
pub const GPU_1: u64 = 5;
pub const LAUNCH: u64 = 1;
pub const SYNCHRONIZE: u64 = 2;
pub const SCALE: u64 = 1;

pub struct Recording {
    writer: TraceWriter<File>,
}

impl Recording {
    /// A process with a CPU, two GPUs, two operations and a kernel.
    pub fn new(folder: &Path, pid: u64) -> Self {
        let file = File::create(folder.join(format!("{pid}.roctape"))).unwrap();
        let mut this = Self { writer: TraceWriter::new(file) };
        this.property(key::PID, &pid.to_string());
        this.property(key::PROGRAM, "/bin/train");
        for domain in [Domain::Hip, Domain::Markers, Domain::Kernels, Domain::Copies] {
            this.push(Source { domain: Some(domain), state: Some(SourceState::Traced), reason: None });
        }
        for (id, kind, index) in
            [(CPU, DeviceKind::Cpu, 0), (GPU_0, DeviceKind::Gpu, 0), (GPU_1, DeviceKind::Gpu, 1)]
        {
            this.push(Device { id, kind: Some(kind), index: Some(index), ..Device::default() });
        }
        for (id, name) in [(LAUNCH, "hipLaunchKernel"), (SYNCHRONIZE, "hipDeviceSynchronize")] {
            let name = this.text(name);
            this.push(Operation { id, domain: Some(Domain::Hip), name });
        }
        this.symbol(SCALE, "scale.kd");
        this
    }

    pub fn push(&mut self, row: impl Row) {
        self.writer.push(&row).unwrap();
    }

    pub fn text(&mut self, text: &str) -> Option<TextId> {
        self.writer.texts.text(text)
    }

    pub fn path(&mut self, names: &[&str]) -> Option<TextId> {
        names.iter().fold(None, |parent, name| self.writer.texts.child(parent, name))
    }

    pub fn property(&mut self, key: &str, value: &str) {
        let row = Property { key: self.text(key), value: self.text(value) };
        self.push(row);
    }

    pub fn symbol(&mut self, id: u64, name: &str) {
        let name = self.text(name);
        self.push(Symbol { id, name, ..Symbol::default() });
    }

    pub fn label(&mut self, subject: Subject, id: u64, name: &str) {
        let name = self.text(name);
        self.push(Label { subject: Some(subject), id, name });
    }

    pub fn range(&mut self, kind: RangeKind, thread: u64, path: &[&str], start: u64, duration_ns: i64) {
        let (name, start_ns) = (self.path(path), BOOT_NS + start);
        self.push(Range {
            start_ns,
            duration_ns,
            thread: Some(thread),
            name,
            kind: Some(kind),
            ..Range::default()
        });
    }

    pub fn mark(&mut self, thread: u64, name: &str, time: u64) {
        let name = self.text(name);
        self.push(Mark { time_ns: BOOT_NS + time, thread: Some(thread), name, range: None });
    }

    pub fn pause(&mut self, thread: Option<u64>, start: u64, duration_ns: i64) {
        self.push(Pause { start_ns: BOOT_NS + start, duration_ns, thread });
    }

    pub fn end_segments(&mut self) {
        self.writer.flush().unwrap();
    }

    /// Writes the rows since the last segments as those of a snapshot.
    pub fn end_open_segments(&mut self) {
        self.writer.flush_open().unwrap();
    }

    pub fn finish(mut self) {
        self.push(Ending { time_ns: BOOT_NS, outcome: Some(Outcome::Finished) });
        self.abandon();
    }

    /// Leaves the file as a killed process would.
    pub fn abandon(self) {
        self.writer.finish().unwrap();
    }
}

/// A folder with the finished trace of process 10.
pub fn recorded(record: impl FnOnce(&mut Recording)) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut recording = Recording::new(folder.path(), 10);
    record(&mut recording);
    recording.finish();
    folder
}

pub fn call(thread: u64, operation: u64, start: u64, duration_ns: i64) -> Call {
    Call { start_ns: BOOT_NS + start, duration_ns, thread: Some(thread), operation, ..Call::default() }
}

/// `scale` on the first GPU's null stream.
pub fn kernel(start: u64, duration_ns: i64) -> Kernel {
    let (device, stream) = (Some(GPU_0), Some(stream::NULL));
    Kernel {
        start_ns: BOOT_NS + start,
        duration_ns,
        symbol: SCALE,
        device,
        stream,
        call: Some(0),
        ..Kernel::default()
    }
}

pub fn copy(from: u64, to: u64, stream: Option<u64>, start: u64, duration_ns: i64) -> Transfer {
    let direction = Some(match (from, to) {
        (CPU, _) => Direction::HostToDevice,
        (_, CPU) => Direction::DeviceToHost,
        _ => Direction::DeviceToDevice,
    });
    let (start_ns, source_device, device) = (BOOT_NS + start, Some(from), Some(to));
    Transfer { start_ns, duration_ns, direction, source_device, device, stream, ..Transfer::default() }
}
