//! A small HIP that runs a program forwards in time, and records it. It knows nothing of replays.

use std::collections::HashMap;
use std::path::Path;

use roctape_collector::format::tables::{Call, Direction, Domain, Kernel, Transfer};

use crate::fixture::*;

pub const KERNELS: [&str; 3] = ["a", "b", "c"];
pub const CALL_NS: u64 = 2_000;
pub const LATENCY_NS: u64 = 5_000;
const BOOT_NS: u64 = 1 << 50;
/// By stream: 0 is the null stream, and those from 3 on do not block. 3 and 4 share a queue.
const QUEUES: [u64; 5] = [0, 1, 2, 3, 3];
const FIRST_NON_BLOCKING: usize = 3;
pub const FUNCTIONS: [&str; 14] = [
    "hipStreamCreateWithFlags",
    "hipLaunchKernel",
    "hipGraphLaunch",
    "hipMemcpyAsync",
    "hipMemcpyWithStream",
    "hipEventRecord",
    "hipStreamWaitEvent",
    "hipEventSynchronize",
    "hipStreamSynchronize",
    "hipDeviceSynchronize",
    "hipFree",
    "hipEventQuery",
    "hipStreamQuery",
    "hipGetDevice",
];

/// A position in [`KERNELS`], and a duration.
pub type Run = (usize, u64);

/// The numbers are streams, then events.
#[derive(Clone, Debug)]
pub enum Op {
    Think(u64),
    Launch(usize, Run),
    Graph(usize, Vec<Run>),
    CopyAsync(usize, u64),
    Copy(usize, u64),
    Record(usize, u64),
    WaitEvent(usize, u64),
    SyncEvent(u64),
    SyncStream(usize),
    SyncDevice,
    Free,
}

#[derive(Default)]
pub struct Machine {
    now_ns: u64,
    streams: [u64; QUEUES.len()],
    queues: [u64; QUEUES.len()],
    events: HashMap<u64, u64>,
    pub calls: Vec<Call>,
    pub kernels: Vec<Kernel>,
    pub copies: Vec<Transfer>,
}

pub fn function(name: &str) -> u64 {
    FUNCTIONS.iter().position(|known| *known == name).unwrap() as u64
}

fn handle(stream: usize) -> Option<u64> {
    Some(stream as u64 * 0x100)
}

impl Machine {
    /// `duration` is asked how long each kernel lasts, with its number in the program.
    pub fn run(program: &[Op], mut duration: impl FnMut(usize, Run) -> u64) -> Self {
        let mut this = Self { now_ns: BOOT_NS, ..Self::default() };
        for stream in 1..QUEUES.len() {
            this.call("hipStreamCreateWithFlags", Some(stream), None, 0);
            this.calls[stream - 1].value = Some(u64::from(stream >= FIRST_NON_BLOCKING));
        }
        program.iter().for_each(|op| this.perform(op, &mut duration));
        this
    }

    pub fn span_ns(&self) -> u64 {
        let last_call = self.calls.last().map(|call| call.start_ns + call.duration_ns as u64);
        self.idle_ns().max(last_call.unwrap()) - BOOT_NS
    }

    fn idle_ns(&self) -> u64 {
        self.streams.into_iter().max().unwrap()
    }

