// Dispatch counters. Each value is a multiple of the kernel's work-items, spread over the counter's
// instances. As in the real SDK, values arrive after the kernel's completion, on another thread.
#include "sdk.h"

#include <pthread.h>
#include <unistd.h>

enum { INFO_VERSION_0 = 1, REQUEST_KERNEL_DISPATCH = 11 };
enum { COUNTERS_PER_BLOCK = 2, MAX_INSTANCES = 8, DELIVERY_LAG_US = 2000 };

// A counter's id is its index. A derived one has one instance, and takes a place in `block`.
static const struct counter {
    const char *name, *block, *expression, *description;
    int instances;
    double per_item;
} counters[] = {
    {"GRBM_GUI_ACTIVE", "GRBM", "", "Cycles in which the GPU was busy", 1, 1.5},
    {"SQ_WAVES", "SQ", "", "Waves that were started", 8, 1.0 / 64},
    {"SQ_WAVE_CYCLES", "SQ", "", "Time of all waves, in units of four cycles", 8, 312},
    {"SQ_ACTIVE_INST_VALU", "SQ", "", "Time on vector instructions, in units of four cycles", 8,
     78},
    {"SQ_LDS_BANK_CONFLICT", "SQ", "", "Cycles lost to LDS bank conflicts", 8, 0},
    {"TCC_HIT", "TCC", "", "L2 hits", 4, 3},
    {"TCC_MISS", "TCC", "", "L2 misses", 4, 1},
    {"TCC_HIT_sum", "TCC", "reduce(TCC_HIT,sum)", "L2 hits in all channels", 1, 3},
    {"TCC_MISS_sum", "TCC", "reduce(TCC_MISS,sum)", "L2 misses in all channels", 1, 1},
};

static struct {
    uint64_t context;
    choose_counters_fn *choose;
    receive_counters_fn *receive;
    void *choose_data, *receive_data;
} service;

static struct {
    uint64_t context;
    request_fn *request;
    void *data;
} correlation;

int iterate_agent_supported_counters(uint64_t agent, counters_fn *visit, void *data) {
    if (agent == agent_id(CPU_NODE) || has_fault("no-counters") || is_unsupported_gpu())
        return status_code(STATUS_ERROR_AGENT_ARCH_NOT_SUPPORTED);
    uint64_t ids[COUNT(counters)];
    for (size_t id = 0; id < COUNT(counters); id++) ids[id] = id;
    return visit(agent, ids, COUNT(ids), data);
}

int query_counter_info(uint64_t id, int version, struct counter_info *info) {
    if (version != INFO_VERSION_0) return status_code(STATUS_ERROR_INCOMPATIBLE_ABI);
    if (id >= COUNT(counters)) return STATUS_ERROR_COUNTER_NOT_FOUND;
    const struct counter *counter = &counters[id];
    bool is_derived = *counter->expression;
    *info = (struct counter_info){.id = id,
                                  .name = counter->name,
                                  .description = counter->description,
                                  .block = is_derived ? "" : counter->block,
                                  .expression = counter->expression,
                                  .is_derived = is_derived};
    return STATUS_SUCCESS;
}

int query_record_counter_id(uint64_t instance, uint64_t *id) {
    *id = instance >> 48;
    return STATUS_SUCCESS;
}

// A set has a bit for each of its counters.
int create_counter_config(uint64_t agent, const uint64_t *ids, size_t count, uint64_t *set) {
    (void)agent;
    uint64_t chosen = *set;
    for (size_t i = 0; i < count; i++) {
        if (ids[i] >= COUNT(counters)) return STATUS_ERROR_COUNTER_NOT_FOUND;
        chosen |= 1ull << ids[i];
        int in_block = 0;
        for (size_t id = 0; id < COUNT(counters); id++)
            in_block += chosen >> id & 1 && !strcmp(counters[id].block, counters[ids[i]].block);
        if (in_block > COUNTERS_PER_BLOCK) return status_code(STATUS_ERROR_EXCEEDS_HW_LIMIT);
    }
    *set = chosen;
    return STATUS_SUCCESS;
}

int destroy_counter_config(uint64_t set) {
    (void)set;
    return STATUS_SUCCESS;
}

int configure_callback_dispatch_counting_service(uint64_t context, choose_counters_fn *choose,
                                                 void *choose_data, receive_counters_fn *receive,
                                                 void *receive_data) {
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    service = (typeof(service)){context, choose, receive, choose_data, receive_data};
    return STATUS_SUCCESS;
}

int configure_external_correlation_id_request_service(uint64_t context, const uint32_t *kinds,
                                                      size_t count, request_fn *request,
                                                      void *data) {
    if (count != 1 || *kinds != REQUEST_KERNEL_DISPATCH)
        return status_code(STATUS_ERROR_NOT_IMPLEMENTED);
    correlation = (typeof(correlation)){context, request, data};
    return STATUS_SUCCESS;
}

void request_correlation(void) {
    uint64_t external = 0;
    if (is_started(correlation.context))
        correlation.request(gettid(), correlation.context, REQUEST_KERNEL_DISPATCH,
                            DISPATCH_ENQUEUE, 0, &external, correlation.data);
}

struct counting begin_counting(const struct dispatch_info *info) {
    struct counting counting = {0};
    struct counted_dispatch dispatch = {.size = sizeof dispatch, .info = *info};
    if (is_started(service.context))
        service.choose(dispatch, &counting.set, &counting.user_data, service.choose_data);
    return counting;
}

struct delivery {
    struct counting counting;
    struct counted_dispatch dispatch;
};

// To the delivering thread. A write this short is never split.
static int deliveries[2];

static void deliver(const struct delivery *delivery) {
    const struct dispatch_info *info = &delivery->dispatch.info;
    double items = (double)info->grid.x * info->grid.y * info->grid.z;
    struct counter_record records[COUNT(counters) * MAX_INSTANCES];
    size_t count = 0;
    for (uint64_t id = 0; id < COUNT(counters); id++) {
        int instances = delivery->counting.set >> id & 1 ? counters[id].instances : 0;
        for (int instance = 0; instance < instances; instance++)
            records[count++] =
                (struct counter_record){.instance = id << 48 | instance,
                                        .value = items * counters[id].per_item / instances,
                                        .dispatch_id = info->dispatch_id,
                                        .agent = info->agent};
    }
    service.receive(delivery->dispatch, records, count, delivery->counting.user_data,
                    service.receive_data);
}

static void *deliver_all(void *unused) {
    struct delivery batch[64];
    for (;;) {
        ssize_t bytes = read(deliveries[0], batch, sizeof batch);
        usleep(DELIVERY_LAG_US);
        for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *batch; i++) deliver(&batch[i]);
    }
    return unused;
}

static void start_delivering(void) {
    pthread_t thread;
    if (pipe(deliveries) || pthread_create(&thread, NULL, deliver_all, NULL))
        DIE("cannot start the counters' thread");
}

void end_counting(struct counting counting, const struct dispatch_payload *ended) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!counting.set) return;
    pthread_once(&once, start_delivering);
    struct delivery delivery = {
        counting, {sizeof delivery.dispatch, {0}, ended->start_ns, ended->end_ns, ended->info}};
    if (write(deliveries[1], &delivery, sizeof delivery) < 0) DIE("cannot deliver counters");
}
