/* Reads or picks the schedules that a command goes on with. */
#include "programs/rehearse/stages/stages.h"
#include "search/finalists.h"
#include "simulate/folding/fold.h"

rh_schedule *rh_read_schedule(rh_graph *graph, const char *path, int most_streams,
                              rh_error *error) {
    rh_schedule *schedule = rh_schedule_read(path, graph, &graph->arena, error);
    if (!schedule || !most_streams || rh_schedule_stream_count(schedule) <= most_streams)
        return schedule;
    RH_REFUSE(error, "%s: uses %d streams, but --streams is %d", path,
              rh_schedule_stream_count(schedule), most_streams);
    return NULL;
}

bool rh_take_schedules(rh_schedule *const *schedules, int count, rh_validation *validation,
                       rh_error *error) {
    RH_TRY(rh_validation_init(validation, count, RH_MAX_ROUNDS, error));
    for (int i = 0; i < count; i++) validation->schedules[i] = schedules[i];
    validation->has_baseline = true;
    return true;
}

bool rh_list_finalists(const rh_inputs *inputs, const rh_search_result *search, int top, int jobs,
                       const rh_observer *observer, rh_schedule **schedules, int *count,
                       rh_error *error) {
    rh_finalists finalists;
    rh_finalists_enter(&finalists, search, inputs->graph);
    rh_problem loop = inputs->loop;
    if (search->folded_ranks)
        RH_TRY(rh_folding_find(loop.graph, loop.machine, &loop.options.folded_ranks, error));
    RH_TRY(rh_finalists_predict(&finalists, loop, jobs, observer, error));
    rh_finalists_pick(&finalists, rh_top_count(top));
    schedules[0] = search->baseline.schedule;
    for (int i = 0; i < finalists.count; i++) schedules[1 + i] = finalists.schedules[i];
    *count = 1 + finalists.count;
    return true;
}

bool rh_take_finalists(const rh_inputs *inputs, const rh_search_result *search, int top, int jobs,
                       const rh_observer *observer, rh_validation *validation, rh_error *error) {
    rh_schedule *schedules[RH_MAX_CANDIDATES];
    int count = 0;
    RH_TRY(rh_list_finalists(inputs, search, top, jobs, observer, schedules, &count, error));
    RH_TRY(rh_take_schedules(schedules, count, validation, error));
    validation->checks_dependences = inputs->graph->origin.name != NULL;
    return true;
}
