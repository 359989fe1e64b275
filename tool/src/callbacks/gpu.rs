//! Kernels, copies, allocations and scratch. Work is put in the launching thread's ring when it is
//! enqueued, which links it and decides whether it is recorded; its times follow from the runtime's
//! signal thread.

use std::sync::atomic::{AtomicU64, Ordering};

use once_cell::sync::OnceCell;
use rocprof_sys::{Record, abi};
use roctape_collector::format::Row;
use roctape_collector::format::tables::{
    Allocation, Device, DeviceKind, Direction, Domain, Kernel, MemoryAction, Scratch, Transfer,
};
use roctape_collector::live::now_ns;

use super::{in_flight, payload, symbols};
use crate::recorder::{self, Registry};
use crate::table::markers::text;
use crate::thread::{self, Enqueued};
use crate::{filters, pc_sampling};

/// In a kernel's user data. The other bits are the id of the copy that it carries out, if any.
const RECORDED: u64 = 1 << 63;

/// The SDK's agent handles differ between processes; the driver's node ids do not.
static NODE_IDS: OnceCell<Vec<(u64, u64)>> = OnceCell::new();
static GPUS: OnceCell<Vec<u64>> = OnceCell::new();
static NEXT_COPY_ID: AtomicU64 = AtomicU64::new(1);

pub fn define_devices(registry: &mut Registry, agents: Vec<abi::Agent>) {
    let _ = NODE_IDS.set(agents.iter().map(|agent| (agent.handle, agent.node_id.into())).collect());
    let _ = GPUS
        .set(agents.iter().filter(|agent| agent.kind == abi::AGENT_GPU).map(|agent| agent.handle).collect());
    for agent in agents {
        let is_gpu = agent.kind == abi::AGENT_GPU;
        let of_gpu = |value: u32| is_gpu.then_some(u64::from(value));
        // SAFETY: an agent's strings last as long as the SDK.
        let [name, architecture] =
            [agent.product_name, agent.name].map(|name| unsafe { text(name) }.to_vec());
        let device = Device {
            id: agent.node_id.into(),
            kind: Some(if is_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu }),
            index: Some(agent.index_in_kind.into()),
            compute_units: Some(agent.compute_units.into()),
            simds_per_unit: of_gpu(agent.simds_per_unit),
            waves_per_simd: of_gpu(agent.waves_per_simd),
            wave_size: of_gpu(agent.wave_size),
            lds_bytes: of_gpu(agent.lds_kib).map(|kib| kib << 10),
            clock_mhz: Some(if is_gpu { agent.gpu_clock_mhz } else { agent.cpu_clock_mhz }.into()),
            pci_address: of_gpu(agent.pci_domain << 16 | agent.pci_location),
            ..Device::default()
        };
        registry.define(move |session| {
            session.define(|texts| Device {
                name: texts.add(&name).filter(|_| !name.is_empty()),
                architecture: texts.add(&architecture).filter(|_| is_gpu),
                ..device
            });
        });
    }
}

pub fn device_of(agent: u64) -> Option<u64> {
    NODE_IDS.get()?.iter().find(|&&(handle, _)| handle == agent).map(|&(_, node_id)| node_id)
}

pub fn is_gpu(agent: u64) -> bool {
    GPUS.get().is_some_and(|gpus| gpus.contains(&agent))
}

/// What a launch records beside its kernel.
#[derive(Clone, Copy)]
pub struct Extras {
    /// A kernel that carries out a copy gets a row among the copies too.
    pub blit_copies: bool,
    pub stacks: bool,
}

fn launch(row: &impl Row) -> bool {
    let is_recorded = thread::current().produce(|producer| producer.launch(row)) == Some(true);
    if is_recorded {
        in_flight::note_launch();
    }
    is_recorded
}

fn finish<R: Row>(id: u64, start_ns: u64, end_ns: u64) {
    thread::current().produce(|producer| producer.done::<R>(id, start_ns, end_ns));
    in_flight::note_end();
}

pub fn on_dispatch(record: &Record, user_data: &mut u64, extras: Extras) {
    if record.operation == abi::DISPATCH_ENQUEUE && record.phase == abi::PHASE_ENTER {
        if recorder::running_session().is_some_and(|session| session.is_bounded()) {
            thread::current().produce(|producer| producer.count_launch());
        }
        let records = |domain| thread::current().records(domain);
        if (records(Domain::Kernels) || records(Domain::Copies)) && recorder::session().is_some() {
            *user_data = payload(record).map_or(0, |data| enqueue(&data, extras));
        }
    } else if record.operation == abi::DISPATCH_COMPLETE && *user_data != 0 {
        let Some(data) = payload::<abi::DispatchData>(record) else { return };
        if *user_data & RECORDED != 0 {
            pc_sampling::note_end(data.dispatch_id);
            finish::<Kernel>(data.dispatch_id, data.start_ns, data.end_ns);
        }
        if *user_data != RECORDED {
            finish::<Transfer>(*user_data & !RECORDED, data.start_ns, data.end_ns);
        }
    }
}

