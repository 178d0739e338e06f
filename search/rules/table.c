/* Describes each schedule of a training set by its choices, order, streams, priorities, CUDA Graphs
 * and cuts. */
#include "search/rules/tree.h"

enum {
    MOST_ORDERED_OPS = 96, /* of a larger graph, only the weightiest are compared in pairs */
    MOST_NAMED_PARTS = 4   /* of more, one tells too little to stand out from chance */
};

typedef struct {
    const rh_graph *graph;
    const rh_observation *observations;
    int count;
    rh_condition_table *table;
    rh_arena *arena;
} builder;

/* Adds the condition and its opposite, if each is broken somewhere. */
static void add_pair(builder *b, rh_condition condition) {
    rh_condition pair[] = {condition, rh_condition_opposite(condition, b->graph)};
    for (int side = 0; side < 2; side++) {
        int i = 0;
        while (i < b->count && rh_condition_holds(pair[side], b->observations[i].placements)) i++;
        if (i == b->count) return;
    }
    for (int side = 0; side < 2 && !b->arena->failed; side++)
        (void)RH_APPEND(b->arena, b->table->conditions, b->table->row_count, pair[side]);
}

static bool is_group(const rh_op *op) { return rh_op_has_members(op) && !rh_op_picks_one(op); }

/* A choice among single ops has a place and a stream as they do, whichever is chosen. */
static bool is_single(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    for (int member = index + 1; rh_op_picks_one(op) && member < op->end; member++)
        if (is_group(&graph->ops[member])) return false;
    return !is_group(op);
}

static double weight_us(const rh_machine *machine, const rh_op *op) {
    if (rh_op_picks_one(op)) return weight_us(machine, op + 1);
    if (rh_op_is_wait(op) || rh_op_has_messages(op)) return RH_MAX_TIME_US;
    int rank = 0;
    while (!rh_op_runs_on_rank(op, rank)) rank++;
    return rh_machine_host_us(machine, op, rank) + rh_machine_stream_us(machine, op, rank);
}

static bool is_one_of_many(const rh_graph *graph, int op) {
    return rh_part_count(graph, op) > MOST_NAMED_PARTS;
}

/* Leaves the weightiest in file order, and returns their number. */
static int pick_ops(const rh_graph *graph, const rh_machine *machine, int *picked) {
    int count = 0;
    for (int op = 0; op < graph->op_count; op++) {
        if (!is_single(graph, op) || (is_one_of_many(graph, op) && rh_part_index(graph, op)))
            continue;
        picked[count++] = op;
        if (count <= MOST_ORDERED_OPS) continue;
        int lightest = 0;
        for (int i = 1; i < count; i++)
            if (weight_us(machine, &graph->ops[picked[i]]) <=
                weight_us(machine, &graph->ops[picked[lightest]]))
                lightest = i;
        for (count--; lightest < count; lightest++) picked[lightest] = picked[lightest + 1];
    }
    return count;
}

/* Whether some rank runs both, whatever is chosen. Otherwise neither comes before the other. */
static bool always_meet(const rh_graph *graph, int op, int other) {
    const rh_op *ops = graph->ops;
    if (!graph->restricted_count) return true;
    if (!rh_op_has_members(&ops[op]))
        return rh_op_has_members(&ops[other]) ? always_meet(graph, other, op)
                                              : rh_ops_share_a_rank(graph, &ops[op], &ops[other]);
    for (int member = op + 1; member < ops[op].end; member = ops[member].end)
        if (!always_meet(graph, member, other)) return false;
    return true;
}

/* Conditions on all the parts of the ops that rewrites have cut. */
static void add_conditions_on_parts(builder *b, const int *picked, int count) {
    const rh_graph *graph = b->graph;
    for (int i = 0; i < count; i++) {
        int op = picked[i];
        if (rh_part_index(graph, op) || rh_part_count(graph, op) == 1) continue;
        add_pair(b, (rh_condition){RH_HAS_HIGH_PRIORITY, op, 0, RH_EVERY_PART});
        add_pair(b, (rh_condition){RH_HAS_NORMAL_PRIORITY, op, 0, RH_EVERY_PART});
        add_pair(b, (rh_condition){RH_IS_ON_ONE_STREAM, op, op, RH_EVERY_PART});
        for (int j = 0; j < count; j++) {
            int other = picked[j];
            if (rh_part_index(graph, other) || !always_meet(graph, op, other)) continue;
            if (rh_part_count(graph, other) == rh_part_count(graph, op))
                add_pair(b, (rh_condition){RH_IS_BEFORE, op, other, RH_PARTS_IN_TURN});
            if (j <= i && rh_part_count(graph, other) > 1) continue;
            add_pair(b, (rh_condition){RH_IS_ON_TWO_STREAMS, op, other, RH_EVERY_PART});
            add_pair(b, (rh_condition){RH_IS_ON_ONE_STREAM, op, other, RH_EVERY_PART});
            add_pair(b, (rh_condition){RH_IS_BEFORE, op, other, RH_EVERY_PART});
            add_pair(b, (rh_condition){RH_IS_BEFORE, other, op, RH_EVERY_PART});
        }
    }
}

