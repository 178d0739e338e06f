/* Completes a description: the ranks compare and pool their parts into one resolved graph. */
#include "mpi/datatypes.h"
#include "runtime/describe/describe.h"
#include "runtime/describe/merge.h"
#include "runtime/execute/execute.h"

#include <string.h>

bool rh_step_complete(rh_step *step) {
    RH_TRY(rh_step_is_sound(step));
    if (step->graph->declared_count)
        return RH_REFUSE(&step->error, "%s: was committed already", step->graph->name);
    if (step->open_group != RH_NONE)
        return RH_OP_REFUSE(step->graph, step->open_group, &step->error, "has no rh_step_end()");
    RH_TRY(rh_step_settle_issuing(step));
    return step->has_given_graph || rh_step_derive_dependences(step);
}

/* Each different description goes from its first rank to all, and every rank merges them alike. */
static bool merge_different(rh_step *step, const rh_text *own, uint64_t hash) {
    int ranks = step->graph->ranks;
    RH_CLEANUP(rh_merger_free) rh_merger merger = {step->graph->name, ranks, .error = &step->error};
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    uint64_t(*labels)[2] = rh_arena_take(&scratch, (size_t)ranks, sizeof *labels);
    bool *is_first = RH_NEW(&scratch, bool, ranks);
    char *bytes = RH_NEW(&scratch, char, rh_largest(step->comm, (double)own->length));
    RH_TRY(rh_step_agree_ready(step, &scratch));
    MPI_Allgather((uint64_t[]){hash, own->length}, 2, MPI_UINT64_T, labels, 2, MPI_UINT64_T,
                  step->comm);
    rh_index_map seen = {0};
    for (int rank = 0; rank < ranks; rank++)
        is_first[rank] = (*rh_index_map_at(&seen, labels[rank][0]))++ == RH_NONE;
    RH_TRY(rh_step_agree(step, rh_index_map_free(&seen) || rh_out_of_memory(&step->error)));
    bool ok = true;
    for (int rank = 0; rank < ranks; rank++) {
        char *buffer = rank == step->rank ? own->bytes : bytes;
        if (is_first[rank]) MPI_Bcast(buffer, (int)labels[rank][1], MPI_BYTE, rank, step->comm);
        ok = ok && rh_merger_add(&merger, rank, labels[rank][0], buffer);
    }
    return rh_step_agree(step, ok && rh_merger_apply(&merger, step));
}

/* One reduction finds whether all ranks describe the same. */
static bool merge(rh_step *step) {
    RH_CLEANUP(rh_text_free) rh_text own = {0};
    bool ok = rh_step_complete(step);
    uint64_t hash = ok ? rh_description_write(step->graph, &own) : 0;
    RH_TRY(rh_step_agree(step, ok && rh_text_ok(&own, &step->error)));
    uint64_t bits[] = {hash, ~hash};
    MPI_Allreduce(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BOR, step->comm);
    return !(bits[0] & bits[1]) || merge_different(step, &own, hash);
}

static void empty_bodies_of_others(rh_step *step) {
    static rh_device_copy no_span;
    for (int index = 0; index < step->graph->op_count; index++) {
        const rh_op *op = &step->graph->ops[index];
        if (rh_op_runs_on_rank(op, step->rank)) continue;
        step->bodies[index] = (rh_body){
            .spans = &no_span, .collective = {op->call, .type = MPI_BYTE, .comm = MPI_COMM_NULL}};
    }
}

static bool gives_channel(const rh_op *op) {
    return rh_op_has_key(op, RH_KEY_CHANNEL) && !rh_op_only_receives(op);
}

/* This rank's first op, from `first` on, that sends on the channel of that one; or else that one.
 */
static int own_sender(const rh_step *step, int first) {
    const rh_op *ops = step->graph->ops;
    for (int op = first; op < step->graph->op_count; op++)
        if (gives_channel(&ops[op]) && rh_op_runs_on_rank(&ops[op], step->rank) &&
            strcmp(ops[op].subject, ops[first].subject) == 0)
            return op;
    return first;
}

/* Makes the channel of `op` from every rank's buffers. */
static bool pool_channel(rh_step *step, int op) {
    rh_graph *graph = step->graph;
    const rh_body *body = &step->bodies[own_sender(step, op)];
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    int *sizes = RH_NEW(&scratch, int, graph->ranks),
        *offsets = RH_NEW(&scratch, int, graph->ranks);
    rh_channel *channel = rh_graph_add_channel(graph, graph->ops[op].subject, &step->error);
    RH_TRY(rh_step_agree(step, channel && rh_arena_ok(&scratch, &step->error)));
    int size = body->buffer_count * (int)sizeof(rh_message);
    MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, step->comm);
    for (int rank = 0; rank < graph->ranks; rank++) {
        offsets[rank] = channel->message_count * (int)sizeof(rh_message);
        channel->message_count += sizes[rank] / (int)sizeof(rh_message);
        if (channel->message_count > RH_MAX_MESSAGES)
            return RH_REFUSE(&step->error,
                             "%s: channel \"%s\" has more messages than the limit of %d",
                             graph->name, channel->name, RH_MAX_MESSAGES);
    }
    channel->messages = RH_NEW(&graph->arena, rh_message, channel->message_count);
    RH_TRY(rh_step_agree(step, channel->messages || rh_out_of_memory(&step->error)));
    rh_message *own = channel->messages + offsets[step->rank] / (int)sizeof *own;
    for (int i = 0; i < body->buffer_count; i++) {
        rh_buffer b = body->buffers[i];
        own[i] = (rh_message){step->rank, b.peer, .bytes = rh_payload_bytes(b.count, b.type)};
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, channel->messages, sizes, offsets, MPI_BYTE,
                   step->comm);
    return true;
}

