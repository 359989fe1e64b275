//! Findings on traces whose stakes are known. Times are in microseconds.

mod host;
mod job;
mod overview;
mod property;

use std::path::Path;

use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::{Overview, Request, findings};
use roctape_analyzer::table::Format;
use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::*;

const US: u64 = 1000;
const STEPS: u64 = 10;
const KERNELS: [&str; 3] = ["gemm", "ncclDevKernel_Generic", "add"];
const FUNCTIONS: [&str; 11] = [
    "hipStreamSynchronize",
    "hipMemcpy",
    "hipMemcpyAsync",
    "hipMalloc",
    "hipFree",
    "hipHostMalloc",
    "hipHostFree",
    "hipGraphInstantiate",
    "hipPointerGetAttributes",
    "hipStreamQuery",
    "hipGetLastError",
];

/// Writes a process's steps. Times count from the start of the step that is being written.
struct Program {
    recording: Recording,
    now_us: u64,
}

impl Program {
    fn new(folder: &Path, rank: u64) -> Self {
        let mut recording = Recording::new(folder, rank);
        recording.property(key::RANK, &rank.to_string());
        let (kind, index) = (Some(DeviceKind::Gpu), Some(rank));
        recording.push(Device { id: rank + 1, kind, index, compute_units: Some(100), ..Device::default() });
        (0..).zip(KERNELS).for_each(|(id, name)| recording.symbol(id, name));
        (0..).zip(FUNCTIONS).for_each(|(id, name)| recording.operation(id, Domain::Hip, name));
        Self { recording, now_us: 0 }
    }

    fn at(&self, us: u64) -> u64 {
        (self.now_us + us) * US
    }

    fn kernel(&mut self, name: &str, launch_us: u64, start_us: u64, end_us: u64) -> Kernel {
        let symbol = KERNELS.iter().position(|known| *known == name).unwrap() as u64;
        let (launch_ns, range) = (Some(self.at(launch_us)), self.recording.path_of(&["step"]));
        let row = kernel(symbol, self.at(start_us), ((end_us - start_us) * US) as i64);
        Kernel { launch_ns, thread: Some(7), range, ..row }
    }

    fn run(&mut self, name: &str, launch_us: u64, start_us: u64, end_us: u64) {
        let row = self.kernel(name, launch_us, start_us, end_us);
        self.recording.push(row);
    }

    fn call(&self, name: &str, start_us: u64, end_us: u64) -> Call {
        let operation = FUNCTIONS.iter().position(|known| *known == name).unwrap() as u64;
        call(operation, self.at(start_us), ((end_us - start_us) * US) as i64)
    }

    fn wait(&mut self, name: &str, start_us: u64, end_us: u64) {
        self.recording.push(self.call(name, start_us, end_us));
    }

    fn step(&mut self, name: &str, length_us: u64, body: impl FnOnce(&mut Self)) {
        let (start_ns, name) = (self.at(0), self.recording.path_of(&[name]));
        let (duration_ns, kind) = ((length_us * US) as i64, Some(RangeKind::PushPop));
        self.recording.push(Range { start_ns, duration_ns, name, kind, thread: Some(7), ..Range::default() });
        body(self);
        self.now_us += length_us;
    }

    fn repeat(mut self, length_us: u64, body: impl Fn(&mut Self)) -> Self {
        (0..STEPS).for_each(|_| self.step("step", length_us, &body));
        self
    }
}

fn trace_of(write: impl FnOnce(Program) -> Program) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    write(Program::new(folder.path(), 0)).recording.open()
}

fn report(trace: &Trace, window: Window) -> Value {
    parsed(findings::findings(trace, &Request::new(window)).unwrap())
}

/// Each finding's id, and its stake in microseconds for one step.
fn stakes(trace: &Trace) -> Value {
    let row =
        |row: &Value| json!([row["id"], row["stake_ns"].as_u64().map(|ns| ns as f64 / (STEPS * US) as f64)]);
    report(trace, Window::ALL)["rows"].as_array().unwrap().iter().map(row).collect()
}

fn page(trace: &Trace, format: Format) -> String {
    let mut out = Vec::new();
    Overview::new(trace, Window::ALL).unwrap().write(format, PIPE, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// The overview, whatever its line breaks.
fn prose(trace: &Trace) -> String {
    page(trace, Format::Table).split_whitespace().collect::<Vec<_>>().join(" ")
}
