/* Preloaded, makes the working folder refuse locks and writable shared mappings, as some cluster
 * file systems do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

static int is_refused(int descriptor) {
    char link[64], path[PATH_MAX] = "", here[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0 || !getcwd(here, sizeof here) ||
        strncmp(path, here, strlen(here)) != 0)
        return 0;
    errno = ENOSYS;
    return 1;
}

int flock(int descriptor, int operation) {
    __typeof__(flock) *next = dlsym(RTLD_NEXT, "flock");
    return is_refused(descriptor) ? -1 : next(descriptor, operation);
}

void *mmap(void *at, size_t bytes, int access, int flags, int descriptor, off_t offset) {
    __typeof__(mmap) *next = dlsym(RTLD_NEXT, "mmap");
    if (flags & MAP_SHARED && access & PROT_WRITE && is_refused(descriptor)) return MAP_FAILED;
    return next(at, bytes, access, flags, descriptor, offset);
}
