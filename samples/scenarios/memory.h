// Copies and allocations.
#pragma once
#include "scenario.h"

// Six copy calls, each in a range of its own:
//   "pageable in"   hipMemcpy            4 MiB  host to device
//   "pinned in"     hipMemcpyAsync       8 MiB  host to device
//   "on device"     hipMemcpyAsync       3 MiB  no copy, but 1 __amd_rocclr_copyBuffer kernel
//   "pinned out"    hipMemcpyAsync       2 MiB  device to host, given as hipMemcpyDefault
//   "pageable out"  hipMemcpyWithStream  5 MiB  device to host
//   "on host"       hipMemcpy            1 MiB  nothing on the device
static void copies(void) {
    enum { BYTES = 8 * MIB };
    char *pageable = (char *)malloc(BYTES), *pinned, *first, *second;
    set_up();
    CHECK(hipHostMalloc((void **)&pinned, BYTES, 0));
    CHECK(hipMalloc((void **)&first, BYTES));
    CHECK(hipMalloc((void **)&second, BYTES));
    memset(pageable, 1, BYTES);
    memset(pinned, 2, BYTES);

    roctxRangePushA("pageable in");
    CHECK(hipMemcpy(first, pageable, 4 * MIB, hipMemcpyHostToDevice));
    roctxRangePop();
    roctxRangePushA("pinned in");
    CHECK(hipMemcpyAsync(first, pinned, 8 * MIB, hipMemcpyHostToDevice, stream));
    roctxRangePop();
    roctxRangePushA("on device");
    CHECK(hipMemcpyAsync(second, first, 3 * MIB, hipMemcpyDeviceToDevice, stream));
    roctxRangePop();
    roctxRangePushA("pinned out");
    CHECK(hipMemcpyAsync(pinned, first, 2 * MIB, hipMemcpyDefault, stream));
    roctxRangePop();
    roctxRangePushA("pageable out");
    CHECK(hipMemcpyWithStream(pageable, first, 5 * MIB, hipMemcpyDeviceToHost, stream));
    roctxRangePop();
    EXPECT(pageable[5 * MIB - 1] == 2 && pageable[5 * MIB] == 1);
    roctxRangePushA("on host");
    CHECK(hipMemcpy(pageable, pageable + 6 * MIB, MIB, hipMemcpyHostToHost));
    roctxRangePop();
    finish();
    free(pageable);
}

// No `set_up`. In the range "allocate": 4, 8 and 16 MiB on the device, and 6 MiB pinned. In "free":
// all but the 16 MiB. The device's peak is 28 MiB. Real ROCm adds allocations of its own, most of
// them in the first call, hipGetDevice.
static void allocations(void) {
    void *small, *medium, *leaked, *pinned;
    int device;
    CHECK(hipGetDevice(&device));
    roctxRangePushA("allocate");
    CHECK(hipMalloc(&small, 4 * MIB));
    CHECK(hipMalloc(&medium, 8 * MIB));
    CHECK(hipMalloc(&leaked, 16 * MIB));
    CHECK(hipHostMalloc(&pinned, 6 * MIB, 0));
    roctxRangePop();
    roctxRangePushA("free");
    CHECK(hipFree(medium));
    CHECK(hipFree(small));
    CHECK(hipHostFree(pinned));
    roctxRangePop();
    finish();
}
