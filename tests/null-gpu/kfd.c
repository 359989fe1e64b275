// The ioctls of /dev/kfd.
#include "null_gpu.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

char opened_as[4096];

static int kfd_ioctl(unsigned long request, void *arg) {
    enum { RUNTIME_ENABLE = 0x25, PC_SAMPLE = 0x85 };
    switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)arg =
            (struct kfd_ioctl_get_version_args){1, atoi(getenv("NULL_GPU_KFD_MINOR") ?: "16")};
        return 0;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): {
        struct kfd_ioctl_get_process_apertures_new_args *a = arg;
        struct kfd_process_device_apertures *out = (void *)a->kfd_process_device_apertures_ptr;
        a->num_of_nodes = atoi(getenv("NULL_GPU_COUNT") ?: "1");
        for (uint32_t i = 0; out && i < a->num_of_nodes; i++)
            out[i] = (struct kfd_process_device_apertures){
                1ull << 48, (1ull << 48) + 0xffffffff, 2ull << 48,       (2ull << 48) + 0xffffffff,
                0x10000,    (1ull << 47) - 1,          FIRST_GPU_ID + i, 0};
        return 0;
    }
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): {
        struct kfd_ioctl_get_clock_counters_args *a = arg;
        a->gpu_clock_counter = a->cpu_clock_counter = a->system_clock_counter = now_ns();
        a->system_clock_freq = 1000000000;
        return 0;
    }
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): allocate(arg); return 0;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
        struct kfd_ioctl_map_memory_to_gpu_args *a = arg;
        map_allocation((void *)a->handle);
        a->n_success = a->n_devices;
        return 0;
    }
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU): release(*(void **)arg); return 0;
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER): set_trap_handler(arg); return 0;
    case _IOC_NR(AMDKFD_IOC_SMI_EVENTS): return open_reports(arg);
    case PC_SAMPLE: return control_sampling(arg);
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
        ((struct kfd_ioctl_get_available_memory_args *)arg)->available = 16ull << 30;
        return 0;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        ((struct kfd_ioctl_set_xnack_mode_args *)arg)->xnack_enabled = 0;
        return 0;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): return create_event(arg);
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): return wait_events(arg);
    case _IOC_NR(AMDKFD_IOC_SET_EVENT): set_event(*(uint32_t *)arg); return 0;
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT): clear_event(*(uint32_t *)arg, 1); return 0;
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT): clear_event(*(uint32_t *)arg, 0); return 0;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): return create_queue(arg);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): destroy_queue(*(uint32_t *)arg); return 0;
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case RUNTIME_ENABLE:
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE): return 0;
    }
    if (getenv("NULL_GPU_DEBUG"))
        fprintf(stderr, "null-gpu: unsupported ioctl 0x%02lx\n", _IOC_NR(request));
    return ENOTTY;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list args;
    va_start(args, request);
    void *arg = va_arg(args, void *);
    va_end(args);
    int device = (unsigned)fd < sizeof opened_as ? opened_as[fd] : 0;
    if (!device || (int)_IOC_TYPE(request) != device) return NEXT(ioctl)(fd, request, arg);
    int error = device == KFD ? kfd_ioctl(request, arg) : drm_ioctl(request, arg);
    if (error) errno = error;
    return error ? -1 : 0;
}
