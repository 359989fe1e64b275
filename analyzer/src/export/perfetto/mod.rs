//! Perfetto's protobuf format: track events on one packet sequence.

mod messages;
mod sequence;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use self::messages::{
    CounterDescriptor, DebugAnnotation, ProcessDescriptor, ThreadDescriptor, TrackDescriptor, TrackEvent,
    Value,
};
use self::sequence::{Pool, Sequence};
use super::scene::{self, Canvas, Event, Fact, Gauge, Owner, Pids, Track, Unit, What};
use super::{Format, Result, Warnings, Writer};
use crate::model::{Process, Trace, Window};
use crate::timeline::lanes::Lane;

pub(super) const FORMAT: Format =
    Format { name: "perfetto", about: "A trace for ui.perfetto.dev", writer: Writer::Stream(write) };

fn write(trace: &Trace, window: Window, out: &mut dyn Write) -> Result<Warnings> {
    let (mut sequence, mut untimed) = (Sequence::new(out), 0);
    for (process, pid) in trace.processes().iter().zip(Pids::new(trace).of_processes) {
        untimed += scene::draw(trace, process, window, &mut Tracks::new(&mut sequence, process, pid)?)?;
    }
    let warnings: Vec<_> = trace.warnings().into_iter().chain(trace.clock_note()).collect();
    write_warnings(&mut sequence, &warnings, window.since_ns)?;
    Ok(scene::left_out(trace, untimed))
}

