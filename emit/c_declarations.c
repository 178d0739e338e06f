/* Writes the top of an emitted file: the struct of the user's callbacks and buffers. */
#include "emit/c_emitter.h"

static bool is_launched_by_user(const rh_op *op) {
    return rh_op_is_on_stream(op) && !rh_op_is_copy(op) && !rh_op_is_nccl(op);
}

#define MESSAGES                       \
    "    const @_message *messages;\n" \
    "    int count;"
#define EXCHANGE                                                                                 \
    "    /* One for each of this rank's edges in the channel, in any order. The k-th that goes " \
    "to\n"                                                                                       \
    "     * a peer arrives in the k-th that comes from this rank. */\n"                          \
    "    const @_message *outgoing, *incoming;"
#define COLLECTIVE                                                          \
    "    const void *input;\n"                                              \
    "    void *output; /* a broadcast's one buffer */\n"                    \
    "    int count;\n"                                                      \
    "    MPI_Datatype type;\n"                                              \
    "    MPI_Op op;\n"                                                      \
    "    int root;\n"                                                       \
    "    MPI_Comm comm; /* MPI_COMM_NULL on a rank that takes no part */\n" \
    "    /* For the vector forms; otherwise NULL. */\n"                     \
    "    const int *input_counts, *input_offsets, *output_counts, *output_offsets;"
#define MADE "\n    /* @_ops_create() sets the rest. */"

/* In the members @ stands for the prefix. A list of messages is not `needed`: a rank may have none,
 * so one that is left empty cannot be told from one that is. */
typedef struct {
    bool (*serves)(const rh_op *op);
    const char *name;
    const char *needed; /* the member that the user must set */
    const char *members;
    bool is_nccl;
} op_type;

static const op_type TYPES[] = {
    {rh_op_is_host_work, "cpu", "run",
     .members = "    int (*run)(void *data, int piece, int pieces); /* does one of so many equal "
                "parts */\n"
                "    void *data;"},
    {is_launched_by_user, "gpu", "launch",
     .members = "    int (*launch)(void *data, void *stream); /* must not wait for its work */\n"
                "    void *data;"},
    {rh_op_is_copy, "copy",
     .members = "    const @_span *spans; /* their host ends must be pinned */\n"
                "    int count;"},
    {rh_op_is_algorithm, "exchange", .members = EXCHANGE},
    {rh_op_is_point_to_point, "messages",
     .members = MESSAGES "\n    MPI_Request *requests; /* room for `count` */"},
    {rh_op_has_call, "collective", "comm", .members = COLLECTIVE},
    {rh_op_is_algorithm, "nccl_exchange", NULL, EXCHANGE MADE "\n    int sends, receives;", true},
    {rh_op_is_point_to_point, "nccl_messages", NULL, MESSAGES MADE, true},
    {rh_op_has_call, "nccl_collective", "comm",
     COLLECTIVE MADE "\n    ncclComm_t team;\n    int rank, ranks;\n    size_t item_bytes;", true},
};

static const char SPAN[] = "typedef struct {\n"
                           "    void *to;\n"
                           "    const void *from;\n"
                           "    size_t bytes;\n"
                           "} @_span;\n";

static const char MESSAGE[] = "typedef struct {\n"
                              "    void *buffer;\n"
                              "    int count;\n"
                              "    MPI_Datatype type;\n"
                              "    int peer;\n"
                              "} @_message;\n";

static const char DRAIN[] =
    "/* Waits for the streams, which a step does not. Call it after the last step, and before "
    "anything\n"
    " * but the next step touches what the ops use. */\n"
    "int @_step_drain(const @_ops *ops);\n";

static const char FUNCTIONS[] =
    "/* Each function that has a status returns 0, or the first status of a call or callback that "
    "is not.\n"
    " * Other ranks may then be left waiting, so end the job. */\n\n"
    "/* Runs one step in the chosen order. All ranks call it. */\n"
    "int @_step(const @_ops *ops);\n\n"
    "/* Runs one step in the order in which it was described. */\n"
    "int @_step_as_described(const @_ops *ops);\n\n"
    "/* Makes the streams, with their priorities, and the events. Messages that are staged get "
    "their\n"
    " * pinned buffers and the spans of their copies: give them your buffers in device memory, "
    "with\n"
    " * datatypes that have no gaps. Call it once, when all else is filled in. */\n"
    "int @_ops_create(@_ops *ops);\n\n"
    "/* Frees what @_ops_create() made, and puts back what it replaced. With NCCL all ranks\n"
    " * call it, and none does after a step has failed. */\n"
    "void @_ops_free(@_ops *ops);\n\n"
    "/* An array that a step changes. */\n"
    "typedef struct {\n"
    "    const char *name;\n"
    "    void *buffer;\n"
    "    size_t count;\n"
    "    MPI_Datatype type; /* without gaps */\n"
    "    int on_device;\n"
    "    double tolerance; /* as a part of its largest value on the rank; with 0, all bits must "
    "agree */\n"
    "} @_step_array;\n\n"
    "enum { @_MESSAGE_SIZE = 256 };\n\n"
    "/* Runs `steps` steps in each order from the arrays' present values, and then puts those "
    "back. All\n"
    " * ranks call it. Returns 0 if the results agree on all ranks. `message` says so, or which "
    "array\n"
    " * differs, or what else is wrong. */\n"
    "int @_step_compare(const @_ops *ops, const @_step_array *arrays, int count, int steps,\n"
    "                   char message[@_MESSAGE_SIZE]);\n";

