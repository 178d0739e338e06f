/* Names the items of a results folder, and puts them aside. */
#include "tune/layout.h"

#include "tune/previous.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef enum { GOES, IS_COPIED, STAYS } fate;

static const struct {
    const char *name;
    fate fates[RH_NEW_SWEEP + 1]; /* by newcomer; before a sweep, all go */
} ITEMS[RH_ITEM_COUNT] = {
    [RH_ITEM_MACHINE] = {"machine.json", {GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_TOPOLOGY] = {"topology.xml", {GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_GRAPH] = {"graph.json", {GOES, IS_COPIED, IS_COPIED}},
    [RH_ITEM_CHECKPOINT] = {"checkpoint", {GOES, STAYS, STAYS}},
    [RH_ITEM_SHARDS] = {".shards", {GOES, STAYS, STAYS}},
    [RH_ITEM_SAMPLE] = {"sample.json", {GOES, GOES, IS_COPIED}},
    [RH_ITEM_SEARCH] = {"search.json", {GOES, GOES, IS_COPIED}},
    [RH_ITEM_RULES] = {"rules.json", {GOES, GOES, IS_COPIED}},
    [RH_ITEM_WINNER] = {"winner.json", {GOES, GOES, IS_COPIED}},
    [RH_ITEM_VALIDATION] = {"validate.json", {GOES, GOES, GOES}},
    [RH_ITEM_TIMELINES] = {"timelines.json", {GOES, GOES, GOES}},
    [RH_ITEM_PAGE] = {"report.html", {GOES, GOES, IS_COPIED}},
    [RH_ITEM_SWEEP] = {"sweep.json", {GOES, GOES, STAYS}},
};

const char *rh_item_name(rh_item item) { return ITEMS[item].name; }

rh_path rh_item_path(const char *folder, rh_item item) {
    return rh_path_join(folder, ITEMS[item].name);
}

bool rh_has_item(const char *folder, rh_item item) {
    return access(rh_item_path(folder, item).text, F_OK) == 0;
}

rh_path rh_sweep_point_folder(const char *folder, int index) {
    char name[16];
    snprintf(name, sizeof name, "%d", index + 1);
    return rh_path_join(folder, name);
}

static bool any_goes(const char *folder, rh_newcomer newcomer) {
    for (rh_item item = 0; item < RH_ITEM_COUNT; item++)
        if (ITEMS[item].fates[newcomer] == GOES && rh_has_item(folder, item)) return true;
    return false;
}

static bool take_items(const rh_previous *previous, rh_newcomer newcomer, rh_error *error) {
    for (rh_item item = 0; item < RH_ITEM_COUNT; item++) {
        fate f = ITEMS[item].fates[newcomer];
        if (f != STAYS && !(f == GOES ? rh_previous_take
                                      : rh_previous_copy)(previous, ITEMS[item].name, error))
            return false;
    }
    return true;
}

/* Numbered folders may be a user's, unless a sweep was here or is to be. */
static bool points_go(const char *folder, rh_newcomer newcomer) {
    return rh_has_item(rh_sweep_point_folder(folder, 0).text, RH_ITEM_GRAPH) &&
           (newcomer == RH_NEW_SWEEP ||
            (newcomer == RH_NEW_RUN && rh_has_item(folder, RH_ITEM_SWEEP)));
}

static bool take_sweep_points(const rh_previous *previous, rh_error *error) {
    for (int index = 0;; index++) {
        rh_path point = rh_sweep_point_folder(previous->folder, index);
        if (!rh_has_item(point.text, RH_ITEM_GRAPH)) return true;
        if (!rh_previous_take(previous, basename(point.text), error)) return false;
    }
}

bool rh_make_way(const char *folder, rh_newcomer newcomer, const rh_observer *observer,
                 rh_error *error) {
    bool has_points = points_go(folder, newcomer);
    if (!has_points && !any_goes(folder, newcomer)) return true;
    bool is_finished = rh_has_item(folder, RH_ITEM_SEARCH) ||
                       rh_has_item(folder, RH_ITEM_VALIDATION) ||
                       rh_has_item(folder, RH_ITEM_SWEEP);
    rh_previous previous;
    if (!rh_previous_make(&previous, folder, is_finished, observer, error) ||
        !take_items(&previous, newcomer, error) ||
        (has_points && !take_sweep_points(&previous, error)))
        return false;
    /* Backwards, so that a kill leaves no file without those that it builds on. */
    for (rh_item item = RH_ITEM_COUNT; item-- > 0;)
        if (ITEMS[item].fates[newcomer] == GOES) unlink(rh_item_path(folder, item).text);
    return true;
}
