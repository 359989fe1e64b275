// What the files of the stand-in's HIP share. Only exports.c is visible to a program.
//
// The device runs no code, so the start and end of each piece of work are known when it is
// enqueued. Streams, events and queues are therefore just times, and waiting is waiting for one.
#pragma once
#define _GNU_SOURCE
#include <standin/machine.h>
#include <standin/tables.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { QUEUES_PER_GPU = 4 };

// A hardware queue or a copy engine: it does one thing at a time.
struct engine {
    _Atomic uint64_t id; // Queues only: from 1, and 0 until it is first needed.
    uint64_t free_at_ns;
    uint32_t scratch_bytes; // Per work-item: the most that a kernel here has needed.
};

struct ihipStream_t {
    struct gpu *gpu;
    int queue;
    bool blocking; // Ordered with the null stream.
    uint64_t done_at_ns;
    struct ihipGraph *capture;
};

struct gpu {
    uint32_t node;
    atomic_int streams_made;
    struct engine queues[QUEUES_PER_GPU], to_device, from_device;
    struct ihipStream_t null_stream;
    uint64_t blocking_done_at_ns, done_at_ns;
};

struct ihipModuleSymbol_t {
    struct ihipModule_t *module;
    size_t index;
    const void *host_function;
};

// Something for a stream to do. A command owns nothing, so a graph can keep and replay it.
struct command {
    enum { KERNEL, COPY, HOST_FUNCTION } type;
    hipStream_t stream;
    uint64_t start_ns, end_ns;
    void *token; // The SDK's, until completion.

    struct dispatch dispatch;
    int queue; // Within the GPU: the stream's own, except in a graph.
    bool unreported;

    // A copy, and the kernels that copy or fill, change memory when they end.
    void *dst;
    const void *src; // Null for a fill.
    int fill;
    size_t bytes;
    uint32_t dst_node, src_node;

    hipHostFn_t function;
    void *function_data;

    TAILQ_ENTRY(command) link;
};
TAILQ_HEAD(commands, command);

static inline uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

#pragma GCC visibility push(hidden)

HIP_RUNTIME_CALLS(STANDIN_DECLARE_BODY)
HIP_COMPILER_CALLS(STANDIN_DECLARE_BODY)
HSA_CORE_CALLS(STANDIN_DECLARE_BODY)
HSA_AMD_CALLS(STANDIN_DECLARE_BODY)

// devices.c
extern struct hsa_table hsa;
struct gpu *current_gpu(void);
void start_thread(void *(*run)(void *), const char *name);

// timeline.c. Its lock guards the times in every stream, event, engine and GPU.
extern pthread_mutex_t timeline_lock;
void start_timeline(void);
void schedule(struct command *owned);
void wait_until(uint64_t time_ns);
bool has_passed(uint64_t time_ns);

// submit.c
void start_dispatcher(void);
void submit(const struct command *);
void drain_dispatcher(void);

// streams.c
struct engine *open_queue(struct gpu *, int index);
hipStream_t resolve_stream(hipStream_t);
hipStream_t per_thread_if_null(hipStream_t);
uint64_t stream_ready_at(hipStream_t);
void advance_stream(hipStream_t, uint64_t time_ns);
uint64_t read_time(const uint64_t *time_ns);

// graphs.c
void capture(hipGraph_t, const struct command *);

// modules.c
struct dispatch dispatch_of(hipFunction_t, const struct gpu *);
hipFunction_t copy_kernel(void);
hipFunction_t fill_kernel(void);

// memory.c
struct placement {
    uint32_t node;
    bool pageable;
};
struct placement placement_of(const void *address);

#pragma GCC visibility pop
