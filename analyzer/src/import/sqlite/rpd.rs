//! RPD, the format of rocmProfileData. All processes share its tables: `rocpd_api` has their calls and
//! ranges, `rocpd_op` their GPU work, and `rocpd_api_ops` says which call launched what.

use std::collections::{HashMap, HashSet};

use roctape_collector::format::tables::Direction::{DeviceToDevice, DeviceToHost, HostToDevice};
use roctape_collector::format::tables::{
    Call, Device, DeviceKind, Domain, Kernel, Mark, Range, Symbol, Transfer,
};
use serde::{Deserialize, Serialize};

use super::database::Database;
use super::lookup::Lookup;
use super::query::Cells;
use super::{arguments, direction_in, domain_of_function};
use crate::grids;
use crate::import::{Draft, Run};
use crate::model::Result;

/// Each process numbers its rows from a multiple of 2^32.
const SESSION_SHIFT: u32 = 32;
/// What the tracer's two sources call their own work.
const ROCTRACER_CALLBACK: &str = "hcc_activity_callback";
const SDK_CALLBACK: &str = "RocprofDataSource::buffer_callback";

/// What `rocpd_kernelapi` or `rocpd_copyapi` adds to a call.
#[derive(Default, Serialize, Deserialize)]
struct Details {
    stream: Option<u64>,
    bytes: Option<u64>,
    copy_kind: Option<u64>,
    address: Option<u64>,
    source_address: Option<u64>,
    grid: [Option<u64>; 3],
    workgroup: [Option<u64>; 3],
    /// Whether the function takes its grid in work-items, and not in workgroups.
    counts_items: bool,
    lds_bytes: Option<u64>,
    scratch_bytes: Option<u64>,
}

struct Reader<'a> {
    database: &'a Database<'a>,
    run: &'a mut Run,
    /// By the id of the call.
    details: Lookup<Details>,
    pid_of_session: HashMap<i64, Option<u64>>,
    /// Whether every grid is in work-items, as the SDK gives them; unknown if the file does not tell.
    is_from_sdk: Option<bool>,
    devices: HashSet<(Option<u64>, u64)>,
    last_copy_call: Option<i64>,
}

pub(super) fn convert(database: &Database, run: &mut Run) -> Result<()> {
    run.format = "RPD";
    let (pid_of_session, is_from_sdk, devices, last_copy_call) = Default::default();
    let details = Lookup::new()?;
    let mut reader = Reader { database, run, details, pid_of_session, is_from_sdk, devices, last_copy_call };
    reader.read_launch_details()?;
    reader.read_copy_details()?;
    reader.read_host_events()?;
    reader.read_gpu_work()
}

fn string(database: &Database, id: &str) -> String {
    database.follow(id, "rocpd_string", "id", "string")
}

/// From `ptr=0x10 | size=0x40`, or from a JSON object.
fn apply_arguments(call: &mut Call, function: &str, row: &Cells) {
    let text = row.text("args");
    if !text.starts_with('{') {
        let pairs = text.split('|').filter_map(|pair| pair.split_once('='));
        return arguments::apply(call, function, pairs.map(|(name, value)| (name.trim(), value)));
    }
    let object = row.json("args");
    let pairs = object.as_object().into_iter().flatten();
    let pairs = pairs.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    arguments::apply(call, function, pairs.filter(|(name, _)| !arguments::is_output(function, name)));
}

