// What the files of the stand-in's rocprofiler-sdk share. Only exports.c is visible to a tool.
#pragma once
#define _GNU_SOURCE
#include "abi.h"

#include <standin/machine.h>
#include <standin/tables.h>

#include <pthread.h>
#include <stdatomic.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { V0_5 = 500, V0_6 = 600, V1_0 = 10000, V1_1 = 10100 };
enum { MAX_CLIENTS = 8, MAX_CONTEXTS = 32, MAX_LISTENERS = 8 };

// The fault "long-records" adds this many bytes. Bytes that a tool must not read hold POISON.
enum { GROWTH_BYTES = 64, POISON = 0xab };

#pragma GCC visibility push(hidden)

// settings.c: which SDK this one plays, and how badly.

extern struct settings {
    uint32_t version;
    char version_text[32];
    bool short_records, long_records, inverted_times, lost_completions;
} settings;

int status_code(enum status);
const char *get_status_name(int code);

// clients.c: finding, starting and finalizing tools.

enum stage { UNSTARTED, CONFIGURING, RUNNING, FINALIZING, FINALIZED };
extern _Atomic enum stage stage;
extern int initializing_client;

void start_clients(void);
int force_configure(configure_fn *);
int attach(void);
int detach(void);

// contexts.c: who listens to what.

// One traced thing and the contexts that were listening when it began. They hear all its phases,
// even if they stop meanwhile.
struct event {
    enum kind kind;
    uint64_t thread, correlation, ancestor;
    int listener_count;
    struct listener {
        int context;
        uint64_t user_data;
    } listeners[MAX_LISTENERS];
};

enum { ANY_OPERATION = -1 };

// The innermost traced API call on this thread.
extern __thread const struct event *open_call;

int create_context(uint64_t *id);
int start_context(uint64_t id);
int stop_context(uint64_t id);
int configure_callback_tracing_service(uint64_t id, enum kind, const int32_t *operations,
                                       size_t count, void *callback, void *data);
bool is_started(uint64_t id);
void stop_contexts_of(int client);
uint64_t list_contexts_of(int client, uint64_t ids[MAX_CONTEXTS]);
bool is_configured(enum kind, int operation);
bool begin_event(struct event *, enum kind, int operation);
uint64_t new_correlation(void);
void notify(struct event *, int operation, enum phase, void *payload);
void notify_sized(struct event *, int operation, enum phase, const void *payload,
                  size_t short_size);

// names.c

int query_callback_tracing_kind_name(enum kind, const char **name, uint64_t *length);
int query_callback_tracing_kind_operation_name(enum kind, int32_t operation, const char **name,
                                               uint64_t *length);
int iterate_callback_tracing_kind_operations(enum kind, operation_fn *, void *data);

// calls.c: wrappers that report API calls.

enum format {
    AS_ADDRESS,
    AS_SIGNED,
    AS_UNSIGNED,
    AS_FLOAT,
    AS_TEXT,
    AS_DIM3,
    AS_EXTENT,
    AS_PITCHED_POINTER,
    AS_BYTES,
    TO_INT,
    TO_SIZE,
    TO_FLOAT,
    TO_HANDLE
};

struct parameter {
    const char *name, *type;
    size_t size, alignment;
    enum format format;
};

struct call {
    const char *name;
    const struct parameter *parameters; // Ends with a null name.
    void *wrapper;
};

struct api {
    const struct call *calls;
    int count;
    size_t arguments_size, result_size; // Of the two unions in the payload.
    void *originals;                    // The table as its runtime made it.
};

extern const struct api apis[KIND_COUNT];
void wrap_table(enum kind, void *table);

// arguments.c

int iterate_arguments(enum kind, int32_t operation, const void *payload, argument_fn *,
                      int32_t max_dereferences, void *data);

// tables.c

int at_intercept_table_registration(table_fn *, int tables, void *data);
int set_api_table(const char *runtime, uint64_t version, uint64_t instance, void **tables);

// agents.c

uint64_t agent_id(uint32_t node);
int query_available_agents(int version, agents_fn *, size_t agent_size, void *data);

// code_objects.c

void report_load(struct executable *);
void report_unloads(void);

// counters.c: dispatch counters.

struct counting {
    uint64_t set, user_data;
};

int iterate_agent_supported_counters(uint64_t agent, counters_fn *, void *data);
int query_counter_info(uint64_t id, int version, struct counter_info *);
int query_record_counter_id(uint64_t instance, uint64_t *id);
int create_counter_config(uint64_t agent, const uint64_t *ids, size_t count, uint64_t *set);
int destroy_counter_config(uint64_t set);
int configure_callback_dispatch_counting_service(uint64_t context, choose_counters_fn *,
                                                 void *choose_data, receive_counters_fn *,
                                                 void *receive_data);
int configure_external_correlation_id_request_service(uint64_t context, const uint32_t *kinds,
                                                      size_t count, request_fn *, void *data);
void request_correlation(void);
struct counting begin_counting(const struct dispatch_info *);
void end_counting(struct counting, const struct dispatch_payload *);

// elf.c

enum { BYTES_PER_KERNEL = 4096 };

uint64_t entry_offset(size_t kernel);
void *make_elf(const struct standin_image *, size_t *bytes);

// buffers.c

enum { BUFFER_RECORDS = 700, RECORD_WORDS = 20 };

// Its id is its address.
struct buffer {
    pthread_mutex_t lock;
    uint64_t context, dropped;
    buffer_fn *callback;
    void *data;
    size_t count;
    struct record_header headers[BUFFER_RECORDS];
    uint64_t records[BUFFER_RECORDS][RECORD_WORDS];
};

int create_buffer(uint64_t context, size_t bytes, size_t watermark, int policy, buffer_fn *,
                  void *data, uint64_t *id);
int flush_buffer(uint64_t id);
// The caller holds the lock.
void add_record(struct buffer *, uint32_t category, uint32_t kind, const void *record,
                size_t bytes);

// paging.c

int query_buffer_tracing_kind_name(uint32_t kind, const char **name, uint64_t *length);
int configure_buffer_tracing_service(uint64_t context, uint32_t kind, const int32_t *operations,
                                     size_t count, uint64_t buffer);

// sampling.c

extern bool is_sampling_configured;

int query_pc_sampling_agent_configurations(uint64_t agent, configurations_fn *, void *data);
int configure_pc_sampling_service(uint64_t context, uint64_t agent, uint32_t method, uint32_t unit,
                                  uint64_t interval, uint64_t buffer, int flags);
void sample_kernel(const struct executable *, const struct dispatch_info *, uint64_t start_ns,
                   uint64_t end_ns);

// activity.c: kernels, copies, allocations and scratch.

void observe_device(struct hsa_table *);
void wait_for_device(void);

#pragma GCC visibility pop
