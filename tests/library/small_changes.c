/* Forgotten dependences whose effect is tiny beside the numbers, or is drowned in NaN; and orders
 * that differ only by rounding. For one rank. */
#include "harness.h"

#include <math.h>
#include <string.h>

enum { CELLS = 64, TERMS = 100000 };

/* Heat in a ring, which is at rest when it is checked. */
typedef struct {
    double temperature, time_step;
    bool is_single;   /* whether the state is kept as floats */
    bool writes_next; /* in place of the field itself */
    bool takes_root;  /* which is NaN for any temperature above 1 */
} problem;

typedef struct {
    problem is;
    double doubles[2][CELLS], flow[CELLS], sum;
    float singles[2][CELLS];
    int clock;
} heat;

static double get(const heat *h, int i) {
    return h->is.is_single ? (double)h->singles[0][i % CELLS] : h->doubles[0][i % CELLS];
}

static void set(heat *h, int array, int i, double value) {
    if (h->is.is_single)
        h->singles[array][i] = (float)value;
    else
        h->doubles[array][i] = value;
}

static int find_flow(void *data, int piece, int pieces) {
    heat *h = data;
    for (int i = CELLS * piece / pieces; i < CELLS * (piece + 1) / pieces; i++)
        h->flow[i] = get(h, i + CELLS - 1) - 2 * get(h, i) + get(h, i + 1) +
                     (h->is.takes_root ? sqrt(1 - get(h, i)) : 0);
    return 0;
}

static int update(void *data, int piece, int pieces) {
    heat *h = data;
    for (int i = 0; i < CELLS; i++)
        set(h, h->is.writes_next, i, get(h, i) + h->is.time_step * h->flow[i]);
    h->clock++;
    return do_nothing(data, piece, pieces);
}

static void name_state(rh_step *step, heat *h) {
    for (int i = 0; i < CELLS; i++) set(h, 0, i, h->is.temperature);
    for (int array = 0; array < 2; array++)
        rh_step_state(step, h->is.is_single ? (void *)h->singles[array] : h->doubles[array], CELLS,
                      h->is.is_single ? MPI_FLOAT : MPI_DOUBLE, RH_HOST);
    rh_step_state(step, &h->clock, 1, MPI_INT, RH_HOST);
    rh_step_state(step, &h->sum, 1, MPI_DOUBLE, RH_HOST);
    commit(step);
}

static rh_step *describe(heat *h, bool forgets) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_cpu(step, "flow", find_flow, h);
    rh_step_pieces(step, 4);
    rh_step_cpu(step, "update", update, h);
    if (!forgets) rh_step_after(step, "flow");
    name_state(step, h);
    return step;
}

static bool has_record(void) { return strstr(text_of(scratch("graph.json")), "\"checked\""); }

static const problem FAINT[] = {
    {300, 0.1, .is_single = true},    {0.7, 1e-3, .is_single = true},
    {101325, .time_step = 0.1},       {0.7, .time_step = 1e-6},
    {0.7, 1e-6, .writes_next = true}, {300, 0.1, .is_single = true, .writes_next = true}};

TEST(neither_a_small_time_step_nor_a_large_offset_hides_a_dependence) {
    for (int i = 0; i < 2 * COUNT(FAINT); i++) {
        heat h = {.is = FAINT[i / 2]};
        rh_error error = {0};
        rh_step *step = describe(&h, true);
        const char *cut = schedule_file("\"update\", {\"op\": \"flow\", \"pieces\": 2}");
        assert_false(i % 2 ? rh_step_load(step, cut, &error)
                           : rh_step_measure(step, scratch("never.json"), &error));
        assert_error(&error, RH_FAILED, "\"update\" must come after \"flow\"");
        rh_step_free(step);
    }
}

TEST(with_the_dependence_they_get_their_record_and_keep_every_bit) {
    for (int i = 0; i < COUNT(FAINT); i++) {
        heat h = {.is = FAINT[i]};
        rh_error error = {0};
        rh_step *step = describe(&h, false);
        heat before = h;
        assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
        assert_true(has_record());
        assert_memory_equal(h.doubles, before.doubles, sizeof h.doubles);
        assert_memory_equal(h.singles, before.singles, sizeof h.singles);
        rh_step_free(step);
    }
}

TEST(a_check_whose_varied_data_become_nan_leaves_no_record) {
    heat h = {.is = {1, 0.1, .takes_root = true}};
    rh_error error = {0};
    rh_step *step = describe(&h, true);
    assert_ok(rh_step_measure(step, scratch("graph.json"), &error), &error);
    assert_false(has_record());
    rh_step_free(step);
}

static int clear_sum(void *data, int piece, int pieces) {
    ((heat *)data)->sum = 0;
    return do_nothing(data, piece, pieces);
}

static int add_force(heat *h, double strength) {
    for (int i = 0; i < CELLS; i++) set(h, 0, i, get(h, i) + h->is.time_step * strength / (i + 3));
    for (int term = 0; term < TERMS; term++) h->sum += strength / (term + 3);
    return 0;
}

static int add_weak(void *data, int piece, int pieces) { return add_force(data, piece + pieces); }
static int add_strong(void *data, int piece, int pieces) {
    return add_force(data, piece + pieces * M_PI);
}

TEST(ops_that_add_to_the_same_field_and_long_sum_may_come_in_either_order) {
    for (int i = 0; i < COUNT(FAINT); i++) {
        heat h = {.is = FAINT[i]};
        rh_error error = {0};
        rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
        rh_step_cpu(step, "clear", clear_sum, &h);
        rh_step_cpu(step, "weak", add_weak, &h);
        rh_step_after(step, "clear");
        rh_step_cpu(step, "strong", add_strong, &h);
        rh_step_after(step, "clear");
        name_state(step, &h);
        assert_ok(rh_step_load(step, schedule_file("\"clear\", \"strong\", \"weak\""), &error),
                  &error);
        rh_step_free(step);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_a_small_time_step_nor_a_large_offset_hides_a_dependence),
        cmocka_unit_test(with_the_dependence_they_get_their_record_and_keep_every_bit),
        cmocka_unit_test(a_check_whose_varied_data_become_nan_leaves_no_record),
        cmocka_unit_test(ops_that_add_to_the_same_field_and_long_sum_may_come_in_either_order),
    };
    return RUN_UNDER_MPI(tests);
}
