/* Writes the functions that run an order: each instruction as the calls that the runtime would
 * make for it, and one function for each set of ranks with the same ops. */
#include "emit/c_emitter.h"

static void emit_run(const rh_emitter *e, const rh_instruction *run) {
    if (run->pieces == 1) RH_LINE_FOR(e, run->op, "TRY(ops->$.run(ops->$.data, 0, 1));");
    if (run->pieces == 1 || run->piece > 0) return;
    RH_LINE(e, "/* %s is cut, so that MPI can move messages along between the pieces. */",
            e->remarks[run->op]);
    RH_LINE(e, "for (int piece = 0; piece < %d; piece++) {", run->pieces);
    rh_emit_polls(e, true);
    RH_LINE_FOR(e, run->op, "    TRY(ops->$.run(ops->$.data, piece, %d));", run->pieces);
    RH_LINE(e, "}");
}

static void emit_launch(const rh_emitter *e, int op, int stream) {
    if (rh_op_is_nccl(&e->graph->ops[op]))
        rh_emit_nccl_launch(e, op, stream);
    else if (rh_op_is_copy(&e->graph->ops[op]))
        rh_emit(e, op,
                "    for (int i = 0; i < ops->$.count; i++) {\n"
                "        const @_span *s = &ops->$.spans[i];\n"
                "        TRY(cudaMemcpyAsync(s->to, s->from, s->bytes, cudaMemcpy%s, "
                "ops->streams[%d]));\n"
                "    }\n",
                e->graph->ops[op].memory == RH_HOST ? "DeviceToHost" : "HostToDevice", stream);
    else
        RH_LINE_FOR(e, op, "TRY(ops->$.launch(ops->$.data, ops->streams[%d]));", stream);
}

/* The member of the op's struct. */
static const char *event_of(const rh_emitter *e, const rh_instruction *instruction) {
    if (instruction->scope == RH_WITHIN_CAPTURE) return "captured";
    return !e->runs_ahead ? "done" : instruction->is_previous ? "done[!now]" : "done[now]";
}

static void emit_record(const rh_emitter *e, const rh_instruction *record) {
    if (record->scope == RH_ACROSS_CAPTURE)
        RH_LINE_FOR(e, record->op,
                    "TRY(cudaEventRecordWithFlags(ops->$.%s, ops->streams[%d], "
                    "cudaEventRecordExternal));",
                    event_of(e, record), record->stream);
    else
        RH_LINE_FOR(e, record->op, "TRY(cudaEventRecord(ops->$.%s, ops->streams[%d])); /* %s */",
                    event_of(e, record), record->stream,
                    e->runs_ahead ? "waited for later" : "waited for below");
}

/* Ends a loop that goes on while `state`, of a query, is not cudaSuccess. */
static void emit_polling(const rh_emitter *e) {
    RH_LINE(e, "    if (state != cudaErrorNotReady) return (int)state;");
    RH_LINE(e, "    /* Another rank may need these messages before it begins its NCCL op. */");
    rh_emit_polls(e, false);
    RH_LINE(e, "}");
}

static void emit_reason(const rh_emitter *e, const rh_instruction *wait) {
    int stream = e->stream[wait->other];
    const char *needed = e->remarks[wait->other];
    const char *when = wait->is_previous ? " of the step before" : "";
    if (wait->op == RH_NONE)
        RH_LINE(e, "/* The step ends when stream %d has; %s is its last op. */", stream, needed);
    else if (wait->action == RH_DO_STREAM_WAIT && wait->stream == stream)
        RH_LINE(e, "/* %s follows %s%s on stream %d, across the edge of a CUDA Graph. */",
                e->remarks[wait->op], needed, when, stream);
    else
        RH_LINE(e, "/* %s needs %s%s, which runs on stream %d. */", e->remarks[wait->op], needed,
                when, stream);
}

static void emit_event_wait(const rh_emitter *e, const rh_instruction *wait) {
    emit_reason(e, wait);
    if (wait->action == RH_DO_STREAM_WAIT) {
        RH_LINE_FOR(e, wait->other, "TRY(cudaStreamWaitEvent(ops->streams[%d], ops->$.%s, %s));",
                    wait->stream, event_of(e, wait),
                    wait->scope == RH_ACROSS_CAPTURE ? "cudaEventWaitExternal" : "0");
    } else if (wait->polls) {
        RH_LINE_FOR(
            e, wait->other,
            "for (cudaError_t state; (state = cudaEventQuery(ops->$.%s)) != cudaSuccess;) {",
            event_of(e, wait));
        emit_polling(e);
    } else {
        RH_LINE_FOR(e, wait->other, "TRY(cudaEventSynchronize(ops->$.%s));", event_of(e, wait));
    }
}

