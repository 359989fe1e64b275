// server MODE [NUMBER]: prints "ready" and then, but for steps, runs
// until there is a file named "stop". A launch's grid tells which it is.
//   busy REST  two threads launch grids of 1, 2, 3… with REST microseconds after every eighth. Each
//              writes "launches-TID": the clock before and after every launch, as 64-bit words.
//   closer     like busy, but takes the recorder's descriptors for an idle pipe.
//   forker     like busy, with a child that makes a range each millisecond.
//   ticker     makes a range each millisecond, with a launch in it, and prints a line for every
//   100. family     steps 1 to 3 without GPU work. It forks once before step 3 and once in it, and
//   each
//              child makes steps 101 to 104.
//   stuck      launches ten kernels once there is a file named "go". The last takes an hour.
//   steps N    "step 1" to "step N", each with grid I, and after each grid 1000 + I. In step 7 the
//              program pauses around grid 2007, and after step 12 it resumes, which it need not.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../../../samples/sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRIDS = 1024 };

static int rest_us = 200;
static pthread_barrier_t warm;

static int exists(const char *name) { return access(name, F_OK) == 0; }

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static void *work(void *result) {
    float *data;
    hipStream_t stream;
    char name[32];
    snprintf(name, sizeof name, "launches-%d", gettid());
    FILE *log = fopen(name, "w");
    CHECK(hipMalloc((void **)&data, 4096));
    CHECK(hipStreamCreate(&stream));
    for (unsigned count = 0; count < 8 || count % 8 || !exists("stop"); count++) {
        uint64_t times[2] = {now_ns()};
        CHECK(launch(SCALE, 1 + count % GRIDS, 1, data, stream));
        times[1] = now_ns();
        fwrite(times, sizeof times, 1, log);
        if (count == 0) pthread_barrier_wait(&warm);
        if (count % 64 == 0) CHECK(hipStreamSynchronize(stream));
        if (count % 8 == 7 && rest_us) usleep(rest_us);
    }
    CHECK(hipStreamSynchronize(stream));
    *(int *)result = fclose(log);
    return NULL;
}

static void busy(void (*meanwhile)(void)) {
    pthread_t threads[2];
    int results[2] = {-1, -1};
    pthread_barrier_init(&warm, NULL, 3);
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, &results[i]);
    pthread_barrier_wait(&warm);
    meanwhile();
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    printf("results %d %d\n", results[0], results[1]);
}

static void close_the_recorders_descriptors(void) {
    int ends[2];
    if (pipe(ends)) exit(1);
    for (int descriptor = 200; descriptor < 300; descriptor++) dup2(ends[0], descriptor);
    say_ready();
    while (!exists("stop")) usleep(2000);
    char byte = 'x';
    for (int descriptor = 200; descriptor < 300; descriptor++)
        if (write(ends[1], &byte, 1) != 1 || read(descriptor, &byte, 1) != 1) exit(1);
}

static void fork_a_marker(void) {
    if (fork() == 0) {
        for (int count = 0; !exists("stop"); count++) {
            roctxRangePushA("child"), usleep(1000), roctxRangePop();
            if (count == 0) say_ready();
        }
        _exit(0);
    }
    wait(NULL);
}

static void steps(int count, float *data) {
    for (int step = 1; step <= count; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        roctxRangePushA(name);
        roctxRangePushA("forward");
        CHECK(launch(SCALE, step, 1, data, NULL));
        roctxRangePop();
        if (step == 7) {
            roctxProfilerPause(0);
            CHECK(launch(SCALE, 2007, 1, data, NULL));
            roctxProfilerResume(0);
        }
        roctxRangePop();
        if (step == 12) roctxProfilerResume(0);
        roctx_range_id_t between = roctxRangeStartA("between");
        CHECK(launch(SCALE, 1000 + step, 1, data, NULL));
        roctxRangeStop(between);
    }
    CHECK(hipDeviceSynchronize());
}

static void push_step(int step) {
    char name[32];
    snprintf(name, sizeof name, "step %d", step);
    roctxRangePushA(name);
}

static void tick(float *data) {
    for (int step = 0; !exists("stop"); step++) {
        push_step(step);
        launch_scale(data, NULL);
        CHECK(hipDeviceSynchronize());
        usleep(1000);
        roctxRangePop();
        if (step % 100 == 0) say_ready();
    }
}

static void fork_steps(int is_in_step) {
    if (fork() == 0) {
        if (is_in_step) roctxMarkA("inherited"), roctxRangePop();
        for (int step = 101; step <= 104; step++) push_step(step), roctxRangePop();
        exit(0);
    }
    wait(NULL);
}

static int family(void) {
    for (int step = 1; step <= 2; step++) push_step(step), roctxRangePop();
    fork_steps(0);
    push_step(3), fork_steps(1), roctxRangePop();
    return 0;
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    int number = count > 2 ? atoi(arguments[2]) : rest_us;
    if (!strcmp(mode, "family")) return family();
    float *data;
    CHECK(hipMalloc((void **)&data, 4096));
    rest_us = number;
    if (!strcmp(mode, "busy")) busy(say_ready);
    if (!strcmp(mode, "closer")) busy(close_the_recorders_descriptors);
    if (!strcmp(mode, "forker")) busy(fork_a_marker);
    if (!strcmp(mode, "steps")) say_ready(), steps(number, data);
    if (!strcmp(mode, "ticker")) tick(data);
    if (!strcmp(mode, "stuck")) {
        say_ready();
        while (!exists("go")) usleep(2000);
        for (int i = 0; i < 9; i++) launch_scale(data, NULL);
        void *parameters[] = {&data};
        CHECK(
            hipLaunchKernel(SCALE, size3(60000, 60000, 1), size3(1000, 1, 1), parameters, 0, NULL));
        say_ready();
        while (!exists("stop")) usleep(2000);
    }
    return 0;
}
