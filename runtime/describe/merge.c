/* Merges descriptions by the names of their ops, and orders the result. */
#include "runtime/describe/merge.h"

#include "base/random.h"
#include "runtime/describe/describe.h"

#include <string.h>

/* From an op to another, in some descriptions. */
typedef struct {
    int to;
    int count, last; /* how many have it, and the last of them */
} relation;

typedef struct {
    relation *items;
    int count;
} relations;

enum { AFTER, AFTER_PREVIOUS, FOLLOWS /* in a description, within one group */, RELATION_KINDS };

typedef struct rh_merged_op {
    const char *name, *subject;
    int traits[RH_TRAIT_COUNT];
    int parent;
    rh_op_list descriptions; /* those that have it, ascending */
    relations related[RELATION_KINDS];
    int last_member; /* so far in the description that is being read */

    /* While it is applied. */
    int own;   /* its number in the step's own description, or RH_NONE */
    int index; /* in the merged graph, or RH_NONE until it is added */
    bool is_begun;
    int earlier_done; /* of the ops that it follows */
    int waiting;      /* the op that follows it, and for whose sake it was begun */
} merged_op;

void rh_merger_free(rh_merger *merger) {
    rh_index_map_free(&merger->by_hash);
    rh_index_map_free(&merger->by_name);
    rh_arena_free(&merger->arena);
}

static bool has_memory(const rh_merger *m) {
    return rh_arena_ok(&m->arena, m->error) && rh_arena_ok(&m->by_name.arena, m->error) &&
           rh_arena_ok(&m->by_hash.arena, m->error);
}

static int *place_of_name(rh_merger *m, const char *name) {
    for (uint64_t key = rh_hash_string(0, name);; key++) {
        int *place = rh_index_map_at(&m->by_name, key);
        if (*place == RH_NONE || strcmp(m->ops[*place].name, name) == 0) return place;
    }
}

int rh_merger_find(rh_merger *merger, const char *name) { return *place_of_name(merger, name); }

/* Of the description that is being read. */
static int reading(const rh_merger *m) { return m->description_count - 1; }

static bool is_being_read(const rh_merger *m, const merged_op *op) {
    return op->descriptions.count &&
           op->descriptions.items[op->descriptions.count - 1] == reading(m);
}

#define REFUSE_OP(m, op, ...)            \
    (RH_REFUSE((m)->error, __VA_ARGS__), \
     rh_error_locate((m)->error, "%s: op \"%s\"", (m)->name, (op)->name), rh_false())

static bool merge_head(rh_merger *m, rh_description_head head, int rank) {
    if (!rank) m->head = head;
    const char *call = head.runs_ahead != m->head.runs_ahead   ? "rh_step_run_ahead"
                       : head.cuda_graph != m->head.cuda_graph ? "rh_step_baseline_cuda_graph"
                                                               : NULL;
    if (call)
        return RH_REFUSE(m->error, "%s: only one of ranks 0 and %d calls %s(); all must, or none",
                         m->name, rank, call);
    for (int high = 0; high < 2; high++) m->head.by_priority[high] |= head.by_priority[high];
    rh_stream_set both = m->head.by_priority[false] & m->head.by_priority[true];
    return !both ||
           RH_REFUSE(m->error, "%s: stream %d has another priority on rank %d than on a lower rank",
                     m->name, __builtin_ctz(both), rank);
}

static const char *find_difference(const merged_op *op, const rh_described_op *other, int parent) {
    for (int trait = 0; trait < RH_TRAIT_COUNT; trait++)
        if (op->traits[trait] != other->traits[trait]) return rh_trait_name(trait);
    if (op->parent != parent) return "the group or choice around it";
    if (strcmp(op->subject, other->subject) == 0) return NULL;
    if (rh_op_kinds[op->traits[RH_TRAIT_KIND]].takes & RH_KEY_FUSE) return "rh_step_fuse()";
    return rh_op_kinds[op->traits[RH_TRAIT_KIND]].waits ? "the op that it waits for" : "channel";
}

