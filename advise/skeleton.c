/* Writes the C that describes a changed step to librehearse, with its buffers and bodies left open.
 */
#include "advise/advice.h"

#include <ctype.h>
#include <math.h>

typedef struct {
    const rh_sketch *step;
    const rh_graph *graph;
    const int *origins;
    rh_text *text;
} writing;

/* What a name holds cannot end a string or a comment, or make a trigraph. */
static void add_plain(rh_text *text, const char *name) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        rh_text_format(text, *c < ' ' || *c > '~' || strchr("\"\\?*", *c) ? "\\%03o" : "%c", *c);
}

static void begin_call(const writing *w, const char *function, const char *name) {
    rh_text_format(w->text, "    rh_step_%s(step, \"", function);
    add_plain(w->text, name);
    rh_text_format(w->text, "\"");
}

static void add_after(const writing *w, int op) {
    begin_call(w, "after", w->graph->ops[op].name);
    rh_text_format(w->text, ");\n");
}

static int first_rank(const rh_op *op) {
    int rank = 0;
    while (!rh_op_runs_on_rank(op, rank)) rank++;
    return rank;
}

static void write_messages(const writing *w, const rh_op *op, int index, bool sends) {
    const rh_channel *channel = rh_op_named_channel(op);
    const rh_message_index *side = rh_channel_side(channel, sends);
    int rank = first_rank(op), count = side->first[rank + 1] - side->first[rank];
    const char *function = op->kind != RH_OP_EXCHANGE ? "message" : sends ? "outgoing" : "incoming";
    rh_text_format(w->text, "    /* Rank %d had %d message%s, of %.0f bytes in all. */\n", rank,
                   count, count == 1 ? "" : "s", rh_channel_bytes(channel, side, rank));
    rh_text_format(w->text,
                   "    for (int i = 0; i < p->%s_%d.count; i++) {\n"
                   "        const message *m = &p->%s_%d.items[i];\n"
                   "        rh_step_%s(step, m->buffer, m->count, m->type, m->peer);\n    }\n",
                   sends ? "sent" : "received", index, sends ? "sent" : "received", index,
                   function);
}

static const char *memory_of(const rh_op *op) {
    return op->memory == RH_HOST ? "RH_HOST" : "RH_DEVICE";
}

/* A member that is left unfilled would be a barrier, so the call is named here. */
static void name_collective(const writing *w, int index) {
    rh_text_format(w->text, "    p->call_%d.call = RH_", index);
    for (const char *c = rh_call_name(w->graph->ops[index].call); *c; c++)
        rh_text_format(w->text, "%c", toupper((unsigned char)*c));
    rh_text_format(w->text, ";\n");
}

static void write_call(const writing *w, int index) {
    const rh_op *op = &w->graph->ops[index];
    if (rh_op_has_call(op)) name_collective(w, index);
    begin_call(w, rh_op_kind_name(op->kind), op->name);
    if (rh_op_has_body(op)) {
        rh_text_format(w->text, ", body_%d, p);\n", index);
    } else if (rh_op_is_wait(op)) {
        rh_text_format(w->text, ", \"");
        add_plain(w->text, op->subject);
        rh_text_format(w->text, "\");\n");
    } else if (rh_op_is_copy(op)) {
        rh_text_format(w->text, ", %s, p->copy_%d.to, p->copy_%d.from, p->copy_%d.bytes);\n",
                       memory_of(op), index, index, index);
    } else if (rh_op_has_call(op)) {
        rh_text_format(w->text, ", &p->call_%d);\n", index);
    } else {
        rh_text_format(w->text, ", \"%s\", %s);\n", op->subject, memory_of(op));
        if (!rh_op_only_receives(op)) write_messages(w, op, index, true);
        if (!rh_op_only_sends(op)) write_messages(w, op, index, false);
    }
    if (op->via == RH_VIA_NCCL) rh_text_format(w->text, "    rh_step_via_nccl(step);\n");
}

static bool is_free_work(const writing *w, int index) {
    return w->step->ops[w->origins[index]].is_independent &&
           rh_op_is_host_work(&w->graph->ops[index]);
}

