/* Finds the repeating step in a run's slots, and the kinds of step.
 *
 * Unless a profiler has marked the steps, each label is tried as their mark. A label in an inner
 * loop comes several times a step, so it may count only where many other labels have come since its
 * last visit, or only every so many times. A mark is good if most of its steps are alike, in their
 * labels and in their work. Of the good marks that cover much of the run, that with the shortest
 * steps is taken. Work is the measure throughout, since waiting varies. */
#include "base/random.h"
#include "base/statistics.h"
#include "trace/infer/run.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DISTANCE = 63, MOST_STRIDE = 12, LEAST_STEPS = 3, MOST_KINDS = 1000 };

/* The part of a mark's steps that must be alike; and the part of the best coverage that will do. */
static const double LEAST_ALIKE = 0.6, LEAST_ALIKE_BY_STRIDE = 0.8, LEAST_COVERAGE = 0.4;

typedef struct {
    int label, distance, stride;
} mark;

typedef struct {
    mark mark;
    int steps;
    double alike, covered_us, in_flight;
} trial;

typedef struct {
    rh_run *run;
    rh_arena scratch;
    uint64_t *sums;            /* by slot: of the hashes of the labels before it */
    double *work_us;           /* likewise */
    unsigned char *distances;  /* by slot: how many other labels have come since its own */
    int *first_visit, *visits; /* the slots of each label */
    int *cuts, cut_count;
    trial *trials;
    int trial_count;
} finder;

/* A program on a GPU may spend most of its run in setting up, on the host and in copies. */
static double work_in(const rh_run *run, int slot) {
    static const double MOST_BESIDE_KERNELS_US = 50;
    const rh_slot *its = &run->slots[slot];
    const rh_run_event *first = &run->events[run->parts[its->first_part]];
    if (!run->trace->device_op_count) return its->work_us;
    bool is_kernel =
        first->kind == RH_LAUNCH && run->trace->device_ops[first->subject].kind == RH_DEVICE_KERNEL;
    return fmin(its->work_us, MOST_BESIDE_KERNELS_US) +
           (is_kernel ? run->device_ops[first->subject].time_us : 0);
}

static void prepare(finder *f) {
    const rh_run *run = f->run;
    int recent[MOST_DISTANCE + 1], known = 0;
    for (int slot = 0; slot < run->slot_count; slot++) {
        int label = run->slots[slot].label, distance = 0;
        /* A host's wait comes and goes with the timing, and tells no kinds apart. */
        bool counts = run->labels[label].kind != RH_AWAIT_DEVICE;
        f->sums[slot + 1] = f->sums[slot] + (counts ? rh_hash(1, (uint64_t)label) : 0);
        f->work_us[slot + 1] = f->work_us[slot] + work_in(run, slot) + 1;
        while (distance < known && recent[distance] != label) distance++;
        f->distances[slot] = (unsigned char)(distance == known ? MOST_DISTANCE : distance);
        if (distance == known && known < MOST_DISTANCE) known++;
        memmove(recent + 1, recent, (size_t)distance * sizeof *recent);
        recent[0] = label;
        f->first_visit[label + 2]++;
    }
    for (int label = 0; label < run->label_count; label++)
        f->first_visit[label + 2] += f->first_visit[label + 1];
    for (int slot = 0; slot < run->slot_count; slot++)
        f->visits[f->first_visit[run->slots[slot].label + 1]++] = slot;
}

static void cut_at(finder *f, mark m) {
    f->cut_count = 0;
    for (int i = f->first_visit[m.label], turn = 0; i < f->first_visit[m.label + 1]; i++)
        if (f->distances[f->visits[i]] >= m.distance && turn++ % m.stride == 0)
            f->cuts[f->cut_count++] = f->visits[i];
}

static uint64_t hash_of(const finder *f, int step) {
    return f->sums[f->cuts[step + 1]] - f->sums[f->cuts[step]];
}

