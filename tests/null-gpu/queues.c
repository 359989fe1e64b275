// Queues, and the processor thread that retires their packets without running them.
#include "null_gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct queue queues[MAX_QUEUES];
pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static int dispatch_log = -1;

void complete(struct signal *signal) {
    uint32_t event = signal->mailbox ? signal->event_id : 0;
    __atomic_fetch_sub(&signal->value, 1, __ATOMIC_SEQ_CST);
    if (event) set_event(event);
}

// The HSA runtime moves memory with kernels of its own, known by their arguments: source and
// destination pairs, an end pair, then the grid size. Those are carried out, so code loads work.
static void copy_if_blit(const struct packet *p) {
    const uint64_t *arg = (const void *)p->dispatch.args;
    if (!arg || p->dispatch.workgroup[0] != 64) return;
    for (int end = 4; end <= 8; end += 4) {
        uint64_t bytes = arg[end] - arg[0];
        if ((uint32_t)arg[end + 2] != p->dispatch.grid[0] || !arg[0] || arg[end] <= arg[0])
            continue;
        if (bytes != arg[end + 1] - arg[1] || arg[2] - arg[0] != arg[3] - arg[1]) continue;
        memmove(on_host(arg[1]), on_host(arg[0]), bytes);
        return;
    }
}

static int can_retire(const struct packet *p, uint64_t started) {
    int type = p->header & 0xff, waiting = 0, met = 0;
    if (type == DISPATCH) return now_ns() >= started + duration_ns(p);
    if (type == VENDOR) {
        if ((p->format & 0xff) != VENDOR_BARRIER_VALUE || !p->compare.on) return 1;
        int64_t v = LOAD(&p->compare.on->value) & p->compare.mask, want = p->compare.value;
        return (int[]){v == want, v != want, v < want, v >= want}[p->compare.test & 3];
    }
    for (int i = 0; i < 5; i++)
        if (p->barrier.on[i]) LOAD(&p->barrier.on[i]->value) ? waiting++ : met++;
    return !waiting || (type == BARRIER_OR && met);
}

static int retire_next(struct queue *q) {
    uint64_t index = *q->read;
    struct packet *slot = &q->ring[index % q->slots];
    if (index >= LOAD(q->write) || (LOAD(&slot->header) & 0xff) == INVALID) return 0;
    if (!q->started) q->started = now_ns();
    if (!can_retire(slot, q->started)) return 0;

    int is_dispatch = (slot->header & 0xff) == DISPATCH;
    if (is_dispatch && waits_for_room(q, slot)) return 0;
    uint64_t start = q->started, end = is_dispatch ? start + duration_ns(slot) : now_ns();
    if (is_dispatch && dispatch_log >= 0)
        dprintf(dispatch_log, "%d,%u,%d,%lu,%lu\n", getpid(), q->gpu, (int)(q - queues), start,
                end);
    if (is_dispatch) copy_if_blit(slot), sample_kernel(q, index, slot);
    if ((slot->header & 0xff) == VENDOR && (slot->format & 0xff) == VENDOR_PM4 &&
        has_trap_handler(q->gpu))
        run_pm4(slot->pm4.commands, slot->pm4.words & 0xfffff);
    struct signal *done = slot->done;
    q->started = 0;
    STORE(&slot->header, INVALID);
    STORE(q->read, index + 1);
    if (done) done->start = start, done->end = end, complete(done);
    return 1;
}

// A DMA engine's ring is indexed in bytes. Linear copies are carried out; rectangles and fills are
// not.
static int run_next_dma(struct queue *q) {
    enum {
        NOP = 0,
        COPY = 1,
        FENCE = 5,
        TRAP = 6,
        POLL = 8,
        ADD = 10,
        FILL = 11,
        TIMESTAMP = 13,
        RECT = 4 << 8 | COPY
    };
    if (*q->read >= LOAD(q->write)) return 0;
    const uint32_t *word =
        (void *)((char *)q->ring + *q->read % (q->slots * sizeof(struct packet)));
    uint32_t words;
    switch (*word & 0xffff) {
    case NOP: words = 1 + (*word >> 16); break;
    case COPY:
        words = 7, memmove(on_host(WIDE(5)), on_host(WIDE(3)), (word[1] & 0x3fffffff) + 1);
        break;
    case RECT: words = 13; break;
    case FILL: words = 5; break;
    case FENCE: words = 4, STORE((uint32_t *)WIDE(1), word[3]); break;
    case TRAP: words = 2, set_event(word[1]); break;
    case ADD: words = 8, __atomic_fetch_add((uint64_t *)WIDE(1), WIDE(3), __ATOMIC_SEQ_CST); break;
    case 2 << 8 | TIMESTAMP: words = 3, *(uint64_t *)WIDE(1) = now_ns(); break;
    case POLL:
        if (*word >> 31 && (LOAD((uint32_t *)WIDE(1)) & word[4]) != word[3]) return 0;
        words = 6;
        break;
    default: fprintf(stderr, "null-gpu: unsupported DMA command 0x%08x\n", *word), abort();
    }
    STORE(q->read, *q->read + 4 * words);
    return 1;
}

static void *process_packets(void *unused) {
    prctl(PR_SET_NAME, "null-gpu");
    prctl(PR_SET_TIMERSLACK, 1000);
    for (;;) {
        int retired = 0;
        pthread_mutex_lock(&queue_lock);
        for (struct queue *q = queues; q < queues + MAX_QUEUES; q++)
            for (int burst = 0;
                 q->ring && burst < 256 && (q->is_dma ? run_next_dma : retire_next)(q); burst++)
                retired++;
        pthread_mutex_unlock(&queue_lock);
        if (!retired) usleep(20);
    }
    return unused;
}

static void start_processor(void) {
    const char *log = getenv("NULL_GPU_LOG");
    if (log) dispatch_log = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    pthread_t thread;
    pthread_create(&thread, NULL, process_packets, NULL);
}

int create_queue(struct kfd_ioctl_create_queue_args *a) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (a->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE) return EINVAL;
    pthread_once(&once, start_processor);
    pthread_mutex_lock(&queue_lock);
    uint32_t id = 0;
    while (id < MAX_QUEUES && queues[id].ring) id++;
    if (id < MAX_QUEUES)
        queues[id] = (struct queue){(void *)a->ring_base_address,
                                    a->ring_size / sizeof(struct packet),
                                    (void *)a->read_pointer_address,
                                    (void *)a->write_pointer_address,
                                    0,
                                    a->gpu_id - FIRST_GPU_ID,
                                    a->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL};
    pthread_mutex_unlock(&queue_lock);
    a->queue_id = id;
    a->doorbell_offset = 8 * id;
    return id < MAX_QUEUES ? 0 : ENOMEM;
}

void destroy_queue(uint32_t id) {
    pthread_mutex_lock(&queue_lock);
    queues[id].ring = NULL;
    pthread_mutex_unlock(&queue_lock);
}
