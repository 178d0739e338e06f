/* Planning refuses each mistake on both of two ranks, with one message. */
#include "tests/library/harness.h"

#include <rehearse/sparse.h>

static rh_error error;
static int sent[4], received[4];

static rh_neighbourhood pair(void) {
    static int other;
    other = 1 - my_rank();
    return rh_neighbourhood_from_lists(MPI_COMM_WORLD, 1, &other, 1, &other);
}

static rh_blocks items(const int *buffer, int count, MPI_Datatype type) {
    return (rh_blocks){.buffer = buffer, .count = count, .type = type};
}

static rh_sparse *swap(rh_neighbourhood n, rh_blocks receive, const char *algorithm) {
    return rh_sparse_alltoall(n, items(sent, 2, MPI_INT), receive,
                              &(rh_sparse_options){.algorithm = algorithm}, &error);
}

static rh_sparse *reduce(MPI_Datatype type, MPI_Op op) {
    return rh_sparse_reduce(pair(), items(sent, 1, type), items(received, 1, type), op, NULL,
                            &error);
}

static void assert_refused(const rh_sparse *sparse, const char *words) {
    assert_null(sparse);
    assert_error(&error, RH_INVALID, words);
}

TEST(counts_must_match) {
    assert_refused(swap(pair(), items(received, 2 + my_rank(), MPI_INT), NULL),
                   "rank 0 sends 8 bytes to rank 1, which expects 12");
}

TEST(both_ends_must_list_an_edge) {
    rh_neighbourhood n = pair();
    n.source_count = my_rank();
    assert_refused(swap(n, items(received, 2, MPI_INT), NULL),
                   "rank 1 has 1 edge to rank 0, which has 0 from it");
    n = pair();
    n.destination_count = my_rank();
    assert_refused(swap(n, items(received, 2, MPI_INT), NULL),
                   "rank 0 has 0 edges to rank 1, which has 1 from it");
}

TEST(signatures_must_match_but_types_need_not) {
    MPI_Datatype mixed = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed);
    MPI_Type_commit(&mixed);
    assert_refused(swap(pair(), items(received, 1, MPI_DOUBLE), NULL), "signatures differ");
    assert_refused(swap(pair(), items(received, 1, mixed), NULL), "signatures differ");
    assert_refused(reduce(mixed, MPI_SUM), "MPI_SUM is not defined");
    MPI_Type_free(&mixed);
    rh_blocks matching[] = {items(received, 1, MPI_2INT), items(received, 8, MPI_BYTE)};
    for (int i = 0; i < COUNT(matching); i++) {
        rh_sparse *sparse = swap(pair(), matching[i], NULL);
        assert_ok(sparse, &error);
        rh_sparse_free(sparse);
    }
}

static void assert_swaps(MPI_Datatype sent_type, rh_blocks receive) {
    sent[1] = 7 + my_rank();
    rh_sparse *sparse =
        rh_sparse_alltoall(pair(), items(sent, 1, sent_type), receive, NULL, &error);
    assert_ok(sparse && rh_sparse_start(sparse, &error) && rh_sparse_wait(sparse, &error), &error);
    assert_int_equal(received[1], 8 - my_rank());
    received[1] = 0;
    rh_sparse_free(sparse);
}

TEST(fortran_pairs_and_types_of_large_counts_are_no_mistake) {
    assert_swaps(MPI_2INTEGER, items(received, 2, MPI_INTEGER));
#if MPI_VERSION >= 4
    MPI_Datatype types[2];
    MPI_Type_contiguous_c(2, MPI_INT, &types[0]);
    MPI_Type_create_struct_c(1, (MPI_Count[]){2}, (MPI_Count[]){0}, (MPI_Datatype[]){MPI_INT},
                             &types[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Type_commit(&types[i]);
        assert_swaps(types[i], items(received, 2, MPI_INT));
        MPI_Type_free(&types[i]);
    }
#endif
}

TEST(ranks_must_agree_on_call_operator_and_algorithm) {
    rh_blocks receive = items(received, 2, MPI_INT);
    assert_refused(my_rank() ? reduce(MPI_INT, MPI_SUM) : swap(pair(), receive, NULL),
                   "rank 1: calls rh_sparse_reduce with MPI_SUM");
    assert_refused(reduce(MPI_INT, my_rank() ? MPI_MAX : MPI_MIN),
                   "but rank 0 calls rh_sparse_reduce with MPI_MIN");
    assert_refused(swap(pair(), receive, my_rank() ? "grid" : NULL),
                   "asks for the algorithm \"grid\", but rank 0 for \"rule\"");
}

TEST(one_ranks_bad_argument_fails_on_all) {
    rh_blocks receive = items(received, 2, MPI_INT);
    rh_neighbourhood n = pair();
    n.sources = my_rank() ? &(int){2} : n.sources;
    assert_refused(swap(pair(), receive, "colored"), "did you mean \"coloured\"");
    assert_refused(swap(pair(), items(received, my_rank() ? -1 : 2, MPI_INT), NULL),
                   "rank 1: a receive count is -1");
    assert_refused(swap(pair(), items(my_rank() ? NULL : received, 2, MPI_INT), NULL),
                   "rank 1: the receive buffer is NULL");
    assert_refused(swap(pair(), items(received, 2, MPI_DATATYPE_NULL), NULL), "has no type");
    assert_refused(swap(rh_neighbourhood_from_topology(MPI_COMM_WORLD), receive, NULL),
                   "has no topology");
    assert_refused(reduce(MPI_FLOAT, MPI_BXOR), "MPI_BXOR is not defined");
    assert_refused(swap(n, receive, NULL), "rank 1: source 0 is 2, but the ranks are 0 to 1");
}

TEST(a_handle_in_flight_is_neither_started_nor_planned_anew) {
    rh_sparse *sparse = swap(pair(), items(received, 2, MPI_INT), "time");
    assert_ok(sparse, &error);
    sent[1] = 7 + my_rank();
    assert_ok(rh_sparse_start(sparse, &error), &error);
    assert_false(rh_sparse_start(sparse, &error));
    assert_false(rh_sparse_use(sparse, "post", &error));
    assert_error(&error, RH_INVALID, "in flight");
    rh_sparse_free(sparse);
    assert_int_equal(received[1], 8 - my_rank());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_must_match),
        cmocka_unit_test(both_ends_must_list_an_edge),
        cmocka_unit_test(signatures_must_match_but_types_need_not),
        cmocka_unit_test(fortran_pairs_and_types_of_large_counts_are_no_mistake),
        cmocka_unit_test(ranks_must_agree_on_call_operator_and_algorithm),
        cmocka_unit_test(one_ranks_bad_argument_fails_on_all),
        cmocka_unit_test(a_handle_in_flight_is_neither_started_nor_planned_anew)};
    return RUN_UNDER_MPI(tests);
}
