// What the stand-in's runtimes hand to its SDK, by way of rocprofiler-register.
#pragma once
#include <hip/hip_runtime.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <standin/hsa_calls.h>
#include <standin/image.h>
#include <standin/library_calls.h>

STANDIN_TABLE(hip_runtime_table, HIP_RUNTIME_CALLS);
STANDIN_TABLE(hip_compiler_table, HIP_COMPILER_CALLS);
STANDIN_TABLE(roctx_core_table, ROCTX_CORE_CALLS);
STANDIN_TABLE(roctx_control_table, ROCTX_CONTROL_CALLS);
STANDIN_TABLE(roctx_name_table, ROCTX_NAME_CALLS);
STANDIN_TABLE(hsa_core_table, HSA_CORE_CALLS);
STANDIN_TABLE(hsa_amd_table, HSA_AMD_CALLS);

// An image loaded on one GPU. It lives as long as the process.
struct executable {
    const struct standin_image *image;
    uint32_t node;
    uint64_t first_kernel_id; // Set by the SDK; the image's kernels count up from it.
    uint64_t code_object_id;  // Set by the SDK.
};

struct dispatch {
    const struct executable *executable;
    size_t kernel; // Index into the image.
    uint64_t queue_id;
    uint32_t lds_bytes;
    dim3 workgroup, grid; // The grid is in work-items.
};

// The real SDK learns these things by intercepting queues, signals and the loader.
struct device_observer {
    void (*loaded)(struct executable *);
    // These two return a token for `completed`, or null when nobody is listening.
    void *(*kernel_enqueued)(const struct dispatch *);
    void *(*copy_enqueued)(void *dst, uint32_t dst_node, const void *src, uint32_t src_node,
                           size_t bytes);
    void (*completed)(void *token, uint64_t start_ns, uint64_t end_ns);
    void (*scratch_allocated)(uint32_t node, uint64_t queue_id, size_t bytes);
};

struct hsa_table {
    uint64_t size;
    struct hsa_core_table *core;
    struct hsa_amd_table *amd;
    const struct device_observer *observer; // Set by the SDK.
};

// Gives the tables of a runtime, such as "hip" or "rccl", to the SDK, if a tool wants one.
void standin_register_tables(const char *runtime, uint64_t version, void **tables, uint64_t count);
