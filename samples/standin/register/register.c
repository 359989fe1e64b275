// librocprofiler-register: loads the SDK when a tool is present, and passes it the runtimes'
// tables.
#define _GNU_SOURCE
#include <standin/attach.h>
#include <standin/machine.h>

#include <dlfcn.h>
#include <pthread.h>

typedef int set_api_table_fn(const char *, uint64_t, uint64_t, void **, uint64_t);

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool tool_is_present(void) {
    return dlsym(RTLD_DEFAULT, "rocprofiler_configure") || variable("ROCP_TOOL_LIBRARIES") ||
           variable("ROCPROFILER_REGISTER_LIBRARY") || variable("ROCPROFILER_REGISTER_FORCE_LOAD");
}

static set_api_table_fn *load_sdk(void) {
    set_api_table_fn *entry = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
    if (entry) return entry;

    // A bare name is also looked for beside this library, through its RUNPATH.
    const char *path = variable("ROCPROFILER_REGISTER_LIBRARY") ?: "librocprofiler-sdk.so";
    void *sdk =
        dlopen(path, RTLD_GLOBAL | RTLD_LAZY) ?: dlopen(basename(path), RTLD_GLOBAL | RTLD_LAZY);
    if (sdk) entry = dlsym(sdk, "rocprofiler_set_api_table");
    if (!entry) DIE("rocprofiler_set_api_table not found. Tried to dlopen %s", path);
    return entry;
}

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

// The runtimes that registered while there was no tool.
static struct waiting {
    const char *runtime;
    uint64_t version, count;
    void *tables[3];
} waiting[4];
static size_t waiting_count;

static void wait_for_attachment(const char *runtime, uint64_t version, void **tables,
                                uint64_t count) {
    if (!variable("ROCP_TOOL_ATTACH") || waiting_count == sizeof waiting / sizeof *waiting) return;
    waiting[waiting_count] = (struct waiting){runtime, version, count, {0}};
    memcpy(waiting[waiting_count++].tables, tables, count * sizeof *tables);
    if (strcmp(runtime, "hsa")) return;
    void *library = dlopen("librocprofiler-sdk-attach.so.1", RTLD_LAZY);
    void (*listen_with)(void *) = library ? dlsym(library, "rocprofiler_attach_set_api_table") : 0;
    if (listen_with) listen_with(tables[0]);
}

static int call_sdk(const char *name) {
    int (*function)(void) = dlsym(RTLD_DEFAULT, name);
    return function ? function() : 1;
}

// A process takes one tool in its life, which is configured at the first attachment only.
int rocprofiler_register_attach(const char *tool_path) {
    static char *first_path;
    if (first_path && strcmp(first_path, tool_path)) return 1;
    first_path = first_path ?: strdup(tool_path);
    pthread_mutex_lock(&lock);
    setenv("ROCP_TOOL_LIBRARIES", tool_path, 1);
    for (size_t i = 0; i < waiting_count; i++)
        load_sdk()(waiting[i].runtime, waiting[i].version, 0, waiting[i].tables, waiting[i].count);
    waiting_count = 0;
    pthread_mutex_unlock(&lock);
    return call_sdk("rocprofiler_attach");
}

int rocprofiler_register_detach(void) { return call_sdk("rocprofiler_detach"); }

void standin_register_tables(const char *runtime, uint64_t version, void **tables, uint64_t count) {
    if (has_fault_for("unregistered=", runtime)) return;
    // A registration from inside another one is refused, and that runtime goes untraced.
    if (pthread_mutex_lock(&lock)) return;
    if (tool_is_present())
        load_sdk()(runtime, version, 0, tables, count);
    else
        wait_for_attachment(runtime, version, tables, count);
    pthread_mutex_unlock(&lock);
}
