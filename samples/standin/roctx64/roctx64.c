// libroctx64: it keeps count of ranges and tells nobody, as the real one does without roctracer.
#include <roctracer/roctx.h>

static __thread int depth;
static roctx_range_id_t last_range;

void roctxMarkA(const char *message) { (void)message; }

int roctxRangePushA(const char *message) {
    (void)message;
    return depth++;
}

int roctxRangePop(void) { return depth ? --depth : -1; }

roctx_range_id_t roctxRangeStartA(const char *message) {
    (void)message;
    return __atomic_add_fetch(&last_range, 1, __ATOMIC_RELAXED);
}

void roctxRangeStop(roctx_range_id_t id) { (void)id; }
