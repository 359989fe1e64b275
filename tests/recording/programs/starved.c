// A loop whose GPU waits for the host. Each of 10 steps waits 40 ms in `load_batch`, and launches
// two kernels from `forward` and one from `backward`. Before its first HIP call it waits 0.6 s in
// `parse_options`.
#include "../../../samples/sample.h"

#include <roctape.h>
#include <unistd.h>

static volatile int calls;

// The count keeps each one's last call from becoming a jump.
#define FUNCTION(name, body)                                                                       \
    __attribute__((noinline)) void name(float *data) { (void)data, body, calls = calls + 1; }
#ifdef __cplusplus
extern "C" {
#endif
FUNCTION(parse_options, usleep(600000))
FUNCTION(load_batch, usleep(40000))
FUNCTION(forward, (launch_scale(data, 0), launch_scale(data, 0)))
FUNCTION(backward, launch_reduce(data, 0))
#ifdef __cplusplus
}
#endif

int main(void) {
    float *data;
    parse_options(NULL);
    CHECK(hipMalloc((void **)&data, 4096));
    for (int step = 0; step < 10; step++) {
        roctape_range_push("step");
        load_batch(data);
        forward(data);
        backward(data);
        CHECK(hipDeviceSynchronize());
        roctape_range_pop();
    }
    return 0;
}
