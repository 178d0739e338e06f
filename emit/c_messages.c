/* Writes posts, polls and waits as the MPI calls that the runtime would make for them. */
#include "emit/c_emitter.h"

#include <ctype.h>

#define REDUCED "c->input, c->output, c->count, c->type, c->op, "
#define SENT "c->input, c->count, c->type, "
#define RECEIVED "c->output, c->count, c->type, "
#define SENT_V "c->input, c->input_counts, c->input_offsets, c->type, "
#define RECEIVED_V "c->output, c->output_counts, c->output_offsets, c->type, "

#define AT_ROOT(blocks) "rank == c->root ? " blocks " : 0"

static const struct {
    const char *function;
    const char *read, *written; /* how many blocks a rank gives and gets */
    const char *arguments, *vector_arguments;
} CALLS[] = {
    [RH_BARRIER] = {"barrier", "0", "0", "", NULL},
    [RH_BCAST] = {"bcast", "rank == c->root", "rank != c->root", RECEIVED, NULL},
    [RH_REDUCE] = {"reduce", "1", "rank == c->root", REDUCED, NULL},
    [RH_ALLREDUCE] = {"allreduce", "1", "1", REDUCED, NULL},
    [RH_SCAN] = {"scan", "1", "1", REDUCED, NULL},
    [RH_EXSCAN] = {"exscan", "1", "rank > 0", REDUCED, NULL},
    [RH_REDUCE_SCATTER] = {"reduce_scatter_block", "ranks", "1", REDUCED, NULL},
    [RH_GATHER] = {"gather", "1", AT_ROOT("ranks"), SENT RECEIVED, SENT RECEIVED_V},
    [RH_SCATTER] = {"scatter", AT_ROOT("ranks"), "1", SENT RECEIVED, SENT_V RECEIVED},
    [RH_ALLGATHER] = {"allgather", "1", "ranks", SENT RECEIVED, SENT RECEIVED_V},
    [RH_ALLTOALL] = {"alltoall", "ranks", "ranks", SENT RECEIVED, SENT_V RECEIVED_V},
};

rh_call_side rh_side_of_call(rh_call call, bool receives) {
    bool is_uneven = receives ? call == RH_GATHER || call == RH_ALLGATHER : call == RH_SCATTER;
    return (rh_call_side){receives || call == RH_BCAST ? "output" : "input",
                          receives ? CALLS[call].written : CALLS[call].read,
                          is_uneven || call == RH_ALLTOALL};
}

void rh_emit_ranks_of_collective(const rh_emitter *e) {
    RH_LINE(e, "    int rank = 0, ranks = 0;");
    RH_LINE(e, "    TRY(MPI_Comm_rank(c->comm, &rank));");
    RH_LINE(e, "    TRY(MPI_Comm_size(c->comm, &ranks));");
}

static void emit_call(const rh_emitter *e, int index, bool is_vector) {
    const rh_op *op = &e->graph->ops[index];
    const char *function = CALLS[op->call].function;
    rh_text_format(e->text, "        TRY(MPI_%s%c%s%s(%s%sc->comm", op->has_wait ? "I" : "",
                   op->has_wait ? *function : toupper(*function), function + 1,
                   is_vector ? "v" : "",
                   is_vector ? CALLS[op->call].vector_arguments : CALLS[op->call].arguments,
                   rh_call_has_root(op->call) ? "c->root, " : "");
    rh_emit(e, index, op->has_wait ? ", &request_of_$));\n" : "));\n");
}

static void emit_collective(const rh_emitter *e, int index) {
    const rh_op *op = &e->graph->ops[index];
    if (op->has_wait) RH_LINE_FOR(e, index, "MPI_Request request_of_$ = MPI_REQUEST_NULL;");
    RH_LINE_FOR(e, index, "c = &ops->$;");
    if (CALLS[op->call].vector_arguments) {
        RH_LINE(e, "if (c->comm != MPI_COMM_NULL && c->%s_counts)",
                op->call == RH_SCATTER ? "input" : "output");
        emit_call(e, index, true);
    }
    RH_LINE(e, "%sif (c->comm != MPI_COMM_NULL)", CALLS[op->call].vector_arguments ? "else " : "");
    emit_call(e, index, false);
}

