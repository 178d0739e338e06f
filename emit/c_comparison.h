/* The emitted function that compares the chosen order with the described one on the user's data. */
#ifndef RH_EMIT_C_COMPARISON_H
#define RH_EMIT_C_COMPARISON_H

#include "emit/c_emitter.h"

/** Writes PREFIX_step_compare(). It needs TRY, PREFIX_rh_item_bytes(), PREFIX_rh_unset_field(),
 *  PREFIX_step() and PREFIX_rh_run_described(). */
void rh_emit_comparison(const rh_emitter *e);

#endif
