// Ranges, marks and names.
#pragma once
#include "scenario.h"

static void *stop_range(void *id) {
    roctxRangeStop(*(roctx_range_id_t *)id);
    return NULL;
}

// 3 scale and two ranges that overlap without nesting: "first" is open for the first two kernels
// and is stopped by another thread; "second" is open for the last two. Stopping a range twice, or
// one that never started, adds nothing.
static void start_stop(void) {
    set_up();
    roctx_range_id_t first = roctxRangeStartA("first");
    scales(1);
    roctx_range_id_t second = roctxRangeStartA("second");
    EXPECT(second == first + 1);
    scales(1);
    run_on_thread(stop_range, &first);
    scales(1);
    roctxRangeStop(second);
    roctxRangeStop(second);
    roctxRangeStop(second + 1000);
    finish();
}

// The marks "begin", "tick" three times (inside the range "loop", which has 3 scale) and "end".
static void marks(void) {
    set_up();
    roctxMarkA("begin");
    roctxRangePushA("loop");
    for (int i = 0; i < 3; i++) {
        roctxMarkA("tick");
        scales(1);
    }
    roctxRangePop();
    roctxMarkA("end");
    finish();
}

static void *named_by_roctx(void *unused) {
    EXPECT(roctxNameOsThread("loader") == 0);
    scales(2);
    return unused;
}

static void *named_by_system(void *unused) {
    pthread_setname_np(pthread_self(), "os-named");
    scales(4);
    return unused;
}

// 7 scale on the stream "compute" of the device "first gpu": 1 from the thread "trainer", 2 from
// "loader", and 4 from "os-named", whose name only the operating system knows.
static void names(void) {
    set_up();
    EXPECT(roctxNameOsThread("trainer") == 0);
    EXPECT(roctxNameHipStream("compute", stream) == 0);
    EXPECT(roctxNameHipDevice("first gpu", 0) == 0);
    scales(1);
    run_on_thread(named_by_roctx, NULL);
    run_on_thread(named_by_system, NULL);
    finish();
}

static void *leave_range_open(void *unused) {
    roctxRangePushA("abandoned");
    scales(4);
    return unused;
}

// 15 scale: 1 in "balanced", 2 in no range, 4 in "abandoned", whose thread ends inside it, and 8 in
// "unclosed", which is open at exit. The three spare pops add nothing.
static void unbalanced_pops(void) {
    set_up();
    EXPECT(roctxRangePop() < 0);
    EXPECT(roctxRangePushA("balanced") == 0);
    scales(1);
    EXPECT(roctxRangePop() == 0);
    EXPECT(roctxRangePop() < 0);
    EXPECT(roctxRangePop() < 0);
    scales(2);
    run_on_thread(leave_range_open, NULL);
    EXPECT(roctxRangePushA("unclosed") == 0);
    scales(8);
    finish();
}

// 10 ranges with 1 scale each, and 10 marks, named as listed. The name is passed in a buffer that
// is overwritten straight after the call.
static void hostile_names(void) {
    enum { LONG_NAME = 100000 };
    static char long_name[LONG_NAME + 1], buffer[LONG_NAME + 1];
    memset(long_name, 'x', LONG_NAME);
    const char *const hostile[] = {
        NULL,
        "",
        "</script><img src=x onerror=alert(1)>",
        "\x1b[31mred\x1b[0m\a\r\n\ttab",
        "bad \xff\xfe utf-8 \xc3",
        "=1+1,\"quoted\",'; DROP TABLE ranges; --",
        "%s%n{}\\ | `pipe`",
        "前向 🚀",
        "\xe2\x80\xaeright-to-left\xe2\x80\xac",
        long_name,
    };
    set_up();
    for (size_t i = 0; i < sizeof hostile / sizeof *hostile; i++) {
        const char *volatile name = hostile[i] ? strcpy(buffer, hostile[i]) : NULL;
        roctxMarkA(name);
        roctxRangePushA(name);
        memset(buffer, '?', LONG_NAME);
        scales(1);
        roctxRangePop();
    }
    finish();
}

// The ranges "step 0", "step 1" and so on, once each: 100,000 of them, or as many as the argument
// says. Every thousandth, from the first, has 1 scale.
static void new_names(void) {
    long count = scenario_arguments[0] ? atol(scenario_arguments[0]) : 100000;
    set_up();
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %ld", i);
        roctxRangePushA(name);
        if (i % 1000 == 0) scales(1);
        roctxRangePop();
    }
    finish();
}
