/* Writes the functions that make and free a step's streams, events, staging buffers and CUDA
 * Graphs, and the one that drains those streams. */
#include "emit/c_emitter.h"

static const char STAGING_TYPE[] = "/* What one staging copy needs. */\n"
                                   "typedef struct {\n"
                                   "    char *pinned;\n"
                                   "    @_span *spans;\n"
                                   "    @_message *messages; /* the user's, but in `pinned` */\n"
                                   "    int *offsets;\n"
                                   "} @_rh_staging;\n";

static const char STAGING[] =
    "/* Lays messages in device memory end to end in pinned memory, and has `copy` move them. */\n"
    "static int @_rh_stage(@_rh_staging *s, const @_message *list, int count, int to_host, @_copy "
    "*copy) "
    "{\n"
    "    if (count < 0) return MPI_ERR_COUNT;\n"
    "    s->spans = (@_span *)calloc((size_t)count + 1, sizeof *s->spans);\n"
    "    s->messages = (@_message *)calloc((size_t)count + 1, sizeof *s->messages);\n"
    "    if (!s->spans || !s->messages) return MPI_ERR_NO_MEM;\n"
    "    size_t total = 0;\n"
    "    for (int i = 0; i < count; i++) {\n"
    "        if (list[i].count <= 0 || list[i].peer == MPI_PROC_NULL) continue;\n"
    "        TRY(@_rh_item_bytes(list[i].type, &s->spans[i].bytes));\n"
    "        s->spans[i].bytes *= (size_t)list[i].count;\n"
    "        total += s->spans[i].bytes;\n"
    "    }\n"
    "    void *pinned = NULL;\n"
    "    TRY(cudaMallocHost(&pinned, total + 1));\n"
    "    char *at = s->pinned = (char *)pinned;\n"
    "    copy->spans = s->spans;\n"
    "    copy->count = 0;\n"
    "    for (int i = 0; i < count; i++) {\n"
    "        @_span span = {to_host ? at : list[i].buffer, to_host ? list[i].buffer : at,\n"
    "                       s->spans[i].bytes};\n"
    "        s->messages[i] = list[i];\n"
    "        s->messages[i].buffer = at;\n"
    "        at += span.bytes;\n"
    "        if (span.bytes) s->spans[copy->count++] = span;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

static const char STAGING_OF_COLLECTIVES[] =
    "/* One side of a collective: `blocks` of c->count items or, with `counts`, of those sizes. "
    "Then\n"
    " * `*offsets` become their places in pinned memory. */\n"
    "static int @_rh_stage_blocks(@_rh_staging *s, const @_collective *c, const void *buffer, int "
    "blocks,\n"
    "                          const int *counts, const int **offsets, int to_host, @_copy *copy) "
    "{\n"
    "    size_t item = 0;\n"
    "    if (blocks < 0) return MPI_ERR_COUNT;\n"
    "    if (blocks) TRY(@_rh_item_bytes(c->type, &item));\n"
    "    s->offsets = (int *)calloc((size_t)blocks + 1, sizeof *s->offsets);\n"
    "    @_message *list = (@_message *)calloc((size_t)blocks + 1, sizeof *list);\n"
    "    for (int i = 0; list && s->offsets && i < blocks; i++) {\n"
    "        ptrdiff_t first = counts ? (*offsets)[i] : (ptrdiff_t)i * c->count;\n"
    "        @_message block = {(char *)buffer + first * (ptrdiff_t)item, counts ? counts[i] : "
    "c->count,\n"
    "                           c->type, 0};\n"
    "        list[i] = block;\n"
    "        if (counts) s->offsets[i + 1] = s->offsets[i] + counts[i];\n"
    "    }\n"
    "    int failure = list && s->offsets ? @_rh_stage(s, list, blocks, to_host, copy) : "
    "MPI_ERR_NO_MEM;\n"
    "    free(list);\n"
    "    if (failure) return failure;\n"
    "    if (counts) *offsets = s->offsets;\n"
    "    /* The blocks lie in one array, so those that touch take one copy. */\n"
    "    int kept = 0;\n"
    "    for (int i = 1; i < copy->count; i++) {\n"
    "        @_span *last = &s->spans[kept];\n"
    "        if ((char *)last->to + last->bytes == s->spans[i].to &&\n"
    "            (const char *)last->from + last->bytes == s->spans[i].from)\n"
    "            last->bytes += s->spans[i].bytes;\n"
    "        else\n"
    "            s->spans[++kept] = s->spans[i];\n"
    "    }\n"
    "    if (copy->count) copy->count = kept + 1;\n"
    "    return 0;\n"
    "}\n";

