// demanding CASE: ordinary things that a careless recorder would break. It exits 0 if all went as
// without one.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void spin(long ns) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    for (long end_ns = now.tv_sec * 1000000000 + now.tv_nsec + ns;
         now.tv_sec * 1000000000 + now.tv_nsec < end_ns;) {
        for (volatile int i = 0; i < 10000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}

// As a shell does for `3>file`, once the trace's own files are open.
static int descriptors(void) {
    int source = fcntl(open("/dev/null", O_WRONLY), F_DUPFD, 100), failed = 0;
    sleep(1);
    for (int round = 0; round < 20000; round++) {
        int lowest = dup(source);
        close(lowest), spin(1);
        failed |= dup2(source, lowest) < 0;
        spin(1);
        failed |= write(lowest, "x", 1) != 1 || close(lowest) != 0;
    }
    return failed;
}

static int pointers(void) {
    static void (*volatile release)(void *) = free;
    release(strdup("text"));
    return release != free || getppid() == 0;
}

static int go_on(struct dl_phdr_info *info, size_t size, void *data) {
    return !info && size && data;
}

static void *walk(void *unused) {
    while (!unused) dl_iterate_phdr(go_on, NULL);
    return NULL;
}

// A child may find the loader's list locked for good.
static int forks(void) {
    int failed = pthread_create(&(pthread_t){0}, NULL, walk, NULL);
    for (int round = 0, status; round < 5; round++) {
        if (fork() == 0) alarm(20), usleep(20000), exit(0);
        failed |= wait(&status) < 0 || status;
    }
    return failed;
}

static volatile int is_cancelled;

static void *call_late(void *unused) {
    while (!is_cancelled) {
    }
    getppid();
    pthread_testcancel();
    return unused;
}

static int cancel(void) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, call_late, NULL), pthread_cancel(thread);
    is_cancelled = 1;
    return pthread_join(thread, &result) || result != PTHREAD_CANCELED;
}

static int spawn(void) {
    if (vfork() == 0) getppid(), execlp("true", "true", NULL), _exit(1);
    wait(NULL);
    for (int round = 0; round < 100000; round++) getppid();
    return 0;
}

// The kernel refuses it in a process that has several threads, as it does a user namespace.
static int alone(void) {
    return fork() == 0 ? unshare(CLONE_THREAD) : (wait((int *)&is_cancelled), !!is_cancelled);
}

static int leave_shared_files(void *unused) {
    return usleep(20000), unshare(CLONE_FILES) || unused;
}

// Such a child runs no fork handler.
static int cloned(void) {
    static char stack[1 << 18];
    int status;
    spin(5000000);
    return clone(leave_shared_files, stack + sizeof stack, SIGCHLD, NULL) < 0 ||
           wait(&status) < 0 || status;
}

static void *task(void *unused) {
    usleep(100000), spin(1), usleep(100000);
    spin(8000000);
    usleep(100000);
    return unused;
}

// No thread runs for as long as a period of 10 ms.
static int pool(void) {
    pthread_t threads[100];
    for (int i = 0; i < 100; i++) pthread_create(&threads[i], NULL, task, NULL);
    for (int i = 0; i < 100; i++) pthread_join(threads[i], NULL);
    return 0;
}

static void *brief_task(void *unused) { return spin(1000000), unused; }

static int brief(void) {
    pthread_t thread;
    for (int i = 0; i < 500; i++)
        pthread_create(&thread, NULL, brief_task, NULL), pthread_join(thread, NULL);
    return 0;
}

int main(int count, char **arguments) {
#define CASE(name)                                                                                 \
    if (count > 1 && !strcmp(arguments[1], #name)) return name()
    CASE(descriptors);
    CASE(pointers);
    CASE(forks);
    CASE(cancel);
    CASE(spawn);
    CASE(alone);
    CASE(cloned);
    CASE(pool);
    CASE(brief);
    return 2;
}
