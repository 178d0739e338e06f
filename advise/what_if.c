/* Prices what is no change to the program: another network, and more ranks. */
#include "advise/advice.h"

#include <math.h>

enum { STEPS = 4, MOST_RANKS = 8192 };

/* Scaling has ended where twice the ranks gain less than this. */
static const double LEAST_GAIN_OF_DOUBLING = 1.25;

/* What the simulation of one more doubling may cost. */
static const double MOST_COST_US = 1e6;

static void edit(rh_link *link, double latency_factor, double bandwidth_factor) {
    rh_link_pin_curves(link);
    rh_transfer_cost *costs[] = {&link->host, &link->device};
    for (int i = 0; i < RH_COUNT(costs); i++) {
        costs[i]->latency_us *= latency_factor;
        costs[i]->bandwidth_bytes_per_s *= bandwidth_factor;
    }
}

bool rh_price_networks(rh_advice *advice, const rh_priced_sample *sample, rh_error *error) {
    static const struct {
        const char *name, *action;
        double latency_factor, bandwidth_factor;
    } NETWORKS[RH_MOST_WHAT_IFS] = {
        {"half_latency", "a network with half the latency", 0.5, 1},
        {"twice_bandwidth", "a network with twice the bandwidth", 1, 2}};
    rh_scenario scenario = advice->scenario;
    /* The links of a topology have figures of their own. */
    if (rh_scenario_ranks(&scenario) <= scenario.machine->ranks_per_node ||
        scenario.machine->topology.kind != RH_ONE_SWITCH)
        return true;
    rh_machine *machine = RH_NEW(&advice->arena, rh_machine, 1);
    RH_TRY(rh_arena_ok(&advice->arena, error));
    scenario.machine = machine;
    for (int i = 0; i < RH_COUNT(NETWORKS); i++) {
        *machine = *advice->scenario.machine;
        edit(&machine->network, NETWORKS[i].latency_factor, NETWORKS[i].bandwidth_factor);
        edit(&machine->nccl.network, NETWORKS[i].latency_factor, NETWORKS[i].bandwidth_factor);
        rh_varied_time after = {0};
        for (const rh_priced_window *w = sample->windows; w < sample->windows + sample->count;
             w++) {
            RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
            rh_varied_time time;
            RH_TRY(rh_replay_prepare(&replay, &w->sketch, &scenario, (rh_lowering){0}, error));
            RH_TRY(rh_replay_vary(&replay, &scenario, &time, error));
            for (int variant = 0; variant < RH_VARIANTS; variant++)
                after.us[variant] += w->weight * time.us[variant];
        }
        advice->what_ifs[advice->what_if_count++] =
            (rh_what_if){NETWORKS[i].name, NETWORKS[i].action, rh_sample_gain(sample, after)};
    }
    return true;
}

/* False where the step cannot be simulated at that size, which ends the series and nothing else. */
static bool add_point(rh_advice *advice, const rh_sketch *step, const rh_scenario *scenario,
                      double *cost_us) {
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    rh_scaling_point *point = &advice->scaling[advice->scaling_count];
    rh_error why;
    point->ranks = scenario->scaling.ranks;
    RH_TRY(rh_replay_prepare(&replay, step, scenario, (rh_lowering){0}, &why));
    RH_TRY(rh_problem_check_costs(&replay.problem, scenario->calibration, &why));
    RH_TRY(rh_replay_time(&replay, STEPS, &point->step_us, &why));
    *cost_us = STEPS * rh_simulation_cost_us(&replay.problem);
    advice->scaling_count++;
    return true;
}

/* The profiled machine shows no network that more ranks could use. */
bool rh_find_scaling_end(rh_advice *advice, const rh_observer *observer, rh_error *error) {
    rh_scenario scenario = advice->scenario;
    const rh_run *run = scenario.run;
    int first = rh_scenario_ranks(&scenario),
        work_ranks = scenario.is_scaled ? scenario.scaling.work_ranks : first;
    if (scenario.calibration == advice->inference->calibration || !run->repeats) return true;
    /* A small loop in a run of other things says nothing of the program's scaling. */
    if (!run->trace->device_op_count && rh_part_in_steps(run) < 0.3) return true;
    if (!scenario.is_scaled && !rh_scenario_scale(&scenario, first, false, &(rh_error){0}))
        return true;
    RH_CLEANUP(rh_sketch_free) rh_sketch step = {0};
    rh_sketch_step(&step, run, 0);
    rh_sketch_condense(&step);
    rh_machine *machine = rh_arena_copy(&advice->arena, scenario.machine, 1, sizeof *machine);
    RH_TRY(rh_arena_ok(&advice->arena, error) && rh_arena_ok(&step.arena, error));
    if (machine->topology.kind == RH_ONE_SWITCH) machine->nodes = 0;
    scenario.machine = machine;
    double cost_us = 0;
    for (int ranks = first; ranks <= fmax(MOST_RANKS, first) && 2 * cost_us < MOST_COST_US;
         ranks *= 2) {
        if (rh_should_stop(observer)) return RH_FAIL(error, "interrupted");
        rh_tell(observer, RH_NOTE_PROGRESS, "scaling the step to %d ranks", ranks);
        rh_scaling_aim(&scenario.scaling, ranks, work_ranks);
        if (!add_point(advice, &step, &scenario, &cost_us)) break;
        const rh_scaling_point *last = &advice->scaling[advice->scaling_count - 1];
        if (ranks == first || last[-1].step_us >= LEAST_GAIN_OF_DOUBLING * last->step_us) continue;
        advice->scaling_ends_at = last[-1].ranks;
        break;
    }
    if (advice->scaling_count < 2) advice->scaling_count = 0;
    return true;
}
