/* Rehearse's own traces. One file may hold several ranks. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = fuzz_file(0, bytes, size);
    fuzz_report(&path, 1);
    return 0;
}
