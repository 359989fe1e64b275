//! Every kind of row in a trace, declared once. Ids, columns and choices may only be appended.

use super::schema::{Cell, Column, MAX_COLUMNS, Meaning, Row, Shape, Span, Storage, Table, choice, table};
use super::texts::TextId;

/// All tables, in the order of their ids.
pub const ALL: &[&Table] = &[
    Property::TABLE,
    Source::TABLE,
    Operation::TABLE,
    Device::TABLE,
    CodeObject::TABLE,
    Symbol::TABLE,
    Label::TABLE,
    Anchor::TABLE,
    Call::TABLE,
    Range::TABLE,
    Mark::TABLE,
    Kernel::TABLE,
    Transfer::TABLE,
    Allocation::TABLE,
    Scratch::TABLE,
    Pause::TABLE,
    Loss::TABLE,
    Snapshot::TABLE,
    Ending::TABLE,
    UntimedKernel::TABLE,
    Counter::TABLE,
    PcSample::TABLE,
    CaptureFilter::TABLE,
    Trigger::TABLE,
    CaptureWindow::TABLE,
    CodeObjectBytes::TABLE,
    TracedInstruction::TABLE,
    SourceFile::TABLE,
];

/// The table with this id, unless a later version of roctape added it.
pub fn by_id(id: u16) -> Option<&'static Table> {
    ALL.get(usize::from(id).wrapping_sub(1)).copied()
}

/// The tables whose rows count as the program's events.
pub const EVENTS: &[&Table] = &[
    Call::TABLE,
    Range::TABLE,
    Mark::TABLE,
    Kernel::TABLE,
    Transfer::TABLE,
    Allocation::TABLE,
    Scratch::TABLE,
    UntimedKernel::TABLE,
    Counter::TABLE,
    PcSample::TABLE,
    TracedInstruction::TABLE,
];

/// Keys of the `properties` table.
pub mod key {
    pub const PID: &str = "pid";
    pub const PARENT_PID: &str = "parent_pid";
    pub const HOST: &str = "host";
    pub const RANK: &str = "rank";
    pub const PROGRAM: &str = "program";
    pub const COMMAND: &str = "command";
    pub const ROCTAPE_VERSION: &str = "roctape_version";
    pub const SDK_VERSION: &str = "sdk_version";
    /// `table` or `callback`.
    pub const INTERCEPT: &str = "intercept";
    /// `true` in a trace of the stand-in runtime.
    pub const SIMULATED: &str = "simulated";
    /// The hardware counters that were asked for, once kernels have been serialised for them.
    pub const COUNTERS: &str = "counters";
    /// The format of another tool's files that the trace was converted from.
    pub const IMPORTED_FROM: &str = "imported_from";
    /// The flight recorder's options, as `--keep`, `--snapshot-when` and `--max-snapshots` take them.
    pub const KEEP: &str = "keep";
    pub const SNAPSHOT_WHEN: &str = "snapshot_when";
    pub const MAX_SNAPSHOTS: &str = "max_snapshots";
    /// The same in all pieces of a process's trace, and in no other file.
    pub const RECORDING: &str = "recording";
    /// The piece's number, from 1.
    pub const PIECE: &str = "piece";
    /// Every row of the earlier pieces had ended by then.
    pub const PIECE_START_NS: &str = "piece_start_ns";
    /// The snapshots that have been asked for so far.
    pub const SNAPSHOTS: &str = "snapshots";
    /// How often a trigger fired, or the program asked for a snapshot, and got no row.
    pub const TRIGGERS_SKIPPED: &str = "triggers_skipped";
    /// The method of PC sampling that was asked for: `host-trap` or `stochastic`.
    pub const PC_SAMPLING: &str = "pc_sampling";
    /// Followed by a sampled device's id; the value is a number and its unit, as in `500 µs`.
    pub const PC_SAMPLING_INTERVAL_PREFIX: &str = "pc_sampling_interval.";
    /// How many samples the hardware marked as invalid, which have no rows.
    pub const PC_SAMPLES_INVALID: &str = "pc_samples_invalid";
    /// Followed by a library's file name; the value is its path.
    pub const LIBRARY_PREFIX: &str = "library.";
    /// Followed by the name of a rank or ROCm variable.
    pub const ENV_PREFIX: &str = "env.";
    /// Followed by a word that tells warnings apart; the value is what the recorder printed.
    pub const WARNING_PREFIX: &str = "warning.";
}

