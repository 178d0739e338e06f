/* What the fuzz targets share. A target is targets/NAME.c, with seeds/NAME/ and
 * dictionaries/NAME.dict. */
#ifndef RH_TESTS_FUZZ_FUZZ_H
#define RH_TESTS_FUZZ_FUZZ_H

#include "base/os/file.h"

#include <stdint.h>

enum { FUZZ_MOST_FILES = 8 };

/** Each target defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/** Puts the bytes into file number `index`, which lies in memory, and returns its path. */
const char *fuzz_file(int index, const void *bytes, size_t size);

/** Ends the run with a finding, unless `holds`. */
void fuzz_require(bool holds, const char *what);

/** Returns `ok`. A failure that is no refusal of the input, with a message, is a finding. */
bool fuzz_accepted(bool ok, const rh_error *error);

/** Does with traces all that `rehearse report`, `infer` and `advise` do. */
void fuzz_report(const char *const *paths, int path_count);

#endif
