//! The first pass: what a bundle defines, and what it says is missing.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use roctape_collector::format::tables::{Loss, LossCause, Symbol};

use super::devices::{self, Device};
use super::records::{Kind, Record, Records};
use super::sessions::Sessions;
use crate::import::draft::Run;
use crate::import::input::Input;
use crate::model::Result;
use crate::units;

const MAX_SESSIONS: usize = 4096;
const MAX_DEVICES: usize = 1024;
/// For function names and command buffers, which are held in memory.
const MAX_HELD_BYTES: u64 = 256 << 20;
const HELD_BYTES_PER_ENTRY: u64 = 64;

// The least length of each family's items.
const DEVICE_BYTES: u32 = 32;
const FUNCTION_BYTES: u32 = 64;
const CORRELATION_BYTES: u32 = 72;
pub const DISPATCH_BYTES: u32 = 88;
pub const OPERATION_BYTES: u32 = 120;
/// Up to its device and queue.
pub const QUEUE_EVENT_BYTES: u32 = 72;

/// The type of a command operation or a queue event that runs a kernel.
pub const TYPE_DISPATCH: u32 = 2;
/// The type of a queue event that runs a command buffer.
const TYPE_EXECUTE: u32 = 3;

/// IREE's status codes, from 1.
const FAILURES: &str = "CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS \
                        PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE \
                        UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED";

#[derive(Default)]
pub struct Session {
    driver: String,
    /// Positions in [`Survey::devices`], by ordinal.
    devices: BTreeMap<u32, usize>,
    /// Symbols by executable and function ordinal.
    pub symbols: HashMap<(u64, u32), u64>,
    pub has_dispatch_events: bool,
    command_buffers: HashMap<u64, CommandBuffer>,
    lists_executions: bool,
}

#[derive(Default)]
struct CommandBuffer {
    dispatches: u64,
    executions: u64,
}

impl Session {
    /// A record that names no device is about the only one.
    pub fn device(&self, ordinal: Option<u32>) -> Option<usize> {
        match ordinal {
            Some(ordinal) => self.devices.get(&ordinal).copied(),
            None => self.devices.values().next().copied().filter(|_| self.devices.len() == 1),
        }
    }

    /// How often a command buffer was submitted; once, if the session does not list submissions.
    pub fn runs_of(&self, command_buffer: u64) -> u64 {
        let executions = self.command_buffers.get(&command_buffer).map_or(0, |known| known.executions);
        if self.lists_executions { executions } else { 1 }
    }

    /// The kernels that its command buffers stand for, in the absence of dispatch events.
    pub fn implied_kernels(&self) -> u128 {
        let buffers = self.command_buffers.iter().filter(|_| !self.has_dispatch_events);
        buffers.map(|(&id, buffer)| u128::from(buffer.dispatches) * u128::from(self.runs_of(id))).sum()
    }
}

#[derive(Default)]
pub struct Survey {
    pub sessions: Vec<Session>,
    pub devices: Vec<Device>,
    held_bytes: u64,
    /// The records dropped, by truncated family.
    truncated: BTreeMap<String, u64>,
}

impl Survey {
    pub fn of(input: &Input, run: &mut Run) -> Result<Self> {
        let (mut survey, mut sessions) = (Self::default(), Sessions::default());
        let mut records = Records::open(input)?;
        while let Some(record) = records.next()? {
            let number = sessions.number_of(&record);
            if number == survey.sessions.len() {
                survey.sessions.push(Session { driver: record.name.clone(), ..Session::default() });
            }
            match record.kind {
                Kind::Chunk => survey.read_chunk(number, &record, &mut records, input, run)?,
                Kind::End { status } => survey.end(number, status, run),
                Kind::Begin | Kind::Other => {}
            }
            survey.hold(0, input)?;
        }
        if records.is_finished() && records.is_cut() {
            run.warn_cut(input);
        } else if !records.is_finished() || sessions.any_open() {
            run.warn_partial(format!(
                "{} is unfinished: the program died, is still running or did not shut HRX down; \
                 what HRX had not yet written is missing",
                input.path().display()
            ));
        }
        survey.report_truncation(run)?;
        if sessions.have_shared_ids {
            run.warn(
                "several devices used one session id, so their kernels are told apart by order alone".into(),
            );
        }
        devices::align(&mut survey.devices, run);
        devices::write(&survey.devices, run)?;
        Ok(survey)
    }

    /// Counts memory that the bundle makes us hold, and refuses a bundle that is past a limit.
    pub fn hold(&mut self, bytes: u64, input: &Input) -> Result<()> {
        self.held_bytes += bytes;
        let what = if self.sessions.len() > MAX_SESSIONS {
            format!("{MAX_SESSIONS} sessions")
        } else if self.devices.len() > MAX_DEVICES {
            format!("{MAX_DEVICES} devices")
        } else if self.held_bytes > MAX_HELD_BYTES {
            format!("{} of functions and command buffers", units::bytes(MAX_HELD_BYTES))
        } else {
            return Ok(());
        };
        Err(input.refuse(format!("it has more than {what}, the limit for one bundle")))
    }

    /// Gives a function a name, and returns its symbol.
    pub fn define(
        &mut self,
        number: usize,
        function: (u64, u32),
        name: &[u8],
        input: &Input,
        run: &mut Run,
    ) -> Result<u64> {
        let symbol = run.process(None)?.symbol(name, Symbol::default())?;
        if self.sessions[number].symbols.insert(function, symbol) != Some(symbol) {
            self.hold(HELD_BYTES_PER_ENTRY + name.len() as u64, input)?;
        }
        Ok(symbol)
    }

