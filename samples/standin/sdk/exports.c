// The SDK's exported symbols.
#include "sdk.h"

// Tells a tool that what it records is simulated.
const int roctape_standin_marker = 1;

// The record comes by value, so each layout has its own entry point.
static int iterate_arguments_v0(struct record_v0 record, argument_fn *visit, int32_t depth,
                                void *data) {
    return iterate_arguments(record.kind, record.operation, record.payload, visit, depth, data);
}

static int iterate_arguments_v1(struct record_v1 record, argument_fn *visit, int32_t depth,
                                void *data) {
    return iterate_arguments(record.kind, record.operation, record.payload, visit, depth, data);
}

// A resolver can run before this library's constructor, so it cannot use `settings`.
static bool is_version_0(void) { return atoi(getenv("STANDIN_SDK_VERSION") ?: "1") == 0; }

// Each function is chosen when it is looked up. Choosing null makes dlsym miss it.
#define EXPORT_AS(name, function)                                                                  \
    __attribute__((used)) static void (*resolve_##name(void))(void) {                              \
        return has_fault_for("missing=", "rocprofiler_" #name) ? NULL                              \
                                                               : (void (*)(void))(function);       \
    }                                                                                              \
    void rocprofiler_##name(void) __attribute__((ifunc("resolve_" #name)))
#define EXPORT(name) EXPORT_AS(name, name)

EXPORT(at_intercept_table_registration);
EXPORT(attach);
EXPORT(configure_callback_tracing_service);
EXPORT(configure_callback_dispatch_counting_service);
EXPORT(configure_external_correlation_id_request_service);
EXPORT_AS(create_counter_config, is_version_0() ? NULL : create_counter_config);
EXPORT_AS(create_profile_config, is_version_0() ? create_counter_config : NULL);
EXPORT_AS(destroy_counter_config, is_version_0() ? NULL : destroy_counter_config);
EXPORT_AS(destroy_profile_config, is_version_0() ? destroy_counter_config : NULL);
EXPORT(iterate_agent_supported_counters);
EXPORT(query_counter_info);
EXPORT(query_record_counter_id);
EXPORT(create_context);
EXPORT(detach);
EXPORT(configure_pc_sampling_service);
EXPORT(configure_buffer_tracing_service);
EXPORT(query_buffer_tracing_kind_name);
EXPORT(create_buffer);
EXPORT(flush_buffer);
EXPORT(force_configure);
EXPORT(get_status_name);
EXPORT(iterate_callback_tracing_kind_operations);
EXPORT(query_available_agents);
EXPORT(query_callback_tracing_kind_name);
EXPORT(query_callback_tracing_kind_operation_name);
EXPORT(query_pc_sampling_agent_configurations);
EXPORT(set_api_table);
EXPORT(start_context);
EXPORT(stop_context);
EXPORT_AS(iterate_callback_tracing_kind_operation_args,
          is_version_0() ? (void *)iterate_arguments_v0 : (void *)iterate_arguments_v1);
