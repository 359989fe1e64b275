// What the stand-in has in place of a compiled code object: kernels' names and resources.
// It is the argument of __hipRegisterFatBinary and hipModuleLoadData.
#pragma once
#include <stddef.h>
#include <stdint.h>

struct standin_kernel {
    const char *name; // Mangled, without ".kd".
    uint32_t sgprs, vgprs, accum_vgprs;
    uint32_t lds_bytes;     // Per workgroup.
    uint32_t scratch_bytes; // Per work-item.
};

struct standin_image {
    const struct standin_kernel *kernels;
    size_t count;
};
