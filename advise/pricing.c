/* Finds the changes that a program allows, and simulates each. */
#include "advise/advice.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRIED = 32, MOST_SHOWN = 5, HALVINGS = 5, STEPS_IN_A_ROW = 4 };

static const double SAMPLE_BUDGET_US = 1.5e5;

/* Of a step's work: what is no more than packing. */
static const double SMALL_PART = 0.02;

/* By this part the model may misjudge a saving, with exact figures. */
static const double MODEL_ERROR = 0.1;

/* A change that assumes more is left out if another at its lines saves this part as much. */
static const double NEARLY = 0.9;

bool rh_sample_draw(rh_priced_sample *sample, const rh_scenario *scenario, rh_arena *arena,
                    rh_error *error) {
    rh_run_windows windows = rh_cut_windows(scenario, SAMPLE_BUDGET_US, arena);
    sample->windows = RH_NEW(arena, rh_priced_window, windows.count);
    RH_TRY(rh_arena_ok(arena, error));
    for (int i = 0; i < windows.count; i++) {
        rh_priced_window *window = &sample->windows[sample->count++];
        RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
        window->weight = windows.items[i].weight;
        rh_sketch_slots(&window->sketch, scenario->run, windows.items[i].slots);
        rh_sketch_condense(&window->sketch);
        RH_TRY(rh_replay_prepare(&replay, &window->sketch, scenario, (rh_lowering){0}, error));
        RH_TRY(rh_replay_vary(&replay, scenario, &window->time, error));
    }
    return true;
}

void rh_sample_free(rh_priced_sample *sample) {
    for (int i = 0; i < sample->count; i++) rh_sketch_free(&sample->windows[i].sketch);
}

rh_gain rh_sample_gain(const rh_priced_sample *sample, rh_varied_time after) {
    double saved[RH_VARIANTS];
    for (int variant = 0; variant < RH_VARIANTS; variant++) {
        double before_us = 0;
        for (int i = 0; i < sample->count; i++)
            before_us += sample->windows[i].weight * sample->windows[i].time.us[variant];
        saved[variant] =
            before_us > 0 && after.us[variant] > 0 ? 1 - after.us[variant] / before_us : 0;
    }
    double least = fmin(saved[0], fmin(saved[1], saved[2])),
           most = fmax(saved[0], fmax(saved[1], saved[2]));
    return (rh_gain){1 / (1 - saved[0]), 1 / (1 - least + MODEL_ERROR * fabs(least)),
                     1 / (1 - most - MODEL_ERROR * fmin(fabs(most), 1 - most))};
}

typedef struct {
    rh_advice *advice;
    const rh_priced_sample *sample;
    rh_change_context context;
    rh_machine *aware; /* the machine with GPU-aware MPI */
    rh_error *error;
} pricer;

static void note_place(pricer *p, const rh_change *change, rh_change_place place) {
    rh_advice *advice = p->advice;
    for (rh_advice_item *item = advice->items; item && item < advice->items + advice->item_count;
         item++) {
        if (item->change != change || !rh_are_same_lines(&item->place, &place)) continue;
        /* Here the gain is the largest single stake, whose work the item is named by. */
        if (place.stake > item->gain.times && place.work_label != RH_NONE) {
            item->gain.times = place.stake;
            item->place.work_label = place.work_label;
            item->place.next_label = place.next_label;
        }
        item->place.stake += place.stake;
        return;
    }
    RH_APPEND(&advice->arena, advice->items, advice->item_count,
              (rh_advice_item){change, place, .gain.times = place.stake});
}

static void find_places(pricer *p) {
    for (const rh_priced_window *w = p->sample->windows; w < p->sample->windows + p->sample->count;
         w++) {
        RH_CLEANUP(rh_sketch_free) rh_sketch copy = {0};
        rh_sketch_copy(&copy, &w->sketch);
        p->context.sketch = &copy;
        for (int row = 0; rh_change_at(row) && !copy.arena.failed; row++)
            for (int first = 0; first < copy.order.count; first++) {
                rh_change_place place = {first, first + 1, .work_label = RH_NONE};
                if (!rh_change_at(row)->find(&p->context, &place)) continue;
                place.stake *= w->weight;
                note_place(p, rh_change_at(row), place);
                first = place.end - 1;
            }
        p->advice->arena.failed |= copy.arena.failed;
        p->context.sketch = NULL;
    }
}

