//! What a process's records refer to: agents, symbols and strings.

use std::collections::{BTreeSet, HashMap};

use roctape_collector::format::tables::{CodeObject, Device, DeviceKind, Domain, Symbol, key};

use super::markers::Markers;
use super::schema::{self, Agent, CounterInfo, Entry, Handle, KernelSymbol, Kind, Metadata, Record, Renames};
use crate::import::Draft;
use crate::import::json::document::{Document, Walk};
use crate::model::Result;

const SECTIONS: [&str; 6] = ["metadata", "agents", "counters", "strings", "code_objects", "kernel_symbols"];
/// The settings that say that a domain was traced, even if nothing happened in it.
const SWITCHES: [(&str, Domain); 6] = [
    ("kernel_trace", Domain::Kernels),
    ("memory_copy_trace", Domain::Copies),
    ("memory_allocation_trace", Domain::Allocations),
    ("scratch_memory_trace", Domain::Scratch),
    ("marker_api_trace", Domain::Markers),
    ("hip_runtime_api_trace", Domain::Hip),
];

pub(super) struct Definitions {
    pub metadata: Metadata,
    pub markers: Markers,
    pub counter_names: HashMap<u64, String>,
    pub instructions: Vec<String>,
    pub sources: Vec<String>,
    agents: Vec<Agent>,
    /// By an agent's handle.
    devices: HashMap<u64, u64>,
    code_objects: Vec<schema::CodeObject>,
    kinds: Vec<Kind>,
    /// By kernel id.
    symbols: HashMap<u64, (String, Symbol)>,
    /// The names that `--kernel-rename` gave, by external correlation id.
    renames: HashMap<u64, String>,
}

impl Definitions {
    pub fn new() -> Result<Self> {
        let (metadata, counter_names, instructions, sources, agents, devices) = Default::default();
        let (code_objects, kinds, symbols, renames) = Default::default();
        let markers = Markers::new()?;
        Ok(Self {
            metadata,
            markers,
            counter_names,
            instructions,
            sources,
            agents,
            devices,
            code_objects,
            kinds,
            symbols,
            renames,
        })
    }

    /// Reads a process until it has all sections. Returns whether it stopped before the object's end.
    pub fn read(&mut self, document: &mut Document) -> Walk<bool> {
        let mut missing = BTreeSet::from(SECTIONS);
        document.enter(b'{')?;
        while !missing.is_empty() {
            let Some(key) = document.next_key()? else { return Ok(false) };
            missing.remove(&*key);
            match &*key {
                "metadata" => self.metadata = document.read()?,
                "agents" => collect(document, &mut self.agents, Some)?,
                "code_objects" => collect(document, &mut self.code_objects, Some)?,
                "kernel_symbols" => collect(document, &mut self.symbols, symbol_entry)?,
                "counters" => collect(document, &mut self.counter_names, |counter: CounterInfo| {
                    Some((counter.id.handle, counter.name))
                })?,
                "strings" => self.read_strings(document)?,
                _ => document.skip()?,
            }
        }
        Ok(true)
    }

    fn read_strings(&mut self, document: &mut Document) -> Walk<()> {
        document.enter(b'{')?;
        while let Some(key) = document.next_key()? {
            match &*key {
                "buffer_records" => collect(document, &mut self.kinds, Some)?,
                "marker_api" => {
                    document.each(|Entry { key, value }| self.markers.add_message(key, &value))?
                }
                "pc_sample_instructions" => collect(document, &mut self.instructions, Some)?,
                "pc_sample_comments" => collect(document, &mut self.sources, Some)?,
                "correlation_id" => {
                    let entries = document.read::<Renames>()?.external.into_iter();
                    self.renames = entries.map(|entry| (entry.key, entry.value)).collect();
                }
                _ => document.skip()?,
            }
        }
        Ok(())
    }

