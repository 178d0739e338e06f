/* Checks that a schedule gives a workload's serial result: step by step, and in a row. */
#include "base/os/clock.h"
#include "model/schedule/serial.h"
#include "runtime/devices/emulated.h"
#include "runtime/execute/execute.h"
#include "runtime/synthetic/synthetic.h"
#include "validate/run/checked_step.h"
#include "validate/run/kept.h"
#include "validate/run/run.h"

#include <limits.h>
#include <math.h>

/* With shadow buffers the second step already finds the first one's data stale. */
enum { PLAIN_STEPS = RH_MOST_CHECKED_STEPS, SHADOWED_STEPS = 2, ROW_STEPS = RH_MOST_CHECKED_STEPS };

static const rh_window ALL_FENCED = {0, 0}, NO_FENCES = {0, INT_MAX};
static const double LONGEST_HOLD_US = 100e3;

/* Starts with the first four set. */
typedef struct {
    const rh_instance *instance;
    const rh_schedule *schedule;
    rh_instructions program;
    rh_check *check;
    rh_arena arena;
    const bool *safe_drains; /* by op, as is the next */
    bool *fences;
    const rh_shadow *shadows;
    rh_frozen *frozen;
    rh_kept_results kept;
    double serial_step_us;
    int row_count;
    rh_form *form_before;
} checked_run;

static bool open_run(checked_run *run) {
    rh_step *step = run->instance->step;
    const rh_schedule *schedule = run->schedule;
    rh_step_await_streams(step);
    run->form_before = step->form;
    if (schedule->rewritten || step->graph->is_rewritten)
        RH_TRY(rh_step_agree(step, rh_step_use_graph(step, rh_step_graph_of(step, schedule))));
    rh_step_make_streams(step, rh_schedule_stream_count(schedule), schedule->high_priority_streams);
    if (!run->program.items) run->program = rh_translate(step->translator, schedule, step->rank);
    run->safe_drains = rh_schedule_safe_drains(schedule, step->graph, &run->arena);
    run->fences = RH_NEW(&run->arena, bool, step->graph->op_count);
    if (schedule->cuda_graph) run->frozen = rh_frozen_create(run->instance, &run->arena);
    step->watched = rh_translator_select(step->translator, schedule)->active;
    step->watched_schedule = schedule;
    return rh_step_agree_ready(step, &run->arena);
}

static void close_run(checked_run *run) {
    rh_step *step = run->instance->step;
    step->watched = NULL;
    step->watched_schedule = NULL;
    rh_frozen_end(run->frozen);
    rh_step_switch(step, run->form_before);
    rh_text_free(&run->kept.values);
    rh_arena_free(&run->arena);
}

/* A reference that is run first has the translator's instructions for its own. */
static bool expect_and_open(checked_run *run) {
    const rh_instance *instance = run->instance;
    if (instance->reference) instance->reference->expect(instance->state, run->schedule);
    return open_run(run);
}

static bool make_shadows(checked_run *run) {
    if (run->shadows) return true;
    run->shadows = rh_make_shadows(run->instance->step, run->program, &run->arena);
    return rh_step_agree_ready(run->instance->step, &run->arena);
}

/* For the step that has so many before it in its row. */
static const bool *fences_of(const checked_run *run, rh_window unfenced, int earlier_steps) {
    if (unfenced.end == NO_FENCES.end) return NULL;
    for (int place = 0, at = earlier_steps * run->schedule->length; place < run->schedule->length;
         place++, at++) {
        int op = run->schedule->order[place].op;
        run->fences[op] = run->safe_drains[op] && (at < unfenced.first || at >= unfenced.end);
    }
    return run->fences;
}

/* A body that finds its input wrong tells of the order, and the state will be restored. */
static void take_body_failure(rh_step *step, rh_error *fault) {
    if (!step->is_body_failure) return;
    if (fault->status == RH_OK) *fault = step->error;
    step->error.status = RH_OK;
    step->is_body_failure = false;
    if (step->device) rh_step_await_device(step);
}

static void end_steps(const checked_run *run) {
    rh_step_await_streams(run->instance->step);
    rh_step_meet_others(run->instance->step);
    rh_step_end_rotation(run->instance->step);
    if (run->instance->reference) take_body_failure(run->instance->step, &run->check->fault);
}

