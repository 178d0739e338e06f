/* Tells a rank's work from its waiting for a core, where ranks outnumber cores. */
#include "intercept/record/record.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

bool rh_ranks_outnumber_cores(MPI_Comm node) {
    cpu_set_t cores;
    int ranks = 1;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) memset(&cores, 0xFF, sizeof cores);
    PMPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node);
    PMPI_Comm_size(node, &ranks);
    return ranks > CPU_COUNT(&cores);
}

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The second figure is the time on the scheduler's queue. All are 0 where it keeps none. */
static int64_t queued_ns(int file) {
    char text[96] = "", *rest = NULL;
    if (file < 0 || pread(file, text, sizeof text - 1, 0) <= 0) return -1;
    return strtoll(text, &rest, 10) ? strtoll(rest, NULL, 10) : -1;
}

/* Without the scheduler's figures, sleep and input count as waiting for a core too. */
int64_t rh_time_without_core_ns(int *source) {
    if (!*source) {
        int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
        *source = file > 0 && queued_ns(file) >= 0 ? file : -1;
        if (*source < 0 && file >= 0) close(file);
    }
    if (*source > 0) return queued_ns(*source);
    return clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
