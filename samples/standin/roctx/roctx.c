// librocprofiler-sdk-roctx. Its calls do next to nothing: they exist for a tool to intercept.
// It registers its three tables at the first call.
#include <standin/tables.h>

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { ROCTX_VERSION = 10000 };

static __thread int depth;
static roctx_range_id_t last_range;

static void do_roctxMarkA(const char *message) {}
static int do_roctxRangePushA(const char *message) { return depth++; }
static int do_roctxRangePop(void) { return depth ? --depth : -1; }
static roctx_range_id_t do_roctxRangeStartA(const char *message) {
    return __atomic_add_fetch(&last_range, 1, __ATOMIC_RELAXED);
}
static void do_roctxRangeStop(roctx_range_id_t id) {}
static int do_roctxGetThreadId(roctx_thread_id_t *tid) {
    *tid = syscall(SYS_gettid);
    return 0;
}
static int do_roctxProfilerPause(roctx_thread_id_t tid) { return 0; }
static int do_roctxProfilerResume(roctx_thread_id_t tid) { return 0; }
static int do_roctxNameOsThread(const char *name) { return 0; }
static int do_roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent) { return 0; }
static int do_roctxNameHipDevice(const char *name, int device_id) { return 0; }
static int do_roctxNameHipStream(const char *name, const struct ihipStream_t *stream) { return 0; }

static struct tables {
    struct roctx_core_table core;
    struct roctx_control_table control;
    struct roctx_name_table name;
} all = {
    {sizeof all.core, ROCTX_CORE_CALLS(STANDIN_BODY)},
    {sizeof all.control, ROCTX_CONTROL_CALLS(STANDIN_BODY)},
    {sizeof all.name, ROCTX_NAME_CALLS(STANDIN_BODY)},
};

static void register_tables(void) {
    standin_register_tables("roctx", ROCTX_VERSION, (void *[]){&all.core, &all.control, &all.name},
                            3);
}

static const struct tables *tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_tables);
    return &all;
}

#define CORE(...) STANDIN_FORWARD(&tables()->core, __VA_ARGS__)
#define CONTROL(...) STANDIN_FORWARD(&tables()->control, __VA_ARGS__)
#define NAME(...) STANDIN_FORWARD(&tables()->name, __VA_ARGS__)
ROCTX_CORE_CALLS(CORE)
ROCTX_CONTROL_CALLS(CONTROL)
ROCTX_NAME_CALLS(NAME)
