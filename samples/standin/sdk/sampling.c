// PC sampling with the null GPU's arithmetic.
#include "sdk.h"

enum { STOCHASTIC = 1, HOST_TRAP = 2, UNIT_CYCLES = 2, UNIT_TIME = 3, POWERS_OF_TWO = 1 };
enum { CATEGORY_PC_SAMPLING = 2, INVALID_SAMPLE = 1, HOST_TRAP_SAMPLE, STOCHASTIC_SAMPLE };
enum { TYPE_VALU = 1, TYPE_NO_INST = 15, REASON_WAITCNT = 3, REASON_OTHER_WAIT = 8 };

union sample {
    struct {
        uint64_t size, hardware_id, code_object_id, offset, exec_mask, time_ns, dispatch_id;
        uint64_t correlation[2];
        uint32_t workgroup[3], wave_in_group;
    } host_trap;
    struct {
        uint64_t size;
        uint8_t flags, wave_in_group, issued : 1, type : 5;
        uint64_t hardware_id, code_object_id, offset, exec_mask;
        uint32_t workgroup[3], waves;
        uint64_t time_ns, dispatch_id, correlation[2];
        uint32_t reason : 4, arbiter : 28, memory_counters;
    } stochastic;
};
_Static_assert(sizeof((union sample){0}.host_trap) == 88 && sizeof(union sample) == 104, "samples");

static const struct sampling_configuration offers[] = {
    {sizeof *offers, HOST_TRAP, UNIT_TIME, 1, UINT32_MAX, 0},
    {sizeof *offers, STOCHASTIC, UNIT_CYCLES, 256, 1u << 31, POWERS_OF_TWO},
};

static struct {
    uint64_t context, interval_ns;
    uint32_t method;
    struct buffer *buffer;
} samplers[1 + MAX_GPUS];
bool is_sampling_configured;

static int refusal(void) {
    if (!atoi(getenv("ROCPROFILER_PC_SAMPLING_BETA_ENABLED") ?: "0"))
        return status_code(STATUS_ERROR_NOT_IMPLEMENTED);
    if (kfd_minor_version() < 16) return status_code(STATUS_ERROR_INCOMPATIBLE_KERNEL);
    return is_unsupported_gpu() ? status_code(STATUS_ERROR_NOT_AVAILABLE) : STATUS_SUCCESS;
}

static size_t offer_count(void) {
    return settings.version >= V1_0 && getenv("STANDIN_STOCHASTIC") ? 2 : 1;
}

int query_pc_sampling_agent_configurations(uint64_t agent, configurations_fn *visit, void *data) {
    (void)agent;
    return refusal() ?: visit(offers, offer_count(), data);
}

int configure_pc_sampling_service(uint64_t context, uint64_t agent, uint32_t method, uint32_t unit,
                                  uint64_t interval, uint64_t buffer_id, int flags) {
    uint64_t node = agent - agent_id(CPU_NODE);
    struct buffer *buffer = (struct buffer *)buffer_id;
    if (refusal()) return refusal();
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    if (context != buffer->context || flags || node - 1 >= MAX_GPUS) return STATUS_ERROR;
    for (const struct sampling_configuration *it = offers; it < offers + offer_count(); it++) {
        if (it->method != method || it->unit != unit || interval < it->min || interval > it->max ||
            (it->flags & POWERS_OF_TWO && interval & (interval - 1)))
            continue;
        samplers[node].context = context;
        samplers[node].buffer = buffer;
        samplers[node].method = method;
        // A cycle counts as a nanosecond.
        samplers[node].interval_ns = interval * (unit == UNIT_TIME ? 1000 : 1);
        is_sampling_configured = true;
        return STATUS_SUCCESS;
    }
    return status_code(STATUS_ERROR_INVALID_ARGUMENT);
}

static void add_sample(struct buffer *buffer, uint32_t kind, union sample sample) {
    add_record(buffer, CATEGORY_PC_SAMPLING, kind - (settings.version < V1_0), &sample,
               sizeof sample);
}

// Three of every four are at the kernel's first instruction, where a stochastic one waits for
// memory. The fourth is 8 bytes on, and issues.
void sample_kernel(const struct executable *executable, const struct dispatch_info *info,
                   uint64_t start_ns, uint64_t end_ns) {
    __auto_type sampler = &samplers[executable->node];
    if (!is_started(sampler->context)) return;
    struct buffer *buffer = sampler->buffer;
    bool drops = has_fault("dropped-samples"), spoils = has_fault("invalid-samples");
    uint64_t entry = entry_offset(info->kernel_id - executable->first_kernel_id);
    uint64_t object = executable->code_object_id, dispatch = info->dispatch_id;
    pthread_mutex_lock(&buffer->lock);
    for (uint64_t n = 0; n < (end_ns - start_ns) / sampler->interval_ns; n++) {
        bool issues = n % 4 == 3;
        uint64_t offset = entry + issues * 8, time_ns = start_ns + n * sampler->interval_ns;
        union sample sample = {.host_trap = {88, 0, object, offset, -1, time_ns, dispatch}};
        if (drops && n % 10 == 0) {
            buffer->dropped++;
        } else if (sampler->method == HOST_TRAP) {
            add_sample(buffer, HOST_TRAP_SAMPLE, sample);
        } else if (spoils && n % 10 == 0) {
            add_sample(buffer, INVALID_SAMPLE, (union sample){.host_trap = {.size = 8}});
        } else {
            sample.stochastic = (__typeof__(sample.stochastic)){
                .size = sizeof sample.stochastic,
                .issued = issues,
                .type = issues ? TYPE_VALU : TYPE_NO_INST,
                .code_object_id = object,
                .offset = offset,
                .exec_mask = -1,
                .waves = 6,
                .time_ns = time_ns,
                .dispatch_id = dispatch,
                .reason = issues ? REASON_OTHER_WAIT : REASON_WAITCNT,
                .arbiter = 0x5555555,
            };
            add_sample(buffer, STOCHASTIC_SAMPLE, sample);
        }
    }
    pthread_mutex_unlock(&buffer->lock);
}
