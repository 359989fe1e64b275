// Events: what user space sleeps on.
#include "null_gpu.h"

#include <errno.h>

static struct {
    int used, set, auto_reset, type;
    uint64_t age;
} events[MAX_EVENTS];
static pthread_mutex_t event_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t event_changed = PTHREAD_COND_INITIALIZER;

void set_event(uint32_t id) {
    pthread_mutex_lock(&event_lock);
    events[id].set = 1;
    events[id].age++;
    pthread_cond_broadcast(&event_changed);
    pthread_mutex_unlock(&event_lock);
}

int create_event(struct kfd_ioctl_create_event_args *a) {
    pthread_mutex_lock(&event_lock);
    uint32_t id = 1;
    while (id < MAX_EVENTS && events[id].used) id++;
    if (id < MAX_EVENTS) {
        events[id] = (__typeof__(events[0])){1, 0, a->auto_reset, a->event_type, 1};
        a->event_id = a->event_slot_index = a->event_trigger_data = id;
        a->event_page_offset = 4096;
    }
    pthread_mutex_unlock(&event_lock);
    return id < MAX_EVENTS ? 0 : ENOSPC;
}

// Since KFD 1.14 a signal event's wait record starts with the last age the waiter saw.
static uint64_t *seen_age(struct kfd_event_data *wait) { return (uint64_t *)wait; }

static int event_ready(struct kfd_event_data *wait) {
    __auto_type e = &events[wait->event_id];
    return e->set ||
           (e->type == KFD_IOC_EVENT_SIGNAL && *seen_age(wait) && *seen_age(wait) != e->age);
}

int wait_events(struct kfd_ioctl_wait_events_args *a) {
    struct kfd_event_data *waits = (void *)a->events_ptr;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    uint64_t ns = deadline.tv_nsec + a->timeout * 1000000ull;
    deadline = (struct timespec){deadline.tv_sec + ns / 1000000000, ns % 1000000000};

    pthread_mutex_lock(&event_lock);
    a->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
    do {
        uint32_t ready = 0;
        for (uint32_t i = 0; i < a->num_events; i++) ready += event_ready(&waits[i]);
        if (ready < (a->wait_for_all ? a->num_events : 1)) continue;
        for (uint32_t i = 0; i < a->num_events; i++) {
            __auto_type e = &events[waits[i].event_id];
            if (!event_ready(&waits[i])) continue;
            if (*seen_age(&waits[i])) *seen_age(&waits[i]) = e->age;
            if (e->auto_reset) e->set = 0;
        }
        a->wait_result = KFD_IOC_WAIT_RESULT_COMPLETE;
        break;
    } while (pthread_cond_timedwait(&event_changed, &event_lock, &deadline) == 0);
    pthread_mutex_unlock(&event_lock);
    return 0;
}

void clear_event(uint32_t id, int keep) {
    pthread_mutex_lock(&event_lock);
    events[id].set = 0;
    events[id].used = keep;
    pthread_mutex_unlock(&event_lock);
}
