/* Chooses schedules to test the model on, from across the whole range of predicted times, or to
 * refit it to. */
#include "programs/rehearse/stages/stages.h"
#include "search/space/priorities.h"
#include "simulate/evaluator.h"

#include <math.h>
#include <stdlib.h>

enum { DRAWN_PER_PICK = 16, MOST_DRAWN = 4000, DRAWS_PER_PLACE = 8 };

/* The baseline, the search's best, then schedules drawn at random. */
typedef struct {
    rh_schedule **schedules;
    uint64_t *hashes;
    double *times_us;
    double *distances; /* to the nearest pick, as a ratio of times; 0 once picked */
    int count, room;
    int picks[RH_MAX_CANDIDATES];
    int pick_count;
} population;

static void offer(population *p, const rh_schedule *schedule, rh_arena *arena) {
    uint64_t hash = rh_schedule_hash(schedule);
    for (int i = 0; i < p->count; i++)
        if (p->hashes[i] == hash) return;
    if (p->count == p->room) return;
    p->hashes[p->count] = hash;
    p->distances[p->count] = INFINITY;
    p->schedules[p->count++] =
        rh_arena_copy(arena, schedule, rh_schedule_size(schedule->length), 1);
}

static bool fill(population *p, const rh_problem *problem, rh_search_result *search, uint64_t seed,
                 rh_error *error) {
    rh_arena *arena = &search->arena;
    p->schedules = RH_NEW(arena, rh_schedule *, p->room);
    p->hashes = RH_NEW(arena, uint64_t, p->room);
    p->times_us = RH_NEW(arena, double, p->room);
    p->distances = RH_NEW(arena, double, p->room);
    rh_schedule *drawn = rh_schedule_create(problem->graph, arena);
    rh_random random = {seed};
    rh_priorities priorities;
    rh_priorities_init(&priorities, problem, arena);
    if (!rh_arena_ok(arena, error)) return false;
    offer(p, search->baseline.schedule, arena);
    for (int i = 0; i < search->top.count && p->count < p->room / 4; i++)
        offer(p, search->top.items[i].schedule, arena);
    for (int draw = 0; draw < DRAWS_PER_PLACE * p->room && p->count < p->room; draw++) {
        rh_draw_schedule(&priorities, &random, drawn);
        offer(p, drawn, arena);
    }
    return rh_arena_ok(arena, error);
}

static void pick(population *p, int picked) {
    p->picks[p->pick_count++] = picked;
    for (int i = 0; i < p->count; i++) {
        double ratio = (p->times_us[i] + 1) / (p->times_us[picked] + 1);
        p->distances[i] = fmin(p->distances[i], fmax(ratio, 1 / ratio));
    }
    p->distances[picked] = 0;
}

static int compare_times(const void *a, const void *b, void *context) {
    const population *p = context;
    int left = *(const int *)a;
    int right = *(const int *)b;
    double difference = p->times_us[left] - p->times_us[right];
    return difference != 0 ? (difference > 0) - (difference < 0) : left - right;
}

/* The best, the baseline, and then always the schedule whose time is farthest from all so far. */
static void spread(population *p, int wanted) {
    int best = 0;
    for (int i = 1; i < p->count; i++)
        if (p->times_us[i] < p->times_us[best]) best = i;
    pick(p, best);
    if (best != 0 && wanted > 1) pick(p, 0);
    while (p->pick_count < wanted && p->pick_count < p->count) {
        int farthest = p->count - 1;
        for (int i = p->count - 1; i >= 0; i--)
            if (p->distances[i] > p->distances[farthest]) farthest = i;
        pick(p, farthest);
    }
    qsort_r(p->picks, (size_t)p->pick_count, sizeof *p->picks, compare_times, p);
}

bool rh_take_sample(const rh_inputs *inputs, rh_search_result *search, int wanted, uint64_t seed,
                    const rh_observer *observer, rh_validation *validation, rh_error *error) {
    population p = {.room = (int)fmin(MOST_DRAWN, DRAWN_PER_PICK * (wanted + 1))};
    RH_TRY(fill(&p, &inputs->problem, search, seed, error));
    RH_TRY(rh_simulate(inputs->loop, (rh_evaluator_options){.engine = RH_ENGINE_LEAN}, p.schedules,
                       p.count, p.times_us, observer, error));
    spread(&p, wanted);
    if (p.pick_count < wanted)
        rh_tell(observer, RH_NOTE_WARNING,
                "only %d distinct schedule%s found, so the sample has no more", p.pick_count,
                p.pick_count == 1 ? " was" : "s were");
    RH_TRY(rh_validation_init(validation, p.pick_count, RH_MAX_ROUNDS, error));
    for (int i = 0; i < p.pick_count; i++) {
        validation->schedules[i] = p.schedules[p.picks[i]];
        if (p.picks[i] != 0) continue;
        validation->has_baseline = true;
        validation->rounds.reference = i;
    }
    return true;
}

bool rh_add_teaching(const rh_inputs *inputs, rh_search_result *search, int wanted, uint64_t seed,
                     rh_schedule **schedules, int *count, rh_error *error) {
    population p = {.room = (int)fmin(MOST_DRAWN, DRAWN_PER_PICK * (wanted + 1))};
    RH_TRY(fill(&p, &inputs->problem, search, seed, error));
    rh_schedule **all = RH_NEW(&search->arena, rh_schedule *, *count + p.count);
    RH_TRY(rh_arena_ok(&search->arena, error));
    int total = *count;
    for (int i = 0; i < *count; i++) all[i] = schedules[i];
    for (int i = 0; i < p.count; i++)
        if (rh_find_schedule(schedules, *count, p.schedules[i]) == *count)
            all[total++] = p.schedules[i];
    RH_TRY(
        rh_pick_teaching(&inputs->loop, &inputs->calibration, all, total, *count, wanted, error));
    for (; wanted && *count < total; wanted--, ++*count) schedules[*count] = all[*count];
    return true;
}
