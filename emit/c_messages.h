/* The MPI calls of an emitted function. They keep `in_flight` up to date. */
#ifndef RH_EMIT_C_MESSAGES_H
#define RH_EMIT_C_MESSAGES_H

#include "emit/c_emitter.h"
#include "model/instructions.h"

void rh_emit_post(const rh_emitter *e, const rh_instruction *post);
void rh_emit_wait(const rh_emitter *e, const rh_instruction *wait);

/** The polls at the top of a loop over `piece`, which do nothing before the first piece. */
void rh_emit_polls(const rh_emitter *e);

#endif
