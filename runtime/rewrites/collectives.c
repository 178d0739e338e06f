/* Makes the call of a chunk of a collective, and that of a bucket of several. */
#include "mpi/datatypes.h"
#include "runtime/rewrites/rewrites.h"

#include <limits.h>

/* What a rank gives to a call, or what it gets. */
typedef struct {
    bool receives;
    bool is_split; /* whether it has a block for each member, on the ranks that use it */
    int blocks;    /* on this rank; 0 if it is not used here */
    int copy;      /* that stages it, or RH_NONE */
} side;

static side side_of(const rh_step *step, int op, bool receives) {
    const rh_op *own = &step->graph->ops[op];
    const rh_collective *c = &step->bodies[op].collective;
    rh_collective_shape shape = {c->call, rh_size_of(c->comm), c->root, {.all = 1}};
    double blocks = (receives ? rh_collective_output_bytes
                              : rh_collective_input_bytes)(&shape, rh_rank_in(c->comm));
    bool is_split =
        c->call == RH_ALLTOALL ||
        (receives ? c->call == RH_GATHER || c->call == RH_ALLGATHER : c->call == RH_SCATTER);
    int copy = receives ? own->to_device : own->to_host;
    return (side){receives, is_split, (int)blocks, rh_step_stages_op(step, own) ? copy : RH_NONE};
}

static char *buffer_of(const rh_collective *c, side s) {
    return s.receives ? c->output : (char *)c->input;
}

static void set_buffer(rh_collective *c, side s, char *buffer) {
    if (!s.receives) c->input = buffer;
    if (s.receives || c->call == RH_BCAST) c->output = buffer;
}

static bool stage(rh_step *step, side s, int source, const char *staged, char *on_host,
                  size_t bytes) {
    const rh_op *whole = &step->described->graph->ops[source];
    return s.copy == RH_NONE ||
           rh_step_stage_like(step, s.copy, s.receives ? whole->to_device : whole->to_host, staged,
                              on_host, bytes);
}

/* The chunks of a side's blocks lie apart, so the call takes its vector form. */
static bool cut_side(rh_step *step, int op, side s) {
    rh_derivation part = step->graph->ops[op].derived;
    const rh_body *whole = &step->described->bodies[part.sources.items[0]];
    const rh_collective *all = &whole->collective;
    const int *all_counts = s.receives ? all->output_counts : all->input_counts;
    const int *all_offsets = s.receives ? whole->output_offsets : whole->input_offsets;
    rh_body *body = &step->bodies[op];
    int size = s.is_split ? rh_size_of(all->comm) : 1;
    int *counts = RH_NEW(&step->graph->arena, int, size);
    int *offsets = RH_NEW(&step->graph->arena, int, size + 1);
    RH_TRY(rh_arena_ok(&step->graph->arena, &step->error));
    if (!all_counts && all->count > INT_MAX / size)
        return RH_OP_REFUSE(step->graph, op, &step->error, "has more items than an int can count");
    for (int block = 0; block < size; block++) {
        size_t count = (size_t)(all_counts ? all_counts[block] : all->count);
        size_t first = rh_chunk_start(count, part.chunk);
        counts[block] = (int)(rh_chunk_start(count, rh_next_fraction(part.chunk)) - first);
        offsets[block] = (all_counts ? all_offsets[block] : block * all->count) + (int)first;
        if (!s.blocks) continue;
        char *address = rh_item_at(buffer_of(all, s), (size_t)offsets[block], all->type);
        RH_TRY(stage(step, s, part.sources.items[0], address, address,
                     (size_t)rh_payload_bytes(counts[block], all->type)));
        if (!s.is_split) set_buffer(&body->collective, s, address);
    }
    if (!s.is_split) body->collective.count = counts[0];
    if (!s.is_split) return true;
    *(s.receives ? &body->collective.output_counts : &body->collective.input_counts) = counts;
    *(s.receives ? &body->output_offsets : &body->input_offsets) = offsets;
    body->is_scattered = true;
    return true;
}

bool rh_step_cut_collective(rh_step *step, int op) {
    if (step->bodies[op].collective.comm == MPI_COMM_NULL) return true;
    return cut_side(step, op, side_of(step, op, false)) &&
           cut_side(step, op, side_of(step, op, true));
}

static const rh_collective *member_call(const rh_step *step, int member) {
    return &step->described->bodies[member].collective;
}

static size_t block_bytes(const rh_collective *c) {
    return (size_t)rh_payload_bytes(c->count, c->type);
}

/* Where the members' buffers begin, if they lie end to end; otherwise NULL. */
static char *find_in_place(const rh_step *step, const rh_op *op, side s) {
    char *first = NULL, *end = NULL;
    RH_EACH (member, op->derived.sources) {
        const rh_collective *c = member_call(step, *member);
        if (!block_bytes(c)) continue;
        if (!first) first = end = buffer_of(c, s);
        if (buffer_of(c, s) != end) return NULL;
        if (op->memory == RH_DEVICE && !step->device->table->same_block(step->device, first, end))
            return NULL;
        end += block_bytes(c);
    }
    return first;
}

/* Each block of the bucket has that block of every member. */
static bool fuse_side(rh_step *step, int index, side s) {
    const rh_op *op = &step->graph->ops[index];
    rh_body *body = &step->bodies[index];
    size_t bytes = (size_t)s.blocks * block_bytes(&body->collective);
    if (!bytes) return true;
    char *at = s.blocks == 1 && s.copy == RH_NONE ? find_in_place(step, op, s) : NULL;
    bool is_in_place = at;
    if (!at) RH_TRY(at = rh_step_allocate(step, s.copy == RH_NONE ? op->memory : RH_HOST, bytes));
    set_buffer(&body->collective, s, at);
    rh_copy_list *copies = s.receives ? &body->unpacking : &body->packing;
    for (int block = 0; !is_in_place && block < s.blocks; block++)
        RH_EACH (member, op->derived.sources) {
            size_t size = block_bytes(member_call(step, *member));
            if (!size) continue;
            char *own = buffer_of(member_call(step, *member), s) + (size_t)block * size;
            rh_device_copy span = {s.receives ? own : at, s.receives ? at : own, size};
            RH_TRY(stage(step, s, *member, own, at, size));
            if (s.copy == RH_NONE)
                (void)RH_APPEND(&step->graph->arena, copies->items, copies->count, span);
            at += size;
        }
    body->is_scattered |= copies->count > 0;
    return rh_arena_ok(&step->graph->arena, &step->error);
}

bool rh_step_fuse_collectives(rh_step *step, int op) {
    rh_collective *c = &step->bodies[op].collective;
    if (c->comm == MPI_COMM_NULL) return true;
    c->count = 0;
    RH_EACH (member, step->graph->ops[op].derived.sources)
        if (__builtin_add_overflow(c->count, member_call(step, *member)->count, &c->count))
            return RH_OP_REFUSE(step->graph, op, &step->error,
                                "has more items than an int can count");
    return fuse_side(step, op, side_of(step, op, false)) &&
           fuse_side(step, op, side_of(step, op, true));
}