static void add_cuts(builder *b, int op) {
    bool is_first_part = rh_part_count(b->graph, op) > 1 && !rh_part_index(b->graph, op);
    for (int pieces = 2; pieces <= b->graph->ops[op].pieces; pieces += 1 + pieces / 8) {
        if (is_first_part) {
            add_pair(b, (rh_condition){RH_IS_CUT_AT_LEAST, op, pieces, RH_EVERY_PART});
            add_pair(b, (rh_condition){RH_IS_CUT_AT_MOST, op, pieces - 1, RH_EVERY_PART});
        }
        if (!is_one_of_many(b->graph, op))
            add_pair(b, (rh_condition){RH_IS_CUT_AT_LEAST, op, pieces, RH_OP_ALONE});
    }
}

/* Of conditions that tell the same, the tree and the rules take the first. */
static void add_conditions(builder *b, const rh_machine *machine) {
    const rh_op *ops = b->graph->ops;
    for (int op = 0; op < b->graph->declared_count; op++) {
        if (!rh_is_alternative(b->graph, op)) continue;
        rh_condition chosen = {RH_IS_CHOSEN, .op = op};
        if (rh_condition_opposite(chosen, b->graph).op >= op) add_pair(b, chosen);
    }
    add_pair(b, (rh_condition){RH_USES_CUDA_GRAPHS, .op = 0});
    int picked[MOST_ORDERED_OPS + 1];
    int count = pick_ops(b->graph, machine, picked);
    add_conditions_on_parts(b, picked, count);
    int named = 0;
    for (int i = 0; i < count; i++)
        if (!is_one_of_many(b->graph, picked[i])) picked[named++] = picked[i];
    count = named;
    for (int i = 0; i < count; i++)
        add_pair(b, (rh_condition){RH_HAS_HIGH_PRIORITY, .op = picked[i]});
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++) {
            if (!always_meet(b->graph, picked[i], picked[j])) continue;
            add_pair(b, (rh_condition){RH_IS_ON_ONE_STREAM, picked[i], picked[j], RH_OP_ALONE});
            if (picked[j] >= ops[picked[i]].end || !rh_op_has_members(&ops[picked[i]]))
                add_pair(b, (rh_condition){RH_IS_BEFORE, picked[i], picked[j], RH_OP_ALONE});
        }
    for (int op = 0; op < b->graph->declared_count; op++) add_cuts(b, op);
}

static void set_bit(uint64_t *words, int index, bool value) {
    words[index / 64] |= (uint64_t)value << index % 64;
}

rh_condition_table *rh_condition_table_create(const rh_problem *problem,
                                              const rh_observation *observations, int count,
                                              const rh_classes *classes, rh_arena *arena) {
    rh_condition_table *table = RH_NEW(arena, rh_condition_table, 1);
    if (!table) return NULL;
    builder b = {problem->graph, observations, count, table, arena};
    add_conditions(&b, problem->machine);
    table->word_count = (count + 63) / 64;
    table->class_count = classes->count;
    table->words = RH_NEW(arena, uint64_t, table->row_count * table->word_count);
    if (arena->failed) return NULL;
    for (int i = 0; i < count; i++) {
        set_bit(table->all.words, i, true);
        set_bit(table->members[rh_class_of(classes, observations[i].time_us)].words, i, true);
        for (int row = 0; row < table->row_count; row++)
            set_bit(table->words + (ptrdiff_t)row * table->word_count, i,
                    rh_condition_holds(table->conditions[row], observations[i].placements));
    }
    return table;
}

int rh_count_observations(const rh_condition_table *table, const rh_observation_set *subset,
                          const uint64_t *words) {
    int count = 0;
    for (int i = 0; i < table->word_count; i++)
        count += __builtin_popcountll(subset->words[i] & words[i]);
    return count;
}

rh_observation_set rh_select_observations(const rh_condition_table *table,
                                          const rh_observation_set *subset, const uint64_t *words,
                                          bool inside) {
    rh_observation_set selected = {{0}};
    for (int i = 0; i < table->word_count; i++)
        selected.words[i] = subset->words[i] & (inside ? words[i] : ~words[i]);
    return selected;
}
