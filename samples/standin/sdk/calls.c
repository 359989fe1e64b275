// Wrappers that report API calls to callback services, made from the runtimes' lists of calls.
//
// A payload is:  | size | union of every call's arguments | union of results |
// so the result's offset depends on the SDK's build, and has to be worked out from `size`.
#include "sdk.h"

// Sizes of the two unions in the real SDK.
enum { HIP_ARGUMENTS = 88, HIP_RESULT = 24, HSA_ARGUMENTS = 192, MARKER_ARGUMENTS = 16, WORD = 8 };
enum { RCCL_ARGUMENTS = 152, CODEC_ARGUMENTS = 48 };

struct traced_call {
    struct event event;
    const struct event *caller;
    int operation;
    uint64_t payload[(WORD + HSA_ARGUMENTS + GROWTH_BYTES + WORD) / WORD];
};

static bool enter(struct traced_call *call, enum kind kind, int operation, const void *arguments,
                  size_t size) {
    if (!begin_event(&call->event, kind, operation)) return false;
    call->event.ancestor = call->event.correlation;
    call->event.correlation = new_correlation();
    call->operation = operation;
    call->caller = open_call;
    open_call = &call->event;

    size_t union_size =
        settings.short_records ? (size + WORD - 1) / WORD * WORD : apis[kind].arguments_size;
    if (settings.long_records) union_size += GROWTH_BYTES;
    memset(call->payload, POISON, sizeof call->payload);
    call->payload[0] = WORD + union_size + apis[kind].result_size;
    memcpy(&call->payload[1], arguments, size);
    memset((char *)&call->payload[1] + union_size, 0, apis[kind].result_size);
    notify(&call->event, operation, PHASE_ENTER, call->payload);
    return true;
}

static void leave(struct traced_call *call, const void *result, size_t size) {
    memcpy((char *)call->payload + call->payload[0] - apis[call->event.kind].result_size, result,
           size);
    notify(&call->event, call->operation, PHASE_EXIT, call->payload);
    open_call = call->caller;
}

// clang-format off
#define FORMAT_OF(type) _Generic(*(type *)0,                                                       \
    int: AS_SIGNED, int64_t: AS_SIGNED, unsigned: AS_UNSIGNED, uint64_t: AS_UNSIGNED,              \
    float: AS_FLOAT, const char *: AS_TEXT, dim3: AS_DIM3, hipExtent: AS_EXTENT,                   \
    hipPitchedPtr: AS_PITCHED_POINTER, hipIpcMemHandle_t: AS_BYTES,                                \
    int *: TO_INT, size_t *: TO_SIZE, float *: TO_FLOAT,                                           \
    hipStream_t *: TO_HANDLE, hipEvent_t *: TO_HANDLE, hipGraph_t *: TO_HANDLE,                    \
    hipGraphExec_t *: TO_HANDLE, hipModule_t *: TO_HANDLE, hipFunction_t *: TO_HANDLE,             \
    default: AS_ADDRESS)

#define FIELD(type, name) type name;
#define FIELD_NONE
#define PARAMETER(type, name) {#name, #type, sizeof(type), _Alignof(type), FORMAT_OF(type)},
#define PARAMETER_NONE

// The value of `call`, or 0 when it has none.
#define VALUE_OF(result, call)                                                                     \
    __builtin_choose_expr(__builtin_types_compatible_p(result, void), ((call), 0), (call))

#define WRAPPER(kind, originals, result, name, ...)                                                \
    static result traced_##name(STANDIN_PARAMETERS(__VA_ARGS__)) {                                 \
        struct {                                                                                   \
            STANDIN_MAP(FIELD, STANDIN_NOTHING, ##__VA_ARGS__)                                     \
        } arguments = {STANDIN_ARGUMENTS(__VA_ARGS__)};                                            \
        struct traced_call call;                                                                   \
        int operation = offsetof(__typeof__(originals), name) / WORD - 1;                          \
        bool traced = enter(&call, kind, operation, &arguments, sizeof arguments);                 \
        __auto_type returned = VALUE_OF(result, originals.name(STANDIN_ARGUMENTS(__VA_ARGS__)));   \
        if (traced) leave(&call, &returned, sizeof returned);                                      \
        return (result)returned;                                                                   \
    }

