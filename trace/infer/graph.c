/* Turns a sketch into a graph, whose ops are named after their places in the program. */
#include "base/random.h"
#include "trace/infer/sketch.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const rh_sketch *sketch;
    rh_lowering how;
    rh_graph *graph;
    rh_error *error;
    rh_arena scratch;
    int *made;     /* by op of the sketch: the graph's, or RH_NONE */
    int *channels; /* likewise */
    int *origins;
    bool *on;
    int *last;         /* by rank: its latest op on each stream, and on the host */
    rh_index_map uses; /* of each name */
} lowerer;

enum { HOST = RH_MAX_STREAMS, LANES };

typedef struct {
    char text[RH_MAX_NAME_BYTES + 1];
} name;

static name unique(lowerer *l, const char *wanted) {
    name made;
    int earlier = ++*rh_index_map_at(&l->uses, rh_hash_string(0, wanted));
    snprintf(made.text, sizeof made.text, earlier ? "%.190s #%d" : "%.190s", wanted, earlier + 1);
    return made;
}

static void describe_work(const rh_run *run, const rh_sketch_op *op, char *text, size_t room) {
    rh_run_event_kind after = run->labels[op->label].kind;
    bool has_next = op->next_label != RH_NONE && run->labels[op->next_label].kind != RH_MARK;
    if (after == RH_AWAIT_DEVICE)
        snprintf(text, room, "%s and work", rh_label_place(run, op->label).text);
    else if (after == RH_LAUNCH || (after != RH_MARK && !has_next))
        snprintf(text, room, "work after %s", rh_label_place(run, op->label).text);
    else if (!has_next)
        snprintf(text, room, "work");
    else if (after == RH_MARK)
        snprintf(text, room, "work before %s", rh_label_place(run, op->next_label).text);
    else
        snprintf(text, room, "work from %s to %s", rh_label_place(run, op->label).text,
                 rh_label_place(run, op->next_label).text);
}

static name name_of(lowerer *l, const rh_sketch_op *op) {
    const rh_run *run = l->sketch->run;
    char text[2 * RH_MAX_NAME_BYTES];
    const char *verb =
        op->kind == RH_OP_COLLECTIVE ? rh_call_name(op->call) : rh_op_kind_name(op->kind);
    if (op->kind == RH_OP_WAIT) {
        rh_op_kind awaited = l->sketch->ops[op->target].kind;
        verb = awaited == RH_OP_SEND ? "sent" : awaited == RH_OP_RECV ? "received" : "done";
    }
    if (op->kind == RH_OP_CPU)
        describe_work(run, op, text, sizeof text);
    else if (op->launches > 1)
        snprintf(text, sizeof text, "%s and %d more", rh_label_call(run, op->label).text,
                 op->launches - 1);
    else if (op->kind == RH_OP_GPU || op->kind == RH_OP_COPY)
        snprintf(text, sizeof text, "%s", rh_label_call(run, op->label).text);
    else if (run->labels[op->label].site == RH_ABSENT)
        snprintf(text, sizeof text, "%s", verb);
    else
        snprintf(text, sizeof text, "%s at %s", verb, rh_label_place(run, op->label).text);
    return unique(l, text);
}

/* The ranks that the profile lacks repeat those that it has. */
static rh_per_rank by_rank(lowerer *l, const rh_sketch_op *op, const double *values, double unit) {
    int ranks = l->graph->ranks, seen = l->sketch->run->ranks, first = 0;
    while (first < seen - 1 && !op->on[first]) first++;
    bool is_even = true;
    for (int rank = 0; rank < seen; rank++)
        is_even &= !op->on[rank] || round(values[rank] * unit) == round(values[first] * unit);
    double *each = is_even ? NULL : RH_NEW(&l->graph->arena, double, ranks);
    for (int rank = 0; each && rank < ranks; rank++)
        each[rank] = round(values[rank % seen] * unit) / unit;
    return (rh_per_rank){is_even ? round(values[first] * unit) / unit : 0, each};
}

static bool is_explained(const lowerer *l, const rh_sketch_op *copy) {
    rh_transfer_cost cost = rh_machine_copy_cost(l->how.profiled, copy->memory);
    for (int rank = 0; rank < l->sketch->run->ranks; rank++) {
        double error_us =
            cost.latency_us + rh_transfer_us(cost, copy->bytes[rank]) - copy->time_us[rank];
        if (copy->on[rank] && fabs(error_us) > fmax(2, 0.05 * copy->time_us[rank])) return false;
    }
    return true;
}

static bool set_channel(lowerer *l, const rh_sketch_op *op, int index) {
    rh_graph *graph = l->graph;
    const rh_sketch_channel *seen = &l->sketch->channels[op->channel];
    if (l->channels[op->channel] == RH_NONE) {
        char text[32];
        snprintf(text, sizeof text, "messages %d", graph->channel_count + 1);
        rh_channel *channel = rh_graph_add_channel(graph, text, l->error);
        RH_TRY(channel);
        for (int base = 0; base < graph->ranks; base += l->sketch->run->ranks)
            for (const rh_message *m = seen->messages; m < seen->messages + seen->message_count;
                 m++)
                if (base + m->from < graph->ranks && base + m->to < graph->ranks)
                    rh_channel_add(
                        channel,
                        (rh_message){base + m->from, base + m->to, .bytes = round(m->bytes)},
                        &graph->arena);
        l->channels[op->channel] = graph->channel_count - 1;
    }
    graph->ops[index].subject = graph->channels[l->channels[op->channel]].name;
    return true;
}

