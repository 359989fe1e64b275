//! The second pass: a bundle's dispatches become kernels, with times where it has them.

use roctape_collector::format::tables::{Domain, Kernel, UntimedKernel};

use super::devices::ticks_of;
use super::records::{Fields, Kind, Record, Records};
use super::sessions::Sessions;
use super::survey::{DISPATCH_BYTES, OPERATION_BYTES, QUEUE_EVENT_BYTES, Survey, TYPE_DISPATCH};
use crate::grids;
use crate::import::draft::Run;
use crate::import::input::Input;
use crate::model::Result;
use crate::units::{count, counted};

/// A command buffer's dispatches count once for each submission, so a small file can stand for many.
const MAX_IMPLIED_KERNELS: u128 = 100_000_000;
const HOW_TO_TIME: &str = "record with HRX_PROFILE_MODE=dispatch";
/// The executable and ordinal of a dispatch that does not say what it ran.
const NO_FUNCTION: (u64, u32) = (0, u32::MAX);

pub fn write(input: &Input, survey: Survey, run: &mut Run) -> Result<()> {
    if survey.sessions.iter().map(|session| session.implied_kernels()).sum::<u128>() > MAX_IMPLIED_KERNELS {
        let limit = count(MAX_IMPLIED_KERNELS);
        return Err(input.refuse(format!("it stands for more than {limit} kernels without times, the limit")));
    }
    let mut writer = Writer { input, survey, run, written: 0, untimed: Untimed::default() };
    let (mut records, mut sessions) = (Records::open(input)?, Sessions::default());
    while let Some(record) = records.next()? {
        let number = sessions.number_of(&record);
        // The file may have grown since the first pass.
        let Some(session) = writer.survey.sessions.get(number) else { break };
        match (record.kind, &*record.family, session.has_dispatch_events) {
            (Kind::Chunk, "dispatch-events", _) => writer.events(number, &record, &mut records)?,
            (Kind::Chunk, "command-operations", false) => writer.operations(number, &record, &mut records)?,
            (Kind::Chunk, "queue-events", false) => writer.direct_dispatches(number, &mut records)?,
            _ => {}
        }
    }
    writer.warn();
    Ok(())
}

/// Kernels without times, by the reason.
#[derive(Default)]
struct Untimed {
    no_events: u64,
    no_rate: u64,
    bad_ticks: u64,
}

/// The work-items of a dispatch along each axis. A zero says that they were not recorded.
#[derive(Default)]
struct Shape {
    grid: Option<[u64; 3]>,
    workgroup: Option<[u64; 3]>,
}

impl Shape {
    /// Dispatch events and command operations have it at the same offsets.
    fn of(item: Fields) -> Self {
        let known = |at| Some(item.xyz(at).map(u64::from)).filter(|xyz| !xyz.contains(&0));
        let (groups, workgroup) = (known(48), known(60));
        let grid =
            groups.zip(workgroup).map(|(groups, size)| [0, 1, 2].map(|axis| groups[axis] * size[axis]));
        Self { grid, workgroup }
    }
}

struct Writer<'a> {
    input: &'a Input,
    survey: Survey,
    run: &'a mut Run,
    written: u64,
    untimed: Untimed,
}

