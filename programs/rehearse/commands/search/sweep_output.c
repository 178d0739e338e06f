/* Prints a sweep as text, and writes it as JSON. */
#include "emit/emit.h"
#include "model/rewrites/rewrites.h"
#include "programs/rehearse/commands/search/search.h"
#include "search/space/space.h"

#include <math.h>
#include <string.h>

static void print_point(const rh_sweep_point *point, int width, int winner, rh_text *text) {
    rh_text_format(text, "%*s %12.1f %12.1f %10ld %7d", width, point->values[0],
                   point->search.result.baseline.prediction.us, point->winner.prediction.us,
                   point->search.result.evaluated, winner);
    if (!point->searched)
        rh_text_format(text, "   too few schedules to tell");
    else if (point->changed && isnan(point->previous_us))
        rh_text_format(text, "   changes: the last is not legal here");
    else if (point->changed)
        rh_text_format(text, "   changes: the last takes %.1f us here", point->previous_us);
    rh_text_format(text, "\n");
    rh_search_describe_shortage(&point->search.result, text);
}

/* What a person decides first: the alternatives, the streams and CUDA Graphs. */
static void describe_approach(const rh_sweep_point *point, rh_text *text) {
    const rh_schedule *schedule = point->winner.schedule;
    const rh_graph *graph = rh_graph_of(schedule, point->search.inputs.graph);
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_selection selection;
    text->failed |= !rh_selection_init(&selection, graph, &scratch);
    if (text->failed) return;
    rh_rewrites_describe(graph, text);
    if (graph->is_rewritten) rh_text_format(text, "; ");
    rh_schedule_choose(schedule, &selection);
    for (int op = RH_NONE; (op = rh_next_choice(&selection, op)) != RH_NONE;)
        if (graph->ops[op + 1].end < graph->ops[op].end)
            rh_text_format(text, "%s for %s; ", graph->ops[selection.chosen[op]].name,
                           graph->ops[op].name);
    int streams = __builtin_popcount(rh_schedule_used_streams(schedule, graph));
    rh_text_format(text, "%d stream%s", streams, streams == 1 ? "" : "s");
    if (schedule->high_priority_streams) rh_text_format(text, " with priorities");
    if (rh_has_capturable_op(schedule, graph))
        rh_text_format(text, "; %sCUDA Graphs", schedule->cuda_graph ? "" : "no ");
}

/* Describes the approach of the winner at `first`, and returns the last point that keeps it. */
static int find_range(const rh_sweep *sweep, int first, rh_text *approach) {
    describe_approach(&sweep->points[first], approach);
    for (int last = first;; last++) {
        if (last + 1 == sweep->count) return last;
        RH_CLEANUP(rh_text_free) rh_text next = {0};
        describe_approach(&sweep->points[last + 1], &next);
        approach->failed |= next.failed;
        if (strcmp(rh_text_string(approach), rh_text_string(&next)) != 0) return last;
    }
}

static void print_ranges(const rh_sweep *sweep, rh_text *text) {
    for (int first = 0, last; first < sweep->count; first = last + 1) {
        RH_CLEANUP(rh_text_free) rh_text approach = {0};
        last = find_range(sweep, first, &approach);
        if (last - first + 1 == sweep->count) {
            rh_text_format(text, "Only the order and the details change.\n");
            return;
        }
        rh_text_format(text, "%s  %s = %s", first ? "" : "What wins where:\n", sweep->keys[0],
                       sweep->points[first].values[0]);
        if (last > first) rh_text_format(text, " to %s", sweep->points[last].values[0]);
        rh_text_format(text, ": %s\n", rh_text_string(&approach));
        text->failed |= approach.failed;
    }
}

