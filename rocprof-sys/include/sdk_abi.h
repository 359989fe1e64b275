// The part of rocprofiler-sdk's ABI that roctape uses, for SDK 0.4 to 1.x on 64-bit Linux.
// A struct that starts with `size` grows at its end, and is declared only as far as we read it.
#include <stddef.h>
#include <stdint.h>

typedef uint32_t Status;

enum {
    PHASE_NONE = 0,
    PHASE_ENTER = 1, // For code objects: load.
    PHASE_EXIT = 2,  // For code objects: unload.

    DISPATCH_ENQUEUE = 1,
    DISPATCH_COMPLETE = 2,

    CODE_OBJECT_LOAD = 1,
    CODE_OBJECT_KERNEL_SYMBOL = 2,

    COPY_HOST_TO_HOST = 1,
    COPY_HOST_TO_DEVICE = 2,
    COPY_DEVICE_TO_HOST = 3,
    COPY_DEVICE_TO_DEVICE = 4,

    MEMORY_ALLOCATE = 1,
    MEMORY_VMEM_ALLOCATE = 2,
    MEMORY_FREE = 3,
    MEMORY_VMEM_FREE = 4,

    SCRATCH_ALLOCATE = 1,
    SCRATCH_FREE = 2,
    SCRATCH_RECLAIM = 3,

    // Operations of the marker core API, which are also the slots of its table.
    MARKER_MARK = 0,
    MARKER_PUSH = 1,
    MARKER_POP = 2,
    MARKER_START = 3,
    MARKER_STOP = 4,

    MARKER_PAUSE = 0,
    MARKER_RESUME = 1,

    MARKER_NAME_THREAD = 0,
    MARKER_NAME_HIP_DEVICE = 2,
    MARKER_NAME_HIP_STREAM = 3,

    TABLE_HSA = 1,
    TABLE_HIP_RUNTIME = 2,
    TABLE_HIP_COMPILER = 4,
    TABLE_MARKER_CORE = 8,
    TABLE_RCCL = 64,
    TABLE_ROCDECODE = 128,
    TABLE_ROCJPEG = 256,

    // Slots of RCCL's table.
    RCCL_COMM_COUNT = 27,
    RCCL_COMM_USER_RANK = 29,

    AGENT_CPU = 1,
    AGENT_GPU = 2,
    AGENT_INFO_VERSION_0 = 1,

    // An API payload ends with the union of return values, after a union of arguments that grows.
    HIP_RETURN_BYTES = 24,
    HSA_RETURN_BYTES = 8,
    LIBRARY_RETURN_BYTES = 8,
};

typedef struct {
    const char *name;
    uint32_t handle;
} ClientId0;

typedef struct {
    size_t size;
    const char *name;
    uint32_t handle;
} ClientId1;

typedef struct {
    size_t size;
    int (*initialize)(void *client_finalize, void *tool_data);
    void (*finalize)(void *tool_data);
    void *tool_data;
} ConfigureResult;

// Callbacks get their record by value, so each layout needs an entry point of its own.
typedef struct {
    uint64_t context, thread, correlation[2];
    uint32_t kind, operation, phase;
    const void *payload;
} CallbackRecord0;

typedef struct {
    uint64_t context, thread, correlation[3];
    uint32_t kind, operation, phase;
    const void *payload;
} CallbackRecord1;

typedef struct {
    uint64_t size, start_ns, end_ns;
    uint64_t info_size, agent, queue, kernel_id, dispatch_id;
    uint32_t private_segment_bytes, group_segment_bytes, workgroup[3], grid[3];
} DispatchData;

typedef struct {
    uint64_t size, start_ns, end_ns, destination_agent, source_agent, bytes;
} CopyData;

typedef struct {
    uint64_t size, start_ns, end_ns, agent, address, bytes;
} AllocationData;

typedef struct {
    uint64_t size, agent, queue;
    uint32_t flags, args_kind;
    uint64_t dispatch_id, bytes; // bytes: only when an allocation ends.
} ScratchData;

typedef struct {
    uint64_t size, code_object_id, agent, hsa_agent;
    const char *uri;
    uint64_t load_address, load_bytes;
} CodeObjectData;

