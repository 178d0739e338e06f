/* Writes the data of a tuning run's page: mostly the results folder's files, as they are. */
#include "report/report.h"

#include "model/schedule/instructions.h"
#include "report/views.h"

/* Beyond these, a drawing of the graph is of no use. */
enum { MOST_DRAWN_OPS = 400, MOST_DRAWN_EDGES = 2000 };

/* Leaves out the bulky keys that the page does not show. */
static void write_copy(const cJSON *item, rh_words omitted, rh_writer *writer, const char *key) {
    if (!item || (key && rh_words_find(omitted, key) >= 0)) return;
    if (cJSON_IsString(item)) {
        rh_write_string(writer, key, item->valuestring);
    } else if (cJSON_IsBool(item)) {
        rh_write_bool(writer, key, cJSON_IsTrue(item));
    } else if (cJSON_IsObject(item) || cJSON_IsArray(item)) {
        (cJSON_IsObject(item) ? rh_write_object : rh_write_list)(writer, key, RH_INLINE);
        for (const cJSON *child = item->child; child; child = child->next)
            write_copy(child, omitted, writer, child->string);
        (cJSON_IsObject(item) ? rh_write_object_end : rh_write_list_end)(writer);
    } else {
        rh_write_number(writer, key, cJSON_GetNumberValue(item));
    }
}

static void write_files(const rh_tuning_run *run, rh_writer *writer) {
    static const char *const bulky[] = {"top", "variety", "examples", "samples_us", "schedule"};
    rh_machine_write(run->machine, run->calibration, writer, "machine");
    write_copy(run->search, RH_WORDS(bulky), writer, "search");
    write_copy(run->rules, RH_WORDS(bulky), writer, "rules");
    write_copy(rh_json_at(run->sample, "sample"), RH_WORDS(bulky), writer, "sample");
    /* The candidates keep their schedules. */
    write_copy(run->validation, RH_WORDS_N(bulky, RH_COUNT(bulky) - 1), writer, "validation");
}

static bool can_be_drawn(const rh_graph *graph) {
    long edges = 0;
    RH_EACH (op, graph->in_file_order) edges += graph->ops[*op].needs.count;
    return graph->in_file_order.count <= MOST_DRAWN_OPS && edges <= MOST_DRAWN_EDGES;
}

static void write_choice(const rh_graph *graph, int op, rh_writer *writer) {
    while (op != RH_NONE && !rh_op_picks_one(&graph->ops[op])) op = graph->ops[op].parent;
    if (op != RH_NONE) rh_write_string(writer, "choice", graph->ops[op].name);
}

/* Writes the text, and frees it. */
static void write_text(rh_writer *writer, const char *key, rh_text *text) {
    rh_write_string(writer, key, rh_text_string(text));
    writer->text.failed |= text->failed;
    rh_text_free(text);
}

/* The send whose messages the op waits for, if no rank runs both: nothing else joins them then. */
static void write_sender(const rh_selection *selection, int index, rh_writer *writer) {
    const rh_graph *graph = selection->graph;
    int held = selection->active[index] ? rh_selection_held_by(selection, index) : RH_NONE;
    if (held == RH_NONE || !rh_op_only_receives(&graph->ops[held])) return;
    int sender = selection->partner[held];
    if (!rh_ops_share_a_rank(graph, &graph->ops[sender], &graph->ops[held]))
        rh_write_number(writer, "sender", sender);
}

static void write_time(const rh_machine *machine, const rh_op *op, rh_writer *writer) {
    int rank = 0;
    while (!rh_op_runs_on_rank(op, rank)) rank++;
    rh_write_number(writer, "first_rank", rank);
    if (rh_op_is_host_work(op))
        rh_write_measured(writer, "time_us", rh_machine_host_us(machine, op, rank));
    if (rh_op_is_on_stream(op) && !rh_op_is_nccl(op))
        rh_write_measured(writer, "time_us", rh_machine_stream_us(machine, op, rank));
}

static const rh_schedule *drawn_schedule(const rh_tuning_run *run) {
    return run->winner.schedule ? run->winner.schedule : run->baseline.schedule;
}

/* The ops of structures other than the one that is drawn are numbered apart. */
static double first_id(const rh_tuning_run *run, const rh_graph *graph) {
    return graph->number == drawn_schedule(run)->rewritten
               ? 0
               : (1.0 + graph->number) * 10 * RH_MAX_OPS;
}

