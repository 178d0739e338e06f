/* Tests conditions on schedules, and puts them into words. */
#include "search/rules/tree.h"

#include <string.h>

static const struct {
    const char *name, *word; /* in rules.json; what tells it from its opposite in a sentence */
    rh_condition_kind opposite;
    int shift; /* of `other`, in the opposite */
} KINDS[] = {
    [RH_IS_BEFORE] = {"before", "before", RH_IS_BEFORE, 0},
    [RH_IS_ON_ONE_STREAM] = {"same_stream", "one stream", RH_IS_ON_TWO_STREAMS, 0},
    [RH_IS_ON_TWO_STREAMS] = {"different_streams", "different streams", RH_IS_ON_ONE_STREAM, 0},
    [RH_IS_CHOSEN] = {"chosen", "choose", RH_IS_AVOIDED, 0},
    [RH_IS_AVOIDED] = {"avoided", "avoid", RH_IS_CHOSEN, 0},
    [RH_HAS_HIGH_PRIORITY] = {"high_priority", "high", RH_HAS_NORMAL_PRIORITY, 0},
    [RH_HAS_NORMAL_PRIORITY] = {"normal_priority", "normal", RH_HAS_HIGH_PRIORITY, 0},
    [RH_USES_CUDA_GRAPHS] = {"cuda_graph", "as CUDA Graphs", RH_AVOIDS_CUDA_GRAPHS, 0},
    [RH_AVOIDS_CUDA_GRAPHS] = {"no_cuda_graph", "one by one, without CUDA Graphs",
                               RH_USES_CUDA_GRAPHS, 0},
    [RH_IS_CUT_AT_LEAST] = {"pieces_at_least", "least", RH_IS_CUT_AT_MOST, -1},
    [RH_IS_CUT_AT_MOST] = {"pieces_at_most", "most", RH_IS_CUT_AT_LEAST, 1}};

static const struct {
    const char *name;
    rh_condition_scope opposite;
} SCOPES[] = {[RH_EVERY_PART] = {"every", RH_SOME_PART},
              [RH_SOME_PART] = {"some", RH_EVERY_PART},
              [RH_PARTS_IN_TURN] = {"in_turn", RH_PART_OUT_OF_TURN},
              [RH_PART_OUT_OF_TURN] = {"out_of_turn", RH_PARTS_IN_TURN}};

/* Whether it holds for every pair of the ops, or else for some. */
static bool holds_for(rh_condition condition, rh_extent a, rh_extent b) {
    rh_condition_kind kind = condition.kind;
    bool is_every = condition.scope != RH_SOME_PART;
    rh_stream_set all = a.streams | b.streams;
    bool has_one_stream = !(all & (all - 1)), shares_one = a.streams & b.streams;
    switch (kind) {
    case RH_IS_BEFORE: return is_every ? a.last < b.first : a.first < b.last;
    case RH_HAS_HIGH_PRIORITY: return !a.has_normal_priority || (!is_every && a.has_high_priority);
    case RH_HAS_NORMAL_PRIORITY:
        return !a.has_high_priority || (!is_every && a.has_normal_priority);
    case RH_IS_CUT_AT_LEAST: return (is_every ? a.least_pieces : a.most_pieces) >= condition.other;
    case RH_IS_CUT_AT_MOST: return (is_every ? a.most_pieces : a.least_pieces) <= condition.other;
    default: break;
    }
    if (!a.streams || !b.streams) return true;
    if (kind == RH_IS_ON_ONE_STREAM) return is_every ? has_one_stream : shares_one;
    return is_every ? !shares_one : !has_one_stream;
}

static bool take_turns(const rh_op_placement *placements, int op, int other) {
    for (; (other = placements[other].next_part) != RH_NONE; op = placements[op].next_part)
        if (placements[op].place > placements[other].place) return false;
    return true;
}

