/* A library to preload into one of Rehearse's programs, in which one allocation then fails.
 *
 *   FAIL_PROGRAM   the program's name
 *   FAIL_RANK      if set, the one rank of it that is meant
 *   FAIL_AT        how many allocations succeed first
 *   FAIL_MARK      a file that is made when one has failed
 *
 * Those of MPI and SimGrid do not count, since neither survives a failure. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
EXPORTED void *failing_malloc(size_t size) __asm__("malloc");
EXPORTED void *failing_calloc(size_t count, size_t size) __asm__("calloc");
EXPORTED void *failing_realloc(void *block, size_t size) __asm__("realloc");

static atomic_long left = -1;
static bool counts_all;

static bool is_rank_meant(void) {
    const char *meant = getenv("FAIL_RANK");
    const char *own = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    return !meant || !own || strcmp(meant, own) == 0;
}

__attribute__((constructor)) static void begin(void) {
    const char *program = getenv("FAIL_PROGRAM");
    const char *at = getenv("FAIL_AT");
    if (!program || !at || strcmp(program, program_invocation_short_name) != 0 || !is_rank_meant())
        return;
    counts_all = strcmp(program, "rehearse") == 0;
    left = strtol(at, NULL, 10);
}

enum { ELSEWHERE, OURS, FOREIGN };

static int holds(struct dl_phdr_info *object, size_t size, void *caller) {
    (void)size;
    uintptr_t offset = (uintptr_t) * (const void **)caller - object->dlpi_addr;
    const char *name = object->dlpi_name;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (offset - object->dlpi_phdr[i].p_vaddr < object->dlpi_phdr[i].p_memsz)
            return !*name || strstr(name, "cjson") || strstr(name, "/workloads/") ? OURS : FOREIGN;
    return ELSEWHERE;
}

static bool is_ours(const void *caller) { return dl_iterate_phdr(holds, &caller) == OURS; }

static bool fails(const void *caller) {
    if (left < 0 || !(counts_all || is_ours(caller)) || left-- != 0) return false;
    const char *mark = getenv("FAIL_MARK");
    if (mark) close(creat(mark, 0666));
    errno = ENOMEM;
    return true;
}

void *failing_malloc(size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : real_calloc(count, size);
}

void *failing_realloc(void *block, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : real_realloc(block, size);
}
