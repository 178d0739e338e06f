/* rehearse-runner: the MPI program that calibrates, measures and validates for `rehearse`.
 *
 * It does one task a launch, which it finds in a folder (protocol.h). main.c opens a step on the
 * device that the task names, and leaves the answer, or a rank's error, in that folder. tasks.c has
 * the table of tasks. Meanwhile watch.c looks out for crashes and hangs of the user's functions. */
#ifndef RH_PROGRAMS_RUNNER_RUNNER_H
#define RH_PROGRAMS_RUNNER_RUNNER_H

#include "calibrate/probes/probes.h"
#include "validate/run/run.h"

/** The task, its answer, and what must last until the step is freed. */
typedef struct {
    const char *folder;
    int rank;
    bool has_answered;
    rh_json json;
    rh_arena arena;
    rh_origin origin;
    rh_graph *graph;
    rh_instance instance; /* owns the step, with or without a workload */
    rh_placement placement;
    rh_validation validation;
    rh_writer answer;
} rh_runner;

static inline const cJSON *rh_given(const rh_runner *r, const char *key) {
    return rh_json_at(r->json.root, key);
}

typedef struct {
    const char *name;
    bool (*run)(rh_runner *r, rh_error *error); /* adds "result" to the open `answer` */
    bool warns_of_load;                         /* a calibration keeps that in its notes instead */
} rh_runner_task;

/** The one that `json` names, or NULL with that reader's error set. */
const rh_runner_task *rh_runner_find_task(const rh_runner *r);

/** Leaves a rank's error in the folder. Any thread may call it. */
void rh_runner_leave_error(const rh_runner *r, const rh_error *error);

/** From now on, leaves an error that names the user's function in which this rank crashes, exits or
 *  hangs. One watch to a process. `deadline_s` is when the job will be ended, by rh_calendar_s();
 *  with 0, each function has a limit of its own. */
bool rh_runner_watch(const rh_runner *r, double deadline_s, rh_error *error);

#endif
