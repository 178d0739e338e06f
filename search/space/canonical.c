/* Brings a schedule to the one form that stands for all its equivalents.
 *
 * Schedules count as one if they differ only in:
 *
 * - the names of streams;
 * - priorities that all kernels have, that are given to streams without kernels, or where no
 *   kernels compete;
 * - cuts made while no message is in flight;
 * - the order of neighbouring uncut cpu ops that wait for no stream;
 * - the order of neighbouring launches on different streams, where launches and events cost
 *   nothing and neither kernels nor copies compete.
 */
#include "search/space/space.h"

#include <string.h>

rh_stream_set rh_kernel_streams(const rh_schedule *schedule, const rh_graph *graph) {
    rh_stream_set streams = 0;
    for (int i = 0; i < schedule->length; i++)
        if (rh_op_heeds_priority(&graph->ops[schedule->order[i].op]))
            streams |= rh_stream_set_of(schedule->order[i].stream);
    return streams;
}

void rh_set_stream_priorities(rh_schedule *schedule, const rh_graph *graph, rh_stream_set wanted) {
    rh_stream_set all = wanted ? rh_kernel_streams(schedule, graph) : 0;
    schedule->high_priority_streams = (wanted & all) == all ? 0 : wanted & all;
}

/* Subtracting the whole set counts upwards through its subsets. */
bool rh_next_stream_priorities(rh_schedule *schedule, const rh_graph *graph) {
    rh_stream_set all = rh_kernel_streams(schedule, graph);
    rh_stream_set next = (schedule->high_priority_streams - all) & all;
    schedule->high_priority_streams = next == all ? 0 : next;
    return next != all;
}

bool rh_tries_cuda_graphs(const rh_problem *problem) {
    const rh_graph *graph = problem->graph;
    if (!rh_machine_has_graph_launch(problem->machine) && !graph->baseline.cuda_graph) return false;
    RH_EACH (op, graph->in_file_order)
        if (rh_op_is_capturable(&graph->ops[*op]) &&
            (!rh_op_is_staging(&graph->ops[*op]) || rh_graph_stages(graph)))
            return true;
    return false;
}

bool rh_has_capturable_op(const rh_schedule *schedule, const rh_graph *graph) {
    for (int i = 0; i < schedule->length; i++)
        if (rh_op_is_capturable(&graph->ops[schedule->order[i].op])) return true;
    return false;
}

/* A wait has the ranks of its op, so going back, the first post too many is still in flight. */
bool rh_has_messages_in_flight(const rh_schedule *schedule, int length, int everywhere,
                               const rh_graph *graph, int op) {
    if (!everywhere || !graph->ops[op].on) return everywhere > 0;
    for (int place = length - 1, count = 0; place >= 0; place--) {
        const rh_op *earlier = &graph->ops[schedule->order[place].op];
        int change = rh_in_flight_change(earlier);
        if (change && rh_ops_share_a_rank(graph, earlier, &graph->ops[op])) count += change;
        if (count > 0) return true;
    }
    return false;
}

void rh_make_canonical(rh_schedule *schedule, const rh_graph *graph) {
    int new_number[RH_MAX_STREAMS] = {0}; /* plus one */
    int stream_count = 0;
    int in_flight = 0;
    rh_stream_set high = 0;
    for (rh_entry *entry = schedule->order; entry < schedule->order + schedule->length; entry++) {
        const rh_op *op = &graph->ops[entry->op];
        in_flight += rh_in_flight_change(op);
        if (entry->pieces > 1 &&
            !rh_has_messages_in_flight(schedule, (int)(entry - schedule->order), in_flight, graph,
                                       entry->op))
            entry->pieces = 1;
        if (!rh_op_is_on_stream(op)) continue;
        if (!new_number[entry->stream]) new_number[entry->stream] = ++stream_count;
        bool is_high = rh_stream_set_has(schedule->high_priority_streams, entry->stream);
        entry->stream = new_number[entry->stream] - 1;
        if (is_high) high |= rh_stream_set_of(entry->stream);
    }
    rh_set_stream_priorities(schedule, graph, high);
    schedule->cuda_graph = schedule->cuda_graph && rh_has_capturable_op(schedule, graph);
}