static void emit_fence(const rh_emitter *e, const rh_instruction *launch) {
    if (!e->may_finish_at_once[launch->op]) return;
    bool polls = false;
    for (int op = 0; e->uses_nccl && op < e->graph->op_count; op++) polls |= e->in_flight[op];
    if (!polls) {
        RH_LINE(e, "if (one_by_one) TRY(cudaStreamSynchronize(ops->streams[%d]));", launch->stream);
        return;
    }
    RH_LINE(e, "for (cudaError_t state;");
    RH_LINE(e, "     one_by_one && (state = cudaStreamQuery(ops->streams[%d])) != cudaSuccess;) {",
            launch->stream);
    emit_polling(e);
}

static void emit_instruction(const rh_emitter *e, const rh_instruction *instruction,
                             rh_emitted_manner how) {
    bool is_guarded = how == RH_EMIT_GUARDED;
    if (instruction->turn == RH_FOR_NEXT_STEP && is_guarded) return;
    rh_emit_bucket_copies(e, instruction, false);
    switch (instruction->action) {
    case RH_DO_RUN: emit_run(e, instruction); break;
    case RH_DO_LAUNCH_GRAPH: /* its caller numbers them */
    case RH_DO_POLL: break;
    case RH_DO_LAUNCH: emit_launch(e, instruction->op, instruction->stream); break;
    case RH_DO_RECORD: emit_record(e, instruction); break;
    case RH_DO_STREAM_WAIT:
    case RH_DO_HOST_WAIT: emit_event_wait(e, instruction); break;
    case RH_DO_POST: (is_guarded ? rh_emit_guarded_post : rh_emit_post)(e, instruction); break;
    case RH_DO_WAIT: (is_guarded ? rh_emit_guarded_wait : rh_emit_wait)(e, instruction); break;
    }
    rh_emit_bucket_copies(e, instruction, true);
    if (how != RH_EMIT_PLAIN && instruction->action == RH_DO_LAUNCH) emit_fence(e, instruction);
}

/* The instruction after this one in the same function. */
static const rh_instruction *after(const rh_instruction *instruction) {
    return instruction + 1 + (instruction->action == RH_DO_LAUNCH_GRAPH ? instruction->other : 0);
}

static void emit_variables(const rh_emitter *e, rh_instructions list) {
    bool waits = false, exchanges = false, calls = false, graphs = false, events = false;
    for (const rh_instruction *i = list.items; i < list.items + list.count; i = after(i)) {
        waits |= i->action == RH_DO_WAIT && i->op != i->other;
        exchanges |= i->action == RH_DO_POST && rh_op_is_algorithm(&e->graph->ops[i->op]);
        calls |= i->action == RH_DO_POST && rh_op_has_call(&e->graph->ops[i->op]);
        graphs |= i->action == RH_DO_LAUNCH_GRAPH;
        events |= i->scope != RH_WITHIN_CAPTURE && i->action != RH_DO_LAUNCH &&
                  (rh_goes_on_stream(i) || i->action == RH_DO_HOST_WAIT);
    }
    if (e->runs_ahead && (events || graphs)) RH_LINE(e, "const int now = ops->resources->parity;");
    /* GCC takes MPICH's constant for an array of no elements, unless it cannot see through. */
    if (waits) RH_LINE(e, "MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;");
    if (waits && exchanges) RH_LINE(e, "(void)no_statuses;");
    if (calls) RH_LINE(e, "const @_collective *c;");
    if (graphs) RH_LINE(e, "@_rh_graph *graph;");
    if (!list.count) RH_LINE(e, "(void)ops;");
}

/* `graph` is the number of its first CUDA Graph. */
static void emit_list(const rh_emitter *e, rh_instructions list, rh_emitted_manner how, int graph) {
    for (const rh_instruction *i = list.items; i < list.items + list.count; i = after(i)) {
        if (i == list.items || i->op != i[-1].op) rh_text_add(e->text, "\n", 1);
        if (i->action == RH_DO_LAUNCH_GRAPH) rh_emit_graph_launch(e, i, graph++);
        emit_instruction(e, i, how);
    }
}

