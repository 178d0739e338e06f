/* Times the algorithms of a collective call on the lean engine, each as a step of that one op. */
#include "simulate/collectives/timing.h"

#include "model/ticks.h"
#include "simulate/collectives/bound.h"
#include "simulate/evaluator.h"
#include "simulate/folding/symmetry.h"

#include <math.h>

/* What the choice goes by where the network's costs are in a platform file, which only SimGrid
 * reads. With these an allreduce changes its algorithm at a few kB, as in the libraries. */
static const rh_transfer_cost NOMINAL_NETWORK = {true, 1, 4e9};

/* Of two algorithms that take the same time but for rounding, the earlier is taken. */
static double with_rounding(double time_us) { return time_us * (1 + 1e-6) + 5.0 / RH_TICKS_PER_US; }

/* Fewer ranks are simulated fast enough as they are. */
enum { LEAST_FOLDED_RANKS = 1024 };

typedef struct {
    int algorithm;
    long message_count;
    double least_us;
    double time_us; /* INFINITY for one that is known to lose */
} candidate;

static bool plan(const rh_team_class *c, int algorithm, rh_channel *messages, rh_arena *arena,
                 rh_error *error) {
    long count = 0;
    for (int i = 0; i < c->team_count; i++)
        count += rh_collective_count(&c->teams[i], algorithm, arena);
    RH_TRY(rh_collective_reserve(messages, count, arena, error));
    for (int i = 0; i < c->team_count; i++)
        RH_TRY(rh_collective_plan(&c->teams[i], algorithm, messages, arena, error));
    return true;
}

static bool find_bound(const rh_team_class *c, candidate *tried, rh_error *error) {
    rh_arena scratch = {0};
    rh_channel messages = {0};
    rh_op op = *c->op;
    op.channel = &messages;
    bool ok = plan(c, tried->algorithm, &messages, &scratch, error) &&
              rh_collective_least_us(c->machine, &op, c->ranks, &tried->least_us, error);
    tried->message_count = messages.message_count;
    rh_arena_free(&scratch);
    return ok;
}

static bool plan_in_graph(const rh_team_class *c, int algorithm, rh_graph *graph, rh_error *error) {
    rh_channel *messages = RH_NEW(&graph->arena, rh_channel, 1);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    RH_TRY(plan(c, algorithm, messages, &graph->arena, error));
    graph->ops->channel = messages;
    return rh_channel_index(messages, c->ranks, &graph->arena) || rh_out_of_memory(error);
}

/* A few nodes stand for all where all do the same. Without a root and among a power of two of ranks
 * they mostly do; elsewhere it is not worth looking. */
static bool fold_if_symmetric(const rh_team_class *c, rh_problem *problem, rh_error *error) {
    int size = c->teams->shape.ranks;
    if (c->ranks < LEAST_FOLDED_RANKS || c->machine->topology.kind != RH_ONE_SWITCH ||
        rh_call_has_root(c->op->call) || size & (size - 1))
        return true;
    rh_arena scratch = {0};
    rh_symmetry symmetry = rh_symmetry_find(problem->graph, c->machine, &scratch);
    problem->options.folded_ranks = symmetry.class_count * c->machine->ranks_per_node;
    bool ok = rh_arena_ok(&scratch, error);
    rh_arena_free(&scratch);
    return ok;
}

/* The graph is resolved as a call of one rank, which plans nothing, and then given the job's
 * ranks and the algorithm's messages. Like a folded one, it is only fit to be simulated. */
static bool simulate(const rh_team_class *c, int algorithm, double most_us, rh_graph *graph,
                     double *time_us, rh_error *error) {
    rh_op *op = rh_graph_add_op(graph, "call", RH_OP_COLLECTIVE, RH_NONE, error);
    RH_TRY(op);
    op->call = RH_ALLREDUCE;
    op->via = c->op->via;
    op->memory = op->via == RH_VIA_NCCL ? RH_DEVICE : RH_HOST;
    RH_TRY(rh_graph_resolve(graph, error));
    rh_schedule *schedule = rh_schedule_baseline(graph, &graph->arena, error);
    RH_TRY(schedule);
    rh_graph_bind_mpi(graph, true);
    graph->ranks = c->ranks;
    if (!rh_graph_find_op_sets(graph, &graph->arena)) return rh_out_of_memory(error);
    graph->ops->memory = c->op->memory;
    graph->ops->round_cost = c->op->round_cost;
    graph->ops->call_us = c->op->call_us;
    graph->ops->message_stretch = c->op->message_stretch;
    RH_TRY(plan_in_graph(c, algorithm, graph, error));
    rh_problem problem = {graph, c->machine, {.steps = 1, .streams = 1}};
    RH_TRY(fold_if_symmetric(c, &problem, error));
    return rh_simulate_here(&problem, schedule, most_us, time_us, error);
}

