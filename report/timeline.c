/* Chooses the ranks that a page shows call by call, and writes their timeline. */
#include "report/views.h"

/* In a long run, a span takes about 20 bytes of the page, a message 29 and a segment of the
 * critical path 14. */
enum { MOST_RANKS = 4096, MOST_SPANS = 600000, MOST_MESSAGES = 150000, MOST_SEGMENTS = 50000 };

/* So many ranks are shown even if their calls must be merged for it. */
enum { LEAST_RANKS = 16, LEAST_LANE_SPANS = 64, RANKS_A_FINDING = 4, RANKS_A_RUN = 4 };

typedef struct {
    const rh_analysis *analysis;
    const rh_trace *trace;
    bool *is_chosen; /* by rank */
    int room;        /* for more ranks */
    double span_count;
    double exact_from_us;
} choice;

static void choose(choice *c, int rank) {
    if (!c->room || c->is_chosen[rank]) return;
    const rh_trace_rank *chosen = &c->trace->ranks[rank];
    c->is_chosen[rank] = true;
    c->room--;
    for (int lane = 0; lane < chosen->lane_count; lane++)
        c->span_count += c->trace->lanes[chosen->first_lane + lane].span_count;
}

static void choose_notable(choice *c) {
    const rh_analysis *a = c->analysis;
    if (a->segment_count) choose(c, a->segments[a->segment_count - 1].rank);
    for (const rh_trace_finding *f = a->findings; f < a->findings + a->finding_count; f++)
        for (int i = 0; i < f->ranks.count && i < RANKS_A_FINDING; i++)
            choose(c, f->ranks.ranks[i]);
    for (int i = 0; i < a->group_count; i++) choose(c, a->groups[i].representative);
    for (int i = 0, spared = c->room / 2; i < a->outlier_count && c->room > spared; i++)
        choose(c, a->outliers[i].rank);
    for (int i = 0, spared = c->room / 2; i < a->slice_count && c->room > spared; i++)
        if (a->slices[i].blamed.count) choose(c, a->slices[i].blamed.ranks[0]);
}

/* A message can only be drawn between two ranks that are shown. */
static void choose_partners(choice *c, rh_arena *arena) {
    const rh_analysis *a = c->analysis;
    const bool *notable =
        rh_arena_copy(arena, c->is_chosen, (size_t)c->trace->rank_count, sizeof(bool));
    for (int i = 0, spared = c->room / 4; notable && i < a->traffic_count && c->room > spared;
         i++) {
        if (notable[a->traffic[i].from]) choose(c, a->traffic[i].to);
        if (notable[a->traffic[i].to]) choose(c, a->traffic[i].from);
    }
}

/* In runs of neighbours, which are likely to exchange messages. */
static void choose_spread(choice *c) {
    int ranks = c->trace->rank_count;
    for (int stride = c->room ? RANKS_A_RUN * ranks / c->room : 0; stride && c->room; stride /= 2)
        for (int rank = 0; rank < ranks; rank++)
            if (rank % stride < RANKS_A_RUN) choose(c, rank);
}

