// split [fork]: spends 0.8 s of CPU time in `heavy` and 0.2 s in `light`, while another thread
// sleeps in calls that any signal would end early. It prints how many did, and how long that thread
// slept.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static atomic_bool is_done;
static int interrupted;
static long slept_ns;

static long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long ns) {
    for (long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
         read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

APART static void heavy(void) { spin(160000000); }
APART static void light(void) { spin(40000000); }

APART static void work(void) {
    for (int round = 0; round < 5; round++) heavy(), light();
}

// It leaves return addresses on the stack, where `doze` will have its buffer.
APART static int litter(int depth) { return depth ? 1 + litter(depth - 1) * (getpid() > 0) : 0; }

// It finds its caller only by the frame pointer, which the kernel does not tell of a blocked
// thread.
APART __attribute__((optimize("no-omit-frame-pointer"))) static void doze(void) {
    volatile char never_set[1024];
    never_set[0] = 0;
    long began_ns = read_ns(CLOCK_MONOTONIC);
    interrupted += nanosleep(&(struct timespec){0, 30000000}, NULL) != 0;
    interrupted += poll(NULL, 0, 30) != 0;
    slept_ns += read_ns(CLOCK_MONOTONIC) - began_ns + never_set[0];
}

APART static void *sleeper(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    while (!is_done) litter(100), doze();
    return unused;
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1 && fork() != 0) return wait(NULL) < 0;
    pthread_t thread;
    pthread_create(&thread, NULL, sleeper, NULL);
    work();
    is_done = 1;
    pthread_join(thread, NULL);
    printf("%d %ld\n", interrupted, slept_ns);
    return 0;
}