/* Work that a faulty list of instructions has left behind must not meet the next step. */
static bool all_are_right(const checked_run *run) {
    rh_step *step = run->instance->step;
    rh_error *fault = &run->check->fault;
    if (step->device) rh_step_await_device(step);
    return rh_step_agree(step, rh_step_is_sound(step)) &&
           rh_agree(step->comm, fault->status == RH_OK, fault);
}

static bool check_steps(checked_run *run, rh_window unfenced, bool has_shadows) {
    const rh_instance *instance = run->instance;
    const rh_reference *reference = instance->reference;
    rh_check *check = run->check;
    RH_TRY(!has_shadows || make_shadows(run));
    rh_check_mode mode = {has_shadows ? run->shadows : NULL, fences_of(run, unfenced, 0),
                          run->frozen, .on_arrival = reference ? reference->on_arrival : NULL,
                          .context = instance->state};
    for (int number = 0; number < (has_shadows ? SHADOWED_STEPS : PLAIN_STEPS); number++) {
        rh_instance_prepare(instance, number);
        rh_execute_for_check(instance->step, run->program, mode, &check->fault);
        end_steps(run);
        uint64_t earlier = check->references;
        check->references = 0;
        rh_instance_check(instance, number, check);
        check->varies |= number > 0 && check->references != earlier;
        if (!all_are_right(run)) return rh_error_locate(&check->fault, "step %d", number);
    }
    return true;
}

static bool is_synthetic(const checked_run *run) {
    return run->instance->workload == &rh_synthetic_workload;
}

/* The reference for steps in a row is the same steps, one op at a time and uncaptured. */
static void run_drained(checked_run *run, int steps) {
    const rh_instance *instance = run->instance;
    rh_check_mode mode = {.fences = fences_of(run, ALL_FENCED, 0)};
    rh_instance_prepare(instance, 0);
    double start_us = rh_clock_us();
    for (int number = 0; number < steps; number++) {
        if (number && instance->reference) instance->reference->between(instance->state, number);
        rh_execute_for_check(instance->step, run->program, mode, &run->check->fault);
        end_steps(run);
    }
    run->serial_step_us = (rh_clock_us() - start_us) / steps;
}

/* A step without bodies knows by itself whether it is right. */
static bool keep_drained(checked_run *run, int steps) {
    run_drained(run, is_synthetic(run) ? 1 : steps);
    if (!is_synthetic(run)) rh_results_keep(run->instance, &run->kept);
    return all_are_right(run) || rh_error_locate(&run->check->fault, "%d drained steps", steps);
}

static bool check_row(checked_run *run, rh_window unfenced, rh_check_mode mode) {
    const rh_instance *instance = run->instance;
    rh_error *fault = &run->check->fault;
    int first = is_synthetic(run) ? ++run->row_count : 0; /* which gives its messages new bytes */
    mode.frozen = run->frozen;
    rh_instance_prepare(instance, first);
    for (int number = 0; number < ROW_STEPS; number++) {
        if (number && instance->reference) instance->reference->between(instance->state, number);
        mode.fences = fences_of(run, unfenced, number);
        rh_execute_for_check(instance->step, run->program, mode, fault);
    }
    end_steps(run);
    if (is_synthetic(run))
        rh_instance_check(instance, first, run->check);
    else
        rh_results_compare(instance, &run->kept, fault);
    return all_are_right(run) || rh_error_locate(fault, "%d steps in a row", ROW_STEPS);
}

static rh_device *emulated_device(const checked_run *run) {
    rh_device *device = run->instance->step->device;
    return device && !device->table->is_real ? device : NULL;
}

static bool check_in_mode(checked_run *run, rh_window unfenced, bool in_a_row, int mode,
                          uint64_t seed) {
    char name[32];
    rh_emulated_name_mode(mode, name, sizeof name);
    rh_emulated_set_mode(emulated_device(run), mode, seed);
    bool right = in_a_row ? check_row(run, unfenced, (rh_check_mode){.shadows = run->shadows})
                          : check_steps(run, unfenced, false);
    rh_emulated_set_mode(emulated_device(run), RH_EMULATED_LATE, seed);
    return right || rh_error_locate(&run->check->fault, "emulated, %s", name);
}

