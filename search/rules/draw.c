/* Draws schedules for rules. An attempt aims at the conditions, and is then checked. */
#include "search/rules/learn.h"

#include <math.h>

enum { MOST_ATTEMPTS = 200, MOST_REPAIRS = 16 };

void rh_drawer_init(rh_drawer *drawer, const rh_problem *problem, uint64_t seed, rh_arena *arena) {
    *drawer = (rh_drawer){.random = {seed},
                          .blockers = RH_NEW(arena, int, problem->graph->op_count),
                          .placements = RH_NEW(arena, rh_op_placement, problem->graph->op_count)};
    rh_priorities_init(&drawer->priorities, problem, arena);
    drawer->priorities.favours_few_pieces = true;
}

/* The op that stands for a choice in this draw; RH_NONE if it is not in the step. */
static int resolve(const rh_priorities *p, int op) {
    while (rh_op_picks_one(&p->graph->ops[op])) op = p->ordering.selection.chosen[op];
    return p->ordering.selection.active[op] ? op : RH_NONE;
}

/* Each repair mends one condition, which may break another, and returns whether it held. */

/* The ops that one side of a condition is about, in this draw. */
typedef struct {
    int first, count; /* see rh_nth_part() */
} side;

static side side_of(const rh_priorities *p, rh_condition condition, int op) {
    op = resolve(p, op);
    if (op == RH_NONE) return (side){op, 0};
    return (side){op, condition.scope == RH_OP_ALONE ? 1 : rh_part_count(p->graph, op)};
}

static int op_of(const rh_priorities *p, side s, int index) {
    return s.count == 1 ? s.first : rh_nth_part(p->graph, s.first, index);
}

static rh_stream_set streams_of(const rh_priorities *p, side s) {
    rh_stream_set streams = 0;
    for (int i = 0; i < s.count; i++) streams |= rh_stream_set_of(p->by_op[op_of(p, s, i)].stream);
    return streams;
}

/* Moves those that are on other streams to any of `allowed`, of which one must exist. */
static void confine(rh_priorities *p, side s, rh_stream_set allowed, rh_random *random) {
    for (int i = 0; i < s.count; i++)
        for (int *stream = &p->by_op[op_of(p, s, i)].stream; !rh_stream_set_has(allowed, *stream);)
            *stream = rh_random_below(random, p->streams);
}

static bool repair_stream_priority(rh_priorities *p, rh_condition condition, rh_random *random) {
    side own = side_of(p, condition, condition.op);
    if (!own.count || !rh_op_heeds_priority(&p->graph->ops[own.first])) return true;
    bool is_high = condition.kind == RH_HAS_HIGH_PRIORITY, held = true;
    for (int i = 0; i < own.count; i++) {
        int *stream = &p->by_op[op_of(p, own, i)].stream;
        if (rh_stream_set_has(p->high_priority_streams, *stream) == is_high) continue;
        if (rh_random_below(random, 2)) *stream = rh_random_below(random, p->streams);
        rh_stream_set_put(&p->high_priority_streams, *stream, is_high);
        held = false;
    }
    return held;
}

/* The side with more parts gives way, since the other may find no stream left. */
static bool repair_streams(rh_priorities *p, rh_condition condition, rh_random *random) {
    side pair[] = {side_of(p, condition, condition.op), side_of(p, condition, condition.other)};
    if (!pair[0].count || !pair[1].count || p->streams == 1) return true;
    bool share = condition.kind == RH_IS_ON_ONE_STREAM;
    rh_stream_set a = streams_of(p, pair[0]), b = streams_of(p, pair[1]);
    if (share ? __builtin_popcount(a | b) == 1 : !(a & b)) return true;
    int moved =
        pair[0].count == pair[1].count ? rh_random_below(random, 2) : pair[1].count > pair[0].count;
    side staying = pair[!moved];
    rh_stream_set kept = rh_stream_set_of(p->by_op[staying.first].stream);
    for (int more = share || staying.count == 1 ? 0 : rh_random_below(random, p->streams - 1); more;
         more--)
        kept |= rh_stream_set_of(rh_random_below(random, p->streams));
    confine(p, staying, kept, random);
    confine(p, pair[moved], share ? kept : ~kept, random);
    return false;
}