static const char WITHOUT_CUDA[] =
    "/* This step has no streams, events or staging buffers to make. */\n"
    "int @_ops_create(@_ops *ops) {\n"
    "    (void)ops;\n"
    "    return 0;\n"
    "}\n\n"
    "void @_ops_free(@_ops *ops) { (void)ops; }\n";

static const char ONLY_PARTS[] = "int @_ops_create(@_ops *ops) {\n"
                                 "    if (ops->rewritten) return MPI_ERR_ARG;\n"
                                 "    int failure = @_rh_make_parts(ops, ops);\n"
                                 "    if (failure) @_ops_free(ops);\n"
                                 "    return failure;\n"
                                 "}\n\n"
                                 "void @_ops_free(@_ops *ops) { @_rh_free_parts(ops); }\n";

static const char CREATE[] =
    "int @_ops_create(@_ops *ops) {\n"
    "    if (ops->resources) return MPI_ERR_ARG;\n"
    "    struct @_rh_resources *made = (struct @_rh_resources *)calloc(1, sizeof *made);\n"
    "    if (!made) return MPI_ERR_NO_MEM;\n"
    "    made->given = *ops;\n"
    "    ops->resources = made;\n"
    "    int failure = @_rh_make_resources(ops, made);";

static const char CONNECT[] =
    "    /* No rank is to wait in NCCL for one that has failed. */\n"
    "    int any = failure != 0;\n"
    "    int agreed = MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, ops->comm);\n"
    "    if (!failure) failure = agreed ? agreed : any ? MPI_ERR_OTHER : @_rh_connect(ops, made);";

static const char AGREE_ON_PARTS[] =
    "    int has_failed = failure != 0; /* no rank is to wait for the parts of one that has */\n"
    "    int asked = MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_LOR, ops->comm);\n"
    "    if (!failure) failure = asked ? asked : has_failed ? MPI_ERR_OTHER : 0;";

static const char GRAPH[] = "typedef struct {\n"
                            "    cudaGraphExec_t exec; /* NULL until its first launch */\n"
                            "    cudaStream_t stream, own_stream;\n"
                            "} @_rh_graph;\n";

static const char BEGIN_STEP[] =
    "/* Steps take the ops' two events in turn. Only steps of one `order` wait for each other "
    "rightly. */\n"
    "static int @_rh_begin_step(const @_ops *ops, int order) {\n"
    "    struct @_rh_resources *made = ops->resources;\n"
    "    if (!made) return MPI_ERR_ARG;\n"
    "    if (made->order != order) TRY(@_step_drain(ops));\n"
    "    made->order = order;\n"
    "    made->parity = !made->parity;\n"
    "    return 0;\n"
    "}\n";

static const char NOTHING_TO_DRAIN[] = "int @_step_drain(const @_ops *ops) {\n"
                                       "    (void)ops;\n"
                                       "    return 0;\n"
                                       "}\n";

/* A graph is captured for each of the two events that its ops may record. */
static int count_graphs(const rh_emitter *e) { return e->graph_count * (1 + e->runs_ahead); }

static int count_fields(const rh_emitter *e, bool (*is)(const rh_op *op)) {
    int count = 0;
    RH_EACH (op, e->fields) count += is(&e->graph->ops[*op]);
    return count;
}

static int count_events(const rh_emitter *e) {
    int captured = e->graph_count ? 1 + count_fields(e, rh_op_is_capturable) : 0;
    return (1 + e->runs_ahead) * count_fields(e, rh_op_is_on_stream) + captured;
}

