//! What rocprofiler-sdk calls domains and copies in rocprofv3's files, for importers and exports alike.

use roctape_collector::format::tables::{Direction, Domain};

pub const RANGES: &str = "MARKER_CORE_RANGE_API";

/// Each API's name today, and how its names have begun in all versions. The first that matches counts.
const APIS: [(Domain, &str, &str); 9] = [
    (Domain::HipCompiler, "HIP_COMPILER_API_EXT", "HIP_COMPILER"),
    (Domain::Hip, "HIP_RUNTIME_API_EXT", "HIP_"),
    (Domain::HsaAmd, "HSA_AMD_EXT_API", "HSA_AMD"),
    (Domain::HsaImage, "HSA_IMAGE_EXT_API", "HSA_IMAGE"),
    (Domain::HsaFinalizer, "HSA_FINALIZE_EXT_API", "HSA_FINALIZE"),
    (Domain::HsaCore, "HSA_CORE_API", "HSA_"),
    (Domain::Rccl, "RCCL_API", "RCCL"),
    (Domain::RocDecode, "ROCDECODE_API_EXT", "ROCDECODE"),
    (Domain::RocJpeg, "ROCJPEG_API", "ROCJPEG"),
];

/// What a row of a domain stands for.
pub enum Meaning {
    Call(Domain),
    /// A range or a mark.
    Marker,
    /// Not something that the program did or named, such as a call that steers the profiler.
    Nothing,
}

/// `None` for a domain that is not the SDK's. Case makes no difference.
#[inline]
pub fn meaning_of(domain: &[u8], function: &[u8]) -> Option<Meaning> {
    let begins =
        |start: &str| domain.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
    if let Some((api, ..)) = APIS.into_iter().find(|(.., start)| begins(start)) {
        Some(Meaning::Call(api))
    } else if ["MARKER_CONTROL", "MARKER_NAME", "KFD_"].into_iter().any(begins)
        || function == b"roctxGetThreadId"
    {
        Some(Meaning::Nothing)
    } else {
        begins("MARKER").then_some(Meaning::Marker)
    }
}

pub fn api_name(domain: Option<Domain>) -> &'static str {
    APIS.into_iter().find(|&(api, ..)| Some(api) == domain).map_or("NONE", |(_, name, _)| name)
}

/// The SDK's name, the `hipMemcpyKind`, and the short form in the names of HIP's functions.
fn spellings(direction: Direction) -> [&'static str; 3] {
    match direction {
        Direction::HostToHost => ["MEMORY_COPY_HOST_TO_HOST", "HostToHost", "HtoH"],
        Direction::HostToDevice => ["MEMORY_COPY_HOST_TO_DEVICE", "HostToDevice", "HtoD"],
        Direction::DeviceToHost => ["MEMORY_COPY_DEVICE_TO_HOST", "DeviceToHost", "DtoH"],
        Direction::DeviceToDevice => ["MEMORY_COPY_DEVICE_TO_DEVICE", "DeviceToDevice", "DtoD"],
    }
}

pub fn copy_name(direction: Option<Direction>) -> &'static str {
    direction.map_or("MEMORY_COPY_NONE", |direction| spellings(direction)[0])
}

pub fn copy_kind(direction: Direction) -> &'static str {
    spellings(direction)[1]
}

/// Reads `MEMORY_COPY_HOST_TO_DEVICE` and `CopyHostToDevice2D` in any case and spacing, and `hipMemcpyHtoD`.
pub fn direction_in(name: &str) -> Option<Direction> {
    let letters: Vec<_> = name.bytes().filter(u8::is_ascii_alphabetic).collect();
    let has = |long: &str, short: &str| {
        name.contains(short)
            || letters.windows(long.len()).any(|part| part.eq_ignore_ascii_case(long.as_bytes()))
    };
    let is_named = |direction: &Direction| has(copy_kind(*direction), spellings(*direction)[2]);
    let named = Direction::ALL.iter().copied().find(is_named);
    named.or_else(|| has("PeerToPeer", "PtoP").then_some(Direction::DeviceToDevice))
}
