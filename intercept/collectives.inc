/* Makes the wrappers of every collective call, in each of its forms.
 *
 * The file that includes this defines BLOCKING(function, title, parameters, arguments, ...), and
 * POSTING() with `is_persistent` after the title. The rest of a row is an rh_mpi_call from `flow`
 * on; the tracer takes the sizes from it. IN_TURN(), without that rest, is for the calls that make
 * windows, open files and reach other jobs, which take their turn among the collective calls. */
// clang-format off
/* Parameters, and the same as arguments. N is the type of counts, and AT that of offsets. */
#define SEND(N) const void *sendbuf, N sendcount, MPI_Datatype sendtype
#define SENT sendbuf, sendcount, sendtype
#define RECEIVE(N) void *recvbuf, N recvcount, MPI_Datatype recvtype
#define RECEIVED recvbuf, recvcount, recvtype
#define SEND_V(N, AT) \
    const void *sendbuf, const N sendcounts[], const AT sdispls[], MPI_Datatype sendtype
#define SENT_V sendbuf, sendcounts, sdispls, sendtype
#define RECEIVE_V(N, AT) \
    void *recvbuf, const N recvcounts[], const AT rdispls[], MPI_Datatype recvtype
#define RECEIVED_V recvbuf, recvcounts, rdispls, recvtype
#define SEND_W(N, AT) const void *sendbuf, const N sendcounts[], const AT sdispls[], \
    const MPI_Datatype sendtypes[]
#define SENT_W sendbuf, sendcounts, sdispls, sendtypes
#define RECEIVE_W(N, AT) void *recvbuf, const N recvcounts[], const AT rdispls[], \
    const MPI_Datatype recvtypes[]
#define RECEIVED_W recvbuf, recvcounts, rdispls, recvtypes
#define REDUCE(counts) \
    const void *sendbuf, void *recvbuf, counts count, MPI_Datatype type, MPI_Op op
#define REDUCED sendbuf, recvbuf, count, type, op

