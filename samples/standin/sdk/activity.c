// Reports what the device does: kernels, copies, allocations and scratch.
#include "sdk.h"

#include <pthread.h>
#include <unistd.h>

// The faults that spoil kernels spoil those whose dispatch id is a multiple of this.
enum { FAULT_PERIOD = 10 };

// A kernel or a copy between its enqueue and its completion.
struct flight {
    struct event event;
    int direction;
    struct counting counting;
    const struct executable *executable;
    union {
        struct dispatch_payload dispatch;
        struct copy_payload copy;
    };
};

static atomic_long in_flight;
static struct hsa_amd_table originals;

// Work shares the correlation id of the traced call around it, and otherwise gets its own.
static bool begin_work(struct event *event, enum kind kind, int operation) {
    if (!begin_event(event, kind, operation)) return false;
    if (!event->correlation) event->correlation = new_correlation();
    return true;
}

static struct flight *take_off(enum kind kind, int operation) {
    struct event event;
    bool is_sampled = kind == KIND_KERNEL_DISPATCH && is_sampling_configured;
    if (!begin_work(&event, kind, operation) && !is_sampled) return NULL;
    struct flight *flight = zeroed(sizeof *flight);
    flight->event = event;
    in_flight++;
    return flight;
}

static void report_dispatch(struct flight *flight, int operation, enum phase phase) {
    size_t short_size = offsetof(struct dispatch_payload, info.workgroup);
    notify_sized(&flight->event, operation, phase, &flight->dispatch, short_size);
}

static void *kernel_enqueued(const struct dispatch *dispatch) {
    static _Atomic uint64_t last_dispatch_id;
    struct flight *flight = take_off(KIND_KERNEL_DISPATCH, ANY_OPERATION);
    if (!flight) return NULL;
    request_correlation();
    const struct executable *executable = flight->executable = dispatch->executable;
    flight->dispatch.size = sizeof flight->dispatch;
    flight->dispatch.info = (struct dispatch_info){
        .size = settings.short_records ? offsetof(struct dispatch_info, workgroup)
                                       : offsetof(struct dispatch_info, reserved),
        .agent = agent_id(executable->node),
        .queue = dispatch->queue_id,
        .kernel_id = executable->first_kernel_id + dispatch->kernel,
        .dispatch_id = ++last_dispatch_id,
        .scratch_bytes = executable->image->kernels[dispatch->kernel].scratch_bytes,
        .lds_bytes = dispatch->lds_bytes,
        .workgroup = dispatch->workgroup,
        .grid = dispatch->grid,
    };
    report_dispatch(flight, DISPATCH_ENQUEUE, PHASE_ENTER);
    flight->counting = begin_counting(&flight->dispatch.info);
    report_dispatch(flight, DISPATCH_ENQUEUE, PHASE_EXIT);
    return flight;
}

static void report_copy(struct flight *flight, enum phase phase) {
    notify_sized(&flight->event, flight->direction, phase, &flight->copy,
                 offsetof(struct copy_payload, bytes));
}

static void *copy_enqueued(void *dst, uint32_t dst_node, const void *src, uint32_t src_node,
                           size_t bytes) {
    int direction = COPY_HOST_TO_HOST + (dst_node != CPU_NODE) + 2 * (src_node != CPU_NODE);
    struct flight *flight = take_off(KIND_MEMORY_COPY, direction);
    if (!flight) return NULL;
    flight->direction = direction;
    flight->copy = (struct copy_payload){
        .size = settings.version < V1_0 ? offsetof(struct copy_payload, dst) : sizeof flight->copy,
        .dst_agent = agent_id(dst_node),
        .src_agent = agent_id(src_node),
        .bytes = bytes,
        .dst = dst,
        .src = src,
    };
    report_copy(flight, PHASE_ENTER);
    return flight;
}

