// The stand-in's roctx: the same calls, in the same order, as the real library's three tables.
#pragma once
#include <standin/calls.h>

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;
struct hsa_agent_s;
struct ihipStream_t;

// clang-format off
#define ROCTX_CORE_CALLS(CALL)                                                                     \
    CALL(void, roctxMarkA, (const char *, message))                                                \
    CALL(int, roctxRangePushA, (const char *, message))                                            \
    CALL(int, roctxRangePop)                                                                       \
    CALL(roctx_range_id_t, roctxRangeStartA, (const char *, message))                              \
    CALL(void, roctxRangeStop, (roctx_range_id_t, id))                                             \
    CALL(int, roctxGetThreadId, (roctx_thread_id_t *, tid))

#define ROCTX_CONTROL_CALLS(CALL)                                                                  \
    CALL(int, roctxProfilerPause, (roctx_thread_id_t, tid))                                        \
    CALL(int, roctxProfilerResume, (roctx_thread_id_t, tid))

#define ROCTX_NAME_CALLS(CALL)                                                                     \
    CALL(int, roctxNameOsThread, (const char *, name))                                             \
    CALL(int, roctxNameHsaAgent, (const char *, name), (const struct hsa_agent_s *, agent))        \
    CALL(int, roctxNameHipDevice, (const char *, name), (int, device_id))                          \
    CALL(int, roctxNameHipStream, (const char *, name), (const struct ihipStream_t *, stream))
// clang-format on

#ifdef __cplusplus
extern "C" {
#endif
ROCTX_CORE_CALLS(STANDIN_DECLARE)
ROCTX_CONTROL_CALLS(STANDIN_DECLARE)
ROCTX_NAME_CALLS(STANDIN_DECLARE)
#ifdef __cplusplus
}
#endif
