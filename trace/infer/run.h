/* A run without its waiting: what each rank asked for, in one order for all ranks.
 *
 * Each rank's calls become events (events.c): a post, a wait, a launch, each with the work that
 * follows it. The time inside a call that waits is dropped, since a simulation finds it anew. The
 * members of each collective are gathered (collectives.c), and what a launch, a kernel and a
 * synchronisation cost by themselves is told from their waiting (device.c). The ranks' events are
 * then aligned by their call sites into slots (slots.c): a slot holds what the ranks do at one
 * place in the program. In that one sequence the repeating step is found (steps.c).
 *
 * Any range of slots can be made into a sketch (sketch.h), and that into a graph. costs.c gives the
 * machine that the profile shows. */
#ifndef RH_TRACE_INFER_RUN_H
#define RH_TRACE_INFER_RUN_H

#include "base/map.h"
#include "model/problem/assumptions.h"
#include "trace/trace.h"

/** The first four are the ends of a message. Events of one call come in this order. */
typedef enum {
    RH_POST_RECEIVE,
    RH_POST_SEND,
    RH_AWAIT_RECEIVE,
    RH_AWAIT_SEND,
    RH_POST_COLLECTIVE,
    RH_AWAIT_COLLECTIVE,
    RH_LAUNCH,
    RH_AWAIT_DEVICE,
    RH_MARK, /* the start of a rank, or an edge of a step that the profiler marked */
    RH_PASS  /* time that is no work, and no event once the run is made */
} rh_run_event_kind;

enum { RH_MESSAGE_ENDS = 4 };

static inline bool rh_is_message_end(rh_run_event_kind kind) { return kind <= RH_AWAIT_SEND; }

/** A place in the program, as far as the trace can tell places apart. */
typedef struct {
    rh_run_event_kind kind;
    int region;  /* the call; of a launch, what it launches */
    int site;    /* or RH_ABSENT */
    int context; /* without a site, the region round the call; or RH_ABSENT */
} rh_label;

typedef struct {
    int label, span;
    int subject; /* a message, a member of a collective, a device op, or the first of a call's waits
                  */
    int slot;
    float work_us;        /* until the rank's next event */
    unsigned char kind;   /* an rh_run_event_kind */
    unsigned char pieces; /* into which polls cut that work */
    bool joins;           /* whether it shares the slot of the event before it */
    bool is_at_end;       /* of its span: a mark that ends a step */
} rh_run_event;

typedef struct {
    int collective, rank;
    int posted, done; /* spans */
    int events[2];    /* its post and its wait, or RH_ABSENT */
    rh_trace_block block;
} rh_run_member;

typedef struct {
    int first_member, member_count;
    rh_call call;
    bool is_nccl, has_wait;
    bool has_edges; /* it is the messages of its members' blocks */
    int root;       /* among the members, in the order of their ranks */
    double bytes;   /* the mean block */
    double own_us;  /* from the last member's start to the last one's end */
} rh_run_collective;

/** An op on a stream, without its waiting. */
typedef struct {
    float host_us, time_us, share;
    int stream;     /* in the graph */
    int event;      /* its launch */
    int member;     /* of a collective, or RH_ABSENT */
    int first_wait; /* in `waits`, or RH_ABSENT */
} rh_run_device_op;

typedef struct {
    int label;
    int first_part; /* in `parts`; the next slot's is its end */
    float work_us;  /* of the mean rank's host and device */
    float weight;   /* about how many ops it gives */
    int in_flight;  /* messages and collectives that a cut before it would part */
} rh_slot;

typedef struct {
    int first_slot, end_slot;
} rh_slot_range;

typedef struct {
    rh_slot_range slots;
    double measured_us;
    int kind;
} rh_run_step;

typedef struct {
    int count;
    double median_us, total_us;
    int typical; /* the step nearest to the median */
} rh_step_kind;

