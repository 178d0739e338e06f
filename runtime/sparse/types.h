/* What the sparse collectives need to know about MPI datatypes. */
#ifndef RH_RUNTIME_SPARSE_TYPES_H
#define RH_RUNTIME_SPARSE_TYPES_H

#include "base/memory.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The sequence of basic types in some items. */
typedef struct {
    uint64_t hash;
    uint64_t scale;     /* by which a hash grows when this sequence follows it; 1 if it is empty */
    MPI_Datatype basic; /* the one named type that it is made of, or MPI_DATATYPE_NULL */
    bool is_untyped;    /* whether it holds MPI_BYTE or MPI_PACKED */
} rh_signature;

/** Returns false if memory runs out. */
bool rh_type_signature(int count, MPI_Datatype type, rh_signature *signature);

bool rh_type_is_derived(MPI_Datatype type);

/** The types that one item of a derived type is made of, in order, and how often each comes. */
typedef struct {
    MPI_Datatype *types;
    size_t *repeats;
    int count;
} rh_type_parts;

/** For a type that is not empty. If `scratch` runs out of memory, there are no parts. */
rh_type_parts rh_type_take_apart(MPI_Datatype type, rh_arena *scratch);
void rh_type_parts_free(rh_type_parts parts);

/** Whether items lie end to end and in order, so that memcpy() packs them. */
bool rh_type_is_plain(MPI_Datatype type);

/** The bytes that some items touch, counted from the start of their buffer. */
typedef struct {
    ptrdiff_t low, high;
} rh_reach;

rh_reach rh_type_reach(int count, MPI_Datatype type);

/** Moves an address, which may be MPI_BOTTOM. */
static inline void *rh_address_plus(const void *address, ptrdiff_t bytes) {
    return (void *)((uintptr_t)address + (uintptr_t)bytes); // NOLINT(performance-no-int-to-ptr)
}

#endif
