// faults NAME [mended]: a loop of steps with one fault planted, or its twin without the fault.
// NAME is the id of the finding that `roctape report` should make.
#include "sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 24, COPY_BYTES = 16 << 20, TINY_KERNELS = 100 };

#ifdef __HIP__

// An array that is indexed at run time cannot stay in registers.
__global__ void spill(float *x, int n) {
    volatile float table[256];
    table[n & 255] = x[0];
    x[0] = table[(n + 1) & 255];
}

#define SPILL ((const void *)spill)

#else

static const struct standin_kernel spill = {
    .name = "_Z5spillPfi", .sgprs = 16, .vgprs = 8, .scratch_bytes = 1028};

#define SPILL ((const void *)&spill)

__attribute__((constructor)) static void register_spill(void) {
    static const struct standin_image image = {&spill, 1};
    __hipRegisterFunction(__hipRegisterFatBinary(&image), &spill, (char *)spill.name, spill.name,
                          -1, NULL, NULL, NULL, NULL, NULL);
}

#endif

static bool mended;
static hipStream_t stream;
static hipGraphExec_t graph;
static float *data;
static void *pinned, *pageable;

// A grid that fills the device.
static void compute(const void *kernel, unsigned microseconds) {
    CHECK(launch(kernel, microseconds * 1000 / 256, 256, data, stream));
}

static void blocking_copy(void) {
    compute(REDUCE, 2000);
    if (mended)
        CHECK(hipMemcpyAsync(data, pinned, COPY_BYTES, hipMemcpyHostToDevice, stream));
    else
        CHECK(hipMemcpyWithStream(data, pinned, COPY_BYTES, hipMemcpyHostToDevice, stream));
    usleep(1000);
}

static void pageable_copy(void) {
    compute(REDUCE, 2000);
    void *source = mended ? pinned : pageable;
    CHECK(hipMemcpyAsync(data, source, COPY_BYTES, hipMemcpyHostToDevice, stream));
    usleep(1000);
}

// The host prepares the next step, and could do that while the GPU works.
static void needless_sync(void) {
    compute(REDUCE, 4000);
    if (!mended) CHECK(hipStreamSynchronize(stream));
    usleep(3000);
}

static void allocation_in_loop(void) {
    void *workspace = data;
    if (!mended) CHECK(hipMalloc(&workspace, COPY_BYTES));
    compute(REDUCE, 2000);
    if (!mended) CHECK(hipFree(workspace));
    usleep(1000);
}

// The host sleeps where a framework would dispatch, so that an emulated device gets a core.
static void launch_tiny_kernels(void) {
    for (int i = 0; i < TINY_KERNELS; i++) {
        launch_scale(data, stream);
        usleep(10);
    }
}

static void tiny_kernels(void) {
    if (mended)
        CHECK(hipGraphLaunch(graph, stream));
    else
        launch_tiny_kernels();
}

static void scratch_use(void) { compute(mended ? REDUCE : SPILL, 20000); }

// The same work-items, in 40 workgroups or in 640.
static void small_grid(void) {
    for (int i = 0; i < 100; i++)
        CHECK(launch(REDUCE, mended ? 640 : 40, mended ? 64 : 1024, data, stream));
}

// A query that answers "not ready" has not failed.
static void failed_call(void) {
    compute(REDUCE, 2000);
    (void)hipStreamQuery(stream);
    (void)hipMemsetAsync(mended ? data : NULL, 0, 64, stream);
}

static void host_bound(void) {
    if (!mended) usleep(10000);
    compute(REDUCE, mended ? 20000 : 2000);
}

static const struct fault {
    const char *name;
    void (*step)(void);
} faults[] = {
    {"blocking-copy", blocking_copy}, {"pageable-copy", pageable_copy},
    {"needless-sync", needless_sync}, {"allocation-in-loop", allocation_in_loop},
    {"tiny-kernels", tiny_kernels},   {"scratch-use", scratch_use},
    {"small-grid", small_grid},       {"failed-call", failed_call},
    {"host-bound", host_bound},
};

// HIP 6.3 has deprecated `hipHostMalloc`, which programs still call.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// Set-up allocates, blocks and copies from pageable memory, and none of that is a finding.
static void set_up(void) {
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK(hipMalloc((void **)&data, COPY_BYTES));
    CHECK(hipHostMalloc(&pinned, COPY_BYTES, 0));
    pageable = calloc(1, COPY_BYTES);
    for (int i = 0; i < 4; i++) CHECK(hipMemcpy(data, pageable, COPY_BYTES, hipMemcpyHostToDevice));

    hipGraph_t captured;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    launch_tiny_kernels();
    CHECK(hipStreamEndCapture(stream, &captured));
    CHECK(hipGraphInstantiate(&graph, captured, NULL, NULL, 0));
}

int main(int argc, char **argv) {
    const struct fault *fault = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof faults / sizeof *faults; i++)
        if (!strcmp(argv[1], faults[i].name)) fault = &faults[i];
    mended = argc == 3 && !strcmp(argv[2], "mended");
    if (!fault || argc > 2 + mended) {
        fprintf(stderr, "usage: faults NAME [mended]\n");
        return 2;
    }
    set_up();
    for (int step = 0; step < STEPS; step++) {
        roctxRangePushA("step");
        fault->step();
        roctxRangePop();
    }
    CHECK(hipStreamSynchronize(stream));
    return 0;
}
