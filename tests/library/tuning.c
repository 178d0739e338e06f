/* Timing in place and tuning while running, on a small solver. */
#include "harness.h"

#include <time.h>

#define FAST "\"scale\", \"sum\", \"summed\", \"fast\", \"add\""
#define ADD_TOO_SOON "\"scale\", \"sum\", \"add\", \"summed\", \"fast\""

enum { LEAST_STEPS = 2 * 24 + 48, SLOW_NS = 10000000 };

typedef struct {
    struct {
        double x, total;
    } now, saved;
    int slow_count, fast_count;
    bool dawdles;
    rh_step *step;
} solver;

static int scale(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    ((solver *)data)->now.x *= 0.3;
    return 0;
}

static int add(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    solver *s = data;
    s->now.x += s->now.total + 0.1;
    return 0;
}

/* Slow on one rank alone, so that the other has to learn of it. */
static int slow(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    solver *s = data;
    s->slow_count++;
    if (s->dawdles && my_rank() == 1) nanosleep(&(struct timespec){0, SLOW_NS}, NULL);
    return 0;
}

static int fast(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    ((solver *)data)->fast_count++;
    return 0;
}

static void save(void *data) { ((solver *)data)->saved = ((solver *)data)->now; }
static void restore(void *data) { ((solver *)data)->now = ((solver *)data)->saved; }
static double digest(void *data) { return ((solver *)data)->now.x; }

/* Alone, a rank's step waits for no other, so a busy machine cannot hide which is the faster. */
typedef enum { TOGETHER, ALONE, FORGETFUL } variant;

static void set_up(solver *s, variant v, const char *candidate) {
    rh_error error = {0};
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    *s = (solver){.now.x = 1 + my_rank(), .dawdles = v == ALONE, .step = step};
    rh_step_cpu(step, "scale", scale, s);
    rh_step_collective(step, "sum",
                       &(rh_collective){RH_ALLREDUCE, &s->now.x, &s->now.total, 1, MPI_DOUBLE,
                                        MPI_SUM,
                                        .comm = v == ALONE ? MPI_COMM_SELF : MPI_COMM_WORLD});
    rh_step_after(step, "scale");
    rh_step_wait(step, "summed", "sum");
    rh_step_choice(step, "way");
    rh_step_cpu(step, "slow", slow, s);
    rh_step_cpu(step, "fast", fast, s);
    rh_step_end(step);
    rh_step_cpu(step, "add", add, s);
    if (v != FORGETFUL) rh_step_after(step, "summed");
    rh_step_hooks(step, &(rh_hooks){s, save, restore, digest});
    commit(step);
    if (candidate)
        assert_ok(rh_step_add_candidates(step, schedule_file(candidate), &error), &error);
}

static void assert_uses_fast(solver *s, bool uses) {
    s->slow_count = s->fast_count = 0;
    run(s->step);
    assert_int_equal(s->fast_count, uses);
    assert_int_equal(s->slow_count, !uses);
}

