// The stand-in's libroctx64: the roctx of roctracer, which rocprofiler-sdk never hears from.
#pragma once
#include <stdint.h>

typedef uint64_t roctx_range_id_t;

#ifdef __cplusplus
extern "C" {
#endif
void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
roctx_range_id_t roctxRangeStartA(const char *message);
void roctxRangeStop(roctx_range_id_t id);
#ifdef __cplusplus
}
#endif
