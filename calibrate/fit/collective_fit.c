/* Fits a collective call's algorithm and cost to its measured times. */
#include "calibrate/fit/collective_fit.h"

#include "base/statistics.h"
#include "calibrate/fit/fit.h"
#include "calibrate/fit/rounds.h"

#include <math.h>
#include <stdio.h>

/* Another algorithm must explain this much more of the time to be taken for the usual one. */
static const double CLEAR_GAIN = 0.15;

typedef struct {
    const rh_collective_samples *samples;
    const rh_machine *machine;
    rh_error *error;
} fitter;

static double estimate_us(const fitter *f, rh_collective_cost cost) {
    if (f->error->status != RH_OK) return NAN;
    return rh_estimate_collective_us(f->machine, f->samples->call, f->samples->ranks, cost,
                                     f->error);
}

/* Time that is left over can be the hosts'; time that is lacking cannot be made up. */
static double misfit(double estimated_us, double measured_us) {
    double left_over = 1 - estimated_us / measured_us;
    return left_over > 0 ? left_over : -2 * left_over;
}

static rh_collective_cost fit_size(const fitter *f, rh_size_sample point) {
    rh_call call = f->samples->call;
    rh_collective_cost best = {point.bytes, rh_call_usual_algorithm(call, point.bytes), 0};
    double least = misfit(estimate_us(f, best), point.time_us) - CLEAR_GAIN;
    for (int algorithm = 0; algorithm < rh_call_algorithms(call).count; algorithm++) {
        rh_collective_cost cost = {point.bytes, algorithm, 0};
        double its_misfit = misfit(estimate_us(f, cost), point.time_us);
        if (!(its_misfit < least)) continue;
        least = its_misfit;
        best = cost;
    }
    double bare_us = estimate_us(f, best);
    if (!(bare_us < point.time_us)) return best;
    best.round_us = point.time_us - bare_us;
    double rounds = (estimate_us(f, best) - bare_us) / best.round_us;
    best.round_us = rh_fit_round(best.round_us / fmax(1, rounds));
    return best;
}

static double held_out_error(const fitter *f, rh_collective_table table, int left_out,
                             rh_size_sample point) {
    table.count--;
    for (int i = left_out; i < table.count; i++) table.sizes[i] = table.sizes[i + 1];
    return fabs(estimate_us(f, rh_collective_cost_at(&table, point.bytes)) / point.time_us - 1);
}

static void keep_evidence(const fitter *f, const rh_collective_table *table,
                          const rh_size_sample *points, rh_evidence *evidence) {
    const rh_collective_samples *samples = f->samples;
    double errors[RH_MAX_COLLECTIVE_SIZES];
    int count = 0;
    for (int i = 1; i + 1 < table->count; i++)
        errors[count++] = held_out_error(f, *table, i, points[i]);
    char name[sizeof evidence->series->name];
    snprintf(name, sizeof name, "collectives.%s.%s", rh_call_name(samples->call),
             rh_collective_form_name(samples->nonblocking));
    double median = count ? rh_median(errors, count) : NAN;
    rh_fit_keep(evidence, name, samples->items, samples->count, median,
                count ? errors[count - 1] : NAN);
}

bool rh_fit_collective(const rh_collective_samples *samples, rh_machine *machine, rh_error *error) {
    rh_error failure = {0};
    fitter f = {samples, machine, &failure};
    rh_collective_table *table = &machine->collectives.of[samples->call][samples->nonblocking];
    rh_arena arena = {0};
    rh_size_sample *points =
        rh_arena_copy(&arena, samples->items, (size_t)samples->count, sizeof *points);
    if (!points) return rh_out_of_memory(error);
    int size_count = rh_merge_repeats(points, samples->count);
    table->count = size_count < RH_MAX_COLLECTIVE_SIZES ? size_count : RH_MAX_COLLECTIVE_SIZES;
    for (long i = 1; i < table->count; i++)
        points[i] = points[i * (size_count - 1) / (table->count - 1)];
    for (int i = 0; i < table->count; i++) table->sizes[i] = fit_size(&f, points[i]);
    keep_evidence(&f, table, points, &machine->evidence);
    rh_arena_free(&arena);
    if (failure.status != RH_OK) *error = failure;
    return failure.status == RH_OK;
}
