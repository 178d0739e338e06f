/* Refuses allocations in turn: the product's, which the linker sends here, and cJSON's. */
#ifndef RH_TESTS_MEMORY_RATIONING_H
#define RH_TESTS_MEMORY_RATIONING_H

#include <stdbool.h>

/** From now on, grants so many allocations and refuses the next; if `for_good`, all later ones too.
 */
void ration(int granted, bool for_good);

/** Grants all again. Returns whether any was refused. */
bool end_rationing(void);

/** How many blocks are allocated and not freed. */
long live_blocks(void);

/** How many files lie in a folder, so that one that was left half-written shows. */
int count_files(const char *folder);

#endif
