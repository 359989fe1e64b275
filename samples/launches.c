// launches MODE COUNT [THREADS] [END]: a HIP program whose right trace is known in advance.
//   MODE  api      COUNT hipGetDevice calls per thread
//         ranges   COUNT roctx push/pop pairs per thread
//         names    the same, and no two ranges of a thread have the same name
//         kernels  COUNT launches per thread, alternating scale<float> and reduce, a stream each
//         long     COUNT reduce launches of a million work-items each, for PC sampling
//         graph    COUNT replays of a graph of 100 scale<float> nodes
//         pause    COUNT scale<float>, then COUNT reduce while paused, then COUNT scale<float>
//         steps    COUNT "step" ranges: copy in, "forward" (3 scale), "loss" (1 reduce), sync
//         idle     one scale<float>, then prints "idle PID" and sleeps for COUNT milliseconds
//   END   how it ends: return (default), resident (prints the CPU time that threads other than its
//         own took during the work, and its resident KiB, and returns), or one second after the
//         work: kill, term, int, abort, segv, _exit, exec (of `true`), or hang (in
//         hipDeviceSynchronize inside a range "hang", behind one more reduce that takes hours)
// Thread N works on device N modulo the number of devices.
// It prints the loop's nanoseconds per iteration.
#include "sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Lets callgrind pass over start-up, which it would take minutes to count.
#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#else
#define CALLGRIND_START_INSTRUMENTATION
#endif

enum { DATA_BYTES = 4 << 20, GRAPH_NODES = 100 };

struct worker {
    pthread_t thread;
    int device;
    float *data;
    hipStream_t stream;
    double cpu_ns;
};

static long count;

static void api(float *data, hipStream_t stream) {
    (void)data, (void)stream;
    int device;
    for (long i = 0; i < count; i++) CHECK(hipGetDevice(&device));
}

static void ranges(float *data, hipStream_t stream) {
    (void)data, (void)stream;
    for (long i = 0; i < count; i++) {
        roctxRangePushA("layer");
        roctxRangePop();
    }
}

static void names(float *data, hipStream_t stream) {
    (void)data, (void)stream;
    char name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "request %ld", i);
        roctxRangePushA(name);
        roctxRangePop();
    }
}

static void kernels(float *data, hipStream_t stream) {
    for (long i = 0; i < count; i++) {
        (i % 2 ? launch_reduce : launch_scale)(data, stream);
        if (i % 1000 == 999) CHECK(hipStreamSynchronize(stream));
    }
}

static void long_kernels(float *data, hipStream_t stream) {
    for (long i = 0; i < count; i++) CHECK(launch(REDUCE, 4000, 250, data, stream));
}

static void graph(float *data, hipStream_t stream) {
    hipGraph_t captured;
    hipGraphExec_t replay;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    for (int node = 0; node < GRAPH_NODES; node++) launch_scale(data, stream);
    CHECK(hipStreamEndCapture(stream, &captured));
    CHECK(hipGraphInstantiate(&replay, captured, NULL, NULL, 0));
    for (long i = 0; i < count; i++) {
        CHECK(hipGraphLaunch(replay, stream));
        CHECK(hipStreamSynchronize(stream));
    }
}

static void paused(float *data, hipStream_t stream) {
    for (long i = 0; i < count; i++) launch_scale(data, stream);
    roctxProfilerPause(0);
    for (long i = 0; i < count; i++) launch_reduce(data, stream);
    roctxProfilerResume(0);
    for (long i = 0; i < count; i++) launch_scale(data, stream);
}

static void steps(float *data, hipStream_t stream) {
    void *host = calloc(1, DATA_BYTES);
    for (long i = 0; i < count; i++) {
        roctxRangePushA("step");
        CHECK(hipMemcpyAsync(data, host, DATA_BYTES, hipMemcpyHostToDevice, stream));
        roctxRangePushA("forward");
        for (int layer = 0; layer < 3; layer++) launch_scale(data, stream);
        roctxRangePop();
        roctxRangePushA("loss");
        launch_reduce(data, stream);
        roctxRangePop();
        CHECK(hipStreamSynchronize(stream));
        roctxRangePop();
    }
    free(host);
}

