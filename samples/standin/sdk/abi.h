// The types that rocprofiler-sdk shares with a tool, in its 0.x and 1.x layouts.
#pragma once
#include <hip/hip_runtime.h>

// Numbered as since 0.5; `status_code` gives the running version's number.
#define STATUSES(STATUS)                                                                           \
    STATUS(SUCCESS, 0)                                                                             \
    STATUS(ERROR, 1)                                                                               \
    STATUS(ERROR_CONTEXT_NOT_FOUND, 2)                                                             \
    STATUS(ERROR_KIND_NOT_FOUND, 4)                                                                \
    STATUS(ERROR_OPERATION_NOT_FOUND, 5)                                                           \
    STATUS(ERROR_COUNTER_NOT_FOUND, 8)                                                             \
    STATUS(ERROR_CONTEXT_ID_NOT_ZERO, 13)                                                          \
    STATUS(ERROR_SERVICE_ALREADY_CONFIGURED, 15)                                                   \
    STATUS(ERROR_CONFIGURATION_LOCKED, 16)                                                         \
    STATUS(ERROR_NOT_IMPLEMENTED, 17)                                                              \
    STATUS(ERROR_INCOMPATIBLE_ABI, 18)                                                             \
    STATUS(ERROR_INVALID_ARGUMENT, 19)                                                             \
    STATUS(ERROR_INCOMPATIBLE_KERNEL, 28)                                                          \
    STATUS(ERROR_NOT_AVAILABLE, 37)                                                                \
    STATUS(ERROR_EXCEEDS_HW_LIMIT, 38)                                                             \
    STATUS(ERROR_AGENT_ARCH_NOT_SUPPORTED, 39)
#define STATUS_VALUE(name, value) STATUS_##name = value,
enum status { STATUSES(STATUS_VALUE) };

#define KINDS(KIND)                                                                                \
    KIND(NONE)                                                                                     \
    KIND(HSA_CORE_API)                                                                             \
    KIND(HSA_AMD_EXT_API)                                                                          \
    KIND(HSA_IMAGE_EXT_API)                                                                        \
    KIND(HSA_FINALIZE_EXT_API)                                                                     \
    KIND(HIP_RUNTIME_API)                                                                          \
    KIND(HIP_COMPILER_API)                                                                         \
    KIND(MARKER_CORE_API)                                                                          \
    KIND(MARKER_CONTROL_API)                                                                       \
    KIND(MARKER_NAME_API)                                                                          \
    KIND(CODE_OBJECT)                                                                              \
    KIND(SCRATCH_MEMORY)                                                                           \
    KIND(KERNEL_DISPATCH)                                                                          \
    KIND(MEMORY_COPY)                                                                              \
    KIND(RCCL_API)                                                                                 \
    KIND(OMPT)                                                                                     \
    KIND(MEMORY_ALLOCATION)                                                                        \
    KIND(RUNTIME_INITIALIZATION)                                                                   \
    KIND(ROCDECODE_API)                                                                            \
    KIND(ROCJPEG_API)                                                                              \
    KIND(HIP_STREAM)                                                                               \
    KIND(MARKER_CORE_RANGE_API)
#define KIND_VALUE(name) KIND_##name,
enum kind { KINDS(KIND_VALUE) KIND_COUNT };

enum phase { PHASE_NONE, PHASE_ENTER, PHASE_EXIT, PHASE_LOAD = 1, PHASE_UNLOAD = 2 };

enum { CODE_OBJECT_LOAD = 1, CODE_OBJECT_KERNEL_SYMBOL };
enum { DISPATCH_ENQUEUE = 1, DISPATCH_COMPLETE };
enum { COPY_HOST_TO_HOST = 1, COPY_HOST_TO_DEVICE, COPY_DEVICE_TO_HOST, COPY_DEVICE_TO_DEVICE };
enum { ALLOCATION_ALLOCATE = 1, ALLOCATION_FREE = 3 };
enum { SCRATCH_ALLOC = 1 };

enum table {
    TABLE_HSA = 1,
    TABLE_HIP_RUNTIME = 2,
    TABLE_HIP_COMPILER = 4,
    TABLE_MARKER_CORE = 8,
    TABLE_MARKER_CONTROL = 16,
    TABLE_MARKER_NAME = 32,
    TABLE_RCCL = 64,
    TABLE_ROCDECODE = 128,
    TABLE_ROCJPEG = 256,
};

struct client_id_v0 {
    const char *name;
    uint32_t handle;
};

struct client_id_v1 {
    size_t size;
    const char *name;
    uint32_t handle;
};

struct configure_result {
    size_t size;
    int (*initialize)(void *finalize_client, void *tool_data);
    void (*finalize)(void *tool_data);
    void *tool_data;
};

typedef struct configure_result *configure_fn(uint32_t version, const char *version_text,
                                              uint32_t priority, void *client_id);

struct attach_result {
    size_t size;
    int (*attach)(void *detach_client, uint64_t *contexts, uint64_t count, void *tool_data);
    void (*detach)(void *tool_data);
    void *tool_data;
};

typedef struct attach_result *configure_attach_fn(uint32_t version, const char *version_text,
                                                  uint32_t priority, void *client_id);

// A callback gets its record by value, so the two layouts are two function types.
struct record_v0 {
    uint64_t context, thread, correlation, external_correlation;
    int32_t kind, operation, phase;
    void *payload;
};

struct record_v1 {
    uint64_t context, thread, correlation, external_correlation, ancestor;
    int32_t kind, operation, phase;
    void *payload;
};

