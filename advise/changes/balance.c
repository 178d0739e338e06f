/* Changes that give the ranks equal work. Only what a rank has more of for long is taken from it:
 * all through the run, or in a burst of steps in a row. What comes and goes from step to step
 * stays. */
#include "advise/changes/change.h"

#include <math.h>

enum { BALANCES = 4, LEAST_BURST_STEPS = 5, LEAST_VISITS = 3 };

/* By less than the first, cores differ from one launch to the next; by less than the second, from
 * one moment to the next. */
static const double LEAST_EXCESS = 0.15, LEAST_BURST_EXCESS = 0.3;

struct rh_loads {
    const rh_run *run;
    int *visits;      /* by label */
    double *step_us;  /* by step and rank */
    bool *is_burst;   /* by step */
    double *label_us; /* by label and rank, outside bursts; and a last row of their sums */
    int heaviest;     /* the label at which the busiest rank works most; RH_NONE if all are even */
};

static double *row_of(const rh_loads *loads, double *table, int row) {
    return table + (ptrdiff_t)row * loads->run->ranks;
}

/* Over the ranks that have any. */
static double mean_us(const rh_run *run, const double *row, int *busiest) {
    double sum_us = 0, count = 0;
    *busiest = 0;
    for (int rank = 0; rank < run->ranks; rank++) {
        sum_us += row[rank];
        count += row[rank] > 0;
        if (row[rank] > row[*busiest]) *busiest = rank;
    }
    return count ? sum_us / count : 0;
}

static bool is_uneven(const rh_run *run, const double *row) {
    int busiest = 0;
    double even_us = mean_us(run, row, &busiest);
    return row[busiest] > (1 + LEAST_EXCESS) * even_us;
}

/* What is done once, as reading the input, is no load to share out. */
static double load_us(const rh_loads *loads, const rh_run_event *event) {
    const rh_run *run = loads->run;
    if (loads->visits[event->label] < LEAST_VISITS) return 0;
    if (!run->trace->device_op_count) return event->work_us;
    bool is_kernel =
        event->kind == RH_LAUNCH && run->trace->device_ops[event->subject].kind == RH_DEVICE_KERNEL;
    return is_kernel ? run->device_ops[event->subject].time_us : 0;
}

/* Adds a step's loads to a row by rank, and to a table by label and rank if there is one. The last
 * turn of a loop ends in no mark, and so goes with the step before it. */
static void add_step(const rh_loads *loads, int step, double *by_rank, double *by_label) {
    const rh_run *run = loads->run;
    rh_slot_range slots = run->steps[step].slots;
    if (step == run->step_count - 1)
        slots.end_slot = (int)fmin(run->slot_count, 2.0 * slots.end_slot - slots.first_slot);
    for (int part = run->slots[slots.first_slot].first_part;
         part < run->slots[slots.end_slot].first_part; part++) {
        const rh_run_event *event = &run->events[run->parts[part]];
        int rank = rh_run_event_rank(run, run->parts[part]);
        by_rank[rank] += load_us(loads, event);
        if (by_label) row_of(loads, by_label, event->label)[rank] += load_us(loads, event);
    }
}

/* `streaks` counts, by rank, the steps in a row in which it has had too much. */
static void find_bursts(rh_loads *loads, int *streaks) {
    const rh_run *run = loads->run;
    for (int step = 0; step < run->step_count; step++) {
        double *row = row_of(loads, loads->step_us, step);
        add_step(loads, step, row, NULL);
        double most_us = (1 + LEAST_BURST_EXCESS) * mean_us(run, row, &(int){0});
        for (int rank = 0; rank < run->ranks; rank++) {
            streaks[rank] = row[rank] > most_us ? streaks[rank] + 1 : 0;
            for (int back = 0; streaks[rank] >= LEAST_BURST_STEPS && back < LEAST_BURST_STEPS;
                 back++)
                loads->is_burst[step - back] = true;
        }
    }
}

/* `all_us` is room for a table like `label_us`. */
static void find_heaviest(rh_loads *loads, double *all_us) {
    const rh_run *run = loads->run;
    double *totals = row_of(loads, all_us, run->label_count);
    int busiest = 0;
    loads->heaviest = RH_NONE;
    if (!memchr(loads->is_burst, true, (size_t)run->step_count) &&
        !is_uneven(run, row_of(loads, loads->label_us, run->label_count)))
        return;
    for (int step = 0; step < run->step_count; step++) add_step(loads, step, totals, all_us);
    mean_us(run, totals, &busiest);
    loads->heaviest = 0;
    for (int label = 0; label < run->label_count; label++)
        if (row_of(loads, all_us, label)[busiest] > row_of(loads, all_us, loads->heaviest)[busiest])
            loads->heaviest = label;
}

