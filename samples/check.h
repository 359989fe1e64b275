// CHECK(call): ends a sample with status 2 when a HIP call fails.
#pragma once
#include <hip/hip_runtime.h>

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        hipError_t error = (call);                                                                 \
        if (error != hipSuccess) {                                                                 \
            fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(error));                            \
            exit(2);                                                                               \
        }                                                                                          \
    } while (0)
