/* What a call's tables of several jobs say about a team of another size.
 *
 * The time of each job is simulated from its own table, so an edit of the links shows in it.
 * Between two jobs the time is interpolated. Beyond the largest it goes on growing as it did up to
 * there, and each doubling of the ranks adds:
 *
 *     the same     where latency decides the time, since a tree gains a level
 *     half as much where the bytes do, and a rank moves no more than its block, as in an allreduce
 *     twice as much where a rank gets a block from each of the others, as in an allgather
 *
 * The team is then given an algorithm, and the costs with which that takes this time. */
#ifndef RH_SIMULATE_COLLECTIVES_TREND_H
#define RH_SIMULATE_COLLECTIVES_TREND_H

#include "base/map.h"
#include "simulate/evaluator.h"

/** Starts with only its machine, and keeps the times that it has simulated. Freed with
 * rh_trends_free(). */
typedef struct {
    const rh_machine *machine;
    rh_index_map known;
    double *times_us;
    int count;
    rh_arena arena;
} rh_trends;

void rh_trends_free(rh_trends *trends);

/** Of the call's tables, those whose ranks lay on the nodes most like `call.ranks_per_node`. */
rh_collective_tables rh_tables_for(const rh_machine *machine, rh_lone_call call);

/** Whether they show a trend that reaches the call's ranks, and none is of just so many. */
bool rh_trend_applies(const rh_machine *machine, const rh_collective_tables *tables,
                      rh_lone_call call);

/** Gives the row that a table of the call's ranks would have, and the standard deviation of the
 *  time that it stands for, as a fraction. */
bool rh_trend_cost(rh_trends *trends, const rh_collective_tables *tables, rh_lone_call call,
                   double bytes, rh_collective_cost *cost, double *spread, rh_error *error);

#endif
