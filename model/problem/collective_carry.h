/* What one table of a collective call says about a team of any size.
 *
 * A typed table holds for every team. A fitted one holds as it is only among as many ranks as it
 * was measured on. Among others an algorithm holds only where it `carries`, and a round costs the
 * hosts a fixed time and a time for each byte received, since its rounds are then of other sizes.
 * Its other costs hold as they are. */
#ifndef RH_MODEL_PROBLEM_COLLECTIVE_CARRY_H
#define RH_MODEL_PROBLEM_COLLECTIVE_CARRY_H

#include "model/machine/machine.h"

typedef struct {
    rh_collective_table sizes;
    int ranks;             /* among which it was fitted; 0 for a typed one */
    bool ranks_are_known;  /* if not, `ranks` is the least that a calibration can have had */
    rh_round_cost carried; /* among other numbers of ranks */
} rh_carried_table;

/** Takes the table whose job is nearest to so many ranks. There may be none. */
bool rh_carried_table_find(const rh_machine *machine, rh_call call,
                           const rh_collective_tables *tables, int ranks, rh_carried_table *table,
                           rh_error *error);

/** Its algorithm is RH_NONE where the default is to be taken. */
rh_collective_choice rh_carried_choice(const rh_carried_table *table, const rh_team *team);

/** Gives a collective op its costs, and their spread. `ranks` is that of each team, or 0 if they
 *  differ. */
void rh_carried_costs(const rh_carried_table *table, int ranks, double bytes, rh_op *op);

#endif
