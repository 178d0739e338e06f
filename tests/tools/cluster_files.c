/* Preloaded, makes the local disk behave like a cluster's file system.
 *
 * Traces and scratch files cannot be mapped for writing, and flock() fails. With OTHER_NODE set,
 * the process believes that it is on the node of that name, and gets any lock: those of other nodes
 * do not show there.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define REPLACES __attribute__((visibility("default")))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
REPLACES int flock(int descriptor, int operation) {
    (void)descriptor, (void)operation;
    if (getenv("OTHER_NODE")) return 0;
    errno = ENOSYS;
    return -1;
}

REPLACES int gethostname(char *name, size_t size) {
    struct utsname system;
    const char *other = getenv("OTHER_NODE");
    if (uname(&system) != 0) return -1;
    snprintf(name, size, "%s", other ? other : system.nodename);
    return 0;
}

static int is_rehearses(int descriptor) {
    char link[32];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 &&
           (strstr(path, ".trace") || strstr(path, "/.rehearse-"));
}

REPLACES void *mmap(void *address, size_t bytes, int rights, int flags, int descriptor,
                    off_t offset) {
    if (flags & MAP_SHARED && rights & PROT_WRITE && is_rehearses(descriptor)) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)syscall(SYS_mmap, address, bytes, rights, flags, descriptor, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
