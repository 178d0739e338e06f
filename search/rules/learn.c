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

void rh_rules_add_specimen(rh_rules *rules, const rh_graph *graph, const rh_schedule *schedule,
                           double time_us) {
    rh_spot *spots = RH_NEW(&rules->arena, rh_spot, graph->op_count);
    if (!spots) return;
    rh_spots_fill(spots, schedule, graph);
    rules->specimens[rules->specimen_count++] = (rh_specimen){spots, time_us};
}

bool rh_rules_fit(rh_rules *rules, const rh_problem *problem, int fitted_count,
                  rh_class_limits limits, rh_error *error) {
    rh_arena_free(&rules->table_arena);
    double *times_us = RH_NEW(&rules->table_arena, double, rules->specimen_count);
    if (!times_us || rules->arena.failed) return rh_out_of_memory(error);
    for (int i = 0; i < rules->specimen_count; i++) times_us[i] = rules->specimens[i].time_us;
    rules->noise = limits.noise;
    rules->classes = rh_classes_find(times_us, rules->specimen_count, limits);
    rules->table = rh_table_create(problem->graph, problem->machine, rules->specimens, fitted_count,
                                   &rules->classes, &rules->table_arena);
    if (!rules->table) return rh_out_of_memory(error);
    rules->tree = rh_tree_fit(rules->table);
    return true;
}

static const rh_specimen *fastest_follower(const rh_rule *rule, const rh_rules *rules) {
    const rh_specimen *fastest = NULL;
    for (const rh_specimen *s = rules->specimens; s < rules->specimens + rules->specimen_count; s++)
        if ((!fastest || s->time_us < fastest->time_us) &&
            rh_class_of(&rules->classes, s->time_us) == rule->class_index &&
            rh_conditions_hold(rule->conditions, rule->condition_count, s->spots))
            fastest = s;
    return fastest;
}

/* The alternative that was chosen in place of the one that has the op, or RH_NONE. */
static int chosen_instead(const rh_graph *graph, const rh_spot *spots, int op) {
    const rh_op *ops = graph->ops;
    if (rh_op_is_staging(&ops[op])) op = ops[op].target;
    if (spots[op].place != RH_NONE) return RH_NONE;
    while (op != RH_NONE && spots[op].place == RH_NONE) op = ops[op].parent;
    if (op == RH_NONE) return RH_NONE;
    int member = op + 1;
    while (spots[member].place == RH_NONE) member = ops[member].end;
    return member;
}

static void add_once(rh_rule *rule, rh_condition condition) {
    for (int i = 0; i < rule->condition_count; i++)
        if (memcmp(&rule->conditions[i], &condition, sizeof condition) == 0) return;
    rule->conditions[rule->condition_count++] = condition;
}

void rh_rule_make_followable(rh_rule *rule, const rh_rules *rules, const rh_graph *graph) {
    const rh_specimen *model = fastest_follower(rule, rules);
    rh_rule given = *rule;
    rule->condition_count = 0;
    for (int i = 0; model && i < given.condition_count; i++) {
        rh_condition condition = given.conditions[i];
        int named =
            condition.kind == RH_IS_AVOIDED ? graph->ops[condition.op].parent : condition.op;
        int instead = chosen_instead(graph, model->spots, named);
        if (instead == RH_NONE && rh_condition_names_two_ops(condition))
            instead = chosen_instead(graph, model->spots, condition.other);
        add_once(rule, instead == RH_NONE ? condition : (rh_condition){RH_IS_CHOSEN, instead, 0});
    }
}

static double value_of(double cost) { return isnan(cost) ? -1 : fabs(cost); }

static void sort_conditions(rh_rule *rule) {
    for (int i = 1; i < rule->condition_count; i++) {
        rh_condition condition = rule->conditions[i];
        double cost = rule->costs[i];
        int hole = i;
        for (; hole && value_of(rule->costs[hole - 1]) < value_of(cost); hole--) {
            rule->conditions[hole] = rule->conditions[hole - 1];
            rule->costs[hole] = rule->costs[hole - 1];
        }
        rule->conditions[hole] = condition;
        rule->costs[hole] = cost;
    }
}

void rh_rules_adopt(rh_rules *rules, rh_rule rule) {
    double least = LEAST_PRECISION;
    if (rule.class_index == 0) least = rules->count ? LEAST_SECOND_PRECISION : 0;
    if (!rule.condition_count || rule.precision < least) return;
    sort_conditions(&rule);
    rules->items[rules->count++] = rule;
}
