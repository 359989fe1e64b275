//! What the other rows refer to: the process, its sources, devices, code and names.

use super::*;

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
        UnifiedMemory = "unified-memory",
        Mpi = "mpi",
        OpenMp = "openmp",
        Kokkos = "kokkos",
        /// Those of code that was built with `-finstrument-functions`.
        Functions = "functions",
        /// The library functions that `--wrap` names.
        Wrapped = "wrapped",
        Python = "python",
        CpuSamples = "cpu-samples",
        LaunchStacks = "launch-stacks",
        GpuTelemetry = "telemetry-gpu",
        NicTelemetry = "telemetry-nic",
        ProcessTelemetry = "telemetry-process",
    }
}

impl Domain {
    /// Whether it is recorded without rocprofiler-sdk.
    pub fn is_of_host(self) -> bool {
        use Domain::*;
        matches!(self, Mpi | OpenMp | Kokkos | Functions | Wrapped | Python | CpuSamples)
            || self.is_telemetry()
    }

    /// Whether its rows are ranges of the kind `function`.
    pub fn has_function_ranges(self) -> bool {
        matches!(self, Self::Functions | Self::Wrapped | Self::Python | Self::Kokkos | Self::OpenMp)
    }

    pub fn is_telemetry(self) -> bool {
        matches!(self, Self::GpuTelemetry | Self::NicTelemetry | Self::ProcessTelemetry)
    }

    /// Whether a program may well do without it, so that a trace which waited for it in vain lacks nothing.
    pub fn may_go_unused(self) -> bool {
        use Domain::*;
        matches!(
            self,
            Markers | Rccl | RocDecode | RocJpeg | Mpi | OpenMp | Kokkos | Functions | Wrapped | Python
        )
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
