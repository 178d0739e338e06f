/* Gives a fuzzer's input to code that reads files, and judges the outcome. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char *fuzz_file(int index, const void *bytes, size_t size) {
    static struct {
        int descriptor;
        char path[32];
    } files[FUZZ_MOST_FILES];
    int *descriptor = &files[index].descriptor;
    if (!*descriptor) {
        *descriptor = memfd_create("input", 0);
        snprintf(files[index].path, sizeof files[index].path, "/proc/self/fd/%d", *descriptor);
    }
    fuzz_require(ftruncate(*descriptor, 0) == 0 &&
                     pwrite(*descriptor, bytes, size, 0) == (ssize_t)size,
                 "the input is written");
    return files[index].path;
}

void fuzz_require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "fuzz: it is not so that %s\n", what);
    abort();
}

bool fuzz_accepted(bool ok, const rh_error *error) {
    bool is_sound = ok || (error->status == RH_INVALID && *error->message);
    if (!is_sound) fprintf(stderr, "fuzz: status %d, \"%s\"\n", error->status, error->message);
    fuzz_require(is_sound, "bad input is refused with a message");
    return ok;
}
