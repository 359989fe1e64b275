// A command's way from its HIP call to the device, past the SDK. The calling thread takes it there,
// or with AMD_DIRECT_DISPATCH=0 a worker does, which leaves the SDK no link to the call.
#include "runtime.h"

static bool has_worker;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct commands waiting = TAILQ_HEAD_INITIALIZER(waiting);
static uint64_t handed_over, enqueued;

struct scratch_request {
    uint32_t node;
    uint64_t queue_id;
    size_t bytes;
};

static void report_scratch(void *data) {
    struct scratch_request *request = data;
    hsa.observer->scratch_allocated(request->node, request->queue_id, request->bytes);
    free(request);
}

// A queue gets scratch memory, on the signal thread, when a kernel needs more than it has.
static void grow_scratch(const struct command *kernel, struct engine *queue) {
    enum { RESIDENT_WORK_ITEMS = 104 * 32 * 64 };
    const struct executable *executable = kernel->dispatch.executable;
    uint32_t needed = executable->image->kernels[kernel->dispatch.kernel].scratch_bytes;
    if (!needed) return;
    pthread_mutex_lock(&timeline_lock);
    bool grows = needed > queue->scratch_bytes;
    if (grows) queue->scratch_bytes = needed;
    pthread_mutex_unlock(&timeline_lock);
    if (!grows) return;

    struct scratch_request *request = zeroed(sizeof *request);
    *request =
        (struct scratch_request){executable->node, queue->id, (size_t)needed * RESIDENT_WORK_ITEMS};
    struct command *command = zeroed(sizeof *command);
    *command = (struct command){HOST_FUNCTION, kernel->stream, .function = report_scratch,
                                .function_data = request};
    schedule(command);
}

int do_hsa_amd_memory_async_copy(void *dst, uint64_t dst_node, const void *src, uint64_t src_node,
                                 size_t bytes, uint32_t dependency_count, const void *dependencies,
                                 uint64_t signal) {
    (void)dependency_count, (void)dependencies;
    struct command *command = (struct command *)signal;
    if (hsa.observer)
        command->token = hsa.observer->copy_enqueued(dst, dst_node, src, src_node, bytes);
    schedule(command);
    return 0;
}

static void enqueue(struct command *command) {
    if (command->type == COPY) {
        hsa.amd->hsa_amd_memory_async_copy(command->dst, command->dst_node, command->src,
                                           command->src_node, command->bytes, 0, NULL,
                                           (uintptr_t)command);
        return;
    }
    if (command->type == KERNEL) {
        struct engine *queue = open_queue(command->stream->gpu, command->queue);
        command->dispatch.queue_id = queue->id;
        if (hsa.observer && !command->unreported) {
            command->token = hsa.observer->kernel_enqueued(&command->dispatch);
            grow_scratch(command, queue);
        }
    }
    schedule(command);
}

static void *enqueue_waiting(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        while (TAILQ_EMPTY(&waiting)) pthread_cond_wait(&changed, &lock);
        struct command *command = TAILQ_FIRST(&waiting);
        TAILQ_REMOVE(&waiting, command, link);
        pthread_mutex_unlock(&lock);
        enqueue(command);
        pthread_mutex_lock(&lock);
        enqueued++;
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

static void forget_worker(void) { has_worker = false; }

void start_dispatcher(void) {
    pthread_atfork(NULL, NULL, forget_worker);
    has_worker = !strcmp(getenv("AMD_DIRECT_DISPATCH") ?: "1", "0");
    if (has_worker) start_thread(enqueue_waiting, "standin-queue");
}

void submit(const struct command *command) {
    if (command->stream->capture) {
        capture(command->stream->capture, command);
        return;
    }
    struct command *owned = memcpy(zeroed(sizeof *owned), command, sizeof *owned);
    if (!has_worker) {
        enqueue(owned);
        return;
    }
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&waiting, owned, link);
    handed_over++;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

// Returns once everything submitted so far has its times.
void drain_dispatcher(void) {
    if (!has_worker) return;
    pthread_mutex_lock(&lock);
    for (uint64_t target = handed_over; enqueued < target;) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
