// The simulated machine's clock, devices and faults, which all of the stand-in's libraries share.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_GPUS = 16, CPU_NODE = 0 };
#define GPU_MEMORY_BYTES (16ull << 30)

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static inline int gpu_count(void) {
    int count = atoi(getenv("NULL_GPU_COUNT") ?: "1");
    return count < 1 ? 1 : count > MAX_GPUS ? MAX_GPUS : count;
}

static inline bool is_unsupported_gpu(void) { return getenv("NULL_GPU_UNSUPPORTED"); }

static inline int kfd_minor_version(void) { return atoi(getenv("NULL_GPU_KFD_MINOR") ?: "16"); }

// Whether the comma-separated STANDIN_FAULTS has an entry that reads `fault` and then `subject`.
static inline bool has_fault_for(const char *fault, const char *subject) {
    char list[1024], entry[128];
    snprintf(list, sizeof list, ",%s,", getenv("STANDIN_FAULTS") ?: "");
    snprintf(entry, sizeof entry, ",%s%s,", fault, subject);
    return strstr(list, entry) != NULL;
}

static inline bool has_fault(const char *fault) { return has_fault_for(fault, ""); }

// Ends the program where the real stack would, or where the stand-in cannot go on.
#define DIE(format, ...) (fprintf(stderr, "stand-in: " format "\n", ##__VA_ARGS__), abort())

static inline void *zeroed(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory) DIE("out of memory");
    return memory;
}
