// How the stand-in's attaching library reaches a process. The real one uses ptrace; this one sends
// a packet to a thread that waits there. The packet is texts, each with its null: the request, and
// for "attach" the tool's path and then NAME=VALUE for each variable. The reply is a byte of
// status.
#pragma once
#include <standin/tables.h>

#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_ATTACH_PACKET = 1 << 16 };

static inline socklen_t attach_address(int pid, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = sprintf(address->sun_path + 1, "roctape-standin-attach-%d", pid);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

// In rocprofiler-register. Both return 0 on success.
int rocprofiler_register_attach(const char *tool_path);
int rocprofiler_register_detach(void);
