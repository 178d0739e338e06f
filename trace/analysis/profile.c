/* Adds up where the time goes: by rank, by region and by path of calls. */
#include "base/map.h"
#include "base/statistics.h"
#include "trace/analysis/study.h"

#include <stdlib.h>

typedef struct {
    rh_region_time cost;
    int lane; /* in which `until_us` holds, plus 1; 0 if the rank has not been here */
    double until_us;
} tally;

typedef struct {
    rh_study *study;
    tally *tallies; /* by region, for one rank */
    int *visited, visited_count;
    rh_index_map children;
} profiling;

static void add(rh_region_time *sum, rh_region_time cost) {
    sum->calls += cost.calls;
    sum->total_us += cost.total_us;
    sum->self_us += cost.self_us;
}

static int child(profiling *p, int parent, int region) {
    rh_analysis *a = p->study->analysis;
    int *node = rh_index_map_at(&p->children, (uint64_t)parent << 32 | (uint32_t)region);
    if (*node != RH_ABSENT) return *node;
    rh_call_node added = {.region = region, .parent = parent};
    if (!RH_APPEND(&a->arena, a->nodes, a->node_count, added)) return 0;
    return *node = a->node_count - 1;
}

static tally *visit(profiling *p, int region, int lane) {
    tally *t = &p->tallies[region];
    if (!t->lane) p->visited[p->visited_count++] = region;
    if (t->lane != lane + 1) t->until_us = -INFINITY;
    t->lane = lane + 1;
    return t;
}

static void count_spans(profiling *p, int lane) {
    const rh_trace *trace = p->study->trace;
    const rh_span *spans = trace->spans + trace->lanes[lane].first_span;
    int path[RH_MAX_DEPTH + 1] = {0};
    for (const rh_span *s = spans; s < spans + trace->lanes[lane].span_count; s++) {
        double length_us = s->end_us - s->start_us;
        tally *t = visit(p, s->region, lane);
        add(&t->cost,
            (rh_region_time){s->calls, s->end_us > t->until_us ? length_us : 0, length_us});
        t->until_us = fmax(t->until_us, s->end_us);
        path[s->depth + 1] = child(p, path[s->depth], s->region);
        rh_call_node *nodes = p->study->analysis->nodes;
        add(&nodes[path[s->depth + 1]].cost, (rh_region_time){s->calls, length_us, length_us});
        if (s->parent == RH_ABSENT) {
            nodes->cost.total_us += length_us;
            continue;
        }
        p->tallies[trace->spans[s->parent].region].cost.self_us -= length_us;
        nodes[path[s->depth]].cost.self_us -= length_us;
    }
}

static void count_activities(profiling *p, int rank) {
    const rh_trace *trace = p->study->trace;
    const rh_trace_rank *its = &trace->ranks[rank];
    rh_analysis *a = p->study->analysis;
    rh_region_time outside = {0};
    rh_lane_walk walk = rh_walk_lane(trace, its->first_lane, its->start_us, its->end_us);
    for (rh_stretch s; rh_walk_next(&walk, &s);) {
        a->ranks[rank].activity_us[trace->regions[s.region].activity] += s.end_us - s.start_us;
        if (s.region == RH_OUTSIDE) outside.self_us += s.end_us - s.start_us;
    }
    outside.total_us = outside.self_us;
    visit(p, RH_OUTSIDE, its->first_lane)->cost = outside;
    add(&a->nodes->cost, outside);
}

