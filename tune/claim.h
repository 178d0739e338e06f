/* Keeps a second run out of the folder that a run is writing to. */
#ifndef RH_TUNE_CLAIM_H
#define RH_TUNE_CLAIM_H

#include "base/file.h"

/** Starts as {0}. */
typedef struct {
    bool is_held;
    int lock;
    rh_path path; /* of the lock */
} rh_claim;

/** Makes the folder, checks that it can be written to, and fails if another run has claimed it.
 *  Clears away the temporary files of a run that was killed there. Does nothing for NULL. */
bool rh_claim_take(rh_claim *claim, const char *folder, rh_error *error);

void rh_claim_release(rh_claim *claim);

#endif
