/* Works out what an emitted file needs, and writes its parts in order. */
#include "emit/emit.h"

#include "emit/c_emitter.h"
#include "model/rewrites/rewrites.h"

static const char PREAMBLE[] =
    "#pragma push_macro(\"TRY\")\n"
    "#undef TRY\n"
    "#define TRY(call) do { int status = (int)(call); if (status) return status; } while (0)\n";

static const char ITEM_BYTES[] =
    "/* Refuses a datatype with gaps, whose items cannot be copied as bytes. */\n"
    "static int @_rh_item_bytes(MPI_Datatype type, size_t *bytes) {\n"
    "    MPI_Count size = 0, lower = 0, extent = 0, true_extent = 0;\n"
    "    if (!type || type == MPI_DATATYPE_NULL) return MPI_ERR_TYPE;\n"
    "    TRY(MPI_Type_size_x(type, &size));\n"
    "    TRY(MPI_Type_get_extent_x(type, &lower, &extent));\n"
    "    TRY(MPI_Type_get_true_extent_x(type, &lower, &true_extent));\n"
    "    *bytes = (size_t)size;\n"
    "    return lower == 0 && extent == size && true_extent == size ? 0 : MPI_ERR_TYPE;\n"
    "}\n";

static const rh_emitted_function STEP = {"step", .is_public = true,
                                         .parameters = "(const @_ops *ops) {", .arguments = "ops"};

static const rh_emitted_function REPLAYED = {
    "replay_described", .is_described = true, .parameters = "(const @_ops *ops) {",
    .arguments = "ops", .remark = "/* The described order with its CUDA Graphs. */"};

static const rh_emitted_function FENCED = {
    "run_described",
    .is_described = true,
    .how = RH_EMIT_FENCED,
    .parameters = "(const @_ops *ops, int one_by_one) {",
    .arguments = "ops, one_by_one",
    .remark = "/* With `one_by_one`, each launch is finished before the next op begins. */",
    .start = "    (void)one_by_one;"};

static const rh_emitted_function GUARDED = {
    "run_guarded",
    .how = RH_EMIT_GUARDED,
    .parameters = "(@_ops own, @_rh_guard *guards, const char **changed) {",
    .arguments = "own, guards, changed",
    .remark = "/* The chosen order, as the comparison first runs it. */",
    .start = "    const @_ops *ops = &own;\n"
             "    const int one_by_one = 1;\n"
             "    (void)guards, (void)changed, (void)one_by_one;"};

static void emit_guarded(rh_emitter *e) {
    rh_emitter_find_safe_waits(e, e->schedule);
    rh_emit_guard_functions(e);
    rh_emit_function(e, &GUARDED);
}

static void emit_orders(rh_emitter *e) {
    bool replays = rh_count_cuda_graphs(e, e->described) > 0;
    if (e->parts) rh_emit_rewritten_orders(e);
    if (!e->parts) rh_emit_function(e, &STEP);
    if (replays) rh_emit_function(e, &REPLAYED);
    rh_emitter_find_safe_waits(e, e->described);
    rh_emit_function(e, &FENCED);
    if (!e->parts) emit_guarded(e);
    rh_emit_unset_field(e);
    rh_emit(e, RH_NONE,
            "int @_step_as_described(const @_ops *ops) {\n"
            "    return @_rh_unset_field(ops) ? MPI_ERR_ARG : @_rh_%s;\n"
            "}\n\n",
            replays ? "replay_described(ops)" : "run_described(ops, 0)");
}

static void emit_rewrites(const rh_emitter *e) {
    RH_CLEANUP(rh_text_free) rh_text words = {0};
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_rewrites_describe(e->parts->graph, &words);
    const char *safe = rh_remark(&arena, rh_text_string(&words));
    e->text->failed |= words.failed || !safe;
    if (safe) rh_text_format(e->text, " * It is rewritten: %s.\n", safe);
    if (e->rotates)
        rh_emit_filled(e, " * A step leaves receives posted for the next, so their buffers are not "
                          "yours between\n"
                          " * steps, and cannot move. Call @_ops_free() after the last.");
    rh_emit_filled(e, " *");
}