fn enqueue(data: &abi::DispatchData, extras: Extras) -> u64 {
    let is_blit = symbols::launch(data.kernel_id);
    let known = |value: u32| Some(u64::from(value));
    let [grid_x, grid_y, grid_z] = data.grid.map(known);
    let [workgroup_x, workgroup_y, workgroup_z] = data.workgroup.map(known);
    let kernel = Kernel {
        id: Some(data.dispatch_id),
        symbol: data.kernel_id,
        device: device_of(data.agent),
        queue: Some(data.queue),
        grid_x,
        grid_y,
        grid_z,
        workgroup_x,
        workgroup_y,
        workgroup_z,
        lds_bytes: known(data.group_segment_bytes),
        scratch_bytes: known(data.private_segment_bytes),
        ..Kernel::default()
    };
    // A copy does not go with its blit kernel when a filter rejects that.
    let enqueued = thread::current().enqueues(Domain::Kernels, || filters::keeps_launch(data.kernel_id));
    let is_kept = enqueued.is_some();
    if enqueued.is_some_and(|Enqueued { launch_ns }| !launch(&Kernel { launch_ns, ..kernel })) {
        return 0;
    }
    if is_kept {
        crate::counters::note_recorded(data.dispatch_id);
        pc_sampling::note_launch(&kernel);
        if extras.stacks {
            crate::host::stacks::note_launch(data.dispatch_id);
        }
    }
    let copy = (is_blit && extras.blit_copies).then(|| Transfer {
        device: kernel.device,
        kernel: kernel.id,
        ..Transfer::default()
    });
    (if is_kept { RECORDED } else { 0 }) | copy.map_or(0, launch_copy)
}

/// Returns the copy's id, or 0 if it is not recorded.
fn launch_copy(copy: Transfer) -> u64 {
    let Some(Enqueued { launch_ns }) = thread::current().enqueues(Domain::Copies, || true) else { return 0 };
    let id = NEXT_COPY_ID.fetch_add(1, Ordering::Relaxed);
    if launch(&Transfer { id: Some(id), launch_ns, ..copy }) { id } else { 0 }
}

pub fn on_copy(record: &Record, copy_id: &mut u64) {
    let is_enqueue = record.phase == abi::PHASE_ENTER;
    let is_recorded = if is_enqueue { thread::current().records(Domain::Copies) } else { *copy_id != 0 };
    let Some(data) = is_recorded.then(|| payload::<abi::CopyData>(record)).flatten() else { return };
    if !is_enqueue {
        return finish::<Transfer>(*copy_id, data.start_ns, data.end_ns);
    }
    *copy_id = launch_copy(Transfer {
        direction: match record.operation {
            abi::COPY_HOST_TO_HOST => Some(Direction::HostToHost),
            abi::COPY_HOST_TO_DEVICE => Some(Direction::HostToDevice),
            abi::COPY_DEVICE_TO_HOST => Some(Direction::DeviceToHost),
            abi::COPY_DEVICE_TO_DEVICE => Some(Direction::DeviceToDevice),
            _ => None,
        },
        bytes: Some(data.bytes),
        source_device: device_of(data.source_agent),
        device: device_of(data.destination_agent),
        ..Transfer::default()
    });
}

/// For work that ends on the thread that began it: its start, once it has ended, if it is recorded.
fn start_once_ended(domain: Domain, record: &Record, start_ns: &mut u64) -> Option<u64> {
    if record.phase == abi::PHASE_ENTER && thread::current().records(domain) {
        *start_ns = now_ns();
    } else if record.phase == abi::PHASE_ENTER {
        *start_ns = 0;
    }
    Some(*start_ns).filter(|&start_ns| record.phase == abi::PHASE_EXIT && start_ns != 0)
}

pub fn on_allocation(record: &Record, start_ns: &mut u64) {
    let Some(data) = start_once_ended(Domain::Allocations, record, start_ns)
        .and_then(|_| payload::<abi::AllocationData>(record))
    else {
        return;
    };
    let (action, allocates) = match record.operation {
        abi::MEMORY_ALLOCATE => (MemoryAction::Allocate, true),
        abi::MEMORY_VMEM_ALLOCATE => (MemoryAction::AllocateVirtual, true),
        abi::MEMORY_FREE => (MemoryAction::Free, false),
        abi::MEMORY_VMEM_FREE => (MemoryAction::FreeVirtual, false),
        _ => return,
    };
    let allocation = Allocation {
        start_ns: data.start_ns,
        duration_ns: data.end_ns.wrapping_sub(data.start_ns) as i64,
        action: Some(action),
        device: device_of(data.agent).filter(|_| allocates),
        // The SDK reports an allocation that failed too, with no address.
        address: Some(data.address).filter(|&address| address != 0),
        bytes: allocates.then_some(data.bytes),
        ..Allocation::default()
    };
    thread::current().produce(|producer| producer.linked(&allocation));
}

pub fn on_scratch(record: &Record, start_ns: &mut u64) {
    let Some(start_ns) = start_once_ended(Domain::Scratch, record, start_ns) else { return };
    let Some(data) = payload::<abi::ScratchData>(record) else { return };
    let action = match record.operation {
        abi::SCRATCH_ALLOCATE => MemoryAction::Allocate,
        abi::SCRATCH_FREE => MemoryAction::Free,
        abi::SCRATCH_RECLAIM => MemoryAction::Reclaim,
        _ => return,
    };
    let scratch = Scratch {
        start_ns,
        duration_ns: now_ns().wrapping_sub(start_ns) as i64,
        action: Some(action),
        device: device_of(data.agent),
        queue: Some(data.queue),
        bytes: Some(data.bytes).filter(|&bytes| action == MemoryAction::Allocate && bytes != 0),
        flags: Some(data.flags.into()),
        ..Scratch::default()
    };
    thread::current().produce(|producer| producer.linked(&scratch));
}
