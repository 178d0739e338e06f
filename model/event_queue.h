/* A queue of events by time, in which each subject has at most one. */
#ifndef RH_MODEL_EVENT_QUEUE_H
#define RH_MODEL_EVENT_QUEUE_H

#include "base/memory.h"

/** Events at one time come in the order of their kinds, and then of their subjects. */
typedef struct {
    double time_us;
    int kind, subject;
} rh_timed_event;

typedef struct {
    rh_timed_event *heap; /* from index 1 */
    int *places;          /* by subject: of its event in the heap, or 0 */
    int count;
} rh_event_queue;

/** For subjects below `subject_count`. Check the arena before using it. */
rh_event_queue rh_event_queue_create(int subject_count, rh_arena *arena);

/** Adds the event, in place of any that its subject has. */
void rh_event_queue_set(rh_event_queue *queue, rh_timed_event event);

/** Removes the earliest event from a queue that has one. */
rh_timed_event rh_event_queue_take(rh_event_queue *queue);

#endif
