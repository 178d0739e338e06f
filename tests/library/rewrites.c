/* A program describes chunks and buckets, and runs schedules that have them. */
#include "harness.h"

#include <stdio.h>

enum { VALUES = 11, STEPS = 4, TUNED_STEPS = 100 };

static struct { double start[VALUES], made[VALUES], result[VALUES], totals[2]; } data;
static double got[VALUES]; /* no part of the state, since it is in flight between steps */
static int most_pieces;

static int make(void *context, int piece, int pieces) {
    (void)context;
    if (pieces > most_pieces) most_pieces = pieces;
    for (int i = VALUES * piece / pieces; i < VALUES * (piece + 1) / pieces; i++)
        data.made[i] = 2 * data.start[i];
    return 0;
}

/* With a context, it reads what the next chunk brings. */
static int use(void *context, int piece, int pieces) {
    for (int i = VALUES * piece / pieces; i < VALUES * (piece + 1) / pieces; i++)
        data.result[i] = got[context ? (i + 1) % VALUES : i] + 1;
    return 0;
}

static int neighbour(int way) { return (my_rank() + rank_count() + way) % rank_count(); }

static void add_sum(rh_step *step, const char *name, const double *input, double *output,
                    MPI_Op op) {
    rh_step_collective(step, name,
                       &(rh_collective){RH_ALLREDUCE, input, output, 1, MPI_DOUBLE, .op = op});
    rh_step_fuse(step, "sums");
}

static rh_step *describe(bool breaks_promise) {
    rh_step *step = create_step("none", RH_STAGE_NEVER);
    rh_step_state(step, &data, sizeof data / sizeof(double), MPI_DOUBLE, RH_HOST);
    rh_step_group(step, "pipe");
    rh_step_chunks(step, 4);
    rh_step_cpu(step, "make", make, NULL);
    rh_step_send(step, "send", "ring", RH_HOST);
    rh_step_message(step, data.made, VALUES, MPI_DOUBLE, neighbour(1));
    rh_step_after(step, "make");
    rh_step_recv(step, "recv", "ring", RH_HOST);
    rh_step_message(step, got, VALUES, MPI_DOUBLE, neighbour(-1));
    rh_step_after_previous(step, "use");
    rh_step_wait(step, "got", "recv");
    rh_step_wait(step, "sent", "send");
    rh_step_cpu(step, "use", use, breaks_promise ? &data : NULL);
    rh_step_after(step, "got");
    rh_step_end(step);
    add_sum(step, "first", &data.start[0], &data.totals[0], MPI_SUM);
    add_sum(step, "last", &data.start[VALUES - 1], &data.totals[1], MPI_SUM);
    commit(step);
    return step;
}

static const char *rewritten_file(void) {
    const char *path = scratch("rewritten.json");
    FILE *file = my_rank() ? NULL : fopen(path, "w");
    if (file) {
        fputs("{\"format\": \"rehearse-schedule/1\", \"rewrites\": [{\"chunk\": \"pipe\", "
              "\"chunks\": 2}, {\"fuse\": [\"first\", \"last\"]}, {\"rotate\": \"recv\"}], "
              "\"order\": [\"recv#0\", \"recv#1\", \"make#0\", \"send#0\", \"got#0\", \"use#0\", "
              "\"make#1\", \"send#1\", \"first+last\", \"got#1\", \"use#1\", "
              "\"recv#0/ahead\", \"recv#1/ahead\", \"sent#0\", \"sent#1\"]}",
              file);
        fclose(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return path;
}

static void fill(int number) {
    for (int i = 0; i < VALUES; i++) data.start[i] = i + 100 * my_rank() + 1000 * number;
}

static void assert_steps_are_right(rh_step *step) {
    int ranks = rank_count();
    for (int number = 0; number < STEPS; number++) {
        fill(number);
        most_pieces = 0;
        run(step);
        for (int i = 0; i < VALUES; i++)
            assert_int_equal(data.result[i], 2 * (i + 100 * neighbour(-1) + 1000 * number) + 1);
        assert_int_equal(data.totals[0], 50 * ranks * (ranks - 1) + 1000 * number * ranks);
        assert_int_equal(data.totals[1], data.totals[0] + (VALUES - 1) * ranks);
    }
}

TEST(a_loaded_schedule_runs_in_its_chunks_and_buckets) {
    rh_step *step = describe(false);
    rh_error error = {0};
    fill(0);
    assert_ok(rh_step_load(step, rewritten_file(), &error), &error);
    assert_steps_are_right(step);
    assert_int_equal(most_pieces, 2);
    rh_step_free(step);
}

TEST(steps_stay_right_while_they_take_turns_with_the_described_order) {
    rh_step *step = describe(false);
    rh_error error = {0};
    fill(0);
    assert_ok(rh_step_add_candidates(step, rewritten_file(), &error), &error);
    assert_ok(rh_step_tune(step, TUNED_STEPS, &error), &error);
    for (int done = 0; done <= TUNED_STEPS; done += STEPS) assert_steps_are_right(step);
    assert_true(rh_step_outcome(step, &(rh_outcome){0}));
    rh_step_free(step);
}

TEST(a_chunk_that_needs_another_is_refused) {
    rh_step *step = describe(true);
    rh_error error = {0};
    fill(0);
    assert_false(rh_step_load(step, rewritten_file(), &error));
    assert_contains(error.message, "\"use#0\" must come after \"got#1\", which is another chunk");
    rh_step_free(step);
}

TEST(a_label_on_two_operators_is_refused) {
    rh_step *step = create_step("none", RH_STAGE_NEVER);
    rh_error error = {0};
    add_sum(step, "first", &data.start[0], &data.totals[0], MPI_SUM);
    add_sum(step, "last", &data.start[1], &data.totals[1], MPI_MAX);
    assert_false(rh_step_commit(step, &error));
    assert_error(&error, RH_INVALID, "give it a label of its own");
    rh_step_free(step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_schedule_runs_in_its_chunks_and_buckets),
        cmocka_unit_test(steps_stay_right_while_they_take_turns_with_the_described_order),
        cmocka_unit_test(a_chunk_that_needs_another_is_refused),
        cmocka_unit_test(a_label_on_two_operators_is_refused),
    };
    return RUN_UNDER_MPI(tests);
}
