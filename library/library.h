/* librehearse: measures and tunes a step inside the user's program.
 *
 * A step's tuner (tuner.c) holds its candidate schedules, and runs the one that is in use. They
 * come from files (files.c), and tuning.c chooses among them: by timing extra steps now, or by
 * giving them turns in the program's own next steps. The described order always may run, serially.
 * Any other, and a baseline with several streams, CUDA Graphs or steps that run ahead,
 * must first be allowed (checks.c): by the record of a check of the description, or by a comparison
 * with the described order in extra steps (order_comparison.h), between which the user's state is
 * saved and restored (state.h). Where that can show nothing, the comparison goes on in the
 * program's own steps (online_check.c). So does that of a schedule that is captured or runs
 * ahead, since only those steps show whether the program changes a body's arguments or swaps its
 * arrays. Until then it drains. run.c has the calls of the
 * program's loop. A failure in a step reaches all ranks by notices.h. */
#ifndef RH_LIBRARY_LIBRARY_H
#define RH_LIBRARY_LIBRARY_H

#include "base/random.h"
#include "library/notices.h"
#include "library/state.h"
#include "validate/run/checked_step.h"
#include "validate/verdict/rounds.h"

#include <pthread.h>

enum { RH_ONLINE_CHECK_MATCHES = 2 };

/* A turn's first step takes over from another schedule, and is not counted. Steps that run ahead
 * get longer turns if there are steps to spare, since each turn begins and ends drained. */
enum { RH_STEPS_PER_TURN = 3, RH_MOST_STEPS_PER_TURN = 13 };

typedef struct {
    const rh_schedule *schedule;
    rh_instructions program;
    bool is_lockstep;  /* whether it has an op that no rank can leave */
    bool is_described; /* whether it is the described order, serial and drained */
    bool captures_bodies;
    bool is_allowed;
    bool is_held_back, awaits_release; /* it drains each step; it may yet be let run ahead */
    int matches_needed;                /* in the online check; with 0 it runs unchecked */
} rh_runnable;

/** The program's own steps as rounds, in which the candidates take turns. */
typedef struct {
    bool is_active;
    rh_rounds rounds;
    rh_random random;
    int *order; /* of this round's turns */
    int steps_per_turn, turn, step_in_turn;
    double turn_began_us; /* its second step */
} rh_online_tuning;

/** Starts as {0}; ended by rh_online_check_end(). */
typedef struct {
    rh_state state;                       /* has a step while the check lasts */
    rh_state_copy before, earlier;        /* the state before this step, and before the last */
    rh_state_copy result, earlier_result; /* and after them */
    rh_frozen *frozen;
    bool *changed; /* by array: whether the last step that was compared changed it */
} rh_online_check;

struct rh_tuner {
    bool skips_checks;
    rh_error fault;          /* of the description, once a legal schedule was shown wrong */
    rh_error agreed_failure; /* once all ranks know that the step has failed */
    rh_runnable baseline;
    rh_runnable *described; /* the baseline if that is serial; otherwise NULL until it is needed */
    rh_runnable *current;   /* NULL until the committed step is first used */
    rh_runnable **candidates;
    int candidate_count;
    rh_online_tuning tuning;
    rh_online_check check;
    rh_notices notices;
    bool has_outcome;
    rh_outcome outcome;
    struct {
        rh_step *next;    /* in the list of other_steps.c */
        pthread_t thread; /* that ran it last */
        bool is_listed;
    } ahead;
};

/** Refuses a step that is not a program's, or not committed. Its first use makes the baseline a
 *  candidate. */
bool rh_tuner_start(rh_step *step, rh_error *error);

/** Compiles a copy of the schedule, which lives as long as the step. A failure sticks. */
rh_runnable *rh_tuner_compile(rh_step *step, const rh_schedule *schedule);

/** Adds a candidate, unless it is one already. A failure sticks. */
bool rh_tuner_add(rh_step *step, const rh_schedule *schedule);

/** Uses a schedule from now on, and ends any tuning and its outcome. */
void rh_tuner_use(struct rh_tuner *tuner, rh_runnable *runnable);

/** Puts the winner of the rounds to use. */
void rh_tuner_conclude(struct rh_tuner *tuner, const rh_rounds *rounds);

/** Drains the other steps that this thread has left running ahead, as they may share its data. */
void rh_drain_other_steps(rh_step *step);

/** Takes a step that is being freed out of those. */
void rh_forget_step(rh_step *step);

/* All the rest are collective. */

/** Makes the tuner's `described`, unless it is there. A failure sticks. */
bool rh_tuner_compile_described(rh_step *step);

/** Whether all ranks have opted out of checks. */
bool rh_tuner_skips_checks(const rh_step *step);

/** Fails, as it did then, if a legal schedule was shown wrong. */
bool rh_tuner_has_no_fault(const rh_step *step, rh_error *error);

/** Lets these schedules run from now on, or fails. Checks them if it must. */
bool rh_tuner_allow(rh_step *step, rh_runnable *const *runnables, int count, rh_error *error);

/** Both run extra steps, from a state that was saved and that the caller restores. After a wrong
 *  result only the described order runs. The first gives the graph its record, unless it could not
 * try all or show anything. The second lets the schedules run, if need be with the online check. */
bool rh_tuner_verify_description(rh_state *state, rh_error *error);
bool rh_tuner_verify_schedules(rh_state *state, rh_runnable *const *runnables, int count,
                               rh_error *error);

/** Checks steps in a row once more, now that the program's state is in motion. If they show
 *  anything and are right, the schedule is no longer held back. */
bool rh_tuner_release(rh_step *step, rh_runnable *runnable, rh_error *error);

/** Needs the tuner's `described`. Does nothing if it has started already. */
bool rh_online_check_start(rh_step *step, rh_error *error);
void rh_online_check_end(rh_online_check *check);

/** As rh_notices_execute(), and counts a match. A difference sticks to the step as its failure. */
void rh_online_check_execute(rh_step *step, rh_runnable *runnable, double *time_us);

#endif
