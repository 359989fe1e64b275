// The little of libdrm that the HSA runtime asks for.
#include "null_gpu.h"

#include <fcntl.h>
#include <libdrm/amdgpu.h>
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
