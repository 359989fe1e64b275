// Has the driver report page faults and migrations of known sizes and times, and one in a pause.
// With the number that the SDK has for that event, it also says that it dropped 7.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../../../samples/sample.h"

#include <dlfcn.h>
#include <roctape.h>
#include <time.h>
#include <unistd.h>

enum { MIGRATE_START = 5, MIGRATE_END, FAULT_START, FAULT_END };

static void report(int event, long after_ns, const char *rest) {
    static struct timespec began;
    if (!began.tv_sec) clock_gettime(CLOCK_BOOTTIME, &began);
    char line[128];
    snprintf(line, sizeof line, "%x %ld -%d %s\n", event,
             began.tv_sec * 1000000000 + began.tv_nsec + after_ns, getpid(), rest);
    ((void (*)(const char *))dlsym(RTLD_DEFAULT, "null_gpu_report"))(line);
}

// An end without a start makes no row. Once it is read, the line before it has been handled.
static void settle(void) { report(FAULT_END, 0, "@1(3e9) U"); }

int main(int count, char **arguments) {
    CHECK(hipDeviceSynchronize());
    // The GPU, whose id is 3e9, writes to a page, and 512 pages move to it.
    report(FAULT_START, 0, "@7f000(3e9) W");
    report(MIGRATE_START, 100, "@7f000(200) 0->3e9 0:0 1");
    // Meanwhile it reads another where that lies.
    report(FAULT_START, 200, "@8f000(3e9) R");
    report(FAULT_END, 500, "@8f000(3e9) U");
    report(MIGRATE_END, 100100, "@7f000(200) 0->3e9 1 0");
    report(FAULT_END, 101000, "@7f000(3e9) M");
    // The CPU takes 16 back, and a prefetch of 256 fails.
    report(MIGRATE_START, 200000, "@7f000(10) 3e9->0 0:0 2");
    report(MIGRATE_END, 208000, "@7f000(10) 3e9->0 2 0");
    report(MIGRATE_START, 300000, "@9f000(100) 0->3e9 3e9:0 0");
    report(MIGRATE_END, 301000, "@9f000(100) 0->3e9 0 -12");
    settle();
    roctape_stop();
    report(MIGRATE_START, 400000, "@af000(1) 3e9->0 0:0 3");
    report(MIGRATE_END, 401000, "@af000(1) 3e9->0 3 0");
    settle();
    roctape_start();
    if (count > 1) report(atoi(arguments[1]), 500000, "7");
    settle();
    return 0;
}
