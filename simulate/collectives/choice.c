/* Chooses the algorithm of each collective call on a machine. */
#include "model/problem/collective_carry.h"
#include "simulate/collectives/timing.h"
#include "simulate/collectives/trend.h"

#include <math.h>
#include <stdlib.h>

static int compare_numbers(double left, double right) { return (left > right) - (left < right); }

/* A team, and what its choice goes by. */
typedef struct {
    rh_team team;
    double deciding_bytes;
    rh_collective_choice choice;
} keyed_team;

static int compare_classes(const keyed_team *left, const keyed_team *right) {
    int orders[] = {left->team.shape.ranks - right->team.shape.ranks,
                    compare_numbers(left->deciding_bytes, right->deciding_bytes),
                    !left->team.shape.bytes.each - !right->team.shape.bytes.each,
                    left->choice.algorithm - right->choice.algorithm};
    for (int i = 0; i < RH_COUNT(orders); i++)
        if (orders[i]) return orders[i];
    return 0;
}

static int compare_teams(const void *a, const void *b) {
    const keyed_team *left = a;
    const keyed_team *right = b;
    int order = compare_classes(left, right);
    return order ? order : left->team.members[0] - right->team.members[0];
}

typedef struct {
    rh_graph *graph;
    const rh_machine *machine;
    rh_trends trends;
    long message_count; /* of the step */
    rh_error *error;
} chooser;

/* Defaults keep a step well below the limit, so that it stays quick to simulate. */
static long spare_messages(const chooser *c) {
    return c->message_count < RH_MAX_MESSAGES ? RH_MAX_MESSAGES - c->message_count : 0;
}

static bool is_handed_over(const rh_op *op) {
    return op->choice_count && op->choices->reason == RH_HANDED_OVER;
}

static rh_team team_at(const chooser *c, const rh_membership *member) {
    return (rh_team){member->shape, member->members, c->machine->ranks_per_node};
}

/* An op has one set of costs, which is that of its largest team and its largest block. */
typedef struct {
    rh_lone_call call;
    double bytes;
    bool has_equal_teams;
} largest_call;

static largest_call largest_of(const chooser *c, const rh_op *op) {
    largest_call largest = {{op->call, .form = rh_machine_call_form(c->machine, op)}, 0, true};
    for (const rh_membership *m = op->memberships; m < op->memberships + c->graph->ranks; m++) {
        if (!m->shape.ranks || m->place) continue;
        rh_team team = team_at(c, m);
        int ranks = m->shape.ranks, nodes = 1;
        largest.bytes = fmax(largest.bytes, rh_team_block_bytes(&team));
        largest.has_equal_teams &= !largest.call.ranks || largest.call.ranks == ranks;
        if (ranks <= largest.call.ranks) continue;
        for (int i = 1; i < ranks; i++)
            nodes += rh_machine_node(c->machine, m->members[i]) !=
                     rh_machine_node(c->machine, m->members[i - 1]);
        largest.call.ranks = ranks;
        largest.call.ranks_per_node = (ranks - 1) / nodes + 1;
    }
    return largest;
}

/* What the machine says of an op: one of its tables, or a row that follows from their trend. */
typedef struct {
    rh_carried_table table;
    rh_collective_cost row;
    int ranks, least_ranks, most_ranks; /* of that row, and of the trend's jobs; 0 without one */
} guidance;

/* Equal calls share the trend's row, which takes simulations. */
static bool copy_trend(const chooser *c, rh_op *op, guidance *g) {
    const rh_op *twin = &c->graph->ops[op->twin];
    if (twin == op || twin->choice_count != 1 || twin->choices->reason != RH_BY_TREND ||
        rh_machine_call_form(c->machine, twin) != rh_machine_call_form(c->machine, op))
        return false;
    g->row = (rh_collective_cost){twin->choices->bytes, twin->choices->algorithm,
                                  twin->round_cost.fixed_us, twin->call_us,
                                  .message_stretch = twin->message_stretch};
    op->cost_spread = twin->cost_spread;
    return true;
}

