/* Finds what each launch, and each op on a stream, costs without its waiting. */
#include "base/statistics.h"
#include "trace/infer/run.h"

#include <math.h>
#include <stdlib.h>

/* A device takes a moment from an op's being ready to its start, which counts as the op's own
 * time. Beyond this, it was waiting. */
static const double MOST_LEAD_US = 50;

/* Kernels ran side by side if they did for this part of the shorter one. */
static const double LEAST_OVERLAP = 0.2;

static int by_span(const void *a, const void *b) {
    const rh_device_wait *x = a, *y = b;
    return x->span != y->span ? x->span - y->span : y->needed - x->needed;
}

int rh_run_first_wait(const rh_run *run, int span) {
    int low = 0, high = run->trace->device_wait_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (run->waits[middle].span < span)
            low = middle + 1;
        else
            high = middle;
    }
    return low < run->trace->device_wait_count && run->waits[low].span == span ? low : RH_ABSENT;
}

static double length_us(const rh_trace *trace, int span) {
    return trace->spans[span].end_us - trace->spans[span].start_us;
}

static void find_typical_costs(rh_run *run, double *samples) {
    const rh_trace *trace = run->trace;
    for (int in_graph = 0; in_graph < 2; in_graph++) {
        int count = 0;
        for (const rh_device_op *op = trace->device_ops;
             op < trace->device_ops + trace->device_op_count; op++)
            if (op->launch != RH_ABSENT && op->is_in_graph == in_graph &&
                rh_run_first_wait(run, op->launch) == RH_ABSENT)
                samples[count++] = length_us(trace, op->launch);
        if (count)
            *(in_graph ? &run->graph_launch_us : &run->launch_us) = rh_median(samples, count);
    }
    int count = 0;
    for (const rh_device_wait *w = run->waits; w < run->waits + trace->device_wait_count; w++) {
        const rh_span *call = &trace->spans[w->span];
        if (w->needed == RH_ABSENT || trace->lanes[call->lane].track != RH_TRACK_THREAD) continue;
        double end_us = trace->spans[trace->device_ops[w->needed].span].end_us;
        if (end_us > call->start_us) samples[count++] = fmax(0, call->end_us - end_us);
    }
    if (count) run->host_sync_us = fmin(MOST_LEAD_US, rh_quantile(samples, count, 0.1));
}

static void time_op(rh_run *run, int index) {
    const rh_trace *trace = run->trace;
    const rh_device_op *seen = &trace->device_ops[index];
    rh_run_device_op *op = &run->device_ops[index];
    const rh_span *span = &trace->spans[seen->span];
    *op = (rh_run_device_op){.share = seen->share > 0 ? seen->share : 1,
                             .member = RH_ABSENT,
                             .first_wait = rh_run_first_wait(run, seen->span)};
    double ready_us = seen->span > trace->lanes[span->lane].first_span ? span[-1].end_us : 0;
    RH_EACH_WAIT(wait, run, op->first_wait)
    ready_us = fmax(ready_us, trace->spans[trace->device_ops[wait->needed].span].end_us);
    double issued_us = span->start_us + seen->issued_us;
    if (seen->launch != RH_ABSENT && (!index || seen[-1].launch != seen->launch)) {
        const rh_span *call = &trace->spans[seen->launch];
        double host_us = fmax(0, fmin(call->end_us, span->start_us) - call->start_us);
        if (rh_run_first_wait(run, seen->launch) != RH_ABSENT && ready_us > call->start_us)
            host_us = fmin(host_us, run->launch_us);
        op->host_us = (float)host_us;
        issued_us = call->start_us + host_us;
    } else if (seen->launch != RH_ABSENT) {
        issued_us = fmin(span->start_us, trace->spans[seen->launch].end_us);
    }
    double lead_us = span->start_us - fmax(ready_us, issued_us);
    op->time_us =
        (float)(length_us(trace, seen->span) + (lead_us > MOST_LEAD_US ? 0 : fmax(0, lead_us)));
}

typedef struct {
    double start_us, end_us;
    int op;
} period;

