/* Fits a machine's links and its GPU's copies to what a run shows. */
#include "base/statistics.h"
#include "trace/infer/run.h"

#include <math.h>
#include <stdio.h>

/* Sizes are taken together within a factor of four. */
enum { CLASSES = 22, MOST_SAMPLES = 2001 };

/* For a link that carried only small messages, or none: about that of shared memory. */
static const double NOMINAL_LATENCY_US = 0.5, NOMINAL_BYTES_PER_S = 1e10;

typedef struct {
    long seen;
    double bytes, times_us[MOST_SAMPLES];
} size_class;

typedef struct {
    int count;
    double bytes[CLASSES], time_us[CLASSES], weight[CLASSES];
} points;

/* Later samples replace earlier ones ever more rarely, so that all of the run is drawn from. */
static void add_sample(size_class *classes, double bytes, double time_us) {
    size_class *c = &classes[(int)fmin(CLASSES - 1, log2(bytes + 1) / 2)];
    long place =
        c->seen < MOST_SAMPLES ? c->seen : c->seen * 2654435761L % 4294967291L % (c->seen + 1);
    if (place < MOST_SAMPLES) c->times_us[place] = time_us;
    c->bytes += (bytes - c->bytes) / (double)++c->seen;
}

static points points_of(size_class *classes, double quantile) {
    points p = {0};
    for (size_class *c = classes; c < classes + CLASSES; c++) {
        if (!c->seen) continue;
        p.bytes[p.count] = c->bytes;
        p.weight[p.count] = (double)c->seen;
        p.time_us[p.count++] = fmax(
            0.01, rh_quantile(c->times_us, (int)fmin((double)c->seen, MOST_SAMPLES), quantile));
    }
    return p;
}

/* A size that came rarely, perhaps only at the start, may not take longer than a larger one. */
static void fit_link(points p, rh_link *link) {
    *link = rh_link_blank();
    link->host = (rh_transfer_cost){true, NOMINAL_LATENCY_US, NOMINAL_BYTES_PER_S};
    if (!p.count) return;
    for (int i = p.count - 2; i >= 0; i--)
        if (p.weight[i] <= p.weight[i + 1]) p.time_us[i] = fmin(p.time_us[i], p.time_us[i + 1]);
    rh_curve curve = {1, {{.fixed_us = p.time_us[0]}}};
    if (p.bytes[0] > 1024) {
        double latency_us = fmin(NOMINAL_LATENCY_US, p.time_us[0]);
        curve.pieces[0] = (rh_curve_piece){0, latency_us, (p.time_us[0] - latency_us) / p.bytes[0]};
    }
    for (int i = 0; i < p.count; i++) {
        double slope = i + 1 < p.count
                           ? (p.time_us[i + 1] - p.time_us[i]) / (p.bytes[i + 1] - p.bytes[i])
                       : p.bytes[i] > 1024 ? p.time_us[i] / p.bytes[i]
                                           : 1e6 / NOMINAL_BYTES_PER_S;
        double from = floor(p.bytes[i]) + 1;
        if (from > curve.pieces[curve.piece_count - 1].from_bytes)
            curve.pieces[curve.piece_count++] =
                (rh_curve_piece){from, p.time_us[i] - slope * p.bytes[i], slope};
    }
    rh_link_set_ping_pong(link, RH_HOST, &curve);
    link->receive_overhead = curve;
    rh_link_pin_curves(link);
}

static bool are_apart(const rh_trace *trace, int a, int b) {
    return strcmp(trace->ranks[a].host, trace->ranks[b].host) != 0;
}

/* A sample is a stretch in which a rank is in MPI: from when the last of the messages that it ends
 * was sent, or from its own beginning, to its end. So no wait for a late sender is in it. */
