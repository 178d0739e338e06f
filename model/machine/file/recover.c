/* Works out from a file's calibration what the file does not say of its fits. */
#include "model/machine/file/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Files carry four digits or more. */
static const double ROUNDING = 1e-3;

static bool agree(double a, double b) { return fabs(a - b) <= ROUNDING * fmax(a, b); }

static bool are_same(const rh_curve *a, const rh_curve *b) {
    bool same = a->piece_count == b->piece_count;
    for (int i = 0; same && i < a->piece_count; i++)
        same = a->pieces[i].fixed_us == b->pieces[i].fixed_us &&
               a->pieces[i].us_per_byte == b->pieces[i].us_per_byte;
    return same;
}

/* A fit leaves more samples than pieces, or else a note that says where they are. */
static bool was_fitted(const rh_link *link, const char *key, const rh_calibration *calibration) {
    int sample_count = 0;
    for (int i = 0; i < calibration->series_count; i++)
        if (strncmp(calibration->series[i].name, key, strlen(key)) == 0)
            sample_count += calibration->series[i].count;
    for (int i = 0; i < calibration->note_count; i++) {
        const char *note = calibration->notes[i];
        if (strncmp(note, key, strlen(key)) == 0 &&
            (strstr(note, ": fitted to ") || strstr(note, ": measured by ")))
            return true;
    }
    return sample_count > link->one_way[RH_HOST].piece_count &&
           sample_count > link->one_way[RH_DEVICE].piece_count;
}

/* A calibration takes the latency from the empty message, and an import from the quickest. With
 * only a stream to go by, an import leaves it out. */
static double fitted_latency_us(const rh_link *link, rh_memory memory) {
    const rh_curve *one_way = &link->one_way[memory];
    double now_us = rh_link_figures(link, memory).latency_us;
    double quickest_us = are_same(one_way, &link->gap[memory]) ? 0 : rh_curve_least_us(one_way);
    return agree(now_us, quickest_us) || agree(now_us, rh_curve_us(one_way, 0)) ? now_us
                                                                                : quickest_us;
}

/* A fit reads a link's figures off the ends of its curves. */
static void recover_link(rh_link *link, const char *key, const rh_calibration *calibration) {
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++) {
        const rh_curve *one_way = &link->one_way[memory];
        if (link->curves_at[memory].given || !one_way->piece_count ||
            !was_fitted(link, key, calibration))
            continue;
        double us_per_byte = rh_curve_last_us_per_byte(one_way);
        double fitted = us_per_byte > 0 ? 1e6 / us_per_byte : 0;
        double now = rh_link_figures(link, memory).bandwidth_bytes_per_s;
        link->curves_at[memory] = (rh_transfer_cost){true, fitted_latency_us(link, memory),
                                                     agree(now, fitted) ? now : fitted};
    }
}

static bool has_calibrated_blocks(const rh_collective_table *table) {
    if (table->count < 3 || table->count > RH_COUNT(rh_calibrated_blocks)) return false;
    for (int i = 0; i < table->count; i++)
        if (table->sizes[i].bytes != rh_calibrated_blocks[i]) return false;
    return true;
}

/* A fit that does not name its ranks is known by its samples, since it reaches from the smallest to
 * the largest, or else by the sizes of a calibration. */
static bool looks_fitted(const rh_machine *machine, const rh_calibration *calibration, rh_call call,
                         rh_call_form form) {
    rh_collective_table table = rh_collective_tables_of(&machine->collectives, call, form).items[0];
    if (!table.count || table.sizes->ranks) return false;
    rh_range sizes = rh_calibration_sizes(calibration, "collectives.%s.%s", rh_call_name(call),
                                          rh_call_form_name(form));
    rh_collective_tables with_sizes =
        rh_collective_tables_of(&machine->collectives, call == RH_BARRIER ? RH_BCAST : call, form);
    return ((float)table.sizes->bytes == sizes.least &&
            (float)table.sizes[table.count - 1].bytes == sizes.most) ||
           has_calibrated_blocks(with_sizes.items);
}

/* An import notes its ranks, and a calibration lists them. Returns RH_NONE if the file has neither.
 */
static int recorded_ranks(const rh_calibration *calibration, rh_call call) {
    char start[64];
    size_t length = (size_t)snprintf(start, sizeof start, "%s: fitted to ", rh_call_name(call));
    for (int i = calibration->note_count - 1; i >= 0; i--) {
        if (strncmp(calibration->notes[i], start, length) != 0) continue;
        long ranks = strtol(calibration->notes[i] + length, NULL, 10);
        if (ranks > 1 && ranks <= RH_MAX_RANKS) return (int)ranks;
    }
    return calibration->binding_count > 1 ? calibration->binding_count : RH_NONE;
}

void rh_machine_recover_fits(rh_machine *machine, const rh_calibration *calibration) {
    recover_link(&machine->network, "network", calibration);
    recover_link(&machine->intra_node, "intra_node", calibration);
    for (rh_call call = 0; call < RH_CALL_COUNT; call++)
        for (rh_call_form form = RH_BLOCKING; form <= RH_NONBLOCKING; form++)
            if (looks_fitted(machine, calibration, call, form))
                machine->collectives.of[call][form].recovered_ranks =
                    recorded_ranks(calibration, call);
}
