/* Searches the structures that rewrites (model/rewrites/) can give a graph.
 *
 * The graph offers some sites, each of which has a number: the chunks of a group, the bucket of a
 * collective and so on (sites.c). climb.c begins with what an expert would try, and then changes
 * the best structures so far a site or two at a time. Each is first priced by its lower bound. One
 * that could win gets a short search of its orders, from the best order of the structure that it
 * came from (trial.c), so that structure and order improve together. bound.c gives a time that no
 * structure can beat. */
#ifndef RH_SEARCH_REWRITES_STRUCTURES_H
#define RH_SEARCH_REWRITES_STRUCTURES_H

#include "model/rewrites/rewrites.h"
#include "search/result.h"

/* sites.c */

/** A split leaves each part so much on a rank. Smaller ones cost a real MPI and GPU more in calls
 *  than a machine file can tell. */
enum { RH_LEAST_SPLIT_BYTES = 32 << 10 };

typedef struct {
    rh_rewrite_kind kind;
    int subject;
    bool is_pieces; /* a split has two sites */
    int most;       /* its values run from 1, which changes nothing, to this */
    int first;      /* of a collective: the first site of those that it can be fused with */
    double bytes;   /* of a collective; of a channel, the most that a rank sends */
} rh_site;

/** A structure is a value for each. That of a collective is its bucket among its like, which are
 *  neighbours in the list, and are numbered from 1 in the order of their first members. */
typedef struct {
    rh_site *items;
    int count;
} rh_sites;

/** None, if the problem allows no rewrite that is worth a search. Check the arena afterwards. */
rh_sites rh_list_sites(const rh_problem *problem, rh_arena *arena);

/** The tidy structure of those values. Check the arena afterwards. */
rh_structure rh_sites_structure(rh_sites sites, const int *values, rh_arena *arena);

/** Whether its splits leave parts that are large enough. */
bool rh_sites_allow(rh_sites sites, const int *values);

/** Sets the values that change nothing. */
void rh_sites_clear(rh_sites sites, int *values);

/** Changes the values to the textbook's form `number`, from 0, of one kind of rewrite, and leaves
 *  the others. Returns false past the last. */
bool rh_sites_start(rh_sites sites, int number, int *values);

/** Makes a small change at random. */
void rh_sites_move(rh_sites sites, int *values, rh_random *random);

/** Goes through all values, from all ones. Returns false after the last. */
bool rh_sites_next(rh_sites sites, int *values);

/* bound.c */

/** A time that no schedule of any structure of these sites can beat. Check the arena afterwards. */
double rh_bound_over_rewrites_us(const rh_problem *problem, rh_sites sites, rh_arena *arena);

/* trial.c */

/** Where an op of some structure stood in an order, in terms that all structures share. */
typedef struct {
    int source;      /* its op in the described graph; for a post ahead, that plus their number */
    double fraction; /* the middle of the part of it that it is */
    int stream, pieces;
} rh_remembered_op;

typedef struct {
    rh_remembered_op *ops;
    int count;
    rh_stream_set high_priority_streams;
    bool cuda_graph;
} rh_remembered_order;

/** Check the arena afterwards. */
rh_remembered_order rh_remember_order(const rh_schedule *schedule, const rh_graph *graph,
                                      rh_arena *arena);

/** The nearest legal schedule of the problem's graph, with alternatives in which its rewrites
 *  count. It lies in `arena`, whose failure sticks. NULL if there is none. */
rh_schedule *rh_recall_order(rh_remembered_order order, const rh_problem *problem, rh_arena *arena);

typedef struct {
    rh_schedule *best; /* the start, with room for any other; then the fastest */
    double best_us;
    long evaluations; /* the most; then those that were made */
    uint64_t seed;
    double bound_us; /* at which it ends */
    int jobs;
    void *context;
    bool (*is_over)(void *context);
} rh_order_trial;

/** A short search by the strategy `local`, with none of the analysis that precedes a whole one. */
bool rh_try_orders(const rh_problem *problem, rh_order_trial *trial, rh_error *error);

/** The schedule as one of the described graph, with only those of `graph`'s rewrites that it uses.
 *  It lies in `arena`. NULL on failure. */
rh_schedule *rh_adopt_schedule(const rh_schedule *schedule, const rh_graph *graph, rh_arena *arena,
                               rh_error *error);

/* climb.c */

enum { RH_MOST_FOUND = 5 };

typedef struct {
    uint64_t seed;
    int jobs;
    long evaluations; /* 0 for no limit */
    double bound_us;  /* over all rewrites */
    void *context;
    bool (*is_over)(void *context);
} rh_climb_options;

typedef struct {
    rh_schedule *schedules[RH_MOST_FOUND]; /* of the best structures, the fastest first */
    int count;
    long evaluated;
    rh_structure_counts structures;
    bool is_settled; /* whether every other structure has a bound that the best meets */
} rh_found_structures;

/** Starts from the best that a search without rewrites has found. The problem may be folded or
 *  reduced. The schedules lie in `arena`. */
bool rh_climb_structures(const rh_problem *problem, rh_sites sites, rh_candidate plain,
                         const rh_climb_options *options, rh_found_structures *found,
                         rh_arena *arena, rh_error *error);

#endif