    /// Writes all but the symbols, of which a program uses few.
    pub fn write(&mut self, draft: &mut Draft) -> Result<()> {
        self.write_metadata(draft)?;
        self.agents.sort_by_key(|agent| agent.node_id);
        let mut counts = HashMap::<u64, u64>::new();
        for (position, agent) in (0..).zip(&self.agents) {
            let id = agent.node_id.unwrap_or(position);
            let index = *counts.entry(agent.r#type).and_modify(|count| *count += 1).or_default();
            self.devices.insert(agent.id.handle, id);
            write_agent(draft, agent, id, index)?;
        }
        // The array is indexed by id, so it has blank entries.
        for object in self.code_objects.iter().filter(|object| object.code_object_id != 0) {
            let row = CodeObject {
                id: object.code_object_id,
                device: self.device(object.agent_id),
                uri: object.uri.as_ref().and_then(|uri| draft.text(uri)),
                load_address: object.load_base,
                load_bytes: object.load_size,
            };
            draft.push(&row)?;
        }
        Ok(())
    }

    fn write_metadata(&self, draft: &mut Draft) -> Result<()> {
        let Metadata { node, command, config, .. } = &self.metadata;
        if let Some(host) = node.hostname.as_ref().filter(|host| !host.is_empty()) {
            draft.property(key::HOST, host)?;
        }
        if let Some(program) = command.first() {
            draft.property(key::PROGRAM, program)?;
            draft.property(key::COMMAND, &command.join(" "))?;
        }
        SWITCHES
            .iter()
            .filter(|(switch, _)| config[switch] == true)
            .for_each(|&(_, domain)| draft.mark_traced(domain));
        Ok(())
    }

    pub fn device(&self, agent: Option<Handle>) -> Option<u64> {
        self.devices.get(&agent?.handle).copied()
    }

    /// The name of a record's function or action.
    pub fn operation(&self, record: &Record) -> Option<&str> {
        self.kinds.get(record.kind)?.operations.get(record.operation).map(String::as_str)
    }

    pub fn symbol(&self, draft: &mut Draft, kernel_id: u64, external_id: u64) -> Result<u64> {
        match self.symbols.get(&kernel_id) {
            Some((name, facts)) => draft.symbol(self.renames.get(&external_id).unwrap_or(name), *facts),
            None => draft.symbol(format!("unknown kernel {kernel_id}"), Symbol::default()),
        }
    }
}

fn collect<T: serde::de::DeserializeOwned, U>(
    document: &mut Document,
    into: &mut impl Extend<U>,
    convert: impl Fn(T) -> Option<U>,
) -> Walk<()> {
    document.each(|element| {
        into.extend(convert(element));
        Ok(())
    })
}

/// The name is the one in rocprofv3's own statistics, unless `--truncate-kernels` cut that.
fn symbol_entry(symbol: KernelSymbol) -> Option<(u64, (String, Symbol))> {
    let (formatted, mangled) = (symbol.formatted_kernel_name, symbol.kernel_name);
    let name =
        if formatted == symbol.truncated_kernel_name { mangled.or(formatted) } else { formatted.or(mangled) };
    let facts = Symbol {
        code_object: symbol.code_object_id,
        sgprs: symbol.sgpr_count,
        vgprs: symbol.arch_vgpr_count,
        agprs: symbol.accum_vgpr_count,
        lds_bytes: symbol.group_segment_size,
        scratch_bytes: symbol.private_segment_size,
        ..Symbol::default()
    };
    Some((symbol.kernel_id, (name.filter(|name| !name.is_empty())?, facts)))
}

fn write_agent(draft: &mut Draft, agent: &Agent, id: u64, index: u64) -> Result<()> {
    let mut text = |text: &Option<String>| draft.text(text.as_ref().filter(|text| !text.is_empty())?);
    let index = agent.logical_node_type_id.and_then(|index| index.try_into().ok()).or(Some(index));
    let any = Device { id, index, name: text(&agent.product_name), ..Device::default() };
    let device = match agent.r#type {
        1 => Device { kind: Some(DeviceKind::Cpu), ..any },
        2 => Device {
            kind: Some(DeviceKind::Gpu),
            architecture: text(&agent.name),
            compute_units: agent.cu_count,
            simds_per_unit: agent.simd_per_cu,
            waves_per_simd: agent.max_waves_per_simd,
            wave_size: agent.wave_front_size,
            lds_bytes: agent.lds_size_in_kb.and_then(|kib| kib.checked_mul(1024)),
            clock_mhz: agent.max_engine_clk_fcompute,
            pci_address: agent
                .domain
                .zip(agent.location_id)
                .map(|(domain, location)| u64::from(domain) << 16 | u64::from(location)),
            ..any
        },
        _ => any,
    };
    draft.push(&device)
}
