// An SDK client that replaces hipDriverGetVersion with a function which prints a backtrace and
// throws. Loaded before roctape, it ends up behind roctape's trampoline.
#include <rocprofiler-sdk/hip.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <hip/amd_detail/hip_api_trace.hpp>

#include <execinfo.h>
#include <stdexcept>
#include <unistd.h>

static hipError_t trace_and_throw(int *) {
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), STDOUT_FILENO);
    throw std::runtime_error("from the table");
}

static void on_table(rocprofiler_intercept_table_t, uint64_t, uint64_t, void **tables, uint64_t,
                     void *) {
    static_cast<HipDispatchTable *>(tables[0])->hipDriverGetVersion_fn = trace_and_throw;
}

extern "C" rocprofiler_tool_configure_result_t *
rocprofiler_configure(uint32_t, const char *, uint32_t, rocprofiler_client_id_t *) {
    static rocprofiler_tool_configure_result_t result = {sizeof result, nullptr, nullptr, nullptr};
    rocprofiler_at_intercept_table_registration(on_table, ROCPROFILER_HIP_RUNTIME_TABLE, nullptr);
    return &result;
}
