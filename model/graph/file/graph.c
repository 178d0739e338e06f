/* Reads and writes a graph file but for its ops: its workload, its channels and the whole. */
#include "model/graph/file/file.h"
#include "model/graph/findings.h"

#include <string.h>

enum { MOST_SETTINGS = 1000 };

bool rh_origin_set(rh_origin *origin, const char *key, const char *value, rh_arena *arena) {
    int row = rh_words_find(RH_WORDS_N(origin->keys, origin->setting_count), key);
    if (row >= 0) {
        origin->values[row] = value;
        return true;
    }
    int key_count = origin->setting_count;
    return RH_APPEND(arena, origin->keys, key_count, key) &&
           RH_APPEND(arena, origin->values, origin->setting_count, value);
}

static bool read_settings(const rh_json *json, const cJSON *object, rh_origin *origin,
                          rh_arena *arena) {
    if (!object) return true;
    if (!rh_json_object(json, object)) return false;
    if (cJSON_GetArraySize(object) > MOST_SETTINGS)
        return RH_JSON_REFUSE(json, object, "has more parameters than the limit of %d",
                              MOST_SETTINGS);
    for (const cJSON *item = object->child; item; item = item->next) {
        const char *key = rh_arena_string(arena, item->string);
        const char *value = NULL;
        if (!rh_json_copy(json, item, arena, &value)) return false;
        if (!key || !rh_origin_set(origin, key, value, arena)) return rh_out_of_memory(json->error);
    }
    return true;
}

bool rh_origin_from_json(const rh_json *json, const cJSON *object, rh_origin *origin,
                         rh_arena *arena) {
    static const char *const keys[] = {"name", "device", "set"};
    if (!object) return true;
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)) && rh_json_require(json, object, "name"));
    RH_TRY(rh_json_copy(json, rh_json_at(object, "name"), arena, &origin->name));
    RH_TRY(rh_json_copy(json, rh_json_at(object, "device"), arena, &origin->device));
    return read_settings(json, rh_json_at(object, "set"), origin, arena);
}

void rh_origin_write(const rh_origin *origin, rh_writer *writer, const char *key) {
    if (!origin->name) return;
    rh_write_object(writer, key, RH_INLINE);
    rh_write_string(writer, "name", origin->name);
    if (origin->device) rh_write_string(writer, "device", origin->device);
    rh_write_object(writer, "set", RH_INLINE);
    for (int i = 0; i < origin->setting_count; i++)
        rh_write_string(writer, origin->keys[i], origin->values[i]);
    rh_write_object_end(writer);
    rh_write_object_end(writer);
}

static const rh_range BYTES = {0, RH_MAX_BYTES, true};

typedef struct {
    const rh_json *json;
    rh_graph *graph;
    long message_count;
} reader;

static bool count_messages(reader *r, const cJSON *item, long more) {
    r->message_count += more;
    return r->message_count <= RH_MAX_MESSAGES ||
           RH_JSON_REFUSE(r->json, item, "more messages than the limit of %d", RH_MAX_MESSAGES);
}

static bool read_message(reader *r, const cJSON *item, rh_channel *channel) {
    static const char *const keys[] = {"from", "to", "bytes"};
    const rh_json *json = r->json;
    int last_rank = r->graph->ranks - 1;
    rh_message message = {0};
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    for (int i = 0; i < RH_COUNT(keys); i++) RH_TRY(rh_json_require(json, item, keys[i]));
    RH_TRY(rh_json_int(json, rh_json_at(item, "from"), 0, last_rank, &message.from));
    RH_TRY(rh_json_int(json, rh_json_at(item, "to"), 0, last_rank, &message.to));
    RH_TRY(rh_json_number(json, rh_json_at(item, "bytes"), BYTES, &message.bytes));
    RH_TRY(count_messages(r, item, 1));
    return rh_channel_add(channel, message, &r->graph->arena) || rh_out_of_memory(json->error);
}

