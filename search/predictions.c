/* Gives the schedules of a finished search their noise and their intervals. */
#include "search/search.h"

#include "simulate/prediction.h"

/* Keeps the order of those that tie. */
static void sort_by_prediction(rh_ranking *ranking) {
    rh_candidate *items = ranking->items;
    for (int i = 1; i < ranking->count; i++) {
        rh_candidate item = items[i];
        int place = i;
        for (; place > 0 && item.prediction.us < items[place - 1].prediction.us; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

typedef struct {
    rh_schedule **schedules;
    double *times_us;
    int count;
} listing;

/* Returns its place. Only the first few are looked through for an equal. */
static int enter(listing *list, const rh_candidate *candidate) {
    enum { MOST_COMPARED = 64 };
    int compared = list->count < MOST_COMPARED ? list->count : MOST_COMPARED;
    int place = rh_find_schedule(list->schedules, compared, candidate->schedule);
    if (place < compared) return place;
    list->schedules[list->count] = candidate->schedule;
    list->times_us[list->count] = candidate->time_us;
    return list->count++;
}

bool rh_search_predict(rh_problem problem, const rh_calibration *calibration,
                       rh_search_result *result, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    int count = 1 + result->top.count + result->variety.count;
    rh_candidate **all = RH_NEW(&arena, rh_candidate *, count);
    int *places = RH_NEW(&arena, int, count);
    rh_prediction *predictions = RH_NEW(&arena, rh_prediction, count);
    listing list = {RH_NEW(&arena, rh_schedule *, count),
                    .times_us = RH_NEW(&arena, double, count)};
    RH_TRY(rh_arena_ok(&arena, error));
    all[0] = result->top.items;
    all[1] = &result->baseline;
    for (int i = 1; i < result->top.count; i++) all[1 + i] = &result->top.items[i];
    for (int i = 0; i < result->variety.count; i++)
        all[1 + result->top.count + i] = &result->variety.items[i];
    for (int i = 0; i < count; i++) places[i] = enter(&list, all[i]);
    problem.options.steps = result->steps;
    problem.options.folded_ranks = result->folded_ranks;
    RH_TRY(rh_predict(&problem, calibration, list.schedules, list.times_us, list.count, predictions,
                      error));
    for (int i = 0; i < count; i++) all[i]->prediction = predictions[places[i]];
    rh_ranking *top = &result->top;
    sort_by_prediction(top);
    if (result->baseline.prediction.us < top->items->prediction.us) {
        top->items[top->count - 1] = result->baseline;
        sort_by_prediction(top);
    }
    sort_by_prediction(&result->variety);
    for (int i = 0; i < result->random_subset.count; i++)
        rh_predict_like_best(result, &result->random_subset.items[i]);
    return true;
}
