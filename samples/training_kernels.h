// The kernels of training.c, named as PyTorch on ROCm names them, with typical durations.
#pragma once
#include <standin/image.h>

// clang-format off
#define ELEMENTWISE "_ZN2at6native29vectorized_elementwise_kernelILi4E"
#define TENSILE_TUNING "_MI32x32x8x1_SN_1LDSB1_APM1_AF0EM1_AMAS3_ASEM1_GRVW8_GSU1_ISA90a_K1_LBSPP128_LPA8_LPB8_PGR2_PLR5_SIA3_SS1_SU32_SVW4_TT4_64_TLDS1_VW4_WS64_WG64_4_1_WGM8"

// KERNEL(id, microseconds, SGPRs, VGPRs, accumulation VGPRs, LDS bytes, scratch bytes, name)
#define LIBRARY_KERNELS(KERNEL)                                                                    \
    KERNEL(GEMM_QKV, 310, 80, 128, 128, 36864, 0, "Cijk_Alik_Bljk_BBS_BH_MT256x128x32" TENSILE_TUNING) \
    KERNEL(GEMM_PROJECT, 120, 80, 96, 64, 18432, 0, "Cijk_Alik_Bljk_BBS_BH_MT128x128x32" TENSILE_TUNING) \
    KERNEL(GEMM_MLP, 420, 88, 128, 256, 55296, 0, "Cijk_Alik_Bljk_BBS_BH_MT256x256x32" TENSILE_TUNING) \
    KERNEL(GEMM_INPUT_GRADIENT, 400, 88, 128, 128, 49152, 0, "Cijk_Ailk_Bljk_BBS_BH_MT256x128x64" TENSILE_TUNING) \
    KERNEL(GEMM_WEIGHT_GRADIENT, 450, 88, 128, 128, 49152, 0, "Cijk_Ailk_Bjlk_BBS_BH_MT128x256x64" TENSILE_TUNING) \
    KERNEL(ATTENTION, 380, 96, 128, 64, 16384, 0, "attn_fwd")                                      \
    KERNEL(ATTENTION_DK_DV, 560, 104, 256, 128, 32768, 0, "bwd_kernel_dk_dv")                      \
    KERNEL(ATTENTION_DQ, 340, 104, 192, 64, 16384, 0, "bwd_kernel_dq")

#define FRAMEWORK_KERNELS(KERNEL)                                                                  \
    KERNEL(EMBEDDING, 70, 48, 16, 0, 0, 0,                                                         \
           "_ZN2at6native12_GLOBAL__N_121indexSelectLargeIndexIN3c108BFloat16EljLi2ELi2ELin2ELb1EEEv" \
           "NS_4cuda6detail10TensorInfoIT_T1_EENS7_IKS8_S9_EENS7_IKT0_S9_EEiiS9_S9_l")             \
    KERNEL(LAYER_NORM, 46, 48, 40, 0, 96, 0,                                                       \
           "_ZN2at6native12_GLOBAL__N_128vectorized_layer_norm_kernelIN3c108BFloat16EfEEv"         \
           "iT0_PKT_S8_S8_PS5_S9_PS6_")                                                            \
    KERNEL(LAYER_NORM_GRADIENT, 78, 48, 48, 0, 1024, 0,                                            \
           "_ZN2at6native12_GLOBAL__N_128layer_norm_grad_input_kernelIN3c108BFloat16EfEEv"         \
           "PKT_S7_PKT0_SA_S7_PS5_i")                                                              \
    KERNEL(ADD, 27, 32, 16, 0, 0, 0,                                                               \
           ELEMENTWISE "NS0_15CUDAFunctor_addIN3c108BFloat16EEESt5arrayIPcLm3EEEEviT0_T1_")        \
    KERNEL(GELU, 84, 32, 24, 0, 0, 0,                                                              \
           ELEMENTWISE "ZZZNS0_18GeluCUDAKernelImplERNS_18TensorIteratorBaseENS0_8GeluTypeEENKUlvE0_" \
           "clEvENKUlvE2_clEvEUlN3c108BFloat16EE_St5arrayIPcLm2EEEEviT0_T1_")                      \
    KERNEL(GELU_GRADIENT, 118, 32, 32, 0, 0, 0,                                                    \
           ELEMENTWISE "ZZZNS0_26GeluBackwardCUDAKernelImplERNS_18TensorIteratorBaseENS0_8GeluTypeEE" \
           "NKUlvE0_clEvENKUlvE2_clEvEUlN3c108BFloat16ES8_E_St5arrayIPcLm3EEEEviT0_T1_")           \
    KERNEL(SOFTMAX, 520, 48, 36, 0, 4096, 0,                                                       \
           "_ZN2at6native12_GLOBAL__N_119cunn_SoftMaxForwardILi4EfffNS1_25LogSoftMaxForwardEpilogueEEEv" \
           "PT2_PKT0_i")                                                                           \
    KERNEL(NLL_LOSS, 36, 40, 20, 0, 256, 0,                                                        \
           "_ZN2at6native12_GLOBAL__N_138nll_loss_forward_reduce_cuda_kernel_2dIfflEEv"            \
           "PT_S4_PKS3_PKT1_S6_bllll")                                                             \
    KERNEL(CLIP_GRADIENT, 3, 24, 8, 0, 0, 0,                                                       \
           ELEMENTWISE "NS0_13AUnaryFunctorIfffNS0_15binary_internal10MulFunctorIfEEEE"            \
           "St5arrayIPcLm2EEEEviT0_T1_")                                                           \
    KERNEL(ADAM, 330, 104, 128, 0, 0, 272,                                                         \
           "_ZN2at6native12_GLOBAL__N_125multi_tensor_apply_kernelINS1_32FusedOptimizerTensorListMetadata" \
           "ILi4EEENS1_20FusedAdamMathFunctorIfLi4EEEJPKfddddEEEvT_T0_DpT1_")                      \
    KERNEL(ALL_REDUCE, 900, 112, 128, 0, 21264, 0, "_Z21ncclDevKernel_GenericP11ncclDevCommmP8ncclWork")
// clang-format on

#define KERNEL_ID(id, ...) id,
enum kernel { LIBRARY_KERNELS(KERNEL_ID) FRAMEWORK_KERNELS(KERNEL_ID) KERNEL_COUNT };
enum { FIRST_FRAMEWORK_KERNEL = EMBEDDING };

#define KERNEL_DURATION(id, microseconds, ...) microseconds,
static const unsigned typical_us[] = {LIBRARY_KERNELS(KERNEL_DURATION)
                                          FRAMEWORK_KERNELS(KERNEL_DURATION)};

#define KERNEL_DESCRIPTION(id, microseconds, sgprs, vgprs, accum_vgprs, lds, scratch, name)        \
    {name, sgprs, vgprs, accum_vgprs, lds, scratch},
static const struct standin_kernel kernels[] = {LIBRARY_KERNELS(KERNEL_DESCRIPTION)
                                                    FRAMEWORK_KERNELS(KERNEL_DESCRIPTION)};
