/* A queue of events by time, as a binary heap. */
#include "model/event_queue.h"

rh_event_queue rh_event_queue_create(int subject_count, rh_arena *arena) {
    return (rh_event_queue){RH_NEW(arena, rh_timed_event, subject_count + 1),
                            RH_NEW(arena, int, subject_count), 0};
}

static bool is_earlier(rh_timed_event left, rh_timed_event right) {
    if (left.time_us != right.time_us) return left.time_us < right.time_us;
    return left.kind != right.kind ? left.kind < right.kind : left.subject < right.subject;
}

static int move(rh_event_queue *queue, int from, int to) {
    queue->heap[to] = queue->heap[from];
    queue->places[queue->heap[to].subject] = to;
    return from;
}

/* The gap sinks to a leaf, and the event rises from there. */
static void fill_gap(rh_event_queue *queue, int gap, rh_timed_event event) {
    while (2 * gap <= queue->count) {
        int child = 2 * gap;
        if (child < queue->count && is_earlier(queue->heap[child + 1], queue->heap[child])) child++;
        gap = move(queue, child, gap);
    }
    while (gap > 1 && is_earlier(event, queue->heap[gap / 2])) gap = move(queue, gap / 2, gap);
    queue->heap[gap] = event;
    queue->places[event.subject] = gap;
}

void rh_event_queue_set(rh_event_queue *queue, rh_timed_event event) {
    int place = queue->places[event.subject];
    fill_gap(queue, place ? place : ++queue->count, event);
}

rh_timed_event rh_event_queue_take(rh_event_queue *queue) {
    rh_timed_event earliest = queue->heap[1];
    rh_timed_event last = queue->heap[queue->count--];
    if (queue->count) fill_gap(queue, 1, last);
    queue->places[earliest.subject] = 0;
    return earliest;
}
