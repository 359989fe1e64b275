// Device and pinned memory. Both are plain mappings, which cost nothing until they are touched.
#include "runtime.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HSA_INVALID_ALLOCATION = 0x1003, HSA_OUT_OF_RESOURCES = 0x1008 };
enum { DRIVER_CALL_US = 150 }; // About what a real driver takes to map or unmap memory.

struct allocation {
    char *address;
    size_t bytes;
    uint32_t node;
    LIST_ENTRY(allocation) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, allocation) allocations;
static _Atomic size_t used_bytes[1 + MAX_GPUS];

// Needs the lock.
static struct allocation *containing(const void *address) {
    struct allocation *allocation;
    LIST_FOREACH (allocation, &allocations, link)
        if ((uintptr_t)address - (uintptr_t)allocation->address < allocation->bytes) break;
    return allocation;
}

struct placement placement_of(const void *address) {
    pthread_mutex_lock(&lock);
    const struct allocation *allocation = containing(address);
    struct placement placement = {allocation ? allocation->node : CPU_NODE, !allocation};
    pthread_mutex_unlock(&lock);
    return placement;
}

static void remember(void *address, size_t bytes, uint32_t node) {
    struct allocation *allocation = zeroed(sizeof *allocation);
    *allocation = (struct allocation){.address = address, .bytes = bytes, .node = node};
    used_bytes[node] += bytes;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&allocations, allocation, link);
    pthread_mutex_unlock(&lock);
}

static size_t free_bytes(uint32_t node) {
    size_t used = used_bytes[node];
    return used < GPU_MEMORY_BYTES ? GPU_MEMORY_BYTES - used : 0;
}

int do_hsa_amd_memory_pool_allocate(uint64_t node, size_t bytes, uint32_t flags, void **address) {
    (void)flags;
    if (bytes > free_bytes(node)) return HSA_OUT_OF_RESOURCES;
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return HSA_OUT_OF_RESOURCES;
    usleep(DRIVER_CALL_US);
    remember(mapped, bytes, node);
    *address = mapped;
    return 0;
}

int do_hsa_amd_memory_pool_free(void *address) {
    pthread_mutex_lock(&lock);
    struct allocation *allocation = containing(address);
    bool found = allocation && allocation->address == address;
    if (found) LIST_REMOVE(allocation, link);
    pthread_mutex_unlock(&lock);
    if (!found) return HSA_INVALID_ALLOCATION;
    usleep(DRIVER_CALL_US);
    munmap(address, allocation->bytes);
    used_bytes[allocation->node] -= allocation->bytes;
    free(allocation);
    return 0;
}

// A program's __device__ variable is its own memory, counted as the first GPU's.
void do___hipRegisterVar(void **module, void *variable, char *host_name, char *device_name,
                         int external, size_t bytes, int constant, int global) {
    (void)module, (void)host_name, (void)device_name, (void)external, (void)constant, (void)global;
    remember(variable, bytes, 1);
}

static hipError_t allocate(uint32_t node, void **address, size_t bytes) {
    if (!address) return hipErrorInvalidValue;
    *address = NULL;
    if (!bytes) return hipSuccess;
    if (bytes > GPU_MEMORY_BYTES) return hipErrorOutOfMemory;
    return hsa.amd->hsa_amd_memory_pool_allocate(node, bytes, 0, address) ? hipErrorOutOfMemory
                                                                          : hipSuccess;
}

hipError_t do_hipMalloc(void **address, size_t bytes) {
    return allocate(current_gpu()->node, address, bytes);
}

hipError_t do_hipHostMalloc(void **address, size_t bytes, unsigned flags) {
    (void)flags;
    current_gpu(); // Starts the runtime.
    return allocate(CPU_NODE, address, bytes);
}

// A free waits for the whole device.
hipError_t do_hipFree(void *address) {
    do_hipDeviceSynchronize();
    if (!address) return hipSuccess;
    if (placement_of(address).pageable) return hipErrorInvalidValue;
    return hsa.amd->hsa_amd_memory_pool_free(address) ? hipErrorInvalidValue : hipSuccess;
}

hipError_t do_hipHostFree(void *address) { return do_hipFree(address); }
