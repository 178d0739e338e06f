/* Design rules: what the fast schedules of a graph have in common, and what the slow ones.
 *
 * The training set is a list of observations: schedules with their times, which simulated.c draws
 * and simulates, or measured.c reads from a validation. Their times are split into classes, and a
 * decision tree (tree.h) is fitted to tell the class from conditions such as "A before B"
 * (condition.c). extract.c turns its branches into short rules. Each rule is then tried on fresh
 * schedules, for its precision and the cost of breaking each condition, and output.c words it.
 *
 * The training set, the schedules that rules are learnt from, starts with schedules from the
 * search and others drawn at random. Fast schedules can be too rare to be met by chance, so it
 * then grows in rounds: near the fastest, under the best rule so far to find its exceptions, and
 * against each of its conditions to find those that it does not need. The training set therefore
 * leans to the fast side. Steps and streams are those of the search.
 *
 * Classes. The sorted times are cut at wide gaps that explain much of their variance. A step
 * counts if it exceeds 1%, the noise of measured times, and about a twelfth of the whole spread.
 * Times without gaps are cut into even ranges. The slower ranges are merged until there are at
 * most five classes.
 *
 * Conditions are "A before B", "A and B on one stream", "A on a high-priority stream", the
 * chosen alternatives, and the least or most pieces of an op. Of a graph with more than 96 ops,
 * only the ops with messages, their waits and the longest of the others are compared in pairs.
 * The parts of an op that a rewrite has cut are also taken together, and only so if they are more
 * than four.
 *
 * Rules. A decision tree of at most 32 leaves splits the training set for as long as a split
 * tells more than chance could. Each branch is then tightened, and rid of the conditions that it
 * can do without. Where exceptions to the fastest class's rule keep coming, as in a continuum of
 * times, it is narrowed to what its schedules have in common, and the class may widen over the
 * lowest quarter of the spread to hold the near misses. A condition is dropped if breaking it,
 * in further simulations, never leaves the class. A class gets at most two rules. One is left
 * out if it has over 30 conditions, if for the fastest class it does not halve the misses of
 * free draws, or if for a slower class it holds for less than 60%.
 */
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
