//! What a run's companion files say of its machine, and which device a cell names.

use std::collections::BTreeMap;

use roctape_collector::format::tables::{Device, DeviceKind, key};

use super::columns::Column;
use super::layout::{Content, Layout, Tool};
use super::rows::Row;
use super::{Table, file_names, read};
use crate::import::run_names;
use crate::import::{Draft, Input, Run};
use crate::model::Result;

/// More than any machine has. Others get no row, and show by their number.
const MAX_DEVICES: usize = 4096;
/// Where `GPU 1` cannot be traced to a node, its id is one of these plus its index.
const FIRST_GPU_ID: u64 = 1 << 32;
const FIRST_CPU_ID: u64 = 2 << 32;

#[derive(Clone, Default)]
struct Agent {
    row: Device,
    logical_node: Option<u64>,
    product: Vec<u8>,
    architecture: Vec<u8>,
    /// Tells the machines of a merged database apart.
    guid: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Machine {
    agents: Vec<Agent>,
    /// rocprof-compute describes one GPU, whatever its number.
    any_gpu: Option<Agent>,
    properties: Vec<(&'static str, String)>,
}

/// The devices that one process's rows have named.
#[derive(Default)]
pub(super) struct Devices {
    pub guid: Vec<u8>,
    used: BTreeMap<u64, Device>,
    last: (Vec<u8>, Option<u64>),
}

fn agent(row: Row, kind: Option<DeviceKind>) -> Agent {
    let is_gpu = kind == Some(DeviceKind::Gpu);
    let fact = |column| row.id(column).filter(|_| is_gpu);
    let pci_domain = str::from_utf8(&row.text(Column::Domain)).ok().and_then(|text| text.parse::<u16>().ok());
    let device = Device {
        id: row.integer(Column::Node).unwrap_or(0),
        kind,
        compute_units: fact(Column::ComputeUnits),
        simds_per_unit: fact(Column::SimdsPerUnit),
        waves_per_simd: fact(Column::WavesPerSimd),
        wave_size: fact(Column::WaveSize),
        lds_bytes: fact(Column::LdsKib).and_then(|kib| kib.checked_mul(1024)),
        clock_mhz: fact(Column::ClockMhz),
        pci_address: fact(Column::Location)
            .map(|location| u64::from(pci_domain.unwrap_or(0)) << 16 | location),
        ..Device::default()
    };
    Agent {
        row: device,
        logical_node: row.integer(Column::LogicalNode),
        product: row.text(Column::Product).into(),
        architecture: if is_gpu { row.text(Column::Name).into() } else { Vec::new() },
        guid: row.text(Column::Guid).into(),
    }
}

fn kind_named(word: &[u8]) -> Option<DeviceKind> {
    DeviceKind::ALL.iter().copied().find(|kind| word.eq_ignore_ascii_case(kind.name().as_bytes()))
}

impl Machine {
    /// Reads the run's own description, also if the user named only another of its files.
    /// Events are worth having without it, so a fault in it is only a warning.
    pub fn of_run(tables: &[Table], tool: Tool, run: &mut Run) -> Self {
        let mut machine = Self::default();
        let is_description = |layout: &Layout| matches!(layout.content, Content::Agents | Content::System);
        let mut describe = |input: &Input, layout: &Layout| {
            let mut add = |row: Row, _: &mut Run| {
                machine.add(row);
                Ok(())
            };
            if let Err(error) = read::each_row(input, layout, run, &mut add) {
                run.warn(format!("devices may lack their names: {error}"));
            }
        };
        let stem = match tool {
            Tool::V3 => run_names::v3_agents(&file_names::stem(tables[0].input)).unwrap_or_default(),
            Tool::Compute => "sysinfo".into(),
            Tool::V1 | Tool::V2 => return machine,
        };
        if is_description(&tables[0].layout) {
            describe(tables[0].input, &tables[0].layout);
        } else if let Some(input) = file_names::beside(tables[0].input.path(), &stem)
            && let Some(layout) =
                input.head().ok().and_then(|head| Layout::find(&head)).filter(is_description)
        {
            describe(&input, &layout);
        }
        machine
    }

    fn add(&mut self, row: Row) {
        if row.layout.content == Content::System {
            self.any_gpu = Some(agent(row, Some(DeviceKind::Gpu)));
            let text = |column| String::from_utf8_lossy(&row.text(column)).into_owned();
            let command = text(Column::Command);
            let program = command.split(' ').next().unwrap_or_default().into();
            self.properties =
                vec![(key::HOST, text(Column::Host)), (key::PROGRAM, program), (key::COMMAND, command)];
        } else if self.agents.len() < MAX_DEVICES {
            let mut agent = agent(row, kind_named(&row.text(Column::AgentType)));
            let is_peer = |known: &&Agent| known.row.kind == agent.row.kind && known.guid == agent.guid;
            agent.row.index = Some(self.agents.iter().filter(is_peer).count() as u64);
            self.agents.push(agent);
        }
    }

    fn agents_of<'a>(&'a self, guid: &'a [u8]) -> impl Iterator<Item = &'a Agent> {
        let first = self.agents.iter().find(|agent| agent.guid == guid).or(self.agents.first());
        self.agents.iter().filter(move |agent| first.is_some_and(|first| first.guid == agent.guid))
    }

    /// `2` is a node, `Agent 2` a node among those that the process could see, and `GPU 0` an index.
    fn find(&self, guid: &[u8], cell: &[u8], kind: Option<DeviceKind>) -> Option<Device> {
        let (word, digits) = cell.split_at(cell.iter().position(u8::is_ascii_digit)?);
        let digits = digits.split(|byte| !byte.is_ascii_digit()).next()?;
        let number: u32 = str::from_utf8(digits).ok()?.parse().ok()?;
        let (word, number) = (word.trim_ascii(), u64::from(number));
        let known = |wanted: &dyn Fn(&Agent) -> bool| {
            self.agents_of(guid).find(|agent| wanted(agent)).map(|agent| agent.row)
        };
        if let Some(kind) = kind_named(word) {
            let id = number + if kind == DeviceKind::Gpu { FIRST_GPU_ID } else { FIRST_CPU_ID };
            let unlisted = Device { id, kind: Some(kind), index: Some(number), ..Device::default() };
            return known(&|agent| (agent.row.kind, agent.row.index) == (unlisted.kind, unlisted.index))
                .or(Some(unlisted));
        }
        known(&|agent| !word.is_empty() && agent.logical_node == Some(number))
            .or_else(|| known(&|agent| agent.row.id == number))
            // Some versions write the second kind bare.
            .or_else(|| known(&|agent| agent.logical_node == Some(number) && agent.row.kind == kind))
            .or(Some(Device { id: number, kind, ..Device::default() }))
    }

    /// Writes the machine's devices and facts into one of its processes.
    pub fn describe(&self, devices: &Devices, draft: &mut Draft) -> Result<()> {
        let is_listed = |id| self.agents_of(&devices.guid).any(|agent| agent.row.id == id);
        let unlisted =
            devices.used.values().filter(|row| !is_listed(row.id)).map(|&row| match &self.any_gpu {
                Some(gpu) => Agent { row: Device { id: row.id, index: row.index, ..gpu.row }, ..gpu.clone() },
                None => Agent { row, ..Agent::default() },
            });
        for Agent { row, product, architecture, .. } in self.agents_of(&devices.guid).cloned().chain(unlisted)
        {
            let [name, architecture] =
                [product, architecture].map(|text| if text.is_empty() { None } else { draft.text(text) });
            draft.push(&Device { name, architecture, ..row })?;
        }
        let mut properties = self.properties.iter().filter(|(_, value)| !value.is_empty());
        properties.try_for_each(|(key, value)| draft.property(key, value))
    }
}

impl Devices {
    /// The id of the device that a cell names. `kind` is what the row implies.
    #[inline]
    pub fn id(&mut self, machine: &Machine, cell: &[u8], kind: Option<DeviceKind>) -> Option<u64> {
        if cell != self.last.0 {
            let device = machine.find(&self.guid, cell, kind);
            if let Some(device) = device.filter(|_| self.used.len() < MAX_DEVICES) {
                let known = self.used.entry(device.id).or_insert(device);
                known.kind = known.kind.or(kind);
            }
            cell.clone_into(&mut self.last.0);
            self.last.1 = device.map(|device| device.id);
        }
        self.last.1
    }
}
