/* The problem of a schedule that uses rewrites. */
#ifndef RH_SIMULATE_REWRITTEN_H
#define RH_SIMULATE_REWRITTEN_H

#include "model/problem/problem.h"

/** Gives the problem the graph whose ops the schedule has, if that is another. The problem's own
 *  graph may be a copy with other times or costs, and the new one, which lies in `arena`, follows
 *  those. Any thread may call it. */
bool rh_problem_for(rh_problem *problem, const rh_schedule *schedule, rh_arena *arena,
                    rh_error *error);

#endif