static void sample_messages(const rh_run *run, size_class *classes) {
    const rh_trace *trace = run->trace;
    double from_us = 0, bytes = 0, count = 0;
    bool leaves_node = false;
    for (const rh_run_event *e = run->events; e < run->events + run->event_count; e++) {
        if (!rh_is_message_end(e->kind)) continue;
        if (!rh_is_message_end(e[-1].kind) || e[-1].work_us > 0)
            from_us = fmax(count ? from_us : 0, trace->spans[e->span].start_us);
        const rh_trace_message *m = &trace->messages[e->subject];
        if (e->kind == RH_AWAIT_RECEIVE) {
            from_us = fmax(from_us, m->sent_us);
            bytes += m->bytes;
            count++;
            leaves_node |= are_apart(trace, m->from, m->to);
        }
        bool is_last = e + 1 == run->events + run->event_count || e->work_us > 0 ||
                       !rh_is_message_end(e[1].kind);
        if (!is_last || !count) continue;
        double end_us = trace->spans[e->span].end_us;
        for (const rh_run_event *b = e; rh_is_message_end(b->kind) && (b == e || b->work_us == 0);
             b--)
            end_us = fmax(end_us, trace->spans[b->span].end_us);
        add_sample(classes + (leaves_node ? CLASSES : 0), bytes / count,
                   fmax(0, end_us - from_us) / count);
        from_us = bytes = count = 0;
        leaves_node = false;
    }
}

/* A send needs a handshake if it waited for a receive that came late. The limit is the size below
 * which most did not. */
static void find_eager_limit(const rh_run *run, bool leaves_node, rh_link *link) {
    static const double LATE_US = 50;
    const rh_trace *trace = run->trace;
    struct {
        double least_bytes;
        int late, held;
    } sizes[2 * CLASSES] = {0};
    for (const rh_trace_message *m = trace->messages; m < trace->messages + trace->message_count;
         m++) {
        const rh_span *wait = &trace->spans[m->send.done];
        double posted_us = trace->spans[m->receive.posted].start_us;
        if (are_apart(trace, m->from, m->to) != leaves_node || posted_us < wait->start_us + LATE_US)
            continue;
        /* Other calls may have waited for something else. */
        const char *call = rh_span_region(trace, m->send.done)->name;
        if (strcmp(call, "MPI_Send") != 0 && strcmp(call, "MPI_Wait") != 0) continue;
        int size = (int)fmin(2 * CLASSES - 1, log2(m->bytes + 1));
        sizes[size].least_bytes =
            sizes[size].late++ ? fmin(sizes[size].least_bytes, m->bytes) : m->bytes;
        sizes[size].held += wait->end_us >= posted_us;
    }
    for (int size = 2 * CLASSES - 1; size >= 0 && 10 * sizes[size].held >= 9 * sizes[size].late;
         size--) {
        if (sizes[size].late < 3 || sizes[size].least_bytes <= 64) continue;
        link->eager_limit_bytes = sizes[size].least_bytes - 1;
        link->rendezvous = leaves_node ? RH_PUSHED : RH_COPIED;
    }
}

/* Least squares of the relative errors, with each size as often as it came. */
static rh_transfer_cost fit_copies(points p) {
    double sw = 0, sx = 0, sy = 0, sxx = 0, sxy = 0;
    for (int i = 0; i < p.count; i++) {
        double w = p.weight[i] / (p.time_us[i] * p.time_us[i]), x = p.bytes[i], y = p.time_us[i];
        sw += w, sx += w * x, sy += w * y, sxx += w * x * x, sxy += w * x * y;
    }
    if (!p.count) return (rh_transfer_cost){0};
    double spread = sw * sxx - sx * sx;
    double slope = p.count > 1 && spread > 0 ? (sw * sxy - sx * sy) / spread : 0;
    if (slope <= 0) slope = fmin(1e6 / NOMINAL_BYTES_PER_S, sy / fmax(sx, 1e-9));
    if (sy < slope * sx) slope = sxy / sxx;
    return (rh_transfer_cost){true, fmax(0, (sy - slope * sx) / sw), 1e6 / slope};
}