/* `drawn` is NULL where the graph is not. */
static void write_op(const rh_tuning_run *run, const rh_graph *graph, int index,
                     const rh_selection *drawn, rh_writer *writer) {
    const rh_op *op = &graph->ops[index];
    const char *colour = rh_op_is_nccl(op) ? "nccl" : rh_op_info(op)->colour;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_number(writer, "id", first_id(run, graph) + index);
    rh_write_string(writer, "name", op->name);
    rh_write_string(writer, "kind", rh_op_kind_name(op->kind));
    if (colour) rh_write_string(writer, "colour", colour);
    rh_write_bool(writer, "is_on_stream", rh_op_is_on_stream(op));
    rh_write_bool(writer, "is_kernel", rh_op_is_kernel(op));
    rh_write_bool(writer, "has_messages", rh_op_has_messages(op));
    rh_write_bool(writer, "waits_in_mpi",
                  rh_op_is_wait(op) || rh_op_is_collective(op) || rh_op_has_algorithms(op));
    rh_write_bool(writer, "is_unstaged", rh_op_is_staging(op) && !rh_machine_stages(run->machine));
    rh_write_bool(writer, "is_capturable", rh_op_is_capturable(op));
    if (op->on) {
        rh_text ranks = {0};
        rh_op_ranks_format(graph, op, &ranks);
        write_text(writer, "ranks", &ranks);
    }
    write_time(run->machine, op, writer);
    write_choice(graph, index, writer);
    rh_write_ints(writer, "needs", op->needs.items, drawn ? op->needs.count : 0);
    rh_write_ints(writer, "needs_previous", op->needs_previous.items,
                  drawn ? op->needs_previous.count : 0);
    if (drawn) write_sender(drawn, index, writer);
    rh_write_object_end(writer);
}

static void write_other_ops(const rh_tuning_run *run, rh_writer *writer) {
    const rh_schedule *shown[] = {run->baseline.schedule, run->rival.schedule};
    rh_write_list(writer, "other_ops", RH_INLINE);
    for (int i = 0; i < RH_COUNT(shown); i++) {
        if (!shown[i] || shown[i]->rewritten == drawn_schedule(run)->rewritten) continue;
        const rh_graph *graph = rh_graph_of(shown[i], run->graph);
        RH_EACH (op, graph->in_dependence_order) write_op(run, graph, *op, NULL, writer);
    }
    rh_write_list_end(writer);
}

static void write_graph(const rh_tuning_run *run, rh_writer *writer) {
    const rh_schedule *taken = drawn_schedule(run);
    const rh_graph *graph = rh_graph_of(taken, run->graph);
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_translator *translator = can_be_drawn(graph) ? rh_translator_create(graph, 1, &arena) : NULL;
    const rh_selection *drawn = translator ? rh_translator_select(translator, taken) : NULL;
    writer->text.failed |= arena.failed;
    rh_write_object(writer, "graph", RH_INLINE);
    rh_write_string(writer, "name", graph->name);
    rh_write_number(writer, "ranks", graph->ranks);
    if (graph->origin.device) rh_write_string(writer, "device", graph->origin.device);
    rh_write_bool(writer, "has_bodies", graph->origin.name != NULL);
    rh_write_bool(writer, "is_drawn", drawn != NULL);
    rh_write_bool(writer, "runs_ahead", graph->runs_ahead);
    rh_write_list(writer, "ops", RH_INLINE);
    RH_EACH (op, graph->in_dependence_order) write_op(run, graph, *op, drawn, writer);
    rh_write_list_end(writer);
    write_other_ops(run, writer);
    rh_write_object_end(writer);
}

