/* Narrows a rule. Which conditions follow from others is found out by drawing schedules. */
#include "search/rules/learn.h"

#include <math.h>

enum { MOST_DRAWS = 48, OBSERVATIONS_PER_DRAW = 8 };

typedef struct {
    rh_condition condition;
    int broken_count;
} shared_condition;

static int find_shared(const rh_rule *rule, const rh_rules *rules, shared_condition *shared) {
    const rh_condition_table *table = rules->table;
    int count = 0;
    for (int row = 0; row < table->row_count; row++)
        if (!rh_condition_is_vague(table->conditions[row]))
            shared[count++].condition = table->conditions[row];
    int all = count;
    for (int i = 0; i < rules->observation_count; i++) {
        const rh_observation *observation = &rules->observations[i];
        if (rh_class_of(&rules->classes, observation->time_us) != rule->class_index ||
            !rh_rule_holds(rule, RH_NONE, observation->placements))
            continue;
        int kept = 0;
        for (int t = 0; t < count; t++)
            if (rh_condition_holds(shared[t].condition, observation->placements))
                shared[kept++] = shared[t];
        count = kept;
    }
    return count < all ? count : 0;
}

/* Each time, adds the shared condition that schedules under the rule lack most often. */
void rh_rule_narrow(rh_rule *rule, rh_rules *rules, rh_drawer *drawer) {
    rh_arena *arena = &rules->table_arena;
    shared_condition *shared = RH_NEW(arena, shared_condition, rules->table->row_count);
    rh_schedule *schedule = rh_schedule_create(drawer->priorities.graph, arena);
    int count = arena->failed ? 0 : find_shared(rule, rules, shared);
    int draws = (int)fmin(MOST_DRAWS, (double)rules->observation_count / OBSERVATIONS_PER_DRAW);
    while (count && rule->condition_count < RH_MAX_CONDITIONS) {
        for (int t = 0; t < count; t++) shared[t].broken_count = 0;
        for (int draw = 0; draw < draws && rh_draw_under(drawer, rule, RH_NONE, schedule); draw++)
            for (int t = 0; t < count; t++)
                shared[t].broken_count +=
                    !rh_condition_holds(shared[t].condition, drawer->placements);
        const shared_condition *most = shared;
        for (int t = 1; t < count; t++)
            if (shared[t].broken_count > most->broken_count) most = &shared[t];
        if (!most->broken_count) return;
        rule->conditions[rule->condition_count++] = most->condition;
    }
}
