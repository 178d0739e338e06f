/* Preloaded into MPICH's ranks, which spin while they wait. A rank whose UCX finds nothing to do
 * then leaves its core to the others. */
#include <dlfcn.h>
#include <sched.h>

__attribute__((visibility("default"))) unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker) {
    static _Thread_local unsigned (*real)(void *);
    if (!real) *(void **)&real = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = real(worker);
    if (!events) sched_yield();
    return events;
}