static void assert_fast_has_won(solver *s) {
    rh_outcome outcome = {0};
    assert_true(rh_step_outcome(s->step, &outcome));
    double first_gain = outcome.gain;
    MPI_Bcast(&first_gain, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    assert_int_equal(outcome.winner, 1);
    assert_int_equal(outcome.count, 2);
    assert_true(outcome.significant && outcome.gain > 1 && outcome.gain == first_gain);
    assert_true(outcome.winner_us < outcome.baseline_us);
    assert_uses_fast(s, true);
}

/* `s` has the state that so many steps of the baseline give. */
static void assert_state_after(const solver *s, variant v, int steps) {
    solver plain;
    set_up(&plain, v, NULL);
    plain.dawdles = false;
    for (int i = 0; i < steps; i++) run(plain.step);
    assert_memory_equal(&s->now, &plain.now, sizeof plain.now);
    rh_step_free(plain.step);
}

TEST(timing_picks_the_far_faster_alternative_on_all_ranks) {
    solver s;
    rh_error error = {0};
    set_up(&s, ALONE, FAST);
    assert_ok(rh_step_time(s.step, NULL, &error), &error);
    assert_fast_has_won(&s);
    rh_step_free(s.step);
}

TEST(tuning_picks_the_far_faster_alternative_in_the_programs_own_steps) {
    solver s;
    rh_error error = {0};
    set_up(&s, ALONE, FAST);
    assert_ok(rh_step_tune(s.step, LEAST_STEPS, &error), &error);
    s.slow_count = s.fast_count = 0;
    for (int number = 0; number < LEAST_STEPS; number++) {
        assert_false(rh_step_outcome(s.step, &(rh_outcome){0}));
        assert_int_equal(s.slow_count + s.fast_count, number);
        run(s.step);
    }
    assert_state_after(&s, ALONE, LEAST_STEPS);
    assert_fast_has_won(&s);
    rh_step_free(s.step);
}

TEST(tuning_in_too_few_steps_is_refused_with_the_number_needed) {
    solver s;
    rh_error error = {0};
    set_up(&s, TOGETHER, FAST);
    assert_false(rh_step_tune(s.step, LEAST_STEPS - my_rank(), &error));
    assert_error(&error, RH_INVALID, "at least 96 steps");
    assert_uses_fast(&s, false);
    rh_step_free(s.step);
}

TEST(a_short_run_takes_only_the_first_candidates) {
    const char *later[] = {"\"fast\", \"scale\", \"sum\", \"summed\", \"add\"",
                           "\"scale\", \"fast\", \"sum\", \"summed\", \"add\""};
    for (int count = 2; count <= 4; count++) {
        solver s;
        rh_error error = {0};
        rh_outcome outcome = {0};
        int steps = 24 * count + 48 + 23;
        set_up(&s, TOGETHER, FAST);
        for (int i = 0; i < COUNT(later); i++)
            assert_ok(rh_step_add_candidates(s.step, schedule_file(later[i]), &error), &error);
        assert_ok(rh_step_tune(s.step, steps, &error), &error);
        for (int number = 0; number < steps; number++) run(s.step);
        assert_true(rh_step_outcome(s.step, &outcome));
        assert_int_equal(outcome.count, count);
        assert_state_after(&s, TOGETHER, steps);
        rh_step_free(s.step);
    }
}

TEST(a_lone_baseline_wins_and_a_loaded_schedule_ends_that_outcome) {
    solver s;
    rh_error error = {0};
    rh_outcome outcome = {0};
    set_up(&s, TOGETHER, "\"scale\", \"sum\", \"summed\", \"slow\", \"add\"");
    assert_ok(rh_step_tune(s.step, LEAST_STEPS, &error), &error);
    for (int number = 0; number < LEAST_STEPS; number++) run(s.step);
    assert_true(rh_step_outcome(s.step, &outcome));
    assert_true(outcome.count == 1 && outcome.winner == 0 && !outcome.significant);
    assert_ok(rh_step_load(s.step, schedule_file(FAST), &error), &error);
    assert_false(rh_step_outcome(s.step, &outcome));
    assert_uses_fast(&s, true);
    rh_step_free(s.step);
}

TEST(hooks_leave_the_state_bit_identical) {
    solver s;
    rh_error error = {0};
    set_up(&s, TOGETHER, FAST);
    run(s.step);
    assert_ok(rh_step_measure(s.step, scratch("graph.json"), &error), &error);
    run(s.step);
    assert_ok(rh_step_time(s.step, NULL, &error), &error);
    run(s.step);
    assert_true(s.slow_count > 3 && s.fast_count > 3);
    assert_state_after(&s, TOGETHER, 3);
    rh_step_free(s.step);
}

TEST(a_wrong_digest_names_the_two_ops_and_changes_nothing) {
    solver s;
    rh_error error = {0};
    set_up(&s, FORGETFUL, ADD_TOO_SOON);
    assert_false(rh_step_time(s.step, NULL, &error));
    assert_error(&error, RH_FAILED, "\"add\" must come after \"summed\"");
    assert_state_after(&s, TOGETHER, 0);
    assert_uses_fast(&s, false);
    rh_step_free(s.step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timing_picks_the_far_faster_alternative_on_all_ranks),
        cmocka_unit_test(tuning_picks_the_far_faster_alternative_in_the_programs_own_steps),
        cmocka_unit_test(tuning_in_too_few_steps_is_refused_with_the_number_needed),
        cmocka_unit_test(a_short_run_takes_only_the_first_candidates),
        cmocka_unit_test(a_lone_baseline_wins_and_a_loaded_schedule_ends_that_outcome),
        cmocka_unit_test(hooks_leave_the_state_bit_identical),
        cmocka_unit_test(a_wrong_digest_names_the_two_ops_and_changes_nothing),
    };
    return RUN_UNDER_MPI(tests);
}