static void set_team(lowerer *l, const rh_sketch_op *op, rh_op *made) {
    int seen = l->sketch->run->ranks;
    double *team = op->team ? RH_NEW(&l->graph->arena, double, l->graph->ranks) : NULL;
    for (int rank = 0; team && rank < l->graph->ranks; rank++)
        team[rank] = op->on[rank % seen] ? op->team[rank % seen] + (rank - rank % seen) : -1;
    made->team.each = team;
    made->call = op->call;
    made->root = op->root;
}

static void set_figures(lowerer *l, const rh_sketch_op *op, rh_op *made) {
    if (rh_op_has_body(made)) made->time_us = by_rank(l, op, op->time_us, 1e3);
    if (rh_op_has_key(made, RH_KEY_BYTES)) made->bytes = by_rank(l, op, op->bytes, 1);
    if (rh_op_has_call(made)) set_team(l, op, made);
    if (made->kind == RH_OP_WAIT) made->subject = l->graph->ops[l->made[op->target]].name;
    if (made->kind == RH_OP_GPU) {
        made->share = op->kind == RH_OP_COPY ? 0.001 : fmax(0.001, floor(op->share * 1e3) / 1e3);
        if (op->kind == RH_OP_GPU) made->host_us = round(op->host_us * 1e3) / 1e3;
    }
    if (made->kind != RH_OP_GPU && made->kind != RH_OP_WAIT) made->memory = op->memory;
    if (op->is_nccl) made->via = RH_VIA_NCCL;
    if (rh_sketch_is_on_stream(op)) made->stream = op->stream;
    made->pieces = op->pieces;
    made->packing_bytes_per_s = op->packing_bytes_per_s;
}

static bool need(lowerer *l, int op, int needed, bool is_previous) {
    rh_graph *graph = l->graph;
    if (needed == RH_NONE) return true;
    rh_op *later = &graph->ops[op];
    const rh_op *earlier = &graph->ops[needed];
    bool is_shared = false, is_lacking = false;
    for (int rank = 0; rank < l->sketch->run->ranks; rank++) {
        is_shared |= rh_op_runs_on_rank(later, rank) && rh_op_runs_on_rank(earlier, rank);
        is_lacking |= rh_op_runs_on_rank(later, rank) && !rh_op_runs_on_rank(earlier, rank);
    }
    if (!is_shared || (!is_previous && rh_words_find(RH_WORDS_N(later->after, later->after_count),
                                                     earlier->name) >= 0))
        return true;
    later->after_where_present |= is_lacking;
    return (is_previous ? rh_graph_add_after_previous
                        : rh_graph_add_after)(graph, op, earlier->name, l->error);
}

/* An op follows the host's op before it, and one on a stream also that stream's. */
static bool keep_order(lowerer *l, const rh_sketch_op *op, int index) {
    int lane = rh_sketch_is_on_stream(op) ? op->stream : HOST, named[2] = {RH_NONE, RH_NONE};
    for (int rank = 0; rank < l->sketch->run->ranks; rank++) {
        int *last = l->last + (ptrdiff_t)rank * LANES;
        if (!op->on[rank]) continue;
        if (last[HOST] - 1 != named[0]) RH_TRY(need(l, index, named[0] = last[HOST] - 1, false));
        if (last[lane] - 1 != named[1]) RH_TRY(need(l, index, named[1] = last[lane] - 1, false));
        last[lane] = index + 1;
    }
    return true;
}

static bool add_op(lowerer *l, int origin) {
    rh_graph *graph = l->graph;
    const rh_sketch_op *op = &l->sketch->ops[origin];
    rh_op_kind kind = op->kind == RH_OP_COPY && !is_explained(l, op) ? RH_OP_GPU : op->kind;
    int index = graph->op_count;
    if (kind == RH_OP_WAIT && l->made[op->target] == RH_NONE)
        return RH_REFUSE(l->error, "the trace is damaged: a wait comes before its request");
    RH_TRY(rh_graph_add_op(graph, name_of(l, op).text, kind, RH_NONE, l->error));
    for (int rank = 0; rank < graph->ranks; rank++)
        l->on[rank] = op->on[rank % l->sketch->run->ranks];
    if (kind != RH_OP_WAIT || graph->restricted_count)
        RH_TRY(rh_graph_set_ranks(graph, index, l->on, l->error));
    set_figures(l, op, &graph->ops[index]);
    if (op->channel != RH_NONE && kind != RH_OP_WAIT) RH_TRY(set_channel(l, op, index));
    if (kind == RH_OP_EXCHANGE) RH_TRY(rh_graph_add_algorithms(graph, l->error));
    l->made[origin] = index;
    for (int i = index; i < graph->op_count; i++) l->origins[i] = origin;
    if (l->how.keeps_order) RH_TRY(keep_order(l, op, index));
    RH_EACH (needed, op->needs) RH_TRY(need(l, index, l->made[*needed], false));
    return true;
}