/// Values of `stream` columns. Any other is a `hipStream_t`.
pub mod stream {
    pub const NULL: u64 = 0;

    /// A thread's own default stream. Handles are aligned pointers, so the low bits tell it apart.
    pub const fn per_thread(thread: u64) -> u64 {
        thread << 2 | 2
    }

    /// The thread whose default stream this is.
    pub const fn owner(stream: u64) -> Option<u64> {
        if stream & 3 == 2 { Some(stream >> 2) } else { None }
    }
}

table! {
    /// A fact about the process.
    Definition Property = (1, "properties") {
        /// What the fact is about.
        key: Option<TextId>,
        /// The fact.
        value: Option<TextId>,
    }
}

choice! {
    /// A source of events.
    Domain {
        Hip = "hip",
        HipCompiler = "hip-compiler",
        HsaCore = "hsa-core",
        HsaAmd = "hsa-amd",
        HsaImage = "hsa-image",
        HsaFinalizer = "hsa-finalizer",
        Markers = "markers",
        Kernels = "kernels",
        Copies = "copies",
        Allocations = "allocations",
        Scratch = "scratch",
        Rccl = "rccl",
        RocDecode = "rocdecode",
        RocJpeg = "rocjpeg",
    }
}

impl Domain {
    /// Those that the recorder can trace. The others come only from other tools' files.
    pub fn recordable() -> impl Iterator<Item = Self> {
        Self::ALL
            .iter()
            .copied()
            .filter(|domain| !matches!(domain, Self::Rccl | Self::RocDecode | Self::RocJpeg))
    }
}

choice! {
    SourceState {
        /// Asked for, but its runtime has not registered with the SDK.
        Waiting = "waiting",
        Traced = "traced",
        /// The SDK does not offer it, or refused it.
        Unavailable = "unavailable",
    }
}

table! {
    /// Whether a domain was traced. One without a row was not asked for.
    Definition Source = (2, "sources") {
        /// The domain.
        domain: Option<Domain>,
        /// How far tracing it got.
        state: Option<SourceState>,
        /// Why it is not traced.
        reason: Option<TextId>,
    }
}

table! {
    /// A function of a traced API.
    Definition Operation = (3, "operations") {
        /// What events refer to it by.
        id: u64 as Serial,
        /// The API.
        domain: Option<Domain>,
        /// The function's name.
        name: Option<TextId>,
    }
}

choice! {
    DeviceKind {
        Cpu = "cpu",
        Gpu = "gpu",
    }
}

table! {
    /// A CPU or GPU agent.
    Definition Device = (4, "devices") {
        /// What events refer to it by: the driver's node id.
        id: u64,
        /// CPU or GPU.
        kind: Option<DeviceKind>,
        /// Its number among the host's devices of its kind, visible to the process or not.
        index: Option<u64>,
        /// The product name.
        name: Option<TextId>,
        /// The instruction set, such as gfx90a.
        architecture: Option<TextId>,
        /// Compute units.
        compute_units: Option<u64>,
        /// SIMDs in a compute unit.
        simds_per_unit: Option<u64>,
        /// The most waves on a SIMD.
        waves_per_simd: Option<u64>,
        /// Work-items in a wave.
        wave_size: Option<u64>,
        /// LDS in a compute unit.
        lds_bytes: Option<u64>,
        /// The highest engine clock.
        clock_mhz: Option<u64>,
        /// The PCI domain in the high 16 bits, then bus, device and function.
        pci_address: Option<u64> as Address,
    }
}

