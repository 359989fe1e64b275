// A GPU that runs no code: an LD_PRELOAD stand-in for the amdkfd kernel driver.
// The real ROCm user-space stack runs unchanged on top of it. See README.md.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define WIDE(i) (word[i] | (uint64_t)word[i + 1] << 32)

enum { MAX_EVENTS = 4096, MAX_QUEUES = 128, MAX_GPUS = 16, FIRST_GPU_ID = 1001 };

static inline uint64_t now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_BOOTTIME, &t);
    return t.tv_sec * 1000000000ull + t.tv_nsec;
}

struct signal {
    int64_t kind, value;
    uint64_t mailbox;
    uint32_t event_id, pad;
    uint64_t start, end;
};

struct packet {
    uint16_t header, format;
    union __attribute__((packed)) {
        struct __attribute__((packed)) {
            uint16_t workgroup[4];
            uint32_t grid[3], scratch, lds;
            uint64_t code, args, pad;
        } dispatch;
        struct __attribute__((packed)) {
            uint32_t pad;
            struct signal *on[6];
        } barrier;
        struct __attribute__((packed)) {
            uint32_t jump;
            uint32_t *commands;
            uint32_t words;
        } pm4;
        struct __attribute__((packed)) {
            uint32_t pad;
            struct signal *on;
            int64_t value, mask;
            uint32_t test;
        } compare;
    };
    struct signal *done;
};
_Static_assert(sizeof(struct packet) == 64, "AQL packets are 64 bytes");

enum { VENDOR = 0, INVALID = 1, DISPATCH = 2, BARRIER_AND = 3, BARRIER_OR = 5 };
enum { VENDOR_PM4 = 1, VENDOR_BARRIER_VALUE = 2 };

struct queue {
    struct packet *ring;
    uint64_t slots, *read, *write, started;
    uint32_t gpu, is_dma;
};

struct sampling_mode {
    uint64_t interval, min, max, flags;
    uint32_t method, unit;
};
struct sampling_request {
    struct sampling_mode *modes;
    uint32_t count, op, gpu_id, trace_id, flags, version;
};

static inline uint64_t duration_ns(const struct packet *p) {
    return (uint64_t)p->dispatch.grid[0] * p->dispatch.grid[1] * p->dispatch.grid[2];
}

// Only the functions that stand in for libc and libdrm are exported.
#pragma GCC visibility push(hidden)

// events.c
void set_event(uint32_t id);
void clear_event(uint32_t id, int keep);
int create_event(struct kfd_ioctl_create_event_args *a);
int wait_events(struct kfd_ioctl_wait_events_args *a);

// memory.c
struct allocation;
void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *a);
void map_allocation(const struct allocation *mapped);
void release(struct allocation *freed);
void *on_host(uint64_t address);

// queues.c
extern struct queue queues[MAX_QUEUES];
extern pthread_mutex_t queue_lock;
int create_queue(struct kfd_ioctl_create_queue_args *a);
void destroy_queue(uint32_t id);
void complete(struct signal *signal);

// sampling.c
void set_trap_handler(const struct kfd_ioctl_set_trap_handler_args *a);
int has_trap_handler(uint32_t gpu);
int control_sampling(struct sampling_request *a);
int waits_for_room(const struct queue *q, const struct packet *p);
void sample_kernel(const struct queue *q, uint64_t index, const struct packet *p);
void run_pm4(const uint32_t *word, uint32_t words);

// drm.c
int drm_ioctl(unsigned long request, void *arg);

// reports.c
int open_reports(struct kfd_ioctl_smi_events_args *a);

// kfd.c: by file descriptor, the device that it was opened as, which is the type of its ioctls.
enum { KFD = 'K', RENDER_NODE = 'd' };
extern char opened_as[4096];

#pragma GCC visibility pop
