//! Turns a process's records into rows.

use std::collections::BTreeMap;

use roctape_collector::format::tables::{
    Allocation, Call, Counter, Domain, Kernel, MemoryAction, RangeKind, Scratch, Transfer,
};

use super::definitions::Definitions;
use super::samples::Samples;
use super::schema::{Collected, Collection, Handle, Record};
use crate::grids;
use crate::import::Draft;
use crate::import::arguments::{self, action_in, is_output};
use crate::import::json::document::{Document, Walk};
use crate::import::json::gpu::counter_of;
use crate::import::json::join::{Held, sorter};
use crate::import::json::{domain_of, duration_ns};
use crate::model::{Result, Sorter};
use crate::sdk_names::direction_in;

/// Parts of the names of the HIP functions that return something other than a status.
const WITHOUT_STATUS: [&str; 6] =
    ["ApiName", "GetErrorName", "GetErrorString", "NameRef", "StreamDeviceId", "CreateChannelDesc"];

pub(super) struct Records<'a> {
    definitions: Definitions,
    draft: &'a mut Draft,
    samples: Samples,
    has_kernel_trace: bool,
    /// The kernels that counters were collected for. They stand in if kernels were not traced.
    counted: Sorter<Held>,
}

/// Starts a row of launched work with what its record shares with all others.
macro_rules! launched {
    ($row:ident, $this:ident, $record:ident) => {
        $row {
            start_ns: $record.start_timestamp,
            duration_ns: duration_ns($record.start_timestamp, $record.end_timestamp),
            thread: $record.thread_id,
            call: $record.correlation_id.id(),
            stream: $this.stream($record.stream_id)?,
            ..$row::default()
        }
    };
}

impl<'a> Records<'a> {
    pub fn new(definitions: Definitions, draft: &'a mut Draft) -> Self {
        Self { definitions, draft, samples: Samples::new(), has_kernel_trace: false, counted: sorter() }
    }

    pub fn read(&mut self, document: &mut Document) -> Walk<()> {
        document.enter(b'{')?;
        while let Some(key) = document.next_key()? {
            if !matches!(&*key, "buffer_records" | "callback_records") {
                document.skip()?;
                continue;
            }
            document.enter(b'{')?;
            while let Some(list) = document.next_key()? {
                self.read_list(&list, document)?;
            }
        }
        Ok(())
    }

    fn read_list(&mut self, list: &str, document: &mut Document) -> Walk<()> {
        match list {
            "kernel_dispatch" => self.read_kernels(document),
            "memory_copy" => document.each(|record| self.copy(&record)),
            "memory_allocation" => document.each(|record| self.allocation(&record)),
            "scratch_memory" => document.each(|record| self.scratch(&record)),
            "marker_api" => document.each(|record| self.marker(&record)),
            "hip_api" | "hsa_api" | "rccl_api" | "rocdecode_api" | "rocjpeg_api" => {
                document.each(|record| self.call(&record))
            }
            "counter_collection" => document.each(|collection| self.counters(collection)),
            "pc_sample_host_trap" | "pc_sample_stochastic" => {
                document.each(|sample| self.samples.add(sample))
            }
            _ => document.skip(),
        }
    }

    fn read_kernels(&mut self, document: &mut Document) -> Walk<()> {
        document.enter(b'[')?;
        while document.has_element()? {
            let (record, place): (Record, _) = document.read_placed()?;
            let Record { correlation_id, start_timestamp, end_timestamp, .. } = record;
            let dispatch_info =
                record.dispatch_info.ok_or_else(|| place.refuse("a kernel has no `dispatch_info`"))?;
            let dispatch = Collected { correlation_id, start_timestamp, end_timestamp, dispatch_info };
            let kernel = self.kernel(&dispatch, record.thread_id, record.stream_id)?;
            self.has_kernel_trace = true;
            self.samples.add_dispatch(&kernel)?;
            self.draft.push(&kernel)?;
        }
        Ok(())
    }

    fn stream(&mut self, stream: Option<Handle>) -> Result<Option<u64>> {
        stream.map(|stream| self.draft.numbered_stream(stream.handle)).transpose()
    }

    fn kernel(
        &mut self,
        dispatch: &Collected,
        thread: Option<u64>,
        stream: Option<Handle>,
    ) -> Result<Kernel> {
        let info = &dispatch.dispatch_info;
        Ok(Kernel {
            start_ns: dispatch.start_timestamp,
            duration_ns: duration_ns(dispatch.start_timestamp, dispatch.end_timestamp),
            id: info.dispatch_id,
            thread,
            call: dispatch.correlation_id.id(),
            stream: self.stream(stream)?,
            symbol: self.definitions.symbol(self.draft, info.kernel_id, dispatch.correlation_id.external)?,
            device: self.definitions.device(info.agent_id),
            queue: info.queue_id.map(|queue| queue.handle),
            lds_bytes: info.group_segment_size,
            scratch_bytes: info.private_segment_size,
            ..grids::sized(
                [info.grid_size.x, info.grid_size.y, info.grid_size.z],
                [info.workgroup_size.x, info.workgroup_size.y, info.workgroup_size.z],
            )
        })
    }

