/* Interpolates and continues the times of a collective call over the sizes of job. */
#include "simulate/collectives/trend.h"

#include "base/random.h"
#include "base/statistics.h"

#include <math.h>

/* One size's growth is noisy, so the median is taken over so many doublings of the size each way.
 */
enum { NEIGHBOURS = 2 };

/* Latency is taken to decide a time of up to so many times that of the smallest block. */
static const double LATENCY_BOUND = 8;

/* Standard deviations: of a time between two jobs, and what each doubling beyond them adds. */
static const double SPREAD_BETWEEN = 0.06, SPREAD_A_DOUBLING = 0.075, MOST_SPREAD = 0.7;

void rh_trends_free(rh_trends *trends) {
    rh_index_map_free(&trends->known);
    rh_arena_free(&trends->arena);
}

static rh_lone_call job_of(const rh_machine *machine, const rh_collective_table *table,
                           rh_lone_call call) {
    call.ranks = rh_collective_table_ranks(table);
    call.ranks_per_node =
        table->sizes->ranks_per_node ? table->sizes->ranks_per_node : machine->ranks_per_node;
    return call;
}

static bool is_on_one_node(rh_lone_call job) { return job.ranks <= job.ranks_per_node; }

rh_collective_tables rh_tables_for(const rh_machine *machine, rh_lone_call call) {
    rh_call_form form = rh_collective_known_form(&machine->collectives, call.call, call.form);
    rh_collective_tables all = rh_collective_tables_of(&machine->collectives, call.call, form);
    if (all.count < 2) return all;
    int nearest = 0;
    for (int i = 0; i < all.count; i++) {
        rh_lone_call job = job_of(machine, &all.items[i], call);
        if (!is_on_one_node(job) &&
            (!nearest || fabs(log((double)job.ranks_per_node / call.ranks_per_node)) <
                             fabs(log((double)nearest / call.ranks_per_node))))
            nearest = job.ranks_per_node;
    }
    if (is_on_one_node(call) && is_on_one_node(job_of(machine, all.items, call))) nearest = 0;
    rh_collective_tables alike = {0};
    for (int i = 0; i < all.count; i++) {
        rh_lone_call job = job_of(machine, &all.items[i], call);
        bool repeats = alike.count && alike.items[alike.count - 1].sizes->ranks == job.ranks;
        if (!repeats && (is_on_one_node(job) ? !nearest || job.ranks <= nearest
                                             : job.ranks_per_node == nearest))
            alike.items[alike.count++] = all.items[i];
    }
    return alike;
}

bool rh_trend_applies(const rh_machine *machine, const rh_collective_tables *tables,
                      rh_lone_call call) {
    if (!tables->count || !rh_collective_table_ranks(tables->items) || call.ranks < 2) return false;
    rh_lone_call first = job_of(machine, tables->items, call);
    rh_lone_call last = job_of(machine, &tables->items[tables->count - 1], call);
    for (int i = 0; i < tables->count; i++)
        if (rh_collective_table_ranks(&tables->items[i]) == call.ranks) return false;
    /* Jobs within a node say nothing of the network. */
    return tables->count > 1 && call.ranks > first.ranks &&
           (!is_on_one_node(last) || is_on_one_node(call));
}

typedef struct {
    rh_trends *trends;
    const rh_collective_tables *tables;
    rh_lone_call call;
    rh_error *error; /* a failure sticks, and times are NaN after it */
} trend;

static rh_lone_call job_at(const trend *t, int job) {
    return job_of(t->trends->machine, &t->tables->items[job], t->call);
}

static double time_us(const trend *t, int job, double bytes) {
    if (t->error->status != RH_OK) return NAN;
    rh_trends *all = t->trends;
    const rh_collective_table *table = &t->tables->items[job];
    uint64_t key = rh_hash(rh_hash((uintptr_t)table->sizes, t->call.form), (uint64_t)bytes);
    int *index = rh_index_map_at(&all->known, key);
    if (*index >= 0) return all->times_us[*index];
    double us = rh_lone_call_us(all->machine, job_at(t, job), rh_collective_cost_at(table, bytes),
                                t->error);
    if (isinf(us)) /* the algorithm of the nearest size cannot do this one */
        us = rh_lone_call_us(all->machine, job_at(t, job),
                             (rh_collective_cost){.bytes = bytes, .algorithm = RH_NONE}, t->error);
    us = fmax(us, 1e-6);
    if (RH_APPEND(&all->arena, all->times_us, all->count, us)) *index = all->count - 1;
    return us;
}

static double doublings(double from_ranks, double to_ranks) { return log2(to_ranks / from_ranks); }

/* What so many doublings add, if the one before them added 1 and each adds `ratio` times as much as
 * the one before it. A negative count goes back. */
static double added_by(double count, double ratio) {
    return fabs(ratio - 1) < 1e-9 ? count : ratio * (pow(ratio, count) - 1) / (ratio - 1);
}

static bool moves_a_block_a_rank(rh_call call) {
    return rh_call_may_be_uneven(call) || call == RH_REDUCE_SCATTER;
}