static void write_ranks(const choice *c, rh_writer *writer) {
    const rh_trace *trace = c->trace;
    double kept = fmin(1, MOST_SPANS / fmax(c->span_count, 1));
    rh_write_list(writer, "ranks", RH_INLINE);
    for (int index = 0; index < trace->rank_count; index++) {
        if (!c->is_chosen[index]) continue;
        const rh_trace_rank *rank = &trace->ranks[index];
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_number(writer, "rank", index);
        rh_write_number(writer, "number", rank->number);
        rh_write_number(writer, "start", rank->start_us);
        rh_write_number(writer, "end", rank->end_us);
        rh_write_list(writer, "lanes", RH_INLINE);
        for (int lane = rank->first_lane; lane < rank->first_lane + rank->lane_count; lane++)
            rh_page_write_lane(c->analysis, lane,
                               (int)fmax(kept * trace->lanes[lane].span_count, LEAST_LANE_SPANS),
                               c->exact_from_us, writer);
        rh_write_list_end(writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}

static bool is_shown(const choice *c, const rh_trace_message *message) {
    return c->is_chosen[message->from] && c->is_chosen[message->to];
}

static void encode_end(const rh_trace *trace, int rank, int span, rh_text *digits) {
    rh_add_digits(digits, rank);
    rh_add_digits(digits, trace->spans[span].lane - trace->ranks[rank].first_lane);
    rh_add_digits(digits, trace->spans[span].depth);
}

/* How long the receiver waited for the message to be sent: in its receive, or in a probe before. */
static double waited_us(const rh_analysis *a, const rh_trace_message *message) {
    for (int span = message->receive.done; span >= message->receive.done - 1; span--) {
        const rh_wait *wait = rh_page_find_wait(a, span);
        if (wait && wait->kind == RH_WAIT_LATE_SENDER && wait->cause == message->send.posted)
            return wait->end_us - a->trace->spans[span].start_us;
    }
    return 0;
}

static int count_messages(const choice *c, double from_us, double to_us) {
    int count = 0;
    for (int i = 0; i < c->trace->message_count; i++) {
        const rh_trace_message *message = &c->trace->messages[i];
        count += is_shown(c, message) && message->sent_us >= from_us && message->sent_us <= to_us;
    }
    return count;
}

/* Too many messages are cut down to all those of one stretch, since a sample would mislead. */
static void write_messages(const choice *c, rh_writer *writer) {
    const rh_trace *trace = c->trace;
    double from_us = 0;
    double to_us = INFINITY;
    for (double length_us = trace->end_us, count;
         length_us > 1e-3 && (count = count_messages(c, from_us, to_us)) > MOST_MESSAGES;) {
        length_us *= 0.9 * MOST_MESSAGES / count;
        from_us = fmin(c->exact_from_us, trace->end_us - length_us);
        to_us = from_us + length_us;
    }
    rh_text digits = {0};
    for (const rh_trace_message *m = trace->messages; m < trace->messages + trace->message_count;
         m++) {
        if (!is_shown(c, m) || m->sent_us < from_us || m->sent_us > to_us) continue;
        encode_end(trace, m->from, m->send.posted, &digits);
        encode_end(trace, m->to, m->receive.done, &digits);
        rh_add_digits(&digits, rh_whole_ns(m->sent_us));
        rh_add_digits(&digits, rh_whole_ns(m->received_us) - rh_whole_ns(m->sent_us));
        rh_add_digits(&digits, m->bytes);
        rh_add_digits(&digits, rh_whole_ns(waited_us(c->analysis, m)));
    }
    rh_write_digits(writer, "messages", &digits);
    rh_write_number(writer, "messages_from_us", from_us);
    rh_write_number(writer, "messages_to_us", to_us);
}

/* Of too many segments, those are kept that are at least as long as equal ones would be. */
static void write_path(const choice *c, rh_writer *writer) {
    const rh_analysis *a = c->analysis;
    double shortest_us = a->segment_count > MOST_SEGMENTS ? c->trace->end_us / MOST_SEGMENTS : 0;
    rh_text digits = {0};
    for (int i = 0; i < a->segment_count; i++) {
        const rh_rank_period *segment = &a->segments[i];
        if (!c->is_chosen[segment->rank] || segment->end_us - segment->start_us < shortest_us)
            continue;
        rh_add_digits(&digits, segment->rank);
        rh_add_digits(&digits, rh_whole_ns(segment->start_us));
        rh_add_digits(&digits, rh_whole_ns(segment->end_us) - rh_whole_ns(segment->start_us));
    }
    rh_write_digits(writer, "path", &digits);
}

/* A region that is never on a thread gets the track of its lanes, which tells a kernel from work on
 * the host. */
static void write_regions(const rh_trace *trace, rh_arena *arena, rh_writer *writer) {
    bool *is_on_thread = RH_NEW(arena, bool, trace->region_count);
    rh_track *tracks = RH_NEW(arena, rh_track, trace->region_count);
    if (!is_on_thread || !tracks) return;
    is_on_thread[RH_OUTSIDE] = true;
    for (const rh_span *s = trace->spans; s < trace->spans + trace->span_count; s++) {
        tracks[s->region] = trace->lanes[s->lane].track;
        is_on_thread[s->region] |= tracks[s->region] == RH_TRACK_THREAD;
    }
    rh_write_list(writer, "regions", RH_INLINE);
    for (int i = 0; i < trace->region_count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "name", trace->regions[i].name);
        rh_write_string(writer, "activity", rh_activity_name(trace->regions[i].activity));
        if (!is_on_thread[i]) rh_write_string(writer, "track", rh_page_track_name(tracks[i]));
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}

void rh_page_write_timeline(const rh_analysis *analysis, rh_writer *writer) {
    const rh_trace *trace = analysis->trace;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    double fitting = (double)MOST_SPANS * trace->rank_count / fmax(trace->span_count, 1);
    choice c = {.analysis = analysis,
                .trace = trace,
                .is_chosen = RH_NEW(&arena, bool, trace->rank_count),
                .room = (int)fmin(fmax(fitting, LEAST_RANKS), fmin(MOST_RANKS, trace->rank_count)),
                .exact_from_us = trace->end_us / 2};
    if (analysis->finding_count) c.exact_from_us = analysis->findings[0].start_us;
    if (c.is_chosen) {
        choose_notable(&c);
        choose_partners(&c, &arena);
        choose_spread(&c);
        rh_write_object(writer, "timeline", RH_INLINE);
        rh_write_number(writer, "end_us", trace->end_us);
        write_regions(trace, &arena, writer);
        write_ranks(&c, writer);
        write_messages(&c, writer);
        write_path(&c, writer);
        rh_write_object_end(writer);
    }
    writer->text.failed |= arena.failed;
}
