// forks COUNT: forks COUNT children while two threads keep the GPU busy, and prints how many "load"
// ranges those made. In turn a child calls _exit, calls exit, execs, or makes the mark "child" and
// calls _exit; each has to end with status 7.
// It is plain C: on real ROCm, a fat binary's exit handler hangs or aborts in a child, even
// unrecorded.
#include "../../../samples/check.h"

#include <rocprofiler-sdk-roctx/roctx.h>

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic long ranges;
static _Atomic int is_over;

static void *load(void *unused) {
    void *data;
    hipStream_t stream;
    CHECK(hipMalloc(&data, 4096));
    CHECK(hipStreamCreate(&stream));
    while (!is_over) {
        roctxRangePushA("load");
        CHECK(hipMemsetAsync(data, 0, 4096, stream));
        CHECK(hipStreamSynchronize(stream));
        roctxRangePop();
        if (++ranges % 8 == 0) usleep(2000);
    }
    return unused;
}

static void be_child(int number) {
    alarm(60);
    if (number % 4 == 1) exit(7);
    if (number % 4 == 2) execlp("sh", "sh", "-c", "exit 7", NULL);
    if (number % 4 == 3) roctxMarkA("child");
    _exit(7);
}

int main(int count, char **arguments) {
    pthread_t threads[2];
    if (count != 2) return 2;
    CHECK(hipSetDevice(0));
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, load, NULL);
    while (ranges < 16) usleep(100);
    for (int i = 0; i < atoi(arguments[1]); i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) be_child(i);
        if (waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != 7) {
            fprintf(stderr, "child %d ended with wait status %#x\n", i, status);
            _exit(1);
        }
    }
    is_over = 1;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    printf("%ld\n", ranges);
    return 0;
}
