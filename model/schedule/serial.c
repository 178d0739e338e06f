/* Makes schedules serial, and finds where their hosts may wait for the device. */
#include "model/schedule/serial.h"

#include <string.h>

bool rh_schedule_is_serial(const rh_schedule *schedule, const rh_graph *graph) {
    int streams = __builtin_popcount(rh_schedule_used_streams(schedule, graph));
    return streams == 0 || (streams == 1 && !schedule->cuda_graph && !graph->runs_ahead);
}

void rh_schedule_make_serial(rh_schedule *schedule) {
    schedule->high_priority_streams = 0;
    schedule->cuda_graph = false;
    for (int place = 0; place < schedule->length; place++) schedule->order[place].stream = 0;
}

static bool is_legal(rh_ordering *ordering, const rh_schedule *schedule) {
    while (ordering->length) rh_ordering_pop(ordering);
    for (int place = 0; place < schedule->length; place++)
        RH_TRY(rh_ordering_push_given(ordering, schedule->order[place].op));
    return true;
}

const bool *rh_schedule_safe_drains(const rh_schedule *schedule, const rh_graph *graph,
                                    rh_arena *arena) {
    graph = rh_graph_of(schedule, graph);
    bool *drains = RH_NEW(arena, bool, graph->op_count);
    if (!drains) return NULL;
    memset(drains, true, (size_t)graph->op_count);
    if (!graph->has_nccl) return drains;
    rh_ordering ordering;
    if (!rh_ordering_init(&ordering, graph, arena)) return NULL;
    rh_schedule_choose(schedule, &ordering.selection);
    rh_ordering_begin(&ordering, &(rh_error){0});
    ordering.drains = drains;
    if (is_legal(&ordering, schedule)) return drains;
    memset(drains, false, (size_t)graph->op_count);
    for (int place = 0; place < schedule->length; place++) {
        bool *drain = &drains[schedule->order[place].op];
        *drain = true;
        *drain = is_legal(&ordering, schedule);
    }
    return drains;
}

bool rh_schedule_needs_prompt_launches(const rh_schedule *schedule, const rh_graph *graph,
                                       rh_arena *arena) {
    graph = rh_graph_of(schedule, graph);
    const bool *drains = rh_schedule_safe_drains(schedule, graph, arena);
    bool has_nccl = false;
    int requests = 0;
    for (int place = 0; drains && place < schedule->length; place++) {
        int index = schedule->order[place].op;
        const rh_op *op = &graph->ops[index];
        if (rh_op_is_kernel(op) && has_nccl && (requests || !drains[index])) return true;
        has_nccl |= rh_op_is_nccl(op);
        requests += op->has_wait - rh_op_is_wait(op);
    }
    return false;
}
