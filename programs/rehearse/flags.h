/* The flags, and the values that they take. */
#ifndef RH_PROGRAMS_REHEARSE_FLAGS_H
#define RH_PROGRAMS_REHEARSE_FLAGS_H

#include "programs/rehearse/arguments.h"

typedef enum {
    RH_AS_SWITCH,
    RH_AS_TEXT,
    RH_AS_INT,
    RH_AS_LONG,
    RH_AS_SEED,
    RH_AS_SECONDS,
    RH_AS_SETTING,
    RH_AS_AIM,
    RH_AS_FILES,
    RH_AS_PATHS,
    RH_AS_MEMORY,
    RH_AS_DEVICE,
    RH_AS_FORMAT,
    RH_AS_LEVEL,
    RH_AS_TIMER,
    RH_AS_STRATEGY
} rh_value_kind;

typedef struct {
    const char *name, *value, *help;
    unsigned family; /* 0 for every command */
    rh_value_kind kind;
    size_t offset; /* in rh_arguments */
    long least, most;
} rh_flag;

/** The command's flag that `word` names, with or without "=VALUE"; or NULL with `error` set. */
const rh_flag *rh_flag_find(const rh_command *command, const char *word, rh_error *error);

/** Checks a value, NULL for a switch, and stores it in `arguments`. */
bool rh_flag_set(const rh_flag *f, const char *text, rh_arguments *arguments, rh_error *error);

/** Adds to a list that only this function has grown. */
bool rh_add_path(const char *path, const char ***paths, int *count, rh_arena *arena,
                 rh_error *error);

#endif
