/* Writes and reads search.json and sample.json. */
#include "search/result.h"

#include <math.h>

void rh_candidate_write(const rh_candidate *candidate, const rh_graph *graph, rh_writer *writer,
                        const char *key) {
    rh_write_object(writer, key, RH_MULTILINE);
    rh_prediction_write(candidate->prediction, writer, "predicted");
    if (candidate->time_us != candidate->prediction.us)
        rh_write_number(writer, "noiseless_us", candidate->time_us);
    rh_schedule_write(candidate->schedule, graph, writer, "schedule");
    rh_write_object_end(writer);
}

static void write_ranking(const rh_ranking *ranking, const rh_graph *graph, rh_writer *writer,
                          const char *key) {
    rh_write_list(writer, key, RH_MULTILINE);
    for (int i = 0; i < ranking->count; i++)
        rh_candidate_write(&ranking->items[i], graph, writer, NULL);
    rh_write_list_end(writer);
}

bool rh_search_save_sample(const rh_search_result *result, const rh_graph *graph, const char *path,
                           rh_error *error) {
    rh_writer writer = {0};
    rh_write_object(&writer, NULL, RH_MULTILINE);
    rh_write_string(&writer, "format", "rehearse-sample/1");
    write_ranking(&result->random_subset, graph, &writer, "sample");
    rh_write_object_end(&writer);
    return rh_writer_save(&writer, path, error);
}

/* What is known of faster schedules, and among which. */
static void write_scope(const rh_search_result *result, const rh_graph *graph, rh_writer *writer) {
    rh_text sentence = {0};
    rh_search_describe_optimality(result, graph, &sentence);
    rh_write_string(writer, "claim", rh_text_string(&sentence));
    writer->text.failed |= sentence.failed;
    rh_text_free(&sentence);
    rh_write_object(writer, "space", RH_INLINE);
    rh_write_bool(writer, "counted", result->space.counted > 0);
    if (result->space.counted) rh_write_number(writer, "schedules", (double)result->space.counted);
    rh_write_measured(writer, "log10", result->space.log10);
    rh_write_object_end(writer);
    if (result->structures.searched || result->structures.are_left_out) {
        rh_write_object(writer, "structures", RH_INLINE);
        rh_write_number(writer, "searched", result->structures.searched);
        rh_write_number(writer, "priced_out", result->structures.priced_out);
        rh_write_bool(writer, "left_out", result->structures.are_left_out);
        rh_write_object_end(writer);
    }
    if (!result->shard.count) return;
    rh_write_object(writer, "shard", RH_INLINE);
    rh_write_number(writer, "index", result->shard.index);
    rh_write_number(writer, "count", result->shard.count);
    rh_write_object_end(writer);
}

void rh_search_write_shortage(const rh_search_result *result, rh_writer *writer) {
    if (result->needed_seconds > 0)
        rh_write_number(writer, "needed_seconds", result->needed_seconds);
    if (result->is_unconfirmed) rh_write_bool(writer, "unconfirmed", true);
}

