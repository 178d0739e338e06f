/* Advice on an unchanged program: what its run will take, and what each change would gain.
 *
 * The run (trace/infer/run.h) is predicted window by window (replay.h). A smaller sample of the
 * windows is kept as sketches, in which each change (changes/change.h) looks for its places. Each
 * change at each set of lines is then made in all of them and simulated (pricing.c). The same
 * sample prices other networks, and the main step is scaled until more ranks stop paying
 * (what_if.c). write.c and skeleton.c put it all into words, JSON and C. */
#ifndef RH_ADVISE_ADVICE_H
#define RH_ADVISE_ADVICE_H

#include "advise/changes/change.h"
#include "advise/inference.h"

#include <math.h>

/** A gain below this is not worth a change, and could hardly be measured. */
#define RH_LEAST_GAIN 1.02

/** The time before over the time after. */
typedef struct {
    double times, low, high;
} rh_gain;

/** One rank's timeline of a step, with the graph that names its ops. Both are NULL without one. */
typedef struct {
    rh_graph *graph;
    const rh_timeline *timeline;
} rh_shown_step;

typedef struct {
    const rh_change *change;
    rh_change_place place;
    rh_gain gain;
    double step_gain; /* of the main step alone; 0 if it is not in that */
    /* If the change has a part: how much of the work must be independent for RH_LEAST_GAIN, and for
     * nine tenths of the saving. */
    double least_part, ample_part;
    rh_sketch seen, step; /* a step that has it, and the same changed; without ops if none has */
    rh_shown_step before, after;
} rh_advice_item;

typedef struct {
    const char *name, *action;
    rh_gain gain;
} rh_what_if;

typedef struct {
    int ranks;
    double step_us;
} rh_scaling_point;

enum { RH_MOST_WHAT_IFS = 2, RH_MOST_SCALING_POINTS = 17 };

/** Starts as {0}. */
typedef struct {
    rh_arena arena;
    const rh_inference *inference;
    rh_scenario scenario;
    rh_assumptions assumptions;
    rh_assumptions warnings; /* what the prediction and the advice may miss */
    rh_run_prediction prediction;
    double step_us; /* of the main step, predicted; 0 without one */

    rh_advice_item *items; /* by gain */
    int item_count, worthwhile_count;
    int untried_count; /* changes with least at stake, of a program that has very many */

    rh_what_if what_ifs[RH_MOST_WHAT_IFS];
    int what_if_count;
    rh_scaling_point
        scaling[RH_MOST_SCALING_POINTS]; /* of the main step, with the same work in all */
    int scaling_count;
    int scaling_ends_at; /* the ranks beyond which twice as many hardly gain; 0 if that was not
                            reached */
} rh_advice;

/** With NULL for the machine, it is the profiled one. The inference must outlive the advice, which
 *  the caller frees in any case. */
bool rh_advise(rh_advice *advice, const rh_inference *inference, const rh_machine *machine,
               const rh_calibration *calibration, const rh_observer *observer, rh_error *error);
void rh_advice_free(rh_advice *advice);

/** Writes keys into an open object. With `has_timelines`, as the page needs them. */
void rh_advice_write(const rh_advice *advice, bool has_timelines, rh_writer *writer);
void rh_advice_print(const rh_advice *advice, rh_text *text);

/** A balance has none, since it changes no order. */
bool rh_advice_has_skeleton(const rh_advice *advice, int item);

/** C that describes the changed step to librehearse, for the user to fill in. */
bool rh_advice_write_skeleton(const rh_advice *advice, int item, rh_text *text, rh_error *error);

/* What the files of this folder share. */

/** The part of the traced run that went to the main kind of step. */
static inline double rh_part_in_steps(const rh_run *run) {
    return run->kinds->total_us / fmax(1e-9, run->end_us - run->start_us);
}

typedef struct {
    rh_sketch sketch;
    double weight;
    rh_varied_time time;
} rh_priced_window;

/** Starts as {0}. */
typedef struct {
    rh_priced_window *windows;
    int count;
} rh_priced_sample;

bool rh_sample_draw(rh_priced_sample *sample, const rh_scenario *scenario, rh_arena *arena,
                    rh_error *error);
void rh_sample_free(rh_priced_sample *sample);

/** Of the whole sample, if it took `after`. */
rh_gain rh_sample_gain(const rh_priced_sample *sample, rh_varied_time after);

bool rh_price_changes(rh_advice *advice, const rh_priced_sample *sample,
                      const rh_observer *observer, rh_error *error);
bool rh_price_networks(rh_advice *advice, const rh_priced_sample *sample, rh_error *error);
bool rh_find_scaling_end(rh_advice *advice, const rh_observer *observer, rh_error *error);

/** "MPI_Waitall in main at jacobi.c:76" */
void rh_label_describe(const rh_run *run, int label, rh_text *text);

#endif
