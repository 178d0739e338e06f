/* Reads and writes the ops of a graph file, by one table of their keys. */
#include "model/graph/emulations.h"
#include "model/graph/file/file.h"

#include <stddef.h>

typedef enum {
    PER_RANK,
    NUMBER,
    COUNT,
    INHERITED_COUNT,
    INHERITED_FLAG,
    NAME,
    MEMORY,
    VIA,
    CALL,
    ROOT,
    EMULATE,
    MEMBERS
} value_type;

typedef struct {
    const char *name;
    rh_op_key key;
    value_type type;
    size_t offset; /* in rh_op */
    rh_range range;
} op_key;

_Static_assert(sizeof(rh_memory) == sizeof(int) && sizeof(rh_call) == sizeof(int) &&
                   sizeof(rh_via) == sizeof(int),
               "words are read as ints");

#define AT(member) .offset = offsetof(rh_op, member)

/* In the order in which they are read and written. Those that add ops come last, when all else is
 * known. op_kinds.c says which kinds have which. */
static const op_key KEYS[] = {
    {"time_us", RH_KEY_TIME_US, PER_RANK, AT(time_us), {0, RH_MAX_TIME_US, false}},
    {"noise", RH_KEY_NOISE, NUMBER, AT(noise), {0, 1, false}},
    {"chunk_us", RH_KEY_CHUNK_US, NUMBER, AT(chunk_us), {0, RH_MAX_TIME_US, false}},
    {"chunks", RH_KEY_CHUNKS, COUNT, AT(chunks), {1, RH_MAX_CHUNKS, true}},
    {"pieces", RH_KEY_PIECES, COUNT, AT(pieces), {1, RH_MAX_PIECES, true}},
    {"share", RH_KEY_SHARE, NUMBER, AT(share), {1e-6, 1, false}},
    {"wave_us", RH_KEY_WAVE_US, NUMBER, AT(wave_us), {0, RH_MAX_TIME_US, false}},
    {"bandwidth_share", RH_KEY_BANDWIDTH_SHARE, NUMBER, AT(bandwidth_share), {0, 1, false}},
    {"host_us", RH_KEY_HOST_US, NUMBER, AT(host_us), {0, RH_MAX_TIME_US, false}},
    {"channel", RH_KEY_CHANNEL, NAME, AT(subject)},
    {"call", RH_KEY_CALL, CALL, AT(call)},
    {"bytes", RH_KEY_BYTES, PER_RANK, AT(bytes), {0, RH_MAX_BYTES, true}},
    {"to", RH_KEY_TO, MEMORY, AT(memory)},
    {"root", RH_KEY_ROOT, ROOT, AT(root)},
    {"team", RH_KEY_TEAM, PER_RANK, AT(team), {-1, RH_MAX_RANKS, true}},
    {"packing_bytes_per_s", RH_KEY_PACKING, NUMBER, AT(packing_bytes_per_s), {1, 1e30, false}},
    {"memory", RH_KEY_MEMORY, MEMORY, AT(memory)},
    {"via", RH_KEY_VIA, VIA, AT(via)},
    {"stream", RH_KEY_STREAM, INHERITED_COUNT, AT(stream), {0, RH_MAX_STREAMS - 1, true}},
    {"capturable", RH_KEY_CAPTURABLE, INHERITED_FLAG, AT(capturable)},
    {"for", RH_KEY_FOR, NAME, AT(subject)},
    {"fuse", RH_KEY_FUSE, NAME, AT(fuse)},
    {"emulate", RH_KEY_EMULATE, .type = EMULATE},
    {"ops", RH_KEY_OPS, .type = MEMBERS},
    {"of", RH_KEY_OF, .type = MEMBERS},
};

bool rh_per_rank_from_json(const rh_json *json, const cJSON *item, rh_range range, rh_graph *graph,
                           rh_per_rank *quantity) {
    if (!cJSON_IsArray(item)) return rh_json_number(json, item, range, &quantity->all);
    int count = cJSON_GetArraySize(item);
    if (count != graph->ranks)
        return RH_JSON_REFUSE(json, item, "has %d numbers for %d ranks; give one, or one a rank%s",
                              count, graph->ranks,
                              count > graph->ranks ? ", and no comma within a number" : "");
    double *each = RH_NEW(&graph->arena, double, count);
    if (!each) return rh_out_of_memory(json->error);
    quantity->each = each;
    for (const cJSON *value = item->child; value; value = value->next)
        if (!rh_json_number(json, value, range, each++)) return false;
    return true;
}

