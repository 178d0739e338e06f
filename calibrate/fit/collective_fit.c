/* Fits a collective call's algorithm and cost to its measured times. */
#include "calibrate/fit/collective_fit.h"

#include "base/statistics.h"
#include "calibrate/fit/fit.h"
#include "simulate/evaluator.h"

#include <math.h>
#include <stdio.h>

/* Another algorithm must explain this much more of the time to be taken for the usual one. */
static const double CLEAR_GAIN = 0.15;

/* An algorithm is told from the others where it comes this close to the measured time, and each of
 * them is slower or quicker than that by these factors. A quicker one must miss by more, since what
 * is left over could be the hosts'. With fewer ranks, trees, chains and rings are much the same. */
static const double CLOSE = 1.15;
static const double CLEARLY_SLOWER = 1.25;
static const double CLEARLY_QUICKER = 1.5;
enum { LEAST_TELLING_RANKS = 4 };

/* From this size on Open MPI splits the block of an allreduce, even between two ranks. */
static const double SPLIT_FROM_BYTES = 8192;

typedef struct {
    const rh_collective_samples *samples;
    const rh_machine *machine;
    rh_error *error;
} fitter;

static double estimate_us(const fitter *f, rh_collective_cost cost) {
    if (f->error->status != RH_OK) return NAN;
    return rh_lone_call_us(f->machine, f->samples->call, cost, f->error);
}

/* Between two ranks, Open MPI's non-blocking allreduce is a reduce and a broadcast at every size.
 */
static int usual_algorithm(const fitter *f, double bytes) {
    rh_lone_call call = f->samples->call;
    if (call.call == RH_ALLREDUCE && call.ranks == 2 && call.form & RH_NONBLOCKING)
        return rh_words_find(rh_call_algorithms(RH_ALLREDUCE), "reduce_bcast");
    if (f->samples->call.call == RH_ALLREDUCE && f->samples->call.ranks == 2 &&
        bytes >= SPLIT_FROM_BYTES)
        return rh_words_find(rh_call_algorithms(RH_ALLREDUCE), "halving_doubling");
    int algorithm = rh_lone_call_default(f->machine, f->samples->call, bytes, f->error);
    return algorithm == RH_NONE ? 0 : algorithm;
}

/* Time that is left over can be the hosts'; time that is lacking cannot be made up. */
static double misfit(double estimated_us, double measured_us) {
    double left_over = 1 - estimated_us / measured_us;
    return left_over > 0 ? left_over : -2 * left_over;
}

static bool stands_out(const fitter *f, const double *times_us, int chosen, double measured_us) {
    double noise = 1 + 2 * f->machine->noise;
    if (f->samples->call.ranks < LEAST_TELLING_RANKS) return false;
    for (int algorithm = 0; algorithm < rh_call_algorithms(f->samples->call.call).count;
         algorithm++) {
        double ratio = times_us[algorithm] / measured_us;
        if (algorithm == chosen
                ? fmax(ratio, 1 / ratio) > CLOSE
                : ratio < CLEARLY_SLOWER * noise && ratio * CLEARLY_QUICKER * noise > 1)
            return false;
    }
    return true;
}

static bool backs(const rh_collective_cost *other, const rh_collective_cost *size) {
    return other->carries && other->algorithm == size->algorithm;
}

/* One size can match by chance, so an algorithm carries only if a size beside it shows the same. */
static void drop_lone_matches(rh_collective_cost *sizes, int count) {
    for (int i = 0; count > 1 && i < count; i++) {
        bool is_backed = (i > 0 && backs(&sizes[i - 1], &sizes[i])) ||
                         (i + 1 < count && backs(&sizes[i + 1], &sizes[i]));
        sizes[i].carries &= is_backed;
    }
}

static void pick_algorithm(const fitter *f, double time_us, rh_collective_cost *best) {
    int count = rh_call_algorithms(f->samples->call.call).count;
    double times_us[RH_MOST_ALGORITHMS] = {0};
    for (best->algorithm = 0; best->algorithm < count; best->algorithm++)
        times_us[best->algorithm] = estimate_us(f, *best);
    best->algorithm = usual_algorithm(f, best->bytes);
    double least = misfit(times_us[best->algorithm], time_us) - CLEAR_GAIN;
    /* Among so few ranks, two algorithms can take one time with messages on different sides of the
     * eager limit, and the wrong one would mislead at the sizes nearby. */
    double ratio = times_us[best->algorithm] / time_us;
    if (f->samples->call.ranks < LEAST_TELLING_RANKS && ratio < CLEARLY_SLOWER &&
        best->bytes <= SPLIT_FROM_BYTES)
        least = 0;
    for (int algorithm = 0; algorithm < count; algorithm++) {
        double its_misfit = misfit(times_us[algorithm], time_us);
        if (!(its_misfit < least)) continue;
        least = its_misfit;
        best->algorithm = algorithm;
    }
    best->carries = stands_out(f, times_us, best->algorithm, time_us);
}

