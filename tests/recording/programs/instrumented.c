// For -finstrument-functions: 4 steps, whose ranges begin and end in different functions, each of
// which computes the fifth Fibonacci number in 15 calls.
#include <roctape.h>

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static void begin_step(void) { roctape_range_push("step"); }
static void end_step(void) { roctape_range_pop(); }

int main(void) {
    int sum = 0;
    for (int step = 0; step < 4; step++) begin_step(), sum += fibonacci(5), end_step();
    return sum != 20;
}