void rh_per_rank_write(rh_per_rank quantity, int ranks, rh_writer *writer, const char *key) {
    if (!quantity.each || !rh_is_uneven(quantity, ranks)) {
        rh_write_number(writer, key, rh_on_rank(quantity, 0));
        return;
    }
    rh_write_list(writer, key, RH_INLINE);
    for (int rank = 0; rank < ranks; rank++) rh_write_number(writer, NULL, quantity.each[rank]);
    rh_write_list_end(writer);
}

static bool check_keys(const rh_json *json, const cJSON *item, const rh_op_kind_info *kind,
                       const rh_graph *graph) {
    const char *names[7 + RH_COUNT(KEYS)] = {"name",  "kind",           "on",
                                             "after", "after_previous", "after_where_present"};
    int count = 6;
    if (graph->is_rewritten) names[count++] = "chunk";
    for (const op_key *key = KEYS; key < KEYS + RH_COUNT(KEYS); key++)
        if ((kind->needs | kind->takes) & key->key) names[count++] = key->name;
    RH_TRY(rh_json_keys(json, item, RH_WORDS_N(names, count)));
    RH_TRY(rh_json_require(json, item, "name"));
    for (const op_key *key = KEYS; key < KEYS + RH_COUNT(KEYS); key++)
        if (kind->needs & key->key) RH_TRY(rh_json_require(json, item, key->name));
    return true;
}

/* Turns the latest op, a collective, into a choice between that call and its emulations. */
static bool offer_emulations(rh_graph *graph, rh_error *error) {
    rh_op *choice = &graph->ops[graph->op_count - 1];
    rh_op whole = *choice;
    if (!rh_emulation_after(NULL, whole.call))
        return RH_REFUSE(error, "%s has no emulation", rh_call_name(whole.call));
    if (whole.via == RH_VIA_NCCL) return RH_REFUSE(error, "only a call via MPI can be emulated");
    if (whole.on || rh_is_uneven(whole.bytes, graph->ranks) ||
        rh_is_uneven(whole.team, graph->ranks) || rh_on_rank(whole.team, 0) < 0)
        return RH_REFUSE(error, "only a call among all ranks, with one size, can be emulated");
    choice->kind = RH_OP_CHOICE;
    choice->fuse = NULL;
    choice->memory = RH_HOST; /* it is the alternatives that have buffers */
    return rh_graph_add_emulations(graph, &whole, error);
}

static bool read_value(const rh_json *json, const cJSON *object, const op_key *key, rh_graph *graph,
                       int index) {
    const cJSON *item = rh_json_at(object, key->name);
    if (!item) return true;
    rh_op *op = &graph->ops[index];
    void *value = (char *)op + key->offset;
    bool emulate = false;
    switch (key->type) {
    case PER_RANK: return rh_per_rank_from_json(json, item, key->range, graph, value);
    case NUMBER: return rh_json_number(json, item, key->range, value);
    case INHERITED_FLAG: return rh_json_bool(json, item, value);
    case INHERITED_COUNT:
    case COUNT: return rh_json_int(json, item, (int)key->range.least, (int)key->range.most, value);
    case NAME: return rh_json_copy(json, item, &graph->arena, value);
    case MEMORY: return rh_json_word(json, item, rh_memory_names(), value);
    case VIA: return rh_json_word(json, item, rh_via_names(), value);
    case CALL:
        RH_TRY(rh_json_word(json, item, rh_call_names(), value));
        return op->call == RH_BARRIER || rh_json_require(json, object, "bytes");
    case ROOT: /* a call without one ignores it */
        return rh_json_int(json, item, 0, graph->ranks - 1,
                           rh_call_has_root(op->call) ? value : &(int){0});
    case EMULATE:
        RH_TRY(rh_json_bool(json, item, &emulate));
        return !emulate || offer_emulations(graph, json->error) || rh_json_locate(json, item);
    default: return rh_ops_from_json(json, item, index, graph);
    }
}

