/* Among equally fast schedules, finds one whose time does not hang on a race: on which of two
 * kernels or copies becomes ready first. A real GPU decides a close race either way. */
#ifndef RH_SEARCH_RACES_H
#define RH_SEARCH_RACES_H

#include "search/result.h"

/** Simulates the best of a whole search with every close race lost. If that costs time, does the
 *  same for the schedules that tie with it, under every choice of priorities, and ranks first the
 *  one that loses least. `problem` is not folded; the result says if it can be. */
bool rh_avoid_races(rh_problem problem, rh_search_result *result, rh_error *error);

#endif