void rh_sweep_print(const rh_sweep *sweep, rh_text *text) {
    int width = (int)strlen(sweep->keys[0]);
    for (int i = 0; i < sweep->count; i++)
        width = (int)fmax(width, (double)strlen(sweep->points[i].values[0]));
    rh_text_format(text, "%*s  baseline us    winner us  schedules  winner\n", width,
                   sweep->keys[0]);
    int winner_count = 1;
    for (int i = 0; i < sweep->count; i++) {
        winner_count += sweep->points[i].changed;
        print_point(&sweep->points[i], width, winner_count, text);
    }
    if (!sweep->conclusive)
        rh_text_format(text,
                       "No conclusion: a search must prove its best, or try %d schedules and have "
                       "enough time.\nAllow more "
                       "--seconds or --evaluations. These are only the best that were seen.\n",
                       RH_LEAST_SWEEP_SCHEDULES);
    else if (winner_count == 1)
        rh_text_format(text, "The winner does not change.\n");
    else
        print_ranges(sweep, text);
    for (int i = 0, winner = 0; i < sweep->count; i++) {
        const rh_sweep_point *point = &sweep->points[i];
        if (i && !point->changed) continue;
        rh_text_format(text, "Winner %d, from %s = %s (@ stream, / pieces):\n", ++winner,
                       sweep->keys[0], point->values[0]);
        rh_summarise_schedule(point->winner.schedule, point->search.inputs.graph, text);
    }
    rh_assumptions_print(&sweep->assumptions, text);
}

static void write_ranges(const rh_sweep *sweep, rh_writer *writer) {
    rh_write_list(writer, "ranges", RH_MULTILINE);
    for (int first = 0, last; first < sweep->count; first = last + 1) {
        RH_CLEANUP(rh_text_free) rh_text approach = {0};
        last = find_range(sweep, first, &approach);
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "from", sweep->points[first].values[0]);
        rh_write_string(writer, "to", sweep->points[last].values[0]);
        rh_write_string(writer, "text", rh_text_string(&approach));
        rh_write_object_end(writer);
        writer->text.failed |= approach.failed;
    }
    rh_write_list_end(writer);
}

static void write_point(const rh_sweep *sweep, const rh_sweep_point *point, rh_writer *writer) {
    const rh_search_result *search = &point->search.result;
    const rh_graph *graph = point->search.inputs.graph;
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_write_string(writer, "value", point->values[0]);
    if (sweep->key_count > 1) {
        rh_write_object(writer, "with", RH_INLINE);
        for (int i = 1; i < sweep->key_count; i++)
            rh_write_string(writer, sweep->keys[i], point->values[i]);
        rh_write_object_end(writer);
    }
    rh_write_bool(writer, "searched", point->searched);
    rh_write_bool(writer, "changed", point->changed);
    rh_write_number(writer, "previous_winner_us", point->previous_us);
    rh_write_number(writer, "lower_bound_us", search->lower_bound_us);
    rh_write_number(writer, "evaluated", (double)search->evaluated);
    rh_search_write_shortage(search, writer);
    rh_candidate_write(&point->winner, graph, writer, "winner");
    rh_candidate_write(&search->top.items[0], graph, writer, "best");
    rh_candidate_write(&search->baseline, graph, writer, "baseline");
    rh_write_object_end(writer);
}

void rh_sweep_write(const rh_sweep *sweep, rh_writer *writer) {
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-sweep/1");
    rh_write_string(writer, "key", sweep->keys[0]);
    rh_write_bool(writer, "conclusive", sweep->conclusive);
    rh_write_list(writer, "changes", RH_INLINE);
    for (int i = 0; i < sweep->count; i++)
        if (sweep->points[i].changed) rh_write_string(writer, NULL, sweep->points[i].values[0]);
    rh_write_list_end(writer);
    write_ranges(sweep, writer);
    rh_assumptions_write(&sweep->assumptions, writer);
    rh_write_list(writer, "points", RH_MULTILINE);
    for (int i = 0; i < sweep->count; i++) write_point(sweep, &sweep->points[i], writer);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}
