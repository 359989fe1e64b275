// The device: gives each command its start and end, and retires it from a signal thread once its
// end has passed. A kernel lasts one nanosecond per work-item, as on the null GPU.
#include "runtime.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    LAUNCH_LATENCY_NS = 4000,
    GAP_NS = 1200, // Between two commands on one engine.
    COPY_SETUP_NS = 6000,
    COPY_BYTES_PER_NS = 20,
    MAX_PENDING = 4096, // Beyond this a launch waits, as it does for a full hardware queue.
    HUNG_KERNEL = 10,
};
#define NEVER (UINT64_MAX / 4)

pthread_mutex_t timeline_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t scheduled = PTHREAD_COND_INITIALIZER, retired = PTHREAD_COND_INITIALIZER;

static struct commands pending = TAILQ_HEAD_INITIALIZER(pending); // In order of their ends.
static int pending_count;
static uint64_t retiring_from_ns = UINT64_MAX; // The first end in the batch being retired.
static int kernel_log = -1;
static int kernels_until_hang; // Counts down under the fault "hung-kernel".

static struct engine *engine_of(const struct command *command) {
    struct gpu *gpu = command->stream->gpu;
    switch (command->type) {
    case KERNEL: return &gpu->queues[command->queue];
    case COPY: return command->src_node == CPU_NODE ? &gpu->to_device : &gpu->from_device;
    default: return NULL;
    }
}

static uint64_t duration_ns(const struct command *command) {
    if (command->type == COPY) return COPY_SETUP_NS + command->bytes / COPY_BYTES_PER_NS;
    if (command->type != KERNEL) return 0;
    if (kernels_until_hang && !--kernels_until_hang) return NEVER;
    const dim3 *grid = &command->dispatch.grid;
    return (uint64_t)grid->x * grid->y * grid->z;
}

void schedule(struct command *command) {
    pthread_mutex_lock(&timeline_lock);
    while (pending_count >= MAX_PENDING) pthread_cond_wait(&retired, &timeline_lock);
    struct engine *engine = engine_of(command);
    uint64_t ready_ns = later(stream_ready_at(command->stream), engine ? engine->free_at_ns : 0);
    command->start_ns = later(now_ns() + LAUNCH_LATENCY_NS, ready_ns + GAP_NS);
    command->end_ns = command->start_ns + duration_ns(command);
    if (engine) engine->free_at_ns = command->end_ns;
    advance_stream(command->stream, command->end_ns);

    struct command *before;
    TAILQ_FOREACH_REVERSE (before, &pending, commands, link)
        if (before->end_ns <= command->end_ns) break;
    if (before) {
        TAILQ_INSERT_AFTER(&pending, before, command, link);
    } else {
        TAILQ_INSERT_HEAD(&pending, command, link);
        pthread_cond_signal(&scheduled);
    }
    pending_count++;
    pthread_mutex_unlock(&timeline_lock);
}

static void take_effect(const struct command *command) {
    if (command->src)
        memmove(command->dst, command->src, command->bytes);
    else if (command->dst)
        memset(command->dst, command->fill, command->bytes);
    if (command->function) command->function(command->function_data);
    if (command->type == KERNEL && kernel_log >= 0)
        dprintf(kernel_log, "%d,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", getpid(),
                command->dispatch.executable->node - 1, command->dispatch.queue_id - 1,
                command->start_ns, command->end_ns);
}

// Waits, with the lock held, for a new first command or for the present one's end.
static void wait_for_first_end(void) {
    const struct command *first = TAILQ_FIRST(&pending);
    if (!first) {
        pthread_cond_wait(&scheduled, &timeline_lock);
        return;
    }
    uint64_t now = now_ns(), left_ns = later(first->end_ns, now) - now;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    left_ns += deadline.tv_nsec;
    deadline.tv_sec += left_ns / 1000000000;
    deadline.tv_nsec = left_ns % 1000000000;
    pthread_cond_timedwait(&scheduled, &timeline_lock, &deadline);
}

static void take_ended(struct commands *batch) {
    pthread_mutex_lock(&timeline_lock);
    while (TAILQ_EMPTY(&pending) || TAILQ_FIRST(&pending)->end_ns > now_ns()) wait_for_first_end();
    retiring_from_ns = TAILQ_FIRST(&pending)->end_ns;
    uint64_t now = now_ns();
    for (struct command *first; (first = TAILQ_FIRST(&pending)) && first->end_ns <= now;
         pending_count--) {
        TAILQ_REMOVE(&pending, first, link);
        TAILQ_INSERT_TAIL(batch, first, link);
    }
    pthread_mutex_unlock(&timeline_lock);
}

static void *retire_commands(void *unused) {
    prctl(PR_SET_TIMERSLACK, 1000);
    for (;;) {
        struct commands batch = TAILQ_HEAD_INITIALIZER(batch);
        struct command *command;
        take_ended(&batch);
        TAILQ_FOREACH (command, &batch, link) take_effect(command);

        pthread_mutex_lock(&timeline_lock);
        retiring_from_ns = UINT64_MAX;
        pthread_cond_broadcast(&retired);
        pthread_mutex_unlock(&timeline_lock);

        // Two habits of the real stack: a wait can return before the SDK hears of the work that it
        // waited for, and completions arrive out of order, even on one queue.
        while ((command = TAILQ_LAST(&batch, commands))) {
            TAILQ_REMOVE(&batch, command, link);
            if (command->token)
                hsa.observer->completed(command->token, command->start_ns, command->end_ns);
            free(command);
        }
    }
    return unused;
}

// A child forked after the runtime started has no device. Its waits, such as the one at exit,
// return.
static void abandon_device(void) {
    pthread_mutex_init(&timeline_lock, NULL);
    TAILQ_INIT(&pending);
    pending_count = 0;
    retiring_from_ns = UINT64_MAX;
}

void start_timeline(void) {
    pthread_atfork(NULL, NULL, abandon_device);
    const char *log = getenv("NULL_GPU_LOG");
    if (log) kernel_log = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    kernels_until_hang = has_fault("hung-kernel") ? HUNG_KERNEL : 0;
    start_thread(retire_commands, "standin-signal");
}

// Whether every command that ends by this time has taken effect.
static bool is_retired(uint64_t time_ns) {
    return retiring_from_ns > time_ns &&
           (TAILQ_EMPTY(&pending) || TAILQ_FIRST(&pending)->end_ns > time_ns);
}

bool has_passed(uint64_t time_ns) {
    pthread_mutex_lock(&timeline_lock);
    bool passed = is_retired(time_ns);
    pthread_mutex_unlock(&timeline_lock);
    return passed;
}

int64_t do_hsa_signal_wait_scacquire(uint64_t signal, int condition, int64_t value,
                                     uint64_t timeout, int wait_state) {
    (void)condition, (void)value, (void)timeout, (void)wait_state;
    pthread_mutex_lock(&timeline_lock);
    while (!is_retired(*(const uint64_t *)signal)) pthread_cond_wait(&retired, &timeline_lock);
    pthread_mutex_unlock(&timeline_lock);
    return 0;
}

void wait_until(uint64_t time_ns) {
    enum { LESS_THAN = 2 };
    if (!has_passed(time_ns))
        hsa.core->hsa_signal_wait_scacquire((uintptr_t)&time_ns, LESS_THAN, 1, UINT64_MAX, 0);
}
