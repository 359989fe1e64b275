// The GPUs, and the HSA layer under HIP. Both start inside the first call that needs a GPU,
// so a process forked before then gets its own.
#include "runtime.h"

#include <signal.h>

enum { HSA_VERSION = 11800 };

static struct hsa_core_table core = {sizeof core, HSA_CORE_CALLS(STANDIN_BODY)};
static struct hsa_amd_table amd = {sizeof amd, HSA_AMD_CALLS(STANDIN_BODY)};
struct hsa_table hsa = {sizeof hsa, &core, &amd, NULL};

static struct gpu gpus[MAX_GPUS];
static int count;
static __thread int current;

// The runtime's threads leave signals to the program's.
void start_thread(void *(*run)(void *), const char *name) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL)) DIE("cannot start the %s thread", name);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    pthread_detach(thread);
}

int do_hsa_init(void) {
    count = gpu_count();
    for (int i = 0; i < count; i++) {
        gpus[i].node = i + 1;
        gpus[i].null_stream = (struct ihipStream_t){.gpu = &gpus[i], .blocking = true};
    }
    start_timeline();
    start_dispatcher();
    return 0;
}

static void start_hsa(void) {
    standin_register_tables("hsa", HSA_VERSION, (void *[]){&hsa}, 1);
    core.hsa_init();
}

static void need_gpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_hsa);
}

struct gpu *current_gpu(void) {
    need_gpus();
    return &gpus[current];
}

hipError_t do_hipGetDeviceCount(int *out) {
    need_gpus();
    if (!out) return hipErrorInvalidValue;
    *out = count;
    return hipSuccess;
}

hipError_t do_hipGetDevice(int *device) {
    need_gpus();
    if (!device) return hipErrorInvalidValue;
    *device = current;
    return hipSuccess;
}

hipError_t do_hipSetDevice(int device) {
    need_gpus();
    if (device < 0 || device >= count) return hipErrorInvalidDevice;
    current = device;
    return hipSuccess;
}

hipError_t do_hipDeviceSynchronize(void) {
    wait_until(read_time(&current_gpu()->done_at_ns));
    return hipSuccess;
}