static void write_step(const rh_timeline *timeline, double first_op_id, rh_writer *writer,
                       const char *key) {
    if (!timeline) return;
    rh_write_object(writer, key, RH_INLINE);
    rh_write_number(writer, "rank", timeline->rank);
    rh_write_measured(writer, "end_us", timeline->end_us);
    rh_write_list(writer, "intervals", RH_INLINE);
    for (const rh_interval *i = timeline->intervals; i < timeline->intervals + timeline->count;
         i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "start", i->start_us);
        rh_write_number(writer, "end", i->end_us);
        rh_write_number(writer, "lane", i->lane);
        rh_write_number(writer, "op", i->op == RH_NONE ? RH_NONE : first_op_id + i->op);
        rh_write_bool(writer, "waits", i->is_waiting);
        if (i->is_graph_launch) rh_write_bool(writer, "is_graph_launch", true);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

/* That rank's if it was recorded, and else another's of its set, or NULL. */
static const rh_timeline *find_measured(const rh_recording *recording, rh_op_sets sets, int rank) {
    const rh_timeline *found = NULL;
    for (int i = 0; i < recording->rank_count; i++) {
        int recorded = recording->timelines[i]->rank;
        bool is_alike = recorded < sets.ranks && sets.set_of[recorded] == sets.set_of[rank];
        if (recorded == rank || (is_alike && !found)) found = recording->timelines[i];
    }
    return found;
}

static void write_op_set(const rh_shown_schedule *shown, const rh_tuning_run *run, rh_op_sets sets,
                         int rank, const rh_timeline *predicted, rh_writer *writer) {
    const rh_graph *graph = rh_graph_of(shown->schedule, run->graph);
    rh_text ranks = {0};
    rh_op_set_format(sets, sets.set_of[rank], &ranks);
    rh_write_object(writer, NULL, RH_INLINE);
    write_text(writer, "ranks", &ranks);
    rh_write_list(writer, "places", RH_INLINE);
    for (int place = 0; place < shown->schedule->length; place++)
        if (rh_op_runs_on_rank(&graph->ops[shown->schedule->order[place].op], rank))
            rh_write_number(writer, NULL, place);
    rh_write_list_end(writer);
    write_step(predicted, first_id(run, graph), writer, "predicted");
    write_step(find_measured(&shown->measured, sets, rank), first_id(run, graph), writer,
               "measured");
    rh_write_object_end(writer);
}

static void write_op_sets(const rh_shown_schedule *shown, const rh_tuning_run *run,
                          rh_writer *writer) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_op_sets sets = rh_op_sets_of(run->graph, shown->schedule, shown->schedule, &arena);
    writer->text.failed |= arena.failed;
    int picked[RH_MOST_SHOWN_OP_SETS], count = rh_op_sets_spread(sets, picked);
    rh_write_number(writer, "op_set_count", sets.firsts.count);
    rh_write_list(writer, "op_sets", RH_INLINE);
    for (int i = 0; i < count; i++) {
        const rh_timeline *predicted = shown->predicted.items[i];
        int rank = predicted ? predicted->rank : sets.firsts.items[picked[i]];
        write_op_set(shown, run, sets, rank, predicted, writer);
    }
    rh_write_list_end(writer);
}

static void write_shown(rh_shown_schedule shown, const rh_tuning_run *run, rh_writer *writer,
                        const char *key) {
    if (!shown.schedule) return;
    rh_write_object(writer, key, RH_INLINE);
    rh_schedule_write(shown.schedule, run->graph, writer, "schedule");
    write_op_sets(&shown, run, writer);
    rh_write_number(writer, "predicted_steps", shown.predicted.steps);
    rh_write_object(writer, "last_rank", RH_INLINE);
    if (shown.predicted.count) rh_write_number(writer, "predicted", shown.predicted.last_rank);
    if (shown.measured.rank_count)
        rh_write_number(writer, "measured", shown.measured.timelines[0]->rank);
    rh_write_object_end(writer);
    rh_write_object_end(writer);
}

bool rh_page_save_tuning(const rh_tuning_run *run, const char *path, rh_error *error) {
    rh_writer writer = {0};
    rh_write_object(&writer, NULL, RH_INLINE);
    rh_write_object(&writer, "tuning", RH_INLINE);
    write_graph(run, &writer);
    write_files(run, &writer);
    rh_assumptions_write(&run->assumptions, &writer);
    rh_write_bool(&writer, "is_faulty", run->is_faulty);
    write_shown(run->baseline, run, &writer, "baseline");
    write_shown(run->winner, run, &writer, "winner");
    write_shown(run->rival, run, &writer, "rival");
    rh_write_object_end(&writer);
    rh_write_object_end(&writer);
    return rh_page_save(&writer, path, error);
}
