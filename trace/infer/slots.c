/* Aligns the ranks' events into one sequence of slots.
 *
 * The ranks are grouped by the label of their next event, and one group goes at a time. A group
 * that others will soon join holds back, so that ranks with fewer neighbours do not run ahead of
 * the rest, and a pipeline is one receive and one send. A wait may come a little before the post at
 * its other end, as in a pipeline, but no further, which keeps the ranks in the same step. */
#include "trace/infer/run.h"

#include <math.h>
#include <stdlib.h>

enum { LOOKAHEAD = 12, MOST_GROUPS = 32 };

typedef enum { BLOCKED, PROMISED, READY } readiness;

typedef struct {
    int label, rank; /* the second stands for all of it */
    int counts[READY + 1];
} group;

typedef struct {
    rh_run *run;
    int *heads;   /* by rank: its first event without a slot */
    int *arrived; /* by collective, twice: how many members are at its post, and at its wait */
    int *active, active_count; /* the ranks that have events left */
    int part_count;
    int at_marks;
} aligner;

static int *arrivals_of(const aligner *a, const rh_run_event *event) {
    const rh_run *run = a->run;
    int member = event->kind == RH_LAUNCH ? run->device_ops[event->subject].member
                 : event->kind == RH_POST_COLLECTIVE || event->kind == RH_AWAIT_COLLECTIVE
                     ? event->subject
                     : RH_ABSENT;
    if (member == RH_ABSENT) return NULL;
    return &a->arrived[2 * run->members[member].collective + (event->kind == RH_AWAIT_COLLECTIVE)];
}

static const rh_run_collective *collective_at(const aligner *a, const int *arrivals) {
    return &a->run->collectives[(arrivals - a->arrived) / 2];
}

static bool has_ended(const aligner *a, int rank) {
    return a->heads[rank] == a->run->first_event[rank + 1];
}

static void arrive(aligner *a, int rank) {
    while (!has_ended(a, rank) && a->run->events[a->heads[rank]].slot != RH_ABSENT)
        a->heads[rank]++;
    if (has_ended(a, rank)) return;
    const rh_run_event *event = &a->run->events[a->heads[rank]];
    int *arrivals = arrivals_of(a, event);
    if (arrivals) ++*arrivals;
    a->at_marks += event->kind == RH_MARK;
}

static const rh_run_event *next_slot_of(const aligner *a, int rank, const rh_run_event *event) {
    const rh_run_event *end = a->run->events + a->run->first_event[rank + 1];
    do event++;
    while (event < end && event->joins);
    return event < end ? event : NULL;
}

static readiness readiness_of_wait(const aligner *a, const rh_run_event *wait) {
    const rh_run *run = a->run;
    bool sends = wait->kind == RH_AWAIT_SEND;
    int other = run->message_events[wait->subject][sends ? RH_POST_RECEIVE : RH_POST_SEND];
    if (run->events[other].slot != RH_ABSENT) return READY;
    const rh_trace_message *message = &run->trace->messages[wait->subject];
    return other - a->heads[sends ? message->to : message->from] <= LOOKAHEAD ? PROMISED : BLOCKED;
}

static readiness readiness_of(const aligner *a, int rank) {
    const rh_run_event *event = &a->run->events[a->heads[rank]];
    const int *arrivals = arrivals_of(a, event);
    if (arrivals) return *arrivals >= collective_at(a, arrivals)->member_count ? READY : BLOCKED;
    if (event->kind == RH_MARK) return a->at_marks >= a->active_count ? READY : BLOCKED;
    if (event->kind != RH_AWAIT_RECEIVE && event->kind != RH_AWAIT_SEND) return READY;
    readiness least = READY;
    const rh_run_event *end = a->run->events + a->run->first_event[rank + 1];
    do {
        readiness its = readiness_of_wait(a, event);
        if (its < least) least = its;
    } while (++event < end && event->joins);
    return least;
}

/* How much it would part from ranks that come to its label soon. */
static int conflict(const aligner *a, const group *g, const group *groups, int count) {
    int sum = 0;
    for (const group *other = groups; other < groups + count; other++) {
        const rh_run_event *event = &a->run->events[a->heads[other->rank]];
        int left = LOOKAHEAD;
        if (other == g) continue;
        while (left && (event = next_slot_of(a, other->rank, event)) && event->label != g->label)
            left = event->kind == RH_MARK || arrivals_of(a, event) ? 0 : left - 1;
        sum += event ? left : 0;
    }
    return sum;
}

