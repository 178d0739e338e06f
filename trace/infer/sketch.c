/* Makes ops of a range of slots. The messages that share the slots of all their four ends are a
 * channel, and likewise the collectives that share two are one op. */
#include "trace/infer/sketch.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* For a datatype with gaps whose packing was not timed. */
static const double NOMINAL_PACKING_BYTES_PER_S = 2e9;

/* Within a slot. */
typedef enum { POSTS, WAITS, WORK, PHASES } phase;

typedef struct {
    rh_sketch *sketch;
    const rh_run *run;
    rh_slot_range slots;
    long *positions; /* by op */
    int position_count;
    int *launched; /* by slot of the range: its op on a stream */
    int step;
    rh_index_map class_of;
} builder;

int rh_sketch_add(rh_sketch *sketch, rh_op_kind kind, int label) {
    rh_arena *arena = &sketch->arena;
    int ranks = sketch->run->ranks;
    bool has_time = kind == RH_OP_CPU || kind == RH_OP_GPU || kind == RH_OP_COPY;
    bool has_bytes = kind == RH_OP_COPY || kind == RH_OP_COLLECTIVE;
    rh_sketch_op op = {kind,
                       label,
                       RH_NONE,
                       .on = RH_NEW(arena, bool, ranks),
                       has_time ? RH_NEW(arena, double, ranks) : NULL,
                       has_bytes ? RH_NEW(arena, double, ranks) : NULL,
                       .pieces = 1,
                       .channel = RH_NONE,
                       .target = RH_NONE,
                       .launches = 1,
                       .share = 1};
    if (arena->failed || !RH_APPEND(arena, sketch->ops, sketch->op_count, op)) return RH_NONE;
    return sketch->op_count - 1;
}

double rh_sketch_longest_us(const rh_sketch *sketch, const rh_sketch_op *op) {
    double most_us = 0;
    for (int rank = 0; op->time_us && rank < sketch->run->ranks; rank++)
        most_us = fmax(most_us, op->time_us[rank]);
    return most_us;
}

static bool is_within(const builder *b, int slot) {
    return slot >= b->slots.first_slot && slot < b->slots.end_slot;
}

/* Outside the range, a post goes to its start and a wait to its end, where neither can deadlock. */
static int clamped(const builder *b, int slot, phase when) {
    return is_within(b, slot) ? slot : when == POSTS ? b->slots.first_slot - 1 : b->slots.end_slot;
}

static int add(builder *b, rh_op_kind kind, int slot, phase when) {
    rh_sketch *sketch = b->sketch;
    int op = rh_sketch_add(sketch, kind, b->run->slots[slot].label);
    long position = (long)clamped(b, slot, when) * PHASES + when;
    if (op == RH_NONE || !RH_APPEND(&sketch->arena, b->positions, b->position_count, position))
        return RH_NONE;
    sketch->ops[op].step = b->step;
    return op;
}

static bool is_buffered(const rh_trace *trace, const rh_trace_message *message) {
    return message && strcasestr(rh_span_region(trace, message->send.posted)->name, "bsend");
}

/* Nothing waits for a buffered send, so its wait goes to the range's end. RH_NONE without memory.
 */
static int add_channel(builder *b, const int *slots, bool buffers) {
    static const rh_op_kind KINDS[] = {RH_OP_RECV, RH_OP_SEND, RH_OP_WAIT, RH_OP_WAIT};
    rh_sketch *sketch = b->sketch;
    rh_sketch_channel made = {0};
    for (int end = 0; end < RH_MESSAGE_ENDS; end++) {
        made.ops[end] = add(b, KINDS[end], slots[end], end < 2 ? POSTS : WAITS);
        if (made.ops[end] == RH_NONE) return RH_NONE;
        sketch->ops[made.ops[end]].channel = sketch->channel_count;
        if (end >= 2) sketch->ops[made.ops[end]].target = made.ops[end - 2];
    }
    if (buffers) b->positions[made.ops[RH_AWAIT_SEND]] = (long)b->slots.end_slot * PHASES + WAITS;
    if (!RH_APPEND(&sketch->arena, sketch->channels, sketch->channel_count, made)) return RH_NONE;
    return sketch->channel_count - 1;
}