    fn copy(&mut self, record: &Record) -> Result<()> {
        let copy = Transfer {
            direction: self.definitions.operation(record).and_then(direction_in),
            bytes: record.bytes,
            source_device: self.definitions.device(record.src_agent_id),
            device: self.definitions.device(record.dst_agent_id),
            ..launched!(Transfer, self, record)
        };
        self.draft.push(&copy)
    }

    fn allocation(&mut self, record: &Record) -> Result<()> {
        let (action, address) = (self.definitions.operation(record).and_then(action_in), &record.address);
        let is_free = matches!(action, Some(MemoryAction::Free | MemoryAction::FreeVirtual));
        let allocation = Allocation {
            action,
            device: self.definitions.device(record.agent_id),
            address: address
                .as_str()
                .and_then(arguments::number)
                .or(address.as_u64())
                .or(address["handle"].as_u64()),
            bytes: record.bytes.filter(|_| !is_free),
            // The record has 0, the null stream, whatever the call was.
            stream: None,
            ..launched!(Allocation, self, record)
        };
        self.draft.push(&allocation)
    }

    fn scratch(&mut self, record: &Record) -> Result<()> {
        let action = self.definitions.operation(record).and_then(action_in);
        let scratch = Scratch {
            action,
            device: self.definitions.device(record.agent_id),
            queue: record.queue_id.map(|queue| queue.handle),
            bytes: record.bytes.filter(|_| action == Some(MemoryAction::Allocate)),
            flags: record.flags,
            ..launched!(Scratch, self, record)
        };
        self.draft.push(&scratch)
    }

    /// One record spans a range. Its function's name changed in SDK 1.0.
    fn marker(&mut self, record: &Record) -> Result<()> {
        let kind = match self.definitions.operation(record) {
            Some("roctxThreadRangeA" | "roctxRangePushA" | "roctxRangePop") => Some(RangeKind::PushPop),
            Some("roctxProcessRangeA" | "roctxRangeStartA" | "roctxRangeStop") => Some(RangeKind::StartStop),
            Some("roctxMarkA") => None,
            _ => return Ok(()),
        };
        self.definitions.markers.add(record, kind)
    }

    fn call(&mut self, record: &Record) -> Result<()> {
        let function = self.definitions.operation(record).unwrap_or("unknown call");
        let domain = domain_of(function);
        let returned =
            record.retval.as_ref().and_then(|returned| returned.uint64_t_retval.as_ref()?.as_u64());
        let has_status =
            domain != Domain::HipCompiler && !WITHOUT_STATUS.iter().any(|part| function.contains(part));
        let mut call = Call {
            start_ns: record.start_timestamp,
            duration_ns: duration_ns(record.start_timestamp, record.end_timestamp),
            id: record.correlation_id.id(),
            thread: record.thread_id,
            operation: self.draft.operation(domain, function)?,
            // The status is the low half of a union.
            result: returned.filter(|_| has_status).map(|word| word & u64::from(u32::MAX)),
            ..Call::default()
        };
        // For what a function creates, the file has where the result went, and not the result.
        let inputs = record.args.iter().filter(|argument| !is_output(function, &argument.name));
        arguments::apply(&mut call, function, inputs.map(|argument| (&*argument.name, &*argument.value)));
        // The number that GPU work has too. A function that takes no stream has 0.
        call.stream = self.stream(call.stream.and(record.stream_id))?;
        self.draft.push(&call)
    }

    fn counters(&mut self, collection: Collection) -> Result<()> {
        let kernel = self.kernel(&collection.dispatch_data, collection.thread_id, collection.stream_id)?;
        let mut sums = BTreeMap::<u64, f64>::new();
        for reading in collection.records {
            *sums.entry(reading.counter_id.handle).or_default() += reading.value.unwrap_or(f64::NAN);
        }
        for (id, value) in sums {
            let name = match self.definitions.counter_names.get(&id) {
                Some(name) => self.draft.text(name),
                None => self.draft.text(format!("unknown counter {id}")),
            };
            self.draft.push(&Counter { name, value, ..counter_of(&kernel) })?;
        }
        self.counted.push(Held::new(&kernel))
    }

    /// Writes the rows that had to wait for others.
    pub fn finish(mut self) -> Result<()> {
        for held in self.counted.take_while(|_| !self.has_kernel_trace) {
            let kernel: Kernel = held?.row();
            self.samples.add_dispatch(&kernel)?;
            match kernel.start_ns {
                0 => self.draft.push(&grids::untimed(&kernel))?,
                _ => self.draft.push(&kernel)?,
            }
        }
        self.definitions.markers.write(self.draft)?;
        self.samples.write(self.draft, &self.definitions.instructions, &self.definitions.sources)
    }
}
