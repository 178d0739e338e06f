/* Cases about the calls that MPI 4 added. Each is there only if this MPI has its calls. */
#include "tests/check/cases.h"

#include <stdlib.h>

__attribute__((unused)) static int left_of(stage s) { return (s.rank + RANKS - 1) % RANKS; }
__attribute__((unused)) static int right_of(stage s) { return (s.rank + 1) % RANKS; }

__attribute__((unused)) static void broadcast_and_free(stage s, MPI_Comm made, const char *name) {
    int word = 0;
    MPI_Comm_set_name(made, name);
    MPI_Bcast(&word, 1, MPI_INT, s.errs, made);
    MPI_Comm_free(&made);
}

#ifdef RH_HAS_MPI_BARRIER_INIT
static void persistent_collectives(stage s) {
    int sum = 0, most = 0;
    MPI_Request requests[2];
    MPI_Allreduce_init(&s.rank, &sum, 1, MPI_INT, s.errs ? MPI_MIN : MPI_SUM, s.comm, MPI_INFO_NULL,
                       &requests[0]);
    MPI_Allreduce_init(&s.rank, &most, 1, MPI_INT, MPI_MAX, s.comm, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 5; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (!s.wrong && (sum != 0 + 1 + 2 || most != 2)) abort();
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
#endif

#ifdef RH_HAS_MPI_COMM_IDUP_WITH_INFO
static void duplicate_with_info(stage s) {
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_idup_with_info(s.comm, MPI_INFO_NULL, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    broadcast_and_free(s, made, __func__);
}
#endif

#ifdef RH_HAS_MPI_SESSION_INIT
static void from_a_group(stage s) {
    MPI_Comm made;
    MPI_Group group;
    MPI_Comm_group(s.comm, &group);
    MPI_Comm_create_from_group(group, __func__, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    MPI_Group_free(&group);
    broadcast_and_free(s, made, __func__);
}
#endif

#ifdef RH_HAS_MPI_REQUEST_GET_STATUS_ALL
/* Once a status says that a call is complete, its result is there and its buffers are free. */
static void results_seen_through_statuses(stage s) {
    for (int way = 0; way < 3; way++) {
        MPI_Request request;
        int own = s.rank, sum = -1, index = 0, is_done = false;
        MPI_Iallreduce(&own, &sum, 1, MPI_INT, MPI_SUM, s.comm, &request);
        while (!is_done) {
            if (way == 0) MPI_Request_get_status_all(1, &request, &is_done, MPI_STATUSES_IGNORE);
            if (way == 1)
                MPI_Request_get_status_any(1, &request, &index, &is_done, MPI_STATUS_IGNORE);
            if (way == 2)
                MPI_Request_get_status_some(1, &request, &is_done, &index, MPI_STATUSES_IGNORE);
        }
        if (sum != 0 + 1 + 2) abort();
        own = sum = 7;
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        if (!is_done || sum != 7) abort();
    }
}
#endif

#ifdef RH_HAS_MPI_SEND_C
/* Rank 0 uses the plain calls. */
static void large_counts(stage s) {
    int got[2] = {0}, sum = 0;
    MPI_Request request;
    MPI_Irecv_c(&got[0], 1, MPI_INT, left_of(s), 0, s.comm, &request);
    MPI_Send_c(&s.rank, 1, MPI_INT, right_of(s), 0, s.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(&s.rank, 1, MPI_INT, left_of(s), 0, &got[1], 1, MPI_INT, right_of(s), 0, s.comm,
                   MPI_STATUS_IGNORE);
    if (s.rank == 0) MPI_Allreduce(&s.rank, &sum, 1, MPI_INT, MPI_SUM, s.comm);
    if (s.rank > 0) MPI_Allreduce_c(&s.rank, &sum, 1, MPI_INT, s.errs ? MPI_MAX : MPI_SUM, s.comm);
    if (got[0] != left_of(s) || got[1] != right_of(s) || (!s.wrong && sum != 0 + 1 + 2)) abort();
}
#endif

#ifdef RH_HAS_MPI_ISENDRECV
static void immediate_exchanges(stage s) {
    int got[2] = {-1, s.rank};
    MPI_Request requests[2];
    MPI_Isendrecv(&s.rank, 1, MPI_INT, right_of(s), 3, &got[0], 1, MPI_INT, left_of(s), 3, s.comm,
                  &requests[0]);
    MPI_Isendrecv_replace(&got[1], 1, MPI_INT, left_of(s), 4, right_of(s), 4, s.comm, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    if (got[0] != left_of(s) || got[1] != right_of(s)) abort();
}
#endif

#ifdef RH_HAS_MPI_PSEND_INIT
static void partitions(stage s) {
    enum { PARTS = 4 };
    int sent[PARTS], got[PARTS];
    MPI_Request requests[2];
    MPI_Psend_init(sent, PARTS, 1, MPI_INT, right_of(s), 5, s.comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(got, PARTS, 1, MPI_INT, left_of(s), 5, s.comm, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        for (int part = 0; part < PARTS; part++) {
            sent[part] = s.rank + round;
            MPI_Pready(part, requests[0]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (got[PARTS - 1] != left_of(s) + round) abort();
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
#endif

#ifdef RH_HAS_MPI_TYPE_GET_VALUE_INDEX
static void pair_without_a_name(stage s) {
    struct {
        float value;
        long index;
    } own = {(float)s.rank, s.rank}, most = {2, 2};
    MPI_Datatype pair;
    MPI_Type_get_value_index(MPI_FLOAT, MPI_LONG, &pair);
    if (pair != MPI_DATATYPE_NULL) MPI_Allreduce(&own, &most, 1, pair, MPI_MAXLOC, s.comm);
    if (most.index != 2) abort();
}
#endif

const test_case MPI4_CASES[] = {
#ifdef RH_HAS_MPI_BARRIER_INIT
    CASE(persistent_collectives, "operator"),
#endif
#ifdef RH_HAS_MPI_COMM_IDUP_WITH_INFO
    CASE(duplicate_with_info, "root"),
#endif
#ifdef RH_HAS_MPI_SESSION_INIT
    CASE(from_a_group, "root"),
#endif
#ifdef RH_HAS_MPI_REQUEST_GET_STATUS_ALL
    CASE(results_seen_through_statuses, NULL),
#endif
#ifdef RH_HAS_MPI_SEND_C
    CASE(large_counts, "operator"),
#endif
#ifdef RH_HAS_MPI_ISENDRECV
    CASE(immediate_exchanges, NULL),
#endif
#ifdef RH_HAS_MPI_PSEND_INIT
    CASE(partitions, NULL),
#endif
#ifdef RH_HAS_MPI_TYPE_GET_VALUE_INDEX
    CASE(pair_without_a_name, NULL),
#endif
    {0},
};