table! {
    /// Device code that was loaded.
    Definition CodeObject = (5, "code_objects") {
        /// What symbols refer to it by.
        id: u64 as Serial,
        /// Where it was loaded.
        device: Option<u64> as Device,
        /// Where it came from.
        uri: Option<TextId>,
        /// The address that it was loaded at.
        load_address: Option<u64> as Address,
        /// The memory that it takes there.
        load_bytes: Option<u64>,
    }
}

table! {
    /// A kernel's code, in one code object. Several symbols can have the same name.
    Definition Symbol = (6, "symbols") {
        /// What kernels refer to it by.
        id: u64 as Serial,
        /// The code object that holds it.
        code_object: Option<u64>,
        /// The name as its source gives it: usually mangled, and ending in `.kd`.
        name: Option<TextId>,
        /// Scalar registers.
        sgprs: Option<u64>,
        /// Architectural vector registers.
        vgprs: Option<u64>,
        /// Accumulation vector registers.
        agprs: Option<u64>,
        /// Static LDS per workgroup.
        lds_bytes: Option<u64>,
        /// Static scratch per work-item.
        scratch_bytes: Option<u64>,
    }
}

choice! {
    Subject {
        /// The name that the program gave a thread through roctx.
        Thread = "thread",
        /// The name that the operating system had for a thread at its first event.
        OsThread = "os-thread",
        Stream = "stream",
        /// A device by its HIP ordinal.
        HipDevice = "hip-device",
    }
}

table! {
    /// A name for a thread, stream or device.
    Definition Label = (7, "labels") {
        /// What is named.
        subject: Option<Subject>,
        /// Its thread id, stream or ordinal.
        id: u64,
        /// The name.
        name: Option<TextId>,
    }
}

table! {
    /// The trace's clock against the wall clock.
    Instant Anchor = (8, "anchors") {
        /// `CLOCK_REALTIME` at that moment.
        unix_ns: u64 as Serial,
    }
}

choice! {
    Direction {
        HostToHost = "host-to-host",
        HostToDevice = "host-to-device",
        DeviceToHost = "device-to-host",
        DeviceToDevice = "device-to-device",
    }
}

table! {
    /// A call to a traced API.
    Span Call = (9, "calls") {
        /// Its number in the process; it grows within a thread.
        id: Option<u64> as Serial,
        /// The calling thread.
        thread: Option<u64>,
        /// The function.
        operation: u64 as Operation,
        /// The status that it returned, where 0 is success; unknown for functions that return something else.
        result: Option<u64>,
        /// How many traced calls enclose it.
        depth: u64,
        /// The thread's innermost push/pop range.
        range: Option<TextId> as Path,
        /// The kernels that were linked to it.
        kernels: Option<u64>,
        /// Whether a graph capture was open, so that a launch may have been captured and not run.
        capturing: bool,
        /// The stream that it used or created.
        stream: Option<u64> as Address,
        /// The event that it recorded, waited for or created.
        event: Option<u64> as Address,
        /// The size that it copied, filled or allocated.
        bytes: Option<u64>,
        /// The direction that a copy stated.
        direction: Option<Direction>,
        /// The memory that it wrote, allocated or freed.
        address: Option<u64> as Address,
        /// The memory that a copy read.
        source_address: Option<u64> as Address,
        /// Its flags, device ordinal or graph handle.
        value: Option<u64>,
        /// Its arguments on entry, as `name=value` lines.
        args_entry: Option<TextId>,
        /// Its arguments on exit, likewise.
        args_exit: Option<TextId>,
    }
}

choice! {
    RangeKind {
        /// Nested on one thread.
        PushPop = "push-pop",
        /// Belongs to the process: may overlap others and end on another thread.
        StartStop = "start-stop",
    }
}

