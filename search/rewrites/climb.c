/* Climbs from structure to structure, and comes back to the best for longer trials. */
#include "search/rewrites/structures.h"

#include "base/map.h"
#include "simulate/folding/fold.h"

#include <math.h>
#include <string.h>

enum {
    MOST_STRUCTURES = 5000,
    MOST_OPS = 2000,        /* that rewrites may add; no search could put more in order */
    LOOP_STEPS = 12,        /* that later stages simulate */
    FIRST_EVALUATIONS = 48, /* of a trial: the textbook's pipelines, and a few moves */
    TRIALS_A_RETURN = 6,
    MOST_RETURNS = 6, /* to one structure, each twice as long as the last */
    FAVOURITES = 8,
    MOST_REPEATS = 200, /* of moves to known structures, before all are gone through in turn */
    PATIENCE = 1000     /* trials since the last gain */
};
static const double NEXT_FAVOURITE = 0.4, ANOTHER_MOVE = 0.3;

typedef struct {
    int *values;
    int op_count, returns;
    double bound_us, time_us; /* the latter is INFINITY unless it was tried */
    rh_schedule *best;
    rh_remembered_order order;
} structure;

typedef struct {
    const rh_problem *problem;
    rh_sites sites;
    const rh_climb_options *options;
    rh_found_structures *found;
    double to_beat_us; /* on the whole problem */
    rh_arena arena;
    rh_index_map seen;
    rh_random random;
    structure **tried; /* the fastest first */
    int count, since_gain;
    int *values, *turn; /* of the next trial; of the walk through all */
    bool has_walked, has_left_some;
    rh_error *error;
} climber;

static void close_climber(climber *c) {
    rh_index_map_free(&c->seen);
    rh_arena_free(&c->arena);
}

static long evaluations_left(const climber *c) {
    return c->options->evaluations ? c->options->evaluations - c->found->evaluated : INT32_MAX;
}

static bool is_over(const climber *c) {
    return evaluations_left(c) <= 0 || c->options->is_over(c->options->context) ||
           rh_meets_bound(c->to_beat_us, c->options->bound_us);
}

/* The graph of one structure, with the problem that has it. */
typedef struct {
    rh_arena arena;
    rh_graph *graph; /* NULL for the described one */
    rh_problem problem;
} rewriting;

static void close_rewriting(rewriting *r) {
    rh_graph_free(r->graph);
    rh_arena_free(&r->arena);
}

/* Leaves the problem without a graph if the structure is not allowed, as when it has a cycle. */
static bool rewrite(const climber *c, const int *values, rewriting *r) {
    const rh_graph *described = c->problem->graph;
    rh_structure rewrites = rh_sites_structure(c->sites, values, &r->arena);
    RH_TRY(rh_arena_ok(&r->arena, c->error));
    r->problem = *c->problem;
    if (!rewrites.count) return true;
    r->problem.graph = NULL;
    rh_error refusal = {0};
    r->graph = rh_graph_rewrite(described, rewrites, &refusal);
    bool is_bound =
        r->graph && described->rewritten->bind(r->graph, described->rewritten->binding, &refusal);
    if (!is_bound && refusal.status != RH_INVALID) *c->error = refusal;
    if (!is_bound) return refusal.status == RH_INVALID;
    r->problem.graph = r->graph;
    int *folded = &r->problem.options.folded_ranks;
    return !*folded || rh_folding_find(r->graph, r->problem.machine, folded, c->error);
}

static bool is_too_large(const climber *c, const rh_graph *graph) {
    const rh_graph *described = c->problem->graph;
    double steps = fmin(fmax(LOOP_STEPS, c->problem->options.steps), rh_most_steps(described));
    return graph->op_count > described->op_count + MOST_OPS || rh_most_steps(graph) < steps;
}

static bool is_better(const structure *a, const structure *b) {
    if (!rh_meets_bound(a->time_us, b->time_us)) return false;
    return !rh_meets_bound(b->time_us, a->time_us) || a->op_count < b->op_count;
}

