/* Writes the functions that cut the user's buffers into chunks and pieces, or fuse them into
 * buckets. A file gets only those that its rewrites need. */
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
    "        if (side && ranks == 1) { /* MPICH 4.0's allgather takes no notice of the offset. */\n"
    "            c->output = @_rh_item(c->output, (size_t)cut[1], c->type);\n"
    "            cut[1] = 0;\n"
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

static bool is_cut_host_work(const rh_op *op) {
    return rh_op_is_chunk(op) && rh_op_is_host_work(op);
}
static bool is_cut_kernel(const rh_op *op) { return rh_op_is_chunk(op) && rh_op_is_kernel(op); }
static bool is_cut_call(const rh_op *op) { return rh_op_is_chunk(op) && rh_op_has_call(op); }
static bool is_cut_end(const rh_op *op) { return rh_op_is_cut(op) && rh_op_is_point_to_point(op); }

static bool is_cut_copy(const rh_op *op) {
    return rh_op_is_chunk(op) && rh_op_is_copy(op) && !rh_op_is_staging(op);
}

void rh_emit_cutting(const rh_emitter *e) {
    const rh_emitter *parts = e->parts;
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
    if (rh_emitter_has(parts, rh_op_is_bucket_on_device)) rh_emit_filled(e, DEVICE_ROOM);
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