static int list_groups(const aligner *a, group *groups) {
    int count = 0;
    for (int i = 0; i < a->active_count; i++) {
        int rank = a->active[i], label = a->run->events[a->heads[rank]].label, g = 0;
        readiness its = readiness_of(a, rank);
        while (g < count && groups[g].label != label) g++;
        /* Half the room is kept for groups that can go. */
        if (g == count && count >= (its == BLOCKED ? MOST_GROUPS / 2 : MOST_GROUPS)) continue;
        if (g == count) groups[count++] = (group){label, .rank = rank};
        groups[g].counts[its]++;
    }
    return count;
}

static const group *choose(const aligner *a, const group *groups, int count) {
    const group *best = NULL;
    int least = 0;
    for (const group *g = groups; g < groups + count; g++) {
        if (!g->counts[READY] && !g->counts[PROMISED]) continue;
        int cost = 2 * conflict(a, g, groups, count) + (g->counts[PROMISED] > 0) +
                   (g->counts[BLOCKED] > 0) * 2 * LOOKAHEAD;
        if (!best || cost < least) best = g, least = cost;
    }
    return best;
}

static void place_event(aligner *a, int index) {
    rh_run *run = a->run;
    rh_run_event *event = &run->events[index];
    if (event->slot != RH_ABSENT) return;
    event->slot = run->slot_count;
    run->parts[a->part_count++] = index;
    run->slots[run->slot_count].work_us +=
        (event->work_us +
         (event->kind == RH_LAUNCH ? run->device_ops[event->subject].time_us : 0)) /
        (float)run->ranks;
}

static void place(aligner *a, int rank) {
    rh_run *run = a->run;
    int first = a->heads[rank], index = first;
    a->at_marks -= run->events[first].kind == RH_MARK;
    do place_event(a, index++);
    while (index < run->first_event[rank + 1] && run->events[index].joins);
    float weight = run->events[first].kind == RH_LAUNCH ? 0.2F : (float)(index - first) + 0.5F;
    run->slots[run->slot_count].weight = fmaxf(run->slots[run->slot_count].weight, weight);
}

/* A collective takes all its members along, also those that would have come to it later. */
static void place_with_members(aligner *a, int rank, int *moved, int *moved_count) {
    rh_run *run = a->run;
    const rh_run_event *event = &run->events[a->heads[rank]];
    if (event->slot != RH_ABSENT) return;
    const int *arrivals = arrivals_of(a, event);
    if (!arrivals) {
        place(a, moved[(*moved_count)++] = rank);
        return;
    }
    const rh_run_collective *c = collective_at(a, arrivals);
    for (const rh_run_member *m = run->members + c->first_member;
         m < run->members + c->first_member + c->member_count; m++) {
        int index = m->events[event->kind == RH_AWAIT_COLLECTIVE];
        if (index == a->heads[m->rank] && run->events[index].slot == RH_ABSENT)
            place(a, moved[(*moved_count)++] = m->rank);
        else
            place_event(a, index);
    }
}

/* Where no rank can go, a send was buffered; or else the rank that came first goes. */
static int rank_to_force(const aligner *a) {
    int best = a->active[0];
    double least_us = INFINITY;
    for (int i = 0; i < a->active_count; i++) {
        const rh_run_event *event = &a->run->events[a->heads[a->active[i]]];
        double time_us = rh_run_event_us(a->run, event) +
                         (event->kind == RH_AWAIT_SEND ? 0 : 1e14) +
                         (event->kind == RH_MARK ? 1e14 : 0);
        if (time_us < least_us) best = a->active[i], least_us = time_us;
    }
    return best;
}

