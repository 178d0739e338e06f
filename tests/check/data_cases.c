/* Cases about buffers, types and operators. */
#include "tests/check/cases.h"

#include <stddef.h>
#include <stdlib.h>

static int sent[64], received[64];
static const int ONES[RANKS] = {1, 1, 1};
static const int PLACES[RANKS] = {0, 8, 16};

static void root(stage s) {
    MPI_Barrier(s.comm);
    if (!s.errs)
        MPI_Bcast(sent, 1, MPI_INT, 0, s.comm); /* the usual root */
    else
        MPI_Bcast(sent, 2, MPI_INT, 1, s.comm); /* the other root */
}

static void one_pair_of_a_vector(stage s) {
    int counts[RANKS] = {1, 1, s.errs ? 2 : 1};
    MPI_Alltoallv(sent, counts, PLACES, MPI_INT, received, ONES, PLACES, MPI_INT, s.comm);
}

/* Each rank sends and receives the right total, but not from the right ranks. */
static void swapped_counts(stage s) {
    int counts[RANKS] = {1, s.wrong ? 3 : 2, s.wrong ? 2 : 3};
    MPI_Gatherv(sent, s.rank + 1, MPI_INT, received, counts, PLACES, MPI_INT, 0, s.comm);
}

static void one_type_of_many(stage s) {
    MPI_Datatype ints[RANKS] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Datatype types[RANKS] = {s.errs ? MPI_FLOAT : MPI_INT, MPI_INT, MPI_INT};
    MPI_Alltoallw(sent, ONES, PLACES, types, received, ONES, PLACES, ints, s.comm);
}

static void order_of_fields(stage s) {
    MPI_Datatype fields[] = {MPI_FLOAT, MPI_INT, MPI_FLOAT};
    MPI_Datatype type;
    MPI_Type_create_struct(2, ONES, (MPI_Aint[]){0, 4}, fields + s.errs, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(sent, 3, s.rank == 0 ? MPI_FLOAT_INT : type, 0, s.comm);
    MPI_Type_free(&type);
}

/* MPI gives the second type the handle of the first. */
static void reused_handle(stage s) {
    for (int round = 0; round < 2; round++) {
        MPI_Datatype type;
        MPI_Type_vector(2, 1, 2, round && s.errs ? MPI_FLOAT : MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Bcast(sent, 1, type, 0, s.comm);
        MPI_Type_free(&type);
    }
}

static void packed(stage s) {
    if (s.rank == 0)
        MPI_Bcast(sent, s.wrong ? 12 : 8, MPI_PACKED, 0, s.comm);
    else
        MPI_Bcast(sent, 2, MPI_INT, 0, s.comm);
}

static void bytes_for_ints(stage s) {
    MPI_Bcast(sent, s.rank ? 2 : 8, s.rank ? MPI_INT : MPI_BYTE, 0, s.comm);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void multiply(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int *)inout)[i] *= ((int *)in)[i];
}

/* The ranks make them in different orders, so their handles say nothing. */
static void user_operators(stage s) {
    MPI_Op ops[2];
    int first = s.rank % 2;
    MPI_Op_create(first ? multiply : add, true, &ops[first]);
    MPI_Op_create(first ? add : multiply, true, &ops[!first]);
    MPI_Allreduce(sent, received, 1, MPI_INT, ops[s.errs], s.comm);
    MPI_Op_free(&ops[0]);
    MPI_Op_free(&ops[1]);
}

static void freed_operator(stage s) {
    MPI_Op op;
    MPI_Op_create(add, true, &op);
    MPI_Op copy = op;
    if (s.wrong) MPI_Op_free(&op);
    MPI_Allreduce(sent, received, 1, MPI_INT, copy, s.comm);
    if (!s.wrong) MPI_Op_free(&op);
}

static void null_operator(stage s) {
    MPI_Reduce(sent, received, 1, MPI_INT, s.errs ? MPI_OP_NULL : MPI_SUM, 0, s.comm);
}
static void one_sided_operator(stage s) {
    MPI_Reduce(sent, received, 1, MPI_INT, s.wrong ? MPI_REPLACE : MPI_SUM, 0, s.comm);
}
static void bits_of_a_float(stage s) {
    MPI_Allreduce(sent, received, 1, s.wrong ? MPI_FLOAT : MPI_INT, MPI_BAND, s.comm);
}
static void sum_of_characters(stage s) {
    MPI_Allreduce(sent, received, 1, MPI_CHAR, MPI_SUM, s.comm);
}
static void some_in_place(stage s) {
    MPI_Allreduce(s.errs ? MPI_IN_PLACE : sent, received, 1, MPI_INT, MPI_SUM, s.comm);
}

static void in_place_off_the_root(stage s) {
    MPI_Reduce(s.rank == 0 || s.errs ? MPI_IN_PLACE : sent, received, 1, MPI_INT, MPI_SUM, 0,
               s.comm);
}

static void one_buffer_twice(stage s) {
    MPI_Allreduce(sent, s.wrong ? sent : sent + 2, 2, MPI_INT, MPI_SUM, s.comm);
}

static void overlapping_blocks(stage s) {
    int places[RANKS] = {4, 0, s.wrong ? 1 : 2};
    MPI_Gatherv(sent, 2, MPI_INT, received, (int[]){2, 2, 2}, places, MPI_INT, 0, s.comm);
}

static void interleaved_buffers(stage s) {
    MPI_Datatype with_gap;
    MPI_Type_vector(2, 1, 3, MPI_INT, &with_gap);
    MPI_Type_commit(&with_gap);
    MPI_Gather(sent + 1, 1, with_gap, sent, 1, with_gap, 0, s.comm);
    MPI_Type_free(&with_gap);
}

static void arguments_that_do_not_count(stage s) {
    if (s.rank == 0) {
        MPI_Scatterv(sent, ONES, PLACES, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, 0, s.comm);
        MPI_Gather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, received, 1, MPI_INT, 0, s.comm);
    } else {
        MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, received, 1, MPI_INT, 0, s.comm);
        MPI_Gather(sent, 1, MPI_INT, NULL, -1, MPI_DATATYPE_NULL, 0, s.comm);
    }
    MPI_Bcast(NULL, 0, s.rank ? MPI_INT : MPI_DOUBLE, 0, s.comm);
}

