/* Exchanges in emitted code: their plans as tables, and the functions that follow the tables. */
#ifndef RH_EMIT_C_EXCHANGE_H
#define RH_EMIT_C_EXCHANGE_H

#include "emit/c_emitter.h"

/** Writes PREFIX_rh_find_rank(), PREFIX_start() and PREFIX_advance(), which use TRY, and for each
 *  algorithm among the ops a PREFIX_plan named PREFIX_plan_OP, where OP is the op's number. */
void rh_emit_exchanges(const rh_emitter *e);

#endif
