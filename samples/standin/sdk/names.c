// The names of callback kinds and their operations, as each SDK version spells them.
#include "sdk.h"

enum { MAX_NAMES = 6 };

// The kinds that calls.c does not describe. Each list ends with a null.
static const char *const operation_names[KIND_COUNT][MAX_NAMES] = {
    [KIND_HSA_IMAGE_EXT_API] = {"hsa_ext_image_get_capability"},
    [KIND_HSA_FINALIZE_EXT_API] = {"hsa_ext_program_create"},
    [KIND_CODE_OBJECT] = {"CODE_OBJECT_NONE", "CODE_OBJECT_LOAD",
                          "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER"},
    [KIND_SCRATCH_MEMORY] = {"SCRATCH_MEMORY_NONE", "SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE",
                             "SCRATCH_MEMORY_ASYNC_RECLAIM"},
    [KIND_KERNEL_DISPATCH] = {"KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE",
                              "KERNEL_DISPATCH_COMPLETE"},
    [KIND_MEMORY_COPY] = {"MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST",
                          "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
                          "MEMORY_COPY_DEVICE_TO_DEVICE"},
    [KIND_MEMORY_ALLOCATION] = {"MEMORY_ALLOCATION_NONE", "MEMORY_ALLOCATION_ALLOCATE",
                                "MEMORY_ALLOCATION_VMEM_ALLOCATE", "MEMORY_ALLOCATION_FREE",
                                "MEMORY_ALLOCATION_VMEM_FREE"},
};

static bool has_kind(enum kind kind) {
    enum kind last = settings.version < V0_5   ? KIND_MEMORY_COPY
                     : settings.version < V0_6 ? KIND_RCCL_API
                     : settings.version < V1_0 ? KIND_ROCDECODE_API
                                               : KIND_MARKER_CORE_RANGE_API;
    return (unsigned)kind <= last;
}

static const char *operation_name(enum kind kind, int32_t operation) {
    if (operation < 0) return NULL;
    if (operation < apis[kind].count) return apis[kind].calls[operation].name;
    const char *name = operation < MAX_NAMES ? operation_names[kind][operation] : NULL;
    if (name && kind == KIND_MEMORY_COPY && settings.version < V0_5) name += strlen("MEMORY_COPY_");
    return name;
}

static int answer(const char *found, const char **name, uint64_t *length, enum status missing) {
    if (name) *name = found;
    if (length) *length = found ? strlen(found) : 0;
    return found ? STATUS_SUCCESS : missing;
}

int query_callback_tracing_kind_name(enum kind kind, const char **name, uint64_t *length) {
#define KIND_NAME(name) #name,
    static const char *const names[] = {KINDS(KIND_NAME)};
    return answer(has_kind(kind) ? names[kind] : NULL, name, length, STATUS_ERROR_KIND_NOT_FOUND);
}

int query_callback_tracing_kind_operation_name(enum kind kind, int32_t operation, const char **name,
                                               uint64_t *length) {
    if (!has_kind(kind)) return STATUS_ERROR_KIND_NOT_FOUND;
    return answer(operation_name(kind, operation), name, length, STATUS_ERROR_OPERATION_NOT_FOUND);
}

int iterate_callback_tracing_kind_operations(enum kind kind, operation_fn *visit, void *data) {
    if (!has_kind(kind)) return STATUS_ERROR_KIND_NOT_FOUND;
    for (int32_t operation = 0; operation_name(kind, operation); operation++)
        if (visit(kind, operation, data)) break;
    return STATUS_SUCCESS;
}
