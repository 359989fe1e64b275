// The agents: one CPU, then GPUs shaped like the null GPU's (an MI210).
#include "sdk.h"

#include <pthread.h>
#include <unistd.h>

enum { AGENT_CPU = 1, AGENT_GPU = 2, AGENT_INFO_VERSION_0 = 1 };

static struct agent agents[1 + MAX_GPUS];
static size_t agent_count;

static struct agent cpu_agent(void) {
    return (struct agent){
        .type = AGENT_CPU,
        .cpu_cores_count = sysconf(_SC_NPROCESSORS_ONLN),
        .name = "Stand-in CPU",
        .vendor_name = "CPU",
        .product_name = "Stand-in CPU",
        .model_name = "",
    };
}

static struct agent gpu_agent(uint32_t node) {
    static const struct memory_bank memory = {
        .heap_type = 1, .width = 4096, .mem_clk_max = 1600, .size_in_bytes = GPU_MEMORY_BYTES};
    return (struct agent){
        .type = AGENT_GPU,
        .simd_count = 416,
        .mem_banks_count = 1,
        .max_waves_per_simd = 8,
        .lds_size_in_kb = 64,
        .wave_front_size = 64,
        .num_xcc = 1,
        .cu_count = 104,
        .array_count = 8,
        .num_shader_banks = 8,
        .simd_arrays_per_engine = 1,
        .cu_per_simd_array = 14,
        .simd_per_cu = 4,
        .gfx_target_version = is_unsupported_gpu() ? 90012 : 90010,
        .vendor_id = 0x1002,
        .device_id = 0x740f,
        .location_id = node * 256,
        .drm_render_minor = 127 + node,
        .num_sdma_engines = 2,
        .max_engine_clk_fcompute = 1700,
        .cu_per_engine = 13,
        .max_waves_per_cu = 32,
        .workgroup_max_size = 1024,
        .grid_max_size = UINT32_MAX,
        .gpu_id = 1000 + node,
        .workgroup_max_dim = {1024, 1024, 1024},
        .grid_max_dim = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
        .mem_banks = &memory,
        .name = is_unsupported_gpu() ? "gfx90c" : "gfx90a",
        .vendor_name = "AMD",
        .product_name = "Stand-in GPU (simulated)",
        .model_name = "aldebaran",
        .logical_node_type_id = node - 1,
    };
}

static size_t agent_size(void) {
    size_t uuid_bytes = settings.version < V0_6 ? 0 : settings.version < V1_0 ? 8 : 16;
    return offsetof(struct agent, uuid) + uuid_bytes;
}

static void make_agents(void) {
    agent_count = 1 + gpu_count();
    for (uint32_t node = 0; node < agent_count; node++) {
        struct agent *agent = &agents[node];
        *agent = node == CPU_NODE ? cpu_agent() : gpu_agent(node);
        agent->size = agent_size();
        agent->id = 100 + getpid() + node; // Real handles differ between processes too.
        agent->node_id = agent->logical_node_id = node;
        agent->runtime_visibility = settings.version < V0_6 ? 0 : 0xf;
    }
}

static const struct agent *agent_at(uint32_t node) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_agents);
    return &agents[node];
}

uint64_t agent_id(uint32_t node) { return agent_at(node)->id; }

int query_available_agents(int version, agents_fn *visit, size_t size, void *data) {
    if (version != AGENT_INFO_VERSION_0) return status_code(STATUS_ERROR_INVALID_ARGUMENT);
    if (size > agent_size()) return status_code(STATUS_ERROR_INCOMPATIBLE_ABI);
    const void *pointers[COUNT(agents)];
    for (size_t node = 0; node < COUNT(agents); node++) pointers[node] = agent_at(node);
    return visit(version, pointers, agent_count, data);
}
