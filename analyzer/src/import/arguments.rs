//! Typed columns from what other tools keep as text: the names of functions and operations, and HIP's arguments.

use roctape_collector::format::tables::{Call, Direction, Domain, MemoryAction, stream};

use crate::sdk_names::direction_in;

/// `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

#[derive(Clone, Copy)]
enum Role {
    Stream,
    Event,
    Address,
    Source,
    Bytes,
    /// One of the factors of a size.
    Factor,
    CopyKind,
    Value,
}

fn role_of(argument: &str) -> Option<Role> {
    Some(match argument {
        "stream" | "hStream" => Role::Stream,
        "event" => Role::Event,
        "dst" | "dest" | "dstDevice" | "dstHost" | "ptr" | "dev_ptr" => Role::Address,
        "src" | "srcDevice" | "srcHost" => Role::Source,
        "size" | "bytes" | "sizeBytes" | "ByteCount" => Role::Bytes,
        "count" | "width" | "height" => Role::Factor,
        "kind" => Role::CopyKind,
        "flags" | "deviceId" | "graphExec" => Role::Value,
        _ => return None,
    })
}

pub(super) fn is_kept(argument: &str) -> bool {
    role_of(argument).is_some()
}

pub(super) fn number(text: &str) -> Option<u64> {
    match text.trim() {
        "(null)" | "(nil)" | "nullptr" => Some(0),
        text => text.strip_prefix("0x").map_or(text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok()),
    }
}

/// Whether an argument points to where the function puts a new stream, event or address.
pub(super) fn is_output(function: &str, argument: &str) -> bool {
    match role_of(argument) {
        Some(Role::Stream | Role::Event) => function.contains("Create"),
        Some(Role::Address) => function.contains("alloc") || function.contains("Alloc"),
        _ => false,
    }
}

pub(super) fn apply<'a>(
    call: &mut Call,
    function: &str,
    arguments: impl Iterator<Item = (&'a str, &'a str)>,
) {
    let is_transfer = function.starts_with("hipMemcpy") || function.starts_with("hipMemset");
    let element_bytes =
        [("D16", 2), ("D32", 4)].iter().find(|(word, _)| function.contains(word)).map_or(1, |known| known.1);
    let mut has_any = false;
    for (name, text) in arguments {
        let value = number(text);
        has_any = true;
        match role_of(name) {
            Some(Role::Stream) => call.stream = value.and_then(|handle| stream_of(call, function, handle)),
            Some(Role::Event) => call.event = value,
            // In a peer copy, `dstDevice` and `srcDevice` are ordinals, and follow the addresses.
            Some(Role::Address) => call.address = call.address.or(value),
            Some(Role::Source) => call.source_address = call.source_address.or(value),
            Some(Role::Bytes) => call.bytes = value,
            Some(Role::Factor) if is_transfer => {
                call.bytes = value.and_then(|factor| factor.checked_mul(call.bytes.unwrap_or(element_bytes)));
            }
            Some(Role::CopyKind) => call.direction = value.map_or(direction_in(text), direction_of_kind),
            Some(Role::Value) => call.value = value,
            Some(Role::Factor) | None => {}
        }
    }
    if is_transfer {
        call.direction = call.direction.or(direction_in(function));
        if has_any && call.stream.is_none() && !function.contains("Async") && !function.contains("WithStream")
        {
            call.stream = stream_of(call, function, stream::NULL);
        }
    }
}

pub(super) fn stream_of(call: &Call, function: &str, handle: u64) -> Option<u64> {
    let own = call.thread.map(stream::per_thread);
    match handle {
        stream::NULL if function.ends_with("_spt") => own,
        PER_THREAD_STREAM => own,
        LEGACY_STREAM => Some(stream::NULL),
        _ => Some(handle),
    }
}

/// By the values of `hipMemcpyKind`.
pub(super) fn direction_of_kind(kind: u64) -> Option<Direction> {
    use Direction::*;
    [HostToHost, HostToDevice, DeviceToHost, DeviceToDevice].get(usize::try_from(kind).ok()?).copied()
}

/// The API that a function's name belongs to.
pub(super) fn domain_of_function(name: &str) -> Option<Domain> {
    // `hipblasCreate` and `hipify` are not HIP's.
    let is_of = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let prefixes = [
        ("__hip", Domain::HipCompiler),
        ("hsa_amd_", Domain::HsaAmd),
        ("hsa_ext_image_", Domain::HsaImage),
        ("hsa_ext_sampler_", Domain::HsaImage),
        ("hsa_ext_program_", Domain::HsaFinalizer),
        ("hsa_", Domain::HsaCore),
        ("msccl", Domain::Rccl),
        ("rocDec", Domain::RocDecode),
        ("rocJpeg", Domain::RocJpeg),
    ];
    let known = prefixes.into_iter().find(|(prefix, _)| name.starts_with(prefix)).map(|(_, domain)| domain);
    known.or(is_of("hip").then_some(Domain::Hip)).or(is_of("nccl").then_some(Domain::Rccl))
}

/// Reads `MEMORY_ALLOCATION_VMEM_FREE`, `SCRATCH_MEMORY_ALLOC` and their like, in any case and spacing.
pub(super) fn action_in(name: &str) -> Option<MemoryAction> {
    let words = name.replace(|letter: char| !letter.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let actions = [
        ("vmemallocate", MemoryAction::AllocateVirtual),
        ("vmemfree", MemoryAction::FreeVirtual),
        ("allocate", MemoryAction::Allocate),
        ("alloc", MemoryAction::Allocate),
        ("free", MemoryAction::Free),
        ("reclaim", MemoryAction::Reclaim),
    ];
    actions.into_iter().find(|(end, _)| words.ends_with(end)).map(|(_, action)| action)
}
