// The stand-in's HIP: the part of the API that the samples use, with the real values and layouts.
#pragma once
#include <standin/calls.h>
#include <standin/hip_calls.h>
#include <stddef.h>

#define HIP_ERRORS(ERROR)                                                                          \
    ERROR(hipSuccess, 0)                                                                           \
    ERROR(hipErrorInvalidValue, 1)                                                                 \
    ERROR(hipErrorOutOfMemory, 2)                                                                  \
    ERROR(hipErrorInvalidDeviceFunction, 98)                                                       \
    ERROR(hipErrorInvalidDevice, 101)                                                              \
    ERROR(hipErrorInvalidHandle, 400)                                                              \
    ERROR(hipErrorIllegalState, 401)                                                               \
    ERROR(hipErrorNotFound, 500)                                                                   \
    ERROR(hipErrorNotReady, 600)                                                                   \
    ERROR(hipErrorNotSupported, 801)                                                               \
    ERROR(hipErrorStreamCaptureUnsupported, 900)
#define HIP_ERROR_VALUE(name, value) name = value,
typedef enum { HIP_ERRORS(HIP_ERROR_VALUE) } hipError_t;

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipGraph *hipGraph_t;
typedef struct hipGraphExec *hipGraphExec_t;
typedef struct hipGraphNode *hipGraphNode_t;
typedef void (*hipHostFn_t)(void *userData);

#define hipStreamLegacy ((hipStream_t)1)
#define hipStreamPerThread ((hipStream_t)2)
#define hipStreamNonBlocking 1
#define hipEventDisableTiming 2
#define hipIpcMemLazyEnablePeerAccess 1

typedef enum {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
} hipMemcpyKind;

typedef enum {
    hipStreamCaptureModeGlobal,
    hipStreamCaptureModeThreadLocal,
    hipStreamCaptureModeRelaxed,
} hipStreamCaptureMode;

typedef enum {
    hipChannelFormatKindSigned,
    hipChannelFormatKindUnsigned,
    hipChannelFormatKindFloat,
    hipChannelFormatKindNone,
} hipChannelFormatKind;

typedef struct {
    uint32_t x, y, z;
} dim3;

typedef struct {
    int x, y, z, w;
    hipChannelFormatKind f;
} hipChannelFormatDesc;

typedef struct {
    void *ptr;
    size_t pitch, xsize, ysize;
} hipPitchedPtr;

typedef struct {
    size_t width, height, depth;
} hipExtent;

typedef struct {
    char reserved[64];
} hipIpcMemHandle_t;

typedef struct {
    float minMipmapLevelClamp, maxMipmapLevelClamp;
} textureReference;

#ifdef __cplusplus
extern "C" {
#endif
HIP_RUNTIME_CALLS(STANDIN_DECLARE)
HIP_COMPILER_CALLS(STANDIN_DECLARE)
#ifdef __cplusplus
}
#endif
