/* The stages that several commands share.
 *
 * A stage takes its own options and the results of earlier stages, and fills in its own result,
 * which the command owns. In the order of `rehearse tune`: a graph and a machine are read, or
 * measured by the runner, and bound into a problem (inputs.c, measurement.c); the problem is
 * searched (search.c); some schedules become the candidates of a validation (candidates.c,
 * sample.c), which the runner checks and times (validation.c, verdict.c); a page shows it all
 * (results_page.c). */
#ifndef RH_PROGRAMS_REHEARSE_STAGES_STAGES_H
#define RH_PROGRAMS_REHEARSE_STAGES_STAGES_H

#include "advise/inference.h"
#include "programs/rehearse/launch/launch.h"
#include "programs/rehearse/results/results.h"
#include "trace/analysis/analysis.h"

/* The inputs. */

/** Strings are NULL, and numbers 0, where the user gave none. */
typedef struct {
    const char *subject; /* a graph file, a workload or a results folder */
    const char *machine;
    int nodes, ranks_per_node; /* in place of the machine's */
    int steps, streams;
    rh_origin settings; /* of a workload */
    int ranks, parts;
    bool is_strong; /* whether a graph that is scaled keeps its work in all, and not a rank's */
    const char *device;
    bool will_be_validated; /* so that measuring need not look for forgotten dependences */
} rh_input_options;

bool rh_inputs_read_machine(const rh_input_options *options, rh_inputs *inputs, rh_error *error);

/** Gives the machine the nodes and the ranks a node that the options have, if any. */
void rh_size_machine(const rh_input_options *options, rh_machine *machine);

/** Reads the graph file, or measures the workload. */
bool rh_inputs_get_graph(const rh_input_options *options, const rh_launch_options *launch,
                         const rh_observer *observer, rh_inputs *inputs, rh_error *error);

/** Binds the graph to the machine, and so makes the problem and the loop. */
bool rh_inputs_bind(rh_inputs *inputs, const rh_input_options *options, const rh_observer *observer,
                    rh_error *error);

void rh_warn_of_idle_nodes(const rh_machine *machine, int ranks, const rh_input_options *options,
                           const rh_observer *observer);

/** Reads the machine, gets the graph, binds them, and checks that they allow a new prediction. */
bool rh_inputs_get(const rh_input_options *options, const rh_launch_options *launch,
                   const rh_observer *observer, rh_inputs *inputs, rh_error *error);

/** Reads and binds those of a results folder, with whatever the options change of its machine. */
bool rh_inputs_load(const char *folder, const rh_input_options *options,
                    const rh_observer *observer, rh_inputs *inputs, rh_error *error);

/** Times the workload's ops, on the device that suits the machine if there is one. */
bool rh_run_measurement(const rh_input_options *options, const rh_launch_options *launch,
                        const rh_observer *observer, rh_inputs *inputs, rh_error *error);

typedef struct {
    int ranks; /* 0 for the default */
    const char *device;
    double seconds; /* 0 for the default */
    bool is_quick;  /* whether to end as soon as the figures are good, whatever `seconds` is */
} rh_calibration_run_options;

/** Measures this machine. */
bool rh_run_calibration(const rh_calibration_run_options *options, const rh_launch_options *launch,
                        const rh_observer *observer, rh_inputs *inputs, rh_error *error);

/** The device that was asked for; else the one that the graph was measured on; else "none" for a
 *  machine without GPUs; else "auto". */
const char *rh_device_for(const char *asked_for, const rh_inputs *inputs);

/* Tracing and inference. */

/** Takes the folder, puts an earlier trace aside, and runs the command traced. Succeeds if that
 * left a trace, however it ended. With `is_quiet` its output goes to standard error. */
bool rh_run_traced(char **command, bool is_quiet, const char *folder, const rh_observer *observer,
                   rh_folder_lock *lock, int *wait_status, rh_error *error);

/** For a wait status that is not 0. Returns false. */
bool rh_explain_traced_failure(char **command, int wait_status, const rh_observer *observer,
                               rh_error *error);

/** Refuses --strong without ranks to scale to. */
bool rh_check_strong(const rh_input_options *options, rh_error *error);

/** Reads the profiles, tells of what they lack, and begins the inference, at the options' ranks. */
bool rh_run_inference(rh_word_list paths, const rh_input_options *options,
                      const rh_observer *observer, rh_inference *inference, rh_error *error);

/* The search. */

