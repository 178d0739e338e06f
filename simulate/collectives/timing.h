/* Which algorithm a collective call takes, by how long each would take.
 *
 * choice.c sorts an op's teams into classes of equal size and blocks. A class takes what the
 * machine's tables say (trend.h), or else the quickest of the algorithms that MPI libraries choose
 * from, or NCCL. timing.c finds that one: it simulates the call alone on the lean engine, from a
 * common start to the last rank's end. The candidates go in the order of a lower bound (bound.c),
 * so that the first times rule most of the others out, or stop them early. Last, choice.c gives the
 * op the messages of its algorithms, which equal calls share. evaluator.h declares what other parts
 * call.
 */
#ifndef RH_SIMULATE_COLLECTIVES_TIMING_H
#define RH_SIMULATE_COLLECTIVES_TIMING_H

#include "model/machine/machine.h"

/** Teams that make the same choice. They are timed together, since they may share links. */
typedef struct {
    const rh_machine *machine;
    int ranks;       /* of the job */
    const rh_op *op; /* gives `call`, `has_wait`, `memory`, `via` and its costs */
    const rh_team *teams;
    int team_count;
} rh_team_class;

/** Sets `choice->algorithm` to the quickest of the libraries' candidates that has at most so many
 *  messages, and `choice->is_limited`. */
bool rh_quickest_algorithm(rh_team_class teams, long most_messages, rh_collective_choice *choice,
                           rh_error *error);

/** A choice holds from one power of two of bytes to the next, and is made for the upper one. At the
 *  lower one the choice below was the quickest, so a change of algorithm never makes a larger block
 *  quicker. */
static inline double rh_deciding_bytes(double bytes) {
    double power = 1;
    while (power < bytes) power *= 2;
    return power;
}

#endif
