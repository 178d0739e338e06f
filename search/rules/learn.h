/* The steps by which rules are learnt, from predictions or from measurements. */
#ifndef RH_SEARCH_RULES_LEARN_H
#define RH_SEARCH_RULES_LEARN_H

#include "search/rules/rules.h"
#include "search/space/priorities.h"

/** Adds an observation, for which there must be room. Check `rules->arena` afterwards. */
void rh_rules_add_observation(rh_rules *rules, const rh_graph *graph, const rh_schedule *schedule,
                              double time_us);

/** Finds the classes of all observations, by `rules->noise` and `reach_us` (see rh_classes_find),
 * and fits the tree to the first `fitted_count`. */
bool rh_rules_fit(rh_rules *rules, const rh_problem *problem, int fitted_count, double reach_us,
                  rh_error *error);

/** Whether all conditions hold but number `broken`, which may be RH_NONE, and that one does not. */
bool rh_rule_holds(const rh_rule *rule, int broken, const rh_op_placement *placements);

/** Fills in up to RH_RULES_PER_CLASS rules of a class, the widest first, and returns their number.
 *  With `exact` times, even one exception to a rule of the fastest class is worth a condition. */
int rh_extract_rules(const rh_condition_table *table, const rh_tree *tree, int class_index,
                     bool exact, rh_rule *rules);

/** Adds to a rule of the fastest class the conditions that rid it of its exceptions so far. */
void rh_rule_tighten(rh_rule *rule, const rh_rules *rules);

/** A condition on an op that is not chosen holds, so a rule can come to name ops that exclude each
 *  other. This gives it the choices of the fastest observation of its class that keeps it, in place
 *  of all conditions on ops that this one lacks. Without such a one, the rule is emptied. */
void rh_rule_make_followable(rh_rule *rule, const rh_rules *rules, const rh_graph *graph);

/** Keeps a rule that was tried, with its dearest condition first, unless it has proved poor. */
void rh_rules_adopt(rh_rules *rules, rh_rule rule);

/** Draws legal schedules at random: under conditions, or near a given schedule. */
typedef struct {
    rh_priorities priorities;
    rh_random random;
    int *blockers;               /* by op: how many ops the conditions still want before it */
    rh_op_placement *placements; /* by op: scratch */
} rh_drawer;

/** Check the arena afterwards. */
void rh_drawer_init(rh_drawer *drawer, const rh_problem *problem, uint64_t seed, rh_arena *arena);

/** Draws a schedule that keeps the rule, but for its condition number `broken`, which may be
 *  RH_NONE, and leaves its placements in the drawer. Every such schedule can be drawn. Returns
 *  false if many attempts found none. */
bool rh_draw_under(rh_drawer *drawer, const rh_rule *rule, int broken, rh_schedule *schedule);

/** Draws a schedule that differs from `model` in anything from one op to all of them. */
bool rh_draw_near(rh_drawer *drawer, const rh_op_placement *model, rh_schedule *schedule);

/** For a class whose exceptions the training set is too small to explain. Adds to a rule what all
 *  the observations that keep it and are in its class have in common, in as few conditions as it
 *  can. Simulates nothing. Check `rules->table_arena` afterwards. */
void rh_rule_narrow(rh_rule *rule, rh_rules *rules, rh_drawer *drawer);

#endif