impl Writer<'_> {
    fn events(&mut self, number: usize, chunk: &Record, records: &mut Records) -> Result<()> {
        self.run.process(None)?.mark_traced(Domain::Kernels);
        let device = self.survey.sessions[number].device(chunk.device);
        while let Some(item) = records.item(DISPATCH_BYTES)? {
            let (symbol, shape) = (self.symbol(number, (item.u64(32), item.u32(44)))?, Shape::of(item));
            let clock = device.map(|at| &self.survey.devices[at]).filter(|it| it.ticks_per_second.is_some());
            let Some((start_ns, duration_ns)) = clock.and_then(|clock| clock.span_ns(ticks_of(item)?)) else {
                *(if clock.is_some() { &mut self.untimed.bad_ticks } else { &mut self.untimed.no_rate }) += 1;
                self.push_untimed(symbol, device, &shape)?;
                continue;
            };
            let axes = |xyz: Option<[u64; 3]>| xyz.map_or([None; 3], |xyz| xyz.map(Some));
            let kernel = Kernel {
                start_ns,
                duration_ns,
                id: self.next_id(),
                symbol,
                device: device.map(|position| position as u64),
                queue: chunk.queue.map(u64::from),
                ..grids::sized(axes(shape.grid), axes(shape.workgroup))
            };
            self.run.process(None)?.push(&kernel)?;
        }
        Ok(())
    }

    fn operations(&mut self, number: usize, chunk: &Record, records: &mut Records) -> Result<()> {
        let device = self.survey.sessions[number].device(chunk.device);
        while let Some(item) = records.item(OPERATION_BYTES)? {
            if item.u32(4) == TYPE_DISPATCH {
                let (symbol, shape) = (self.symbol(number, (item.u64(32), item.u32(40)))?, Shape::of(item));
                let runs = self.survey.sessions[number].runs_of(item.u64(16));
                (0..runs).try_for_each(|_| self.push_untimed(symbol, device, &shape))?;
                self.untimed.no_events += runs;
            }
        }
        Ok(())
    }

    /// Those that were in no command buffer. Their queue events do not name the kernel.
    fn direct_dispatches(&mut self, number: usize, records: &mut Records) -> Result<()> {
        while let Some(item) = records.item(QUEUE_EVENT_BYTES)? {
            if item.u32(4) == TYPE_DISPATCH {
                let device = self.survey.sessions[number].device(item.ordinal(64));
                let symbol = self.symbol(number, NO_FUNCTION)?;
                self.push_untimed(symbol, device, &Shape::default())?;
                self.untimed.no_events += 1;
            }
        }
        Ok(())
    }

    fn symbol(&mut self, number: usize, function: (u64, u32)) -> Result<u64> {
        if let Some(&symbol) = self.survey.sessions[number].symbols.get(&function) {
            return Ok(symbol);
        }
        let name = match function {
            (0, _) | (_, u32::MAX) => "unnamed kernel".into(),
            (executable, ordinal) => format!("unnamed kernel {ordinal} of executable {executable}"),
        };
        self.survey.define(number, function, name.as_bytes(), self.input, self.run)
    }

    /// The bundle's own event ids are unique only within a queue.
    fn next_id(&mut self) -> Option<u64> {
        self.written += 1;
        Some(self.written)
    }

    fn push_untimed(&mut self, symbol: u64, device: Option<usize>, shape: &Shape) -> Result<()> {
        let in_all = |xyz: Option<[u64; 3]>| xyz?.into_iter().try_fold(1, u64::checked_mul);
        let kernel = UntimedKernel {
            id: self.next_id(),
            symbol,
            device: device.map(|position| position as u64),
            grid: in_all(shape.grid),
            workgroup: in_all(shape.workgroup),
        };
        self.run.process(None)?.push(&kernel)
    }

    fn warn(self) {
        let Untimed { no_events, no_rate, bad_ticks } = self.untimed;
        for (kernels, why) in [
            (no_events, format!("the bundle has no dispatch events, as in queue mode; {HOW_TO_TIME}")),
            (
                no_rate,
                format!("the bundle gives no valid tick rate for the device; update HRX and {HOW_TO_TIME}"),
            ),
            (bad_ticks, "the device's ticks are zero, inverted or out of range".into()),
        ] {
            if kernels > 0 {
                self.run.warn(format!("{} no times: {why}", counted(kernels, "kernel has", "kernels have")));
            }
        }
        if self.written == 0 && !self.survey.sessions.iter().any(|session| session.has_dispatch_events) {
            self.run.warn(format!("the bundle lists no dispatches; if kernels ran, {HOW_TO_TIME}"));
        }
    }
}
