/* Names the work that lies outside all regions by the call sites round it. */
#include "trace/read/builder.h"

#include <stdlib.h>

/* The rest is of no account, and keeps no name. */
enum { MOST_NAMED = 200 };

typedef struct {
    rh_trace_work work;
    int from, to; /* sites */
} stretch;

static void add_lane(rh_builder *builder, const rh_lane *lane, rh_index_map *index_of,
                     rh_text *all) {
    const rh_span *spans = builder->trace->spans + lane->first_span;
    int from = RH_ABSENT;
    double now_us = lane->span_count ? spans->start_us : 0, work_us = 0;
    for (const rh_span *span = spans; span < spans + lane->span_count; span++) {
        if (span->parent != RH_ABSENT) continue;
        work_us += span->start_us - now_us;
        now_us = span->end_us;
        if (span->site == RH_ABSENT && span < spans + lane->span_count - 1) continue;
        int *index =
            rh_index_map_at(index_of, (uint64_t)(uint32_t)from << 32 | (uint32_t)span->site);
        if (*index == RH_ABSENT)
            *index = rh_builder_append(builder, all, &(stretch){.from = from, span->site},
                                       sizeof(stretch));
        if (builder->failed || !all->bytes) return;
        RH_ITEMS(stretch, *all)[*index].work.count++;
        RH_ITEMS(stretch, *all)[*index].work.time_us += work_us;
        from = span->site;
        work_us = 0;
    }
}

static int by_time(const void *a, const void *b) {
    const stretch *x = a, *y = b;
    return (x->work.time_us < y->work.time_us) - (x->work.time_us > y->work.time_us);
}

static const char *place_of(rh_trace *trace, int index, const char *otherwise) {
    if (index == RH_ABSENT) return otherwise;
    const rh_trace_site *site = &trace->sites[index];
    const char *text = site->line ? rh_arena_format(&trace->arena, "%s:%d", site->file, site->line)
                       : *site->function ? site->function
                                         : site->file;
    return text ? text : "";
}

bool rh_name_work(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    RH_CLEANUP(rh_text_free) rh_text all = {0};
    rh_index_map index_of = {0};
    for (int rank = 0; trace->site_count && rank < trace->rank_count; rank++)
        add_lane(builder, &trace->lanes[trace->ranks[rank].first_lane], &index_of, &all);
    RH_TRY((rh_index_map_free(&index_of) || rh_out_of_memory(builder->error)) && !builder->failed);
    int count = RH_LENGTH(stretch, all);
    if (count) qsort(all.bytes, (size_t)count, sizeof(stretch), by_time);
    for (int i = 0; i < count && i < MOST_NAMED; i++) {
        stretch s = RH_ITEMS(stretch, all)[i];
        rh_trace_region region = {rh_arena_format(&trace->arena, "work from %s to %s",
                                                  place_of(trace, s.from, "the start"),
                                                  place_of(trace, s.to, "the end")),
                                  RH_ACTIVITY_WORK};
        s.work.region = trace->region_count;
        if (region.name && RH_APPEND(&trace->arena, trace->regions, trace->region_count, region))
            RH_APPEND(&trace->arena, trace->work, trace->work_count, s.work);
    }
    return rh_arena_ok(&trace->arena, builder->error);
}
