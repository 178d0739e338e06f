/* Writes an analysis as JSON. */
#include "trace/analysis/analysis.h"

const char *rh_finding_kind_name(rh_finding_kind kind) {
    static const char *const NAMES[RH_FINDING_KIND_COUNT] = {
        "slow_rank", "slow_phase",    "late_sender",  "late_receiver",
        "waiting",   "communication", "uneven_region"};
    return NAMES[kind];
}

static void write_ranks(const rh_trace *trace, rh_rank_set set, rh_writer *w, const char *key) {
    rh_write_list(w, key, RH_INLINE);
    for (int i = 0; i < set.count; i++) rh_write_number(w, NULL, trace->ranks[set.ranks[i]].number);
    rh_write_list_end(w);
}

/* To the nanosecond, which is all that a trace holds. */
static void write_time(rh_writer *w, const char *key, double time_us) {
    rh_write_number(w, key, round(time_us * 1e3) / 1e3);
}

static void write_wait(const rh_analysis *a, rh_writer *w, const char *key, double time_us) {
    write_time(w, key, rh_if_known(rh_knows_waits(a->trace), time_us));
}

static void write_cost(rh_region_time cost, rh_writer *w) {
    rh_write_number(w, "calls", cost.calls);
    write_time(w, "total_us", cost.total_us);
    write_time(w, "self_us", cost.self_us);
}

static void write_region(const rh_trace *trace, int region, rh_writer *w) {
    if (region != RH_OUTSIDE) rh_write_string(w, "region", trace->regions[region].name);
}

static void write_findings(const rh_analysis *a, rh_writer *w) {
    rh_write_list(w, "findings", RH_MULTILINE);
    for (const rh_trace_finding *f = a->findings; f < a->findings + a->finding_count; f++) {
        rh_write_object(w, NULL, RH_MULTILINE);
        rh_write_string(w, "kind", rh_finding_kind_name(f->kind));
        rh_write_string(w, "text", f->text);
        write_time(w, "stake_us", f->stake_us);
        write_ranks(a->trace, f->ranks, w, "ranks");
        write_time(w, "start_us", f->start_us);
        write_time(w, "end_us", f->end_us);
        write_region(a->trace, f->region, w);
        rh_write_object_end(w);
    }
    rh_write_list_end(w);
}

static void write_outlier(const rh_analysis *a, int index, rh_writer *w) {
    const rh_outlier *o = &a->outliers[index];
    rh_write_number(w, "rank", a->trace->ranks[o->rank].number);
    write_time(w, "excess_us", o->excess_us);
    write_region(a->trace, o->region, w);
    rh_write_string(w, "text", o->text);
}

static void write_group(const rh_analysis *a, int index, rh_writer *w) {
    const rh_rank_group *g = &a->groups[index];
    rh_write_number(w, "representative", a->trace->ranks[g->representative].number);
    rh_write_string(w, "text", g->text);
    write_ranks(a->trace, g->members, w, "ranks");
}

static void write_slice(const rh_analysis *a, int index, rh_writer *w) {
    const rh_slice *s = &a->slices[index];
    write_time(w, "start_us", s->start_us);
    write_time(w, "end_us", s->end_us);
    rh_write_number(w, "first_iteration", s->first_iteration);
    rh_write_number(w, "iterations", s->iteration_count);
    write_time(w, "lost_us", rh_if_known(rh_knows_work(a->trace), s->lost_us));
    write_ranks(a->trace, s->blamed, w, "blamed_ranks");
}

static void write_regions(const rh_analysis *a, rh_writer *w) {
    rh_write_list(w, "regions", RH_MULTILINE);
    for (int i = RH_OUTSIDE + 1; i < a->trace->region_count; i++) {
        const rh_region_profile *p = &a->regions[i];
        if (p->cost.calls == 0) continue;
        rh_write_object(w, NULL, RH_INLINE);
        rh_write_string(w, "name", a->trace->regions[i].name);
        write_cost(p->cost, w);
        rh_write_string(w, "activity", rh_activity_name(a->trace->regions[i].activity));
        write_wait(a, w, "waiting_us", p->waiting_us);
        write_wait(a, w, "critical_us", p->critical_us);
        rh_write_object_end(w);
    }
    rh_write_list_end(w);
}

static void write_work(const rh_analysis *a, int index, rh_writer *w) {
    const rh_trace_work *work = &a->trace->work[index];
    rh_write_string(w, "name", a->trace->regions[work->region].name);
    rh_write_number(w, "count", work->count);
    write_time(w, "total_us", work->time_us);
}

