/* Results as short text for a terminal. */
#include "emit/emit.h"

#include "base/statistics.h"
#include "model/rewrites/rewrites.h"

#include <math.h>
#include <string.h>

enum { LINE_WIDTH = 88 };

/* The place of the rank's first op from `place` on, or the schedule's length. */
static int next_own(const rh_schedule *schedule, const rh_graph *graph, int rank, int place) {
    while (place < schedule->length &&
           !rh_op_runs_on_rank(&graph->ops[schedule->order[place].op], rank))
        place++;
    return place;
}

static bool is_captured(const rh_schedule *schedule, const rh_graph *graph, int place) {
    return schedule->cuda_graph && place < schedule->length &&
           rh_op_is_capturable(&graph->ops[schedule->order[place].op]);
}

/* Goes on with the line that begins at `line_start`. Returns whether there is a CUDA Graph. */
static bool add_order(const rh_schedule *schedule, const rh_graph *graph, int rank,
                      size_t line_start, rh_text *text) {
    bool has_streams = rh_schedule_stream_count(schedule) > 1, is_open = false, has_graph = false;
    const char *indent = text->length - line_start > 1 ? "   " : " ";
    int first = next_own(schedule, graph, rank, 0);
    for (int place = first, next; place < schedule->length; place = next) {
        rh_entry entry = schedule->order[place];
        const rh_op *op = &graph->ops[entry.op];
        next = next_own(schedule, graph, rank, place + 1);
        if (place > first && text->length - line_start + strlen(op->name) > LINE_WIDTH) {
            line_start = text->length;
            rh_text_format(text, "\n%s", indent);
        }
        bool captures = is_captured(schedule, graph, place);
        rh_text_format(text, " %s%s", captures && !is_open ? "[" : "", op->name);
        if (has_streams && rh_op_is_on_stream(op)) rh_text_format(text, "@%d", entry.stream);
        if (entry.pieces > 1) rh_text_format(text, "/%d", entry.pieces);
        is_open = captures && is_captured(schedule, graph, next);
        has_graph |= captures;
        rh_text_format(text, "%s%s", captures && !is_open ? "]" : "",
                       next < schedule->length ? "," : "");
    }
    rh_text_format(text, first < schedule->length ? "\n" : " nothing\n");
    return has_graph;
}

void rh_summarise_schedule(const rh_schedule *schedule, const rh_graph *graph, rh_text *text) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    graph = rh_graph_of(schedule, graph);
    if (graph->is_rewritten) {
        rh_text_format(text, "  Rewritten: ");
        rh_rewrites_describe(graph, text);
        rh_text_format(text, ".\n");
    }
    rh_op_sets sets = rh_op_sets_of(graph, schedule, schedule, &arena);
    text->failed |= arena.failed;
    int picked[RH_MOST_SHOWN_OP_SETS], count = rh_op_sets_spread(sets, picked);
    bool has_graph = false;
    for (int i = 0; i < count; i++) {
        size_t line_start = text->length;
        rh_text_format(text, count > 1 ? "  " : " ");
        if (count > 1) rh_op_set_format(sets, picked[i], text);
        if (count > 1) rh_text_format(text, ":");
        has_graph |= add_order(schedule, graph, sets.firsts.items[picked[i]], line_start, text);
    }
    if (count < sets.firsts.count)
        rh_text_format(text, "  and other ops on %d more sets of ranks\n",
                       sets.firsts.count - count);
    if (has_graph) rh_text_format(text, "  with a CUDA Graph for each [...]\n");
    rh_stream_set high = schedule->high_priority_streams;
    if (!high) return;
    rh_text_format(text, "  with high priority for stream");
    rh_stream_set_format(high, high & (high - 1) ? "s " : " ", text);
    rh_text_format(text, "\n");
}

static void add_costs(const char *where, const rh_link *link, rh_text *text) {
    rh_text_format(text, "  %-14s %.2f us, ", where, link->host.latency_us);
    if (link->host.bandwidth_bytes_per_s > 0)
        rh_text_format(text, "%.0f MB/s", link->host.bandwidth_bytes_per_s / 1e6);
    else
        rh_text_format(text, "no bandwidth given");
}

