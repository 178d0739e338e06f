/* The commands of `rehearse`.
 *
 * main.c finds the command by its name, and flags.c parses the other words into a request, by
 * its table. The command then calls stages (stages/stages.h) in order, giving each its
 * part of the request and the results of earlier ones, and saves what they return
 * (results/results.h). Work that only one command does is in that command's file or folder.
 * tune.c goes through all the stages, and is the place to start reading. */
#ifndef RH_PROGRAMS_REHEARSE_COMMANDS_COMMAND_H
#define RH_PROGRAMS_REHEARSE_COMMANDS_COMMAND_H

#include "programs/rehearse/request.h"

/** The families of flags that a command can take. */
enum {
    RH_FLAGS_OUTPUT = 1 << 0,
    RH_FLAGS_LAUNCH = 1 << 1,
    RH_FLAGS_SETTINGS = 1 << 2,
    RH_FLAGS_MACHINE = 1 << 3,
    RH_FLAGS_SCHEDULES = 1 << 4,
    RH_FLAGS_SEARCH = 1 << 5,
    RH_FLAGS_CANDIDATES = 1 << 6,
    RH_FLAGS_ROUNDS = 1 << 7,
    RH_FLAGS_FORMAT = 1 << 8,
    RH_FLAGS_IMPORT = 1 << 9,
    RH_FLAGS_SHARDS = 1 << 10,
    RH_FLAGS_MERGE = 1 << 11,
    RH_FLAGS_EXPORT = 1 << 12,
    RH_FLAGS_SAMPLE = 1 << 13,
    RH_FLAGS_GUIDELINES = 1 << 14,
    RH_FLAGS_COMMAND = 1 << 15, /* all that follows "--" is a command to run */
    RH_FLAGS_CHECKER = 1 << 16,
    RH_FLAGS_PATHS = 1 << 17, /* it takes any number of subjects */
    RH_FLAGS_TRACE = 1 << 18,
    RH_FLAGS_RULES = 1 << 19,
    RH_FLAGS_SWEEP = 1 << 20,
    /* No command takes this one. It marks a flag that a search hands on to its shards, as it does
     * all of RH_FLAGS_SEARCH. */
    RH_FLAGS_FOR_SHARDS = 1 << 21,
    RH_FLAGS_REFIT = 1 << 22,
    RH_FLAGS_TUNE = 1 << 23,
    RH_FLAGS_SCALE = 1 << 28,
    RH_FLAGS_ADVISE = 1 << 29,
    RH_FLAGS_GRAPH = RH_FLAGS_LAUNCH | RH_FLAGS_SETTINGS | RH_FLAGS_MACHINE
};

typedef struct {
    const char *name;
    const char *subject; /* what its one argument is, or NULL if it has none */
    const char *usage;   /* the flags that it is usually given */
    const char *summary;
    unsigned flags;
    /** For the flags whose meaning or default is particular to this command. */
    struct {
        const char *flag, *help;
    } own_help[6];
    /** Leaves what is to be printed in `output`, as text or as JSON. That is printed even if the
     *  command fails: a result may be a fault, or have found no room on the disk. */
    bool (*run)(const rh_request *request, rh_writer *output, rh_error *error);
} rh_command;

extern const rh_command rh_tune_command, rh_calibrate_command, rh_measure_command,
    rh_search_command, rh_merge_command, rh_simulate_command, rh_validate_command, rh_refit_command,
    rh_guidelines_command, rh_rules_command, rh_trace_command, rh_report_command, rh_show_command,
    rh_emit_command, rh_check_command, rh_doctor_command, rh_infer_command, rh_advise_command;

/** Parses the words after the command's name, which end in NULL. The caller frees the request's
 *  arena in any case. */
bool rh_arguments_parse(const rh_command *command, char **words, rh_request *request,
                        rh_error *error);

/** Adds the cases of a bash function that completes the command's flags, and their values. */
void rh_flags_complete(const rh_command *command, rh_text *text);

/** Adds the command's help. */
void rh_flags_explain(const rh_command *command, rh_text *text);

/** Whether to print a result that was paid for as JSON: if that was asked for, or if the result
 *  could not be saved. The error's message is told of the latter. */
static inline bool rh_prints_json(const rh_request *request, bool is_saved, rh_error *error) {
    if (!is_saved)
        rh_error_append(error, "\nSo that it is not lost, the result is printed as JSON.");
    return request->json || !is_saved;
}

/* The terminal: progress out, interruptions in. */

/** Makes a closed pipe, a closed stream and a limit on the size of files into failed writes. */
void rh_terminal_prepare(void);

/** An observer that prints notes, and that Ctrl-C and SIGTERM stop. */
rh_observer rh_terminal_observer(void);

/** Takes the progress line off the terminal. */
void rh_terminal_clear(void);

#endif
