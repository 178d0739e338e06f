/* Holds each run of an op to the runs that must have ended before it. */
#include "runtime/synthetic/turns.h"

static bool runs_here(const rh_turns *turns, int op) {
    return op != RH_NONE && turns->active[op] &&
           rh_op_runs_on_rank(&turns->graph->ops[op], turns->rank);
}

static bool takes_turns(const rh_turns *turns, int op) {
    return runs_here(turns, op) && !rh_op_posts_ahead(&turns->graph->ops[op]) &&
           (turns->sees_all || rh_op_has_body(&turns->graph->ops[op]));
}

/* The first pass finds each stream's last op, which its first follows in the next step. */
static void follow_streams(rh_turns *turns, const rh_schedule *schedule) {
    int last[RH_MAX_STREAMS]; /* places, which count on in the second pass */
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++) last[stream] = RH_NONE;
    for (int place = 0; place < 2 * schedule->length; place++) {
        rh_entry entry = schedule->order[place % schedule->length];
        if (!takes_turns(turns, entry.op) || !rh_op_is_on_stream(&turns->graph->ops[entry.op]))
            continue;
        int ahead = last[entry.stream];
        last[entry.stream] = place;
        if (place < schedule->length) continue;
        turns->ops[entry.op].ahead_on_stream = schedule->order[ahead % schedule->length].op;
        turns->ops[entry.op].is_first_on_stream = ahead < schedule->length;
    }
}

void rh_turns_reset(rh_turns *turns, const bool *active, const rh_schedule *schedule) {
    turns->active = active;
    turns->sees_all = schedule;
    turns->has_fault = false;
    for (rh_turn *own = turns->ops; own < turns->ops + turns->graph->op_count; own++) {
        own->begun = own->ended = 0;
        own->ahead_on_stream = RH_NONE;
    }
    if (active && schedule) follow_streams(turns, schedule);
}

/* An op that takes no turn stands for what it needs. */
static void require_end(rh_turns *turns, int op, int run, int awaited, bool is_previous) {
    if (!runs_here(turns, awaited)) return;
    if (!takes_turns(turns, awaited)) {
        RH_EACH (need, turns->graph->ops[awaited].needs)
            require_end(turns, op, run, *need, is_previous);
        return;
    }
    if (turns->ops[awaited].ended > run - is_previous || atomic_exchange(&turns->has_fault, true))
        return;
    turns->early = op;
    turns->awaited = awaited;
    turns->is_previous = is_previous;
}

void rh_turns_begin(rh_turns *turns, int op) {
    rh_turn *own = &turns->ops[op];
    int run = own->begun++;
    RH_EACH (need, turns->graph->ops[op].needs) require_end(turns, op, run, *need, false);
    RH_EACH (need, turns->graph->ops[op].needs_previous) require_end(turns, op, run, *need, true);
    require_end(turns, op, run, op, true);
    require_end(turns, op, run, own->ahead_on_stream, own->is_first_on_stream);
}

void rh_turns_end(rh_turns *turns, int op) { turns->ops[op].ended++; }

bool rh_turns_check(const rh_turns *turns, rh_error *fault) {
    const rh_graph *graph = turns->graph;
    if (turns->has_fault)
        return RH_FAIL(fault, "\"%s\" began before \"%s\"%s had finished",
                       graph->ops[turns->early].name, graph->ops[turns->awaited].name,
                       turns->is_previous ? " of the step before" : "");
    int runs = 1;
    RH_EACH (op, graph->in_dependence_order)
        if (turns->ops[*op].begun > runs) runs = turns->ops[*op].begun;
    RH_EACH (op, graph->in_dependence_order)
        if (takes_turns(turns, *op) && turns->ops[*op].ended < runs)
            return RH_FAIL(fault, "\"%s\" had not finished when the step ended",
                           graph->ops[*op].name);
    return true;
}