static bool read_ranks(const rh_json *json, const cJSON *list, rh_graph *graph, int op) {
    if (!list) return true;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    bool *on = RH_NEW(&scratch, bool, graph->ranks);
    RH_TRY(rh_arena_ok(&scratch, json->error));
    RH_TRY(rh_json_list(json, list, &(int){0}));
    for (const cJSON *item = list->child; item; item = item->next) {
        int rank = 0;
        RH_TRY(rh_json_int(json, item, 0, graph->ranks - 1, &rank));
        if (on[rank]) return RH_JSON_REFUSE(json, item, "rank %d is listed twice", rank);
        on[rank] = true;
    }
    return rh_graph_set_ranks(graph, op, on, json->error) || rh_json_locate(json, list);
}

static bool read_names(const rh_json *json, const cJSON *list, rh_graph *graph, int op,
                       bool (*add)(rh_graph *, int, const char *, rh_error *)) {
    const cJSON *item = NULL;
    const char *name = NULL;
    RH_TRY(rh_json_list(json, list, &(int){0}));
    cJSON_ArrayForEach (item, list) {
        RH_TRY(rh_json_string(json, item, &name));
        RH_TRY(add(graph, op, name, json->error));
    }
    return true;
}

/* Of a rewritten graph, a worker needs to know only which ops are which chunk of which group. */
static bool read_chunk(const rh_json *json, const cJSON *pair, rh_derivation *derived) {
    return rh_json_int(json, cJSON_GetArrayItem(pair, 0), 0, RH_MAX_OPS, &derived->group) &&
           rh_json_int(json, cJSON_GetArrayItem(pair, 1), 0, RH_MAX_CHUNKS, &derived->chunk.index);
}

static bool read_op(const rh_json *json, const cJSON *item, int parent, rh_graph *graph) {
    const char *name = NULL;
    int kind = 0;
    int op = graph->op_count;
    RH_TRY(rh_json_object(json, item) && rh_json_require(json, item, "kind"));
    RH_TRY(rh_json_word(json, rh_json_at(item, "kind"),
                        graph->is_rewritten ? RH_WORDS(rh_op_kinds) : rh_op_kind_names(), &kind));
    RH_TRY(check_keys(json, item, &rh_op_kinds[kind], graph));
    RH_TRY(rh_json_string(json, rh_json_at(item, "name"), &name));
    if (!rh_graph_add_op(graph, name, (rh_op_kind)kind, parent, json->error))
        return rh_json_locate(json, item);
    RH_TRY(read_chunk(json, rh_json_at(item, "chunk"), &graph->ops[op].derived));
    RH_TRY(read_ranks(json, rh_json_at(item, "on"), graph, op));
    RH_TRY(read_names(json, rh_json_at(item, "after"), graph, op, rh_graph_add_after));
    RH_TRY(read_names(json, rh_json_at(item, "after_previous"), graph, op,
                      rh_graph_add_after_previous));
    RH_TRY(rh_json_bool(json, rh_json_at(item, "after_where_present"),
                        &graph->ops[op].after_where_present));
    for (const op_key *key = KEYS; key < KEYS + RH_COUNT(KEYS); key++)
        RH_TRY(read_value(json, item, key, graph, op));
    return !rh_op_kinds[kind].has_algorithms || rh_graph_add_algorithms(graph, json->error);
}

bool rh_ops_from_json(const rh_json *json, const cJSON *list, int parent, rh_graph *graph) {
    int count = 0;
    RH_TRY(rh_json_list(json, list, &count));
    for (const cJSON *item = count ? list->child : NULL; item; item = item->next)
        RH_TRY(read_op(json, item, parent, graph));
    return true;
}

/* What a rank has that does not run the op says nothing, so one number may do for the others. */
static rh_per_rank simplest(rh_per_rank quantity, const rh_op *op, int ranks) {
    int first = 0;
    while (!rh_op_runs_on_rank(op, first)) first++;
    for (int rank = first; quantity.each && rank < ranks; rank++)
        if (rh_op_runs_on_rank(op, rank) && quantity.each[rank] != quantity.each[first])
            return quantity;
    return (rh_per_rank){rh_on_rank(quantity, first), NULL};
}

