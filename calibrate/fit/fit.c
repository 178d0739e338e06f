/* Turns timed samples into the figures of a machine or a graph. */
#include "calibrate/fit/fit.h"

#include "base/statistics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Below this, the slowing of the filler is lost in the grain of the device's clock. */
static const double LEAST_SHARE = 0.02;

double rh_fit_round(double value) {
    if (!(value > 0)) return 0;
    int shift = 3 - (int)floor(log10(value));
    double scale = pow(10, fabs((double)shift));
    return shift > 0 ? rint(value * scale) / scale : rint(value / scale) * scale;
}

rh_transfer_cost rh_fit_transfer(const rh_size_sample *samples, int count) {
    rh_size_sample smallest = samples[0];
    double us_per_byte[RH_MAX_SIZES];
    int slope_count = 0;
    for (int i = (count + 1) / 2; i < count; i++)
        us_per_byte[slope_count++] =
            (samples[i].time_us - smallest.time_us) / (samples[i].bytes - smallest.bytes);
    double slope = fmax(0, rh_median(us_per_byte, slope_count));
    return (rh_transfer_cost){true, rh_fit_round(smallest.time_us - slope * smallest.bytes),
                              slope > 0 ? rh_fit_round(1e6 / slope) : 0};
}

void rh_fit_keep(rh_calibration *calibration, const char *name, const rh_size_sample *samples,
                 int count, double median_error, double worst_error) {
    rh_calibration_begin_series(calibration, name, median_error, worst_error);
    for (int i = 0; i < count; i++)
        rh_calibration_add_sample(calibration, samples[i].bytes, samples[i].time_us);
}

double rh_fit_jitter(double *times_us, int count) {
    for (int i = 0; i + 1 < count; i++)
        times_us[i] =
            times_us[i] > 0 && times_us[i + 1] > 0 ? fabs(log(times_us[i + 1] / times_us[i])) : 0;
    return fmin(1, RH_DEVIATIONS_PER_MAD / sqrt(2) * rh_median(times_us, count - 1));
}

bool rh_fit_overlap(double first_us, double second_us, double together_us) {
    return together_us < fmax(first_us, second_us) + fmin(first_us, second_us) / 2;
}

double rh_fit_share(double op_us, double filler_us, double filler_beside_us) {
    if (op_us <= 0) return 1;
    return rh_fit_round(fmax(LEAST_SHARE, fmin(1, (filler_beside_us - filler_us) / op_us)));
}

double rh_fit_host_sync_us(const rh_gpu *gpu, double round_trip_us) {
    return rh_fit_round(round_trip_us - gpu->launch_us - gpu->event_record_us);
}

static const char *const kind_names[] = {"one_way", "gap", "send_overhead", "receive_overhead",
                                         "exchange"};

/* A link passes bursts if some lone message is far faster than one of a stream. Just above the
 * largest such size, a lone message is ahead by the whole burst. */
static double fit_burst_us(const rh_link *link) {
    enum { STEPS = 9, FEWEST_BYTES = 512 };
    const rh_curve *one_way = &link->one_way[RH_HOST], *gap = &link->gap[RH_HOST];
    double passed_bytes = 0;
    for (int step = 0; step < 40; step++) {
        double bytes = FEWEST_BYTES * pow(2, step / 4.0);
        if (rh_curve_us(one_way, bytes) < rh_curve_us(gap, bytes) / 3) passed_bytes = bytes;
    }
    if (passed_bytes == 0 || link->rendezvous == RH_COPIED) return 0;
    double leads_us[STEPS];
    for (int step = 0; step < STEPS; step++) {
        double bytes = passed_bytes * (1 + step / 2.0);
        leads_us[step] = rh_curve_us(gap, bytes) - rh_curve_us(one_way, bytes);
    }
    double lead_us = rh_median(leads_us, STEPS);
    return lead_us > 0 ? lead_us + link->host.latency_us : 0;
}

static double fit_noise(const rh_size_sample *samples, int count) {
    rh_size_sample medians[RH_MAX_SIZES * RH_MAX_PASSES];
    double deviations[RH_MAX_SIZES * RH_MAX_PASSES];
    memcpy(medians, samples, (size_t)count * sizeof *medians);
    rh_merge_repeats(medians, count);
    for (int i = 0; i < count; i++) {
        const rh_size_sample *median = medians;
        while (median->bytes < samples[i].bytes) median++;
        deviations[i] = fabs(samples[i].time_us / median->time_us - 1);
    }
    return rh_fit_round(fmin(1, RH_DEVIATIONS_PER_MAD * rh_median(deviations, count)));
}

