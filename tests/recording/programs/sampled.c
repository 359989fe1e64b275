// sampled MODE: kernels of a millisecond, for PC sampling.
//   pause  in each of ten rounds, `reduce` is launched and `scale` follows it in a pause, before
//          either has run. The ninth pause lasts until sampling has stopped.
//   flush  three kernels, roctape_flush, and a kill at once.
//   serve  prints "ready", and runs kernels until there is a file named "stop". Between them are
//          marks of 8,000 bytes that do not compress.
#include "../../../samples/sample.h"

#include <rocprofiler-sdk-roctx/roctx.h>
#include <roctape.h>

#include <signal.h>
#include <string.h>
#include <unistd.h>

static float *data;

static void run(const void *kernel) { CHECK(launch(kernel, 4000, 250, data, NULL)); }

static void pause_often(void) {
    for (int round = 0; round < 10; round++) {
        run(REDUCE);
        roctxProfilerPause(0);
        run(SCALE);
        CHECK(hipDeviceSynchronize());
        for (int i = 0; round == 8 && i < 3; i++) roctape_flush();
        roctxProfilerResume(0);
    }
}

static void serve(void) {
    static char mark[8001];
    puts("ready");
    fflush(stdout);
    while (access("stop", F_OK)) {
        run(REDUCE);
        for (size_t i = 0; i < sizeof mark - 1; i++) mark[i] = '0' + rand() % 64;
        roctxMarkA(mark);
        CHECK(hipDeviceSynchronize());
        usleep(4000);
    }
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    CHECK(hipMalloc((void **)&data, 4096));
    if (!strcmp(arguments[1], "pause")) pause_often();
    if (!strcmp(arguments[1], "serve")) serve();
    if (!strcmp(arguments[1], "flush")) {
        for (int i = 0; i < 3; i++) run(REDUCE);
        CHECK(hipDeviceSynchronize());
        if (roctape_flush() == ROCTAPE_OK) raise(SIGKILL);
        return 1;
    }
    return 0;
}
