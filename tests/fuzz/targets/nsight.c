/* Nsight Systems' exports. SQLite opens a file by its real name, so this one lies on the disk. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *folder = getenv("TMPDIR");
    rh_path path = rh_path_format("%s/fuzz-XXXXXX.sqlite", folder ? folder : "/tmp");
    int file = mkstemps(path.text, sizeof ".sqlite" - 1);
    fuzz_require(file >= 0 && write(file, bytes, size) == (ssize_t)size, "the input is saved");
    close(file);
    fuzz_report(&(const char *){path.text}, 1);
    remove(path.text);
    return 0;
}
