/* Uses all of roctape.h and nothing else. It is valid as C and as C++.
 * It prints how many of the calls said that nothing is recorded. */
#include <roctape.h>
#include <stdio.h>

static int refusals;

static void note(int status) { refusals += status == ROCTAPE_NOT_RECORDING; }

int main(int argc, char **argv) {
    uint64_t whole = roctape_range_start("whole");
    int step;
    for (step = 0; step < 4; step++) {
        if (step == 2) note(roctape_stop());
        note(roctape_range_push("step"));
        note(roctape_range_push("load"));
        note(roctape_counter("queue", 1.5 * step));
        note(roctape_range_pop());
        note(roctape_mark("loaded"));
        note(roctape_range_pop());
        if (step == 2) note(roctape_start());
    }
    note(roctape_range_stop(whole));
    note(roctape_flush());
    if (argc > 1 && argv[1][0] == 's') {
        note(roctape_snapshot());
        note(roctape_shutdown());
    }
    printf("%d\n", refusals + !whole);
    return 0;
}
