//! Kernels with their counters, copies, allocations and scratch.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use roctape_collector::format::tables::{
    Allocation, Counter, Kernel, MemoryAction, Scratch, Subject, Symbol, Transfer, stream,
};
use roctape_collector::format::{Row, Table};
use serde_json::Value;

use super::{Reader, correlation};
use crate::grids;
use crate::import::sqlite::direction_in;
use crate::import::sqlite::lookup::Lookup;
use crate::import::sqlite::query::Cells;
use crate::model::Result;
use crate::names::demangle;

/// More than any GPU has.
const MAX_COUNTERS_PER_KERNEL: usize = 1 << 14;

/// A kernel's pid and the words of a [`Counter`] that describe it, by the id of its event.
type Dispatches = Lookup<(Option<u64>, <Counter as Row>::Words)>;

/// A row of another table with the leading columns that all GPU work shares.
fn launched<R: Row>(shared: &Kernel) -> R {
    const SHARED: usize = Table::position(Kernel::TABLE, "symbol");
    let words = shared.to_words();
    R::from_words(|position| if position < SHARED { words[position] } else { 0 })
}

/// 0 stands for none.
fn queue(row: &Cells) -> Option<u64> {
    row.number("queue_id").filter(|id| *id > 0)
}

/// The symbol, unless the file spells the whole name in another way than we would: then reports agree
/// with the file's views. A name for display that lacks the parameters was truncated.
fn kernel_name<'a>(symbol: Cow<'a, str>, shown: Cow<'a, str>) -> Cow<'a, str> {
    let ours = demangle(&symbol);
    let is_whole = shown.contains('(') || ours.is_empty() || ours.starts_with("_Z");
    if is_whole && !shown.is_empty() && shown != ours { shown } else { symbol }
}

