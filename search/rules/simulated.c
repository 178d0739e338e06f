/* Learns rules from simulations.
 *
 * Fast schedules can be too rare to be met by chance, so the training set grows in rounds. Each
 * draws near the fast ones, under the best rule so far to find its exceptions, and against each of
 * that rule's conditions to find those that it does not need. */
#include "base/os/clock.h"
#include "search/rules/learn.h"
#include "search/search.h"

#include <math.h>

enum {
    LEAST_OBSERVATIONS = 100,
    USUAL_OBSERVATIONS = 2000,
    ROUNDS = 12,
    PROBES = 8,
    BREAKS = 64, /* of each condition, unless the training set is small */
    LONGEST_RULE = 30,
    SIMULATIONS_PER_OBSERVATION = 8 /* with those that try the rules */
};
static const double DEFAULT_SECONDS = 20, QUICK_SECONDS = 2;

/* The parts of the training set that are drawn last, under the best rule alone. */
static const double LAST_PARTS[] = {0.05, 0.05, 0.07, 0.15};
static const double TOLERATED = 0.01; /* exceptions to that rule */
static const double FEW = 0.05;       /* of the schedules under a rule */
static const double NEAR_MISS = 0.25; /* of the whole spread of times */

static const rh_rule ANYTHING = {0};

typedef struct {
    const rh_problem *problem;
    const rh_observer *observer;
    rh_rules *rules;
    rh_error *error;
    rh_evaluator *evaluator;
    rh_drawer drawer;
    int size;                         /* of the whole training set */
    rh_rule best[RH_RULES_PER_CLASS]; /* of the fastest class, so far */
    double fast_share;                /* of freely drawn schedules */
} learner;

/* Simulations that add to the training set, or try what was learnt from it. */
typedef struct {
    learner *learner;
    int count;
    rh_schedule *const *given; /* or else they are drawn: */
    const rh_rule *rule;       /* under this, or else near the fastest observations */
    int broken;                /* see rh_draw_under() */
    bool is_kept;              /* in the training set */
    rh_rule *collector;        /* of examples; may be NULL */

    /* Set by simulate(). */
    int proposed, observed;
    double total_us;
    int in_class, classified; /* unless kept: how many are in the rule's class; in the tree's */
} batch;

static bool propose(void *context, rh_schedule *schedule) {
    batch *b = context;
    rh_drawer *drawer = &b->learner->drawer;
    if (b->proposed++ >= b->count) return false;
    if (b->given) {
        rh_schedule_copy(schedule, b->given[b->proposed - 1]);
        return true;
    }
    if (b->rule) return rh_draw_under(drawer, b->rule, b->broken, schedule);
    const rh_rules *rules = b->learner->rules;
    rh_observation model;
    do model = rules->observations[rh_random_below(&drawer->random, rules->observation_count)];
    while (rh_class_of(&rules->classes, model.time_us) != 0);
    return rh_draw_near(drawer, model.placements, schedule);
}

static void observe(void *context, const rh_schedule *schedule, double time_us) {
    batch *b = context;
    const rh_graph *graph = b->learner->problem->graph;
    rh_rules *rules = b->learner->rules;
    b->observed++;
    b->total_us += time_us;
    if (b->is_kept) {
        rh_rules_add_observation(rules, graph, schedule, time_us);
        return;
    }
    if (b->collector && b->collector->example_count < RH_MAX_EXAMPLES)
        b->collector->examples[b->collector->example_count++] =
            rh_arena_copy(&rules->arena, schedule, 1, rh_schedule_size(schedule->length));
    int class_index = rh_class_of(&rules->classes, time_us);
    rh_op_placement *placements = b->learner->drawer.placements;
    rh_find_op_placements(placements, schedule, graph);
    b->in_class += class_index == b->rule->class_index;
    b->classified += class_index == rh_tree_classify(&rules->tree, rules->table, placements);
}

static bool is_over(void *context) { return rh_should_stop(((batch *)context)->learner->observer); }

/* Simulates `count` schedules, or fewer if no more can be drawn. */
static bool simulate(batch *b) {
    rh_feed feed = {b, (int)fmin(b->count + 1, RH_MAX_LAG), propose, observe, .is_over = is_over};
    RH_TRY(rh_evaluator_run(b->learner->evaluator, &feed, b->learner->error));
    return !is_over(b) || RH_FAIL(b->learner->error, "interrupted");
}

static bool train(learner *l, const rh_rule *rule, int broken, int count) {
    count = (int)fmin(count, l->size - l->rules->observation_count);
    return simulate(&(batch){l, count, .rule = rule, .broken = broken, .is_kept = true});
}

static bool fit_tree(learner *l, double reach_us) {
    rh_rules *rules = l->rules;
    rh_tell(l->observer, RH_NOTE_PROGRESS, "%d of %d schedules", rules->observation_count, l->size);
    return rh_rules_fit(rules, l->problem, rules->observation_count, reach_us, l->error);
}

static double near_miss_us(const rh_classes *classes) {
    double least_us = classes->items[0].from_us;
    return least_us + NEAR_MISS * (classes->items[classes->count - 1].to_us - least_us);
}

