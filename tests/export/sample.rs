//! A small trace with every kind of event. Times here are trace times.
//!
//! ```text
//! request   500────────────────7000      request  2500──────────────────12000
//! step     0──────────────────────────────10000   pause 13000─14000
//! HOSTILE    1000────────6000
//! calls      launch 1100   graph 2000   copy 6500   blit 8000   failure 9000
//! stream       scale 1400─3401            DMA 6700───────8700, blit 8200─8500
//! graph            3000─4000, 3500─4500
//! ```

use std::path::Path;

use roctape_collector::format::tables::*;
use tempfile::TempDir;

use crate::fixture::{self, CPU, GPU_0, Recording};

pub const HOSTILE: &str = "a \"b\" \\ \n\t\u{1b}[31m</script> =1+1, é 🦀";
pub const SCALE: &str = "scale(float*)";
pub const BLIT: &str = "__amd_rocclr_copyBuffer";
pub const HIGH_ADDRESS: u64 = 0xffff_8000_0000_1000;
/// The clock at trace time zero: more than a floating-point number holds exactly.
pub const ZERO: u64 = (1 << 55) + 1;
const THREAD: Option<u64> = Some(7);
const STREAM: Option<u64> = Some(0x1000);

/// The same events in a process for each pid.
pub fn trace(pids: &[u64]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    pids.iter().for_each(|&pid| drop(process(folder.path(), pid).finish()));
    folder
}

pub fn process(folder: &Path, pid: u64) -> Recording {
    let mut file = Recording::new(folder, pid);
    for (id, name) in (1..).zip(["_Z5scalePf.kd", HOSTILE, BLIT]) {
        file.symbol(id, name);
    }
    for (id, name) in (1..).zip(["hipLaunchKernel", "hipGraphLaunch", "hipMemcpyAsync", "hipMalloc"]) {
        file.operation(id, Domain::Hip, name);
    }
    file.operation(5, Domain::HsaCore, "hsa_signal_store_relaxed");
    let name = file.text("worker");
    file.push(Label { subject: Some(Subject::Thread), id: 7, name });
    add_host(&mut file);
    add_gpu(&mut file);
    add_gauges(&mut file);
    file
}

fn add_host(file: &mut Recording) {
    for (kind, names, start_ns, duration_ns) in [
        (RangeKind::PushPop, &["step", HOSTILE][..], 1000, 5000),
        (RangeKind::PushPop, &["step"], 0, 10_000),
        (RangeKind::StartStop, &["request"], 500, 6500),
        (RangeKind::StartStop, &["request"], 2500, 9500),
    ] {
        let (name, kind, start_ns) = (file.path_of(names), Some(kind), ZERO + start_ns);
        file.push(Range { start_ns, duration_ns, name, kind, thread: THREAD, ..Range::default() });
    }
    let (name, range) = (file.text("loaded"), file.path_of(&["step", HOSTILE]));
    file.push(Mark { time_ns: ZERO + 1500, thread: THREAD, name, range });
    let call = |id, operation, start_ns, duration_ns| Call {
        id: Some(id),
        ..fixture::call(operation, ZERO + start_ns, duration_ns)
    };
    file.push_all([
        Call { depth: 1, result: None, ..call(6, 5, 1150, 50) },
        Call { kernels: Some(1), ..call(1, 1, 1100, 200) },
        Call { kernels: Some(2), ..call(2, 2, 2000, 300) },
        Call { address: Some(HIGH_ADDRESS), ..call(3, 3, 6500, 100) },
        call(4, 3, 8000, 100),
        Call { result: Some(2), ..call(5, 4, 9000, 0) },
    ]);
    file.push(Pause { start_ns: ZERO + 13_000, duration_ns: 1000, thread: None });
}

fn add_gpu(file: &mut Recording) {
    let (outer, inner) = (file.path_of(&["step"]), file.path_of(&["step", HOSTILE]));
    let kernel = |id, symbol, call, launch_ns, start_ns, duration_ns| Kernel {
        id: Some(id),
        call: Some(call),
        launch_ns: Some(ZERO + launch_ns),
        thread: THREAD,
        stream: STREAM,
        range: inner,
        queue: Some(1),
        ..fixture::kernel(symbol, ZERO + start_ns, duration_ns)
    };
    let ([grid_x, grid_y, grid_z], [workgroup_x, workgroup_y, workgroup_z]) =
        ([1000, 2, 1].map(Some), [256, 1, 1].map(Some));
    let scale = Kernel { operation: Some(1), ..kernel(1, 1, 1, 1120, 1400, 2001) };
    file.push_all([
        Kernel { range: outer, ..kernel(4, 3, 4, 8010, 8200, 300) },
        Kernel { grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, ..scale },
        Kernel { graph: true, ..kernel(2, 2, 2, 2010, 3000, 1000) },
        Kernel { graph: true, ..kernel(3, 2, 2, 2020, 3500, 1000) },
    ]);
    let copy = |call, direction, start_ns, duration_ns, bytes| Transfer {
        call: Some(call),
        stream: STREAM,
        range: outer,
        ..fixture::copy(direction, ZERO + start_ns, duration_ns, Some(bytes))
    };
    file.push_all([
        copy(3, Direction::HostToDevice, 6700, 2000, 4096),
        Transfer { kernel: Some(4), ..copy(4, Direction::DeviceToHost, 8200, 300, 64) },
    ]);
}

fn add_gauges(file: &mut Recording) {
    for (time_ns, action, device, address, bytes) in [
        (5000, MemoryAction::Free, None, 0x10, None),
        (100, MemoryAction::Allocate, GPU_0, 0x10, Some(1000)),
        (200, MemoryAction::Allocate, GPU_0, 0x20, Some(24)),
        (300, MemoryAction::Allocate, CPU, 0x30, Some(5)),
        (400, MemoryAction::Free, None, 0x40, None),
    ] {
        let (start_ns, action, address) = (ZERO + time_ns, Some(action), Some(address));
        file.push(Allocation { start_ns, action, device, address, bytes, ..Allocation::default() });
    }
    let name = file.text("SQ_WAVES");
    let (kernel_start_ns, kernel_duration_ns) = (Some(ZERO + 1400), Some(2001));
    file.push(Counter {
        kernel: Some(1),
        symbol: 1,
        device: GPU_0,
        kernel_start_ns,
        kernel_duration_ns,
        name,
        value: 32.5,
    });
}