void rh_emit_post(const rh_emitter *e, const rh_instruction *post) {
    const rh_op *op = &e->graph->ops[post->op];
    e->in_flight[post->op] =
        (op->has_wait && post->turn != RH_FOR_NEXT_STEP) || rh_op_is_algorithm(op);
    if (post->turn == RH_FOR_NEXT_STEP) RH_LINE(e, "/* For the next step. */");
    if (rh_op_has_call(op)) {
        emit_collective(e, post->op);
    } else if (rh_op_is_algorithm(op)) {
        RH_LINE_FOR(e, post->op, "@_run run_of_$;");
        RH_LINE_FOR(e, post->op, "TRY(@_start(&run_of_$, &@_plan_%d, &ops->$, ops->comm));",
                    post->op);
    } else {
        rh_emit(e, post->op,
                "    for (int i = 0; %si < ops->$.count; i++) {\n"
                "        const @_message *m = &ops->$.messages[i];\n"
                "        TRY(MPI_%s(m->buffer, m->count, m->type, m->peer, %d, ops->comm,\n"
                "                      &ops->$.requests[i]));\n"
                "    }\n",
                post->turn == RH_UNLESS_POSTED ? "!ops->has_posted && " : "",
                rh_op_sends(op) ? "Isend" : "Irecv", post->other);
    }
}

static bool is_exchange_in_flight(const rh_emitter *e, int op) {
    return e->in_flight[op] && rh_op_is_algorithm(&e->graph->ops[op]);
}

static void emit_advances(const rh_emitter *e, const char *condition) {
    for (int op = 0; op < e->graph->op_count; op++)
        if (is_exchange_in_flight(e, op))
            RH_LINE_FOR(e, op, "    %sTRY(@_advance(&run_of_$));", condition);
}

static void emit_test(const rh_emitter *e, int op, const char *condition, const char *flag) {
    if (rh_op_is_algorithm(&e->graph->ops[op]))
        RH_LINE_FOR(e, op, "    %s%s = run_of_$.over;", condition, flag);
    else
        rh_emit(
            e, op,
            rh_op_has_call(&e->graph->ops[op])
                ? "        %sTRY(MPI_Test(&request_of_$, &%s, MPI_STATUS_IGNORE));\n"
                : "        %sTRY(MPI_Testall(ops->$.count, ops->$.requests, &%s, no_statuses));\n",
            condition, flag);
}

void rh_emit_wait(const rh_emitter *e, const rh_instruction *wait) {
    int posted = wait->other;
    if (!e->in_flight[posted]) return;
    RH_LINE(e, "/* %s: the buffers of %s are in use until here. */", e->remarks[wait->op],
            e->remarks[posted]);
    /* An exchange's next round starts only when it is asked to, so a wait beside one polls. */
    bool polls = false;
    for (int op = 0; op < e->graph->op_count; op++) polls |= is_exchange_in_flight(e, op);
    if (polls) {
        RH_LINE(e, "for (int over = 0; !over;) {");
        emit_advances(e, "");
        emit_test(e, posted, "", "over");
        RH_LINE(e, "}");
    } else if (rh_op_has_call(&e->graph->ops[posted])) {
        RH_LINE_FOR(e, posted, "TRY(MPI_Waitall(1, &request_of_$, no_statuses));");
    } else {
        RH_LINE_FOR(e, posted, "TRY(MPI_Waitall(ops->$.count, ops->$.requests, no_statuses));");
    }
    e->in_flight[posted] = false;
}

/* One test that finds something unfinished has let all messages progress. */
void rh_emit_polls(const rh_emitter *e, bool between_pieces) {
    emit_advances(e, between_pieces ? "if (piece) " : "");
    for (int op = 0, tests = 0; op < e->graph->op_count; op++) {
        if (!e->in_flight[op] || is_exchange_in_flight(e, op)) continue;
        if (!tests++) RH_LINE(e, "    int look = %s;", between_pieces ? "piece > 0" : "1");
        emit_test(e, op, "if (look) ", "look");
    }
}
