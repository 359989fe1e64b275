//! Which arguments of each HIP call its row keeps. A signature lists the parameters in order, as far
//! as the last one kept, so that their places follow both in registers and in the SDK's structs.

use roctape_collector::format::tables::Direction::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Not kept: a pointer or a size.
    Word,
    /// Not kept: 32 bits or fewer.
    Int,
    /// Not kept: three 32-bit numbers by value.
    Dim3,
    Stream,
    Event,
    /// The memory that is written or freed.
    Address,
    Source,
    /// A size, or one of the factors of a size.
    Bytes,
    /// A hipMemcpyKind.
    CopyKind,
    /// Flags or a device ordinal.
    Value,
    /// A graph's handle.
    Handle,
    /// A hipPitchedPtr by value: it starts with the memory that is written.
    Pitched,
    /// A hipExtent by value: three factors of the size.
    Extent,
    /// Points to a launch configuration, which holds the stream.
    Config,
    /// Points to where the call puts its result.
    NewAddress,
    NewStream,
    NewEvent,
}

use Parameter::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    Other,
    /// On the default stream, unless it has a stream parameter. Some names state the direction.
    Copy(Option<Direction>),
    /// Likewise on the default stream. Its size counts elements of this many bytes.
    Fill(u64),
    ReplayGraph,
    BeginCapture,
    EndCapture,
}

const COPY: Effect = Effect::Copy(None);

/// `name` is without `_spt`. An `…Async` copy or fill is its plain twin with a stream at the end.
pub fn of(name: &str) -> (Vec<Parameter>, Effect) {
    if let Some((parameters, effect)) = transfer(name.strip_suffix("Async").unwrap_or(name)) {
        let stream = name.ends_with("Async").then_some(Stream);
        return (parameters.iter().copied().chain(stream).collect(), effect);
    }
    let effect = match name {
        "hipMemcpyWithStream" => COPY,
        "hipGraphLaunch" => Effect::ReplayGraph,
        "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Effect::BeginCapture,
        "hipStreamEndCapture" => Effect::EndCapture,
        _ => Effect::Other,
    };
    (parameters(name).to_vec(), effect)
}

fn transfer(name: &str) -> Option<(&'static [Parameter], Effect)> {
    let stated = |direction| Effect::Copy(Some(direction));
    Some(match name {
        "hipMemcpy" => (&[Address, Source, Bytes, CopyKind], COPY),
        "hipMemcpyHtoD" => (&[Address, Source, Bytes], stated(HostToDevice)),
        "hipMemcpyDtoH" => (&[Address, Source, Bytes], stated(DeviceToHost)),
        "hipMemcpyDtoD" => (&[Address, Source, Bytes], stated(DeviceToDevice)),
        "hipMemcpyPeer" => (&[Address, Int, Source, Int, Bytes], stated(DeviceToDevice)),
        "hipMemcpyToSymbol" | "hipMemcpyFromSymbol" => (&[Address, Source, Bytes, Word, CopyKind], COPY),
        "hipMemcpy2D" => (&[Address, Word, Source, Word, Bytes, Bytes, CopyKind], COPY),
        "hipMemcpyToArray" => (&[Address, Word, Word, Source, Bytes, CopyKind], COPY),
        "hipMemcpyFromArray" => (&[Address, Source, Word, Word, Bytes, CopyKind], COPY),
        "hipMemcpy2DToArray" => (&[Address, Word, Word, Source, Word, Bytes, Bytes, CopyKind], COPY),
        "hipMemcpy2DFromArray" => (&[Address, Word, Source, Word, Word, Bytes, Bytes, CopyKind], COPY),
        "hipMemcpy2DArrayToArray" => {
            (&[Address, Word, Word, Source, Word, Word, Bytes, Bytes, CopyKind], COPY)
        }
        "hipMemcpyHtoA" => (&[Address, Word, Source, Bytes], stated(HostToDevice)),
        "hipMemcpyDtoA" => (&[Address, Word, Source, Bytes], stated(DeviceToDevice)),
        "hipMemcpyAtoH" => (&[Address, Source, Word, Bytes], stated(DeviceToHost)),
        "hipMemcpyAtoD" => (&[Address, Source, Word, Bytes], stated(DeviceToDevice)),
        "hipMemcpyAtoA" => (&[Address, Word, Source, Word, Bytes], stated(DeviceToDevice)),
        "hipMemcpy3D" | "hipMemcpyParam2D" | "hipDrvMemcpy3D" | "hipDrvMemcpy2DUnaligned" => (&[Word], COPY),
        "hipMemset" | "hipMemsetD8" => (&[Address, Int, Bytes], Effect::Fill(1)),
        "hipMemsetD16" => (&[Address, Int, Bytes], Effect::Fill(2)),
        "hipMemsetD32" => (&[Address, Int, Bytes], Effect::Fill(4)),
        "hipMemset2D" => (&[Address, Word, Int, Bytes, Bytes], Effect::Fill(1)),
        "hipMemset3D" => (&[Pitched, Int, Extent], Effect::Fill(1)),
        _ => return None,
    })
}

