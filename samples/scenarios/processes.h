// Child processes.
#pragma once
#include "scenario.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_success(pid_t child) {
    int status = -1;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

// Two workers forked before any HIP call, and a third child that never uses the GPU. Three traces
// with kernels: each worker has 5 reduce in the range "worker"; the parent has the mark "forking",
// and 3 scale in the range "parent". With the argument "_exit" the workers end as Python's
// multiprocessing ends them, without exit handlers. The third child has no trace.
static void fork_worker(void) {
    int abrupt = scenario_arguments[0] && !strcmp(scenario_arguments[0], "_exit");
    pid_t children[3];
    roctxMarkA("forking");
    for (int i = 0; i < 3; i++) {
        children[i] = fork();
        if (children[i]) continue;
        if (i < 2) {
            set_up();
            roctxRangePushA("worker");
            reduces(5);
            roctxRangePop();
            finish();
        }
        if (abrupt) _exit(0);
        exit(0);
    }
    set_up();
    roctxRangePushA("parent");
    scales(3);
    roctxRangePop();
    finish();
    for (int i = 0; i < 3; i++) expect_success(children[i]);
}

// `spawn PROGRAM [ARGUMENT...]`, such as `spawn ./launches steps 10`. Two traces: the program's
// own, and the parent's with 1 scale before the child runs and 2 after.
static void spawn(void) {
    pid_t child;
    EXPECT(scenario_arguments[0] != NULL);
    set_up();
    scales(1);
    EXPECT(posix_spawnp(&child, scenario_arguments[0], NULL, NULL, scenario_arguments, environ) ==
           0);
    expect_success(child);
    scales(2);
    finish();
}