static rh_scenario scenario_for(const pricer *p, const rh_change *change) {
    rh_scenario scenario = p->advice->scenario;
    if (change->needs_aware_mpi) scenario.machine = p->aware;
    return scenario;
}

static int apply(const pricer *p, const rh_advice_item *item, rh_sketch *sketch, double part) {
    rh_change_context context = p->context;
    context.sketch = sketch;
    context.part = part;
    return rh_change_apply_all(item->change, &context, &item->place);
}

static bool price(const pricer *p, const rh_advice_item *item, double part, bool varies,
                  rh_gain *gain, rh_error *error) {
    rh_scenario scenario = scenario_for(p, item->change);
    rh_varied_time after = {0};
    for (const rh_priced_window *w = p->sample->windows; w < p->sample->windows + p->sample->count;
         w++) {
        RH_CLEANUP(rh_sketch_free) rh_sketch changed = {0};
        RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
        rh_varied_time time = w->time;
        rh_sketch_copy(&changed, &w->sketch);
        if (apply(p, item, &changed, part) || changed.arena.failed) {
            RH_TRY(rh_replay_prepare(&replay, &changed, &scenario, (rh_lowering){0}, error));
            RH_TRY(varies ? rh_replay_vary(&replay, &scenario, &time, error)
                          : rh_replay_time(&replay, 1, time.us, error));
        }
        for (int variant = 0; variant < RH_VARIANTS; variant++)
            after.us[variant] += w->weight * time.us[variant];
    }
    *gain = rh_sample_gain(p->sample, after);
    return true;
}

static double saving(const rh_advice_item *item) { return 1 - 1 / item->gain.times; }

static bool find_part(const pricer *p, const rh_advice_item *item, double wanted, double *part) {
    double low = 0;
    for (int i = 0; i < HALVINGS; i++) {
        rh_gain gain;
        RH_TRY(price(p, item, (low + *part) / 2, false, &gain, p->error));
        *(gain.times >= wanted ? part : &low) = (low + *part) / 2;
    }
    return true;
}

static int by_stake(const void *a, const void *b) {
    const rh_advice_item *x = a, *y = b;
    return (x->place.stake < y->place.stake) - (x->place.stake > y->place.stake);
}

static int by_gain(const void *a, const void *b) {
    const rh_advice_item *x = a, *y = b;
    return (x->gain.times < y->gain.times) - (x->gain.times > y->gain.times);
}

static int row_of(const rh_change *change) {
    int row = 0;
    while (rh_change_at(row) != change) row++;
    return row;
}

/* By their sites, since a line's post and its wait are two labels. */
static bool share_a_line(const rh_run *run, const rh_change_place *a, const rh_change_place *b) {
    for (int i = 0; i < a->label_count; i++)
        for (int j = 0; j < b->label_count; j++) {
            int site = run->labels[a->labels[i]].site;
            if (a->labels[i] == b->labels[j] ||
                (site != RH_ABSENT && site == run->labels[b->labels[j]].site))
                return true;
        }
    return false;
}

static bool lies_within(const rh_change_place *part, const rh_change_place *whole) {
    int found = 0;
    for (int i = 0; i < whole->label_count && found < part->label_count; i++)
        found += whole->labels[i] == part->labels[found];
    return found == part->label_count && found < whole->label_count;
}

/* The first and the last turn of a loop may show only some of a change's lines, or more. */
static bool is_fragment(const rh_advice_item *item, const rh_advice_item *of) {
    return item->change == of->change && item->gain.times < RH_LEAST_GAIN &&
           item->gain.times < of->gain.times &&
           (lies_within(&item->place, &of->place) || lies_within(&of->place, &item->place));
}

static bool is_outdone(const rh_advice *advice, const rh_advice_item *item) {
    for (const rh_advice_item *other = advice->items; other < advice->items + advice->item_count;
         other++) {
        if (is_fragment(item, other)) return true;
        if (other == item || other->change == item->change || other->gain.times <= 0 ||
            !share_a_line(advice->scenario.run, &item->place, &other->place))
            continue;
        bool is_simpler = row_of(other->change) < row_of(item->change);
        bool is_kin = item->change->family && item->change->family == other->change->family;
        if (is_simpler && (is_kin || other->gain.times >= RH_LEAST_GAIN) &&
            saving(other) >= fmin(NEARLY * saving(item), saving(item)) - (is_kin ? 0.005 : 0))
            return true;
        if (!is_simpler && is_kin && saving(item) < NEARLY * saving(other) - 0.005) return true;
    }
    return false;
}

