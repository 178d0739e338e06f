/* Reduces a trace to a heat map, a communication matrix and a call tree. */
#include "report/views.h"

#include "base/statistics.h"

#include <string.h>

enum { MOST_COLUMNS = 512, MOST_CELLS = 1 << 20 };
enum { MOST_MATRIX_SIDE = 256, MOST_CALL_NODES = 5000 };

/* The share of its time that the rank worked. A cell of the heat map is 1 more than a percentage,
 * or 0 for none. */
static void encode_shares(const rh_trace *trace, const rh_trace_rank *rank, int columns,
                          rh_text *digits) {
    double work_us[MOST_COLUMNS] = {0};
    double seen_us[MOST_COLUMNS] = {0};
    double width_us = trace->end_us / columns;
    rh_lane_walk walk = rh_walk_lane(trace, rank->first_lane, rank->start_us, rank->end_us);
    for (rh_stretch stretch; width_us > 0 && rh_walk_next(&walk, &stretch);) {
        bool works = trace->regions[stretch.region].activity == RH_ACTIVITY_WORK;
        int column = (int)fmax(0, stretch.start_us / width_us);
        for (; column < columns && column * width_us < stretch.end_us; column++) {
            double part_us = fmin(stretch.end_us, (column + 1) * width_us) -
                             fmax(stretch.start_us, column * width_us);
            seen_us[column] += part_us;
            work_us[column] += works ? part_us : 0;
        }
    }
    for (int column = 0; column < columns; column++)
        rh_add_digits(digits,
                      seen_us[column] > 0 ? 1 + 100 * work_us[column] / seen_us[column] : 0);
}

/* The work of the median rank in the median iteration, or 0. `scratch` has room for the ranks. */
static double typical_work_us(const rh_analysis *analysis, double *scratch) {
    int ranks = analysis->trace->rank_count;
    double medians_us[RH_MAX_SLICES];
    int count = 0;
    for (const rh_slice *s = analysis->slices; s < analysis->slices + analysis->slice_count; s++) {
        if (!s->iteration_count) continue;
        memcpy(scratch, s->work_us, (size_t)ranks * sizeof *scratch);
        medians_us[count++] = rh_median(scratch, ranks) / s->iteration_count;
    }
    return count ? rh_median(medians_us, count) : 0;
}

/* The rank's work in an iteration, over the typical. A column has the most of the slices in it, and
 * none where the rank is outside the loop. */
static void encode_loads(const rh_analysis *analysis, int rank, int columns, double typical_us,
                         rh_text *digits) {
    double cells[MOST_COLUMNS] = {0};
    double width_us = analysis->trace->end_us / columns;
    for (const rh_slice *s = analysis->slices; s < analysis->slices + analysis->slice_count; s++) {
        if (!s->iteration_count || !(s->work_us[rank] > 0)) continue;
        double cell = 1 + 100 * s->work_us[rank] / s->iteration_count / typical_us;
        int first = (int)fmin(round(s->start_us / width_us), columns - 1);
        int end = (int)fmin(fmax(round(s->end_us / width_us), first + 1), columns);
        for (int column = first; column < end; column++) cells[column] = fmax(cells[column], cell);
    }
    /* A rank may come to the loop long after the typical one, at whose times the slices are cut. */
    double before_us = analysis->slices->iteration_count ? 0 : analysis->slices->work_us[rank];
    for (int column = 0; column < columns; column++)
        rh_add_digits(digits, (column + 1) * width_us > before_us ? cells[column] : 0);
}

void rh_page_write_heat(const rh_analysis *analysis, rh_writer *writer) {
    const rh_trace *trace = analysis->trace;
    int columns = (int)fmax(1, fmin(MOST_COLUMNS, (double)MOST_CELLS / trace->rank_count));
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    double *scratch = RH_NEW(&arena, double, trace->rank_count);
    double typical_us = scratch ? typical_work_us(analysis, scratch) : 0;
    rh_text shares = {0};
    rh_text loads = {.failed = !scratch};
    for (int rank = 0; rank < trace->rank_count; rank++) {
        encode_shares(trace, &trace->ranks[rank], columns, &shares);
        if (typical_us > 0) encode_loads(analysis, rank, columns, typical_us, &loads);
    }
    rh_write_object(writer, "heat", RH_INLINE);
    rh_write_number(writer, "columns", columns);
    rh_write_measured(writer, "typical_us", typical_us);
    rh_write_digits(writer, "shares", &shares);
    rh_write_digits(writer, "loads", &loads);
    rh_write_object_end(writer);
}

void rh_page_write_matrix(const rh_analysis *analysis, rh_writer *writer) {
    int ranks = analysis->trace->rank_count;
    int block = (ranks + MOST_MATRIX_SIDE - 1) / MOST_MATRIX_SIDE;
    int side = (ranks + block - 1) / block;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_traffic *cells = RH_NEW(&arena, rh_traffic, side * side);
    for (int i = 0; cells && i < analysis->traffic_count; i++) {
        const rh_traffic *pair = &analysis->traffic[i];
        rh_traffic *cell = &cells[pair->from / block * side + pair->to / block];
        cell->messages += pair->messages;
        cell->bytes += pair->bytes;
        cell->waiting_us += pair->waiting_us;
    }
    rh_text digits = {.failed = !cells};
    for (int i = 0; cells && i < side * side; i++) {
        rh_add_digits(&digits, cells[i].messages);
        rh_add_digits(&digits, cells[i].bytes);
        rh_add_digits(&digits, rh_whole_ns(cells[i].waiting_us));
    }
    rh_write_object(writer, "matrix", RH_INLINE);
    rh_write_number(writer, "block", block);
    rh_write_number(writer, "side", side);
    rh_write_digits(writer, "cells", &digits);
    rh_write_object_end(writer);
}

static int count_nodes(const rh_analysis *analysis, double least_us) {
    int count = 0;
    for (int i = 0; i < analysis->node_count; i++)
        count += analysis->nodes[i].cost.total_us >= least_us;
    return count;
}

void rh_page_write_calls(const rh_analysis *analysis, rh_writer *writer) {
    double least_us = 0;
    while (count_nodes(analysis, least_us) > MOST_CALL_NODES) least_us = 2 * least_us + 1e-3;
    rh_write_number(writer, "calls_omitted",
                    analysis->node_count - count_nodes(analysis, least_us));
    rh_write_list(writer, "calls", RH_INLINE);
    for (int i = 0; i < analysis->node_count; i++) {
        const rh_call_node *node = &analysis->nodes[i];
        if (i && node->cost.total_us < least_us) continue;
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "id", i);
        rh_write_number(writer, "parent", node->parent);
        rh_write_number(writer, "region", node->region);
        rh_write_number(writer, "calls", node->cost.calls);
        rh_write_measured(writer, "total_us", node->cost.total_us);
        rh_write_measured(writer, "self_us", node->cost.self_us);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}
