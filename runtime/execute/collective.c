/* Makes the MPI call of a collective op, and tells the sizes of its buffers. */
#include "runtime/execute/execute.h"

#include "mpi/datatypes.h"

static size_t buffer_bytes(const rh_collective *c, const int *offsets,
                           double (*extent)(const rh_collective_shape *, int)) {
    if (c->comm == MPI_COMM_NULL) return 0;
    rh_collective_shape in_items = {
        c->call, rh_size_of(c->comm), c->root, {.all = offsets ? 1 : c->count}};
    double items = extent(&in_items, rh_rank_in(c->comm));
    if (items > 0 && offsets) items = offsets[in_items.ranks];
    return (size_t)(items * rh_payload_bytes(1, c->type));
}

size_t rh_collective_read_bytes(const rh_body *body) {
    return buffer_bytes(&body->collective, body->input_offsets, rh_collective_input_bytes);
}

size_t rh_collective_written_bytes(const rh_body *body) {
    return buffer_bytes(&body->collective, body->output_offsets, rh_collective_output_bytes);
}

#define CALL(blocking, immediate, ...) \
    (request ? immediate(__VA_ARGS__, c->comm, request) : blocking(__VA_ARGS__, c->comm))
#define REDUCED c->input, c->output, c->count, c->type, c->op
#define SENT c->input, c->count, c->type
#define RECEIVED c->output, c->count, c->type
#define SENT_V c->input, c->input_counts, body->input_offsets, c->type
#define RECEIVED_V c->output, c->output_counts, body->output_offsets, c->type

int rh_collective_call(const rh_body *body, MPI_Request *request) {
    const rh_collective *c = &body->collective;
    if (c->comm == MPI_COMM_NULL) return MPI_SUCCESS;
    bool is_vector = c->input_counts || c->output_counts;
    switch (c->call) {
    case RH_BCAST: return CALL(MPI_Bcast, MPI_Ibcast, RECEIVED, c->root);
    case RH_REDUCE: return CALL(MPI_Reduce, MPI_Ireduce, REDUCED, c->root);
    case RH_ALLREDUCE: return CALL(MPI_Allreduce, MPI_Iallreduce, REDUCED);
    case RH_SCAN: return CALL(MPI_Scan, MPI_Iscan, REDUCED);
    case RH_EXSCAN: return CALL(MPI_Exscan, MPI_Iexscan, REDUCED);
    case RH_REDUCE_SCATTER:
        return CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, REDUCED);
    case RH_GATHER:
        return is_vector ? CALL(MPI_Gatherv, MPI_Igatherv, SENT, RECEIVED_V, c->root)
                         : CALL(MPI_Gather, MPI_Igather, SENT, RECEIVED, c->root);
    case RH_SCATTER:
        return is_vector ? CALL(MPI_Scatterv, MPI_Iscatterv, SENT_V, RECEIVED, c->root)
                         : CALL(MPI_Scatter, MPI_Iscatter, SENT, RECEIVED, c->root);
    case RH_ALLGATHER:
        /* On one rank, MPICH 4.0 takes no notice of the offset. */
        if (is_vector && rh_size_of(c->comm) == 1)
            return CALL(MPI_Gatherv, MPI_Igatherv, SENT, RECEIVED_V, 0);
        return is_vector ? CALL(MPI_Allgatherv, MPI_Iallgatherv, SENT, RECEIVED_V)
                         : CALL(MPI_Allgather, MPI_Iallgather, SENT, RECEIVED);
    case RH_ALLTOALL:
        return is_vector ? CALL(MPI_Alltoallv, MPI_Ialltoallv, SENT_V, RECEIVED_V)
                         : CALL(MPI_Alltoall, MPI_Ialltoall, SENT, RECEIVED);
    default: return request ? MPI_Ibarrier(c->comm, request) : MPI_Barrier(c->comm);
    }
}
