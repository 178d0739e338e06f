/* Writes what joins a rewritten step to the user's struct.
 *
 * The rewritten graph is written as a step of its own, with a struct that the user does not see.
 * The functions here fill that in from the user's callbacks and buffers: once for what is staged or
 * goes via NCCL, and before each step for the rest, which the user may change between steps. */
#include "emit/c_emitter.h"

#include "model/rewrites/rewrites.h"

static const char ROOM[] = "/* Memory that lasts until @_ops_free(). NULL if there is none. */\n"
                           "static void *@_rh_room(@_rh_block *b, size_t bytes) {\n"
                           "    if (b->at && bytes <= b->bytes) return b->at;\n"
                           "    free(b->at);\n"
                           "    b->bytes = bytes;\n"
                           "    return b->at = calloc(bytes + 1, 1);\n"
                           "}\n";

static const char DEVICE_ROOM[] =
    "static void *@_rh_device_room(@_rh_block *b, size_t bytes) {\n"
    "    if (b->on_device && bytes <= b->bytes) return b->on_device;\n"
    "    if (b->on_device) cudaFree(b->on_device);\n"
    "    b->bytes = bytes;\n"
    "    if (cudaMalloc(&b->on_device, bytes + 1)) b->on_device = NULL;\n"
    "    return b->on_device;\n"
    "}\n";

static const char START[] =
    "/* The first of `count` things that lies in part `index` of `parts`. */\n"
    "static size_t @_rh_start(size_t count, int index, int parts) {\n"
    "    return count / (size_t)parts * (size_t)index +\n"
    "           count % (size_t)parts * (size_t)index / (size_t)parts;\n"
    "}\n";

static const char ITEM[] =
    "static void *@_rh_item(const void *buffer, size_t index, MPI_Datatype type) {\n"
    "    MPI_Aint lower = 0, extent = 0;\n"
    "    if (index) MPI_Type_get_extent(type, &lower, &extent);\n"
    "    return (void *)((size_t)buffer + (size_t)((MPI_Aint)index * extent));\n"
    "}\n";

static const char RUN_CHUNK[] =
    "static int @_rh_run_chunk(void *data, int piece, int pieces) {\n"
    "    const @_rh_chunk *c = (const @_rh_chunk *)data;\n"
    "    return c->run(c->data, c->chunk * pieces + piece, c->chunks * pieces);\n"
    "}\n";

static const char LAUNCH_CHUNK[] = "static int @_rh_launch_chunk(void *data, void *stream) {\n"
                                   "    const @_rh_chunk *c = (const @_rh_chunk *)data;\n"
                                   "    return c->launch(c->data, stream, c->chunk, c->chunks);\n"
                                   "}\n";

static const char CUT_COPY[] =
    "static int @_rh_cut_copy(@_rh_block *b, const @_copy *whole, int chunk, int chunks,\n"
    "                         const @_span **spans) {\n"
    "    size_t grain = whole->grain;\n"
    "    @_span *cut = (@_span *)@_rh_room(b, (size_t)whole->count * sizeof *cut);\n"
    "    if (!(*spans = cut)) return MPI_ERR_NO_MEM;\n"
    "    for (int i = 0; i < whole->count; i++) {\n"
    "        @_span s = whole->spans[i];\n"
    "        if (!grain || s.bytes % grain) return MPI_ERR_ARG;\n"
    "        size_t first = grain * @_rh_start(s.bytes / grain, chunk, chunks);\n"
    "        cut[i].to = (char *)s.to + first;\n"
    "        cut[i].from = (const char *)s.from + first;\n"
    "        cut[i].bytes = grain * @_rh_start(s.bytes / grain, chunk + 1, chunks) - first;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

