/* Lists the uncertain figures of a problem, and how far each may be off. */
#include "calibrate/refit/figures.h"

#include "model/problem/demand.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The spreads of figures that were measured here, and of those that were typed or published. */
static const double MEASURED = 0.1, TYPED = 0.4;

/* A CUDA call's cost is known well enough that a larger move would only hide another error. */
static const double MOST_CALL_FACTOR = 2.5, MOST_FACTOR = 30;

/* What a cost that the machine leaves out may well be. */
static const double TYPICAL_CALL_US = 1, TYPICAL_DEVICE_MESSAGE_US = 3, TYPICAL_SLOWDOWN = 0.03;

static const double LEAST_SHARE = 0.02;
static const double SWITCH_MOVE = 2, ALWAYS_EAGER_BYTES = 4096;

typedef struct {
    const rh_problem *problem;
    rh_demand demand;
    bool is_calibrated;
    int most;
    rh_uncertain_figures *figures;
} lister;

static rh_uncertain_figure *add(const lister *l, rh_figure_kind kind, int op, double spread,
                                const char *part, const char *key) {
    if (l->figures->count == l->most) return NULL;
    rh_uncertain_figure *figure = &l->figures->items[l->figures->count++];
    double reach = log(MOST_FACTOR) / spread;
    *figure = (rh_uncertain_figure){kind, .op = op, spread, .least = -reach, reach};
    snprintf(figure->key, sizeof figure->key, "%s%s%s", part, *part ? "." : "", key);
    return figure;
}

/* `typical` is 0 for one that stays out if the machine lacks it. */
static void add_number(const lister *l, const char *part, const char *key, const double *number,
                       double typical, double most_factor) {
    if (*number < 0 || (*number == 0 && typical == 0)) return;
    double spread = l->is_calibrated ? MEASURED : TYPED;
    rh_uncertain_figure *figure = add(l, RH_MACHINE_NUMBER, RH_NONE, spread, part, key);
    if (!figure) return;
    figure->offset = (size_t)((const char *)number - (const char *)l->problem->machine);
    figure->most = log(most_factor) / spread;
    figure->least = -figure->most;
    if (*number > 0) return;
    figure->typical = typical;
    figure->least = 0;
    figure->most = most_factor;
}

static void add_slowdown(const lister *l, const char *part, const char *key, const double *number) {
    double room = RH_MAX_SLOWDOWN / (*number > 0 ? *number : TYPICAL_SLOWDOWN);
    if (room > 1) add_number(l, part, key, number, TYPICAL_SLOWDOWN, room);
}

static void add_switch(const lister *l, const rh_link_demand *demand, rh_figure_kind kind,
                       const char *key, double bytes) {
    rh_uncertain_figure *figure = add(l, kind, RH_NONE, 1, demand->key, key);
    if (!figure) return;
    figure->offset = (size_t)((const char *)demand->link - (const char *)l->problem->machine);
    figure->least = 0;
    figure->most = SWITCH_MOVE;
    figure->bytes = bytes;
}

/* Only a calibration finds the protocol. In any other machine it was typed or assumed. */
static void add_protocol(const lister *l, const rh_link_demand *demand) {
    const rh_link *link = demand->link;
    double bytes = fmax(demand->from[RH_HOST].bytes, demand->from[RH_DEVICE].bytes);
    if (l->is_calibrated || bytes <= ALWAYS_EAGER_BYTES) return;
    bool is_eager = bytes <= link->eager_limit_bytes;
    add_switch(l, demand, RH_HANDSHAKES, "eager_limit_bytes",
               is_eager ? ALWAYS_EAGER_BYTES : bytes);
    if (link->buffered_bytes < 0)
        add_switch(l, demand, RH_WAITING_SENDS, "buffered_bytes", ALWAYS_EAGER_BYTES);
    if (demand->from[RH_DEVICE].op != RH_NONE && link->rendezvous != RH_OFFERED)
        add_switch(l, demand, RH_OFFERED_BUFFERS, "rendezvous", ALWAYS_EAGER_BYTES);
    add_switch(l, demand, RH_ASYNC_PROGRESS, "progress", 0);
}