static void stage_messages(const rh_emitter *e, int served, bool to_host, const char *copy,
                           int number) {
    rh_emit(
        e, served,
        "    TRY(@_rh_stage(&made->staging[%d], ops->$.messages, ops->$.count, %d, &ops->%s));\n"
        "    ops->$.messages = made->staging[%d].messages;\n",
        number, to_host, copy, number);
}

static void stage_exchange(const rh_emitter *e, int served, bool to_host, const char *copy,
                           int number) {
    const char *side = to_host ? "outgoing" : "incoming";
    const int *plan = e->ops.items;
    while (rh_graph_owner(e->graph, *plan) != served) plan++;
    rh_emit(e, served,
            "    if (ops->$.%s) {\n"
            "        int rank = 0;\n"
            "        TRY(@_rh_find_rank(&@_plan_%d, ops->comm, &rank));\n"
            "        const int *first = &@_plan_%d.first_block[2 * rank%s];\n"
            "        TRY(@_rh_stage(&made->staging[%d], ops->$.%s, first[1] - first[0], %d,\n"
            "            &ops->%s));\n"
            "        ops->$.%s = made->staging[%d].messages;\n"
            "    }\n",
            side, *plan, *plan, to_host ? "" : " + 1", number, side, to_host, copy, side, number);
}

/* Reads the collective as it was given, since a broadcast's two copies share its one buffer. */
static void stage_collective(const rh_emitter *e, int served, bool to_host, const char *copy,
                             int number) {
    rh_call_side side = rh_side_of_call(e->graph->ops[served].call, !to_host);
    RH_LINE_FOR(e, served, "if (ops->$.comm && ops->$.comm != MPI_COMM_NULL) {");
    RH_LINE_FOR(e, served, "    const @_collective *c = &made->given.$;");
    rh_emit_ranks_of_collective(e);
    RH_LINE(e, "    int blocks = %s;", side.blocks);
    RH_LINE(e, "    TRY(@_rh_stage_blocks(&made->staging[%d], c, c->%s, blocks,", number,
            side.buffer);
    if (side.has_counts)
        RH_LINE_FOR(e, served, "        c->%s_counts, &ops->$.%s_offsets, %d, &ops->%s));",
                    side.buffer, side.buffer, to_host, copy);
    else
        RH_LINE(e, "        NULL, NULL, %d, &ops->%s));", to_host, copy);
    RH_LINE_FOR(e, served, "    if (blocks) ops->$.%s = made->staging[%d].pinned;", side.buffer,
                number);
    RH_LINE(e, "}");
}

static void emit_staging(const rh_emitter *e, int index, int number) {
    const rh_op *copy = &e->graph->ops[index];
    const rh_op *served = &e->graph->ops[copy->target];
    (rh_op_has_call(served) ? stage_collective
     : rh_op_has_algorithms(served)
         ? stage_exchange
         : stage_messages)(e, copy->target, copy->memory == RH_HOST, e->identifiers[index], number);
}

/* Returns the number of the next event. */
static int emit_events(const rh_emitter *e, int op, int event) {
    for (int parity = 0; e->runs_ahead && parity < 2; parity++)
        RH_LINE_FOR(e, op, "ops->$.done[%d] = made->events[%d];", parity, event++);
    if (!e->runs_ahead) RH_LINE_FOR(e, op, "ops->$.done = made->events[%d];", event++);
    if (e->graph_count && rh_op_is_capturable(&e->graph->ops[op]))
        RH_LINE_FOR(e, op, "ops->$.captured = made->events[%d];", event++);
    return event;
}

