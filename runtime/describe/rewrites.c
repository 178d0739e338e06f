/* The public functions that allow rewrites, and the checks of what they promise. */
#include "model/rewrites/rewrites.h"
#include "base/random.h"
#include "mpi/datatypes.h"
#include "runtime/describe/describe.h"
#include "runtime/execute/execute.h"

#include <string.h>

void rh_step_chunks(rh_step *step, int chunks) {
    if (!rh_step_has_latest(step, __func__) ||
        !rh_step_require(step, rh_op_has_key(rh_step_latest(step), RH_KEY_CHUNKS),
                         "only a group can have chunks"))
        return;
    if (chunks >= 1 && chunks <= RH_MAX_CHUNKS)
        rh_step_latest(step)->chunks = chunks;
    else
        RH_OP_REFUSE(step->graph, step->latest, &step->error, "chunks must be from 1 to %d",
                     RH_MAX_CHUNKS);
}

void rh_step_grain(rh_step *step, size_t grain) {
    if (!rh_step_has_latest(step, __func__)) return;
    rh_grains *grains = step->bodies[step->latest].grains;
    if (!rh_step_require(step, grains, "only a kernel or a copy has a grain")) return;
    if (grains->count && (!grain || grains->count % grain))
        RH_OP_REFUSE(step->graph, step->latest, &step->error,
                     "its grain, %zu, does not divide its size, %zu", grain, grains->count);
    else
        grains->grain = grain ? grain : 1;
}

void rh_step_fuse(rh_step *step, const char *label) {
    if (rh_step_has_latest(step, __func__) &&
        rh_step_require(step, rh_op_has_key(rh_step_latest(step), RH_KEY_FUSE),
                        "only a collective that is not emulated can be fused") &&
        rh_step_require(step, label && *label, "is to be fused under a label that is empty"))
        rh_step_latest(step)->fuse = rh_step_keep(step, label, strlen(label) + 1);
}

static const char *obstacle_to_chunks(const rh_op *op, const rh_body *body) {
    if (op->stage) return "a call in a group with chunks cannot be emulated";
    if (body->gpu && !body->gpu_chunk)
        return "is in a group with chunks, so its body must learn which it is to do; describe it "
               "with rh_step_gpu_chunked()";
    if (body->grains && body->grains->count && !body->grains->grain)
        return "is a copy in a group with chunks, so it needs rh_step_grain() with the bytes that "
               "belong together";
    return NULL;
}

static const char *obstacle_to_fusing(const rh_step *step, int index) {
    const rh_op *ops = step->graph->ops;
    const rh_collective *c = &step->bodies[index].collective;
    if (c->comm == MPI_COMM_NULL || step->has_given_graph) return NULL;
    if (c->input_counts || c->output_counts) return "a vector form cannot be fused";
    if (!rh_can_fuse(step->graph, index, index)) return NULL;
    if (!rh_type_is_dense(c->type)) return "has a datatype with gaps, and cannot be fused";
    for (int earlier = index - 1; earlier >= 0; earlier--) {
        const rh_collective *other = &step->bodies[earlier].collective;
        if (!ops[earlier].fuse || !rh_can_fuse(step->graph, earlier, index)) continue;
        bool is_alike = other->type == c->type && other->comm == c->comm &&
                        other->root == c->root && (!rh_call_reduces(c->call) || other->op == c->op);
        return is_alike ? NULL
                        : "has another datatype, operator or communicator than an earlier call "
                          "with its label; give it a label of its own";
    }
    return NULL;
}

static bool check_bodies(rh_step *step) {
    const rh_graph *graph = step->graph;
    for (int op = 0; op < graph->declared_count; op++) {
        const char *obstacle = rh_chunk_group_of(graph, op) == RH_NONE
                                   ? NULL
                                   : obstacle_to_chunks(&graph->ops[op], &step->bodies[op]);
        if (!obstacle && graph->ops[op].fuse) obstacle = obstacle_to_fusing(step, op);
        if (obstacle) return RH_OP_REFUSE(graph, op, &step->error, "%s", obstacle);
    }
    return true;
}

/* Over all ranks, it is the same for a send and a receive whose messages have the same counts. */
static uint64_t digest_counts(const rh_step *step, int op) {
    const rh_body *body = &step->bodies[op];
    bool sends = rh_op_sends(&step->graph->ops[op]);
    uint64_t sum = 0;
    for (int i = 0; i < body->buffer_count; i++) {
        int peer = body->buffers[i].peer, earlier = 0;
        for (int k = 0; k < i; k++) earlier += body->buffers[k].peer == peer;
        uint64_t ends =
            (uint64_t)(sends ? step->rank : peer) << 32 | (uint64_t)(sends ? peer : step->rank);
        if (rh_payload_bytes(body->buffers[i].count, body->buffers[i].type) > 0)
            sum += rh_hash(rh_hash(ends, (uint64_t)earlier), (uint64_t)body->buffers[i].count);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, step->comm);
    return sum;
}

static bool check_channel(rh_step *step, const rh_channel *channel) {
    const rh_graph *graph = step->graph;
    int first = RH_NONE;
    uint64_t expected = 0;
    for (int op = 0; op < graph->declared_count; op++) {
        if (!rh_op_is_point_to_point(&graph->ops[op]) || graph->ops[op].channel != channel)
            continue;
        uint64_t digest = digest_counts(step, op);
        if (first != RH_NONE && digest != expected)
            return RH_OP_REFUSE(graph, op, &step->error,
                                "has a message with another count than in \"%s\"; chunks are whole "
                                "items, so all ends of channel \"%s\" must count alike",
                                graph->ops[first].name, channel->name);
        if (first == RH_NONE) first = op;
        expected = digest;
    }
    return true;
}

static bool check_items(rh_step *step, int op) {
    const rh_collective *c = &step->bodies[op].collective;
    return c->comm == MPI_COMM_NULL ||
           rh_same_on_all(c->comm, (int64_t)rh_payload_bytes(1, c->type)) ||
           RH_OP_REFUSE(step->graph, op, &step->error,
                        "chunks are whole items, so its datatype must have one size on all ranks");
}

bool rh_step_check_rewrites(rh_step *step) {
    const rh_graph *graph = step->graph;
    bool has_any = false;
    for (int op = 0; op < graph->declared_count; op++)
        has_any |= graph->ops[op].chunks > 1 || graph->ops[op].fuse;
    if (!has_any) return true;
    RH_TRY(rh_step_agree(step, check_bodies(step)));
    for (int channel = 0; channel < graph->channel_count; channel++)
        if (rh_channel_can_be_chunked(graph, channel))
            RH_TRY(check_channel(step, &graph->channels[channel]));
    for (int op = 0; op < graph->declared_count; op++)
        if (rh_op_has_call(&graph->ops[op]) && rh_chunk_group_of(graph, op) != RH_NONE)
            RH_TRY(rh_step_agree(step, check_items(step, op)));
    return true;
}
