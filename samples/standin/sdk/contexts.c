// Contexts, their callback services, and the delivery of records to them.
// Services change only while tools initialize, so delivery takes no lock.
#include "sdk.h"

#include <sys/syscall.h>
#include <unistd.h>

static struct context {
    int client;
    atomic_bool started;
    struct service {
        void *callback, *data;
        uint64_t operations; // A bit for each.
    } services[KIND_COUNT];
} contexts[MAX_CONTEXTS];
static int context_count;

__thread const struct event *open_call;

static struct context *find_context(uint64_t id) {
    return id - 1 < (uint64_t)context_count ? &contexts[id - 1] : NULL;
}

int create_context(uint64_t *id) {
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    if (*id && settings.version >= V0_5) return STATUS_ERROR_CONTEXT_ID_NOT_ZERO;
    if (context_count == MAX_CONTEXTS) return STATUS_ERROR;
    contexts[context_count].client = initializing_client;
    *id = ++context_count;
    return STATUS_SUCCESS;
}

int start_context(uint64_t id) {
    struct context *context = find_context(id);
    if (!context) return STATUS_ERROR_CONTEXT_NOT_FOUND;
    context->started = true;
    return STATUS_SUCCESS;
}

int stop_context(uint64_t id) {
    struct context *context = find_context(id);
    bool was_started = context && atomic_exchange(&context->started, false);
    return was_started ? STATUS_SUCCESS : STATUS_ERROR_CONTEXT_NOT_FOUND;
}

bool is_started(uint64_t id) { return find_context(id) && find_context(id)->started; }

void stop_contexts_of(int client) {
    for (int i = 0; i < context_count; i++)
        if (contexts[i].client == client) contexts[i].started = false;
}

uint64_t list_contexts_of(int client, uint64_t ids[MAX_CONTEXTS]) {
    uint64_t count = 0;
    for (int i = 0; i < context_count; i++)
        if (contexts[i].client == client) ids[count++] = i + 1;
    return count;
}

int configure_callback_tracing_service(uint64_t id, enum kind kind, const int32_t *operations,
                                       size_t count, void *callback, void *data) {
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    struct context *context = find_context(id);
    if (!context) return STATUS_ERROR_CONTEXT_NOT_FOUND;
    const char *name;
    // The real SDK throws a C++ exception here, which ends a program whose tool is not C++.
    if (query_callback_tracing_kind_name(kind, &name, NULL) != STATUS_SUCCESS)
        DIE("SDK %s has no callback tracing kind %d", settings.version_text, kind);
    if (has_fault_for("refuse=", name)) return status_code(STATUS_ERROR_NOT_IMPLEMENTED);
    if (context->services[kind].callback)
        return status_code(STATUS_ERROR_SERVICE_ALREADY_CONFIGURED);

    uint64_t chosen = count ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (query_callback_tracing_kind_operation_name(kind, operations[i], NULL, NULL) !=
            STATUS_SUCCESS)
            return STATUS_ERROR_OPERATION_NOT_FOUND;
        chosen |= 1ull << operations[i];
    }
    context->services[kind] = (struct service){callback, data, chosen};
    return STATUS_SUCCESS;
}

static bool covers(const struct service *service, int operation) {
    return operation == ANY_OPERATION ? service->operations != 0
                                      : service->operations >> operation & 1;
}

bool is_configured(enum kind kind, int operation) {
    for (int i = 0; i < context_count; i++)
        if (covers(&contexts[i].services[kind], operation)) return true;
    return false;
}

// Cached as the real SDK caches it, so it is stale in a forked child.
static uint64_t thread_id(void) {
    static __thread uint64_t cached;
    if (!cached) cached = syscall(SYS_gettid);
    return cached;
}

uint64_t new_correlation(void) {
    static _Atomic uint64_t last;
    return ++last;
}

// Returns whether anyone listens. The event starts out with the enclosing call's correlation.
bool begin_event(struct event *event, enum kind kind, int operation) {
    event->kind = kind;
    event->thread = thread_id();
    event->correlation = open_call ? open_call->correlation : 0;
    event->ancestor = open_call ? open_call->ancestor : 0;
    event->listener_count = 0;
    if (stage == FINALIZED) return false;
    for (int i = 0; i < context_count; i++) {
        if (!contexts[i].started || !covers(&contexts[i].services[kind], operation)) continue;
        if (event->listener_count == MAX_LISTENERS)
            DIE("more than %d contexts for one event", MAX_LISTENERS);
        event->listeners[event->listener_count++] = (struct listener){.context = i};
    }
    return event->listener_count > 0;
}

void notify(struct event *event, int operation, enum phase phase, void *payload) {
    for (int i = 0; i < event->listener_count; i++) {
        struct listener *listener = &event->listeners[i];
        const struct service *service = &contexts[listener->context].services[event->kind];
        if (!covers(service, operation)) continue;
        uint64_t id = listener->context + 1;
        if (settings.version < V1_0) {
            struct record_v0 record = {
                id, event->thread, event->correlation, 0, event->kind, operation, phase, payload};
            ((callback_v0_fn *)service->callback)(record, &listener->user_data, service->data);
        } else {
            struct record_v1 record = {id,        event->thread,   event->correlation,
                                       0,         event->ancestor, event->kind,
                                       operation, phase,           payload};
            ((callback_v1_fn *)service->callback)(record, &listener->user_data, service->data);
        }
    }
}

// Delivers a copy of a payload that starts with its size, with poison after its end.
// The fault "short-records" cuts it to `short_size`.
void notify_sized(struct event *event, int operation, enum phase phase, const void *payload,
                  size_t short_size) {
    uint64_t size = settings.short_records ? short_size : *(const uint64_t *)payload;
    uint64_t copy[(sizeof(struct dispatch_payload) + GROWTH_BYTES) / sizeof(uint64_t)];
    memset(copy, POISON, sizeof copy);
    memcpy(copy, payload, size);
    copy[0] = size + (settings.long_records ? GROWTH_BYTES : 0);
    notify(event, operation, phase, copy);
}
