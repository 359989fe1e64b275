//! What happened inside kernels, and the code that explains it.

use super::*;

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
