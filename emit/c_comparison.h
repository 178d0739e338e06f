/* The emitted function that compares the chosen order with the described one on the user's data. */
#ifndef RH_EMIT_C_COMPARISON_H
#define RH_EMIT_C_COMPARISON_H

#include "emit/c_emitter.h"

/** Writes PREFIX_step_compare(). It needs TRY, the guards, and all the functions that run an order.
 */
void rh_emit_comparison(const rh_emitter *e);

#endif
