/* Makes, compares and takes apart schedules. */
#include "model/schedule/schedule.h"

#include "base/random.h"

#include <string.h>

void rh_stream_set_format(rh_stream_set set, const char *before, rh_text *text) {
    for (; set; set &= set - 1, before = ", ")
        rh_text_format(text, "%s%d", before, __builtin_ctz(set));
}

rh_schedule *rh_schedule_create(const rh_graph *graph, rh_arena *arena) {
    rh_schedule *schedule = rh_arena_take(arena, 1, rh_schedule_size(graph->op_count));
    if (schedule) schedule->rewritten = graph->number;
    return schedule;
}

void rh_schedule_copy(rh_schedule *to, const rh_schedule *from) {
    memcpy(to, from, rh_schedule_size(from->length));
}

bool rh_schedule_equal(const rh_schedule *a, const rh_schedule *b) {
    return a->length == b->length && memcmp(a, b, rh_schedule_size(a->length)) == 0;
}

uint64_t rh_schedule_hash(const rh_schedule *schedule) {
    uint64_t hash = (uint64_t)schedule->rewritten << 33 | (uint64_t)schedule->cuda_graph << 32 |
                    schedule->high_priority_streams;
    for (int i = 0; i < schedule->length; i++) {
        rh_entry entry = schedule->order[i];
        hash = rh_hash(hash, (uint64_t)entry.op << 32 | (uint64_t)entry.pieces << 8 |
                                 (uint64_t)entry.stream);
    }
    return hash;
}

int rh_schedule_stream_count(const rh_schedule *schedule) {
    int count = 1;
    for (int i = 0; i < schedule->length; i++)
        if (schedule->order[i].stream >= count) count = schedule->order[i].stream + 1;
    return count;
}

rh_stream_set rh_schedule_used_streams(const rh_schedule *schedule, const rh_graph *graph) {
    rh_stream_set used = 0;
    graph = rh_graph_of(schedule, graph);
    for (int i = 0; i < schedule->length; i++)
        if (rh_op_is_on_stream(&graph->ops[schedule->order[i].op]))
            used |= rh_stream_set_of(schedule->order[i].stream);
    return used;
}

void rh_schedule_from_ordering(rh_schedule *schedule, const rh_ordering *ordering) {
    schedule->length = ordering->length;
    schedule->rewritten = ordering->selection.graph->number;
    schedule->high_priority_streams = 0;
    schedule->cuda_graph = false;
    for (int i = 0; i < ordering->length; i++)
        schedule->order[i] = (rh_entry){.op = ordering->order[i], .pieces = 1};
}

void rh_schedule_choose(const rh_schedule *schedule, rh_selection *selection) {
    rh_selection_reset(selection);
    for (int i = 0; i < schedule->length; i++)
        rh_selection_include(selection, schedule->order[i].op);
}

rh_schedule *rh_schedule_baseline(const rh_graph *graph, rh_arena *arena, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_ordering ordering;
    rh_schedule *schedule = rh_schedule_create(graph, arena);
    bool allocated = schedule && rh_ordering_init(&ordering, graph, &scratch);
    if (!(allocated ? rh_ordering_begin(&ordering, error) : rh_out_of_memory(error))) return NULL;
    rh_ordering_follow(&ordering, graph->in_file_order);
    rh_schedule_from_ordering(schedule, &ordering);
    for (rh_entry *entry = schedule->order; entry < schedule->order + schedule->length; entry++) {
        const rh_op *op = &graph->ops[entry->op];
        if (rh_op_is_on_stream(op)) entry->stream = op->stream;
        schedule->cuda_graph |= graph->baseline.cuda_graph && rh_op_is_capturable(op);
    }
    schedule->high_priority_streams =
        graph->baseline.high_priority_streams & rh_schedule_used_streams(schedule, graph);
    return schedule;
}
