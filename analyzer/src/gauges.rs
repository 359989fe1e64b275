//! The values that the timeline and other viewers draw as graphs, for each GPU and process.
//!
//! A new source of them is one more `add_` method of [`Changes`].

use std::collections::HashMap;

use indexmap::IndexMap;
use roctape_collector::format::tables::{self, Counter, Direction, Kernel, Migration, PageFault, Reading};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use crate::model::{self, Process, Sorter, Trace, Window};
use crate::reports::memory::{Fate, Place, each_block};

const SORT_BUDGET_BYTES: usize = 16 << 20;
const KERNELS_IN_FLIGHT: &str = "Kernels in flight";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Gauge {
    pub owner: Owner,
    pub name: String,
    pub unit: Unit,
}

/// What a gauge is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Device(Option<u64>),
    Process,
    Host,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    Count,
    Of(tables::Unit),
}

impl Unit {
    pub const BYTES: Self = Self::Of(tables::Unit::Bytes);
    const UNKNOWN: Self = Self::Of(tables::Unit::Number);

    pub fn name(self) -> &'static str {
        if let Self::Of(unit) = self { unit.name() } else { "count" }
    }
}

impl Serialize for Unit {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Gauge {
    /// For viewers that know only counts and bytes.
    pub fn title(&self) -> String {
        match self.unit {
            Unit::Count | Unit::BYTES | Unit::UNKNOWN => self.name.clone(),
            unit => format!("{} ({})", self.name, unit.name()),
        }
    }

    pub fn counts_kernels(&self) -> bool {
        self.unit == Unit::Count && self.name == KERNELS_IN_FLIGHT
    }
}

/// The kernels in flight cost in proportion to the window, and the others to the trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    All,
    Kernels,
    Others,
}

/// Which kernels count in a window: those that are drawn beside the gauges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kernels {
    Starting,
    Overlapping,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Change {
    gauge: usize,
    time_ns: u64,
    step: Step,
}

/// In the order in which they apply at one moment.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Step {
    Add(i64),
    Clear,
    /// The bits of a value.
    Set(u64),
}

struct Changes<'t> {
    trace: &'t Trace,
    process: &'t Process,
    window: Window,
    kernels: Kernels,
    gauges: Vec<Gauge>,
    positions: HashMap<Gauge, usize>,
    sorter: Sorter<Change>,
}

/// Visits one gauge after another, and each one's trace times and values in order of time. A kernel's
/// end may lie past the window. Returns how many hardware counter values have no time.
pub fn each_sample<E: From<model::Error>>(
    trace: &Trace,
    process: &Process,
    window: Window,
    kernels: Kernels,
    visit: impl FnMut(&Gauge, u64, f64) -> Result<(), E>,
) -> Result<u64, E> {
    each_sample_of(Wanted::All, trace, process, window, kernels, visit)
}

pub fn each_sample_of<E: From<model::Error>>(
    wanted: Wanted,
    trace: &Trace,
    process: &Process,
    window: Window,
    kernels: Kernels,
    mut visit: impl FnMut(&Gauge, u64, f64) -> Result<(), E>,
) -> Result<u64, E> {
    let sorter = Sorter::new(SORT_BUDGET_BYTES);
    let mut changes =
        Changes { trace, process, window, kernels, gauges: Vec::new(), positions: HashMap::new(), sorter };
    let mut untimed = 0;
    if wanted != Wanted::Others {
        changes.add_kernels()?;
    }
    if wanted != Wanted::Kernels {
        changes.add_memory()?;
        untimed = changes.add_hardware()?;
        changes.add_paging()?;
        changes.add_readings()?;
    }
    let mut values = vec![0.0; changes.gauges.len()];
    let mut sorted = changes.sorter.peekable();
    while let Some(Change { gauge, time_ns, step }) = sorted.next().transpose()? {
        values[gauge] = match step {
            Step::Add(amount) => values[gauge] + amount as f64,
            Step::Clear => 0.0,
            Step::Set(bits) => f64::from_bits(bits),
        };
        if !matches!(sorted.peek(), Some(Ok(next)) if (next.gauge, next.time_ns) == (gauge, time_ns)) {
            visit(&changes.gauges[gauge], time_ns, values[gauge])?;
        }
    }
    Ok(untimed)
}

