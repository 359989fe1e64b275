/* Annotates a program and controls roctape from inside it. Header only: there is nothing to link
 * (but -ldl before glibc 2.34), and a program that is not being recorded runs as usual.
 *
 * Each function may be called from any thread, but not from a signal handler. */
#ifndef ROCTAPE_H
#define ROCTAPE_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    ROCTAPE_OK = 0,
    /* libroctape.so is not in the process, or recording has been shut down. */
    ROCTAPE_NOT_RECORDING = -1,
    /* The disk was failing or too slow, so the file lacks something for now. */
    ROCTAPE_NOT_WRITTEN = -2,
    /* The process has taken as many snapshots as --max-snapshots allows. */
    ROCTAPE_LIMIT_REACHED = -3
};

/* Looks a function up once. `*found` is then its address, or its own if there is none. */
static inline void *roctape_find_(void **found, const char *name) {
    void *address = __atomic_load_n(found, __ATOMIC_ACQUIRE);
    if (!address) {
        int kept_errno = errno;
        void *program = dlopen(NULL, RTLD_LAZY);
        if (program) {
            address = dlsym(program, name);
            dlclose(program);
        }
        /* With this variable, the SDK may yet load the library. */
        if (!address && !getenv("ROCP_TOOL_LIBRARIES")) address = (void *)found;
        __atomic_store_n(found, address, __ATOMIC_RELEASE);
        errno = kept_errno;
    }
    return address == (void *)found ? NULL : address;
}

#define ROCTAPE_CALL_(result, name, parameters, arguments, otherwise)                              \
    static void *found;                                                                            \
    union {                                                                                        \
        void *address;                                                                             \
        result(*function) parameters;                                                              \
    } target;                                                                                      \
    target.address = roctape_find_(&found, "roctape_v1_" #name);                                   \
    return target.address ? target.function arguments : (result)(otherwise)

/* For calls that are rare. They look again each time, since `record --pid` can load the library. */
static inline int roctape_call_(const char *name) {
    int (*function)(void) = NULL;
    void *found = NULL;
    *(void **)&function = roctape_find_(&found, name);
    return function ? function() : ROCTAPE_NOT_RECORDING;
}

/* Opens a range on this thread. It nests with those of roctxRangePush. Names are copied. */
static inline int roctape_range_push(const char *name) {
    ROCTAPE_CALL_(int, range_push, (const char *), (name), ROCTAPE_NOT_RECORDING);
}

/* Closes this thread's innermost range. */
static inline int roctape_range_pop(void) {
    ROCTAPE_CALL_(int, range_pop, (void), (), ROCTAPE_NOT_RECORDING);
}

/* Opens a range that may overlap others and end on another thread. Returns its id, or 0. */
static inline uint64_t roctape_range_start(const char *name) {
    ROCTAPE_CALL_(uint64_t, range_start, (const char *), (name), 0);
}

static inline int roctape_range_stop(uint64_t id) {
    ROCTAPE_CALL_(int, range_stop, (uint64_t), (id), ROCTAPE_NOT_RECORDING);
}

/* Names this moment. */
static inline int roctape_mark(const char *name) {
    ROCTAPE_CALL_(int, mark, (const char *), (name), ROCTAPE_NOT_RECORDING);
}

/* Sets a counter, such as a queue's length, which the timeline draws as a graph. */
static inline int roctape_counter(const char *name, double value) {
    ROCTAPE_CALL_(int, counter, (const char *, double), (name, value), ROCTAPE_NOT_RECORDING);
}

/* Resumes recording on every thread, as roctxProfilerResume(0) does. */
static inline int roctape_start(void) { return roctape_call_("roctape_v1_start"); }

/* Pauses recording on every thread. Work that was already launched is still recorded. */
static inline int roctape_stop(void) { return roctape_call_("roctape_v1_stop"); }

/* Returns once everything so far is in the file. It waits up to a second for GPU work in flight. */
static inline int roctape_flush(void) { return roctape_call_("roctape_v1_flush"); }

/* Saves what is kept of the trace so far in a folder of its own, under `snapshots`, and returns
 * once that is there. It waits up to a second for GPU work in flight. */
static inline int roctape_snapshot(void) { return roctape_call_("roctape_v1_snapshot"); }

/* Flushes and ends the trace, whole, for a program that will not reach exit(). It cannot be undone.
 */
static inline int roctape_shutdown(void) { return roctape_call_("roctape_v1_shutdown"); }

#endif
