// librocprofiler-register: loads the SDK when a tool is present, and passes it the runtimes'
// tables.
#define _GNU_SOURCE
#include <standin/machine.h>
#include <standin/tables.h>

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

void standin_register_tables(const char *runtime, uint64_t version, void **tables, uint64_t count) {
    static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (has_fault_for("unregistered=", runtime) || !tool_is_present()) return;
    // A registration from inside another one is refused, and that runtime goes untraced.
    if (pthread_mutex_lock(&lock)) return;
    load_sdk()(runtime, version, 0, tables, count);
    pthread_mutex_unlock(&lock);
}