static void add_message(builder *b, const int *slots, rh_message message,
                        const rh_trace_message *seen) {
    rh_sketch *sketch = b->sketch;
    uint64_t key = 0;
    for (int end = 0; end < RH_MESSAGE_ENDS; end++)
        key = rh_hash(key + 1, (uint64_t)clamped(b, slots[end], end < 2 ? POSTS : WAITS));
    int *index = rh_index_map_at(&b->class_of, key);
    if (*index == RH_ABSENT) *index = add_channel(b, slots, is_buffered(b->run->trace, seen));
    if (*index == RH_NONE) return;
    rh_sketch_channel *channel = &sketch->channels[*index];
    RH_APPEND(&sketch->arena, channel->messages, channel->message_count, message);
    for (int end = 0; end < RH_MESSAGE_ENDS; end++)
        sketch->ops[channel->ops[end]].on[end % 2 ? message.from : message.to] = true;
    if (!seen) return;
    double rate =
        seen->packing_mb_per_s > 0 ? 1e6 * seen->packing_mb_per_s : NOMINAL_PACKING_BYTES_PER_S;
    if (seen->packing_mb_per_s) sketch->ops[channel->ops[RH_POST_SEND]].packing_bytes_per_s = rate;
    if (seen->unpacking_mb_per_s)
        sketch->ops[channel->ops[RH_POST_RECEIVE]].packing_bytes_per_s = rate;
}

static void add_sent(builder *b, int index) {
    const rh_run *run = b->run;
    const rh_trace_message *seen = &run->trace->messages[index];
    int slots[RH_MESSAGE_ENDS];
    for (int end = 0; end < RH_MESSAGE_ENDS; end++)
        slots[end] = run->events[run->message_events[index][end]].slot;
    /* Two threads' clocks, or one call, may show a wait ahead of its post. */
    for (int end = 2; end < RH_MESSAGE_ENDS; end++)
        slots[end] = (int)fmax(slots[end], slots[end - 2]);
    add_message(b, slots,
                (rh_message){seen->from, seen->to, .bytes = fmin(seen->bytes, RH_MAX_BYTES)}, seen);
}

static void add_edges(builder *b, const rh_run_member *member, int posted, int done) {
    const rh_run *run = b->run;
    const rh_run_collective *c = &run->collectives[member->collective];
    const rh_run_member *members = run->members + c->first_member;
    for (int i = 0; i < member->block.edge_count; i++) {
        rh_trace_edge edge = run->trace->edges[member->block.first_edge + i];
        int peer = edge.place >= 0 && edge.place < c->member_count &&
                           members[edge.place].block.place == edge.place
                       ? edge.place
                       : 0;
        while (peer < c->member_count && members[peer].block.place != edge.place) peer++;
        if (peer < c->member_count && members[peer].rank != member->rank)
            add_message(b, (int[]){posted, posted, done, done},
                        (rh_message){member->rank, members[peer].rank,
                                     .bytes = fmin(edge.bytes, RH_MAX_BYTES)},
                        NULL);
    }
}

static void join_team(builder *b, int index, const rh_run_member *member) {
    const rh_run_collective *c = &b->run->collectives[member->collective];
    rh_sketch_op *op = &b->sketch->ops[index];
    op->call = c->call;
    op->root = c->root;
    op->has_wait = c->has_wait;
    op->on[member->rank] = true;
    op->bytes[member->rank] = fmin(
        RH_MAX_BYTES, rh_call_may_be_uneven(c->call) ? member->block.bytes : ceil(c->bytes - 1e-6));
    if (c->member_count == b->run->ranks) return;
    if (!op->team) op->team = RH_NEW(&b->sketch->arena, double, b->run->ranks);
    if (op->team) op->team[member->rank] = b->run->members[c->first_member].rank;
}