static double growth_ratio(const trend *t, double bytes) {
    int top = t->tables->count - 1;
    double least_us = time_us(t, top, t->tables->items[top].sizes->bytes);
    double latency_part = fmin(1, LATENCY_BOUND * least_us / time_us(t, top, bytes));
    return moves_a_block_a_rank(t->call.call) ? 2 - latency_part / 2 : (1 + latency_part) / 2;
}

/* What the last doubling up to the largest job added, by the step from the job before `job`. */
static double slope_us(const trend *t, int job, double bytes, double ratio) {
    int top_ranks = job_at(t, t->tables->count - 1).ranks;
    double added = added_by(doublings(top_ranks, job_at(t, job).ranks), ratio) -
                   added_by(doublings(top_ranks, job_at(t, job - 1).ranks), ratio);
    return (time_us(t, job, bytes) - time_us(t, job - 1, bytes)) / added;
}

/* The same as a part of the largest job's time, from the last two steps. The step out of one node
 * also pays for the network as such, so it counts only as far as the next bears it out. */
static double growth(const trend *t, double bytes) {
    int top = t->tables->count - 1;
    double ratio = fmax(1, growth_ratio(t, bytes));
    double last_us = slope_us(t, top, bytes, ratio), mean_us = last_us;
    if (top > 1) {
        double earlier_us = slope_us(t, top - 1, bytes, ratio);
        if (is_on_one_node(job_at(t, top - 2)) && last_us > 0)
            earlier_us = fmin(earlier_us, 2 * last_us);
        mean_us = (last_us + earlier_us) / 2;
    }
    return fmax(0, mean_us) / time_us(t, top, bytes);
}

static double continued_us(const trend *t, double bytes, double *spread) {
    int top = t->tables->count - 1, count = 0;
    const rh_collective_table *table = &t->tables->items[top];
    double least_bytes = table->sizes->bytes, most_bytes = table->sizes[table->count - 1].bytes;
    double middle_bytes = exp2(rint(log2(fmax(1, fmax(least_bytes, fmin(most_bytes, bytes))))));
    double growths[2 * NEIGHBOURS + 1];
    for (int shift = -NEIGHBOURS; shift <= NEIGHBOURS; shift++) {
        double near_bytes = ldexp(middle_bytes, shift);
        if (!shift || (near_bytes >= least_bytes && near_bytes <= most_bytes))
            growths[count++] = growth(t, near_bytes);
    }
    double ahead = doublings(job_at(t, top).ranks, t->call.ranks), from_us = time_us(t, top, bytes);
    double units = added_by(ahead, growth_ratio(t, bytes));
    double added_us = fmax(units * rh_median(growths, count) * from_us,
                           ahead * growth(t, least_bytes) * time_us(t, top, least_bytes));
    double scatter_us = units * from_us * (growths[count - 1] - growths[0]) / 2;
    /* A time that grows with the ranks also grows more with each change of the algorithm. */
    double a_doubling = SPREAD_A_DOUBLING * (moves_a_block_a_rank(t->call.call) ? 3 : 1);
    double by_distance = a_doubling * ahead * (1 + fmin(ahead, 3) / 10);
    *spread = fmin(MOST_SPREAD,
                   hypot(by_distance + SPREAD_BETWEEN / 2, scatter_us / (from_us + added_us)));
    return from_us + added_us;
}

/* A job that leaves its node is nearer to the first that does than to one that does not. */
static double interpolated_us(const trend *t, int above, double bytes) {
    rh_lone_call low = job_at(t, above - 1), high = job_at(t, above);
    double part = doublings(low.ranks, t->call.ranks) / doublings(low.ranks, high.ranks);
    if (is_on_one_node(low) && !is_on_one_node(high)) part = sqrt(part);
    return pow(time_us(t, above - 1, bytes), 1 - part) * pow(time_us(t, above, bytes), part);
}

bool rh_trend_cost(rh_trends *trends, const rh_collective_tables *tables, rh_lone_call call,
                   double bytes, rh_collective_cost *cost, double *spread, rh_error *error) {
    rh_error failure = {0};
    trend t = {trends, tables, call, &failure};
    int above = 0;
    while (above < tables->count && job_at(&t, above).ranks < call.ranks) above++;
    bool is_beyond = above == tables->count;
    *spread = SPREAD_BETWEEN;
    double wanted_us =
        is_beyond ? continued_us(&t, bytes, spread) : interpolated_us(&t, above, bytes);
    if (failure.status != RH_OK) *error = failure;
    RH_TRY(failure.status == RH_OK);
    rh_collective_cost nearest = rh_collective_cost_at(&tables->items[above - is_beyond], bytes);
    *cost = (rh_collective_cost){.bytes = bytes,
                                 .algorithm = nearest.carries ? nearest.algorithm : RH_NONE,
                                 .ranks = call.ranks};
    call.ranks_per_node = job_at(&t, above - is_beyond).ranks_per_node;
    return rh_lone_call_match(trends->machine, call, wanted_us, cost, error);
}
