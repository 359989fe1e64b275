// The HIP calls that the stand-in has. Parameters are named as the real SDK reports them.
#pragma once

// clang-format off
#define HIP_RUNTIME_CALLS(CALL)                                                                    \
    CALL(hipChannelFormatDesc, hipCreateChannelDesc, (int, x), (int, y), (int, z), (int, w),       \
         (hipChannelFormatKind, f))                                                                \
    CALL(hipError_t, hipDeviceSynchronize)                                                         \
    CALL(hipError_t, hipEventCreate, (hipEvent_t *, event))                                        \
    CALL(hipError_t, hipEventCreateWithFlags, (hipEvent_t *, event), (unsigned, flags))            \
    CALL(hipError_t, hipEventDestroy, (hipEvent_t, event))                                         \
    CALL(hipError_t, hipEventElapsedTime, (float *, ms), (hipEvent_t, start), (hipEvent_t, stop))  \
    CALL(hipError_t, hipEventQuery, (hipEvent_t, event))                                           \
    CALL(hipError_t, hipEventRecord, (hipEvent_t, event), (hipStream_t, stream))                   \
    CALL(hipError_t, hipEventRecord_spt, (hipEvent_t, event), (hipStream_t, stream))               \
    CALL(hipError_t, hipEventSynchronize, (hipEvent_t, event))                                     \
    CALL(hipError_t, hipExtModuleLaunchKernel, (hipFunction_t, func),                              \
         (uint32_t, globalWorkSizeX), (uint32_t, globalWorkSizeY), (uint32_t, globalWorkSizeZ),    \
         (uint32_t, localWorkSizeX), (uint32_t, localWorkSizeY), (uint32_t, localWorkSizeZ),       \
         (size_t, sharedMemBytes), (hipStream_t, stream), (void **, kernelParams),                 \
         (void **, extra), (hipEvent_t, startEvent), (hipEvent_t, stopEvent), (uint32_t, flags))   \
    CALL(hipError_t, hipFree, (void *, ptr))                                                       \
    CALL(hipError_t, hipGetDevice, (int *, deviceId))                                              \
    CALL(hipError_t, hipGetDeviceCount, (int *, count))                                            \
    CALL(const char *, hipGetErrorName, (hipError_t, hip_error))                                   \
    CALL(hipError_t, hipGetFuncBySymbol, (hipFunction_t *, functionPtr),                           \
         (const void *, symbolPtr))                                                                \
    CALL(hipError_t, hipGraphDestroy, (hipGraph_t, graph))                                         \
    CALL(hipError_t, hipGraphExecDestroy, (hipGraphExec_t, graphExec))                             \
    CALL(hipError_t, hipGraphInstantiate, (hipGraphExec_t *, pGraphExec), (hipGraph_t, graph),     \
         (hipGraphNode_t *, pErrorNode), (char *, pLogBuffer), (size_t, bufferSize))               \
    CALL(hipError_t, hipGraphLaunch, (hipGraphExec_t, graphExec), (hipStream_t, stream))           \
    CALL(hipError_t, hipHostFree, (void *, ptr))                                                   \
    CALL(hipError_t, hipHostMalloc, (void **, ptr), (size_t, size), (unsigned, flags))             \
    CALL(hipError_t, hipIpcOpenMemHandle, (void **, devPtr), (hipIpcMemHandle_t, handle),          \
         (unsigned, flags))                                                                        \
    CALL(hipError_t, hipLaunchHostFunc, (hipStream_t, stream), (hipHostFn_t, fn),                  \
         (void *, userData))                                                                       \
    CALL(hipError_t, hipLaunchKernel, (const void *, function_address), (dim3, numBlocks),         \
         (dim3, dimBlocks), (void **, args), (size_t, sharedMemBytes), (hipStream_t, stream))      \
    CALL(hipError_t, hipLaunchKernel_spt, (const void *, function_address), (dim3, numBlocks),     \
         (dim3, dimBlocks), (void **, args), (size_t, sharedMemBytes), (hipStream_t, stream))      \
    CALL(hipError_t, hipMalloc, (void **, ptr), (size_t, size))                                    \
    CALL(hipError_t, hipMemcpy, (void *, dst), (const void *, src), (size_t, sizeBytes),           \
         (hipMemcpyKind, kind))                                                                    \
    CALL(hipError_t, hipMemcpyAsync, (void *, dst), (const void *, src), (size_t, sizeBytes),      \
         (hipMemcpyKind, kind), (hipStream_t, stream))                                             \
    CALL(hipError_t, hipMemcpyAsync_spt, (void *, dst), (const void *, src), (size_t, sizeBytes),  \
         (hipMemcpyKind, kind), (hipStream_t, stream))                                             \
    CALL(hipError_t, hipMemcpyFromSymbolAsync, (void *, dst), (const void *, symbol),              \
         (size_t, sizeBytes), (size_t, offset), (hipMemcpyKind, kind), (hipStream_t, stream))      \
    CALL(hipError_t, hipMemcpyWithStream, (void *, dst), (const void *, src),                      \
         (size_t, sizeBytes), (hipMemcpyKind, kind), (hipStream_t, stream))                        \
    CALL(hipError_t, hipMemset3DAsync, (hipPitchedPtr, pitchedDevPtr), (int, value),               \
         (hipExtent, extent), (hipStream_t, stream))                                               \
    CALL(hipError_t, hipMemsetAsync, (void *, dst), (int, value), (size_t, sizeBytes),             \
         (hipStream_t, stream))                                                                    \
    CALL(hipError_t, hipModuleGetFunction, (hipFunction_t *, function), (hipModule_t, module),     \
         (const char *, kname))                                                                    \
    CALL(hipError_t, hipModuleLaunchKernel, (hipFunction_t, func), (unsigned, gridDimX),           \
         (unsigned, gridDimY), (unsigned, gridDimZ), (unsigned, blockDimX),                        \
         (unsigned, blockDimY), (unsigned, blockDimZ), (unsigned, sharedMemBytes),                 \
         (hipStream_t, stream), (void **, kernelParams), (void **, extra))                         \
    CALL(hipError_t, hipModuleLoadData, (hipModule_t *, module), (const void *, image))            \
    CALL(hipError_t, hipProfilerStart)                                                             \
    CALL(hipError_t, hipProfilerStop)                                                              \
    CALL(hipError_t, hipSetDevice, (int, deviceId))                                                \
    CALL(hipError_t, hipStreamBeginCapture, (hipStream_t, stream), (hipStreamCaptureMode, mode))   \
    CALL(hipError_t, hipStreamCreate, (hipStream_t *, stream))                                     \
    CALL(hipError_t, hipStreamCreateWithFlags, (hipStream_t *, stream), (unsigned, flags))         \
    CALL(hipError_t, hipStreamDestroy, (hipStream_t, stream))                                      \
    CALL(hipError_t, hipStreamEndCapture, (hipStream_t, stream), (hipGraph_t *, pGraph))           \
    CALL(hipError_t, hipStreamQuery, (hipStream_t, stream))                                        \
    CALL(hipError_t, hipStreamSynchronize, (hipStream_t, stream))                                  \
    CALL(hipError_t, hipStreamSynchronize_spt, (hipStream_t, stream))                              \
    CALL(hipError_t, hipStreamWaitEvent, (hipStream_t, stream), (hipEvent_t, event),               \
         (unsigned, flags))                                                                        \
    CALL(hipError_t, hipTexRefSetMipmapLevelClamp, (textureReference *, texRef),                   \
         (float, minMipMapLevelClamp), (float, maxMipMapLevelClamp))

#define HIP_COMPILER_CALLS(CALL)                                                                   \
    CALL(void **, __hipRegisterFatBinary, (const void *, data))                                    \
    CALL(void, __hipRegisterFunction, (void **, modules), (const void *, hostFunction),            \
         (char *, deviceFunction), (const char *, deviceName), (unsigned, threadLimit),            \
         (dim3 *, tid), (dim3 *, bid), (dim3 *, blockDim), (dim3 *, gridDim), (int *, wSize))      \
    CALL(void, __hipRegisterVar, (void **, modules), (void *, var), (char *, hostVar),             \
         (char *, deviceVar), (int, ext), (size_t, size), (int, constant), (int, global))          \
    CALL(void, __hipUnregisterFatBinary, (void **, modules))
// clang-format on
