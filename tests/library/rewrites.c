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

static const char *rewritten_file(const char *rewrites, const char *order) {
    const char *path = scratch("rewritten.json");
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *file = my_rank() ? NULL : fopen(path, "w");
    if (file) {
        fprintf(file, "{\"format\": \"rehearse-schedule/1\", \"rewrites\": [%s], \"order\": [%s]}",
                rewrites, order);
        fclose(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return path;
}

static const char *with_three_rewrites(void) {
    return rewritten_file("{\"chunk\": \"pipe\", \"chunks\": 2}, "
                          "{\"fuse\": [\"first\", \"last\"]}, {\"rotate\": \"recv\"}",
                          "\"recv#0\", \"recv#1\", \"make#0\", \"send#0\", \"got#0\", \"use#0\", "
                          "\"make#1\", \"send#1\", \"first+last\", \"got#1\", \"use#1\", "
                          "\"recv#0/ahead\", \"recv#1/ahead\", \"sent#0\", \"sent#1\"");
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
    assert_ok(rh_step_load(step, with_three_rewrites(), &error), &error);
    assert_steps_are_right(step);
    assert_int_equal(most_pieces, 2);
    rh_step_free(step);
}

TEST(steps_stay_right_while_they_take_turns_with_the_described_order) {
    rh_step *step = describe(false);
    rh_error error = {0};
    fill(0);
    assert_ok(rh_step_add_candidates(step, with_three_rewrites(), &error), &error);
    assert_ok(rh_step_tune(step, TUNED_STEPS, &error), &error);
    for (int done = 0; done <= TUNED_STEPS; done += STEPS) assert_steps_are_right(step);
    assert_true(rh_step_outcome(step, &(rh_outcome){0}));
    rh_step_free(step);
}

TEST(a_chunk_that_needs_another_is_refused) {
    rh_step *step = describe(true);
    rh_error error = {0};
    fill(0);
    assert_false(rh_step_load(step, with_three_rewrites(), &error));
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

/* A relaxation in place: a flow for each cell, of which a small part is then added. */
enum { CELLS = 336 }; /* which 3, 7 and 16 divide, and 5 does not */

typedef struct {
    int cells, reach; /* how far ahead an update reads */
    bool rounds_up;   /* whether the update cuts by a rule of its own */
    double time_step, field[CELLS], flow[CELLS];
} relaxation;

static int find_flow(void *context, int piece, int pieces) {
    relaxation *r = context;
    for (int i = r->cells * piece / pieces; i < r->cells * (piece + 1) / pieces; i++)
        r->flow[i] = 1 - r->field[i];
    return 0;
}

static int update(void *context, int piece, int pieces) {
    relaxation *r = context;
    int each = (r->cells + pieces - 1) / pieces;
    int first = r->rounds_up ? each * piece : r->cells * piece / pieces;
    int end = r->rounds_up ? first + each : r->cells * (piece + 1) / pieces;
    for (int i = first; i < end && i < r->cells; i++)
        r->field[i] += r->time_step * r->flow[(i + r->reach) % r->cells];
    return 0;
}

static rh_step *describe_relaxation(relaxation *r) {
    rh_step *step = create_step("none", RH_STAGE_NEVER);
    for (int i = 0; i < r->cells; i++) r->field[i] = 0.7;
    rh_step_state(step, r->field, (size_t)r->cells, MPI_DOUBLE, RH_HOST);
    rh_step_group(step, "relax");
    rh_step_chunks(step, 16);
    rh_step_cpu(step, "flow", find_flow, r);
    rh_step_cpu(step, "update", update, r);
    rh_step_after(step, "flow");
    rh_step_end(step);
    commit(step);
    return step;
}

static const char *in_five_chunks(void) {
    return rewritten_file("{\"chunk\": \"relax\", \"chunks\": 5}",
                          "\"flow#0\", \"update#0\", \"flow#1\", \"update#1\", \"flow#2\", "
                          "\"update#2\", \"flow#3\", \"update#3\", \"flow#4\", \"update#4\"");
}

TEST(a_small_time_step_does_not_hide_that_a_chunk_needs_another) {
    for (int loads = 0; loads < 2; loads++)
        for (int reach = 0; reach < 2; reach++) {
            relaxation r = {50, reach, .time_step = 1e-7};
            rh_step *step = describe_relaxation(&r);
            rh_error error = {0};
            bool passes = loads ? rh_step_load(step, in_five_chunks(), &error)
                                : rh_step_measure(step, scratch("graph.json"), &error);
            assert_int_equal(passes, !reach);
            if (reach) assert_error(&error, RH_FAILED, "which is another chunk");
            rh_step_free(step);
        }
}

TEST(another_rule_of_cutting_is_found_where_the_usual_counts_divide_evenly) {
    relaxation r = {48, .rounds_up = true, .time_step = 0.1};
    rh_step *step = describe_relaxation(&r);
    rh_error error = {0};
    assert_false(rh_step_measure(step, scratch("graph.json"), &error));
    assert_error(&error, RH_FAILED, "which is another chunk");
    rh_step_free(step);
}

TEST(a_record_of_a_check_does_not_vouch_for_every_count_of_chunks) {
    for (int rounds_up = 0; rounds_up < 2; rounds_up++) {
        relaxation r = {CELLS, .rounds_up = rounds_up, .time_step = 0.1};
        rh_step *step = describe_relaxation(&r);
        rh_error error = {0};
        assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
        assert_contains(text_of(scratch("graph.json")), "\"checked\"");
        assert_int_equal(rh_step_load(step, in_five_chunks(), &error), !rounds_up);
        if (rounds_up) assert_error(&error, RH_FAILED, "which is another chunk");
        rh_step_free(step);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_schedule_runs_in_its_chunks_and_buckets),
        cmocka_unit_test(steps_stay_right_while_they_take_turns_with_the_described_order),
        cmocka_unit_test(a_chunk_that_needs_another_is_refused),
        cmocka_unit_test(a_small_time_step_does_not_hide_that_a_chunk_needs_another),
        cmocka_unit_test(another_rule_of_cutting_is_found_where_the_usual_counts_divide_evenly),
        cmocka_unit_test(a_record_of_a_check_does_not_vouch_for_every_count_of_chunks),
        cmocka_unit_test(a_label_on_two_operators_is_refused),
    };
    return RUN_UNDER_MPI(tests);
}
