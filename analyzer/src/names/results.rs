//! The names of the statuses that HIP and HSA calls return.

use roctape_collector::format::tables::Domain;
use roctape_collector::hip_status;

/// `hipErrorInvalidValue` or the like; `None` for a status that this version does not know.
pub fn result_name(domain: Domain, result: u64) -> Option<&'static str> {
    match domain {
        Domain::Hip | Domain::HipCompiler => hip_status::name(result),
        Domain::HsaCore | Domain::HsaAmd | Domain::HsaImage | Domain::HsaFinalizer => hsa_name(result),
        _ => None,
    }
}

/// Whether a status is a failure. A query's "not ready" and an iteration's "break" are answers.
pub fn is_failure(domain: Option<Domain>, result: u64) -> bool {
    let name = || domain.and_then(|domain| result_name(domain, result));
    result != 0
        && !matches!(
            name(),
            Some("hipErrorNotReady" | "HSA_STATUS_INFO_BREAK" | "HSA_STATUS_CU_MASK_REDUCED")
        )
}

fn hsa_name(result: u64) -> Option<&'static str> {
    Some(match result {
        0 => "HSA_STATUS_SUCCESS",
        1 => "HSA_STATUS_INFO_BREAK",
        40 => "HSA_STATUS_ERROR_INVALID_MEMORY_POOL",
        41 => "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION",
        42 => "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
        43 => "HSA_STATUS_ERROR_MEMORY_FAULT",
        44 => "HSA_STATUS_CU_MASK_REDUCED",
        45 => "HSA_STATUS_ERROR_OUT_OF_REGISTERS",
        46 => "HSA_STATUS_ERROR_RESOURCE_BUSY",
        47 => "HSA_STATUS_ERROR_NOT_SUPPORTED",
        0x1000 => "HSA_STATUS_ERROR",
        0x1001 => "HSA_STATUS_ERROR_INVALID_ARGUMENT",
        0x1002 => "HSA_STATUS_ERROR_INVALID_QUEUE_CREATION",
        0x1003 => "HSA_STATUS_ERROR_INVALID_ALLOCATION",
        0x1004 => "HSA_STATUS_ERROR_INVALID_AGENT",
        0x1005 => "HSA_STATUS_ERROR_INVALID_REGION",
        0x1006 => "HSA_STATUS_ERROR_INVALID_SIGNAL",
        0x1007 => "HSA_STATUS_ERROR_INVALID_QUEUE",
        0x1008 => "HSA_STATUS_ERROR_OUT_OF_RESOURCES",
        0x1009 => "HSA_STATUS_ERROR_INVALID_PACKET_FORMAT",
        0x100a => "HSA_STATUS_ERROR_RESOURCE_FREE",
        0x100b => "HSA_STATUS_ERROR_NOT_INITIALIZED",
        0x100c => "HSA_STATUS_ERROR_REFCOUNT_OVERFLOW",
        0x100d => "HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS",
        0x100e => "HSA_STATUS_ERROR_INVALID_INDEX",
        0x100f => "HSA_STATUS_ERROR_INVALID_ISA",
        0x1010 => "HSA_STATUS_ERROR_INVALID_CODE_OBJECT",
        0x1011 => "HSA_STATUS_ERROR_INVALID_EXECUTABLE",
        0x1012 => "HSA_STATUS_ERROR_FROZEN_EXECUTABLE",
        0x1013 => "HSA_STATUS_ERROR_INVALID_SYMBOL_NAME",
        0x1014 => "HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED",
        0x1015 => "HSA_STATUS_ERROR_VARIABLE_UNDEFINED",
        0x1016 => "HSA_STATUS_ERROR_EXCEPTION",
        0x1017 => "HSA_STATUS_ERROR_INVALID_ISA_NAME",
        0x1018 => "HSA_STATUS_ERROR_INVALID_CODE_SYMBOL",
        0x1019 => "HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL",
        0x1020 => "HSA_STATUS_ERROR_INVALID_FILE",
        0x1021 => "HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER",
        0x1022 => "HSA_STATUS_ERROR_INVALID_CACHE",
        0x1023 => "HSA_STATUS_ERROR_INVALID_WAVEFRONT",
        0x1024 => "HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP",
        0x1025 => "HSA_STATUS_ERROR_INVALID_RUNTIME_STATE",
        0x1026 => "HSA_STATUS_ERROR_FATAL",
        0x3000 => "HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED",
        0x3001 => "HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED",
        0x3002 => "HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED",
        0x3003 => "HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED",
        _ => return None,
    })
}
