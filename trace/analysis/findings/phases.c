/* Finds stretches of iterations that take longer than the others, and what takes the time. */
#include "base/statistics.h"
#include "trace/analysis/study.h"

enum { LEAST_SLICES = 5, LASTING_SLICES = 3, MOST_PHASES = 2 };

/* An iteration is slow from this factor on. A phase must cost the first part of the run, or the
 * second if it is too brief to tell from an accident. */
static const double SLOW = 1.4, LEAST_PART = 0.08, LEAST_PART_IF_BRIEF = 0.15;

/* Time in MPI is at the mercy of the network and of other jobs, so it takes more. And if the loop
 * at its usual pace would be next to nothing, the program has several loops, not a slow phase. */
static const double LEAST_PART_IN_MPI = 0.25, LEAST_USUAL_PART = 0.05, MOST_UNEVENNESS = 0.2;

typedef struct {
    int first, last; /* slices */
    int slow_count;
    double iterations, stake_us;
} phase;

typedef struct {
    rh_study *study;
    double *paces_us; /* of an iteration, by slice; 0 outside the loop and once reported */
    double usual_us;
    double *excess_us;  /* by rank */
    double *regions_us; /* by region */
} searching;

/* A rank that works long before the loop holds up the others' first iteration, which is no phase.
 */
static double last_arrival_us(const rh_analysis *a) {
    const rh_slice *before = a->slices;
    double last_us = 0;
    for (int r = 0; !before->iteration_count && r < before->blamed.count; r++)
        last_us = fmax(last_us, before->work_us[before->blamed.ranks[r]]);
    return last_us;
}

static bool find_paces(searching *s) {
    const rh_analysis *a = s->study->analysis;
    int count = 0;
    for (int i = 0; i < a->slice_count; i++) {
        const rh_slice *slice = &a->slices[i];
        if (!slice->iteration_count) continue;
        double start_us = slice->start_us;
        if (!slice->first_iteration) start_us = fmax(start_us, last_arrival_us(a));
        double length_us = fmax(0, slice->end_us - start_us);
        for (int r = 0; r < slice->blamed.count; r++)
            length_us = fmax(length_us, slice->work_us[slice->blamed.ranks[r]]);
        s->study->sorted[count++] = s->paces_us[i] = length_us / slice->iteration_count;
    }
    if (count < LEAST_SLICES) return false;
    /* Below the median, since a phase may take up half the loop. */
    rh_median(s->study->sorted, count);
    s->usual_us = s->study->sorted[count * 3 / 10];
    return s->usual_us > 0;
}

static bool is_slow(const searching *s, int slice) {
    return slice < s->study->analysis->slice_count && s->paces_us[slice] >= SLOW * s->usual_us;
}

/* One usual slice does not end a phase that has lasted. */
static phase phase_from(const searching *s, int first) {
    phase p = {.first = first};
    for (int i = first; is_slow(s, i) || (p.slow_count >= LASTING_SLICES && is_slow(s, i + 1));
         i++) {
        int iterations = s->study->analysis->slices[i].iteration_count;
        p.last = i;
        p.slow_count += is_slow(s, i);
        p.iterations += iterations;
        p.stake_us += (s->paces_us[i] - s->usual_us) * iterations;
    }
    return p;
}

static phase worst_phase(const searching *s) {
    phase worst = {.stake_us = 0};
    for (int i = 0; i < s->study->analysis->slice_count; i++) {
        if (!is_slow(s, i)) continue;
        phase p = phase_from(s, i);
        double part = p.slow_count >= LASTING_SLICES ? LEAST_PART : LEAST_PART_IF_BRIEF;
        double least_us = fmax(part * s->study->trace->end_us, RH_LEAST_STAKE_US);
        if (p.stake_us >= least_us && p.stake_us > worst.stake_us &&
            !rh_study_is_chance(s->study, p.stake_us, p.last - p.first + 1))
            worst = p;
        i = p.last;
    }
    return worst;
}

/* How much more each rank works in the phase than in as many usual iterations. Returns the worst.
 */
static int find_excess(searching *s, phase p) {
    const rh_analysis *a = s->study->analysis;
    int worst = s->study->typical_rank;
    for (int r = 0; r < a->trace->rank_count; r++) {
        double within_us = 0, usual_us = 0, usual_count = 0;
        for (int i = 0; i < a->slice_count; i++) {
            if (i >= p.first && i <= p.last)
                within_us += a->slices[i].work_us[r];
            else if (s->paces_us[i] != 0 && !is_slow(s, i))
                usual_us += a->slices[i].work_us[r], usual_count += a->slices[i].iteration_count;
        }
        s->excess_us[r] = within_us - usual_us * p.iterations / fmax(usual_count, 1);
    }
    for (int r = 0; r < a->trace->rank_count; r++)
        if (s->excess_us[r] > s->excess_us[worst] && !a->ranks[r].is_partial) worst = r;
    return worst;
}

