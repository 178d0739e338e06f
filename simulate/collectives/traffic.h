/* What a collective must put on the network, whatever its algorithm, chunks or bucket. */
#ifndef RH_SIMULATE_COLLECTIVES_TRAFFIC_H
#define RH_SIMULATE_COLLECTIVES_TRAFFIC_H

#include "model/machine/machine.h"

typedef struct {
    double out_bytes, in_bytes;
} rh_node_traffic;

/** What must leave and enter the rank's node for its team's call. It is 0 for all but the team's
 *  first member on each node, and for blocks of different sizes. */
rh_node_traffic rh_least_node_traffic(const rh_machine *machine, const rh_op *op, int rank);

typedef struct {
    double us_per_byte; /* for which it keeps a node's link */
    double latency_us;
} rh_least_call_cost;

/** Of the op's messages between nodes, over all sizes. Both are 0 where the machine's tables of
 *  several jobs may make them any. */
rh_least_call_cost rh_least_call_cost_of(const rh_machine *machine, const rh_op *op);

#endif
