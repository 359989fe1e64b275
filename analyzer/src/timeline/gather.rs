//! Streams a trace's events into a sketch, each to its place.

use std::collections::{BTreeMap, HashMap};

use roctape_collector::format::tables::{Call, Kernel, Mark, Pause, Range, RangeKind, Transfer};
use roctape_collector::format::{Row, Span};

use super::captions::{Captions, UNFINISHED};
use super::lanes::{Channel, Lane, Level, Place};
use super::shape::{Caption, Extent, TextPool};
use super::sketch::{ShelfId, Sketch, Sketched};
use crate::model::{Batch, Process, Result, Scan, Trace, Window};

pub(super) struct Gathered {
    pub sketched: Sketched,
    /// The shelf of every place that has shapes.
    pub shelves: BTreeMap<Place, ShelfId>,
    /// The events that began before the window and reach into it.
    pub earlier_events: u64,
}

pub(super) fn gather(trace: &Trace, window: Window, sketch: Sketch) -> Result<Gathered> {
    let mut gatherer = Gatherer { trace, window, sketch, shelves: BTreeMap::new(), earlier_events: 0 };
    for process in trace.processes() {
        gatherer.add_host_events(process)?;
        gatherer.add_gpu_work(process)?;
    }
    let Gatherer { sketch, shelves, earlier_events, .. } = gatherer;
    Ok(Gathered { sketched: sketch.finish(shelves.len()), shelves, earlier_events })
}

/// A row's lane and level, and its start and end on its process's clock.
type Spot = (Lane, Level, u64, u64);

struct Gatherer<'t> {
    trace: &'t Trace,
    window: Window,
    sketch: Sketch,
    shelves: BTreeMap<Place, ShelfId>,
    earlier_events: u64,
}

impl<'t> Gatherer<'t> {
    fn add_host_events(&mut self, process: &Process) -> Result<()> {
        let range = |row: &Range, batch: &Batch| match row.kind {
            Some(RangeKind::StartStop) => spot(row, Lane::Process, Level::Ranges { depth: 0 }),
            _ => spot(row, Lane::Thread(row.thread), Level::Ranges { depth: batch.texts.depth(row.name) }),
        };
        self.add(process, range, |captions, row, pool| captions.range(row, pool))?;
        self.add(
            process,
            |row: &Mark, _| Some((Lane::Thread(row.thread), Level::Marks, row.time_ns, row.time_ns)),
            |captions, row, pool| captions.mark(row, pool),
        )?;
        self.add(
            process,
            |row: &Call, _| spot(row, Lane::Thread(row.thread), Level::Calls { depth: row.depth }),
            |captions, row, pool| captions.call(row, pool),
        )?;
        self.add(
            process,
            |row: &Pause, _| {
                spot(row, row.thread.map_or(Lane::Process, |id| Lane::Thread(Some(id))), Level::Pauses)
            },
            |captions, row, pool| captions.pause(row, pool),
        )
    }

    fn add_gpu_work(&mut self, process: &Process) -> Result<()> {
        let blits = blits(self.trace, process, self.window)?;
        let kernel = |row: &Kernel, _: &Batch| {
            if row.id.is_some_and(|id| blits.contains(id)) {
                return None;
            }
            spot(row, Lane::of_kernel(row), Level::Work)
        };
        self.add(process, kernel, |captions, row, pool| captions.kernel(row, pool))?;

        let stream_devices = self.stream_devices(process);
        let copy = |row: &Transfer, _: &Batch| {
            let seen_on =
                row.stream.and_then(|handle| stream_devices.get(&handle)).map_or(&[][..], Vec::as_slice);
            spot(row, Lane::of_copy(row, process, seen_on), Level::Work)
        };
        self.add(process, copy, |captions, row, pool| captions.copy(row, pool))
    }

    /// The devices on which each stream has a lane so far.
    fn stream_devices(&self, process: &Process) -> HashMap<u64, Vec<u64>> {
        let mut devices: HashMap<u64, Vec<u64>> = HashMap::new();
        for place in self.shelves.keys().rev().take_while(|place| place.process == process.index) {
            if let Lane::Gpu { device: Some(device), channel: Channel::Stream(handle) } = place.lane {
                devices.entry(handle).or_default().push(device);
            }
        }
        devices
    }

    fn scan<R: Row>(&self, process: &Process) -> Scan<'t> {
        self.trace.scan(R::TABLE).of_process(process).overlapping(self.window)
    }

    fn add<R: Row>(
        &mut self,
        process: &Process,
        locate: impl Fn(&R, &Batch) -> Option<Spot>,
        caption: impl Fn(&mut Captions, &R, &mut TextPool) -> Caption,
    ) -> Result<()> {
        let scan = self.scan::<R>(process).all_columns().named();
        self.add_scan(process, &scan, &locate, &caption)?;
        // An ending writes the ranges and pauses that were open as ordinary rows.
        if process.has_ended() && [Range::TABLE.id, Pause::TABLE.id].contains(&R::TABLE.id) {
            return Ok(());
        }
        self.add_scan(process, &scan.unfinished(), &locate, |captions, row, pool| {
            let plain = caption(captions, row, pool);
            Caption { name: pool.extended(plain.name, UNFINISHED), ..plain }
        })
    }

    fn add_scan<R: Row>(
        &mut self,
        process: &Process,
        scan: &Scan,
        locate: impl Fn(&R, &Batch) -> Option<Spot>,
        caption: impl Fn(&mut Captions, &R, &mut TextPool) -> Caption,
    ) -> Result<()> {
        scan.for_each(|batch| {
            let mut captions = Captions::new(batch);
            for row in batch.rows::<R>() {
                let Some((lane, level, start, end)) = locate(&row, batch) else { continue };
                let next = self.shelves.len();
                let shelf =
                    *self.shelves.entry(Place { process: process.index, lane, level }).or_insert(next);
                let extent = Extent::event(process.trace_ns(start), process.trace_ns(end));
                self.earlier_events +=
                    u64::from(extent.start_ns < self.window.since_ns && level != Level::Pauses);
                self.sketch.add(shelf, extent, |pool| caption(&mut captions, &row, pool));
            }
            self.sketch.keep_to_budget();
        })
    }
}

/// A blit kernel is a row of both tables, and is drawn as the copy that the program asked for.
pub(super) fn blits(trace: &Trace, process: &Process, window: Window) -> Result<IdSet> {
    let mut blits = IdSet::default();
    let copies =
        trace.scan(Transfer::TABLE).of_process(process).overlapping(window).columns(&["kernel"]).unfiltered();
    for scan in [copies.clone(), copies.unfinished()] {
        scan.for_each(|batch| {
            batch.column::<Option<u64>>("kernel").flatten().for_each(|id| blits.insert(id))
        })?;
    }
    Ok(blits)
}

fn spot(row: &impl Span, lane: Lane, level: Level) -> Option<Spot> {
    Some((lane, level, row.start_ns(), row.end_ns()))
}

/// A set of serial numbers, at about a bit each.
#[derive(Default)]
pub(super) struct IdSet(HashMap<u64, u64>);

impl IdSet {
    pub fn insert(&mut self, id: u64) {
        *self.0.entry(id / 64).or_default() |= 1 << (id % 64);
    }

    pub fn contains(&self, id: u64) -> bool {
        self.0.get(&(id / 64)).is_some_and(|bits| bits >> (id % 64) & 1 == 1)
    }
}
