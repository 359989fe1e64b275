//! HIP's statuses: their names, and which mean that something went wrong.

const INVALID_VALUE: u64 = 1;
const NO_DEVICE: u64 = 100;
const NOT_FOUND: u64 = 500;
const NOT_READY: u64 = 600;
const PEER_ACCESS_ALREADY_ENABLED: u64 = 704;
const HOST_MEMORY_ALREADY_REGISTERED: u64 = 712;
const NOT_SUPPORTED: u64 = 801;

/// False for success, and where libraries make the call to learn something and expect this status.
pub fn is_fault(function: &str, status: u64) -> bool {
    let is_one_of = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    let is_expected = match status {
        0 | NOT_READY | PEER_ACCESS_ALREADY_ENABLED | HOST_MEMORY_ALREADY_REGISTERED => true,
        INVALID_VALUE | NOT_SUPPORTED => is_one_of(&[
            "hipPointerGetAttribute",
            "hipDrvPointerGetAttribute",
            "hipHostGetDevicePointer",
            "hipHostGetFlags",
            "hipDeviceGetAttribute",
            "hipGetProcAddress",
        ]),
        NOT_FOUND => is_one_of(&["hipModuleGet", "hipMemGetAddressRange", "hipGetProcAddress"]),
        NO_DEVICE => is_one_of(&["hipGetDeviceCount"]),
        _ => false,
    };
    // These only repeat another call's status.
    !is_expected && !is_one_of(&["hipGetLastError", "hipPeekAtLastError", "hipExtGetLastError"])
}

/// `None` for a status that this version does not know.
pub fn name(status: u64) -> Option<&'static str> {
    Some(match status {
        0 => "hipSuccess",
        1 => "hipErrorInvalidValue",
        2 => "hipErrorOutOfMemory",
        3 => "hipErrorNotInitialized",
        4 => "hipErrorDeinitialized",
        5 => "hipErrorProfilerDisabled",
        6 => "hipErrorProfilerNotInitialized",
        7 => "hipErrorProfilerAlreadyStarted",
        8 => "hipErrorProfilerAlreadyStopped",
        9 => "hipErrorInvalidConfiguration",
        12 => "hipErrorInvalidPitchValue",
        13 => "hipErrorInvalidSymbol",
        17 => "hipErrorInvalidDevicePointer",
        21 => "hipErrorInvalidMemcpyDirection",
        35 => "hipErrorInsufficientDriver",
        52 => "hipErrorMissingConfiguration",
        53 => "hipErrorPriorLaunchFailure",
        98 => "hipErrorInvalidDeviceFunction",
        100 => "hipErrorNoDevice",
        101 => "hipErrorInvalidDevice",
        200 => "hipErrorInvalidImage",
        201 => "hipErrorInvalidContext",
        202 => "hipErrorContextAlreadyCurrent",
        205 => "hipErrorMapFailed",
        206 => "hipErrorUnmapFailed",
        207 => "hipErrorArrayIsMapped",
        208 => "hipErrorAlreadyMapped",
        209 => "hipErrorNoBinaryForGpu",
        210 => "hipErrorAlreadyAcquired",
        211 => "hipErrorNotMapped",
        212 => "hipErrorNotMappedAsArray",
        213 => "hipErrorNotMappedAsPointer",
        214 => "hipErrorECCNotCorrectable",
        215 => "hipErrorUnsupportedLimit",
        216 => "hipErrorContextAlreadyInUse",
        217 => "hipErrorPeerAccessUnsupported",
        218 => "hipErrorInvalidKernelFile",
        219 => "hipErrorInvalidGraphicsContext",
        300 => "hipErrorInvalidSource",
        301 => "hipErrorFileNotFound",
        302 => "hipErrorSharedObjectSymbolNotFound",
        303 => "hipErrorSharedObjectInitFailed",
        304 => "hipErrorOperatingSystem",
        400 => "hipErrorInvalidHandle",
        401 => "hipErrorIllegalState",
        500 => "hipErrorNotFound",
        600 => "hipErrorNotReady",
        700 => "hipErrorIllegalAddress",
        701 => "hipErrorLaunchOutOfResources",
        702 => "hipErrorLaunchTimeOut",
        704 => "hipErrorPeerAccessAlreadyEnabled",
        705 => "hipErrorPeerAccessNotEnabled",
        708 => "hipErrorSetOnActiveProcess",
        709 => "hipErrorContextIsDestroyed",
        710 => "hipErrorAssert",
        712 => "hipErrorHostMemoryAlreadyRegistered",
        713 => "hipErrorHostMemoryNotRegistered",
        719 => "hipErrorLaunchFailure",
        720 => "hipErrorCooperativeLaunchTooLarge",
        801 => "hipErrorNotSupported",
        900 => "hipErrorStreamCaptureUnsupported",
        901 => "hipErrorStreamCaptureInvalidated",
        902 => "hipErrorStreamCaptureMerge",
        903 => "hipErrorStreamCaptureUnmatched",
        904 => "hipErrorStreamCaptureUnjoined",
        905 => "hipErrorStreamCaptureIsolation",
        906 => "hipErrorStreamCaptureImplicit",
        907 => "hipErrorCapturedEvent",
        908 => "hipErrorStreamCaptureWrongThread",
        910 => "hipErrorGraphExecUpdateFailure",
        911 => "hipErrorInvalidChannelDescriptor",
        912 => "hipErrorInvalidTexture",
        999 => "hipErrorUnknown",
        1052 => "hipErrorRuntimeMemory",
        1053 => "hipErrorRuntimeOther",
        _ => return None,
    })
}
