/* Tells how near two words are to a reader's eye. */
#ifndef RH_BASE_SPELLING_H
#define RH_BASE_SPELLING_H

#include "base/error.h"

enum { RH_SWAP = 1, RH_SLIP = 2, RH_UNLIKE = 1000 };

/** What it takes to turn `known` into `word`: RH_SLIP for each wrong, lost or added letter, and
 *  RH_SWAP for two that changed places. RH_UNLIKE if `word` cannot have been meant for `known`.
 *  Case, and which accent a letter has, do not count. */
int rh_spelling_distance(const char *word, const char *known);

/** Where the words differ in characters outside ASCII, which may look the same or be invisible,
 *  ends the message with their codes. Returns false. */
bool rh_spelling_explain(const char *word, const char *known, rh_error *error);

#endif