static double work_of(const finder *f, int step) {
    return f->work_us[f->cuts[step + 1]] - f->work_us[f->cuts[step]];
}

/* The kind that most steps have, if any has, by Boyer and Moore's vote. */
static uint64_t usual_hash(const finder *f) {
    uint64_t leader = 0;
    for (int step = 0, lead = 0; step < f->cut_count - 1; step++) {
        if (!lead) leader = hash_of(f, step);
        lead += hash_of(f, step) == leader ? 1 : -1;
    }
    return leader;
}

static trial try(finder *f, mark m) {
    enum { SAMPLES = 101 };
    cut_at(f, m);
    trial t = {m, .steps = f->cut_count - 1};
    if (t.steps < LEAST_STEPS) return t;
    uint64_t usual = usual_hash(f);
    double samples[SAMPLES];
    int count = 0;
    for (int step = 0; step < t.steps && count < SAMPLES; step += (1 + t.steps / SAMPLES) | 1)
        if (hash_of(f, step) == usual) samples[count++] = work_of(f, step);
    double usual_us = count ? rh_median(samples, count) : 0;
    for (int step = 0; step < t.steps; step++) {
        double us = work_of(f, step);
        t.in_flight += (double)f->run->slots[f->cuts[step]].in_flight / t.steps;
        if (hash_of(f, step) != usual || us > 2 * usual_us || us < usual_us / 2) continue;
        t.alike += 1.0 / t.steps;
        t.covered_us += us;
    }
    return t;
}

static void try_label(finder *f, int label) {
    int counts[MOST_DISTANCE + 1] = {0}, visits = f->first_visit[label + 1] - f->first_visit[label];
    if (visits < LEAST_STEPS) return;
    for (int i = f->first_visit[label] + 1; i < f->first_visit[label + 1]; i++)
        counts[f->distances[f->visits[i]]]++;
    bool is_first = true;
    for (int distance = 0; distance <= MOST_DISTANCE; distance++) {
        if (counts[distance] < fmax(LEAST_STEPS - 1, visits / 200.0)) continue;
        for (int stride = 1; stride <= MOST_STRIDE; stride++) {
            trial t = try(f, (mark){label, is_first ? 0 : distance, stride});
            /* A wrong stride drifts through the loop, and still gives many steps alike. */
            if (t.alike * t.steps > LEAST_STEPS - 0.5 &&
                (stride == 1 || t.alike >= LEAST_ALIKE_BY_STRIDE))
                RH_APPEND(&f->scratch, f->trials, f->trial_count, t);
            if (t.alike > 0.9 || t.steps < LEAST_STEPS) break;
        }
        is_first = false;
    }
}

/* Among marks of about the same steps, one that parts nothing, one that every step has, and
 * then the first of the loop. */
static bool is_better(const finder *f, const trial *a, const trial *b) {
    if (a->steps > 1.7 * b->steps + 1 || b->steps > 1.7 * a->steps + 1) return a->steps > b->steps;
    if (fabs(a->in_flight - b->in_flight) > 0.25) return a->in_flight < b->in_flight;
    if (fabs(a->alike - b->alike) > 0.2) return a->alike > b->alike;
    if (abs(a->steps - b->steps) > 1 + a->steps / 100) return a->steps > b->steps;
    return f->visits[f->first_visit[a->mark.label]] < f->visits[f->first_visit[b->mark.label]];
}

static const trial *best_trial(const finder *f) {
    const trial *widest = NULL, *best = NULL;
    double most_us = 0;
    for (const trial *t = f->trials; t && t < f->trials + f->trial_count; t++) {
        if (!widest || t->covered_us > widest->covered_us) widest = t;
        if (t->alike >= LEAST_ALIKE) most_us = fmax(most_us, t->covered_us);
    }
    if (!widest || most_us < LEAST_COVERAGE * LEAST_COVERAGE * widest->covered_us) return widest;
    for (const trial *t = f->trials; t < f->trials + f->trial_count; t++)
        if (t->alike >= LEAST_ALIKE && t->covered_us >= LEAST_COVERAGE * most_us &&
            (!best || is_better(f, t, best)))
            best = t;
    return best;
}

