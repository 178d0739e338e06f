/* Picks the few schedules of a search that are worth a real run. */
#ifndef RH_SEARCH_FINALISTS_H
#define RH_SEARCH_FINALISTS_H

#include "search/result.h"

/** The best of another kind is worth a real run if it is predicted to be no more than this much
 *  slower than the best of all, since the model can be wrong by as much. */
#define RH_WORTH_A_RUN 1.15

#define RH_PART_FOR_FINALISTS 0.1

enum { RH_MAX_FINALISTS = 256 };

/** The schedules belong to the search. */
typedef struct {
    const rh_graph *graph;
    double searched_steps; /* in all the simulations of the search */
    int count;
    int kind_count; /* the first so many are each the best of their kind */
    rh_schedule *schedules[RH_MAX_FINALISTS];
    double times_us[RH_MAX_FINALISTS];
} rh_finalists;

/** Enters the best of each kind and the top, but not the baseline, with the search's times. */
void rh_finalists_enter(rh_finalists *finalists, const rh_search_result *search,
                        const rh_graph *graph);

/** Simulates them on the problem. If that has noise, a time is the mean over several draws
 *  of it, so that a schedule that is fast only by a hair falls behind.
 *
 *  Unless it is cheap, that takes no more than RH_PART_FOR_FINALISTS of what the search simulated:
 *  it makes do with fewer steps, or else leaves the search's times. */
bool rh_finalists_predict(rh_finalists *finalists, rh_problem problem, int jobs,
                          const rh_observer *observer, rh_error *error);

/** Keeps at most so many, the fastest first. After the fastest it prefers, of those that are worth
 *  a run, the best of each kind, and then those that overlap other work with their messages. */
void rh_finalists_pick(rh_finalists *finalists, int most);

#endif
