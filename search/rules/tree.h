/* Classifies schedules. Conditions are statements about a schedule, and its time falls into a
 * class. A table says which conditions hold in each, and a small decision tree leads from them to
 * classes. */
#ifndef RH_SEARCH_RULES_TREE_H
#define RH_SEARCH_RULES_TREE_H

#include "search/rules/placement.h"

typedef enum {
    RH_IS_BEFORE,
    RH_IS_ON_ONE_STREAM,
    RH_IS_ON_TWO_STREAMS,
    RH_IS_CHOSEN,
    RH_IS_AVOIDED,
    RH_HAS_HIGH_PRIORITY,
    RH_HAS_NORMAL_PRIORITY,
    RH_USES_CUDA_GRAPHS, /* these two are about the whole schedule, and their `op` is 0 */
    RH_AVOIDS_CUDA_GRAPHS,
    RH_IS_CUT_AT_LEAST,
    RH_IS_CUT_AT_MOST
} rh_condition_kind;

/** A condition on order, streams, priority or cuts can be about all the parts of its ops, which it
 * then names by their first: it holds for every pair of them, or for some. One on order can also
 * say that each part of `op` comes before the next part of `other`, or that one does not. */
typedef enum {
    RH_OP_ALONE,
    RH_EVERY_PART,
    RH_SOME_PART,
    RH_PARTS_IN_TURN,
    RH_PART_OUT_OF_TURN
} rh_condition_scope;

/** A condition on the order, streams, priority or cuts of an op that is not chosen holds, and so
 *  does one on CUDA Graphs where nothing is capturable. */
typedef struct {
    rh_condition_kind kind;
    int op;
    int other; /* a second op; for a cut, the number of pieces */
    rh_condition_scope scope;
} rh_condition;

static inline bool rh_condition_names_two_ops(rh_condition condition) {
    return condition.kind < RH_IS_CHOSEN;
}

static inline bool rh_condition_names_no_op(rh_condition condition) {
    return condition.kind == RH_USES_CUDA_GRAPHS || condition.kind == RH_AVOIDS_CUDA_GRAPHS;
}

/** Whether it leaves open which of the parts keep it. */
static inline bool rh_condition_is_vague(rh_condition condition) {
    return condition.scope == RH_SOME_PART || condition.scope == RH_PART_OUT_OF_TURN;
}

bool rh_condition_holds(rh_condition condition, const rh_op_placement *placements);

/** What holds instead, wherever the condition does not. */
rh_condition rh_condition_opposite(rh_condition condition, const rh_graph *graph);

/** Adds the condition as an instruction to a person: "post send before local". */
void rh_condition_describe(rh_condition condition, const rh_graph *graph, rh_text *text);

/** Writes its keys into the open object. */
void rh_condition_write(rh_condition condition, const rh_graph *graph, rh_writer *writer);

enum { RH_MAX_CLASSES = 5, RH_MAX_OBSERVATIONS = 8192, RH_MAX_TREE_NODES = 63 };

typedef struct {
    double from_us, to_us; /* the least and the greatest time in it */
    int count;
} rh_class;

/** Ranges of time with a jump between them, the fastest first. */
typedef struct {
    int count;
    rh_class items[RH_MAX_CLASSES];
} rh_classes;

/** Sorts the times, of which there is at least one, and splits them. Two measurements of a schedule
 *  may differ by the fraction `noise`. The fastest class holds at least the times up to `reach_us`.
 */
rh_classes rh_classes_find(double *times_us, int count, double noise, double reach_us);

/** The class of any time. One that lies between two classes belongs to the nearer. */
int rh_class_of(const rh_classes *classes, double time_us);

/** "Fastest", "Second", and so on to "Slowest". */
const char *rh_class_name(const rh_classes *classes, int index);

/** One schedule of a training set. */
typedef struct {
    rh_op_placement *placements;
    double time_us;
} rh_observation;

/** A set of observations. */
typedef struct {
    uint64_t words[RH_MAX_OBSERVATIONS / 64];
} rh_observation_set;

/** Has a row for each condition that some observations keep and others break, so none for what the
 *  dependences force. Rows 2k and 2k + 1 are opposites. */
typedef struct {
    int row_count, word_count;
    rh_condition *conditions; /* by row */
    uint64_t *words;
    int class_count;
    rh_observation_set all, members[RH_MAX_CLASSES];
} rh_condition_table;

/** The table lies in `arena`. NULL if memory runs out. */
rh_condition_table *rh_condition_table_create(const rh_problem *problem,
                                              const rh_observation *observations, int count,
                                              const rh_classes *classes, rh_arena *arena);

/** The observations in which the row's condition holds. */
static inline const uint64_t *rh_condition_row(const rh_condition_table *table, int row) {
    return table->words + (ptrdiff_t)row * table->word_count;
}

/** The number of observations of `subset` that are in `words` too. */
int rh_count_observations(const rh_condition_table *table, const rh_observation_set *subset,
                          const uint64_t *words);

/** The observations of `subset` that are in `words`, or those that are not. */
rh_observation_set rh_select_observations(const rh_condition_table *table,
                                          const rh_observation_set *subset, const uint64_t *words,
                                          bool inside);

typedef struct {
    int parent;      /* RH_NONE for the root, which is node 0 */
    int row;         /* the condition that leads here from the parent */
    int kept;        /* the child where its condition holds, before the other; 0 for a leaf */
    int class_index; /* its commonest class */
} rh_tree_node;

typedef struct {
    int count;
    rh_tree_node nodes[RH_MAX_TREE_NODES];
} rh_tree;

/** Splits, the most telling split first, for as long as one tells more than chance could. */
rh_tree rh_tree_fit(const rh_condition_table *table);

int rh_tree_classify(const rh_tree *tree, const rh_condition_table *table,
                     const rh_op_placement *placements);

#endif
