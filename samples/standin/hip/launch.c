// The calls that launch a kernel.
#include "runtime.h"

enum { MAX_WORKGROUP = 1024 };

static uint64_t volume(dim3 size) { return (uint64_t)size.x * size.y * size.z; }

static hipError_t launch(hipFunction_t function, dim3 grid, dim3 workgroup, size_t lds_bytes,
                         hipStream_t stream) {
    if (!function) return hipErrorInvalidHandle;
    if (!volume(grid) || !volume(workgroup) || volume(workgroup) > MAX_WORKGROUP)
        return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    struct command command = {KERNEL, stream, .dispatch = dispatch_of(function, stream->gpu),
                              .queue = stream->queue};
    command.dispatch.grid = grid;
    command.dispatch.workgroup = workgroup;
    command.dispatch.lds_bytes += lds_bytes;
    submit(&command);
    return hipSuccess;
}

static dim3 work_items(dim3 blocks, dim3 block) {
    return (dim3){blocks.x * block.x, blocks.y * block.y, blocks.z * block.z};
}

hipError_t do_hipLaunchKernel(const void *host_function, dim3 blocks, dim3 block, void **arguments,
                              size_t lds_bytes, hipStream_t stream) {
    (void)arguments;
    hipFunction_t function;
    return do_hipGetFuncBySymbol(&function, host_function)
               ?: launch(function, work_items(blocks, block), block, lds_bytes, stream);
}

hipError_t do_hipLaunchKernel_spt(const void *host_function, dim3 blocks, dim3 block,
                                  void **arguments, size_t lds_bytes, hipStream_t stream) {
    return do_hipLaunchKernel(host_function, blocks, block, arguments, lds_bytes,
                              per_thread_if_null(stream));
}

hipError_t do_hipModuleLaunchKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y,
                                    unsigned blocks_z, unsigned block_x, unsigned block_y,
                                    unsigned block_z, unsigned lds_bytes, hipStream_t stream,
                                    void **arguments, void **extra) {
    if (arguments && extra) return hipErrorInvalidValue;
    dim3 block = {block_x, block_y, block_z};
    return launch(function, work_items((dim3){blocks_x, blocks_y, blocks_z}, block), block,
                  lds_bytes, stream);
}

hipError_t do_hipExtModuleLaunchKernel(hipFunction_t function, uint32_t grid_x, uint32_t grid_y,
                                       uint32_t grid_z, uint32_t block_x, uint32_t block_y,
                                       uint32_t block_z, size_t lds_bytes, hipStream_t stream,
                                       void **arguments, void **extra, hipEvent_t start,
                                       hipEvent_t stop, uint32_t flags) {
    (void)flags;
    if (arguments && extra) return hipErrorInvalidValue;
    if (start) do_hipEventRecord(start, stream);
    hipError_t error = launch(function, (dim3){grid_x, grid_y, grid_z},
                              (dim3){block_x, block_y, block_z}, lds_bytes, stream);
    if (stop) do_hipEventRecord(stop, stream);
    return error;
}
