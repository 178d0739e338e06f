/* Cases about the calls that make communicators and topologies. */
#include "tests/check/cases.h"

#include <stddef.h>

static int sent[8], received[8];

/* Shows that the checker follows what was made. */
static void use(int result, MPI_Comm *made) {
    if (result != MPI_SUCCESS || *made == MPI_COMM_NULL) return;
    MPI_Allreduce(sent, received, 1, MPI_INT, MPI_SUM, *made);
    MPI_Comm_free(made);
}

static void split_against_dup(stage s) {
    MPI_Comm made;
    use(s.errs ? MPI_Comm_dup(s.comm, &made) : MPI_Comm_split(s.comm, s.rank % 2, 0, &made), &made);
}

static void negative_colour(stage s) {
    MPI_Comm made;
    use(MPI_Comm_split(s.comm, s.rank == 1 ? (s.wrong ? -10 : MPI_UNDEFINED) : 0, 0, &made), &made);
}

static MPI_Group group_of(stage s, int count, const int *ranks) {
    MPI_Group all;
    MPI_Group some;
    MPI_Comm_group(s.comm, &all);
    MPI_Group_incl(all, count, ranks, &some);
    MPI_Group_free(&all);
    return some;
}

static void different_groups(stage s) {
    MPI_Comm made;
    MPI_Group group =
        s.rank == 2 ? group_of(s, 1, &s.rank) : group_of(s, 2, (int[]){s.errs, !s.errs});
    use(MPI_Comm_create(s.comm, group, &made), &made);
    MPI_Group_free(&group);
}

static void disagree_on(MPI_Comm made, stage s, const char *name) {
    MPI_Comm_set_name(made, name);
    MPI_Allreduce(sent, received, 1, MPI_INT, s.errs ? MPI_MAX : MPI_SUM, made);
    MPI_Comm_free(&made);
}

static void made_from_a_group(stage s) {
    MPI_Comm made;
    if (s.rank == 0) return;
    MPI_Group group = group_of(s, 2, (int[]){2, 1});
    MPI_Comm_create_group(s.comm, group, 7, &made);
    MPI_Group_free(&group);
    disagree_on(made, s, __func__);
}

