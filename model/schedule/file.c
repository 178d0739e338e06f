/* Reads and writes a schedule file. What is read, legality.c judges. */
#include "model/graph/findings.h"
#include "model/rewrites/rewrites.h"
#include "model/schedule/schedule.h"

#include <string.h>

enum { MOST_NAMED = 8 };

typedef struct {
    const rh_json *json;
    const rh_graph *graph;
    rh_ordering ordering;
    rh_schedule *schedule;
    bool *listed; /* by op */
    const cJSON *choices;
} reader;

static bool find_op(const reader *r, const cJSON *item, const char *name, int *op) {
    *op = rh_graph_find(r->graph, name);
    if (*op != RH_NONE) return true;
    RH_JSON_REFUSE(r->json, item, "\"%.200s\" is no op of %s", name, r->graph->source);
    return rh_words_suggest(RH_WORDS_N(r->graph->ops, r->graph->op_count), name, r->json->error);
}

/* Turns an exchange into the alternative that "choices" gives it, and leaves other ops alone. */
static bool find_algorithm(const reader *r, int *op) {
    if (!rh_op_has_algorithms(&r->graph->ops[*op])) return true;
    const cJSON *name = rh_json_at(r->choices, r->graph->ops[*op].name);
    int algorithm = 0;
    RH_TRY(rh_json_word(r->json, name, rh_algorithm_names(), &algorithm));
    const rh_op *exchange = &r->graph->ops[*op];
    if (*op + 1 + algorithm >= exchange->end)
        return RH_JSON_REFUSE(r->json, name, "an exchange %s has only the algorithm \"%s\"",
                              exchange->via == RH_VIA_NCCL ? "via NCCL" : "among some of the ranks",
                              rh_algorithm_name(0));
    *op += 1 + algorithm;
    return true;
}

static bool read_entry(reader *r, const cJSON *item) {
    static const char *const keys[] = {"op", "stream", "pieces"};
    const rh_json *json = r->json;
    const char *name = cJSON_GetStringValue(item);
    rh_entry entry = {.pieces = 1};
    if (!name) {
        RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)) && rh_json_require(json, item, "op"));
        RH_TRY(rh_json_string(json, rh_json_at(item, "op"), &name));
        RH_TRY(rh_json_int(json, rh_json_at(item, "stream"), 0, RH_MAX_STREAMS - 1, &entry.stream));
        RH_TRY(rh_json_int(json, rh_json_at(item, "pieces"), 1, RH_MAX_PIECES, &entry.pieces));
    }
    RH_TRY(find_op(r, item, name, &entry.op));
    RH_TRY(find_algorithm(r, &entry.op));
    if (!rh_entry_check(r->graph, entry, r->listed, json->error)) return rh_json_locate(json, item);
    r->listed[entry.op] = true;
    r->schedule->order[r->schedule->length++] = entry;
    return true;
}

/* One unknown name is a slip of the pen. Say too what else would not fit. */
static bool list_differences(const reader *r, const cJSON *order) {
    int unknown = 0;
    for (const cJSON *item = order->child; item; item = item->next) {
        const char *name =
            cJSON_GetStringValue(cJSON_IsString(item) ? item : rh_json_at(item, "op"));
        int op = name ? rh_graph_find(r->graph, name) : RH_NONE;
        if (op != RH_NONE) r->listed[op] = true;
        if (name && op == RH_NONE && unknown++ < MOST_NAMED)
            rh_error_append(
                r->json->error, "%s\"%s\"",
                unknown == 1 ? "\n  Was the schedule made for another graph? Only in the schedule: "
                             : ", ",
                name);
    }
    for (int op = 0, lacking = 0; unknown && op < r->graph->declared_count; op++)
        if (!r->listed[op] && r->graph->ops[op].parent == RH_NONE &&
            !rh_op_has_members(&r->graph->ops[op]) && lacking++ < MOST_NAMED)
            rh_error_append(r->json->error, "%s\"%s\"",
                            lacking == 1 ? "; only in the graph: " : ", ", r->graph->ops[op].name);
    return false;
}

