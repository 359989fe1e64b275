// Reports code objects and their kernel symbols when they load, and again when the SDK finalizes.
#include "sdk.h"

#include <unistd.h>

enum { STORAGE_IN_MEMORY = 2 };

struct code_object {
    uint64_t id;
    const struct executable *executable;
    struct code_object *next;
};

static struct code_object *_Atomic loaded;

static uint64_t load_base(const struct code_object *object) {
    return 0x7e0000000000 + (object->id << 24);
}

// Strings are freed or go out of scope on return, so a tool that keeps the pointer is caught.
static void report_object(const struct code_object *object, enum phase phase) {
    struct event event;
    if (!begin_event(&event, KIND_CODE_OBJECT, CODE_OBJECT_LOAD)) return;
    const struct executable *executable = object->executable;
    size_t bytes = executable->image->count * BYTES_PER_KERNEL;
    // A program may free the file once it is loaded, and so does this.
    size_t file_bytes;
    void *file = make_elf(executable->image, &file_bytes);
    char uri[96];
    snprintf(uri, sizeof uri, "memory://%d#offset=%p&size=%zu", getpid(), file, file_bytes);
    struct code_object_payload payload = {
        .size = sizeof payload,
        .code_object_id = object->id,
        .agent = agent_id(executable->node),
        .hsa_agent = executable->node,
        .uri = uri,
        .load_base = load_base(object),
        .load_size = bytes,
        .load_delta = load_base(object),
        .storage_type = STORAGE_IN_MEMORY,
        .memory_base = (uintptr_t)file,
        .memory_size = file_bytes,
    };
    notify_sized(&event, CODE_OBJECT_LOAD, phase, &payload,
                 offsetof(struct code_object_payload, load_base));
    explicit_bzero(file, file_bytes);
    free(file);
}

static void report_symbol(const struct code_object *object, size_t index, enum phase phase) {
    struct event event;
    if (!begin_event(&event, KIND_CODE_OBJECT, CODE_OBJECT_KERNEL_SYMBOL)) return;
    const struct standin_kernel *kernel = &object->executable->image->kernels[index];
    char *name = zeroed(strlen(kernel->name) + sizeof ".kd");
    strcat(strcpy(name, kernel->name), ".kd");
    uint64_t descriptor = load_base(object) + index * BYTES_PER_KERNEL;
    struct kernel_symbol_payload payload = {
        .size = settings.version < V0_6 ? offsetof(struct kernel_symbol_payload, entry_offset)
                                        : sizeof payload,
        .kernel_id = object->executable->first_kernel_id + index,
        .code_object_id = object->id,
        .name = name,
        .kernel_object = descriptor,
        .kernarg_bytes = 16,
        .kernarg_alignment = 16,
        .lds_bytes = kernel->lds_bytes,
        .scratch_bytes = kernel->scratch_bytes,
        .sgprs = kernel->sgprs,
        .vgprs = kernel->vgprs,
        .accum_vgprs = kernel->accum_vgprs,
        .entry_offset = 256,
        .address = descriptor + 256,
    };
    notify_sized(&event, CODE_OBJECT_KERNEL_SYMBOL, phase, &payload,
                 offsetof(struct kernel_symbol_payload, sgprs));
    free(name);
}

void report_load(struct executable *executable) {
    static _Atomic uint64_t last_object_id, last_kernel_id;
    size_t count = executable->image->count;
    executable->first_kernel_id = atomic_fetch_add(&last_kernel_id, count) + 1;
    struct code_object *object = zeroed(sizeof *object);
    executable->code_object_id = ++last_object_id;
    *object = (struct code_object){executable->code_object_id, executable, loaded};
    while (!atomic_compare_exchange_weak(&loaded, &object->next, object)) continue;

    report_object(object, PHASE_LOAD);
    for (size_t i = 0; i < count; i++) report_symbol(object, i, PHASE_LOAD);
}

void report_unloads(void) {
    for (const struct code_object *object = loaded; object; object = object->next) {
        for (size_t i = 0; i < object->executable->image->count; i++)
            report_symbol(object, i, PHASE_UNLOAD);
        report_object(object, PHASE_UNLOAD);
    }
}
