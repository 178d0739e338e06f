/* Checks and times candidates for real. */
#include "validate/run/run.h"

#include "base/os/clock.h"
#include "model/graph/findings.h"
#include "runtime/timing/timing.h"

#include <math.h>

typedef struct {
    const rh_instance *instance;
    rh_instructions *programs;
    int steps;
    const rh_timer *timer;
    rh_mpi_timer_ranks ranks;
    double start_s;
    const rh_validation *validation;
} launch;

static double time_candidate(void *context, int candidate) {
    launch *l = context;
    rh_step_end_rotation(l->instance->step);
    rh_instance_prepare(l->instance, 0);
    return rh_time_program(l->timer, &l->ranks.base, l->instance->step, l->programs[candidate],
                           l->steps);
}

static double elapsed_s(void *context) {
    const launch *l = context;
    return rh_largest(l->instance->step->comm, rh_clock_s() - l->start_s);
}

/* Rounds that a failed body has spoilt are not handed on. */
static void after_round(void *context) {
    const launch *l = context;
    const rh_validation *validation = l->validation;
    if (validation->after_round && rh_step_is_sound_on_all(l->instance->step))
        validation->after_round(validation->after_round_context);
}

static bool check_candidate(launch *l, rh_validation *validation, int candidate, uint64_t seed) {
    rh_step *step = l->instance->step;
    const rh_schedule *schedule = validation->schedules[candidate];
    rh_check check = {0};
    RH_TRY(rh_step_agree(step, rh_step_compile(step, schedule, &l->programs[candidate])));
    if (validation->rounds.launch_count || validation->only_times) return true;
    if (validation->pause_checker) validation->pause_checker(false);
    bool right = rh_check_results(l->instance, schedule, l->programs[candidate], seed, &check);
    if (validation->pause_checker) validation->pause_checker(true);
    validation->rounds.correct[candidate] = right;
    validation->checks[candidate] = check.figures;
    if (!right)
        validation->faults[candidate] = rh_arena_string(&validation->arena, check.fault.message);
    return rh_step_agree_ready(step, &validation->arena);
}

static bool diagnose(const rh_instance *instance, rh_validation *validation) {
    rh_step *step = instance->step;
    int wrong = rh_validation_first_wrong(validation);
    bool all_right = wrong == RH_NONE;
    if (validation->rounds.launch_count || (all_right && !validation->checks_dependences))
        return true;
    rh_dependence_findings findings =
        all_right ? rh_check_dependences(instance, RH_ALL_ORDERS, RH_WORKLOAD_CHECK_S)
                  : (rh_dependence_findings){rh_find_cause(instance, validation->schedules[wrong]),
                                             true, true};
    rh_fault_cause cause = findings.cause;
    rh_error finding = {0};
    rh_cause_explain(cause, step->graph, &finding);
    validation->check_cut_short = !findings.is_complete;
    validation->inputs_are_constant = !findings.results_vary;
    if (rh_dependences_passed(findings)) validation->checked = rh_graph_fingerprint(step->graph);
    if (*finding.message)
        validation->diagnosis = rh_arena_string(&validation->arena, finding.message);
    if (cause.needed != RH_NONE) {
        validation->lacking_op = step->graph->ops[cause.op].name;
        validation->needed_op = step->graph->ops[cause.needed].name;
        validation->needs_previous = cause.is_previous;
    }
    return rh_step_agree_ready(step, &validation->arena);
}

/* A budget that the fewest rounds would overrun is met with shorter regions. */
static int choose_steps(launch *l, const rh_validation *validation, int most_steps) {
    if (validation->steps) return validation->steps;
    double step_us = 0;
    for (int pass = 0; pass < 2 && !validation->meaningless; pass++) {
        step_us = time_candidate(l, validation->rounds.reference);
        l->steps = rh_region_steps(step_us);
    }
    rh_launch_limits limits = validation->limits;
    double regions = (limits.least_rounds + 1.0) * (validation->rounds.candidate_count + 2);
    double affordable = limits.is_strict ? limits.seconds * 1e6 / (regions * step_us) : most_steps;
    return (int)fmax(1, fmin(fmin(l->steps, most_steps), affordable));
}

static int worst_predicted(const rh_validation *validation) {
    int worst = RH_NONE;
    double worst_error = 0;
    for (int i = 0; i < validation->rounds.candidate_count && !validation->meaningless; i++) {
        double error = rh_comparison_error(rh_validation_compare(validation, i));
        if (!validation->rounds.correct[i] || error <= worst_error) continue;
        worst = i;
        worst_error = error;
    }
    return worst;
}

static void record(const launch *l, rh_validation *validation) {
    rh_recordings *all = &validation->recordings;
    int wanted[RH_MAX_RECORDINGS] = {validation->rounds.reference,
                                     rh_validation_judge(validation).winner,
                                     worst_predicted(validation)};
    for (const int *candidate = wanted; candidate < wanted + RH_MAX_RECORDINGS; candidate++) {
        if (*candidate == RH_NONE || rh_recording_of(all, *candidate)) continue;
        rh_recording *recording = &all->items[all->count];
        *recording = (rh_recording){*candidate, .schedule = validation->schedules[*candidate]};
        rh_instance_prepare(l->instance, 0);
        if (!rh_record_step(l->instance->step, l->programs[*candidate], recording,
                            &validation->arena))
            return;
        all->count += recording->rank_count > 0;
    }
}

bool rh_validation_run(const rh_instance *instance, rh_validation *validation, int most_steps,
                       uint64_t seed, rh_error *error) {
    rh_step *step = instance->step;
    int count = validation->rounds.candidate_count;
    launch l = {instance,
                RH_NEW(&validation->arena, rh_instructions, count),
                .steps = 1,
                .timer = &rh_multistep_timer,
                .ranks = rh_timer_ranks_of(step->comm),
                .validation = validation};
    int *order = RH_NEW(&validation->arena, int, count);
    bool ok = rh_step_agree(step, rh_arena_ok(&validation->arena, &step->error));
    for (int candidate = 0; ok && candidate < count; candidate++)
        ok = check_candidate(&l, validation, candidate, seed);
    if (!ok || !diagnose(instance, validation)) return rh_step_report(step, error);
    validation->meaningless = step->device && !step->device->table->is_real;
    validation->steps = l.steps = choose_steps(&l, validation, most_steps);
    if (validation->meaningless) validation->limits.most_rounds = validation->limits.least_rounds;
    l.timer = validation->timer;
    l.start_s = rh_clock_s();
    rh_rounds_run(&validation->rounds, validation->limits,
                  (rh_sampler){time_candidate, elapsed_s, &l, after_round}, seed, order);
    if (rh_step_agree(step, rh_step_is_sound(step)) && validation->records) record(&l, validation);
    rh_step_end_rotation(step);
    rh_step_switch(step, step->described);
    return rh_step_report(step, error);
}
