/* Search strategies: each proposes schedules, and may learn from their times.
 *
 * A new one is a file in this folder, its name below, and a row in strategy.c; random.c is the
 * shortest. It draws its random numbers from the context's seed, and names all that it remembers in
 * the context's snapshot, or else searches do not repeat or resume. Strategies build schedules with
 * search/space/, and can start from those of heuristics/ and timetable/, and change them by
 * moves.h. */
#ifndef RH_SEARCH_STRATEGIES_STRATEGY_H
#define RH_SEARCH_STRATEGIES_STRATEGY_H

#include "search/result.h"

enum { RH_MAX_OWN_STARTS = 32 };

/** What a strategy is set up with. It outlives the strategy. The problem's baseline is legal. */
typedef struct {
    const rh_problem *problem;
    const rh_search_result *result; /* so far */
    rh_snapshot *snapshot;          /* for all that it remembers from call to call */
    rh_arena *arena;
    uint64_t seed;
    bool covers_range;
    int breadth; /* how many things it may do side by side; the result depends on this */
    int threads; /* for doing them; the result does not */
    rh_schedule *const *starts; /* legal schedules that are likely good, the best first */
    int start_count;
    bool is_brief; /* whether it gets only a few dozen simulations, and is to keep to its choices */
    double *own_starts_us; /* where it leaves its own starts' times for the next larger problem */
} rh_strategy_context;

typedef enum {
    RH_PROPOSED,
    RH_NOT_YET, /* it paused, so that the search can look at the clock */
    RH_NO_MORE
} rh_proposal;

typedef struct {
    const char *name, *summary;
    bool is_exhaustive; /* whether it repeats no schedule, and misses no better one */

    /** Returns the state; the caller checks the arena. */
    void *(*create)(const rh_strategy_context *context);

    /** Fills in a legal, canonical schedule. */
    rh_proposal (*propose)(void *state, rh_schedule *schedule);

    /** Learns the time of the baseline, then those of its own new proposals, in order but some
     *  proposals late. NULL for a strategy that does not learn. */
    void (*observe)(void *state, const rh_schedule *schedule, double time_us);

    /** The time beyond which its latest proposal is of no use to it, so that it may be told
     *  INFINITY instead. NULL for a strategy that needs all times. */
    double (*deadline_us)(const void *state);
} rh_strategy;

extern const rh_strategy rh_exhaustive_strategy, rh_local_strategy, rh_mcts_strategy,
    rh_random_strategy;

/** The strategy at `index` in the table, or NULL past its end. */
const rh_strategy *rh_strategy_at(int index);

/** NULL if there is none of that name. */
const rh_strategy *rh_strategy_named(const char *name);

#endif
