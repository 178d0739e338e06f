/* What a machine's table for a collective call says about a team of any size. */
#include "model/problem/collective_carry.h"

#include "base/statistics.h"

#include <math.h>

/* Blocks up to the first size show a round's fixed cost, and from the second its cost a byte. */
static const double SMALL_BYTES = 2048;
static const double LARGE_BYTES = 32768;

/* Standard deviations of a call's time: where it was fitted, what each doubling of the ranks away
 * from there adds, and where it was never measured. */
static const double FITTED_SPREAD = 0.05, SPREAD_A_DOUBLING = 0.15, UNMEASURED_SPREAD = 0.5;

/* What the rank that receives most gets in each of its rounds. NaN with `error` set on failure. */
static double bytes_per_round(rh_call call, int ranks, int ranks_per_node, rh_collective_cost cost,
                              rh_error *error) {
    rh_arena arena = {0};
    rh_channel plan = {0};
    rh_team team = rh_first_ranks(call, ranks, cost.bytes, ranks_per_node, &arena);
    struct receiver {
        double bytes;
        int rounds, next_round;
    } *receivers = RH_NEW(&arena, struct receiver, ranks), *most = receivers;
    bool ok = rh_arena_ok(&arena, error) &&
              rh_collective_plan(&team, cost.algorithm == RH_NONE ? 0 : cost.algorithm, &plan,
                                 &arena, error);
    for (int m = 0; ok && m < plan.message_count; m++) {
        const rh_message *message = &plan.messages[m];
        struct receiver *to = &receivers[message->to];
        to->bytes += message->bytes;
        if (message->round >= to->next_round) to->rounds += 1 + message->repeats;
        to->next_round = message->round + 1;
        if (to->bytes > most->bytes) most = to;
    }
    double bytes = ok ? most->bytes / most->rounds : NAN;
    rh_arena_free(&arena);
    return bytes;
}

/* Medians, since a fitted cost also takes up the noise and the misfit of its size. */
static bool fit_round_cost(const rh_machine *machine, rh_call call, rh_carried_table *table,
                           rh_error *error) {
    const rh_collective_cost *sizes = table->sizes.sizes;
    double values[RH_MAX_COLLECTIVE_SIZES];
    int count = 0;
    for (; count < table->sizes.count && sizes[count].bytes <= SMALL_BYTES; count++)
        values[count] = sizes[count].round_us;
    table->carried.fixed_us = count ? rh_median(values, count) : 0;
    count = 0;
    for (const rh_collective_cost *cost = sizes; cost < sizes + table->sizes.count; cost++) {
        if (cost->bytes < LARGE_BYTES || call == RH_BARRIER) continue;
        if (cost->round_us <= table->carried.fixed_us) {
            values[count++] = 0;
            continue;
        }
        double bytes = bytes_per_round(call, table->ranks, machine->ranks_per_node, *cost, error);
        if (isnan(bytes)) return false;
        values[count++] = (cost->round_us - table->carried.fixed_us) / bytes;
    }
    table->carried.us_per_byte = count ? rh_median(values, count) : 0;
    return true;
}

static bool holds_among(const rh_carried_table *table, int ranks) {
    return !table->ranks || table->ranks == ranks;
}

bool rh_carried_table_find(const rh_machine *machine, rh_call call,
                           const rh_collective_tables *tables, int ranks, rh_carried_table *table,
                           rh_error *error) {
    *table = (rh_carried_table){0};
    if (!tables->count) return true;
    const rh_collective_table *nearest = tables->items;
    while (nearest < tables->items + tables->count - 1 && nearest->sizes->ranks < ranks) nearest++;
    table->sizes = *nearest;
    table->ranks = rh_collective_table_ranks(nearest);
    table->ranks_are_known = nearest->sizes->ranks || nearest->recovered_ranks > 0;
    return !table->ranks || fit_round_cost(machine, call, table, error);
}

rh_collective_choice rh_carried_choice(const rh_carried_table *table, const rh_team *team) {
    rh_collective_cost cost = rh_collective_cost_at(&table->sizes, rh_team_block_bytes(team));
    rh_collective_choice choice = {.ranks = team->shape.ranks,
                                   .bytes = cost.bytes,
                                   .algorithm = RH_NONE,
                                   .fitted_ranks = table->ranks};
    if (table->ranks && !table->ranks_are_known) choice.fitted_ranks = -1;
    if (cost.algorithm == RH_NONE) return choice;
    bool holds = holds_among(table, choice.ranks);
    if (!holds && !cost.carries) {
        choice.reason = RH_NOT_CARRIED;
    } else if (rh_team_can_use(team, cost.algorithm)) {
        choice.reason = holds ? RH_BY_TABLE : RH_CARRIED;
        choice.algorithm = cost.algorithm;
    }
    return choice;
}

void rh_carried_costs(const rh_carried_table *table, int ranks, double bytes, rh_op *op) {
    rh_collective_cost cost = rh_collective_cost_at(&table->sizes, bytes);
    bool holds = holds_among(table, ranks);
    op->round_cost = holds ? (rh_round_cost){cost.round_us, 0} : table->carried;
    op->call_us = cost.call_us;
    op->message_stretch = cost.message_stretch;
    op->cost_spread = UNMEASURED_SPREAD;
    if (!table->ranks) return;
    double doublings = fabs(log2((double)(ranks ? ranks : 2 * table->ranks) / table->ranks));
    double most_bytes = table->sizes.sizes[table->sizes.count - 1].bytes;
    double size_doublings = fmax(0, log2(fmax(1, bytes) / fmax(1, most_bytes)));
    op->cost_spread = fmin(UNMEASURED_SPREAD, FITTED_SPREAD + SPREAD_A_DOUBLING * doublings +
                                                  SPREAD_A_DOUBLING / 2 * size_doublings);
}
