/* Names the items of a results folder, and puts them aside. */
#include "programs/rehearse/results/layout.h"

#include "model/result_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum { GOES, IS_COPIED, STAYS } fate;

static const struct {
    const char *name;
    fate fates[RH_NEW_SWEEP + 1]; /* by what is coming; before a sweep, all go */
} ITEMS[RH_ITEM_COUNT] = {
    [RH_ITEM_MACHINE] = {"machine.json", {GOES, IS_COPIED, IS_COPIED, GOES}},
    [RH_ITEM_TOPOLOGY] = {"topology.xml", {GOES, IS_COPIED, IS_COPIED, IS_COPIED}},
    [RH_ITEM_GRAPH] = {RH_GRAPH_FILE, {GOES, IS_COPIED, IS_COPIED, GOES}},
    [RH_ITEM_UNREFITTED] = {"before-refit", {GOES, STAYS, STAYS, STAYS}},
    [RH_ITEM_REFIT] = {"refit.json", {GOES, IS_COPIED, IS_COPIED, GOES}},
    [RH_ITEM_CHECKPOINT] = {"checkpoint", {GOES, STAYS, STAYS, GOES}},
    [RH_ITEM_SHARDS] = {".shards", {GOES, STAYS, STAYS, GOES}},
    [RH_ITEM_SAMPLE] = {"sample.json", {GOES, GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_SEARCH] = {RH_SEARCH_FILE, {GOES, GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_RULES] = {"rules.json", {GOES, GOES, IS_COPIED, GOES}},
    [RH_ITEM_WINNER] = {RH_WINNER_FILE, {GOES, GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_VALIDATION] = {RH_VALIDATION_FILE, {GOES, GOES, GOES, IS_COPIED}},
    [RH_ITEM_TIMELINES] = {"timelines.json", {GOES, GOES, GOES, IS_COPIED}},
    [RH_ITEM_PAGE] = {"report.html", {GOES, GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_SWEEP] = {"sweep.json", {GOES, GOES, STAYS, STAYS}},
};

const char *rh_item_name(rh_item item) { return ITEMS[item].name; }

rh_path rh_item_path(const char *folder, rh_item item) {
    return rh_path_join(folder, ITEMS[item].name);
}

bool rh_has_item(const char *folder, rh_item item) {
    return access(rh_item_path(folder, item).text, F_OK) == 0;
}

bool rh_is_results_folder(const char *path) {
    return rh_is_file(rh_item_path(path, RH_ITEM_SEARCH).text);
}

bool rh_results_have_begun(const char *path) {
    return rh_is_file(rh_item_path(path, RH_ITEM_GRAPH).text);
}

rh_path rh_sweep_point_folder(const char *folder, int index) {
    return rh_path_join(folder, rh_path_format("%d", index + 1).text);
}

rh_path rh_unfinished_path(const char *folder) {
    rh_path absolute;
    if (!folder || !realpath(folder, absolute.text)) return (rh_path){""};
    for (int number = 1;; number++) {
        rh_path path =
            rh_path_join(absolute.text, rh_path_format("unfinished-%d.json", number).text);
        if (!rh_is_file(path.text)) return path;
    }
}

/* Unfinished rounds go with their problem, and points with their sweep. Numbered folders may be a
 * user's, unless a sweep was here or is to be. Returns whether it added any. */
static bool add_others(const char *folder, rh_new_results coming, rh_word_list *going,
                       rh_arena *arena) {
    bool points_go = coming == RH_NEW_SWEEP || rh_has_item(folder, RH_ITEM_SWEEP);
    rh_folder_names all = rh_folder_list(folder, "@(unfinished-+([0-9]).json|+([0-9]))", arena);
    int before = going->count;
    for (int i = 0; i < all.count; i++)
        if (!isdigit((unsigned char)*all.items[i]) ||
            (points_go && rh_has_item(rh_path_join(folder, all.items[i]).text, RH_ITEM_GRAPH)))
            RH_APPEND(arena, going->items, going->count, all.items[i]);
    return going->count > before;
}

bool rh_results_put_aside(const char *folder, rh_new_results coming, const rh_observer *observer,
                          rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_word_list names[STAYS + 1] = {0}; /* by their fate */
    bool any_goes = false;
    for (rh_item item = 0; item < RH_ITEM_COUNT; item++) {
        rh_word_list *list = &names[ITEMS[item].fates[coming]];
        RH_APPEND(&arena, list->items, list->count, ITEMS[item].name);
        any_goes |= list == &names[GOES] && rh_has_item(folder, item);
    }
    if (coming == RH_NEW_RUN || coming == RH_NEW_SWEEP)
        any_goes |= add_others(folder, coming, &names[GOES], &arena);
    RH_TRY(rh_arena_ok(&arena, error));
    bool is_finished = rh_has_item(folder, RH_ITEM_SEARCH) ||
                       rh_has_item(folder, RH_ITEM_VALIDATION) ||
                       rh_has_item(folder, RH_ITEM_SWEEP);
    return !any_goes ||
           rh_previous_keep(folder, is_finished, names[GOES], names[IS_COPIED], observer, error);
}