static const op_type *type_of(const rh_op *op) {
    const op_type *type = TYPES;
    while (!type->serves(op) || type->is_nccl != rh_op_is_nccl(op)) type++;
    return type;
}

static void add_type(const rh_emitter *e, const op_type *type) {
    const rh_op *user = NULL;
    RH_EACH (op, e->fields)
        if (type_of(&e->graph->ops[*op]) == type) user = &e->graph->ops[*op];
    if (!user) return;
    rh_emit_filled(e, "typedef struct {");
    rh_emit_filled(e, type->members);
    if (e->parts && type->serves == is_launched_by_user)
        RH_LINE(e,
                "/* Launches one of so many equal parts; for the ops that are cut into chunks. */\n"
                "    int (*launch_chunk)(void *data, void *stream, int chunk, int chunks);");
    if (e->parts && type->serves == rh_op_is_copy)
        RH_LINE(
            e,
            "size_t grain; /* for one that is cut into chunks: the bytes that belong together */");
    if (rh_op_is_on_stream(user)) {
        RH_LINE(e, "cudaEvent_t done%s",
                e->runs_ahead ? "[2]; /* which steps take in turn */" : ";");
        if (e->graph_count)
            RH_LINE(e, "cudaEvent_t captured; /* for the ops in the same CUDA Graph */");
    }
    rh_emit(e, RH_NONE, "} @_%s;\n\n", type->name);
}

static bool is_cut_into_chunks(const rh_emitter *parts, int whole) {
    RH_EACH (op, parts->fields) {
        rh_derivation part = parts->graph->ops[*op].derived;
        if (part.sources.count && part.sources.items[0] == whole) return part.chunk.count > 1;
    }
    return false;
}

static void add_field(const rh_emitter *e, int index) {
    const rh_op *op = &e->graph->ops[index];
    rh_emit(e, index, "    @_%s $; /* %s", type_of(op)->name, e->remarks[index]);
    if (rh_op_is_staging(op)) rh_emit(e, op->target, ": stages $; @_ops_create() fills it in");
    if (e->parts && is_cut_into_chunks(e->parts, index))
        rh_text_format(e->text, "; cut into chunks");
    if (op->on) {
        rh_text_format(e->text, "; only on ");
        rh_op_ranks_format(e->graph, op, e->text);
    }
    rh_emit_filled(e, " */");
}

static void add_streams(const rh_emitter *e) {
    if (e->keeps_state)
        RH_LINE(e, "/* @_ops_create() makes these, and the ops' events. */");
    else
        RH_LINE(
            e, "/* @_ops_create() makes these, and each `done`. Your own must be non-blocking. */");
    rh_text_format(e->text, "    cudaStream_t streams[%d];", e->stream_count);
    int high_count = 0;
    for (int i = 0; i < e->stream_count; i++)
        if (e->is_high_priority[i])
            rh_text_format(e->text, "%s%d",
                           high_count++ ? ", " : " /* of the highest priority: ", i);
    rh_emit_filled(e, high_count ? " */" : "");
}

static bool has_field(const rh_emitter *e, bool (*is)(const rh_op *op)) {
    RH_EACH (op, e->fields)
        if (is(&e->graph->ops[*op])) return true;
    return false;
}