static bool run_trial(climber *c, int place, rewriting *r, rh_schedule *start) {
    structure *s = c->tried[place];
    bool is_exact = !c->problem->options.reduced_ranks;
    long evaluations = (long)(FIRST_EVALUATIONS + r->problem.graph->op_count) << s->returns;
    rh_order_trial trial = {start,
                            .evaluations =
                                (long)fmin((double)evaluations, (double)evaluations_left(c)),
                            .seed = rh_random_next(&c->random),
                            .bound_us = is_exact ? s->bound_us : 0,
                            .jobs = c->options->jobs,
                            .context = c->options->context,
                            .is_over = c->options->is_over};
    RH_TRY(rh_try_orders(&r->problem, &trial, c->error));
    c->found->evaluated += trial.evaluations;
    c->since_gain++;
    if (trial.best_us >= s->time_us) return true;
    s->time_us = trial.best_us;
    s->best = rh_arena_copy(&c->arena, start, 1, rh_schedule_size(start->length));
    s->order = rh_remember_order(start, r->problem.graph, &c->arena);
    if (is_exact) c->to_beat_us = fmin(c->to_beat_us, s->time_us);
    for (; place > 0 && is_better(s, c->tried[place - 1]); place--)
        c->tried[place] = c->tried[place - 1];
    c->tried[place] = s;
    if (!place) c->since_gain = 0;
    return rh_arena_ok(&c->arena, c->error);
}

static bool is_new(climber *c) {
    uint64_t hash = 0;
    for (int i = 0; i < c->sites.count; i++) hash = rh_hash(hash, (uint64_t)c->values[i]);
    return (*rh_index_map_at(&c->seen, hash))++ == RH_NONE && rh_sites_allow(c->sites, c->values);
}

/* Of `c->values`. The described structure comes first, and is tried whatever its bound. */
static bool try_structure(climber *c, rh_remembered_order from) {
    RH_CLEANUP(close_rewriting) rewriting r = {0};
    RH_TRY(rewrite(c, c->values, &r));
    const rh_graph *graph = r.problem.graph;
    if (!graph) return true;
    rh_schedule *start =
        is_too_large(c, graph) ? NULL : rh_recall_order(from, &r.problem, &r.arena);
    c->has_left_some |= !start;
    double bound_us = start ? rh_lower_bound_us(&r.problem, &r.arena) : 0;
    RH_TRY(rh_arena_ok(&r.arena, c->error));
    if (!start) return true;
    if (c->count && rh_meets_bound(c->to_beat_us, bound_us)) {
        c->found->structures.priced_out++;
        return true;
    }
    c->found->structures.searched++;
    structure fresh = {rh_arena_copy(&c->arena, c->values, (size_t)c->sites.count, sizeof(int)),
                       graph->op_count,
                       0,
                       bound_us,
                       .time_us = INFINITY,
                       .order = from};
    structure *kept = rh_arena_copy(&c->arena, &fresh, 1, sizeof fresh);
    if (kept) (void)RH_APPEND(&c->arena, c->tried, c->count, kept);
    return rh_arena_ok(&c->arena, c->error) && run_trial(c, c->count - 1, &r, start);
}

static bool can_gain(const climber *c, const structure *s) {
    return s->best && s->returns < MOST_RETURNS && !rh_meets_bound(c->to_beat_us, s->bound_us);
}

/* A short trial favours structures with few ops. So the favourites get longer ones, the best of
 * them most. Sets `has_returned` unless none can gain by that. */
static bool return_to_favourite(climber *c, int favourites, bool *has_returned) {
    int place = RH_NONE;
    for (int i = 0; i < c->count && i < favourites; i++)
        if (can_gain(c, c->tried[i]) &&
            (place == RH_NONE ||
             2 * c->tried[i]->returns + i < 2 * c->tried[place]->returns + place))
            place = i;
    *has_returned = place != RH_NONE;
    if (!*has_returned) return true;
    structure *s = c->tried[place];
    RH_CLEANUP(close_rewriting) rewriting r = {0};
    RH_TRY(rewrite(c, s->values, &r));
    s->returns++;
    if (!r.problem.graph) return true;
    rh_schedule *start = rh_schedule_create(r.problem.graph, &r.arena);
    RH_TRY(rh_arena_ok(&r.arena, c->error));
    rh_schedule_copy(start, s->best);
    return run_trial(c, place, &r, start);
}

