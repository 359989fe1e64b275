// Tools: found and initialized when the first runtime registers, finalized from atexit.
#include "sdk.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

enum { FIRST_CLIENT_HANDLE = 0x5eed };

static struct client {
    configure_fn *configure;
    configure_attach_fn *configure_attach;
    struct configure_result result;
    struct attach_result attachment;
    union {
        struct client_id_v0 v0;
        struct client_id_v1 v1;
    } id;
} clients[MAX_CLIENTS];
static int client_count;

// The real SDK holds its lock while a tool's finalizer runs.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

_Atomic enum stage stage;
int initializing_client;

static void add_client(configure_fn *configure) {
    if (!configure) return;
    for (int i = 0; i < client_count; i++)
        if (clients[i].configure == configure) return;
    if (client_count == MAX_CLIENTS) DIE("more than %d tools", MAX_CLIENTS);
    clients[client_count++].configure = configure;
}

static void add_listed_clients(void) {
    char *list = strdup(getenv("ROCP_TOOL_LIBRARIES") ?: ""), *rest = list;
    // The real SDK loses whatever follows the last colon.
    char *last_colon = strrchr(list, ':');
    if (last_colon) *last_colon = '\0';
    for (const char *path; (path = strsep(&rest, ":"));) {
        if (!*path) continue;
        void *library = dlopen(path, RTLD_LOCAL | RTLD_LAZY);
        if (!library) DIE("[ROCP_TOOL_LIBRARIES] error dlopening '%s': %s", path, dlerror());
        int index = client_count;
        add_client(dlsym(library, "rocprofiler_configure"));
        if (index < client_count && settings.version >= V1_1)
            clients[index].configure_attach = dlsym(library, "rocprofiler_configure_attach");
    }
    free(list);
}

static void add_loaded_clients(void) {
    configure_fn *first = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
    if (!first) return;
    add_client(first);
    struct link_map *map = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &map);
    for (; map; map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (library) add_client(dlsym(library, "rocprofiler_configure"));
    }
}

static void finalize_client(int index) {
    pthread_mutex_lock(&lock);
    struct configure_result result = clients[index].result;
    clients[index].result.finalize = NULL;
    stop_contexts_of(index);
    if (result.finalize) {
        wait_for_device();
        result.finalize(result.tool_data);
    }
    pthread_mutex_unlock(&lock);
}

static void finalize(void) {
    enum stage running = RUNNING;
    if (!atomic_compare_exchange_strong(&stage, &running, FINALIZING)) return;
    wait_for_device();
    report_unloads();
    for (int i = 0; i < client_count; i++) finalize_client(i);
    stage = FINALIZED;
}

// A tool may ask to be finalized early. When it is the only one, the whole SDK ends with it.
static void finalize_early(uint32_t handle) {
    uint32_t index = handle - FIRST_CLIENT_HANDLE;
    if (client_count == 1)
        finalize();
    else if (index < (uint32_t)client_count)
        finalize_client(index);
}

static void finalize_early_v0(struct client_id_v0 id) { finalize_early(id.handle); }
static void finalize_early_v1(struct client_id_v1 id) { finalize_early(id.handle); }

static void configure_client(int index) {
    struct client *client = &clients[index];
    uint32_t handle = FIRST_CLIENT_HANDLE + index;
    if (settings.version < V1_0)
        client->id.v0 = (struct client_id_v0){.handle = handle};
    else
        client->id.v1 = (struct client_id_v1){.size = sizeof client->id.v1, .handle = handle};
    const struct configure_result *result =
        client->configure(settings.version, settings.version_text, index, &client->id);
    if (result) client->result = *result;
    if (!result || !client->configure_attach) return;
    const struct attach_result *attachment =
        client->configure_attach(settings.version, settings.version_text, index, &client->id);
    if (attachment) client->attachment = *attachment;
}

void start_clients(void) {
    enum stage unstarted = UNSTARTED;
    if (!atomic_compare_exchange_strong(&stage, &unstarted, CONFIGURING)) return;
    atexit(finalize);
    add_listed_clients();
    add_loaded_clients();
    for (int i = 0; i < client_count; i++) configure_client(i);

    void *early = settings.version < V1_0 ? (void *)finalize_early_v0 : (void *)finalize_early_v1;
    for (int i = 0; i < client_count; i++) {
        initializing_client = i;
        if (clients[i].result.initialize)
            clients[i].result.initialize(early, clients[i].result.tool_data);
    }
    stage = RUNNING;
}

int force_configure(configure_fn *configure) {
    if (has_fault("failing-probe")) DIE("the SDK cannot be configured by force");
    if (stage != UNSTARTED) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
    add_client(configure);
    start_clients();
    return STATUS_SUCCESS;
}

int attach(void) {
    int status = status_code(STATUS_ERROR_NOT_IMPLEMENTED);
    for (int i = 0; i < client_count; i++) {
        if (!clients[i].attachment.attach) continue;
        uint64_t ids[MAX_CONTEXTS], count = list_contexts_of(i, ids);
        clients[i].attachment.attach(NULL, ids, count, clients[i].attachment.tool_data);
        status = STATUS_SUCCESS;
    }
    return status;
}

int detach(void) {
    for (int i = 0; i < client_count; i++) {
        if (!clients[i].attachment.detach) continue;
        stop_contexts_of(i);
        wait_for_device();
        clients[i].attachment.detach(clients[i].attachment.tool_data);
    }
    return STATUS_SUCCESS;
}