static bool read_grid_sizes(reader *r, const cJSON *sizes, rh_grid *grid) {
    if (!rh_json_list(r->json, sizes, &grid->axis_count)) return false;
    if (grid->axis_count < 1 || grid->axis_count > RH_MAX_GRID_AXES)
        return RH_JSON_REFUSE(r->json, sizes, "must have 1 to %d sizes", RH_MAX_GRID_AXES);
    double ranks = 1;
    int *size = grid->sizes;
    for (const cJSON *item = sizes->child; item; item = item->next) {
        if (!rh_json_int(r->json, item, 1, RH_MAX_RANKS, size)) return false;
        ranks *= *size++;
    }
    return ranks == r->graph->ranks ||
           RH_JSON_REFUSE(r->json, sizes, "makes %.0f ranks, but the graph has %d", ranks,
                          r->graph->ranks);
}

static bool read_grid(reader *r, const cJSON *item, rh_channel *channel) {
    static const char *const keys[] = {"grid", "bytes", "periodic"};
    const rh_json *json = r->json;
    rh_graph *graph = r->graph;
    rh_grid *grid = &channel->grid;
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    RH_TRY(rh_json_require(json, item, "grid") && rh_json_require(json, item, "bytes"));
    RH_TRY(read_grid_sizes(r, rh_json_at(item, "grid"), grid));
    RH_TRY(rh_json_bool(json, rh_json_at(item, "periodic"), &grid->periodic));
    RH_TRY(rh_per_rank_from_json(json, rh_json_at(item, "bytes"), BYTES, graph, &grid->bytes));
    RH_TRY(count_messages(r, item, 2L * grid->axis_count * graph->ranks));
    return rh_channel_expand_grid(channel, graph->ranks, &graph->arena) ||
           rh_out_of_memory(json->error);
}

static bool read_channel(reader *r, const cJSON *item) {
    rh_channel *channel = rh_graph_add_channel(r->graph, item->string, r->json->error);
    if (!channel) return rh_json_locate(r->json, item);
    if (cJSON_IsObject(item)) return read_grid(r, item, channel);
    if (!cJSON_IsArray(item))
        return RH_JSON_REFUSE(r->json, item, "must be a list of messages or a grid");
    for (const cJSON *message = item->child; message; message = message->next)
        if (!read_message(r, message, channel)) return false;
    return true;
}

static bool read_channels(const rh_json *json, const cJSON *channels, rh_graph *graph) {
    reader r = {json, graph, 0};
    if (!channels) return true;
    if (!rh_json_object(json, channels)) return false;
    for (const cJSON *item = channels->child; item; item = item->next) {
        bool is_comment = strcmp(item->string, "comment") == 0 && cJSON_IsString(item);
        if (!is_comment && !read_channel(&r, item)) return false;
    }
    return true;
}

static void write_channel(const rh_channel *channel, int ranks, rh_writer *writer) {
    if (channel->grid.axis_count) {
        rh_write_object(writer, channel->name, RH_INLINE);
        rh_write_ints(writer, "grid", channel->grid.sizes, channel->grid.axis_count);
        rh_write_bool(writer, "periodic", channel->grid.periodic);
        rh_per_rank_write(channel->grid.bytes, ranks, writer, "bytes");
        rh_write_object_end(writer);
        return;
    }
    rh_write_list(writer, channel->name, RH_MULTILINE);
    for (int m = 0; m < channel->message_count; m++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "from", channel->messages[m].from);
        rh_write_number(writer, "to", channel->messages[m].to);
        rh_write_number(writer, "bytes", channel->messages[m].bytes);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}

/* Its streams are those that the ops name. */
static bool read_baseline(const rh_json *json, const cJSON *object, rh_graph *graph) {
    static const char *const keys[] = {"high_priority_streams", "cuda_graph"};
    if (!object) return true;
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    const cJSON *list = rh_json_at(object, keys[0]), *item = NULL;
    RH_TRY(rh_json_list(json, list, &(int){0}));
    cJSON_ArrayForEach (item, list) {
        int stream = 0;
        RH_TRY(rh_json_int(json, item, 0, RH_MAX_STREAMS - 1, &stream));
        const rh_op *op = graph->ops, *end = op + graph->op_count;
        while (op < end && !(rh_op_is_on_stream(op) && op->stream == stream)) op++;
        if (op == end) return RH_JSON_REFUSE(json, item, "no op has \"stream\": %d", stream);
        graph->baseline.high_priority_streams |= (uint32_t)1 << stream;
    }
    return rh_json_bool(json, rh_json_at(object, keys[1]), &graph->baseline.cuda_graph);
}

