// witness FILE DELAY_MS END [PROGRAM...]: works on two threads until it dies, and keeps its own
// account of that work in FILE, a `struct account`.
// Step N of a thread is a range named N around a launch of N % 64 + 1 blocks and a synchronisation.
// END comes DELAY_MS after both threads' first step: a signal's number, segv, abort, _exit, exec
// (of PROGRAM), or wait, which prints a line and leaves the killing to others.
#include "../../../samples/scenarios/scenario.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_STEPS = 1 << 15, BURST = 8 };

struct progress {
    uint64_t thread, steps, ended_ns[MAX_STEPS];
};

struct account {
    uint64_t dying_ns;
    struct progress threads[2];
};

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void *work(void *argument) {
    struct progress *progress = (struct progress *)argument;
    hipStream_t own;
    progress->thread = syscall(SYS_gettid);
    CHECK(hipStreamCreate(&own));
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        char name[16];
        snprintf(name, sizeof name, "%u", step);
        roctxRangePushA(name);
        CHECK(launch(SCALE, step % 64 + 1, 1, data, own));
        CHECK(hipStreamSynchronize(own));
        roctxRangePop();
        progress->ended_ns[step] = now_ns();
        __atomic_store_n(&progress->steps, step + 1, __ATOMIC_RELEASE);
        if (step % BURST == BURST - 1) usleep(4000);
    }
    return NULL;
}

int main(int count, char **arguments) {
    EXPECT(count >= 4);
    const struct rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    // A shell starts its background jobs with interrupts ignored.
    if (!getenv("WITNESS_IGNORES_INTERRUPT"))
        signal(SIGINT, SIG_DFL);
    else
        signal(SIGINT, SIG_IGN);
    int file = open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(file >= 0 && ftruncate(file, sizeof(struct account)) == 0);
    struct account *account =
        (struct account *)mmap(NULL, sizeof *account, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    EXPECT(account != MAP_FAILED);

    set_up();
    for (int i = 0; i < 2; i++) start_thread(work, &account->threads[i]);
    for (int i = 0; i < 2; i++)
        while (!__atomic_load_n(&account->threads[i].steps, __ATOMIC_ACQUIRE)) usleep(100);
    usleep(atoi(arguments[2]) * 1000);

    const char *end = arguments[3];
    if (!strcmp(end, "wait")) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        sleep(120);
        _exit(1);
    }
    account->dying_ns = now_ns();
    if (!strcmp(end, "segv")) *(volatile int *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file, 0) = 0;
    if (!strcmp(end, "abort")) abort();
    if (!strcmp(end, "_exit")) _exit(9);
    if (!strcmp(end, "exec")) execvp(arguments[4], arguments + 4);
    EXPECT(atoi(end) > 0);
    kill(getpid(), atoi(end));
    for (;;) pause();
}
