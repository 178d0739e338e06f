/* Continues a graph's ops and channels on a grid of another size. */
#include "base/map.h"
#include "model/graph/emulations.h"
#include "model/scaling/scaling.h"

#include <math.h>
#include <stdlib.h>

/* So little is a count or a few scalars, and no part of a field. */
static const double SCALAR_BYTES = 64;

typedef struct {
    rh_graph *graph;
    const rh_scaling *scaling;
    rh_error *error;
    rh_arena scratch;
    int *model_of;      /* by new rank */
    rh_index_map turns; /* by pair of old ranks: their messages so far */
    long message_count;
    double counts[2], bytes[2]; /* of the old messages: those that fit the grid, and strays */
    double work_factor;
    bool has_work;
} scaler;

static int model_coordinate(const rh_scaling *s, int axis, int coordinate) {
    int size = s->from.sizes[axis];
    if (s->from.wraps[axis] || !coordinate) return coordinate % size;
    if (coordinate == s->to.sizes[axis] - 1) return size - 1;
    return size > 2 ? 1 + (coordinate - 1) % (size - 2) : coordinate % size;
}

static int model_rank(const rh_scaling *s, int rank) {
    int place[RH_MAX_GRID_AXES], model = 0;
    if (!s->from.axis_count) return rank % s->from_ranks;
    rh_grid_place(&s->to, rank, place);
    for (int axis = 0; axis < s->from.axis_count; axis++)
        model = model * s->from.sizes[axis] + model_coordinate(s, axis, place[axis]);
    return model;
}

static double scaled_bytes(double bytes, double factor) {
    return bytes <= SCALAR_BYTES ? bytes : fmin(RH_MAX_BYTES, ceil(bytes * factor));
}

static rh_per_rank mapped(const scaler *s, rh_per_rank old, double factor, bool is_bytes) {
    double *each = old.each ? RH_NEW(&s->graph->arena, double, s->scaling->ranks) : NULL;
    for (int rank = 0; each && rank < s->scaling->ranks; rank++) {
        double value = old.each[s->model_of[rank]];
        each[rank] = is_bytes ? scaled_bytes(value, factor) : fmin(RH_MAX_TIME_US, value * factor);
    }
    return (rh_per_rank){
        is_bytes ? scaled_bytes(old.all, factor) : fmin(RH_MAX_TIME_US, old.all * factor), each};
}

/* What crosses a face of a rank's part, on average. */
static double surface_factor(const scaler *s, int axes) {
    return axes ? pow(s->work_factor, (axes - 1.0) / axes) : s->work_factor;
}

static bool count_messages(scaler *s, long more) {
    return (s->message_count += more) <= RH_MAX_MESSAGES ||
           RH_REFUSE(s->error, "%s: on %d ranks it has more messages than the limit of %d a step",
                     s->graph->source, s->scaling->ranks, RH_MAX_MESSAGES);
}

static bool scale_grid_channel(scaler *s, rh_channel *channel) {
    rh_rank_grid old = rh_grid_of_channel(channel), grid = rh_grid_resized(&old, s->scaling->ranks);
    for (int axis = 0, kept = 0; axis < channel->grid.axis_count; axis++)
        if (kept < old.axis_count && channel->grid.sizes[axis] == old.sizes[kept])
            channel->grid.sizes[axis] = grid.sizes[kept++];
    channel->grid.bytes = mapped(s, channel->grid.bytes, surface_factor(s, old.axis_count), true);
    channel->messages = NULL;
    channel->message_count = 0;
    RH_TRY(rh_arena_ok(&s->graph->arena, s->error));
    RH_TRY(count_messages(s, 2L * channel->grid.axis_count * s->scaling->ranks));
    return rh_channel_expand_grid(channel, s->scaling->ranks, &s->graph->arena) ||
           rh_out_of_memory(s->error);
}

typedef struct {
    int offset[RH_MAX_GRID_AXES];
    double bytes;
    int next; /* of the same sender */
} move;

