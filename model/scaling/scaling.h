/* Gives a graph another number of ranks.
 *
 * The ranks are taken to lie on a grid, on which each sends only to those next to it (grid.c). The
 * grid grows in its proportions. Each new rank does what an old one in a like place did: at an edge
 * what that edge did, and inside what the inside did (scale.c). */
#ifndef RH_MODEL_SCALING_SCALING_H
#define RH_MODEL_SCALING_SCALING_H

#include "model/problem/assumptions.h"

/** Ranks are numbered as in MPI_Cart_create. */
typedef struct {
    int axis_count; /* 0 where the ranks have no neighbours */
    int sizes[RH_MAX_GRID_AXES];
    bool wraps[RH_MAX_GRID_AXES];
} rh_rank_grid;

typedef struct {
    int from_ranks, ranks;
    int work_ranks; /* among so many, each would have the work that it has now */
    rh_rank_grid from, to, work;
    bool guesses_wraps; /* an axis has two ranks, and nothing says whether its ends are joined */
} rh_scaling;

/** Finds the grid in the messages and teams of a graph, which need not be resolved. `declared` is a
 *  grid that the program is known to have made, or NULL. Refuses a pattern that is no grid. */
bool rh_scaling_find(const rh_graph *graph, const rh_rank_grid *declared, rh_scaling *scaling,
                     rh_error *error);

/** Aims a scaling that was found at so many ranks. `work_ranks` is `ranks` for the same work a
 *  rank, and `from_ranks` for the same work in all. */
void rh_scaling_aim(rh_scaling *scaling, int ranks, int work_ranks);

/** Scales a graph that is not yet resolved. Messages between ranks that are no neighbours are left
 *  out, and `*stray_part` gets their part of the messages or of the bytes, whichever is more. */
bool rh_graph_scale(rh_graph *graph, const rh_scaling *scaling, double *stray_part,
                    rh_error *error);

void rh_scaling_assume(const rh_scaling *scaling, rh_assumptions *assumptions, rh_arena *arena);

/** Reads a graph file at another number of ranks. It has no bodies then, and its warning says how
 *  it was scaled. NULL on failure. */
rh_graph *rh_graph_read_scaled(const char *path, int ranks, bool is_strong, rh_error *error);

/* What the two files share. */

void rh_grid_place(const rh_rank_grid *grid, int rank, int *place);

/** The step from one rank to another on each axis. False if they are no neighbours. */
bool rh_grid_offset(const rh_rank_grid *grid, int from, int to, int *offset);

/** The same proportions, as nearly as so many ranks allow. */
rh_rank_grid rh_grid_resized(const rh_rank_grid *grid, int ranks);

/** The grid of a channel that has one, without its axes of one rank. */
rh_rank_grid rh_grid_of_channel(const rh_channel *channel);

/** The axes along which a collective's teams lie, as bits. -1 if they lie along none. */
int rh_grid_team_axes(const rh_rank_grid *grid, const rh_op *op, int ranks);

#endif
