/* Gives the profiled machine the tables with which its collectives take what they took. */
#include "advise/replay.h"
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double bytes, time_us;
} sample;

static int by_bytes(const void *a, const void *b) {
    const sample *x = a, *y = b;
    return (x->bytes > y->bytes) - (x->bytes < y->bytes);
}

/* Sizes within this factor of each other share a row. */
static int count_rows(const sample *samples, int count, double factor) {
    int rows = 0;
    for (int i = 0, first = 0; i < count; i++)
        if (!i || samples[i].bytes > factor * samples[first].bytes) rows++, first = i;
    return rows;
}

/* NCCL's times are few and may hold a wait for unseen ranks, so their sum is kept. */
static bool fit_table(rh_machine *machine, rh_lone_call call, sample *samples, int count,
                      double *times_us, rh_error *error) {
    double messages =
        (double)call.ranks * (call.call == RH_ALLTOALL ? call.ranks : log2(call.ranks));
    int most = (int)fmax(1, fmin(RH_MAX_COLLECTIVE_SIZES, 1e6 / messages));
    double factor = call.form == RH_BY_NCCL ? 1.02 : 2;
    qsort(samples, (size_t)count, sizeof *samples, by_bytes);
    while (count_rows(samples, count, factor) > most + 1 ||
           count_rows(samples, count, factor) > RH_MAX_COLLECTIVE_SIZES)
        factor *= factor;
    rh_collective_cost rows[RH_MAX_COLLECTIVE_SIZES];
    int row_count = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        double sum_us = 0;
        for (; end < count && samples[end].bytes <= factor * samples[first].bytes; end++)
            sum_us += times_us[end - first] = samples[end].time_us;
        rh_collective_cost *row = &rows[row_count++];
        *row = (rh_collective_cost){samples[(first + end) / 2].bytes, RH_NONE, .ranks = call.ranks};
        row->time_us = fmax(0.01, call.form == RH_BY_NCCL ? sum_us / (end - first)
                                                          : rh_median(times_us, end - first));
        RH_TRY(rh_lone_call_match(machine, call, row->time_us, row, error));
    }
    return rh_collective_costs_put(&machine->collectives, call.call, call.form,
                                   (rh_collective_table){rows, .count = row_count}, error);
}

/* Of the calls in the largest team. One that had a wait says little, since work lay within it. */
static int collect(const rh_run *run, rh_lone_call *call, sample *samples) {
    int count = 0;
    for (const rh_run_collective *c = run->collectives;
         c < run->collectives + run->collective_count; c++) {
        if (c->call != call->call || c->is_nccl != (call->form == RH_BY_NCCL) || c->has_wait ||
            c->has_edges)
            continue;
        int ranks = c->member_count == run->ranks ? run->trace->world_size : c->member_count;
        if (ranks > call->ranks) call->ranks = ranks, count = 0;
        if (ranks == call->ranks)
            samples[count++] = (sample){fmin(RH_MAX_BYTES, ceil(c->bytes - 1e-6)),
                                        fmin(RH_MAX_TIME_US, c->own_us)};
    }
    return count;
}

bool rh_find_profiled_machine(const rh_run *run, rh_machine *machine, rh_calibration *calibration,
                              rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_run_find_costs(run, machine, calibration, &arena);
    sample *samples = RH_NEW(&arena, sample, run->collective_count);
    double *times_us = RH_NEW(&arena, double, run->collective_count);
    RH_TRY(rh_arena_ok(&arena, error));
    for (rh_call name = 0; name < RH_CALL_COUNT; name++)
        for (int is_nccl = 0; is_nccl < 2; is_nccl++) {
            rh_lone_call call = {name, .form = is_nccl ? RH_BY_NCCL : RH_BLOCKING};
            int count = collect(run, &call, samples);
            /* Where ranks shared cores, a call's time is mostly that of their turns. */
            if (count && (is_nccl || !run->shares_cores))
                RH_TRY(fit_table(machine, call, samples, count, times_us, error));
        }
    return true;
}