static bool add_op(rh_merger *m, const rh_described_op *described, int parent, int *place) {
    merged_op op = {rh_arena_string(&m->arena, described->name),
                    rh_arena_string(&m->arena, described->subject), .parent = parent};
    memcpy(op.traits, described->traits, sizeof op.traits);
    if (m->op_count == RH_MAX_OPS)
        return RH_REFUSE(m->error, "%s: the ranks together have more ops than the limit of %d",
                         m->name, RH_MAX_OPS);
    RH_TRY(has_memory(m));
    if (RH_APPEND(&m->arena, m->ops, m->op_count, op)) *place = m->op_count - 1;
    return has_memory(m);
}

static void relate(rh_merger *m, relations *list, int to) {
    relation *found = list->items;
    int i = list->count - 1;
    while (i >= 0 && found[i].to != to) i--;
    if (i < 0) {
        (void)RH_APPEND(&m->arena, list->items, list->count, (relation){to, 1, reading(m)});
        return;
    }
    found[i].count += found[i].last != reading(m);
    found[i].last = reading(m);
}

static bool merge_op(rh_merger *m, const rh_described_op *described, int *last_outermost) {
    int rank = m->first_ranks[reading(m)];
    int parent = *described->group ? rh_merger_find(m, described->group) : RH_NONE;
    int *place = place_of_name(m, described->name);
    if (*place == RH_NONE) RH_TRY(add_op(m, described, parent, place));
    merged_op *op = &m->ops[*place];
    if (is_being_read(m, op))
        return REFUSE_OP(m, op, "the name \"%s\" is used twice on rank %d", op->name, rank);
    const char *difference = find_difference(op, described, parent);
    if (difference)
        return REFUSE_OP(m, op,
                         "ranks %d and %d differ in %s; ops of one name are one op, so describe "
                         "them alike or name them differently",
                         m->first_ranks[op->descriptions.items[0]], rank, difference);
    (void)RH_APPEND(&m->arena, op->descriptions.items, op->descriptions.count, reading(m));
    op->last_member = RH_NONE;
    int *last = parent == RH_NONE ? last_outermost : &m->ops[parent].last_member;
    if (*last != RH_NONE) relate(m, &op->related[FOLLOWS], *last);
    *last = *place;
    return has_memory(m);
}

/* A name that only other ranks have may be misspelt on this one, which would lose a dependence. */
static int find_own(rh_merger *m, const merged_op *op, const char *key, const char *name) {
    int named = rh_merger_find(m, name), count = 0;
    if (named != RH_NONE && is_being_read(m, &m->ops[named])) return named;
    REFUSE_OP(m, op, "\"%s\" names \"%.200s\", which is no op on rank %d", key, name,
              m->first_ranks[reading(m)]);
    const char **names = RH_NEW(&m->arena, const char *, m->op_count);
    for (int i = 0; names && i < m->op_count; i++)
        if (is_being_read(m, &m->ops[i])) names[count++] = m->ops[i].name;
    rh_words_suggest(RH_WORDS_N(names, count), name, m->error);
    return RH_NONE;
}

static bool merge_dependences(rh_merger *m, const rh_described_op *described) {
    merged_op *op = &m->ops[rh_merger_find(m, described->name)];
    const char *name = described->names;
    if (rh_op_kinds[op->traits[RH_TRAIT_KIND]].waits)
        RH_TRY(find_own(m, op, "for", op->subject) != RH_NONE);
    for (int kind = AFTER; kind <= AFTER_PREVIOUS; kind++)
        for (int i = 0; i < described->name_counts[kind]; i++, name += strlen(name) + 1) {
            int named = find_own(m, op, kind == AFTER ? "after" : "after_previous", name);
            RH_TRY(named != RH_NONE);
            relate(m, &op->related[kind], named);
        }
    return has_memory(m);
}

