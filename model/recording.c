/* Finds, writes and reads measured timelines. */
#include "model/recording.h"

#include <limits.h>
#include <math.h>

static const rh_range TIME_US = {0, INFINITY, false};

const rh_recording *rh_recording_of(const rh_recordings *recordings, int candidate) {
    for (int i = 0; i < recordings->count; i++)
        if (recordings->items[i].candidate == candidate) return &recordings->items[i];
    return NULL;
}

const rh_timeline *rh_recording_rank(const rh_recording *recording, int rank) {
    for (int i = 0; i < recording->rank_count; i++)
        if (recording->timelines[i]->rank == rank) return recording->timelines[i];
    return recording->timelines[0];
}

static void write_interval(const rh_interval *interval, const rh_graph *graph, rh_writer *writer) {
    rh_write_object(writer, NULL, RH_INLINE);
    if (interval->op != RH_NONE) rh_write_string(writer, "op", graph->ops[interval->op].name);
    if (interval->lane != RH_LANE_HOST) rh_write_number(writer, "stream", interval->lane);
    rh_write_number(writer, "start_us", rint(interval->start_us * 1e3) / 1e3);
    rh_write_number(writer, "end_us", rint(interval->end_us * 1e3) / 1e3);
    if (interval->is_waiting) rh_write_bool(writer, "waiting", true);
    if (interval->is_graph_launch) rh_write_bool(writer, "graph_launch", true);
    rh_write_object_end(writer);
}

static void write_timeline(const rh_timeline *timeline, const rh_graph *graph, rh_writer *writer) {
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_write_number(writer, "rank", timeline->rank);
    rh_write_number(writer, "end_us", rint(timeline->end_us * 1e3) / 1e3);
    rh_write_list(writer, "intervals", RH_MULTILINE);
    for (int i = 0; i < timeline->count; i++)
        write_interval(&timeline->intervals[i], graph, writer);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

void rh_recordings_write(const rh_recordings *recordings, const rh_graph *graph, rh_writer *writer,
                         const char *key) {
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-timelines/1");
    rh_write_list(writer, "candidates", RH_MULTILINE);
    for (const rh_recording *r = recordings->items; r < recordings->items + recordings->count;
         r++) {
        rh_write_object(writer, NULL, RH_MULTILINE);
        rh_write_number(writer, "candidate", r->candidate);
        rh_schedule_write(r->schedule, graph, writer, "schedule");
        rh_write_list(writer, "ranks", RH_MULTILINE);
        for (int i = 0; i < r->rank_count; i++)
            write_timeline(r->timelines[i], rh_graph_of(r->schedule, graph), writer);
        rh_write_list_end(writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

/* The first item of the list at `key`, which has from `least` to `most`. */
static bool open_list(const rh_json *json, const cJSON *object, const char *key, rh_range length,
                      const cJSON **first, int *count) {
    const cJSON *list = rh_json_at(object, key);
    RH_TRY(rh_json_object(json, object));
    RH_TRY(rh_json_require(json, object, key));
    RH_TRY(rh_json_list(json, list, count));
    *first = list->child;
    return (*count >= length.least && *count <= length.most) ||
           RH_JSON_REFUSE(json, list, "must have %.0f to %.0f items", length.least, length.most);
}

static bool read_interval(const rh_json *json, const cJSON *item, const rh_graph *graph,
                          rh_interval *interval) {
    const char *name = NULL;
    *interval = (rh_interval){.lane = RH_LANE_HOST, .op = RH_NONE};
    RH_TRY(rh_json_object(json, item));
    RH_TRY(rh_json_require(json, item, "start_us") && rh_json_require(json, item, "end_us"));
    RH_TRY(rh_json_string(json, rh_json_at(item, "op"), &name));
    RH_TRY(rh_json_int(json, rh_json_at(item, "stream"), 0, RH_MAX_STREAMS - 1, &interval->lane));
    RH_TRY(rh_json_number(json, rh_json_at(item, "start_us"), TIME_US, &interval->start_us));
    RH_TRY(rh_json_number(json, rh_json_at(item, "end_us"), TIME_US, &interval->end_us));
    RH_TRY(rh_json_bool(json, rh_json_at(item, "waiting"), &interval->is_waiting));
    RH_TRY(rh_json_bool(json, rh_json_at(item, "graph_launch"), &interval->is_graph_launch));
    if (name) interval->op = rh_graph_find(graph, name);
    return !name || interval->op != RH_NONE ||
           RH_JSON_REFUSE(json, item, "names \"%.200s\", which is no op of the graph", name);
}

static bool read_timeline(const rh_json *json, const cJSON *object, const rh_graph *graph,
                          rh_timeline **read, rh_arena *arena) {
    const cJSON *item = NULL;
    int count = 0;
    RH_TRY(open_list(json, object, "intervals", (rh_range){0, INT_MAX, true}, &item, &count));
    rh_timeline *timeline = *read = rh_arena_take(arena, 1, rh_timeline_size(count));
    if (!timeline) return rh_out_of_memory(json->error);
    for (; item; item = item->next)
        RH_TRY(read_interval(json, item, graph, &timeline->intervals[timeline->count++]));
    RH_TRY(rh_json_int(json, rh_json_at(object, "rank"), 0, graph->ranks - 1, &timeline->rank));
    return rh_json_number(json, rh_json_at(object, "end_us"), TIME_US, &timeline->end_us);
}

static bool read_recording(const rh_json *json, const cJSON *object, const rh_graph *graph,
                           rh_recording *recording, rh_arena *arena) {
    const cJSON *item = NULL;
    RH_TRY(open_list(json, object, "ranks", (rh_range){1, RH_MAX_RECORDED_RANKS, true}, &item,
                     &recording->rank_count));
    RH_TRY(rh_json_int(json, rh_json_at(object, "candidate"), 0, INT_MAX, &recording->candidate));
    RH_TRY(rh_json_require(json, object, "schedule"));
    RH_TRY(recording->schedule =
               rh_schedule_from_json(json, rh_json_at(object, "schedule"), graph, arena));
    for (rh_timeline **timeline = recording->timelines; item; item = item->next)
        RH_TRY(
            read_timeline(json, item, rh_graph_of(recording->schedule, graph), timeline++, arena));
    return true;
}

bool rh_recordings_from_json(const rh_json *json, const cJSON *object, const rh_graph *graph,
                             rh_recordings *recordings, rh_arena *arena) {
    const cJSON *item = NULL;
    int count = 0;
    RH_TRY(rh_json_format(json, object, "timelines"));
    RH_TRY(open_list(json, object, "candidates", (rh_range){0, RH_MAX_RECORDINGS, true}, &item,
                     &count));
    for (recordings->count = 0; item; item = item->next, recordings->count++)
        RH_TRY(read_recording(json, item, graph, &recordings->items[recordings->count], arena));
    return true;
}