static void add_slot(aligner *a, int *going, int *moved) {
    rh_run *run = a->run;
    group groups[MOST_GROUPS];
    const group *chosen = choose(a, groups, list_groups(a, groups));
    int forced = chosen ? RH_ABSENT : rank_to_force(a), count = 0, moved_count = 0;
    const rh_run_event *like = &run->events[a->heads[chosen ? chosen->rank : forced]];
    for (int i = 0; i < a->active_count; i++) {
        int rank = a->active[i];
        if (run->events[a->heads[rank]].label != like->label) continue;
        if (chosen ? !chosen->counts[BLOCKED] || readiness_of(a, rank) != BLOCKED
                   : rank == forced || like->kind == RH_AWAIT_SEND)
            going[count++] = rank;
    }
    run->slots[run->slot_count] = (rh_slot){like->label, .first_part = a->part_count};
    for (int i = 0; i < count; i++) place_with_members(a, going[i], moved, &moved_count);
    run->slot_count++;
    for (int i = 0; i < moved_count; i++) arrive(a, moved[i]);
    count = 0;
    for (int i = 0; i < a->active_count; i++)
        if (!has_ended(a, a->active[i])) a->active[count++] = a->active[i];
    a->active_count = count;
}

static void count_between(rh_run *run, int one, int other, int weight) {
    int x = run->events[one].slot, y = run->events[other].slot;
    run->slots[(x < y ? x : y) + 1].in_flight += weight;
    run->slots[(x < y ? y : x) + 1].in_flight -= weight;
}

static bool copies_in(const rh_run *run, const rh_run_event *event) {
    return event->kind == RH_LAUNCH &&
           run->trace->device_ops[event->subject].kind == RH_DEVICE_TO_DEVICE;
}

/* With a GPU, a step best begins with a launch on an idle device, and not amid an exchange that is
 * staged through the host. */
static bool may_end_step(const rh_run *run, const rh_run_event *event) {
    if (event[1].kind == RH_MARK) return true;
    if (event[1].kind != RH_LAUNCH || copies_in(run, event + 1) || event->kind == RH_LAUNCH)
        return false;
    return event->kind != RH_AWAIT_DEVICE || !copies_in(run, event - 1);
}

/* A cut does most harm between a send and the end of its receive. */
static void count_in_flight(rh_run *run) {
    enum { OF_DATA = 4 };
    for (int i = 0; i < run->trace->message_count; i++) {
        const int *ends = run->message_events[i];
        if (ends[RH_POST_SEND] == RH_ABSENT) continue;
        count_between(run, ends[RH_POST_SEND], ends[RH_AWAIT_RECEIVE], OF_DATA);
        count_between(run, ends[RH_POST_SEND], ends[RH_AWAIT_SEND], 1);
        count_between(run, ends[RH_POST_RECEIVE], ends[RH_AWAIT_RECEIVE], 1);
    }
    for (const rh_run_member *m = run->members; m < run->members + run->member_count; m++)
        if (m->events[1] != RH_ABSENT) count_between(run, m->events[0], m->events[1], OF_DATA);
    for (int i = 0; i < run->event_count; i++) {
        const rh_run_event *event = &run->events[i];
        RH_EACH_WAIT(wait, run, event->kind == RH_AWAIT_DEVICE ? event->subject : RH_ABSENT)
        if (wait->needed != RH_ABSENT)
            count_between(run, run->device_ops[wait->needed].event, i, 1);
        if (run->trace->device_op_count && i + 1 < run->event_count && !may_end_step(run, event))
            count_between(run, i, i + 1, 1);
    }
    for (int slot = 1; slot <= run->slot_count; slot++)
        run->slots[slot].in_flight += run->slots[slot - 1].in_flight;
}

void rh_run_align(rh_run *run) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    aligner a = {run, RH_NEW(&scratch, int, run->ranks),
                 RH_NEW(&scratch, int, 2 * run->collective_count),
                 .active = RH_NEW(&scratch, int, run->ranks)};
    int *going = RH_NEW(&scratch, int, run->ranks), *moved = RH_NEW(&scratch, int, run->ranks);
    /* What is not touched takes no memory. */
    run->slots = RH_NEW(&run->arena, rh_slot, run->event_count + 1);
    run->parts = RH_NEW(&run->arena, int, run->event_count);
    if ((run->arena.failed |= scratch.failed)) return;
    for (int rank = 0; rank < run->ranks; rank++) {
        a.heads[rank] = run->first_event[rank];
        arrive(&a, rank);
        if (!has_ended(&a, rank)) a.active[a.active_count++] = rank;
    }
    while (a.active_count) add_slot(&a, going, moved);
    run->slots[run->slot_count].first_part = a.part_count;
    count_in_flight(run);
}