bool rh_condition_holds(rh_condition condition, const rh_op_placement *placements) {
    const rh_op_placement *own = &placements[condition.op], *other = own;
    if (condition.kind == RH_USES_CUDA_GRAPHS) return own->capture != RH_WITHOUT_GRAPHS;
    if (condition.kind == RH_AVOIDS_CUDA_GRAPHS) return own->capture != RH_WITH_GRAPHS;
    if (own->place == RH_NONE) return condition.kind != RH_IS_CHOSEN;
    if (condition.kind == RH_IS_CHOSEN) return true;
    if (condition.kind == RH_IS_AVOIDED) return false;
    if (rh_condition_names_two_ops(condition)) other = &placements[condition.other];
    if (other->place == RH_NONE) return true;
    if (condition.scope >= RH_PARTS_IN_TURN)
        return take_turns(placements, condition.op, condition.other) ==
               (condition.scope == RH_PARTS_IN_TURN);
    if (condition.scope == RH_OP_ALONE)
        return holds_for(condition, rh_extent_of(own), rh_extent_of(other));
    return holds_for(condition, own->parts, other->parts);
}

/* The alternative that is in the step whenever this one is not, or RH_NONE. */
static int only_rival(const rh_graph *graph, int alternative) {
    const rh_op *ops = graph->ops;
    int choice = ops[alternative].parent;
    for (int outer = ops[choice].parent; outer != RH_NONE; outer = ops[outer].parent)
        if (rh_op_picks_one(&ops[outer])) return RH_NONE;
    int second = ops[choice + 1].end;
    if (second == ops[choice].end || ops[second].end != ops[choice].end) return RH_NONE;
    return alternative == second ? choice + 1 : second;
}

rh_condition rh_condition_opposite(rh_condition condition, const rh_graph *graph) {
    rh_condition_kind kind = condition.kind;
    rh_condition_scope scope = SCOPES[condition.scope].opposite;
    if (scope >= RH_PARTS_IN_TURN)
        return (rh_condition){kind, condition.op, condition.other, scope};
    if (kind == RH_IS_BEFORE) return (rh_condition){kind, condition.other, condition.op, scope};
    int rival = kind == RH_IS_CHOSEN ? only_rival(graph, condition.op) : RH_NONE;
    if (rival != RH_NONE) return (rh_condition){RH_IS_CHOSEN, .op = rival};
    return (rh_condition){KINDS[kind].opposite, condition.op, condition.other + KINDS[kind].shift,
                          scope};
}

static const char *verb(const rh_op *op) {
    if (rh_op_picks_one(op)) return verb(op + 1);
    if (rh_op_is_wait(op)) return "wait for";
    if (rh_op_has_messages(op) && !rh_op_is_nccl(op)) return op->has_wait ? "post" : "call";
    return rh_op_is_on_stream(op) ? "launch" : "run";
}

/* All the parts of an op go by one name, with a star for their numbers. */
static void add_name(rh_condition condition, const rh_graph *graph, int index, rh_text *text) {
    const rh_op *op = &graph->ops[index], *served = rh_served_op(graph, index);
    if (condition.scope == RH_OP_ALONE || !rh_op_is_cut(served))
        rh_text_format(text, "%s", op->name);
    else
        rh_text_format(text, "%s#*%s", graph->ops[served->parent].name,
                       op->name + strlen(served->name));
}

/* Adds "VERB OP WORD OTHER", or without a second op "VERB OP". */
static void add_phrase(rh_condition condition, const rh_graph *graph, const char *verb_word,
                       const char *word, rh_text *text) {
    const int ops[] = {condition.op, condition.other};
    for (int i = 0; i <= rh_condition_names_two_ops(condition); i++) {
        rh_text_format(text, i ? " %s " : "%s ", i ? word : verb_word);
        if (condition.scope != RH_OP_ALONE && rh_part_count(graph, ops[i]) > 1)
            rh_text_format(text, "%s ", SCOPES[condition.scope].name);
        add_name(condition, graph, ops[i], text);
        if (condition.op == condition.other) return;
    }
}