static bool set_costs(chooser *c, rh_op *op, guidance *g) {
    largest_call largest = largest_of(c, op);
    int ranks = largest.call.ranks;
    if (!ranks) return true;
    rh_collective_tables tables = rh_tables_for(c->machine, largest.call);
    if (!rh_trend_applies(c->machine, &tables, largest.call)) {
        RH_TRY(rh_carried_table_find(c->machine, op->call, &tables, ranks, &g->table, c->error));
        if (!is_handed_over(op))
            rh_carried_costs(&g->table, largest.has_equal_teams ? ranks : 0, largest.bytes, op);
        return true;
    }
    if (is_handed_over(op)) return true;
    if (!copy_trend(c, op, g))
        RH_TRY(rh_trend_cost(&c->trends, &tables, largest.call, largest.bytes, &g->row,
                             &op->cost_spread, c->error));
    g->ranks = ranks;
    g->least_ranks = tables.items->sizes->ranks;
    g->most_ranks = tables.items[tables.count - 1].sizes->ranks;
    op->round_cost = (rh_round_cost){g->row.round_us, 0};
    op->call_us = g->row.call_us;
    op->message_stretch = g->row.message_stretch;
    return true;
}

/* Lists the op's teams class by class, each with what the machine says of it. */
static int list_teams(const chooser *c, const rh_op *op, const guidance *g, keyed_team *list) {
    int count = 0;
    for (const rh_membership *m = op->memberships; m < op->memberships + c->graph->ranks; m++) {
        if (!m->shape.ranks || m->place) continue;
        rh_team team = team_at(c, m);
        rh_collective_choice choice = rh_carried_choice(&g->table, &team);
        if (g->most_ranks) {
            choice.reason = RH_BY_TREND;
            choice.least_fitted_ranks = g->least_ranks;
            choice.fitted_ranks = g->most_ranks;
        }
        list[count++] = (keyed_team){team, rh_deciding_bytes(rh_team_block_bytes(&team)), choice};
    }
    qsort(list, (size_t)count, sizeof *list, compare_teams);
    return count;
}

static bool chooses_alike(const rh_op *op, const rh_op *other, int ranks) {
    if (!rh_op_has_call(other) || other->call != op->call || other->root != op->root ||
        other->has_wait != op->has_wait || other->memory != op->memory || other->via != op->via ||
        other->message_stretch != op->message_stretch ||
        other->round_cost.fixed_us != op->round_cost.fixed_us ||
        other->round_cost.us_per_byte != op->round_cost.us_per_byte)
        return false;
    double bytes = rh_on_rank(op->bytes, 0);
    double other_bytes = rh_on_rank(other->bytes, 0);
    if (rh_deciding_bytes(bytes) != rh_deciding_bytes(other_bytes)) return false;
    for (int rank = 0; rank < ranks; rank++)
        if (rh_on_rank(op->team, rank) != rh_on_rank(other->team, rank) ||
            rh_on_rank(op->bytes, rank) != bytes || rh_on_rank(other->bytes, rank) != other_bytes)
            return false;
    return true;
}

/* The default that an earlier op with one class found for the same call, or RH_NONE. Within a power
 * of two the messages can double, with the segments. */
static int earlier_default(const chooser *c, const rh_op *op) {
    for (const rh_op *other = c->graph->ops; other < op; other++) {
        if (other->choice_count != 1 || !rh_is_default(other->choices) ||
            !chooses_alike(op, other, c->graph->ranks))
            continue;
        bool has_room = 2L * other->channel->message_count <= spare_messages(c);
        return has_room && !other->choices->is_limited ? other->choices->algorithm : RH_NONE;
    }
    return RH_NONE;
}

