// Calls that fail, nest, or have signatures that a careless wrapper would break.
#pragma once
#include "scenario.h"

#include <hip/hip_ext.h>

#define TOO_MANY_BYTES ((size_t)1 << 50)

// 1 scale, and four failed calls: hipSetDevice 101, hipMalloc 2, hipMemcpy 1, hipLaunchKernel 1.
// The failed launch and the failed copy put nothing on the device.
static void failures(void) {
    void *memory;
    set_up();
    EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
    EXPECT(hipMalloc(&memory, TOO_MANY_BYTES) == hipErrorOutOfMemory);
    EXPECT(hipMemcpy(NULL, data, 4, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
    EXPECT(launch(REDUCE, 1, 4096, data, stream) == hipErrorInvalidValue);
    scales(1);
    finish();
}

#ifdef __HIP__
__device__ char lookup_table[4 * MIB];
#else
static char lookup_table[4 * MIB];

__attribute__((constructor(102))) static void register_lookup_table(void) {
    char name[] = "lookup_table";
    __hipRegisterVar(fat_binary, lookup_table, name, name, 0, sizeof lookup_table, 0, 0);
}
#endif

// A hipMemcpyFromSymbolAsync, and inside it a hipMemcpyAsync that HIP makes itself and that
// launches the one copy: 4 MiB, device to host. Then 1 scale.
static void nested_call(void) {
    void *pinned;
    set_up();
    CHECK(hipHostMalloc(&pinned, sizeof lookup_table, 0));
    CHECK(hipMemcpyFromSymbolAsync(pinned, (const void *)lookup_table, sizeof lookup_table, 0,
                                   hipMemcpyDeviceToHost, stream));
    scales(1);
    finish();
}

static void stack_arguments(void) {
    hipFunction_t function;
    hipEvent_t start, stop;
    float ms = -1;
    int n = 1;
    void *arguments[] = {&data, &n};
    CHECK(hipGetFuncBySymbol(&function, REDUCE));
    CHECK(hipModuleLaunchKernel(function, 2, 3, 5, 8, 4, 2, 512, stream, arguments, NULL));
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&stop));
    CHECK(hipExtModuleLaunchKernel(function, 32, 12, 6, 16, 4, 2, 1024, stream, arguments, NULL,
                                   start, stop, 0));
    CHECK(hipEventSynchronize(stop));
    CHECK(hipEventElapsedTime(&ms, start, stop));
    EXPECT(ms >= 0);
}

static void structs_by_value(void) {
    hipPitchedPtr box = {data, 256, 256, 16};
    hipExtent extent = {256, 16, 4};
    CHECK(hipMemset3DAsync(box, 7, extent, stream));
    box.ptr = NULL;
    EXPECT(hipMemset3DAsync(box, 7, extent, stream) == hipErrorInvalidValue);

    hipIpcMemHandle_t handle;
    void *memory;
    memset(&handle, 0, sizeof handle);
    EXPECT(hipIpcOpenMemHandle(&memory, handle, 0) == hipErrorInvalidValue);
}

static void floats(void) {
    static textureReference texture;
    hipError_t error = hipTexRefSetMipmapLevelClamp(&texture, 1.5f, 6.25f);
    if (error == hipErrorNotSupported) return; // A GPU without textures.
    EXPECT(error == hipSuccess);
    EXPECT(texture.minMipmapLevelClamp == 1.5f && texture.maxMipmapLevelClamp == 6.25f);
}

// Three kernels, all on the created stream:
//   hipModuleLaunchKernel     reduce, grid 16x12x10, workgroup 8x4x2, 512 B of LDS, 1,920 ns
//   hipExtModuleLaunchKernel  reduce, grid 32x12x6, workgroup 16x4x2, 1,024 B of LDS, 2,304 ns
//   hipMemset3DAsync          __amd_rocclr_fillBufferAligned
// The second hipMemset3DAsync and hipIpcOpenMemHandle fail with 1, and on the null GPU
// hipTexRefSetMipmapLevelClamp fails with 801. hipCreateChannelDesc and hipGetErrorName return no
// error code, and so never fail.
static void signatures(void) {
    set_up();
    stack_arguments();
    structs_by_value();
    floats();
    hipChannelFormatDesc format = hipCreateChannelDesc(8, 16, 24, 32, hipChannelFormatKindFloat);
    EXPECT(format.x == 8 && format.y == 16 && format.z == 24 && format.w == 32);
    EXPECT(format.f == hipChannelFormatKindFloat);
    EXPECT(!strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady"));
    finish();
}