impl Reader<'_> {
    fn read_launch_details(&mut self) -> Result<()> {
        let database = self.database;
        let mut query = database.query("rocpd_kernelapi").columns(
            "api_ptr_id stream gridX gridY gridZ workgroupX workgroupY workgroupZ groupSegmentSize \
             privateSegmentSize",
        );
        let function = database.follow(&query.own("api_ptr_id"), "rocpd_api", "id", "apiName_id");
        query.add("function", string(database, &function));
        query.for_each(|row| {
            // A graph's launch has a row of zeroes.
            let number = |name| row.number(name).filter(|_| row.number("workgroupX") > Some(0));
            let details = Details {
                stream: arguments::number(&row.text("stream")),
                grid: ["gridX", "gridY", "gridZ"].map(number),
                workgroup: ["workgroupX", "workgroupY", "workgroupZ"].map(number),
                counts_items: grids::counts_items(&row.text("function")),
                lds_bytes: number("groupSegmentSize"),
                scratch_bytes: number("privateSegmentSize"),
                ..Details::default()
            };
            row.id("api_ptr_id").map_or(Ok(()), |call| self.details.put(call, &details))
        })
    }

    fn read_copy_details(&mut self) -> Result<()> {
        let query =
            self.database.query("rocpd_copyapi").columns("api_ptr_id stream size width height kind dst src");
        query.for_each(|row| {
            let Some(call) = row.id("api_ptr_id") else { return Ok(()) };
            // The tracer stores 32 bits with a sign.
            let size = |name| row.id(name).map(|size| size.try_into().unwrap_or(u64::from(size as u32)));
            let area =
                size("width").zip(size("height")).and_then(|(width, height)| width.checked_mul(height));
            let details = Details {
                stream: arguments::number(&row.text("stream")),
                bytes: area.filter(|area| *area > 0).or(size("size")),
                copy_kind: row.number("kind"),
                address: arguments::number(&row.text("dst")),
                source_address: arguments::number(&row.text("src")),
                ..self.details.get(Some(call))?.unwrap_or_default()
            };
            self.details.put(call, &details)
        })
    }

    fn read_host_events(&mut self) -> Result<()> {
        let database = self.database;
        let mut query = database.query("rocpd_api").columns("id pid tid start end");
        let texts = if database.has_table("rocpd_ustring") { "rocpd_ustring" } else { "rocpd_string" };
        query.add("name", string(database, &query.own("apiName_id")));
        query.add("args", database.follow(&query.own("args_id"), texts, "id", "string"));
        query.for_each(|row| self.add_host_event(row))
    }

    fn add_host_event(&mut self, row: &Cells) -> Result<()> {
        let name = row.text("name");
        match &*name {
            ROCTRACER_CALLBACK | SDK_CALLBACK => self.is_from_sdk = Some(name == SDK_CALLBACK),
            "BLOCKING" | "rpdflush" => {}
            _ if name.ends_with("Table::writeRows") => {}
            _ => return self.add_program_event(row, &name),
        }
        Ok(())
    }

    fn add_program_event(&mut self, row: &Cells, name: &str) -> Result<()> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(()) };
        let (id, pid, thread) = (row.number("id"), row.number("pid"), row.number("tid"));
        if self.pid_of_session.len() <= usize::from(u16::MAX) {
            self.pid_of_session.extend(row.id("id").map(|id| (id >> SESSION_SHIFT, pid)));
        }
        let draft = self.run.process(pid)?;
        let Some(domain) = domain_of_function(name) else {
            let is_named_in_arguments = matches!(name, "UserMarker" | "PytorchAutograd");
            let name = if is_named_in_arguments { draft.text(&*row.text("args")) } else { draft.text(name) };
            return match duration_ns {
                0 => draft.push(&Mark { time_ns: start_ns, thread, name, range: None }),
                _ => draft.push(&Range { start_ns, duration_ns, thread, name, id, ..Range::default() }),
            };
        };
        let operation = draft.operation(domain, name)?;
        let mut call = Call { start_ns, duration_ns, id, thread, operation, ..Call::default() };
        apply_arguments(&mut call, name, row);
        if let Some(details) = self.details.get(row.id("id"))? {
            let stream = details.stream.and_then(|handle| arguments::stream_of(&call, name, handle));
            // The kind is left at 0 where the function has none.
            let kind = details.copy_kind.filter(|_| !name.contains("Peer"));
            call.stream = stream.or(call.stream);
            call.bytes = call.bytes.or(details.bytes);
            call.direction = call.direction.or(kind.and_then(arguments::direction_of_kind));
            call.address = call.address.or(details.address);
            call.source_address = call.source_address.or(details.source_address);
        }
        draft.push(&call)
    }

    fn read_gpu_work(&mut self) -> Result<()> {
        let database = self.database;
        let mut launchers = Lookup::new()?;
        let mut links = database.query("rocpd_api_ops").columns("api_id op_id");
        let name = database.follow(&links.own("api_id"), "rocpd_kernelapi", "api_ptr_id", "kernelName_id");
        links.add("pid", database.follow(&links.own("api_id"), "rocpd_api", "id", "pid"));
        links.add("name", name);
        links.for_each(|row| {
            let launcher = (row.id("api_id"), row.number("pid"), row.id("name"));
            row.id("op_id").map_or(Ok(()), |op| launchers.put(op, &launcher))
        })?;

        let mut query = database.query("rocpd_op").columns("id gpuId queueId start end");
        query.add("type", string(database, &query.own("opType_id")));
        query.add("name", string(database, &query.own("description_id")));
        query.for_each(|row| {
            let (call, pid, name) = launchers.get(row.id("id"))?.unwrap_or_default();
            let session = row.id("id").and_then(|id| self.pid_of_session.get(&(id >> SESSION_SHIFT)));
            let pid = pid.or(session.copied().flatten());
            let kind = row.text("type");
            if matches!(&*kind, "KernelExecution" | "Task") {
                self.add_kernel(row, pid, call, name)
            } else if kind.starts_with("Copy") || kind == "Memcpy" || kind.starts_with("MEMORY_COPY") {
                self.add_copy(row, pid, call)
            } else {
                Ok(())
            }
        })
    }

    /// The process, in which the GPU is defined on first use.
    fn process_using(&mut self, pid: Option<u64>, gpu: Option<u64>) -> Result<&mut Draft> {
        let draft = self.run.process(pid)?;
        if let Some(id) = gpu.filter(|&id| self.devices.insert((pid, id))) {
            draft.push(&Device { id, kind: Some(DeviceKind::Gpu), index: gpu, ..Device::default() })?;
            // The tracer records both, or neither.
            draft.mark_traced(Domain::Kernels);
            draft.mark_traced(Domain::Copies);
        }
        Ok(draft)
    }

    fn add_kernel(
        &mut self,
        row: &Cells,
        pid: Option<u64>,
        call: Option<i64>,
        name: Option<i64>,
    ) -> Result<()> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(()) };
        let details = self.details.get(call)?.unwrap_or_default();
        let grid = match self.is_from_sdk {
            _ if details.counts_items => details.grid,
            Some(true) => details.grid,
            Some(false) => grids::items(details.grid, details.workgroup),
            None => [None; 3],
        };
        let name = match row.text("name") {
            own if own.is_empty() => self.string_of(name).unwrap_or("unknown kernel".into()).into(),
            own => own,
        };
        let draft = self.process_using(pid, row.number("gpuId"))?;
        let symbol = draft.symbol(&*name, Symbol::default())?;
        draft.push(&Kernel {
            start_ns,
            duration_ns,
            id: row.number("id"),
            call: call.map(i64::cast_unsigned),
            symbol,
            device: row.number("gpuId"),
            queue: row.number("queueId"),
            lds_bytes: details.lds_bytes,
            scratch_bytes: details.scratch_bytes,
            ..grids::sized(grid, details.workgroup)
        })
    }

    /// Older tracers name a kernel only in its launch.
    fn string_of(&self, id: Option<i64>) -> Option<String> {
        let sql = format!("SELECT {}", string(self.database, "?1"));
        let text: String =
            self.database.connection.prepare_cached(&sql).ok()?.query_row([id?], |row| row.get(0)).ok()?;
        self.database.spend_text(text.len()).ok().map(|()| text)
    }

    fn add_copy(&mut self, row: &Cells, pid: Option<u64>, call: Option<i64>) -> Result<()> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(()) };
        // The size is that of the call, which may take several copies.
        let is_first = std::mem::replace(&mut self.last_copy_call, call) != call;
        let bytes = self.details.get(call)?.and_then(|details| details.bytes);
        let direction = direction_in(&row.text("type")).or(direction_in(&row.text("name")));
        // With the SDK as its source, the tracer puts every copy on GPU 0.
        let gpu = row.number("gpuId").filter(|_| row.text("type").starts_with("Copy"));
        let on_gpu =
            |ends: &[_]| gpu.filter(|_| direction.is_some_and(|direction| ends.contains(&direction)));
        self.process_using(pid, gpu)?.push(&Transfer {
            start_ns,
            duration_ns,
            id: row.number("id"),
            call: call.map(i64::cast_unsigned),
            direction,
            bytes: bytes.map(|bytes| if is_first { bytes } else { 0 }),
            source_device: on_gpu(&[DeviceToHost, DeviceToDevice]),
            device: on_gpu(&[HostToDevice, DeviceToDevice]),
            ..Transfer::default()
        })
    }
}
