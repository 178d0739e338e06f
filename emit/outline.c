/* A graph or a schedule in full, as text for a terminal. */
#include "emit/emit.h"

#include "model/rewrites/rewrites.h"
#include "model/schedule/instructions.h"

#include <math.h>
#include <string.h>

enum { NAME_WIDTH = 22, BAR_WIDTH = 56 };

static int columns_of(const char *name) {
    int columns = 0;
    for (const char *c = name; *c; c++) columns += (*c & 0xC0) != 0x80;
    return columns;
}

static void add_padded(rh_text *text, int indent, const char *name, int width) {
    rh_text_format(text, "%*s%s%*s ", indent, "", name,
                   (int)fmax(0, width - indent - columns_of(name)), "");
}

/* Over the ranks that run the op. */
static void add_range(rh_text *text, const rh_op *op, rh_per_rank quantity, int ranks,
                      const char *unit) {
    double least = INFINITY;
    double most = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (!rh_op_runs_on_rank(op, rank)) continue;
        least = fmin(least, rh_on_rank(quantity, rank));
        most = fmax(most, rh_on_rank(quantity, rank));
    }
    if (least < most) rh_text_format(text, " %.10g to", least);
    rh_text_format(text, " %.10g %s", most, unit);
}

static void add_conditions(const rh_graph *graph, const rh_op *op, rh_text *text) {
    if (op->on) {
        rh_text_format(text, "; only on ");
        rh_op_ranks_format(graph, op, text);
    }
    for (int i = 0; i < op->after_count; i++)
        rh_text_format(text, "%s%s", i ? ", " : "; after ", op->after[i]);
    for (int i = 0; i < op->after_previous_count; i++)
        rh_text_format(text, "%s%s", i ? ", " : "; after the previous step's ",
                       op->after_previous[i]);
}

static void add_details(const rh_graph *graph, const rh_op *op, rh_text *text) {
    rh_text_format(text, "%s", rh_op_label(op));
    if (rh_op_has_body(op)) add_range(text, op, op->time_us, graph->ranks, "us");
    if (rh_op_has_key(op, RH_KEY_BYTES)) add_range(text, op, op->bytes, graph->ranks, "bytes");
    if (rh_op_has_key(op, RH_KEY_TO))
        rh_text_format(text, " to the %s", rh_memory_name(op->memory));
    if (rh_op_is_wait(op)) rh_text_format(text, " for %s", op->subject);
    const rh_channel *channel = rh_op_named_channel(op);
    if (channel && !rh_op_has_call(op))
        rh_text_format(text, " on %s (%d message%s)", op->subject, channel->message_count,
                       channel->message_count == 1 ? "" : "s");
    if (channel && op->memory == RH_DEVICE)
        rh_text_format(text, op->via == RH_VIA_NCCL ? ", via NCCL" : ", in device memory");
    if (op->share < 1) rh_text_format(text, ", share %.2f", op->share);
    if (op->pieces > 1) rh_text_format(text, ", up to %d pieces", op->pieces);
    if (op->stream && (rh_op_is_on_stream(op) || (channel && op->memory == RH_DEVICE)))
        rh_text_format(text, ", stream %d", op->stream);
    if (rh_op_is_capturable(op)) rh_text_format(text, ", capturable");
    add_conditions(graph, op, text);
}

void rh_outline_graph(const rh_graph *graph, rh_text *text) {
    rh_text_format(text, "%s on %d rank%s:\n", graph->name, graph->ranks,
                   graph->ranks == 1 ? "" : "s");
    for (const rh_op *op = graph->ops; op < graph->ops + graph->declared_count; op++) {
        int depth = 0;
        for (int outer = op->parent; outer != RH_NONE; outer = graph->ops[outer].parent) depth++;
        rh_text_format(text, "  ");
        add_padded(text, 2 * depth, op->name, NAME_WIDTH);
        add_details(graph, op, text);
        rh_text_format(text, "\n");
    }
    rh_stream_set high = graph->baseline.high_priority_streams;
    if (high) {
        rh_text_format(text, "The baseline gives high priority to stream");
        rh_stream_set_format(high, high & (high - 1) ? "s " : " ", text);
        rh_text_format(text, ".\n");
    }
    if (graph->baseline.cuda_graph) rh_text_format(text, "The baseline uses CUDA Graphs.\n");
    if (graph->runs_ahead) rh_text_format(text, "A step does not drain its streams.\n");
}

