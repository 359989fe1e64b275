//! What a function's name and its printed arguments say about a call.

use roctape_collector::format::tables::{Call, Direction, Domain};

/// Hexadecimal after `0x`, as pointers are printed.
pub(super) fn integer(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Calls of no other API count as HIP's, and so do CUDA's in a trace from another vendor's GPU.
pub(super) fn domain_of(function: &str) -> Domain {
    const PREFIXES: [(&str, Domain); 10] = [
        ("__hip", Domain::HipCompiler),
        ("hsa_amd_", Domain::HsaAmd),
        ("hsa_ext_image", Domain::HsaImage),
        ("hsa_ext_sampler", Domain::HsaImage),
        ("hsa_ext_program", Domain::HsaFinalizer),
        ("hsa_", Domain::HsaCore),
        ("nccl", Domain::Rccl),
        ("msccl", Domain::Rccl),
        ("rocDec", Domain::RocDecode),
        ("rocJpeg", Domain::RocJpeg),
    ];
    PREFIXES
        .iter()
        .find(|(prefix, _)| function.starts_with(prefix))
        .map_or(Domain::Hip, |&(_, domain)| domain)
}

/// The direction in a name such as `Memcpy HtoD`, `CopyDeviceToHost` or `MEMORY_COPY_HOST_TO_HOST`.
pub(super) fn direction_in(name: &str) -> Option<Direction> {
    const SPELLINGS: [(&str, &str, Direction); 5] = [
        ("htoh", "hosttohost", Direction::HostToHost),
        ("htod", "hosttodevice", Direction::HostToDevice),
        ("dtoh", "devicetohost", Direction::DeviceToHost),
        ("dtod", "devicetodevice", Direction::DeviceToDevice),
        ("ptop", "peer", Direction::DeviceToDevice),
    ];
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let found = SPELLINGS.iter().find(|(short, long, _)| name.contains(short) || name.contains(long));
    found.map(|&(.., direction)| direction)
}

/// Fills in the columns that a HIP call's arguments give, but for its stream, which each tool numbers
/// in its own way.
pub(super) fn describe<N: AsRef<str>, V: AsRef<str>>(
    call: &mut Call,
    function: &str,
    arguments: impl Iterator<Item = (N, V)>,
) {
    let is_copy = function.contains("Memcpy");
    let is_sized = is_copy || ["Memset", "alloc", "Alloc"].iter().any(|part| function.contains(part));
    let (mut width, mut height) = (None, None);
    for (name, value) in arguments {
        let (value, number) = (value.as_ref(), integer(value.as_ref()));
        match name.as_ref() {
            "sizeBytes" | "size" | "bytes" | "ByteCount" if is_sized => call.bytes = number,
            "count" if is_sized => call.bytes = number.and_then(|n| n.checked_mul(element_bytes(function))),
            "width" if is_sized && !function.contains("Array") => width = number,
            "height" => height = number,
            "dst" | "dest" | "ptr" | "dev_ptr" => call.address = number,
            "src" => call.source_address = number,
            "event" => call.event = number,
            "flags" | "deviceId" => call.value = number,
            "kind" if is_copy => call.direction = copy_kind(value),
            _ => {}
        }
    }
    call.bytes = call.bytes.or_else(|| width?.checked_mul(height?));
    if is_copy && call.direction.is_none() {
        call.direction = direction_in(function);
    }
}

fn element_bytes(function: &str) -> u64 {
    [("D16", 2), ("D32", 4)].iter().find(|(part, _)| function.contains(part)).map_or(1, |&(_, bytes)| bytes)
}

/// A `hipMemcpyKind`, by number or by name.
fn copy_kind(value: &str) -> Option<Direction> {
    match value {
        "0" => Some(Direction::HostToHost),
        "1" => Some(Direction::HostToDevice),
        "2" => Some(Direction::DeviceToHost),
        "3" | "1024" => Some(Direction::DeviceToDevice),
        name => direction_in(name),
    }
}
