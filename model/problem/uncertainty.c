/* Works out the spreads of a problem's figures, and moves the figures by them. */
#include "model/problem/uncertainty.h"

#include "base/random.h"
#include "model/graph/findings.h"
#include "model/problem/demand.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of a link that was calibrated, of one whose curves come from other benchmarks, which show neither
 * its protocol nor its cost to the hosts, and of one that is only a latency and a bandwidth. */
static const double CALIBRATED_SPREAD = 0.02, IMPORTED_SPREAD = 0.1, TYPED_SPREAD = 0.2;

/* What each doubling adds: of the largest message that was measured, and of the nodes. */
static const double SPREAD_BY_SIZE = 0.02, SPREAD_BY_NODES = 0.03;

/* A machine drifts between one launch and the next by about this many times its noise. */
static const double DRIFT = 1.5;

/* What the model leaves out mostly takes time. */
static const double MODEL_BELOW = 0.04, MODEL_ABOVE = 0.07, MODEL_ON_GPU = 0.08;

/* No library beats its best algorithm by much, however little is known of its choice. */
static const double MOST_SPREAD_BELOW = 0.35;

static uint64_t add_number(uint64_t hash, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return rh_hash(hash, bits);
}

/* By its file, so that no key is forgotten. The name and idle nodes change no time. */
static uint64_t add_costs(uint64_t hash, const rh_machine *machine) {
    rh_machine costs = *machine;
    rh_writer writer = {0};
    costs.name[0] = '\0';
    costs.nodes = 0;
    rh_machine_write(&costs, NULL, &writer, NULL);
    hash = rh_hash_string(hash, rh_text_string(&writer.text));
    rh_text_free(&writer.text);
    return hash;
}

uint64_t rh_figures_digest(const rh_graph *graph, const rh_machine *machine) {
    uint64_t hash = rh_hash(rh_graph_fingerprint(graph), (uint64_t)machine->ranks_per_node);
    for (const rh_op *op = graph->ops; op < graph->ops + graph->declared_count; op++)
        for (int rank = 0; rank < graph->ranks; rank++) {
            if (!rh_op_runs_on_rank(op, rank)) continue;
            hash = add_number(hash, rh_on_rank(op->time_us, rank));
            hash = add_number(add_number(hash, op->share), op->host_us);
            if (rh_op_has_key(op, RH_KEY_BYTES))
                hash = add_number(hash, rh_on_rank(op->bytes, rank));
        }
    for (int i = 0; i < graph->channel_count; i++)
        for (int m = 0; m < graph->channels[i].message_count; m++)
            hash = add_number(hash, graph->channels[i].messages[m].bytes);
    return add_costs(hash, machine) | 1;
}

static int measured_nodes(const rh_calibration *calibration) {
    int nodes = 1;
    for (int i = 1; i < calibration->binding_count; i++)
        nodes +=
            strcmp(calibration->rank_bindings[i].host, calibration->rank_bindings[i - 1].host) != 0;
    return nodes > 2 ? nodes : 2;
}

static double link_spread(const rh_problem *problem, const rh_calibration *calibration,
                          const rh_link_demand *demand, rh_memory memory) {
    const rh_link *link = demand->link;
    const char *whose = memory == RH_DEVICE && link->device.given ? "device_" : "";
    char name[64];
    snprintf(name, sizeof name, "%s.%sone_way", demand->key, whose);
    const rh_series *series = rh_calibration_series(calibration, name);
    double spread = link->one_way[RH_HOST].piece_count ? IMPORTED_SPREAD : TYPED_SPREAD;
    if (series && calibration->setup.facts[RH_SETUP_MPI][0]) spread = CALIBRATED_SPREAD;
    if (memory == RH_DEVICE && !link->device.given) spread = 2 * TYPED_SPREAD;
    if (series && isfinite(series->median_error))
        spread = hypot(spread, 1.5 * series->median_error);
    double measured_bytes = rh_measured_bytes(calibration, demand, memory);
    if (measured_bytes > 0 && demand->from[memory].bytes > measured_bytes)
        spread += SPREAD_BY_SIZE * log2(demand->from[memory].bytes / measured_bytes);
    const rh_machine *machine = problem->machine;
    double nodes = rh_machine_nodes_used(machine, problem->graph->ranks);
    if (link == &machine->network || link == &machine->nccl.network)
        spread += SPREAD_BY_NODES * fmax(0, log2(nodes / measured_nodes(calibration)));
    return spread;
}

