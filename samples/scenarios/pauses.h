// Pausing and resuming. In each of these a right trace has no reduce: it marks what is paused.
#pragma once
#include "scenario.h"

#include <roctape.h>

#include <signal.h>

static roctx_thread_id_t own_thread_id(void) {
    roctx_thread_id_t id = 0;
    EXPECT(roctxGetThreadId(&id) == 0);
    return id;
}

static void *four_scales(void *unused) {
    scales(4);
    return unused;
}

// 7 scale: 3 from the main thread, and 4 from another while the main thread is paused.
static void pause_own_thread(void) {
    set_up();
    roctx_thread_id_t self = own_thread_id();
    scales(1);
    roctxProfilerPause(self);
    reduces(5);
    run_on_thread(four_scales, NULL);
    reduces(5);
    roctxProfilerResume(self);
    scales(2);
    finish();
}

static pthread_barrier_t turn;
static roctx_thread_id_t worker_id;

static void *paused_worker(void *unused) {
    worker_id = own_thread_id();
    scales(1);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn); // Paused by now.
    reduces(5);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn); // Resumed by now.
    scales(2);
    return unused;
}

// 7 scale: 3 from a worker, and 4 from the main thread while it has the worker paused.
static void pause_other_thread(void) {
    set_up();
    pthread_barrier_init(&turn, NULL, 2);
    pthread_t worker = start_thread(paused_worker, NULL);
    pthread_barrier_wait(&turn);
    roctxProfilerPause(worker_id);
    pthread_barrier_wait(&turn);
    scales(4);
    pthread_barrier_wait(&turn);
    roctxProfilerResume(worker_id);
    pthread_barrier_wait(&turn);
    pthread_join(worker, NULL);
    finish();
}

// 7 scale. Pauses do not nest: one resume undoes two, and spare resumes are not saved up.
// It ends paused, so no hipDeviceSynchronize is in the trace.
static void pause_unbalanced(void) {
    set_up();
    roctxProfilerResume(0);
    scales(1);
    roctxProfilerPause(0);
    roctxProfilerPause(0);
    reduces(5);
    roctxProfilerResume(0);
    scales(2);
    roctxProfilerResume(0);
    roctxProfilerResume(0);
    scales(4);
    roctxProfilerPause(0);
    reduces(5);
    finish();
}

// 15 scale, each under the right range: "outer" holds a whole pause and has 1 + 2; "late" is pushed
// while paused and has 4; "early" is popped while paused and has 8. "hidden" is not in the trace.
static void pause_ranges(void) {
    set_up();
    roctxRangePushA("outer");
    scales(1);
    roctxProfilerPause(0);
    roctxRangePushA("hidden");
    reduces(5);
    roctxRangePop();
    roctxProfilerResume(0);
    scales(2);
    roctxRangePop();

    roctxProfilerPause(0);
    roctxRangePushA("late");
    reduces(5);
    roctxProfilerResume(0);
    scales(4);
    roctxRangePop();

    roctxRangePushA("early");
    scales(8);
    roctxProfilerPause(0);
    reduces(5);
    roctxRangePop();
    roctxProfilerResume(0);
    finish();
}

// Recorded with --start-paused: 3 scale, and no `set_up`. Without it, the 5 reduce as well.
static void start_paused(void) {
    set_up();
    reduces(5);
    roctxProfilerResume(0);
    scales(3);
    finish();
}

// 3 scale. HIP itself fails both calls, and a profiler must not hide that.
static void hip_profiler(void) {
    set_up();
    scales(1);
    EXPECT(hipProfilerStop() == hipErrorNotSupported);
    reduces(5);
    EXPECT(hipProfilerStart() == hipErrorNotSupported);
    scales(2);
    finish();
}

// roctape.h: 3 scale, in a finished trace. Under roctape it prints "stop 0 start 0 flush 0
// shutdown 0". With the argument "kill" it dies by SIGKILL straight after the flush, which must
// have saved the 3 scale.
static void control(void) {
    set_up();
    scales(1);
    int stopped = roctape_stop();
    reduces(5);
    int started = roctape_start();
    scales(2);
    finish();
    int flushed = roctape_flush();
    if (scenario_arguments[0] && !strcmp(scenario_arguments[0], "kill")) raise(SIGKILL);
    int shut_down = roctape_shutdown();
    reduces(5);
    finish();
    printf("stop %d start %d flush %d shutdown %d\n", stopped, started, flushed, shut_down);
}