static void add_link(const lister *l, const rh_link_demand *demand) {
    const rh_machine *machine = l->problem->machine;
    const rh_link *link = demand->link;
    const char *part = demand->key;
    bool uses_device = demand->from[RH_DEVICE].op != RH_NONE;
    bool is_routed = machine->topology.kind == RH_PLATFORM_FILE && link == &machine->network;
    if (!rh_demands_link(demand) || !link->host.given) return;
    if (uses_device && link->device.given) {
        add_number(l, part, "device.latency_us", &link->device.latency_us,
                   TYPICAL_DEVICE_MESSAGE_US, MOST_FACTOR);
        add_number(l, part, "device.bandwidth_bytes_per_s", &link->device.bandwidth_bytes_per_s, 0,
                   MOST_FACTOR);
    }
    if (!is_routed && (demand->from[RH_HOST].op != RH_NONE || !link->device.given)) {
        add_number(l, part, "latency_us", &link->host.latency_us, TYPICAL_CALL_US, MOST_FACTOR);
        add_number(l, part, "bandwidth_bytes_per_s", &link->host.bandwidth_bytes_per_s, 0,
                   MOST_FACTOR);
    }
    if (link != &machine->network && link != &machine->intra_node) return;
    add_protocol(l, demand);
    if (uses_device && l->demand.mpi_reads_device) {
        add_number(l, part, "device_send_us", &link->device_send_us, TYPICAL_DEVICE_MESSAGE_US,
                   MOST_FACTOR);
        add_number(l, part, "device_receive_us", &link->device_receive_us,
                   TYPICAL_DEVICE_MESSAGE_US, MOST_FACTOR);
    }
    if (!link->send_overhead.piece_count && !link->receive_overhead.piece_count) return;
    rh_uncertain_figure *overheads =
        add(l, RH_LINK_OVERHEADS, RH_NONE, 2 * MEASURED, part, "overheads");
    if (overheads) overheads->offset = (size_t)((const char *)link - (const char *)machine);
    if (!rh_link_slows_hosts(link)) return;
    add_slowdown(l, part, "send_slowdown", &link->send_slowdown);
    add_slowdown(l, part, "receive_slowdown", &link->receive_slowdown);
}

static void add_gpu(const lister *l) {
    const rh_machine *machine = l->problem->machine;
    const rh_gpu *gpu = &machine->gpu;
    const struct {
        const char *part, *key;
        const double *number;
        bool is_used;
    } calls[] = {{"gpu", "launch_us", &gpu->launch_us, l->demand.launches},
                 {"gpu", "host_sync_us", &gpu->host_sync_us, true},
                 {"gpu", "event_record_us", &gpu->event_record_us, true},
                 {"gpu", "stream_wait_us", &gpu->stream_wait_us, true},
                 {"gpu", "graph_launch_us", &gpu->graph_launch_us, l->demand.captures},
                 {"gpu", "copy_to_host.latency_us", &gpu->copy_to[RH_HOST].latency_us,
                  gpu->copy_to[RH_HOST].given && l->demand.copy_to[RH_HOST].bytes > 0},
                 {"gpu", "copy_to_device.latency_us", &gpu->copy_to[RH_DEVICE].latency_us,
                  gpu->copy_to[RH_DEVICE].given && l->demand.copy_to[RH_DEVICE].bytes > 0},
                 {"nccl", "launch_us", &machine->nccl.launch_us, l->demand.has_nccl},
                 {"nccl", "kernel_us", &machine->nccl.kernel_us, l->demand.has_nccl}};
    for (int i = 0; l->demand.uses_streams && i < RH_COUNT(calls); i++)
        if (calls[i].is_used)
            add_number(l, calls[i].part, calls[i].key, calls[i].number, TYPICAL_CALL_US,
                       MOST_CALL_FACTOR);
    if (l->demand.copy_to[RH_HOST].bytes + l->demand.copy_to[RH_DEVICE].bytes > 0)
        add_number(l, "gpu", "copy_bandwidth_bytes_per_s", &gpu->copy_bandwidth_bytes_per_s, 0,
                   MOST_FACTOR);
}