typedef struct {
    uint64_t size, kernel_id, code_object_id;
    const char *name;
    uint64_t kernel_object;
    uint32_t kernarg_bytes, kernarg_alignment, group_segment_bytes, private_segment_bytes;
    uint32_t sgprs, vgprs, agprs;
} KernelSymbolData;

typedef struct {
    uint64_t size, args[2], result;
} MarkerData;

typedef struct {
    uint64_t size, handle;
    uint32_t kind, unread_0[7];
    uint32_t waves_per_simd, lds_kib, unread_1[2], wave_size, unread_2, compute_units, unread_3[4];
    uint32_t simds_per_unit, unread_4[3], pci_location, pci_domain, unread_5[5];
    uint32_t cpu_clock_mhz, gpu_clock_mhz;
    uint64_t unread_6[13];
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id, logical_node_id, index_in_kind, unread_7;
} Agent;

// Dispatch counters, since 0.5. Both callbacks get this by value, so it has its whole size.
typedef struct {
    uint64_t size, correlation[2], start_ns, end_ns;
    uint64_t info_size, agent, queue, kernel_id, dispatch_id;
    uint32_t private_segment_bytes, group_segment_bytes, workgroup[3], grid[3];
    uint64_t reserved[7];
} CountedDispatch;

typedef struct {
    uint64_t instance;
    double value;
    uint64_t dispatch_id, user_data, agent;
} CounterRecord;

enum { COUNTER_INFO_VERSION_0 = 1, COUNTER_IS_CONSTANT = 1, REQUEST_KERNEL_DISPATCH = 11 };

typedef struct {
    uint64_t id;
    const char *name, *description, *block, *expression;
    uint8_t flags;
} CounterInfo;

typedef Status (*CountersCallback)(uint64_t agent, const uint64_t *ids, size_t count, void *data);
typedef void (*ChooseCounters)(CountedDispatch dispatch, uint64_t *set, uint64_t *user_data,
                               void *data);
typedef void (*ReceiveCounters)(CountedDispatch dispatch, const CounterRecord *records,
                                size_t count, uint64_t user_data, void *data);
typedef int (*CorrelationRequest)(uint64_t thread, uint64_t context, uint32_t kind,
                                  uint32_t operation, uint64_t correlation, uint64_t *external,
                                  void *data);

// Named as in `Functions`. Before 1.0, a counter config is a profile config.
typedef struct {
    Status (*iterate_agent_supported_counters)(uint64_t agent, CountersCallback callback,
                                               void *data);
    Status (*query_counter_info)(uint64_t id, uint32_t version, CounterInfo *info);
    Status (*query_record_counter_id)(uint64_t instance, uint64_t *id);
    Status (*create_counter_config)(uint64_t agent, const uint64_t *ids, size_t count,
                                    uint64_t *set);
    Status (*destroy_counter_config)(uint64_t set);
    Status (*configure_callback_dispatch_counting_service)(uint64_t context, ChooseCounters choose,
                                                           void *choose_data,
                                                           ReceiveCounters receive,
                                                           void *receive_data);
    Status (*configure_external_correlation_id_request_service)(uint64_t context,
                                                                const uint32_t *kinds, size_t count,
                                                                CorrelationRequest request,
                                                                void *data);
} CounterFunctions;

typedef int (*OperationCallback)(uint32_t kind, uint32_t operation, void *data);
typedef int (*ArgumentCallback)(uint32_t kind, uint32_t operation, uint32_t position,
                                const void *address, int32_t indirections, const char *type_name,
                                const char *name, const char *value, int32_t dereferences,
                                void *data);
typedef Status (*AgentsCallback)(uint32_t version, const Agent **agents, size_t count, void *data);
typedef void (*TableCallback)(uint32_t table, uint64_t library_version, uint64_t instance,
                              void **tables, uint64_t count, void *data);

enum {
    BUFFER_LOSSLESS = 2,
    CATEGORY_PC_SAMPLING = 2,

