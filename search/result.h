/* What a search has found: its rankings of schedules, its figures, and their files. */
#ifndef RH_SEARCH_RESULT_H
#define RH_SEARCH_RESULT_H

#include "model/prediction.h"
#include "model/problem/assumptions.h"
#include "search/snapshot.h"
#include "search/space/space.h"
#include "simulate/evaluator.h"

typedef struct {
    rh_schedule *schedule;
    double time_us;           /* without noise; the search goes by this */
    rh_prediction prediction; /* once the search is over */
    double complexity;        /* decides between equal times; less is better */
    uint64_t identity;
    size_t offset; /* of the schedule in its ranking's store */
} rh_candidate;

/** What makes two schedules the same, so that only the better one is kept. */
typedef enum {
    RH_BY_SCHEDULE,
    RH_BY_KIND, /* the same rewrites, choices, number of streams, use of stream priorities and rough
                   cuts */
    RH_BY_HASH  /* as by schedule, but a hash ranks them in place of their times: a random subset */
} rh_identity;

/** A bounded list of the best schedules. */
typedef struct {
    rh_identity identity;
    rh_candidate *items; /* the fastest first */
    int count, capacity;
    char *store;
    size_t store_size;
} rh_ranking;

/** Check the arena afterwards. */
void rh_ranking_init(rh_ranking *ranking, rh_identity identity, int capacity, const rh_graph *graph,
                     rh_arena *arena);

/** Lets it hold schedules of so many ops, as rewrites may make. Check the arena afterwards. */
void rh_ranking_make_room(rh_ranking *ranking, int length, rh_arena *arena);

/** Adds the ranking to a snapshot; mends its pointers once that was restored. */
void rh_ranking_keep(rh_ranking *ranking, rh_snapshot *snapshot);
void rh_ranking_mend_pointers(rh_ranking *ranking);

/** Keeps a copy of the schedule if it is among the best. Of equally fast ones the best is one that
 *  `wins_ties`, as the baseline does; then that with fewer streams, fewer of high priority, fewer
 *  cuts, and more ops between its posts and their waits. The outcome does not depend on the order
 *  of the offers. */
void rh_ranking_offer(rh_ranking *ranking, const rh_graph *graph, const rh_schedule *schedule,
                      double time_us, bool wins_ties);

/** The time above which the ranking would refuse the schedule, now or later. */
double rh_ranking_limit_us(const rh_ranking *ranking, const rh_graph *graph,
                           const rh_schedule *schedule);

/** Gives those of the schedules that it has these times, and puts it in order again. */
void rh_ranking_retime(rh_ranking *ranking, rh_schedule *const *schedules, const double *times_us,
                       int count);

/** The place of an equal schedule among `schedules`, or `count`. */
static inline int rh_find_schedule(rh_schedule *const *schedules, int count,
                                   const rh_schedule *wanted) {
    int place = 0;
    while (place < count && !rh_schedule_equal(schedules[place], wanted)) place++;
    return place;
}

enum { RH_MAX_TOP = 10000, RH_MAX_SHARDS = 100000, RH_MAX_CURVE_POINTS = 128 };

/** One of `count` parts of a search, numbered from 0. Both are 0 for a whole search. */
typedef struct {
    int index, count;
} rh_shard;

typedef struct {
    long evaluated;
    double best_us;
} rh_curve_point;

/** The best time against the number of schedules simulated. Starts as {0}. The first point is the
 *  baseline's, and the last that of the best. */
typedef struct {
    int count;
    rh_curve_point points[RH_MAX_CURVE_POINTS];
} rh_search_curve;

/** Adds the point if it is faster than the last. A full curve first drops every other point. */
void rh_search_curve_add(rh_search_curve *curve, rh_curve_point point);

/** What was searched before the whole problem. No other part of a result counts it. */
typedef struct {
    int ranks;      /* of the largest reduced problem; 0 if there was none */
    long simulated; /* on all of them */
} rh_reduction;

/** What became of the structures that rewrites can give the graph, with the described one. */
typedef struct {
    int searched, priced_out; /* the latter by their lower bounds; both 0 if there are none */
    bool are_left_out;        /* whether there are some, of which the result says nothing */
} rh_structure_counts;

