/* The collective calls, each in its blocking, its immediate and its persistent form, and those
 * that make communicators. */
#include "intercept/record/record.h"

#include "mpi/topology.h"

/* One side of a call, from a row of collectives.inc. */
typedef struct {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    const MPI_Datatype *types; /* by peer, or NULL */
    const void *counts;        /* likewise */
    size_t count_bytes;
} side;

typedef enum {
    RH_NO_DATA,
    RH_BROADCAST,
    RH_FROM_ROOT,
    RH_TO_ROOT,
    RH_AMONG_ALL,
    RH_AMONG_NEIGHBOURS
} data_flow;

/* Only the checker has a use for these. */
enum { RH_REDUCES = 1, RH_SCATTERS_RESULT = 2, RH_ALL_IN_PLACE = 4, RH_EXCLUSIVE = 8 };

typedef struct {
    data_flow flow;
    unsigned traits;
    side sides[2]; /* what is sent, and what is received */
    int root;
    MPI_Op op;
} call;

static uint64_t block_bytes(const side *s, int peer) {
    MPI_Count count = s->count, size = 0;
    if (s->counts)
        count = s->count_bytes == sizeof(int) ? ((const int *)s->counts)[peer]
                                              : ((const MPI_Count *)s->counts)[peer];
    MPI_Datatype type = s->types ? s->types[peer] : s->type;
    if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size_x(type, &size);
    return (uint64_t)(size * count);
}

static void note_edge(int peer, uint64_t bytes) {
    rh_log_operation(RH_RECORD_EDGE, RH_MODE_BLOCKING, 0,
                     &(rh_envelope){.bytes = bytes, .peer = peer});
}

static void note_neighbours(MPI_Comm comm, const side *sent) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_neighbourhood n = {.comm = comm};
    rh_topology_list(&n, &arena);
    for (int i = 0; !arena.failed && i < n.destination_count; i++)
        if (n.destinations[i] != MPI_PROC_NULL) note_edge(n.destinations[i], block_bytes(sent, i));
}

/* The mean of the blocks for the others. Where most are empty, the rest are noted one by one. */
static uint64_t note_blocks(MPI_Comm comm, const side *sent, int rank) {
    int size = 1, filled = 0;
    uint64_t sum = 0;
    PMPI_Comm_size(comm, &size);
    for (int peer = 0; peer < size; peer++) {
        uint64_t bytes = peer == rank ? 0 : block_bytes(sent, peer);
        sum += bytes;
        filled += bytes > 0;
    }
    for (int peer = 0; 2 * filled < size && peer < size; peer++)
        if (peer != rank && block_bytes(sent, peer)) note_edge(peer, block_bytes(sent, peer));
    return size > 1 ? (sum + (uint64_t)size - 2) / (uint64_t)(size - 1) : 0;
}

/* Reads only the arguments that count on this rank. Between two groups that is left undone. */
static uint64_t note_sizes(const call *c, const char *name, MPI_Comm comm, int rank) {
    int is_inter = 0;
    if (c->flow == RH_NO_DATA) return 0;
    if (comm != MPI_COMM_WORLD) PMPI_Comm_test_inter(comm, &is_inter);
    if (is_inter) return 0;
    const side *own = &c->sides[c->flow == RH_FROM_ROOT];
    if (own->buffer == MPI_IN_PLACE) own = &c->sides[c->flow != RH_FROM_ROOT];
    if (c->flow == RH_AMONG_NEIGHBOURS) return note_neighbours(comm, own), 0;
    if (own->counts && strstr(name, "lltoall")) return note_blocks(comm, own, rank);
    return block_bytes(own, rank);
}

/* Ranks may start persistent calls in any order, so each gets a context of its own. */
static void note(const call *made, const char *name, MPI_Comm comm, rh_mode mode,
                 MPI_Request request) {
    rh_context c = rh_context_of(comm);
    uint64_t context = c.outgoing + c.incoming;
    if (mode == RH_MODE_PERSISTENT) context = rh_context_derive(context);
    uint64_t bytes = comm == MPI_COMM_NULL ? 0 : note_sizes(made, name, comm, c.rank);
    rh_log_operation(RH_RECORD_COLLECTIVE, mode, RH_KEY(request),
                     &(rh_envelope){context, bytes, c.rank, .peer = made->root});
}

static void adopt(MPI_Comm made) {
    rh_context_adopt(made);
    int topology = MPI_UNDEFINED, axes = 0, place[RH_MOST_RECORDED_AXES];
    if (made != MPI_COMM_NULL) PMPI_Topo_test(made, &topology);
    if (topology == MPI_CART) PMPI_Cartdim_get(made, &axes);
    if (axes < 1 || axes > RH_MOST_RECORDED_AXES) return;
    rh_grid_record grid = {0};
    PMPI_Cart_get(made, axes, grid.sizes, grid.wraps, place);
    rh_log_sized(RH_RECORD_GRID, &grid, sizeof grid);
}

// clang-format off
#define ONE(...) {.buffer = __VA_ARGS__}
#define EACH ONE
#define BY_PEER(member, start, list, places, of) \
    {.buffer = (start), .member = (of), .counts = (list), .count_bytes = sizeof *(list)}
#define PLACED(...) BY_PEER(type, __VA_ARGS__)
#define TYPED(...) BY_PEER(types, __VA_ARGS__)
#define COUNTED(layout, start) BY_PEER(type, start, count, NULL, type)
#define WHOLE_VECTORS {ONE(sendbuf, count, type), ONE(recvbuf, count, type)}

#define BLOCKING(function, title, parameters, arguments, ...) \
    RH_WRAP_AS(function, title, RH_ACTIVITY_COLLECTIVE, parameters, arguments, \
               note(&(call){.flow = __VA_ARGS__}, title, comm, RH_MODE_BLOCKING, MPI_REQUEST_NULL))
#define POSTING(function, title, is_persistent, parameters, arguments, ...) \
    RH_WRAP_AS(function, title, (is_persistent) ? RH_ACTIVITY_OTHER_MPI : RH_ACTIVITY_COLLECTIVE, \
               parameters, arguments, \
               note(&(call){.flow = __VA_ARGS__}, title, comm, \
                    (is_persistent) ? RH_MODE_PERSISTENT : RH_MODE_IMMEDIATE, *request))
#define IN_TURN(function, title, parameters, arguments) \
    RH_WRAP_AS(function, title, RH_ACTIVITY_OTHER_MPI, parameters, arguments, (void)0)
#include "intercept/collectives.inc"

#define MAKES(name, parameters, arguments, ...)                                   \
    RH_WRAP(name, RH_ACTIVITY_OTHER_MPI, (RH_SPREAD parameters, MPI_Comm * made), \
            (RH_SPREAD arguments, made), adopt(*made))

#include "intercept/constructors.inc"

MAKES(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag), (comm, group, tag))
MAKES(Intercomm_create, (MPI_Comm comm, int leader, MPI_Comm bridge, int far_leader, int tag),
      (comm, leader, bridge, far_leader, tag))
#ifdef RH_HAS_MPI_SESSION_INIT
MAKES(Intercomm_create_from_groups,
      (MPI_Group near, int leader, MPI_Group far, int far_leader, const char *tag, MPI_Info info,
       MPI_Errhandler handler), (near, leader, far, far_leader, tag, info, handler))
#endif
