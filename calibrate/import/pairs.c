/* What tables of several pairs of ranks tell of the link that they share. */
#include "calibrate/import/import.h"

#include <math.h>

static bool is_of(const rh_listing *table, rh_listing_kind kind, rh_memory memory,
                  bool within_node) {
    return rh_listing_is_usable(table) && table->kind == kind &&
           rh_listing_memory(table) == memory && rh_listing_is_within_node(table) == within_node;
}

static double last_us_per_byte(const rh_listing *table) {
    const rh_size_sample *last = &table->rows[table->row_count - 1];
    return last->time_us / fmax(1, last->bytes);
}

/* Of that kind, the table whose largest messages are the quickest. NULL if there is none. */
static rh_listing *quickest(const rh_listings *tables, rh_listing_kind kind, rh_memory memory,
                            bool within_node) {
    rh_listing *best = NULL;
    for (int i = 0; i < tables->count; i++)
        if (is_of(&tables->items[i], kind, memory, within_node) &&
            (!best || last_us_per_byte(&tables->items[i]) < last_us_per_byte(best)))
            best = &tables->items[i];
    return best;
}

void rh_settle_pairs(rh_listings *tables) {
    for (int i = 0; i < tables->count; i++) {
        rh_listing *table = &tables->items[i];
        if (table->kind != RH_TIMES_MANY_PING_PONGS) continue;
        table->pairs = table->run.ranks / 2;
        if (table->pairs == 1) table->kind = RH_TIMES_PING_PONG;
    }
    for (int link = 0; link < 4; link++) {
        rh_memory memory = (rh_memory)(link / 2);
        rh_listing *table = quickest(tables, RH_TIMES_MANY_PING_PONGS, memory, link % 2);
        if (table && !quickest(tables, RH_TIMES_PING_PONG, memory, link % 2))
            table->kind = RH_TIMES_PING_PONG;
    }
}

/* At each size the pairs that got most through have come nearest to filling the link. */
static bool fit_node_gap(const rh_listings *tables, rh_memory memory, rh_curve *curve,
                         rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_size_sample *least = NULL;
    int count = 0;
    for (const rh_listing *t = tables->items; t < tables->items + tables->count; t++)
        for (int row = 0; is_of(t, RH_TIMES_MANY_STREAMS, memory, false) && row < t->row_count;
             row++) {
            int at = 0;
            while (at < count && least[at].bytes != t->rows[row].bytes) at++;
            if (at < count) least[at].time_us = fmin(least[at].time_us, t->rows[row].time_us);
            if (at == count && count < RH_MAX_SIZES * RH_MAX_PASSES)
                RH_APPEND(&arena, least, count, t->rows[row]);
        }
    RH_TRY(rh_arena_ok(&arena, error));
    rh_curve_fit fit = {0};
    RH_TRY(rh_fit_curve(&(rh_curve_data){least, .sample_count = count}, &fit, error));
    *curve = fit.curve;
    return true;
}

/* Ping-pongs fall out of step, and then use the link both ways at once. */
static double fill_by_ping_pongs(const rh_listings *tables, rh_memory memory, const rh_link *link) {
    double fill = 0;
    for (const rh_listing *t = tables->items; t < tables->items + tables->count; t++) {
        if (!is_of(t, RH_TIMES_MANY_PING_PONGS, memory, false) || !t->pairs) continue;
        rh_size_sample last = t->rows[t->row_count - 1];
        double speed = rh_link_one_way_us(link, memory, last.bytes) / last.time_us;
        fill = fmax(fill, fmax(1, speed > 0.9 ? t->pairs : t->pairs * speed / 2));
    }
    return fill;
}

bool rh_import_pairs(const rh_listings *tables, rh_machine *machine, rh_calibration *calibration,
                     rh_error *error) {
    rh_link *link = &machine->network;
    for (int memory = RH_DEVICE; tables->count && memory >= RH_HOST; memory--) {
        const rh_listing *streams =
            quickest(tables, RH_TIMES_MANY_STREAMS, (rh_memory)memory, false);
        double fill = fill_by_ping_pongs(tables, (rh_memory)memory, link);
        if (!streams && fill == 0) continue;
        if (streams && !rh_link_figures(link, (rh_memory)memory).given)
            return RH_REFUSE(
                error,
                "%s: line %d: %s is of %d pairs, which tell only how they share a link; "
                "import it with a table of one pair",
                streams->path, streams->line, streams->title, streams->pairs);
        if (streams) {
            RH_TRY(fit_node_gap(tables, (rh_memory)memory, &link->node_gap[memory], error));
            fill = rh_link_ranks_to_fill(link, (rh_memory)memory,
                                         streams->rows[streams->row_count - 1].bytes);
        }
        link->ranks_to_fill = rh_fit_round(fmin(fill, RH_MAX_RANKS));
        rh_calibration_note(
            calibration,
            "about: for large messages the network has %.3g times the rate of one rank's %s memory",
            link->ranks_to_fill, rh_memory_name((rh_memory)memory));
    }
    return true;
}
