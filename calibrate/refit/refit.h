/* Corrects the figures of a graph and a machine from timed schedules.
 *
 * figures.c lists the uncertain figures that the problem uses, each with how far it may be off. A
 * trial is the problem with each moved by so many of those spreads. solve.c looks for the trial
 * that explains the measured times with the fewest and smallest moves. refit.c does that once with
 * all the schedules, and again with each part of them left out, which tells whether the new figures
 * predict better than the old ones; if not, the old ones stay. teach.c picks the schedules whose
 * times would tell most about the same figures. */
#ifndef RH_CALIBRATE_REFIT_REFIT_H
#define RH_CALIBRATE_REFIT_REFIT_H

#include "model/problem/problem.h"

enum { RH_MAX_TIMED_SCHEDULES = 4096 };

/** Starts as {0}. All its lists lie in one arena, as do the schedules unless they are a caller's.
 */
typedef struct {
    int steps; /* in a row, that each time is the mean of */
    int count;
    rh_schedule **schedules;
    double *times_us;
    double *errors; /* of each time, as a fraction; 0 if unknown */
} rh_timed_schedules;

/** Reads a file with "steps" and "candidates", as validate.json has them. Leaves out candidates
 * that gave a wrong result, and refuses times that are not those of this graph's whole steps on a
 * real device. */
bool rh_timed_schedules_read(const char *path, const rh_graph *graph, rh_timed_schedules *timed,
                             rh_arena *arena, rh_error *error);

typedef struct {
    const char *op;  /* NULL for a figure of the machine */
    const char *key; /* its path in the op, or in the machine's file */
    double from, to; /* of times that differ by rank, the longest; of a curve or a table, 1 and the
                        factor */
    const char *from_word, *to_word; /* in place of those, for a figure that is a name */
} rh_moved_figure;

typedef struct {
    double median, ninetieth; /* of predictions, over the measured times; NaN if unknown */
} rh_errors;

/** Starts as {0}; freed with rh_refit_free(). */
typedef struct {
    rh_arena arena;
    int schedule_count, figure_count;
    rh_errors before, after; /* on schedules that had no part in the figures */
    rh_errors fitted;        /* of the new figures, on the schedules that they were fitted to */
    bool is_repeated;        /* whether the figures had been refitted to the same times already */
    const char *obstacle;    /* why no figures can be had from these times, or NULL */
    rh_moved_figure *moved;  /* the most moved first; none if the old figures stay */
    int moved_count;
} rh_refit_result;

typedef struct {
    double seconds; /* 0 for the default */
    uint64_t seed;
    bool keeps_graph, keeps_machine;
} rh_refit_options;

/** Takes each schedule once, and leaves out times that scatter by more than their own size.
 *  Changes the graph, which is bound to the machine, and the machine, binds them again, and records
 *  the refit in the calibration. Schedules of the graph stay good. */
bool rh_refit(rh_graph *graph, rh_machine *machine, rh_calibration *calibration,
              const rh_timed_schedules *timed, rh_refit_options options,
              const rh_observer *observer, rh_refit_result *result, rh_error *error);

void rh_refit_free(rh_refit_result *result);
void rh_refit_write(const rh_refit_result *result, rh_writer *writer, const char *key);
void rh_refit_describe(const rh_refit_result *result, rh_text *text);

/** Of `count` schedules the first `known` are timed anyway. Moves behind them the `wanted` others
 *  whose times would tell most besides. */
bool rh_pick_teaching(const rh_problem *problem, const rh_calibration *calibration,
                      rh_schedule **schedules, int count, int known, int wanted, rh_error *error);

#endif
