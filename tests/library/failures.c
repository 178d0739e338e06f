/* A body that fails on some ranks: all learn of it, none hangs, and none is told true of rubbish.
 * For four ranks. */
#include "harness.h"

#include <stdlib.h>

enum { STEPS = 6, RENDEZVOUS_COUNT = 50000 };

typedef enum {
    NO_MESSAGES,
    RING,
    LARGE_RING,
    EXCHANGE,
    POSTED_SUM,
    BLOCKING_SUM,
    SHAPE_COUNT
} shape;

/* What the program does once a step is false. */
typedef enum { STOPS, STOPS_AND_MEETS, GOES_ON, GOES_ON_AND_MEETS, REACTION_COUNT } reaction;

typedef struct {
    shape shape;
    int failing_ranks; /* a bit for each */
    int failing_step;
    bool fails_late; /* after its messages */
    int number;
    int *out, *in;
} program;

static int status_of(const program *p, bool is_late) {
    bool fails = p->failing_ranks >> my_rank() & 1;
    return fails && p->number == p->failing_step && is_late == p->fails_late ? 7 : 0;
}

static int pack(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    program *p = data;
    if (!status_of(p, false)) p->out[0] = p->number + 1;
    return status_of(p, false);
}

static int finish(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    return status_of(data, true);
}

static void describe_messages(rh_step *step, const program *p) {
    int left = (my_rank() + rank_count() - 1) % rank_count();
    int right = (my_rank() + 1) % rank_count();
    int count = p->shape == LARGE_RING ? RENDEZVOUS_COUNT : 1;
    if (p->shape == EXCHANGE) {
        rh_step_exchange(step, "exchange", "ring", RH_HOST);
        rh_step_outgoing(step, p->out, count, MPI_INT, right);
        rh_step_incoming(step, p->in, count, MPI_INT, left);
    } else if (p->shape >= POSTED_SUM) {
        rh_step_collective(
            step, "sum", &(rh_collective){RH_ALLREDUCE, p->out, p->in, 1, MPI_INT, .op = MPI_MIN});
        if (p->shape == POSTED_SUM) rh_step_wait(step, "summed", "sum");
    } else {
        rh_step_recv(step, "recv", "ring", RH_HOST);
        rh_step_message(step, p->in, count, MPI_INT, left);
        rh_step_send(step, "send", "ring", RH_HOST);
        rh_step_message(step, p->out, count, MPI_INT, right);
        rh_step_wait(step, "received", "recv");
        rh_step_wait(step, "sent", "send");
    }
}

static rh_step *create(program *p) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    p->out = rh_step_allocate(step, RH_HOST, sizeof(int) * 2 * RENDEZVOUS_COUNT);
    p->in = p->out + RENDEZVOUS_COUNT;
    rh_step_state(step, p->in, 1, MPI_INT, RH_HOST);
    rh_step_cpu(step, "pack", pack, p);
    if (p->shape != NO_MESSAGES) {
        rh_step_group(step, "messages");
        rh_step_after(step, "pack");
        describe_messages(step, p);
        rh_step_end(step);
    }
    rh_step_cpu(step, "finish", finish, p);
    commit(step);
    return step;
}

/* Returns how many steps were true. */
static int run_loop(rh_step *step, program *p, reaction then, int steps) {
    int true_count = 0;
    for (p->number = 0; p->number < steps; p->number++) {
        rh_error error = {0};
        bool ok = rh_step_run(step, &error);
        if (ok) assert_int_equal(true_count++, p->number);
        if (ok && p->shape != NO_MESSAGES) assert_int_equal(p->in[0], p->number + 1);
        if (!ok) assert_contains(error.message, "failed with status 7");
        if (!ok && then <= STOPS_AND_MEETS) break;
        if (then == GOES_ON_AND_MEETS) MPI_Barrier(MPI_COMM_WORLD);
    }
    if (then == STOPS_AND_MEETS) MPI_Barrier(MPI_COMM_WORLD);
    return true_count;
}

