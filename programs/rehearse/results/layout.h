/* The items of a results folder, and how they are put aside for new ones. */
#ifndef RH_PROGRAMS_REHEARSE_RESULTS_LAYOUT_H
#define RH_PROGRAMS_REHEARSE_RESULTS_LAYOUT_H

#include "base/observer.h"
#include "base/os/file.h"

/** In the order in which they are made. */
typedef enum {
    RH_ITEM_MACHINE,
    RH_ITEM_TOPOLOGY,
    RH_ITEM_GRAPH,
    RH_ITEM_UNREFITTED,
    RH_ITEM_REFIT,
    RH_ITEM_CHECKPOINT,
    RH_ITEM_SHARDS,
    RH_ITEM_SAMPLE,
    RH_ITEM_SEARCH,
    RH_ITEM_RULES,
    RH_ITEM_WINNER,
    RH_ITEM_VALIDATION,
    RH_ITEM_TIMELINES,
    RH_ITEM_PAGE,
    RH_ITEM_SWEEP,
    RH_ITEM_COUNT
} rh_item;

const char *rh_item_name(rh_item item);
rh_path rh_item_path(const char *folder, rh_item item);
bool rh_has_item(const char *folder, rh_item item);

/** Whether the folder has a search; whether it has at least a graph. */
bool rh_is_results_folder(const char *path);
bool rh_results_have_begun(const char *path);

/** The folder of a sweep's point, counted from 0. */
rh_path rh_sweep_point_folder(const char *folder, int index);

/** A free, absolute name for the rounds of a validation that has not finished; empty for NULL. */
rh_path rh_unfinished_path(const char *folder);

typedef struct {
    const char **items;
    int count;
} rh_word_list;

/** Puts files and folders of `folder` aside, with copies of the text files that are `copied`, and
 *  tells the observer where. Names that do not exist are passed over. Nothing is ever deleted.
 *
 *  They go to "previous", which first becomes the next "previous-N" if it exists. But what a run
 *  left unfinished does not push out the last that finished: it gets that "previous-N" itself. */
bool rh_previous_keep(const char *folder, bool is_finished, rh_word_list going, rh_word_list copied,
                      const rh_observer *observer, rh_error *error);

/** Whether this is the name of such a folder. */
bool rh_is_previous(const char *name);

/** What is about to be written. */
typedef enum {
    RH_NEW_RUN,
    RH_RESUMED_SEARCH,
    RH_NEW_VALIDATION,
    RH_NEW_REFIT,
    RH_NEW_SWEEP
} rh_new_results;

/** Puts aside all that would contradict the new results, with copies of what they build on. */
bool rh_results_put_aside(const char *folder, rh_new_results coming, const rh_observer *observer,
                          rh_error *error);

#endif
