/* The steps that learning from predictions and from measurements share. */
#include "search/rules/learn.h"

#include <math.h>
#include <string.h>

/* What a rule must hold for to be worth reading; and to be offered as a second way to be fast. */
static const double LEAST_PRECISION = 0.6;
static const double LEAST_SECOND_PRECISION = 0.97;

void rh_rules_free(rh_rules *rules) {
    rh_arena_free(&rules->arena);
    rh_arena_free(&rules->table_arena);
}

void rh_rules_add_observation(rh_rules *rules, const rh_graph *graph, const rh_schedule *schedule,
                              double time_us) {
    rh_op_placement *placements = RH_NEW(&rules->arena, rh_op_placement, graph->op_count);
    if (!placements) return;
    rh_find_op_placements(placements, schedule, graph);
    rules->observations[rules->observation_count++] = (rh_observation){placements, time_us};
}

bool rh_rules_fit(rh_rules *rules, const rh_problem *problem, int fitted_count, double reach_us,
                  rh_error *error) {
    rh_arena_free(&rules->table_arena);
    double *times_us = RH_NEW(&rules->table_arena, double, rules->observation_count);
    if (!times_us || rules->arena.failed) return rh_out_of_memory(error);
    for (int i = 0; i < rules->observation_count; i++) times_us[i] = rules->observations[i].time_us;
    rules->classes = rh_classes_find(times_us, rules->observation_count, rules->noise, reach_us);
    rules->table = rh_condition_table_create(problem, rules->observations, fitted_count,
                                             &rules->classes, &rules->table_arena);
    if (!rules->table) return rh_out_of_memory(error);
    rules->tree = rh_tree_fit(rules->table);
    return true;
}

bool rh_rule_holds(const rh_rule *rule, int broken, const rh_op_placement *placements) {
    for (int i = 0; i < rule->condition_count; i++)
        if (rh_condition_holds(rule->conditions[i], placements) == (i == broken)) return false;
    return true;
}

/* The alternative that was chosen in place of the one that has the op, or RH_NONE. */
static int chosen_instead(const rh_graph *graph, const rh_op_placement *placements, int op) {
    const rh_op *ops = graph->ops;
    if (rh_op_is_staging(&ops[op])) op = ops[op].target;
    if (placements[op].place != RH_NONE) return RH_NONE;
    while (op != RH_NONE && placements[op].place == RH_NONE) op = ops[op].parent;
    if (op == RH_NONE) return RH_NONE;
    int member = op + 1;
    while (placements[member].place == RH_NONE) member = ops[member].end;
    return member;
}

void rh_rule_make_followable(rh_rule *rule, const rh_rules *rules, const rh_graph *graph) {
    const rh_observation *model = NULL;
    for (int i = 0; i < rules->observation_count; i++) {
        const rh_observation *own = &rules->observations[i];
        if ((!model || own->time_us < model->time_us) &&
            rh_class_of(&rules->classes, own->time_us) == rule->class_index &&
            rh_rule_holds(rule, RH_NONE, own->placements))
            model = own;
    }
    rh_rule given = *rule;
    rule->condition_count = 0;
    for (int i = 0; model && i < given.condition_count; i++) {
        rh_condition condition = given.conditions[i];
        int named =
            condition.kind == RH_IS_AVOIDED ? graph->ops[condition.op].parent : condition.op;
        int instead = rh_condition_names_no_op(condition)
                          ? RH_NONE
                          : chosen_instead(graph, model->placements, named);
        if (instead == RH_NONE && rh_condition_names_two_ops(condition))
            instead = chosen_instead(graph, model->placements, condition.other);
        if (instead != RH_NONE) condition = (rh_condition){RH_IS_CHOSEN, .op = instead};
        int same = 0;
        rule->conditions[rule->condition_count] = condition;
        while (memcmp(&rule->conditions[same], &condition, sizeof condition) != 0) same++;
        rule->condition_count += same == rule->condition_count; /* each counts once */
    }
}

void rh_rules_adopt(rh_rules *rules, rh_rule rule) {
    double least = LEAST_PRECISION;
    if (rule.class_index == 0) least = rules->count ? LEAST_SECOND_PRECISION : 0;
    if (!rule.condition_count || rule.precision < least) return;
    double keys[RH_MAX_CONDITIONS]; /* an unknown cost comes last */
    for (int i = 0; i < rule.condition_count; i++)
        keys[i] = isnan(rule.costs[i]) ? 1 : -fabs(rule.costs[i]);
    rh_rule *kept = memcpy(&rules->items[rules->count++], &rule, sizeof rule);
    for (int i = 0; i < rule.condition_count; i++) {
        int place = rh_sorted_place(keys, rule.condition_count, i);
        kept->conditions[place] = rule.conditions[i];
        kept->costs[place] = rule.costs[i];
    }
}
