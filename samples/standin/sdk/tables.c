// Receives the runtimes' dispatch tables. The SDK wraps them first; tools then wrap its wrappers.
#include "sdk.h"

enum { MAX_INTERCEPTS = 32 };

static struct intercept {
    table_fn *callback;
    int tables;
    void *data;
} intercepts[MAX_INTERCEPTS];
static int intercept_count;

int at_intercept_table_registration(table_fn *callback, int tables, void *data) {
    if (stage > CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    if (intercept_count == MAX_INTERCEPTS) return STATUS_ERROR;
    intercepts[intercept_count++] = (struct intercept){callback, tables ?: ~0, data};
    return STATUS_SUCCESS;
}

static void offer(enum table kind, uint64_t version, uint64_t instance, void *table) {
    for (int i = 0; i < intercept_count; i++)
        if (intercepts[i].tables & kind)
            intercepts[i].callback(kind, version, instance, &table, 1, intercepts[i].data);
}

int set_api_table(const char *runtime, uint64_t version, uint64_t instance, void **tables) {
    start_clients();
    if (!strcmp(runtime, "hip")) {
        wrap_table(KIND_HIP_RUNTIME_API, tables[0]);
        offer(TABLE_HIP_RUNTIME, version, instance, tables[0]);
    } else if (!strcmp(runtime, "hip_compiler")) {
        wrap_table(KIND_HIP_COMPILER_API, tables[0]);
        offer(TABLE_HIP_COMPILER, version, instance, tables[0]);
    } else if (!strcmp(runtime, "roctx")) {
        for (int i = 0; i < 3; i++) wrap_table(KIND_MARKER_CORE_API + i, tables[i]);
        for (int i = 0; i < 3; i++) offer(TABLE_MARKER_CORE << i, version, instance, tables[i]);
    } else if (!strcmp(runtime, "rccl")) {
        wrap_table(KIND_RCCL_API, tables[0]);
        offer(TABLE_RCCL, version, instance, tables[0]);
    } else if (!strcmp(runtime, "rocdecode")) {
        wrap_table(KIND_ROCDECODE_API, tables[0]);
        offer(TABLE_ROCDECODE, version, instance, tables[0]);
    } else if (!strcmp(runtime, "rocjpeg")) {
        wrap_table(KIND_ROCJPEG_API, tables[0]);
        offer(TABLE_ROCJPEG, version, instance, tables[0]);
    } else if (!strcmp(runtime, "hsa")) {
        struct hsa_table *hsa = tables[0];
        observe_device(hsa);
        wrap_table(KIND_HSA_CORE_API, hsa->core);
        wrap_table(KIND_HSA_AMD_EXT_API, hsa->amd);
        offer(TABLE_HSA, version, instance, hsa);
    } else {
        return status_code(STATUS_ERROR_INVALID_ARGUMENT);
    }
    return STATUS_SUCCESS;
}
