/* A program for release 0.1 of rehearse.h and step.h. It writes files in the working folder. */
#include "expect.h"

#include <rehearse/rehearse.h>
#include <string.h>

typedef struct {
    double *y;
    const double *x;
} twice_arguments;

RH_DECLARE_KERNEL(twice);
RH_KERNEL_FUNCTION double doubled(double x) { return 2 * x; }
RH_KERNEL(twice, twice_arguments, a, i) { a->y[i] = doubled(a->x[i]); }

typedef struct {
    double *on_device, *pinned;
    double received, swapped, sum, gathered[3];
    int steps, saved_steps;
} model;

static int count_step(void *data, int piece, int pieces) {
    ((model *)data)->steps += piece == pieces - 1;
    return 0;
}

static int add_one(void *data, void *stream) {
    ((model *)data)->on_device[1]++;
    return stream != NULL;
}

/* Rank r has r + 1, makes 2 (r + 1) + 1 of it on the device, and passes that on in every way. */
static void describe_work(model *m, rh_step *step) {
    double own[2] = {my_rank() + 1};
    m->on_device = rh_step_upload(step, own, sizeof own);
    m->pinned = rh_step_allocate(step, RH_HOST, sizeof own);
    rh_step_kernel(step, "twice", &twice, 1, &(twice_arguments){m->on_device + 1, m->on_device});
    rh_step_writes(step, "y");
    rh_step_gpu(step, "add", (rh_gpu_body){add_one}, m);
    rh_step_writes(step, "y");
    rh_step_copy(step, "down", RH_HOST, m->pinned, m->on_device, sizeof own);
    rh_step_reads(step, "y");
    rh_step_choice(step, "counting");
    rh_step_cpu(step, "count", (rh_cpu_body){count_step}, m);
    rh_step_pieces(step, 2);
    rh_step_cpu(step, "count_whole", count_step, m);
    rh_step_end(step);
}

static void describe_messages(model *m, rh_step *step) {
    int peer = 1 - my_rank();
    rh_step_group(step, "messages");
    rh_step_after(step, "down");
    rh_step_send(step, "send", "pair", RH_DEVICE);
    rh_step_message(step, m->on_device + 1, 1, MPI_DOUBLE, peer);
    rh_step_recv(step, "recv", "pair", RH_HOST);
    rh_step_message(step, &m->received, 1, MPI_DOUBLE, peer);
    rh_step_wait(step, "recv_done", "recv");
    rh_step_wait(step, "send_done", "send");
    rh_step_exchange(step, "exchange", "pair", RH_HOST);
    rh_step_outgoing(step, m->pinned + 1, 1, MPI_DOUBLE, peer);
    rh_step_incoming(step, &m->swapped, 1, MPI_DOUBLE, peer);
    rh_step_collective(step, "sum",
                       &(rh_collective){.call = RH_ALLREDUCE,
                                        .input = m->pinned + 1,
                                        .output = &m->sum,
                                        .count = 1,
                                        .type = MPI_DOUBLE,
                                        .op = MPI_SUM,
                                        .emulate = true});
    rh_step_collective(step, "gather",
                       &(rh_collective){RH_ALLGATHER, m->pinned, m->gathered, 0, MPI_DOUBLE,
                                        MPI_OP_NULL, 0, RH_HOST, NULL, (int[]){1, 2},
                                        MPI_COMM_WORLD, false});
    rh_step_end(step);
}

static void check_surroundings(rh_step *step) {
    int likeness = MPI_UNEQUAL;
    int counts[2] = {0};
    MPI_Comm_compare(rh_step_comm(step), MPI_COMM_WORLD, &likeness);
    EXPECT(likeness == MPI_CONGRUENT);
    EXPECT(rh_step_rank(step) == my_rank() && rh_step_ranks(step) == 2);
    EXPECT(strcmp(rh_step_device(step), "emulated") == 0);
    EXPECT(!rh_step_common(step, 8, NULL) && !rh_step_stream(step, 1));
    const int *swapped = rh_step_swap(step, (int[]){10 * my_rank(), 10 * my_rank() + 1},
                                      sizeof(int), (int[]){1, 1}, counts);
    EXPECT(swapped && counts[1] == 1 && swapped[0] == my_rank() && swapped[1] == 10 + my_rank());
}

static void check_a_step(model *m, rh_step *step) {
    double own = 0;
    double others = my_rank() ? 3 : 5;
    EXPECT(rh_step_run(step, &error));
    rh_step_transfer(step, &own, m->on_device + 1, sizeof own);
    EXPECT(own == 8 - others && m->received == others && m->swapped == others && m->sum == 8);
    EXPECT(m->gathered[0] == 1 && m->gathered[1] == 2 && m->gathered[2] == 5);
}

static void save(void *data) { ((model *)data)->saved_steps = ((model *)data)->steps; }
static void restore(void *data) { ((model *)data)->steps = ((model *)data)->saved_steps; }
static double digest(void *data) { return ((model *)data)->sum; }

static void check_tuning(model *m, rh_step *step) {
    rh_outcome outcome = {-1, 0, true, 0, 0, 0};
    rh_step_hooks(step, &(rh_hooks){m, save, restore, digest});
    EXPECT(rh_step_measure(step, "graph.json", &error));
    EXPECT(rh_step_save(step, "schedule.json", &error));
    EXPECT(rh_step_load(step, "schedule.json", &error));
    EXPECT(rh_step_add_candidates(step, "schedule.json", &error));
    EXPECT(!rh_step_outcome(step, &outcome) && rh_step_time(step, &outcome, &error));
    EXPECT(outcome.winner == 0 && outcome.count == 1 && !outcome.significant && outcome.gain == 1);
    EXPECT(outcome.baseline_us > 0 && outcome.winner_us == outcome.baseline_us && m->steps == 1);
    EXPECT(rh_step_tune(step, 72, &error));
    for (int i = 0; i < 72; i++) check_a_step(m, step);
    EXPECT(rh_step_outcome(step, &outcome) && m->steps == 73);
}

static void check_errors(rh_step *step) {
    EXPECT(!rh_step_load(step, "absent.json", &error) && error.status == RH_INVALID);
    EXPECT(strstr(error.message, "absent.json"));
    EXPECT(!RH_FAIL(&error, "%d", 7) && error.status == RH_FAILED && error.message[0] == '7');
    EXPECT(!RH_REFUSE(&error, "no") && error.status == RH_INVALID);
    rh_error_set(&error, RH_OK, "none");
    EXPECT(error.status == RH_OK && !rh_false());
}

int main(void) {
    model m = {0};
    double x = 4;
    twice.on_host(&(twice_arguments){&x, &x}, 0, 1);
    MPI_Init(NULL, NULL);
    EXPECT(x == 8 && twice.arguments_size == sizeof(twice_arguments) && !twice.on_cuda);
    rh_step *step = rh_step_create(MPI_COMM_WORLD, "frozen",
                                   &(rh_options){"emulated", RH_STAGE_ALWAYS, true}, &error);
    EXPECT(step);
    check_surroundings(step);
    describe_work(&m, step);
    describe_messages(&m, step);
    EXPECT(rh_step_commit(step, &error));
    check_a_step(&m, step);
    check_tuning(&m, step);
    check_errors(step);
    rh_step_free(step);
    return MPI_Finalize();
}
