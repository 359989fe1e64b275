// Calls that are here for their signatures or their errors, and do little.
#include "runtime.h"

const char *do_hipGetErrorName(hipError_t error) {
#define NAME_IF_EQUAL(name, value)                                                                 \
    if (error == name) return #name;
    HIP_ERRORS(NAME_IF_EQUAL)
    return "hipErrorUnknown";
}

// Real HIP leaves these two to a profiler, and fails them.
hipError_t do_hipProfilerStart(void) { return hipErrorNotSupported; }
hipError_t do_hipProfilerStop(void) { return hipErrorNotSupported; }

hipChannelFormatDesc do_hipCreateChannelDesc(int x, int y, int z, int w,
                                             hipChannelFormatKind kind) {
    return (hipChannelFormatDesc){x, y, z, w, kind};
}

hipError_t do_hipTexRefSetMipmapLevelClamp(textureReference *texture, float least, float most) {
    if (!texture) return hipErrorInvalidValue;
    texture->minMipmapLevelClamp = least;
    texture->maxMipmapLevelClamp = most;
    return hipSuccess;
}

// The stand-in hands out no handles, so none is valid.
hipError_t do_hipIpcOpenMemHandle(void **address, hipIpcMemHandle_t handle, unsigned flags) {
    (void)address, (void)handle, (void)flags;
    return hipErrorInvalidValue;
}