static void emit_heading(const rh_emitter *e, const rh_emitted_step *step) {
    int ranks = e->graph->ranks;
    rh_text_format(e->text,
                   "/* One step of \"%s\", in the order that Rehearse chose for %d rank%s.\n",
                   e->title, ranks, ranks == 1 ? "" : "s");
    rh_emit_filled(e, " * Include this file, fill in a @_ops once, call @_ops_create(), and then\n"
                      " * call @_step() on every rank.\n *");
    if (e->runs_ahead)
        rh_emit_filled(e, " * A step does not wait for its streams: call @_step_drain() after the "
                          "last.\n *");
    if (e->parts) emit_rewrites(e);
    if (rh_schedule_equal(step->chosen, step->described))
        rh_emit_filled(e, " * It is the order in which the step was described. */");
    else if (step->is_checked)
        rh_emit_filled(
            e, " * Checked: real runs found no dependence missing from the step's description.\n"
               " * @_step_compare() checks this order on your own data. */");
    else
        rh_emit_filled(e, " * NOT CHECKED: this order has not been shown to give your program's "
                          "results, and it will\n"
                          " * not if the graph lacks a dependence. Call @_step_compare() before "
                          "you rely on it. */");
}

/* By op, `is_listed` says whether it is among the ops, and `has` whether it has a field. An
 * exchange has one for all its algorithms. */
static void add_ops(rh_emitter *e, const rh_schedule *schedule, bool *is_listed, bool *has) {
    for (int i = 0; i < schedule->length; i++) {
        int op = schedule->order[i].op;
        int owner = rh_graph_owner(e->graph, op);
        if (is_listed[op] || rh_op_posts_ahead(&e->graph->ops[op])) continue;
        e->ops.items[e->ops.count++] = op;
        if (!has[owner] && !rh_op_is_wait(&e->graph->ops[op]))
            e->fields.items[e->fields.count++] = op;
        e->uses_cuda |= rh_op_is_on_stream(&e->graph->ops[op]);
        is_listed[op] = has[owner] = true;
    }
}

/* The user fills in the wholes of which the rewritten step has parts. */
static void add_wholes(rh_emitter *e, bool *has) {
    RH_EACH (part, e->parts->fields)
        RH_EACH (op, e->parts->graph->ops[*part].derived.sources) {
            int owner = rh_graph_owner(e->graph, *op);
            if (!has[owner]) e->fields.items[e->fields.count++] = *op;
            has[owner] = true;
        }
    e->uses_cuda = e->parts->uses_cuda;
}

/* Each of the described order's takes one of its priority. Alone, it can take any. */
static void number_streams(rh_emitter *e) {
    bool is_taken[RH_MOST_EMITTED_STREAMS] = {0};
    int described_count = rh_schedule_stream_count(e->described);
    e->stream_count = rh_schedule_stream_count(e->schedule);
    for (int i = 0; i < e->stream_count; i++)
        e->is_high_priority[i] = rh_stream_set_has(e->schedule->high_priority_streams, i);
    for (int i = 0; described_count > 1 && i < described_count; i++) {
        bool is_high = rh_stream_set_has(e->described->high_priority_streams, i);
        int own = 0;
        while (own < e->stream_count && (is_taken[own] || e->is_high_priority[own] != is_high))
            own++;
        if (own == e->stream_count) e->is_high_priority[e->stream_count++] = is_high;
        is_taken[own] = true;
        e->described_streams[i] = own;
    }
}

