//! What the recorder did: pauses, windows, filters, losses and the end.

use super::*;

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
        /// The driver's queue of page faults and migrations had no room for them.
        Driver = "driver",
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
    Instant OpenState = (18, "open_states") {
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
