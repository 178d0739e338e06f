/* Learns rules from the measured times of a validation. */
#include "base/statistics.h"
#include "search/rules/learn.h"

#include <math.h>
#include <stdlib.h>

enum { HELD_OUT_EVERY = 3 };
static const rh_range ANY_TIME = {0, INFINITY, false};

typedef struct {
    const rh_problem *problem;
    const rh_json *json;
    rh_rules *rules;
    double *widths; /* of the intervals, as fractions */
    int fitted_count;
} learner;

/* A candidate that gave a wrong result, or was not timed, teaches nothing. */
static bool read_candidate(learner *l, const cJSON *item) {
    rh_rules *rules = l->rules;
    const cJSON *measured = rh_json_at(item, "measured_us");
    const cJSON *interval = rh_json_at(item, "interval_us");
    RH_TRY(rh_json_require(l->json, item, "schedule"));
    if (cJSON_IsFalse(rh_json_at(item, "correct")) || !measured || cJSON_IsNull(measured))
        return true;
    const rh_schedule *schedule = rh_schedule_from_json(l->json, rh_json_at(item, "schedule"),
                                                        l->problem->graph, &rules->arena);
    rh_estimate time_us = {0};
    RH_TRY(schedule);
    rules->lacks_rewrites |= schedule->rewritten != 0;
    if (schedule->rewritten) return true;
    RH_TRY(rh_json_number(l->json, measured, ANY_TIME, &time_us.median));
    RH_TRY(rh_json_number(l->json, cJSON_GetArrayItem(interval, 0), ANY_TIME, &time_us.low));
    RH_TRY(rh_json_number(l->json, cJSON_GetArrayItem(interval, 1), ANY_TIME, &time_us.high));
    l->widths[rules->observation_count] = time_us.low > 0 ? time_us.high / time_us.low - 1 : 0;
    rh_rules_add_observation(rules, l->problem->graph, schedule, time_us.median);
    return rh_arena_ok(&rules->arena, l->json->error);
}

static bool read_candidates(learner *l) {
    const rh_json *json = l->json;
    const cJSON *list = rh_json_at(json->root, "candidates");
    int count = 0;
    RH_TRY(rh_json_require(json, json->root, "candidates"));
    RH_TRY(rh_json_list(json, list, &count));
    if (cJSON_IsTrue(rh_json_at(json->root, "times_meaningless")))
        return RH_JSON_REFUSE(json, list,
                              "were run on the emulated device, whose times mean nothing");
    if (count > RH_MAX_OBSERVATIONS)
        return RH_JSON_REFUSE(json, list, "has more than %d items", RH_MAX_OBSERVATIONS);
    l->rules->observations = RH_NEW(&l->rules->arena, rh_observation, count);
    l->widths = RH_NEW(&l->rules->arena, double, count);
    RH_TRY(rh_arena_ok(&l->rules->arena, json->error));
    for (const cJSON *item = list->child; item; item = item->next) RH_TRY(read_candidate(l, item));
    return l->rules->observation_count >= RH_LEAST_MEASURED ||
           RH_JSON_REFUSE(json, list,
                          "rules need at least %d timed schedules, not %d; \"rehearse validate DIR "
                          "--sample 60\" times enough",
                          RH_LEAST_MEASURED, l->rules->observation_count);
}

static int compare_times(const void *a, const void *b) {
    double left = ((const rh_observation *)a)->time_us;
    double right = ((const rh_observation *)b)->time_us;
    return (left > right) - (left < right);
}

/* Moves every third by time to the end, so that both parts span the range. */
static void hold_out(learner *l) {
    rh_observation *observations = l->rules->observations;
    qsort(observations, (size_t)l->rules->observation_count, sizeof *observations, compare_times);
    for (int i = 0; i < l->rules->observation_count; i++) {
        if (i % HELD_OUT_EVERY == 1) continue;
        rh_observation fitted = observations[i];
        observations[i] = observations[l->fitted_count];
        observations[l->fitted_count++] = fitted;
    }
}

/* Of the observations that keep the rule but for the condition `broken`; NaN if there is none. */
static double mean_time_us(const rh_rules *rules, const rh_rule *rule, int broken) {
    double total_us = 0;
    int count = 0;
    for (int i = 0; i < rules->observation_count; i++) {
        bool fits = rh_rule_holds(rule, broken, rules->observations[i].placements);
        total_us += fits * rules->observations[i].time_us;
        count += fits;
    }
    return count ? total_us / count : NAN;
}

static void try_rule(const learner *l, rh_rule rule) {
    rh_rules *rules = l->rules;
    int in_class = 0;
    rh_rule_make_followable(&rule, rules, l->problem->graph);
    for (int i = l->fitted_count; i < rules->observation_count; i++) {
        const rh_observation *fresh = &rules->observations[i];
        if (!rh_rule_holds(&rule, RH_NONE, fresh->placements)) continue;
        rule.tried++;
        in_class += rh_class_of(&rules->classes, fresh->time_us) == rule.class_index;
    }
    if (!in_class) return;
    rule.precision = (double)in_class / rule.tried;
    for (int i = 0; i < rule.condition_count; i++)
        rule.costs[i] = mean_time_us(rules, &rule, i) / mean_time_us(rules, &rule, RH_NONE) - 1;
    rh_rules_adopt(rules, rule);
}

bool rh_rules_from_validation(const rh_problem *problem, const rh_json *json, rh_rules *rules) {
    learner l = {.problem = problem, .json = json, .rules = rules};
    rules->measured = true;
    RH_TRY(read_candidates(&l));
    hold_out(&l);
    rules->noise = rh_median(l.widths, rules->observation_count);
    RH_TRY(rh_rules_fit(rules, problem, l.fitted_count, 0, json->error));
    for (int class_index = 0; class_index < rules->classes.count; class_index++) {
        rh_rule found[RH_RULES_PER_CLASS];
        int count = rh_extract_rules(rules->table, &rules->tree, class_index, false, found);
        for (int i = 0; i < count; i++) try_rule(&l, found[i]);
    }
    int classified = 0;
    for (int i = l.fitted_count; i < rules->observation_count; i++)
        classified +=
            rh_class_of(&rules->classes, rules->observations[i].time_us) ==
            rh_tree_classify(&rules->tree, rules->table, rules->observations[i].placements);
    rules->fresh_count = rules->observation_count - l.fitted_count;
    rules->accuracy = (double)classified / rules->fresh_count;
    return true;
}
