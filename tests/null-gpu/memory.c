// Memory: device addresses are host addresses, except for pinned user pages.
#include "null_gpu.h"

#include <stdlib.h>
#include <sys/mman.h>

static struct allocation {
    uint64_t address, bytes, host;
    int is_vram;
    struct allocation *next;
} *allocations;
static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;

void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *a) {
    struct allocation *made = malloc(sizeof *made);
    pthread_mutex_lock(&memory_lock);
    *made = (struct allocation){a->va_addr, a->size,
                                a->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? a->mmap_offset
                                                                           : a->va_addr,
                                a->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM, allocations};
    allocations = made;
    pthread_mutex_unlock(&memory_lock);
    a->handle = (uint64_t)made;
    a->mmap_offset = 0; // The device files are /dev/zero: every mapping is fresh memory.
}

void release(struct allocation *freed) {
    pthread_mutex_lock(&memory_lock);
    struct allocation **link = &allocations;
    while (*link != freed) link = &(*link)->next;
    *link = freed->next;
    pthread_mutex_unlock(&memory_lock);
    free(freed);
}

void *on_host(uint64_t address) {
    pthread_mutex_lock(&memory_lock);
    struct allocation *in = allocations;
    while (in && address - in->address >= in->bytes) in = in->next;
    if (in) address += in->host - in->address;
    pthread_mutex_unlock(&memory_lock);
    return (void *)address;
}

void map_allocation(const struct allocation *mapped) {
    if (mapped->is_vram) mprotect((void *)mapped->address, mapped->bytes, PROT_READ | PROT_WRITE);
}