static void fit_gpu(const rh_run *run, size_class *classes, rh_machine *machine) {
    const rh_trace *trace = run->trace;
    rh_gpu *gpu = &machine->gpu;
    gpu->per_node = machine->ranks_per_node;
    gpu->launch_us = run->launch_us;
    gpu->graph_launch_us = run->graph_launch_us;
    gpu->host_sync_us = run->host_sync_us;
    gpu->copy_bandwidth_bytes_per_s = NOMINAL_BYTES_PER_S;
    for (rh_memory to = RH_HOST; to <= RH_DEVICE; to++) {
        memset(classes, 0, CLASSES * sizeof *classes);
        for (int i = 0; i < trace->device_op_count; i++)
            if (trace->device_ops[i].kind ==
                (to == RH_HOST ? RH_DEVICE_TO_HOST : RH_DEVICE_TO_DEVICE))
                add_sample(classes, trace->device_ops[i].bytes, run->device_ops[i].time_us);
        gpu->copy_to[to] = fit_copies(points_of(classes, 0.5));
        if (gpu->copy_to[to].given)
            gpu->copy_bandwidth_bytes_per_s = gpu->copy_to[to].bandwidth_bytes_per_s;
    }
    gpu->copies_at_bytes_per_s = gpu->copy_bandwidth_bytes_per_s;
}

/* So quick that no op's messages alone take longer than it did; its table adds the rest. */
static void fit_nccl(const rh_run *run, rh_machine *machine) {
    double most_bytes_per_s = 0;
    for (const rh_run_collective *c = run->collectives;
         c < run->collectives + run->collective_count; c++) {
        bool is_by_block =
            c->call == RH_ALLTOALL || c->call == RH_ALLGATHER || c->call == RH_REDUCE_SCATTER;
        double moved = c->bytes * (is_by_block ? run->trace->world_size - 1 : 2);
        if (c->is_nccl) most_bytes_per_s = fmax(most_bytes_per_s, 1e6 * moved / fmax(1, c->own_us));
    }
    if (most_bytes_per_s == 0) return;
    machine->nccl.intra_node.host = (rh_transfer_cost){true, NOMINAL_LATENCY_US, most_bytes_per_s};
    machine->nccl.network.host = machine->nccl.intra_node.host;
}

void rh_run_find_costs(const rh_run *run, rh_machine *machine, rh_calibration *calibration,
                       rh_arena *arena) {
    const rh_trace *trace = run->trace;
    *machine = rh_machine_blank();
    snprintf(machine->name, sizeof machine->name, "the profiled machine");
    snprintf(machine->source, sizeof machine->source, "the profiled machine");
    machine->nodes = 0;
    while (machine->ranks_per_node < run->ranks && !are_apart(trace, 0, machine->ranks_per_node))
        machine->ranks_per_node++;
    if (machine->ranks_per_node == run->ranks) machine->ranks_per_node = trace->world_size;
    size_class *classes = RH_NEW(arena, size_class, 2 * CLASSES);
    if (!classes) return;
    /* Where ranks shared cores, most messages waited for one. */
    double quantile = run->shares_cores ? 0.05 : 0.5;
    sample_messages(run, classes);
    points within = points_of(classes, quantile);
    points between = points_of(classes + CLASSES, quantile);
    fit_link(within.count ? within : between, &machine->intra_node);
    fit_link(between.count ? between : within, &machine->network);
    find_eager_limit(run, false, &machine->intra_node);
    find_eager_limit(run, true, &machine->network);
    if (trace->device_op_count) fit_gpu(run, classes, machine);
    fit_nccl(run, machine);
    rh_calibration_note(calibration,
                        "about: what the calls in a profile took, without their waiting. "
                        "It holds for this program's sizes; calibrate for any others.");
    if (!between.count)
        rh_calibration_note(calibration,
                            "network: no message of the profile left its node, so this "
                            "repeats intra_node.");
    if (!between.count && !within.count)
        rh_calibration_note(calibration, "intra_node: round figures, since the profile has no "
                                         "messages of MPI's.");
}