void rh_search_write(const rh_search_result *result, const rh_graph *graph, rh_writer *writer,
                     const char *key) {
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-search/1");
    rh_write_string(writer, "strategy", result->strategy);
    rh_write_number(writer, "steps", result->steps);
    rh_write_number(writer, "streams", result->streams);
    rh_write_number(writer, "evaluated", (double)result->evaluated);
    if (result->stopped) rh_write_number(writer, "stopped", (double)result->stopped);
    rh_write_bool(writer, "exhaustive", result->exhaustive);
    rh_write_bool(writer, "optimal", rh_search_result_is_optimal(result));
    write_scope(result, graph, writer);
    rh_write_number(writer, "lower_bound_us", result->lower_bound_us);
    if (result->folded_ranks) {
        rh_write_object(writer, "folding", RH_INLINE);
        rh_write_number(writer, "ranks", result->folded_ranks);
        rh_write_bool(writer, "exact", true);
        rh_write_object_end(writer);
    }
    if (result->reduced.ranks) {
        rh_write_object(writer, "reduced", RH_INLINE);
        rh_write_number(writer, "ranks", result->reduced.ranks);
        rh_write_number(writer, "simulated", (double)result->reduced.simulated);
        rh_write_object_end(writer);
    }
    rh_write_measured(writer, "seconds", result->seconds);
    rh_search_write_shortage(result, writer);
    rh_assumptions_write(&result->assumptions, writer);
    rh_candidate_write(&result->top.items[0], graph, writer, "best");
    rh_candidate_write(&result->baseline, graph, writer, "baseline");
    write_ranking(&result->top, graph, writer, "top");
    write_ranking(&result->variety, graph, writer, "variety");
    rh_write_list(writer, "curve", RH_MULTILINE);
    for (int i = 0; i < result->curve.count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "evaluated", (double)result->curve.points[i].evaluated);
        rh_write_number(writer, "best_us", result->curve.points[i].best_us);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

typedef struct {
    rh_json json;
    const rh_graph *graph;
    rh_arena *arena;
} reader;

static bool read_amount(const reader *r, const cJSON *object, const char *key, double *amount) {
    return rh_json_number(&r->json, rh_json_at(object, key), (rh_range){0, INFINITY, false},
                          amount);
}

static bool read_int(const reader *r, const cJSON *object, const char *key, int most, int *value) {
    return rh_json_int(&r->json, rh_json_at(object, key), 1, most, value);
}

static bool read_candidate(const reader *r, const cJSON *item, rh_candidate *candidate) {
    RH_TRY(rh_json_object(&r->json, item));
    RH_TRY(rh_json_require(&r->json, item, "schedule"));
    RH_TRY(rh_prediction_from_json(&r->json, item, &candidate->prediction));
    candidate->time_us = candidate->prediction.us;
    candidate->schedule =
        rh_schedule_from_json(&r->json, rh_json_at(item, "schedule"), r->graph, r->arena);
    return candidate->schedule && read_amount(r, item, "noiseless_us", &candidate->time_us);
}

static bool read_ranking(const reader *r, const char *key, rh_ranking *ranking) {
    const cJSON *list = rh_json_at(r->json.root, key);
    RH_TRY(rh_json_require(&r->json, r->json.root, key));
    RH_TRY(rh_json_list(&r->json, list, &ranking->capacity));
    if (ranking->capacity > RH_MAX_TOP)
        return RH_JSON_REFUSE(&r->json, list, "has more schedules than the limit of %d",
                              RH_MAX_TOP);
    ranking->items = RH_NEW(r->arena, rh_candidate, ranking->capacity);
    if (!ranking->items) return rh_out_of_memory(r->json.error);
    for (const cJSON *item = list->child; item; item = item->next)
        RH_TRY(read_candidate(r, item, &ranking->items[ranking->count++]));
    return true;
}

static bool read_count(const reader *r, const cJSON *object, const char *key, long *count) {
    double number = 0;
    RH_TRY(rh_json_number(&r->json, rh_json_at(object, key), (rh_range){0, 0x1p62, true}, &number));
    *count = (long)number;
    return true;
}

static bool read_curve(const reader *r, rh_search_curve *curve) {
    const cJSON *list = rh_json_at(r->json.root, "curve");
    int count = 0;
    RH_TRY(rh_json_list(&r->json, list, &count));
    for (const cJSON *item = count ? list->child : NULL; item; item = item->next) {
        rh_curve_point point = {0};
        RH_TRY(read_count(r, item, "evaluated", &point.evaluated));
        RH_TRY(read_amount(r, item, "best_us", &point.best_us));
        rh_search_curve_add(curve, point);
    }
    return true;
}

/* A folding that was not exact, as earlier versions made them, counts as a reduced problem. */
static bool read_savings(const reader *r, rh_search_result *result) {
    const cJSON *folding = rh_json_at(r->json.root, "folding");
    const cJSON *reduced = rh_json_at(r->json.root, "reduced");
    bool exact = false;
    RH_TRY(rh_json_bool(&r->json, rh_json_at(folding, "exact"), &exact));
    RH_TRY(read_int(r, folding, "ranks", RH_MAX_RANKS,
                    exact ? &result->folded_ranks : &result->reduced.ranks));
    RH_TRY(read_int(r, reduced, "ranks", RH_MAX_RANKS, &result->reduced.ranks));
    return read_count(r, reduced, "simulated", &result->reduced.simulated);
}

static bool read_structures(const rh_json *json, rh_structure_counts *counts) {
    const cJSON *object = rh_json_at(json->root, "structures");
    RH_TRY(rh_json_int(json, rh_json_at(object, "searched"), 0, INT32_MAX, &counts->searched));
    RH_TRY(rh_json_int(json, rh_json_at(object, "priced_out"), 0, INT32_MAX, &counts->priced_out));
    return rh_json_bool(json, rh_json_at(object, "left_out"), &counts->are_left_out);
}

static bool read_figures(const reader *r, rh_search_result *result) {
    const rh_json *json = &r->json;
    const cJSON *root = json->root;
    const cJSON *space = rh_json_at(root, "space");
    const cJSON *shard = rh_json_at(root, "shard");
    result->strategy = "auto";
    RH_TRY(rh_json_copy(json, rh_json_at(root, "strategy"), r->arena, &result->strategy));
    RH_TRY(read_int(r, root, "steps", RH_MAX_STEPS, &result->steps));
    RH_TRY(read_int(r, root, "streams", RH_MAX_STREAMS, &result->streams));
    RH_TRY(read_count(r, root, "evaluated", &result->evaluated));
    RH_TRY(rh_json_bool(json, rh_json_at(root, "exhaustive"), &result->exhaustive));
    RH_TRY(read_savings(r, result));
    RH_TRY(read_structures(json, &result->structures));
    RH_TRY(read_amount(r, root, "lower_bound_us", &result->lower_bound_us));
    RH_TRY(read_amount(r, root, "seconds", &result->seconds));
    RH_TRY(read_amount(r, root, "needed_seconds", &result->needed_seconds));
    RH_TRY(rh_json_bool(json, rh_json_at(root, "unconfirmed"), &result->is_unconfirmed));
    RH_TRY(read_count(r, root, "stopped", &result->stopped));
    RH_TRY(read_count(r, space, "schedules", &result->space.counted));
    RH_TRY(read_amount(r, space, "log10", &result->space.log10));
    RH_TRY(read_int(r, shard, "count", RH_MAX_SHARDS, &result->shard.count));
    return rh_json_int(json, rh_json_at(shard, "index"), 0, result->shard.count - 1,
                       &result->shard.index);
}

bool rh_search_from_json(const rh_json *json, const rh_graph *graph, rh_search_result *result) {
    reader r = {*json, graph, &result->arena};
    RH_TRY(rh_json_format(json, json->root, "search"));
    RH_TRY(rh_json_require(json, json->root, "baseline"));
    RH_TRY(read_candidate(&r, rh_json_at(json->root, "baseline"), &result->baseline));
    RH_TRY(read_ranking(&r, "top", &result->top));
    RH_TRY(read_ranking(&r, "variety", &result->variety));
    if (!result->top.count) return RH_JSON_REFUSE(json, rh_json_at(json->root, "top"), "is empty");
    RH_TRY(read_figures(&r, result));
    RH_TRY(read_curve(&r, &result->curve));
    return rh_assumptions_from_json(json, json->root, &result->assumptions, r.arena);
}

bool rh_search_read(const char *path, const rh_problem *problem, rh_search_result *result,
                    rh_error *error) {
    rh_json json;
    bool ok =
        rh_json_read(&json, path, error) && rh_search_from_json(&json, problem->graph, result);
    rh_json_free(&json);
    return ok;
}

bool rh_search_read_sample(const char *path, const rh_problem *problem, rh_search_result *result,
                           rh_error *error) {
    reader r = {.graph = problem->graph, &result->arena};
    bool ok = rh_json_read(&r.json, path, error) &&
              rh_json_format(&r.json, r.json.root, "sample") &&
              read_ranking(&r, "sample", &result->random_subset);
    rh_json_free(&r.json);
    return ok;
}