/* What the root has of its own becomes its children, as far as that has a name. */
static void add_named_work(profiling *p) {
    const rh_trace *trace = p->study->trace;
    for (const rh_trace_work *w = trace->work; w && w < trace->work + trace->work_count; w++) {
        int node = child(p, 0, w->region);
        rh_call_node *nodes = p->study->analysis->nodes;
        if (!node) return;
        add(&nodes[node].cost, (rh_region_time){w->count, w->time_us, w->time_us});
        nodes->cost.self_us = fmax(0, nodes->cost.self_us - w->time_us);
    }
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void keep_usages(profiling *p, rh_rank_profile *rank) {
    qsort(p->visited, (size_t)p->visited_count, sizeof *p->visited, ascending);
    rank->usages = RH_NEW(p->study->arena, rh_usage, p->visited_count);
    for (int i = 0; rank->usages && i < p->visited_count; i++) {
        tally *t = &p->tallies[p->visited[i]];
        t->cost.self_us = fmax(t->cost.self_us, 0);
        rank->usages[rank->usage_count++] = (rh_usage){p->visited[i], t->cost};
        *t = (tally){0};
    }
    p->visited_count = 0;
}

static void compare_ranks(rh_study *study, int region, int *cursors) {
    rh_region_profile *profile = &study->analysis->regions[region];
    int rank_count = study->trace->rank_count, count = 0;
    for (int r = 0; r < rank_count; r++) {
        const rh_rank_profile *rank = &study->analysis->ranks[r];
        if (cursors[r] == rank->usage_count || rank->usages[cursors[r]].region != region) continue;
        rh_region_time cost = rank->usages[cursors[r]++].cost;
        add(&profile->cost, cost);
        if (!count || cost.self_us > profile->most_us) profile->most_rank = r;
        profile->most_us = fmax(profile->most_us, cost.self_us);
        study->sorted[count++] = cost.self_us;
    }
    if (2 * count < rank_count) return;
    while (count < rank_count) study->sorted[count++] = 0;
    profile->median_us = rh_median(study->sorted, count);
    profile->least_us = study->sorted[0];
}

static void find_typical_rank(rh_study *study) {
    const rh_trace *trace = study->trace;
    double *values = RH_NEW(&study->scratch, double, trace->rank_count);
    if (!values) return;
    for (int r = 0; r < trace->rank_count; r++)
        study->sorted[r] = trace->ranks[r].end_us - trace->ranks[r].start_us;
    rh_median(study->sorted, trace->rank_count);
    double usual_us = study->sorted[trace->rank_count * 3 / 4];
    for (int r = 0; r < trace->rank_count; r++) {
        const rh_trace_rank *rank = &trace->ranks[r];
        study->analysis->ranks[r].is_partial =
            rank->is_cut_off && rank->end_us - rank->start_us < 0.9 * usual_us;
        values[r] = rh_work_us(study->analysis, r);
    }
    double typical_us = rh_study_typical(study, values, NULL);
    for (int r = trace->rank_count - 1; r >= 0; r--)
        if (values[r] == typical_us && !study->analysis->ranks[r].is_partial)
            study->typical_rank = r;
}

void rh_study_profile(rh_study *study) {
    const rh_trace *trace = study->trace;
    profiling p = {.study = study,
                   .tallies = RH_NEW(&study->scratch, tally, trace->region_count),
                   .visited = RH_NEW(&study->scratch, int, trace->region_count)};
    int *cursors = RH_NEW(&study->scratch, int, trace->rank_count);
    child(&p, RH_ABSENT, RH_OUTSIDE);
    for (int r = 0; r < trace->rank_count && !study->scratch.failed && !study->arena->failed; r++) {
        for (int i = 0; i < trace->ranks[r].lane_count; i++)
            count_spans(&p, trace->ranks[r].first_lane + i);
        count_activities(&p, r);
        keep_usages(&p, &study->analysis->ranks[r]);
    }
    if (!study->arena->failed) add_named_work(&p);
    study->failed |= !rh_index_map_free(&p.children);
    if (study->scratch.failed) return;
    for (int region = 0; region < trace->region_count; region++)
        compare_ranks(study, region, cursors);
    find_typical_rank(study);
}

rh_region_time rh_analysis_cost(const rh_analysis *analysis, int rank, int region) {
    const rh_rank_profile *its = &analysis->ranks[rank];
    const rh_usage *usage =
        bsearch(&region, its->usages, (size_t)its->usage_count, sizeof *usage, ascending);
    return usage ? usage->cost : (rh_region_time){0};
}
