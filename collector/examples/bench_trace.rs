//! `bench_trace FILE DISPATCHES`: writes the trace that the reading benchmark reads.
//! It is laid out as the recorder would, with a batch and an open state every 100 ms.
//! `bench/parquet.py` computes the same kernel rows, so the two change together.

use std::error::Error;
use std::fs::File;
use std::io;

use roctape_collector::format::tables::*;
use roctape_collector::format::{TextId, TraceWriter};

const KERNELS: u64 = 200;
const FIRST_NS: u64 = 1_000_000_000_000;
/// From one launch to the next, before jitter.
const SLOT_NS: u64 = 100_000;
const BATCH_NS: u64 = 100_000_000;
const ANCHOR_NS: u64 = 60_000_000_000;
const PID: u64 = 4242;
const STREAM: u64 = 0x5600_0000_1000;
const LAUNCH: u64 = 1;
const STEMS: [&str; 4] = [
    "vectorized_elementwise_kernel",
    "reduce_kernel",
    "layer_norm_grad_input_kernel",
    "softmax_warp_forward",
];

/// 32 well-mixed bits, by steps that SQL can take without overflow.
fn noise(seed: u64) -> u64 {
    let mixed = seed % (1 << 32) * 2_654_435_761 % (1 << 32);
    let mixed = (mixed ^ (mixed >> 15)) * 2_246_822_519 % (1 << 32);
    mixed ^ (mixed >> 13)
}

fn define(writer: &mut TraceWriter<File>) -> io::Result<()> {
    for (key, value) in [(key::PID, &*PID.to_string()), (key::PROGRAM, "train"), (key::HOST, "node1")] {
        let (key, value) = (writer.texts.text(key), writer.texts.text(value));
        writer.push(&Property { key, value })?;
    }
    for domain in [Domain::Hip, Domain::Markers, Domain::Kernels, Domain::Copies] {
        writer.push(&Source { domain: Some(domain), state: Some(SourceState::Traced), reason: None })?;
    }
    let (kind, architecture) = (Some(DeviceKind::Gpu), writer.texts.text("gfx90a"));
    writer.push(&Device { id: 1, kind, index: Some(0), architecture, ..Device::default() })?;
    let name = writer.texts.text("hipLaunchKernel");
    writer.push(&Operation { id: LAUNCH, domain: Some(Domain::Hip), name })?;
    for id in 1..=KERNELS {
        let stem = format!("{}_v{id}", STEMS[id as usize % STEMS.len()]);
        let mangled = format!("_ZN2at6native{}{stem}ILi4EN3c108BFloat16EEEviPT0_PKS4_.kd", stem.len());
        let name = writer.texts.text(&mangled);
        writer.push(&Symbol { id, name, sgprs: Some(32), vgprs: Some(64), ..Symbol::default() })?;
    }
    Ok(())
}

fn launch(index: u64, range: Option<TextId>) -> (Call, Kernel) {
    let kernel = index % KERNELS;
    let (host_noise, gpu_noise) = (noise(2 * index), noise(2 * index + 1));
    let called_ns = FIRST_NS + index * SLOT_NS + host_noise % 1024;
    let usual_ns = 2000 + 2 * kernel * kernel;
    let (id, thread, stream) = (Some(index + 1), Some(PID), Some(STREAM));
    let call = Call {
        start_ns: called_ns,
        duration_ns: (3000 + (host_noise >> 20)) as i64,
        id,
        thread,
        operation: LAUNCH,
        result: Some(0),
        range,
        kernels: Some(1),
        stream,
        ..Call::default()
    };
    let kernel = Kernel {
        start_ns: called_ns + 5000 + (gpu_noise >> 20),
        duration_ns: (usual_ns + gpu_noise % (usual_ns / 8)) as i64,
        id,
        thread,
        call: id,
        operation: Some(LAUNCH),
        launch_ns: Some(called_ns + 1500 + (host_noise >> 10) % 1024),
        stream,
        range,
        graph: false,
        symbol: kernel + 1,
        device: Some(1),
        queue: Some(1),
        grid_x: Some(4096 * (kernel + 1)),
        grid_y: Some(1 + kernel % 3),
        grid_z: Some(1),
        workgroup_x: Some(64 << (kernel % 4)),
        workgroup_y: Some(1),
        workgroup_z: Some(1),
        lds_bytes: Some(kernel % 5 * 4096),
        scratch_bytes: Some(0),
    };
    (call, kernel)
}

/// The range around some launches.
fn range(name: Option<TextId>, first: u64, launches: u64) -> Range {
    let (start_ns, duration_ns) = (FIRST_NS + first * SLOT_NS, (launches * SLOT_NS) as i64);
    Range {
        start_ns,
        duration_ns,
        thread: Some(PID),
        name,
        kind: Some(RangeKind::PushPop),
        ..Range::default()
    }
}

/// Ends the batch before launch `index`, with that launch and its ranges open.
fn end_batch(writer: &mut TraceWriter<File>, index: u64, names: [Option<TextId>; 2]) -> io::Result<()> {
    let (call, kernel) = launch(index, names[1]);
    let time_ns = call.start_ns + 3000;
    if (index * SLOT_NS).is_multiple_of(ANCHOR_NS) {
        writer.push(&Anchor { time_ns, unix_ns: time_ns + 1_700_000_000_000_000_000 })?;
    }
    writer.flush()?;
    let since = |start_ns| (time_ns - start_ns) as i64;
    writer.push(&Call { duration_ns: since(call.start_ns), ..call })?;
    for name in names {
        let open = range(name, index, 0);
        writer.push(&Range { duration_ns: since(open.start_ns), ..open })?;
    }
    let start_ns = kernel.launch_ns.unwrap_or(time_ns);
    writer.push(&Kernel { start_ns, duration_ns: since(start_ns), ..kernel })?;
    writer.flush_open()?;
    writer.push(&OpenState { time_ns, unfinished_kernels: 1, unfinished_copies: 0 })?;
    writer.flush()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, dispatches] = &arguments[..] else { return Err("usage: bench_trace FILE DISPATCHES".into()) };
    let dispatches: u64 = dispatches.parse()?;
    let mut writer = TraceWriter::new(File::create(path)?);
    define(&mut writer)?;
    let step = writer.texts.child(None, "step");
    let phases = ["forward", "backward"].map(|phase| writer.texts.child(step, phase));

    for index in 0..dispatches {
        let phase = phases[(2 * (index % KERNELS) / KERNELS) as usize];
        if (index * SLOT_NS).is_multiple_of(BATCH_NS) {
            end_batch(&mut writer, index, [step, phase])?;
        }
        let (call, kernel) = launch(index, phase);
        writer.push(&call)?;
        writer.push(&kernel)?;
        for (name, launches) in [(phase, KERNELS / 2), (step, KERNELS)] {
            if (index + 1).is_multiple_of(launches) {
                writer.push(&range(name, index + 1 - launches, launches))?;
            }
        }
    }
    writer.flush()?;
    let time_ns = FIRST_NS + dispatches * SLOT_NS;
    writer.push(&OpenState { time_ns, ..OpenState::default() })?;
    writer.push(&Ending { time_ns, outcome: Some(Outcome::Finished) })?;
    writer.finish()?;
    Ok(())
}