static bool read_choice(reader *r, const cJSON *item) {
    const char *name = NULL;
    int choice = RH_NONE;
    if (strcmp(item->string, "comment") == 0 && rh_graph_find(r->graph, "comment") == RH_NONE)
        return true;
    RH_TRY(find_op(r, item, item->string, &choice));
    RH_TRY(rh_json_string(r->json, item, &name));
    int alternative = choice;
    RH_TRY(rh_op_has_algorithms(&r->graph->ops[choice]) ? find_algorithm(r, &alternative)
                                                        : find_op(r, item, name, &alternative));
    if (!rh_op_picks_one(&r->graph->ops[choice]))
        return RH_JSON_REFUSE(r->json, item, "is no choice");
    if (r->graph->ops[alternative].parent != choice || alternative >= r->graph->declared_count)
        return RH_JSON_REFUSE(r->json, item, "\"%s\" is not one of its alternatives", name);
    r->ordering.selection.chosen[choice] = alternative;
    return true;
}

static bool read_order(reader *r, const cJSON *order) {
    const cJSON *item = NULL;
    int place = RH_NONE;
    RH_TRY(rh_json_list(r->json, order, &(int){0}));
    cJSON_ArrayForEach (item, order)
        if (!read_entry(r, item)) return list_differences(r, order);
    rh_schedule_choose(r->schedule, &r->ordering.selection);
    if (r->choices) RH_TRY(rh_json_object(r->json, r->choices));
    cJSON_ArrayForEach (item, r->choices) RH_TRY(read_choice(r, item));
    RH_TRY(rh_ordering_begin(&r->ordering, r->json->error));
    return rh_schedule_check(r->schedule, r->listed, &r->ordering, &place, r->json->error) ||
           rh_json_locate(r->json, place == RH_NONE ? order : cJSON_GetArrayItem(order, place));
}

static bool read_priorities(reader *r, const cJSON *list) {
    if (!list) return true;
    RH_TRY(rh_json_list(r->json, list, &(int){0}));
    rh_stream_set used = rh_schedule_used_streams(r->schedule, r->graph);
    for (const cJSON *item = list->child; item; item = item->next) {
        int stream = 0;
        if (!rh_json_int(r->json, item, 0, RH_MAX_STREAMS - 1, &stream)) return false;
        if (!rh_stream_set_has(used, stream))
            return RH_JSON_REFUSE(
                r->json, item, "no op in \"order\" is on stream %d; streams count from 0", stream);
        if (rh_stream_set_has(r->schedule->high_priority_streams, stream))
            return RH_JSON_REFUSE(r->json, item, "stream %d is listed twice", stream);
        r->schedule->high_priority_streams |= rh_stream_set_of(stream);
    }
    return true;
}

static bool read_schedule(reader *r, const cJSON *object) {
    RH_TRY(rh_json_string(r->json, rh_json_at(object, "name"), &(const char *){NULL}));
    RH_TRY(rh_fingerprint_from_json(r->json, rh_json_at(object, "checked"), &(uint64_t){0}));
    RH_TRY(rh_json_require(r->json, object, "order"));
    RH_TRY(read_order(r, rh_json_at(object, "order")));
    bool is_captured = false;
    RH_TRY(rh_json_bool(r->json, rh_json_at(object, "cuda_graph"), &is_captured));
    r->schedule->cuda_graph = is_captured;
    return read_priorities(r, rh_json_at(object, "high_priority_streams"));
}

/* Gives the graph that the schedule's rewrites make. */
static bool read_head(const rh_json *json, const cJSON *object, const rh_graph **graph,
                      rh_arena *scratch) {
    static const char *const keys[] = {"format",     "name",   "rewrites",
                                       "choices",    "order",  "high_priority_streams",
                                       "cuda_graph", "checked"};
    const cJSON *list = rh_json_at(object, "rewrites");
    const rh_graph *described = rh_as_described(*graph);
    rh_structure structure;
    RH_TRY(rh_json_format(json, object, "schedule"));
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    RH_TRY(rh_structure_from_json(json, list, described, &structure, scratch));
    *graph = rh_graph_keep_rewritten(described, structure, json->error);
    return *graph || rh_json_locate(json, list);
}

