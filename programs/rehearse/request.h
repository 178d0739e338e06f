/* What the user asked for.
 *
 * main.c finds the command, and flags.c parses its words into a request, by the one table of flags.
 * The command, a file in commands/, hands each stage in stages/ its part of the request and keeps
 * its result. Stages start jobs through launch/, and commands save through results/. */
#ifndef RH_PROGRAMS_REHEARSE_REQUEST_H
#define RH_PROGRAMS_REHEARSE_REQUEST_H

#include "programs/rehearse/stages/stages.h"

/** Strings are NULL, and numbers 0, where the user gave none. */
typedef struct {
    rh_arena arena;
    rh_observer observer;
    bool help, json;
    const char *output;
    rh_word_list paths; /* of a report or a merge: the subject and those after it */
    rh_word_list schedules;
    char **command; /* the words after "--"; ends in NULL */

    rh_input_options input;
    rh_launch_options launch;
    rh_search_options search; /* other commands take its seconds, seed and jobs too */
    const char *timer;
    rh_timing_options timing;

    /* Of one or two commands each. */
    const char *shard, *sweep;
    rh_word_list shard_flags; /* those of the user's flags that shards get too */
    struct {
        rh_word_list files, intra_node;
        const char *memory;
        int eager_limit_bytes;
    } import;
    int sample, teach;
    const char *measured;
    int refits; /* negative where the user gave none */
    const char *trace, *chrome, *format;
    const char *times, *csv; /* of rules */
    const char *only;        /* which guidelines, and up to what size */
    int bytes;
    const char *level; /* of the checker */
    bool warns;
} rh_request;

/** Finds out early whether a file can be written, and refuses one that the request reads. Succeeds
 *  for NULL. */
bool rh_request_check_output(const rh_request *request, const char *path, rh_error *error);

/** The options of a validation that is about to start, and will be saved in `folder`, if any. */
rh_validation_options rh_request_validation(const rh_request *request, const char *folder);

#endif
