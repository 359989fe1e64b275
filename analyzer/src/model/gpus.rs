//! The GPUs of a trace, each once however many processes share it.

use std::cell::RefCell;

use roctape_collector::format::tables::{DeviceKind, Direction, Transfer};

use super::{Device, Process, Trace};

/// Numbers GPUs as an analysis meets them.
pub struct Gpus<'t> {
    trace: &'t Trace,
    /// Each with the first process that used it.
    met: RefCell<Vec<(&'t Process, Option<u64>)>>,
}

impl<'t> Gpus<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        Self { trace, met: RefCell::default() }
    }

    /// The number, counted from 0, of the GPU that a process knows by this `device` cell.
    pub fn number(&self, process: &Process, device: Option<u64>) -> usize {
        let mut met = self.met.borrow_mut();
        let known = met.iter().position(|(user, id)| *id == device && user.shares_gpus_with(process));
        known.unwrap_or_else(|| {
            met.push((&self.trace.processes()[process.index], device));
            met.len() - 1
        })
    }

    /// The numbers given so far, by host and then by device.
    pub fn in_order(&self) -> Vec<usize> {
        let met = self.met.borrow();
        let mut numbers: Vec<_> = (0..met.len()).collect();
        numbers.sort_by_key(|&at| (met[at].0.host(), met[at].1.is_none(), met[at].1, met[at].0.index));
        numbers
    }

    pub fn device(&self, number: usize) -> Option<&'t Device> {
        let (process, device) = self.met.borrow()[number];
        process.devices.get(&device?)
    }

    /// `GPU 0: AMD Instinct MI210`, after its host or process where that tells it from another.
    pub fn name(&self, number: usize) -> String {
        let met = self.met.borrow();
        let (process, device) = met[number];
        let owner = match (process.host(), process.rank()) {
            _ if met.iter().all(|(other, _)| other.shares_gpus_with(process)) => String::new(),
            (Some(host), _) => format!("{host} "),
            (None, Some(rank)) => format!("rank {rank} "),
            (None, None) => format!("{} ", process.title()),
        };
        let model = self.device(number).and_then(Device::model).map(|model| format!(": {model}"));
        format!("{owner}{}{}", process.device_label(device), model.unwrap_or_default())
    }
}

impl Process {
    /// Each GPU's id, and its index among the host's.
    pub(crate) fn gpu_indices(&self) -> impl Iterator<Item = (u64, u64)> {
        let gpus = self.devices.values().filter(|device| device.row.kind == Some(DeviceKind::Gpu));
        gpus.filter_map(|device| Some((device.row.id, device.row.index?)))
    }

    /// Files that name no host may come from any, so ranks among them are taken to have their own GPUs.
    fn shares_gpus_with(&self, other: &Self) -> bool {
        self.host() == other.host() && (self.host().is_some() || self.rank() == other.rank())
    }

    /// The `device` cell of the GPU that a copy wrote, or else of the one that it read; `None` if it involved none.
    pub fn copying_gpu(&self, copy: &Transfer) -> Option<Option<u64>> {
        let is_cpu = |device: Option<u64>| {
            device
                .and_then(|id| self.devices.get(&id))
                .is_some_and(|known| known.row.kind == Some(DeviceKind::Cpu))
        };
        match copy.direction {
            Some(Direction::HostToHost) => None,
            Some(Direction::DeviceToHost) => Some(copy.source_device),
            Some(Direction::HostToDevice) => Some(copy.device),
            Some(Direction::DeviceToDevice) => Some(copy.device.or(copy.source_device)),
            None => [copy.device, copy.source_device].into_iter().find(|&device| !is_cpu(device)),
        }
    }
}