table! {
    /// A stretch of time that the program named.
    Span Range = (10, "ranges") {
        /// The thread that opened it.
        thread: Option<u64>,
        /// Its name, under the names of the push/pop ranges that enclose it.
        name: Option<TextId> as Path,
        /// How it was opened and closed.
        kind: Option<RangeKind>,
        /// The id of a start/stop range.
        id: Option<u64> as Serial,
        /// Whether it began before recording did.
        cut_start: bool,
        /// Whether it was still open when recording paused or ended.
        cut_end: bool,
    }
}

table! {
    /// A moment that the program named.
    Instant Mark = (11, "marks") {
        /// The marking thread.
        thread: Option<u64>,
        /// The message.
        name: Option<TextId>,
        /// The thread's innermost push/pop range.
        range: Option<TextId> as Path,
    }
}

table! {
    /// A kernel's run on a GPU. Its id is the SDK's dispatch id.
    Launched Kernel = (12, "kernels") {
        /// Its code.
        symbol: u64 as Symbol,
        /// The GPU.
        device: Option<u64> as Device,
        /// The hardware queue.
        queue: Option<u64>,
        /// Work-items along x; all of them if y and z are unknown.
        grid_x: Option<u64>,
        /// Work-items along y.
        grid_y: Option<u64>,
        /// Work-items along z.
        grid_z: Option<u64>,
        /// A workgroup's work-items along x; all of them if y and z are unknown.
        workgroup_x: Option<u64>,
        /// A workgroup's work-items along y.
        workgroup_y: Option<u64>,
        /// A workgroup's work-items along z.
        workgroup_z: Option<u64>,
        /// LDS per workgroup, static and dynamic.
        lds_bytes: Option<u64>,
        /// Scratch per work-item.
        scratch_bytes: Option<u64>,
    }
}

table! {
    /// A memory copy that the GPU carried out.
    Launched Transfer = (13, "copies") {
        /// Its direction.
        direction: Option<Direction>,
        /// Its size. Where one call needed several blit kernels, the first has it all and the others 0.
        bytes: Option<u64>,
        /// The device that it read.
        source_device: Option<u64> as Device,
        /// The device that it wrote.
        device: Option<u64> as Device,
        /// The id of the blit kernel that did it, which is also a row of `kernels` unless a capture filter left it out; unknown for a DMA copy.
        kernel: Option<u64> as Serial,
    }
}

choice! {
    MemoryAction {
        Allocate = "allocate",
        Free = "free",
        AllocateVirtual = "allocate-virtual",
        FreeVirtual = "free-virtual",
        Reclaim = "reclaim",
    }
}

table! {
    /// Memory that the HSA runtime allocated or freed.
    Launched Allocation = (14, "allocations") {
        /// What happened.
        action: Option<MemoryAction>,
        /// The device that owns the memory.
        device: Option<u64> as Device,
        /// Its address, or its handle if it is virtual.
        address: Option<u64> as Address,
        /// Its size; unknown for a free.
        bytes: Option<u64>,
    }
}

table! {
    /// Scratch memory that a queue got or gave back.
    Launched Scratch = (15, "scratch") {
        /// What happened.
        action: Option<MemoryAction>,
        /// The GPU.
        device: Option<u64> as Device,
        /// The hardware queue, by the HSA runtime's id for it.
        queue: Option<u64>,
        /// The size allocated.
        bytes: Option<u64>,
        /// The SDK's allocation flags.
        flags: Option<u64>,
    }
}

table! {
    /// A stretch in which nothing was recorded, on request.
    Span Pause = (16, "pauses") {
        /// The paused thread; unknown if the whole process was paused.
        thread: Option<u64>,
    }
}