static void emit_make(const rh_emitter *e) {
    rh_emit_filled(e, "static int @_rh_make_resources(@_ops *ops, struct @_rh_resources *made) {");
    if (e->sets.firsts.count > 1)
        RH_LINE(e, "const int set = @_rh_op_set(ops);\n    if (set < 0) return MPI_ERR_COMM;");
    rh_emit_filled(e, "    int normal = 0, high = 0;\n"
                      "    TRY(cudaDeviceGetStreamPriorityRange(&normal, &high));");
    for (int i = 0; i < e->stream_count; i++) {
        RH_LINE(e,
                "TRY(cudaStreamCreateWithPriority(&made->streams[%d], cudaStreamNonBlocking, %s));",
                i, e->is_high_priority[i] ? "high" : "normal");
        RH_LINE(e, "ops->streams[%d] = made->streams[%d];", i, i);
    }
    RH_LINE(e, "for (int i = 0; i < %d; i++)", count_events(e));
    RH_LINE(e, "    TRY(cudaEventCreateWithFlags(&made->events[i], cudaEventDisableTiming));");
    int event = 0, staging = 0;
    if (e->graph_count) RH_LINE(e, "made->edge = made->events[%d];", event++);
    RH_EACH (index, e->fields) {
        const rh_op *op = &e->graph->ops[*index];
        if (rh_op_is_on_stream(op)) event = emit_events(e, *index, event);
        size_t start = e->text->length;
        if (rh_op_is_staging(op)) emit_staging(e, *index, staging++);
        rh_emit_only_where_run(e, *index, start);
    }
    rh_emit_filled(e, "    return 0;\n}\n");
}

/* NCCL does not let go of a communicator while a CUDA Graph uses it. */
static void emit_free_state(const rh_emitter *e) {
    if (e->runs_ahead) RH_LINE(e, "@_step_drain(ops);");
    if (e->graph_count) {
        RH_LINE(e, "for (int i = 0; i < %d; i++) { /* before the communicators that they use */",
                count_graphs(e));
        rh_emit_filled(e, "        @_rh_graph *graph = &made->graphs[i];\n"
                          "        if (graph->exec) cudaStreamSynchronize(graph->stream);\n"
                          "        if (graph->exec) cudaGraphExecDestroy(graph->exec);\n"
                          "        if (graph->own_stream) cudaStreamDestroy(graph->own_stream);\n"
                          "    }");
    }
    if (e->uses_nccl)
        rh_emit_filled(e, "    /* After a failure, the other ranks may never get here. */\n"
                          "    for (int i = 0; i < made->team_count; i++)\n"
                          "        (made->is_connected ? ncclCommDestroy : "
                          "ncclCommAbort)(made->teams[i]);\n"
                          "    @_rh_make_scratch(made, 0);\n"
                          "    free(made->digests);");
}

static void emit_free(const rh_emitter *e) {
    rh_emit_filled(e, "void @_ops_free(@_ops *ops) {\n"
                      "    struct @_rh_resources *made = ops->resources;\n"
                      "    if (!made) return;");
    if (e->parts) RH_LINE(e, "@_rh_free_parts(ops);");
    emit_free_state(e);
    RH_LINE(e, "for (int i = 0; i < %d; i++) {", e->stream_count);
    rh_emit_filled(e, "        ops->streams[i] = made->given.streams[i];\n"
                      "        if (!made->streams[i]) continue;\n"
                      "        cudaStreamSynchronize(made->streams[i]);\n"
                      "        cudaStreamDestroy(made->streams[i]);\n"
                      "    }");
    RH_LINE(e, "for (int i = 0; i < %d; i++)", count_events(e));
    RH_LINE(e, "    if (made->events[i]) cudaEventDestroy(made->events[i]);");
    if (rh_emitter_has(e, rh_op_is_staging)) {
        RH_LINE(e, "for (int i = 0; i < %d; i++) {", count_fields(e, rh_op_is_staging));
        rh_emit_filled(
            e, "        if (made->staging[i].pinned) cudaFreeHost(made->staging[i].pinned);\n"
               "        free(made->staging[i].spans);\n"
               "        free(made->staging[i].messages);\n"
               "        free(made->staging[i].offsets);\n"
               "    }");
    }
    RH_EACH (index, e->fields) {
        const rh_op *op = &e->graph->ops[*index];
        bool is_staged = rh_op_has_messages(op) && !rh_op_is_nccl(op) && op->memory == RH_DEVICE &&
                         rh_graph_stages(e->graph);
        if (is_staged || rh_op_is_staging(op))
            RH_LINE_FOR(e, *index, "ops->$ = made->given.$;");
        else if (rh_op_is_on_stream(op) && !e->keeps_state)
            RH_LINE_FOR(e, *index, "ops->$.done = made->given.$.done;");
    }
    rh_emit_filled(e, "    ops->resources = NULL;\n    free(made);\n}\n");
}