bool rh_share_a_table(const rh_machine *machine, const rh_op *a, const rh_op *b) {
    const rh_collective_costs *costs = &machine->collectives;
    return rh_op_has_call(a) && rh_op_has_call(b) && a->call == b->call &&
           rh_collective_known_form(costs, a->call, rh_machine_call_form(machine, a)) ==
               rh_collective_known_form(costs, b->call, rh_machine_call_form(machine, b));
}

static void add_calls(const lister *l) {
    const rh_graph *graph = l->problem->graph;
    const rh_machine *machine = l->problem->machine;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (!rh_op_has_call(op) || !op->channel->message_count) continue;
        const rh_op *first = graph->ops;
        while (!rh_share_a_table(machine, first, op)) first++;
        if (first != op) continue;
        char part[48];
        snprintf(part, sizeof part, "collectives.%s", rh_call_name(op->call));
        rh_call_form form = rh_collective_known_form(&machine->collectives, op->call,
                                                     rh_machine_call_form(machine, op));
        add(l, RH_CALL_COSTS, (int)(op - graph->ops), fmax(MEASURED, op->cost_spread), part,
            rh_call_form_name(form));
    }
}

double rh_longest_us(const rh_op *op, int ranks) {
    double longest_us = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (rh_op_runs_on_rank(op, rank))
            longest_us = fmax(longest_us, rh_on_rank(op->time_us, rank));
    return longest_us;
}

/* A typed kernel that says nothing of its launch or its share may be a library's call that costs
 * the host many launches, and may leave room for others. */
static void add_op(const lister *l, int index, double time_us) {
    const rh_graph *graph = l->problem->graph;
    const rh_op *op = &graph->ops[index];
    bool is_measured = graph->origin.name || op->noise >= 0;
    if (time_us > 0) add(l, RH_OP_TIME, index, is_measured ? MEASURED : TYPED, "", "time_us");
    if (!rh_op_is_kernel(op)) return;
    if (op->host_us != 0)
        add(l, RH_OP_LAUNCH, index, is_measured ? MEASURED : 2 * TYPED, "", "host_us");
    rh_uncertain_figure *share =
        time_us > 0 ? add(l, RH_OP_SHARE, index, is_measured ? MEASURED : 2 * TYPED, "", "share")
                    : NULL;
    if (!share) return;
    share->least = fmin(0, log(LEAST_SHARE / op->share) / share->spread);
    share->most = log(1 / op->share) / share->spread;
}

static void add_ops(const lister *l) {
    const rh_graph *graph = l->problem->graph;
    double below_us = INFINITY;
    for (int last = RH_NONE; l->figures->count < l->most;) {
        int longest = RH_NONE;
        double longest_us = -1;
        for (int op = 0; op < graph->op_count; op++) {
            if (!rh_op_has_body(&graph->ops[op])) continue;
            double us = rh_longest_us(&graph->ops[op], graph->ranks);
            if (us <= longest_us || us > below_us || (us == below_us && op <= last)) continue;
            longest = op;
            longest_us = us;
        }
        if (longest == RH_NONE) return;
        add_op(l, longest, longest_us);
        last = longest;
        below_us = longest_us;
    }
}

void rh_list_uncertain(const rh_problem *problem, const rh_calibration *calibration, int most,
                       rh_uncertain_figures *figures) {
    const rh_graph *graph = problem->graph;
    lister l = {problem, rh_demand_of(problem, calibration),
                calibration->setup.facts[RH_SETUP_MPI][0] != '\0', most, figures};
    int counts[2] = {0};
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        counts[rh_op_is_kernel(op)] += rh_op_has_body(op) && rh_longest_us(op, graph->ranks) > 0;
    figures->count = 0;
    if (counts[0] > 1) add(&l, RH_ALL_HOST_WORK, RH_NONE, 2 * MEASURED, "", "time_us");
    if (counts[1] > 1) add(&l, RH_ALL_KERNELS, RH_NONE, 2 * MEASURED, "", "time_us");
    for (int i = 0; i < RH_COUNT(l.demand.links); i++) add_link(&l, &l.demand.links[i]);
    add_calls(&l);
    add_gpu(&l);
    add_ops(&l);
}
