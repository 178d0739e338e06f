/* Cuts a run into windows, and draws a sample of them. */
#include "advise/replay.h"

#include <math.h>

enum { LEAST_WEIGHT = 60, MOST_WEIGHT = 1200, LEAST_DRAWN = 8, LEAST_PAUSE_US = 5 };

/* What it takes to simulate a window's op, for itself and for each rank. */
static const double OP_US = 6, RANK_OP_US = 0.6;

typedef struct {
    const rh_scenario *scenario;
    rh_arena *arena;
    rh_run_windows windows;
    double most_weight;
} cutter;

static void add(cutter *c, int first, int end) {
    RH_APPEND(c->arena, c->windows.items, c->windows.count, (rh_run_window){{first, end}, 1});
}

/* Where least is parted; if possible after work, and at the edge of a step. */
static void cut(cutter *c) {
    const rh_run *run = c->scenario->run;
    int first = 0, best = 0, step = 0;
    double weight = 0, best_weight = 0, best_harm = INFINITY;
    for (int slot = 0; slot < run->slot_count; slot++) {
        while (step < run->step_count && run->steps[step].slots.first_slot < slot) step++;
        bool is_edge = step < run->step_count && run->steps[step].slots.first_slot == slot;
        double harm = is_edge && run->is_marked
                          ? -1
                          : run->slots[slot].in_flight + (is_edge ? 0 : 0.25) +
                                (slot && run->slots[slot - 1].work_us > LEAST_PAUSE_US ? 0 : 0.5);
        if (weight >= c->most_weight / 3 && harm <= best_harm)
            best = slot, best_harm = harm, best_weight = weight;
        if (weight >= c->most_weight) {
            add(c, first, best);
            first = best;
            weight -= best_weight;
            best_harm = INFINITY;
        }
        weight += run->slots[slot].weight;
    }
    add(c, first, run->slot_count);
}

static double message_us(const rh_scenario *scenario, double bytes) {
    const rh_machine *machine = scenario->machine;
    bool leaves_node = rh_scenario_ranks(scenario) > machine->ranks_per_node;
    return rh_link_one_way_us(leaves_node ? &machine->network : &machine->intra_node, RH_HOST,
                              bytes);
}

/* Its time, roughly; and through `cost_us` that of its simulation. */
static double rough_us(const rh_scenario *scenario, rh_slot_range slots, double *cost_us) {
    const rh_run *run = scenario->run;
    double ranks = rh_scenario_ranks(scenario), time_us = 0;
    double work_factor = scenario->is_scaled ? scenario->scaling.work_ranks / ranks : 1;
    for (const rh_slot *slot = run->slots + slots.first_slot; slot < run->slots + slots.end_slot;
         slot++) {
        time_us += slot->work_us * work_factor + 0.01;
        *cost_us += slot->weight * (OP_US + RANK_OP_US * ranks);
        for (int part = slot->first_part; part < slot[1].first_part; part++) {
            const rh_run_event *event = &run->events[run->parts[part]];
            if (event->kind == RH_POST_SEND)
                time_us +=
                    message_us(scenario, run->trace->messages[event->subject].bytes) / run->ranks;
            if (event->kind != RH_POST_COLLECTIVE) continue;
            const rh_run_collective *c = &run->collectives[run->members[event->subject].collective];
            double rounds = c->call == RH_ALLTOALL ? ranks - 1 : log2(ranks);
            time_us += rounds * message_us(scenario, c->bytes) / run->ranks;
            *cost_us += rounds * ranks * RANK_OP_US / run->ranks;
        }
    }
    return time_us;
}

/* The time from which on a window is sure to be drawn, so that about `wanted` are. */
static double sure_us(const double *times_us, int count, double wanted) {
    double low = 0, high = 0;
    for (int i = 0; i < count; i++) high += times_us[i];
    for (int halving = 0; halving < 50; halving++) {
        double middle = (low + high) / 2, drawn = 0;
        for (int i = 0; i < count; i++) drawn += fmin(1, times_us[i] / middle);
        *(drawn > wanted ? &low : &high) = middle;
    }
    return high;
}

rh_run_windows rh_cut_windows(const rh_scenario *scenario, double budget_us, rh_arena *arena) {
    double each_us = OP_US + RANK_OP_US * rh_scenario_ranks(scenario);
    cutter c = {scenario, arena,
                .most_weight = fmax(LEAST_WEIGHT, fmin(MOST_WEIGHT, budget_us / each_us / 24))};
    if (scenario->run->trace->device_op_count) c.most_weight = MOST_WEIGHT;
    cut(&c);
    rh_run_windows windows = c.windows;
    double *times_us = RH_NEW(arena, double, windows.count), cost_us = 0;
    if (arena->failed) return (rh_run_windows){0};
    for (int i = 0; i < windows.count; i++)
        times_us[i] = rough_us(scenario, windows.items[i].slots, &cost_us);
    double wanted = fmax(LEAST_DRAWN, windows.count * budget_us / cost_us);
    if (wanted >= windows.count) return windows;
    /* Evenly along the run, so that each of its phases gets its part. */
    double least_us = sure_us(times_us, windows.count, floor(wanted)), passed = 0.5;
    windows.count = 0;
    for (int i = 0; i < c.windows.count; i++) {
        double chance = fmin(1, times_us[i] / least_us);
        if (chance < 1 && (passed += chance) < 1) continue;
        if (chance < 1) passed--;
        windows.items[windows.count++] = (rh_run_window){windows.items[i].slots, 1 / chance};
    }
    windows.is_sample = true;
    return windows;
}
