/* Makes a machine's links from imported tables. */
#include "calibrate/import/import.h"

#include "calibrate/fit/fit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ASSUMED_EAGER_BYTES = 16384, LARGE_BYTES = 262144, LINK_KINDS = RH_TIMES_TWO_STREAMS + 1 };

/* From this size on, the bytes take longer than the latency on any cluster's link. */
enum { BANDWIDTH_BYTES = 65536 };
static const double NOTED_DIFFERENCE = 0.05;

typedef struct {
    const rh_listings *tables;
    bool within_node;
    const char *name; /* the link's key */
    rh_link *link;
    double eager_limit_bytes;
    rh_calibration *calibration;
    rh_error *error;
} importing;

rh_memory rh_listing_memory(const rh_listing *table) {
    if (table->run.buffers == RH_BUFFERS_UNSAID) return table->run.uses_gpu ? RH_DEVICE : RH_HOST;
    return table->run.buffers == RH_BUFFERS_HOST ? RH_HOST : RH_DEVICE;
}

bool rh_listing_is_usable(const rh_listing *table) {
    return table->kind != RH_TIMES_OTHER && table->row_count > 0 &&
           !(table->kind == RH_TIMES_MANY_STREAMS && rh_listing_is_within_node(table)) &&
           table->run.buffers != RH_BUFFERS_MIXED;
}

/* A curve, and how far the tables behind it reach. */
typedef struct {
    rh_curve curve; /* without pieces if there is no table */
    double largest_bytes;
    bool shows_bandwidth; /* whether the bytes decide the time at that size */
} fitted;

static bool is_pooled(const importing *m, const rh_listing *table, rh_memory memory,
                      rh_listing_kind kind) {
    return rh_listing_is_usable(table) && table->kind == kind &&
           rh_listing_memory(table) == memory && rh_listing_is_within_node(table) == m->within_node;
}

/* NULL if there is no such table. */
static const rh_listing *longest_table(const importing *m, rh_memory memory, rh_listing_kind kind) {
    const rh_listing *first = m->tables->items, *longest = NULL;
    for (int i = 0; i < m->tables->count; i++)
        if (is_pooled(m, &first[i], memory, kind) &&
            (!longest || first[i].row_count > longest->row_count))
            longest = &first[i];
    return longest;
}

/* Each table is held against the longest, which has the most sizes in common with it. */
static bool pool(const importing *m, rh_memory memory, rh_listing_kind kind, rh_text *rows) {
    const rh_listing *first = m->tables->items, *longest = longest_table(m, memory, kind);
    double difference = 0;
    for (int i = 0; longest && i < m->tables->count; i++) {
        if (!is_pooled(m, &first[i], memory, kind)) continue;
        if (!rh_listings_agree(longest, &first[i], &difference, m->error)) return false;
        rh_text_add(rows, first[i].rows, (size_t)first[i].row_count * sizeof *first->rows);
    }
    if (difference > NOTED_DIFFERENCE)
        rh_calibration_note(
            m->calibration,
            "%s, %s memory: tables that differ by %.0f%% were pooled, and the curve "
            "lies between",
            m->name, rh_memory_name(memory), 100 * difference);
    return rh_text_ok(rows, m->error);
}

static void find_reach(const rh_curve_data *data, fitted *fit) {
    double smallest_bytes = INFINITY;
    for (int i = 0; i < data->sample_count; i++) {
        smallest_bytes = fmin(smallest_bytes, data->samples[i].bytes);
        fit->largest_bytes = fmax(fit->largest_bytes, data->samples[i].bytes);
    }
    double largest_us = rh_curve_us(&fit->curve, fit->largest_bytes);
    fit->shows_bandwidth = fit->largest_bytes >= BANDWIDTH_BYTES ||
                           largest_us >= 2 * rh_curve_us(&fit->curve, smallest_bytes);
    if (fit->shows_bandwidth && smallest_bytes == fit->largest_bytes)
        fit->curve = (rh_curve){1, {{.us_per_byte = largest_us / fit->largest_bytes}}};
}