/* What a small message from device memory costs a host beyond one from its own. */
static double extra_us(const rh_curve *device, const rh_curve *host) {
    static const double SMALL_BYTES = 512;
    return rh_fit_round(rh_curve_us(device, SMALL_BYTES) - rh_curve_us(host, 0));
}

/* 0 if there are none. */
static double small_median_us(const rh_link_samples *samples, rh_sample_kind kind) {
    double times_us[RH_MAX_SIZES * RH_MAX_PASSES];
    int count = 0;
    for (int i = 0; i < samples->counts[kind]; i++)
        if (samples->of[kind][i].bytes <= RH_SMALL_SWAP_BYTES)
            times_us[count++] = samples->of[kind][i].time_us;
    return count ? rh_median(times_us, count) : 0;
}

/* A receive is timed after a pause. A swap of small messages holds a send and a receive without
 * one, so what a receive takes beyond its part of that is the cost of coming back to MPI. */
static double fit_return_us(const rh_link_samples *samples) {
    static const double LEAST_PART = 0.25;
    double swap_us =
        fmax(small_median_us(samples, RH_ONE_WAY), small_median_us(samples, RH_EXCHANGE));
    double left_us =
        fmax(LEAST_PART * swap_us, swap_us - small_median_us(samples, RH_SEND_OVERHEAD));
    return rh_fit_round(fmax(0, small_median_us(samples, RH_RECEIVE_OVERHEAD) - left_us));
}

/* A receive that was quicker than the median small one paid as much less of it. */
static void take_out_return(const rh_link *link, const rh_link_samples *samples,
                            rh_size_sample *rest) {
    double usual_us = fmax(small_median_us(samples, RH_RECEIVE_OVERHEAD), 1.1 * link->return_us);
    for (int i = 0; i < samples->counts[RH_RECEIVE_OVERHEAD]; i++) {
        rest[i] = samples->of[RH_RECEIVE_OVERHEAD][i];
        rest[i].time_us -= link->return_us * fmin(1, rest[i].time_us / usual_us);
    }
}

bool rh_fit_link(const rh_link_samples *samples, rh_memory memory, rh_link *link,
                 rh_machine *machine, rh_calibration *calibration, rh_error *error) {
    rh_curve own[RH_SAMPLE_KINDS] = {0}; /* for the kinds that device memory has no curve of */
    rh_curve *curves[] = {&link->one_way[memory], &link->gap[memory], &link->send_overhead,
                          &link->receive_overhead, &link->exchange};
    for (int kind = RH_SEND_OVERHEAD; memory == RH_DEVICE && kind < RH_SAMPLE_KINDS; kind++)
        curves[kind] = &own[kind];
    rh_size_sample receives[RH_MAX_SIZES * RH_MAX_PASSES];
    rh_curve_data data = {0};
    if (link->buffered_bytes > 0 && link->buffered_bytes < link->eager_limit_bytes)
        data.breaks_bytes[data.break_count++] = link->buffered_bytes + 1;
    if (isfinite(link->eager_limit_bytes))
        data.breaks_bytes[data.break_count++] = link->eager_limit_bytes + 1;
    for (rh_sample_kind kind = 0; kind < RH_SAMPLE_KINDS; kind++) {
        data.samples = samples->of[kind];
        data.sample_count = samples->counts[kind];
        rh_curve_fit fit;
        if (!data.sample_count || (kind == RH_EXCHANGE && link->rendezvous != RH_COPIED)) continue;
        if (kind == RH_RECEIVE_OVERHEAD) {
            if (memory == RH_HOST) link->return_us = fit_return_us(samples);
            take_out_return(link, samples, receives);
            data.samples = receives;
        }
        if (!rh_fit_curve(&data, &fit, error)) return false;
        *curves[kind] = fit.curve;
        char name[sizeof calibration->series->name];
        snprintf(name, sizeof name, "%s.%s%s", link == &machine->network ? "network" : "intra_node",
                 memory == RH_DEVICE ? "device_" : "", kind_names[kind]);
        rh_fit_keep(calibration, name, data.samples, data.sample_count, fit.median_error,
                    fit.worst_error);
    }
    rh_link_set_ping_pong(link, memory, &link->one_way[memory]);
    if (memory == RH_DEVICE) {
        link->device_send_us = extra_us(&own[RH_SEND_OVERHEAD], &link->send_overhead);
        link->device_receive_us = extra_us(&own[RH_RECEIVE_OVERHEAD], &link->receive_overhead);
    }
    if (memory == RH_HOST)
        link->burst_bytes = rint(fit_burst_us(link) * link->host.bandwidth_bytes_per_s / 1e6);
    machine->noise =
        fmax(machine->noise, fit_noise(samples->of[RH_ONE_WAY], samples->counts[RH_ONE_WAY]));
    return true;
}
