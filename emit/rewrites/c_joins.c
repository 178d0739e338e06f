/* Writes what joins a rewritten step to the user's struct.
 *
 * The rewritten graph is written as a step of its own, with a struct that the user does not see.
 * The functions here fill that in from the user's callbacks and buffers: once for what is staged or
 * goes via NCCL, and before each step for the rest, which the user may change between steps. */
#include "emit/c_emitter.h"

#include "model/rewrites/rewrites.h"

static const char ADD_BYTES[] =
    "static int @_rh_add_bytes(const @_message *list, int count, int sign, long long *sum) {\n"
    "    for (int i = 0; i < count; i++) {\n"
    "        MPI_Count size = 0;\n"
    "        if (list[i].peer == MPI_PROC_NULL || !list[i].count) continue;\n"
    "        TRY(MPI_Type_size_x(list[i].type, &size));\n"
    "        *sum += sign * (long long)size * list[i].count;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

static const char DIGEST[] =
    "static size_t @_rh_digest(size_t digest, const @_message *list, int count) {\n"
    "    for (int i = 0; i < count; i++) {\n"
    "        digest = (digest * 1000003 + (size_t)list[i].buffer) * 1000003 + "
    "(size_t)list[i].count;\n"
    "        digest = digest * 1000003 + (size_t)list[i].peer;\n"
    "    }\n"
    "    return digest;\n"
    "}\n";

/* What the joining of one file needs. `e` writes the user's step, and `parts` the rewritten one. */
typedef struct {
    const rh_emitter *e, *parts;
    int block_count, chunk_count;
} joiner;

enum { BLOCKS_AN_OP = 4 };

static bool is_chunked_end(const rh_op *op) {
    return rh_op_is_chunk(op) && rh_op_is_point_to_point(op) && !rh_op_is_nccl(op);
}

static bool is_posted_ahead(const rh_op *op) { return op->is_posted_ahead; }

static bool is_first_part(const rh_op *op) {
    return !op->derived.chunk.index && !op->derived.bundle.index && !op->derived.piece.index;
}

static bool is_staged(const rh_graph *graph, const rh_op *op) {
    return rh_op_has_messages(op) && op->memory == RH_DEVICE && rh_graph_stages(graph);
}

static const char *part_field(const joiner *j, int op) { return j->parts->identifiers[op]; }

static const char *whole_field(const joiner *j, int op) {
    return j->e->identifiers[j->parts->graph->ops[op].derived.sources.items[0]];
}

static void take_member(const joiner *j, int op, const char *member) {
    RH_LINE(j->e, "p->%s.%s = ops->%s.%s;", part_field(j, op), member, whole_field(j, op), member);
}

static void join_work(joiner *j, int index) {
    const rh_op *op = &j->parts->graph->ops[index];
    const char *member = rh_op_is_host_work(op) ? "run" : "launch";
    if (!rh_op_is_chunk(op)) {
        take_member(j, index, member);
        take_member(j, index, "data");
        return;
    }
    int number = j->chunk_count++;
    RH_LINE(j->e, "if (!(r->chunks[%d].%s = ops->%s.%s)) return MPI_ERR_ARG;", number, member,
            whole_field(j, index), rh_op_is_host_work(op) ? "run" : "launch_chunk");
    RH_LINE(j->e, "p->%s.data = @_rh_chunk_at(&r->chunks[%d], ops->%s.data, %d, %d);",
            part_field(j, index), number, whole_field(j, index), op->derived.chunk.index,
            op->derived.chunk.count);
    RH_LINE(j->e, "p->%s.%s = @_rh_%s_chunk;", part_field(j, index), member, member);
}

static void join_copy(const joiner *j, int index) {
    rh_fraction chunk = j->parts->graph->ops[index].derived.chunk;
    take_member(j, index, "count");
    if (chunk.count == 1) take_member(j, index, "spans");
    if (chunk.count > 1)
        RH_LINE(j->e, "TRY(@_rh_cut_copy(&r->blocks[%d], &ops->%s, %d, %d, &p->%s.spans));",
                j->block_count, whole_field(j, index), chunk.index, chunk.count,
                part_field(j, index));
}

