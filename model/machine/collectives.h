/* A machine's tables of collective calls.
 *
 * A table gives one call, in one form, an algorithm and its costs at each of some sizes. A typed
 * table holds for every team. A fitted one is of one job, and a call may have one for each of
 * several jobs. model/problem/collective_carry.h says what one job tells of another size of team,
 * and simulate/collectives/trend.h what several do. */
#ifndef RH_MODEL_MACHINE_COLLECTIVES_H
#define RH_MODEL_MACHINE_COLLECTIVES_H

#include "model/graph/graph.h"

enum { RH_MAX_COLLECTIVE_SIZES = 32, RH_MAX_COLLECTIVE_JOBS = 16, RH_MAX_COLLECTIVE_ROWS = 2048 };

/** Bit 0 of an MPI form says that it is non-blocking, and bit 1 that MPI reads device memory. */
typedef enum {
    RH_BLOCKING,
    RH_NONBLOCKING,
    RH_DEVICE_BLOCKING,
    RH_DEVICE_NONBLOCKING,
    RH_BY_NCCL,
    RH_CALL_FORM_COUNT
} rh_call_form;

static inline rh_call_form rh_mpi_form(bool nonblocking, rh_memory memory) {
    return (rh_call_form)(nonblocking | (memory == RH_DEVICE) << 1);
}

rh_words rh_call_form_names(void);
const char *rh_call_form_name(rh_call_form form);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of the file's keys */
typedef struct {
    double bytes;           /* of a block */
    int algorithm;          /* among rh_call_algorithms(); RH_NONE for the default */
    double round_us;        /* what a host pays after each round in which it received */
    double call_us;         /* what it pays before the first; with NCCL, what the stream does */
    double message_stretch; /* the part by which its messages take longer than the links say */
    double time_us;         /* that it was fitted to, or 0 */
    int ranks;              /* among which it was fitted; 0 if the file does not say */
    int ranks_per_node;     /* in that job; 0 for the machine's */
    bool carries; /* whether the algorithm is known to hold among other numbers of ranks */
} rh_collective_cost;

/** The rows of one job, in order of size. It points into an rh_collective_costs. With no row, a
 *  call uses its default algorithm and costs the hosts nothing. */
typedef struct {
    const rh_collective_cost *sizes;
    int count;
    /* Where the rows do not say their ranks, those that their file's calibration shows: 0 for a
     * typed table, RH_NONE for one that was fitted among an unknown number. */
    int recovered_ranks;
} rh_collective_table;

/** In order of their ranks, and then of their ranks a node. */
typedef struct {
    int count;
    rh_collective_table items[RH_MAX_COLLECTIVE_JOBS];
} rh_collective_tables;

/** A plain value, which starts as {0}. The rows of a call and form lie together, job by job. */
typedef struct {
    struct {
        int first, count, recovered_ranks;
    } of[RH_CALL_COUNT][RH_CALL_FORM_COUNT];
    int row_count;
    rh_collective_cost rows[RH_MAX_COLLECTIVE_ROWS];
} rh_collective_costs;

rh_collective_tables rh_collective_tables_of(const rh_collective_costs *costs, rh_call call,
                                             rh_call_form form);

/** The form whose tables stand for `form`: itself if it has any, else the one for the other memory,
 *  else a fitted one of the blocking call. */
rh_call_form rh_collective_known_form(const rh_collective_costs *costs, rh_call call,
                                      rh_call_form form);

void rh_collective_costs_drop(rh_collective_costs *costs, rh_call call, rh_call_form form);

/** Adds the table of one job, which has at least one row. It replaces that of the same job, and one
 *  that does not say its job. Refuses more jobs or rows than the limits. */
bool rh_collective_costs_put(rh_collective_costs *costs, rh_call call, rh_call_form form,
                             rh_collective_table table, rh_error *error);

static inline bool rh_are_of_one_job(const rh_collective_cost *a, const rh_collective_cost *b) {
    return a->ranks == b->ranks && a->ranks_per_node == b->ranks_per_node;
}

/** The sizes of block at which a calibration times each call. */
extern const int rh_calibrated_blocks[9];

/** Among how many ranks it was fitted: 0 for a typed table, and the fewest possible if unknown. */
static inline int rh_collective_table_ranks(const rh_collective_table *table) {
    if (table->sizes->ranks) return table->sizes->ranks;
    return table->recovered_ranks == RH_NONE ? 2 : table->recovered_ranks;
}

/** The algorithm of the nearest size, and costs from the sizes on either side that have it. */
rh_collective_cost rh_collective_cost_at(const rh_collective_table *table, double bytes);

#endif
