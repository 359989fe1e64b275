// Streams and events.
#pragma once
#include "scenario.h"

// One reduce of 20 ms between two hipEventRecord on the first stream. A second stream waits for the
// later event, so its 1 scale starts after the reduce ends.
static void events(void) {
    hipStream_t waiter;
    hipEvent_t before, after;
    float ms = 0;
    set_up();
    CHECK(hipStreamCreateWithFlags(&waiter, hipStreamNonBlocking));
    CHECK(hipEventCreate(&before));
    CHECK(hipEventCreate(&after));
    CHECK(hipEventRecord(before, stream));
    CHECK(launch(REDUCE, 80000, 250, data, stream));
    CHECK(hipEventRecord(after, stream));
    CHECK(hipStreamWaitEvent(waiter, after, 0));
    launch_scale(data, waiter);
    CHECK(hipEventSynchronize(after));
    CHECK(hipStreamSynchronize(waiter));
    CHECK(hipEventElapsedTime(&ms, before, after));
    EXPECT(ms >= 19.9f);
    CHECK(hipEventDestroy(before));
    CHECK(hipEventDestroy(after));
    CHECK(hipStreamDestroy(waiter));
    finish();
}

// `count` reduce by way of hipStreamPerThread, and as many by way of an _spt call's null stream.
static void use_own_stream(int count) {
    int n = 1;
    void *arguments[] = {&data, &n};
    for (int i = 0; i < count; i++) {
        launch_reduce(data, hipStreamPerThread);
        CHECK(hipLaunchKernel_spt(REDUCE, size3(4, 1, 1), size3(256, 1, 1), arguments, 0, NULL));
    }
    CHECK(hipStreamSynchronize_spt(NULL));
}

static void *use_own_stream_four_times(void *unused) {
    use_own_stream(4);
    return unused;
}

// Four streams: the one created has 1 scale, the null stream 2 scale, the main thread's own stream
// 4 reduce, and another thread's own stream 8 reduce.
static void default_streams(void) {
    set_up();
    scales(1);
    launch_scale(data, NULL);
    launch_scale(data, NULL);
    use_own_stream(2);
    run_on_thread(use_own_stream_four_times, NULL);
    finish();
}

// Eight more streams, on four queues. The Nth, from 1, has N scale: 36 in all.
static void many_streams(void) {
    hipStream_t streams[8];
    set_up();
    for (int i = 0; i < 8; i++) CHECK(hipStreamCreate(&streams[i]));
    for (int i = 0; i < 8; i++)
        for (int kernel = 0; kernel <= i; kernel++) launch_scale(data, streams[i]);
    finish();
}

static void mark_from_runtime_thread(void *calls) {
    roctxMarkA("host function");
    __atomic_add_fetch((int *)calls, 1, __ATOMIC_SEQ_CST);
}

// 2 scale with a hipLaunchHostFunc between them, and the mark "host function" on a thread that
// belongs to the runtime.
static void host_function(void) {
    static int calls;
    set_up();
    scales(1);
    CHECK(hipLaunchHostFunc(stream, mark_from_runtime_thread, &calls));
    scales(1);
    finish();
    EXPECT(__atomic_load_n(&calls, __ATOMIC_SEQ_CST) == 1);
}
