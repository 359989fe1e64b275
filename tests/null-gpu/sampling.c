// Host-trap PC sampling.
#include "null_gpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct sample {
    uint64_t pc, exec_mask;
    uint32_t workgroup[3], wave, hw_id, pad[3];
    uint64_t time, dispatch;
};

struct trap_buffers {
    uint64_t next; // Top bit: the half in use. The rest: samples taken into it.
    uint32_t capacity, pad;
    struct {
        uint32_t written, watermark;
        struct signal *full;
    } half[2];
    uint8_t pad2[16];
    struct sample samples[];
};

static struct {
    struct trap_buffers **buffers;
    uint64_t interval_ns;
    int running;
} samplers[MAX_GPUS];

// A kernel's samples come all at once here, and under SDK 0.6 a half holds only 512. So a kernel
// waits a while for the runtime to empty a half that it was told of, however busy the machine is.
int waits_for_room(const struct queue *q, const struct packet *p) {
    __auto_type sampler = &samplers[q->gpu];
    struct trap_buffers *to = sampler->running && sampler->buffers ? *sampler->buffers : NULL;
    return to && to->next << 1 >> 1 >= to->half[to->next >> 63].watermark &&
           now_ns() < q->started + duration_ns(p) + 2000000000;
}

// One sample per whole interval of a kernel's duration: three of every four at its first
// instruction, the fourth 8 bytes on.
void sample_kernel(const struct queue *q, uint64_t index, const struct packet *p) {
    __auto_type sampler = &samplers[q->gpu];
    struct trap_buffers *to = sampler->running && sampler->buffers ? *sampler->buffers : NULL;
    if (!to) return;
    uint64_t entry = p->dispatch.code + *(int64_t *)(p->dispatch.code + 16);
    for (uint64_t n = 0; n < duration_ns(p) / sampler->interval_ns; n++) {
        uint64_t half = to->next >> 63, slot = to->next++ << 1 >> 1;
        if (slot >= to->capacity) continue;
        to->samples[half * to->capacity + slot] =
            (struct sample){.pc = entry + (n % 4 == 3) * 8,
                            .exec_mask = -1,
                            .time = q->started + n * sampler->interval_ns,
                            .dispatch = (uint64_t)(q - queues) << 32 | index % q->slots};
        if (++to->half[half].written == to->half[half].watermark) complete(to->half[half].full);
    }
}

int control_sampling(struct sampling_request *a) {
    enum { QUERY, CREATE, DESTROY, START, STOP };
    __auto_type sampler = &samplers[a->gpu_id - FIRST_GPU_ID];
    if (getenv("NULL_GPU_UNSUPPORTED")) return EOPNOTSUPP;
    a->version = 1 << 16 | 5;
    if (a->op == QUERY) {
        if (a->modes && a->count)
            a->modes[0] = (struct sampling_mode){.min = 1, .max = UINT32_MAX, .method = 1};
        a->count = 1;
        return 0;
    }
    if (a->op == CREATE && (a->modes->method != 1 || !a->modes->interval)) return EINVAL;
    pthread_mutex_lock(&queue_lock);
    if (a->op == CREATE) sampler->interval_ns = a->modes->interval * 1000, a->trace_id = 1;
    sampler->running = a->op == START;
    pthread_mutex_unlock(&queue_lock);
    return 0;
}

// Only the commands with which the HSA runtime collects PC samples.
void run_pm4(const uint32_t *word, uint32_t words) {
    enum { ATOMIC_SWAP = 0x1e, WRITE = 0x37, COPY_RESULT = 0x40, DMA = 0x50 };
    uint64_t swapped_out = 0;
    for (const uint32_t *end = word + words; word < end; word += (*word >> 16 & 0x3fff) + 2) {
        switch (*word >> 8 & 0xff) {
        case ATOMIC_SWAP:
            swapped_out = __atomic_exchange_n((uint64_t *)WIDE(2), WIDE(4), __ATOMIC_SEQ_CST);
            break;
        case COPY_RESULT: *(uint64_t *)WIDE(4) = swapped_out; break;
        case DMA: memcpy((void *)WIDE(4), (void *)WIDE(2), word[6] & 0x3ffffff); break;
        case WRITE: *(uint32_t *)WIDE(2) = word[4]; break;
        }
    }
}

void set_trap_handler(const struct kfd_ioctl_set_trap_handler_args *a) {
    samplers[a->gpu_id - FIRST_GPU_ID].buffers = (void *)a->tma_addr;
}

int has_trap_handler(uint32_t gpu) { return samplers[gpu].buffers != NULL; }