/* Moves the cuts back to the nearest place that parts less, as far as all steps agree. */
static void settle_cuts(finder *f) {
    enum { MOST_BACK = 200 };
    const rh_slot *slots = f->run->slots;
    for (int i = 0; i < f->cut_count; i++) {
        int limit = (int)fmax(i ? f->cuts[i - 1] + 1 : 1, f->cuts[i] - MOST_BACK),
            best = f->cuts[i];
        for (int slot = best - 1; slot >= limit && slots[best].in_flight; slot--)
            if (slots[slot].in_flight < slots[best].in_flight) best = slot;
        f->cuts[i] = best;
    }
}

/* When its ranks came to it: on average, or the first or the last of them. */
static double reached_us(const rh_run *run, int slot, int which) {
    if (!slot) return run->start_us;
    if (slot == run->slot_count) return run->end_us;
    double sum_us = 0, least_us = INFINITY, most_us = 0;
    int first = run->slots[slot].first_part, end = run->slots[slot + 1].first_part;
    for (int part = first; part < end; part++) {
        double time_us = rh_run_event_us(run, &run->events[run->parts[part]]);
        sum_us += time_us;
        least_us = fmin(least_us, time_us);
        most_us = fmax(most_us, time_us);
    }
    return which < 0 ? least_us : which > 0 ? most_us : sum_us / (end - first);
}

/* A lone step lasts from its first rank's start until all that it issued is done. */
static double lone_step_us(const rh_run *run, rh_slot_range slots) {
    double end_us = reached_us(run, slots.end_slot, 1);
    for (int part = run->slots[slots.first_slot].first_part;
         part < run->slots[slots.end_slot].first_part; part++) {
        const rh_run_event *event = &run->events[run->parts[part]];
        if (event->kind == RH_LAUNCH)
            end_us =
                fmax(end_us, run->trace->spans[run->trace->device_ops[event->subject].span].end_us);
    }
    return end_us - reached_us(run, slots.first_slot, -1);
}

/* The profiler's steps are of one kind if they have about as many slots. */
static void sort_into_kinds(finder *f) {
    rh_run *run = f->run;
    rh_index_map kind_of = {0};
    int most_slots = 0;
    for (int i = 0; i < run->step_count; i++)
        most_slots = (int)fmax(most_slots, f->cuts[i + 1] - f->cuts[i]);
    for (int i = 0; i < run->step_count && !run->arena.failed; i++) {
        rh_run_step *step = &run->steps[i];
        step->slots = (rh_slot_range){f->cuts[i], f->cuts[i + 1]};
        step->measured_us = reached_us(run, f->cuts[i + 1], 0) - reached_us(run, f->cuts[i], 0);
        bool is_usual = run->is_marked && f->cuts[i + 1] - f->cuts[i] >= 0.8 * most_slots;
        int *kind = rh_index_map_at(&kind_of, is_usual ? 0 : hash_of(f, i));
        if (*kind == RH_ABSENT && run->kind_count < MOST_KINDS) *kind = run->kind_count++;
        step->kind = *kind == RH_ABSENT ? MOST_KINDS - 1 : *kind;
        run->kinds[step->kind].count++;
        run->kinds[step->kind].total_us += step->measured_us;
    }
    run->arena.failed |= !rh_index_map_free(&kind_of);
}