static void emit_graph_function(const rh_emitter *e, const rh_instruction *launch, int number) {
    rh_instructions held = {(rh_instruction *)launch + 1, .count = launch->other};
    rh_emit(e, RH_NONE, "static int @_rh_graph_%d(const @_ops *ops, cudaStream_t origin) {\n",
            number);
    emit_variables(e, held);
    rh_emit_fork_or_join(e, launch, true);
    emit_list(e, held, RH_EMIT_PLAIN, 0);
    rh_emit_fork_or_join(e, launch, false);
    rh_emit_filled(e, "    return 0;\n}\n");
}

/* In the numbers of the struct's streams. Only a plain function has CUDA Graphs. */
static rh_instructions translate(const rh_emitter *e, const rh_emitted_function *f, int rank) {
    const int *stream_of = f->is_described ? e->described_streams : NULL;
    rh_schedule_copy(e->scratch, f->is_described ? e->described : e->schedule);
    if (f->how != RH_EMIT_PLAIN) e->scratch->cuda_graph = 0;
    rh_instructions program = rh_translate(e->translator, e->scratch, rank);
    for (rh_instruction *i = program.items; i < program.items + program.count; i++) {
        bool has_stream = rh_goes_on_stream(i) || i->action == RH_DO_LAUNCH_GRAPH;
        if (stream_of && has_stream && i->stream != RH_NONE) i->stream = stream_of[i->stream];
        if (i->action == RH_DO_LAUNCH) e->stream[i->op] = i->stream;
    }
    return program;
}

static void emit_head(const rh_emitter *e, const rh_emitted_function *f, int set) {
    if (set == RH_NONE) {
        if (f->remark) rh_emit_filled(e, f->remark);
        rh_emit(e, RH_NONE, f->is_public ? "int @_%s" : "static int @_rh_%s", f->name);
    } else {
        rh_text_format(e->text, "/* On ");
        rh_op_set_format(e->sets, set, e->text);
        rh_emit(e, RH_NONE, ". */\nstatic int @_rh_%s_%d", f->name, set);
    }
    rh_emit_filled(e, f->parameters);
}

static void emit_function(rh_emitter *e, const rh_emitted_function *f, int set) {
    rh_instructions program = translate(e, f, e->sets.firsts.items[set]);
    int first_graph = e->written_graphs;
    for (const rh_instruction *i = program.items; i < program.items + program.count; i = after(i))
        if (i->action == RH_DO_LAUNCH_GRAPH) emit_graph_function(e, i, e->written_graphs++);
    emit_head(e, f, e->sets.firsts.count > 1 ? set : RH_NONE);
    if (f->start) rh_emit_filled(e, f->start);
    if (e->runs_ahead)
        RH_LINE(e, "TRY(@_rh_begin_step(ops, %d));", 1 + 2 * (int)f->how + f->is_described);
    else if (e->keeps_state)
        RH_LINE(e, "if (!ops->resources) return MPI_ERR_ARG;");
    if (e->parts && e->rotates) RH_LINE(e, "TRY(@_rh_end_rotation(ops, 1));");
    emit_variables(e, program);
    emit_list(e, program, f->how, first_graph);
    rh_emit_filled(e, "    return 0;\n}\n");
}

void rh_emit_function(rh_emitter *e, const rh_emitted_function *f) {
    for (int set = 0; set < e->sets.firsts.count; set++) emit_function(e, f, set);
    if (e->sets.firsts.count == 1) return;
    emit_head(e, f, RH_NONE);
    RH_LINE(e, "switch (@_rh_op_set(%s)) {", f->how == RH_EMIT_GUARDED ? "&own" : "ops");
    for (int set = 0; set < e->sets.firsts.count; set++)
        RH_LINE(e, "case %d: return @_rh_%s_%d(%s);", set, f->name, set, f->arguments);
    rh_emit_filled(e, "    default: return MPI_ERR_COMM;\n    }\n}\n");
}

int rh_count_cuda_graphs(const rh_emitter *e, const rh_schedule *schedule) {
    int count = 0;
    RH_EACH (rank, e->sets.firsts) {
        rh_instructions program = rh_translate(e->translator, schedule, *rank);
        for (int i = 0; i < program.count; i++)
            count += program.items[i].action == RH_DO_LAUNCH_GRAPH;
    }
    return count;
}
