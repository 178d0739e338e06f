/* Every allocation in the library fails in turn, on one of two ranks: both get the same error,
 * neither hangs or leaks, and what was there before still works. */
#include "rationing.h"
#include "tests/library/harness.h"

#include <rehearse/sparse.h>
#include <stdio.h>

typedef struct {
    rh_step *step;
    rh_sparse *sparse;
    MPI_Datatype pair;
    int way; /* the alternative that ran last */
    double sent[4], received[4], sums[4], gathered[8];
    rh_error error;
} program;

typedef bool action(program *p);

typedef struct {
    double *values;
} count_arguments;

RH_KERNEL(count_up, count_arguments, a, i) { a->values[i] = (double)i; }

static int first_way(void *data, int piece, int pieces) {
    ((program *)data)->way = 1;
    return do_nothing(data, piece, pieces);
}

static int second_way(void *data, int piece, int pieces) {
    ((program *)data)->way = 2;
    return do_nothing(data, piece, pieces);
}

static void describe_ways(program *p) {
    rh_step_choice(p->step, "way");
    rh_step_cpu(p->step, "first", first_way, p);
    rh_step_cpu(p->step, "second", second_way, p);
    rh_step_end(p->step);
}

static void describe_messages(program *p) {
    rh_step *step = p->step;
    double *values = rh_step_upload(step, p->sent, sizeof p->sent);
    rh_step_kernel(step, "count", &count_up, 4, &(count_arguments){values});
    rh_step_writes(step, "values");
    rh_step_send(step, "send", "pair", RH_DEVICE);
    rh_step_message(step, values, 4, MPI_DOUBLE, 1 - my_rank());
    rh_step_reads(step, "values");
    rh_step_recv(step, "recv", "pair", RH_HOST);
    rh_step_message(step, p->received, 4, MPI_DOUBLE, 1 - my_rank());
    rh_step_wait(step, "recv_done", "recv");
    rh_step_wait(step, "send_done", "send");
}

static void describe_the_rest(program *p) {
    rh_step *step = p->step;
    rh_step_swap(step, p->sent, sizeof *p->sent, (int[]){2, 2}, (int[2]){0});
    rh_step_copy(step, "copy", RH_HOST, rh_step_allocate(step, RH_HOST, 8),
                 rh_step_allocate(step, RH_DEVICE, 8), 8);
    rh_step_exchange(step, "exchange", "pair", RH_HOST);
    rh_step_outgoing(step, p->sent, 4, MPI_DOUBLE, 1 - my_rank());
    rh_step_incoming(step, p->received, 4, MPI_DOUBLE, 1 - my_rank());
    rh_step_after(step, "recv_done");
    rh_step_collective(
        step, "sum",
        &(rh_collective){RH_REDUCE, p->sent, p->sums, 1, MPI_DOUBLE, MPI_SUM, .emulate = true});
    rh_step_collective(step, "gather",
                       &(rh_collective){RH_ALLGATHER, p->sent, p->gathered, .type = MPI_DOUBLE,
                                        .output_counts = (int[]){1, 3}});
}

static bool make_step(program *p, bool with_every_op) {
    p->step =
        rh_step_create(MPI_COMM_WORLD, "test", &(rh_options){.device = "emulated"}, &p->error);
    if (!p->step) return false;
    describe_ways(p);
    describe_messages(p);
    if (with_every_op) describe_the_rest(p);
    rh_step_state(p->step, p->received, 2, p->pair, RH_HOST);
    return rh_step_commit(p->step, &p->error);
}

static bool nothing(program *p) { return p != NULL; }
static bool describe_and_run(program *p) {
    return make_step(p, true) && rh_step_run(p->step, &p->error);
}

static bool small_step(program *p) { return make_step(p, false); }
static bool load(program *p) { return rh_step_load(p->step, scratch("schedule.json"), &p->error); }
static bool save(program *p) { return rh_step_save(p->step, scratch("out.json"), &p->error); }
static bool measure(program *p) { return rh_step_measure(p->step, scratch("out.json"), &p->error); }
static bool add(program *p) {
    return rh_step_add_candidates(p->step, scratch("schedule.json"), &p->error);
}

static bool with_candidates(program *p) { return small_step(p) && add(p); }
static bool time_now(program *p) { return rh_step_time(p->step, NULL, &p->error); }
static bool tune(program *p) { return rh_step_tune(p->step, 96, &p->error); }

static bool plan(program *p, const char *algorithm) {
    int peer = 1 - my_rank();
    p->sparse = rh_sparse_reduce(rh_neighbourhood_from_lists(MPI_COMM_WORLD, 1, &peer, 1, &peer),
                                 (rh_blocks){p->sent, 2, .type = p->pair},
                                 (rh_blocks){p->received, 2, .type = p->pair}, MPI_SUM,
                                 &(rh_sparse_options){.algorithm = algorithm}, &p->error);
    return p->sparse != NULL;
}