/* Fits one curve to all the tables of a kind. */
static bool fit_kind(const importing *m, rh_memory memory, rh_listing_kind kind, fitted *result) {
    static const char *const keys[LINK_KINDS] = {"one_way", "gap", "gap_both_ways"};
    RH_CLEANUP(rh_text_free) rh_text rows = {0};
    *result = (fitted){0};
    RH_TRY(pool(m, memory, kind, &rows));
    if (!rows.length) return true;
    rh_curve_data data = {(const rh_size_sample *)rows.bytes,
                          (int)(rows.length / sizeof(rh_size_sample)),
                          {m->eager_limit_bytes + 1},
                          m->eager_limit_bytes > 0};
    rh_curve_fit fit = {0};
    RH_TRY(rh_fit_curve(&data, &fit, m->error));
    result->curve = fit.curve;
    char name[64];
    snprintf(name, sizeof name, "%s.%s%s", m->name, memory == RH_DEVICE ? "device_" : "",
             keys[kind]);
    rh_fit_keep(m->calibration, name, data.samples, data.sample_count, fit.median_error,
                fit.worst_error);
    find_reach(&data, result);
    if (result->largest_bytes < LARGE_BYTES)
        rh_calibration_note(m->calibration, "%s: the tables end at %.0f bytes", name,
                            result->largest_bytes);
    return true;
}

static void continue_at(fitted *fit, double us_per_byte) {
    rh_curve *curve = &fit->curve;
    double from_bytes = fit->largest_bytes, from_us = rh_curve_us(curve, from_bytes);
    while (curve->piece_count == RH_MAX_CURVE_PIECES ||
           (curve->piece_count && curve->pieces[curve->piece_count - 1].from_bytes >= from_bytes))
        curve->piece_count--;
    curve->pieces[curve->piece_count++] =
        (rh_curve_piece){from_bytes, from_us - from_bytes * us_per_byte, us_per_byte};
}

/* A table that ends early says nothing of the bandwidth. Its curve goes on at that of the table
 * that reaches furthest, or else at the link's own, which may be missing. */
static void continue_short_curves(rh_transfer_cost own, fitted fits[LINK_KINDS]) {
    const fitted *furthest = NULL;
    for (const fitted *fit = fits; fit < fits + LINK_KINDS; fit++)
        if (fit->shows_bandwidth && (!furthest || fit->largest_bytes > furthest->largest_bytes))
            furthest = fit;
    double us_per_byte =
        furthest ? rh_curve_last_us_per_byte(&furthest->curve) : rh_transfer_us(own, 1);
    for (fitted *fit = fits; fit < fits + LINK_KINDS; fit++)
        if (fit->curve.piece_count && fit->largest_bytes < LARGE_BYTES &&
            (!fit->shows_bandwidth || (furthest && fit->largest_bytes < furthest->largest_bytes)))
            continue_at(fit, us_per_byte);
}

static void set_memory(const importing *m, rh_memory memory, fitted fits[LINK_KINDS]) {
    bool has_own = memory == RH_DEVICE && m->link->device.given;
    continue_short_curves(has_own ? m->link->device : m->link->host, fits);
    const rh_curve *one_way = &fits[RH_TIMES_PING_PONG].curve,
                   *both = &fits[RH_TIMES_TWO_STREAMS].curve;
    const rh_curve *gap =
        fits[RH_TIMES_STREAM].curve.piece_count ? &fits[RH_TIMES_STREAM].curve : both;
    if (!one_way->piece_count)
        rh_calibration_note(
            m->calibration,
            "%s, %s memory: there is no ping-pong table, so a lone message is taken "
            "to be as quick as one in a stream, which is too quick for small ones",
            m->name, rh_memory_name(memory));
    if (gap == both && both->piece_count)
        rh_calibration_note(
            m->calibration,
            "%s, %s memory: there is no one-way stream, so each direction gets half "
            "of the two-way rate, even alone",
            m->name, rh_memory_name(memory));
    else if (both->piece_count)
        m->link->both_ways = fmin(
            2, fmax(1, rh_curve_us(both, 8 * LARGE_BYTES) / rh_curve_us(gap, 8 * LARGE_BYTES)));
    rh_link_set_ping_pong(m->link, memory, one_way->piece_count ? one_way : gap);
    /* A handshake is as quick as the quickest message. A stream hides the latency, so with only
     * that, it is left out. */
    (memory == RH_DEVICE ? &m->link->device : &m->link->host)->latency_us =
        m->link->curves_at[memory].latency_us = rh_curve_least_us(one_way);
    m->link->gap[memory] = *gap;
    if (memory == RH_HOST) m->link->exchange.piece_count = 0;
}

