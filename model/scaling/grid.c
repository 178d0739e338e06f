/* Recognises the grid on which a graph's ranks lie, and finds one like it for other ranks. */
#include "base/map.h"
#include "model/scaling/scaling.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 4, OFFSETS = 81 /* three to that power */ };

void rh_grid_place(const rh_rank_grid *grid, int rank, int *place) {
    for (int axis = grid->axis_count - 1; axis >= 0; rank /= grid->sizes[axis--])
        place[axis] = rank % grid->sizes[axis];
}

bool rh_grid_offset(const rh_rank_grid *grid, int from, int to, int *offset) {
    for (int axis = grid->axis_count - 1; axis >= 0; axis--) {
        int size = grid->sizes[axis], step = to % size - from % size;
        if (grid->wraps[axis] && size > 2 && abs(step) == size - 1) step = step > 0 ? -1 : 1;
        if (abs(step) > 1) return false;
        offset[axis] = step;
        from /= size;
        to /= size;
    }
    return grid->axis_count > 0;
}

typedef void visitor(void *context, const rh_rank_grid *grid);

/* Goes through the ways to lay the ranks out on the axes from `axis` on. */
static void each_layout(rh_rank_grid grid, int axis, int ranks, int least, visitor *visit,
                        void *context) {
    if (axis == grid.axis_count - 1) {
        grid.sizes[axis] = ranks;
        if (ranks >= least) visit(context, &grid);
        return;
    }
    for (grid.sizes[axis] = ranks; grid.sizes[axis] >= least; grid.sizes[axis]--)
        if (ranks % grid.sizes[axis] == 0)
            each_layout(grid, axis + 1, ranks / grid.sizes[axis], least, visit, context);
}

typedef struct {
    const rh_rank_grid *like;
    rh_rank_grid best;
    double least;
} resizing;

static void compare_proportions(void *context, const rh_rank_grid *grid) {
    resizing *r = context;
    double distance = 0;
    for (int axis = 0; axis < grid->axis_count; axis++)
        distance += pow(log((double)grid->sizes[axis] / r->like->sizes[axis]), 2);
    if (distance < r->least - 1e-9) r->best = *grid, r->least = distance;
}

rh_rank_grid rh_grid_resized(const rh_rank_grid *grid, int ranks) {
    resizing r = {grid, *grid, INFINITY};
    if (grid->axis_count) each_layout(*grid, 0, ranks, 1, compare_proportions, &r);
    return r.best;
}

rh_rank_grid rh_grid_of_channel(const rh_channel *channel) {
    rh_rank_grid grid = {0};
    for (int axis = 0; axis < channel->grid.axis_count; axis++) {
        bool is_last = axis == channel->grid.axis_count - 1;
        if (channel->grid.sizes[axis] == 1 && (grid.axis_count || !is_last)) continue;
        grid.wraps[grid.axis_count] = channel->grid.periodic;
        grid.sizes[grid.axis_count++] = channel->grid.sizes[axis];
    }
    return grid;
}

static double team_of(const rh_op *op, int rank) {
    return rh_op_runs_on_rank(op, rank) ? rh_on_rank(op->team, rank) : -1;
}

int rh_grid_team_axes(const rh_rank_grid *grid, const rh_op *op, int ranks) {
    int first = 0, axes = 0, size = 1, place[RH_MAX_GRID_AXES], home[RH_MAX_GRID_AXES];
    while (first < ranks - 1 && team_of(op, first) < 0) first++;
    rh_grid_place(grid, first, home);
    int members = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (team_of(op, rank) != team_of(op, first)) continue;
        members++;
        rh_grid_place(grid, rank, place);
        for (int axis = 0; axis < grid->axis_count; axis++)
            axes |= (place[axis] != home[axis]) << axis;
    }
    if (members == ranks) return (1 << grid->axis_count) - 1;
    for (int axis = 0; axis < grid->axis_count; axis++)
        size *= axes >> axis & 1 ? grid->sizes[axis] : 1;
    return size == members && grid->axis_count ? axes : -1;
}

