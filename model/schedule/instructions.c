/* Translates a schedule into one rank's instructions.
 *
 * The host, each stream and each op on a stream have a vector clock: for every stream, the latest
 * place in the order up to which that stream's work is known to be done. A wait is added only for
 * what the waiter's clock does not cover, and what none of its other waits brings along.
 *
 * A step that does not drain is gone through twice, with places that count on, and only the second
 * pass is kept. A wait for a place of the first is a wait for the step before. */
#include "model/schedule/instructions.h"

#include <string.h>

enum { USED_WITHIN = 1, USED_OUTSIDE = 2 }; /* an event, as to the CUDA Graph that its op is in */

struct rh_translator {
    const rh_graph *graph;
    rh_selection selection;
    int streams;
    const rh_schedule *schedule;
    int rank;
    int base;                      /* the place of the first op in this pass */
    int captured_from;             /* the place at which the open CUDA Graph begins, or RH_NONE */
    int *place;                    /* by op: its place in the order */
    int *op_clocks;                /* by place */
    int *clocks;                   /* by stream, and then the host's */
    int *parked_clocks;            /* by stream, while a CUDA Graph apart from them is open */
    int last[RH_MAX_STREAMS];      /* the place of each stream's latest op */
    int last_nccl[RH_MAX_STREAMS]; /* and of its latest via NCCL */
    int requests;                  /* the ops that have been posted to MPI and not yet awaited */
    unsigned char *uses;           /* by op: of its event */
    rh_instructions list;
};

int rh_most_instructions(const rh_graph *graph, int rank, int streams) {
    int count = streams;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (rank == RH_NONE || rh_op_runs_on_rank(op, rank))
            count += 2 * op->pieces + streams + 2 * rh_op_is_capturable(op);
    return count;
}

rh_translator *rh_translator_create(const rh_graph *graph, int streams, rh_arena *arena) {
    rh_translator *t = RH_NEW(arena, rh_translator, 1);
    if (!t) return NULL;
    int capacity = rh_most_instructions(graph, RH_NONE, streams), passes = 1 + graph->runs_ahead;
    *t = (rh_translator){.graph = graph,
                         .streams = streams,
                         .place = RH_NEW(arena, int, graph->op_count),
                         .op_clocks = RH_NEW(arena, int, (passes * graph->op_count * streams)),
                         .clocks = RH_NEW(arena, int, (streams + 1) * streams),
                         .parked_clocks = RH_NEW(arena, int, (streams * streams)),
                         .uses = RH_NEW(arena, unsigned char, graph->op_count),
                         .list.items = RH_NEW(arena, rh_instruction, capacity)};
    return rh_selection_init(&t->selection, graph, arena) ? t : NULL;
}

const rh_selection *rh_translator_select(rh_translator *translator, const rh_schedule *schedule) {
    rh_error cannot_happen;
    rh_schedule_choose(schedule, &translator->selection);
    rh_selection_update(&translator->selection, &cannot_happen);
    translator->schedule = schedule;
    for (int place = 0; place < schedule->length; place++)
        translator->place[schedule->order[place].op] = place;
    return &translator->selection;
}

static void add(rh_translator *t, rh_instruction instruction) {
    t->list.items[t->list.count++] = instruction;
}

static int *clock_at(const rh_translator *t, int *clocks, int index) {
    return clocks + (ptrdiff_t)index * t->streams;
}

static int *host_clock(const rh_translator *t) { return clock_at(t, t->clocks, t->streams); }

static void learn(const rh_translator *t, int *clock, const int *from) {
    for (int stream = 0; stream < t->streams; stream++)
        if (from[stream] > clock[stream]) clock[stream] = from[stream];
}

static bool may_be_held_by_nccl(const rh_translator *t) {
    for (int stream = 0; stream < t->streams; stream++)
        if (t->last_nccl[stream] > host_clock(t)[stream]) return true;
    return false;
}

