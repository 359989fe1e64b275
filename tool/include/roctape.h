/* Controls roctape from inside a program. Header only: there is nothing to link (but -ldl before
 * glibc 2.34), and a program that is not being recorded runs as usual.
 *
 * Each function may be called from any thread, but not from a signal handler. */
#ifndef ROCTAPE_H
#define ROCTAPE_H

#include <dlfcn.h>
#include <stddef.h>

enum {
    ROCTAPE_OK = 0,
    /* libroctape.so is not in the process, or recording has been shut down. */
    ROCTAPE_NOT_RECORDING = -1,
    /* The disk was failing or too slow, so the file lacks something for now. */
    ROCTAPE_NOT_WRITTEN = -2,
    /* The process has taken as many snapshots as --max-snapshots allows. */
    ROCTAPE_LIMIT_REACHED = -3
};

static inline int roctape_call_(const char *name) {
    int (*function)(void) = NULL;
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program) return ROCTAPE_NOT_RECORDING;
    *(void **)&function = dlsym(program, name);
    dlclose(program);
    return function ? function() : ROCTAPE_NOT_RECORDING;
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
