// The version that the SDK plays and its faults, read once from the environment.
#include "sdk.h"

struct settings settings;

__attribute__((constructor)) static void read_settings(void) {
    const char *text = getenv("STANDIN_SDK_VERSION") ?: "1.0.0";
    unsigned major, minor, patch;
    if (sscanf(text, "%u.%u.%u", &major, &minor, &patch) != 3)
        DIE("STANDIN_SDK_VERSION must look like 0.6.0, not \"%s\"", text);
    settings = (struct settings){
        .version = 10000 * major + 100 * minor + patch,
        .short_records = has_fault("short-records"),
        .long_records = has_fault("long-records"),
        .inverted_times = has_fault("inverted-times"),
        .lost_completions = has_fault("lost-completions"),
    };
    // Tools find the SDK by the address of this text, so it has to lie inside the library.
    snprintf(settings.version_text, sizeof settings.version_text, "%s", text);
}

// 0.5 inserted CONTEXT_ID_NOT_ZERO, and moved the codes after it up.
int status_code(enum status status) {
    return status - (settings.version < V0_5 && status > STATUS_ERROR_CONTEXT_ID_NOT_ZERO);
}

const char *get_status_name(int code) {
#define NAME_IF_EQUAL(name, value)                                                                 \
    if (code == status_code(STATUS_##name)) return "ROCPROFILER_STATUS_" #name;
    STATUSES(NAME_IF_EQUAL)
    return NULL;
}
