//! What the driver does to keep managed memory where it is used.

use super::*;

table! {
    /// A GPU touched a page that it had no mapping of.
    Span PageFault = (34, "page_faults") {
        /// The GPU.
        device: Option<u64> as Device,
        /// The page.
        address: u64 as Address,
        /// Whether it wrote.
        write: bool,
        /// Whether the page was moved, and not only mapped where it lay.
        migrated: bool,
    }
}

choice! {
    MigrationCause {
        Prefetch = "prefetch",
        GpuFault = "gpu-fault",
        CpuFault = "cpu-fault",
        /// The GPU's memory was needed for something else.
        Eviction = "eviction",
    }
}

table! {
    /// Pages that the driver moved.
    Span Migration = (35, "migrations") {
        /// From where to where.
        direction: Option<Direction>,
        /// Why.
        cause: Option<MigrationCause>,
        /// The device that had them.
        source_device: Option<u64> as Device,
        /// The device that got them.
        device: Option<u64> as Device,
        /// The first page.
        address: u64 as Address,
        /// Their size.
        bytes: u64,
        /// Whether the driver reported an error.
        failed: bool,
    }
}