/** Starts as {0}; freed with rh_search_result_free(), after a failure too. */
typedef struct {
    rh_arena arena;
    const char *strategy;
    int steps, streams;
    rh_shard shard;
    rh_candidate baseline;
    rh_ranking top;           /* the fastest schedules; the first is the best */
    rh_ranking variety;       /* the fastest of each kind: by choices, number of streams and cuts */
    rh_ranking random_subset; /* of all that were simulated, in no useful order */
    rh_ranking milestones;    /* the best after 2, 4, 8... simulations; not saved */
    rh_search_curve curve;
    long evaluated; /* schedules that were simulated to their end */
    long stopped;   /* others, which were given up once they could not win */
    bool exhaustive;
    bool is_unconfirmed; /* whether the times are the lean engine's, as SimGrid had no time */
    rh_space space;      /* of the described structure */
    rh_structure_counts structures;
    int folded_ranks; /* that stood for all, or 0 */
    rh_reduction reduced;
    double lower_bound_us;
    double seconds;
    double needed_seconds; /* if it had too few; otherwise 0 */
    rh_assumptions assumptions;
} rh_search_result;

/** Makes empty rankings. Check `result->arena` afterwards. */
void rh_search_result_init(rh_search_result *result, const rh_graph *graph, int top);
void rh_search_result_free(rh_search_result *result);

/** Lets the rankings hold schedules of so many ops. Check `result->arena` afterwards. */
void rh_search_result_make_room(rh_search_result *result, int length);

/** Counts a simulated schedule, and keeps it where it ranks. The baseline comes first, with its
 * time set. A time of INFINITY is that of one that was stopped. */
void rh_search_result_add(rh_search_result *result, const rh_graph *graph,
                          const rh_schedule *schedule, double time_us);

/** The time above which the result has no use for the schedule. */
double rh_search_result_limit_us(const rh_search_result *result, const rh_graph *graph,
                                 const rh_schedule *schedule);

/** Adds a shard's findings to those of other shards of the same search, or to an empty result.
 *  Check `result->arena` afterwards. */
void rh_search_result_merge(rh_search_result *result, const rh_search_result *shard,
                            const rh_graph *graph);

/** Gives a schedule that has only its time a prediction in the proportions of the best one's. */
void rh_predict_like_best(const rh_search_result *result, rh_candidate *candidate);

/** The engine that gave its times. Later predictions take it too, as SimGrid may be far too slow.
 */
static inline rh_engine_kind rh_search_result_engine(const rh_search_result *result) {
    return result->is_unconfirmed ? RH_ENGINE_LEAN : RH_ENGINE_SIMGRID;
}

/** Whether it is proven that no schedule is faster than the best. */
bool rh_search_result_is_optimal(const rh_search_result *result);

/** Adds what is known of faster schedules, with the limits under which that holds: "no schedule is
 *  faster for one step on up to 2 streams". */
void rh_search_describe_optimality(const rh_search_result *result, const rh_graph *graph,
                                   rh_text *text);

/** Adds a line for each thing that the search had too little time for, if any; or a key. */
void rh_search_describe_shortage(const rh_search_result *result, rh_text *text);
void rh_search_write_shortage(const rh_search_result *result, rh_writer *writer);

/** Adds a line for a search that was folded, and one for its reduced problems. */
void rh_search_describe_savings(const rh_search_result *result, const rh_graph *graph,
                                rh_text *text);

void rh_candidate_write(const rh_candidate *candidate, const rh_graph *graph, rh_writer *writer,
                        const char *key);
void rh_search_write(const rh_search_result *result, const rh_graph *graph, rh_writer *writer,
                     const char *key);

/** Read back all but the random subset. `top` is not empty. */
bool rh_search_read(const char *path, const rh_problem *problem, rh_search_result *result,
                    rh_error *error);
bool rh_search_from_json(const rh_json *json, const rh_graph *graph, rh_search_result *result);

/** Write and read the random subset, as sample.json. */
bool rh_search_save_sample(const rh_search_result *result, const rh_graph *graph, const char *path,
                           rh_error *error);
bool rh_search_read_sample(const char *path, const rh_problem *problem, rh_search_result *result,
                           rh_error *error);

#endif
