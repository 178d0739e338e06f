/* The files of a results folder that are read back. Each input is tried as each of them. */
#include "calibrate/refit/refit.h"
#include "model/recording.h"
#include "search/result.h"
#include "search/rules/rules.h"
#include "tests/fuzz/model.h"

enum { FROZEN_REGION_BYTES = 23 };

static void read_search(const rh_problem *problem, const char *path) {
    rh_error error = {0};
    rh_search_result search = {0};
    rh_search_result merged = {0};
    bool is_search = fuzz_accepted(rh_search_read(path, problem, &search, &error), &error);
    fuzz_accepted(rh_search_read_sample(path, problem, &search, &error), &error);
    if (is_search) {
        rh_writer writer = {0};
        search.random_subset = search.variety;
        rh_search_result_init(&merged, problem->graph, 2);
        rh_search_result_merge(&merged, &search, problem->graph);
        rh_search_write(&merged, problem->graph, &writer, NULL);
        rh_text_free(&writer.text);
    }
    rh_search_result_free(&merged);
    rh_search_result_free(&search);
}

static void read_timelines(const rh_problem *problem, const rh_json *json) {
    rh_arena arena = {0};
    rh_recordings recordings = {0};
    rh_writer writer = {0};
    if (fuzz_accepted(
            rh_recordings_from_json(json, json->root, problem->graph, &recordings, &arena),
            json->error))
        rh_recordings_write(&recordings, problem->graph, &writer, NULL);
    rh_text_free(&writer.text);
    rh_arena_free(&arena);
}

static void read_validation(const rh_problem *problem, const rh_json *json) {
    rh_rules rules = {0};
    rh_writer writer = {0};
    if (fuzz_accepted(rh_rules_from_validation(problem, json, &rules), json->error))
        rh_rules_write(&rules, problem->graph, &writer, NULL);
    rh_text_free(&writer.text);
    rh_rules_free(&rules);
}

static void read_timed_schedules(const rh_problem *problem, const char *path) {
    rh_error error = {0};
    rh_arena arena = {0};
    rh_timed_schedules timed = {0};
    fuzz_accepted(rh_timed_schedules_read(path, problem->graph, &timed, &arena, &error), &error);
    rh_arena_free(&arena);
}

static void read_checkpoint(const char *path) {
    rh_error error = {0};
    rh_arena arena = {0};
    rh_snapshot snapshot = {.arena = &arena};
    rh_snapshot_label label;
    rh_snapshot_take(&snapshot, FROZEN_REGION_BYTES);
    fuzz_accepted(rh_snapshot_read_label(path, &label, &error) &&
                      rh_snapshot_restore(&snapshot, label, path, &error),
                  &error);
    rh_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static rh_machine machine;
    static rh_problem problem = {.machine = &machine, .options = {.steps = 1, .streams = 2}};
    if (!problem.graph) {
        problem.graph = fuzz_frozen_graph("results/graph.json");
        fuzz_frozen_machine("results/machine.json", &machine);
    }
    const char *path = fuzz_file(0, bytes, size);
    rh_error error = {0};
    rh_json json;
    read_checkpoint(path);
    if (fuzz_accepted(rh_json_read(&json, path, &error), &error)) {
        read_search(&problem, path);
        read_timelines(&problem, &json);
        read_validation(&problem, &json);
        read_timed_schedules(&problem, path);
    }
    rh_json_free(&json);
    return 0;
}
