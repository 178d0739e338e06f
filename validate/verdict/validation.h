/* What running candidates for real has shown. Needs no MPI, so the command and the runner share it.
 *
 * The command fills in the candidates and their predictions, and sends the runner the limits of a
 * launch with the runs so far. The runner (validate/run/) checks and times, and sends its runs
 * back. After the last launch rounds.h judges the times and accuracy.h the predictions, and the
 * whole becomes validate.json. validation_findings.h reads that back for those who would use a
 * schedule. */
#ifndef RH_VALIDATE_VERDICT_VALIDATION_H
#define RH_VALIDATE_VERDICT_VALIDATION_H

#include "base/figures.h"
#include "model/machine/machine.h"
#include "model/prediction.h"
#include "model/recording.h"
#include "runtime/timing/timers/timer.h"
#include "validate/verdict/accuracy.h"
#include "validate/verdict/rounds.h"

/** Starts as {0}; freed with rh_validation_free(). The lists go by candidate. */
typedef struct {
    rh_arena arena;
    rh_schedule **schedules;
    bool has_baseline; /* whether `rounds.reference` is the baseline */

    bool checks_dependences; /* whether to look for forgotten dependences beyond the candidates */
    bool only_times;         /* whether the results were checked before */
    bool has_bodies;         /* whether a program's results are checked, and not only messages */
    bool records;            /* whether the last launch should record timelines */
    const rh_timer *timer;
    rh_launch_limits limits;
    void (*pause_checker)(bool is_paused); /* NULL in a program that does not link the checker */
    void (*after_round)(void *context);    /* called between timed rounds; may be NULL */
    void *after_round_context;
    bool is_unfinished; /* whether more rounds were to follow */

    /* From the runner. */
    rh_rounds rounds;
    int steps;           /* in a timed region */
    bool meaningless;    /* whether the times come from the emulated device */
    const char **faults; /* what was wrong; NULL where nothing was */
    rh_figures *checks;
    const char *diagnosis;              /* the cause of a wrong result, or NULL */
    const char *lacking_op, *needed_op; /* the two ops of a forgotten dependence, or NULL */
    bool needs_previous;                /* whether the second is of the step before */
    bool check_cut_short;
    bool inputs_are_constant; /* so that stale data pass for fresh ones */
    uint64_t checked;         /* the description in which a whole check found nothing, or 0 */
    rh_setup setup;
    rh_recordings recordings; /* of the reference, the winner and the worst predicted */

    rh_prediction *predictions; /* what the timer measures over `steps` steps */
    rh_mispredicted mispredicted;
} rh_validation;

/** Makes room for so many rounds, for one launch that fills it. */
bool rh_validation_init(rh_validation *validation, int candidate_count, int round_count,
                        rh_error *error);
void rh_validation_free(rh_validation *validation);

/** As rh_rounds_judge(), but where times mean nothing the correct candidate with the best
 *  prediction wins, and never significantly. */
rh_verdict rh_validation_judge(const rh_validation *validation);

/** The first candidate that gave a wrong result, or RH_NONE. */
int rh_validation_first_wrong(const rh_validation *validation);

/** Fails if a candidate gave a wrong result, or a dependence is missing. */
bool rh_validation_is_clean(const rh_validation *validation, rh_error *error);

/** Why a legal schedule was wrong, or NULL if none was. */
const char *rh_validation_fault(const rh_validation *validation);

rh_comparison rh_validation_compare(const rh_validation *validation, int candidate);

/** Over the correct candidates, or none where times mean nothing. */
rh_accuracy rh_validation_accuracy(const rh_validation *validation);

/** The verdict as a sentence. */
void rh_validation_summarise(const rh_validation *validation, rh_text *text);

/** `rounds` and `seconds` are 0 where the user gave none. */
typedef struct {
    int launches, rounds;
    double seconds;
} rh_timing_options;

/** Sets the limits of the next launch. */
void rh_validation_next_launch(rh_validation *validation, rh_timing_options options);

/** Write and read those, with the timer, the predictions and the runs of earlier launches. */
void rh_validation_write_launch(const rh_validation *validation, rh_writer *writer,
                                const char *key);
bool rh_validation_read_launch(const rh_json *json, const cJSON *object, rh_validation *validation);

/** Write and read the runner's part. */
void rh_validation_write_runs(const rh_validation *validation, rh_writer *writer, const char *key);
bool rh_validation_read_runs(const rh_json *json, const cJSON *object, rh_validation *validation);

/** Writes validate.json. */
void rh_validation_write(const rh_validation *validation, const rh_graph *graph, rh_writer *writer,
                         const char *key);

#endif
