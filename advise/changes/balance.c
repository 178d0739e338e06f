/* Changes that give the ranks equal work. Only what a rank has more of all through the run is taken
 * from it; what comes and goes from step to step stays. */
#include "advise/changes/change.h"

#include <math.h>

enum { BALANCES = 4 };

/* By less than this, cores differ from one launch to the next. */
static const double LEAST_EXCESS = 0.15;

double *rh_sum_work(const rh_run *run, rh_arena *arena) {
    double *sums = RH_NEW(arena, double, ((long)run->label_count + 1) * run->ranks);
    int *visits = RH_NEW(arena, int, run->label_count);
    if (arena->failed) return NULL;
    for (int slot = 0; slot < run->slot_count; slot++) visits[run->slots[slot].label]++;
    /* The last turn of a loop ends in no mark, and so is no step. */
    int after_last = run->steps->slots.end_slot - run->steps->slots.first_slot;
    double *totals = sums + (ptrdiff_t)run->label_count * run->ranks;
    for (int rank = 0; rank < run->ranks; rank++)
        for (int i = run->first_event[rank]; i < run->first_event[rank + 1]; i++) {
            const rh_run_event *event = &run->events[i];
            const rh_device_op *op =
                event->kind == RH_LAUNCH ? &run->trace->device_ops[event->subject] : NULL;
            double us = !op                            ? event->work_us
                        : op->kind == RH_DEVICE_KERNEL ? run->device_ops[event->subject].time_us
                                                       : 0;
            if (event->slot < run->steps->slots.first_slot ||
                event->slot >= run->steps[run->step_count - 1].slots.end_slot + after_last)
                continue;
            /* What is done once, as reading the input, is no load to share out. */
            if (visits[event->label] < 3 || (!op && run->trace->device_op_count)) continue;
            sums[(ptrdiff_t)event->label * run->ranks + rank] += us;
            totals[rank] += us;
        }
    return sums;
}

static const double *row_of(const rh_change_context *c, int label) {
    return c->work_us + (ptrdiff_t)label * c->sketch->run->ranks;
}

/* Over the ranks that have any. 0 if they are even. */
static double uneven_mean_us(const rh_change_context *c, const double *row, int *busiest) {
    double sum_us = 0, count = 0;
    *busiest = 0;
    for (int rank = 0; rank < c->sketch->run->ranks; rank++) {
        sum_us += row[rank];
        count += row[rank] > 0;
        if (row[rank] > row[*busiest]) *busiest = rank;
    }
    return count && row[*busiest] > (1 + LEAST_EXCESS) * sum_us / count ? sum_us / count : 0;
}

static bool is_load(const rh_change_context *c, const rh_sketch_op *op) {
    return op->step > 0 &&
           op->kind == (c->sketch->run->trace->device_op_count ? RH_OP_GPU : RH_OP_CPU);
}

static void even_out(const rh_change_context *c, rh_sketch_op *op, const double *row) {
    int ranks = c->sketch->run->ranks, busiest = 0;
    double mean_us = uneven_mean_us(c, row, &busiest);
    double *times_us = RH_NEW(&c->sketch->arena, double, ranks);
    for (int rank = 0; times_us && rank < ranks; rank++)
        times_us[rank] = op->time_us[rank] * (row[rank] > 0 ? mean_us / row[rank] : 1);
    if (times_us) op->time_us = times_us;
}

static bool find_uneven(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    int busiest = 0;
    RH_TRY(is_load(c, op) && uneven_mean_us(c, row_of(c, op->label), &busiest) > 0);
    rh_place_add_label(place, op->label);
    place->work_label = op->label;
    place->next_label = op->next_label;
    place->stake = op->time_us[busiest] * LEAST_EXCESS;
    return true;
}

static int balance(const rh_change_context *c, const rh_change_place *place) {
    rh_sketch_op *op = rh_op_in_order(c, place->first);
    even_out(c, op, row_of(c, op->label));
    return place->end;
}

/* It goes by the label at which the busiest rank works most. */
static bool find_uneven_ranks(const rh_change_context *c, rh_change_place *place) {
    const rh_run *run = c->sketch->run;
    int busiest = 0, most = 0;
    RH_TRY(!place->first && uneven_mean_us(c, row_of(c, run->label_count), &busiest) > 0);
    for (int label = 0; label < run->label_count; label++)
        if (row_of(c, label)[busiest] > row_of(c, most)[busiest]) most = label;
    rh_place_add_label(place, most);
    place->end = c->sketch->order.count;
    for (int i = 0; i < place->end; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (!is_load(c, op) || op->label != most || !op->on[busiest]) continue;
        place->work_label = most;
        place->next_label = op->next_label;
        place->stake += op->time_us[busiest] * LEAST_EXCESS;
    }
    return true;
}

static int balance_all(const rh_change_context *c, const rh_change_place *place) {
    for (int i = 0; i < place->end; i++) {
        rh_sketch_op *op = rh_op_in_order(c, i);
        const double *row = row_of(c, op->label);
        bool recurs = false;
        for (int rank = 0; rank < c->sketch->run->ranks; rank++) recurs |= row[rank] > 0;
        if (is_load(c, op) && recurs) even_out(c, op, row_of(c, c->sketch->run->label_count));
    }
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