static void join_messages(const joiner *j, int index) {
    const rh_op *op = &j->parts->graph->ops[index];
    rh_derivation part = op->derived;
    const char *own = part_field(j, index), *whole = whole_field(j, index);
    if (!rh_op_is_cut(op)) {
        take_member(j, index, "messages");
        take_member(j, index, "count");
        if (!rh_op_is_nccl(op)) take_member(j, index, "requests");
        return;
    }
    RH_LINE(j->e, "{\n        @_rh_share share = {%d, %d, %d, %d, %d, NULL};", part.chunk.index,
            part.chunk.count, part.piece.index, part.piece.count, part.bundle.index);
    if (part.bundle.count > 1)
        RH_LINE(j->e, "    share.edges = &@_rh_edges_of_%s[@_rh_first_of_%s[r->rank]];", whole,
                whole);
    RH_LINE(j->e,
            "    TRY(@_rh_cut_messages(&r->blocks[%d], ops->%s.messages, ops->%s.count, share,",
            j->block_count, whole, whole);
    RH_LINE(j->e, "        &p->%s.messages, &p->%s.count));\n    }", own, own);
    if (rh_op_is_nccl(op)) return;
    RH_LINE(j->e, "p->%s.requests = (MPI_Request *)@_rh_room(&r->blocks[%d],", own,
            j->block_count + 1);
    RH_LINE(j->e, "    (size_t)p->%s.count * sizeof(MPI_Request));", own);
    RH_LINE(j->e, "if (!p->%s.requests) return MPI_ERR_NO_MEM;", own);
}

static void fuse_calls(const joiner *j, int index) {
    const rh_op *op = &j->parts->graph->ops[index];
    int count = op->derived.sources.count;
    bool is_elementwise = !rh_call_may_be_uneven(op->call) && op->call != RH_REDUCE_SCATTER;
    RH_LINE(j->e, "    @_rh_call members[%d], *c = &call;", count);
    for (int i = 0; i < count; i++)
        RH_LINE_FOR(j->e, op->derived.sources.items[i], "    @_RH_COPY_CALL(members[%d], ops->$);",
                    i);
    RH_LINE(j->e, "    TRY(@_rh_add_up(c, members, %d));", count);
    RH_LINE(j->e, "    if (c->comm != MPI_COMM_NULL) {");
    rh_emit_ranks_of_collective(j->e);
    for (int receives = 0; receives < 2; receives++) {
        RH_LINE(j->e, "    TRY(@_rh_fuse(&r->blocks[%d], @_rh_%sroom, c, members, %d, %s,",
                j->block_count + 2 * receives, op->memory == RH_DEVICE ? "device_" : "", count,
                rh_side_of_call(op->call, receives).blocks);
        RH_LINE(j->e, "        %d, %d, %d, &p->%spacking_of_%s));",
                receives || op->call == RH_BCAST, receives, is_elementwise, receives ? "un" : "",
                part_field(j, index));
    }
    RH_LINE(j->e, "    }");
}

static void join_call(const joiner *j, int index) {
    const rh_op *op = &j->parts->graph->ops[index];
    RH_LINE(j->e, "{\n        @_rh_call call;");
    if (rh_op_is_bucket(op))
        fuse_calls(j, index);
    else
        RH_LINE(j->e, "    @_RH_COPY_CALL(call, ops->%s);", whole_field(j, index));
    if (rh_op_is_chunk(op))
        RH_LINE(j->e, "    TRY(@_rh_cut_call(&r->blocks[%d], &call, %d, %d, %d, %d));",
                j->block_count, rh_side_of_call(op->call, false).has_counts,
                rh_side_of_call(op->call, true).has_counts, op->derived.chunk.index,
                op->derived.chunk.count);
    RH_LINE(j->e, "    @_RH_COPY_CALL(p->%s, call);\n    }", part_field(j, index));
}

static void join_op(joiner *j, int index) {
    const rh_op *op = &j->parts->graph->ops[index];
    size_t start = j->e->text->length;
    if (rh_op_has_body(op)) join_work(j, index);
    if (rh_op_is_copy(op)) join_copy(j, index);
    if (rh_op_is_point_to_point(op)) join_messages(j, index);
    if (rh_op_has_call(op)) join_call(j, index);
    if (rh_op_is_algorithm(op)) take_member(j, index, "outgoing");
    if (rh_op_is_algorithm(op)) take_member(j, index, "incoming");
    rh_emit_only_where_run(j->e, op->derived.sources.items[0], start);
    j->block_count += BLOCKS_AN_OP;
}