typedef struct {
    int from, to;
    int burst, in_burst; /* the last run of sends that it was in, and its messages there */
    bool is_odd;         /* in some such run */
    double bytes;
} pair;

typedef struct {
    const rh_graph *graph;
    rh_arena arena;
    pair *pairs;
    int pair_count;
    rh_rank_grid best;
    int fewest_offsets;
} survey;

/* NULL without memory. */
static pair *pair_for(survey *s, rh_index_map *pair_of, rh_message m) {
    int *known = rh_index_map_at(pair_of, (uint64_t)m.from << 32 | (uint32_t)m.to);
    if (*known != RH_NONE) return s->pairs ? &s->pairs[*known] : NULL;
    if (!RH_APPEND(&s->arena, s->pairs, s->pair_count, (pair){m.from, .to = m.to})) return NULL;
    *known = s->pair_count - 1;
    return &s->pairs[*known];
}

/* Runs of sends are parted by work that is no mere packing. */
static void list_pairs(survey *s) {
    const rh_graph *graph = s->graph;
    rh_index_map pair_of = {0};
    double work_us = 0;
    int burst = 0;
    for (int op = 0; op < graph->op_count; op++) work_us += rh_on_rank(graph->ops[op].time_us, 0);
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        burst += rh_on_rank(op->time_us, 0) > 0.05 * work_us;
        if (!rh_op_has_key(op, RH_KEY_CHANNEL) || rh_op_only_receives(op)) continue;
        int index = rh_words_find(RH_WORDS_N(graph->channels, graph->channel_count), op->subject);
        const rh_channel *channel = index < 0 ? NULL : &graph->channels[index];
        for (int i = 0; channel && !channel->grid.axis_count && i < channel->message_count; i++) {
            rh_message m = channel->messages[i];
            if (m.from == m.to) continue;
            pair *p = pair_for(s, &pair_of, m);
            if (!p) break;
            if (p->burst != burst) p->is_odd |= p->in_burst % 2, p->in_burst = 0;
            p->burst = burst;
            p->in_burst++;
            p->bytes += m.bytes;
        }
    }
    s->arena.failed |= !rh_index_map_free(&pair_of);
}

static bool teams_fit(const rh_graph *graph, const rh_rank_grid *grid) {
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (rh_op_has_call(op) && rh_grid_team_axes(grid, op, graph->ranks) < 0) return false;
    return true;
}

static void find_wraps(const survey *s, rh_rank_grid *grid) {
    for (const pair *p = s->pairs; p && p < s->pairs + s->pair_count; p++) {
        int from[RH_MAX_GRID_AXES], to[RH_MAX_GRID_AXES];
        rh_grid_place(grid, p->from, from);
        rh_grid_place(grid, p->to, to);
        for (int axis = 0; axis < grid->axis_count; axis++)
            grid->wraps[axis] |=
                grid->sizes[axis] > 2 && abs(from[axis] - to[axis]) == grid->sizes[axis] - 1;
    }
}

/* It fits if every rank that has a neighbour in some direction sends to it, or none does. On a
 * small grid all ranks are neighbours; then the corners must get less than the faces. */
