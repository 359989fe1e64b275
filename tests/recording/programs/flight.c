// flight MODE [NUMBER]: programs for the flight recorder. A step is a range named "step I", from 0.
//   slow N    100,000 steps, every tenth with a kernel. Step N sleeps for 300 ms.
//   bulk N    N heavy steps: each has a kernel of I % 64 + 1 blocks, and a mark of 8,000 bytes that
//             do not compress. A range and another thread's pause last for all of them.
//   die N     heavy steps, counted in the file "steps". After N microseconds another thread
//   launches
//             `reduce`, which last ran before step 0, and kills the process.
//   fail      gets statuses that are no faults, then one that is, and aborts.
//   call      asks for three snapshots, each behind a kernel of 50 ms, and prints the results.
//   serve     prints "ready", and makes steps with a kernel until there is a file named "stop".
#include "../../../samples/scenarios/scenario.h"

#include <roctape.h>

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static int number;

static void push_step(int step) {
    char name[32];
    snprintf(name, sizeof name, "step %d", step);
    roctxRangePushA(name);
}

static void slow(void) {
    for (int step = 0; step < 100000; step++) {
        push_step(step);
        if (step % 10 == 0) scales(1);
        if (step % 500 == 0) finish();
        if (step == number) usleep(300000);
        roctxRangePop();
    }
}

static void heavy_step(int step) {
    static uint64_t state = 1;
    char noise[8001] = {0};
    for (int i = 0; i < 8000; i++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        noise[i] = '0' + (state >> 58);
    }
    push_step(step);
    CHECK(launch(SCALE, step % 64 + 1, 1, data, stream));
    roctxMarkA(noise);
    roctxRangePop();
    // However slow the disk is, nothing is dropped.
    if (step % 256 == 255)
        while (roctape_flush() == ROCTAPE_NOT_WRITTEN) usleep(1000);
}

static void bulk(void) {
    const roctx_thread_id_t other = 1;
    roctxProfilerPause(other);
    roctxRangePushA("all");
    for (int step = 0; step < number; step++) heavy_step(step);
    finish();
    roctxRangePop();
    // A switch is taken in ahead of what waits in this thread's ring.
    roctape_flush();
    roctxProfilerResume(other);
    CHECK(hipFree(data));
}

static void *kill_soon(void *unused) {
    usleep(number);
    reduces(1);
    kill(getpid(), SIGKILL);
    return unused;
}

static void die(void) {
    int file = open("steps", O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(file >= 0 && ftruncate(file, 8) == 0);
    uint64_t *steps = (uint64_t *)mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(steps != MAP_FAILED);
    for (int step = 0;; step++) {
        heavy_step(step);
        __atomic_store_n(steps, step + 1, __ATOMIC_RELEASE);
        if (step == 200) start_thread(kill_soon, NULL);
    }
}

static void fail(void) {
    const struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    do CHECK(launch(SCALE, 50000, 1000, data, stream));
    while (hipStreamQuery(stream) != hipErrorNotReady);
    finish();
    EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
#ifdef __HIP__
    EXPECT(hipGetLastError() != hipSuccess);
#endif
    abort();
}

static void call(void) {
    roctxRangePushA("all");
    for (int step = 0; step < 3; step++) {
        CHECK(launch(SCALE, 50000, 1000, data, stream));
        printf("%d\n", roctape_snapshot());
    }
    roctxRangePop();
}

static void serve(void) {
    puts("ready");
    fflush(stdout);
    for (int step = 0; access("stop", F_OK); step++) {
        push_step(step);
        scales(8);
        finish();
        roctxRangePop();
        usleep(1000);
    }
}

int main(int count, char **arguments) {
    number = count > 2 ? atoi(arguments[2]) : 0;
    set_up();
    reduces(1);
    finish();
    if (!strcmp(arguments[1], "slow")) slow();
    if (!strcmp(arguments[1], "bulk")) bulk();
    if (!strcmp(arguments[1], "die")) die();
    if (!strcmp(arguments[1], "fail")) fail();
    if (!strcmp(arguments[1], "call")) call();
    if (!strcmp(arguments[1], "serve")) serve();
    finish();
    return 0;
}
