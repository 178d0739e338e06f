/* PyTorch's traces, plain, gzipped or in an archive. A form feed parts two ranks' plain files. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const uint8_t *feed = size && *bytes == '{' ? memchr(bytes, '\f', size) : NULL;
    size_t length = feed ? (size_t)(feed - bytes) : size;
    const char *paths[] = {fuzz_file(0, bytes, length),
                           feed ? fuzz_file(1, feed + 1, size - length - 1) : NULL};
    fuzz_report(paths, feed ? 2 : 1);
    return 0;
}
