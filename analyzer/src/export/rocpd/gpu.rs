//! Kernels with their counters, copies, allocations and scratch.

use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{
    Allocation, Counter, Kernel, MemoryAction, Scratch, Transfer, UntimedKernel,
};
use rusqlite::{OptionalExtension, params};
use serde_json::{Value, json};

use super::sink::{Sink, bits, extdata, time};
use crate::export::Result;
use crate::export::range_index::{self, path_key, shared};
use crate::model::Batch;
use crate::{grids, sdk_names};

/// What all GPU work has.
struct Launch {
    thread: i64,
    stream: Option<i64>,
    start: i64,
    end: i64,
    event: i64,
    extdata: String,
}

fn type_of(action: Option<MemoryAction>) -> Option<&'static str> {
    action.map(|action| match action {
        MemoryAction::Allocate | MemoryAction::AllocateVirtual => "ALLOC",
        MemoryAction::Free | MemoryAction::FreeVirtual => "FREE",
        MemoryAction::Reclaim => "RECLAIM",
    })
}

impl Sink<'_> {
    pub(super) fn write_gpu_work(&mut self) -> Result<()> {
        let has_counters = self.process.row_count(Counter::TABLE) > 0;
        self.each(|sink, batch, kernel| sink.write_kernel(batch, kernel, has_counters))?;
        // Times of 0 stand for none.
        self.each(|sink, batch, UntimedKernel { id, symbol, device, grid, workgroup }| {
            let kernel =
                Kernel { id, symbol, device, grid_x: grid, workgroup_x: workgroup, ..Kernel::default() };
            sink.write_kernel(batch, kernel, has_counters)
        })?;
        self.each(Self::write_copy)?;
        self.each(Self::write_allocation)?;
        self.each(Self::write_scratch)
    }

    /// The correlation id of the launching call. If that was not exported, the innermost range's, as
    /// rocprofv3 has it when it traces no calls.
    fn correlation(&self, batch: &Batch, work: &Kernel) -> Result<i64> {
        let mut calls = self.connection.prepare_cached("SELECT id FROM temp.calls WHERE id = ?")?;
        if let Some(id) = calls.query_row([bits(work.call)], |row| row.get(0)).optional()? {
            return Ok(id);
        }
        Ok(range_index::find(self.connection, work, path_key(batch, work.range))?.unwrap_or(0))
    }

    fn launch(&mut self, batch: &Batch, work: Kernel, category: &str, mut saved: Value) -> Result<Launch> {
        let ((start, end), thread) = (self.span(&work), self.thread(work.thread)?);
        let correlation = self.correlation(batch, &work)?;
        saved["launch_ns"] = work.launch_ns.into();
        saved["graph"] = work.graph.into();
        saved["inverted_ns"] = (work.duration_ns < 0).then_some(work.duration_ns).into();
        let (stream, event) = (self.stream(work.stream)?, self.event(category, [correlation; 2], None)?);
        Ok(Launch { thread, stream, start, end, event, extdata: extdata(saved) })
    }

    fn symbol(&mut self, symbol: u64) -> Result<i64> {
        let (process, id) = (self.process, symbol.cast_signed());
        if !self.is_new("info_kernel_symbol", id) {
            return Ok(id);
        }
        let (known, name) = (process.symbols.get(&symbol), process.kernel_name(symbol));
        let raw_name = known.and_then(|known| known.raw_name.as_deref()).unwrap_or(&name);
        let row = known.map(|known| known.row).unwrap_or_default();
        let [code, sgprs, vgprs, agprs, lds, scratch] =
            [row.code_object, row.sgprs, row.vgprs, row.agprs, row.lds_bytes, row.scratch_bytes].map(bits);
        self.insert(
            "info_kernel_symbol",
            "id code_object_id kernel_name display_name sgpr_count arch_vgpr_count accum_vgpr_count \
             group_segment_size private_segment_size",
            params![id, code, raw_name, name, sgprs, vgprs, agprs, lds, scratch],
        )
    }

    fn write_kernel(&mut self, batch: &Batch, kernel: Kernel, has_counters: bool) -> Result<()> {
        let Launch { thread, stream, start, end, event, extdata } =
            self.launch(batch, kernel, "KERNEL_DISPATCH", json!({}))?;
        let (symbol, agent, queue) =
            (self.symbol(kernel.symbol)?, self.agent(kernel.device)?, self.queue(kernel.queue)?);
        let [id, lds, scratch] = [kernel.id, kernel.lds_bytes, kernel.scratch_bytes].map(bits);
        let [grid_x, grid_y, grid_z] = grids::grid(&kernel).map(bits);
        let [x, y, z] = grids::workgroup(&kernel).map(bits);
        // Only `rocprofv3 --kernel-rename` names a region here, but AMD's views need the row.
        let region = self.string("")?;
        self.insert(
            "kernel_dispatch",
            "tid stream_id start end event_id extdata kernel_id agent_id queue_id dispatch_id group_segment_size \
             private_segment_size grid_size_x grid_size_y grid_size_z workgroup_size_x workgroup_size_y \
             workgroup_size_z region_name_id",
            params![thread, stream, start, end, event, extdata, symbol, agent, queue, id, lds, scratch, grid_x, grid_y, grid_z, x, y, z, region],
        )?;
        if has_counters {
            let mut index =
                self.connection.prepare_cached("REPLACE INTO temp.dispatches VALUES (?, ?, ?, ?)")?;
            index.execute([id.unwrap_or(-1), symbol, start, event])?;
        }
        Ok(())
    }

    /// Returns how many were left out because their kernel is not in the trace.
    pub(super) fn write_counters(&mut self) -> Result<u64> {
        let (mut ids, mut lone) = (HashMap::<String, i64>::new(), 0);
        // A counter of a later pass has other times than its kernel.
        let mut kernels = self.connection.prepare(
            "SELECT coalesce((SELECT event FROM temp.dispatches WHERE id = ?1 AND symbol = ?2 AND start = ?3),
                             (SELECT event FROM temp.dispatches WHERE id = ?1 AND symbol = ?2))",
        )?;
        self.each(|sink, batch, counter: Counter| {
            let key =
                (bits(counter.kernel).unwrap_or(-1), bits(counter.symbol), counter.kernel_start_ns.map(time));
            let Some(event) = kernels.query_row(key, |row| row.get::<_, Option<i64>>(0))? else {
                let is_inside = |start_ns| sink.window.contains(sink.process.trace_ns(start_ns));
                lone += u64::from(counter.kernel_start_ns.is_none_or(is_inside));
                return Ok(());
            };
            let name = batch.texts.get(counter.name).unwrap_or("unknown counter");
            if !ids.contains_key(name) {
                let values = params![sink.agent(counter.device)?, "GPU", name, name, "rocm", "ABS"];
                let id =
                    sink.insert("info_pmc", "agent_id target_arch name symbol component value_type", values)?;
                ids.insert(name.into(), id);
            }
            sink.insert("pmc_event", "event_id pmc_id value", params![event, ids[name], counter.value])
                .map(drop)
        })?;
        Ok(lone)
    }

    fn write_copy(&mut self, batch: &Batch, copy: Transfer) -> Result<()> {
        let Launch { thread, stream, start, end, event, extdata } =
            self.launch(batch, shared(&copy), "MEMORY_COPY", json!({ "kernel": copy.kernel }))?;
        let name = self.string(sdk_names::copy_name(copy.direction))?;
        let (source, target) = (self.agent(copy.source_device)?, self.agent(copy.device)?);
        let columns = "tid stream_id start end event_id extdata name_id src_agent_id dst_agent_id size";
        let values =
            params![thread, stream, start, end, event, extdata, name, source, target, bits(copy.bytes)];
        self.insert("memory_copy", columns, values).map(drop)
    }

    fn write_allocation(&mut self, batch: &Batch, allocation: Allocation) -> Result<()> {
        let launch = self.launch(batch, shared(&allocation), "MEMORY_ALLOCATION", json!({}))?;
        let is_virtual =
            matches!(allocation.action, Some(MemoryAction::AllocateVirtual | MemoryAction::FreeVirtual));
        self.write_memory(launch, if is_virtual { "VIRTUAL" } else { "REAL" }, allocation, None)
    }

    fn write_scratch(&mut self, batch: &Batch, scratch: Scratch) -> Result<()> {
        let Scratch { action, device, queue, bytes, flags, .. } = scratch;
        let launch = self.launch(batch, shared(&scratch), "SCRATCH_MEMORY", json!({ "flags": flags }))?;
        self.write_memory(
            launch,
            "SCRATCH",
            Allocation { action, device, bytes, ..Allocation::default() },
            queue,
        )
    }

    fn write_memory(
        &mut self,
        launch: Launch,
        level: &str,
        memory: Allocation,
        queue: Option<u64>,
    ) -> Result<()> {
        let Launch { thread, stream, start, end, event, extdata } = launch;
        let agent = memory.device.map(|device| self.agent(Some(device))).transpose()?;
        let (kind, queue, [address, size]) =
            (type_of(memory.action), self.queue(queue)?, [memory.address, memory.bytes].map(bits));
        let columns = "tid stream_id start end event_id extdata agent_id type level address size queue_id";
        let values =
            params![thread, stream, start, end, event, extdata, agent, kind, level, address, size, queue];
        self.insert("memory_allocate", columns, values).map(drop)
    }
}