static void absolute_addresses(stage s) {
    MPI_Aint address = 0;
    MPI_Datatype type;
    if (!s.wrong) MPI_Get_address(sent, &address);
    MPI_Type_create_hindexed(1, ONES, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, s.comm);
    MPI_Type_free(&type);
}

static void changed_send_buffer(stage s) {
    MPI_Request request;
    MPI_Iallreduce(sent, received, 4, MPI_INT, MPI_MAX, s.comm, &request);
    sent[s.errs ? 3 : 4]++;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* A library may complete a request past the checker's wrappers. */
static void result_seen_past_the_checker(stage s) {
    MPI_Request request;
    int sum = 0;
    MPI_Iallreduce(&s.rank, &sum, 1, MPI_INT, MPI_SUM, s.comm, &request);
    for (int is_done = false; !is_done;)
        PMPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    if (sum != 0 + 1 + 2) abort();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void result_seen_through_the_status(stage s) {
    MPI_Request request;
    int sum = 0;
    MPI_Iallreduce(&s.rank, &sum, 1, MPI_INT, MPI_SUM, s.comm, &request);
    for (int is_done = false; !is_done;)
        MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    if (sum++ != 0 + 1 + 2) abort();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (sum != 4) abort();
}

/* Only the root reads past the end, and nobody writes there. */
static void short_variable(stage s) {
    int two[2] = {0};
    int three[RANKS] = {0};
    MPI_Scatter(s.wrong ? two : three, 1, MPI_INT, received, 1, MPI_INT, 0, s.comm);
    MPI_Barrier(s.comm);
}

static void mistyped_variable(stage s) {
    int whole = 0;
    MPI_Bcast(&whole, 1, s.wrong ? MPI_FLOAT : MPI_INT, 0, s.comm);
}

const test_case DATA_CASES[] = {
    CASE(root, "root"),
    CASE(one_pair_of_a_vector, "amount"),
    CASE(swapped_counts, "amount"),
    CASE(one_type_of_many, "signature"),
    CASE(order_of_fields, "signature"),
    CASE(reused_handle, "signature"),
    CASE(packed, "amount"),
    CASE(bytes_for_ints, NULL),
    CASE(user_operators, "operator"),
    CASE(freed_operator, "invalid_operator"),
    CASE(null_operator, "invalid_operator"),
    CASE(one_sided_operator, "invalid_operator"),
    CASE(bits_of_a_float, "invalid_operator"),
    CASE(sum_of_characters, NULL),
    CASE(some_in_place, "in_place"),
    CASE(in_place_off_the_root, "in_place"),
    CASE(one_buffer_twice, "overlap"),
    CASE(overlapping_blocks, "overlap"),
    CASE(interleaved_buffers, NULL),
    CASE(arguments_that_do_not_count, NULL),
    CASE(absolute_addresses, "invalid_buffer"),
    CASE(changed_send_buffer, "buffer_changed"),
    CASE(result_seen_past_the_checker, NULL),
    CASE(result_seen_through_the_status, NULL),
    CASE(short_variable, "buffer_size"),
    CASE(mistyped_variable, "buffer_type"),
    {0},
};