static bool repair_cuts(rh_priorities *p, rh_condition c, int least, int most, rh_random *random) {
    side own = {c.op, c.scope == RH_OP_ALONE ? 1 : rh_part_count(p->graph, c.op)};
    bool held = true;
    for (int i = 0; i < own.count; i++) {
        int *pieces = &p->by_op[op_of(p, own, i)].pieces;
        if (*pieces >= least && *pieces <= most) continue;
        *pieces = rh_draw_pieces(p, least, most, random);
        held = false;
    }
    return held;
}

static bool repair(rh_priorities *p, rh_condition c, rh_random *random) {
    switch (c.kind) {
    case RH_HAS_HIGH_PRIORITY:
    case RH_HAS_NORMAL_PRIORITY: return repair_stream_priority(p, c, random);
    case RH_IS_ON_ONE_STREAM:
    case RH_IS_ON_TWO_STREAMS: return repair_streams(p, c, random);
    case RH_IS_CUT_AT_LEAST: return repair_cuts(p, c, c.other, p->graph->ops[c.op].pieces, random);
    case RH_IS_CUT_AT_MOST: return repair_cuts(p, c, 1, c.other, random);
    case RH_USES_CUDA_GRAPHS:
    case RH_AVOIDS_CUDA_GRAPHS: p->cuda_graph = c.kind == RH_USES_CUDA_GRAPHS; return true;
    default: return true;
    }
}

/* Adds `change` to the blockers of what must follow `first`, or with RH_NONE any op. */
static void block(rh_drawer *d, const rh_rule *rule, int first, int change) {
    for (int i = 0; i < rule->condition_count; i++) {
        rh_condition condition = rule->conditions[i];
        if (condition.kind != RH_IS_BEFORE) continue;
        const rh_priorities *p = &d->priorities;
        side earlier = side_of(p, condition, condition.op);
        int count = earlier.count;
        if (first != RH_NONE && count)
            count = earlier.first == (count == 1 ? first : rh_nth_part(p->graph, first, 0));
        side later = count ? side_of(p, condition, condition.other) : (side){0};
        int part = 0;
        if (condition.scope == RH_PARTS_IN_TURN) {
            part = first == RH_NONE ? 1 : rh_part_index(p->graph, first) + 1;
            if (first != RH_NONE && part < later.count) later.count = part + 1;
            count = 1;
        }
        for (; part < later.count; part++) d->blockers[op_of(p, later, part)] += change * count;
    }
}

/* Places the first by place of the ops that can come next, and returns it, or RH_NONE. */
static int place_next(rh_drawer *d, bool forgetful) {
    rh_priorities *p = &d->priorities;
    for (double refused = -1;;) {
        int next = RH_NONE;
        RH_EACH (op, p->graph->in_file_order) {
            if (d->blockers[*op] || !rh_ordering_is_ready(&p->ordering, *op)) continue;
            double *place = &p->by_op[*op].place;
            if (forgetful && refused < 0) *place = rh_random_fraction(&d->random);
            if (*place > refused && (next == RH_NONE || *place < p->by_op[next].place)) next = *op;
        }
        if (next == RH_NONE || rh_ordering_push(&p->ordering, next)) return next;
        refused = p->by_op[next].place;
    }
}

/* Lasting places reach orders that put an op off for long; `forgetful` ones the others. */
static bool make_schedule(rh_drawer *d, const rh_rule *rule, bool forgetful,
                          rh_schedule *schedule) {
    rh_priorities *p = &d->priorities;
    rh_error illegal;
    if (!rh_ordering_begin(&p->ordering, &illegal)) return false;
    bool held = false;
    for (int pass = 0; pass < MOST_REPAIRS && !held; pass++) {
        held = true;
        for (int i = 0; i < rule->condition_count; i++)
            held &= repair(p, rule->conditions[i], &d->random);
    }
    for (int op = 0; op < p->graph->op_count; op++) d->blockers[op] = 0;
    block(d, rule, RH_NONE, 1);
    while (!rh_ordering_is_complete(&p->ordering)) {
        int placed = place_next(d, forgetful);
        if (placed == RH_NONE) return false;
        block(d, rule, placed, -1);
    }
    rh_priorities_apply(p, schedule);
    /* A rule's reader may give all kernels a high priority, so such schedules are drawn too. */
    schedule->high_priority_streams =
        p->high_priority_streams & rh_kernel_streams(schedule, p->graph);
    return true;
}

