/* The results folder.
 *
 * A run locks its folder (folder_lock.c), moves aside whatever its own results would contradict
 * (previous.c), and then saves each stage's result as soon as it has it, so that another command
 * can go on from there. layout.c has the one table of the files' names, and of what becomes of each
 * when new results come. Each function that saves does nothing when `folder` is NULL. */
#ifndef RH_PROGRAMS_REHEARSE_RESULTS_RESULTS_H
#define RH_PROGRAMS_REHEARSE_RESULTS_RESULTS_H

#include "calibrate/refit/refit.h"
#include "programs/rehearse/results/layout.h"
#include "search/rules/rules.h"
#include "search/search.h"
#include "validate/verdict/validation.h"

#include <pthread.h>

/** Starts as {0}, and is not moved while it is held. */
typedef struct {
    bool is_held;
    int file;
    rh_path path; /* of that file */
    bool is_beating;
    pthread_t heartbeat;
    int release; /* an event that ends the heartbeat */
} rh_folder_lock;

/** Makes the folder, checks that it can be written to, and fails if another run has locked it.
 *  Takes over from a run that was killed, after some seconds if that was on another node, and
 * clears away its temporary files if it is sure to be dead. Does nothing for NULL. */
bool rh_folder_lock_take(rh_folder_lock *lock, const char *folder, rh_error *error);

void rh_folder_lock_release(rh_folder_lock *lock);

/** A graph and a machine: what a run starts from, and its folder begins with.
 *
 *  Starts as {0}, and is not moved once it is bound. Freed with rh_inputs_free(). */
typedef struct {
    rh_graph *graph;
    bool has_machine;
    rh_machine machine;
    rh_calibration calibration;
    rh_problem problem; /* once bound: over the steps and streams that were asked for */
    rh_problem loop;    /* the same over as many steps as stand for a timed loop, unless asked */
    double spent_s; /* on reading the graph's file and on binding, which a search's time covers */
} rh_inputs;

static inline void rh_inputs_free(rh_inputs *inputs) { rh_graph_free(inputs->graph); }

/** Puts earlier results aside, then saves the graph and, if there is one yet, the machine. */
bool rh_results_begin(const char *folder, const rh_inputs *inputs, rh_new_results coming,
                      const rh_observer *observer, rh_error *error);

/** Adds a machine that was calibrated since. */
bool rh_results_save_calibration(const char *folder, const rh_inputs *inputs, rh_error *error);

bool rh_results_save_search(const char *folder, const rh_graph *graph,
                            const rh_search_result *search, rh_error *error);

bool rh_results_save_refit(const char *folder, const rh_refit_result *refit, rh_error *error);

/** For a run that has refitted what it saved itself. The first time, that is kept in a folder of
 *  its own. The new graph and machine then take its place. */
bool rh_results_replace_figures(const char *folder, const rh_inputs *inputs, rh_error *error);

/** NULL for no winner. */
bool rh_results_save_winner(const char *folder, const rh_graph *graph, const rh_schedule *winner,
                            rh_error *error);

/** Saves the validation, its timelines and its winner, in place of its `unfinished` rounds, and
 *  what it found out about the graph. `search` is one that this run has saved there, or NULL. */
bool rh_results_save_validation(const char *folder, const rh_graph *graph,
                                const rh_validation *validation, const rh_search_result *search,
                                const char *unfinished, rh_error *error);

#endif