/* The region that has gained most time on a rank, against its average over the run. */
static int grown_region(searching *s, const rh_trace_finding *f, phase p, int rank, bool is_work) {
    const rh_analysis *a = s->study->analysis;
    const rh_trace *trace = a->trace;
    for (int i = 0; i < trace->region_count; i++)
        s->regions_us[i] =
            -rh_analysis_cost(a, rank, i).self_us * p.iterations / a->iteration_count;
    rh_lane_walk walk = rh_walk_lane(trace, trace->ranks[rank].first_lane, f->start_us, f->end_us);
    for (rh_stretch part; rh_walk_next(&walk, &part);)
        s->regions_us[part.region] += part.end_us - part.start_us;
    int most = RH_OUTSIDE;
    for (int i = 0; i < trace->region_count; i++)
        if (s->regions_us[i] > s->regions_us[most] &&
            (!is_work || trace->regions[i].activity == RH_ACTIVITY_WORK))
            most = i;
    return most;
}

/* Whether the rank is an outlier for more than this phase. */
static bool is_always_slow(const searching *s, int rank) {
    const rh_analysis *a = s->study->analysis;
    for (int i = 0; i < a->outlier_count; i++)
        if (a->outliers[i].rank == rank) return s->excess_us[rank] < 0.7 * a->outliers[i].excess_us;
    return false;
}

static void describe(const searching *s, const rh_trace_finding *f, phase p, rh_text *text) {
    const rh_analysis *a = s->study->analysis;
    int first = a->slices[p.first].first_iteration, last = first + (int)p.iterations - 1;
    rh_text_format(text, "A slow phase");
    if (f->ranks.count)
        rh_text_format(text, " on %s", rh_phrase_ranks(a->trace, f->ranks, false).text);
    if (first == last) rh_text_format(text, ": iteration %d", first);
    if (first != last) rh_text_format(text, ": each of iterations %d to %d", first, last);
    rh_text_format(text, " (%s to %s into the run) takes %s instead of %s. The time goes to %s%s.",
                   rh_phrase_time(f->start_us).text, rh_phrase_time(f->end_us).text,
                   rh_phrase_time(s->usual_us + p.stake_us / p.iterations).text,
                   rh_phrase_time(s->usual_us).text, rh_phrase_place(a->trace, f->region).text,
                   f->ranks.count ? "" : ", across the ranks");
}

/* Other jobs delay some iterations much and others little; what a program does is more even. */
static bool is_erratic(const searching *s, phase p) {
    int count = p.last - p.first;
    if (count < LASTING_SLICES) return false;
    for (int i = 0; i < count; i++)
        s->study->sorted[i] = fabs(s->paces_us[p.first + i + 1] - s->paces_us[p.first + i]);
    return rh_median(s->study->sorted, count) > MOST_UNEVENNESS * p.stake_us / p.iterations;
}

static void report(searching *s, phase p) {
    rh_study *study = s->study;
    const rh_slice *slices = study->analysis->slices;
    rh_trace_finding f = {.kind = RH_FINDING_SLOW_PHASE,
                          .stake_us = p.stake_us,
                          .start_us = slices[p.first].start_us,
                          .end_us = slices[p.last].end_us};
    int worst = find_excess(s, p);
    bool is_work = s->excess_us[worst] >= p.stake_us / 2;
    double run_us = study->trace->end_us, usual_us = s->usual_us * study->analysis->iteration_count;
    if (!is_work && (p.stake_us < LEAST_PART_IN_MPI * run_us ||
                     usual_us < LEAST_USUAL_PART * run_us || is_erratic(s, p)))
        return;
    if (is_work) f.ranks = rh_study_ranks_from(study, s->excess_us, s->excess_us[worst] / 2);
    if (2 * f.ranks.count > study->trace->rank_count) f.ranks.count = 0;
    if (f.ranks.count && is_always_slow(s, worst)) return;
    for (int i = 0; i < f.ranks.count; i++)
        study->is_explained[f.ranks.ranks[i]] |= !is_always_slow(s, f.ranks.ranks[i]);
    f.region = grown_region(s, &f, p, worst, is_work);
    rh_text text = {0};
    describe(s, &f, p, &text);
    rh_study_add_finding(study, f, &text);
}

void rh_study_phases(rh_study *study) {
    searching s = {.study = study,
                   .paces_us = RH_NEW(&study->scratch, double, RH_MAX_SLICES),
                   .excess_us = RH_NEW(&study->scratch, double, study->trace->rank_count),
                   .regions_us = RH_NEW(&study->scratch, double, study->trace->region_count)};
    if (study->scratch.failed || !find_paces(&s)) return;
    for (int count = 0; count < MOST_PHASES; count++) {
        phase p = worst_phase(&s);
        if (p.stake_us == 0) return;
        report(&s, p);
        for (int i = p.first; i <= p.last; i++) s.paces_us[i] = 0;
    }
}
