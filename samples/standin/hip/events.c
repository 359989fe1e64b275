// Events: each holds the time at which its stream reaches it.
#include "runtime.h"

struct ihipEvent_t {
    bool timed;
    uint64_t at_ns; // 0 until recorded.
};

hipError_t do_hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    if (!event) return hipErrorInvalidValue;
    *event = zeroed(sizeof **event);
    (*event)->timed = !(flags & hipEventDisableTiming);
    return hipSuccess;
}

hipError_t do_hipEventCreate(hipEvent_t *event) { return do_hipEventCreateWithFlags(event, 0); }

hipError_t do_hipEventDestroy(hipEvent_t event) {
    if (!event) return hipErrorInvalidHandle;
    free(event);
    return hipSuccess;
}

hipError_t do_hipEventRecord(hipEvent_t event, hipStream_t stream) {
    if (!event) return hipErrorInvalidHandle;
    stream = resolve_stream(stream);
    drain_dispatcher();
    pthread_mutex_lock(&timeline_lock);
    event->at_ns = later(now_ns(), stream_ready_at(stream));
    pthread_mutex_unlock(&timeline_lock);
    return hipSuccess;
}

hipError_t do_hipEventRecord_spt(hipEvent_t event, hipStream_t stream) {
    return do_hipEventRecord(event, per_thread_if_null(stream));
}

hipError_t do_hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    if (!event) return hipErrorInvalidHandle;
    if (flags) return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    drain_dispatcher();
    pthread_mutex_lock(&timeline_lock);
    advance_stream(stream, event->at_ns);
    pthread_mutex_unlock(&timeline_lock);
    return hipSuccess;
}

hipError_t do_hipEventSynchronize(hipEvent_t event) {
    if (!event) return hipErrorInvalidHandle;
    wait_until(read_time(&event->at_ns));
    return hipSuccess;
}

hipError_t do_hipEventQuery(hipEvent_t event) {
    if (!event) return hipErrorInvalidHandle;
    return has_passed(read_time(&event->at_ns)) ? hipSuccess : hipErrorNotReady;
}

hipError_t do_hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop) {
    if (!ms) return hipErrorInvalidValue;
    if (!start || !stop || !start->timed || !stop->timed) return hipErrorInvalidHandle;
    uint64_t start_ns = read_time(&start->at_ns), stop_ns = read_time(&stop->at_ns);
    if (!start_ns || !stop_ns) return hipErrorInvalidHandle;
    if (!has_passed(later(start_ns, stop_ns))) return hipErrorNotReady;
    *ms = (int64_t)(stop_ns - start_ns) / 1e6f;
    return hipSuccess;
}