static void write_baseline(const rh_graph *graph, rh_writer *writer) {
    int streams[RH_MAX_STREAMS], count = 0;
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++)
        if (graph->baseline.high_priority_streams >> stream & 1) streams[count++] = stream;
    if (graph->is_rewritten || (!count && !graph->baseline.cuda_graph)) return;
    rh_write_object(writer, "baseline", RH_INLINE);
    if (count) rh_write_ints(writer, "high_priority_streams", streams, count);
    if (graph->baseline.cuda_graph) rh_write_bool(writer, "cuda_graph", true);
    rh_write_object_end(writer);
}

static bool read_graph(const rh_json *json, const cJSON *object, rh_graph *graph,
                       rh_graph_change *change, void *context) {
    static const char *const keys[] = {"ranks",    "ops",      "format",  "name",
                                       "channels", "workload", "checked", "shown_wrong",
                                       "warning",  "drain",    "baseline"};
    bool drains = true;
    RH_TRY(rh_json_format(json, object, "graph"));
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    RH_TRY(rh_json_require(json, object, "ranks") && rh_json_require(json, object, "ops"));
    RH_TRY(rh_json_copy(json, rh_json_at(object, "name"), &graph->arena, &graph->name));
    RH_TRY(rh_json_int(json, rh_json_at(object, "ranks"), 1, RH_MAX_RANKS, &graph->ranks));
    RH_TRY(
        rh_origin_from_json(json, rh_json_at(object, "workload"), &graph->origin, &graph->arena));
    RH_TRY(rh_json_bool(json, rh_json_at(object, "drain"), &drains));
    graph->runs_ahead = !drains;
    RH_TRY(read_channels(json, rh_json_at(object, "channels"), graph));
    RH_TRY(rh_ops_from_json(json, rh_json_at(object, "ops"), RH_NONE, graph));
    if (change) RH_TRY(change(graph, context, json->error));
    RH_TRY(rh_graph_resolve(graph, json->error));
    RH_TRY(read_baseline(json, rh_json_at(object, "baseline"), graph));
    return rh_findings_from_json(json, object, graph);
}

static rh_graph *changed_graph(const rh_json *json, const cJSON *object, bool is_rewritten,
                               rh_graph_change *change, void *context) {
    rh_graph *graph = rh_graph_create(json->source, json->error);
    if (graph) graph->is_rewritten = is_rewritten;
    if (graph && read_graph(json, object, graph, change, context)) return graph;
    rh_graph_free(graph);
    return NULL;
}

rh_graph *rh_graph_from_json(const rh_json *json, const cJSON *object) {
    return changed_graph(json, object, false, NULL, NULL);
}

rh_graph *rh_graph_take_over(const rh_json *json, const cJSON *object, bool is_rewritten) {
    return changed_graph(json, object, is_rewritten, NULL, NULL);
}

rh_graph *rh_graph_read_changed(const char *path, rh_graph_change *change, void *context,
                                rh_error *error) {
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    return rh_json_read(&json, path, error)
               ? changed_graph(&json, json.root, false, change, context)
               : NULL;
}

rh_graph *rh_graph_read(const char *path, rh_error *error) {
    return rh_graph_read_changed(path, NULL, NULL, error);
}

void rh_graph_write(const rh_graph *graph, rh_writer *writer, const char *key) {
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-graph/1");
    rh_write_string(writer, "name", graph->name);
    rh_write_number(writer, "ranks", graph->ranks);
    if (graph->runs_ahead) rh_write_bool(writer, "drain", false);
    write_baseline(graph, writer);
    rh_origin_write(&graph->origin, writer, "workload");
    rh_findings_write(graph, writer);
    rh_write_object(writer, "channels", RH_MULTILINE);
    for (int i = 0; i < graph->channel_count; i++)
        write_channel(&graph->channels[i], graph->ranks, writer);
    rh_write_object_end(writer);
    rh_ops_write(graph, RH_NONE, writer, "ops");
    rh_write_object_end(writer);
}

bool rh_graph_save(const rh_graph *graph, const char *path, rh_error *error) {
    rh_writer writer = {0};
    rh_graph_write(graph, &writer, NULL);
    return rh_writer_save(&writer, path, error);
}
