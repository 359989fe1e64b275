// stepper [backlog]: prints "ready" and its pid, and runs until there is a file named "stop". Each
// "step N" has three scale kernels and a reduce of 2 ms, and is followed by a rest of 2 ms. With
// "backlog", a kernel of an hour runs on another stream all along. It frees its memory at the end.
#include "../../../samples/sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <unistd.h>

int main(int count, char **arguments) {
    (void)arguments;
    float *data;
    hipStream_t stream, other;
    CHECK(hipMalloc((void **)&data, 4096));
    CHECK(hipStreamCreate(&stream));
    if (count > 1) {
        void *parameters[] = {&data};
        CHECK(hipStreamCreate(&other));
        CHECK(hipLaunchKernel(SCALE, size3(60000, 60000, 1), size3(1000, 1, 1), parameters, 0,
                              other));
    }
    for (int step = 1; access("stop", F_OK) != 0; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        roctxRangePushA(name);
        for (int i = 0; i < 3; i++) launch_scale(data, stream);
        CHECK(launch(REDUCE, 2000, 1000, data, stream));
        CHECK(hipStreamSynchronize(stream));
        roctxRangePop();
        if (step == 1) printf("ready %d\n", getpid()), fflush(stdout);
        usleep(2000);
    }
    CHECK(hipFree(data));
    puts("done");
    return 0;
}
