/* Design rules: what the fast schedules of a graph have in common, and what the slow ones.
 *
 * The training set is a list of observations: schedules with their times, which simulated.c draws
 * and simulates, or measured.c reads from a validation. Their times are split into classes, and a
 * decision tree (tree.h) is fitted to tell the class from conditions such as "A before B"
 * (condition.c). extract.c turns its branches into short rules. Each rule is then tried on fresh
 * schedules, for its precision and the cost of breaking each condition, and output.c words it. */
#ifndef RH_SEARCH_RULES_RULES_H
#define RH_SEARCH_RULES_RULES_H

#include "search/rules/tree.h"

enum { RH_MAX_CONDITIONS = 40, RH_RULES_PER_CLASS = 2, RH_MAX_EXAMPLES = 20 };

/** Schedules that keep all the conditions fall in the class. */
typedef struct {
    int class_index;
    int condition_count;
    rh_condition conditions[RH_MAX_CONDITIONS];

    /* Set by trying the rule; NaN where no schedule could show it. */
    double costs[RH_MAX_CONDITIONS]; /* the fraction of time added by breaking that one alone */
    double precision;                /* among `tried` fresh schedules that keep it */
    int tried;
    const rh_schedule *examples[RH_MAX_EXAMPLES]; /* the first of those, if they were drawn */
    int example_count;
} rh_rule;

/** Starts as {0}; freed with rh_rules_free(), after a failure too. */
typedef struct {
    rh_arena arena, table_arena;
    bool measured;             /* whether the times are, or else predicted */
    int reduced_ranks;         /* of the problem that they were predicted on; 0 for the whole */
    const rh_graph *rewritten; /* the structure that they are about; NULL for the described one */
    bool lacks_rewrites;       /* whether schedules with rewrites were left out */
    double noise;              /* see rh_classes_find() */
    rh_observation *observations; /* the training set */
    int observation_count;        /* 0 if nothing was learnt */
    rh_classes classes;
    rh_condition_table *table;
    rh_tree tree;
    rh_rule items[RH_MAX_CLASSES * RH_RULES_PER_CLASS]; /* by class, the fastest first */
    int count;
    double accuracy; /* the part of `fresh_count` fresh schedules whose class the tree tells */
    int fresh_count;
} rh_rules;

void rh_rules_free(rh_rules *rules);

typedef struct {
    long evaluations; /* the size of the training set; 0 for what fits into `seconds` */
    double seconds;   /* for all the simulations; 0 for a default */
    /* Learns nothing if the least training set would take longer than that. Without `seconds`, it
     * goes by an estimate and not by the clock. */
    bool only_if_quick;
    uint64_t seed;
    int jobs; /* 0 for one a core */
} rh_rules_options;

/** Learns from simulations, and tries the rules on fresh ones. The training set starts from
 *  `known`, schedules that a search has found, the most important first. */
bool rh_rules_from_simulation(const rh_problem *problem, rh_schedule *const *known, int known_count,
                              const rh_rules_options *options, const rh_observer *observer,
                              rh_rules *rules, rh_error *error);

enum { RH_LEAST_MEASURED = 12 };

/** Learns from two thirds of the timed candidates of a validate.json, and tries the rules on the
 *  others. */
bool rh_rules_from_validation(const rh_problem *problem, const rh_json *json, rh_rules *rules);

/** The rules as sentences; as rules.json; the training set as CSV, a line a schedule. */
void rh_rules_describe(const rh_rules *rules, const rh_graph *graph, rh_text *text);
void rh_rules_write(const rh_rules *rules, const rh_graph *graph, rh_writer *writer,
                    const char *key);
void rh_rules_tabulate(const rh_rules *rules, const rh_graph *graph, rh_text *text);

#endif
