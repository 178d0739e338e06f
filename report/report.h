/* The report: one HTML file that holds its data and all that shows them.
 *
 * The build joins web/ into a frame. The code here writes the data, as the JSON that web/data.d.ts
 * describes, and puts it into that frame; the browser does all the drawing. A tuning run's data are
 * mostly its result files as they are. A trace's are cut down to a budget, so that a page of any
 * run opens quickly. */
#ifndef RH_REPORT_REPORT_H
#define RH_REPORT_REPORT_H

#include "model/problem/assumptions.h"
#include "model/recording.h"
#include "model/schedule/op_sets.h"
#include "trace/analysis/analysis.h"

/** A schedule and its steps. Each is NULL or empty where there is none. */
typedef struct {
    const rh_schedule *schedule;
    rh_op_set_timelines predicted;
    rh_recording measured;
} rh_shown_schedule;

typedef struct {
    const rh_graph *graph;
    const rh_machine *machine;
    const rh_calibration *calibration;
    rh_assumptions assumptions;
    bool is_faulty; /* validation showed the description wrong, so no search or rules are given */
    rh_shown_schedule baseline, winner;
    rh_shown_schedule rival; /* the best by prediction, where nothing beat the baseline */
    const cJSON *search, *sample, *validation, *rules; /* as in their files; NULL where absent */
} rh_tuning_run;

/** Writes the page whole or not at all. */
bool rh_page_save_tuning(const rh_tuning_run *run, const char *path, rh_error *error);

/** Writes the page whole or not at all. A large trace is summarised, and the page says how. */
bool rh_page_save_trace(const rh_analysis *analysis, const char *title, const char *path,
                        rh_error *error);

/** Writes the page around `data`, a JSON object as web/data.d.ts describes it, and frees `data`.
 *  The file is written whole or not at all. */
bool rh_page_save(rh_writer *data, const char *path, rh_error *error);

#endif
