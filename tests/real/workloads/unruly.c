/* A workload with one function that goes wrong on one rank, while the other ranks wait for it. */
#include <rehearse/workload.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const rh_parameter PARAMETERS[] = {
    {"place", "none", "create, prepare, check, destroy, or the op on_host or on_stream"},
    {"fault", "fail", "fail, segfault, overflow, abort, exit or hang"},
    {"rank", "1", "which goes wrong"},
    {NULL, NULL, NULL},
};

typedef struct {
    const char *place, *fault;
    MPI_Comm comm;
    volatile char *read_only;
} unruly;

static __attribute__((noinline)) int recurse(const volatile int *outer) {
    volatile int frame[256];
    frame[0] = *outer + 1;
    return frame[0] < 0 ? 0 : recurse(frame) + frame[0];
}

/* Clusters often set no limit to the stack. */
static int overflow(void) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    return recurse(&(int){0});
}

/* Returns the status of the function. */
static int pass(const unruly *u, const char *place) {
    if (strcmp(u->place, place) != 0) return 0;
    if (strcmp(u->fault, "segfault") == 0) *u->read_only = 0;
    if (strcmp(u->fault, "overflow") == 0) return overflow();
    if (strcmp(u->fault, "abort") == 0) abort();
    if (strcmp(u->fault, "exit") == 0) exit(0);
    while (strcmp(u->fault, "hang") == 0) pause();
    return 5;
}

static int on_host(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    return pass(data, "on_host");
}

static int on_stream(void *data, void *stream) {
    (void)stream;
    return pass(data, "on_stream");
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    unruly *u = state;
    int rank = 0;
    u->place = "none";
    if (!rh_setting_int(settings, "rank", 0, rh_step_ranks(step) - 1, &rank, error)) return false;
    if (rank == rh_step_rank(step)) u->place = rh_setting(settings, "place");
    u->fault = rh_setting(settings, "fault");
    u->read_only = (char *)PARAMETERS[0].name;
    u->comm = rh_step_comm(step);
    rh_step_cpu(step, "on_host", on_host, u);
    if (strcmp(rh_step_device(step), "emulated") == 0) rh_step_gpu(step, "on_stream", on_stream, u);
    rh_step_collective(step, "meet", &(rh_collective){.call = RH_BARRIER});
    return pass(u, "create") == 0;
}

static void prepare(void *state, int number) {
    (void)number;
    pass(state, "prepare");
}

static void check_all(void *state, int number, rh_check *check) {
    const unruly *u = state;
    rh_check_value(check, "status", (size_t)number, pass(u, "check"), 0, 0);
    MPI_Barrier(u->comm);
}

static void destroy(void *state) { pass(state, "destroy"); }

const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "unruly", PARAMETERS, sizeof(unruly), create, prepare, check_all, destroy};
