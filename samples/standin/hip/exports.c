// libamdhip64's exported functions. Each jumps through a dispatch table, which is registered at its
// first use: the compiler's before main, the runtime's at the program's first HIP call.
#include "runtime.h"

enum { HIP_VERSION = 60300 };

static struct hip_runtime_table runtime = {sizeof runtime, HIP_RUNTIME_CALLS(STANDIN_BODY)};
static struct hip_compiler_table compiler = {sizeof compiler, HIP_COMPILER_CALLS(STANDIN_BODY)};

static void register_runtime(void) {
    standin_register_tables("hip", HIP_VERSION, (void *[]){&runtime}, 1);
}

static void register_compiler(void) {
    standin_register_tables("hip_compiler", HIP_VERSION, (void *[]){&compiler}, 1);
}

static const struct hip_runtime_table *runtime_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_runtime);
    return &runtime;
}

static const struct hip_compiler_table *compiler_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_compiler);
    return &compiler;
}

#define RUNTIME(...) STANDIN_FORWARD(runtime_table(), __VA_ARGS__)
#define COMPILER(...) STANDIN_FORWARD(compiler_table(), __VA_ARGS__)
HIP_RUNTIME_CALLS(RUNTIME)
HIP_COMPILER_CALLS(COMPILER)