static bool check_every_mode(checked_run *run, rh_window unfenced, bool in_a_row, uint64_t seed) {
    int count = rh_emulated_mode_count(rh_schedule_stream_count(run->schedule));
    for (int mode = 0; mode < count; mode++)
        RH_TRY(check_in_mode(run, unfenced, in_a_row, mode, seed));
    return true;
}

/* Twice a serial step is time enough for the other streams to get a step ahead. */
static bool check_held_row(checked_run *run, rh_window unfenced, int stream) {
    rh_hold hold = {run->instance->step->device, stream,
                    fmin(2 * run->serial_step_us, LONGEST_HOLD_US)};
    return check_row(run, unfenced, (rh_check_mode){run->shadows, .hold = &hold});
}

static bool check_single_steps(checked_run *run, rh_window unfenced, uint64_t seed) {
    RH_TRY(emulated_device(run) ? check_every_mode(run, unfenced, false, seed)
                                : check_steps(run, unfenced, false));
    return check_steps(run, unfenced, true);
}

static bool check_rows(checked_run *run, rh_window unfenced, uint64_t seed) {
    RH_TRY(make_shadows(run));
    RH_TRY(keep_drained(run, ROW_STEPS));
    RH_TRY(check_row(run, unfenced, (rh_check_mode){0}));
    if (emulated_device(run)) return check_every_mode(run, unfenced, true, seed);
    rh_stream_set used = rh_schedule_used_streams(run->schedule, run->instance->step->graph);
    for (int stream = 0; stream < RH_MAX_STREAMS; stream++)
        if (rh_stream_set_has(used, stream)) RH_TRY(check_held_row(run, unfenced, stream));
    return true;
}

bool rh_check_results(const rh_instance *instance, const rh_schedule *schedule,
                      rh_instructions program, uint64_t seed, rh_check *check) {
    const rh_step *step = instance->step;
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, program, .check = check};
    RH_TRY(expect_and_open(&run));
    RH_TRY(check_single_steps(&run, NO_FENCES, seed));
    bool has_rows = step->device && (step->graph->runs_ahead || schedule->cuda_graph);
    return !(has_rows || step->form->rotates) || check_rows(&run, NO_FENCES, seed);
}

bool rh_check_schedule(const rh_instance *instance, const rh_schedule *schedule, rh_check *check) {
    rh_instructions program;
    RH_TRY(rh_step_agree(instance->step, rh_step_compile(instance->step, schedule, &program)));
    return rh_check_results(instance, schedule, program, 0, check);
}

bool rh_check_fenced(const rh_instance *instance, const rh_schedule *schedule, rh_window unfenced,
                     bool in_a_row) {
    rh_check check = {0};
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, .check = &check};
    return expect_and_open(&run) && (in_a_row ? check_rows : check_single_steps)(&run, unfenced, 0);
}

bool rh_check_order(const rh_instance *instance, const rh_schedule *schedule, rh_check *check) {
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, .check = check};
    return expect_and_open(&run) && check_steps(&run, ALL_FENCED, true);
}

bool rh_check_lagging(const rh_instance *instance, const rh_schedule *schedule, int stream,
                      rh_check *check) {
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, .check = check};
    RH_TRY(open_run(&run));
    RH_TRY(make_shadows(&run));
    RH_TRY(keep_drained(&run, ROW_STEPS));
    if (!emulated_device(&run)) return check_held_row(&run, NO_FENCES, stream);
    int mode = rh_schedule_stream_count(schedule) > 1 ? RH_EMULATED_LAG + stream : RH_EMULATED_LATE;
    return check_in_mode(&run, NO_FENCES, true, mode, 0);
}

bool rh_steps_in_a_row_differ(const rh_instance *instance, const rh_schedule *schedule) {
    rh_check check = {0};
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, .check = &check};
    RH_TRY(open_run(&run));
    RH_TRY(keep_drained(&run, 1));
    run_drained(&run, 2);
    rh_results_compare(instance, &run.kept, &check.fault);
    return !all_are_right(&run);
}

bool rh_check_plainly(const rh_instance *instance, const rh_schedule *schedule, rh_check *check) {
    RH_CLEANUP(close_run) checked_run run = {instance, schedule, .check = check};
    return open_run(&run) && check_steps(&run, ALL_FENCED, false);
}