/* Brings `clock` up to `wanted`. An op can only imply earlier ones, so the latest goes first. */
static void synchronise(rh_translator *t, int *clock, const int *wanted, rh_instruction wait) {
    for (;;) {
        int latest = RH_NONE;
        for (int stream = 0; stream < t->streams; stream++)
            if (wanted[stream] > clock[stream] && wanted[stream] > latest) latest = wanted[stream];
        if (latest == RH_NONE) return;
        wait.is_previous = latest < t->base;
        wait.other = t->schedule->order[wait.is_previous ? latest : latest - t->base].op;
        wait.polls = wait.action == RH_DO_HOST_WAIT && t->requests && may_be_held_by_nccl(t);
        if (t->captured_from != RH_NONE)
            wait.scope = latest < t->captured_from ? RH_ACROSS_CAPTURE : RH_WITHIN_CAPTURE;
        t->uses[wait.other] |= wait.scope == RH_WITHIN_CAPTURE ? USED_WITHIN : USED_OUTSIDE;
        add(t, wait);
        learn(t, clock, clock_at(t, t->op_clocks, latest));
    }
}

static void want(const rh_translator *t, rh_op_list needs, int base, int *wanted) {
    RH_EACH (need, needs) {
        const rh_op *op = &t->graph->ops[*need];
        if (!t->selection.active[*need] || !rh_op_is_on_stream(op)) continue;
        if (!rh_op_runs_on_rank(op, t->rank)) continue;
        int stream = t->schedule->order[t->place[*need]].stream;
        if (base + t->place[*need] > wanted[stream]) wanted[stream] = base + t->place[*need];
    }
}

/* An op on a stream also follows that stream's latest, which takes a wait only at the edge of a
 * CUDA Graph that is launched apart from its streams. */
static void await_needs(rh_translator *t, int *clock, rh_instruction wait) {
    const rh_op *op = &t->graph->ops[wait.op];
    int wanted[RH_MAX_STREAMS];
    for (int stream = 0; stream < t->streams; stream++) wanted[stream] = RH_NONE;
    if (wait.action == RH_DO_STREAM_WAIT) wanted[wait.stream] = t->last[wait.stream];
    want(t, op->needs, t->base, wanted);
    if (t->base) want(t, op->needs_previous, 0, wanted);
    synchronise(t, clock, wanted, wait);
}

static int sender_of(const rh_translator *t, int index) {
    const rh_op *op = &t->graph->ops[index];
    if (!rh_op_has_messages(op)) return RH_NONE;
    return rh_op_sends(op) ? index : t->selection.partner[index];
}

static void issue_on_stream(rh_translator *t, rh_entry entry, int place) {
    int *clock = clock_at(t, t->clocks, entry.stream);
    rh_capture_scope scope = t->captured_from == RH_NONE ? RH_NOT_CAPTURED : RH_WITHIN_CAPTURE;
    rh_instruction record = {RH_DO_RECORD, entry.op, .stream = entry.stream, .scope = scope};
    learn(t, clock, host_clock(t));
    await_needs(t, clock, (rh_instruction){RH_DO_STREAM_WAIT, entry.op, .stream = entry.stream});
    add(t, (rh_instruction){RH_DO_LAUNCH, entry.op, sender_of(t, entry.op), entry.stream,
                            .scope = scope});
    add(t, record);
    record.scope = RH_ACROSS_CAPTURE;
    if (scope == RH_WITHIN_CAPTURE) add(t, record);
    clock[entry.stream] = t->last[entry.stream] = place;
    if (rh_op_is_nccl(&t->graph->ops[entry.op])) t->last_nccl[entry.stream] = place;
    memcpy(clock_at(t, t->op_clocks, place), clock, (size_t)t->streams * sizeof *clock);
}

static void issue_on_host(rh_translator *t, rh_entry entry) {
    const rh_op *op = &t->graph->ops[entry.op];
    await_needs(t, host_clock(t), (rh_instruction){RH_DO_HOST_WAIT, .op = entry.op});
    if (rh_op_has_messages(op))
        add(t, (rh_instruction){RH_DO_POST, entry.op, .other = sender_of(t, entry.op),
                                .turn = op->is_posted_ahead ? RH_UNLESS_POSTED : RH_EVERY_STEP});
    if (rh_op_posts_ahead(op))
        add(t, (rh_instruction){RH_DO_POST, op->target, .other = sender_of(t, op->target),
                                .turn = RH_FOR_NEXT_STEP});
    int posted = rh_selection_blocks_on(&t->selection, entry.op);
    if (posted != RH_NONE) add(t, (rh_instruction){RH_DO_WAIT, entry.op, .other = posted});
    t->requests += rh_op_has_messages(op) - (posted != RH_NONE);
    for (int piece = 0; rh_op_is_host_work(op) && piece < entry.pieces; piece++) {
        if (piece) add(t, (rh_instruction){RH_DO_POLL, .op = entry.op});
        add(t, (rh_instruction){RH_DO_RUN, entry.op, .piece = piece, .pieces = entry.pieces});
    }
}

