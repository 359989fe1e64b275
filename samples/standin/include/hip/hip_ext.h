// Real HIP declares hipExtModuleLaunchKernel here; the stand-in has one header for everything.
#pragma once
#include <hip/hip_runtime.h>
