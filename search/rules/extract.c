/* Turns the branches of a decision tree into short rules.
 *
 * A tree is greedy, so a branch holds conditions that served its other leaves, or that only go
 * along with a cause. Each is therefore tightened, and then rid of what it can do without. */
#include "search/rules/learn.h"

#include <math.h>

typedef struct {
    int count;
    int rows[RH_MAX_CONDITIONS];
} branch;

typedef struct {
    const rh_condition_table *table;
    rh_observation_set wanted;             /* those of the class that have no rule yet */
    rh_observation_set unwanted;           /* those of the other classes */
    double exception_cost, condition_cost; /* in wanted observations */
    double least_gain;                     /* in nats, for a condition to be added */
    bool is_strict;
} scorer;

typedef struct {
    rh_observation_set wanted, unwanted;
} cover;

/* That some part keeps a condition goes along with being fast, but does not see to it. */
static bool may_use(const scorer *s, int row) {
    return !s->is_strict || !rh_condition_is_vague(s->table->conditions[row]);
}

/* What the branch covers without its condition number `skipped`. */
static cover cover_of(const scorer *s, const branch *b, int skipped) {
    cover c = {s->wanted, s->unwanted};
    for (int i = 0; i < b->count; i++) {
        if (i == skipped) continue;
        const uint64_t *row = rh_condition_row(s->table, b->rows[i]);
        c.wanted = rh_select_observations(s->table, &c.wanted, row, true);
        c.unwanted = rh_select_observations(s->table, &c.unwanted, row, true);
    }
    return c;
}

static double worth(const scorer *s, const cover *c, const uint64_t *row) {
    return rh_count_observations(s->table, &c->wanted, row) -
           s->exception_cost * rh_count_observations(s->table, &c->unwanted, row);
}

static double branch_worth(const scorer *s, const branch *b) {
    cover c = cover_of(s, b, RH_NONE);
    return worth(s, &c, s->table->all.words) - s->condition_cost * b->count;
}

/* Adds the condition that does most for the precision of most observations. */
static bool tighten(const scorer *s, branch *b) {
    const rh_condition_table *table = s->table;
    cover c = cover_of(s, b, RH_NONE);
    double hits = rh_count_observations(table, &c.wanted, table->all.words);
    double misses = rh_count_observations(table, &c.unwanted, table->all.words);
    double best_gain = s->least_gain;
    int best = RH_NONE;
    for (int row = 0; misses > 0 && row < table->row_count; row++) {
        if (!may_use(s, row)) continue;
        const uint64_t *words = rh_condition_row(table, row);
        double kept_hits = rh_count_observations(table, &c.wanted, words);
        double kept = kept_hits + rh_count_observations(table, &c.unwanted, words);
        double gain =
            kept_hits > 0 ? kept_hits * log(kept_hits / kept * (hits + misses) / hits) : 0;
        if (gain <= best_gain) continue;
        best_gain = gain;
        best = row;
    }
    if (best == RH_NONE || b->count == RH_MAX_CONDITIONS) return false;
    b->rows[b->count++] = best;
    return true;
}

/* Drops or replaces one condition, if that makes the branch worth more. */
static bool mend(const scorer *s, branch *b, int index) {
    const rh_condition_table *table = s->table;
    cover others = cover_of(s, b, index);
    double best_worth = worth(s, &others, rh_condition_row(table, b->rows[index]));
    if (worth(s, &others, table->all.words) + s->condition_cost >= best_worth) {
        b->rows[index] = b->rows[--b->count];
        return true;
    }
    int before = b->rows[index];
    for (int row = 0; row < table->row_count; row++) {
        double row_worth = worth(s, &others, rh_condition_row(table, row));
        if (row_worth <= best_worth || !may_use(s, row) ||
            !rh_count_observations(table, &others.wanted, rh_condition_row(table, row)))
            continue;
        best_worth = row_worth;
        b->rows[index] = row;
    }
    return b->rows[index] != before;
}

/* The root is tried as well as the leaves, since a rare class may have none. */
static branch best_branch(const scorer *s, const rh_tree *tree, int class_index) {
    branch best = {0};
    double best_worth = -INFINITY;
    for (int node = 0; node < tree->count; node++) {
        if (node && (tree->nodes[node].kept || tree->nodes[node].class_index != class_index))
            continue;
        branch b = {0};
        for (int at = node; at && b.count < RH_MAX_CONDITIONS; at = tree->nodes[at].parent)
            if (may_use(s, tree->nodes[at].row)) b.rows[b.count++] = tree->nodes[at].row;
        while (tighten(s, &b)) continue;
        for (bool changed = true; changed;) {
            changed = false;
            for (int i = b.count - 1; i >= 0; i--) changed |= mend(s, &b, i);
        }
        double b_worth = branch_worth(s, &b);
        if (!b.count || b_worth <= best_worth) continue;
        best_worth = b_worth;
        best = b;
    }
    return best;
}

int rh_extract_rules(const rh_condition_table *table, const rh_tree *tree, int class_index,
                     bool exact, rh_rule *rules) {
    const rh_observation_set *members = &table->members[class_index];
    int size = rh_count_observations(table, members, table->all.words);
    bool is_strict = exact && class_index == 0;
    double chance_gain = log(table->row_count + 2) / (exact ? 1 : 2);
    scorer s = {table,
                *members,
                rh_select_observations(table, &table->all, members->words, false),
                .exception_cost = is_strict ? 30 : 3,
                .condition_cost = is_strict ? 1 : fmax(2, size / 20.0),
                .least_gain = is_strict ? 0.1 : chance_gain,
                .is_strict = is_strict};
    int count = 0;
    for (; count < RH_RULES_PER_CLASS && (exact || tree->count > 1); count++) {
        branch b = best_branch(&s, tree, class_index);
        /* The fastest class gets its best rule in any case, and its precision speaks for it. */
        double least_worth = count ? size / 10.0 : is_strict ? -INFINITY : 0;
        if (!b.count || branch_worth(&s, &b) <= least_worth) break;
        rules[count] = (rh_rule){.class_index = class_index, .condition_count = b.count};
        for (int i = 0; i < b.count; i++) rules[count].conditions[i] = table->conditions[b.rows[i]];
        s.wanted =
            rh_select_observations(table, &s.wanted, cover_of(&s, &b, RH_NONE).wanted.words, false);
    }
    return count;
}

void rh_rule_tighten(rh_rule *rule, const rh_rules *rules) {
    const rh_condition_table *table = rules->table;
    rh_observation_set kept = {{0}};
    for (int i = 0; i < rules->observation_count; i++)
        kept.words[i / 64] |=
            (uint64_t)rh_rule_holds(rule, RH_NONE, rules->observations[i].placements) << i % 64;
    scorer s = {table, rh_select_observations(table, &kept, table->members[0].words, true),
                rh_select_observations(table, &kept, table->members[0].words, false),
                .least_gain = 0.1, .is_strict = true};
    branch b = {0};
    while (rule->condition_count < RH_MAX_CONDITIONS && tighten(&s, &b))
        rule->conditions[rule->condition_count++] = table->conditions[b.rows[b.count - 1]];
}