static bool is_own(const rh_translator *t, int place) {
    return rh_op_runs_on_rank(&t->graph->ops[t->schedule->order[place].op], t->rank);
}

/* Issues the capturable ops from `first` on as one launch, and returns the place of the last. */
static int issue_captured(rh_translator *t, int first) {
    const rh_entry *order = t->schedule->order;
    int last = first, stream = order[first].stream;
    for (int place = first; place < t->schedule->length; place++) {
        if (!is_own(t, place)) continue;
        if (!rh_op_is_capturable(&t->graph->ops[order[place].op])) break;
        if (order[place].stream != stream) stream = RH_NONE;
        last = place;
    }
    add(t, (rh_instruction){RH_DO_LAUNCH_GRAPH, order[first].op, .stream = stream});
    int count = stream == RH_NONE ? t->streams * t->streams : 0;
    memcpy(t->parked_clocks, t->clocks, (size_t)count * sizeof *t->clocks);
    for (int i = 0; i < count; i++) t->clocks[i] = RH_NONE;
    t->captured_from = t->base + first;
    for (int place = first; place <= last; place++)
        if (is_own(t, place)) issue_on_stream(t, order[place], t->base + place);
    t->captured_from = RH_NONE;
    memcpy(t->clocks, t->parked_clocks, (size_t)count * sizeof *t->clocks);
    return last;
}

static void issue_step(rh_translator *t, int base) {
    const rh_schedule *schedule = t->schedule;
    t->base = base;
    t->list.count = 0;
    memset(t->uses, 0, (size_t)t->graph->op_count);
    for (int place = 0; place < schedule->length; place++) {
        rh_entry entry = schedule->order[place];
        const rh_op *op = &t->graph->ops[entry.op];
        if (!rh_op_runs_on_rank(op, t->rank)) continue;
        if (!rh_op_is_on_stream(op))
            issue_on_host(t, entry);
        else if (schedule->cuda_graph && rh_op_is_capturable(op))
            place = issue_captured(t, place);
        else
            issue_on_stream(t, entry, base + place);
    }
}

/* Only at the end is it known which events are used, and so how long each CUDA Graph is. */
static rh_instructions drop_unused_events(rh_translator *t) {
    rh_instructions used = {t->list.items, 0, t->schedule->high_priority_streams, t->graph};
    rh_instruction *launch = NULL;
    for (const rh_instruction *i = used.items; i < used.items + t->list.count; i++) {
        int use = i->scope == RH_WITHIN_CAPTURE ? USED_WITHIN : USED_OUTSIDE;
        if (i->action == RH_DO_RECORD && !(t->uses[i->op] & use)) continue;
        if (i->action == RH_DO_LAUNCH_GRAPH) launch = &used.items[used.count];
        if (launch && i->scope != RH_NOT_CAPTURED) launch->other++;
        used.items[used.count++] = *i;
    }
    return used;
}

rh_instructions rh_translate_selected(rh_translator *t, int rank) {
    t->rank = rank;
    t->captured_from = RH_NONE;
    for (int i = 0; i < (t->streams + 1) * t->streams; i++) t->clocks[i] = RH_NONE;
    for (int stream = 0; stream < t->streams; stream++)
        t->last[stream] = t->last_nccl[stream] = RH_NONE;
    issue_step(t, 0);
    if (t->graph->runs_ahead)
        issue_step(t, t->schedule->length);
    else
        synchronise(t, host_clock(t), t->last, (rh_instruction){RH_DO_HOST_WAIT, .op = RH_NONE});
    return drop_unused_events(t);
}

rh_instructions rh_translate(rh_translator *t, const rh_schedule *schedule, int rank) {
    rh_translator_select(t, schedule);
    return rh_translate_selected(t, rank);
}

rh_instructions rh_operation_of(rh_instructions step) {
    for (const rh_instruction *i = step.items; i < step.items + step.count; i++)
        if (i->action == RH_DO_LAUNCH && i->other != RH_NONE) return step;
    int first = 0;
    int end = step.count;
    while (first < end && step.items[first].action != RH_DO_POST) first++;
    while (end > first && step.items[end - 1].action != RH_DO_WAIT) end--;
    return end > first ? rh_instructions_part(step, first, end - first) : step;
}
