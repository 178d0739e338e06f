/* The one translation of a schedule into what each rank does, synchronisation included.
 *
 * Each op on a stream has one event, which goes by the op's number. In a step that does not drain
 * it has two, which the steps record in turn, so that an op can wait for the step before whatever
 * has been issued since. An event that was never recorded counts as done.
 *
 * A CUDA Graph changes what the host pays, and not what waits for what. The instructions that it
 * holds follow its launch in the list, and mean what they do elsewhere. Events that cross its edge
 * are CUDA's external events, so that later work waits only for the op that it needs. A graph on
 * one stream is launched in that stream. One on several is launched apart from them all, and the
 * list has the waits that keep each stream's order across its edges.
 *
 * Another rank may issue its end of an NCCL op only after an MPI message that needs this rank's
 * host. So a host that waits for an event while it has both NCCL ops and MPI requests outstanding
 * polls MPI meanwhile, as NCCL's manual asks. */
#ifndef RH_MODEL_SCHEDULE_INSTRUCTIONS_H
#define RH_MODEL_SCHEDULE_INSTRUCTIONS_H

#include "model/schedule/schedule.h"

typedef enum {
    RH_DO_RUN,          /* the host runs `piece` of the `pieces` of `op` */
    RH_DO_POLL,         /* the host lets MPI progress */
    RH_DO_LAUNCH,       /* `op` goes on `stream`; if it has messages, the op `other` sends them */
    RH_DO_LAUNCH_GRAPH, /* the next `other` instructions, from `op` on, go on `stream` or apart */
    RH_DO_RECORD,       /* the event of `op` goes on `stream` */
    RH_DO_STREAM_WAIT,  /* `stream` waits for the event of `other`, which `op` needs */
    RH_DO_HOST_WAIT,    /* the host does; `op` is RH_NONE at the end of the step */
    RH_DO_POST,         /* the host posts the messages of `op`, which the op `other` sends */
    RH_DO_WAIT          /* the host waits, as `op`, for the messages of `other` */
} rh_action;

typedef enum {
    RH_NOT_CAPTURED,
    RH_WITHIN_CAPTURE, /* in a CUDA Graph: a launch, or an event between two of its ops */
    RH_ACROSS_CAPTURE  /* in a CUDA Graph: an event whose other side is not */
} rh_capture_scope;

/** A receive that is posted a step ahead has two posts. */
typedef enum {
    RH_EVERY_STEP,
    RH_UNLESS_POSTED, /* in its own step, which is for the first of a row */
    RH_FOR_NEXT_STEP
} rh_post_turn;

typedef struct {
    rh_action action;
    int op, other, stream, piece, pieces; /* RH_NONE for no `other` of a launch, and for apart */
    rh_capture_scope scope;
    bool is_previous; /* whether the event that it waits for is that of the step before */
    bool polls;       /* whether the host lets MPI progress while it waits for that event */
    rh_post_turn turn;
} rh_instruction;

static inline bool rh_goes_on_stream(const rh_instruction *instruction) {
    return instruction->action == RH_DO_LAUNCH || instruction->action == RH_DO_RECORD ||
           instruction->action == RH_DO_STREAM_WAIT;
}

/** Ranks with the same ops run the same list, each with its own times and messages. */
typedef struct {
    rh_instruction *items;
    int count;
    rh_stream_set high_priority_streams; /* those that have the device's highest priority */
    const rh_graph *graph;               /* whose ops it names */
} rh_instructions;

static inline rh_instructions rh_instructions_part(rh_instructions whole, int first, int count) {
    return (rh_instructions){whole.items + first, count, whole.high_priority_streams, whole.graph};
}

/** The part of a step that communicates, from its first post to its last wait for messages; all of
 *  a step that has none, or that has NCCL's, whose end the host does not see. */
rh_instructions rh_operation_of(rh_instructions step);

/** No schedule of up to `streams` streams has more on that rank, or for RH_NONE on any. */
int rh_most_instructions(const rh_graph *graph, int rank, int streams);

typedef struct rh_translator rh_translator;

/** For schedules of up to `streams` streams. It lies in `arena`. NULL if memory runs out. */
rh_translator *rh_translator_create(const rh_graph *graph, int streams, rh_arena *arena);

/** The selection of a legal schedule. It is good until the translator's next use. */
const rh_selection *rh_translator_select(rh_translator *translator, const rh_schedule *schedule);

/** Translates a legal schedule for a rank. The list has all the synchronisation that the
 * dependences need, and none that another implies. It is good until the next call. Allocates
 * nothing. */
rh_instructions rh_translate(rh_translator *t, const rh_schedule *schedule, int rank);

/** The same for the schedule that was last selected or translated, which must still be there. */
rh_instructions rh_translate_selected(rh_translator *t, int rank);

#endif