/* Where two ranks are neighbours twice, their messages go to the two sides in turn. */
static bool find_move(scaler *s, rh_message m, move *found) {
    const rh_scaling *scaling = s->scaling;
    bool fits = rh_grid_offset(&scaling->from, m.from, m.to, found->offset);
    s->counts[!fits]++;
    s->bytes[!fits] += m.bytes;
    RH_TRY(fits);
    int turn = ++*rh_index_map_at(&s->turns, (uint64_t)m.from << 32 | (uint32_t)m.to);
    double factor = 1;
    for (int axis = 0; axis < scaling->from.axis_count; axis++) {
        if (!found->offset[axis]) {
            factor *= (double)scaling->work.sizes[axis] / scaling->to.sizes[axis];
        } else if (scaling->from.wraps[axis] && scaling->from.sizes[axis] == 2) {
            found->offset[axis] = turn % 2 ? 1 : -1;
            turn /= 2;
        }
    }
    found->bytes = scaled_bytes(m.bytes, factor);
    return true;
}

/* RH_NONE past an edge, and for the rank itself. */
static int neighbour(const rh_rank_grid *grid, const int *place, const int *offset) {
    int rank = 0;
    for (int axis = 0; axis < grid->axis_count; axis++) {
        int size = grid->sizes[axis], there = place[axis] + offset[axis];
        if (offset[axis] && (size == 1 || (!grid->wraps[axis] && (there < 0 || there == size))))
            return RH_NONE;
        rank = rank * size + (there + size) % size;
    }
    return rank;
}

/* An open axis of two ranks has no inside, so a rank there takes each side's messages from the old
 * rank that had that side. `flips` has the axes on which its own model is left for the other. */
static void add_messages(scaler *s, rh_channel *channel, int rank, const move *moves,
                         const int *firsts) {
    const rh_scaling *scaling = s->scaling;
    int place[RH_MAX_GRID_AXES], lacking = 0, axes = scaling->from.axis_count;
    rh_grid_place(&scaling->to, rank, place);
    for (int axis = 0; axis < axes; axis++)
        lacking |= (!scaling->from.wraps[axis] && scaling->from.sizes[axis] == 2) << axis;
    for (int flips = 0; flips <= lacking; flips++) {
        if (flips & ~lacking) continue;
        int model = 0;
        for (int axis = 0; axis < axes; axis++)
            model = model * scaling->from.sizes[axis] +
                    (model_coordinate(scaling, axis, place[axis]) ^ (flips >> axis & 1));
        for (int i = firsts[model]; i; i = moves[i - 1].next) {
            const move *m = &moves[i - 1];
            int to = neighbour(&scaling->to, place, m->offset);
            for (int axis = 0; axis < axes; axis++)
                if (flips >> axis & 1 && !m->offset[axis]) to = RH_NONE;
            if (to != RH_NONE)
                rh_channel_add(channel, (rh_message){rank, to, .bytes = m->bytes},
                               &s->graph->arena);
        }
    }
}

static bool scale_channel(scaler *s, rh_channel *channel) {
    if (channel->grid.axis_count) return scale_grid_channel(s, channel);
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    move *moves = RH_NEW(&arena, move, channel->message_count);
    int *firsts = RH_NEW(&arena, int, s->scaling->from_ranks); /* one more than the index */
    int *lasts = RH_NEW(&arena, int, s->scaling->from_ranks);
    RH_TRY(rh_arena_ok(&arena, s->error));
    for (int i = 0; i < channel->message_count; i++) {
        rh_message m = channel->messages[i];
        if (m.from == m.to || !find_move(s, m, &moves[i])) continue;
        *(lasts[m.from] ? &moves[lasts[m.from] - 1].next : &firsts[m.from]) = i + 1;
        lasts[m.from] = i + 1;
    }
    channel->messages = NULL;
    channel->message_count = 0;
    for (int rank = 0; s->scaling->from.axis_count && rank < s->scaling->ranks; rank++) {
        int before = channel->message_count;
        add_messages(s, channel, rank, moves, firsts);
        RH_TRY(count_messages(s, channel->message_count - before));
    }
    return rh_arena_ok(&s->graph->arena, s->error);
}

static double team_size(const rh_rank_grid *grid, int axes, int ranks) {
    double size = grid->axis_count ? 1 : ranks;
    for (int axis = 0; axis < grid->axis_count; axis++)
        size *= axes >> axis & 1 ? grid->sizes[axis] : 1;
    return size;
}

