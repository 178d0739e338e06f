/* Merges the results folders of a search's shards. */
#include "base/random.h"
#include "model/rewrites/rewrites.h"
#include "programs/rehearse/commands/search/search.h"
#include "search/stages.h"

#include <string.h>

typedef struct {
    rh_searched *whole;
    int top; /* 0 for as many as the shards kept */
    const rh_observer *observer;
    rh_arena scratch;
    const char *first; /* folder */
    uint64_t problem;
    const char **folders; /* by index */
    int count, merged;
} merger;

static bool take_first(merger *m, const char *folder, const rh_search_result *shard,
                       rh_error *error) {
    rh_inputs *inputs = &m->whole->inputs;
    m->first = rh_arena_string(&m->scratch, folder);
    m->count = shard->shard.count;
    m->folders = RH_NEW(&m->scratch, const char *, m->count);
    if (!inputs->graph)
        RH_TRY(rh_inputs_load(folder, &(rh_input_options){0}, m->observer, inputs, error));
    int top = rh_top_count(m->top);
    if (!m->top && top < shard->top.count) top = shard->top.count;
    rh_search_result_init(&m->whole->result, inputs->graph, top);
    return rh_arena_ok(&m->scratch, error) && rh_arena_ok(&m->whole->result.arena, error);
}

static bool check_fits(const merger *m, const char *folder, const rh_search_result *shard,
                       uint64_t problem, rh_error *error) {
    const rh_search_result *whole = &m->whole->result;
    if (problem != m->problem)
        return RH_REFUSE(error, "%s: has another graph or machine than %s", folder, m->first);
    if (shard->shard.count != m->count || shard->steps != whole->steps ||
        shard->streams != whole->streams || strcmp(shard->strategy, whole->strategy) != 0)
        return RH_REFUSE(error,
                         "%s: was searched with other --steps, --streams, --strategy or number of "
                         "shards than %s",
                         folder, m->first);
    const char *twin = m->folders[shard->shard.index];
    return !twin || RH_REFUSE(error, "%s: is the same shard as %s", folder, twin);
}

/* A hash of the machine and the graph as they are saved. */
static bool identify_problem(const char *folder, uint64_t *identity, rh_error *error) {
    for (rh_item item = RH_ITEM_MACHINE; item <= RH_ITEM_GRAPH; item++) {
        rh_path path = rh_item_path(folder, item);
        RH_CLEANUP(rh_text_free) rh_text text = {0};
        if (rh_is_file(path.text)) RH_TRY(rh_file_read(path.text, &text, error));
        *identity = rh_hash_string(*identity, rh_text_string(&text));
    }
    return true;
}

/* Each graph numbers the rewritten ones that it keeps in its own way. */
static bool renumber(rh_ranking *ranking, const rh_graph *from, const rh_graph *to,
                     rh_error *error) {
    for (rh_candidate *c = ranking->items; c < ranking->items + ranking->count; c++) {
        const rh_graph *kept =
            rh_graph_keep_rewritten(to, rh_graph_of(c->schedule, from)->structure, error);
        RH_TRY(kept);
        c->schedule->rewritten = kept->number;
    }
    return true;
}

static bool add(merger *m, const char *folder, rh_error *error) {
    RH_CLEANUP(rh_searched_free) rh_searched loaded = {0};
    rh_search_result *shard = &loaded.result;
    rh_inputs *inputs = &loaded.inputs;
    RH_TRY(rh_inputs_load(folder, &(rh_input_options){0}, &(rh_observer){0}, inputs, error));
    RH_TRY(
        rh_search_read(rh_item_path(folder, RH_ITEM_SEARCH).text, &inputs->problem, shard, error));
    RH_TRY(rh_search_read_sample(rh_item_path(folder, RH_ITEM_SAMPLE).text, &inputs->problem, shard,
                                 error));
    if (!shard->shard.count)
        return RH_REFUSE(error, "%s: is a whole search; \"search --shard I/N\" makes shards",
                         folder);
    uint64_t problem = 0;
    RH_TRY(identify_problem(folder, &problem, error));
    RH_TRY(m->merged ? check_fits(m, folder, shard, problem, error)
                     : take_first(m, folder, shard, error));
    m->problem = problem;
    m->merged++;
    m->folders[shard->shard.index] = rh_arena_string(&m->scratch, folder);
    rh_ranking *rankings[] = {&shard->top, &shard->variety, &shard->random_subset};
    for (int i = 0; i < RH_COUNT(rankings); i++)
        RH_TRY(renumber(rankings[i], inputs->graph, m->whole->inputs.graph, error));
    rh_search_result_merge(&m->whole->result, shard, m->whole->inputs.graph);
    return rh_arena_ok(&m->scratch, error) && rh_arena_ok(&m->whole->result.arena, error);
}

/* The folders within it that have results or, if there are none, the folder itself. */
static bool add_all(merger *m, const char *folder, rh_error *error) {
    rh_folder_names names = rh_folder_list(folder, "*", &m->scratch);
    int before = m->merged;
    RH_TRY(rh_arena_ok(&m->scratch, error));
    for (int i = 0; i < names.count; i++) {
        rh_path inner = rh_path_join(folder, names.items[i]);
        if (!rh_is_previous(names.items[i]) && rh_is_results_folder(inner.text))
            RH_TRY(add(m, inner.text, error));
    }
    if (m->merged > before) return true;
    return rh_is_results_folder(folder)
               ? add(m, folder, error)
               : RH_REFUSE(error, "%s: has no search.json, nor has any folder in it", folder);
}

/* A schedule that races put first has yet to be timed by SimGrid. */
static bool avoid_races(rh_searched *whole, rh_error *error) {
    rh_search_result *result = &whole->result;
    rh_problem problem = whole->inputs.problem;
    uint64_t before = result->top.items[0].identity;
    RH_TRY(
        rh_avoid_races(problem, (rh_evaluator_options){.engine = RH_ENGINE_LEAN}, result, error));
    rh_candidate best = result->top.items[0];
    if (best.identity == before || result->is_unconfirmed) return true;
    problem.options.steps = result->steps;
    problem.options.folded_ranks = result->folded_ranks;
    RH_TRY(rh_simulate(problem, (rh_evaluator_options){0}, &best.schedule, 1, &best.time_us,
                       &(rh_observer){0}, error));
    rh_ranking_retime(&result->top, &best.schedule, &best.time_us, 1);
    return true;
}

bool rh_merge_shards(rh_word_list folders, int top, const rh_observer *observer, rh_searched *whole,
                     rh_error *error) {
    merger m = {whole, top, .observer = observer};
    bool ok = true;
    for (int i = 0; ok && i < folders.count; i++) ok = add_all(&m, folders.items[i], error);
    if (ok && m.merged < m.count) {
        int missing = 0;
        while (m.folders[missing]) missing++;
        whole->result.exhaustive = false;
        rh_tell(observer, RH_NOTE_WARNING, "%d of %d shards are missing, such as %d/%d",
                m.count - m.merged, m.count, missing, m.count);
    }
    rh_arena_free(&m.scratch);
    RH_TRY(ok && (rh_should_stop(observer) || avoid_races(whole, error)));
    return rh_search_predict(whole->inputs.problem, &whole->inputs.calibration, &whole->result,
                             error);
}