const rh_loads *rh_find_loads(const rh_run *run, rh_arena *arena) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    long cells = ((long)run->label_count + 1) * run->ranks;
    rh_loads loads = {run, RH_NEW(arena, int, run->label_count),
                      RH_NEW(arena, double, (long)run->step_count * run->ranks),
                      RH_NEW(arena, bool, run->step_count),
                      .label_us = RH_NEW(arena, double, cells)};
    int *streaks = RH_NEW(&scratch, int, run->ranks);
    double *all_us = RH_NEW(&scratch, double, cells);
    if ((arena->failed |= scratch.failed)) return NULL;
    for (int slot = 0; slot < run->slot_count; slot++) loads.visits[run->slots[slot].label]++;
    find_bursts(&loads, streaks);
    for (int step = 0; step < run->step_count; step++)
        if (!loads.is_burst[step])
            add_step(&loads, step, row_of(&loads, loads.label_us, run->label_count),
                     loads.label_us);
    find_heaviest(&loads, all_us);
    return rh_arena_copy(arena, &loads, 1, sizeof loads);
}

static bool is_load(const rh_change_context *c, const rh_sketch_op *op) {
    return op->step > 0 && c->loads->visits[op->label] >= LEAST_VISITS &&
           op->kind == (c->sketch->run->trace->device_op_count ? RH_OP_GPU : RH_OP_CPU);
}

/* The times by rank in whose proportions the op is uneven, alone or with all other work; or NULL.
 */
static const double *uneven_row(const rh_change_context *c, const rh_sketch_op *op, bool is_alone) {
    const rh_loads *loads = c->loads;
    if (!is_load(c, op)) return NULL;
    const double *row =
        !loads->is_burst[op->step - 1]
            ? row_of(loads, loads->label_us, is_alone ? op->label : loads->run->label_count)
        : is_alone ? op->time_us
                   : row_of(loads, loads->step_us, op->step - 1);
    return is_uneven(loads->run, row) ? row : NULL;
}

static void even_out(const rh_change_context *c, rh_sketch_op *op, bool is_alone) {
    const rh_run *run = c->sketch->run;
    const double *row = uneven_row(c, op, is_alone);
    double *times_us = row ? RH_NEW(&c->sketch->arena, double, run->ranks) : NULL;
    if (!times_us) return;
    double even_us = mean_us(run, row, &(int){0});
    for (int rank = 0; rank < run->ranks; rank++)
        times_us[rank] = op->time_us[rank] * (row[rank] > 0 ? even_us / row[rank] : 1);
    op->time_us = times_us;
}

static void note_work(const rh_change_context *c, const rh_sketch_op *op, rh_change_place *place) {
    place->work_label = op->label;
    place->next_label = op->next_label;
    place->stake += rh_sketch_longest_us(c->sketch, op) * LEAST_EXCESS;
}

static bool find_uneven(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    RH_TRY(uneven_row(c, op, true));
    rh_place_add_label(place, op->label);
    note_work(c, op, place);
    return true;
}

static int balance(const rh_change_context *c, const rh_change_place *place) {
    even_out(c, rh_op_in_order(c, place->first), true);
    return place->end;
}

static bool find_uneven_ranks(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(!place->first && c->loads->heaviest != RH_NONE);
    bool is_found = false;
    for (int i = 0; i < c->sketch->order.count; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (!uneven_row(c, op, false)) continue;
        is_found = true;
        if (op->label == c->loads->heaviest) note_work(c, op, place);
    }
    rh_place_add_label(place, c->loads->heaviest);
    place->end = c->sketch->order.count;
    return is_found;
}

static int balance_all(const rh_change_context *c, const rh_change_place *place) {
    for (int i = 0; i < place->end; i++) even_out(c, rh_op_in_order(c, i), false);
    return place->end;
}

#define DIVISIBLE "the work can be divided evenly, with no more messages than now"
#define SAME_CORES "the ranks differ in their work, and not in the speed of their processors"

const rh_change rh_balance = {"balance",
                              "balance this work among the ranks",
                              {DIVISIBLE, SAME_CORES},
                              BALANCES,
                              .find = find_uneven,
                              balance};
const rh_change rh_balance_all = {"balance",
                                  "balance all the ranks' work, of which most is here",
                                  {DIVISIBLE, SAME_CORES},
                                  BALANCES,
                                  .find = find_uneven_ranks,
                                  balance_all};
