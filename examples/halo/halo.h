/* The halo workload: domain.c finds a rank's block of a periodic cube and its neighbours, ops.c
 * describes the step, and halo.c sets its inputs and checks its results. */
#ifndef EXAMPLES_HALO_HALO_H
#define EXAMPLES_HALO_HALO_H

#include "kernels.h"

#include <rehearse/workload.h>

enum { SHELL_BOXES = 6 };

typedef struct {
    int side, quantities, radius, direction_count; /* given */

    int directions[MOST_DIRECTIONS][3];
    int parts[3], place[3]; /* the grid of ranks, and this one's place in it */
    int origin[3], size[3]; /* of its cells in the cube; all 0 on a rank that owns none */
    int extent[3];          /* with the ghost cells */
    size_t cell_count;      /* of the field, in all quantities */
} domain;

/** Fills in the rest. Every block is at least `radius` thick, so some ranks may get none. */
void domain_divide(domain *d, int rank, int ranks);

/** The rank one block along a direction (`sign` 1) or against it (-1), or MPI_PROC_NULL. */
int domain_neighbour(const domain *d, int direction, int sign);

/** The cells that travel in a direction, and the ghost cells that those from behind fill. */
box domain_leaving(const domain *d, int direction);
box domain_arriving(const domain *d, int direction);

/** The block in parts: first the shell, then the interior, whose stencil needs no ghost cell. */
box domain_part(const domain *d, int which);

size_t box_cells(const domain *d, box b);

/** A committed datatype for one quantity of the box, packed or within the field. The caller frees
 *  it. */
MPI_Datatype box_datatype(const domain *d, box b, bool is_packed);

typedef struct {
    rh_step *step;
    domain domain;
    double *field, *result; /* in device memory */
    double *input, *output; /* their copies on the host */
    MPI_Datatype types[4 * MOST_DIRECTIONS];
    int type_count;
} halo;

/** Allocates the fields and adds the ops. The caller frees the datatypes. */
void halo_describe(halo *h);

#endif
