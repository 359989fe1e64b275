//! What the page knows before it asks for any event: `Outline` in the page's `source.ts`.

use std::collections::BTreeSet;

use roctape_collector::format::tables::key;
use serde::Serialize;

use super::lanes::{self, Level, Place};
use super::losses::Loss;
use crate::gauges::{Gauge, Owner, Unit};
use crate::model::{Process, Trace, Window};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outline {
    pub title: String,
    pub simulated: bool,
    pub warnings: Vec<String>,
    /// In a served page, what is said of the processes that are still running, if any are.
    pub running: Vec<String>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub events: u64,
    /// From [`super::activity`].
    pub activity: Vec<f32>,
    /// By process.
    pub groups: Vec<Group>,
}

#[derive(Serialize)]
pub(super) struct Group {
    pub name: String,
    pub detail: String,
    pub lanes: Vec<Lane>,
    pub pauses: Vec<usize>,
    pub counters: Vec<Counter>,
    pub losses: Vec<Loss>,
}

#[derive(Serialize)]
pub(super) struct Counter {
    pub id: usize,
    pub name: String,
    pub detail: String,
    pub unit: Unit,
    pub min: f64,
    pub max: f64,
}

#[derive(Serialize)]
pub(super) struct Lane {
    #[serde(skip)]
    pub key: lanes::Lane,
    pub name: String,
    pub detail: String,
    pub gpu: bool,
    pub tracks: Vec<usize>,
    pub pauses: Vec<usize>,
}

impl Outline {
    /// A group for every process, with no lanes yet.
    pub fn new(trace: &Trace, window: Window) -> Self {
        let programs: BTreeSet<_> = trace.processes().iter().filter_map(Process::program).collect();
        let title = if programs.is_empty() { "Timeline".into() } else { Vec::from_iter(programs).join(", ") };
        // What never finished is drawn up to the last open state, which can be later than any event's end.
        let open_until = |process: &Process| {
            let (state, open) = process.file.last_open_state()?;
            (!open.is_empty()).then(|| process.trace_ns(state.header.max_ns))
        };
        let end_ns = trace.processes().iter().filter_map(open_until).fold(trace.span_ns(), u64::max);
        let shown = window.clip(trace.start_ns(), end_ns);
        Self {
            title,
            simulated: trace.is_simulated(),
            warnings: Vec::new(),
            running: Vec::new(),
            start_ns: shown.start,
            end_ns: shown.end,
            events: 0,
            activity: Vec::new(),
            groups: trace.processes().iter().map(Group::new).collect(),
        }
    }

    /// The stretch that it covers.
    pub fn span(&self) -> std::ops::Range<u64> {
        self.start_ns..self.end_ns
    }

    /// Places must come in their order.
    pub fn add(&mut self, process: &Process, place: Place, tracks: impl Iterator<Item = usize>) {
        let group = &mut self.groups[place.process];
        if (place.lane, place.level) == (lanes::Lane::Process, Level::Pauses) {
            return group.pauses.extend(tracks);
        }
        let mut lane = group.lanes.pop_if(|last| last.key == place.lane).unwrap_or_else(|| {
            let (name, detail) = place.lane.caption(process);
            let gpu = matches!(place.lane, lanes::Lane::Gpu { .. });
            Lane { key: place.lane, name, detail, gpu, tracks: Vec::new(), pauses: Vec::new() }
        });
        if place.level == Level::Pauses { &mut lane.pauses } else { &mut lane.tracks }.extend(tracks);
        group.lanes.push(lane);
    }
}

impl Counter {
    pub fn new(id: usize, process: &Process, gauge: &Gauge, min: f64, max: f64) -> Self {
        let detail = match gauge.owner {
            Owner::Device(device) => process.device_label(device),
            Owner::Process => "process".into(),
            Owner::Host => "host".into(),
        };
        Self { id, name: gauge.name.clone(), detail, unit: gauge.unit, min, max }
    }
}

impl Group {
    fn new(process: &Process) -> Self {
        let file_name = || process.file.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let program = process.program().map_or_else(file_name, String::from);
        let name = match process.rank() {
            Some(rank) => format!("Rank {rank} · {program}"),
            None => program,
        };
        let pid = process.pid().map(|pid| format!("pid {pid}"));
        let facts = [pid.as_deref(), process.host(), process.property(key::COMMAND)];
        let detail = Vec::from_iter(facts.into_iter().flatten()).join(" · ");
        Self { name, detail, lanes: Vec::new(), pauses: Vec::new(), counters: Vec::new(), losses: Vec::new() }
    }
}
