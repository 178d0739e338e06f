/* The findings that name ranks: those that are slow, and those that send or receive late. */
#include "trace/analysis/study.h"

/* Lateness is a finding from this part of the run on. */
static const double LEAST_PART = 0.08;

/* A slow rank's finding points to a stretch that holds this part of its extra work, if the extra
 * work is so many times as dense there as in the rest of the run. */
static const double LEAST_PART_IN_STRETCH = 1.0 / 3, LEAST_DENSITY = 2;

static const struct {
    rh_finding_kind finding;
    const char *noun, *object;
} LATENESS[] = {
    [RH_WAIT_LATE_SENDER] = {RH_FINDING_LATE_SENDER, "sender", "its messages"},
    [RH_WAIT_LATE_RECEIVER] = {RH_FINDING_LATE_RECEIVER, "receiver", "it to take messages"},
    [RH_WAIT_COLLECTIVE] = {RH_FINDING_SLOW_RANK, NULL, "it"}};

static void describe_waits(const rh_study *study, int rank, rh_wait_kind kind, rh_text *text) {
    const rh_trace *trace = study->trace;
    const rh_wait_share *b = &study->wait_shares[rank][kind];
    int region = trace->spans[study->analysis->waits[b->longest_wait].span].region;
    bool is_shared = kind == RH_WAIT_COLLECTIVE;
    if (is_shared) rh_text_format(text, "Others wait up to");
    if (!is_shared) rh_text_format(text, "rank %d waits", trace->ranks[b->waiter].number);
    rh_text_format(text, " %s in %s for %s.", rh_phrase_time(b->waiter_us).text,
                   rh_phrase_place(trace, region).text, LATENESS[kind].object);
}

static rh_wait_kind worst_kind(const rh_study *study, int rank) {
    const rh_wait_share *b = study->wait_shares[rank];
    rh_wait_kind worst = RH_WAIT_COLLECTIVE;
    /* Whoever waits for a message is late for the next collective too, so messages come first. */
    for (rh_wait_kind kind = 0; kind < RH_WAIT_COLLECTIVE; kind++)
        if (b[kind].waiter_us * (worst == RH_WAIT_COLLECTIVE ? 1.5 : 1) > b[worst].waiter_us)
            worst = kind;
    return worst;
}

static void describe_slow(const rh_study *study, rh_trace_finding *f, int worst, rh_text *text) {
    const rh_trace *trace = study->trace;
    rh_wait_kind kind = worst_kind(study, worst);
    const rh_wait_share *b = &study->wait_shares[worst][kind];
    bool is_felt = b->waiter_us >= f->stake_us / 4, is_alone = f->ranks.count == 1;
    if (is_alone && is_felt && kind == RH_WAIT_LATE_SENDER && b->waiter_us >= 0.8 * b->caused_us) {
        f->kind = RH_FINDING_LATE_SENDER;
        rh_text_format(text, "is slow, and a late sender: ");
        describe_waits(study, worst, kind, text);
        rh_text_format(text, " It ");
        is_felt = false;
    } else if (is_alone) {
        rh_text_format(text, "is slow: it ");
    } else {
        rh_text_format(text, "are slow: rank %d ", trace->ranks[worst].number);
    }
    rh_describe_difference(study, worst, study->typical_rank, "a typical rank", text);
    rh_text_format(text, is_felt ? ". " : ".");
    if (!is_felt) return;
    if (LATENESS[kind].noun) rh_text_format(text, "That makes it a late %s: ", LATENESS[kind].noun);
    describe_waits(study, worst, kind, text);
}

static void describe_uneven(const rh_trace *trace, rh_rank_set ranks, const rh_outlier *worst,
                            rh_text *text) {
    if (ranks.count > 1)
        rh_text_format(text, "stand out: rank %d ", trace->ranks[worst->rank].number);
    rh_text_format(text, "%s. Whether it works or waits there is unknown.",
                   worst->text ? worst->text : "");
}

static bool is_unexplained(const rh_study *study, const rh_outlier *outlier) {
    return outlier->excess_us > 0 && !study->is_explained[outlier->rank];
}

/* Narrows the finding to the slices in which the rank most exceeds its average extra work. */
static void locate_extra_work(const rh_study *study, int rank, rh_trace_finding *f) {
    const rh_analysis *a = study->analysis;
    double run_us = study->trace->end_us, rate = f->stake_us / run_us;
    double start_us = 0, extra_us = 0, work_us = 0, best_us = 0;
    for (int i = 0; i < a->slice_count; i++) {
        const rh_slice *slice = &a->slices[i];
        extra_us += slice->work_us[rank] - study->typical_work_us[i];
        work_us += slice->work_us[rank];
        double length_us = slice->end_us - start_us, above_us = extra_us - rate * length_us;
        if (above_us <= 0) start_us = slice->end_us, extra_us = work_us = 0;
        if (above_us <= best_us || extra_us < LEAST_PART_IN_STRETCH * f->stake_us ||
            extra_us * (run_us - length_us) < LEAST_DENSITY * (f->stake_us - extra_us) * length_us)
            continue;
        best_us = above_us;
        f->start_us = start_us;
        /* The slices end at a typical rank's iterations, which this rank may reach later. */
        f->end_us = fmin(run_us, start_us + fmax(length_us, work_us));
    }
}