/* Independent work needs nothing, so `tune` may move it; all else keeps the order that it has. */
static void write_op(const writing *w, int index, int *last_on_host) {
    const rh_op *op = &w->graph->ops[index];
    const rh_sketch_op *seen = &w->step->ops[w->origins[index]];
    bool is_free = is_free_work(w, index);
    write_call(w, index);
    bool has_priority = rh_stream_set_has(w->graph->baseline.high_priority_streams, op->stream);
    if (op->stream || (has_priority && rh_op_is_on_stream(op)))
        rh_text_format(w->text, "    rh_step_on_stream(step, %d, %s);\n", op->stream,
                       has_priority ? "true" : "false");
    if (seen->is_in_graph) rh_text_format(w->text, "    rh_step_capturable(step);\n");
    if (op->pieces > 1) rh_text_format(w->text, "    rh_step_pieces(step, %d);\n", op->pieces);
    if (is_free && last_on_host[1] != RH_NONE) add_after(w, last_on_host[1]);
    if (!is_free && last_on_host[0] != RH_NONE) add_after(w, last_on_host[0]);
    if (!is_free && rh_op_is_host_work(op)) {
        for (int earlier = last_on_host[1] + 1; earlier < index; earlier++)
            if (is_free_work(w, earlier)) add_after(w, earlier);
        last_on_host[1] = index;
    }
    for (int i = 0; i < op->after_count; i++) {
        int needed = rh_graph_find(w->graph, op->after[i]);
        if (rh_op_is_on_stream(&w->graph->ops[needed]) || w->graph->ops[needed].via == RH_VIA_NCCL)
            add_after(w, needed);
    }
    if (!is_free && !rh_op_is_on_stream(op) && op->via != RH_VIA_NCCL) last_on_host[0] = index;
}

/* Independent work is described behind the waits that it could overlap. So the baseline overlaps no
 * more than the program did, and measuring finds a part that is not independent after all. */
static void write_ops(const writing *w) {
    int last_on_host[2] = {RH_NONE, RH_NONE}; /* any op; and work */
    for (int index = 0, count = w->graph->declared_count; index < count;) {
        if (!is_free_work(w, index)) {
            if (!rh_op_is_algorithm(&w->graph->ops[index])) write_op(w, index, last_on_host);
            index++;
            continue;
        }
        int first_wait = index;
        while (first_wait < count && is_free_work(w, first_wait)) first_wait++;
        int end = first_wait;
        while (end < count && rh_op_is_wait(&w->graph->ops[end])) write_op(w, end++, last_on_host);
        while (index < first_wait) write_op(w, index++, last_on_host);
        index = end;
    }
}

static const char INSTRUCTIONS[] =
    " * 1. Move the program's code into the bodies, fill in the struct, and name the state at the\n"
    " *    end of describe_step().\n"
    " * 2. Call describe_step() once, and rh_step_run() for each step. A step begins with the "
    "first\n"
    " *    op there, which may lie within your loop's body; what comes before it then runs once\n"
    " *    ahead of the loop. Compare the results with the plain program's.\n"
    " * 3. Run with STEP_MEASURE=graph.json, search and validate as in the tutorial, and run with\n"
    " *    STEP_SCHEDULE set to the results folder.\n"
    " *\n"
    " * An overlap on the host is left to the search, which checks it. Any other change is already "
    "in\n"
    " * this order, so its gain shows against the plain program, not against the search's "
    "baseline.\n"
    " * Each rh_step_after() is an order that the trace had; take out those that the data do not\n"
    " * need, and the search has more to choose from. */\n"
    "#include <rehearse/rehearse.h>\n#include <stdlib.h>\n\n";

static const char ENDING[] =
    "    /* Name the arrays that a step changes with rh_step_state(). */\n"
    "    const char *graph = getenv(\"STEP_MEASURE\"), *schedule = getenv(\"STEP_SCHEDULE\");\n"
    "    if (rh_step_commit(step, error) && (!graph || rh_step_measure(step, graph, error)) &&\n"
    "        (!schedule || rh_step_load(step, schedule, error)))\n"
    "        return step;\n"
    "    rh_step_free(step);\n    return NULL;\n}\n";