/* A key that an op need not have is left out where it would say nothing. */
static void write_value(const rh_op *op, const rh_op *outer, int ranks, const op_key *key,
                        rh_writer *writer) {
    const void *value = (const char *)op + key->offset;
    const void *usual = (const char *)(key->type == INHERITED_COUNT || key->type == INHERITED_FLAG
                                           ? outer
                                           : &rh_default_op) +
                        key->offset;
    bool is_needed = rh_op_info(op)->needs & key->key;
    switch (key->type) {
    case PER_RANK: {
        rh_per_rank quantity = simplest(*(const rh_per_rank *)value, op, ranks);
        if (key->key != RH_KEY_TEAM || quantity.each || quantity.all < 0)
            rh_per_rank_write(quantity, ranks, writer, key->name);
        break;
    }
    case INHERITED_FLAG:
        if (*(const bool *)value != *(const bool *)usual)
            rh_write_bool(writer, key->name, *(const bool *)value);
        break;
    case VIA:
        if (op->via != RH_VIA_MPI) rh_write_string(writer, key->name, rh_via_name(op->via));
        break;
    case NUMBER:
        if (is_needed || *(const double *)value != *(const double *)usual)
            rh_write_number(writer, key->name, *(const double *)value);
        break;
    case INHERITED_COUNT:
    case COUNT:
        if (is_needed || *(const int *)value != *(const int *)usual)
            rh_write_number(writer, key->name, *(const int *)value);
        break;
    case NAME:
        if (*(const char *const *)value)
            rh_write_string(writer, key->name, *(const char *const *)value);
        break;
    case MEMORY:
        if (is_needed || op->memory != RH_HOST)
            rh_write_string(writer, key->name, rh_memory_name(op->memory));
        break;
    case CALL: rh_write_string(writer, key->name, rh_call_name(op->call)); break;
    case ROOT:
        if (rh_call_has_root(op->call)) rh_write_number(writer, key->name, op->root);
        break;
    default: break;
    }
}

static void write_ranks(const rh_op *op, int ranks, rh_writer *writer) {
    rh_write_list(writer, "on", RH_INLINE);
    for (int rank = 0; rank < ranks; rank++)
        if (rh_op_runs_on_rank(op, rank)) rh_write_number(writer, NULL, rank);
    rh_write_list_end(writer);
}

void rh_ops_write(const rh_graph *graph, int parent, rh_writer *writer, const char *key) {
    int end = parent == RH_NONE ? graph->declared_count : graph->ops[parent].end;
    const rh_op *outer = parent == RH_NONE ? &rh_default_op : &graph->ops[parent];
    rh_write_list(writer, key, RH_MULTILINE);
    for (int index = parent + 1; index < end; index = graph->ops[index].end) {
        const rh_op *op = &graph->ops[index];
        bool lists_members = rh_op_has_key(op, RH_KEY_OPS | RH_KEY_OF);
        rh_write_object(writer, NULL, lists_members ? RH_MULTILINE : RH_INLINE);
        rh_write_string(writer, "name", op->name);
        rh_write_string(writer, "kind", rh_op_kind_name(op->kind));
        for (const op_key *row = KEYS; row < KEYS + RH_COUNT(KEYS); row++)
            if (rh_op_has_key(op, row->key)) write_value(op, outer, graph->ranks, row, writer);
        if (!rh_ops_have_same_ranks(graph, op, outer)) write_ranks(op, graph->ranks, writer);
        if (op->after_count)
            rh_write_strings(writer, "after", op->after, op->after_count, RH_INLINE);
        if (op->after_previous_count)
            rh_write_strings(writer, "after_previous", op->after_previous, op->after_previous_count,
                             RH_INLINE);
        if (op->after_where_present) rh_write_bool(writer, "after_where_present", true);
        if (op->derived.group != RH_NONE)
            rh_write_ints(writer, "chunk", (int[]){op->derived.group, op->derived.chunk.index}, 2);
        if (lists_members) rh_ops_write(graph, index, writer, rh_op_picks_one(op) ? "of" : "ops");
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}