choice! {
    /// Every way in which the recorder can lose an event.
    LossCause {
        /// The collector or the disk did not keep up.
        RingFull = "ring-full",
        /// More threads were alive than there are rings.
        NoRing = "no-ring",
        /// Ranges or calls were nested past the limit.
        TooDeep = "too-deep",
        /// More GPU work or start/stop ranges were open than the collector keeps.
        TooManyOpen = "too-many-open",
        /// The SDK delivered a record that was too short to read.
        ShortRecord = "short-record",
        /// A signal handler made a traced call while the recorder was writing another.
        Reentered = "reentered",
        /// The program wrote over a ring. The count is of rings; the events are not known.
        Overwritten = "overwritten",
        /// The other tool that recorded the trace says that it dropped them.
        Imported = "imported",
        /// The SDK's buffer had no room for them.
        SdkBuffer = "sdk-buffer",
    }
}

table! {
    /// Events that were lost since the row before.
    Instant Loss = (17, "losses") {
        /// Why.
        cause: Option<LossCause>,
        /// How many.
        count: u64,
    }
}

table! {
    /// Closes a run of open segments, which hold what had begun and not ended at that moment.
    Instant Snapshot = (18, "snapshots") {
        /// Kernels launched and not finished. The open segments may list only the oldest.
        unfinished_kernels: u64,
        /// Copies launched and not finished, likewise.
        unfinished_copies: u64,
    }
}

choice! {
    Outcome {
        /// The program exited, or shut the recorder down.
        Finished = "finished",
        /// The process died or called exec, and `roctape record` saved what it left in memory.
        Salvaged = "salvaged",
        /// The recorder stopped after a fault of its own.
        Failed = "failed",
        /// The process called `_exit`, and all that had ended by then was saved.
        Abrupt = "abrupt",
        /// Converted from another tool's file that is cut off or says that it is incomplete.
        Partial = "partial",
        /// Recording went on in the next piece.
        Continued = "continued",
    }
}

table! {
    /// The last row of a file. A file without one is still growing, or its process died.
    Instant Ending = (19, "endings") {
        /// How recording ended.
        outcome: Option<Outcome>,
    }
}

table! {
    /// A kernel's run whose times were not recorded, as in some tools' counter runs.
    Untimed UntimedKernel = (20, "untimed_kernels") {
        /// Its dispatch id.
        id: Option<u64> as Serial,
        /// Its code.
        symbol: u64 as Symbol,
        /// The GPU.
        device: Option<u64> as Device,
        /// Work-items in all.
        grid: Option<u64>,
        /// A workgroup's work-items in all.
        workgroup: Option<u64>,
    }
}

table! {
    /// A hardware counter's value over one kernel's run.
    Untimed Counter = (21, "counters") {
        /// The kernel's dispatch id.
        kernel: Option<u64> as Serial,
        /// The kernel's code.
        symbol: u64 as Symbol,
        /// The GPU.
        device: Option<u64> as Device,
        /// When the kernel began.
        kernel_start_ns: Option<u64> as Time,
        /// How long the kernel ran.
        kernel_duration_ns: Option<u64>,
        /// The counter.
        name: Option<TextId>,
        /// Its value, summed over the hardware's instances of it.
        value: f64,
    }
}

table! {
    /// Where one wave of a kernel was.
    Instant PcSample = (22, "pc_samples") {
        /// The kernel's dispatch id.
        kernel: Option<u64> as Serial,
        /// The kernel's code.
        symbol: Option<u64> as Symbol,
        /// The GPU.
        device: Option<u64> as Device,
        /// The code object that holds the instruction.
        code_object: Option<u64>,
        /// The instruction's offset in it.
        offset: Option<u64>,
        /// The wave's active lanes, a bit for each.
        exec_mask: u64 as Address,
        /// The instruction, if the recorder disassembled it.
        instruction: Option<TextId>,
        /// Its file and line, if the recorder looked them up.
        source: Option<TextId>,
        /// In a stochastic sample, 1 if the wave issued the instruction and 0 if it did not.
        issued: Option<u64>,
        /// In a stochastic sample, the kind of instruction.
        instruction_type: Option<TextId>,
        /// In a stochastic sample, why the wave did not issue it.
        stall_reason: Option<TextId>,
        /// In a stochastic sample, the waves on the compute unit.
        waves: Option<u64>,
    }
}