static void describe_kind(rh_run *run, int index, double *samples) {
    rh_step_kind *kind = &run->kinds[index];
    int count = 0;
    for (int i = 0; i < run->step_count; i++)
        if (run->steps[i].kind == index)
            samples[count++] = run->steps[kind->typical = i].measured_us;
    kind->median_us = rh_median(samples, count);
    for (int i = 0; i < run->step_count; i++)
        if (run->steps[i].kind == index &&
            fabs(run->steps[i].measured_us - kind->median_us) <
                fabs(run->steps[kind->typical].measured_us - kind->median_us))
            kind->typical = i;
    /* Halfway between two of very few steps, there may be none. */
    if (count <= LEAST_STEPS + 1) kind->median_us = run->steps[kind->typical].measured_us;
}

/* The most frequent first; of a profiler's steps, those that take most time. */
static int by_weight(const void *a, const void *b, void *is_marked) {
    const rh_step_kind *x = a, *y = b;
    if (x->count != y->count && !*(bool *)is_marked) return y->count - x->count;
    return x->total_us != y->total_us ? (x->total_us < y->total_us ? 1 : -1)
                                      : x->typical - y->typical;
}

static void list_steps(finder *f) {
    rh_run *run = f->run;
    run->step_count = f->cut_count - 1;
    run->steps = RH_NEW(&run->arena, rh_run_step, run->step_count);
    run->kinds = RH_NEW(&run->arena, rh_step_kind, MOST_KINDS);
    double *samples = RH_NEW(&run->arena, double, run->step_count);
    if (!run->arena.failed) sort_into_kinds(f);
    if (run->arena.failed) return;
    for (int kind = 0; kind < run->kind_count; kind++) describe_kind(run, kind, samples);
    qsort_r(run->kinds, (size_t)run->kind_count, sizeof *run->kinds, by_weight, &run->is_marked);
    int renamed[MOST_KINDS];
    for (int kind = 0; kind < run->kind_count; kind++)
        renamed[run->steps[run->kinds[kind].typical].kind] = kind;
    for (int i = 0; i < run->step_count; i++) run->steps[i].kind = renamed[run->steps[i].kind];
    run->repeats = run->kinds->count > 1;
    rh_run_step *lone = &run->steps[run->kinds->typical];
    if (!run->repeats) run->kinds->median_us = lone->measured_us = lone_step_us(run, lone->slots);
}

static void find(finder *f) {
    static const double LEAST_PART_OF_RUN = 0.002;
    rh_run *run = f->run;
    prepare(f);
    for (int slot = 1; slot < run->slot_count; slot++)
        if (run->labels[run->slots[slot].label].kind == RH_MARK) f->cuts[f->cut_count++] = slot;
    run->is_marked = f->cut_count > 1;
    for (int label = 0; !run->is_marked && label < run->label_count; label++) try_label(f, label);
    const trial *best = best_trial(f);
    if (!run->is_marked) f->cut_count = 0;
    if (best && best->covered_us >= LEAST_PART_OF_RUN * f->work_us[run->slot_count]) {
        cut_at(f, best->mark);
        settle_cuts(f);
    }
    if (f->cut_count > 1) list_steps(f);
    if (run->is_marked || run->repeats) return;
    f->cuts[0] = run->kind_count = 0;
    f->cuts[1] = run->slot_count;
    f->cut_count = 2;
    list_steps(f);
}

void rh_run_find_steps(rh_run *run) {
    finder f = {.run = run};
    f.sums = RH_NEW(&f.scratch, uint64_t, run->slot_count + 1);
    f.work_us = RH_NEW(&f.scratch, double, run->slot_count + 1);
    f.distances = RH_NEW(&f.scratch, unsigned char, run->slot_count);
    f.first_visit = RH_NEW(&f.scratch, int, run->label_count + 2);
    f.visits = RH_NEW(&f.scratch, int, run->slot_count);
    f.cuts = RH_NEW(&f.scratch, int, run->slot_count + 2);
    if (!f.scratch.failed && run->slot_count) find(&f);
    run->arena.failed |= f.scratch.failed;
    rh_arena_free(&f.scratch);
}
