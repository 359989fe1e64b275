// The few HSA calls that the stand-in's HIP makes. Handles are plain numbers: an agent or a memory
// pool is its node (0 for the CPU, then the GPUs); a signal or an executable is an address.
#pragma once

// clang-format off
#define HSA_CORE_CALLS(CALL)                                                                       \
    CALL(int, hsa_init)                                                                            \
    CALL(int, hsa_queue_create, (uint64_t, agent), (uint32_t, size), (uint32_t, type),             \
         (void *, callback), (void *, data), (uint32_t, private_segment_size),                     \
         (uint32_t, group_segment_size), (void **, queue))                                         \
    CALL(int64_t, hsa_signal_wait_scacquire, (uint64_t, signal), (int, condition),                 \
         (int64_t, compare_value), (uint64_t, timeout_hint), (int, wait_state_hint))               \
    CALL(int, hsa_executable_freeze, (uint64_t, executable), (const char *, options))

#define HSA_AMD_CALLS(CALL)                                                                        \
    CALL(int, hsa_amd_memory_pool_allocate, (uint64_t, memory_pool), (size_t, size),               \
         (uint32_t, flags), (void **, ptr))                                                        \
    CALL(int, hsa_amd_memory_pool_free, (void *, ptr))                                             \
    CALL(int, hsa_amd_memory_async_copy, (void *, dst), (uint64_t, dst_agent),                     \
         (const void *, src), (uint64_t, src_agent), (size_t, size), (uint32_t, num_dep_signals),  \
         (const void *, dep_signals), (uint64_t, completion_signal))
// clang-format on
