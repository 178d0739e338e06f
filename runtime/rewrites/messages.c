/* Gives a part of a send or a receive its share of the whole's messages. */
#include "mpi/datatypes.h"
#include "runtime/rewrites/rewrites.h"

#include <limits.h>

/* Both ends of a piece are staged, and may have any types, so it goes as bytes. */
static bool cut(rh_step *step, int op, rh_buffer *buffer) {
    rh_derivation part = step->graph->ops[op].derived;
    size_t first = rh_chunk_start((size_t)buffer->count, part.chunk);
    buffer->count =
        (int)(rh_chunk_start((size_t)buffer->count, rh_next_fraction(part.chunk)) - first);
    buffer->address = rh_item_at(buffer->address, first, buffer->type);
    if (part.piece.count == 1) return true;
    size_t bytes = (size_t)rh_payload_bytes(buffer->count, buffer->type);
    first = rh_piece_start(bytes, part.piece);
    bytes = rh_piece_start(bytes, rh_next_fraction(part.piece)) - first;
    *buffer = (rh_buffer){(char *)buffer->address + first, (int)bytes, MPI_BYTE, buffer->peer};
    return bytes <= INT_MAX ||
           RH_OP_REFUSE(step->graph, op, &step->error, "has a piece of more than 2 GiB");
}

bool rh_step_cut_messages(rh_step *step, int op) {
    const rh_op *own = &step->graph->ops[op];
    const rh_op *whole = &step->described->graph->ops[own->derived.sources.items[0]];
    rh_body *body = &step->bodies[op];
    const rh_buffer *all = body->buffers;
    int count = body->buffer_count;
    bool sends = rh_op_sends(own);
    body->buffers = RH_NEW(&step->graph->arena, rh_buffer, count);
    body->buffer_count = 0;
    RH_TRY(rh_arena_ok(&step->graph->arena, &step->error));
    for (int i = 0; i < count; i++) {
        int message = rh_find_message(whole->channel, sends, step->rank, all, i);
        rh_fraction bundle = own->derived.bundle;
        if (rh_message_bundle(whole->channel, message, bundle.count) != bundle.index) continue;
        rh_buffer *part = &body->buffers[body->buffer_count++];
        *part = all[i];
        RH_TRY(cut(step, op, part));
        if (rh_step_stages_op(step, own))
            RH_TRY(rh_step_stage_like(step, sends ? own->to_host : own->to_device,
                                      sends ? whole->to_host : whole->to_device, part->address,
                                      part->address,
                                      (size_t)rh_payload_bytes(part->count, part->type)));
    }
    return true;
}
