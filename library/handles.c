/* The public functions that take Fortran's handles of MPI's objects. */
#include "mpi/datatypes.h"
#include "runtime/ranks.h"
#include "runtime/step.h"

#include <rehearse/handles.h>

rh_step *rh_step_create_f(MPI_Fint comm, const char *name, const rh_options *options,
                          rh_error *error) {
    int is_started = 0;
    MPI_Initialized(&is_started);
    if (is_started) return rh_step_create(MPI_Comm_f2c(comm), name, options, error);
    RH_REFUSE(error,
              "%s: the MPI that Rehearse was built with has not been started; does the program use "
              "another?",
              name);
    return NULL;
}

void rh_step_state_f(rh_step *step, void *buffer, size_t count, MPI_Fint type, rh_memory memory) {
    rh_step_state(step, buffer, count, MPI_Type_f2c(type), memory);
}

void rh_step_message_f(rh_step *step, const void *buffer, int count, MPI_Fint type, int peer) {
    rh_step_message(step, buffer, count, MPI_Type_f2c(type), peer);
}

void rh_step_outgoing_f(rh_step *step, const void *buffer, int count, MPI_Fint type, int peer) {
    rh_step_outgoing(step, buffer, count, MPI_Type_f2c(type), peer);
}

void rh_step_incoming_f(rh_step *step, const void *buffer, int count, MPI_Fint type, int peer) {
    rh_step_incoming(step, buffer, count, MPI_Type_f2c(type), peer);
}

void rh_step_collective_f(rh_step *step, const char *name, const rh_collective_f *collective) {
    const rh_collective_f *c = collective;
    rh_collective own = {c->call,
                         c->input,
                         c->output,
                         c->count,
                         MPI_Type_f2c(c->type),
                         MPI_Op_f2c(c->op),
                         c->root,
                         c->memory,
                         c->input_counts,
                         c->output_counts,
                         .emulate = c->emulate};
    if (c->has_comm) own.comm = MPI_Comm_f2c(c->comm);
    rh_step_collective(step, name, &own);
}

void rh_step_refuse(rh_step *step, const char *message) {
    if (rh_step_is_sound(step)) RH_REFUSE(&step->error, "%s: %s", step->graph->name, message);
}

size_t rh_element_bytes_f(const void *descriptor) {
    /* Fortran 2018 fixes the first members, and leaves the rest to the compiler. */
    const struct {
        void *base_addr;
        size_t elem_len;
    } *start = descriptor;
    return start->elem_len;
}

size_t rh_reach_bytes_f(size_t count, MPI_Fint type) {
    MPI_Datatype own = MPI_Type_f2c(type);
    if (!count || !own || own == MPI_DATATYPE_NULL) return 0;
    ptrdiff_t first = rh_type_reach(1, own).high, stride = rh_type_reach(2, own).high - first;
    return first > 0 ? (size_t)first + (count - 1) * (size_t)stride : 0;
}

static rh_blocks blocks_of(const rh_blocks_f *blocks) {
    return (rh_blocks){blocks->buffer, blocks->count, MPI_Type_f2c(blocks->type), blocks->counts,
                       blocks->displacements};
}

rh_sparse *rh_sparse_plan_f(rh_call call, const rh_neighbourhood_f *neighbourhood,
                            const rh_blocks_f *send, const rh_blocks_f *receive, MPI_Fint op,
                            const rh_sparse_options *options, const char *mistake,
                            rh_error *error) {
    const rh_neighbourhood_f *n = neighbourhood;
    rh_neighbourhood own = {MPI_Comm_f2c(n->comm), n->from_topology, n->source_count,
                            n->destination_count,  n->sources,       n->destinations};
    if (own.comm != MPI_COMM_NULL &&
        !rh_agree(own.comm, !mistake || RH_REFUSE(error, "%s", mistake), error))
        return NULL;
    if (call == RH_REDUCE)
        return rh_sparse_reduce(own, blocks_of(send), blocks_of(receive), MPI_Op_f2c(op), options,
                                error);
    return (call == RH_GATHER ? rh_sparse_gather : rh_sparse_alltoall)(
        own, blocks_of(send), blocks_of(receive), options, error);
}