fn parameters(name: &str) -> &'static [Parameter] {
    match name {
        "hipLaunchKernel" => &[Word, Dim3, Dim3, Word, Word, Stream],
        "hipExtLaunchKernel" => &[Word, Dim3, Dim3, Word, Word, Stream, Word, Event],
        "hipLaunchCooperativeKernel" => &[Word, Dim3, Dim3, Word, Int, Stream],
        "hipModuleLaunchKernel" | "hipModuleLaunchCooperativeKernel" => {
            &[Word, Int, Int, Int, Int, Int, Int, Int, Stream]
        }
        "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel" => {
            &[Word, Int, Int, Int, Int, Int, Int, Word, Stream, Word, Word, Word, Event]
        }
        "hipLaunchKernelExC" | "hipDrvLaunchKernelEx" => &[Config],
        "hipConfigureCall" => &[Dim3, Dim3, Word, Stream],
        "hipGraphLaunch" | "hipGraphUpload" => &[Handle, Stream],
        "hipMemcpyWithStream" => &[Address, Source, Bytes, CopyKind, Stream],

        "hipStreamCreate" | "hipExtStreamCreateWithCUMask" => &[NewStream],
        "hipStreamCreateWithFlags" | "hipStreamCreateWithPriority" => &[NewStream, Value],
        "hipStreamWaitEvent" => &[Stream, Event],
        "hipStreamWaitValue32"
        | "hipStreamWaitValue64"
        | "hipStreamWriteValue32"
        | "hipStreamWriteValue64"
        | "hipStreamAttachMemAsync" => &[Stream, Address],
        "hipStreamSynchronize"
        | "hipStreamQuery"
        | "hipStreamDestroy"
        | "hipStreamAddCallback"
        | "hipLaunchHostFunc"
        | "hipStreamBeginCapture"
        | "hipStreamBeginCaptureToGraph"
        | "hipStreamEndCapture"
        | "hipStreamBatchMemOp" => &[Stream],
        "hipSignalExternalSemaphoresAsync" | "hipWaitExternalSemaphoresAsync" => &[Word, Word, Int, Stream],
        "hipGraphicsMapResources" | "hipGraphicsUnmapResources" => &[Int, Word, Stream],
        "hipMemMapArrayAsync" => &[Word, Int, Stream],

        "hipEventCreate" => &[NewEvent],
        "hipEventCreateWithFlags" => &[NewEvent, Value],
        "hipEventRecord" | "hipEventRecordWithFlags" => &[Event, Stream],
        "hipEventSynchronize" | "hipEventQuery" | "hipEventDestroy" => &[Event],

        "hipMalloc" | "hipMallocHost" | "hipMemAllocHost" | "hipMemCreate" => &[NewAddress, Bytes],
        "hipHostMalloc"
        | "hipHostAlloc"
        | "hipExtHostAlloc"
        | "hipExtMallocWithFlags"
        | "hipMallocManaged" => &[NewAddress, Bytes, Value],
        "hipMallocPitch" | "hipMemAllocPitch" => &[NewAddress, Word, Bytes, Bytes],
        "hipMalloc3D" => &[NewAddress, Extent],
        "hipMallocAsync" => &[NewAddress, Bytes, Stream],
        "hipMallocFromPoolAsync" => &[NewAddress, Bytes, Word, Stream],
        "hipHostRegister" => &[Address, Bytes, Value],
        "hipMemPrefetchAsync" => &[Address, Bytes, Value, Stream],
        "hipFree" | "hipHostFree" | "hipFreeHost" | "hipHostUnregister" | "hipMemRelease" => &[Address],
        "hipFreeAsync" => &[Address, Stream],

        "hipSetDevice" => &[Value],
        _ => &[],
    }
}

/// Whether a HIP or HSA function returns a status, as nearly all do.
pub fn returns_status(name: &str) -> bool {
    const OTHERS: &[&str] = &[
        "hipApiName",
        "hipCreateChannelDesc",
        "hipGetErrorName",
        "hipGetErrorString",
        "hipGetStreamDeviceId",
        "hipKernelNameRef",
        "__hipRegister",
        "__hipUnregister",
        "hsa_amd_signal_wait_",
        "ncclGetErrorString",
        "ncclGetLastError",
        "rocDecGetErrorName",
        "rocJpegGetErrorName",
    ];
    let accesses = |object, verbs: &[&str]| {
        name.strip_prefix(object).is_some_and(|rest: &str| verbs.iter().any(|verb| rest.starts_with(verb)))
    };
    let signal_verbs =
        ["load", "store", "silent", "wait", "add", "subtract", "and", "or", "xor", "exchange", "cas"];
    !OTHERS.iter().any(|other| name.starts_with(other))
        && !accesses("hsa_signal_", &signal_verbs)
        && !accesses("hsa_queue_", &["load", "store", "add", "cas"])
}