static void add_member(builder *b, const rh_run_member *member, int slot) {
    const rh_run_collective *c = &b->run->collectives[member->collective];
    int done = c->has_wait ? (int)fmax(slot, b->run->events[member->events[1]].slot) : slot;
    if (c->has_edges) {
        add_edges(b, member, slot, done);
        return;
    }
    uint64_t key = rh_hash(rh_hash(rh_hash(7, (uint64_t)slot), (uint64_t)clamped(b, done, WAITS)),
                           (uint64_t)c->call << 1 | c->has_wait);
    int *index = rh_index_map_at(&b->class_of, key);
    if (*index == RH_ABSENT) {
        *index = add(b, RH_OP_COLLECTIVE, slot, POSTS);
        if (c->has_wait) add(b, RH_OP_WAIT, done, WAITS);
    }
    if (b->sketch->arena.failed) return;
    join_team(b, *index, member);
    if (!c->has_wait) return;
    b->sketch->ops[*index + 1].target = *index;
    b->sketch->ops[*index + 1].on[member->rank] = true;
}

static void add_once(rh_sketch *sketch, rh_op_list *list, int op) {
    RH_EACH (known, *list)
        if (*known == op) return;
    RH_APPEND(&sketch->arena, list->items, list->count, op);
}

/* What lies before the range is noted by the slot at which it comes again, if it does. */
static void add_needs(builder *b, int op, int first_wait) {
    const rh_run *run = b->run;
    RH_EACH_WAIT(wait, run, first_wait) {
        if (wait->needed == RH_ABSENT) continue;
        int slot = run->events[run->device_ops[wait->needed].event].slot;
        int again = slot + b->slots.end_slot - b->slots.first_slot;
        int needed = is_within(b, slot) ? b->launched[slot - b->slots.first_slot] : RH_NONE;
        if (needed != RH_NONE && needed != op)
            add_once(b->sketch, &b->sketch->ops[op].needs, needed);
        else if (is_within(b, again) && run->slots[again].label == run->slots[slot].label)
            add_once(b->sketch, &b->sketch->ops[op].needs_previous, again);
    }
}

static void add_launch(builder *b, int slot, const rh_run_event *event, int rank) {
    const rh_run *run = b->run;
    const rh_device_op *seen = &run->trace->device_ops[event->subject];
    const rh_run_device_op *timed = &run->device_ops[event->subject];
    int *index = &b->launched[slot - b->slots.first_slot];
    if (*index == RH_NONE) {
        bool is_copy = seen->kind == RH_DEVICE_TO_HOST || seen->kind == RH_DEVICE_TO_DEVICE;
        *index = add(b,
                     timed->member != RH_ABSENT ? RH_OP_COLLECTIVE
                     : is_copy                  ? RH_OP_COPY
                                                : RH_OP_GPU,
                     slot, POSTS);
        if (*index == RH_NONE) return;
        rh_sketch_op *op = &b->sketch->ops[*index];
        op->is_nccl = timed->member != RH_ABSENT;
        op->is_in_graph = seen->is_in_graph;
        op->memory = seen->kind == RH_DEVICE_TO_HOST ? RH_HOST : RH_DEVICE;
        op->stream = timed->stream;
        op->share = seen->kind == RH_DEVICE_NCCL ? 0 : timed->share;
        op->host_us = timed->host_us;
    }
    rh_sketch_op *op = &b->sketch->ops[*index];
    op->on[rank] = true;
    op->host_us = op->kind == RH_OP_GPU ? fmin(op->host_us, timed->host_us) : 0;
    if (op->time_us) op->time_us[rank] = timed->time_us;
    if (op->bytes) op->bytes[rank] = seen->bytes;
    if (op->is_nccl && timed->member != RH_ABSENT)
        join_team(b, *index, &run->members[timed->member]);
    add_needs(b, *index, timed->first_wait);
}

/* What a launch cost a rank beyond what its op says is work too. */
static double work_after(const builder *b, const rh_run_event *event, int slot) {
    if (event->kind != RH_LAUNCH) return event->work_us;
    const rh_sketch_op *op = &b->sketch->ops[b->launched[slot - b->slots.first_slot]];
    double paid_us = op->kind == RH_OP_GPU ? op->host_us : b->run->launch_us;
    return fmax(0, event->work_us + b->run->device_ops[event->subject].host_us - paid_us);
}