static void keep_best(rh_advice *advice) {
    bool is_dropped[MOST_TRIED];
    int kept = 0;
    if (!advice->items) return;
    for (int i = 0; i < advice->item_count; i++)
        is_dropped[i] = advice->items[i].gain.times <= 0 || is_outdone(advice, &advice->items[i]);
    for (int i = 0; i < advice->item_count; i++)
        if (!is_dropped[i]) advice->items[kept++] = advice->items[i];
    advice->item_count = kept;
    if (kept) qsort(advice->items, (size_t)kept, sizeof *advice->items, by_gain);
    while (advice->worthwhile_count < kept &&
           advice->items[advice->worthwhile_count].gain.times >= RH_LEAST_GAIN)
        advice->worthwhile_count++;
}

static bool show(const pricer *p, const rh_sketch *step, const rh_scenario *scenario,
                 rh_shown_step *shown) {
    rh_replay replay = {0};
    bool ok = rh_replay_prepare(&replay, step, scenario, (rh_lowering){0}, p->error);
    shown->graph = replay.graph;
    return ok && (shown->timeline = rh_replay_timeline(&replay, &p->advice->arena, p->error));
}

/* Leaves the gain at 0 for a change that is not in the main step. */
static bool price_step(const pricer *p, const rh_sketch *step, double before_us,
                       rh_advice_item *item) {
    RH_CLEANUP(rh_sketch_free) rh_sketch changed = {0};
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    rh_scenario scenario = scenario_for(p, item->change);
    double after_us = 0;
    rh_sketch_copy(&changed, step);
    if (!changed.arena.failed && !apply(p, item, &changed, 1)) return true;
    RH_TRY(rh_replay_prepare(&replay, &changed, &scenario, (rh_lowering){0}, p->error));
    RH_TRY(rh_replay_time(&replay, STEPS_IN_A_ROW, &after_us, p->error));
    if (after_us > 0) item->step_gain = before_us / after_us;
    return true;
}

static bool price_steps(const pricer *p) {
    rh_advice *advice = p->advice;
    RH_CLEANUP(rh_sketch_free) rh_sketch step = {0};
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    if (!advice->scenario.run->repeats) return true;
    rh_sketch_step(&step, advice->scenario.run, 0);
    rh_sketch_condense(&step);
    if (step.order.count > RH_MAX_OPS / 2) return true;
    RH_TRY(rh_replay_prepare(&replay, &step, &advice->scenario, (rh_lowering){0}, p->error));
    RH_TRY(rh_replay_time(&replay, STEPS_IN_A_ROW, &advice->step_us, p->error));
    for (int i = 0; i < advice->item_count; i++)
        RH_TRY(price_step(p, &step, advice->step_us, &advice->items[i]));
    return true;
}

/* A step is a cycle, so the work at its end may as well begin it. */
static void turn(rh_sketch *step) {
    for (int i = 0; i < step->order.count &&
                    rh_is_plain_work(&step->ops[step->order.items[step->order.count - 1]]);
         i++)
        rh_order_move(step, step->order.count - 1, 0);
}

static void forget_timelines(rh_advice_item *item) {
    rh_graph_free(item->before.graph);
    rh_graph_free(item->after.graph);
    item->before = item->after = (rh_shown_step){0};
}

/* Keeps the step if the change is in it, unless an earlier one was kept and the change shortens
 * neither. Only a step that it shortens gets timelines. */
static bool try_step(const pricer *p, rh_advice_item *item, rh_sketch *seen) {
    RH_CLEANUP(rh_sketch_free) rh_sketch changed = {0};
    rh_scenario scenario = scenario_for(p, item->change);
    rh_sketch_copy(&changed, seen);
    if (!seen->arena.failed && !changed.arena.failed && !apply(p, item, &changed, 1)) return true;
    RH_TRY(show(p, seen, &p->advice->scenario, &item->before));
    RH_TRY(show(p, &changed, &scenario, &item->after));
    if (item->after.timeline->end_us >= item->before.timeline->end_us) forget_timelines(item);
    if (item->step.op_count && !item->after.timeline) return true;
    rh_sketch_free(&item->seen);
    rh_sketch_free(&item->step);
    item->seen = *seen;
    item->step = changed;
    *seen = changed = (rh_sketch){0};
    return true;
}

