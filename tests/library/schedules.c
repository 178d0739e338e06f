/* Loading and saving schedules. */
#include "harness.h"

#include <string.h>
#include <sys/stat.h>

static char trail[16];

static int note(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    strncat(trail, data, 1);
    return 0;
}

static rh_step *create_abc(void) {
    rh_step *step = create_step("none", RH_STAGE_IF_NEEDED);
    rh_step_cpu(step, "a", note, "a");
    rh_step_cpu(step, "b", note, "b");
    rh_step_pieces(step, 4);
    rh_step_cpu(step, "c", note, "c");
    rh_step_after(step, "a");
    rh_step_skip_checks(step);
    commit(step);
    return step;
}

static void assert_runs_as(rh_step *step, const char *expected) {
    trail[0] = '\0';
    run(step);
    assert_string_equal(trail, expected);
}

static void load(rh_step *step, const char *path) {
    rh_error error = {0};
    assert_ok(rh_step_load(step, path, &error), &error);
}

static void assert_load_changes_nothing(const char *order, const char *words) {
    rh_error error = {0};
    rh_step *step = create_abc();
    load(step, schedule_file("\"b\", \"a\", \"c\""));
    assert_false(rh_step_load(step, order ? schedule_file(order) : scratch("absent.json"), &error));
    assert_error(&error, RH_INVALID, words);
    assert_runs_as(step, "bac");
    rh_step_free(step);
}

TEST(the_baseline_runs_until_a_schedule_is_loaded) {
    rh_step *step = create_abc();
    assert_runs_as(step, "abc");
    load(step, schedule_file("\"a\", \"c\", {\"op\": \"b\", \"pieces\": 3}"));
    assert_runs_as(step, "acbbb");
    rh_step_free(step);
}

TEST(a_saved_schedule_is_loaded_by_another_step_as_a_folders_winner) {
    rh_error error = {0};
    rh_step *steps[] = {create_abc(), create_abc()};
    load(steps[0], schedule_file("{\"op\": \"b\", \"pieces\": 2}, \"a\", \"c\""));
    if (my_rank() == 0) assert_int_equal(mkdir(scratch("results"), 0700), 0);
    assert_ok(rh_step_save(steps[0], scratch("results/winner.json"), &error), &error);
    load(steps[1], scratch("results"));
    assert_runs_as(steps[1], "bbac");
    for (int i = 0; i < 2; i++) rh_step_free(steps[i]);
}

TEST(a_schedule_of_another_graph_is_refused_with_what_differs) {
    assert_load_changes_nothing("\"a\", \"pack\", \"c\", \"send\"",
                                "in the schedule: \"pack\", \"send\"; only in the graph: \"b\"");
    assert_load_changes_nothing("\"a\", \"c\"", "lacks \"b\"");
    assert_load_changes_nothing("\"c\", \"b\", \"a\"", "\"c\" comes before \"a\"");
}

TEST(a_file_that_is_absent_or_no_json_is_refused) {
    assert_load_changes_nothing(NULL, "absent.json");
    assert_load_changes_nothing("{", "schedule.json");
}

TEST(a_path_that_cannot_be_written_fails_on_all_ranks_and_does_no_harm) {
    rh_error errors[2] = {0};
    rh_step *step = create_abc();
    trail[0] = '\0';
    assert_false(rh_step_save(step, scratch("absent/file.json"), &errors[0]));
    assert_false(rh_step_measure(step, scratch("absent/file.json"), &errors[1]));
    assert_string_equal(trail, "");
    for (int i = 0; i < 2; i++) {
        assert_int_not_equal(errors[i].status, RH_OK);
        assert_error(&errors[i], errors[i].status, "absent");
    }
    assert_runs_as(step, "abc");
    rh_step_free(step);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_baseline_runs_until_a_schedule_is_loaded),
        cmocka_unit_test(a_saved_schedule_is_loaded_by_another_step_as_a_folders_winner),
        cmocka_unit_test(a_schedule_of_another_graph_is_refused_with_what_differs),
        cmocka_unit_test(a_file_that_is_absent_or_no_json_is_refused),
        cmocka_unit_test(a_path_that_cannot_be_written_fails_on_all_ranks_and_does_no_harm),
    };
    return RUN_UNDER_MPI(tests);
}
