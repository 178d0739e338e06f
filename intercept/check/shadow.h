/* Notices a program that writes to the receive buffer of a non-blocking call.
 *
 * MPI may write there at any time, so a change alone proves nothing. It is therefore given a shadow
 * to fill, and the data are delivered when the program learns that the call has completed. */
#ifndef RH_INTERCEPT_CHECK_SHADOW_H
#define RH_INTERCEPT_CHECK_SHADOW_H

#include "intercept/check/traffic.h"

typedef struct rh_shadow rh_shadow;

/** Points `*buffer` at a shadow of the blocks. Returns NULL instead unless they are small, without
 *  gaps, and known to be readable. free() will do for a shadow that MPI was never given. */
rh_shadow *rh_shadow_create(const rh_block_list *received, void **buffer);

/** Once MPI has done with it: fills the program's buffer, and frees the shadow. Returns whether the
 *  program had left its buffer alone. */
bool rh_shadow_deliver(rh_shadow *shadow);

#endif