bool rh_merger_add(rh_merger *merger, int rank, uint64_t hash, const char *bytes) {
    rh_merger *m = merger;
    if (!rank) {
        m->description_of = RH_NEW(&m->arena, int, m->ranks);
        m->first_ranks = RH_NEW(&m->arena, int, m->ranks);
    }
    int *description = rh_index_map_at(&m->by_hash, hash);
    RH_TRY(has_memory(m));
    bool is_new = *description == RH_NONE;
    if (is_new) m->first_ranks[ *description = m->description_count++] = rank;
    m->description_of[rank] = *description;
    if (!is_new) return true;
    rh_description_head head = rh_description_read_head(&bytes);
    RH_TRY(merge_head(m, head, rank));
    const char *again = bytes;
    for (int i = 0, last = RH_NONE; i < head.op_count; i++) {
        rh_described_op op = rh_description_read_op(&bytes);
        RH_TRY(merge_op(m, &op, &last));
    }
    for (int i = 0; i < head.op_count; i++) {
        rh_described_op op = rh_description_read_op(&again);
        RH_TRY(merge_dependences(m, &op));
    }
    return true;
}

/* Otherwise the rank would do nothing where the others take that alternative. */
static bool check_is_offered_everywhere(const rh_merger *m, const merged_op *op) {
    if (op->parent == RH_NONE) return true;
    const merged_op *choice = &m->ops[op->parent];
    if (!rh_op_kinds[choice->traits[RH_TRAIT_KIND]].picks_one) return true;
    for (int i = 0; i < choice->descriptions.count; i++)
        if (i == op->descriptions.count ||
            op->descriptions.items[i] != choice->descriptions.items[i])
            return REFUSE_OP(m, choice,
                             "has the alternative \"%s\" on rank %d, but not on rank %d; name all "
                             "alternatives on each rank that has the choice, if need be as empty "
                             "groups",
                             op->name, m->first_ranks[op->descriptions.items[0]],
                             m->first_ranks[choice->descriptions.items[i]]);
    return true;
}

typedef struct {
    rh_merger *merger;
    rh_step *step;
    const rh_op *own_ops;
    const rh_body *own_bodies;
    bool *has_it, *on; /* by description, and by rank */
} applier;

static bool set_ranks(const applier *a, const merged_op *op) {
    const rh_merger *m = a->merger;
    int around =
        op->parent == RH_NONE ? m->description_count : m->ops[op->parent].descriptions.count;
    if (op->descriptions.count == around) return true;
    memset(a->has_it, false, (size_t)m->description_count);
    RH_EACH (description, op->descriptions) a->has_it[*description] = true;
    for (int rank = 0; rank < m->ranks; rank++) a->on[rank] = a->has_it[m->description_of[rank]];
    return rh_graph_set_ranks(a->step->graph, op->index, a->on, m->error) ||
           rh_graph_locate(a->step->graph, op->index, m->error);
}

static bool add_to_step(const applier *a, merged_op *merged) {
    const rh_merger *m = a->merger;
    rh_graph *graph = a->step->graph;
    int parent = merged->parent == RH_NONE ? RH_NONE : m->ops[merged->parent].index;
    bool is_own = merged->own != RH_NONE;
    rh_op op = is_own ? a->own_ops[merged->own] : rh_op_of_traits(merged->traits);
    op.name = merged->name;
    *(rh_op_has_call(&op) ? &op.fuse : &op.subject) =
        *merged->subject ? rh_arena_string(&graph->arena, merged->subject) : NULL;
    op.on = parent == RH_NONE ? NULL : graph->ops[parent].on;
    op.after = op.after_previous = NULL;
    op.after_count = op.after_previous_count = 0;
    RH_TRY(
        rh_step_add_like(a->step, &op, is_own ? a->own_bodies[merged->own] : (rh_body){0}, parent));
    merged->index = a->step->latest;
    RH_TRY(set_ranks(a, merged));
    for (int kind = AFTER; kind <= AFTER_PREVIOUS; kind++)
        for (int i = 0; i < merged->related[kind].count; i++)
            RH_TRY((kind == AFTER ? rh_graph_add_after : rh_graph_add_after_previous)(
                graph, merged->index, m->ops[merged->related[kind].items[i].to].name, m->error));
    return !rh_op_has_algorithms(&op) || rh_step_add_algorithms(a->step);
}

static bool add_members(const applier *a, int parent);