static void add_graph_launch(const rh_instruction *launch, rh_text *text) {
    rh_stream_set streams = 0;
    int ops = 0;
    for (const rh_instruction *i = launch + 1; i <= launch + launch->other; i++) {
        streams |= rh_stream_set_of(i->stream);
        ops += i->action == RH_DO_LAUNCH;
    }
    rh_text_format(text, "  launch  a CUDA Graph of %d op%s on stream", ops, ops == 1 ? "" : "s");
    rh_stream_set_format(streams, launch->stream == RH_NONE ? "s " : " ", text);
    rh_text_format(text, ":\n");
}

static void add_event_wait(const rh_graph *graph, const rh_instruction *wait, rh_text *text) {
    rh_text_format(text, wait->scope == RH_NOT_CAPTURED ? "%12s" : "        |     %s", "");
    if (wait->action == RH_DO_HOST_WAIT)
        rh_text_format(text, "the host");
    else
        rh_text_format(text, "stream %d", wait->stream);
    rh_text_format(text, " waits for %s%s, for %s%s\n", graph->ops[wait->other].name,
                   wait->is_previous ? " of the step before" : "",
                   wait->op == RH_NONE ? "the end of the step" : graph->ops[wait->op].name,
                   wait->polls ? ", and polls MPI meanwhile" : "");
}

static void add_instruction(const rh_graph *graph, const rh_instruction *i,
                            rh_stream_set high_priority, rh_text *text) {
    const char *name = i->op == RH_NONE ? "" : graph->ops[i->op].name;
    switch (i->action) {
    case RH_DO_RUN:
        if (i->pieces == 1) rh_text_format(text, "  run     %s\n", name);
        if (i->piece == 1)
            rh_text_format(text, "  run     %s in %d pieces, polling MPI between them\n", name,
                           i->pieces);
        break;
    case RH_DO_LAUNCH_GRAPH: add_graph_launch(i, text); break;
    case RH_DO_LAUNCH:
        rh_text_format(text, "%s%s%s on stream %d%s\n",
                       i->scope == RH_NOT_CAPTURED ? "  launch  " : "        |   ", name,
                       rh_op_is_nccl(&graph->ops[i->op]) ? " via NCCL" : "", i->stream,
                       rh_stream_set_has(high_priority, i->stream) ? " (high priority)" : "");
        break;
    case RH_DO_STREAM_WAIT:
    case RH_DO_HOST_WAIT: add_event_wait(graph, i, text); break;
    case RH_DO_POST:
        rh_text_format(text, "  %-7s %s%s\n", graph->ops[i->op].has_wait ? "post" : "call", name,
                       i->turn == RH_FOR_NEXT_STEP   ? " for the next step"
                       : i->turn == RH_UNLESS_POSTED ? ", in the first step only"
                                                     : "");
        break;
    case RH_DO_WAIT:
        if (i->op != i->other) rh_text_format(text, "  wait    %s\n", name);
        break;
    default: break;
    }
}

void rh_outline_schedule(const rh_graph *graph, const rh_schedule *schedule, rh_text *text) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_translator *translator =
        rh_translator_create(graph, rh_schedule_stream_count(schedule), &arena);
    rh_op_sets sets = rh_op_sets_of(graph, schedule, schedule, &arena);
    text->failed |= arena.failed;
    if (graph->is_rewritten) {
        rh_text_format(text, "Rewritten: ");
        rh_rewrites_describe(graph, text);
        rh_text_format(text, ".\n");
    }
    for (int set = 0; !arena.failed && set < sets.firsts.count; set++) {
        rh_instructions program = rh_translate(translator, schedule, sets.firsts.items[set]);
        if (sets.firsts.count == 1) {
            rh_text_format(text, "Each rank of %s does:\n", graph->name);
        } else {
            rh_text_format(text, "%sOn ", set ? "\n" : "");
            rh_op_set_format(sets, set, text);
            rh_text_format(text, ", %s does%s\n", graph->name, program.count ? ":" : " nothing.");
        }
        for (int i = 0; i < program.count; i++)
            add_instruction(graph, &program.items[i], program.high_priority_streams, text);
    }
    if (graph->runs_ahead)
        rh_text_format(text, "The next step follows at once. After the last, the host drains its "
                             "streams.\n");
}

