/* Bounds a step by its longest chain and its busiest resource, and a prefix by what must follow.
 *
 * Where all ranks have the same ops and drain, no step is shorter than the first can be. Otherwise
 * steps overlap: each adds its work to the resources, but a chain may be paid only once. */
#include "search/space/tasks.h"
#include "simulate/collectives/traffic.h"

#include <string.h>

/* Beyond this much work for all selections, only the ops outside every choice are counted. */
static const double MOST_WORK = 3e7;

typedef struct {
    const rh_graph *graph;
    const rh_machine *machine;
    rh_prefix prefix; /* empty; it holds the choices */
    rh_selection *selection;
    rh_estimator *estimator;
    int steps;
    bool tries_cuda_graphs;
    double *finish;            /* by op */
    double *step_ends;         /* by op set */
    double *load;              /* by kind of resource, then rank or node */
    const int *most_parts;     /* by op, if only the work counts; otherwise NULL */
    const rh_graph *described; /* with that: the graph that has the collectives */
    rh_least_call_cost *calls; /* by op, for one that may go by any algorithm */
} bounder;

enum {
    SLOTS,
    MEMORY,
    COPIES_TO_HOST,
    COPIES_TO_DEVICE,
    SENDER,
    SUSTAINED,
    NODE_IN,
    NODE_OUT,
    RESOURCE_KINDS
};

static void add_load(bounder *b, int kind, int index, double work) {
    b->load[kind * b->graph->ranks + index] += work;
}

/* Without MPS a rank has the GPU to itself while any of its kernels runs. */
static void add_gpu_work(bounder *b, int rank) {
    const rh_machine *machine = b->machine;
    int gpu = rh_machine_gpu(machine, rank);
    double slots = 0;
    double memory = 0;
    double longest = 0;
    RH_EACH (index, b->graph->in_file_order) {
        const rh_op *op = &b->graph->ops[*index];
        if (!b->selection->active[*index] || !rh_op_is_on_stream(op)) continue;
        if (!rh_op_runs_on_rank(op, rank) || rh_op_is_nccl(op)) continue;
        double alone = rh_to_ticks(rh_machine_stream_us(machine, op, rank));
        if (rh_op_is_copy(op)) {
            bool has_own_engine = op->memory == RH_DEVICE && machine->gpu.copies_overlap;
            add_load(b, has_own_engine ? COPIES_TO_DEVICE : COPIES_TO_HOST, gpu, alone);
            continue;
        }
        slots += rh_cost_slots(op, rank);
        memory += alone * op->bandwidth_share;
        if (!b->most_parts) longest = fmax(longest, alone);
    }
    add_load(b, SLOTS, gpu, machine->gpu.mps ? slots : fmax(longest, fmax(slots, memory)));
    add_load(b, MEMORY, gpu, memory);
}

/* Work on one resource, none of which can start before `head`. */
typedef struct {
    double work, head;
} late_work;

static void add_late_work(late_work *sum, double work, double start) {
    if (work == 0) return;
    sum->head = sum->work > 0 ? fmin(sum->head, start) : start;
    sum->work += work;
}

/* Returns the longest of the rank's host work, its kernels' work, its work a stream and its longest
 * chain. All that it captures may be one launch. */
static double bound_rank(bounder *b, int rank, bool captures) {
    const rh_machine *machine = b->machine;
    late_work computing = {0}, kernels = {0};
    double host = 0, graph_launch = 0, streams = 0, longest = 0;
    RH_EACH (index, b->graph->in_dependence_order) {
        const rh_op *op = &b->graph->ops[*index];
        b->finish[*index] = 0;
        if (!b->selection->active[*index] || !rh_op_runs_on_rank(op, rank)) continue;
        double on_host = rh_to_ticks(rh_machine_host_us(machine, op, rank));
        double on_stream = rh_to_ticks(rh_machine_stream_us(machine, op, rank));
        if (captures && rh_op_is_capturable(op))
            on_host = graph_launch = rh_to_ticks(rh_machine_graph_launch_us(machine));
        else
            host += on_host;
        double start = rh_op_is_on_stream(op) ? on_host : 0;
        RH_EACH (need, op->needs) start = fmax(start, b->finish[*need]);
        b->finish[*index] = start + (rh_op_is_on_stream(op) ? on_stream : on_host);
        longest = fmax(longest, b->graph->runs_ahead ? fmax(on_stream, b->finish[*index] / b->steps)
                                                     : b->finish[*index]);
        streams += on_stream;
        start = fmax(start, b->estimator->costs[*index].top_level);
        add_late_work(&computing, rh_op_is_host_work(op) ? on_host : 0, start);
        add_late_work(&kernels, rh_cost_slots(op, rank), start);
    }
    if (b->most_parts) longest = computing.head = kernels.head = 0;
    longest = fmax(longest, computing.work + computing.head / b->steps);
    longest = fmax(longest, kernels.work + kernels.head / b->steps);
    return fmax(fmax(host + graph_launch, streams / b->prefix.streams), longest);
}

