/* Makes the typical step of a kind, and joins its small kernels. */
#include "trace/infer/sketch.h"

#include <math.h>

enum { MOST_AVERAGED = 32, MOST_TRIED = 128, FEW_KERNELS = 64 };

/* Steps that are this near to the median are averaged. */
static const double NEAR = 0.1;

/* Of a step's time: the most that a small kernel takes, and that a run of them does. */
static const double SMALL = 0.005, JOINED = 0.01;

static bool are_alike(const rh_sketch *a, const rh_sketch *b) {
    RH_TRY(a->op_count == b->op_count && a->channel_count == b->channel_count);
    for (int i = 0; i < a->op_count; i++) {
        const rh_sketch_op *x = &a->ops[i], *y = &b->ops[i];
        RH_TRY(a->order.items[i] == b->order.items[i] && x->kind == y->kind &&
               x->label == y->label);
        RH_TRY(memcmp(x->on, y->on, (size_t)a->run->ranks) == 0);
    }
    for (int i = 0; i < a->channel_count; i++) {
        const rh_sketch_channel *x = &a->channels[i], *y = &b->channels[i];
        RH_TRY(x->message_count == y->message_count);
        for (int m = 0; m < x->message_count; m++)
            RH_TRY(x->messages[m].from == y->messages[m].from &&
                   x->messages[m].to == y->messages[m].to);
    }
    return true;
}

static void mix(double *mean, const double *more, int count, double part) {
    for (int i = 0; mean && i < count; i++) mean[i] += (more[i] - mean[i]) * part;
}

static void average_in(rh_sketch *mean, const rh_sketch *more, double part) {
    for (int i = 0; i < mean->op_count; i++) {
        mix(mean->ops[i].time_us, more->ops[i].time_us, mean->run->ranks, part);
        mix(mean->ops[i].bytes, more->ops[i].bytes, mean->run->ranks, part);
        mix(&mean->ops[i].host_us, &more->ops[i].host_us, 1, part);
    }
    for (int i = 0; i < mean->channel_count; i++)
        for (int m = 0; m < mean->channels[i].message_count; m++)
            mix(&mean->channels[i].messages[m].bytes, &more->channels[i].messages[m].bytes, 1,
                part);
}

/* A step that is seen only once begins on each rank when it did. */
static void add_late_starts(rh_sketch *sketch, int slot) {
    const rh_run *run = sketch->run;
    int first = run->slots[slot].first_part, end = run->slots[slot + 1].first_part;
    if (!sketch->order.count || end - first < 2) return;
    rh_sketch_op *op = &sketch->ops[sketch->order.items[0]];
    double first_us = INFINITY;
    for (int part = first; part < end; part++)
        first_us = fmin(first_us, rh_run_event_us(run, &run->events[run->parts[part]]));
    for (int part = first; op->kind == RH_OP_CPU && part < end; part++) {
        int rank = rh_run_event_rank(run, run->parts[part]);
        op->on[rank] = true;
        op->time_us[rank] += rh_run_event_us(run, &run->events[run->parts[part]]) - first_us;
    }
}

/* `count` steps are in the mean so far. False if this one has other ops. */
static bool add_to_mean(rh_sketch *mean, int step, int count) {
    RH_CLEANUP(rh_sketch_free) rh_sketch more = {0};
    rh_sketch_slots(&more, mean->run, mean->run->steps[step].slots);
    mean->arena.failed |= more.arena.failed;
    RH_TRY(!mean->arena.failed && are_alike(mean, &more));
    average_in(mean, &more, 1.0 / (count + 1));
    return true;
}

/* In pairs round the median, so that their mean stays there. */
static void average_near_median(rh_sketch *sketch, int kind) {
    const rh_run *run = sketch->run;
    const rh_step_kind *its = &run->kinds[kind];
    int next[2] = {0, 0}, stride = 1 + its->count / MOST_TRIED;
    double excess_us = run->steps[its->typical].measured_us - its->median_us;
    for (int count = 1, tried = 0;
         count < MOST_AVERAGED && tried < MOST_TRIED && !sketch->arena.failed; tried++) {
        bool wants_longer = excess_us < 0;
        int *i = &next[wants_longer];
        for (; *i < run->step_count; ++*i) {
            double over_us = run->steps[*i].measured_us - its->median_us;
            if (run->steps[*i].kind == kind && *i != its->typical &&
                (over_us > 0) == wants_longer && fabs(over_us) <= NEAR * its->median_us &&
                fabs(excess_us + over_us) < 0.02 * its->median_us * (count + 1))
                break;
        }
        if (*i >= run->step_count) break;
        if (add_to_mean(sketch, *i, count)) {
            count++;
            excess_us += run->steps[*i].measured_us - its->median_us;
        }
        *i += stride;
    }
}

