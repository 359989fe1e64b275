//! The values that viewers draw as graphs, for each GPU.

use std::collections::HashMap;

use roctape_collector::format::tables::{Allocation, Counter, DeviceKind, Kernel, MemoryAction};
use roctape_collector::format::{Cell, Row, Span};
use serde::{Deserialize, Serialize};

use super::Canvas;
use crate::export::Result;
use crate::model::{self, Process, Sorter, Trace, Window};

const SORT_BUDGET_BYTES: usize = 16 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Gauge {
    pub device: Option<u64>,
    pub name: String,
    pub unit: Unit,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    Count,
    Bytes,
    Unknown,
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
    gauges: Vec<Gauge>,
    positions: HashMap<Gauge, usize>,
    sorter: Sorter<Change>,
}

/// Returns how many hardware counter values have no time.
pub(super) fn draw(
    trace: &Trace,
    process: &Process,
    window: Window,
    canvas: &mut impl Canvas,
) -> Result<u64> {
    let sorter = Sorter::new(SORT_BUDGET_BYTES);
    let mut changes =
        Changes { trace, process, window, gauges: Vec::new(), positions: HashMap::new(), sorter };
    changes.add_kernels()?;
    changes.add_memory()?;
    let untimed = changes.add_hardware()?;
    let mut values = vec![0.0; changes.gauges.len()];
    let mut sorted = changes.sorter.peekable();
    while let Some(Change { gauge, time_ns, step }) = sorted.next().transpose()? {
        values[gauge] = match step {
            Step::Add(amount) => values[gauge] + amount as f64,
            Step::Clear => 0.0,
            Step::Set(bits) => f64::from_bits(bits),
        };
        if !matches!(sorted.peek(), Some(Ok(next)) if (next.gauge, next.time_ns) == (gauge, time_ns)) {
            canvas.sample(&changes.gauges[gauge], time_ns, values[gauge])?;
        }
    }
    Ok(untimed)
}

impl Changes<'_> {
    fn gauge(&mut self, device: Option<u64>, name: &str, unit: Unit) -> usize {
        *self.positions.entry(Gauge { device, name: name.into(), unit }).or_insert_with_key(|gauge| {
            self.gauges.push(gauge.clone());
            self.gauges.len() - 1
        })
    }

    fn push(&mut self, gauge: usize, clock_ns: u64, step: Step) -> model::Result<()> {
        let time_ns = self.process.trace_ns(clock_ns).max(self.window.since_ns);
        self.sorter.push(Change { gauge, time_ns, step })
    }

    /// Counts the kernels that are exported.
    fn add_kernels(&mut self) -> model::Result<()> {
        let kernels = self.trace.scan(Kernel::TABLE).of_process(self.process).starting_in(self.window);
        kernels.columns(&["start_ns", "duration_ns", "device"]).try_for_each(|batch| {
            batch.rows().try_for_each(|kernel: Kernel| {
                let gauge = self.gauge(kernel.device, "Kernels in flight", Unit::Count);
                self.push(gauge, kernel.start_ns, Step::Add(1))?;
                self.push(gauge, kernel.end_ns(), Step::Add(-1))
            })
        })
    }

    /// What was allocated before the window is live in it.
    fn add_memory(&mut self) -> model::Result<()> {
        let process = self.process;
        let so_far = self.trace.events(Allocation::TABLE, Window { since_ns: 0, ..self.window });
        let mut in_order = Sorter::new(SORT_BUDGET_BYTES);
        so_far.of_process(process).try_for_each(|batch| {
            batch.rows().try_for_each(|row: Allocation| {
                // An address is free for another thread once a free has begun, and is had when an allocation ends.
                let allocates =
                    matches!(row.action, Some(MemoryAction::Allocate | MemoryAction::AllocateVirtual));
                let clock_ns = if allocates { row.end_ns() } else { row.start_ns };
                in_order.push((clock_ns, row.id, row.action.to_word(), row.address, row.device, row.bytes))
            })
        })?;
        let is_cpu =
            |id| process.devices.get(&id).is_some_and(|known| known.row.kind == Some(DeviceKind::Cpu));
        let mut live = HashMap::<_, (usize, i64)>::new();
        for row in in_order {
            let (clock_ns, _, action, address, device, bytes) = row?;
            let (allocates, is_virtual) = match Cell::from_word(action) {
                Some(MemoryAction::Allocate) => (true, false),
                Some(MemoryAction::AllocateVirtual) => (true, true),
                Some(MemoryAction::Free) => (false, false),
                Some(MemoryAction::FreeVirtual) => (false, true),
                Some(MemoryAction::Reclaim) | None => continue,
            };
            let Some(address) = address.filter(|&address| address != 0) else { continue };
            // An address that is allocated again was freed, also if that was not recorded.
            if let Some((gauge, bytes)) = live.remove(&(is_virtual, address)) {
                self.push(gauge, clock_ns, Step::Add(-bytes))?;
            }
            let bytes = bytes.and_then(|bytes| i64::try_from(bytes).ok());
            if let Some(bytes) = bytes.filter(|_| allocates && !device.is_some_and(is_cpu)) {
                let gauge = self.gauge(device, "Allocated memory", Unit::Bytes);
                live.insert((is_virtual, address), (gauge, bytes));
                self.push(gauge, clock_ns, Step::Add(bytes))?;
            }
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
                let is_inside = |&clock_ns: &u64| self.window.contains(self.process.trace_ns(clock_ns));
                let Some(start_ns) = row.kernel_start_ns.filter(is_inside) else { continue };
                let name = batch.texts.get(row.name).unwrap_or("unknown counter");
                let gauge = self.gauge(row.device, name, Unit::Unknown);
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
