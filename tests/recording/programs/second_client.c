// Another SDK client, as PyTorch's profiler is: it counts kernels, and prints the count at exit.
// With FORCE_CONFIGURE defined it exports nothing, and announces itself from a constructor instead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { KERNEL_DISPATCH = 12, ENQUEUE = 1, CALLBACKS_PER_ENQUEUE = 2 };

typedef int (*CreateContext)(uint64_t *);
typedef int (*StartContext)(uint64_t);
typedef int (*Subscribe)(uint64_t, int, const uint32_t *, size_t, void (*)(void), void *);

static int callbacks;

static void on_enqueue(void) { __atomic_fetch_add(&callbacks, 1, __ATOMIC_RELAXED); }

static int initialize(void *client_finalize, void *data) {
    uint64_t context = 0;
    uint32_t operation = ENQUEUE;
    ((CreateContext)dlsym(RTLD_DEFAULT, "rocprofiler_create_context"))(&context);
    ((Subscribe)dlsym(RTLD_DEFAULT, "rocprofiler_configure_callback_tracing_service"))(
        context, KERNEL_DISPATCH, &operation, 1, on_enqueue, NULL);
    return ((StartContext)dlsym(RTLD_DEFAULT, "rocprofiler_start_context"))(context);
}

static void finalize(void *data) {
    printf("the second client saw %d kernels\n", callbacks / CALLBACKS_PER_ENQUEUE);
}

static void *configure(uint32_t version, const char *text, uint32_t priority, void *client) {
    static struct {
        size_t size;
        int (*initialize)(void *, void *);
        void (*finalize)(void *);
        void *data;
    } result = {sizeof result, initialize, finalize, NULL};
    return &result;
}

#ifdef FORCE_CONFIGURE
int rocprofiler_force_configure(void *(*)(uint32_t, const char *, uint32_t, void *));

__attribute__((constructor)) static void announce(void) { rocprofiler_force_configure(configure); }
#else
void *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority, void *client) {
    return configure(version, text, priority, client);
}
#endif
