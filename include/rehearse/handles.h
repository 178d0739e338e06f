/* For bindings to other languages: the functions that take MPI's objects, with those as Fortran's
 * handles. A handle is an int in every MPI, and mpi4py gives it as py2f(). Each function does what
 * the one without "_f" does. */
#ifndef REHEARSE_HANDLES_H
#define REHEARSE_HANDLES_H

#include <rehearse/rehearse.h>
#include <rehearse/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

RH_API rh_step *rh_step_create_f(MPI_Fint comm, const char *name, const rh_options *options,
                                 rh_error *error);
RH_API void rh_step_state_f(rh_step *step, void *buffer, size_t count, MPI_Fint type,
                            rh_memory memory);
RH_API void rh_step_message_f(rh_step *step, const void *buffer, int count, MPI_Fint type,
                              int peer);
RH_API void rh_step_outgoing_f(rh_step *step, const void *buffer, int count, MPI_Fint type,
                               int peer);
RH_API void rh_step_incoming_f(rh_step *step, const void *buffer, int count, MPI_Fint type,
                               int peer);

typedef struct {
    const void *input;
    void *output;
    const int *input_counts, *output_counts;
    rh_call call;
    int count, root;
    rh_memory memory;
    MPI_Fint type, op, comm;
    bool has_comm; /**< If not, the call is among all the step's ranks. */
    bool emulate;
} rh_collective_f;

RH_API void rh_step_collective_f(rh_step *step, const char *name,
                                 const rh_collective_f *collective);

/** Makes a mistake that the binding has found stick, as one in the description does. */
RH_API void rh_step_refuse(rh_step *step, const char *message);

/** The size of an element of a Fortran array, from its CFI_cdesc_t of any compiler. */
RH_API size_t rh_element_bytes_f(const void *descriptor);

/** How far past its start a buffer of so many items reaches. 0 if `type` is no datatype. */
RH_API size_t rh_reach_bytes_f(size_t count, MPI_Fint type);

typedef struct {
    const void *buffer;
    const int *counts, *displacements;
    int count;
    MPI_Fint type;
} rh_blocks_f;

typedef struct {
    const int *sources, *destinations;
    int source_count, destination_count;
    MPI_Fint comm;
    bool from_topology;
} rh_neighbourhood_f;

/** `call` is RH_GATHER, RH_ALLTOALL or RH_REDUCE, and only the last reads `op`. A `mistake` that
 * the binding has found on any rank fails the call on all; it is NULL for none. */
RH_API rh_sparse *rh_sparse_plan_f(rh_call call, const rh_neighbourhood_f *neighbourhood,
                                   const rh_blocks_f *send, const rh_blocks_f *receive, MPI_Fint op,
                                   const rh_sparse_options *options, const char *mistake,
                                   rh_error *error);

#ifdef __cplusplus
}
#endif
#endif
