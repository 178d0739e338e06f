/* Writes the copies that bring the buffers of fused collectives together, and take them apart. */
#include "emit/c_emitter.h"

static const char TYPES[] = "typedef struct {\n"
                            "    void *to;\n"
                            "    const void *from;\n"
                            "    size_t bytes;\n"
                            "} @_rh_copy;\n\n"
                            "typedef struct {\n"
                            "    @_rh_copy *items;\n"
                            "    int count;\n"
                            "} @_rh_copies;\n";

static const char ON_HOST[] = "static void @_rh_copy_on_host(const @_rh_copies *c) {\n"
                              "    for (int i = 0; i < c->count; i++) memcpy(c->items[i].to, "
                              "c->items[i].from, c->items[i].bytes);\n"
                              "}\n";

static const char ON_STREAM[] =
    "static int @_rh_copy_on_stream(const @_rh_copies *c, cudaStream_t stream, int waits) {\n"
    "    for (int i = 0; i < c->count; i++)\n"
    "        TRY(cudaMemcpyAsync(c->items[i].to, c->items[i].from, c->items[i].bytes,\n"
    "                            cudaMemcpyDeviceToDevice, stream));\n"
    "    return waits && c->count ? (int)cudaStreamSynchronize(stream) : 0;\n"
    "}\n";

static bool is_on_host(const rh_op *op) { return rh_op_is_bucket(op) && op->memory == RH_HOST; }
static bool is_on_device(const rh_op *op) { return rh_op_is_bucket(op) && op->memory == RH_DEVICE; }

void rh_emit_bucket_types(const rh_emitter *e) {
    if (rh_emitter_has(e, is_on_device)) rh_emit_filled(e, "#include <cuda_runtime_api.h>\n");
    if (rh_emitter_has(e, rh_op_is_bucket)) rh_emit_filled(e, TYPES);
}

void rh_emit_bucket_members(const rh_emitter *e) {
    RH_EACH (op, e->fields)
        if (rh_op_is_bucket(&e->graph->ops[*op]))
            RH_LINE_FOR(e, *op, "@_rh_copies packing_of_$, unpacking_of_$;");
    if (rh_emitter_has(e, is_on_device))
        RH_LINE(e, "cudaStream_t copier; /* for those that the host waits for */");
}

void rh_emit_bucket_functions(const rh_emitter *e) {
    if (rh_emitter_has(e, is_on_host)) rh_emit_filled(e, ON_HOST);
    if (rh_emitter_has(e, is_on_device)) rh_emit_filled(e, ON_STREAM);
}

/* The bucket whose data the instruction is the first to use, or with `after` the last. */
static int bucket_at(const rh_emitter *e, const rh_instruction *i, bool after) {
    const rh_op *ops = e->graph->ops;
    if (i->action == RH_DO_LAUNCH && !rh_op_is_staging(&ops[i->op])) return i->op;
    if (i->action == RH_DO_LAUNCH)
        return (ops[i->op].memory == RH_DEVICE) == after ? ops[i->op].target : RH_NONE;
    if (i->action != (after ? RH_DO_WAIT : RH_DO_POST)) return RH_NONE;
    int op = after ? i->other : i->op;
    return ops[op].memory == RH_DEVICE && rh_graph_stages(e->graph) ? RH_NONE : op;
}

void rh_emit_bucket_copies(const rh_emitter *e, const rh_instruction *instruction, bool after) {
    int op = bucket_at(e, instruction, after);
    const char *un = after ? "un" : "";
    if (op == RH_NONE || !rh_op_is_bucket(&e->graph->ops[op])) return;
    if (instruction->action == RH_DO_LAUNCH)
        RH_LINE_FOR(e, op, "TRY(@_rh_copy_on_stream(&ops->%spacking_of_$, ops->streams[%d], 0));",
                    un, instruction->stream);
    else if (is_on_device(&e->graph->ops[op]))
        RH_LINE_FOR(e, op, "TRY(@_rh_copy_on_stream(&ops->%spacking_of_$, ops->copier, 1));", un);
    else
        RH_LINE_FOR(e, op, "@_rh_copy_on_host(&ops->%spacking_of_$);", un);
}