static rh_collective_cost fit_size(const fitter *f, rh_size_sample point) {
    rh_lone_call call = f->samples->call;
    int per_node = call.ranks_per_node ? call.ranks_per_node : f->machine->ranks_per_node;
    rh_collective_cost best = {point.bytes, RH_NONE, .time_us = rh_fit_round(point.time_us),
                               call.ranks, (int)fmin(call.ranks, per_node)};
    if (call.form != RH_BY_NCCL) pick_algorithm(f, point.time_us, &best);
    if (f->error->status == RH_OK)
        rh_lone_call_match(f->machine, call, point.time_us, &best, f->error);
    best.round_us = rh_fit_round(best.round_us);
    best.call_us = rh_fit_round(best.call_us);
    best.message_stretch = rint(1e4 * best.message_stretch) / 1e4 + 0.0;
    return best;
}

static double held_out_error(const fitter *f, rh_collective_table table, int left_out) {
    rh_collective_cost others[RH_MAX_COLLECTIVE_SIZES], own = table.sizes[left_out];
    table.count--;
    for (int i = 0; i < table.count; i++) others[i] = table.sizes[i + (i >= left_out)];
    table.sizes = others;
    return fabs(estimate_us(f, rh_collective_cost_at(&table, own.bytes)) / own.time_us - 1);
}

static void keep_samples(const fitter *f, rh_collective_table table, rh_calibration *calibration) {
    const rh_collective_samples *samples = f->samples;
    rh_lone_call call = samples->call;
    rh_collective_tables all =
        rh_collective_tables_of(&f->machine->collectives, call.call, call.form);
    if (all.items[all.count - 1].sizes->ranks > call.ranks) return;
    double errors[RH_MAX_COLLECTIVE_SIZES];
    int count = 0;
    for (int i = 1; i + 1 < table.count; i++) errors[count++] = held_out_error(f, table, i);
    char name[sizeof calibration->series->name];
    snprintf(name, sizeof name, "collectives.%s.%s", rh_call_name(call.call),
             rh_call_form_name(call.form));
    double median = count ? rh_median(errors, count) : NAN;
    rh_fit_keep(calibration, name, samples->items, samples->count, median,
                count ? errors[count - 1] : NAN);
}

bool rh_fit_collective(const rh_collective_samples *samples, rh_machine *machine,
                       rh_calibration *calibration, rh_error *error) {
    rh_error failure = {0};
    fitter f = {samples, machine, &failure};
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_size_sample *points =
        rh_arena_copy(&arena, samples->items, (size_t)samples->count, sizeof *points);
    if (!points) return rh_out_of_memory(error);
    int size_count = rh_merge_repeats(points, samples->count);
    rh_collective_cost rows[RH_MAX_COLLECTIVE_SIZES] = {0};
    rh_collective_table table = {rows, .count = (int)fmin(size_count, RH_MAX_COLLECTIVE_SIZES)};
    for (long i = 0; i < table.count; i++)
        rows[i] = fit_size(&f, points[i ? i * (size_count - 1) / (table.count - 1) : 0]);
    drop_lone_matches(rows, table.count);
    if (failure.status == RH_OK &&
        rh_collective_costs_put(&machine->collectives, samples->call.call, samples->call.form,
                                table, &failure) &&
        calibration)
        keep_samples(&f, table, calibration);
    if (failure.status != RH_OK) *error = failure;
    return failure.status == RH_OK;
}

bool rh_fit_collectives_again(rh_machine *machine, rh_error *error) {
    for (int i = 0; i < RH_CALL_COUNT * RH_CALL_FORM_COUNT; i++) {
        rh_lone_call call = {.call = (rh_call)(i / RH_CALL_FORM_COUNT),
                             (rh_call_form)(i % RH_CALL_FORM_COUNT)};
        rh_collective_tables jobs =
            rh_collective_tables_of(&machine->collectives, call.call, call.form);
        for (const rh_collective_table *job = jobs.items; job < jobs.items + jobs.count; job++) {
            rh_size_sample points[RH_MAX_COLLECTIVE_SIZES];
            bool has_times = job->sizes->ranks && job->sizes->ranks_per_node;
            for (int row = 0; row < job->count; row++) {
                points[row] = (rh_size_sample){job->sizes[row].bytes, job->sizes[row].time_us};
                has_times &= points[row].time_us > 0;
            }
            call.ranks = job->sizes->ranks;
            call.ranks_per_node = job->sizes->ranks_per_node;
            if (has_times)
                RH_TRY(rh_fit_collective(&(rh_collective_samples){call, points, job->count},
                                         machine, NULL, error));
        }
    }
    return true;
}