static bool fit(learner *l, double reach_us) {
    RH_TRY(fit_tree(l, reach_us));
    l->best[0] = l->best[1] = ANYTHING;
    rh_extract_rules(l->rules->table, &l->rules->tree, 0, true, l->best);
    return true;
}

/* Early rounds mostly explore the fastest class, and late ones mostly try its rule. */
static bool grow_training_set(learner *l, int round, int count) {
    const int *size_now = &l->rules->observation_count;
    int end = *size_now + count;
    int conditions = l->best->condition_count;
    int explored = (int)(count * (1 - 0.6 * (round + 1) / ROUNDS));
    int breaks = conditions ? explored / 3 : 0;
    RH_TRY(train(l, NULL, RH_NONE, explored - breaks));
    for (int i = 0; i < conditions; i++)
        RH_TRY(train(l, l->best, i, (breaks + (i + round) % conditions) / conditions));
    RH_TRY(train(l, l->best, RH_NONE, end - *size_now));
    return fit(l, 0);
}

/* The time that all but a tolerated few of the observations from `first` on stay within. */
static double reach_us(const rh_rules *rules, int first) {
    double reach = first < rules->observation_count ? INFINITY : 0;
    for (int i = first; i < rules->observation_count; i++) {
        int slower = 0;
        for (int j = first; j < rules->observation_count; j++)
            slower += rules->observations[j].time_us > rules->observations[i].time_us;
        if (slower <= TOLERATED * (rules->observation_count - first))
            reach = fmin(reach, rules->observations[i].time_us);
    }
    return reach;
}

static bool are_few_fast(const rh_rules *rules, int first) {
    int count = 0;
    for (int i = first; i < rules->observation_count; i++)
        count += rh_class_of(&rules->classes, rules->observations[i].time_us) == 0;
    return count < FEW * (rules->observation_count - first);
}

static bool tighten(learner *l, double reach_us) {
    RH_TRY(fit_tree(l, reach_us));
    rh_rule_tighten(l->best, l->rules);
    return true;
}

/* For a class to which no conditions lead. It takes in the near misses, and the rest of the
 * training set is drawn under their rule, to rid that of its exceptions. */
static bool widen(learner *l) {
    rh_rules *rules = l->rules;
    RH_TRY(fit(l, near_miss_us(&rules->classes)));
    for (int left = ROUNDS / 2; left; left--) {
        RH_TRY(train(l, l->best, RH_NONE, (l->size - rules->observation_count) / left));
        RH_TRY(tighten(l, rules->classes.items[0].to_us));
    }
    return true;
}

/* Where exceptions keep coming, the rule is narrowed. In a continuum some always remain just past
 * the edge of the class, which then moves out to hold them. A rule is not learnt anew from the last
 * part, since nothing would be left to find the new one's exceptions. */
static bool find_exceptions(learner *l) {
    rh_rules *rules = l->rules;
    bool is_narrowed = false;
    for (int part = 0; part < RH_COUNT(LAST_PARTS); part++) {
        bool is_last = part + 1 == RH_COUNT(LAST_PARTS);
        int first = rules->observation_count;
        RH_TRY(train(l, l->best, RH_NONE, is_last ? l->size : (int)(LAST_PARTS[part] * l->size)));
        if (is_narrowed && !is_last && are_few_fast(rules, first)) return widen(l);
        double reach = reach_us(rules, first), edge_us = rules->classes.items[0].to_us;
        if (rh_class_of(&rules->classes, reach) == 0 ||
            (is_narrowed && reach < near_miss_us(&rules->classes))) {
            RH_TRY(fit_tree(l, fmax(reach, edge_us)));
            continue;
        }
        if (is_last) return tighten(l, is_narrowed ? near_miss_us(&rules->classes) : edge_us);
        RH_TRY(fit(l, 0));
        rh_rule_narrow(l->best, rules, &l->drawer);
        RH_TRY(rh_arena_ok(&rules->table_arena, l->error));
        is_narrowed = true;
    }
    return true;
}

static bool gather(learner *l, rh_schedule *const *known, int known_count) {
    int given_count = (int)fmin(known_count - 1, l->size / 12.0);
    int end = l->size;
    for (int part = 0; part < RH_COUNT(LAST_PARTS); part++)
        end -= (int)(LAST_PARTS[part] * l->size);
    RH_TRY(simulate(&(batch){l, given_count, known + 1, .is_kept = true}));
    RH_TRY(train(l, &ANYTHING, RH_NONE, l->size / 6 - PROBES));
    RH_TRY(fit(l, 0));
    for (int round = 0; round < ROUNDS; round++)
        RH_TRY(grow_training_set(l, round, (end - l->rules->observation_count) / (ROUNDS - round)));
    return find_exceptions(l);
}