static bool plan_by_rule(program *p) { return plan(p, NULL); }
static bool plan_post(program *p) { return plan(p, "post"); }
static bool plan_anew(program *p) {
    return rh_sparse_use(p->sparse, "mpi", &p->error) &&
           rh_sparse_use(p->sparse, "weighted", &p->error);
}

static bool save_pattern(program *p) {
    return rh_sparse_save(p->sparse, scratch("out.json"), &p->error);
}

static bool load_plan(program *p) {
    return rh_sparse_load(p->sparse, scratch("schedule.json"), &p->error);
}

static void assert_same_on_both(int value) {
    int least = value;
    MPI_Allreduce(&value, &least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    assert_int_equal(value, least);
}

/* A step may have been spoilt, but then on both ranks. A handle keeps its plan. */
static void assert_goes_on(program *p) {
    p->received[3] = -1;
    bool runs = p->step && rh_step_run(p->step, &p->error);
    assert_same_on_both(runs ? p->way : 0);
    if (p->sparse)
        assert_ok(rh_sparse_start(p->sparse, &p->error) && rh_sparse_wait(p->sparse, &p->error),
                  &p->error);
    if (runs || p->sparse) assert_true(p->received[3] == 3);
}

/* Returns whether the action needed more than was granted. */
static bool try_with(action *before, action *act, int rank, int granted) {
    program p = {.sent = {0, 1, 2, 3}};
    long live = live_blocks();
    MPI_Type_contiguous(2, MPI_DOUBLE, &p.pair);
    MPI_Type_commit(&p.pair);
    assert_ok(before(&p), &p.error);
    if (my_rank() == rank) ration(granted, granted % 2);
    bool ok = act(&p);
    int ran_short = end_rationing();
    MPI_Bcast(&ran_short, 1, MPI_INT, rank, MPI_COMM_WORLD);
    assert_int_equal(ok, !ran_short);
    if (!ok) assert_error(&p.error, RH_FAILED, "out of memory");
    if (!ok) assert_contains(p.error.message, rank ? "rank 1: " : "rank 0: ");
    if (ok && my_rank() == 0) remove(scratch("out.json"));
    if (my_rank() == 0) assert_int_equal(count_files(scratch("")), 1);
    assert_goes_on(&p);
    rh_step_free(p.step);
    rh_sparse_free(p.sparse);
    MPI_Type_free(&p.pair);
    assert_int_equal(live_blocks(), live);
    return ran_short;
}

static void fail_in_turn(action *before, action *act) {
    for (int rank = 0; rank < 2; rank++) {
        int granted = 0;
        while (try_with(before, act, rank, granted)) granted++;
        print_message("%d allocations on rank %d\n", granted, rank);
        assert_true(granted > 0 || rank > 0);
    }
}

static int write_schedule(void **state) {
    (void)state;
    return !schedule_file("\"recv\", {\"op\": \"count\", \"stream\": 1}, \"send/to_host\", "
                          "\"send\", \"second\", \"recv_done\", \"send_done\"");
}

static int write_plan(void **state) {
    (void)state;
    return !schedule_file("\"exchange\"");
}

TEST(describing_fails_on_both_ranks) { fail_in_turn(nothing, describe_and_run); }
TEST(loading_changes_the_schedule_on_both_ranks_or_neither) { fail_in_turn(small_step, load); }
TEST(adding_candidates_fails_on_both_ranks) { fail_in_turn(small_step, add); }
TEST(saving_leaves_no_file) { fail_in_turn(small_step, save); }
TEST(measuring_leaves_no_file) { fail_in_turn(small_step, measure); }
TEST(timing_fails_on_both_ranks) { fail_in_turn(with_candidates, time_now); }
TEST(tuning_fails_on_both_ranks) { fail_in_turn(with_candidates, tune); }
TEST(sparse_planning_fails_on_both_ranks) { fail_in_turn(nothing, plan_by_rule); }
TEST(planning_anew_keeps_the_old_plan) { fail_in_turn(plan_post, plan_anew); }
TEST(saving_a_pattern_leaves_no_file) { fail_in_turn(plan_post, save_pattern); }
TEST(loading_a_plan_keeps_the_old_one) { fail_in_turn(plan_post, load_plan); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(sparse_planning_fails_on_both_ranks, write_plan),
        cmocka_unit_test(planning_anew_keeps_the_old_plan),
        cmocka_unit_test(saving_a_pattern_leaves_no_file),
        cmocka_unit_test(loading_a_plan_keeps_the_old_one),
        cmocka_unit_test_setup(tuning_fails_on_both_ranks, write_schedule),
        cmocka_unit_test(timing_fails_on_both_ranks),
        cmocka_unit_test(loading_changes_the_schedule_on_both_ranks_or_neither),
        cmocka_unit_test(adding_candidates_fails_on_both_ranks),
        cmocka_unit_test(saving_leaves_no_file),
        cmocka_unit_test(measuring_leaves_no_file),
        cmocka_unit_test(describing_fails_on_both_ranks),
    };
    return RUN_UNDER_MPI(tests);
}
