//! What Perfetto and Chrome JSON both show of a process: slices on tracks, arrows from calls to their
//! GPU work, and counters.
//!
//! ```text
//! rows ─ events ─► in order of time ─┬─ tracks: where none overlap ─► Canvas::begin, end
//! calls and work ─ flows: a join ────┘
//! kernels, allocations, counters ─ gauges ─► Canvas::sample
//! ```

mod events;
mod facts;
mod flows;
mod tracks;

use std::collections::{HashMap, HashSet};
use std::io;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, RangeKind};

pub(super) use self::events::{Event, What};
pub(super) use self::facts::{Fact, facts};
use self::flows::Flows;
pub(super) use self::tracks::Track;
use self::tracks::{Fit, Tracks};
use super::{Result, Warnings, left_out};
use crate::gauges::{self, Kernels};
pub(super) use crate::gauges::{Gauge, Owner, Unit};
use crate::model::{Process, Trace, Window};
use crate::timeline::lanes::{Lane, thread_title};

const MAX_STREAM_DEVICES: usize = 64;

/// A format's side of [`draw`].
pub(super) trait Canvas {
    /// `flows` are the arrows that leave a call, or the one that reaches GPU work.
    fn begin(&mut self, event: &Event, track: Track, flows: &[u64]) -> io::Result<()>;
    /// Ends a track's innermost slice. A mark has no end.
    fn end(&mut self, track: Track, time_ns: u64) -> io::Result<()>;
    fn sample(&mut self, gauge: &Gauge, time_ns: u64, value: f64) -> io::Result<()>;
}

/// Returns how many hardware counter values had no time to be drawn at.
pub(super) fn draw(
    trace: &Trace,
    process: &Process,
    window: Window,
    canvas: &mut impl Canvas,
) -> Result<u64> {
    let stream_devices = stream_devices(trace, process, window)?;
    let (mut flows, mut tracks) = (Flows::join(trace, process, window)?, Tracks::default());
    for event in events::in_order(trace, process, window) {
        let event = event?;
        while let Some((track, end_ns)) = tracks.end_by(event.start_ns) {
            canvas.end(track, end_ns)?;
        }
        let track = match event.what() {
            What::Mark(mark) => Track { lane: Lane::Thread(mark.thread), row: 0 },
            what => {
                let (lane, fit) = place(what, process, &stream_devices);
                tracks.begin(lane, fit, event.start_ns, event.end_ns())
            }
        };
        canvas.begin(&event, track, &flows.of(&event)?)?;
    }
    while let Some((track, end_ns)) = tracks.end_by(u64::MAX) {
        canvas.end(track, end_ns)?;
    }
    drop(flows);
    gauges::each_sample(trace, process, window, Kernels::Starting, |gauge, time_ns, value| {
        Ok(canvas.sample(gauge, time_ns, value)?)
    })
}

fn place(what: What, process: &Process, stream_devices: &HashMap<u64, Vec<u64>>) -> (Lane, Fit) {
    match what {
        What::Range(range) if range.kind == Some(RangeKind::StartStop) => (Lane::Process, Fit::Alone),
        What::Range(range) => (Lane::Thread(range.thread), Fit::Nested),
        What::Call(call) => (Lane::Thread(call.thread), Fit::Nested),
        What::Mark(mark) => (Lane::Thread(mark.thread), Fit::Nested),
        // A thread's pause need not nest with its ranges.
        What::Pause(_) => (Lane::Process, Fit::Alone),
        What::Kernel(kernel) => (Lane::of_kernel(&kernel), Fit::InBlit),
        What::Copy(copy) => {
            let seen_on = copy.stream.and_then(|stream| stream_devices.get(&stream));
            let fit = if copy.kernel.is_some() { Fit::Blit } else { Fit::Alone };
            (Lane::of_copy(&copy, process, seen_on.map_or(&[], Vec::as_slice)), fit)
        }
    }
}

/// The devices on which each stream ran kernels. The null stream is on all of them.
fn stream_devices(trace: &Trace, process: &Process, window: Window) -> Result<HashMap<u64, Vec<u64>>> {
    let mut devices = HashMap::<u64, Vec<u64>>::new();
    let kernels = trace.scan(Kernel::TABLE).of_process(process).starting_in(window);
    kernels.columns(&["stream", "device"]).for_each(|batch| {
        let pairs = batch.column::<Option<u64>>("stream").zip(batch.column::<Option<u64>>("device"));
        for (stream, device) in pairs.filter_map(|(stream, device)| stream.zip(device)) {
            let seen = devices.entry(stream).or_default();
            if seen.len() < MAX_STREAM_DEVICES && !seen.contains(&device) {
                seen.push(device);
            }
        }
    })?;
    Ok(devices)
}

/// Says what has no place on a timeline.
pub(super) fn left_out(trace: &Trace, untimed_counters: u64) -> Warnings {
    let mut warnings = left_out::warnings(trace, &[left_out::UNTIMED_KERNELS, left_out::PC_SAMPLES]);
    warnings.extend(left_out::warning(
        untimed_counters,
        "counter value without a time",
        "counter values without times",
    ));
    warnings
}

/// Viewers tell processes apart by pid alone, which hosts and containers repeat.
pub(super) struct Pids {
    /// By process: its own pid if it can keep that.
    pub of_processes: Vec<u64>,
    taken: HashSet<u64>,
    last_made: u64,
}

impl Pids {
    /// Linux gives out none above this.
    const MAX_REAL: u64 = 1 << 22;

    pub fn new(trace: &Trace) -> Self {
        let mut pids = Self { of_processes: Vec::new(), taken: HashSet::new(), last_made: Self::MAX_REAL };
        // Perfetto keeps 0 for the kernel's idle task.
        let own = |process: &Process| process.pid().filter(|&pid| pid != 0);
        pids.of_processes = trace.processes().iter().map(|process| pids.claim(own(process))).collect();
        pids
    }

    /// `wanted` if it is free, else a number that no real process has.
    pub fn claim(&mut self, wanted: Option<u64>) -> u64 {
        wanted.filter(|&pid| pid <= Self::MAX_REAL && self.taken.insert(pid)).unwrap_or_else(|| {
            self.last_made += 1;
            self.last_made
        })
    }
}

/// A process as viewers title it. They add the pid.
pub(super) fn process_name(process: &Process, shown_pid: u64) -> String {
    let notes = [
        process.rank().map(|rank| format!("rank {rank}")),
        process.pid().filter(|&pid| pid != shown_pid).map(|pid| format!("pid {pid}")),
        process.is_simulated().then(|| "simulated".into()),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let program = process.program().unwrap_or("process");
    if notes.is_empty() { program.into() } else { format!("{program} ({})", notes.join(", ")) }
}

/// `GPU 0 · AMD Instinct MI300X`.
pub(super) fn device_name(process: &Process, device: Option<u64>) -> String {
    let model = device.and_then(|id| process.devices.get(&id)?.model());
    process.device_label(device) + &model.map(|model| format!(" · {model}")).unwrap_or_default()
}

pub(super) fn lane_name(process: &Process, lane: Lane) -> String {
    match lane {
        Lane::Process => "Start/stop ranges and pauses".into(),
        Lane::Thread(thread) => thread_title(process, thread),
        Lane::Gpu { channel, .. } => channel.name(process),
    }
}
