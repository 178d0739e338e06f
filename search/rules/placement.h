/* Where a schedule puts its ops, in the terms that conditions are about. */
#ifndef RH_SEARCH_RULES_PLACEMENT_H
#define RH_SEARCH_RULES_PLACEMENT_H

#include "search/space/space.h"

/** A rewrite cuts an op into parts, and with it its staging copies and its posts ahead. An op that
 * is not cut is its own only part. These take any of the parts. */
int rh_part_count(const rh_graph *graph, int op);
int rh_part_index(const rh_graph *graph, int op);
int rh_nth_part(const rh_graph *graph, int op, int index);

/** The op whose cut decides that of this one: itself, unless it stages or posts for another. */
const rh_op *rh_served_op(const rh_graph *graph, int index);

/** Where some ops are, taken together. */
typedef struct {
    int first, last;
    rh_stream_set streams;
    bool has_normal_priority, has_high_priority;
    int least_pieces, most_pieces;
} rh_extent;

/** Where a schedule puts an op. A group or choice is where its first member is. */
typedef struct {
    int place;  /* RH_NONE if the op is not chosen */
    int stream; /* RH_NONE if it is on none */
    int pieces;
    enum { RH_NO_PRIORITY, RH_NORMAL_PRIORITY, RH_HIGH_PRIORITY } priority; /* of a kernel */
    /* The same for all ops, chosen or not. */
    enum { RH_NOTHING_TO_CAPTURE, RH_WITHOUT_GRAPHS, RH_WITH_GRAPHS } capture;
    rh_extent parts; /* of all the parts, in the first */
    int next_part;   /* RH_NONE for the last */
} rh_op_placement;

/** That of the op alone. */
rh_extent rh_extent_of(const rh_op_placement *own);

/** Fills in the placement of every op of the graph. */
void rh_find_op_placements(rh_op_placement *placements, const rh_schedule *schedule,
                           const rh_graph *graph);

#endif
