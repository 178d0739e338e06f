/* A problem: a graph bound to a machine.
 *
 * A graph that was read or described says what a step does, but not all of how. Binding settles
 * what the machine decides: whether messages in device memory are staged, which algorithm each
 * collective uses (simulate/collectives/), and which ranks of an exchange share a node. The result
 * is written into the graph, so schedules and their translation need only that. What an op then
 * costs is in model/machine/machine.h. demand.h finds which of the machine's figures a problem
 * uses, and assumptions.h what its predictions assume where a figure is missing. */
#ifndef RH_MODEL_PROBLEM_PROBLEM_H
#define RH_MODEL_PROBLEM_PROBLEM_H

#include "model/machine/machine.h"
#include "model/schedule/schedule.h"

/** How a problem is simulated. */
typedef struct {
    int steps;
    int streams;          /* the most that a schedule uses */
    bool times_operation; /* whether to time only rh_operation_of(), on the slowest rank */
    int folded_ranks;     /* that stand for all, from rh_folding_find(); 0 to simulate all */
    int reduced_ranks;    /* or that roughly do, for rh_graph_reduce() and the lean engine */
    /* To see whether a time hangs on a race: of a rank's kernels of one priority, or its copies,
     * that become ready within so long of each other, the later is served first. 0 for none. */
    double race_us;
    int noise_draw; /* which jitter the lean engine adds (simulate/core/noise.h); 0 for none */
    const struct rh_route_table *routes; /* of a platform file; an evaluator sets its own */
} rh_simulation_options;

/** Owns neither the graph nor the machine, and may be copied to vary its options. */
typedef struct {
    const rh_graph *graph;
    const rh_machine *machine;
    rh_simulation_options options;
} rh_problem;

static inline int rh_simulated_ranks(const rh_problem *problem) {
    int few = problem->options.folded_ranks + problem->options.reduced_ranks;
    return few ? few : problem->graph->ranks;
}

/** Gives a graph's collectives their algorithms. That takes simulated times, so the caller hands it
 *  in: it is rh_choose_collectives() of simulate/evaluator.h. */
typedef bool rh_collective_chooser(rh_graph *graph, const rh_machine *machine, rh_error *error);

/** Takes a linked graph over for the machine, rewriting it in place, and sets the problem's graph
 *  and machine. Refuses a graph that needs more nodes than the machine has, or a GPU that it lacks.
 */
bool rh_problem_bind(rh_problem *problem, rh_graph *graph, const rh_machine *machine,
                     rh_collective_chooser *choose_collectives, rh_error *error);

/** Refuses a problem whose bytes would move in no time, and names the figure that the machine
 *  lacks. For new predictions; a stored result stays readable without it. */
bool rh_problem_check_costs(const rh_problem *problem, const rh_calibration *calibration,
                            rh_error *error);

#define RH_EMULATED_WARNING \
    "the device is emulated: its times, and predictions from them, are meaningless"

/** Whether the graph's times, or the machine's costs that it uses, are the emulated device's. */
bool rh_times_are_emulated(const rh_graph *graph, const rh_calibration *calibration);

#endif
