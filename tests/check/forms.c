/* Each call in each form. A vector call has the same count for every peer. */
#include "tests/check/forms.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#ifdef RH_HAS_MPI_BARRIER_INIT
#define INIT(name, ...) MPI_##name##_init(__VA_ARGS__)
const int FORM_COUNT = 3;
#elif defined OMPI_HAVE_MPI_EXT_PCOLLREQ
#define INIT(name, ...) MPIX_##name##_init(__VA_ARGS__)
const int FORM_COUNT = 3;
#else
#define INIT(name, ...) MPI_ERR_OTHER
const int FORM_COUNT = 2;
#endif

typedef struct {
    int counts[MAX_RANKS], offsets[MAX_RANKS], byte_offsets[MAX_RANKS];
    MPI_Aint addresses[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
} vectors;

static vectors vectors_of(const arguments *a) {
    vectors v;
    for (int i = 0; i < MAX_RANKS; i++) {
        v.counts[i] = a->count;
        v.offsets[i] = i * a->count;
        v.addresses[i] = v.byte_offsets[i] = i * ROOM * (int)sizeof(int);
        v.types[i] = a->type;
    }
    return v;
}

static void finish(form f, MPI_Request *request) {
    for (int start = 0; f == PERSISTENT && start < 2; start++) {
        MPI_Startall(1, request);
        MPI_Waitall(1, request, MPI_STATUSES_IGNORE);
    }
    if (f == PERSISTENT) MPI_Request_free(request);
    if (f == NONBLOCKING) MPI_Wait(request, MPI_STATUS_IGNORE);
}

// clang-format off
#define SEND a->send, a->count, a->type
#define RECEIVE a->receive, a->count, a->type
#define SEND_V a->send, v.counts, v.offsets, a->type
#define RECEIVE_V a->receive, v.counts, v.offsets, a->type
#define BOTH_W(at) a->send, v.counts, v.at, v.types, a->receive, v.counts, v.at, v.types
#define REDUCE(count) a->send, a->receive, count, a->type, a->op

#define EACH_CALL(X) \
    X(Barrier, Ibarrier, 0, a->comm) \
    X(Bcast, Ibcast, DATA | ROOT | FROM_ROOT, RECEIVE, a->root, a->comm) \
    X(Gather, Igather, DATA | ROOT, SEND, RECEIVE, a->root, a->comm) \
    X(Gatherv, Igatherv, DATA | ROOT, SEND, RECEIVE_V, a->root, a->comm) \
    X(Scatter, Iscatter, DATA | ROOT | FROM_ROOT, SEND, RECEIVE, a->root, a->comm) \
    X(Scatterv, Iscatterv, DATA | ROOT | FROM_ROOT, SEND_V, RECEIVE, a->root, a->comm) \
    X(Allgather, Iallgather, DATA | ALL_IN_PLACE, SEND, RECEIVE, a->comm) \
    X(Allgatherv, Iallgatherv, DATA | ALL_IN_PLACE, SEND, RECEIVE_V, a->comm) \
    X(Alltoall, Ialltoall, DATA | ALL_IN_PLACE, SEND, RECEIVE, a->comm) \
    X(Alltoallv, Ialltoallv, DATA | ALL_IN_PLACE, SEND_V, RECEIVE_V, a->comm) \
    X(Alltoallw, Ialltoallw, DATA | ALL_IN_PLACE, BOTH_W(byte_offsets), a->comm) \
    X(Reduce, Ireduce, DATA | ROOT | OP, REDUCE(a->count), a->root, a->comm) \
    X(Allreduce, Iallreduce, DATA | OP | ALL_IN_PLACE, REDUCE(a->count), a->comm) \
    X(Scan, Iscan, DATA | OP | ANY_IN_PLACE | INTRA_ONLY, REDUCE(a->count), a->comm) \
    X(Exscan, Iexscan, DATA | OP | ANY_IN_PLACE | INTRA_ONLY, REDUCE(a->count), a->comm) \
    X(Reduce_scatter_block, Ireduce_scatter_block, DATA | OP | ALL_IN_PLACE, REDUCE(a->count), \
      a->comm) \
    X(Reduce_scatter, Ireduce_scatter, DATA | OP | ANY_IN_PLACE, REDUCE(v.counts), a->comm) \
    X(Neighbor_allgather, Ineighbor_allgather, DATA | NEIGHBOURS, SEND, RECEIVE, a->comm) \
    X(Neighbor_allgatherv, Ineighbor_allgatherv, DATA | NEIGHBOURS, SEND, RECEIVE_V, a->comm) \
    X(Neighbor_alltoall, Ineighbor_alltoall, DATA | NEIGHBOURS, SEND, RECEIVE, a->comm) \
    X(Neighbor_alltoallv, Ineighbor_alltoallv, DATA | NEIGHBOURS, SEND_V, RECEIVE_V, a->comm) \
    X(Neighbor_alltoallw, Ineighbor_alltoallw, DATA | NEIGHBOURS, BOTH_W(addresses), a->comm)
// clang-format on

#define DEFINE(name, iname, traits, ...)                                       \
    static void make_##name(form f, const arguments *a) {                      \
        __attribute__((unused)) vectors v = vectors_of(a);                     \
        MPI_Request request = MPI_REQUEST_NULL;                                \
        if (f == BLOCKING) MPI_##name(__VA_ARGS__);                            \
        if (f == NONBLOCKING) MPI_##iname(__VA_ARGS__, &request);              \
        if (f == PERSISTENT) INIT(name, __VA_ARGS__, MPI_INFO_NULL, &request); \
        finish(f, &request);                                                   \
    }
EACH_CALL(DEFINE)

#define ROW(name, iname, traits, ...) {#name, traits, make_##name},
const collective COLLECTIVES[] = {EACH_CALL(ROW)};
const int COLLECTIVE_COUNT = sizeof COLLECTIVES / sizeof *COLLECTIVES;
