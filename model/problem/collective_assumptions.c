/* Says which algorithms a graph's collectives were given, and why. */
#include "model/problem/collective_choice.h"

#include <stdio.h>

/* A fit holds for a call in one form, so the sentences name both. */
static const char *form_of(const rh_op *op) { return op->has_wait ? "non-blocking " : ""; }

static void assume_fit(const rh_op *op, const rh_collective_choice *choice,
                       rh_assumptions *assumptions, rh_arena *arena) {
    char among[64] = "a number of ranks that its file does not record";
    if (choice->fitted_ranks > 0) snprintf(among, sizeof among, "%d ranks", choice->fitted_ranks);
    if (choice->reason == RH_BY_TREND)
        rh_assume(assumptions, arena,
                  "The time of %s %s%s among %d ranks is %s the trend of jobs of %d to %d ranks%s.",
                  rh_op_is_nccl(op) ? "NCCL's" : "the", form_of(op), rh_call_name(op->call),
                  choice->ranks,
                  choice->ranks > choice->fitted_ranks ? "continued from" : "read off",
                  choice->least_fitted_ranks, choice->fitted_ranks,
                  choice->ranks > choice->fitted_ranks
                      ? ", which foretells no other algorithm and no crowded switches"
                      : "");
    if (choice->reason == RH_NOT_CARRIED)
        rh_assume(assumptions, arena,
                  "The machine's %s%s was fitted among %s. That does not tell its algorithm among "
                  "%d, so only its cost to the hosts is carried over.",
                  form_of(op), rh_call_name(op->call), among, choice->ranks);
    if (choice->reason == RH_CARRIED)
        rh_assume(assumptions, arena,
                  "The %s%s among %d ranks is taken to use %s, as it did among %s.", form_of(op),
                  rh_call_name(op->call), choice->ranks,
                  rh_call_algorithm_name(op->call, choice->algorithm), among);
}

static void assume_default(const rh_op *op, const rh_collective_choice *choice,
                           rh_assumptions *assumptions, rh_arena *arena) {
    rh_assume(assumptions, arena, "The %s%s among %d ranks is taken to use %s, %s.", form_of(op),
              rh_call_name(op->call), choice->ranks,
              rh_call_algorithm_name(op->call, choice->algorithm),
              choice->is_limited
                  ? "since a quicker algorithm has too many messages to simulate; its time "
                    "is likely too long"
                  : "the quickest for its size of those that MPI libraries choose from; yours may "
                    "take a slower one");
    if (!choice->fitted_ranks && !rh_rounds_cost_hosts(op->round_cost) && op->call != RH_BARRIER)
        rh_assume(assumptions, arena,
                  "The machine has no measured %s%s, so its reducing and copying take no time.",
                  form_of(op), rh_call_name(op->call));
}

static void assume_nccl(const rh_op *op, const rh_collective_choice *choice,
                        rh_assumptions *assumptions, rh_arena *arena) {
    if (choice->fitted_ranks == choice->ranks) return;
    rh_assume(assumptions, arena,
              "NCCL's %s among %d ranks is taken to use %s, and no help from the switches.",
              rh_call_name(op->call), choice->ranks,
              rh_call_algorithm_name(op->call, choice->algorithm));
}

void rh_collectives_assume(const rh_graph *graph, rh_assumptions *assumptions, rh_arena *arena) {
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        for (int i = 0; i < op->choice_count; i++) {
            const rh_collective_choice *choice = &op->choices[i];
            if (choice->ranks < 2) continue;
            assume_fit(op, choice, assumptions, arena);
            if (rh_is_default(choice))
                (rh_op_is_nccl(op) ? assume_nccl : assume_default)(op, choice, assumptions, arena);
        }
}
