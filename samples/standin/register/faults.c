// Refuses a misspelt entry of STANDIN_FAULTS, which would let a test pass without its fault.
#include <standin/machine.h>

static bool is_known(const char *entry) {
    static const char *const faults[] = {
        "short-records",   "long-records",    "inverted-times", "lost-completions", "hung-kernel",
        "dropped-samples", "invalid-samples", "silent-graphs",  "no-counters",      "failing-probe",
        "unregistered=",   "refuse=",         "missing=",
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        size_t length = strlen(faults[i]);
        bool has_subject = faults[i][length - 1] == '=';
        if (!strncmp(entry, faults[i], length) && has_subject == (entry[length] != '\0'))
            return true;
    }
    return false;
}

__attribute__((constructor)) static void check_faults(void) {
    char *list = strdup(getenv("STANDIN_FAULTS") ?: ""), *rest = list;
    for (const char *entry; (entry = strsep(&rest, ","));)
        if (*entry && !is_known(entry)) DIE("STANDIN_FAULTS has an unknown fault: %s", entry);
    free(list);
}