typedef void callback_v0_fn(struct record_v0, uint64_t *user_data, void *data);
typedef void callback_v1_fn(struct record_v1, uint64_t *user_data, void *data);
typedef void table_fn(enum table, uint64_t version, uint64_t instance, void **tables,
                      uint64_t count, void *data);
typedef int operation_fn(enum kind, int32_t operation, void *data);
typedef int argument_fn(enum kind, int32_t operation, uint32_t number, const void *address,
                        int32_t indirection, const char *type, const char *name, const char *text,
                        int32_t dereferenced, void *data);
typedef int agents_fn(int version, const void **agents, size_t count, void *data);

struct record_header {
    uint32_t category, kind;
    const void *payload;
};

struct sampling_configuration {
    uint64_t size;
    uint32_t method, unit;
    uint64_t min, max, flags;
};

typedef void buffer_fn(uint64_t context, uint64_t buffer, const struct record_header **headers,
                       size_t count, void *data, uint64_t dropped);
typedef int configurations_fn(const struct sampling_configuration *, size_t count, void *data);

struct code_object_payload {
    uint64_t size, code_object_id, agent, hsa_agent;
    const char *uri;
    uint64_t load_base, load_size;
    int64_t load_delta;
    int32_t storage_type;
    uint64_t memory_base, memory_size;
};

struct kernel_symbol_payload {
    uint64_t size, kernel_id, code_object_id;
    const char *name;
    uint64_t kernel_object;
    uint32_t kernarg_bytes, kernarg_alignment, lds_bytes, scratch_bytes, sgprs, vgprs, accum_vgprs;
    int64_t entry_offset; // This and what follows: since 0.6.
    uint64_t address;
};

struct dispatch_info {
    uint64_t size, agent, queue, kernel_id, dispatch_id;
    uint32_t scratch_bytes, lds_bytes;
    dim3 workgroup, grid;
    uint8_t reserved[56];
};

struct dispatch_payload {
    uint64_t size, start_ns, end_ns;
    struct dispatch_info info;
};

struct counted_dispatch {
    uint64_t size, correlation[2], start_ns, end_ns;
    struct dispatch_info info;
};

struct counter_record {
    uint64_t instance;
    double value;
    uint64_t dispatch_id, user_data, agent;
};

struct counter_info {
    uint64_t id;
    const char *name, *description, *block, *expression;
    uint8_t is_constant : 1, is_derived : 1;
};

typedef int counters_fn(uint64_t agent, const uint64_t *ids, size_t count, void *data);
typedef void choose_counters_fn(struct counted_dispatch, uint64_t *set, uint64_t *user_data,
                                void *data);
typedef void receive_counters_fn(struct counted_dispatch, const struct counter_record *,
                                 size_t count, uint64_t user_data, void *data);
typedef int request_fn(uint64_t thread, uint64_t context, uint32_t kind, uint32_t operation,
                       uint64_t correlation, uint64_t *external, void *data);

struct copy_payload {
    uint64_t size, start_ns, end_ns, dst_agent, src_agent, bytes;
    const void *dst, *src; // Since 1.0.
};

struct allocation_payload {
    uint64_t size, start_ns, end_ns, agent;
    const void *address;
    uint64_t bytes;
};

struct scratch_payload {
    uint64_t size, agent, queue;
    int32_t flags, event;
    uint64_t dispatch_id, bytes, slots;
};

struct agent {
    uint64_t size, id;
    uint32_t type, cpu_cores_count, simd_count, mem_banks_count, caches_count, io_links_count,
        cpu_core_id_base, simd_id_base, max_waves_per_simd, lds_size_in_kb, gds_size_in_kb, num_gws,
        wave_front_size, num_xcc, cu_count, array_count, num_shader_banks, simd_arrays_per_engine,
        cu_per_simd_array, simd_per_cu, max_slots_scratch_cu, gfx_target_version;
    uint16_t vendor_id, device_id;
    uint32_t location_id, domain, drm_render_minor, num_sdma_engines, num_sdma_xgmi_engines,
        num_sdma_queues_per_engine, num_cp_queues, max_engine_clk_ccompute, max_engine_clk_fcompute,
        sdma_fw_version, fw_version, capability, cu_per_engine, max_waves_per_cu, family_id,
        workgroup_max_size, grid_max_size;
    uint64_t local_mem_size, hive_id, gpu_id;
    dim3 workgroup_max_dim, grid_max_dim;
    const struct memory_bank *mem_banks;
    const void *caches, *io_links;
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id;
    int32_t logical_node_id, logical_node_type_id;
    uint32_t runtime_visibility;
    uint8_t uuid[16]; // Absent before 0.6, and half as long until 1.0.
};

struct memory_bank {
    uint32_t heap_type, flags, width, mem_clk_max;
    uint64_t size_in_bytes;
};

_Static_assert(sizeof(struct record_v0) == 56 && sizeof(struct record_v1) == 64, "record");
_Static_assert(sizeof(struct code_object_payload) == 88, "code object");
_Static_assert(sizeof(struct kernel_symbol_payload) == 88, "kernel symbol");
_Static_assert(sizeof(struct dispatch_payload) == 152, "dispatch");
_Static_assert(sizeof(struct copy_payload) == 64, "copy");
_Static_assert(sizeof(struct allocation_payload) == 48, "allocation");
_Static_assert(sizeof(struct scratch_payload) == 56, "scratch");
_Static_assert(sizeof(struct agent) == 312 && offsetof(struct agent, node_id) == 280, "agent");