static bool time_algorithm(const rh_team_class *c, int algorithm, double most_us, double *time_us,
                           rh_error *error) {
    rh_graph *graph = rh_graph_create("a collective call", error);
    bool ok = graph && simulate(c, algorithm, most_us, graph, time_us, error);
    rh_graph_free(graph);
    return ok;
}

/* Those with the lowest bounds go first, so that their times rule the others out or cut them short.
 */
static bool time_candidates(const rh_team_class *c, candidate *candidates, int count,
                            long most_messages, rh_error *error) {
    candidate *order[RH_MOST_ALGORITHMS];
    for (int i = 0; i < count; i++) {
        RH_TRY(find_bound(c, &candidates[i], error));
        int place = i;
        for (; place && order[place - 1]->least_us > candidates[i].least_us; place--)
            order[place] = order[place - 1];
        order[place] = &candidates[i];
    }
    double most_us = INFINITY;
    for (int i = 0; i < count && order[i]->least_us <= most_us; i++) {
        RH_TRY(time_algorithm(c, order[i]->algorithm, most_us, &order[i]->time_us, error));
        if (order[i]->message_count <= most_messages)
            most_us = fmin(most_us, with_rounding(order[i]->time_us));
    }
    return true;
}

static bool is_candidate(const rh_team_class *c, int algorithm) {
    for (int i = 0; i < c->team_count; i++)
        if (c->op->via == RH_VIA_NCCL ? rh_nccl_uses(&c->teams[i], algorithm)
                                      : rh_libraries_use(&c->teams[i], c->op->has_wait, algorithm))
            return true;
    return false;
}

static bool pick_quickest(const rh_team_class *c, long most_messages, rh_collective_choice *choice,
                          rh_error *error) {
    candidate candidates[RH_MOST_ALGORITHMS];
    int count = 0;
    for (int algorithm = 0; algorithm < rh_call_algorithm_count(c->op->call); algorithm++)
        if (is_candidate(c, algorithm))
            candidates[count++] = (candidate){algorithm, .time_us = INFINITY};
    choice->algorithm = count && c->op->via == RH_VIA_NCCL ? candidates[count - 1].algorithm
                                                           : rh_team_first_algorithm(c->teams);
    if (count == 1 && candidates->algorithm == choice->algorithm) return true;
    RH_TRY(time_candidates(c, candidates, count, most_messages, error));
    double least_us = INFINITY;
    double least_allowed_us = INFINITY;
    for (const candidate *t = candidates; t < candidates + count; t++) {
        least_us = fmin(least_us, t->time_us);
        if (t->message_count > most_messages || !(with_rounding(t->time_us) < least_allowed_us))
            continue;
        least_allowed_us = t->time_us;
        choice->algorithm = t->algorithm;
    }
    choice->is_limited = with_rounding(least_us) < least_allowed_us;
    return true;
}

static rh_team at_deciding_size(rh_team team, rh_arena *arena) {
    double bytes = rh_deciding_bytes(rh_team_block_bytes(&team));
    double *each = team.shape.bytes.each ? RH_NEW(arena, double, team.shape.ranks) : NULL;
    double scale = each ? bytes / rh_team_block_bytes(&team) : 1;
    for (int i = 0; each && i < team.shape.ranks; i++) each[i] = scale * team.shape.bytes.each[i];
    team.shape.bytes = (rh_per_rank){bytes, each};
    return team;
}

/* Puts one switch in place of a platform file, and gives it `network` if that is not NULL. */
static const rh_machine *without_platform_file(const rh_machine *machine,
                                               const rh_transfer_cost *network, rh_arena *arena) {
    if (machine->topology.kind != RH_PLATFORM_FILE) return machine;
    rh_machine *plain = rh_arena_copy(arena, machine, 1, sizeof *machine);
    if (plain) plain->topology.kind = RH_ONE_SWITCH;
    if (plain && network) plain->network.host = *network;
    return plain;
}

bool rh_quickest_algorithm(rh_team_class c, long most_messages, rh_collective_choice *choice,
                           rh_error *error) {
    rh_arena scratch = {0};
    rh_team *teams = RH_NEW(&scratch, rh_team, c.team_count);
    for (int i = 0; teams && i < c.team_count; i++)
        teams[i] = at_deciding_size(c.teams[i], &scratch);
    c.teams = teams;
    c.machine = without_platform_file(c.machine, &NOMINAL_NETWORK, &scratch);
    bool ok = rh_arena_ok(&scratch, error) && pick_quickest(&c, most_messages, choice, error);
    rh_arena_free(&scratch);
    return ok;
}

