/* Makes a machine's links from imported tables. */
#include "calibrate/fit/import/links.h"

#include "calibrate/fit/fit.h"
#include "model/link_edit.h"

#include <math.h>
#include <stdio.h>

enum { ASSUMED_EAGER_BYTES = 16384, LARGE_BYTES = 262144, LINK_KINDS = RH_TIMES_TWO_STREAMS + 1 };

typedef struct {
    const rh_listings *tables;
    bool within_node;
    const char *name; /* the link's key */
    rh_link *link;
    double eager_limit_bytes;
    rh_evidence *evidence;
    rh_error *error;
} importing;

rh_memory rh_listing_memory(const rh_listing *table) {
    if (table->run.buffers == RH_BUFFERS_UNSAID) return table->run.uses_gpu ? RH_DEVICE : RH_HOST;
    return table->run.buffers == RH_BUFFERS_HOST ? RH_HOST : RH_DEVICE;
}

bool rh_listing_is_usable(const rh_listing *table) {
    return table->kind != RH_TIMES_OTHER && table->row_count > 1 &&
           table->run.buffers != RH_BUFFERS_MIXED;
}

static void note_fit(const importing *m, const char *name, const rh_curve_data *data,
                     const rh_curve_fit *fit) {
    rh_fit_keep(m->evidence, name, data->samples, data->sample_count, fit->median_error,
                fit->worst_error);
    double largest_bytes = 0;
    for (int i = 0; i < data->sample_count; i++)
        largest_bytes = fmax(largest_bytes, data->samples[i].bytes);
    if (largest_bytes < LARGE_BYTES)
        rh_evidence_note(m->evidence,
                         "%s: the tables end at %.0f bytes; larger messages are a guess", name,
                         largest_bytes);
}

/* Fits one curve to all the tables of a kind. It has no piece if there is none. */
static bool fit_kind(const importing *m, rh_memory memory, rh_listing_kind kind, rh_curve *curve) {
    static const char *const keys[LINK_KINDS] = {"one_way", "gap", "gap_both_ways"};
    rh_text rows = {0};
    for (int i = 0; i < m->tables->count; i++) {
        const rh_listing *table = &m->tables->items[i];
        if (rh_listing_is_usable(table) && table->kind == kind &&
            rh_listing_memory(table) == memory &&
            rh_listing_is_within_node(table) == m->within_node)
            rh_text_add(&rows, table->rows, (size_t)table->row_count * sizeof *table->rows);
    }
    rh_curve_data data = {(const rh_size_sample *)rows.bytes,
                          (int)(rows.length / sizeof(rh_size_sample)),
                          {m->eager_limit_bytes + 1},
                          m->eager_limit_bytes > 0};
    rh_curve_fit fit = {0};
    bool ok = rh_text_ok(&rows, m->error) && (!rows.length || rh_fit_curve(&data, &fit, m->error));
    char name[64];
    snprintf(name, sizeof name, "%s.%s%s", m->name, memory == RH_DEVICE ? "device_" : "",
             keys[kind]);
    if (ok && rows.length) note_fit(m, name, &data, &fit);
    *curve = fit.curve;
    rh_text_free(&rows);
    return ok;
}

static void set_memory(const importing *m, rh_memory memory, const rh_curve curves[LINK_KINDS]) {
    const rh_curve *one_way = &curves[RH_TIMES_PING_PONG], *both = &curves[RH_TIMES_TWO_STREAMS];
    const rh_curve *gap = curves[RH_TIMES_STREAM].piece_count ? &curves[RH_TIMES_STREAM] : both;
    if (!one_way->piece_count)
        rh_evidence_note(m->evidence,
                         "%s: there is no ping-pong table, so a lone message is taken to be as "
                         "quick as one in a stream, which is too quick for small ones",
                         m->name);
    if (gap == both && both->piece_count)
        rh_evidence_note(m->evidence,
                         "%s: there is no one-way stream, so each direction gets half of the "
                         "two-way rate, even alone",
                         m->name);
    else if (both->piece_count)
        m->link->both_ways = fmin(
            2, fmax(1, rh_curve_us(both, 8 * LARGE_BYTES) / rh_curve_us(gap, 8 * LARGE_BYTES)));
    rh_link_set_ping_pong(m->link, memory, one_way->piece_count ? one_way : gap);
    /* A handshake is as quick as the quickest message. A stream hides the latency, so with only
     * that, it is left out. */
    (memory == RH_DEVICE ? &m->link->device : &m->link->host)->latency_us =
        m->link->curves_at[memory].latency_us = rh_curve_least_us(one_way);
    m->link->gap[memory] = *gap;
}

static void complete(const importing *m, bool was_given) {
    rh_link *link = m->link;
    if (!link->host.given) {
        link->host = link->device;
        link->one_way[RH_HOST] = link->one_way[RH_DEVICE];
        link->curves_at[RH_HOST] = link->curves_at[RH_DEVICE];
        link->gap[RH_HOST] = link->gap[RH_DEVICE];
        rh_evidence_note(
            m->evidence,
            "%s, host memory: no table is of host memory, so it is taken to cost what device "
            "memory does",
            m->name);
    }
    if (m->eager_limit_bytes > 0) link->eager_limit_bytes = m->eager_limit_bytes;
    if (was_given) return;
    if (m->eager_limit_bytes == 0) link->eager_limit_bytes = ASSUMED_EAGER_BYTES;
    rh_evidence_note(
        m->evidence,
        "%s: assumed, since no table shows them: %sprogress only in MPI calls, and no "
        "cost to the hosts",
        m->name, m->eager_limit_bytes > 0 ? "" : "an eager limit of 16384 bytes (--eager-limit), ");
}

static bool import_link(const importing *m) {
    bool was_given = m->link->host.given, changed = false;
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++) {
        rh_curve curves[LINK_KINDS];
        bool any = false;
        for (int kind = 0; kind < LINK_KINDS; kind++) {
            if (!fit_kind(m, memory, (rh_listing_kind)kind, &curves[kind])) return false;
            any |= curves[kind].piece_count > 0;
        }
        if (any) set_memory(m, memory, curves);
        changed |= any;
    }
    if (changed) complete(m, was_given);
    return true;
}

bool rh_import_links(const rh_listings *tables, double eager_limit_bytes, rh_machine *machine,
                     rh_error *error) {
    return import_link(&(importing){tables, false, "network", &machine->network, eager_limit_bytes,
                                    &machine->evidence, error}) &&
           import_link(&(importing){tables, true, "intra_node", &machine->intra_node,
                                    eager_limit_bytes, &machine->evidence, error});
}
