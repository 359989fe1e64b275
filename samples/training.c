// training [STEPS]: about a second of a small transformer's training, for `roctape demo`.
// It computes nothing, and runs on the stand-in only: kernels are names, sized to last as long as
// the real ones might. Three faults are planted in each step for a profiler to find:
//   - "data" uploads the attention mask from pageable memory, and blocks while the GPU idles;
//   - "optimizer" clips gradients with hundreds of tiny kernels, each shorter than its launch;
//   - "optimizer" allocates and frees its workspace, and the free waits for the device.
#define _GNU_SOURCE
#include "check.h"
#include "training_kernels.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

enum { LAYERS = 6, STEPS = 18, PARAMETER_TENSORS = 300, WORKGROUP = 256, MIB = 1 << 20 };
enum { BATCH_BYTES = 8 * MIB, MASK_BYTES = 16 * MIB, WORKSPACE_BYTES = 96 * MIB };

static hipStream_t compute, upload, communicate;
static hipEvent_t gradients_ready, gradients_reduced;
static hipFunction_t library_functions[FIRST_FRAMEWORK_KERNEL];
static void *weights, *activations, *device_mask, *host_mask;

// The loader fills one batch while the trainer uses the other.
static struct batch {
    void *pinned, *device;
    hipEvent_t uploaded;
} batches[2];
static sem_t free_batches, full_batches;

// Within `percent` of `typical`, the same on every run.
static unsigned jitter(unsigned typical, unsigned percent) {
    static __thread unsigned seed = 1;
    double unit = (rand_r(&seed) + (double)rand_r(&seed)) / RAND_MAX - 1;
    return typical * (1 + unit * percent / 100);
}

// The framework's own work on the CPU. Sleeping would be too coarse.
static void busy_ns(unsigned duration_ns) {
    struct timespec began, now;
    clock_gettime(CLOCK_MONOTONIC, &began);
    do clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - began.tv_sec) * 1000000000 + now.tv_nsec - began.tv_nsec < duration_ns);
}

static void launch_on(hipStream_t stream, enum kernel kernel) {
    busy_ns(jitter(kernel == CLIP_GRADIENT ? 16000 : 45000, 30));
    unsigned blocks = jitter(typical_us[kernel] * 1000, kernel == ALL_REDUCE ? 35 : 8) / WORKGROUP;
    void *arguments[] = {&activations, &weights};
    if ((int)kernel < FIRST_FRAMEWORK_KERNEL)
        CHECK(hipExtModuleLaunchKernel(library_functions[kernel], blocks * WORKGROUP, 1, 1,
                                       WORKGROUP, 1, 1, 0, stream, arguments, NULL, NULL, NULL, 0));
    else
        CHECK(hipLaunchKernel(&kernels[kernel], (dim3){blocks, 1, 1}, (dim3){WORKGROUP, 1, 1},
                              arguments, 0, stream));
}

static void launch_in_range(const char *range, const enum kernel *sequence, size_t count) {
    roctxRangePushA(range);
    for (size_t i = 0; i < count; i++) launch_on(compute, sequence[i]);
    roctxRangePop();
}
#define BLOCK(range, ...)                                                                          \
    launch_in_range(range, (enum kernel[]){__VA_ARGS__},                                           \
                    sizeof((enum kernel[]){__VA_ARGS__}) / sizeof(enum kernel))

static void *load_batches(void *count) {
    pthread_setname_np(pthread_self(), "data loader");
    roctxNameOsThread("data loader");
    for (int i = 0; i < *(const int *)count; i++) {
        struct batch *batch = &batches[i % 2];
        sem_wait(&free_batches);
        roctxRangePushA("load batch");
        roctxRangePushA("tokenize");
        usleep(jitter(14000, 40));
        roctxRangePop();
        CHECK(hipMemcpyAsync(batch->device, batch->pinned, BATCH_BYTES, hipMemcpyHostToDevice,
                             upload));
        CHECK(hipEventRecord(batch->uploaded, upload));
        roctxRangePop();
        sem_post(&full_batches);
    }
    return NULL;
}

static void fetch_data(const struct batch *batch) {
    roctxRangePushA("data");
    sem_wait(&full_batches);
    CHECK(hipStreamWaitEvent(compute, batch->uploaded, 0));
    busy_ns(jitter(900000, 30));
    CHECK(hipMemcpyWithStream(device_mask, host_mask, MASK_BYTES, hipMemcpyHostToDevice, compute));
    roctxRangePop();
}

static void forward(void) {
    roctxRangePushA("forward");
    launch_on(compute, EMBEDDING);
    for (int layer = 0; layer < LAYERS; layer++) {
        roctxRangePushA("layer");
        BLOCK("attention", LAYER_NORM, GEMM_QKV, ATTENTION, GEMM_PROJECT, ADD);
        BLOCK("mlp", LAYER_NORM, GEMM_MLP, GELU, GEMM_MLP, ADD);
        roctxRangePop();
    }
    roctxRangePop();
}

static void loss(void) {
    static const enum kernel sequence[] = {LAYER_NORM, GEMM_MLP, SOFTMAX, NLL_LOSS};
    float value;
    roctxRangePushA("loss");
    for (size_t i = 0; i < sizeof sequence / sizeof *sequence; i++) launch_on(compute, sequence[i]);
    CHECK(hipMemcpyWithStream(&value, activations, sizeof value, hipMemcpyDeviceToHost, compute));
    roctxRangePop();
}

