/* Uses all of roctape.h and nothing else. It is valid as C and as C++. */
#include <roctape.h>

int main(void) {
    return roctape_stop() != ROCTAPE_NOT_RECORDING || roctape_start() != ROCTAPE_NOT_RECORDING ||
           roctape_flush() != ROCTAPE_NOT_RECORDING ||
           roctape_snapshot() != ROCTAPE_NOT_RECORDING ||
           roctape_shutdown() != ROCTAPE_NOT_RECORDING;
}