static void emit_drain(const rh_emitter *e) {
    rh_emit_filled(e, "int @_step_drain(const @_ops *ops) {\n"
                      "    const struct @_rh_resources *made = ops->resources;\n"
                      "    if (!made || !made->order) return 0;");
    if (e->parts && e->parts->runs_ahead)
        RH_LINE(e, "if (ops->rewritten) TRY(%s_step_drain(&ops->rewritten->ops));",
                e->parts->prefix);
    RH_LINE(e, "for (int i = 0; i < %d; i++) TRY(cudaStreamSynchronize(made->streams[i]));",
            e->stream_count);
    if (e->graph_count) {
        RH_LINE(e, "for (int i = 0; i < %d; i++)", count_graphs(e));
        RH_LINE(e, "    if (made->graphs[i].own_stream) "
                   "TRY(cudaStreamSynchronize(made->graphs[i].own_stream));");
    }
    rh_emit_filled(e, "    return 0;\n}\n");
    rh_emit_filled(e, BEGIN_STEP);
}

void rh_emit_resource_types(const rh_emitter *e) {
    if (e->graph->runs_ahead && !e->uses_cuda && !e->whole) rh_emit_filled(e, NOTHING_TO_DRAIN);
    if (!e->uses_cuda) return;
    int stagings = count_fields(e, rh_op_is_staging);
    if (stagings) rh_emit_filled(e, STAGING_TYPE);
    if (e->graph_count) rh_emit_filled(e, GRAPH);
    rh_emit_filled(e, "struct @_rh_resources {\n    @_ops given;");
    RH_LINE(e, "cudaStream_t streams[%d];", e->stream_count);
    RH_LINE(e, "cudaEvent_t events[%d];", count_events(e));
    if (stagings) RH_LINE(e, "@_rh_staging staging[%d];", stagings);
    if (e->graph_count) {
        RH_LINE(e, "@_rh_graph graphs[%d];", count_graphs(e));
        RH_LINE(e, "cudaEvent_t edge; /* for their forks and joins */");
    }
    if (e->runs_ahead)
        RH_LINE(e, "int order, parity; /* of the latest step; 0 before the first */");
    rh_emit_nccl_members(e);
    rh_emit_filled(e, "};\n");
    if (e->runs_ahead) emit_drain(e);
}

void rh_emit_resources(const rh_emitter *e) {
    if (!e->uses_cuda) {
        rh_emit_filled(e, e->parts ? ONLY_PARTS : WITHOUT_CUDA);
        return;
    }
    bool stages_collectives = false;
    RH_EACH (index, e->fields) {
        const rh_op *op = &e->graph->ops[*index];
        stages_collectives |= rh_op_is_staging(op) && rh_op_has_call(&e->graph->ops[op->target]);
    }
    if (rh_emitter_has(e, rh_op_is_staging)) rh_emit_filled(e, STAGING);
    if (stages_collectives) rh_emit_filled(e, STAGING_OF_COLLECTIVES);
    emit_make(e);
    if (e->uses_nccl) rh_emit_connect(e);
    emit_free(e);
    rh_emit_filled(e, CREATE);
    if (e->uses_nccl) rh_emit_filled(e, CONNECT);
    if (e->parts && e->parts->uses_nccl) rh_emit_filled(e, AGREE_ON_PARTS);
    if (e->parts) RH_LINE(e, "if (!failure) failure = @_rh_make_parts(ops, &made->given);");
    rh_emit_filled(e, "    if (failure) @_ops_free(ops);\n    return failure;\n}\n");
}