// Each layer's gradients are all-reduced while the next layer's are computed.
static void backward(void) {
    roctxRangePushA("backward");
    busy_ns(jitter(600000, 30));
    CHECK(hipMemsetAsync(activations, 0, MIB, compute));
    for (int layer = 0; layer < LAYERS; layer++) {
        BLOCK("mlp backward", GEMM_INPUT_GRADIENT, GEMM_WEIGHT_GRADIENT, GELU_GRADIENT,
              GEMM_INPUT_GRADIENT, GEMM_WEIGHT_GRADIENT, LAYER_NORM_GRADIENT, ADD);
        BLOCK("attention backward", GEMM_PROJECT, ATTENTION_DK_DV, ATTENTION_DQ,
              GEMM_INPUT_GRADIENT, GEMM_WEIGHT_GRADIENT, LAYER_NORM_GRADIENT, ADD);
        roctxRangePushA("all-reduce");
        CHECK(hipEventRecord(gradients_ready, compute));
        CHECK(hipStreamWaitEvent(communicate, gradients_ready, 0));
        launch_on(communicate, ALL_REDUCE);
        roctxRangePop();
    }
    CHECK(hipEventRecord(gradients_reduced, communicate));
    CHECK(hipEventSynchronize(gradients_reduced));
    roctxRangePop();
}

static void optimize(void) {
    void *workspace;
    roctxRangePushA("optimizer");
    CHECK(hipMalloc(&workspace, WORKSPACE_BYTES));
    roctxRangePushA("clip gradients");
    for (int tensor = 0; tensor < PARAMETER_TENSORS; tensor++) launch_on(compute, CLIP_GRADIENT);
    roctxRangePop();
    BLOCK("adam", ADAM, ADAM, ADAM, ADAM);
    CHECK(hipFree(workspace));
    roctxRangePop();
}

static void train(const char *range, int index) {
    roctxRangePushA(range);
    fetch_data(&batches[index % 2]);
    forward();
    loss();
    sem_post(&free_batches);
    backward();
    optimize();
    roctxRangePop();
}

// What the HIP compiler adds to a program.
__attribute__((constructor)) static void register_framework_kernels(void) {
    static const struct standin_image image = {kernels + FIRST_FRAMEWORK_KERNEL,
                                               KERNEL_COUNT - FIRST_FRAMEWORK_KERNEL};
    void **fat_binary = __hipRegisterFatBinary(&image);
    for (size_t i = 0; i < image.count; i++) {
        const char *name = image.kernels[i].name;
        __hipRegisterFunction(fat_binary, &image.kernels[i], (char *)name, name, -1, NULL, NULL,
                              NULL, NULL, NULL);
    }
}

// The math libraries load their kernels as modules.
static void load_library_kernels(void) {
    static const struct standin_image image = {kernels, FIRST_FRAMEWORK_KERNEL};
    hipModule_t module;
    CHECK(hipModuleLoadData(&module, &image));
    for (size_t i = 0; i < image.count; i++)
        CHECK(hipModuleGetFunction(&library_functions[i], module, kernels[i].name));
}

static hipStream_t named_stream(const char *name) {
    hipStream_t stream;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    roctxNameHipStream(name, stream);
    return stream;
}

static void set_up(void) {
    roctxNameOsThread("trainer");
    roctxRangePushA("setup");
    CHECK(hipSetDevice(0));
    compute = named_stream("compute");
    upload = named_stream("upload");
    communicate = named_stream("all-reduce");
    CHECK(hipEventCreateWithFlags(&gradients_ready, hipEventDisableTiming));
    CHECK(hipEventCreateWithFlags(&gradients_reduced, hipEventDisableTiming));
    CHECK(hipMalloc(&weights, 340 * MIB));
    CHECK(hipMalloc(&activations, 512 * MIB));
    CHECK(hipMalloc(&device_mask, MASK_BYTES));
    host_mask = calloc(1, MASK_BYTES);
    for (int i = 0; i < 2; i++) {
        CHECK(hipHostMalloc(&batches[i].pinned, BATCH_BYTES, 0));
        CHECK(hipMalloc(&batches[i].device, BATCH_BYTES));
        CHECK(hipEventCreateWithFlags(&batches[i].uploaded, hipEventDisableTiming));
    }
    sem_init(&free_batches, 0, 2);
    sem_init(&full_batches, 0, 0);
    load_library_kernels();
    roctxRangePop();
}

static void tear_down(void) {
    for (int i = 0; i < 2; i++) {
        CHECK(hipHostFree(batches[i].pinned));
        CHECK(hipFree(batches[i].device));
    }
    CHECK(hipFree(device_mask));
    CHECK(hipFree(activations));
    CHECK(hipFree(weights));
    free(host_mask);
}

int main(int argc, char **argv) {
    int steps = argc > 1 ? atoi(argv[1]) : STEPS, batch_count = 1 + steps;
    if (steps < 1) {
        fprintf(stderr, "usage: training [STEPS]\n");
        return 2;
    }
    set_up();
    pthread_t loader;
    if (pthread_create(&loader, NULL, load_batches, &batch_count)) {
        fprintf(stderr, "cannot start the data loader\n");
        return 2;
    }
    train("warm-up", 0);
    roctxMarkA("warmed up");
    for (int step = 1; step <= steps; step++) train("step", step);
    pthread_join(loader, NULL);
    tear_down();
    return 0;
}