/* The two lists start as false. */
static void survey(rh_emitter *e, bool *is_listed, bool *has) {
    if (e->parts)
        add_wholes(e, has);
    else
        add_ops(e, e->schedule, is_listed, has);
    e->chosen_field_count = e->fields.count;
    add_ops(e, e->described, is_listed, has);
    e->rotates = rh_emitter_rotates(e->parts ? e->parts : e);
    number_streams(e);
    e->uses_nccl = rh_emitter_has(e, rh_op_is_nccl);
    e->runs_ahead = e->graph->runs_ahead && e->uses_cuda;
    e->graph_count = rh_count_cuda_graphs(e, e->schedule) + rh_count_cuda_graphs(e, e->described);
    e->keeps_state = e->uses_nccl || e->runs_ahead || e->graph_count;
}

/* Gives an emitter its memory and its names. Check the arena afterwards. */
static void open_emitter(rh_emitter *e, rh_arena *arena) {
    const rh_graph *graph = e->graph;
    e->sets = rh_op_sets_of(graph, e->schedule, e->described, arena);
    if (e->parts) e->sets = (rh_op_sets){graph->ranks, graph->op_set_of, graph->op_sets};
    e->translator = rh_translator_create(graph, RH_MAX_STREAMS, arena);
    e->scratch = rh_schedule_create(graph, arena);
    e->ops.items = RH_NEW(arena, int, graph->op_count);
    e->fields.items = RH_NEW(arena, int, graph->op_count);
    e->in_flight = RH_NEW(arena, bool, graph->op_count);
    e->stream = RH_NEW(arena, int, graph->op_count);
    e->first_guard = RH_NEW(arena, int, graph->op_count);
    e->may_finish_at_once = RH_NEW(arena, bool, graph->op_count);
    rh_emitter_name(e, arena);
}

static void survey_in(rh_emitter *e, rh_arena *arena) {
    bool *is_listed = RH_NEW(arena, bool, e->graph->op_count),
         *has = RH_NEW(arena, bool, e->graph->op_count);
    if (!arena->failed) survey(e, is_listed, has);
}

static void emit_support(const rh_emitter *e) {
    rh_emit_exchanges(e);
    rh_emit_resource_types(e);
    rh_emit_nccl_functions(e);
    rh_emit_capture(e);
}

static void emit_parts(rh_emitter *parts) {
    rh_emit_declarations(parts);
    rh_emit(parts, RH_NONE, "#define @_rh_item_bytes %s_rh_item_bytes\n\n", parts->whole->prefix);
    rh_emit_bucket_functions(parts);
    rh_emit_op_sets(parts);
    emit_support(parts);
    rh_emit_function(parts, &STEP);
    emit_guarded(parts);
    rh_emit_resources(parts);
    rh_emit_filled(parts, "#undef @_rh_item_bytes\n");
}

void rh_emit_c(const rh_emitted_step *step, rh_text *text) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_emitter e = {step->graph, step->chosen, step->described, .text = text};
    rh_emitter parts = {rh_graph_of(step->chosen, step->graph), step->chosen, step->chosen,
                        .whole = &e, .text = text};
    if (step->chosen->rewritten) {
        e.schedule = step->described;
        e.parts = &parts;
    }
    open_emitter(&e, &arena);
    if (e.parts && !arena.failed) open_emitter(&parts, &arena);
    if (e.parts) survey_in(&parts, &arena);
    survey_in(&e, &arena);
    text->failed |= arena.failed;
    if (arena.failed) return;
    emit_heading(&e, step);
    rh_emit_declarations(&e);
    rh_emit_filled(&e, PREAMBLE);
    rh_emit_filled(&e, ITEM_BYTES);
    if (e.parts) emit_parts(&parts);
    rh_emit_op_sets(&e);
    if (e.parts) rh_emit_joins(&e);
    emit_support(&e);
    emit_orders(&e);
    rh_emit_resources(&e);
    rh_emit_comparison(&e);
    rh_emit_filled(&e, "#undef TRY\n#pragma pop_macro(\"TRY\")");
}
