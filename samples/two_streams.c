// two_streams REDUCE_MS SCALE_MS [STEPS]: a kernel-bound program in which a kernel's share of the
// GPU's time says little of what making it faster gains.
// In each step (default 3), reduce runs on one stream while scale<float> runs on another. The
// second stream then waits for the first, by an event, and runs scale<float> for a quarter as long.
// So a step takes max(REDUCE_MS, SCALE_MS) + SCALE_MS / 4, and the range "steps" holds them all.
// The milliseconds are those of the stand-in and the null GPU: a million work-items each.
#include "sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

enum { BLOCK = 250, BLOCKS_PER_MS = 4000, MAX_MS = 4000 };

static float *data;
static hipStream_t first, second;
static hipEvent_t reduced;

static void step(unsigned reduce_blocks, unsigned scale_blocks) {
    CHECK(launch(REDUCE, reduce_blocks, BLOCK, data, first));
    CHECK(hipEventRecord(reduced, first));
    CHECK(launch(SCALE, scale_blocks, BLOCK, data + 1, second));
    CHECK(hipStreamWaitEvent(second, reduced, 0));
    CHECK(launch(SCALE, scale_blocks / 4, BLOCK, data, second));
    CHECK(hipStreamSynchronize(second));
}

int main(int argc, char **argv) {
    int reduce_ms = argc > 2 ? atoi(argv[1]) : 0, scale_ms = argc > 2 ? atoi(argv[2]) : 0;
    int steps = argc > 3 ? atoi(argv[3]) : 3;
    if (reduce_ms < 1 || reduce_ms > MAX_MS || scale_ms < 1 || scale_ms > MAX_MS) {
        fprintf(stderr, "usage: two_streams REDUCE_MS SCALE_MS [STEPS], with 1 to %d ms\n", MAX_MS);
        return 2;
    }
    CHECK(hipMalloc((void **)&data, 2 * sizeof *data));
    CHECK(hipStreamCreate(&first));
    CHECK(hipStreamCreate(&second));
    CHECK(hipEventCreate(&reduced));
    // The first launches load code and make queues.
    step(4, 4);

    roctxRangePushA("steps");
    for (int i = 0; i < steps; i++) step(reduce_ms * BLOCKS_PER_MS, scale_ms * BLOCKS_PER_MS);
    roctxRangePop();

    CHECK(hipFree(data));
    return 0;
}
