// A library whose constructor waits for a thread.
#include <pthread.h>

static void *work(void *unused) { return unused; }

__attribute__((constructor)) static void begin(void) {
    pthread_t thread;
    pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
}

__attribute__((destructor)) static void end(void) {}

void check(void) {}