impl Reader<'_> {
    pub(super) fn read_gpu_work(&mut self) -> Result<()> {
        let tables = self.tables;
        let mut counter_names = HashMap::new();
        tables.query("info_pmc", "id name").for_each(|row| {
            counter_names.extend(row.id("id").map(|id| (id, row.text("name").into_owned())));
            Ok(())
        })?;
        let dispatches = self.read_kernels(!counter_names.is_empty())?;
        self.read_counters(&counter_names, &dispatches)?;

        let mut copies = tables.events("memory_copy", "id size src_agent_id dst_agent_id");
        copies.add("name", tables.string(&copies.own("name_id")));
        copies.for_each(|row| self.add_copy(row))?;
        tables
            .events("memory_allocate", "id type level address size")
            .for_each(|row| self.add_allocation(row))
    }

    /// The columns that all GPU work shares.
    fn launch(&mut self, row: &Cells, id: &str, saved: &Value) -> Result<Option<Kernel>> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(None) };
        Ok(Some(Kernel {
            start_ns,
            duration_ns: saved["inverted_ns"].as_i64().unwrap_or(duration_ns),
            id: row.number(id),
            thread: self.thread(row),
            call: correlation(row),
            launch_ns: saved["launch_ns"].as_u64(),
            stream: self.stream(row)?,
            graph: saved["graph"] == true,
            ..Kernel::default()
        }))
    }

    /// GPU work has its stream's number and calls have its handle, so the first launch relates the two.
    fn stream(&mut self, row: &Cells) -> Result<Option<u64>> {
        let Some(number) = row.number("stream_id") else { return Ok(None) };
        let key = (row.id("pid"), number.cast_signed());
        if let Some(&handle) = self.streams.get(&key) {
            return Ok(Some(handle));
        }
        let given = self.call_streams.get(row.id("correlation"))?.filter(|_| number > 0);
        let draft = self.process(row)?;
        let handle = match given {
            Some(handle) if stream::owner(handle).is_some() => handle,
            Some(handle) => draft.label(Subject::Stream, handle, number.to_string()).map(|()| handle)?,
            None => draft.numbered_stream(number)?,
        };
        self.streams.insert(key, handle);
        Ok(Some(handle))
    }

    fn read_symbols(&self) -> Result<Lookup<(String, <Symbol as Row>::Words)>> {
        let mut symbols = Lookup::new()?;
        let columns = "id code_object_id kernel_name display_name sgpr_count arch_vgpr_count accum_vgpr_count \
                       group_segment_size private_segment_size";
        self.tables.query("info_kernel_symbol", columns).for_each(|row| {
            let facts = Symbol {
                code_object: row.number("code_object_id"),
                sgprs: row.number("sgpr_count"),
                vgprs: row.number("arch_vgpr_count"),
                agprs: row.number("accum_vgpr_count"),
                lds_bytes: row.number("group_segment_size"),
                scratch_bytes: row.number("private_segment_size"),
                ..Symbol::default()
            };
            let name = kernel_name(row.text("kernel_name"), row.text("display_name"));
            row.id("id").map_or(Ok(()), |id| symbols.put(id, &(name.into(), facts.to_words())))
        })?;
        Ok(symbols)
    }

    fn read_kernels(&mut self, has_counters: bool) -> Result<Dispatches> {
        let (symbols, mut used, mut dispatches) = (self.read_symbols()?, HashMap::new(), Dispatches::new()?);
        let columns = "kernel_id dispatch_id grid_size_x grid_size_y grid_size_z workgroup_size_x \
                       workgroup_size_y workgroup_size_z group_segment_size private_segment_size";
        self.tables.events("kernel_dispatch", columns).for_each(|row| {
            let key = (row.id("pid"), row.id("kernel_id"));
            let symbol = match used.get(&key) {
                Some(&symbol) => symbol,
                None => {
                    let (name, facts) =
                        symbols.get(key.1)?.unwrap_or(("unknown kernel".into(), Default::default()));
                    let symbol = self.process(row)?.symbol(name, Symbol::from_words(|at| facts[at]))?;
                    *used.entry(key).or_insert(symbol)
                }
            };
            match (self.add_kernel(row, symbol)?, row.id("event_id")) {
                (Some(counter), Some(event)) if has_counters => {
                    dispatches.put(event, &(self.pid(row), counter.to_words()))
                }
                _ => Ok(()),
            }
        })?;
        Ok(dispatches)
    }

    /// Returns what the kernel's counters say of it.
    fn add_kernel(&mut self, row: &Cells, symbol: u64) -> Result<Option<Counter>> {
        let Some(shared) = self.launch(row, "dispatch_id", &row.json("extdata"))? else { return Ok(None) };
        let sizes = |columns: [&str; 3]| columns.map(|column| row.number(column));
        let kernel = Kernel {
            symbol,
            device: self.device(row, "agent_id"),
            queue: queue(row),
            lds_bytes: row.number("group_segment_size"),
            scratch_bytes: row.number("private_segment_size"),
            ..grids::with_sizes(
                shared,
                sizes(["grid_size_x", "grid_size_y", "grid_size_z"]),
                sizes(["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"]),
            )
        };
        let Kernel { id, device, start_ns, duration_ns, .. } = kernel;
        let counter = Counter { kernel: id, symbol, device, ..Counter::default() };
        if (start_ns, duration_ns) != (0, 0) {
            self.process(row)?.push(&kernel)?;
            let kernel_duration_ns = Some(duration_ns.max(0).cast_unsigned());
            return Ok(Some(Counter { kernel_start_ns: Some(start_ns), kernel_duration_ns, ..counter }));
        }
        self.process(row)?.push(&grids::untimed(&kernel))?;
        Ok(Some(counter))
    }

    /// A counter has a row for each of the hardware's instances, and a kernel's rows are written together.
    fn read_counters(&mut self, names: &HashMap<i64, String>, dispatches: &Dispatches) -> Result<()> {
        let query = self.tables.query("pmc_event", "event_id pmc_id value");
        let mut save = |event: Option<i64>, sums: BTreeMap<&str, f64>| {
            let Some((pid, words)) = dispatches.get(event)? else { return Ok(()) };
            let draft = self.run.process_of_part(self.number, pid)?;
            sums.into_iter().try_for_each(|(name, value)| {
                let name = draft.text(name);
                draft.push(&Counter { name, value, ..Counter::from_words(|at| words[at]) })
            })
        };
        let (mut event, mut sums) = (None, BTreeMap::new());
        query.for_each(|row| {
            if event != row.id("event_id") || sums.len() == MAX_COUNTERS_PER_KERNEL {
                save(std::mem::replace(&mut event, row.id("event_id")), std::mem::take(&mut sums))?;
            }
            if let Some((name, value)) = row.id("pmc_id").and_then(|id| names.get(&id)).zip(row.real("value"))
            {
                self.tables.database.spend_text(name.len())?;
                *sums.entry(name.as_str()).or_default() += value;
            }
            Ok(())
        })?;
        save(event, sums)
    }

    fn add_copy(&mut self, row: &Cells) -> Result<()> {
        let saved = row.json("extdata");
        let Some(shared) = self.launch(row, "id", &saved)? else { return Ok(()) };
        let copy = Transfer {
            direction: direction_in(&row.text("name")),
            bytes: row.number("size"),
            source_device: self.device(row, "src_agent_id"),
            device: self.device(row, "dst_agent_id"),
            kernel: saved["kernel"].as_u64(),
            ..launched(&shared)
        };
        self.process(row)?.push(&copy)
    }

    fn add_allocation(&mut self, row: &Cells) -> Result<()> {
        let saved = row.json("extdata");
        let Some(shared) = self.launch(row, "id", &saved)? else { return Ok(()) };
        let (level, device) = (row.text("level"), self.device(row, "agent_id"));
        let action = match (&*row.text("type"), level == "VIRTUAL") {
            ("ALLOC" | "REALLOC", false) => Some(MemoryAction::Allocate),
            ("ALLOC" | "REALLOC", true) => Some(MemoryAction::AllocateVirtual),
            ("FREE", false) => Some(MemoryAction::Free),
            ("FREE", true) => Some(MemoryAction::FreeVirtual),
            ("RECLAIM", _) => Some(MemoryAction::Reclaim),
            _ => None,
        };
        // 0 stands for a size that is not known, as that of a free is not.
        let bytes = row.number("size").filter(|bytes| *bytes > 0);
        let draft = self.process(row)?;
        if level == "SCRATCH" {
            let flags =
                saved["flags"].as_u64().or(saved["flags"].as_str().and_then(|flags| flags.parse().ok()));
            return draft.push(&Scratch {
                action,
                device,
                queue: queue(row),
                bytes,
                flags,
                ..launched(&shared)
            });
        }
        let address = row.id("address").map(i64::cast_unsigned);
        draft.push(&Allocation { action, device, address, bytes, ..launched(&shared) })
    }
}