static void describe_turns(rh_condition condition, const rh_graph *graph, rh_text *text) {
    bool is_kept = condition.scope == RH_PARTS_IN_TURN;
    rh_text_format(text, "%s %s ", verb(&graph->ops[condition.op]), is_kept ? "each" : "some");
    add_name(condition, graph, condition.op, text);
    rh_text_format(text, " %s the next ", is_kept ? "before" : "after");
    add_name(condition, graph, condition.other, text);
}

static void describe_order(rh_condition condition, const rh_graph *graph, rh_text *text) {
    const rh_op *op = &graph->ops[condition.op], *other = &graph->ops[condition.other];
    rh_condition turned = {condition.kind, condition.other, condition.op, condition.scope};
    if (condition.scope >= RH_PARTS_IN_TURN)
        describe_turns(condition, graph, text);
    else if (rh_op_is_wait(other) && !rh_op_is_wait(op))
        add_phrase(turned, graph, verb(other), "after", text);
    else
        add_phrase(condition, graph, verb(op), "before", text);
}

static void describe_streams(rh_condition condition, const rh_graph *graph, rh_text *text) {
    bool is_apart = condition.kind == RH_IS_ON_TWO_STREAMS;
    if (is_apart && condition.scope == RH_EVERY_PART) {
        add_phrase(condition, graph, "keep", "off the streams of", text);
    } else if (is_apart && condition.op == condition.other) {
        rh_text_format(text, "spread ");
        add_name(condition, graph, condition.op, text);
        rh_text_format(text, " over several streams");
    } else {
        add_phrase(condition, graph, "put", "and", text);
        rh_text_format(text, " on %s", KINDS[condition.kind].word);
    }
}

void rh_condition_describe(rh_condition condition, const rh_graph *graph, rh_text *text) {
    rh_condition_kind kind = condition.kind;
    const rh_op *op = &graph->ops[condition.op];
    const char *word = KINDS[kind].word;
    if (kind == RH_IS_BEFORE) {
        describe_order(condition, graph, text);
    } else if (kind <= RH_IS_ON_TWO_STREAMS) {
        describe_streams(condition, graph, text);
    } else if (kind <= RH_IS_AVOIDED) {
        rh_text_format(text, "%s %s for %s", word, op->name, graph->ops[op->parent].name);
    } else if (kind <= RH_HAS_NORMAL_PRIORITY) {
        add_phrase(condition, graph, "put", NULL, text);
        rh_text_format(text, " on a %s-priority stream", word);
    } else if (rh_condition_names_no_op(condition)) {
        rh_text_format(text, "launch the capturable ops %s", word);
    } else if (condition.other == 1) {
        add_phrase(condition, graph, "run", NULL, text);
        rh_text_format(text, " in one piece, without polls");
    } else {
        add_phrase(condition, graph, "cut", NULL, text);
        rh_text_format(text, " into at %s %d pieces with polls between", word, condition.other);
    }
}

static void write_name(rh_condition condition, const rh_graph *graph, int op, rh_writer *writer,
                       const char *key) {
    rh_text name = {0};
    add_name(condition, graph, op, &name);
    rh_write_string(writer, key, rh_text_string(&name));
    writer->text.failed |= name.failed;
    rh_text_free(&name);
}

void rh_condition_write(rh_condition condition, const rh_graph *graph, rh_writer *writer) {
    rh_write_string(writer, "kind", KINDS[condition.kind].name);
    if (rh_condition_names_no_op(condition)) return;
    write_name(condition, graph, condition.op, writer, "op");
    if (condition.kind >= RH_IS_CUT_AT_LEAST)
        rh_write_number(writer, "pieces", condition.other);
    else if (rh_condition_names_two_ops(condition))
        write_name(condition, graph, condition.other, writer, "other");
    if (condition.scope != RH_OP_ALONE)
        rh_write_string(writer, "parts", SCOPES[condition.scope].name);
}
