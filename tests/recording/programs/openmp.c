// Two parallel regions of three threads, 200 ms apart. Each has a loop, a critical section, a
// barrier and four tasks.
#include <unistd.h>

__attribute__((noinline)) static int solve(void) {
    int sum = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < 9; i++) usleep(100);
#pragma omp critical
        sum++;
#pragma omp barrier
#pragma omp master
        for (int i = 0; i < 4; i++) {
#pragma omp task
            usleep(100);
        }
    }
    return sum;
}

int main(void) {
    int sum = solve();
    usleep(200000);
    return sum + solve() != 6;
}
