/* Linked around an example with --wrap, it drops calls that give dependences.
 *
 * FORGET drops every rh_step_after() of that name, and FORGET_CALL the call with that number.
 * Rank 0 lists all calls in the file LIST_CALLS. */
#include <rehearse/step.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_kept(const rh_step *step, const char *function, const char *name) {
    static int count;
    const char *forgotten = strcmp(function, "after") == 0 ? getenv("FORGET") : NULL;
    const char *number = getenv("FORGET_CALL");
    const char *path = getenv("LIST_CALLS");
    FILE *list = path && rh_step_rank(step) == 0 ? fopen(path, count ? "a" : "w") : NULL;
    if (list) fprintf(list, "%s %s\n", function, name), fclose(list);
    count++;
    return !(forgotten && strcmp(forgotten, name) == 0) &&
           !(number && strtol(number, NULL, 10) == count - 1);
}

#define WRAP(function)                                                                          \
    void real_##function(rh_step *step, const char *name) __asm__("__real_rh_step_" #function); \
    void wrap_##function(rh_step *step, const char *name) __asm__("__wrap_rh_step_" #function); \
    void wrap_##function(rh_step *step, const char *name) {                                     \
        if (is_kept(step, #function, name)) real_##function(step, name);                        \
    }
WRAP(after)
WRAP(reads)
WRAP(writes)
