// librocprofiler-sdk-rocattach: what an attaching command loads.
#define _GNU_SOURCE
#include <standin/attach.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int request(int pid, const char *packet, size_t size) {
    struct sockaddr_un address;
    socklen_t length = attach_address(pid, &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    char status = 1;
    if (connect(connection, (struct sockaddr *)&address, length) != 0 ||
        send(connection, packet, size, MSG_NOSIGNAL) < 0 || recv(connection, &status, 1, 0) != 1)
        status = 1;
    close(connection);
    return status;
}

int rocattach_attach(int pid) {
    char *packet;
    size_t size;
    FILE *out = open_memstream(&packet, &size);
    const char *tool = getenv("ROCPROF_ATTACH_TOOL_LIBRARY") ?: "librocprofiler-sdk-tool.so";
    fprintf(out, "attach%c%s%c", 0, tool, 0);
    // As in the real one, no other variable reaches the process.
    for (char **variable = environ; *variable; variable++)
        if (!strncmp(*variable, "ROCP", 4)) fprintf(out, "%s%c", *variable, 0);
    fclose(out);
    int status = size <= MAX_ATTACH_PACKET ? request(pid, packet, size) : 1;
    free(packet);
    return status;
}

int rocattach_detach(int pid) { return request(pid, "detach", sizeof "detach"); }