    SAMPLING_STOCHASTIC = 1,
    SAMPLING_HOST_TRAP = 2,
    SAMPLING_UNIT_CYCLES = 2,
    SAMPLING_UNIT_TIME = 3,
    SAMPLING_POWERS_OF_TWO = 1,

    // Kinds of record since 1.0. In 0.6 each is one less, and there is no invalid sample.
    SAMPLE_INVALID = 1,
    SAMPLE_HOST_TRAP = 2,
    SAMPLE_STOCHASTIC = 3,
};

typedef struct {
    uint32_t category, kind;
    const void *payload;
} RecordHeader;

typedef struct {
    uint64_t size;
    uint32_t method, unit;
    uint64_t min_interval, max_interval, flags;
} SamplingConfiguration;

typedef struct {
    uint64_t size, hardware_id, code_object_id, offset, exec_mask, time_ns, dispatch_id;
} HostTrapSample;

typedef struct {
    uint64_t size;
    uint8_t flags, wave_in_group;
    uint8_t issue; // Bit 0: whether the wave issued. Bits 1 to 5: the instruction's type.
    uint64_t hardware_id, code_object_id, offset, exec_mask;
    uint32_t workgroup[3], waves;
    uint64_t time_ns, dispatch_id, correlation[2];
    uint32_t snapshot, memory_counters; // snapshot's bits 0 to 3: why the wave did not issue.
} StochasticSample;

// The driver's report of a page fault or a migration. What `words` mean depends on version and
// kind.
typedef struct {
    uint64_t size;
    uint32_t kind, operation;
    uint64_t time_ns;
    uint32_t pid, dropped;
    uint64_t words[7];
} PagingRecord;

typedef void (*BufferCallback)(uint64_t context, uint64_t buffer, const RecordHeader **headers,
                               size_t count, void *data, uint64_t dropped);
typedef Status (*SamplingConfigurationsCallback)(const SamplingConfiguration *configurations,
                                                 size_t count, void *data);

// Each member is the function of that name with the prefix `rocprofiler_`.
typedef struct {
    Status (*create_context)(uint64_t *context);
    Status (*start_context)(uint64_t context);
    Status (*stop_context)(uint64_t context);
    Status (*configure_callback_tracing_service)(uint64_t context, uint32_t kind,
                                                 const uint32_t *operations, size_t count,
                                                 const void *callback, void *data);
    Status (*at_intercept_table_registration)(TableCallback callback, int tables, void *data);
    Status (*query_callback_tracing_kind_name)(uint32_t kind, const char **name, uint64_t *len);
    Status (*iterate_callback_tracing_kind_operations)(uint32_t kind, OperationCallback callback,
                                                       void *data);
    Status (*query_callback_tracing_kind_operation_name)(uint32_t kind, uint32_t operation,
                                                         const char **name, uint64_t *len);
    Status (*query_available_agents)(uint32_t version, AgentsCallback callback, size_t agent_size,
                                     void *data);
    const char *(*get_status_name)(Status status);
    Status (*create_buffer)(uint64_t context, size_t bytes, size_t watermark, uint32_t policy,
                            BufferCallback callback, void *data, uint64_t *buffer);
    Status (*flush_buffer)(uint64_t buffer);
    Status (*query_buffer_tracing_kind_name)(uint32_t kind, const char **name, uint64_t *len);
    Status (*configure_buffer_tracing_service)(uint64_t context, uint32_t kind,
                                               const uint32_t *operations, size_t count,
                                               uint64_t buffer);
    Status (*query_pc_sampling_agent_configurations)(uint64_t agent,
                                                     SamplingConfigurationsCallback callback,
                                                     void *data);
    Status (*configure_pc_sampling_service)(uint64_t context, uint64_t agent, uint32_t method,
                                            uint32_t unit, uint64_t interval, uint64_t buffer,
                                            int flags);
} Functions;

// rocprofiler_iterate_callback_tracing_kind_operation_args, in both layouts.
typedef Status (*IterateArguments0)(CallbackRecord0 record, ArgumentCallback callback,
                                    int32_t max_dereferences, void *data);
typedef Status (*IterateArguments1)(CallbackRecord1 record, ArgumentCallback callback,
                                    int32_t max_dereferences, void *data);
