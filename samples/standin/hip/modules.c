// Fat binaries, modules and their kernels. A module is loaded on a GPU at its first launch there.
#include "runtime.h"

struct ihipModule_t {
    const struct standin_image *image;
    struct ihipModuleSymbol_t *functions;
    struct executable *_Atomic executables[1 + MAX_GPUS];
    struct ihipModule_t *next;
};

static struct ihipModule_t *_Atomic modules;

static hipModule_t new_module(const struct standin_image *image) {
    hipModule_t module = zeroed(sizeof *module);
    module->image = image;
    module->functions = zeroed(image->count * sizeof *module->functions);
    for (size_t i = 0; i < image->count; i++)
        module->functions[i] = (struct ihipModuleSymbol_t){module, i, NULL};
    while (!atomic_compare_exchange_weak(&modules, &module->next, module)) continue;
    return module;
}

static hipFunction_t function_named(hipModule_t module, const char *name) {
    for (size_t i = 0; i < module->image->count; i++)
        if (!strcmp(module->image->kernels[i].name, name)) return &module->functions[i];
    return NULL;
}

int do_hsa_executable_freeze(uint64_t executable, const char *options) {
    (void)options;
    if (hsa.observer) hsa.observer->loaded((struct executable *)executable);
    return 0;
}

static const struct executable *load(hipModule_t module, uint32_t node) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (module->executables[node]) return module->executables[node];
    pthread_mutex_lock(&lock);
    if (!module->executables[node]) {
        struct executable *executable = zeroed(sizeof *executable);
        *executable = (struct executable){.image = module->image, .node = node};
        hsa.core->hsa_executable_freeze((uintptr_t)executable, NULL);
        module->executables[node] = executable;
    }
    pthread_mutex_unlock(&lock);
    return module->executables[node];
}

struct dispatch dispatch_of(hipFunction_t function, const struct gpu *gpu) {
    return (struct dispatch){
        .executable = load(function->module, gpu->node),
        .kernel = function->index,
        .lds_bytes = function->module->image->kernels[function->index].lds_bytes,
    };
}

static hipModule_t blit_module;

// The kernels with which HIP itself copies and fills device memory.
__attribute__((constructor)) static void add_blit_module(void) {
    static const struct standin_kernel kernels[] = {
        {.name = "__amd_rocclr_copyBuffer", .sgprs = 32, .vgprs = 12},
        {.name = "__amd_rocclr_fillBufferAligned", .sgprs = 32, .vgprs = 12},
    };
    static const struct standin_image image = {kernels, 2};
    blit_module = new_module(&image);
}

hipFunction_t copy_kernel(void) { return &blit_module->functions[0]; }
hipFunction_t fill_kernel(void) { return &blit_module->functions[1]; }

void **do___hipRegisterFatBinary(const void *image) { return (void **)new_module(image); }

void do___hipRegisterFunction(void **module, const void *host_function, char *device_function,
                              const char *name, unsigned thread_limit, dim3 *thread, dim3 *block,
                              dim3 *block_size, dim3 *grid_size, int *wave_size) {
    (void)device_function, (void)thread_limit, (void)thread, (void)block, (void)block_size,
        (void)grid_size, (void)wave_size;
    hipFunction_t function = function_named((hipModule_t)module, name);
    if (!function) DIE("the fat binary has no kernel %s", name);
    function->host_function = host_function;
}

// Real HIP waits for the device here through its dispatch table, even in a process that had made no
// HIP call. The module stays: other threads may launch its kernels while the program exits.
void do___hipUnregisterFatBinary(void **module) {
    static atomic_flag waited = ATOMIC_FLAG_INIT;
    (void)module;
    if (!atomic_flag_test_and_set(&waited)) hipDeviceSynchronize();
}

hipError_t do_hipGetFuncBySymbol(hipFunction_t *function, const void *host_function) {
    if (!function) return hipErrorInvalidValue;
    for (hipModule_t module = modules; module && host_function; module = module->next) {
        for (size_t i = 0; i < module->image->count; i++) {
            if (module->functions[i].host_function != host_function) continue;
            *function = &module->functions[i];
            return hipSuccess;
        }
    }
    return hipErrorInvalidDeviceFunction;
}

hipError_t do_hipModuleLoadData(hipModule_t *module, const void *image) {
    if (!module || !image) return hipErrorInvalidValue;
    *module = new_module(image);
    load(*module, current_gpu()->node);
    return hipSuccess;
}

hipError_t do_hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    if (!function || !module || !name) return hipErrorInvalidValue;
    *function = function_named(module, name);
    return *function ? hipSuccess : hipErrorNotFound;
}
