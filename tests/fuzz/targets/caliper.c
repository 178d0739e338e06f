/* Caliper's traces. A form feed parts the file of one rank from that of the next. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *paths[FUZZ_MOST_FILES];
    int count = 0;
    for (size_t at = 0; at < size && count < FUZZ_MOST_FILES; count++) {
        const uint8_t *end = memchr(bytes + at, '\f', size - at);
        size_t length = end ? (size_t)(end - bytes) - at : size - at;
        paths[count] = fuzz_file(count, bytes + at, length);
        at += length + 1;
    }
    fuzz_report(paths, count);
    return 0;
}
