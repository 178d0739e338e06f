/* Keeps a machine's tables of collective calls, and reads costs off them. */
#include "model/machine/collectives.h"

#include <math.h>
#include <string.h>

static const char *const FORM_NAMES[RH_CALL_FORM_COUNT] = {
    "blocking", "nonblocking", "device_blocking", "device_nonblocking", "nccl"};

rh_words rh_call_form_names(void) { return RH_WORDS(FORM_NAMES); }
const char *rh_call_form_name(rh_call_form form) { return FORM_NAMES[form]; }

rh_collective_tables rh_collective_tables_of(const rh_collective_costs *costs, rh_call call,
                                             rh_call_form form) {
    rh_collective_tables tables = {0};
    const rh_collective_cost *first = costs->rows + costs->of[call][form].first;
    for (const rh_collective_cost *row = first; row < first + costs->of[call][form].count; row++) {
        if (row == first || !rh_are_of_one_job(row, row - 1))
            tables.items[tables.count++] =
                (rh_collective_table){row, 0, costs->of[call][form].recovered_ranks};
        tables.items[tables.count - 1].count++;
    }
    return tables;
}

rh_call_form rh_collective_known_form(const rh_collective_costs *costs, rh_call call,
                                      rh_call_form form) {
    if (form == RH_BY_NCCL) return form;
    const rh_call_form others[] = {form, form ^ RH_DEVICE_BLOCKING, form & RH_DEVICE_BLOCKING,
                                   ~form & RH_DEVICE_BLOCKING};
    for (int i = 0; i < RH_COUNT(others); i++) {
        rh_collective_tables tables = rh_collective_tables_of(costs, call, others[i]);
        if (!tables.count) continue;
        /* What was typed for the blocking call, or for device memory, is meant for that alone. */
        bool is_meant = i == 0 || (i == 1 && form & RH_DEVICE_BLOCKING);
        if (is_meant || rh_collective_table_ranks(tables.items)) return others[i];
    }
    return form;
}

/* Gives the call's rows from `at` on a length of `count` in place of `old_count`. */
static rh_collective_cost *resize(rh_collective_costs *costs, rh_call call, rh_call_form form,
                                  int at, int old_count, int count) {
    int start = costs->of[call][form].first + at, change = count - old_count;
    memmove(costs->rows + start + count, costs->rows + start + old_count,
            (size_t)(costs->row_count - start - old_count) * sizeof *costs->rows);
    costs->row_count += change;
    costs->of[call][form].count += change;
    for (int later = (int)(call * RH_CALL_FORM_COUNT + form) + 1;
         later < RH_CALL_COUNT * RH_CALL_FORM_COUNT; later++)
        costs->of[later / RH_CALL_FORM_COUNT][later % RH_CALL_FORM_COUNT].first += change;
    return costs->rows + start;
}

static bool is_smaller_job(const rh_collective_cost *a, const rh_collective_cost *b) {
    return a->ranks != b->ranks ? a->ranks < b->ranks : a->ranks_per_node < b->ranks_per_node;
}

void rh_collective_costs_drop(rh_collective_costs *costs, rh_call call, rh_call_form form) {
    resize(costs, call, form, 0, costs->of[call][form].count, 0);
}

bool rh_collective_costs_put(rh_collective_costs *costs, rh_call call, rh_call_form form,
                             rh_collective_table table, rh_error *error) {
    rh_collective_cost *rows = costs->rows + costs->of[call][form].first;
    int count = costs->of[call][form].count, recovered = costs->of[call][form].recovered_ranks;
    for (int i = 0; recovered > 0 && i < count; i++) rows[i].ranks = recovered;
    costs->of[call][form].recovered_ranks = 0;
    int at = 0, replaced = 0;
    while (at < count && rows[at].ranks && is_smaller_job(&rows[at], table.sizes)) at++;
    while (at + replaced < count &&
           (!rows[at + replaced].ranks || rh_are_of_one_job(&rows[at + replaced], table.sizes)))
        replaced++;
    if (!replaced && rh_collective_tables_of(costs, call, form).count == RH_MAX_COLLECTIVE_JOBS)
        return RH_REFUSE(error, "the %s has tables of more jobs than the limit of %d",
                         rh_call_name(call), RH_MAX_COLLECTIVE_JOBS);
    if (costs->row_count - replaced + table.count > RH_MAX_COLLECTIVE_ROWS)
        return RH_REFUSE(error, "the collectives have more sizes in all than the limit of %d",
                         RH_MAX_COLLECTIVE_ROWS);
    memcpy(resize(costs, call, form, at, replaced, table.count), table.sizes,
           (size_t)table.count * sizeof *table.sizes);
    return true;
}

const int rh_calibrated_blocks[] = {8,         256,       2 << 10, 8 << 10, 32 << 10,
                                    128 << 10, 512 << 10, 1 << 20, 2 << 20};

/* Up to this size a round's cost is taken to be fixed, and beyond it to grow with the size. */
static const double FIXED_UP_TO_BYTES = 32768;

/* A fitted `call_us` makes up for whatever the messages do not explain, so it grows too. */
static rh_collective_cost scaled_to(double bytes, rh_collective_cost known) {
    double scale = fmax(bytes, FIXED_UP_TO_BYTES) / fmax(known.bytes, FIXED_UP_TO_BYTES);
    known.round_us *= scale;
    if (known.ranks) known.call_us *= scale;
    known.bytes = bytes;
    return known;
}

rh_collective_cost rh_collective_cost_at(const rh_collective_table *table, double bytes) {
    if (!table->count) return (rh_collective_cost){.bytes = bytes, .algorithm = RH_NONE};
    const rh_collective_cost *above = table->sizes;
    while (above < table->sizes + table->count - 1 && above->bytes < bytes) above++;
    if (above == table->sizes || bytes >= above->bytes) return scaled_to(bytes, *above);
    const rh_collective_cost *below = above - 1;
    rh_collective_cost cost =
        scaled_to(bytes, bytes * bytes < below->bytes * above->bytes ? *below : *above);
    if (below->algorithm != above->algorithm) return cost;
    double part = (bytes - below->bytes) / (above->bytes - below->bytes);
    cost.round_us = below->round_us + part * (above->round_us - below->round_us);
    cost.call_us = below->call_us + part * (above->call_us - below->call_us);
    cost.message_stretch =
        below->message_stretch + part * (above->message_stretch - below->message_stretch);
    return cost;
}
