/* The top of an emitted file: the struct through which the user hands over callbacks and buffers.
 */
#ifndef RH_EMIT_C_DECLARATIONS_H
#define RH_EMIT_C_DECLARATIONS_H

#include "emit/c_emitter.h"

void rh_emit_declarations(const rh_emitter *e);

#endif
