/* A workload that is set up on all ranks, with one schedule at a time. This is the MPI tests' one
 * way into the runtime. All functions are collective, and end the job if they cannot do their part.
 */
#ifndef RH_TESTS_REAL_SUPPORT_JOB_H
#define RH_TESTS_REAL_SUPPORT_JOB_H

#include "model/schedule/instructions.h"

#include <rehearse/step.h>

enum { JOB_MOST_STREAMS = 4 };

typedef struct job job;

typedef struct {
    const char *device;
    /** An example's name, a shared object in the build folder, a graph file, or "every-op". */
    const char *workload;
    char *const *settings; /**< KEY=VALUE, up to a NULL; may be NULL itself. */
    bool gpu_aware;        /**< Whether device buffers go straight to MPI. */
} job_options;

/** Exits with the status for a skipped test if the device is "cuda" and there is no GPU. */
job *job_open(const job_options *options);
void job_close(job *j);

/** Whether MPI can be handed this device's memory. Local. */
bool job_can_be_gpu_aware(const char *device);

/** Make a schedule the current one and return its instructions, which live as long as the job. The
 *  random ones are the same in every run. */
rh_instructions job_draw_schedule(job *j, int most_streams);
rh_instructions job_draw_rewritten(job *j, int most_streams); /* where the graph allows that */
rh_instructions job_parse_schedule(job *j, const char *text);
rh_instructions job_take_baseline(job *j);

const rh_graph *job_graph(const job *j);
bool job_has_bodies(const job *j);

/* About the current schedule. These are local. */
bool job_has_rewrites(const job *j);
int job_stream_count(const job *j);
const char *job_op_name(const job *j, int op);

/** A copy of the instructions without one. It shares their CUDA Graphs, until those are forgotten.
 *  Both are local. */
rh_instructions job_without(job *j, rh_instructions program, int index);
void job_forget_captures(job *j);

/** Whether instructions for the current schedule pass validation's check of results. If they give a
 *  wrong result or the device refuses them, job_fault() says so. */
bool job_is_right(job *j, rh_instructions program);

/** As job_is_right(), but for steps in a row, as they are timed, with one check once the device is
 *  idle. The workload's inputs must change by themselves. */
bool job_is_right_in_a_row(job *j, rh_instructions program, int steps);

const char *job_fault(const job *j);

/** Print on rank 0 alone. They are local. */
void job_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void job_say_schedule(const job *j);

/** Has `describe` add ops to a step on the emulated device, and returns whether they are accepted.
 */
bool job_accepts(void (*describe)(rh_step *step), bool gpu_aware, rh_error *error);

#endif
