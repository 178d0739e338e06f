/* An analysis as a short text. */
#include "trace/analysis/study.h"

#include <stdio.h>

enum { REGIONS_SHOWN = 8, GROUPS_SHOWN = 4 };

static double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

static void add_findings(const rh_analysis *a, rh_text *text) {
    rh_text_format(text, "\n");
    if (!a->finding_count)
        rh_text_format(text,
                       rh_is_whole(a->trace)
                           ? "Nothing stands out.\n"
                           : "The trace is incomplete, and what it holds gives no finding.\n");
    for (int i = 0; i < a->finding_count; i++)
        rh_text_format(text, "%d. %s At stake: %s.\n", i + 1, a->findings[i].text,
                       rh_phrase_time(a->findings[i].stake_us).text);
}

static bool precedes(const rh_analysis *a, int x, int y) {
    double x_us = a->regions[x].cost.self_us, y_us = a->regions[y].cost.self_us;
    return x_us != y_us ? x_us > y_us : x < y;
}

static void add_regions(const rh_analysis *a, rh_text *text) {
    const rh_trace *trace = a->trace;
    rh_text_format(text, "\n%10s %10s %10s %8s  %s\n", "calls", "total", "self", "critical",
                   "region, summed over the ranks");
    for (int shown = 0, last = RH_ABSENT; shown < REGIONS_SHOWN; shown++) {
        int next = RH_ABSENT;
        for (int i = 0; i < trace->region_count; i++)
            if ((last == RH_ABSENT || precedes(a, last, i)) &&
                (next == RH_ABSENT || precedes(a, i, next)))
                next = i;
        if (next == RH_ABSENT || a->regions[next].cost.self_us == 0) return;
        const rh_region_profile *p = &a->regions[last = next];
        char critical[16] = "unknown";
        if (rh_knows_waits(trace))
            snprintf(critical, sizeof critical, "%.0f%%", percent(p->critical_us, trace->end_us));
        rh_text_format(text, "%10.0f %10s %10s %8s  %s\n", p->cost.calls,
                       rh_phrase_time(p->cost.total_us).text, rh_phrase_time(p->cost.self_us).text,
                       critical, rh_phrase_name(trace, next).text);
    }
}

static void add_balance(const rh_analysis *a, rh_text *text) {
    double lost_us = 0;
    for (int i = 0; i < a->slice_count; i++) lost_us += a->slices[i].lost_us;
    if (rh_knows_work(a->trace))
        rh_text_format(text, "\nImbalance loses %s (%.0f%% of the run).",
                       rh_phrase_time(lost_us).text, percent(lost_us, a->trace->end_us));
    else
        rh_text_format(text, "\nWhat imbalance loses is unknown.");
    rh_text_format(text, " Outliers: %d.\n", a->outlier_count);
    for (int i = 0; a->group_count > 1 && i < a->group_count && i < GROUPS_SHOWN; i++)
        rh_text_format(text, "  %s: %s\n",
                       rh_phrase_ranks(a->trace, a->groups[i].members, false).text,
                       a->groups[i].text);
}

static void add_named_work(const rh_trace *trace, rh_text *text) {
    enum { MOST_NAMED = 3 };
    for (int i = 0; i < trace->work_count && i < MOST_NAMED; i++) {
        double mean_us = trace->work[i].time_us / trace->rank_count;
        if (mean_us < trace->end_us / 20) break;
        rh_text_format(text, "%s%s a rank: %s\n", i ? "" : "\n", rh_phrase_time(mean_us).text,
                       rh_phrase_name(trace, trace->work[i].region).text);
    }
}

static rh_phrase mean_wait(const rh_analysis *a, rh_wait_kind kind) {
    return rh_phrase_time(a->waiting_us[kind] / a->trace->rank_count);
}

static void add_waits(const rh_analysis *a, rh_text *text) {
    const bool *lacks = a->trace->lacks;
    if (lacks[RH_GAP_MESSAGES] && lacks[RH_GAP_COLLECTIVES])
        rh_text_format(text, "How long ranks wait for each other is unknown.\n");
    else if (lacks[RH_GAP_MESSAGES])
        rh_text_format(text,
                       "A rank waits on average %s in collectives. Its waits for messages are "
                       "unknown.\n",
                       mean_wait(a, RH_WAIT_COLLECTIVE).text);
    else if (lacks[RH_GAP_COLLECTIVES])
        rh_text_format(text,
                       "A rank waits on average %s for late senders and %s for late receivers. Its "
                       "waits in collectives are unknown.\n",
                       mean_wait(a, RH_WAIT_LATE_SENDER).text,
                       mean_wait(a, RH_WAIT_LATE_RECEIVER).text);
    else if (a->communication_us > 0)
        rh_text_format(
            text,
            "A rank waits on average %s for late senders, %s for late receivers and %s "
            "in collectives.\nWork hides %.0f%% of the communication.\n",
            mean_wait(a, RH_WAIT_LATE_SENDER).text, mean_wait(a, RH_WAIT_LATE_RECEIVER).text,
            mean_wait(a, RH_WAIT_COLLECTIVE).text, percent(a->hidden_us, a->communication_us));
}

void rh_analysis_summarise(const rh_analysis *analysis, rh_text *text) {
    const rh_trace *trace = analysis->trace;
    rh_text_format(text, "%d rank%s, %s, %d events", trace->rank_count,
                   trace->rank_count == 1 ? "" : "s", rh_phrase_time(trace->end_us).text,
                   trace->span_count);
    if (trace->lacks[RH_GAP_MESSAGES])
        rh_text_format(text, ", messages unknown");
    else
        rh_text_format(text, ", %d messages", trace->message_count);
    if (analysis->iteration_count)
        rh_text_format(text, ", %d iterations as marked by %s", analysis->iteration_count,
                       rh_phrase_place(trace, analysis->marker).text);
    rh_text_format(text, "\n");
    add_findings(analysis, text);
    add_regions(analysis, text);
    add_named_work(trace, text);
    add_balance(analysis, text);
    add_waits(analysis, text);
}
