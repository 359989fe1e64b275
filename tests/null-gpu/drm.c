// The little of libdrm that the HSA runtime asks for, and the ioctls of a render node.
#include "null_gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int drmOpenRender(int minor) { return (void)minor, open("/dev/zero", O_RDWR | O_CLOEXEC); }
int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor,
                             amdgpu_device_handle *device) {
    *major = 3, *minor = 60, *device = (amdgpu_device_handle)(intptr_t)dup(fd);
    return 0;
}
int amdgpu_device_deinitialize(amdgpu_device_handle device) { return close((intptr_t)device); }
int amdgpu_device_get_fd(amdgpu_device_handle device) { return (intptr_t)device; }
const char *amdgpu_get_marketing_name(amdgpu_device_handle device) {
    return (void)device, "Null GPU (emulated)";
}
int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *info) {
    *info = (struct amdgpu_gpu_info){.family_id = 141, .gpu_counter_freq = 1000000};
    return (void)device, 0;
}

int drm_ioctl(unsigned long request, void *arg) {
    enum { PROFILER = DRM_COMMAND_BASE + 0x20 };
    if (getenv("NULL_GPU_DEBUG"))
        fprintf(stderr, "null-gpu: render node ioctl 0x%02lx\n", _IOC_NR(request));
    if (request == DRM_IOCTL_VERSION) {
        struct drm_version *version = arg;
        const char *name = getenv("NULL_GPU_DRM_DRIVER") ?: "amdgpu";
        if (version->name) strncpy(version->name, name, version->name_len);
        version->name_len = strlen(name);
        return 0;
    }
    struct {
        uint32_t operation, version;
    } *profiler = arg;
    unsigned major, minor;
    if (_IOC_NR(request) != PROFILER || _IOC_SIZE(request) < sizeof *profiler ||
        profiler->operation ||
        sscanf(getenv("NULL_GPU_PROFILER") ?: "", "%u.%u", &major, &minor) != 2)
        return EINVAL;
    profiler->version = major << 16 | minor;
    return 0;
}
