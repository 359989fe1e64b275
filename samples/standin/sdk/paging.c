// Page faults and migrations. As on the null GPU, a test makes them up in the driver's words.
#include "sdk.h"

enum { CATEGORY_TRACING = 1, FIRST_GPU_ID = 1001, PAGE_BITS = 12 };
// The driver's events, and the kinds of record: one before SDK 1.0, and three since.
enum { MIGRATE_START = 5, MIGRATE_END, FAULT_START, FAULT_END };
enum { PAGE_MIGRATION = 12, MIGRATE_EVENT = 24, FAULT_EVENT, DROPPED_EVENT = 28, KINDS_END };

struct paging_record {
    uint64_t size;
    uint32_t kind, operation;
    uint64_t time_ns;
    uint32_t pid, dropped;
    uint64_t words[16];
};

static struct buffer *listeners[KINDS_END];

int query_buffer_tracing_kind_name(uint32_t kind, const char **name, uint64_t *length) {
    bool is_old = settings.version < V1_0;
    *name = is_old                  ? kind == PAGE_MIGRATION ? "PAGE_MIGRATION" : NULL
            : kind == MIGRATE_EVENT ? "KFD_EVENT_PAGE_MIGRATE"
            : kind == FAULT_EVENT   ? "KFD_EVENT_PAGE_FAULT"
            : kind == DROPPED_EVENT ? "KFD_EVENT_DROPPED_EVENTS"
                                    : NULL;
    *length = *name ? strlen(*name) : 0;
    return *name ? STATUS_SUCCESS : STATUS_ERROR_KIND_NOT_FOUND;
}

int configure_buffer_tracing_service(uint64_t context, uint32_t kind, const int32_t *operations,
                                     size_t count, uint64_t buffer) {
    (void)context, (void)operations, (void)count;
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    if (kfd_minor_version() < 12) return status_code(STATUS_ERROR_INCOMPATIBLE_KERNEL);
    if (kind >= KINDS_END) DIE("the stand-in has no buffer tracing kind %u", kind);
    listeners[kind] = (struct buffer *)buffer;
    return STATUS_SUCCESS;
}

static uint64_t agent_of(unsigned gpu_id) {
    return agent_id(gpu_id ? gpu_id - FIRST_GPU_ID + 1 : CPU_NODE);
}

static void read_migration(struct paging_record *record, const char *text, bool is_start) {
    unsigned long page = 0, pages = 0;
    unsigned from = 0, to = 0, trigger = 0;
    int error = 0, read = 0;
    sscanf(text, "@%lx(%lx) %x->%x %n", &page, &pages, &from, &to, &read);
    sscanf(text + read, is_start ? "%*x:%*x %u" : "%u %d", &trigger, &error);
    uint64_t *words = record->words;
    words[0] = page << PAGE_BITS, words[1] = (page + pages) << PAGE_BITS;
    words[2] = agent_of(from), words[3] = agent_of(to);
    if (settings.version >= V1_0) {
        record->kind = MIGRATE_EVENT, record->operation = is_start ? trigger : 4;
        words[6] = (uint32_t)error;
    } else {
        record->operation = is_start ? 1 : 2;
        words[1]--; // The range includes its end.
        words[is_start ? 6 : 4] = (uint64_t)error << 32 | trigger;
    }
}

static void read_fault(struct paging_record *record, const char *text, bool is_start) {
    unsigned long page = 0;
    unsigned gpu = 0;
    char letter = 0;
    sscanf(text, "@%lx(%x) %c", &page, &gpu, &letter);
    bool is_old = settings.version < V1_0, reads_or_moves = letter == 'R' || letter == 'M';
    record->words[0] = reads_or_moves;
    record->words[is_old] = agent_of(gpu), record->words[is_old + 1] = page << PAGE_BITS;
    record->operation = is_old ? 4 - is_start : (is_start ? 2 : 4) - reads_or_moves;
    if (!is_old) record->kind = FAULT_EVENT;
}

__attribute__((visibility("default"))) void null_gpu_report(const char *line) {
    struct paging_record record = {.size = sizeof record, .kind = PAGE_MIGRATION};
    unsigned event = 0;
    int read = 0;
    sscanf(line, "%x %lu -%u %n", &event, &record.time_ns, &record.pid, &read);
    if (event > FAULT_END) {
        record.words[0] = record.dropped = atoi(line + read);
        record.operation = 8;
        if (settings.version >= V1_0) record.kind = DROPPED_EVENT, record.operation = 0;
    } else if (event >= FAULT_START) {
        read_fault(&record, line + read, event == FAULT_START);
    } else {
        read_migration(&record, line + read, event == MIGRATE_START);
    }
    struct buffer *buffer = listeners[record.kind];
    if (!buffer || !is_started(buffer->context)) return;
    pthread_mutex_lock(&buffer->lock);
    add_record(buffer, CATEGORY_TRACING, record.kind, &record, sizeof record);
    pthread_mutex_unlock(&buffer->lock);
}
