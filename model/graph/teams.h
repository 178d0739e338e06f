/* Teams: the sets of ranks that each make a collective call among themselves. */
#ifndef RH_MODEL_GRAPH_TEAMS_H
#define RH_MODEL_GRAPH_TEAMS_H

#include "model/plans/collective/algorithms.h"

/** One rank's part in a call. */
typedef struct {
    rh_collective_shape shape; /* of its team's call; `shape.ranks` is 0 if it is in no team */
    int place;                 /* among the team's members */
    const int *members;        /* their ranks, ascending */
} rh_membership;

typedef enum {
    RH_BY_DEFAULT,  /* the machine's table names no algorithm that the team can use */
    RH_BY_TABLE,    /* it was typed, or fitted among as many ranks */
    RH_BY_TREND,    /* the times of several other numbers were interpolated or continued */
    RH_CARRIED,     /* it was fitted among another number, which told it from the others */
    RH_NOT_CARRIED, /* that could not be told, so the default is taken */
    RH_HANDED_OVER  /* another process chose it, and nothing else of the choice is known */
} rh_choice_reason;

/** The algorithm that some teams of an op use, and why. */
typedef struct {
    int ranks;    /* of each team */
    double bytes; /* of a block in the first */
    int algorithm;
    rh_choice_reason reason;
    int fitted_ranks; /* 0 where the machine has no fit; negative where its file does not say */
    int least_fitted_ranks; /* of a trend, whose largest job has `fitted_ranks` */
    bool is_limited;        /* a quicker default would have had too many messages */
} rh_collective_choice;

static inline bool rh_is_default(const rh_collective_choice *choice) {
    return choice->reason == RH_BY_DEFAULT || choice->reason == RH_NOT_CARRIED;
}

/** What a host pays after each round of a collective in which it received. */
typedef struct {
    double fixed_us, us_per_byte;
} rh_round_cost;

static inline double rh_round_cost_us(rh_round_cost cost, int rounds, double received_bytes) {
    return rounds * cost.fixed_us + received_bytes * cost.us_per_byte;
}

static inline bool rh_rounds_cost_hosts(rh_round_cost cost) {
    return cost.fixed_us > 0 || cost.us_per_byte > 0;
}

/** Each rank's part in the call `whole`, or NULL if memory runs out. Ranks with the same `team`
 * form one, and a negative one joins none. A root past a team's end is its last member. */
rh_membership *rh_form_teams(const rh_collective_shape *whole, rh_per_rank team, rh_arena *arena);

/** A call among the first ranks of a job, with the first as its root. It has no members if memory
 *  runs out. */
rh_team rh_first_ranks(rh_call call, int ranks, double bytes, int ranks_per_node, rh_arena *arena);

#endif