static void complete(const importing *m, bool was_given) {
    rh_link *link = m->link;
    if (!link->host.given) {
        link->host = link->device;
        link->one_way[RH_HOST] = link->one_way[RH_DEVICE];
        link->curves_at[RH_HOST] = link->curves_at[RH_DEVICE];
        link->gap[RH_HOST] = link->gap[RH_DEVICE];
        rh_calibration_note(
            m->calibration,
            "%s, host memory: no table is of host memory, so it is taken to cost what device "
            "memory does",
            m->name);
    }
    if (m->eager_limit_bytes > 0) link->eager_limit_bytes = m->eager_limit_bytes;
    if (was_given) return;
    if (m->eager_limit_bytes == 0) link->eager_limit_bytes = ASSUMED_EAGER_BYTES;
    rh_calibration_note(
        m->calibration,
        "%s: assumed, since no table shows them: %sprogress only in MPI calls, and no "
        "cost to the hosts",
        m->name, m->eager_limit_bytes > 0 ? "" : "an eager limit of 16384 bytes (--eager-limit), ");
}

static bool has_tables(const importing *m, rh_memory memory) {
    for (int kind = 0; kind < LINK_KINDS; kind++)
        if (longest_table(m, memory, (rh_listing_kind)kind)) return true;
    return false;
}

/* What was said of costs that the tables replace is no longer true. The protocol stays as it was
 * assumed. */
static void drop_outdated_notes(const importing *m) {
    bool stays[2] = {[RH_HOST] = !has_tables(m, RH_HOST),
                     [RH_DEVICE] = m->link->device.given && !has_tables(m, RH_DEVICE)};
    for (int i = m->calibration->note_count - 1; i >= 0; i--) {
        const char *note = m->calibration->notes[i];
        if (rh_note_is_about(note, m->name) && !strstr(note, ": assumed, ") &&
            !(stays[RH_HOST] && rh_note_covers(note, m->name, RH_HOST)) &&
            !(stays[RH_DEVICE] && rh_note_covers(note, m->name, RH_DEVICE)))
            rh_calibration_drop_note(m->calibration, i);
    }
}

static bool import_memory(const importing *m, rh_memory memory) {
    const rh_listing *ping_pong = longest_table(m, memory, RH_TIMES_PING_PONG);
    fitted fits[LINK_KINDS];
    for (int kind = 0; kind < LINK_KINDS; kind++) {
        const rh_listing *table = longest_table(m, memory, (rh_listing_kind)kind);
        if (ping_pong && table && !rh_listing_keeps_up(ping_pong, table, m->error)) return false;
        if (!fit_kind(m, memory, (rh_listing_kind)kind, &fits[kind])) return false;
    }
    set_memory(m, memory, fits);
    return true;
}

static bool import_link(const importing *m) {
    bool was_given = m->link->host.given;
    if (!has_tables(m, RH_HOST) && !has_tables(m, RH_DEVICE)) return true;
    drop_outdated_notes(m);
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++)
        if (has_tables(m, memory) && !import_memory(m, memory)) return false;
    complete(m, was_given);
    return true;
}

bool rh_import_links(const rh_listings *tables, double eager_limit_bytes, rh_machine *machine,
                     rh_calibration *calibration, rh_error *error) {
    return import_link(&(importing){tables, false, "network", &machine->network, eager_limit_bytes,
                                    calibration, error}) &&
           import_link(&(importing){tables, true, "intra_node", &machine->intra_node,
                                    eager_limit_bytes, calibration, error});
}