static void emit_joining(joiner *j, const char *name, bool are_fixed) {
    const rh_graph *graph = j->parts->graph;
    rh_emit(j->e, RH_NONE, "static int @_rh_%s(const @_ops *ops, struct @_rh_rewritten *r) {\n",
            name);
    RH_LINE(j->e, "%s_ops *p = &r->ops;\n    p->comm = ops->comm;", j->parts->prefix);
    rh_emit_set_variable(j->e);
    RH_EACH (index, j->parts->fields) {
        const rh_op *op = &graph->ops[*index];
        if (!rh_op_is_staging(op) && (is_staged(graph, op) || rh_op_is_nccl(op)) == are_fixed)
            join_op(j, *index);
    }
    rh_emit_filled(j->e, "    return 0;\n}\n");
}

/* Returns whether the op's channel is split by neighbour, which is for so many ranks alone. */
static bool emit_edges(const joiner *j, const rh_op *part) {
    rh_derivation own = part->derived;
    if (!rh_op_is_point_to_point(part) || own.bundle.count == 1) return false;
    if (!is_first_part(part)) return true;
    const rh_emitter *e = j->e;
    int whole = own.sources.items[0];
    const rh_channel *channel = e->graph->ops[whole].channel;
    const rh_message_index *index = rh_channel_side(channel, rh_op_sends(part));
    rh_emit(e, whole, "static const int @_rh_first_of_$[] = {");
    for (int rank = 0; rank < e->graph->ranks; rank++)
        rh_text_format(e->text, "%s%d,", rank % 16 ? " " : "\n    ", 2 * index->first[rank] + rank);
    rh_emit(e, whole, "};\nstatic const int @_rh_edges_of_$[] = {");
    for (int rank = 0; rank < e->graph->ranks; rank++) {
        rh_text_format(e->text, "\n    ");
        for (int i = index->first[rank]; i < index->first[rank + 1]; i++) {
            rh_message message = channel->messages[index->messages[i]];
            rh_text_format(e->text, "%d, %d, ", rh_op_sends(part) ? message.to : message.from,
                           rh_message_bundle(channel, index->messages[i], own.bundle.count));
        }
        rh_text_format(e->text, "-1,");
    }
    rh_text_format(e->text, "};\n\n");
    return true;
}

static void emit_types(const joiner *j) {
    const rh_emitter *e = j->e;
    int chunks = 1;
    RH_EACH (op, j->parts->fields) chunks += rh_op_is_chunk(&j->parts->graph->ops[*op]);
    rh_emit_filled(
        e, "typedef struct {\n    void *at, *on_device;\n    size_t bytes;\n} @_rh_block;\n\n"
           "typedef struct {\n"
           "    int (*run)(void *data, int piece, int pieces);\n"
           "    int (*launch)(void *data, void *stream, int chunk, int chunks);\n"
           "    void *data;\n"
           "    int chunk, chunks;\n"
           "} @_rh_chunk;\n\n"
           "struct @_rh_rewritten {");
    RH_LINE(e, "%s_ops ops;", j->parts->prefix);
    RH_LINE(e, "@_rh_block blocks[%d];", 1 + BLOCKS_AN_OP * j->parts->fields.count);
    RH_LINE(e, "@_rh_chunk chunks[%d];", chunks);
    if (e->rotates) RH_LINE(e, "size_t posted; /* a digest of the receives that are posted */");
    rh_emit_filled(e, "    int rank;\n};\n");
}

/* A rank that has gone on may not send until all have taken their receives back. */
static void emit_rotation_end(const joiner *j) {
    const rh_emitter *e = j->e;
    rh_emit_filled(e, "/* Takes back the receives that the last step has posted for the next. */\n"
                      "static int @_rh_end_rotation(const @_ops *ops, int goes_on) {");
    RH_LINE(e, "%s_ops *p = ops->rewritten ? &ops->rewritten->ops : NULL;", j->parts->prefix);
    RH_LINE(e, "if (!p || !p->has_posted) return 0;\n    p->has_posted = 0;");
    RH_EACH (op, j->parts->fields) {
        const char *own = part_field(j, *op);
        if (!j->parts->graph->ops[*op].is_posted_ahead) continue;
        RH_LINE(e, "for (int i = 0; i < p->%s.count; i++) {", own);
        RH_LINE(e, "    MPI_Request *request = &p->%s.requests[i];", own);
        rh_emit_filled(e, "        if (*request != MPI_REQUEST_NULL) TRY(MPI_Cancel(request));\n"
                          "        TRY(MPI_Wait(request, MPI_STATUS_IGNORE));\n    }");
    }
    rh_emit_filled(e, "    return goes_on ? MPI_Barrier(ops->comm) : 0;\n}\n");
}