/* Gives each class its choice. A class may have its share of the messages, by its ranks. */
static bool choose_for_classes(chooser *c, rh_op *op, const guidance *g, const keyed_team *list,
                               int count, int *algorithms, rh_arena *scratch) {
    rh_team *teams = RH_NEW(scratch, rh_team, count);
    rh_collective_choice *choices = NULL;
    if (!teams) return rh_out_of_memory(c->error);
    double member_count = 0;
    for (int i = 0; i < count; i++) member_count += list[i].team.shape.ranks;
    double messages_per_rank =
        (double)(spare_messages(c) + op->first_plan->message_count) / member_count;
    const rh_collective_choice *given = op->choices;
    int given_count = is_handed_over(op) ? op->choice_count : 0;
    op->choice_count = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        for (; end < count && !compare_classes(&list[first], &list[end]); end++)
            teams[end] = list[end].team;
        rh_collective_choice choice = list[first].choice;
        if (op->choice_count < given_count) choice.algorithm = given[op->choice_count].algorithm;
        if (choice.algorithm == RH_NONE && g->row.algorithm != RH_NONE && op->via == RH_VIA_MPI &&
            choice.ranks == g->ranks && rh_team_can_use(&teams[first], g->row.algorithm))
            choice.algorithm = g->row.algorithm;
        if (choice.algorithm == RH_NONE) choice.algorithm = earlier_default(c, op);
        rh_team_class alike = {c->machine, c->graph->ranks, op, teams + first, end - first};
        long most_messages = lround(messages_per_rank * choice.ranks * alike.team_count);
        if (choice.algorithm == RH_NONE &&
            !rh_quickest_algorithm(alike, most_messages, &choice, c->error))
            return false;
        for (int i = first; i < end; i++) algorithms[teams[i].members[0]] = choice.algorithm;
        choices = rh_arena_grow(&c->graph->arena, choices, op->choice_count, sizeof choice);
        if (!choices) return rh_out_of_memory(c->error);
        choices[op->choice_count++] = choice;
        op->choices = choices;
    }
    return true;
}

static bool keeps_first_plan(const keyed_team *list, int count, const int *algorithms) {
    for (int i = 0; i < count; i++)
        if (algorithms[list[i].team.members[0]] != rh_team_first_algorithm(&list[i].team))
            return false;
    return true;
}

static bool have_same_algorithms(const rh_op *op, const rh_op *twin) {
    if (op->has_wait != twin->has_wait) return false; /* their teams may be in other classes */
    for (int i = 0; i < op->choice_count; i++)
        if (op->choices[i].algorithm != twin->choices[i].algorithm) return false;
    return true;
}

static bool choose_for_op(chooser *c, int index, rh_arena *scratch) {
    rh_op *op = &c->graph->ops[index];
    keyed_team *list = RH_NEW(scratch, keyed_team, c->graph->ranks);
    int *algorithms = RH_NEW(scratch, int, c->graph->ranks);
    if (!list || !algorithms) return rh_out_of_memory(c->error);
    guidance g = {0};
    if (!set_costs(c, op, &g)) return rh_graph_locate(c->graph, index, c->error);
    int count = list_teams(c, op, &g, list);
    if (!choose_for_classes(c, op, &g, list, count, algorithms, scratch))
        return rh_graph_locate(c->graph, index, c->error);
    op->channel = op->first_plan;
    if (keeps_first_plan(list, count, algorithms)) return true;
    int per_node = c->machine->ranks_per_node;
    long more = rh_graph_count_collective(c->graph, index, algorithms, per_node) -
                op->first_plan->message_count;
    if (!rh_graph_count_messages(c->graph, index, more, RH_MAX_SIMULATED_MESSAGES,
                                 &c->message_count, c->error))
        return rh_error_append(c->error, ", with the machine's algorithm \"%s\"",
                               rh_call_algorithm_name(op->call, op->choices->algorithm));
    const rh_op *twin = &c->graph->ops[op->twin];
    if (twin == op || !have_same_algorithms(op, twin))
        return rh_graph_plan_collective(c->graph, index, algorithms, per_node, c->error);
    op->channel = twin->channel;
    return true;
}

bool rh_choose_collectives(rh_graph *graph, const rh_machine *machine, rh_error *error) {
    chooser c = {graph, machine, {.machine = machine}, .error = error};
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (rh_op_has_call(op))
            c.message_count += op->first_plan->message_count;
        else if (rh_op_sends(op))
            c.message_count += op->channel->message_count;
    bool ok = true;
    for (int index = 0; ok && index < graph->op_count; index++) {
        rh_arena scratch = {0};
        ok = !rh_op_has_call(&graph->ops[index]) || choose_for_op(&c, index, &scratch);
        rh_arena_free(&scratch);
    }
    rh_trends_free(&c.trends);
    return ok;
}