typedef struct {
    rh_arena arena;
    const rh_trace *trace;
    int ranks; /* those in the trace */
    double start_us, end_us;
    bool shares_cores; /* whether its ranks had to wait for them */
    rh_assumptions assumptions;
    rh_assumptions doubts; /* where much of the run is not simulated as it happens */

    int label_count, event_count, member_count, collective_count, slot_count;
    rh_label *labels;
    rh_run_event *events;                   /* by rank */
    int *first_event;                       /* by rank, and one more */
    int (*message_events)[RH_MESSAGE_ENDS]; /* by message; RH_ABSENT in one from a rank to itself */
    rh_run_member *members;
    rh_run_collective *collectives;
    rh_run_device_op *device_ops;
    rh_device_wait *waits;                           /* the trace's, by span */
    double launch_us, graph_launch_us, host_sync_us; /* the second is negative if none was seen */
    uint32_t high_priority_streams;

    rh_slot *slots; /* and one more */
    int *parts;     /* events, by slot and then by rank */

    int step_count, kind_count;
    rh_run_step *steps;
    rh_step_kind *kinds; /* the first is the main one */
    bool repeats;        /* otherwise the one step is all that there is */
    bool is_marked;      /* the steps are the profiler's */
} rh_run;

/** Refuses a trace that has nothing to infer from. The trace must outlive the run. NULL on
 *  failure. */
rh_run *rh_run_infer(const rh_trace *trace, rh_error *error);
void rh_run_free(rh_run *run);

static inline int rh_run_event_rank(const rh_run *run, int event) {
    return rh_span_rank(run->trace, run->events[event].span);
}

/** When the event's call began; of a mark, when that was passed. */
static inline double rh_run_event_us(const rh_run *run, const rh_run_event *event) {
    const rh_span *span = &run->trace->spans[event->span];
    return event->is_at_end ? span->end_us : span->start_us;
}

typedef struct {
    char text[RH_MAX_NAME_BYTES / 2];
} rh_label_text;

/** Its beginning, as whole UTF-8 on one line. */
rh_label_text rh_printable(const char *text);

/** That of RH_NO_CORE, or a negative number. It counts as idle if the ranks outnumbered the cores.
 */
int rh_no_core_region(const rh_trace *trace);

/** Whether the ranks outnumbered the cores, and the call makes or frees a communicator. Its time is
 *  then that of spinning until the other ranks have had their turns. */
bool rh_is_crowded_meeting(const rh_trace *trace, const rh_trace_region *region);

/** "jacobi.c:76", or without lines the function, or else the call. */
rh_label_text rh_label_place(const rh_run *run, int label);

/** "MPI_Waitall", or the kernel. */
rh_label_text rh_label_call(const rh_run *run, int label);

/** The links and the GPU, as the run shows them. Its collectives' tables take a simulation, and are
 *  left to advise/replay.h. */
void rh_run_find_costs(const rh_run *run, rh_machine *machine, rh_calibration *calibration,
                       rh_arena *arena);

/* The steps of rh_run_infer(), in their order. A lack of memory sticks to the run's arena. */

void rh_run_gather_collectives(rh_run *run);
void rh_run_time_device(rh_run *run);
void rh_run_match_nccl(rh_run *run);
void rh_run_list_events(rh_run *run);
void rh_run_even_out_work(rh_run *run);
void rh_run_align(rh_run *run);
void rh_run_find_steps(rh_run *run);

/** The first of `waits` that is for the span, or RH_ABSENT. */
int rh_run_first_wait(const rh_run *run, int span);

#define RH_EACH_WAIT(wait, run, first)                                                      \
    for (const rh_device_wait *(wait) = (first) == RH_ABSENT ? NULL : &(run)->waits[first]; \
         (wait) && (wait) < (run)->waits + (run)->trace->device_wait_count &&               \
         (wait)->span == (run)->waits[first].span;                                          \
         (wait)++)

#endif