/* A rank's data are its work's. An all-to-all cuts them into a block for each member. */
static bool scale_collective(scaler *s, int index) {
    const rh_scaling *scaling = s->scaling;
    rh_op *op = &s->graph->ops[index];
    int axes = rh_grid_team_axes(&scaling->from, op, scaling->from_ranks);
    if (axes < 0)
        return RH_OP_REFUSE(s->graph, index, s->error,
                            "cannot be continued to other ranks: its teams are not the rows or "
                            "columns of the ranks' grid");
    double size = team_size(&scaling->to, axes, scaling->ranks), factor = 1;
    if (rh_call_may_be_uneven(op->call) && s->has_work) factor = s->work_factor;
    if ((op->call == RH_ALLTOALL || op->call == RH_REDUCE_SCATTER) && s->has_work)
        factor *= team_size(&scaling->from, axes, scaling->from_ranks) / size;
    op->bytes = mapped(s, op->bytes, factor, true);
    op->root = (int)fmin(op->root, size - 1);
    if (op->stage) {
        int choice = s->graph->ops[op->parent].kind == RH_OP_CHOICE
                         ? op->parent
                         : s->graph->ops[op->parent].parent;
        op->bytes.all =
            rh_stage_block(*op->stage, s->graph->ops[choice + 1].bytes.all, scaling->ranks);
    }
    double *team = op->team.each ? RH_NEW(&s->graph->arena, double, scaling->ranks) : NULL;
    for (int rank = 0; team && rank < scaling->ranks; rank++) {
        int place[RH_MAX_GRID_AXES];
        rh_grid_place(&scaling->to, rank, place);
        for (int axis = 0; axis < scaling->to.axis_count; axis++)
            team[rank] =
                team[rank] * scaling->to.sizes[axis] + (axes >> axis & 1 ? 0 : place[axis]);
        if (op->team.each[s->model_of[rank]] < 0) team[rank] = -1;
    }
    op->team.each = team;
    return true;
}

/* An op runs where its model did, and wherever it has a message. */
static void scale_ranks(scaler *s, rh_op *op) {
    const rh_graph *graph = s->graph;
    int ranks = s->scaling->ranks, count = 0;
    bool *on = RH_NEW(&s->graph->arena, bool, ranks);
    if (!on) return;
    for (int rank = 0; rank < ranks; rank++) on[rank] = op->on[s->model_of[rank]];
    int index = rh_op_has_key(op, RH_KEY_CHANNEL)
                    ? rh_words_find(RH_WORDS_N(graph->channels, graph->channel_count), op->subject)
                    : -1;
    for (int i = 0; index >= 0 && i < graph->channels[index].message_count; i++) {
        on[graph->channels[index].messages[i].from] |= !rh_op_only_receives(op);
        on[graph->channels[index].messages[i].to] |= !rh_op_only_sends(op);
    }
    for (int rank = 0; rank < ranks; rank++) count += on[rank];
    if (!count) op->time_us = op->bytes = (rh_per_rank){0};
    op->on = count && count < ranks ? on : NULL;
}

static bool scale_ops(scaler *s) {
    rh_graph *graph = s->graph;
    for (int index = 0; index < graph->op_count; index++) {
        rh_op *op = &graph->ops[index];
        op->time_us = mapped(s, op->time_us, s->work_factor, false);
        if (rh_op_has_call(op))
            RH_TRY(scale_collective(s, index));
        else
            op->bytes = mapped(s, op->bytes, surface_factor(s, s->scaling->from.axis_count), true);
        /* A wait takes the ranks of its op, and a group has those of its members. */
        if (rh_op_is_wait(op) || (rh_op_has_members(op) && !rh_op_has_algorithms(op)))
            op->on = NULL;
        if (op->on) scale_ranks(s, op);
        if (rh_op_is_algorithm(op)) op->on = graph->ops[op->parent].on;
        op->after_where_present |= graph->restricted_count > 0;
    }
    return rh_arena_ok(&graph->arena, s->error);
}

static bool scale(scaler *s) {
    rh_graph *graph = s->graph;
    int ranks = s->scaling->ranks;
    if ((double)ranks * graph->op_count > RH_MAX_RANKS_TIMES_ON)
        return RH_REFUSE(s->error, "%s: %d ranks times its %d ops is more than the limit of %d",
                         graph->source, ranks, graph->op_count, RH_MAX_RANKS_TIMES_ON);
    s->model_of = RH_NEW(&s->scratch, int, ranks);
    RH_TRY(rh_arena_ok(&s->scratch, s->error));
    for (int rank = 0; rank < ranks; rank++) s->model_of[rank] = model_rank(s->scaling, rank);
    for (int op = 0; op < graph->op_count; op++) s->has_work |= rh_op_has_body(&graph->ops[op]);
    for (int i = 0; i < graph->channel_count; i++) RH_TRY(scale_channel(s, &graph->channels[i]));
    RH_TRY(scale_ops(s));
    graph->ranks = ranks;
    return true;
}

