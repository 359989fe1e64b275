// Copies and fills. Only a copy that crosses between two nodes is a copy to the SDK: within one
// GPU it is a kernel, and within the host it is a memcpy that the SDK never sees.
#include "runtime.h"

// The kernel is sized to move about a terabyte a second.
static void submit_blit(hipFunction_t kernel, struct command *command) {
    enum { WORKGROUP = 256, BYTES_PER_WORK_ITEM = 1024 };
    command->type = KERNEL;
    command->queue = command->stream->queue;
    command->dispatch = dispatch_of(kernel, command->stream->gpu);
    command->dispatch.workgroup = (dim3){WORKGROUP, 1, 1};
    command->dispatch.grid =
        (dim3){(command->bytes / BYTES_PER_WORK_ITEM / WORKGROUP + 1) * WORKGROUP, 1, 1};
    submit(command);
}

// The addresses decide the direction, whatever `kind` says. Pageable memory makes the call wait.
hipError_t do_hipMemcpyAsync(void *dst, const void *src, size_t bytes, hipMemcpyKind kind,
                             hipStream_t stream) {
    if (!bytes) return hipSuccess;
    if (!dst || !src || kind > hipMemcpyDefault) return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    struct placement to = placement_of(dst), from = placement_of(src);
    struct command command = {COPY,
                              stream,
                              .dst = dst,
                              .src = src,
                              .bytes = bytes,
                              .dst_node = to.node,
                              .src_node = from.node};
    if (to.node == from.node && to.node != CPU_NODE) {
        submit_blit(copy_kernel(), &command);
    } else {
        if (to.node == from.node) command.type = HOST_FUNCTION;
        submit(&command);
    }
    return (to.pageable || from.pageable) && !stream->capture ? do_hipStreamSynchronize(stream)
                                                              : hipSuccess;
}

hipError_t do_hipMemcpyAsync_spt(void *dst, const void *src, size_t bytes, hipMemcpyKind kind,
                                 hipStream_t stream) {
    return do_hipMemcpyAsync(dst, src, bytes, kind, per_thread_if_null(stream));
}

// Real HIP makes the inner call through its dispatch table, so a tool sees one inside the other.
hipError_t do_hipMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t bytes, size_t offset,
                                       hipMemcpyKind kind, hipStream_t stream) {
    if (placement_of(symbol).node == CPU_NODE) return hipErrorInvalidValue;
    return hipMemcpyAsync(dst, (const char *)symbol + offset, bytes, kind, stream);
}

hipError_t do_hipMemcpyWithStream(void *dst, const void *src, size_t bytes, hipMemcpyKind kind,
                                  hipStream_t stream) {
    return do_hipMemcpyAsync(dst, src, bytes, kind, stream) ?: do_hipStreamSynchronize(stream);
}

hipError_t do_hipMemcpy(void *dst, const void *src, size_t bytes, hipMemcpyKind kind) {
    return do_hipMemcpyWithStream(dst, src, bytes, kind, NULL);
}

hipError_t do_hipMemsetAsync(void *dst, int value, size_t bytes, hipStream_t stream) {
    if (!bytes) return hipSuccess;
    if (placement_of(dst).pageable) return hipErrorInvalidValue;
    submit_blit(fill_kernel(),
                &(struct command){
                    .stream = resolve_stream(stream), .dst = dst, .fill = value, .bytes = bytes});
    return hipSuccess;
}

// Only a box without gaps between its rows.
hipError_t do_hipMemset3DAsync(hipPitchedPtr dst, int value, hipExtent extent, hipStream_t stream) {
    if (extent.width != dst.pitch) return hipErrorNotSupported;
    return do_hipMemsetAsync(dst.ptr, value, extent.width * extent.height * extent.depth, stream);
}