static bool has_op_on_stream(const rh_graph *graph, rh_op_list ops) {
    RH_EACH (index, ops) {
        const rh_op *op = &graph->ops[*index];
        if (rh_op_is_staging(op) ? rh_graph_stages(graph) : rh_op_is_on_stream(op)) return true;
    }
    return false;
}

static rh_swap_sort sort_of(const rh_problem *problem, const rh_op *op, bool launches_stay) {
    const rh_gpu *gpu = &problem->machine->gpu;
    if (rh_op_is_on_stream(op)) {
        double cost_us = rh_machine_host_us(problem->machine, op, 0) + gpu->event_record_us +
                         gpu->stream_wait_us;
        return cost_us == 0 && !launches_stay && !rh_op_is_nccl(op) ? RH_FREE_LAUNCH : RH_STAYS;
    }
    bool waits =
        has_op_on_stream(problem->graph, op->needs) ||
        (problem->graph->runs_ahead && has_op_on_stream(problem->graph, op->needs_previous));
    return rh_op_is_host_work(op) && !waits ? RH_PLAIN_WORK : RH_STAYS;
}

/* What the ranks of an op set have seen of an order so far. */
struct rh_op_set_view {
    uint64_t run; /* of ops of one sort */
    rh_swap_sort sort;
    uint64_t latest[RH_MAX_STREAMS]; /* each stream's op, plus one */
};

void rh_swaps_init(rh_swaps *swaps, const rh_problem *problem, rh_arena *arena) {
    const rh_graph *graph = problem->graph;
    *swaps = (rh_swaps){graph, RH_NEW(arena, rh_swap_sort, graph->op_count),
                        rh_list_op_sets_by_op(graph, arena),
                        RH_NEW(arena, struct rh_op_set_view, graph->op_sets.count)};
    bool launches_stay = rh_streams_compete(problem) || rh_tries_cuda_graphs(problem);
    for (int op = 0; swaps->sorts && op < graph->op_count; op++)
        swaps->sorts[op] = sort_of(problem, &graph->ops[op], launches_stay);
}

/* On each op set, an op is known by its run of ops of one sort, and by the op before it on its
 * stream. Ranks share the streams' names and priorities, so a stream is known by all its ops. */
uint64_t rh_identify(const rh_swaps *swaps, const rh_schedule *schedule) {
    const rh_graph *graph = swaps->graph;
    uint64_t streams[RH_MAX_STREAMS] = {0};
    uint64_t identity = (uint64_t)schedule->cuda_graph;
    memset(swaps->views, 0, (size_t)graph->op_sets.count * sizeof *swaps->views);
    for (const rh_entry *entry = schedule->order; entry < schedule->order + schedule->length;
         entry++) {
        rh_swap_sort sort = rh_swap_sort_of(swaps, *entry);
        bool is_on_stream = rh_op_is_on_stream(&graph->ops[entry->op]);
        bool is_high =
            is_on_stream && rh_stream_set_has(schedule->high_priority_streams, entry->stream);
        if (is_on_stream && graph->op_sets.count > 1)
            streams[entry->stream] += rh_hash(1, (uint64_t)entry->op);
        RH_EACH (set, swaps->sets[entry->op]) {
            struct rh_op_set_view *view = &swaps->views[*set];
            view->run += sort == RH_STAYS || sort != view->sort;
            view->sort = sort;
            uint64_t form = is_on_stream ? view->latest[entry->stream] : (uint64_t)entry->pieces;
            if (is_on_stream) view->latest[entry->stream] = (uint64_t)entry->op + 1;
            identity += rh_hash((uint64_t)is_high << 63 | (uint64_t)*set << 1,
                                view->run << 42 | form << 21 | (uint64_t)entry->op);
        }
    }
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++)
        if (streams[stream]) identity += rh_hash(1, streams[stream]);
    return identity;
}

uint64_t rh_identify_choices(const rh_schedule *schedule) {
    uint64_t identity = 0;
    for (int i = 0; i < schedule->length; i++)
        identity += rh_hash(0, (uint64_t)schedule->order[i].op);
    return identity;
}