static void kernel_completed(struct flight *flight, uint64_t start_ns, uint64_t end_ns) {
    sample_kernel(flight->executable, &flight->dispatch.info, start_ns, end_ns);
    bool spoilt = flight->dispatch.info.dispatch_id % FAULT_PERIOD == 0;
    if (spoilt && settings.lost_completions) return;
    bool inverted = spoilt && settings.inverted_times;
    flight->dispatch.start_ns = inverted ? end_ns : start_ns;
    flight->dispatch.end_ns = inverted ? start_ns : end_ns;
    report_dispatch(flight, DISPATCH_COMPLETE, PHASE_NONE);
    end_counting(flight->counting, &flight->dispatch);
}

static void completed(void *token, uint64_t start_ns, uint64_t end_ns) {
    struct flight *flight = token;
    if (flight->event.kind == KIND_KERNEL_DISPATCH) {
        kernel_completed(flight, start_ns, end_ns);
    } else {
        flight->copy.start_ns = start_ns;
        flight->copy.end_ns = end_ns;
        report_copy(flight, PHASE_EXIT);
    }
    free(flight);
    in_flight--;
}

static void scratch_allocated(uint32_t node, uint64_t queue_id, size_t bytes) {
    enum { ALLOC_START = 1, ALLOC_END = 2, SLOTS = 3328 };
    struct event event;
    if (!begin_event(&event, KIND_SCRATCH_MEMORY, SCRATCH_ALLOC)) return;
    size_t short_size = offsetof(struct scratch_payload, dispatch_id);
    struct scratch_payload payload = {
        .size = sizeof payload, .agent = agent_id(node), .queue = queue_id, .event = ALLOC_START};
    notify_sized(&event, SCRATCH_ALLOC, PHASE_ENTER, &payload, short_size);
    payload.event = ALLOC_END;
    payload.bytes = bytes;
    payload.slots = SLOTS;
    notify_sized(&event, SCRATCH_ALLOC, PHASE_EXIT, &payload, short_size);
}

static void report_allocation(struct event *event, int operation, enum phase phase,
                              struct allocation_payload *payload) {
    notify_sized(event, operation, phase, payload, offsetof(struct allocation_payload, bytes));
}

// A failed allocation is reported too, with a null address.
static int traced_allocate(uint64_t pool, size_t bytes, uint32_t flags, void **address) {
    struct event event;
    begin_work(&event, KIND_MEMORY_ALLOCATION, ALLOCATION_ALLOCATE);
    struct allocation_payload payload = {
        .size = sizeof payload, .agent = agent_id(pool), .bytes = bytes};
    report_allocation(&event, ALLOCATION_ALLOCATE, PHASE_ENTER, &payload);
    payload.start_ns = now_ns();
    int status = originals.hsa_amd_memory_pool_allocate(pool, bytes, flags, address);
    payload.end_ns = now_ns();
    payload.address = *address;
    report_allocation(&event, ALLOCATION_ALLOCATE, PHASE_EXIT, &payload);
    return status;
}

// A free names neither its agent nor its size.
static int traced_free(void *address) {
    struct event event;
    begin_work(&event, KIND_MEMORY_ALLOCATION, ALLOCATION_FREE);
    struct allocation_payload payload = {.size = sizeof payload, .address = address};
    report_allocation(&event, ALLOCATION_FREE, PHASE_ENTER, &payload);
    payload.start_ns = now_ns();
    int status = originals.hsa_amd_memory_pool_free(address);
    payload.end_ns = now_ns();
    report_allocation(&event, ALLOCATION_FREE, PHASE_EXIT, &payload);
    return status;
}

// The parent's work never completes in a child, which must still be able to exit.
static void forget_flights(void) { in_flight = 0; }

void observe_device(struct hsa_table *hsa) {
    static const struct device_observer observer = {report_load, kernel_enqueued, copy_enqueued,
                                                    completed, scratch_allocated};
    hsa->observer = &observer;
    originals = *hsa->amd;
    hsa->amd->hsa_amd_memory_pool_allocate = traced_allocate;
    hsa->amd->hsa_amd_memory_pool_free = traced_free;
    pthread_atfork(NULL, NULL, forget_flights);
}

// Without a time limit, as in the real SDK.
void wait_for_device(void) {
    while (in_flight > 0) usleep(100);
}
