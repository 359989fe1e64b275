// A program that marks its ranges through the old libroctx64 alone, as PyTorch does.
//
// Right trace: a range "run" (start/stop) around 5 "step" ranges, each with a nested "forward" that
// launches 2 scale and is followed by 1 reduce; then the mark "done". That is 10 scale and 5
// reduce.
#include "sample.h"

#include <roctracer/roctx.h>

int main(void) {
    float *data;
    CHECK(hipMalloc((void **)&data, 1 << 20));
    roctx_range_id_t run = roctxRangeStartA("run");
    for (int step = 0; step < 5; step++) {
        roctxRangePushA("step");
        roctxRangePushA("forward");
        launch_scale(data, NULL);
        launch_scale(data, NULL);
        roctxRangePop();
        launch_reduce(data, NULL);
        CHECK(hipDeviceSynchronize());
        roctxRangePop();
    }
    roctxRangeStop(run);
    roctxMarkA("done");
    CHECK(hipFree(data));
    return 0;
}
