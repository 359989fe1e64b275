//! A seeded trace with a bit of everything, and the list of what it should show.

use roctape_collector::format::tables::RangeKind::{PushPop, StartStop};
use roctape_collector::format::tables::{Call, Kernel, Transfer};

use crate::recording::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    /// A thread's number, or the lane's name.
    pub lane: String,
    pub start: u64,
    pub end: u64,
    pub name: String,
    pub style: String,
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % limit
    }
}

pub struct World {
    pub events: Vec<Event>,
    /// Each launch, and its work, by their positions in `events`.
    pub launches: Vec<(usize, Vec<usize>)>,
    pub dice: Dice,
    now: u64,
    stream_ends: [u64; 2],
    ids: u64,
}

const KERNELS: [&str; 3] = ["scale", "gemm", "Reduce"];
const STREAMS: [(u64, &str); 2] = [(0, "Null stream"), (0x100, "Stream 0x100")];

impl World {
    pub fn new(seed: u64, trace: &mut Recording) -> Self {
        trace.symbol(2, "gemm.kd");
        trace.symbol(3, "Reduce.kd");
        trace.mark(10, "begin", 0);
        let mut world = Self {
            events: Vec::new(),
            launches: Vec::new(),
            dice: Dice(seed),
            now: 1,
            stream_ends: [0; 2],
            ids: 0,
        };
        world.expect("Thread 10", 0, 0, "begin", "mark");
        world
    }

    fn expect(&mut self, lane: &str, start: u64, duration: u64, name: &str, style: &str) -> usize {
        let [lane, name, style] = [lane, name, style].map(String::from);
        self.events.push(Event { lane, start, end: start + duration, name, style });
        self.events.len() - 1
    }

    /// A burst on one thread, and now and then a long gap or the end of the segments.
    pub fn step(&mut self, trace: &mut Recording) {
        let (began, thread) = (self.now, 10 + self.dice.below(6).saturating_sub(3));
        let (lane, step) = (format!("Thread {thread}"), format!("step {began}"));
        let stream = usize::from(self.dice.below(4) == 0);
        for _ in 0..=self.dice.below(40) {
            self.launch(trace, thread, stream);
        }
        let (length, wait) = (self.now - began, 1 + self.dice.below(50));
        trace.range(PushPop, thread, &[&step, "launch"], began, length as i64);
        self.expect(&lane, began, length, "launch", "range");
        trace.push(call(thread, SYNCHRONIZE, self.now, wait as i64));
        self.expect(&lane, self.now, wait, "hipDeviceSynchronize", "wait");
        trace.range(PushPop, thread, &[&step], began, (length + wait) as i64);
        self.expect(&lane, began, length + wait, &step, "range");
        self.now += wait + 1;
        if self.dice.below(3) == 0 {
            let length = 1 + self.dice.below(self.now.min(4000));
            trace.range(StartStop, thread, &["request"], self.now - length, length as i64);
            self.expect("Start/stop ranges", self.now - length, length, "request", "range");
        }
        self.now += if self.dice.below(20) == 0 { 3000 } else { 0 };
        if self.dice.below(2) == 0 {
            trace.end_segments();
        }
    }

    fn launch(&mut self, trace: &mut Recording, thread: u64, stream: usize) {
        self.ids += 1;
        let (call_id, start, length, count) =
            (Some(self.ids), self.now, 2 + self.dice.below(6), self.dice.below(3));
        let (result, style) = if count == 0 { (1, "failure") } else { (0, "call") };
        let row = call(thread, LAUNCH, start, length as i64);
        trace.push(Call { id: call_id, kernels: Some(count), result: Some(result), ..row });
        let launch = self.expect(&format!("Thread {thread}"), start, length, "hipLaunchKernel", style);
        self.now += length + self.dice.below(3);

        let ((handle, lane), mut work) = (STREAMS[stream], Vec::new());
        for _ in 0..count {
            self.ids += 1;
            // The second stream's kernels often overlap.
            let free = self.stream_ends[stream].saturating_sub(self.dice.below(2) * stream as u64);
            let longest = if self.dice.below(100) == 0 { 500 } else { 5 };
            let (begins, length) = (free.max(start + 1), 2 + self.dice.below(longest));
            self.stream_ends[stream] = begins + length;
            let (id, symbol, launch_ns) = (Some(self.ids), 1 + self.dice.below(3), Some(BOOT_NS + start + 1));
            trace.push(Kernel {
                id,
                symbol,
                call: call_id,
                launch_ns,
                stream: Some(handle),
                ..kernel(begins, length as i64)
            });
            // A blit kernel is drawn as its copy.
            work.push(if self.dice.below(150) == 0 {
                let row = copy(CPU, GPU_0, Some(handle), begins, length as i64);
                trace.push(Transfer { kernel: id, call: call_id, ..row });
                self.expect(lane, begins, length, "Host to device", "copy")
            } else {
                self.expect(lane, begins, length, KERNELS[symbol as usize - 1], "kernel")
            });
        }
        self.launches.push((launch, work));
    }
}