/** How many schedules to keep: as asked for, or for 0 the default. */
static inline int rh_top_count(int asked_for) { return asked_for ? asked_for : 8; }

/** Refuses a graph that has no legal order, before that costs a calibration or pushes earlier
 *  results aside. Once there is a machine, the search that is to follow is given the baseline. */
bool rh_prepare_search(const rh_inputs *inputs, rh_search_result *search, rh_error *error);

bool rh_run_search(const rh_problem *problem, const rh_calibration *calibration,
                   rh_search_options options, const rh_observer *observer, rh_search_result *search,
                   rh_error *error);

/** Learns rules from the schedules of a search, and from simulations of others. */
bool rh_run_rules(rh_problem problem, rh_search_result *search, const rh_rules_options *options,
                  const rh_observer *observer, rh_rules *rules, rh_error *error);

bool rh_save_rules(const rh_rules *rules, const rh_graph *graph, const char *path, rh_error *error);

/* The validation. */

/** Reads a schedule into the graph's arena. `most_streams` is 0 for any. NULL on failure. */
rh_schedule *rh_read_schedule(rh_graph *graph, const char *path, int most_streams, rh_error *error);

/** Starts a validation of these schedules, of which the first is the baseline. */
bool rh_take_schedules(rh_schedule *const *schedules, int count, rh_validation *validation,
                       rh_error *error);

/** Lists the baseline and at most `top` finalists. `schedules` has room for RH_MAX_CANDIDATES. */
bool rh_list_finalists(const rh_inputs *inputs, const rh_search_result *search, int top, int jobs,
                       const rh_observer *observer, rh_schedule **schedules, int *count,
                       rh_error *error);

/** Starts a validation of those. */
bool rh_take_finalists(const rh_inputs *inputs, const rh_search_result *search, int top, int jobs,
                       const rh_observer *observer, rh_validation *validation, rh_error *error);

/** Adds to a list up to `wanted` schedules, those whose times would tell a refit most besides. They
 *  lie in the search's arena. */
bool rh_add_teaching(const rh_inputs *inputs, rh_search_result *search, int wanted, uint64_t seed,
                     rh_schedule **schedules, int *count, rh_error *error);

/** Starts a validation of up to `wanted` schedules, from the search's best to the worst that are
 *  drawn at random. They lie in the search's arena. */
bool rh_take_sample(const rh_inputs *inputs, rh_search_result *search, int wanted, uint64_t seed,
                    const rh_observer *observer, rh_validation *validation, rh_error *error);

typedef struct {
    const rh_input_options *input; /* for its device, its settings and its steps */
    const rh_launch_options *launch;
    const char *timer;
    rh_timing_options timing;
    uint64_t seed;
    rh_path unfinished; /* where the rounds are kept as they are timed; empty for nowhere */
    rh_evaluator_options evaluator; /* for the predictions */
} rh_validation_options;

/** Checks and times the candidates for real, and predicts what was timed. The graph gets the
 *  settings that it ran with, and a record of what was found. */
bool rh_run_validation(const rh_validation_options *options, const rh_inputs *inputs,
                       const rh_observer *observer, rh_validation *validation, rh_error *error);

/** Adds the table of the candidates, and the verdict. */
void rh_print_verdict(const rh_validation *validation, const rh_graph *graph, rh_text *text);

/* Pages. */

/** Makes a results folder's page from whichever files it has beside its machine and its graph. Adds
 *  a sentence on the run to `verdict`. */
bool rh_write_results_page(const char *folder, const char *path, const rh_observer *observer,
                           rh_text *verdict, rh_error *error);

/** Write the folder's own page; do so only if it has one, which would otherwise be out of date.
 * They do nothing when `folder` is NULL. */
bool rh_save_results_page(const char *folder, rh_error *error);
bool rh_renew_results_page(const char *folder, rh_error *error);

typedef struct {
    const char **paths; /* of traces, or of one results folder */
    int path_count;
    const char *output, *chrome; /* either may be NULL */
} rh_report_options;

/** Starts as {0}; freed with rh_report_free(). */
typedef struct {
    rh_path page;
    rh_text verdict; /* of a results folder */
    rh_trace *trace; /* these two are NULL for a results folder */
    rh_analysis *analysis;
} rh_report;

/** Writes the page, and the Chrome trace if one is asked for. */
bool rh_run_report(const rh_report_options *options, const rh_observer *observer, rh_report *report,
                   rh_error *error);

void rh_report_print(const rh_report *report, bool as_json, rh_writer *output);
void rh_report_free(rh_report *report);

#endif