static double work_in_step(const rh_run *run, int step) {
    rh_slot_range slots = run->steps[step].slots;
    double work_us = 0;
    for (int slot = slots.first_slot; slot < slots.end_slot; slot++)
        work_us += run->slots[slot].work_us;
    return work_us;
}

/* The step in which half the run's work is done, which is a long one if a few have most of it. */
static int halfway_step(const rh_run *run) {
    double left_us = 0;
    int step = 0;
    for (int i = 0; i < run->step_count; i++) left_us += work_in_step(run, i) / 2;
    while (step < run->step_count - 1 && (left_us -= work_in_step(run, step)) > 0) step++;
    return step;
}

/* In the most frequent kind of step that it shortens; or else in a long step, since a few of those
 * may hold all the gain. */
static bool show_step(const pricer *p, rh_advice_item *item) {
    const rh_run *run = p->advice->scenario.run;
    int kinds = (int)fmin(run->kind_count, RH_MOST_INFERRED_KINDS);
    for (int attempt = 0; attempt < 2 * (kinds + 1) && !item->after.timeline; attempt++) {
        RH_CLEANUP(rh_sketch_free) rh_sketch seen = {0};
        if (attempt / 2 < kinds)
            rh_sketch_step(&seen, run, attempt / 2);
        else
            rh_sketch_slots(&seen, run, run->steps[halfway_step(run)].slots);
        rh_sketch_condense(&seen);
        if (seen.order.count > RH_MAX_OPS / 2) continue;
        if (attempt % 2 && !seen.arena.failed) turn(&seen);
        RH_TRY(try_step(p, item, &seen));
    }
    return true;
}

static double small_work_us(const rh_run *run) {
    static const double WITHOUT_STEPS_US = 20;
    if (!run->repeats && !run->is_marked) return WITHOUT_STEPS_US;
    return fmax(run->trace->device_op_count || rh_part_in_steps(run) > 0.5 ? 2 : WITHOUT_STEPS_US,
                SMALL_PART * work_in_step(run, run->kinds->typical));
}

bool rh_price_changes(rh_advice *advice, const rh_priced_sample *sample,
                      const rh_observer *observer, rh_error *error) {
    const rh_run *run = advice->scenario.run;
    pricer p = {
        advice,
        sample,
        {NULL, advice->scenario.machine, small_work_us(run), 1, rh_find_loads(run, &advice->arena)},
        rh_arena_copy(&advice->arena, advice->scenario.machine, 1, sizeof(rh_machine)),
        error};
    RH_TRY(rh_arena_ok(&advice->arena, error));
    p.aware->gpu.aware_mpi = true;
    find_places(&p);
    RH_TRY(rh_arena_ok(&advice->arena, error));
    if (advice->item_count)
        qsort(advice->items, (size_t)advice->item_count, sizeof *advice->items, by_stake);
    advice->untried_count = (int)fmax(0, advice->item_count - MOST_TRIED);
    advice->item_count -= advice->untried_count;
    for (rh_advice_item *item = advice->items; item && item < advice->items + advice->item_count;
         item++) {
        if (rh_should_stop(observer)) return RH_FAIL(error, "interrupted");
        rh_tell(observer, RH_NOTE_PROGRESS, "pricing change %d of %d",
                (int)(item - advice->items) + 1, advice->item_count);
        item->least_part = item->ample_part = 1;
        /* A change with which the program would deadlock is none. */
        if (!price(&p, item, 1, true, &item->gain, error)) item->gain.times = 0;
        if (item->gain.times == 0 && strstr(error->message, "out of memory")) return false;
        *error = (rh_error){0};
    }
    keep_best(advice);
    RH_TRY(price_steps(&p));
    for (rh_advice_item *item = advice->items;
         item && item < advice->items + advice->worthwhile_count; item++) {
        if (item->change->has_part) {
            RH_TRY(find_part(&p, item, 1 / (1 - NEARLY * saving(item)), &item->ample_part));
            item->least_part = item->ample_part;
            RH_TRY(find_part(&p, item, RH_LEAST_GAIN, &item->least_part));
        }
        if (item - advice->items < MOST_SHOWN) RH_TRY(show_step(&p, item));
    }
    return true;
}