static void idle(float *data, hipStream_t stream) {
    launch_scale(data, stream);
    CHECK(hipStreamSynchronize(stream));
    printf("idle %d\n", getpid());
    fflush(stdout);
    struct timespec rest = {count / 1000, count % 1000 * 1000000};
    nanosleep(&rest, NULL);
}

static const struct mode {
    const char *name;
    void (*run)(float *data, hipStream_t stream);
} modes[] =
    {
        {"api", api},           {"ranges", ranges}, {"kernels", kernels},
        {"long", long_kernels}, {"graph", graph},   {"pause", paused},
        {"steps", steps},       {"names", names},   {"idle", idle},
},
  *mode;

static double clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void *work(void *argument) {
    struct worker *worker = (struct worker *)argument;
    if (worker->device) CHECK(hipSetDevice(worker->device));
    mode->run(worker->data, worker->stream);
    CHECK(hipStreamSynchronize(worker->stream));
    worker->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void hang(float *data) {
    int n = 1;
    void *arguments[] = {&data, &n};
    roctxRangePushA("hang");
    CHECK(hipLaunchKernel(REDUCE, size3(1 << 20, 65535, 1), size3(256, 1, 1), arguments, 0, NULL));
    CHECK(hipDeviceSynchronize());
}

static void end_badly(const char *end, float *data) {
    sleep(1);
    if (!strcmp(end, "kill")) raise(SIGKILL);
    if (!strcmp(end, "term")) raise(SIGTERM);
    if (!strcmp(end, "int")) raise(SIGINT);
    if (!strcmp(end, "abort")) abort();
    if (!strcmp(end, "segv")) *(volatile int *)NULL = 0;
    if (!strcmp(end, "_exit")) _exit(0);
    if (!strcmp(end, "exec")) execlp("true", "true", (char *)NULL);
    if (!strcmp(end, "hang")) hang(data);
    fprintf(stderr, "could not end by %s\n", end);
    exit(2);
}

static void print_resident(void) {
    char line[256];
    long kib;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) return;
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "VmRSS: %ld", &kib) == 1) printf("resident_kib %ld\n", kib);
    fclose(status);
}

int main(int argc, char **argv) {
    int threads = argc > 3 ? atoi(argv[3]) : 1, devices = 1;
    for (size_t i = 0; argc > 2 && i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name)) mode = &modes[i];
    if (!mode || threads < 1) {
        fprintf(stderr, "usage: launches api|ranges|names|kernels|long|graph|pause|steps|idle "
                        "COUNT [THREADS] [END]\n");
        return 2;
    }
    count = atol(argv[2]);

    if (threads > 1) CHECK(hipGetDeviceCount(&devices));
    if (devices > threads) devices = threads;
    struct worker *workers = (struct worker *)calloc(threads, sizeof *workers);
    for (int i = 0; i < threads; i++) {
        workers[i].device = i % devices;
        if (devices > 1) CHECK(hipSetDevice(workers[i].device));
        if (i < devices) CHECK(hipMalloc((void **)&workers[i].data, DATA_BYTES));
        workers[i].data = workers[i % devices].data;
        CHECK(hipStreamCreate(&workers[i].stream));
    }

    CALLGRIND_START_INSTRUMENTATION;
    double began_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), began_ns = clock_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < threads; i++) {
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0) continue;
        fprintf(stderr, "cannot start thread %d\n", i);
        return 2;
    }
    for (int i = 0; i < threads; i++) pthread_join(workers[i].thread, NULL);
    printf("ns_per_iteration %.1f\n", (clock_ns(CLOCK_MONOTONIC) - began_ns) / count);
    fflush(stdout);

    if (argc > 4 && !strcmp(argv[4], "resident")) {
        double others_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began_cpu_ns;
        for (int i = 0; i < threads; i++) others_ns -= workers[i].cpu_ns;
        printf("background_cpu_ns %.0f\n", others_ns);
        print_resident();
    } else if (argc > 4 && strcmp(argv[4], "return")) {
        end_badly(argv[4], workers[(threads - 1) % devices].data);
    }
    for (int i = 0; i < devices; i++) CHECK(hipFree(workers[i].data));
    free(workers);
    return 0;
}
