//! Chrome's trace event JSON, in the dialect of PyTorch's Kineto.

mod header;
mod lines;
mod places;
mod range_ids;

use std::borrow::Cow;
use std::io::{self, Write};

use roctape_collector::format::tables::{self, Call, Direction, Domain, Kernel};

use self::lines::{Arg, Args, Lines, Place};
use self::places::Places;
use self::range_ids::RangeIds;
use super::scene::{self, Canvas, Event, Fact, Gauge, Owner, Pids, Track, Unit, What};
use super::{Format, Result, Warnings, Writer};
use crate::model::{Process, Trace, Window};
use crate::timeline::lanes::Lane;

pub(super) const FORMAT: Format = Format {
    name: "chrome",
    about: "Trace event JSON as PyTorch writes it, for TraceLens, HTA and trace viewers",
    writer: Writer::Stream(write),
};

/// Kineto's name and category for an arrow from the host to the GPU.
const FLOW: &str = "ac2g";

fn write(trace: &Trace, window: Window, out: &mut dyn Write) -> Result<Warnings> {
    // The warnings come first in the file, and only reading finds damage.
    for table in tables::EVENTS {
        trace.events(table, window).fold(|| (), |(), _| ())?;
    }
    let mut pids = Pids::new(trace);
    header::write(trace, &pids.of_processes, out)?;
    let (mut lines, mut untimed, mut last_correlation) = (Lines::new(out), 0, 0);
    for process in trace.processes() {
        let places = Places::new(process, &mut pids, &mut lines)?;
        let mut events = Events {
            lines: &mut lines,
            process,
            places,
            range_ids: RangeIds::default(),
            base: last_correlation,
            last_correlation,
        };
        untimed += scene::draw(trace, process, window, &mut events)?;
        last_correlation = events.last_correlation.wrapping_add(1);
    }
    out.write_all(b"\n]}\n")?;
    Ok(scene::left_out(trace, untimed))
}

/// Writes one process's events.
struct Events<'a, 'o> {
    lines: &'a mut Lines<'o>,
    process: &'a Process,
    places: Places<'a>,
    range_ids: RangeIds,
    /// Added to its calls' ids, which then differ from those of the processes before it.
    base: u64,
    last_correlation: u64,
}

impl Events<'_, '_> {
    fn correlation(&mut self, what: What) -> Option<u64> {
        let call = match what {
            What::Call(call) => call.id,
            What::Copy(copy) => copy.call,
            What::Kernel(kernel) => kernel.call,
            What::Pause(_) | What::Range(_) | What::Mark(_) => None,
        };
        let correlation = call?.wrapping_add(self.base);
        self.last_correlation = self.last_correlation.max(correlation);
        Some(correlation)
    }

    fn category(&self, event: &Event, what: What) -> &'static str {
        let domain = |call: Call| self.process.operations.get(&call.operation)?.domain;
        match what {
            // Its duration is no measurement, and must stay out of other tools' totals.
            _ if event.is_unfinished => "unfinished",
            What::Pause(_) => "pause",
            What::Range(_) | What::Mark(_) => "user_annotation",
            What::Call(call) if matches!(domain(call), Some(Domain::Hip) | None) => "cuda_runtime",
            What::Call(_) => "cuda_driver",
            What::Copy(_) => "gpu_memcpy",
            What::Kernel(_) => "kernel",
        }
    }

    /// The `args` of GPU work that say where it ran.
    fn whereabouts(&mut self, track: Track, args: &mut Args) -> io::Result<()> {
        let Lane::Gpu { device, .. } = track.lane else { return Ok(()) };
        let stream = self.places.track(Track { row: 0, ..track }, self.lines)?.tid;
        args.extend(device.map(|id| number("device", header::device_number(self.process, id))));
        args.extend([number("stream", stream), number("process", self.places.pid)]);
        Ok(())
    }
}

impl Canvas for Events<'_, '_> {
    fn begin(&mut self, event: &Event, track: Track, flows: &[u64]) -> io::Result<()> {
        let (what, place) = (event.what(), self.places.track(track, self.lines)?);
        let (category, correlation) = (self.category(event, what), self.correlation(what));
        let mut args = Args::from_iter(correlation.map(|id| number("correlation", id)));
        args.extend(self.range_ids.of(event).map(|id| number("range_id", id)));
        self.whereabouts(track, &mut args)?;
        let name = match what {
            What::Copy(copy) => Cow::from(copy_name(copy.direction)),
            _ => event.name(self.process),
        };
        if let What::Kernel(kernel) = what {
            args.extend(launch_shape(kernel));
        }
        args.extend(scene::facts(event, self.process).into_iter().map(|(key, fact)| (key, Arg::Fact(fact))));
        let line = match what {
            What::Mark(_) => self.lines.event("i", &name, place, event.start_ns)?.field("s", "t")?,
            _ => self.lines.event("X", &name, place, event.start_ns)?.time("dur", event.elapsed_ns())?,
        };
        line.field("cat", category)?.args(&args)?.end()?;

        // A graph's arrows share one start, since Kineto's readers need the id to be the correlation.
        let Some(id) = correlation.filter(|_| !flows.is_empty()) else { return Ok(()) };
        let line = match what {
            What::Call(_) => self.lines.event("s", FLOW, place, event.start_ns)?,
            _ => self.lines.event("f", FLOW, place, event.start_ns)?.field("bp", "e")?,
        };
        line.field("cat", FLOW)?.field("id", id)?.end()
    }

    /// A complete event has its duration.
    fn end(&mut self, _: Track, _: u64) -> io::Result<()> {
        Ok(())
    }

    fn sample(&mut self, gauge: &Gauge, time_ns: u64, value: f64) -> io::Result<()> {
        let pid = match gauge.owner {
            Owner::Device(device) => self.places.device(device, self.lines)?,
            Owner::Process | Owner::Host => self.places.pid,
        };
        let place = Place { pid, tid: 0 };
        let series = match gauge.unit {
            Unit::Count => number("count", value as u64),
            Unit::BYTES => number("bytes", value as u64),
            Unit::Of(_) => ("value", Arg::Real(value)),
        };
        self.lines.event("C", &gauge.title(), place, time_ns)?.args(&[series])?.end()
    }
}

fn number<'a>(key: &'static str, number: u64) -> (&'static str, Arg<'a>) {
    (key, Arg::Fact(Fact::Number(number)))
}

fn copy_name(direction: Option<Direction>) -> &'static str {
    match direction {
        Some(Direction::HostToHost) => "Memcpy HtoH (Host -> Host)",
        Some(Direction::HostToDevice) => "Memcpy HtoD (Host -> Device)",
        Some(Direction::DeviceToHost) => "Memcpy DtoH (Device -> Host)",
        Some(Direction::DeviceToDevice) => "Memcpy DtoD (Device -> Device)",
        None => "Memcpy",
    }
}

/// Kineto counts a grid in workgroups.
fn launch_shape<'a>(kernel: Kernel) -> impl Iterator<Item = (&'static str, Arg<'a>)> {
    let block = || Some([kernel.workgroup_x?, kernel.workgroup_y?, kernel.workgroup_z?]);
    let grid = || {
        let (items, block) = ([kernel.grid_x?, kernel.grid_y?, kernel.grid_z?], block()?);
        (!block.contains(&0)).then(|| [0, 1, 2].map(|axis| items[axis].div_ceil(block[axis])))
    };
    [("grid", grid()), ("block", block())].into_iter().filter_map(|(key, axes)| Some((key, Arg::Axes(axes?))))
}