static void average_along_run(rh_sketch *sketch, int kind) {
    const rh_run *run = sketch->run;
    const rh_step_kind *its = &run->kinds[kind];
    int stride = 1 + its->count / MOST_AVERAGED;
    for (int i = 0, seen = 0, count = 1; i < run->step_count && !sketch->arena.failed; i++)
        if (run->steps[i].kind == kind && i != its->typical && seen++ % stride == 0)
            count += add_to_mean(sketch, i, count);
}

void rh_sketch_step(rh_sketch *sketch, const rh_run *run, int kind) {
    const rh_step_kind *its = &run->kinds[kind];
    rh_sketch_slots(sketch, run, run->steps[its->typical].slots);
    if (its->count == 1 && run->is_marked && !sketch->arena.failed)
        add_late_starts(sketch, run->steps[its->typical].slots.first_slot);
    /* Where ranks shared cores, a step's measured time does not say whether it is a usual one. */
    (run->shares_cores ? average_along_run : average_near_median)(sketch, kind);
}

typedef struct {
    rh_sketch *sketch;
    bool *is_needed; /* by op */
    double step_us;
} condenser;

/* A launch is followed by the host's work. */
static bool is_small_pair(const condenser *c, const int *pair) {
    const rh_sketch_op *kernel = &c->sketch->ops[pair[0]], *work = &c->sketch->ops[pair[1]];
    return kernel->kind == RH_OP_GPU && work->kind == RH_OP_CPU && !work->synchronises &&
           rh_sketch_longest_us(c->sketch, kernel) < SMALL * c->step_us;
}

static bool can_join(const condenser *c, const int *first, const int *next) {
    const rh_sketch *sketch = c->sketch;
    const rh_sketch_op *a = &sketch->ops[first[0]], *b = &sketch->ops[next[0]];
    return is_small_pair(c, first) && is_small_pair(c, next) && !c->is_needed[first[0]] &&
           !c->is_needed[next[0]] && !b->needs.count && !b->needs_previous.count &&
           a->stream == b->stream && a->is_in_graph == b->is_in_graph &&
           memcmp(a->on, b->on, (size_t)sketch->run->ranks) == 0 &&
           rh_sketch_longest_us(sketch, a) < JOINED * c->step_us &&
           rh_sketch_longest_us(sketch, &sketch->ops[first[1]]) < JOINED * c->step_us;
}

/* The joined kernel is launched when the first was, and the other launches become work after it. So
 * it ends no later than the last did, and as late where the device is what the step waits for. */
static void join(rh_sketch *sketch, const int *first, const int *next) {
    rh_sketch_op *kernel = &sketch->ops[first[0]], *work = &sketch->ops[first[1]];
    const rh_sketch_op *more = &sketch->ops[next[0]], *more_work = &sketch->ops[next[1]];
    for (int rank = 0; rank < sketch->run->ranks; rank++) {
        kernel->time_us[rank] += more->time_us[rank];
        work->time_us[rank] += more_work->time_us[rank] + (more->on[rank] ? more->host_us : 0);
    }
    kernel->share = fmin(kernel->share, more->share);
    kernel->launches += more->launches;
    work->next_label = more_work->next_label;
}

void rh_sketch_condense(rh_sketch *sketch) {
    const rh_run *run = sketch->run;
    rh_slot_range step = run->steps[run->kinds->typical].slots;
    if (run->trace->device_op_count < FEW_KERNELS || step.end_slot - step.first_slot < FEW_KERNELS)
        return;
    condenser c = {sketch, RH_NEW(&sketch->arena, bool, sketch->op_count), run->kinds->median_us};
    if (sketch->arena.failed) return;
    for (const rh_sketch_op *op = sketch->ops; op < sketch->ops + sketch->op_count; op++) {
        RH_EACH (need, op->needs) c.is_needed[*need] = true;
        RH_EACH (need, op->needs_previous) c.is_needed[*need] = true;
    }
    int *order = sketch->order.items, kept = 0;
    for (int i = 0; i < sketch->order.count; i++)
        if (kept >= 2 && i + 1 < sketch->order.count && can_join(&c, order + kept - 2, order + i))
            join(sketch, order + kept - 2, order + i++);
        else
            order[kept++] = order[i];
    sketch->order.count = kept;
}