/* A receive that is posted cannot follow its buffer. */
static void emit_check_of_posted(const joiner *j) {
    const rh_emitter *e = j->e;
    rh_emit_filled(e, DIGEST);
    rh_emit_filled(e, "/* Refuses receives that have changed since they were posted. */\n"
                      "static int @_rh_check_posted(const @_ops *ops, struct @_rh_rewritten *r) {\n"
                      "    size_t digest = 0;");
    rh_emit_set_variable(e);
    RH_EACH (index, j->parts->fields) {
        const rh_op *op = &j->parts->graph->ops[*index];
        if (!op->is_posted_ahead || !is_first_part(op)) continue;
        size_t start = e->text->length;
        int whole = op->derived.sources.items[0];
        RH_LINE_FOR(e, whole, "digest = @_rh_digest(digest, ops->$.messages, ops->$.count);");
        rh_emit_only_where_run(e, whole, start);
    }
    rh_emit_filled(e, "    if (r->ops.has_posted && digest != r->posted) return MPI_ERR_BUFFER;\n"
                      "    r->posted = digest;\n"
                      "    return 0;\n"
                      "}\n");
}

/* The sum also keeps a rank from sending while another has yet to free an earlier step. */
static void emit_agreement(const joiner *j) {
    const rh_emitter *e = j->e;
    if (rh_emitter_has(j->parts, is_chunked_end)) rh_emit_filled(e, ADD_BYTES);
    rh_emit_filled(e, "/* A receive that is larger than its message would get the chunks in the "
                      "wrong places. */\n"
                      "static int @_rh_agree_on_messages(const @_ops *ops) {\n"
                      "    long long surplus = 0;");
    rh_emit_set_variable(e);
    RH_EACH (index, j->parts->fields) {
        const rh_op *op = &j->parts->graph->ops[*index];
        if (!is_chunked_end(op) || !is_first_part(op)) continue;
        size_t start = e->text->length;
        int whole = op->derived.sources.items[0];
        RH_LINE_FOR(e, whole, "TRY(@_rh_add_bytes(ops->$.messages, ops->$.count, %d, &surplus));",
                    rh_op_sends(op) ? -1 : 1);
        rh_emit_only_where_run(e, whole, start);
    }
    rh_emit_filled(
        e, "    TRY(MPI_Allreduce(MPI_IN_PLACE, &surplus, 1, MPI_LONG_LONG, MPI_SUM, ops->comm));\n"
           "    return surplus ? MPI_ERR_COUNT : 0;\n"
           "}\n");
}

static void emit_making(const joiner *j, bool has_edges) {
    const rh_emitter *e = j->e;
    bool must_agree = e->rotates || rh_emitter_has(j->parts, is_chunked_end);
    if (must_agree) emit_agreement(j);
    rh_emit_filled(e, "/* `given` is the struct as it was before anything in it was staged. */\n"
                      "static int @_rh_make_parts(@_ops *ops, const @_ops *given) {");
    if (must_agree) RH_LINE(e, "TRY(@_rh_agree_on_messages(given));");
    rh_emit_filled(
        e, "    struct @_rh_rewritten *r = (struct @_rh_rewritten *)calloc(1, sizeof *r);\n"
           "    int ranks = 0, failure = r ? MPI_Comm_rank(ops->comm, &r->rank) : MPI_ERR_NO_MEM;\n"
           "    ops->rewritten = r;\n"
           "    if (!failure) failure = MPI_Comm_size(ops->comm, &ranks);");
    if (has_edges)
        RH_LINE(e, "if (!failure && ranks != %d) failure = MPI_ERR_COMM;", e->graph->ranks);
    RH_LINE(e, "if (!failure) failure = @_rh_join_once(given, r);");
    RH_LINE(e, "if (!failure) failure = @_rh_join(given, r);");
    if (rh_emitter_has(j->parts, rh_op_is_bucket_on_device))
        RH_LINE(e, "if (!failure) failure = (int)cudaStreamCreateWithFlags(&r->ops.copier, "
                   "cudaStreamNonBlocking);");
    if (j->parts->uses_nccl)
        rh_emit_filled(
            e,
            "    int any = failure != 0; /* no rank is to wait in NCCL for one that has failed */\n"
            "    TRY(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, ops->comm));\n"
            "    if (!failure && any) failure = MPI_ERR_OTHER;");
    RH_LINE(e, "return failure ? failure : %s_ops_create(&r->ops);\n}\n", j->parts->prefix);
}