static bool share_row(const rh_interval *a, const rh_interval *b) {
    return a->lane == b->lane && a->op == b->op && a->is_graph_launch == b->is_graph_launch;
}

static void add_row_name(const rh_graph *graph, const rh_interval *first, int width,
                         rh_text *text) {
    RH_CLEANUP(rh_text_free) rh_text name = {0};
    if (first->lane >= 0)
        rh_text_format(text, "  stream%2d ", first->lane);
    else
        rh_text_format(text, "  %-9s", first->lane == RH_LANE_HOST ? "host" : "link");
    if (first->op == RH_NONE)
        rh_text_format(&name, graph->runs_ahead ? "(drain)" : "(end of step)");
    else
        rh_text_format(&name, first->is_graph_launch ? "(graph: %s...)" : "%s",
                       graph->ops[first->op].name);
    add_padded(text, 0, rh_text_string(&name), width);
    text->failed |= name.failed;
}

static void add_row(const rh_graph *graph, const rh_timeline *timeline, const rh_interval *first,
                    int width, rh_text *text) {
    char bars[BAR_WIDTH + 1] = "";
    memset(bars, ' ', BAR_WIDTH);
    double columns_per_us = BAR_WIDTH / timeline->end_us;
    for (const rh_interval *i = first; i < timeline->intervals + timeline->count; i++) {
        if (!share_row(i, first)) continue;
        int start = (int)fmin(BAR_WIDTH - 1, rint(i->start_us * columns_per_us));
        int end = (int)fmax(start + 1, fmin(BAR_WIDTH, rint(i->end_us * columns_per_us)));
        memset(bars + start, i->is_waiting ? '.' : '#', (size_t)(end - start));
    }
    add_row_name(graph, first, width, text);
    rh_text_format(text, "|%s|\n", bars);
}

static void add_rows(const rh_graph *graph, const rh_timeline *timeline, rh_text *text) {
    int width = NAME_WIDTH;
    for (const rh_interval *i = timeline->intervals; i < timeline->intervals + timeline->count; i++)
        if (i->op != RH_NONE)
            width = (int)fmax(width, columns_of(graph->ops[i->op].name) +
                                         (i->is_graph_launch ? columns_of("(graph: ...)") : 0));
    rh_text_format(text, "%*s0%*.1f us\n", width + 12, "", BAR_WIDTH - 2, timeline->end_us);
    for (int lane = RH_LANE_HOST; lane < RH_MAX_STREAMS; lane++) {
        for (const rh_interval *i = timeline->intervals; i < timeline->intervals + timeline->count;
             i++) {
            const rh_interval *first = timeline->intervals;
            while (i->lane == lane && !share_row(first, i)) first++;
            if (i->lane == lane && first == i) add_row(graph, timeline, i, width, text);
        }
    }
}

void rh_outline_timelines(const rh_graph *graph, const rh_op_set_timelines *shown, rh_text *text) {
    for (int i = 0; i < shown->count; i++) {
        int rank = shown->items[i]->rank;
        rh_text_format(text, "\nSimulated");
        if (shown->steps > 1) rh_text_format(text, " for %d steps", shown->steps);
        rh_text_format(text, ", on rank %d%s%s:\n", rank,
                       rank == shown->last_rank ? ", the last to finish" : "",
                       i ? "" : " (# busy, . waiting)");
        add_rows(graph, shown->items[i], text);
    }
    if (shown->count < shown->sets.firsts.count)
        rh_text_format(text, "\nThese are %d of the %d sets of ranks with the same ops.\n",
                       shown->count, shown->sets.firsts.count);
}