/* A busy moment can slow a probe down, so the quicker of two counts. */
static bool choose_size(learner *l, rh_schedule *const *known, const rh_rules_options *options) {
    /* A guess saves probing what is hopeless, and serves where the clock may not. */
    double guess = (options->seconds > 0 ? options->seconds : QUICK_SECONDS) * 1e6 /
                   rh_simulation_cost_us(l->problem) / SIMULATIONS_PER_OBSERVATION;
    bool is_guessed = options->only_if_quick && options->seconds == 0;
    if (options->only_if_quick && guess * (is_guessed ? 1 : PROBES) < LEAST_OBSERVATIONS)
        return true;
    double size = is_guessed ? fmin(guess, USUAL_OBSERVATIONS) : (double)options->evaluations;
    l->size = (int)fmax(LEAST_OBSERVATIONS, fmin(size, RH_MAX_OBSERVATIONS));
    RH_TRY(simulate(&(batch){l, 1, known, .is_kept = true}));
    double probe_s = INFINITY;
    for (int probe = 0; probe < 2; probe++) {
        double start_s = rh_clock_s();
        RH_TRY(train(l, &ANYTHING, RH_NONE, PROBES));
        probe_s = fmin(probe_s, rh_clock_s() - start_s);
    }
    if (size > 0) return true;
    double affordable = (options->seconds > 0 ? options->seconds : DEFAULT_SECONDS) * PROBES /
                        probe_s / SIMULATIONS_PER_OBSERVATION;
    l->size = (int)fmax(LEAST_OBSERVATIONS, fmin(affordable, USUAL_OBSERVATIONS));
    if (options->only_if_quick && affordable < LEAST_OBSERVATIONS) l->rules->observation_count = 0;
    return true;
}

/* Sets each cost to the mean time of breaking that condition. One that cannot be broken alone, or
 * whose breaking never leaves the class, is dropped. */
static bool break_conditions(learner *l, rh_rule *rule) {
    int count = (int)fmin(BREAKS, l->size / 6.0) / (rule->class_index ? 2 : 1);
    for (int i = rule->condition_count - 1; i >= 0; i--) {
        batch broken = {l, count, .rule = rule, .broken = i};
        RH_TRY(simulate(&broken));
        if (broken.in_class < broken.observed) {
            rule->costs[i] = broken.total_us / broken.observed;
            continue;
        }
        rule->conditions[i] = rule->conditions[--rule->condition_count];
        rule->costs[i] = rule->costs[rule->condition_count];
    }
    return true;
}

static bool try_rule(learner *l, rh_rule rule) {
    batch kept = {l, rule.class_index ? l->size / 10 : l->size, .rule = &rule, .broken = RH_NONE,
                  .collector = &rule};
    rh_rule_make_followable(&rule, l->rules, l->problem->graph);
    RH_TRY(break_conditions(l, &rule));
    if (!rule.condition_count || rule.condition_count > LONGEST_RULE) return true;
    RH_TRY(simulate(&kept));
    if (!kept.observed) return true;
    rule.tried = kept.observed;
    rule.precision = (double)kept.in_class / kept.observed;
    for (int i = 0; i < rule.condition_count; i++)
        rule.costs[i] = rule.costs[i] / (kept.total_us / kept.observed) - 1;
    bool beats_chance = rule.class_index || 1 - rule.precision < (1 - l->fast_share) / 2;
    if (beats_chance) rh_rules_adopt(l->rules, rule);
    return true;
}

static bool try_all(learner *l) {
    rh_rules *rules = l->rules;
    batch fresh = {l, l->size / 2, .rule = &ANYTHING, .broken = RH_NONE};
    RH_TRY(simulate(&fresh));
    rules->fresh_count = fresh.observed;
    rules->accuracy = (double)fresh.classified / fresh.observed;
    l->fast_share = (double)fresh.in_class / fresh.observed;
    for (int class_index = 0; class_index < rules->classes.count; class_index++) {
        rh_rule found[RH_RULES_PER_CLASS] = {{0}};
        if (class_index) rh_extract_rules(rules->table, &rules->tree, class_index, true, found);
        for (int i = 0; i < RH_RULES_PER_CLASS; i++)
            RH_TRY(try_rule(l, class_index ? found[i] : l->best[i]));
    }
    return rh_arena_ok(&rules->arena, l->error);
}

bool rh_rules_from_simulation(const rh_problem *problem, rh_schedule *const *known, int known_count,
                              const rh_rules_options *options, const rh_observer *observer,
                              rh_rules *rules, rh_error *error) {
    learner l = {problem, observer, rules, .error = error};
    rules->reduced_ranks = problem->options.reduced_ranks;
    rules->observations = RH_NEW(&rules->arena, rh_observation, RH_MAX_OBSERVATIONS);
    rh_drawer_init(&l.drawer, problem, rh_hash_string(options->seed, "rules"), &rules->arena);
    RH_TRY(rh_arena_ok(&rules->arena, error));
    l.evaluator = rh_evaluator_open(
        problem, (rh_evaluator_options){RH_ENGINE_LEAN, .jobs = options->jobs}, error);
    bool ok = l.evaluator && choose_size(&l, known, options) &&
              (!rules->observation_count || (gather(&l, known, known_count) && try_all(&l)));
    rh_evaluator_close(l.evaluator);
    return ok;
}
