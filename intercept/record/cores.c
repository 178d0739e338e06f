/* Tells a rank's work from its waiting for a core. */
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

/* The second figure is the time on the scheduler's queue, and the third counts the thread's turns.
 * All are 0 where it keeps none. */
static int64_t queued_ns(int file) {
    char text[96] = "", *rest = NULL;
    if (file < 0 || pread(file, text, sizeof text - 1, 0) <= 0) return -1;
    strtoll(text, &rest, 10);
    int64_t delay_ns = strtoll(rest, &rest, 10);
    return strtoll(rest, NULL, 10) ? delay_ns : -1;
}

/* The calling thread's figures, or -1. */
static int open_figures(void) {
    int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file > 0 && queued_ns(file) >= 0) return file;
    if (file >= 0) close(file);
    return -1;
}

bool rh_scheduler_keeps_delays(void) {
    int file = open_figures();
    if (file > 0) close(file);
    return file > 0;
}

/* Without the scheduler's figures, sleep and input count as waiting for a core too. */
int64_t rh_time_without_core_ns(int *source) {
    if (!*source) *source = open_figures();
    if (*source > 0) return queued_ns(*source);
    return clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
