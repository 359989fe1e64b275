// Preloaded, it gives roctape's writer thread a bad disk once the file has BAD_DISK_AFTER bytes.
// BAD_DISK is "full", "stalled" (for good), or "hiccup" (one failure, then it is well again).
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    static int failures;
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    off64_t room = atol(getenv("BAD_DISK_AFTER")) - offset;
    const char *fault = getenv("BAD_DISK");
    if (!strcmp(thread, "roctape-writer") && (off64_t)count > room) {
        if (room > 0) return syscall(SYS_pwrite64, descriptor, bytes, room, offset);
        while (!strcmp(fault, "stalled")) pause();
        if (!strcmp(fault, "full") || !failures++) return errno = ENOSPC, -1;
    }
    return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}
