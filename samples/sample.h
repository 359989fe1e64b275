// What the samples share: two kernels, and the means to launch them from a source that compiles
// both as HIP against real ROCm and as C against the stand-in.
// On either rig a kernel lasts one nanosecond per work-item: scale 256 ns, reduce 1,024 ns.
#pragma once
#include "check.h"

#ifdef __HIP__

template <class T> __global__ void scale(T *x) { x[0] *= 2; }
__global__ void reduce(float *x, int n) { x[0] += n; }

#define SCALE ((const void *)scale<float>)
#define REDUCE ((const void *)reduce)

#else
#include <standin/image.h>

static const struct standin_kernel sample_kernels[] = {
    {.name = "_Z5scaleIfEvPT_", .sgprs = 16, .vgprs = 4},
    {.name = "_Z6reducePfi", .sgprs = 16, .vgprs = 4},
};

#define SCALE ((const void *)&sample_kernels[0])
#define REDUCE ((const void *)&sample_kernels[1])

static void **fat_binary;

static void unregister_kernels(void) { __hipUnregisterFatBinary(fat_binary); }

// What the HIP compiler adds to a program.
__attribute__((constructor(101))) static void register_kernels(void) {
    static const struct standin_image image = {sample_kernels, 2};
    fat_binary = __hipRegisterFatBinary(&image);
    for (size_t i = 0; i < image.count; i++) {
        const char *name = sample_kernels[i].name;
        __hipRegisterFunction(fat_binary, &sample_kernels[i], (char *)name, name, -1, NULL, NULL,
                              NULL, NULL, NULL);
    }
    atexit(unregister_kernels);
}

#endif

static inline dim3 size3(unsigned x, unsigned y, unsigned z) {
    dim3 size = {x, y, z};
    return size;
}

// Either kernel: scale ignores the second argument.
static inline hipError_t launch(const void *kernel, unsigned blocks, unsigned block, float *data,
                                hipStream_t stream) {
    int n = 1;
    void *arguments[] = {&data, &n};
    return hipLaunchKernel(kernel, size3(blocks, 1, 1), size3(block, 1, 1), arguments, 0, stream);
}

static inline void launch_scale(float *data, hipStream_t stream) {
    CHECK(launch(SCALE, 4, 64, data, stream));
}

static inline void launch_reduce(float *data, hipStream_t stream) {
    CHECK(launch(REDUCE, 4, 256, data, stream));
}
