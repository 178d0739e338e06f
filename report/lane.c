/* Encodes a lane's spans, merging runs of short ones into blocks until they are few enough. */
#include "report/views.h"

#include <limits.h>
#include <stdlib.h>

/* The kinds of record, as web/timeline/bands.js knows them. */
enum { PLAIN, WAITING, MERGED };

typedef struct {
    const rh_analysis *analysis;
    const rh_lane *lane;
    double shortest_us; /* of the spans that stand alone */
    double exact_from_us, exact_to_us;

    rh_text *digits; /* NULL while records are only counted */
    int count, deepest;
    double latest_ns;
    rh_span block;  /* the run of short siblings so far; none while it has no calls */
    double lead_us; /* of the block's region over the others in it */
} lane_encoder;

static void add_record(lane_encoder *p, const rh_span *span, int kind) {
    p->count++;
    if (span->depth > p->deepest) p->deepest = span->depth;
    if (!p->digits) return;
    double start_ns = fmax(rh_whole_ns(span->start_us), p->latest_ns);
    rh_add_digits(p->digits, 3.0 * span->depth + kind);
    rh_add_digits(p->digits, start_ns - p->latest_ns);
    rh_add_digits(p->digits, rh_whole_ns(span->end_us) - start_ns);
    rh_add_digits(p->digits, span->region);
    rh_add_digits(p->digits, span->calls);
    p->latest_ns = start_ns;
}

static int compare_to_wait(const void *span, const void *wait) {
    return *(const int *)span - ((const rh_wait *)wait)->span;
}

const rh_wait *rh_page_find_wait(const rh_analysis *analysis, int span) {
    if (!analysis->wait_count) return NULL;
    return bsearch(&span, analysis->waits, (size_t)analysis->wait_count, sizeof(rh_wait),
                   compare_to_wait);
}

const char *rh_page_track_name(rh_track track) {
    static const char *const names[] = {
        [RH_TRACK_THREAD] = "thread", [RH_TRACK_STREAM] = "stream", [RH_TRACK_LINK] = "link"};
    return names[track];
}

static void add_span(lane_encoder *p, int index) {
    const rh_analysis *analysis = p->analysis;
    const rh_span *span = &analysis->trace->spans[index];
    const rh_wait *wait = p->digits ? rh_page_find_wait(analysis, index) : NULL;
    add_record(p, span, wait ? WAITING : PLAIN);
    if (!wait) return;
    rh_add_digits(p->digits, rh_whole_ns(wait->end_us) - p->latest_ns);
    rh_add_digits(p->digits,
                  analysis->trace->ranks[rh_span_rank(analysis->trace, wait->cause)].number);
}

static void end_block(lane_encoder *p) {
    if (p->block.calls) add_record(p, &p->block, MERGED);
    p->block.calls = 0;
}

/* The block is named by a running vote, which a region with most of its time is sure to win. */
static void merge(lane_encoder *p, const rh_span *span) {
    rh_span *block = &p->block;
    if (span->parent != block->parent || span->start_us - block->start_us >= p->shortest_us)
        end_block(p);
    double length_us = span->end_us - span->start_us;
    if (!block->calls) {
        *block = *span;
        p->lead_us = length_us;
        return;
    }
    p->lead_us += span->region == block->region ? length_us : -length_us;
    if (p->lead_us < 0) block->region = span->region;
    p->lead_us = fabs(p->lead_us);
    block->end_us = span->end_us;
    block->calls = (int)fmin((double)block->calls + span->calls, INT_MAX);
}

static bool stands_alone(const lane_encoder *p, const rh_span *span) {
    return span->end_us - span->start_us >= p->shortest_us ||
           (span->end_us > p->exact_from_us && span->start_us < p->exact_to_us);
}

static lane_encoder go_through(lane_encoder p) {
    const rh_span *spans = p.analysis->trace->spans;
    for (int i = p.lane->first_span; i < p.lane->first_span + p.lane->span_count; i++) {
        if (stands_alone(&p, &spans[i])) {
            end_block(&p);
            add_span(&p, i);
        } else if (spans[i].parent == RH_ABSENT || stands_alone(&p, &spans[spans[i].parent])) {
            merge(&p, &spans[i]);
        }
    }
    end_block(&p);
    return p;
}

/* A quarter of the spans go to the exact stretch. */
static void coarsen(lane_encoder *p, int most_spans, double exact_from_us) {
    const rh_trace *trace = p->analysis->trace;
    const rh_span *first = &trace->spans[p->lane->first_span];
    const rh_span *latest = first + p->lane->span_count - 1 - most_spans / 4;
    while (first < latest && first->start_us < exact_from_us) first++;
    p->exact_from_us = first->start_us;
    p->exact_to_us = first[most_spans / 4].start_us;
    p->shortest_us = trace->end_us / most_spans / 2;
    while (p->shortest_us < trace->end_us && go_through(*p).count > most_spans)
        p->shortest_us *= 1.5;
}

void rh_page_write_lane(const rh_analysis *analysis, int lane, int most_spans, double exact_from_us,
                        rh_writer *writer) {
    rh_text digits = {0};
    lane_encoder p = {.analysis = analysis, .lane = &analysis->trace->lanes[lane]};
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_string(writer, "name", p.lane->name);
    rh_write_string(writer, "track", rh_page_track_name(p.lane->track));
    if (p.lane->span_count > most_spans) {
        coarsen(&p, most_spans, exact_from_us);
        rh_write_object(writer, "merged", RH_INLINE);
        rh_write_measured(writer, "below_us", p.shortest_us);
        rh_write_number(writer, "exact_from_us", p.exact_from_us);
        rh_write_number(writer, "exact_to_us", p.exact_to_us);
        rh_write_object_end(writer);
    }
    p.digits = &digits;
    rh_write_number(writer, "rows", go_through(p).deepest + 1);
    rh_write_digits(writer, "spans", &digits);
    rh_write_object_end(writer);
}