static void made_without_blocking(stage s) {
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_idup(s.comm, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    disagree_on(made, s, __func__);
}

static void made_by_node(stage s) {
    MPI_Comm made;
    MPI_Comm_split_type(s.comm, MPI_COMM_TYPE_SHARED, -s.rank, MPI_INFO_NULL, &made);
    disagree_on(made, s, __func__);
}

/* Ranks 0 and 1 against rank 2. */
static MPI_Comm two_groups(stage s, const char *name) {
    MPI_Comm part;
    MPI_Comm both;
    MPI_Comm_split(s.comm, s.rank / 2, 0, &part);
    MPI_Intercomm_create(part, 0, s.comm, s.rank == 2 ? 0 : 2, 5, &both);
    MPI_Comm_free(&part);
    MPI_Comm_set_name(both, name);
    return both;
}

static void merge_order(stage s) {
    MPI_Comm both = two_groups(s, __func__);
    MPI_Comm made;
    use(MPI_Intercomm_merge(both, s.rank == 2 || s.errs, &made), &made);
    MPI_Comm_free(&both);
}

static void no_root_among_two_groups(stage s) {
    MPI_Comm both = two_groups(s, __func__);
    int roots[RANKS] = {MPI_PROC_NULL, s.wrong ? MPI_PROC_NULL : MPI_ROOT, 1};
    MPI_Bcast(sent, 1, MPI_INT, roots[s.rank], both);
    MPI_Comm_free(&both);
}

static void groups_of_two_sizes(stage s) {
    MPI_Comm both = two_groups(s, __func__);
    MPI_Reduce_scatter_block(sent, received, s.rank == 2 && !s.wrong ? 2 : 1, MPI_INT, MPI_SUM,
                             both);
    MPI_Comm_free(&both);
}

static void different_periods(stage s) {
    MPI_Comm made;
    use(MPI_Cart_create(s.comm, 1, (int[]){RANKS}, (int[]){s.errs ? 0 : s.rank + 1}, 0, &made),
        &made);
}

static void grid_too_large(stage s) {
    MPI_Comm made;
    use(MPI_Cart_create(s.comm, 2, (int[]){2, s.wrong ? 2 : 1}, (int[]){0, 0}, 0, &made), &made);
}

static void different_subgrids(stage s) {
    MPI_Comm grid;
    MPI_Comm made;
    MPI_Cart_create(s.comm, 2, (int[]){RANKS, 1}, (int[]){0, 0}, 0, &grid);
    MPI_Comm_set_name(grid, __func__);
    use(MPI_Cart_sub(grid, (int[]){1, s.errs}, &made), &made);
    MPI_Comm_free(&grid);
}

/* The ends of a line have blocks for neighbours that are not there. */
static void no_topology(stage s) {
    MPI_Comm line;
    MPI_Cart_create(s.comm, 1, (int[]){RANKS}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, s.wrong ? s.comm : line);
    MPI_Comm_free(&line);
}

static void different_graphs(stage s) {
    MPI_Comm made;
    use(MPI_Graph_create(s.comm, 2, (int[]){1, 2}, (int[]){1, s.errs}, 0, &made), &made);
}

static void edge_at_one_end(stage s) {
    MPI_Comm made;
    int from = (s.rank + RANKS - 1) % RANKS;
    int to = (s.rank + 1) % RANKS;
    use(MPI_Dist_graph_create_adjacent(s.comm, !s.errs, &from, (int[]){1}, 1, &to, (int[]){1},
                                       MPI_INFO_NULL, 0, &made),
        &made);
}

static void edge_to_nowhere(stage s) {
    MPI_Comm made;
    int to = s.errs ? RANKS : 0;
    use(MPI_Dist_graph_create(s.comm, 1, &s.rank, (int[]){1}, &to, (int[]){1}, MPI_INFO_NULL, 0,
                              &made),
        &made);
}

static void made_while_duplicating(stage s) {
    enum { COPIES = 5 };
    MPI_Comm made[COPIES + 1];
    MPI_Request requests[COPIES];
    for (int i = 0; i < COPIES; i++) MPI_Comm_idup(s.comm, &made[i], &requests[i]);
    MPI_Comm_dup(s.comm, &made[COPIES]);
    MPI_Barrier(made[COPIES]);
    MPI_Waitall(COPIES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= COPIES; i++) use(MPI_SUCCESS, &made[i]);
}

/* The degrees still add up to one. */
static void negative_degree(stage s) {
    MPI_Comm made;
    int degrees[] = {s.errs ? -1 : 0, s.errs ? 2 : 1};
    use(MPI_Dist_graph_create(s.comm, 2, (int[]){0, 1}, degrees, (int[]){2, 2}, (int[]){1, 1},
                              MPI_INFO_NULL, 0, &made),
        &made);
}

/* Rank 0 has two edges to rank 1, and rank 2 has none. */
static void parallel_edges(stage s) {
    MPI_Comm made;
    int peers[] = {!s.rank, !s.rank};
    int weights[] = {1, 1};
    MPI_Dist_graph_create_adjacent(s.comm, s.rank == 1 ? 2 : 0, peers, weights, s.rank == 0 ? 2 : 0,
                                   peers, weights, MPI_INFO_NULL, 0, &made);
    MPI_Comm_set_name(made, __func__);
    int counts[] = {1 + s.errs, 2 - s.errs};
    int places[] = {0, 4};
    MPI_Neighbor_alltoallv(sent, counts, places, MPI_INT, received, counts, places, MPI_INT, made);
    MPI_Comm_free(&made);
}

static void window_against_barrier(stage s) {
    MPI_Win window;
    void *base = NULL;
    if (s.errs)
        MPI_Barrier(s.comm);
    else if (MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, s.comm, &base, &window) == MPI_SUCCESS)
        MPI_Win_free(&window);
}

const test_case MAKING_CASES[] = {
    CASE(split_against_dup, "call"),
    CASE(negative_colour, "invalid_argument"),
    CASE(different_groups, "arguments"),
    CASE(made_from_a_group, "operator"),
    CASE(made_without_blocking, "operator"),
    CASE(made_while_duplicating, NULL),
    CASE(made_by_node, "operator"),
    CASE(merge_order, "arguments"),
    CASE(no_root_among_two_groups, "root"),
    CASE(groups_of_two_sizes, "amount"),
    CASE(different_periods, "arguments"),
    CASE(grid_too_large, "invalid_argument"),
    CASE(different_subgrids, "arguments"),
    CASE(no_topology, "invalid_communicator"),
    CASE(different_graphs, "arguments"),
    CASE(edge_at_one_end, "topology"),
    CASE(edge_to_nowhere, "invalid_argument"),
    CASE(negative_degree, "invalid_count"),
    CASE(parallel_edges, "amount"),
    CASE(window_against_barrier, "call"),
    {0},
};
