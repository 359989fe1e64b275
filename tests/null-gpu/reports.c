// The driver's stream of page faults and migrations. Nothing here causes any: a test makes them up.
#include "null_gpu.h"

#include <errno.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int first_gpu_stream = -1;

int open_reports(struct kfd_ioctl_smi_events_args *a) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return errno;
    a->anon_fd = ends[0];
    if (a->gpuid == FIRST_GPU_ID) first_gpu_stream = ends[1];
    return 0;
}

// Returns once the line has been read, and so once all before it have been handled.
void null_gpu_report(const char *line) {
    int unread = first_gpu_stream >= 0 && write(first_gpu_stream, line, strlen(line)) > 0;
    while (unread && ioctl(first_gpu_stream, SIOCOUTQ, &unread) == 0) usleep(100);
}
