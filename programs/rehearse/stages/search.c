/* Searches a problem, and explains the search by design rules. */
#include "base/os/clock.h"
#include "model/graph/findings.h"
#include "programs/rehearse/stages/stages.h"
#include "simulate/rewritten.h"

static const double MOST_US_FOR_RULES = 5000; /* a simulation, of which they take thousands */

bool rh_prepare_search(const rh_inputs *inputs, rh_search_result *search, rh_error *error) {
    rh_schedule *baseline = rh_schedule_baseline(inputs->graph, &search->arena, error);
    if (inputs->has_machine) search->baseline.schedule = baseline;
    return baseline && rh_graph_has_no_fault(inputs->graph, error);
}

bool rh_run_search(const rh_problem *problem, const rh_calibration *calibration,
                   rh_search_options options, const rh_observer *observer, rh_search_result *search,
                   rh_error *error) {
    RH_TRY(rh_require_simulator(error));
    options.top = rh_top_count(options.top);
    options.calibration = calibration;
    rh_tell(observer, RH_NOTE_STAGE, "searching the schedules of %s", problem->graph->name);
    RH_TRY(rh_search(problem, &options, observer, search, error));
    double start_s = rh_clock_s();
    RH_TRY(rh_search_predict(*problem, calibration, search, error));
    search->seconds += rh_clock_s() - start_s;
    rh_assumptions_find(&search->assumptions, problem, calibration, &search->arena);
    return rh_arena_ok(&search->arena, error);
}

bool rh_run_rules(rh_problem problem, rh_search_result *search, const rh_rules_options *options,
                  const rh_observer *observer, rh_rules *rules, rh_error *error) {
    if (search->steps) problem.options.steps = search->steps;
    if (search->streams) problem.options.streams = search->streams;
    rh_machine machine;
    RH_TRY(rh_shrink_like_search(&problem, search, MOST_US_FOR_RULES, &machine, observer, error));
    rh_schedule **known = RH_NEW(&search->arena, rh_schedule *,
                                 2 + search->variety.count + search->random_subset.count);
    if (!known) return rh_out_of_memory(error);
    int count = 0;
    if (search->top.count) known[count++] = search->top.items[0].schedule;
    /* Rules are about the orders of one structure, which is the best schedule's. */
    int rewritten = count ? known[0]->rewritten : 0;
    if (rewritten) rules->rewritten = rh_graph_of(known[0], problem.graph);
    if (rewritten) RH_TRY(rh_problem_for(&problem, known[0], &search->arena, error));
    if (!rewritten) known[count++] = search->baseline.schedule;
    const rh_ranking others[] = {search->variety, search->random_subset};
    for (int r = 0; r < RH_COUNT(others); r++)
        for (int i = 0; i < others[r].count; i++)
            if (others[r].items[i].schedule->rewritten == rewritten)
                known[count++] = others[r].items[i].schedule;
    for (int i = 0; i < count; i++)
        if (rh_schedule_stream_count(known[i]) > problem.options.streams)
            problem.options.streams = rh_schedule_stream_count(known[i]);
    rh_tell(observer, RH_NOTE_STAGE, "finding the rules of %s", problem.graph->name);
    RH_TRY(rh_require_simulator(error));
    return rh_rules_from_simulation(&problem, known, count, options, observer, rules, error);
}

bool rh_save_rules(const rh_rules *rules, const rh_graph *graph, const char *path,
                   rh_error *error) {
    rh_writer writer = {0};
    rh_rules_write(rules, graph, &writer, NULL);
    return rh_writer_save(&writer, path, error);
}
