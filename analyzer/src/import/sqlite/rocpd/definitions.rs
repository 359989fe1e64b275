//! Processes, threads, devices, code objects and streams.

use roctape_collector::format::tables::{CodeObject, Device, DeviceKind, Subject, key};
use roctape_collector::surroundings::{JOB_VARIABLES, RANK_VARIABLES, WORLD_SIZE_VARIABLES};

use super::{Reader, exported};
use crate::import::Draft;
use crate::import::sqlite::query::Cells;
use crate::model::Result;

impl Reader<'_> {
    pub(super) fn read_definitions(&mut self) -> Result<()> {
        let tables = self.tables;
        let mut processes = tables.query("info_process", "id pid ppid command environment extdata");
        processes.add("host", tables.follow(&processes.own("nid"), "info_node", "hostname"));
        processes.for_each(|row| {
            let pid = row.number("pid").filter(|pid| *pid > 0);
            self.pids.extend(row.id("id").map(|id| (id, pid)));
            describe_process(self.run.process_of_part(self.number, pid)?, row)
        })?;
        tables.query("info_thread", "id pid tid name").for_each(|row| self.add_thread(row))?;
        let agents = tables.query("info_agent", "id type type_index name product_name extdata");
        agents.for_each(|row| self.add_device(row))?;
        let code_objects = tables.query("info_code_object", "id pid agent_id uri load_base load_size");
        code_objects.for_each(|row| self.add_code_object(row))?;
        tables.query("info_stream", "id pid extdata").for_each(|row| self.add_exported_stream(row))
    }

    fn add_thread(&mut self, row: &Cells) -> Result<()> {
        let thread = row.number("tid").filter(|thread| *thread > 0);
        self.threads.extend(row.id("id").map(|id| (id, thread)));
        match (thread, row.text("name")) {
            (Some(thread), name) if !name.is_empty() => {
                self.process(row)?.label(Subject::Thread, thread, &*name)
            }
            _ => Ok(()),
        }
    }

    fn add_device(&mut self, row: &Cells) -> Result<()> {
        let facts = row.json("extdata");
        let Some(id) = row.number("id").filter(|_| facts["unknown"] != true) else { return Ok(()) };
        self.devices.insert(id.cast_signed(), id);
        let kind = [("CPU", DeviceKind::Cpu), ("GPU", DeviceKind::Gpu)];
        let kind = kind.into_iter().find(|(name, _)| *name == row.text("type")).map(|(_, kind)| kind);
        let is_gpu = kind == Some(DeviceKind::Gpu);
        let fact = |name: &str| facts[name].as_u64().filter(|fact| is_gpu && *fact > 0);
        let device = Device {
            id,
            kind,
            index: row.number("type_index"),
            compute_units: fact("cu_count"),
            simds_per_unit: fact("simd_per_cu"),
            waves_per_simd: fact("max_waves_per_simd"),
            wave_size: fact("wave_front_size"),
            lds_bytes: fact("lds_size_in_kb").and_then(|kib| kib.checked_mul(1024)),
            clock_mhz: fact("max_engine_clk_fcompute"),
            pci_address: fact("location_id").map(|place| fact("domain").unwrap_or(0) << 16 | place),
            ..Device::default()
        };
        for &pid in self.pids.values() {
            let draft = self.run.process_of_part(self.number, pid)?;
            let name = row.maybe_text("product_name").and_then(|name| draft.text(&*name));
            let architecture = row.maybe_text("name").filter(|_| is_gpu).and_then(|name| draft.text(&*name));
            draft.push(&Device { name, architecture, ..device })?;
        }
        Ok(())
    }

    fn add_code_object(&mut self, row: &Cells) -> Result<()> {
        let (Some(id), device) = (row.number("id"), self.device(row, "agent_id")) else { return Ok(()) };
        let draft = self.process(row)?;
        let uri = row.maybe_text("uri").and_then(|uri| draft.text(&*uri));
        let (load_address, load_bytes) = (row.number("load_base"), row.number("load_size"));
        draft.push(&CodeObject { id, device, uri, load_address, load_bytes })
    }

    fn add_exported_stream(&mut self, row: &Cells) -> Result<()> {
        let facts = row.json("extdata");
        let (Some(id), Some(handle)) = (row.id("id"), facts["stream"].as_u64()) else { return Ok(()) };
        self.streams.insert((row.id("pid"), id), handle);
        facts["label"].as_str().map_or(Ok(()), |name| self.process(row)?.label(Subject::Stream, handle, name))
    }
}

fn describe_process(draft: &mut Draft, row: &Cells) -> Result<()> {
    let (command, environment, settings) =
        (row.text("command"), row.json("environment"), row.json("extdata"));
    if settings["roctape"].is_object() {
        return exported::restore(draft, &settings["roctape"]);
    }
    let parent = row.number("ppid").map(|pid| pid.to_string()).unwrap_or_default();
    let variable = |name: &&str| environment[*name].as_str();
    let rank = RANK_VARIABLES.iter().filter_map(variable).find(|rank| rank.parse::<u64>().is_ok());
    for (key, value) in [
        (key::HOST, &*row.text("host")),
        (key::PARENT_PID, &parent),
        (key::COMMAND, &command),
        (key::PROGRAM, command.split(' ').next().unwrap_or_default()),
        (key::RANK, rank.unwrap_or_default()),
    ] {
        if !value.is_empty() {
            draft.property(key, value)?;
        }
    }
    // The rest of the environment may hold secrets.
    for name in WORLD_SIZE_VARIABLES.iter().chain(JOB_VARIABLES) {
        if let Some(value) = variable(name) {
            draft.property(&format!("{}{name}", key::ENV_PREFIX), value)?;
        }
    }
    Ok(())
}
