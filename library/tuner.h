/* What the library keeps with a step: its candidates, and which of them is in use. */
#ifndef RH_LIBRARY_TUNER_H
#define RH_LIBRARY_TUNER_H

#include "base/random.h"
#include "runtime/step.h"
#include "validate/rounds.h"

typedef struct {
    const rh_schedule *schedule;
    rh_instructions program;
} rh_runnable;

/** Tuning while running. A turn is a few steps in a row of one candidate. */
typedef struct {
    bool active;
    rh_rounds rounds;
    rh_random random;
    int *order; /* of this round's turns */
    int turn, step_in_turn;
} rh_contest;

struct rh_tuner {
    rh_hooks hooks;
    rh_runnable current; /* empty until the committed step is first used */
    rh_runnable *candidates;
    int candidate_count;
    rh_contest contest;
    bool has_outcome;
    rh_outcome outcome;
};

/** Checks that the step is the library's and committed, and at its first use makes the baseline a
 *  candidate. The first form is local; the second is collective, and needs a sound step. */
bool rh_tuner_start(rh_step *step, rh_error *error);
bool rh_tuner_start_all(rh_step *step, rh_error *error);

/** Compiles a copy of the schedule. A failure sticks. */
bool rh_tuner_compile(rh_step *step, const rh_schedule *schedule, rh_runnable *runnable);

/** Adds a candidate, unless it is one already. A failure sticks. */
bool rh_tuner_add(rh_step *step, const rh_schedule *schedule);

/** Puts the winner of the rounds to use. */
void rh_tuner_conclude(struct rh_tuner *tuner, const rh_rounds *rounds);

/** Runs the next step of a contest. */
void rh_contest_run(rh_step *step);

#endif