choice! {
    /// A capture filter, by its flag.
    FilterKind {
        KernelInclude = "kernel-include-regex",
        KernelExclude = "kernel-exclude-regex",
        KernelIterations = "kernel-iteration-range",
        ApiInclude = "api-include-regex",
        ApiExclude = "api-exclude-regex",
    }
}

impl FilterKind {
    /// The others are of calls.
    pub fn is_of_kernels(self) -> bool {
        matches!(self, Self::KernelInclude | Self::KernelExclude | Self::KernelIterations)
    }
}

table! {
    /// A capture filter's value, which holds until the next row of its kind.
    Definition CaptureFilter = (23, "capture_filters") {
        /// Its number in the process.
        id: u64 as Serial,
        /// When it took effect; 0 if it has held from the start.
        since_ns: u64 as Time,
        /// Which filter.
        kind: Option<FilterKind>,
        /// As the user wrote it; unknown if the filter was lifted.
        value: Option<TextId>,
    }
}

table! {
    /// Something that asked the flight recorder for a snapshot.
    Span Trigger = (24, "triggers") {
        /// That snapshot's number in the process.
        snapshot: u64,
        /// What happened, in words.
        reason: Option<TextId>,
    }
}

choice! {
    /// What opened a window.
    Opener {
        Ctl = "ctl",
        Schedule = "schedule",
        Range = "range",
    }
}

table! {
    /// A numbered stretch of the recording. It is written when it opens, and again when it closes.
    Definition CaptureWindow = (25, "windows") {
        /// Its number in the process, from 1.
        id: u64 as Serial,
        /// When it opened. It holds the GPU work whose `launch_ns` is from here up to its end.
        start_ns: u64 as Time,
        /// When it closed; unknown if it was still open at the end of the file.
        end_ns: Option<u64> as Time,
        /// What opened it.
        opened_by: Option<Opener>,
        /// The domains that it recorded, which commas separate.
        domains: Option<TextId>,
    }
}

table! {
    /// A stretch of a code object's ELF file. Each piece of a flight recording has its own copy.
    Untimed CodeObjectBytes = (26, "code_object_bytes") {
        /// Its number in the process.
        id: u64 as Serial,
        /// The code object.
        code_object: u64,
        /// The size of the whole file.
        file_bytes: u64,
        /// Where in the file the stretch begins.
        offset: u64,
        /// A character from U+0000 to U+00FF for each byte.
        bytes: Option<TextId>,
        /// In place of any bytes: a code object with the same file.
        same_as: Option<u64>,
    }
}

table! {
    /// An instruction's totals over the waves of one thread trace.
    Untimed TracedInstruction = (27, "traced_instructions") {
        /// The kernel's dispatch id.
        kernel: Option<u64> as Serial,
        /// The kernel's code.
        symbol: Option<u64> as Symbol,
        /// The code object that holds the instruction.
        code_object: Option<u64>,
        /// The instruction's offset in it.
        offset: Option<u64>,
        /// The instruction.
        instruction: Option<TextId>,
        /// Its file and line.
        source: Option<TextId>,
        /// How often it ran.
        hits: u64,
        /// Its stalls, and the time that it took to issue (gfx9) or to execute (later GPUs).
        latency_cycles: u64,
        /// How long the hardware could not issue it.
        stall_cycles: u64,
        /// The gaps between the end of the instruction before it and its start.
        idle_cycles: u64,
    }
}

table! {
    /// A copy of a source file, as a thread trace comes with.
    Definition SourceFile = (28, "source_files") {
        /// Its path, as instructions name it.
        path: Option<TextId>,
        /// Its content.
        text: Option<TextId>,
    }
}

const _: () = {
    let mut index = 0;
    while index < ALL.len() {
        assert!(ALL[index].id as usize == index + 1, "tables are listed in the order of their ids");
        index += 1;
    }
};