impl Changes<'_> {
    fn gauge(&mut self, device: Option<u64>, name: &str, unit: Unit) -> usize {
        self.gauge_of(Owner::Device(device), name, unit)
    }

    fn gauge_of(&mut self, owner: Owner, name: &str, unit: Unit) -> usize {
        *self.positions.entry(Gauge { owner, name: name.into(), unit }).or_insert_with_key(|gauge| {
            self.gauges.push(gauge.clone());
            self.gauges.len() - 1
        })
    }

    fn push(&mut self, gauge: usize, clock_ns: u64, step: Step) -> model::Result<()> {
        let time_ns = self.process.trace_ns(clock_ns).max(self.window.since_ns);
        self.sorter.push(Change { gauge, time_ns, step })
    }

    fn add_kernels(&mut self) -> model::Result<()> {
        let kernels = self.trace.scan(Kernel::TABLE).of_process(self.process);
        let kernels = match self.kernels {
            Kernels::Starting => kernels.starting_in(self.window),
            Kernels::Overlapping => kernels.overlapping(self.window),
        };
        kernels.columns(&["start_ns", "duration_ns", "device"]).try_for_each(|batch| {
            batch.rows().try_for_each(|kernel: Kernel| {
                let gauge = self.gauge(kernel.device, KERNELS_IN_FLIGHT, Unit::Count);
                self.push(gauge, kernel.start_ns, Step::Add(1))?;
                self.push(gauge, kernel.end_ns(), Step::Add(-1))
            })
        })
    }

    /// What was allocated before the window is live in it.
    fn add_memory(&mut self) -> model::Result<()> {
        each_block(self.trace, self.process, |block| {
            let (Place::Gpu(device), Ok(bytes)) = (block.place, i64::try_from(block.bytes)) else {
                return Ok(());
            };
            let freed = if let Fate::Freed(freed_ns) = block.fate { Some((freed_ns, -bytes)) } else { None };
            for (time_ns, amount) in [(block.since_ns, bytes)].into_iter().chain(freed) {
                if time_ns < self.window.until_ns {
                    let gauge = self.gauge(device, "Allocated memory", Unit::BYTES);
                    let time_ns = time_ns.max(self.window.since_ns);
                    self.sorter.push(Change { gauge, time_ns, step: Step::Add(amount) })?;
                }
            }
            Ok(())
        })
        .map(drop)
    }

    /// They count from the window's start.
    fn add_paging(&mut self) -> model::Result<()> {
        let scan = |table| self.trace.events(table, self.window).of_process(self.process);
        let (faults, migrations) = (scan(PageFault::TABLE), scan(Migration::TABLE));
        faults.try_for_each(|batch| {
            batch.rows().try_for_each(|fault: PageFault| {
                let gauge = self.gauge(fault.device, "Page faults so far", Unit::Count);
                self.push(gauge, fault.start_ns, Step::Add(1))
            })
        })?;
        migrations.try_for_each(|batch| {
            batch.rows().filter(|row: &Migration| !row.failed).try_for_each(|row| {
                let gauge = match row.direction {
                    Some(Direction::DeviceToHost) => {
                        self.gauge(row.source_device, "Migrated out so far", Unit::BYTES)
                    }
                    _ => self.gauge(row.device, "Migrated in so far", Unit::BYTES),
                };
                self.push(gauge, row.start_ns, Step::Add(row.bytes.try_into().unwrap_or(i64::MAX)))
            })
        })
    }

    /// A sensor that only ever reads 0 gets no graph. A counter that was set before the window holds in it.
    fn add_readings(&mut self) -> model::Result<()> {
        struct Track {
            gauge: Option<usize>,
            /// Where its graph would begin, and with what value.
            first: Option<(u64, f64)>,
            end_ns: u64,
        }
        let (trace, window, mut tracks) = (self.trace, self.window, IndexMap::new());
        let scan = trace.scan(Reading::TABLE).of_process(self.process);
        trace.each_level(scan, Window { since_ns: 0, ..window }, |level| {
            let owner = match level.row.device {
                None if level.is_of_host() => Owner::Host,
                None => Owner::Process,
                device => Owner::Device(device),
            };
            let (unit, value) = (level.row.unit.map_or(Unit::UNKNOWN, Unit::Of), level.row.value);
            let key = Gauge { owner, name: level.name.into(), unit };
            let track = tracks.entry(key).or_insert(Track { gauge: None, first: None, end_ns: 0 });
            let (time_ns, is_sensor) =
                (level.during.start.max(window.since_ns), level.row.interval_ns.is_some());
            if is_sensor && level.during.end < window.since_ns {
                return Ok(());
            }
            if track.gauge.is_none() && (value != 0.0 || !is_sensor) {
                track.gauge = Some(self.gauge_of(owner, level.name, unit));
            }
            let paused_ns = std::mem::replace(&mut track.end_ns, level.during.end);
            match track.gauge.filter(|_| track.first.is_some_and(|(first_ns, _)| first_ns < time_ns)) {
                Some(gauge) => {
                    if is_sensor && paused_ns < time_ns {
                        self.sorter.push(Change { gauge, time_ns: paused_ns, step: Step::Clear })?;
                    }
                    self.sorter.push(Change { gauge, time_ns, step: Step::Set(value.to_bits()) })?;
                }
                None => track.first = Some((track.first.map_or(time_ns, |(first_ns, _)| first_ns), value)),
            }
            Ok(())
        })?;
        for (gauge, (time_ns, value)) in tracks.into_values().filter_map(|track| track.gauge.zip(track.first))
        {
            self.sorter.push(Change { gauge, time_ns, step: Step::Set(value.to_bits()) })?;
        }
        Ok(())
    }

    /// Each value stands for as long as its kernel ran.
    fn add_hardware(&mut self) -> model::Result<u64> {
        let mut untimed = 0;
        let counters = self.trace.events(Counter::TABLE, self.window).of_process(self.process);
        counters.try_for_each::<model::Error>(|batch| {
            for row in batch.rows::<Counter>().filter(|row| row.value.is_finite()) {
                untimed += u64::from(row.kernel_start_ns.is_none());
                let reach_ns = row.kernel_duration_ns.filter(|_| self.kernels == Kernels::Overlapping);
                let is_inside = |&clock_ns: &u64| {
                    let start_ns = self.process.trace_ns(clock_ns);
                    self.window.overlaps(start_ns, start_ns.saturating_add(reach_ns.unwrap_or(0)))
                };
                let Some(start_ns) = row.kernel_start_ns.filter(is_inside) else { continue };
                let name = batch.texts.get(row.name).unwrap_or("unknown counter");
                let gauge = self.gauge(row.device, name, Unit::UNKNOWN);
                self.push(gauge, start_ns, Step::Set(row.value.to_bits()))?;
                if let Some(duration_ns) = row.kernel_duration_ns {
                    self.push(gauge, start_ns.saturating_add(duration_ns.max(1)), Step::Clear)?;
                }
            }
            Ok(())
        })?;
        Ok(untimed)
    }
}