bool rh_graph_scale(rh_graph *graph, const rh_scaling *scaling, double *stray_part,
                    rh_error *error) {
    scaler s = {graph, scaling, error, .work_factor = (double)scaling->work_ranks / scaling->ranks};
    bool ok = scale(&s);
    *stray_part = fmax(s.counts[1] / fmax(1, s.counts[0] + s.counts[1]),
                       s.bytes[1] / fmax(1, s.bytes[0] + s.bytes[1]));
    rh_arena_free(&s.scratch);
    return (rh_index_map_free(&s.turns) || rh_out_of_memory(error)) && ok;
}

static void format_grid(const rh_rank_grid *grid, rh_text *text) {
    for (int axis = 0; axis < grid->axis_count; axis++)
        rh_text_format(text, "%s%d", axis ? " x " : "", grid->sizes[axis]);
}

void rh_scaling_assume(const rh_scaling *scaling, rh_assumptions *assumptions, rh_arena *arena) {
    RH_CLEANUP(rh_text_free) rh_text text = {0};
    int axes = scaling->from.axis_count, wrapping = 0;
    for (int axis = 0; axis < axes; axis++) wrapping += scaling->from.wraps[axis];
    rh_text_format(&text, "it is scaled from %d to %d ranks, with the same work %s",
                   scaling->from_ranks, scaling->ranks,
                   scaling->work_ranks == scaling->ranks ? "a rank" : "in all, evenly divided");
    if (axes) {
        rh_text_format(&text, ": %s %s of ",
                       !wrapping          ? "an open"
                       : wrapping == axes ? "a periodic"
                                          : "a partly periodic",
                       axes == 1 ? "line" : "grid");
        format_grid(&scaling->from, &text);
        rh_text_format(&text, " becomes one of ");
        format_grid(&scaling->to, &text);
    }
    arena->failed |= text.failed;
    rh_assume(assumptions, arena, "%s", rh_text_string(&text));
    if (scaling->guesses_wraps)
        rh_assume(assumptions, arena,
                  "two ranks along an axis show neither its inside nor whether its "
                  "ends are joined, and an axis with one does not show at all; "
                  "three on each axis show all that");
}

typedef struct {
    int ranks;
    bool is_strong;
    rh_scaling scaling;
} file_scaling;

static bool scale_file(rh_graph *graph, void *context, rh_error *error) {
    file_scaling *wanted = context;
    double stray_part = 0;
    RH_TRY(rh_scaling_find(graph, NULL, &wanted->scaling, error));
    if (graph->ranks == 1 && graph->channel_count && !wanted->scaling.from.axis_count)
        return RH_REFUSE(error, "%s: has one rank, and so shows no neighbours to continue",
                         graph->source);
    rh_scaling_aim(&wanted->scaling, wanted->ranks,
                   wanted->is_strong ? graph->ranks : wanted->ranks);
    return rh_graph_scale(graph, &wanted->scaling, &stray_part, error);
}

rh_graph *rh_graph_read_scaled(const char *path, int ranks, bool is_strong, rh_error *error) {
    file_scaling wanted = {ranks, .is_strong = is_strong};
    rh_graph *graph = rh_graph_read_changed(path, scale_file, &wanted, error);
    if (!graph) return NULL;
    rh_assumptions said = {0};
    rh_scaling_assume(&wanted.scaling, &said, &graph->arena);
    const char *own = graph->findings.warning;
    if (!graph->arena.failed)
        graph->findings =
            (rh_findings){.warning = rh_arena_format(&graph->arena, "%s%s%s%s%s", said.sentences[0],
                                                     said.count > 1 ? "; " : "",
                                                     said.count > 1 ? said.sentences[1] : "",
                                                     own ? "; " : "", own ? own : "")};
    graph->origin = (rh_origin){0};
    if (rh_arena_ok(&graph->arena, error)) return graph;
    rh_graph_free(graph);
    return NULL;
}
