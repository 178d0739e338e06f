/* Draws structures, of any sizes that a graph allows and not only those that a search tries. */
#ifndef RH_TESTS_REAL_SUPPORT_RANDOM_REWRITES_H
#define RH_TESTS_REAL_SUPPORT_RANDOM_REWRITES_H

#include "base/random.h"
#include "model/rewrites/rewrites.h"

/** A graph that `described` keeps, or itself if it allows no rewrite. */
const rh_graph *draw_rewritten(const rh_graph *described, rh_random *random);

#endif