static void emit_freeing(const joiner *j) {
    const rh_emitter *e = j->e;
    bool has_device_memory = rh_emitter_has(j->parts, rh_op_is_bucket_on_device);
    rh_emit_filled(e, "static void @_rh_free_parts(@_ops *ops) {\n"
                      "    struct @_rh_rewritten *r = ops->rewritten;\n"
                      "    if (!r) return;");
    if (e->rotates) RH_LINE(e, "@_rh_end_rotation(ops, 0);");
    RH_LINE(e, "%s_ops_free(&r->ops);", j->parts->prefix);
    if (has_device_memory) RH_LINE(e, "if (r->ops.copier) cudaStreamDestroy(r->ops.copier);");
    RH_LINE(e, "for (size_t i = 0; i < sizeof r->blocks / sizeof *r->blocks; i++) {");
    RH_LINE(e, "    free(r->blocks[i].at);");
    if (has_device_memory)
        RH_LINE(e, "    if (r->blocks[i].on_device) cudaFree(r->blocks[i].on_device);");
    rh_emit_filled(e, "    }\n    free(r);\n    ops->rewritten = NULL;\n}\n");
}

bool rh_emitter_rotates(const rh_emitter *parts) { return rh_emitter_has(parts, is_posted_ahead); }

void rh_emit_joins(const rh_emitter *e) {
    joiner j = {e, .parts = e->parts};
    bool has_edges = false;
    emit_types(&j);
    rh_emit_cutting(e);
    RH_EACH (op, j.parts->fields) has_edges |= emit_edges(&j, &j.parts->graph->ops[*op]);
    emit_joining(&j, "join_once", true);
    emit_joining(&j, "join", false);
    if (rh_emitter_has(j.parts, rh_op_has_call)) rh_emit_filled(e, "#undef @_RH_COPY_CALL\n");
    if (e->rotates) emit_rotation_end(&j);
    if (e->rotates) emit_check_of_posted(&j);
    emit_making(&j, has_edges);
    emit_freeing(&j);
}

void rh_emit_rewritten_orders(const rh_emitter *e) {
    const char *parts = e->parts->prefix;
    rh_emit_filled(e, "int @_step(const @_ops *ops) {\n"
                      "    if (!ops->rewritten) return MPI_ERR_ARG;");
    if (e->runs_ahead) RH_LINE(e, "TRY(@_rh_begin_step(ops, 1));");
    if (e->rotates) RH_LINE(e, "TRY(@_rh_check_posted(ops, ops->rewritten));");
    RH_LINE(e, "TRY(@_rh_join(ops, ops->rewritten));");
    RH_LINE(e, "TRY(%s_step(&ops->rewritten->ops));", parts);
    if (e->rotates) RH_LINE(e, "ops->rewritten->ops.has_posted = 1;");
    rh_emit(e, RH_NONE,
            "    return 0;\n}\n\n"
            "typedef %s_rh_guard @_rh_guard;\n"
            "enum { @_rh_GUARDS = %s_rh_GUARDS };\n\n"
            "static int @_rh_run_guarded(@_ops own, @_rh_guard *guards, const char **changed) {\n"
            "    if (!own.rewritten) return MPI_ERR_ARG;\n",
            parts, parts);
    if (e->runs_ahead) RH_LINE(e, "TRY(@_rh_begin_step(&own, 5));");
    if (e->rotates) RH_LINE(e, "TRY(@_rh_end_rotation(&own, 1));");
    RH_LINE(e, "TRY(@_rh_join(&own, own.rewritten));");
    RH_LINE(e, "return %s_rh_run_guarded(own.rewritten->ops, guards, changed);\n}\n", parts);
}