    fn read_chunk(
        &mut self,
        number: usize,
        chunk: &Record,
        records: &mut Records,
        input: &Input,
        run: &mut Run,
    ) -> Result<()> {
        if chunk.is_truncated || chunk.dropped > 0 {
            self.hold(HELD_BYTES_PER_ENTRY * u64::from(!self.truncated.contains_key(&chunk.family)), input)?;
            let dropped = self.truncated.entry(chunk.family.clone()).or_default();
            *dropped = dropped.saturating_add(chunk.dropped);
        }
        match &*chunk.family {
            "devices" => self.read_devices(number, records, input),
            "executable-functions" => self.read_functions(number, records, input, run),
            "clock-correlations" => self.read_correlations(number, records),
            "dispatch-events" => self.read_dispatches(number, chunk, records),
            "command-operations" => self.read_operations(number, records, input),
            "queue-events" => self.read_queue_events(number, records, input),
            _ => Ok(()),
        }
    }

    fn read_devices(&mut self, number: usize, records: &mut Records, input: &Input) -> Result<()> {
        while let Some(item) = records.item(DEVICE_BYTES)? {
            let session = &mut self.sessions[number];
            let device = Device::of(item, &session.driver);
            // Later flushes list a device again.
            session.devices.entry(device.ordinal).or_insert_with(|| {
                let position = self.devices.iter().position(|known| known.is_same_as(&device));
                let position = position.unwrap_or_else(|| {
                    self.devices.push(device);
                    self.devices.len() - 1
                });
                self.devices[position].is_in_session = true;
                position
            });
            self.hold(0, input)?;
        }
        Ok(())
    }

    fn read_functions(
        &mut self,
        number: usize,
        records: &mut Records,
        input: &Input,
        run: &mut Run,
    ) -> Result<()> {
        while let Some(item) = records.item(FUNCTION_BYTES)? {
            match item.0[FUNCTION_BYTES as usize..].get(..item.u32(44) as usize) {
                None => return Err(records.bad_item("a function's name is longer than its item")),
                Some([]) => {}
                Some(name) => drop(self.define(number, (item.u64(8), item.u32(16)), name, input, run)?),
            }
        }
        Ok(())
    }

    fn read_correlations(&mut self, number: usize, records: &mut Records) -> Result<()> {
        while let Some(item) = records.item(CORRELATION_BYTES)? {
            if let Some(device) = self.sessions[number].device(item.ordinal(8)) {
                self.devices[device].note_correlation(item);
            }
        }
        Ok(())
    }

    fn read_dispatches(&mut self, number: usize, chunk: &Record, records: &mut Records) -> Result<()> {
        self.sessions[number].has_dispatch_events = true;
        let device = self.sessions[number].device(chunk.device);
        while let Some(item) = records.item(DISPATCH_BYTES)? {
            if let Some((device, ticks)) = device.zip(devices::ticks_of(item)) {
                self.devices[device].note_dispatch(ticks);
            }
        }
        Ok(())
    }

    fn read_operations(&mut self, number: usize, records: &mut Records, input: &Input) -> Result<()> {
        while let Some(item) = records.item(OPERATION_BYTES)? {
            if item.u32(4) == TYPE_DISPATCH {
                self.command_buffer(number, item.u64(16), input)?.dispatches += 1;
            }
        }
        Ok(())
    }

    fn read_queue_events(&mut self, number: usize, records: &mut Records, input: &Input) -> Result<()> {
        while let Some(item) = records.item(QUEUE_EVENT_BYTES)? {
            if item.u32(4) == TYPE_EXECUTE && item.u64(40) != 0 {
                self.sessions[number].lists_executions = true;
                self.command_buffer(number, item.u64(40), input)?.executions += 1;
            }
        }
        Ok(())
    }

    fn command_buffer(&mut self, number: usize, id: u64, input: &Input) -> Result<&mut CommandBuffer> {
        if !self.sessions[number].command_buffers.contains_key(&id) {
            self.hold(HELD_BYTES_PER_ENTRY, input)?;
        }
        Ok(self.sessions[number].command_buffers.entry(id).or_default())
    }

    fn end(&mut self, number: usize, status: u32, run: &mut Run) {
        self.sessions[number].devices.values().for_each(|&device| self.devices[device].is_in_session = false);
        if status != 0 {
            let name = FAILURES.split(' ').nth(status as usize - 1).map(|name| format!(" ({name})"));
            run.warn_partial(format!(
                "the run failed: HRX ended its profiling with status {status}{}, so events may be missing",
                name.unwrap_or_default()
            ));
        }
    }

    fn report_truncation(&self, run: &mut Run) -> Result<()> {
        for (family, &dropped) in &self.truncated {
            let how_many = match dropped {
                0 => "an unknown number of records".into(),
                _ => units::counted(dropped, "record", "records"),
            };
            let family = if family.is_empty() { "data of an unknown kind" } else { family };
            run.warn_partial(format!("the bundle is truncated: HRX dropped {how_many} of its {family}"));
            // What a thread trace drops is not events.
            if family.ends_with("-events") {
                let loss = Loss { time_ns: 0, cause: Some(LossCause::Imported), count: dropped };
                run.process(None)?.push(&loss)?;
            }
        }
        Ok(())
    }
}
