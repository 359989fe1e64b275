//! What the program did: calls, ranges and GPU work.

use super::*;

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
        /// A call of a host function. It nests with push/pop ranges, and is split where it would cross one.
        Function = "function",
        /// A later part of a call that was split.
        Continued = "function-continued",
    }
}

impl Range {
    /// Whether it is a host function's call or a part of one, and so not of the program's own making.
    #[inline]
    pub fn is_function(&self) -> bool {
        matches!(self.kind, Some(RangeKind::Function | RangeKind::Continued))
    }
}

table! {
    /// A stretch of time that the program named, or a traced function's call.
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
