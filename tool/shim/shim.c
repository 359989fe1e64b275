// libroctape-shim.so, which `roctape record` preloads in place of libroctape.so. It opens that
// library privately and passes on its exports, but not rocprofiler_configure*. When the SDK
// finds that symbol in the global scope, it reads every loaded library from disk in search of more
// tools, which takes 0.6 s and 200 MiB for the smallest HIP program, and far more for PyTorch.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *library;

// Another library's constructor can call us before our own has run.
static void *find(const char *name) {
    static int has_failed;
    const char *path = getenv("ROCTAPE_INTERNAL_LIBRARY");
    if (!library && !has_failed) {
        // If a launcher has dropped the variable, the loader looks in our own folder.
        library = dlopen(path ? path : "libroctape.so", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
        has_failed = !library;
        if (has_failed)
            dprintf(STDERR_FILENO, "roctape: %s. The program runs unrecorded\n", dlerror());
    }
    return library ? dlsym(library, name) : dlsym(RTLD_NEXT, name);
}

#define FORWARD(result, name, otherwise, parameters, arguments)                                    \
    result name parameters {                                                                       \
        static __typeof__(&name) found;                                                            \
        __typeof__(&name) target = __atomic_load_n(&found, __ATOMIC_ACQUIRE);                      \
        if (!target) __atomic_store_n(&found, target = find(#name), __ATOMIC_RELEASE);             \
        return target ? target arguments : (result)otherwise;                                      \
    }

// clang-format off
FORWARD(int, rocprofiler_set_api_table, 0,
        (const char *name, uint64_t version, uint64_t instance, void **tables, uint64_t count),
        (name, version, instance, tables, count))
FORWARD(void, roctxMarkA, 0, (const char *message), (message))
FORWARD(int, roctxRangePushA, 0, (const char *message), (message))
FORWARD(int, roctxRangePop, 0, (void), ())
FORWARD(uint64_t, roctxRangeStartA, 0, (const char *message), (message))
FORWARD(void, roctxRangeStop, 0, (uint64_t id), (id))
FORWARD(int, roctape_v1_start, -1, (void), ())
FORWARD(int, roctape_v1_stop, -1, (void), ())
FORWARD(int, roctape_v1_flush, -1, (void), ())
FORWARD(int, roctape_v1_snapshot, -1, (void), ())
FORWARD(int, roctape_v1_shutdown, -1, (void), ())
FORWARD(int, roctape_v1_range_push, -1, (const char *name), (name))
FORWARD(int, roctape_v1_range_pop, -1, (void), ())
FORWARD(uint64_t, roctape_v1_range_start, 0, (const char *name), (name))
FORWARD(int, roctape_v1_range_stop, -1, (uint64_t id), (id))
FORWARD(int, roctape_v1_mark, -1, (const char *name), (name))
FORWARD(int, roctape_v1_counter, -1, (const char *name, double value), (name, value))
// clang-format on

// Found at load, since a signal handler may call it.
static void (*next_exit)(int);

static void (*note_loaded_library)(void);

__attribute__((constructor)) static void open_library(void) {
    next_exit = find("_exit");
    if (library) note_loaded_library = dlsym(library, "__gmon_start__");
}

// Every shared library calls it as it is loaded. libroctape.so finds the earlier ones by itself.
void __gmon_start__(void) {
    if (note_loaded_library) note_loaded_library();
}

void _exit(int status) {
    if (next_exit) next_exit(status);
    for (;;) syscall(SYS_exit_group, status);
}

void _Exit(int status) { _exit(status); }
