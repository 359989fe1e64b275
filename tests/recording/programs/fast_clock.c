// Preloaded, it sets the wall clock 250 ms ahead.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = syscall(SYS_clock_gettime, clock, time);
    if (status == 0 && clock == CLOCK_REALTIME) {
        time->tv_nsec += 250000000;
        time->tv_sec += time->tv_nsec / 1000000000, time->tv_nsec %= 1000000000;
    }
    return status;
}