static const char CUT_MESSAGES[] =
    "/* `edges` has the peer and the bundle of each of the rank's messages, and ends with -1. It "
    "is\n"
    " * NULL if there is one bundle. */\n"
    "typedef struct {\n"
    "    int chunk, chunks, piece, pieces, bundle;\n"
    "    const int *edges;\n"
    "} @_rh_share;\n\n"
    "static int @_rh_bundle_of(const @_message *list, int which, const int *edges) {\n"
    "    int earlier = 0;\n"
    "    for (int i = 0; i < which; i++) earlier += list[i].peer == list[which].peer;\n"
    "    for (; *edges >= 0; edges += 2)\n"
    "        if (*edges == list[which].peer && earlier-- == 0) return edges[1];\n"
    "    return -1;\n"
    "}\n\n"
    "static int @_rh_cut_messages(@_rh_block *b, const @_message *list, int count, @_rh_share s,\n"
    "                             const @_message **messages, int *kept) {\n"
    "    @_message *cut = (@_message *)@_rh_room(b, (size_t)count * sizeof *cut);\n"
    "    if (!(*messages = cut)) return MPI_ERR_NO_MEM;\n"
    "    *kept = 0;\n"
    "    for (int i = 0; i < count; i++) {\n"
    "        @_message m = list[i];\n"
    "        if (m.peer == MPI_PROC_NULL) continue;\n"
    "        int bundle = s.edges ? @_rh_bundle_of(list, i, s.edges) : 0;\n"
    "        if (bundle < 0 || m.count < 0) return MPI_ERR_COUNT;\n"
    "        if (bundle != s.bundle) continue;\n"
    "        size_t first = @_rh_start((size_t)m.count, s.chunk, s.chunks), bytes = 0;\n"
    "        m.count = (int)(@_rh_start((size_t)m.count, s.chunk + 1, s.chunks) - first);\n"
    "        m.buffer = @_rh_item(m.buffer, first, m.type);\n"
    "        if (s.pieces > 1) {\n"
    "            TRY(@_rh_item_bytes(m.type, &bytes));\n"
    "            size_t end = bytes *= (size_t)m.count;\n"
    "            first = @_rh_start(bytes, s.piece, s.pieces) / 64 * 64;\n"
    "            if (s.piece + 1 < s.pieces) end = @_rh_start(bytes, s.piece + 1, s.pieces) / 64 * "
    "64;\n"
    "            if (end - first > INT_MAX) return MPI_ERR_COUNT;\n"
    "            m.buffer = (char *)m.buffer + first;\n"
    "            m.count = (int)(end - first);\n"
    "            m.type = MPI_BYTE;\n"
    "        }\n"
    "        cut[(*kept)++] = m;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";
_Static_assert(RH_PIECE_ALIGNMENT == 64, "as in the text above");

static const char CALL[] =
    "typedef struct {\n"
    "    const void *input;\n"
    "    void *output;\n"
    "    int count;\n"
    "    MPI_Datatype type;\n"
    "    MPI_Op op;\n"
    "    int root;\n"
    "    MPI_Comm comm;\n"
    "    const int *input_counts, *input_offsets, *output_counts, *output_offsets;\n"
    "} @_rh_call;\n\n"
    "#define @_RH_COPY_CALL(to, from) \\\n"
    "    ((to).input = (from).input, (to).output = (from).output, (to).count = (from).count, \\\n"
    "     (to).type = (from).type, (to).op = (from).op, (to).root = (from).root, \\\n"
    "     (to).comm = (from).comm, (to).input_counts = (from).input_counts, \\\n"
    "     (to).input_offsets = (from).input_offsets, (to).output_counts = (from).output_counts, "
    "\\\n"
    "     (to).output_offsets = (from).output_offsets)\n";

