// Redirects the device files and the sysfs topology.
#include "null_gpu.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char device_at(const char *path) {
    if (!strcmp(path, "/dev/kfd")) return KFD;
    return strncmp(path, "/dev/dri/renderD", 16) ? 0 : RENDER_NODE;
}

static const char *redirect(const char *path) {
    static __thread char moved[4096];
    if (device_at(path)) return "/dev/zero";
    const char *rest = strstr(path, "/kfd/kfd/topology"), *root;
    if (!rest || strncmp(path, "/sys/", 5) || !(root = getenv("NULL_GPU_TOPOLOGY"))) return path;
    snprintf(moved, sizeof moved, "%s%s", root, rest + strlen("/kfd/kfd/topology"));
    return moved;
}

#define OPEN(name)                                                                                 \
    int name(const char *path, int flags, ...) {                                                   \
        va_list args;                                                                              \
        va_start(args, flags);                                                                     \
        int mode = va_arg(args, int);                                                              \
        va_end(args);                                                                              \
        int fd = NEXT(name)(redirect(path), flags, mode);                                          \
        if ((unsigned)fd < sizeof opened_as) opened_as[fd] = device_at(path);                      \
        return fd;                                                                                 \
    }
OPEN(open)
OPEN(open64)
FILE *fopen(const char *path, const char *mode) { return NEXT(fopen)(redirect(path), mode); }
FILE *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(redirect(path), mode); }
DIR *opendir(const char *path) { return NEXT(opendir)(redirect(path)); }
int access(const char *path, int mode) { return NEXT(access)(redirect(path), mode); }
int stat(const char *path, struct stat *out) { return NEXT(stat)(redirect(path), out); }
int lstat(const char *path, struct stat *out) { return NEXT(lstat)(redirect(path), out); }