/// Whoever is sent the file does not see our standard error.
fn write_warnings(sequence: &mut Sequence, warnings: &[String], time_ns: u64) -> io::Result<()> {
    if warnings.is_empty() {
        return Ok(());
    }
    let track_uuid = sequence.track(named("roctape warnings".into(), None))?;
    warnings.iter().try_for_each(|warning| {
        let event = titled(sequence, "warning", warning);
        sequence.event(time_ns, TrackEvent { r#type: messages::TYPE_INSTANT, track_uuid, ..event })
    })
}

fn named(name: String, parent_uuid: Option<u64>) -> TrackDescriptor {
    TrackDescriptor { name: Some(name), parent_uuid, ..TrackDescriptor::default() }
}

fn titled(sequence: &mut Sequence, category: &str, name: &str) -> TrackEvent {
    TrackEvent {
        category_iid: Some(sequence.intern(Pool::Categories, category)),
        name_iid: Some(sequence.intern(Pool::Names, name)),
        ..TrackEvent::default()
    }
}

/// One process's tracks, each declared at its first use.
struct Tracks<'a, 'o> {
    sequence: &'a mut Sequence<'o>,
    process: &'a Process,
    pid: i32,
    root: u64,
    devices: HashMap<Option<u64>, u64>,
    tracks: BTreeMap<Track, u64>,
    gauges: HashMap<Gauge, u64>,
}

impl<'a, 'o> Tracks<'a, 'o> {
    fn new(sequence: &'a mut Sequence<'o>, process: &'a Process, pid: u64) -> io::Result<Self> {
        let descriptor = ProcessDescriptor {
            pid: pid as i32,
            process_name: scene::process_name(process, pid),
            process_labels: Vec::from_iter(process.host().map(String::from)),
        };
        let root =
            sequence.track(TrackDescriptor { process: Some(descriptor), ..TrackDescriptor::default() })?;
        let (devices, tracks, gauges) = Default::default();
        Ok(Self { sequence, process, pid: pid as i32, root, devices, tracks, gauges })
    }

    fn device(&mut self, device: Option<u64>) -> io::Result<u64> {
        if let Some(&uuid) = self.devices.get(&device) {
            return Ok(uuid);
        }
        let uuid = self.sequence.track(named(scene::device_name(self.process, device), Some(self.root)))?;
        Ok(*self.devices.entry(device).or_insert(uuid))
    }

    /// Perfetto shows the tracks that have one name and one parent as one.
    fn track(&mut self, track: Track) -> io::Result<u64> {
        if let Some(&uuid) = self.tracks.get(&track) {
            return Ok(uuid);
        }
        let name = scene::lane_name(self.process, track.lane);
        let descriptor = match track.lane {
            Lane::Thread(Some(id)) if track.row == 0 && (1..=i32::MAX as u64).contains(&id) => {
                // The main thread goes by its process's number, which may be a substitute.
                let tid = if self.process.pid() == Some(id) { self.pid } else { id as i32 };
                let thread_name = self.process.thread_name(id).map(String::from);
                let thread = Some(ThreadDescriptor { pid: self.pid, tid, thread_name });
                TrackDescriptor { thread, ..TrackDescriptor::default() }
            }
            Lane::Thread(_) | Lane::Process => named(name, Some(self.root)),
            Lane::Gpu { device, .. } => named(name, Some(self.device(device)?)),
        };
        let uuid = self.sequence.track(descriptor)?;
        Ok(*self.tracks.entry(track).or_insert(uuid))
    }

    fn gauge(&mut self, gauge: &Gauge) -> io::Result<u64> {
        if let Some(&uuid) = self.gauges.get(gauge) {
            return Ok(uuid);
        }
        let unit = match gauge.unit {
            Unit::Count => Some(messages::UNIT_COUNT),
            Unit::BYTES => Some(messages::UNIT_SIZE_BYTES),
            Unit::Of(_) => None,
        };
        let parent = if let Owner::Device(device) = gauge.owner { self.device(device)? } else { self.root };
        let track = named(gauge.title(), Some(parent));
        let uuid =
            self.sequence.track(TrackDescriptor { counter: Some(CounterDescriptor { unit }), ..track })?;
        Ok(*self.gauges.entry(gauge.clone()).or_insert(uuid))
    }

    fn annotation(&mut self, name: &str, fact: Fact) -> DebugAnnotation {
        let value = match fact {
            Fact::Number(number) => Value::Uint(number),
            Fact::Address(address) => Value::Pointer(address),
            Fact::Text(text) => Value::StringIid(self.sequence.intern(Pool::FactValues, &text)),
            Fact::True => Value::Bool(true),
        };
        DebugAnnotation { name_iid: self.sequence.intern(Pool::FactNames, name), value: Some(value) }
    }
}

impl Canvas for Tracks<'_, '_> {
    fn begin(&mut self, event: &Event, track: Track, flows: &[u64]) -> io::Result<()> {
        let (what, track_uuid) = (event.what(), self.track(track)?);
        let category = match what {
            _ if event.is_unfinished => "unfinished",
            What::Pause(_) => "pause",
            What::Range(_) => "range",
            What::Call(_) => "call",
            What::Mark(_) => "mark",
            What::Copy(_) => "copy",
            What::Kernel(_) => "kernel",
        };
        let mut slice = titled(self.sequence, category, &event.name(self.process));
        let facts = scene::facts(event, self.process).into_iter();
        slice.debug_annotations = facts.map(|(name, fact)| self.annotation(name, fact)).collect();
        match what {
            What::Call(_) => slice.flow_ids = flows.into(),
            _ => slice.terminating_flow_ids = flows.into(),
        }
        let r#type =
            if let What::Mark(_) = what { messages::TYPE_INSTANT } else { messages::TYPE_SLICE_BEGIN };
        self.sequence.event(event.start_ns, TrackEvent { r#type, track_uuid, ..slice })
    }

    fn end(&mut self, track: Track, time_ns: u64) -> io::Result<()> {
        let (r#type, track_uuid) = (messages::TYPE_SLICE_END, self.track(track)?);
        self.sequence.event(time_ns, TrackEvent { r#type, track_uuid, ..TrackEvent::default() })
    }

    fn sample(&mut self, gauge: &Gauge, time_ns: u64, value: f64) -> io::Result<()> {
        let (r#type, track_uuid) = (messages::TYPE_COUNTER, self.gauge(gauge)?);
        let sample =
            TrackEvent { r#type, track_uuid, double_counter_value: Some(value), ..TrackEvent::default() };
        self.sequence.event(time_ns, sample)
    }
}
