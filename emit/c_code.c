/* Writes each instruction as the calls that the runtime would make for it. */
#include "emit/c_code.h"

#include "emit/c_declarations.h"
#include "emit/c_exchange.h"
#include "emit/c_messages.h"

static void emit_run(const rh_emitter *e, const rh_instruction *run) {
    const char *name = rh_field(e, run->op);
    if (run->pieces == 1) RH_LINE(e, "TRY(ops->%s.run(ops->%s.data, 0, 1));", name, name);
    if (run->pieces == 1 || run->piece > 0) return;
    RH_LINE(e, "/* %s is cut, so that MPI can move messages along between the pieces. */",
            rh_remark(e, run->op));
    RH_LINE(e, "for (int piece = 0; piece < %d; piece++) {", run->pieces);
    rh_emit_polls(e);
    RH_LINE(e, "    TRY(ops->%s.run(ops->%s.data, piece, %d));", name, name, run->pieces);
    RH_LINE(e, "}");
}

static void emit_launch(const rh_emitter *e, const rh_instruction *launch) {
    const rh_op *op = &e->graph->ops[launch->op];
    const char *name = rh_field(e, launch->op);
    e->stream[launch->op] = launch->stream;
    if (op->kind == RH_OP_GPU) {
        RH_LINE(e, "TRY(ops->%s.launch(ops->%s.data, ops->streams[%d]));", name, name,
                launch->stream);
        return;
    }
    RH_LINE(e, "for (int i = 0; i < ops->%s.count; i++) {", name);
    RH_LINE(e, "    const %s_span *s = &ops->%s.spans[i];", e->names.prefix, name);
    RH_LINE(e,
            "    TRY(cudaMemcpyAsync(s->to, s->from, s->bytes, cudaMemcpy%s, ops->streams[%d]));",
            op->memory == RH_HOST ? "DeviceToHost" : "HostToDevice", launch->stream);
    RH_LINE(e, "}");
}

static void emit_event_wait(const rh_emitter *e, const rh_instruction *wait) {
    int stream = e->stream[wait->other];
    if (wait->op == RH_NONE)
        RH_LINE(e, "/* The step ends when stream %d has; %s is its last op. */", stream,
                rh_remark(e, wait->other));
    else
        RH_LINE(e, "/* %s needs %s, which runs on stream %d. */", rh_remark(e, wait->op),
                rh_remark(e, wait->other), stream);
    if (wait->action == RH_DO_HOST_WAIT)
        RH_LINE(e, "TRY(cudaEventSynchronize(ops->%s.done));", rh_field(e, wait->other));
    else
        RH_LINE(e, "TRY(cudaStreamWaitEvent(ops->streams[%d], ops->%s.done, 0));", wait->stream,
                rh_field(e, wait->other));
}

static void emit_instruction(const rh_emitter *e, const rh_instruction *instruction) {
    switch (instruction->action) {
    case RH_DO_RUN: emit_run(e, instruction); break;
    case RH_DO_POLL: break;
    case RH_DO_LAUNCH: emit_launch(e, instruction); break;
    case RH_DO_RECORD:
        RH_LINE(e, "TRY(cudaEventRecord(ops->%s.done, ops->streams[%d])); /* waited for below */",
                rh_field(e, instruction->op), instruction->stream);
        break;
    case RH_DO_STREAM_WAIT:
    case RH_DO_HOST_WAIT: emit_event_wait(e, instruction); break;
    case RH_DO_POST: rh_emit_post(e, instruction); break;
    case RH_DO_WAIT: rh_emit_wait(e, instruction); break;
    }
}

static bool has_kind(const rh_graph *graph, const rh_schedule *schedule, rh_op_kind kind) {
    for (int i = 0; i < schedule->length; i++)
        if (graph->ops[schedule->order[i].op].kind == kind) return true;
    return false;
}

static void emit_function(const rh_emitter *e, const rh_schedule *schedule,
                          rh_instructions program) {
    const char *prefix = e->names.prefix;
    rh_text_format(e->text,
                   "#pragma push_macro(\"TRY\")\n#undef TRY\n"
                   "#define TRY(call) do { int status = (int)(call); if (status) return status; } "
                   "while (0)\n\n");
    rh_emit_exchanges(e->graph, schedule, &e->names, e->text);
    rh_text_format(e->text,
                   "/* Returns 0, or the first status of a call or callback that is not. Other "
                   "ranks may then be\n"
                   " * left waiting, so end the job. */\n"
                   "int %s_step(const %s_ops *ops);\nint %s_step(const %s_ops *ops) {\n",
                   prefix, prefix, prefix, prefix);
    /* GCC takes MPICH's constant for an array of no elements, unless it cannot see through. */
    if (has_kind(e->graph, schedule, RH_OP_WAIT))
        RH_LINE(e, "MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;");
    if (has_kind(e->graph, schedule, RH_OP_WAIT) && has_kind(e->graph, schedule, RH_OP_EXCHANGE))
        RH_LINE(e, "(void)no_statuses;");
    if (has_kind(e->graph, schedule, RH_OP_COLLECTIVE))
        RH_LINE(e, "const %s_collective *c;", prefix);
    for (int i = 0; i < program.count; i++) {
        if (!i || program.items[i].op != program.items[i - 1].op) rh_text_add(e->text, "\n", 1);
        emit_instruction(e, &program.items[i]);
    }
    rh_text_format(e->text, "    return 0;\n}\n\n#undef TRY\n#pragma pop_macro(\"TRY\")\n");
}

void rh_emit_c(const rh_graph *graph, bool staged, const rh_schedule *schedule, rh_text *text) {
    rh_arena arena = {0};
    rh_emitter e = {graph, .in_flight = RH_NEW(&arena, bool, graph->op_count),
                    .stream = RH_NEW(&arena, int, graph->op_count), .text = text};
    rh_translator *translator =
        rh_translator_create(graph, staged, rh_schedule_stream_count(schedule), &arena);
    if (rh_c_names_init(&e.names, graph, &arena)) {
        rh_emit_declarations(graph, schedule, &e.names, text);
        emit_function(&e, schedule, rh_translate(translator, schedule));
    }
    text->failed |= arena.failed;
    rh_arena_free(&arena);
}