static void write_rank(const rh_analysis *a, int rank, rh_writer *w) {
    const rh_rank_profile *p = &a->ranks[rank];
    rh_write_object(w, NULL, RH_MULTILINE);
    rh_write_number(w, "rank", a->trace->ranks[rank].number);
    rh_write_string(w, "host", a->trace->ranks[rank].host);
    rh_write_bool(w, "cut_off", a->trace->ranks[rank].is_cut_off);
    write_time(w, "work_us",
               rh_if_known(rh_knows_work(a->trace), p->activity_us[RH_ACTIVITY_WORK]));
    write_wait(a, w, "waiting_us", p->waiting_us);
    write_wait(a, w, "caused_us", p->caused_us);
    write_wait(a, w, "critical_us", p->critical_us);
    rh_write_list(w, "regions", RH_MULTILINE);
    for (const rh_usage *u = p->usages; u < p->usages + p->usage_count; u++) {
        if (u->region == RH_OUTSIDE) continue;
        rh_write_object(w, NULL, RH_INLINE);
        rh_write_string(w, "name", a->trace->regions[u->region].name);
        write_cost(u->cost, w);
        rh_write_object_end(w);
    }
    rh_write_list_end(w);
    rh_write_object_end(w);
}

static void write_communication(const rh_analysis *a, rh_writer *w) {
    static const char *const KEYS[RH_WAIT_KIND_COUNT] = {"late_sender_us", "late_receiver_us",
                                                         "collective_wait_us"};
    double bytes = 0;
    for (int i = 0; i < a->traffic_count; i++) bytes += a->traffic[i].bytes;
    rh_write_object(w, "communication", RH_MULTILINE);
    bool has_messages = !a->trace->lacks[RH_GAP_MESSAGES];
    bool has_collectives = !a->trace->lacks[RH_GAP_COLLECTIVES];
    rh_write_number(w, "messages", rh_if_known(has_messages, a->trace->message_count));
    rh_write_number(w, "bytes", rh_if_known(has_messages, bytes));
    rh_write_number(w, "collectives", rh_if_known(has_collectives, a->trace->collective_count));
    for (int i = 0; i < RH_WAIT_KIND_COUNT; i++) {
        bool is_known = i == RH_WAIT_COLLECTIVE ? has_collectives : has_messages;
        write_time(w, KEYS[i], rh_if_known(is_known, a->waiting_us[i]));
    }
    write_wait(a, w, "under_way_us", a->communication_us);
    write_wait(a, w, "hidden_us", a->hidden_us);
    rh_write_object_end(w);
}

void rh_analysis_write_list(const rh_analysis *analysis, rh_writer *writer, const char *key,
                            int count, void (*write)(const rh_analysis *, int index, rh_writer *)) {
    rh_write_list(writer, key, RH_MULTILINE);
    for (int i = 0; i < count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        write(analysis, i, writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}

void rh_analysis_write_gaps(const rh_analysis *analysis, rh_writer *writer) {
    rh_write_list(writer, "not_recorded", RH_INLINE);
    for (rh_gap gap = 0; gap < RH_GAP_COUNT; gap++)
        if (analysis->trace->lacks[gap]) rh_write_string(writer, NULL, rh_gap_name(gap));
    rh_write_list_end(writer);
}

void rh_analysis_write(const rh_analysis *analysis, rh_writer *writer) {
    const rh_trace *trace = analysis->trace;
    rh_write_number(writer, "ranks", trace->rank_count);
    rh_write_string(writer, "origin", trace->origin);
    write_time(writer, "duration_us", trace->end_us);
    rh_write_strings(writer, "warnings", trace->warnings, trace->warning_count, RH_MULTILINE);
    rh_analysis_write_gaps(analysis, writer);
    rh_write_strings(writer, "later_jobs", (const char *const *)trace->later_jobs.items,
                     trace->later_jobs.count, RH_INLINE);
    write_findings(analysis, writer);
    rh_write_list(writer, "outlier_ranks", RH_INLINE);
    for (int i = 0; i < analysis->outlier_count; i++)
        rh_write_number(writer, NULL, trace->ranks[analysis->outliers[i].rank].number);
    rh_write_list_end(writer);
    rh_analysis_write_list(analysis, writer, "outliers", analysis->outlier_count, write_outlier);
    rh_analysis_write_list(analysis, writer, "groups", analysis->group_count, write_group);
    write_communication(analysis, writer);
    write_regions(analysis, writer);
    rh_analysis_write_list(analysis, writer, "work", trace->work_count, write_work);
    rh_write_number(writer, "iterations", analysis->iteration_count);
    if (analysis->iteration_count)
        rh_write_string(writer, "iteration_marker", trace->regions[analysis->marker].name);
    rh_analysis_write_list(analysis, writer, "slices", analysis->slice_count, write_slice);
    rh_write_list(writer, "by_rank", RH_MULTILINE);
    for (int r = 0; r < trace->rank_count; r++) write_rank(analysis, r, writer);
    rh_write_list_end(writer);
}