/* Each channel comes from its first send or exchange. */
static bool pool_channels(rh_step *step) {
    const rh_graph *graph = step->graph;
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (gives_channel(op) &&
            rh_words_find(RH_WORDS_N(graph->channels, graph->channel_count), op->subject) < 0)
            RH_TRY(pool_channel(step, index));
    }
    return true;
}

/* The graph would refuse this too, but in the words of a file. */
static bool check_ends_are_described(rh_step *step) {
    const rh_graph *graph = step->graph;
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (!rh_op_has_key(op, RH_KEY_CHANNEL) || rh_op_runs_on_rank(op, step->rank)) continue;
        int channel = rh_words_find(RH_WORDS_N(graph->channels, graph->channel_count), op->subject);
        for (int i = 0; channel >= 0 && i < graph->channels[channel].message_count; i++) {
            rh_message message = graph->channels[channel].messages[i];
            if ((message.from == step->rank && !rh_op_only_receives(op)) ||
                (message.to == step->rank && !rh_op_only_sends(op)))
                return RH_OP_REFUSE(graph, index, &step->error,
                                    "rank %d has no op of this name, but channel \"%s\" has a "
                                    "message from rank %d to rank %d; name the op alike on all "
                                    "ranks that use the channel, or give them other channels",
                                    step->rank, op->subject, message.from, message.to);
        }
    }
    return true;
}

/* The message of the channel that the op's buffer number `which` stands for, or NULL. */
static const rh_message *counterpart(const rh_step *step, int op, int which) {
    const rh_channel *channel = rh_op_named_channel(&step->graph->ops[op]);
    bool sends = !rh_op_only_receives(&step->graph->ops[op]);
    int message = rh_find_message(channel, sends, step->rank, step->bodies[op].buffers, which);
    return message == RH_NONE ? NULL : &channel->messages[message];
}

static bool check_messages(rh_step *step, int index) {
    const rh_op *op = &step->graph->ops[index];
    const rh_body *body = &step->bodies[index];
    const int *first =
        rh_channel_side(rh_op_named_channel(op), !rh_op_only_receives(op))->first + step->rank;
    if (body->buffer_count != first[1] - first[0])
        return RH_OP_REFUSE(
            step->graph, index, &step->error,
            "has %d messages on rank %d, but the first send on channel \"%s\" makes that %d",
            body->buffer_count, step->rank, op->subject, first[1] - first[0]);
    for (int i = 0; i < body->buffer_count; i++) {
        const rh_message *message = counterpart(step, index, i);
        double bytes = rh_payload_bytes(body->buffers[i].count, body->buffers[i].type);
        if (message && message->bytes == bytes) continue;
        RH_OP_REFUSE(
            step->graph, index, &step->error,
            "message %d, with peer %d, has %.0f bytes, but the first send on channel \"%s\" ", i,
            body->buffers[i].peer, bytes, op->subject);
        return message ? rh_error_append(&step->error, "gives it %.0f", message->bytes)
                       : rh_error_append(&step->error, "has no such message");
    }
    return true;
}

static bool pool_sizes(rh_step *step) {
    for (int index = 0; index < step->graph->op_count; index++) {
        rh_op *op = &step->graph->ops[index];
        const rh_body *body = &step->bodies[index];
        if (rh_op_has_call(op))
            RH_TRY(rh_collective_commit(step, index));
        else if (rh_op_has_key(op, RH_KEY_BYTES))
            RH_TRY(rh_step_pool(step, (double)body->spans->bytes, &op->bytes));
    }
    return true;
}

static bool finish_locally(rh_step *step, const rh_schedule **baseline) {
    *baseline = rh_schedule_baseline(step->graph, &step->graph->arena, &step->error);
    RH_TRY(*baseline);
    for (int op = 0; op < step->graph->declared_count; op++)
        if (rh_op_has_key(&step->graph->ops[op], RH_KEY_CHANNEL)) RH_TRY(check_messages(step, op));
    RH_TRY(rh_step_add_bodies(step, step->graph->declared_count));
    RH_TRY(rh_step_stage(step));
    RH_TRY(rh_step_make_requests(step));
    RH_TRY(rh_step_bind_exchanges(step));
    RH_TRY(rh_step_compile(step, *baseline, &step->baseline_program));
    RH_TRY(rh_step_make_events(step));
    rh_form described = {step->graph, step->bodies, step->requests, step->request_count,
                         .translator = step->translator};
    return (step->form = step->described = rh_step_keep(step, &described, sizeof described));
}

/* After each stage that one rank can fail alone, all agree on whether to go on. */
static bool commit(rh_step *step) {
    const rh_schedule *baseline = NULL;
    RH_TRY(merge(step));
    empty_bodies_of_others(step);
    RH_TRY(pool_sizes(step));
    RH_TRY(pool_channels(step));
    if (step->graph->restricted_count) RH_TRY(rh_step_agree(step, check_ends_are_described(step)));
    RH_TRY(rh_step_find_nodes(step));
    RH_TRY(rh_step_agree(step, rh_graph_resolve(step->graph, &step->error)));
    RH_TRY(rh_step_settle_staging(step));
    RH_TRY(rh_step_agree(step, finish_locally(step, &baseline)));
    RH_TRY(rh_step_check_rewrites(step));
    RH_TRY(rh_step_connect_nccl(step));
    step->baseline = baseline;
    return true;
}

bool rh_step_commit(rh_step *step, rh_error *error) {
    bool ok = commit(step);
    return rh_step_report(step, error) && ok;
}