#define DESCRIPTION(result, name, ...)                                                             \
    {#name,                                                                                        \
     (const struct parameter[]){STANDIN_MAP(PARAMETER, STANDIN_NOTHING, ##__VA_ARGS__) {0}},       \
     traced_##name},

#define DEFINE_API(api, CALLS, WRAP)                                                               \
    static struct api##_table api;                                                                 \
    CALLS(WRAP)                                                                                    \
    static const struct call api##_calls[] = {CALLS(DESCRIPTION)};                                 \
    _Static_assert(COUNT(api##_calls) <= 64, "a service keeps its operations in one word")
// clang-format on

#define WRAP_HSA_CORE(...) WRAPPER(KIND_HSA_CORE_API, hsa_core, __VA_ARGS__)
#define WRAP_HSA_AMD(...) WRAPPER(KIND_HSA_AMD_EXT_API, hsa_amd, __VA_ARGS__)
#define WRAP_HIP_RUNTIME(...) WRAPPER(KIND_HIP_RUNTIME_API, hip_runtime, __VA_ARGS__)
#define WRAP_HIP_COMPILER(...) WRAPPER(KIND_HIP_COMPILER_API, hip_compiler, __VA_ARGS__)
#define WRAP_ROCTX_CORE(...) WRAPPER(KIND_MARKER_CORE_API, roctx_core, __VA_ARGS__)
#define WRAP_ROCTX_CONTROL(...) WRAPPER(KIND_MARKER_CONTROL_API, roctx_control, __VA_ARGS__)
#define WRAP_ROCTX_NAME(...) WRAPPER(KIND_MARKER_NAME_API, roctx_name, __VA_ARGS__)
#define WRAP_RCCL(...) WRAPPER(KIND_RCCL_API, rccl, __VA_ARGS__)
#define WRAP_ROCDECODE(...) WRAPPER(KIND_ROCDECODE_API, rocdecode, __VA_ARGS__)
#define WRAP_ROCJPEG(...) WRAPPER(KIND_ROCJPEG_API, rocjpeg, __VA_ARGS__)

DEFINE_API(hsa_core, HSA_CORE_CALLS, WRAP_HSA_CORE);
DEFINE_API(hsa_amd, HSA_AMD_CALLS, WRAP_HSA_AMD);
DEFINE_API(hip_runtime, HIP_RUNTIME_CALLS, WRAP_HIP_RUNTIME);
DEFINE_API(hip_compiler, HIP_COMPILER_CALLS, WRAP_HIP_COMPILER);
DEFINE_API(roctx_core, ROCTX_CORE_CALLS, WRAP_ROCTX_CORE);
DEFINE_API(roctx_control, ROCTX_CONTROL_CALLS, WRAP_ROCTX_CONTROL);
DEFINE_API(roctx_name, ROCTX_NAME_CALLS, WRAP_ROCTX_NAME);
DEFINE_API(rccl, RCCL_CALLS, WRAP_RCCL);
DEFINE_API(rocdecode, ROCDECODE_CALLS, WRAP_ROCDECODE);
DEFINE_API(rocjpeg, ROCJPEG_CALLS, WRAP_ROCJPEG);

#define API(api, arguments, result) {api##_calls, COUNT(api##_calls), arguments, result, &api}
const struct api apis[KIND_COUNT] = {
    [KIND_HSA_CORE_API] = API(hsa_core, HSA_ARGUMENTS, WORD),
    [KIND_HSA_AMD_EXT_API] = API(hsa_amd, HSA_ARGUMENTS, WORD),
    [KIND_HIP_RUNTIME_API] = API(hip_runtime, HIP_ARGUMENTS, HIP_RESULT),
    [KIND_HIP_COMPILER_API] = API(hip_compiler, HIP_ARGUMENTS, HIP_RESULT),
    [KIND_MARKER_CORE_API] = API(roctx_core, MARKER_ARGUMENTS, WORD),
    [KIND_MARKER_CONTROL_API] = API(roctx_control, MARKER_ARGUMENTS, WORD),
    [KIND_MARKER_NAME_API] = API(roctx_name, MARKER_ARGUMENTS, WORD),
    [KIND_RCCL_API] = API(rccl, RCCL_ARGUMENTS, WORD),
    [KIND_ROCDECODE_API] = API(rocdecode, CODEC_ARGUMENTS, WORD),
    [KIND_ROCJPEG_API] = API(rocjpeg, CODEC_ARGUMENTS, WORD),
};

// As in the real SDK, only the calls that some context asked for get a wrapper.
void wrap_table(enum kind kind, void *table) {
    const struct api *api = &apis[kind];
    memcpy(api->originals, table, WORD + api->count * WORD);
    for (int operation = 0; operation < api->count; operation++)
        if (is_configured(kind, operation))
            memcpy((char *)table + WORD + operation * WORD, &api->calls[operation].wrapper, WORD);
}
