//! What a HIP call does, by its name. CUDA's names are understood too, as PyTorch's traces can have them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum CallKind {
    Launch,
    GraphLaunch,
    /// Returns only when the copy, and the work before it on its stream, is done.
    BlockingCopy,
    AsyncCopy,
    Fill,
    DeviceSync,
    StreamSync,
    EventSync,
    /// Asks whether work is done, and does not wait.
    Query,
    EventRecord,
    /// Makes a stream, not the host, wait for an event.
    StreamWait,
    DeviceAlloc,
    DeviceFree,
    /// Allocates or frees in stream order, from a pool.
    PoolAlloc,
    PoolFree,
    /// Allocates or registers host memory that the GPU can reach.
    Pin,
    Unpin,
    Other,
}

impl CallKind {
    pub fn of(name: &str) -> Self {
        let Some(verb) = name
            .strip_prefix("hip")
            .or_else(|| name.strip_prefix("cuda"))
            .or_else(|| name.strip_prefix("cu"))
        else {
            return Self::Other;
        };
        // Per-thread-stream and versioned variants do what their plain twins do.
        match verb.split('_').next().unwrap_or(verb) {
            "GraphLaunch" => Self::GraphLaunch,
            "DeviceSynchronize" | "CtxSynchronize" => Self::DeviceSync,
            "StreamSynchronize" => Self::StreamSync,
            "EventSynchronize" => Self::EventSync,
            "StreamQuery" | "EventQuery" => Self::Query,
            "EventRecord" | "EventRecordWithFlags" => Self::EventRecord,
            "StreamWaitEvent" => Self::StreamWait,
            "Malloc" | "MallocPitch" | "MemAllocPitch" | "Malloc3D" | "ExtMallocWithFlags"
            | "MallocManaged" | "MemCreate" => Self::DeviceAlloc,
            "Free" | "MemRelease" => Self::DeviceFree,
            "MallocAsync" | "MallocFromPoolAsync" => Self::PoolAlloc,
            "FreeAsync" => Self::PoolFree,
            "HostMalloc" | "HostAlloc" | "ExtHostAlloc" | "MallocHost" | "MemAllocHost" | "HostRegister" => {
                Self::Pin
            }
            "HostFree" | "FreeHost" | "HostUnregister" => Self::Unpin,
            "LaunchByPtr" => Self::Launch,
            verb if verb.starts_with("Graph") => Self::Other,
            verb if verb.contains("Launch") && verb.contains("Kernel") => Self::Launch,
            verb if verb.contains("Memcpy") && verb.ends_with("Async") => Self::AsyncCopy,
            verb if verb.contains("Memcpy") => Self::BlockingCopy,
            verb if verb.starts_with("Memset") => Self::Fill,
            _ => Self::Other,
        }
    }

    pub fn is_sync(self) -> bool {
        matches!(self, Self::DeviceSync | Self::StreamSync | Self::EventSync)
    }
}

#[cfg(test)]
mod tests {
    use super::CallKind::{self, *};

    #[test]
    fn variants_of_a_name_share_its_kind() {
        for (name, kind) in [
            ("hipExtModuleLaunchKernel", Launch),
            ("cudaLaunchKernelExC", Launch),
            ("hipGraphLaunch_spt", GraphLaunch),
            ("hipMemcpyWithStream", BlockingCopy),
            ("hipDrvMemcpy3DAsync", AsyncCopy),
            ("hipMemcpyAsync_spt", AsyncCopy),
            ("hipGraphAddMemcpyNode", Other),
            ("hipLaunchHostFunc", Other),
            ("hsa_signal_wait_relaxed", Other),
        ] {
            assert_eq!(CallKind::of(name), kind, "{name}");
        }
    }
}
