/* Finds the program's main loop: a region that a typical rank visits at an even pace all through
 * the run, once or a few times an iteration. The pace is taken in work, since waits would blur it.
 */
#include "base/words.h"
#include "trace/analysis/study.h"

enum { LEAST_ITERATIONS = 3, MOST_STRIDE = 32 };
static const double LEAST_LIKENESS = 0.5, NEARLY = 0.7, LEAST_COVERAGE = 0.1;

typedef struct {
    double *visits_us; /* how much the rank had worked before each */
    int count;
    bool has_children, has_polls;
} candidate;

static void collect(const rh_trace *trace, int rank, candidate *candidates, double *room) {
    const rh_lane *lane = &trace->lanes[trace->ranks[rank].first_lane];
    const rh_span *spans = trace->spans + lane->first_span;
    for (int i = 0; i < lane->span_count; i++) candidates[spans[i].region].count++;
    for (int region = 0; region < trace->region_count; region++) {
        candidates[region].visits_us = room;
        room += candidates[region].count;
        candidates[region].count = 0;
    }
    double idle_us = 0;
    for (const rh_span *s = spans; s < spans + lane->span_count; s++) {
        candidate *c = &candidates[s->region];
        c->visits_us[c->count++] = s->start_us - idle_us;
        c->has_polls |= s->calls > 1;
        bool is_in_work = true;
        if (s->parent != RH_ABSENT) {
            candidates[trace->spans[s->parent].region].has_children = true;
            is_in_work = rh_span_region(trace, s->parent)->activity == RH_ACTIVITY_WORK;
        }
        if (is_in_work && trace->regions[s->region].activity != RH_ACTIVITY_WORK)
            idle_us += s->end_us - s->start_us;
    }
}

/* 1 if each gap between visits is as long as the one `stride` later; near 0 if long ones meet short
 * ones. The roots keep a few very long gaps from deciding. */
static double likeness(const candidate *c, int stride) {
    double shorter = 0, longer = 0;
    for (int i = 1; i + stride < c->count; i++) {
        double gap_us = c->visits_us[i] - c->visits_us[i - 1];
        double later_us = c->visits_us[i + stride] - c->visits_us[i + stride - 1];
        shorter += sqrt(fmax(0, fmin(gap_us, later_us)));
        longer += sqrt(fmax(0, fmax(gap_us, later_us)));
    }
    return longer > 0 ? shorter / longer : 1;
}

/* The shortest period of the gaps, or 0. Noise lowers the likeness at all strides alike. */
static int find_stride(const candidate *c) {
    double likenesses[MOST_STRIDE + 1] = {0}, best = 0;
    for (int stride = 1; stride <= MOST_STRIDE && c->count > LEAST_ITERATIONS * stride; stride++) {
        likenesses[stride] = likeness(c, stride);
        best = fmax(best, likenesses[stride]);
    }
    for (int stride = 1; stride <= MOST_STRIDE && best >= LEAST_LIKENESS; stride++)
        if (likenesses[stride] >= NEARLY * best) return stride;
    return 0;
}

static bool is_common(const rh_study *study, int region, int count) {
    int agreeing = 0;
    for (int r = 0; r < study->trace->rank_count; r++)
        agreeing += study->trace->ranks[r].is_cut_off ||
                    rh_analysis_cost(study->analysis, r, region).calls == count;
    return 4 * agreeing >= 3 * study->trace->rank_count;
}

static double merit(const rh_study *study, int region, const candidate *c, int stride) {
    const rh_trace_rank *rank = &study->trace->ranks[study->typical_rank];
    double work_us = rh_work_us(study->analysis, study->typical_rank);
    double iterations = floor((double)c->count / stride);
    double between_us =
        (c->visits_us[c->count - 1] - c->visits_us[0]) * (iterations + 1) / iterations;
    double coverage = work_us > 0 ? fmin(1, between_us / work_us) : 1;
    if (coverage < LEAST_COVERAGE) return 0;
    double total_us = rh_analysis_cost(study->analysis, study->typical_rank, region).total_us;
    bool is_body = c->has_children && total_us > (rank->end_us - rank->start_us) / 2;
    bool is_collective = study->trace->regions[region].activity == RH_ACTIVITY_COLLECTIVE;
    return iterations * coverage * coverage * (stride == 1 ? 2 : 1) * (is_body ? 8 : 1) *
           (is_common(study, region, c->count) ? 8 : 1) * (is_collective ? 1.2 : 1);
}

/* An MPI call ends an iteration, so those before which hardly any work is done end none. */
static int count_preliminary(const rh_study *study, const candidate *c) {
    double start_us = study->trace->ranks[study->typical_rank].start_us;
    double iteration_us = (c->visits_us[c->count - 1] - c->visits_us[0]) * study->stride / c->count;
    int count = 0;
    while (c->count - count > LEAST_ITERATIONS * study->stride &&
           c->visits_us[count] - start_us < iteration_us / 4)
        count++;
    return count;
}

/* In a GPU profile, the calls of CUDA and the operators of a framework are parts of a step. */
static bool may_mark(const rh_trace *trace, int region, int profilers) {
    static const char *const PARTS[] = {"cu", "hip", "aten::", "autograd::", "nccl"};
    const char *name = trace->regions[region].name;
    if (profilers != RH_ABSENT) return region == profilers;
    for (int i = 0; trace->device_op_count && i < RH_COUNT(PARTS); i++)
        if (strncmp(name, PARTS[i], strlen(PARTS[i])) == 0) return false;
    return strcmp(name, RH_NO_CORE) != 0;
}

void rh_study_loop(rh_study *study) {
    const rh_trace *trace = study->trace;
    const rh_lane *lane = &trace->lanes[trace->ranks[study->typical_rank].first_lane];
    candidate *candidates = RH_NEW(&study->scratch, candidate, trace->region_count);
    double *room = RH_NEW(&study->scratch, double, lane->span_count);
    if (!candidates || !room) return;
    collect(trace, study->typical_rank, candidates, room);
    double best = 0;
    int profilers =
        rh_words_find(RH_WORDS_N(trace->regions, trace->region_count), RH_PROFILER_STEP);
    for (int region = 0; region < trace->region_count; region++) {
        const candidate *c = &candidates[region];
        int stride = c->has_polls || !may_mark(trace, region, profilers) ? 0 : find_stride(c);
        double score = stride ? merit(study, region, c, stride) : 0;
        if (!stride || score <= best) continue;
        best = score;
        study->stride = stride;
        study->analysis->marker = region;
        bool is_work = trace->regions[region].activity == RH_ACTIVITY_WORK;
        study->skipped = is_work ? 0 : count_preliminary(study, c);
        study->analysis->iteration_count = (c->count - study->skipped) / stride;
    }
}
