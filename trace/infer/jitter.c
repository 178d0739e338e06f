/* Evens out the scatter that sharing cores gives to a rank's work.
 *
 * A rank that has lost its core finds its caches cold, so the same work takes more or less from
 * step to step. On cores of their own the ranks would not wait for that, and an overlap would be
 * credited with hiding it. Each rank's sum stays, and so does what lies far from the usual. */
#include "trace/infer/run.h"

#include <stdlib.h>

static const double MOST_SCATTER = 1.4; /* as a factor, each way from the median */

typedef struct {
    int label, next_label, event;
    float work_us;
} turn;

static bool is_same_work(const turn *a, const turn *b) {
    return a->label == b->label && a->next_label == b->next_label;
}

static int by_work_and_time(const void *first, const void *second) {
    const turn *a = first, *b = second;
    if (a->label != b->label) return a->label - b->label;
    if (a->next_label != b->next_label) return a->next_label - b->next_label;
    return (a->work_us > b->work_us) - (a->work_us < b->work_us);
}

/* The turns are of one work, the shortest first. */
static void even_out(rh_run *run, const turn *first, const turn *end) {
    double median_us = first[(end - first) / 2].work_us, sum_us = 0;
    while (first->work_us * MOST_SCATTER < median_us) first++;
    while (end[-1].work_us > median_us * MOST_SCATTER) end--;
    for (const turn *t = first; t < end; t++) sum_us += t->work_us;
    for (const turn *t = first; t < end; t++)
        run->events[t->event].work_us = (float)(sum_us / (double)(end - first));
}

void rh_run_even_out_work(rh_run *run) {
    for (int rank = 0; run->shares_cores && rank < run->ranks; rank++) {
        RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
        int first = run->first_event[rank], most = run->first_event[rank + 1] - first, count = 0;
        turn *turns = RH_NEW(&scratch, turn, most);
        if ((run->arena.failed |= scratch.failed)) return;
        for (int i = first; i < first + most - 1; i++)
            if (run->events[i].work_us > 0)
                turns[count++] = (turn){run->events[i].label, run->events[i + 1].label, i,
                                        run->events[i].work_us};
        if (count) qsort(turns, (size_t)count, sizeof *turns, by_work_and_time);
        for (int start = 0, end = 1; start < count; start = end++) {
            while (end < count && is_same_work(&turns[start], &turns[end])) end++;
            even_out(run, turns + start, turns + end);
        }
    }
}