static const structure *take_values(climber *c, int place) {
    memcpy(c->values, c->tried[place]->values, (size_t)c->sites.count * sizeof *c->values);
    return c->tried[place];
}

/* Sets `c->values`, and returns the structure that they come from. NULL if none are new. */
static const structure *find_new(climber *c) {
    for (int repeats = 0; repeats < MOST_REPEATS; repeats++) {
        int place = 0;
        while (place + 1 < c->count && rh_random_fraction(&c->random) < NEXT_FAVOURITE) place++;
        const structure *from = take_values(c, place);
        do rh_sites_move(c->sites, c->values, &c->random);
        while (rh_random_fraction(&c->random) < ANOTHER_MOVE);
        if (is_new(c)) return from;
    }
    while (!c->has_walked && !is_over(c)) {
        memcpy(c->values, c->turn, (size_t)c->sites.count * sizeof *c->values);
        c->has_walked = !rh_sites_next(c->sites, c->turn);
        if (is_new(c)) return c->tried[0];
    }
    return NULL;
}

static bool climb(climber *c) {
    for (int number = 0; !is_over(c); number++) {
        const structure *from = take_values(c, 0);
        if (!rh_sites_start(c->sites, number, c->values)) break;
        if (is_new(c)) RH_TRY(try_structure(c, from->order));
    }
    bool has_returned = false;
    for (int turn = 1; turn <= MOST_STRUCTURES && c->since_gain < PATIENCE && !is_over(c); turn++) {
        const structure *from = find_new(c);
        if (!from) break;
        RH_TRY(try_structure(c, from->order));
        if (turn % TRIALS_A_RETURN == 0)
            RH_TRY(return_to_favourite(c, FAVOURITES / 2, &has_returned));
    }
    for (has_returned = true; has_returned && !is_over(c);)
        RH_TRY(return_to_favourite(c, FAVOURITES, &has_returned));
    return true;
}

static bool report(const climber *c, rh_arena *arena) {
    rh_found_structures *found = c->found;
    found->is_settled = c->has_walked && !c->has_left_some;
    for (int i = 0; i < c->count; i++) {
        const structure *s = c->tried[i];
        RH_CLEANUP(close_rewriting) rewriting r = {0};
        bool is_described = !rh_sites_structure(c->sites, s->values, &r.arena).count;
        found->is_settled &= is_described || rh_meets_bound(c->to_beat_us, s->bound_us);
        if (found->count == RH_MOST_FOUND || !s->best) continue;
        RH_TRY(rewrite(c, s->values, &r));
        if (!r.problem.graph) continue;
        RH_TRY(found->schedules[found->count++] =
                   rh_adopt_schedule(s->best, r.problem.graph, arena, c->error));
    }
    return true;
}

bool rh_climb_structures(const rh_problem *problem, rh_sites sites, rh_candidate plain,
                         const rh_climb_options *options, rh_found_structures *found,
                         rh_arena *arena, rh_error *error) {
    RH_CLEANUP(close_climber)
    climber c = {problem,       sites, options, found, plain.time_us, .random = {options->seed},
                 .error = error};
    c.values = RH_NEW(&c.arena, int, sites.count);
    c.turn = RH_NEW(&c.arena, int, sites.count);
    rh_remembered_order order = rh_remember_order(plain.schedule, problem->graph, &c.arena);
    RH_TRY(rh_arena_ok(&c.arena, error));
    for (int i = 0; i < sites.count; i++) c.turn[i] = 1;
    rh_sites_clear(sites, c.values);
    is_new(&c);
    RH_TRY(try_structure(&c, order));
    if (c.count) RH_TRY(climb(&c));
    return rh_arena_ok(&c.seen.arena, error) && report(&c, arena);
}