static const char CUT_CALL[] =
    "/* A side with a block for each rank takes the vector form, as their chunks lie apart. */\n"
    "static int @_rh_cut_call(@_rh_block *b, @_rh_call *c, int splits_input, int splits_output,\n"
    "                         int chunk, int chunks) {\n"
    "    int ranks = 0, whole = c->count;\n"
    "    if (c->comm == MPI_COMM_NULL) return 0;\n"
    "    TRY(MPI_Comm_size(c->comm, &ranks));\n"
    "    if (splits_input || splits_output) {\n"
    "        if (c->input == MPI_IN_PLACE || c->output == MPI_IN_PLACE) return MPI_ERR_BUFFER;\n"
    "        if (whole > INT_MAX / ranks) return MPI_ERR_COUNT;\n"
    "        if (!@_rh_room(b, 4 * (size_t)ranks * sizeof(int))) return MPI_ERR_NO_MEM;\n"
    "    }\n"
    "    for (int side = 0; side < 2; side++) {\n"
    "        if (!(side ? splits_output : splits_input)) continue;\n"
    "        const int **counts = side ? &c->output_counts : &c->input_counts;\n"
    "        const int **offsets = side ? &c->output_offsets : &c->input_offsets;\n"
    "        int *cut = (int *)b->at + 2 * side * ranks;\n"
    "        for (int i = 0; i < ranks; i++) {\n"
    "            size_t count = (size_t)(*counts ? (*counts)[i] : whole);\n"
    "            int first = (int)@_rh_start(count, chunk, chunks);\n"
    "            cut[i] = (int)@_rh_start(count, chunk + 1, chunks) - first;\n"
    "            cut[ranks + i] = (*counts ? (*offsets)[i] : i * whole) + first;\n"
    "        }\n"
    "        *counts = cut;\n"
    "        *offsets = cut + ranks;\n"
    "    }\n"
    "    size_t first = @_rh_start((size_t)whole, chunk, chunks);\n"
    "    c->count = (int)(@_rh_start((size_t)whole, chunk + 1, chunks) - first);\n"
    "    if (!splits_input && c->input != MPI_IN_PLACE) c->input = @_rh_item(c->input, first, "
    "c->type);\n"
    "    if (!splits_output) c->output = @_rh_item(c->output, first, c->type);\n"
    "    return 0;\n"
    "}\n";

static const char FUSE[] =
    "static int @_rh_add_up(@_rh_call *c, const @_rh_call *members, int count) {\n"
    "    *c = members[0];\n"
    "    for (int i = 0; c->comm != MPI_COMM_NULL && i < count; i++) {\n"
    "        const @_rh_call *m = &members[i];\n"
    "        if (m->type != c->type || m->op != c->op || m->comm != c->comm || m->root != c->root "
    "||\n"
    "            m->input_counts || m->output_counts)\n"
    "            return MPI_ERR_ARG;\n"
    "        if (m->count < 0 || (i && m->count > INT_MAX - c->count)) return MPI_ERR_COUNT;\n"
    "        if (i) c->count += m->count;\n"
    "    }\n"
    "    return 0;\n"
    "}\n\n"
    "/* One side of a bucket, of so many `blocks`. Buffers that lie end to end serve as they are.\n"
    " * `b` is two blocks, and `uses_output` says which of a member's buffers it is. */\n"
    "static int @_rh_fuse(@_rh_block *b, void *(*room)(@_rh_block *, size_t), @_rh_call *c,\n"
    "    const @_rh_call *members, int count, int blocks, int uses_output, int receives,\n"
    "    int may_be_in_place, @_rh_copies *copies) {\n"
    "    size_t item = 0;\n"
    "    copies->count = 0;\n"
    "    if (blocks < 1 || !c->count) return 0;\n"
    "    TRY(@_rh_item_bytes(c->type, &item));\n"
    "    @_rh_copy *list = (@_rh_copy *)@_rh_room(b, (size_t)blocks * (size_t)count * sizeof "
    "*list);\n"
    "    if (!(copies->items = list)) return MPI_ERR_NO_MEM;\n"
    "    int n = 0, is_in_place = blocks == 1;\n"
    "    for (int i = 0; i < blocks * count; i++) {\n"
    "        const @_rh_call *m = &members[i % count];\n"
    "        const void *own = uses_output || m->input == MPI_IN_PLACE ? m->output : m->input;\n"
    "        if (m->input == MPI_IN_PLACE && !may_be_in_place) return MPI_ERR_BUFFER;\n"
    "        if (!m->count) continue;\n"
    "        list[n].bytes = item * (size_t)m->count;\n"
    "        list[n].from = list[n].to = (char *)own + (size_t)(i / count) * list[n].bytes;\n"
    "        is_in_place &= uses_output || m->input != MPI_IN_PLACE;\n"
    "        is_in_place &= !n || (char *)list[n - 1].to + list[n - 1].bytes == list[n].to;\n"
    "        n++;\n"
    "    }\n"
    "    char *at = (char *)(is_in_place ? list[0].to : room(b + 1, item * (size_t)blocks * "
    "(size_t)c->count));\n"
    "    if (!at) return MPI_ERR_NO_MEM;\n"
    "    if (uses_output) c->output = at;\n"
    "    if (!uses_output) c->input = at;\n"
    "    for (; !is_in_place && copies->count < n; at += list[copies->count++].bytes) {\n"
    "        if (receives) list[copies->count].from = at;\n"
    "        if (!receives) list[copies->count].to = at;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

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

