/* The figures that a refit may move, and the problem with some of them moved. */
#ifndef RH_CALIBRATE_REFIT_FIGURES_H
#define RH_CALIBRATE_REFIT_FIGURES_H

#include "calibrate/refit/refit.h"

enum { RH_MAX_UNCERTAIN = 64 };

/** Those before RH_ALL_HOST_WORK are the machine's. */
typedef enum {
    RH_MACHINE_NUMBER,
    RH_LINK_OVERHEADS,  /* both curves of a link */
    RH_WAITING_SENDS,   /* whether an eager send is done only when its receiver has taken it */
    RH_HANDSHAKES,      /* whether the graph's messages are on the other side of the eager limit */
    RH_OFFERED_BUFFERS, /* whether they have a handshake that their receives begin */
    RH_ASYNC_PROGRESS,  /* whether the link's progress is of the other kind */
    RH_CALL_COSTS,      /* all the rows of a collective */
    RH_ALL_HOST_WORK,   /* as when the processor has become slower */
    RH_ALL_KERNELS,
    RH_OP_TIME,
    RH_OP_LAUNCH,
    RH_OP_SHARE
} rh_figure_kind;

/** A move of `z` multiplies it by exp(z * spread). One that is 0 becomes z * `typical` instead. */
typedef struct {
    rh_figure_kind kind;
    char key[64];
    size_t offset; /* in the machine, of a number or a link */
    int op;        /* for a call, the first that makes it */
    double spread, typical;
    double least, most; /* moves */
    double bytes;       /* the limit that a switch sets */
} rh_uncertain_figure;

/** A switch is either unmoved or moved by `most`. */
static inline bool rh_is_switch(const rh_uncertain_figure *figure) {
    return figure->kind >= RH_WAITING_SENDS && figure->kind <= RH_ASYNC_PROGRESS;
}

/** The nearest move that the figure can make. */
static inline double rh_figure_allowed(const rh_uncertain_figure *figure, double move) {
    if (rh_is_switch(figure)) return move > figure->most / 2 ? figure->most : 0;
    return fmax(figure->least, fmin(figure->most, move));
}

typedef struct {
    int count;
    rh_uncertain_figure items[RH_MAX_UNCERTAIN];
} rh_uncertain_figures;

/** Lists at most so many: the machine's and those of all work, then those of the longest ops. */
void rh_list_uncertain(const rh_problem *problem, const rh_calibration *calibration, int most,
                       rh_uncertain_figures *figures);

/** Whether two ops make one call, and take its costs from the same tables. */
bool rh_share_a_table(const rh_machine *machine, const rh_op *a, const rh_op *b);

/** The time of an op's body on the slowest rank that runs it. */
double rh_longest_us(const rh_op *op, int ranks);

/** The lean engine's times for the schedules, with the figures moved. With noise they are the mean
 *  of a pair of draws. */
bool rh_simulate_moved(const rh_problem *problem, const rh_uncertain_figures *figures,
                       const double *moves, rh_schedule *const *schedules, int count,
                       double *times_us, rh_error *error);

/** What that costs, by rh_simulation_cost_us(). */
double rh_trial_cost_us(const rh_problem *problem, int count);

/** Moves the figures for good, and lists them in the result. The graph must be bound again. */
bool rh_apply_moves(const rh_uncertain_figures *figures, const double *moves, rh_graph *graph,
                    rh_machine *machine, rh_refit_result *result, rh_error *error);

#endif