static void add_headers_and_lists(const rh_emitter *e) {
    if (e->uses_cuda) rh_emit_filled(e, "#include <cuda_runtime_api.h>");
    rh_emit_filled(e, "#include <float.h>\n#include <limits.h>\n#include <mpi.h>");
    if (has_field(e, rh_op_is_nccl)) rh_emit_filled(e, "#include <nccl.h>");
    rh_emit_filled(e, "#include <stddef.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                      "#include <string.h>\n");
    if (has_field(e, rh_op_is_copy) || (e->parts && has_field(e->parts, rh_op_is_copy)))
        rh_emit_filled(e, SPAN);
    if (has_field(e, rh_op_has_messages)) rh_emit_filled(e, MESSAGE);
}

/* The lists are the user's types, so that they can be handed on. */
static void add_lists_of_parts(const rh_emitter *e) {
    rh_emit_filled(
        e, "/* The step as it is rewritten. Nothing of it is for you to fill in or to call. */");
    if (has_field(e, rh_op_is_copy))
        rh_emit(e, RH_NONE, "typedef %s_span @_span;\n\n", e->whole->prefix);
    if (has_field(e, rh_op_has_messages))
        rh_emit(e, RH_NONE, "typedef %s_message @_message;\n\n", e->whole->prefix);
    rh_emit_bucket_types(e);
}

static void add_functions_of_parts(const rh_emitter *e) {
    rh_emit_filled(e, "static int @_step(const @_ops *ops);\n"
                      "static int @_ops_create(@_ops *ops);\n"
                      "static void @_ops_free(@_ops *ops);");
    rh_emit_filled(e, e->runs_ahead ? "static int @_step_drain(const @_ops *ops);\n" : "");
}

void rh_emit_declarations(const rh_emitter *e) {
    (e->whole ? add_lists_of_parts : add_headers_and_lists)(e);
    for (int row = 0; row < RH_COUNT(TYPES); row++) add_type(e, &TYPES[row]);
    rh_emit_filled(e,
                   "typedef struct {\n"
                   "    MPI_Comm comm; /* for the step's messages alone: a duplicate of yours */");
    if (e->uses_cuda) add_streams(e);
    for (int i = 0; i < e->fields.count; i++) {
        if (i == e->chosen_field_count)
            RH_LINE(e, "/* Only the described order needs the ops from here on. */");
        add_field(e, e->fields.items[i]);
    }
    if (e->uses_cuda)
        rh_emit_filled(e, "    struct @_rh_resources *resources; /* leave it NULL */");
    if (e->parts) RH_LINE(e, "struct @_rh_rewritten *rewritten; /* leave it NULL */");
    if (e->whole && e->rotates)
        RH_LINE(e, "int has_posted; /* whether the last step has posted receives for this one */");
    rh_emit_bucket_members(e);
    rh_emit_filled(e, "} @_ops;\n");
    if (e->whole) add_functions_of_parts(e);
    if (e->whole) return;
    rh_emit_filled(e, FUNCTIONS);
    if (e->graph->runs_ahead) rh_emit_filled(e, DRAIN);
}

void rh_emit_op_sets(const rh_emitter *e) {
    if (e->sets.firsts.count == 1) return;
    rh_emit(
        e, RH_NONE,
        "/* Ranks with the same ops are an op set. Gives this rank's, or -1 in a job of another "
        "size. */\n"
        "static int @_rh_op_set(const @_ops *ops) {\n"
        "    static const int set_of[%d] = {",
        e->graph->ranks);
    for (int rank = 0; rank < e->graph->ranks; rank++)
        rh_text_format(e->text, "%s%d,", rank % 24 ? " " : "\n        ", e->sets.set_of[rank]);
    rh_text_format(e->text,
                   "};\n"
                   "    int rank = 0, ranks = 0;\n"
                   "    if (MPI_Comm_rank(ops->comm, &rank) || MPI_Comm_size(ops->comm, &ranks)) "
                   "return -1;\n"
                   "    return ranks == %d ? set_of[rank] : -1;\n"
                   "}\n\n",
                   e->graph->ranks);
}

void rh_emit_unset_field(const rh_emitter *e) {
    rh_emit_filled(e, "static const char *@_rh_unset_field(const @_ops *ops) {\n    (void)ops;");
    if (e->chosen_field_count < e->fields.count) rh_emit_set_variable(e);
    for (int i = e->chosen_field_count; i < e->fields.count; i++) {
        int op = e->fields.items[i];
        const char *needed = type_of(&e->graph->ops[op])->needed;
        size_t start = e->text->length;
        if (needed) RH_LINE_FOR(e, op, "if (!ops->$.%s) return \"$\";", needed);
        rh_emit_only_where_run(e, op, start);
    }
    if (e->keeps_state) RH_LINE(e, "if (!ops->resources) return \"what @_ops_create() makes\";");
    if (rh_emitter_has(e, rh_op_is_nccl_with_peers))
        RH_LINE(e, "if (ops->resources->is_unmatched) return \"one end of a message via NCCL\";");
    rh_emit_filled(e, "    return NULL;\n}\n");
}