static bool is_chunk(const rh_op *op) { return op->derived.chunk.count > 1; }

static bool is_cut(const rh_op *op) {
    return is_chunk(op) || op->derived.bundle.count > 1 || op->derived.piece.count > 1;
}

static bool is_cut_host_work(const rh_op *op) { return is_chunk(op) && rh_op_is_host_work(op); }
static bool is_cut_kernel(const rh_op *op) { return is_chunk(op) && rh_op_is_kernel(op); }
static bool is_cut_call(const rh_op *op) { return is_chunk(op) && rh_op_has_call(op); }
static bool is_cut_end(const rh_op *op) { return is_cut(op) && rh_op_is_point_to_point(op); }
static bool is_chunked_end(const rh_op *op) {
    return is_chunk(op) && rh_op_is_point_to_point(op) && !rh_op_is_nccl(op);
}

static bool is_posted_ahead(const rh_op *op) { return op->is_posted_ahead; }

static bool is_cut_copy(const rh_op *op) {
    return is_chunk(op) && rh_op_is_copy(op) && !rh_op_is_staging(op);
}

static bool is_bucket_on_device(const rh_op *op) {
    return rh_op_is_bucket(op) && op->memory == RH_DEVICE;
}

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
    if (!is_chunk(op)) {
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
    if (!is_cut(op)) {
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
    if (is_chunk(op))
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
    RH_EACH (op, j->parts->fields) chunks += is_chunk(&j->parts->graph->ops[*op]);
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

static void emit_helpers(const joiner *j) {
    const rh_emitter *e = j->e, *parts = j->parts;
    bool cuts_copies = rh_emitter_has(parts, is_cut_copy),
         cuts_ends = rh_emitter_has(parts, is_cut_end);
    bool cuts_calls = rh_emitter_has(parts, is_cut_call),
         fuses = rh_emitter_has(parts, rh_op_is_bucket);
    if (rh_emitter_has(parts, is_cut_host_work) || rh_emitter_has(parts, is_cut_kernel))
        rh_emit_filled(
            e, "static void *@_rh_chunk_at(@_rh_chunk *c, void *data, int chunk, int chunks) {\n"
               "    c->data = data;\n    c->chunk = chunk;\n    c->chunks = chunks;\n"
               "    return c;\n}\n");
    if (rh_emitter_has(parts, is_cut_host_work)) rh_emit_filled(e, RUN_CHUNK);
    if (rh_emitter_has(parts, is_cut_kernel)) rh_emit_filled(e, LAUNCH_CHUNK);
    if (cuts_copies || cuts_ends || cuts_calls || fuses) rh_emit_filled(e, ROOM);
    if (rh_emitter_has(parts, is_bucket_on_device)) rh_emit_filled(e, DEVICE_ROOM);
    if (cuts_copies || cuts_ends || cuts_calls) rh_emit_filled(e, START);
    if (cuts_ends || cuts_calls) rh_emit_filled(e, ITEM);
    if (cuts_copies) rh_emit_filled(e, CUT_COPY);
    if (cuts_ends) rh_emit_filled(e, CUT_MESSAGES);
    if (rh_emitter_has(parts, rh_op_has_call)) rh_emit_filled(e, CALL);
    if (cuts_calls) rh_emit_filled(e, CUT_CALL);
    if (!fuses) return;
    rh_emit(e, RH_NONE, "typedef %s_rh_copy @_rh_copy;\ntypedef %s_rh_copies @_rh_copies;\n\n",
            parts->prefix, parts->prefix);
    rh_emit_filled(e, FUSE);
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
    if (rh_emitter_has(j->parts, is_bucket_on_device))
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
    bool has_device_memory = rh_emitter_has(j->parts, is_bucket_on_device);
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
    emit_helpers(&j);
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