/* What is to hold for some parts is aimed at for one pair of them. */
static rh_condition pick_parts(rh_drawer *d, rh_condition c) {
    const rh_graph *graph = d->priorities.graph;
    if (c.scope == RH_PART_OUT_OF_TURN) {
        int part = rh_random_below(&d->random, rh_part_count(graph, c.op) - 1);
        return (rh_condition){c.kind, rh_nth_part(graph, c.other, part + 1),
                              rh_nth_part(graph, c.op, part), RH_OP_ALONE};
    }
    if (c.scope != RH_SOME_PART) return c;
    c.scope = RH_OP_ALONE;
    c.op = rh_nth_part(graph, c.op, rh_random_below(&d->random, rh_part_count(graph, c.op)));
    if (rh_condition_names_two_ops(c))
        c.other =
            rh_nth_part(graph, c.other, rh_random_below(&d->random, rh_part_count(graph, c.other)));
    return c;
}

bool rh_draw_under(rh_drawer *drawer, const rh_rule *rule, int broken, rh_schedule *schedule) {
    rh_priorities *p = &drawer->priorities;
    rh_rule aim = *rule;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        rh_priorities_randomise(p, &drawer->random);
        for (int i = 0; i < aim.condition_count; i++) {
            rh_condition given = rule->conditions[i];
            aim.conditions[i] =
                pick_parts(drawer, i == broken ? rh_condition_opposite(given, p->graph) : given);
            if (aim.conditions[i].kind == RH_IS_CHOSEN)
                rh_selection_include(&p->ordering.selection, aim.conditions[i].op);
        }
        if (!make_schedule(drawer, &aim, rh_random_below(&drawer->random, 2), schedule)) continue;
        rh_find_op_placements(drawer->placements, schedule, p->graph);
        if (rh_rule_holds(&aim, RH_NONE, drawer->placements) &&
            rh_rule_holds(rule, broken, drawer->placements))
            return true;
    }
    return false;
}

static void imitate(rh_priorities *p, const rh_op_placement *model, int op) {
    const rh_op *ops = p->graph->ops;
    p->by_op[op] = (rh_op_priority){model[op].place, model[op].stream, model[op].pieces};
    if (model[op].capture != RH_NOTHING_TO_CAPTURE)
        p->cuda_graph = model[op].capture == RH_WITH_GRAPHS;
    if (model[op].priority != RH_NO_PRIORITY)
        rh_stream_set_put(&p->high_priority_streams, model[op].stream,
                          model[op].priority == RH_HIGH_PRIORITY);
    for (int member = op + 1; rh_op_picks_one(&ops[op]) && member < ops[op].end;
         member = ops[member].end)
        if (model[member].place != RH_NONE) p->ordering.selection.chosen[op] = member;
}

bool rh_draw_near(rh_drawer *drawer, const rh_op_placement *model, rh_schedule *schedule) {
    rh_priorities *p = &drawer->priorities;
    rh_random *random = &drawer->random;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        double part_changed = pow(p->graph->op_count, -rh_random_fraction(random));
        rh_draw_stream_settings(p, random);
        for (int op = 0; op < p->graph->op_count; op++) {
            rh_draw_op(p, op, random);
            if (model[op].place != RH_NONE && rh_random_fraction(random) >= part_changed)
                imitate(p, model, op);
        }
        if (rh_random_fraction(random) < part_changed) rh_draw_stream_settings(p, random);
        if (make_schedule(drawer, &(rh_rule){0}, false, schedule)) return true;
    }
    return false;
}