static double bound_ranks(bounder *b, bool captures) {
    double bound = 0;
    for (int rank = 0; rank < b->graph->ranks; rank++)
        bound = fmax(bound, bound_rank(b, rank, captures));
    return bound;
}

/* When an op of a step that does not drain can start, by the step before. */
static rh_ticks release_by_previous(const bounder *b, int index) {
    const rh_op *op = &b->graph->ops[index];
    rh_ticks release = b->finish[index];
    RH_EACH (need, op->needs_previous)
        if (rh_runs_wherever(b->graph, *need, index)) release = rh_later(release, b->finish[*need]);
    return release;
}

/* The longest chain through all steps, for each of them. */
static rh_ticks bound_by_unrolling(bounder *b) {
    rh_estimator *e = b->estimator;
    const rh_graph *graph = b->graph;
    rh_ticks end = 0;
    rh_estimator_begin(e, b->selection);
    memset(b->finish, 0, (size_t)graph->op_count * sizeof *b->finish);
    memset(b->step_ends, 0, (size_t)graph->op_sets.count * sizeof *b->step_ends);
    for (int step = 0; step < b->steps; step++) {
        RH_EACH (op, e->order) {
            rh_cost *cost = &e->costs[*op];
            cost->finish = rh_later(rh_estimator_release(e, *op), release_by_previous(b, *op)) +
                           rh_cost_duration(e->costs, graph, *op);
            end = rh_later(end, cost->finish);
            if (graph->runs_ahead && rh_op_is_on_stream(&graph->ops[*op])) continue;
            RH_EACH (set, cost->sets) b->step_ends[*set] = fmax(b->step_ends[*set], cost->finish);
        }
        RH_EACH (op, e->order) b->finish[*op] = e->costs[*op].finish;
        for (int set = 0; set < graph->op_sets.count; set++)
            e->clocks[set].host = b->step_ends[set];
    }
    return end / b->steps;
}

static double wire_us(const rh_machine *machine, const rh_op *op, const rh_message *message) {
    return rh_machine_message_cost(machine, op, message).wire_us;
}

/* A calibrated link may send parts sooner than the whole. */
static double least_in_parts_us(const bounder *b, const rh_op *op, rh_message message,
                                double (*time_us)(const rh_machine *, const rh_op *,
                                                  const rh_message *)) {
    double bytes = message.bytes, least_us = INFINITY;
    int most = b->most_parts ? b->most_parts[op - b->graph->ops] : 1;
    for (int parts = most; parts > 0; parts -= 1 + parts / 16) {
        if (most > 1) message.bytes = floor(bytes / parts);
        least_us = fmin(least_us, parts * time_us(b->machine, op, &message));
    }
    return least_us;
}

/* Each small message may pass in a burst, but a link saves up for those only while it is idle. So
 * over a whole step, a sender gains no more than one burst. */
static void add_messages(bounder *b, const rh_op *op) {
    static const double BEFORE_ROUNDING = 0.999;
    bool has_bursts = b->machine->network.burst_bytes > 0 && op->via == RH_VIA_MPI;
    double sending_us = 0, sustained_us = 0, ranks_to_fill = 1;
    for (int m = 0; m < op->channel->message_count; m++) {
        const rh_message *message = &op->channel->messages[m];
        if (!rh_machine_costs_as_previous(b->machine, op->channel, m)) {
            sending_us = least_in_parts_us(b, op, *message, rh_machine_least_sending_us);
            if (has_bursts) sustained_us = least_in_parts_us(b, op, *message, wire_us);
            ranks_to_fill = rh_machine_message_cost(b->machine, op, message).ranks_to_fill;
        }
        add_load(b, SENDER, message->from, rh_to_ticks(sending_us));
        if (rh_machine_link(b->machine, message) != &b->machine->network) continue;
        add_load(b, SUSTAINED, message->from,
                 rh_to_ticks(BEFORE_ROUNDING * sustained_us / ranks_to_fill));
        double work = rh_to_ticks(sending_us / ranks_to_fill);
        add_load(b, NODE_OUT, rh_machine_node(b->machine, message->from), work);
        add_load(b, NODE_IN, rh_machine_node(b->machine, message->to), work);
    }
}