#ifdef RH_HAS_MPI_BARRIER_INIT
#define PERSISTENT(name, suffix, ...) \
    POSTING(MPI_##name##_init##suffix, "MPI_" #name "_init", true, __VA_ARGS__)
#elif defined OMPI_HAVE_MPI_EXT_PCOLLREQ
#define PERSISTENT(name, suffix, ...) \
    POSTING(MPIX_##name##_init, "MPIX_" #name "_init", true, __VA_ARGS__)
#else
#define PERSISTENT(name, suffix, ...)
#endif

/* A call with large counts goes by the plain name, since ranks may mix the two. */
#define FORMS(suffix, name, iname, parameters, arguments, ...)                              \
    BLOCKING(MPI_##name##suffix, "MPI_" #name, (RH_SPREAD parameters, MPI_Comm comm),       \
             (RH_SPREAD arguments, comm), __VA_ARGS__)                                      \
    POSTING(MPI_##iname##suffix, "MPI_" #iname, false,                                      \
            (RH_SPREAD parameters, MPI_Comm comm, MPI_Request * request),                   \
            (RH_SPREAD arguments, comm, request), __VA_ARGS__)                              \
    PERSISTENT(name, suffix,                                                                \
               (RH_SPREAD parameters, MPI_Comm comm, MPI_Info info, MPI_Request * request), \
               (RH_SPREAD arguments, comm, info, request), __VA_ARGS__)

#define CALLS_WITH_DATA(c, N, AT) \
    FORMS(c, Bcast, Ibcast, (void *recvbuf, N count, MPI_Datatype type, int root), \
          (recvbuf, count, type, root), \
          RH_BROADCAST, 0, {ONE(recvbuf, count, type), ONE(recvbuf, count, type)}, root) \
    FORMS(c, Gather, Igather, (SEND(N), RECEIVE(N), int root), (SENT, RECEIVED, root), \
          RH_TO_ROOT, 0, {ONE(SENT), EACH(RECEIVED)}, root) \
    FORMS(c, Gatherv, Igatherv, (SEND(N), RECEIVE_V(N, AT), int root), (SENT, RECEIVED_V, root), \
          RH_TO_ROOT, 0, {ONE(SENT), PLACED(RECEIVED_V)}, root) \
    FORMS(c, Scatter, Iscatter, (SEND(N), RECEIVE(N), int root), (SENT, RECEIVED, root), \
          RH_FROM_ROOT, 0, {EACH(SENT), ONE(RECEIVED)}, root) \
    FORMS(c, Scatterv, Iscatterv, (SEND_V(N, AT), RECEIVE(N), int root), (SENT_V, RECEIVED, root), \
          RH_FROM_ROOT, 0, {PLACED(SENT_V), ONE(RECEIVED)}, root) \
    FORMS(c, Allgather, Iallgather, (SEND(N), RECEIVE(N)), (SENT, RECEIVED), \
          RH_AMONG_ALL, RH_ALL_IN_PLACE, {ONE(SENT), EACH(RECEIVED)}) \
    FORMS(c, Allgatherv, Iallgatherv, (SEND(N), RECEIVE_V(N, AT)), (SENT, RECEIVED_V), \
          RH_AMONG_ALL, RH_ALL_IN_PLACE, {ONE(SENT), PLACED(RECEIVED_V)}) \
    FORMS(c, Alltoall, Ialltoall, (SEND(N), RECEIVE(N)), (SENT, RECEIVED), \
          RH_AMONG_ALL, RH_ALL_IN_PLACE, {EACH(SENT), EACH(RECEIVED)}) \
    FORMS(c, Alltoallv, Ialltoallv, (SEND_V(N, AT), RECEIVE_V(N, AT)), (SENT_V, RECEIVED_V), \
          RH_AMONG_ALL, RH_ALL_IN_PLACE, {PLACED(SENT_V), PLACED(RECEIVED_V)}) \
    FORMS(c, Alltoallw, Ialltoallw, (SEND_W(N, AT), RECEIVE_W(N, AT)), (SENT_W, RECEIVED_W), \
          RH_AMONG_ALL, RH_ALL_IN_PLACE, {TYPED(SENT_W), TYPED(RECEIVED_W)}) \
    FORMS(c, Reduce, Ireduce, (REDUCE(N), int root), (REDUCED, root), \
          RH_TO_ROOT, RH_REDUCES, WHOLE_VECTORS, root, op) \
    FORMS(c, Allreduce, Iallreduce, (REDUCE(N)), (REDUCED), \
          RH_AMONG_ALL, RH_REDUCES | RH_ALL_IN_PLACE, WHOLE_VECTORS, .op = op) \
    FORMS(c, Scan, Iscan, (REDUCE(N)), (REDUCED), \
          RH_AMONG_ALL, RH_REDUCES, WHOLE_VECTORS, .op = op) \
    FORMS(c, Exscan, Iexscan, (REDUCE(N)), (REDUCED), \
          RH_AMONG_ALL, RH_REDUCES | RH_EXCLUSIVE, WHOLE_VECTORS, .op = op) \
    FORMS(c, Reduce_scatter_block, Ireduce_scatter_block, (REDUCE(N)), (REDUCED), \
          RH_AMONG_ALL, RH_REDUCES | RH_SCATTERS_RESULT | RH_ALL_IN_PLACE, \
          {EACH(sendbuf, count, type), ONE(recvbuf, count, type)}, .op = op) \
    FORMS(c, Reduce_scatter, Ireduce_scatter, (REDUCE(const N *)), (REDUCED), \
          RH_AMONG_ALL, RH_REDUCES | RH_SCATTERS_RESULT, \
          {COUNTED(RH_LAYOUT_SPLIT, sendbuf), COUNTED(RH_LAYOUT_OWN, recvbuf)}, .op = op) \
    FORMS(c, Neighbor_allgather, Ineighbor_allgather, (SEND(N), RECEIVE(N)), (SENT, RECEIVED), \
          RH_AMONG_NEIGHBOURS, 0, {ONE(SENT), EACH(RECEIVED)}) \
    FORMS(c, Neighbor_allgatherv, Ineighbor_allgatherv, (SEND(N), RECEIVE_V(N, AT)), \
          (SENT, RECEIVED_V), RH_AMONG_NEIGHBOURS, 0, {ONE(SENT), PLACED(RECEIVED_V)}) \
    FORMS(c, Neighbor_alltoall, Ineighbor_alltoall, (SEND(N), RECEIVE(N)), (SENT, RECEIVED), \
          RH_AMONG_NEIGHBOURS, 0, {EACH(SENT), EACH(RECEIVED)}) \
    FORMS(c, Neighbor_alltoallv, Ineighbor_alltoallv, (SEND_V(N, AT), RECEIVE_V(N, AT)), \
          (SENT_V, RECEIVED_V), RH_AMONG_NEIGHBOURS, 0, {PLACED(SENT_V), PLACED(RECEIVED_V)}) \
    FORMS(c, Neighbor_alltoallw, Ineighbor_alltoallw, \
          (SEND_W(N, MPI_Aint), RECEIVE_W(N, MPI_Aint)), \
          (SENT_W, RECEIVED_W), RH_AMONG_NEIGHBOURS, 0, {TYPED(SENT_W), TYPED(RECEIVED_W)})

RH_FOR_EACH_COUNT(CALLS_WITH_DATA)
BLOCKING(MPI_Barrier, "MPI_Barrier", (MPI_Comm comm), (comm), RH_NO_DATA)
POSTING(MPI_Ibarrier, "MPI_Ibarrier", false, (MPI_Comm comm, MPI_Request *request),
        (comm, request), RH_NO_DATA)
PERSISTENT(Barrier, , (MPI_Comm comm, MPI_Info info, MPI_Request *request), (comm, info, request),
           RH_NO_DATA)

#define WINDOWS(suffix, count_type, unit_type) \
    IN_TURN(MPI_Win_create##suffix, "MPI_Win_create", \
            (void *base, MPI_Aint size, unit_type unit, MPI_Info info, MPI_Comm comm, \
             MPI_Win *win), (base, size, unit, info, comm, win)) \
    IN_TURN(MPI_Win_allocate##suffix, "MPI_Win_allocate", \
            (MPI_Aint size, unit_type unit, MPI_Info info, MPI_Comm comm, void *base, \
             MPI_Win *win), (size, unit, info, comm, base, win)) \
    IN_TURN(MPI_Win_allocate_shared##suffix, "MPI_Win_allocate_shared", \
            (MPI_Aint size, unit_type unit, MPI_Info info, MPI_Comm comm, void *base, \
             MPI_Win *win), (size, unit, info, comm, base, win))

RH_FOR_EACH_COUNT(WINDOWS)
IN_TURN(MPI_Win_create_dynamic, "MPI_Win_create_dynamic",
        (MPI_Info info, MPI_Comm comm, MPI_Win *win), (info, comm, win))
IN_TURN(MPI_File_open, "MPI_File_open",
        (MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file),
        (comm, name, mode, info, file))
IN_TURN(MPI_Comm_spawn, "MPI_Comm_spawn",
        (const char *program, char *words[], int ranks, MPI_Info info, int root, MPI_Comm comm,
         MPI_Comm *made, int errors[]), (program, words, ranks, info, root, comm, made, errors))
IN_TURN(MPI_Comm_spawn_multiple, "MPI_Comm_spawn_multiple",
        (int count, char *programs[], char **words[], const int ranks[], const MPI_Info infos[],
         int root, MPI_Comm comm, MPI_Comm *made, int errors[]),
        (count, programs, words, ranks, infos, root, comm, made, errors))
IN_TURN(MPI_Comm_accept, "MPI_Comm_accept",
        (const char *port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *made),
        (port, info, root, comm, made))
IN_TURN(MPI_Comm_connect, "MPI_Comm_connect",
        (const char *port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *made),
        (port, info, root, comm, made))
// clang-format on