/* A lone call on its machine. The launch of an NCCL op and the wait for it are no part of it. */
typedef struct {
    rh_arena arena;
    rh_op op;
    rh_team team;
    rh_team_class teams;
} lone_call;

static void close_call(lone_call *l) { rh_arena_free(&l->arena); }

static bool open_call(lone_call *l, const rh_machine *machine, rh_lone_call call,
                      rh_collective_cost cost, rh_error *error) {
    rh_machine *placed = rh_arena_copy(&l->arena, machine, 1, sizeof *machine);
    RH_TRY(rh_arena_ok(&l->arena, error));
    if (call.ranks_per_node) placed->ranks_per_node = call.ranks_per_node;
    placed->gpu = (rh_gpu){placed->ranks_per_node, .aware_mpi = true};
    placed->nccl.launch_us = 0;
    l->op = (rh_op){.call = call.call,
                    .via = call.form == RH_BY_NCCL ? RH_VIA_NCCL : RH_VIA_MPI,
                    .memory = call.form >= RH_DEVICE_BLOCKING ? RH_DEVICE : RH_HOST,
                    .has_wait = call.form & RH_NONBLOCKING,
                    .round_cost = {cost.round_us, 0},
                    .call_us = cost.call_us,
                    .message_stretch = cost.message_stretch};
    l->team = rh_first_ranks(call.call, call.ranks, cost.bytes, placed->ranks_per_node, &l->arena);
    l->teams = (rh_team_class){placed, call.ranks, &l->op, &l->team, 1};
    return rh_arena_ok(&l->arena, error);
}

int rh_lone_call_default(const rh_machine *machine, rh_lone_call call, double bytes,
                         rh_error *error) {
    RH_CLEANUP(close_call) lone_call l = {0};
    rh_collective_choice choice = {0};
    bool ok = open_call(&l, machine, call, (rh_collective_cost){.bytes = bytes}, error) &&
              rh_quickest_algorithm(l.teams, RH_MAX_MESSAGES, &choice, error);
    return ok ? choice.algorithm : RH_NONE;
}

double rh_lone_call_us(const rh_machine *machine, rh_lone_call call, rh_collective_cost cost,
                       rh_error *error) {
    RH_CLEANUP(close_call) lone_call l = {0};
    if (cost.algorithm == RH_NONE)
        cost.algorithm = rh_lone_call_default(machine, call, cost.bytes, error);
    if (cost.algorithm == RH_NONE || !open_call(&l, machine, call, cost, error)) return NAN;
    if (cost.algorithm && call.form != RH_BY_NCCL && !rh_team_can_use(&l.team, cost.algorithm))
        return INFINITY;
    l.teams.machine = without_platform_file(l.teams.machine, NULL, &l.arena);
    double time_us = NAN;
    bool ok = rh_arena_ok(&l.arena, error) &&
              time_algorithm(&l.teams, cost.algorithm, INFINITY, &time_us, error);
    return ok ? time_us : NAN;
}

/* The time is nearly linear in each cost, so two secants find it. */
bool rh_lone_call_match(const rh_machine *machine, rh_lone_call call, double wanted_us,
                        rh_collective_cost *cost, rh_error *error) {
    static const double LEAST_STRETCH = -0.999;
    cost->round_us = cost->call_us = cost->message_stretch = 0;
    double bare_us =
        cost->algorithm == RH_NONE ? INFINITY : rh_lone_call_us(machine, call, *cost, error);
    if (isinf(bare_us)) {
        cost->algorithm = rh_lone_call_default(machine, call, cost->bytes, error);
        RH_TRY(cost->algorithm != RH_NONE);
        bare_us = rh_lone_call_us(machine, call, *cost, error);
    }
    RH_TRY(!isnan(bare_us));
    bool is_slower = wanted_us >= bare_us;
    double *value = !is_slower                ? &cost->message_stretch
                    : call.form == RH_BY_NCCL ? &cost->call_us
                                              : &cost->round_us;
    *value = is_slower ? wanted_us - bare_us : fmax(LEAST_STRETCH, wanted_us / bare_us - 1);
    for (int secant = 0; secant < 2 && value != &cost->call_us; secant++) {
        double time_us = rh_lone_call_us(machine, call, *cost, error);
        RH_TRY(!isnan(time_us));
        if (fabs(time_us - wanted_us) < 1e-3 * wanted_us || (time_us > bare_us) != is_slower ||
            time_us == bare_us)
            break;
        *value = fmax(LEAST_STRETCH, *value * (wanted_us - bare_us) / (time_us - bare_us));
    }
    if (call.form == RH_BY_NCCL) cost->algorithm = RH_NONE;
    return true;
}