/* First adds all that some rank describes before it, depth first. */
static bool add_in_order(const applier *a, int number) {
    const rh_merger *m = a->merger;
    for (m->ops[number].waiting = RH_NONE; number != RH_NONE;) {
        merged_op *op = &m->ops[number];
        op->is_begun = true;
        if (op->earlier_done == op->related[FOLLOWS].count) {
            RH_TRY(check_is_offered_everywhere(m, op) && add_to_step(a, op));
            if (rh_op_has_members(&a->step->graph->ops[op->index])) RH_TRY(add_members(a, number));
            number = op->waiting;
            continue;
        }
        relation follows = op->related[FOLLOWS].items[op->earlier_done++];
        merged_op *earlier = &m->ops[follows.to];
        if (earlier->index != RH_NONE) continue;
        if (earlier->is_begun)
            return REFUSE_OP(
                m, op,
                "rank %d describes it after \"%s\", but other ranks put them the other "
                "way round; ops of one name are one op, so describe them in one order "
                "or name them differently",
                m->first_ranks[follows.last], earlier->name);
        earlier->waiting = number;
        number = follows.to;
    }
    return true;
}

static bool add_members(const applier *a, int parent) {
    for (int number = parent + 1; number < a->merger->op_count; number++)
        if (a->merger->ops[number].parent == parent && !a->merger->ops[number].is_begun)
            RH_TRY(add_in_order(a, number));
    return true;
}

static int count_shared(rh_op_list a, rh_op_list b) {
    int count = 0;
    for (int i = 0, j = 0; i < a.count && j < b.count;) {
        int difference = a.items[i] - b.items[j];
        count += difference == 0;
        i += difference <= 0;
        j += difference >= 0;
    }
    return count;
}

/* One that only some ranks give is harmless on the others, unless it changes their order. */
static bool check_keeps_order(const rh_merger *m, const merged_op *op, relation after) {
    const merged_op *named = &m->ops[after.to];
    return named->index < op->index ||
           after.count == count_shared(op->descriptions, named->descriptions) ||
           REFUSE_OP(m, op,
                     "on rank %d it comes after \"%s\", which is described later, but not on all "
                     "ranks that have both; describe \"%s\" first",
                     m->first_ranks[after.last], named->name, named->name);
}

static bool settle_dependences(const rh_merger *m, rh_graph *graph, const merged_op *merged) {
    rh_op *op = &graph->ops[merged->index];
    for (int kind = AFTER; kind <= AFTER_PREVIOUS; kind++)
        for (int i = 0; i < merged->related[kind].count; i++) {
            relation after = merged->related[kind].items[i];
            if (kind == AFTER) RH_TRY(check_keeps_order(m, merged, after));
            for (int member = merged->index; member < op->end && !op->after_where_present; member++)
                op->after_where_present =
                    !rh_op_has_members(&graph->ops[member]) &&
                    rh_graph_rank_without(graph, member, m->ops[after.to].index) != RH_NONE;
        }
    return true;
}

bool rh_merger_apply(rh_merger *merger, rh_step *step) {
    rh_merger *m = merger;
    rh_graph *graph = step->graph;
    applier a = {m,
                 step,
                 graph->ops,
                 step->bodies,
                 RH_NEW(&m->arena, bool, m->description_count),
                 RH_NEW(&m->arena, bool, m->ranks)};
    RH_TRY(has_memory(m));
    for (int i = 0; i < m->op_count; i++) m->ops[i].own = m->ops[i].index = RH_NONE;
    for (int op = 0; op < graph->op_count; op++)
        if (!rh_op_is_algorithm(&graph->ops[op]))
            m->ops[rh_merger_find(m, graph->ops[op].name)].own = op;
    rh_step_remove_ops(step);
    graph->baseline.high_priority_streams = m->head.by_priority[true];
    bool ok = add_members(&a, RH_NONE);
    RH_TRY(rh_step_report(step, m->error) && ok);
    if (!rh_graph_find_op_sets(graph, &graph->arena)) return rh_out_of_memory(m->error);
    for (int i = 0; i < m->op_count; i++) RH_TRY(settle_dependences(m, graph, &m->ops[i]));
    return true;
}