/* Returns the time of its messages' latency, which only a lone step cannot hide. A burst belongs
 * to a sender, so on such a link only a node of one rank is loaded. */
static rh_ticks add_call_traffic(bounder *b, int index) {
    const rh_machine *machine = b->machine;
    const rh_op *op = &b->described->ops[index];
    bool has_bursts = machine->network.burst_bytes > 0, crosses = false;
    bool loads = !has_bursts || (machine->ranks_per_node == 1 && op->via == RH_VIA_MPI);
    double ticks_per_byte = loads ? b->calls[index].us_per_byte * RH_TICKS_PER_US : 0;
    for (int rank = 0; rank < b->graph->ranks; rank++) {
        rh_node_traffic least = rh_least_node_traffic(machine, op, rank);
        int node = rh_machine_node(machine, rank);
        add_load(b, has_bursts ? SUSTAINED : NODE_OUT, node, ticks_per_byte * least.out_bytes);
        if (!has_bursts) add_load(b, NODE_IN, node, ticks_per_byte * least.in_bytes);
        crosses |= least.in_bytes > 0;
    }
    return crosses && b->steps == 1 ? rh_to_ticks(b->calls[index].latency_us) : 0;
}

static bool goes_by_any_algorithm(const bounder *b, int op) {
    return b->described && op < b->described->declared_count && !b->most_parts[op] &&
           rh_op_has_call(&b->described->ops[op]);
}

static void price_calls(bounder *b) {
    const rh_op *priced = NULL;
    for (int index = 0; index < b->described->declared_count; index++) {
        const rh_op *op = &b->described->ops[index];
        if (!goes_by_any_algorithm(b, index)) continue;
        bool is_alike =
            priced && priced->call == op->call && !priced->fuse == !op->fuse &&
            priced->call_factor == op->call_factor &&
            rh_machine_call_form(b->machine, priced) == rh_machine_call_form(b->machine, op);
        b->calls[index] =
            is_alike ? b->calls[priced - b->described->ops] : rh_least_call_cost_of(b->machine, op);
        priced = op;
    }
}

static double bound_selection(bounder *b) {
    const rh_graph *graph = b->graph;
    memset(b->load, 0, (size_t)graph->ranks * RESOURCE_KINDS * sizeof *b->load);
    double bound = bound_ranks(b, false);
    if (b->tries_cuda_graphs) bound = fmin(bound, bound_ranks(b, true));
    if (rh_graph_first_gpu_user(graph) != RH_NONE)
        for (int rank = 0; rank < graph->ranks; rank++) add_gpu_work(b, rank);
    for (int op = 0; op < graph->op_count; op++)
        if (b->selection->active[op] && graph->ops[op].channel &&
            !rh_op_only_receives(&graph->ops[op]))
            add_messages(b, &graph->ops[op]);
    for (int op = 0; op < graph->op_count; op++)
        if (b->selection->active[op] && goes_by_any_algorithm(b, op))
            bound = fmax(bound, add_call_traffic(b, op));
    for (int rank = 0; b->machine->network.burst_bytes > 0 && rank < graph->ranks; rank++)
        add_load(b, SUSTAINED, rank, -rh_to_ticks(rh_link_burst_us(&b->machine->network)));
    for (int i = 0; i < graph->ranks * RESOURCE_KINDS; i++) bound = fmax(bound, b->load[i]);
    return bound;
}

static bool has_few_selections(const rh_graph *graph, int unrolled_steps) {
    double work = 0;
    double selections = 1;
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        work += (graph->ranks + unrolled_steps - 1) * (1.0 + op->needs.count) +
                (op->channel ? op->channel->message_count : 0);
        if (!rh_op_picks_one(op)) continue;
        int alternatives = 0;
        for (int member = index + 1; member < op->end; member = graph->ops[member].end)
            alternatives++;
        selections *= alternatives;
    }
    return selections == 1 || work * selections <= MOST_WORK;
}

static rh_ticks bound_work_left(const rh_set_clocks *clocks, int stream_count) {
    rh_ticks streams = clocks->left.streams;
    for (int stream = 0; stream < stream_count; stream++)
        streams += rh_later(clocks->host, clocks->streams[stream]);
    return rh_later(clocks->host + rh_later(clocks->left.host, clocks->left.slots),
                    streams / stream_count);
}