/* Narrows the finding to the rank's visits to its region. */
static void locate_region(const rh_trace *trace, int rank, rh_trace_finding *f) {
    const rh_trace_rank *its = &trace->ranks[rank];
    rh_lane_walk walk = rh_walk_lane(trace, its->first_lane, its->start_us, its->end_us);
    int visits = 0;
    for (rh_stretch s; rh_walk_next(&walk, &s);) {
        if (s.region != f->region) continue;
        if (!visits++) f->start_us = s.start_us;
        f->end_us = s.end_us;
    }
}

/* Makes one finding of the slow outliers or, where work is unknown, of those that differ in the
 * same region as the worst. Returns false when none is left. */
static bool find_slow(rh_study *study, double *values) {
    const rh_analysis *a = study->analysis;
    const rh_outlier *end = a->outliers + a->outlier_count, *worst = NULL;
    for (const rh_outlier *o = a->outliers; o < end; o++)
        if (is_unexplained(study, o) && (!worst || o->excess_us > worst->excess_us)) worst = o;
    if (!worst) return false;
    bool knows_work = rh_knows_work(study->trace);
    for (const rh_outlier *o = a->outliers; o < end; o++) {
        bool is_named = is_unexplained(study, o) && (knows_work || o->region == worst->region);
        values[o->rank] = is_named;
        study->is_explained[o->rank] |= is_named;
    }
    rh_trace_finding f = {.kind = knows_work ? RH_FINDING_SLOW_RANK : RH_FINDING_UNEVEN_REGION,
                          .stake_us = worst->excess_us,
                          .ranks = rh_study_ranks_from(study, values, 1),
                          .end_us = study->trace->end_us,
                          .region = worst->region};
    if (knows_work) locate_extra_work(study, worst->rank, &f);
    if (!knows_work) locate_region(study->trace, worst->rank, &f);
    rh_text text = {0};
    rh_text_format(&text, "%s ", rh_phrase_ranks(study->trace, f.ranks, true).text);
    if (knows_work) describe_slow(study, &f, worst->rank, &text);
    if (!knows_work) describe_uneven(study->trace, f.ranks, worst, &text);
    rh_study_add_finding(study, f, &text);
    return true;
}

/* The time that a rank stays in collectives once the last has come, as when it loses its processor.
 */
static double lingering_us(const rh_study *study, int rank) {
    return study->analysis->ranks[rank].activity_us[RH_ACTIVITY_COLLECTIVE] -
           study->wait_shares[rank][RH_WAIT_COLLECTIVE].waited_us;
}

static double held_us(const rh_study *study, int rank) {
    return study->analysis->ranks[rank].activity_us[RH_ACTIVITY_MESSAGES] +
           lingering_us(study, rank);
}

/* A rank that is itself held up in MPI only passes lateness on. */
static double own_lateness_us(const rh_study *study, int rank, rh_wait_kind kind) {
    const rh_wait_share *b = &study->wait_shares[rank][kind];
    double passed_on_us = fmax(0, lingering_us(study, rank) - lingering_us(study, b->waiter));
    double own_us =
        fmin(b->waiter_us - passed_on_us, held_us(study, b->waiter) - held_us(study, rank));
    bool counts = !study->is_explained[rank] && !study->analysis->ranks[rank].is_partial;
    return counts && own_us >= b->waiter_us / 2 ? own_us : 0;
}

static void find_late(rh_study *study, rh_wait_kind kind, double *values) {
    const rh_trace *trace = study->trace;
    int worst = 0;
    for (int r = 0; r < trace->rank_count; r++) {
        values[r] = own_lateness_us(study, r, kind);
        if (values[r] > values[worst]) worst = r;
    }
    double least_us = fmax(LEAST_PART * trace->end_us, RH_LEAST_STAKE_US);
    if (values[worst] < least_us ||
        rh_study_is_chance(study, values[worst], study->analysis->slice_count))
        return;
    const rh_span *longest =
        &trace->spans[study->analysis->waits[study->wait_shares[worst][kind].longest_wait].span];
    double margin_us = longest->end_us - longest->start_us;
    rh_trace_finding f = {.kind = LATENESS[kind].finding,
                          .stake_us = values[worst],
                          .ranks =
                              rh_study_ranks_from(study, values, fmax(least_us, values[worst] / 2)),
                          .start_us = fmax(0, longest->start_us - margin_us),
                          .end_us = fmin(trace->end_us, longest->end_us + margin_us),
                          .region = longest->region};
    rh_text text = {0};
    rh_text_format(&text, "%s ", rh_phrase_ranks(trace, f.ranks, true).text);
    if (f.ranks.count == 1) rh_text_format(&text, "is a late %s: ", LATENESS[kind].noun);
    if (f.ranks.count != 1)
        rh_text_format(&text, "are late %ss, most of all rank %d: ", LATENESS[kind].noun,
                       trace->ranks[worst].number);
    describe_waits(study, worst, kind, &text);
    int waiter = study->wait_shares[worst][kind].waiter;
    if (rh_work_us(study->analysis, worst) - rh_work_us(study->analysis, waiter) > f.stake_us / 2)
        rh_text_format(&text, " Rank %d has less work.", trace->ranks[waiter].number);
    rh_study_add_finding(study, f, &text);
}

void rh_study_late_ranks(rh_study *study) {
    double *values = RH_NEW(&study->scratch, double, study->trace->rank_count);
    if (!values) return;
    while (find_slow(study, values)) continue;
    if (!rh_knows_work(study->trace)) return;
    find_late(study, RH_WAIT_LATE_SENDER, values);
    find_late(study, RH_WAIT_LATE_RECEIVER, values);
}
