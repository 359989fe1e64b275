// scenarios NAME [ARGUMENT...]: small HIP programs, each with its right trace stated above it in
// scenarios/. Each checks the results of its own calls, and exits 1 if a profiler changed one.
// Without a name it lists them.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "scenarios/calls.h"
#include "scenarios/memory.h"
#include "scenarios/pauses.h"
#include "scenarios/processes.h"
#include "scenarios/ranges.h"
#include "scenarios/streams.h"

static const struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"pause-own-thread", pause_own_thread},
    {"pause-other-thread", pause_other_thread},
    {"pause-unbalanced", pause_unbalanced},
    {"pause-ranges", pause_ranges},
    {"start-paused", start_paused},
    {"hip-profiler", hip_profiler},
    {"control", control},
    {"start-stop", start_stop},
    {"marks", marks},
    {"names", names},
    {"unbalanced-pops", unbalanced_pops},
    {"hostile-names", hostile_names},
    {"new-names", new_names},
    {"copies", copies},
    {"allocations", allocations},
    {"events", events},
    {"default-streams", default_streams},
    {"many-streams", many_streams},
    {"host-function", host_function},
    {"failures", failures},
    {"nested-call", nested_call},
    {"signatures", signatures},
    {"fork", fork_worker},
    {"spawn", spawn},
};

int main(int argc, char **argv) {
    size_t count = sizeof scenarios / sizeof *scenarios;
    for (size_t i = 0; argc > 1 && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name)) continue;
        scenario_arguments = argv + 2;
        scenarios[i].run();
        return 0;
    }
    fprintf(stderr, "usage: scenarios NAME [ARGUMENT...], where NAME is one of:\n");
    for (size_t i = 0; i < count; i++) fprintf(stderr, "  %s\n", scenarios[i].name);
    return 2;
}