/* A step drains if its host waits for the last op of each stream. */
static bool runs_ahead(const rh_sketch *sketch) {
    int last[RH_MAX_STREAMS] = {0};
    RH_EACH (index, sketch->order) {
        const rh_sketch_op *op = &sketch->ops[*index];
        if (rh_sketch_is_on_stream(op)) last[op->stream] = *index + 1;
        RH_EACH (need, op->needs)
            if (last[sketch->ops[*need].stream] == *need + 1) last[sketch->ops[*need].stream] = 0;
    }
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++)
        if (last[stream]) return true;
    return false;
}

static bool add_ops(lowerer *l) {
    const rh_sketch *sketch = l->sketch;
    bool *is_held = RH_NEW(&l->scratch, bool, sketch->channel_count);
    RH_TRY(rh_arena_ok(&l->scratch, l->error));
    RH_EACH (index, sketch->order) {
        const rh_sketch_op *op = &sketch->ops[*index];
        const int *ends = op->channel == RH_NONE ? NULL : sketch->channels[op->channel].ops;
        if (ends && l->how.buffers_sends && *index == ends[RH_AWAIT_SEND] &&
            l->made[ends[RH_POST_RECEIVE]] == RH_NONE)
            is_held[op->channel] = true;
        else
            RH_TRY(add_op(l, *index));
        if (ends && *index == ends[RH_POST_RECEIVE] && is_held[op->channel])
            RH_TRY(add_op(l, ends[RH_AWAIT_SEND]));
    }
    if (!l->graph->op_count)
        RH_TRY(rh_graph_add_op(l->graph, "nothing", RH_OP_CPU, RH_NONE, l->error));
    l->graph->runs_ahead = sketch->run->repeats && runs_ahead(sketch);
    RH_EACH (index, sketch->order)
        RH_EACH (needed, sketch->ops[*index].needs_previous)
            if (l->graph->runs_ahead) RH_TRY(need(l, l->made[*index], l->made[*needed], true));
    RH_EACH (index, sketch->order)
        if (rh_sketch_is_on_stream(&sketch->ops[*index]))
            l->graph->baseline.high_priority_streams |=
                sketch->high_priority_streams & 1U << sketch->ops[*index].stream;
    return rh_arena_ok(&l->graph->arena, l->error);
}

rh_graph *rh_sketch_to_graph(const rh_sketch *sketch, rh_lowering how, int **origins,
                             rh_error *error) {
    if (!rh_arena_ok(&sketch->arena, error)) return NULL;
    if (sketch->order.count > RH_MAX_OPS) {
        RH_REFUSE(error, "the step has %d ops, which is more than the limit of %d",
                  sketch->order.count, RH_MAX_OPS);
        return NULL;
    }
    lowerer l = {sketch, how, rh_graph_create("the inferred step", error), .error = error};
    if (!l.graph) return NULL;
    l.graph->name = RH_INFERRED_NAME;
    l.graph->ranks = sketch->run->trace->world_size;
    l.made = RH_NEW(&l.scratch, int, sketch->op_count);
    l.channels = RH_NEW(&l.scratch, int, sketch->channel_count);
    l.on = RH_NEW(&l.scratch, bool, l.graph->ranks);
    l.last = RH_NEW(&l.scratch, int, how.keeps_order ? (long)sketch->run->ranks *LANES : 0);
    *origins = l.origins = RH_NEW(&l.graph->arena, int, 2 * sketch->order.count + 1);
    bool ok = rh_arena_ok(&l.scratch, error) && rh_arena_ok(&l.graph->arena, error);
    if (ok) {
        memset(l.made, 0xFF, (size_t)sketch->op_count * sizeof *l.made);
        memset(l.channels, 0xFF, (size_t)sketch->channel_count * sizeof *l.channels);
        l.origins[0] = RH_NONE;
        ok = add_ops(&l);
    }
    rh_arena_free(&l.scratch);
    if ((rh_index_map_free(&l.uses) || rh_out_of_memory(error)) && ok) return l.graph;
    rh_graph_free(l.graph);
    return NULL;
}

rh_schedule *rh_sketch_schedule(rh_graph *graph) {
    rh_schedule *schedule = rh_schedule_create(graph, &graph->arena);
    if (!schedule) return NULL;
    RH_EACH (index, graph->in_file_order) {
        const rh_op *op = &graph->ops[*index];
        if (rh_op_is_staging(op) && !rh_graph_stages(graph)) continue;
        schedule->order[schedule->length++] =
            (rh_entry){*index, rh_op_is_on_stream(op) ? op->stream : 0, op->pieces};
    }
    schedule->high_priority_streams = graph->baseline.high_priority_streams;
    return schedule;
}
