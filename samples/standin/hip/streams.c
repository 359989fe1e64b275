// Streams, and the four hardware queues per GPU that they share.
#include "runtime.h"

int do_hsa_queue_create(uint64_t node, uint32_t size, uint32_t type, void *callback, void *data,
                        uint32_t scratch_bytes, uint32_t lds_bytes, void **queue) {
    static uint64_t last_id;
    (void)node, (void)size, (void)type, (void)callback, (void)scratch_bytes, (void)lds_bytes;
    struct engine *engine = *queue = data;
    engine->id = ++last_id;
    return 0;
}

struct engine *open_queue(struct gpu *gpu, int index) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct engine *queue = &gpu->queues[index];
    if (queue->id) return queue;
    void *made;
    pthread_mutex_lock(&lock);
    if (!queue->id)
        hsa.core->hsa_queue_create(gpu->node, 4096, 0, NULL, queue, UINT32_MAX, UINT32_MAX, &made);
    pthread_mutex_unlock(&lock);
    return queue;
}

static hipStream_t new_stream(unsigned flags) {
    struct gpu *gpu = current_gpu();
    hipStream_t stream = zeroed(sizeof *stream);
    *stream = (struct ihipStream_t){
        .gpu = gpu,
        .queue = ++gpu->streams_made % QUEUES_PER_GPU,
        .blocking = !(flags & hipStreamNonBlocking),
    };
    open_queue(gpu, stream->queue);
    return stream;
}

hipStream_t resolve_stream(hipStream_t stream) {
    static __thread hipStream_t per_thread[1 + MAX_GPUS];
    struct gpu *gpu = current_gpu();
    if (!stream || stream == hipStreamLegacy) return &gpu->null_stream;
    if (stream != hipStreamPerThread) return stream;
    if (!per_thread[gpu->node]) per_thread[gpu->node] = new_stream(0);
    return per_thread[gpu->node];
}

// What the null stream means to a call whose name ends in _spt.
hipStream_t per_thread_if_null(hipStream_t stream) { return stream ?: hipStreamPerThread; }

// When the stream's next command may start. Needs the timeline's lock.
uint64_t stream_ready_at(hipStream_t stream) {
    const struct gpu *gpu = stream->gpu;
    if (stream == &gpu->null_stream) return gpu->blocking_done_at_ns;
    return later(stream->done_at_ns, stream->blocking ? gpu->null_stream.done_at_ns : 0);
}

// Needs the timeline's lock.
void advance_stream(hipStream_t stream, uint64_t time_ns) {
    struct gpu *gpu = stream->gpu;
    stream->done_at_ns = later(stream->done_at_ns, time_ns);
    gpu->done_at_ns = later(gpu->done_at_ns, time_ns);
    if (stream->blocking) gpu->blocking_done_at_ns = later(gpu->blocking_done_at_ns, time_ns);
}

// Reads a time that the timeline's lock guards, once it covers all that was submitted.
uint64_t read_time(const uint64_t *time_ns) {
    drain_dispatcher();
    pthread_mutex_lock(&timeline_lock);
    uint64_t value = *time_ns;
    pthread_mutex_unlock(&timeline_lock);
    return value;
}

static uint64_t done_at(hipStream_t stream) {
    const struct gpu *gpu = stream->gpu;
    return read_time(stream == &gpu->null_stream ? &gpu->blocking_done_at_ns : &stream->done_at_ns);
}

hipError_t do_hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    if (!stream || flags & ~hipStreamNonBlocking) return hipErrorInvalidValue;
    *stream = new_stream(flags);
    return hipSuccess;
}

hipError_t do_hipStreamCreate(hipStream_t *stream) {
    return do_hipStreamCreateWithFlags(stream, 0);
}

hipError_t do_hipStreamDestroy(hipStream_t stream) {
    if (!stream || stream == hipStreamLegacy || stream == hipStreamPerThread)
        return hipErrorInvalidHandle;
    drain_dispatcher();
    free(stream);
    return hipSuccess;
}

hipError_t do_hipStreamSynchronize(hipStream_t stream) {
    stream = resolve_stream(stream);
    if (stream->capture) return hipErrorStreamCaptureUnsupported;
    wait_until(done_at(stream));
    return hipSuccess;
}

hipError_t do_hipStreamSynchronize_spt(hipStream_t stream) {
    return do_hipStreamSynchronize(per_thread_if_null(stream));
}

hipError_t do_hipStreamQuery(hipStream_t stream) {
    return has_passed(done_at(resolve_stream(stream))) ? hipSuccess : hipErrorNotReady;
}

// The function runs on the signal thread. Waits cover it, but it takes no time on its stream.
hipError_t do_hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *data) {
    if (!function) return hipErrorInvalidValue;
    submit(&(struct command){HOST_FUNCTION, resolve_stream(stream), .function = function,
                             .function_data = data});
    return hipSuccess;
}