rh_uncertainty rh_uncertainty_of(const rh_problem *problem, const rh_calibration *calibration) {
    const rh_machine *machine = problem->machine;
    const rh_refit_record *refit = &calibration->refit;
    if (refit->error > 0 && refit->figures == rh_figures_digest(problem->graph, machine))
        return (rh_uncertainty){DRIFT * machine->noise, 0, true, refit->error, refit->error};
    rh_demand demand = rh_demand_of(problem, calibration);
    rh_uncertainty u = {.model_below = MODEL_BELOW, .model_above = MODEL_ABOVE};
    for (int i = 0; i < RH_COUNT(demand.links); i++)
        for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++)
            if (demand.links[i].from[memory].op != RH_NONE)
                u.links =
                    fmax(u.links, link_spread(problem, calibration, &demand.links[i], memory));
    u.links = hypot(u.links, DRIFT * machine->noise);
    if (!demand.uses_streams) return u;
    u.gpu_calls = calibration->setup.facts[RH_SETUP_DEVICE][0] ? IMPORTED_SPREAD : 2 * TYPED_SPREAD;
    u.model_above = hypot(MODEL_ABOVE, MODEL_ON_GPU);
    return u;
}

static double spread_of(const rh_op *op, const rh_machine *machine, const rh_uncertainty *u,
                        rh_error_source source) {
    if (source == RH_FROM_WORK)
        return rh_op_has_body(op) ? fmax(DRIFT * rh_op_noise(op, machine), machine->noise) : 0;
    if (source == RH_FROM_GPU_CALLS) return rh_op_is_on_stream(op) ? u->gpu_calls : 0;
    if (!rh_op_sends(op)) return 0;
    return rh_op_has_call(op) && !u->is_refitted ? hypot(op->cost_spread, DRIFT * machine->noise)
                                                 : u->links;
}

double rh_largest_spread(const rh_problem *problem, const rh_uncertainty *uncertainty,
                         rh_error_source source) {
    double largest = 0;
    for (int op = 0; op < problem->graph->op_count; op++)
        largest = fmax(largest,
                       spread_of(&problem->graph->ops[op], problem->machine, uncertainty, source));
    return largest;
}

rh_per_rank rh_scaled_times(rh_per_rank times_us, int ranks, double factor, rh_arena *arena) {
    double *each = times_us.each ? RH_NEW(arena, double, ranks) : NULL;
    for (int rank = 0; each && rank < ranks; rank++)
        each[rank] = fmin(RH_MAX_TIME_US, times_us.each[rank] * factor);
    return (rh_per_rank){fmin(RH_MAX_TIME_US, times_us.all * factor), each};
}

void rh_op_scale_call(rh_op *op, double factor) {
    op->round_cost.fixed_us *= factor;
    op->round_cost.us_per_byte *= factor;
    op->call_us *= factor;
    op->call_factor *= factor;
    op->message_stretch = (1 + op->message_stretch) * factor - 1;
}

static void vary_gpu_calls(rh_machine *machine, double factor) {
    rh_gpu *gpu = &machine->gpu;
    double *costs[] = {&gpu->launch_us,
                       &gpu->event_record_us,
                       &gpu->stream_wait_us,
                       &gpu->host_sync_us,
                       &gpu->graph_launch_us,
                       &gpu->copy_to[RH_HOST].latency_us,
                       &gpu->copy_to[RH_DEVICE].latency_us,
                       &machine->nccl.launch_us};
    for (int i = 0; i < RH_COUNT(costs); i++)
        if (*costs[i] > 0) *costs[i] *= factor;
}

rh_problem rh_problem_varied(rh_problem problem, const rh_uncertainty *uncertainty,
                             rh_error_source source, double spreads, rh_arena *arena) {
    if (source == RH_FROM_GPU_CALLS) {
        rh_machine *machine = rh_arena_copy(arena, problem.machine, 1, sizeof *machine);
        if (machine) vary_gpu_calls(machine, exp(spreads * uncertainty->gpu_calls));
        problem.machine = machine;
        return problem;
    }
    rh_graph *graph = rh_arena_copy(arena, problem.graph, 1, sizeof *graph);
    if (!graph) return problem;
    graph->ops = rh_arena_copy(arena, graph->ops, (size_t)graph->op_count, sizeof *graph->ops);
    for (rh_op *op = graph->ops; op && op < graph->ops + graph->op_count; op++) {
        double spread = spread_of(op, problem.machine, uncertainty, source);
        if (spread == 0) continue;
        double factor = exp(spreads * (spreads < 0 ? fmin(spread, MOST_SPREAD_BELOW) : spread));
        if (source == RH_FROM_WORK)
            op->time_us = rh_scaled_times(op->time_us, graph->ranks, factor, arena);
        else
            rh_op_scale_call(op, factor);
    }
    problem.graph = graph;
    return problem;
}