static int by_start(const void *a, const void *b) {
    const period *x = a, *y = b;
    return x->start_us != y->start_us ? (x->start_us < y->start_us ? -1 : 1) : x->op - y->op;
}

/* The times of kernels that ran side by side have their slowing each other in them. So each gets no
 * more of the device than lets them do so again. */
static void share_out(rh_run *run, period *periods, int first, int end) {
    const rh_trace *trace = run->trace;
    int count = 0, running = 0;
    for (int op = first; op < end; op++) {
        const rh_span *span = &trace->spans[trace->device_ops[op].span];
        if (trace->device_ops[op].kind == RH_DEVICE_KERNEL)
            periods[count++] = (period){span->start_us, span->end_us, op};
    }
    qsort(periods, (size_t)count, sizeof *periods, by_start);
    period beside[RH_MAX_STREAMS];
    for (const period *p = periods; p < periods + count; p++) {
        int kept = 0;
        for (int i = 0; i < running; i++)
            if (beside[i].end_us > p->start_us) beside[kept++] = beside[i];
        running = kept;
        for (const period *other = beside; other < beside + running; other++) {
            double shorter_us = fmin(p->end_us - p->start_us, other->end_us - other->start_us);
            if (fmin(p->end_us, other->end_us) - p->start_us < LEAST_OVERLAP * shorter_us) continue;
            float part = 1.0F / (float)(running + 1);
            run->device_ops[p->op].share = fminf(run->device_ops[p->op].share, part);
            run->device_ops[other->op].share = fminf(run->device_ops[other->op].share, part);
        }
        if (running < RH_MAX_STREAMS) beside[running++] = *p;
    }
}

/* A stream takes the number of one that is no longer used, so that a program that makes a stream
 * for each solve has the same step in all. Those of high priority count from the top. */
static void number_streams(rh_run *run, int *numbers, int first, int end) {
    const rh_trace *trace = run->trace;
    double free_from_us[RH_MAX_STREAMS] = {0};
    for (int op = first; op < end; op++) {
        const rh_device_op *seen = &trace->device_ops[op];
        int lane = trace->spans[seen->span].lane;
        const rh_lane *its = &trace->lanes[lane];
        if (!numbers[lane]) {
            int number = 0, half = RH_MAX_STREAMS / 2, base = seen->has_priority ? half : 0;
            double issued_us = trace->spans[seen->span].start_us + seen->issued_us;
            while (number < half - 1 && free_from_us[base + number] > fmax(0, issued_us)) number++;
            if (free_from_us[base + number] > fmax(0, issued_us))
                rh_assume(&run->assumptions, &run->arena,
                          "a rank's streams beyond %d of one priority run as one", half);
            free_from_us[base + number] =
                trace->spans[its->first_span + its->span_count - 1].end_us;
            numbers[lane] = 1 + base + number;
            if (seen->has_priority) run->high_priority_streams |= 1U << (base + number);
        }
        run->device_ops[op].stream = numbers[lane] - 1;
    }
}

void rh_run_time_device(rh_run *run) {
    const rh_trace *trace = run->trace;
    int count = trace->device_op_count;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    run->graph_launch_us = -1;
    run->device_ops = RH_NEW(&run->arena, rh_run_device_op, count);
    run->waits = rh_arena_copy(&run->arena, trace->device_waits, (size_t)trace->device_wait_count,
                               sizeof *run->waits);
    double *samples = RH_NEW(&scratch, double, count + trace->device_wait_count);
    period *periods = RH_NEW(&scratch, period, count);
    int *numbers = RH_NEW(&scratch, int, trace->lane_count);
    if ((run->arena.failed |= scratch.failed)) return;
    qsort(run->waits, (size_t)trace->device_wait_count, sizeof *run->waits, by_span);
    find_typical_costs(run, samples);
    for (int op = 0; op < count; op++) time_op(run, op);
    for (int first = 0, end = 0; first < count; first = end) {
        int rank = rh_span_rank(trace, trace->device_ops[first].span);
        while (end < count && rh_span_rank(trace, trace->device_ops[end].span) == rank) end++;
        share_out(run, periods, first, end);
        number_streams(run, numbers, first, end);
    }
}