static void try_grid(void *context, const rh_rank_grid *layout) {
    survey *s = context;
    rh_rank_grid grid = *layout;
    find_wraps(s, &grid);
    int missing[OFFSETS] = {0}, offset_count = 0, ranks = s->graph->ranks;
    bool is_used[OFFSETS] = {0};
    double bytes[2] = {0}, counts[2] = {0}; /* to faces, and to the rest */
    for (const pair *p = s->pairs; p && p < s->pairs + s->pair_count; p++) {
        int offset[RH_MAX_GRID_AXES], code = 0, senders = 1, moved = 0;
        if (!rh_grid_offset(&grid, p->from, p->to, offset)) return;
        for (int axis = 0; axis < grid.axis_count; axis++) {
            code = 3 * code + offset[axis] + 1;
            senders *= grid.sizes[axis] - (offset[axis] && !grid.wraps[axis]);
            moved += offset[axis] != 0;
        }
        if (!is_used[code]) missing[code] = senders, offset_count++;
        is_used[code] = true;
        missing[code]--;
        bytes[moved > 1] += p->bytes;
        counts[moved > 1]++;
    }
    for (int code = 0; code < OFFSETS; code++)
        if (missing[code]) return;
    if (ranks > 3 && s->pair_count == (double)ranks * (ranks - 1) &&
        bytes[1] * counts[0] >= 0.9 * bytes[0] * counts[1])
        return;
    if (offset_count < s->fewest_offsets && teams_fit(s->graph, &grid))
        s->best = grid, s->fewest_offsets = offset_count;
}

/* With its ends joined, each of two ranks is the other's neighbour twice. */
static void settle_short_axes(const survey *s, const rh_rank_grid *declared, rh_scaling *scaling) {
    rh_rank_grid *grid = &scaling->from;
    bool is_declared =
        declared && declared->axis_count == grid->axis_count &&
        memcmp(declared->sizes, grid->sizes, sizeof(int) * (size_t)grid->axis_count) == 0;
    for (int axis = 0; axis < grid->axis_count; axis++) {
        if (grid->sizes[axis] != 2 || !s->pair_count) continue;
        bool is_even = true;
        for (const pair *p = s->pairs; p < s->pairs + s->pair_count; p++) {
            int offset[RH_MAX_GRID_AXES];
            rh_grid_offset(grid, p->from, p->to, offset);
            is_even &= !offset[axis] || (!p->is_odd && p->in_burst % 2 == 0);
        }
        grid->wraps[axis] = is_declared ? declared->wraps[axis] : is_even;
        scaling->guesses_wraps |= !is_declared;
    }
}

bool rh_scaling_find(const rh_graph *graph, const rh_rank_grid *declared, rh_scaling *scaling,
                     rh_error *error) {
    *scaling = (rh_scaling){.from_ranks = graph->ranks};
    survey s = {graph, .fewest_offsets = INT_MAX};
    list_pairs(&s);
    for (int i = 0; !s.pair_count && i < graph->channel_count && !s.best.axis_count; i++)
        s.best = rh_grid_of_channel(&graph->channels[i]);
    bool is_found = !s.pair_count && teams_fit(graph, &s.best);
    if (!is_found && declared && declared->axis_count <= MOST_AXES)
        try_grid(&s, &(rh_rank_grid){declared->axis_count,
                                     .sizes = {declared->sizes[0], declared->sizes[1],
                                               declared->sizes[2], declared->sizes[3]}});
    for (int axes = 1; !is_found && axes <= MOST_AXES; axes++)
        each_layout((rh_rank_grid){.axis_count = axes}, 0, graph->ranks, 2, try_grid, &s);
    is_found |= s.fewest_offsets < INT_MAX;
    scaling->from = s.best;
    if (is_found) settle_short_axes(&s, declared, scaling);
    bool ok = rh_arena_ok(&s.arena, error);
    rh_arena_free(&s.arena);
    rh_scaling_aim(scaling, graph->ranks, graph->ranks);
    return ok &&
           (is_found ||
            RH_REFUSE(error,
                      "%s: cannot be continued to other ranks: its %s; trace or measure it "
                      "at that size",
                      graph->source,
                      s.pair_count ? "messages and teams are not those of a grid of neighbours"
                                   : "teams are not the rows or columns of a grid"));
}

void rh_scaling_aim(rh_scaling *scaling, int ranks, int work_ranks) {
    scaling->ranks = ranks;
    scaling->work_ranks = work_ranks;
    scaling->to = rh_grid_resized(&scaling->from, ranks);
    scaling->work = rh_grid_resized(&scaling->from, work_ranks);
}