static void add_work(builder *b, int slot) {
    const rh_run *run = b->run;
    int index = RH_NONE;
    for (int part = run->slots[slot].first_part; part < run->slots[slot + 1].first_part; part++) {
        const rh_run_event *event = &run->events[run->parts[part]];
        int rank = rh_run_event_rank(run, run->parts[part]);
        double work_us = work_after(b, event, slot);
        if (work_us <= 0 && event->kind != RH_AWAIT_DEVICE && event->kind != RH_LAUNCH) continue;
        if (index == RH_NONE && (index = add(b, RH_OP_CPU, slot, WORK)) == RH_NONE) return;
        rh_sketch_op *op = &b->sketch->ops[index];
        op->on[rank] = true;
        op->time_us[rank] = fmin(RH_MAX_TIME_US, op->time_us[rank] + work_us);
        op->pieces = (int)fmax(op->pieces, event->pieces);
        if (run->parts[part] + 1 < run->first_event[rank + 1]) op->next_label = event[1].label;
        op->synchronises |= event->kind == RH_AWAIT_DEVICE;
        if (event->kind == RH_AWAIT_DEVICE) add_needs(b, index, event->subject);
    }
}

static void add_slot(builder *b, int slot) {
    const rh_run *run = b->run;
    while (b->step < run->step_count && run->steps[b->step].slots.first_slot <= slot) b->step++;
    for (int part = run->slots[slot].first_part;
         part < run->slots[slot + 1].first_part && !b->sketch->arena.failed; part++) {
        const rh_run_event *event = &run->events[run->parts[part]];
        if (event->kind == RH_POST_SEND) add_sent(b, event->subject);
        if (event->kind == RH_POST_COLLECTIVE) add_member(b, &run->members[event->subject], slot);
        if (event->kind == RH_LAUNCH)
            add_launch(b, slot, event, rh_run_event_rank(run, run->parts[part]));
    }
    if (!b->sketch->arena.failed) add_work(b, slot);
}

static int by_position(const void *a, const void *b, void *positions) {
    int x = *(const int *)a, y = *(const int *)b;
    long apart = ((const long *)positions)[x] - ((const long *)positions)[y];
    return apart ? (apart < 0 ? -1 : 1) : x - y;
}

static int first_step_after(const rh_run *run, int slot) {
    int low = 0, high = run->step_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (run->steps[middle].slots.first_slot <= slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rh_sketch_slots(rh_sketch *sketch, const rh_run *run, rh_slot_range slots) {
    *sketch = (rh_sketch){.run = run, .high_priority_streams = run->high_priority_streams};
    builder b = {sketch, run, slots,
                 .launched = RH_NEW(&sketch->arena, int, slots.end_slot - slots.first_slot),
                 .step = first_step_after(run, slots.first_slot)};
    if (!b.launched) return;
    for (int slot = 0; slot < slots.end_slot - slots.first_slot; slot++) b.launched[slot] = RH_NONE;
    for (int slot = slots.first_slot; slot < slots.end_slot && !sketch->arena.failed; slot++)
        add_slot(&b, slot);
    sketch->arena.failed |= !rh_index_map_free(&b.class_of);
    int *order = RH_NEW(&sketch->arena, int, sketch->op_count);
    if (sketch->arena.failed) return;
    for (int op = 0; op < sketch->op_count; op++) {
        order[op] = op;
        rh_op_list *previous = &sketch->ops[op].needs_previous;
        for (int i = 0; i < previous->count; i++)
            previous->items[i] = b.launched[previous->items[i] - slots.first_slot];
    }
    qsort_r(order, (size_t)sketch->op_count, sizeof *order, by_position, b.positions);
    sketch->order = (rh_op_list){order, sketch->op_count};
}

void rh_sketch_copy(rh_sketch *copy, const rh_sketch *sketch) {
    *copy = (rh_sketch){.run = sketch->run, .high_priority_streams = sketch->high_priority_streams};
    rh_arena *arena = &copy->arena;
    for (int i = 0; i < sketch->op_count; i++)
        RH_APPEND(arena, copy->ops, copy->op_count, sketch->ops[i]);
    for (int i = 0; i < sketch->channel_count; i++)
        RH_APPEND(arena, copy->channels, copy->channel_count, sketch->channels[i]);
    RH_EACH (op, sketch->order) RH_APPEND(arena, copy->order.items, copy->order.count, *op);
}
