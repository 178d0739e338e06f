/* Searches a graph's schedules for the fastest on a machine.
 *
 * Where the graph allows rewrites, search.c searches its described structure, then compares others
 * (rewrites/structures.h), and searches the best of those. orders.c has the stages for one. If a
 * few ranks can stand for all, the search is folded onto them. If it is still large, reduced
 * problems are searched first, and their best schedules are the starts on the whole (reduced.c). On
 * each, one strategy (strategies/) proposes schedules, the lean engine times them, and the best are
 * kept in rankings (result.h). explore.c runs that loop, with the limits and the checkpoint
 * (snapshot.h), and settings.c chooses the strategy. Then of equally fast schedules one is put
 * first that does not depend on a race (races.c). SimGrid times the baseline meanwhile, which tells
 * how much time to leave it for the top at the end (confirmation.c). Those then get their noise and
 * their intervals (predictions.c). space/ says which schedules there are and how fast any can be.
 * From a result, finalists.h picks what is worth a real run, and rules/ learns what the fast ones
 * have in common.
 *
 * A strategy gets its times in the order of its proposals, a fixed number of proposals late. So
 * with a seed and a limit of evaluations, the result is the same on any number of cores. */
#ifndef RH_SEARCH_SEARCH_H
#define RH_SEARCH_SEARCH_H

#include "search/strategies/strategy.h"

typedef struct {
    const char *strategy;  /* NULL or "auto" to choose by the size of the space */
    double seconds;        /* 0 for no limit; without either limit, see RH_DEFAULT_SECONDS */
    double spent_s;        /* of those, before the call: on reading and binding, say */
    double part_for_later; /* of them, which the caller keeps for itself */
    long evaluations;      /* 0 for no limit */
    uint64_t seed;
    int jobs; /* 0 for one a core */
    int top;
    bool no_fold;      /* simulates all ranks, even where a few could stand for them */
    bool no_rewrites;  /* keeps the structure as it is described */
    bool covers_range; /* aims at schedules of all times, and so goes on past the lower bound */
    rh_shard shard;
    const char *checkpoint; /* a file that is kept up to date for the caller to remove, or NULL */
    const rh_calibration *calibration; /* of the machine, or NULL; a checkpoint is tied to both */
    bool resumes;                      /* from the checkpoint, if there is one */
    bool saves_at_once;    /* its first checkpoint, so that one is there however soon it ends */
    const char *stop_file; /* ends the search by appearing, as the observer can; or NULL */
} rh_search_options;

/** The limit when none is given, unless an exhaustive search was asked for by name. */
enum { RH_DEFAULT_SECONDS = 10 };

/** The limit in seconds, or 0 for none. */
double rh_search_limit_s(const rh_search_options *options);

/** `result` is empty, or has only the baseline's schedule. Its assumptions are left to the caller.
 *  When the observer stops the search, it gives the best so far and saves the checkpoint. */
bool rh_search(const rh_problem *problem, const rh_search_options *options,
               const rh_observer *observer, rh_search_result *result, rh_error *error);

/** A late stage of a whole search, which shards leave to their merge. Simulates the best with
 *  every close race lost: a real GPU may take two kernels or copies that become ready together in
 *  either order. If that costs time, does the same for the schedules that tie with it, under all
 *  stream priorities, and ranks first the one that loses least. `problem` is not folded. */
bool rh_avoid_races(rh_problem problem, rh_evaluator_options options, rh_search_result *result,
                    rh_error *error);

/** The last stage of a search or a merge. Gives its schedules their predictions, and ranks them by
 *  those. `problem` is not folded. */
bool rh_search_predict(rh_problem problem, const rh_calibration *calibration,
                       rh_search_result *result, rh_error *error);

/** That takes about this part of what the search simulated, unless it is cheap. */
#define RH_PART_FOR_RACES 0.05

/** Folds the problem if the search was folded, and its machine still allows that. If the search
 *  needed reduced problems, and a simulation would cost over `most_us`, takes one that costs less.
 *  Its machine is then put in `machine`. */
bool rh_shrink_like_search(rh_problem *problem, const rh_search_result *search, double most_us,
                           rh_machine *machine, const rh_observer *observer, rh_error *error);

#endif