    fn perform(&mut self, op: &Op, duration: &mut impl FnMut(usize, Run) -> u64) {
        match *op {
            Op::Think(ns) => self.now_ns += ns,
            Op::Launch(stream, run) => {
                self.kernel(stream, (run.0, duration(self.kernels.len(), run)), false);
                self.call("hipLaunchKernel", Some(stream), None, 0);
            }
            Op::Graph(stream, ref runs) => {
                runs.iter()
                    .for_each(|&run| self.kernel(stream, (run.0, duration(self.kernels.len(), run)), true));
                self.call("hipGraphLaunch", Some(stream), None, 0);
            }
            Op::CopyAsync(stream, ns) => {
                self.copy(stream, ns);
                self.call("hipMemcpyAsync", Some(stream), None, 0);
            }
            Op::Copy(stream, ns) => {
                self.copy(stream, ns);
                self.call("hipMemcpyWithStream", Some(stream), None, self.streams[stream]);
            }
            Op::Record(stream, event) => {
                self.streams[stream] = self.turn_ns(stream).max(self.now_ns);
                self.events.insert(event, self.streams[stream]);
                self.call("hipEventRecord", Some(stream), Some(event), 0);
            }
            Op::WaitEvent(stream, event) => {
                let Some(&passed_ns) = self.events.get(&event) else { return };
                self.streams[stream] = self.turn_ns(stream).max(passed_ns);
                self.call("hipStreamWaitEvent", Some(stream), Some(event), 0);
            }
            Op::SyncEvent(event) => {
                let passed_ns = self.events.get(&event).copied().unwrap_or(0);
                self.call("hipEventSynchronize", None, Some(event), passed_ns);
            }
            Op::SyncStream(0) => self.call("hipStreamSynchronize", Some(0), None, self.turn_ns(0)),
            Op::SyncStream(stream) => {
                self.call("hipStreamSynchronize", Some(stream), None, self.streams[stream])
            }
            Op::SyncDevice => self.call("hipDeviceSynchronize", None, None, self.idle_ns()),
            Op::Free => self.call("hipFree", None, None, self.idle_ns()),
        }
    }

    /// When something new in a stream may go.
    fn turn_ns(&self, stream: usize) -> u64 {
        match stream {
            0 => self.streams[..FIRST_NON_BLOCKING].iter().copied().max().unwrap(),
            FIRST_NON_BLOCKING.. => self.streams[stream],
            _ => self.streams[stream].max(self.streams[0]),
        }
    }

    fn call(&mut self, name: &str, stream: Option<usize>, event: Option<u64>, until_ns: u64) {
        let end_ns = self.now_ns.max(until_ns) + CALL_NS;
        let (id, stream) = (Some(self.calls.len() as u64), stream.and_then(handle));
        self.calls.push(Call {
            id,
            stream,
            event,
            ..call(function(name), self.now_ns, (end_ns - self.now_ns) as i64)
        });
        self.now_ns = end_ns;
    }

    fn kernel(&mut self, stream: usize, (symbol, duration_ns): Run, graph: bool) {
        let queue = QUEUES[stream];
        let start_ns = self.turn_ns(stream).max(self.now_ns + LATENCY_NS).max(self.queues[queue as usize]);
        self.streams[stream] = start_ns + duration_ns;
        self.queues[queue as usize] = start_ns + duration_ns;
        self.kernels.push(Kernel {
            call: Some(self.calls.len() as u64),
            thread: Some(7),
            launch_ns: Some(self.now_ns),
            stream: handle(stream),
            queue: Some(queue),
            graph,
            ..kernel(symbol as u64, start_ns, duration_ns as i64)
        });
    }

    fn copy(&mut self, stream: usize, duration_ns: u64) {
        let start_ns = self.turn_ns(stream).max(self.now_ns + LATENCY_NS);
        self.streams[stream] = start_ns + duration_ns;
        self.copies.push(Transfer {
            call: Some(self.calls.len() as u64),
            thread: Some(7),
            launch_ns: Some(self.now_ns),
            stream: handle(stream),
            ..copy(Direction::HostToDevice, start_ns, duration_ns as i64, None)
        });
    }

    /// Rows are dealt to `segments` segments of each table, which then overlap in time.
    pub fn write(&self, folder: impl AsRef<Path>, pid: u64, segments: usize) {
        let mut recording = Recording::new(folder, pid);
        (0..).zip(KERNELS).for_each(|(id, name)| recording.symbol(id, name));
        (0..).zip(FUNCTIONS).for_each(|(id, name)| recording.operation(id, Domain::Hip, name));
        for segment in (0..segments).rev() {
            recording.push_all(self.calls.iter().copied().skip(segment).step_by(segments));
            recording.push_all(self.copies.iter().copied().skip(segment).step_by(segments));
            // In order of start, as a recorder has them: a segment then lacks work that was launched before its own.
            let mut kernels = self.kernels.clone();
            kernels.sort_by_key(|kernel| kernel.start_ns);
            let part = kernels.chunks(kernels.len().div_ceil(segments).max(1)).nth(segment);
            recording.push_all(part.into_iter().flatten().copied());
            recording.end_segments();
        }
        recording.finish();
    }
}
