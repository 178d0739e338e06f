/* The emitted functions that make and free a step's streams, events and staging buffers. */
#ifndef RH_EMIT_C_RESOURCES_H
#define RH_EMIT_C_RESOURCES_H

#include "emit/c_emitter.h"

/** Writes PREFIX_ops_create() and PREFIX_ops_free(). They need TRY, PREFIX_rh_item_bytes() and the
 *  plans of the exchanges. */
void rh_emit_resources(const rh_emitter *e);

#endif