rh_ticks rh_prefix_bound(const rh_prefix *prefix, rh_estimator *e) {
    rh_estimator_begin(e, &prefix->ordering.selection);
    rh_ticks bound = 0;
    for (int place = 0; place < prefix->schedule->length; place++) {
        rh_entry entry = prefix->schedule->order[place];
        bound = rh_later(bound, rh_estimator_add(e, entry) + e->costs[entry.op].bottom_level);
    }
    RH_EACH (op, e->order) {
        if (prefix->ordering.position[*op] != RH_NONE) continue;
        const rh_cost *cost = &e->costs[*op];
        rh_ticks issue = INFINITY;
        RH_EACH (set, cost->sets) {
            rh_set_clocks *clocks = &e->clocks[*set];
            issue = rh_earlier(issue, clocks->host);
            clocks->left.host += cost->host;
            clocks->left.streams += cost->stream;
            clocks->left.slots += cost->slots;
        }
        bound = rh_later(bound, issue + cost->host + cost->stream + cost->bottom_level);
    }
    for (int set = 0; set < prefix->graph->op_sets.count; set++)
        bound = rh_later(bound, bound_work_left(&e->clocks[set], prefix->streams));
    return bound / e->overlapping_steps;
}

/* Tasks are those of one GPU. */
static rh_ticks bound_tasks(const bounder *b, rh_arena *arena) {
    if (b->graph->op_sets.count > 1) return 0;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    const rh_tasks *tasks =
        rh_tasks_create(b->selection, b->estimator->costs, b->prefix.streams, &scratch);
    arena->failed |= !tasks;
    return tasks ? tasks->bound / b->estimator->overlapping_steps : 0;
}

static double find_bound_us(const rh_problem *problem, const rh_graph *described,
                            const int *most_parts, rh_arena *arena) {
    const rh_graph *graph = problem->graph;
    bounder b = {graph,
                 problem->machine,
                 .selection = &b.prefix.ordering.selection,
                 .estimator = rh_estimator_create(problem, RH_LEAST, arena),
                 .steps = problem->options.steps,
                 .tries_cuda_graphs = rh_tries_cuda_graphs(problem),
                 .finish = RH_NEW(arena, double, graph->op_count),
                 .step_ends = RH_NEW(arena, double, graph->op_sets.count),
                 .load = RH_NEW(arena, double, graph->ranks *RESOURCE_KINDS),
                 .most_parts = most_parts,
                 .described = described,
                 .calls = RH_NEW(arena, rh_least_call_cost, described ? graph->op_count : 0)};
    if (!rh_prefix_init(&b.prefix, problem, arena)) return 0;
    if (described) price_calls(&b);
    /* First by the ops outside every choice. */
    for (int op = 0; op < graph->op_count; op++) b.selection->chosen[op] = RH_NONE;
    rh_selection_update(b.selection, &(rh_error){0});
    rh_ticks bound = fmax(most_parts ? 0 : bound_tasks(&b, arena), bound_selection(&b));
    int unrolled_steps = b.estimator->overlapping_steps;
    if (!has_few_selections(graph, unrolled_steps)) return floor(bound) / RH_TICKS_PER_US;
    rh_ticks least = INFINITY; /* of all selections */
    rh_selection_reset(b.selection);
    do {
        if (!rh_prefix_begin(&b.prefix)) continue;
        rh_estimator_find_levels(b.estimator, b.selection);
        rh_ticks own = bound_selection(&b);
        if (!most_parts) own = fmax(own, rh_prefix_bound(&b.prefix, b.estimator));
        if (!most_parts && unrolled_steps > 1) own = fmax(own, bound_by_unrolling(&b));
        least = fmin(least, own);
    } while (rh_selection_next(b.selection));
    return floor(fmax(bound, least)) / RH_TICKS_PER_US;
}

double rh_lower_bound_us(const rh_problem *problem, rh_arena *arena) {
    return find_bound_us(problem, NULL, NULL, arena);
}

double rh_work_bound_us(const rh_problem *problem, const rh_graph *described, const int *most_parts,
                        rh_arena *arena) {
    return find_bound_us(problem, described, most_parts, arena);
}

bool rh_meets_bound(double time_us, double bound_us) {
    return time_us <= bound_us + 2.0 / RH_TICKS_PER_US;
}
