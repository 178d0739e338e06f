/* Checks schedules in the program's own steps, where extra steps could not tell right from wrong.
 *
 * That is so while the state is at rest, or if a step's inputs change only between steps and cannot
 * be varied. Whenever the state has changed since the step before, the step then runs twice: in the
 * schedule, which finds in every buffer what the step before left there, and as described. The
 * second result is kept. A schedule has passed once it has twice matched a result that was new.
 *
 * A schedule that is captured or runs ahead is checked in this way too, as a program may swap the
 * arrays of its bodies or change their other arguments between its steps. */
#include "library/library.h"

#include <string.h>

void rh_online_check_end(rh_online_check *check) {
    rh_frozen_end(check->frozen);
    check->frozen = NULL;
    rh_state_close(&check->state);
}

bool rh_online_check_start(rh_step *step, rh_error *error) {
    rh_online_check *check = &step->tuner->check;
    rh_state *state = &check->state;
    if (state->step) return true;
    RH_TRY(rh_state_open(state, step, true, "a schedule must be checked", error));
    rh_state_copy *copies[] = {&check->before, &check->earlier, &check->result,
                               &check->earlier_result};
    for (int i = 0; i < RH_COUNT(copies); i++) *copies[i] = rh_state_new_copy(state);
    check->frozen =
        rh_frozen_create(&(rh_instance){&(rh_workload){0}, .step = step}, &state->arena);
    check->changed = RH_NEW(&state->arena, bool, state->array_count);
    if (!rh_agree(step->comm, rh_arena_ok(&state->arena, error), error)) {
        rh_online_check_end(check);
        return false;
    }
    rh_state_capture(state, &check->before);
    rh_state_capture(state, &check->result);
    return true;
}

static void capture_next(const rh_state *state, rh_state_copy *latest, rh_state_copy *earlier) {
    rh_state_copy room = *earlier;
    *earlier = *latest;
    *latest = room;
    rh_state_capture(state, latest);
}

static void freeze(void *frozen, const rh_instruction *instruction, bool after) {
    if (frozen && !after && instruction->action == RH_DO_LAUNCH_GRAPH)
        rh_freeze_arguments(frozen, instruction);
}

static bool run_drained(rh_step *step, const rh_runnable *runnable, double *time_us) {
    step->instruction_hook = (rh_instruction_hook){freeze, step->tuner->check.frozen};
    rh_notices_execute(&step->tuner->notices, runnable->program, time_us);
    step->instruction_hook = (rh_instruction_hook){0};
    rh_notices_drain(&step->tuner->notices);
    return rh_step_is_sound_on_all(step);
}

static void fail(rh_step *step, const rh_runnable *runnable, const rh_error *difference) {
    const rh_schedule *schedule = runnable->schedule;
    RH_FAIL(&step->error, "%s: the schedule and the described order gave different results, so ",
            step->graph->name);
    if (!runnable->captures_bodies) {
        rh_error_append(&step->error,
                        "a dependence is missing: %s\n  If rh_step_state() names the step's inputs "
                        "too, rh_step_measure() names the two ops",
                        difference->message);
        return;
    }
    rh_error_append(&step->error,
                    "the arguments of a captured body have changed, or a dependence is missing: "
                    "%s\n  A CUDA Graph keeps a body's first arguments. These are \"capturable\":",
                    difference->message);
    for (int place = 0; place < schedule->length; place++) {
        const rh_op *op = &rh_step_graph_of(step, schedule)->ops[schedule->order[place].op];
        if (rh_op_is_capturable(op) && rh_op_has_body(op))
            rh_error_append(&step->error, " \"%s\"", op->name);
    }
}

/* Arrays that steps change in turns are being swapped, and then a name of data does not mean the
 * same memory from one step to the next. */
static bool check_swaps(rh_step *step, rh_error *error) {
    rh_online_check *check = &step->tuner->check;
    const rh_state *state = &check->state;
    int begun = RH_NONE, ended = RH_NONE;
    size_t at = 0;
    for (int i = 0; i < state->array_count; at += state->arrays[i++].bytes) {
        size_t bytes = state->arrays[i].bytes;
        bool changed =
            bytes && memcmp(check->before.packed + at, check->result.packed + at, bytes) != 0;
        if (changed != check->changed[i]) *(changed ? &begun : &ended) = i;
        check->changed[i] = changed;
    }
    if (begun == RH_NONE || ended == RH_NONE || step->swapped_count || !step->names_data ||
        !step->graph->runs_ahead)
        return true;
    return RH_FAIL(error,
                   "%s: steps change the arrays %d and %d of the state in turns, so the program "
                   "seems to swap them. A step that runs ahead must be told the names of those "
                   "data, as in rh_step_swaps(step, \"u\", \"next\")",
                   step->graph->name, ended, begun);
}

void rh_online_check_execute(rh_step *step, rh_runnable *runnable, double *time_us) {
    rh_online_check *check = &step->tuner->check;
    const rh_state *state = &check->state;
    capture_next(state, &check->before, &check->earlier);
    bool compares = runnable->matches_needed &&
                    rh_state_is_new(state, &check->before, &check->earlier, &check->earlier);
    if (compares) rh_state_save(state);
    if (!run_drained(step, runnable, time_us)) return;
    capture_next(state, &check->result, &check->earlier_result);
    if (!compares) return;

    rh_error difference;
    if (!rh_agree(step->comm, check_swaps(step, &difference), &difference)) {
        step->error = difference;
        return;
    }
    rh_state_restore(state);
    step->ignores_captures = true;
    bool is_sound = run_drained(step, step->tuner->described, NULL);
    step->ignores_captures = false;
    if (!is_sound) return;
    if (!rh_agree(step->comm, rh_state_matches(state, &check->result, NULL, &difference),
                  &difference))
        fail(step, runnable, &difference);
    else if (rh_state_is_new(state, &check->result, &check->earlier_result, &check->before))
        runnable->matches_needed--;
}
