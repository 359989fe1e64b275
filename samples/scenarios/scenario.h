// What the scenarios share. Unless one says otherwise, its trace begins with `set_up`: a hipMalloc
// of 1 MiB and a hipStreamCreate. It ends with `finish`: one hipDeviceSynchronize. The one that HIP
// makes for itself at exit is not in the trace.
#pragma once
#include "../sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <string.h>

// Programs still make the calls that HIP has deprecated.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition);               \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum { MIB = 1 << 20 };

static char **scenario_arguments; // Those after the name, ending with a null.
static float *data;
static hipStream_t stream;

static void set_up(void) {
    CHECK(hipMalloc((void **)&data, MIB));
    CHECK(hipStreamCreate(&stream));
}

static void finish(void) { CHECK(hipDeviceSynchronize()); }

static void scales(int count) {
    for (int i = 0; i < count; i++) launch_scale(data, stream);
}

static void reduces(int count) {
    for (int i = 0; i < count; i++) launch_reduce(data, stream);
}

static pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void run_on_thread(void *(*run)(void *), void *argument) {
    pthread_join(start_thread(run, argument), NULL);
}