static void fail_once(program p, reaction then, int tuning_steps, bool syncs) {
    rh_error error = {0};
    rh_step *step = create(&p);
    if (tuning_steps) assert_ok(rh_step_tune(step, tuning_steps, &error), &error);
    int true_count = run_loop(step, &p, then, tuning_steps ? tuning_steps : STEPS);
    if (p.failing_ranks >> my_rank() & 1) assert_true(true_count <= p.failing_step);
    /* The news is no slower than the ring. */
    if (p.shape != NO_MESSAGES && p.failing_step == 0) assert_true(true_count <= rank_count());
    if (syncs) {
        assert_false(rh_step_sync(step, &error));
        assert_error(&error, RH_FAILED,
                     p.fails_late ? "op \"finish\" failed" : "op \"pack\" failed");
    }
    rh_step_free(step);
}

TEST(every_rank_learns_of_a_failure_whatever_the_program_does_then) {
    unsigned seed = 1;
    for (shape s = NO_MESSAGES; s < SHAPE_COUNT; s++)
        for (reaction then = STOPS; then < REACTION_COUNT; then++)
            for (int late = 0; late < 2; late++) {
                /* The other ranks may be held in the next step's collective, as the header says. */
                if (s == BLOCKING_SUM && then == STOPS_AND_MEETS && late) continue;
                int ranks = rand_r(&seed) % 3 ? 1 << rand_r(&seed) % 4 : 1 + rand_r(&seed) % 15;
                int number = rand_r(&seed) % 3 * (STEPS - 1) / 2;
                fail_once((program){s, ranks, number, .fails_late = late}, then, 0,
                          rand_r(&seed) % 2);
            }
}

TEST(a_failure_while_tuning_leaves_no_rank_waiting) {
    for (int number = 22; number < 25; number++) /* the ranks pool their times after 24 steps */
        for (shape s = NO_MESSAGES; s <= RING; s++)
            fail_once((program){s, 4, number, .fails_late = true}, STOPS, 72, true);
}

TEST(the_message_names_the_rank_that_failed) {
    for (int rank = 0; rank < 2; rank++) {
        program p = {RING, 1 << rank, .failing_step = 0};
        rh_error error = {0};
        rh_step *step = create(&p);
        while (rh_step_run(step, &error)) p.number++;
        assert_string_equal(error.message, rank ? "rank 1: op \"pack\" failed with status 7"
                                                : "rank 0: op \"pack\" failed with status 7");
        rh_step_free(step);
    }
}

TEST(a_failure_before_the_first_step_reaches_all_ranks) {
    program p = {.shape = BLOCKING_SUM};
    rh_error error = {0};
    rh_step *step = create(&p);
    assert_null(rh_step_stream(step, my_rank() == 1 ? 32 : 31));
    while (rh_step_run(step, &error)) p.number++;
    assert_contains(error.message, "streams are numbered from 0 to 31");
    rh_step_free(step);
}

TEST(a_failing_body_fails_measuring_and_timing_on_all_ranks) {
    for (int times = 0; times < 2; times++) {
        program p = {LARGE_RING, .failing_ranks = 2};
        rh_error error = {0};
        rh_step *step = create(&p);
        assert_false(times ? rh_step_time(step, NULL, &error)
                           : rh_step_measure(step, scratch("graph.json"), &error));
        assert_error(&error, RH_FAILED, "rank 1: op \"pack\" failed with status 7");
        rh_step_free(step);
    }
}

static int call_count;

RH_API int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag,
                     MPI_Comm comm, MPI_Request *request) {
    call_count++;
    return PMPI_Isend(buffer, count, type, peer, tag, comm, request);
}

RH_API int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                         MPI_Comm comm) {
    call_count++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

RH_API int MPI_Iallreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                          MPI_Comm comm, MPI_Request *request) {
    call_count++;
    return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

TEST(steps_that_succeed_send_only_their_own_messages) {
    program p = {.shape = RING};
    rh_error error = {0};
    rh_step *step = create(&p);
    call_count = 0;
    assert_int_equal(run_loop(step, &p, STOPS, STEPS), STEPS);
    assert_int_equal(call_count, STEPS);
    assert_ok(rh_step_sync(step, &error), &error);
    rh_step_free(step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_learns_of_a_failure_whatever_the_program_does_then),
        cmocka_unit_test(a_failure_while_tuning_leaves_no_rank_waiting),
        cmocka_unit_test(the_message_names_the_rank_that_failed),
        cmocka_unit_test(a_failure_before_the_first_step_reaches_all_ranks),
        cmocka_unit_test(a_failing_body_fails_measuring_and_timing_on_all_ranks),
        cmocka_unit_test(steps_that_succeed_send_only_their_own_messages),
    };
    return RUN_UNDER_MPI(tests);
}
