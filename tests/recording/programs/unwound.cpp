// Three times, `inner` throws through `outer`, and `main` then calls `after`.
#define APART extern "C" __attribute__((noinline))

static volatile int calls;

APART void inner() { throw 1; }
APART void outer() { inner(), calls = calls + 1; }
APART void after() { calls = calls + 1; }

int main() {
    for (int round = 0; round < 3; round++) {
        try {
            outer();
        } catch (int) {
            after();
        }
    }
}
