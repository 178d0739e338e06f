/* Matches as MPI does: the n-th send with the n-th receive of the same envelope, and the n-th
 * collective calls on a communicator with each other. */
#include "trace/read/builder.h"

#include "base/random.h"

typedef struct {
    rh_trace *trace;
    rh_side *sides;
    const rh_trace_block *blocks;
    int side_count, send_count;
    rh_index_map table;
    int *places; /* where the next message to each rank goes */
} matching;

/* Turns counts into the place of the first of each, and returns their sum. */
static int accumulate(int *counts, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        sum += counts[i];
        counts[i] = sum - counts[i];
    }
    return sum;
}

/* Leaves the send of each receive in its `next`. Returns the number of receives without one. */
static int pair(matching *m) {
    for (int i = m->side_count - 1; i >= 0; i--) {
        if (m->sides[i].type != RH_RECORD_SEND) continue;
        int *first = rh_index_map_at(&m->table, m->sides[i].key);
        m->sides[i].next = *first;
        *first = i;
        m->send_count++;
    }
    int unmatched = 0;
    for (int i = 0; i < m->side_count; i++) {
        rh_side *side = &m->sides[i];
        if (side->type != RH_RECORD_RECEIVE) continue;
        int *first = rh_index_map_at(&m->table, side->key);
        side->next = *first;
        unmatched += *first == RH_ABSENT;
        if (*first == RH_ABSENT) continue;
        *first = m->sides[*first].next;
        m->places[rh_span_rank(m->trace, side->calls.done)]++;
    }
    return unmatched;
}

static void list_messages(matching *m) {
    rh_trace *trace = m->trace;
    trace->message_count = accumulate(m->places, trace->rank_count);
    trace->messages = RH_NEW(&trace->arena, rh_trace_message, trace->message_count);
    for (int i = 0; trace->messages && i < m->side_count; i++) {
        const rh_side *receive = &m->sides[i];
        if (receive->type != RH_RECORD_RECEIVE || receive->next == RH_ABSENT) continue;
        const rh_side *send = &m->sides[receive->next];
        int to = rh_span_rank(trace, receive->calls.done);
        trace->messages[m->places[to]++] =
            (rh_trace_message){.bytes = send->bytes,
                               .from = rh_span_rank(trace, send->calls.posted),
                               .to = to,
                               .send = send->calls,
                               .receive = receive->calls,
                               .packing_mb_per_s = send->detail,
                               .unpacking_mb_per_s = receive->detail};
    }
}

/* Leaves the collective of each member in its `next`. */
static void number_collectives(matching *m) {
    for (int i = 0; i < m->side_count; i++) {
        rh_side *side = &m->sides[i];
        if (side->type != RH_RECORD_COLLECTIVE) continue;
        int region = m->trace->spans[side->calls.posted].region;
        uint64_t key = rh_hash(rh_hash(0, side->key), (uint64_t)region);
        int rank = rh_span_rank(m->trace, side->calls.posted);
        int turn = ++*rh_index_map_at(&m->table, rh_hash(key, ~(uint64_t)rank));
        int *collective = rh_index_map_at(&m->table, rh_hash(key, (uint64_t)turn));
        if (*collective == RH_ABSENT) *collective = m->trace->collective_count++;
        side->next = *collective;
    }
}

static void list_collectives(matching *m) {
    rh_trace *trace = m->trace;
    trace->collectives = RH_NEW(&trace->arena, rh_trace_collective, trace->collective_count);
    if (!trace->collectives) return;
    for (int i = 0; i < m->side_count; i++)
        if (m->sides[i].type == RH_RECORD_COLLECTIVE)
            trace->collectives[m->sides[i].next].member_count++;
    for (int i = 0; i < trace->collective_count; i++) {
        int count = trace->collectives[i].member_count;
        trace->collectives[i] = (rh_trace_collective){trace->member_count, 0};
        trace->member_count += count;
    }
    trace->members = RH_NEW(&trace->arena, rh_calls, trace->member_count);
    trace->blocks = RH_NEW(&trace->arena, rh_trace_block, trace->member_count);
    for (int i = 0; !trace->arena.failed && i < m->side_count; i++) {
        if (m->sides[i].type != RH_RECORD_COLLECTIVE) continue;
        rh_trace_collective *c = &trace->collectives[m->sides[i].next];
        int member = c->first_member + c->member_count++;
        trace->members[member] = m->sides[i].calls;
        if (m->sides[i].detail) trace->blocks[member] = m->blocks[m->sides[i].detail - 1];
    }
}

bool rh_match(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    matching m = {.trace = trace,
                  .sides = RH_ITEMS(rh_side, builder->sides),
                  .blocks = RH_ITEMS(rh_trace_block, builder->blocks),
                  .side_count = RH_LENGTH(rh_side, builder->sides),
                  .places = RH_NEW(&builder->scratch, int, trace->rank_count)};
    if (!m.places) return rh_out_of_memory(builder->error);
    int lone_receives = pair(&m);
    list_messages(&m);
    int lone_sends = m.send_count - trace->message_count;
    if (!rh_index_map_free(&m.table)) return rh_out_of_memory(builder->error);
    number_collectives(&m);
    if (!rh_index_map_free(&m.table)) return rh_out_of_memory(builder->error);
    list_collectives(&m);
    trace->lacks[RH_GAP_EVENTS] = lone_receives || lone_sends;
    /* A missing rank or a cut has been warned of, and explains them. */
    if (!trace->warning_count) {
        if (lone_receives)
            rh_builder_warn(builder, "the sends of %d messages were not found", lone_receives);
        if (lone_sends)
            rh_builder_warn(builder, "the receives of %d messages were not found", lone_sends);
    }
    return rh_arena_ok(&trace->arena, builder->error);
}
