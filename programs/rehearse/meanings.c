/* The help of the flags whose meaning or default depends on the command. */
#include "programs/rehearse/meanings.h"

#include <string.h>

static const struct meaning {
    const char *command, *flag, *help;
} MEANINGS[] = {
    {"calibrate", "-o", "the machine file to write; a name in .xml gets a SimGrid platform"},
    {"calibrate", "--seconds", "about how long it may take (default: 60)"},
    {"check", "-o", "a file to save the findings in, as JSON"},
    {"emit", "-o", "the file to write (default: standard output)"},
    {"emit", "--schedule", "a schedule file (default: a folder's winner, or the baseline)"},
    {"guidelines", "-o", "a file to save the JSON in"},
    {"guidelines", "--launches", "launches to repeat the timing in (default: 10)"},
    {"guidelines", "--rounds", "samples of each comparison a launch (default: up to 15)"},
    {"guidelines", "--seconds", "the time for all the comparisons (default: 20)"},
    {"guidelines", "--timer", "how to time (default: barrier)"},
    {"measure", "-o", "the graph file to write"},
    {"report", "-o", "the page to write (default: report.html in the folder)"},
    {"rules", "-o", "a file to save the JSON in (default: DIR/rules.json)"},
    {"rules", "--evaluations", "schedules to learn from (default: 2000, or what fits --seconds)"},
    {"rules", "--seconds", "about how long the simulations may take (default: 20)"},
    {"show", "-o", "the file to write (default: standard output)"},
    {"show", "--schedule", "a schedule file (default: a folder's winner)"},
    {"simulate", "-o", "a file to save the JSON in"},
    {"simulate", "--schedule", "a schedule file (default: the baseline)"},
    {"trace", "-o", "the folder for the trace and its page (default: trace)"},
    {"validate", "--schedule", "schedule files (default: a folder's finalists, or the baseline)"},
    {"validate", "--seconds", "the time for the timed rounds (default: 5)"},
    {NULL, NULL, NULL},
};

const char *rh_flag_meaning(const char *command, const char *flag, const char *usual) {
    for (const struct meaning *row = MEANINGS; row->command; row++)
        if (strcmp(row->command, command) == 0 && strcmp(row->flag, flag) == 0) return row->help;
    return usual;
}
