// host_work compute|library|instrumented COUNT: loops that need no ROCm. It prints what `launches`
// does.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PLAIN __attribute__((no_instrument_function, noinline))

static volatile double sink = 1;

PLAIN static double read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

// As deep as a stack under Python and PyTorch.
PLAIN static void compute(int depth, long count) {
    volatile char variables[256] = {0};
    if (depth) compute(depth - 1, count);
    for (long i = 0; !depth && i < count; i++) sink = sink * 0.5 + 1;
    sink += variables[0];
}

__attribute__((noinline)) static void instrumented(void) { sink = 1; }

PLAIN int main(int words, char **arguments) {
    if (words != 3) return 2;
    long count = atol(arguments[2]);
    double began_ns = read_ns(CLOCK_MONOTONIC);
    double others_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID) - read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!strcmp(arguments[1], "compute"))
        compute(64, count);
    else if (!strcmp(arguments[1], "library"))
        for (long i = 0; i < count; i++) sink = fdim(sink, 0);
    else
        for (long i = 0; i < count; i++) instrumented();
    printf("ns_per_iteration %f\n", (read_ns(CLOCK_MONOTONIC) - began_ns) / count);
    printf("background_cpu_ns %f\n",
           read_ns(CLOCK_PROCESS_CPUTIME_ID) - read_ns(CLOCK_THREAD_CPUTIME_ID) - others_ns);
    return 0;
}