static void summarise_link(const char *where, const rh_link *link, rh_text *text) {
    if (!link->host.given) {
        rh_text_format(text, "  %-14s not measured\n", where);
        return;
    }
    add_costs(where, link, text);
    if (isfinite(link->eager_limit_bytes))
        rh_text_format(text, ", eager up to %.0f bytes", link->eager_limit_bytes);
    rh_text_format(text, ", progress %s\n",
                   link->async            ? "at any time"
                   : link->posts_progress ? "only in MPI calls"
                                          : "only in polls and waits");
    const char *indent = "                 ";
    if (link->rendezvous == RH_OFFERED)
        rh_text_format(text, "%sa large message leaves at once if its receive is posted\n", indent);
    else if (link->rendezvous != RH_PUSHED)
        rh_text_format(text, "%slarge messages are %s by their receiver\n", indent,
                       link->rendezvous == RH_COPIED ? "copied" : "fetched");
    if (link->burst_bytes > 0)
        rh_text_format(text, "%s%.0f bytes pass at once after a pause\n", indent,
                       link->burst_bytes);
    if (link->both_ways > 1)
        rh_text_format(text, "%sboth ways at once take %.2f times as long\n", indent,
                       link->both_ways);
    if (link->ranks_to_fill > 1)
        rh_text_format(text, "%sit takes %.1f ranks to fill it\n", indent, link->ranks_to_fill);
    if (rh_link_slows_hosts(link))
        rh_text_format(text, "%swork loses %.1f%% beside sending, %.1f%% receiving, %.1f%% both\n",
                       indent, 100 * link->send_slowdown, 100 * link->receive_slowdown,
                       100 * (link->send_slowdown + link->receive_slowdown + link->both_slowdown));
}

static void summarise_nccl(const char *where, const rh_link *link, rh_text *text) {
    if (!link->host.given) return;
    add_costs(where, link, text);
    rh_text_format(text, "\n");
}

static void summarise_fits(const rh_calibration *calibration, rh_text *text) {
    double of_collectives[RH_MAX_SERIES];
    int collective_count = 0;
    const char *heading = "Error of each fit at sizes that were left out of it (median, worst):\n";
    for (const rh_series *series = calibration->series;
         series < calibration->series + calibration->series_count; series++) {
        if (isnan(series->median_error)) continue;
        rh_text_format(text, "%s", heading);
        heading = "";
        if (strncmp(series->name, "collectives.", strlen("collectives.")) == 0)
            of_collectives[collective_count++] = series->median_error;
        else
            rh_text_format(text, "  %-30s %5.1f%% %5.1f%%\n", series->name,
                           100 * series->median_error, 100 * series->worst_error);
    }
    if (!collective_count) return;
    double median = rh_median(of_collectives, collective_count);
    rh_text_format(text, "  %-30s %5.1f%% %5.1f%%\n", "collectives, by call", 100 * median,
                   100 * of_collectives[collective_count - 1]);
}

void rh_summarise_machine(const rh_machine *machine, const rh_calibration *calibration,
                          rh_text *text) {
    const rh_gpu *gpu = &machine->gpu;
    if (machine->nodes)
        rh_text_format(text, "%s: %d", machine->name, machine->nodes);
    else
        rh_text_format(text, "%s: any number of", machine->name);
    rh_text_format(text, " node%s of %d rank%s\n", machine->nodes == 1 ? "" : "s",
                   machine->ranks_per_node, machine->ranks_per_node == 1 ? "" : "s");
    summarise_link("within a node", &machine->intra_node, text);
    summarise_link("between nodes", &machine->network, text);
    if (gpu->per_node)
        rh_text_format(text,
                       "  %-14s %d a node, launch %.2f us, copies %.0f MB/s, MPI is %sGPU-aware\n",
                       "GPUs", gpu->per_node, gpu->launch_us, gpu->copy_bandwidth_bytes_per_s / 1e6,
                       gpu->aware_mpi ? "" : "not ");
    if (gpu->per_node && gpu->per_node < machine->ranks_per_node)
        rh_text_format(text, "  %-14s ranks that share one %s\n", "",
                       gpu->mps ? "run side by side (MPS)" : "take turns (no MPS)");
    if (gpu->per_node && rh_machine_has_graph_launch(machine))
        rh_text_format(text, "  %-14s a CUDA Graph's launch %.2f us\n", "", gpu->graph_launch_us);
    summarise_nccl("NCCL, a node", &machine->nccl.intra_node, text);
    summarise_nccl("NCCL, network", &machine->nccl.network, text);
    summarise_fits(calibration, text);
    for (int i = 0; i < calibration->note_count; i++)
        rh_text_format(text, "  - %s\n", calibration->notes[i]);
}
