/* The blocks that one side of a sparse collective has, one for each neighbour. */
#ifndef RH_RUNTIME_SPARSE_BLOCKS_H
#define RH_RUNTIME_SPARSE_BLOCKS_H

#include "runtime/sparse/handle.h"

typedef struct {
    const char *name;
    rh_blocks blocks;
    const int *peers;
    int peer_count;
    bool has_one_block; /* for all its peers */
} rh_side;

/** Lists them in the order of the peers, in the handle's arena and with its copy of the type. */
bool rh_blocks_list(rh_sparse *sparse, const rh_side *side, rh_buffer_list *list, rh_error *error);

void rh_blocks_drop_null_peers(rh_buffer_list *list);

/** On a grid, the first edge from a peer that is both neighbours on an axis is the one that it sent
 *  downwards, which arrives from above. */
void rh_blocks_swap_twins(rh_buffer_list list);

#endif
