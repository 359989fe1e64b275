// Catches what throwing_client.cpp throws out of a HIP call, between two ordinary calls.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <stdexcept>

extern "C" __attribute__((noinline)) bool call_and_catch() {
    try {
        int version;
        (void)hipDriverGetVersion(&version);
        return false;
    } catch (const std::runtime_error &error) {
        std::printf("caught: %s\n", error.what());
        return true;
    }
}

int main() {
    int device;
    if (hipGetDevice(&device) != hipSuccess || !call_and_catch()) return 1;
    return hipGetDevice(&device) != hipSuccess;
}