rh_schedule *rh_schedule_from_json(const rh_json *json, const cJSON *object, const rh_graph *graph,
                                   rh_arena *arena) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    if (!read_head(json, object, &graph, &scratch)) return NULL;
    reader r = {json, graph, .schedule = rh_schedule_create(graph, arena),
                .listed = RH_NEW(&scratch, bool, graph->op_count),
                .choices = rh_json_at(object, "choices")};
    bool allocated = r.schedule && rh_ordering_init(&r.ordering, graph, &scratch);
    bool ok = allocated ? read_schedule(&r, object) : rh_out_of_memory(json->error);
    return ok ? r.schedule : NULL;
}

rh_schedule *rh_schedule_read(const char *path, const rh_graph *graph, rh_arena *arena,
                              rh_error *error) {
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    if (!rh_json_read(&json, path, error)) return NULL;
    return rh_schedule_from_json(&json, json.root, graph, arena);
}

static bool uses(const rh_schedule *schedule, const rh_graph *graph, int alternative) {
    for (int i = 0; i < schedule->length; i++)
        if (rh_graph_is_within(graph, schedule->order[i].op, alternative)) return true;
    return false;
}

static void write_choices(const rh_schedule *schedule, const rh_graph *graph, rh_writer *writer) {
    rh_write_object(writer, "choices", RH_INLINE);
    for (int op = 0; op < graph->declared_count; op++) {
        int parent = graph->ops[op].parent;
        if (parent != RH_NONE && rh_op_picks_one(&graph->ops[parent]) && uses(schedule, graph, op))
            rh_write_string(writer, graph->ops[parent].name,
                            rh_op_is_algorithm(&graph->ops[op])
                                ? rh_algorithm_name(rh_graph_algorithm(graph, op))
                                : graph->ops[op].name);
    }
    rh_write_object_end(writer);
}

static void write_entry(rh_entry entry, const rh_graph *graph, rh_writer *writer) {
    const char *name = graph->ops[rh_graph_owner(graph, entry.op)].name;
    if (entry.stream == 0 && entry.pieces == 1) {
        rh_write_string(writer, NULL, name);
        return;
    }
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_string(writer, "op", name);
    if (entry.stream) rh_write_number(writer, "stream", entry.stream);
    if (entry.pieces > 1) rh_write_number(writer, "pieces", entry.pieces);
    rh_write_object_end(writer);
}

void rh_schedule_write(const rh_schedule *schedule, const rh_graph *graph, rh_writer *writer,
                       const char *key) {
    graph = rh_graph_of(schedule, graph);
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-schedule/1");
    rh_fingerprint_write(rh_as_described(graph)->findings.checked, writer, "checked");
    rh_rewrites_write(graph, writer, "rewrites");
    write_choices(schedule, graph, writer);
    rh_write_list(writer, "order", RH_INLINE);
    for (int i = 0; i < schedule->length; i++) write_entry(schedule->order[i], graph, writer);
    rh_write_list_end(writer);
    int streams[RH_MAX_STREAMS], count = 0;
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++)
        if (rh_stream_set_has(schedule->high_priority_streams, stream)) streams[count++] = stream;
    if (count) rh_write_ints(writer, "high_priority_streams", streams, count);
    if (schedule->cuda_graph) rh_write_bool(writer, "cuda_graph", true);
    rh_write_object_end(writer);
}

bool rh_schedule_save(const rh_schedule *schedule, const rh_graph *graph, const char *path,
                      rh_error *error) {
    rh_writer writer = {0};
    rh_schedule_write(schedule, graph, &writer, NULL);
    return rh_writer_save(&writer, path, error);
}
