// leavers kernels COUNT: returns 5 from main right after launching COUNT kernels of 1 ms.
// leavers threads COUNT: COUNT threads, eight at a time. Thread N calls hipGetDevice in a range
// named N.
#include "../../../samples/scenarios/scenario.h"

enum { AT_ONCE = 8 };

static void *visit(void *number) {
    char name[24];
    int device;
    snprintf(name, sizeof name, "%ld", (long)number);
    roctxRangePushA(name);
    CHECK(hipGetDevice(&device));
    roctxRangePop();
    return NULL;
}

int main(int argc, char **arguments) {
    EXPECT(argc == 3);
    long count = atol(arguments[2]);
    set_up();
    if (!strcmp(arguments[1], "kernels")) {
        for (long i = 0; i < count; i++) CHECK(launch(SCALE, 4000, 250, data, stream));
        return 5;
    }
    pthread_t threads[AT_ONCE];
    for (long i = 0; i < count + AT_ONCE; i++) {
        if (i >= AT_ONCE) pthread_join(threads[i % AT_ONCE], NULL);
        if (i < count) threads[i % AT_ONCE] = start_thread(visit, (void *)i);
    }
    return 0;
}
