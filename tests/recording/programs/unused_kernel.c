// Launches reduce once. The fat binary also holds scale, which the compiler gives no host function.
#include "../../../samples/sample.h"

int main(void) {
    float *data;
    int count = 1;
    void *arguments[] = {&data, &count};
    CHECK(hipMalloc((void **)&data, 4096));
    CHECK(hipLaunchKernel(REDUCE, dim3(1), dim3(64), arguments, 0, NULL));
    CHECK(hipDeviceSynchronize());
}
