/* The smallest workload: each rank passes a number round a ring, and doubles what it gets. */
#include <rehearse/workload.h>

typedef struct {
    int rank, left;
    double sent, received, doubled;
} ring;

static int twice(void *state, int piece, int pieces) {
    (void)piece, (void)pieces;
    ring *r = state;
    r->doubled = 2 * r->received;
    return 0;
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    (void)settings, (void)error;
    ring *r = state;
    int ranks = rh_step_ranks(step);
    r->rank = rh_step_rank(step);
    r->left = (r->rank + ranks - 1) % ranks;
    rh_step_recv(step, "recv", "ring", RH_HOST);
    rh_step_message(step, &r->received, 1, MPI_DOUBLE, r->left);
    rh_step_send(step, "send", "ring", RH_HOST);
    rh_step_message(step, &r->sent, 1, MPI_DOUBLE, (r->rank + 1) % ranks);
    rh_step_wait(step, "sent", "send");
    rh_step_wait(step, "received", "recv");
    rh_step_cpu(step, "twice", twice, r);
    rh_step_after(step, "received");
    return true;
}

static void prepare(void *state, int number) {
    ring *r = state;
    r->sent = r->rank + number;
}

static void check(void *state, int number, rh_check *results) {
    ring *r = state;
    rh_check_value(results, "doubled", 0, r->doubled, 2 * (r->left + number), 0);
}

static const rh_parameter PARAMETERS[] = {{NULL, NULL, NULL}};
const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "ring", PARAMETERS, sizeof(ring), create, prepare, check, NULL};