static void write_members(const writing *w) {
    rh_text_format(w->text,
                   "typedef struct {\n    void *buffer;\n    int count;\n    MPI_Datatype type;\n  "
                   "  int peer;\n} message;\n\n"
                   "typedef struct {\n    const message *items;\n    int count;\n} messages;\n\n"
                   "/* Fill this in for the calling rank, and add what the bodies need. "
                   "*/\ntypedef struct {\n    MPI_Comm comm;\n");
    for (int index = 0; index < w->graph->declared_count; index++) {
        const rh_op *op = &w->graph->ops[index];
        bool has_channel = rh_op_has_key(op, RH_KEY_CHANNEL);
        if (has_channel && !rh_op_only_receives(op))
            rh_text_format(w->text, "    messages sent_%d;\n", index);
        if (has_channel && !rh_op_only_sends(op))
            rh_text_format(w->text, "    messages received_%d;\n", index);
        if (rh_op_is_copy(op))
            rh_text_format(w->text, "    struct { void *to, *from; size_t bytes; } copy_%d;\n",
                           index);
        if (rh_op_has_call(op))
            rh_text_format(w->text, "    rh_collective call_%d; /* %s of %.0f bytes */\n", index,
                           rh_call_name(op->call), rh_on_rank(op->bytes, first_rank(op)));
    }
    rh_text_format(w->text, "} program;\n");
}

static void write_body(const writing *w, int index) {
    const rh_op *op = &w->graph->ops[index];
    const rh_sketch_op *seen = &w->step->ops[w->origins[index]];
    rh_text_format(w->text, "\n/* ");
    add_plain(w->text, op->name);
    if (seen->is_independent || seen->is_rest)
        rh_text_format(w->text, ": the part that %s the messages. */\n",
                       seen->is_independent ? "does not need" : "needs");
    else
        rh_text_format(w->text, ": it took %.1f us. */\n", rh_on_rank(op->time_us, first_rank(op)));
    rh_text_format(w->text,
                   rh_op_is_on_stream(op)
                       ? "static int body_%d(void *p, void *stream) {\n    (void)p, (void)stream;\n"
                       : "static int body_%d(void *p, int piece, int pieces) {\n    (void)p, "
                         "(void)piece, (void)pieces;\n",
                   index);
    rh_text_format(w->text, "    return 0; /* put the program's code here */\n}\n");
}

bool rh_advice_has_skeleton(const rh_advice *advice, int item) {
    const rh_advice_item *own = &advice->items[item];
    return own->step.op_count && own->change != &rh_balance && own->change != &rh_balance_all;
}

bool rh_advice_write_skeleton(const rh_advice *advice, int item, rh_text *text, rh_error *error) {
    rh_scenario as_traced = advice->inference->scenario;
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    int *origins = NULL;
    writing w = {&advice->items[item].step, .text = text};
    RH_TRY(w.graph = replay.graph = rh_sketch_to_graph(
               w.step, (rh_lowering){as_traced.profiled, .keeps_order = true}, &origins, error));
    RH_TRY(rh_graph_resolve(replay.graph, error));
    w.origins = origins;
    rh_text_format(text, "/* The step of a traced program, made ready to %s.\n *\n%s",
                   advice->items[item].change->action, INSTRUCTIONS);
    write_members(&w);
    for (int index = 0; index < w.graph->declared_count; index++)
        if (rh_op_has_body(&w.graph->ops[index])) write_body(&w, index);
    rh_text_format(text, "\nrh_step *describe_step(program *p, rh_error *error);\n\n"
                         "rh_step *describe_step(program *p, rh_error *error) {\n"
                         "    rh_step *step = rh_step_create(p->comm, \"step\", NULL, error);\n    "
                         "if (!step) return NULL;\n");
    write_ops(&w);
    rh_text_format(text, "%s", ENDING);
    return rh_text_ok(text, error);
}
