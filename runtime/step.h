/* The runtime. A step is a graph whose ops have bodies, on a communicator and a device.
 *
 * step.c opens an empty step. The calls of rehearse/step.h, in describe/, then add each op to the
 * graph, and beside it an rh_body with its function or its buffers. The caller is a user's program,
 * a workload (workload.h), or synthetic/, which makes up bodies for a graph file. The commit
 * gathers the ranks' messages into one graph. rh_step_compile() then turns a schedule into
 * instructions, by the translation that the simulator uses too, and execute/ performs them in
 * order: it calls bodies, posts messages to MPI or to the algorithms of sparse/, and issues the
 * work of streams through a device's table (devices/device.h), which is CUDA's or emulated. timing/
 * times and records such steps from outside. For a schedule with rewrites, rewrites/ makes another
 * form of the step, whose ops have parts of those bodies. The first failure sticks to the step;
 * ranks.h makes it known to all. */
#ifndef RH_RUNTIME_STEP_H
#define RH_RUNTIME_STEP_H

#include "model/rewrites/rewrites.h"
#include "model/schedule/instructions.h"
#include "runtime/array.h"
#include "runtime/devices/nccl.h"
#include "runtime/execute/callback.h"
#include "runtime/ranks.h"

#include <rehearse/rehearse.h>

typedef struct {
    void *address;
    int count;
    MPI_Datatype type;
    int peer;
} rh_buffer;

typedef struct rh_access {
    const char *name;
    bool writes;
    const struct rh_access *next;
} rh_access;

/** How the description asks for an op, or for the members of a group, to be issued. */
typedef struct {
    bool via_nccl, capturable, has_stream, high_priority;
    int stream;
} rh_issuing;

/** The indexes of a kernel or the bytes of a copy, and how many of them belong together. */
typedef struct {
    size_t count, grain; /* the latter is 0 until it is given */
} rh_grains;

/** The first that lies in the part, or with `index` equal to its `count` the end. */
static inline size_t rh_grains_start(rh_grains all, rh_fraction part) {
    size_t grain = all.grain ? all.grain : 1;
    return rh_chunk_start(all.count / grain, part) * grain;
}

static inline rh_device_copy rh_span_part(rh_device_copy span, rh_grains bytes, rh_fraction part) {
    size_t first = rh_grains_start(bytes, part);
    return (rh_device_copy){(char *)span.to + first, (const char *)span.from + first,
                            rh_grains_start(bytes, rh_next_fraction(part)) - first};
}

typedef struct {
    rh_device_copy *items;
    int count;
} rh_copy_list;

typedef struct {
    rh_cpu_body cpu;
    rh_gpu_body gpu;
    void *data;
    rh_device_copy *spans; /* of an op on a stream with "bytes", which are those of the first */
    int span_count;        /* of those that are copied */
    rh_buffer *buffers; /* of a send or recv, or what an exchange sends; once staged, host copies */
    int buffer_count;
    rh_buffer *incoming; /* of an exchange, in the same way */
    int incoming_count;
    struct rh_bound_plan *route;         /* of one of its algorithms */
    rh_collective collective;            /* once committed, its `comm` is one that the step owns */
    int *input_offsets, *output_offsets; /* of its vector form */
    int first_request, request_count;
    int event, odd_event; /* the second takes every other step of those that run ahead */
    int captured_event;   /* for the edges within a CUDA Graph */
    rh_nccl_op *nccl;     /* NULL unless it goes via NCCL, and this rank takes part */
    int nccl_team;
    const rh_access *accesses;
    rh_issuing issuing;

    rh_gpu_chunk_body gpu_chunk; /* NULL for a gpu op that cannot be cut */
    void *chunk_data;
    rh_grains *grains;               /* of a kernel or a copy; otherwise NULL */
    rh_copy_list packing, unpacking; /* of a bucket: before its call, and after it */
    bool is_scattered;               /* whether a collective's data are not simply its buffers */
    bool is_posted;                  /* of a receive: whether that was done for the next step */
} rh_body;

/** The described graph or a rewritten one, with all that the step has by its ops. */
typedef struct rh_form {
    rh_graph *graph;
    rh_body *bodies;
    MPI_Request *requests;
    int request_count;
    rh_translator *translator;
    bool rotates;      /* whether any rank posts a receive a step ahead */
    bool must_connect; /* its NCCL ops, before its first step */
    struct rh_form *next;
} rh_form;

typedef struct {
    const char *name;
    const char *device; /* "auto" is "cuda" where every rank has a GPU, and "none" elsewhere */
    rh_staging staging;
    bool picks_gpu; /* as in rh_options */
} rh_step_options;

/** Is told of each instruction, before and after it. Of those that a CUDA Graph holds it is told
 *  only while they are captured, and what it issues on their streams then is captured with them. */
typedef struct {
    void (*call)(void *context, const rh_instruction *instruction, bool after);
    void *context;
} rh_instruction_hook;

/** Those for launching hold the CUDA Graphs that span several of the others. */
enum { RH_NORMAL_STREAMS, RH_HIGH_PRIORITY_STREAMS, RH_LAUNCH_STREAMS, RH_STREAM_POOL_COUNT };

/** The device's streams of one kind, which all schedules of a step share. */
typedef struct {
    int streams[RH_MAX_STREAMS];
    int count;
} rh_stream_pool;

struct rh_duplicate {
    MPI_Comm own;
    struct rh_duplicate *next;
};

struct rh_step {
    rh_graph *graph; /* its arena holds all that the step points to */
    MPI_Comm comm;
    int rank;
    struct rh_part *part; /* NULL unless it stands for one rank of a job that is not running */
    rh_device *device;    /* NULL for none */
    rh_error no_gpu;      /* why the device "auto" is none */
    rh_staging staging;   /* as it was asked for */
    int ranks_per_node;   /* that exchanges are planned for; with 0, MPI is asked */
    rh_instruction_hook instruction_hook;
    rh_callback *callback; /* NULL unless the runner watches the user's functions */
    rh_error error;        /* the first failure */
    bool is_body_failure;  /* whether that is the status of a cpu op */
    rh_body *bodies;       /* by op */
    int latest, open_group;
    struct rh_swapped_name *swapped;
    int swapped_count;
    bool has_given_graph; /* all ranks describe all ops of a graph, to which nothing is added */
    bool names_data;
    bool was_to_run_ahead; /* but has no device */
    bool has_late_bodies;  /* callbacks that the emulated device calls as their streams get there */
    rh_array *state;       /* as the user named it */
    int state_count;
    rh_hooks hooks; /* for the rest of the state */

    MPI_Request *requests;
    int request_count;
    rh_stream_pool pools[RH_STREAM_POOL_COUNT];
    int streams[RH_MAX_STREAMS]; /* the device's, by their numbers in the program that runs */
    rh_stream_set high_priority_streams; /* of that program */
    rh_instructions running;             /* that program */
    bool is_odd;                         /* whether this step records the ops' odd events */
    bool is_ahead;                       /* whether a step was begun since the last drain */
    bool ignores_captures;               /* if set, what CUDA Graphs hold is issued op by op */
    bool is_capturing;
    bool is_launched; /* whether the latest CUDA Graph was, so that what it holds is issued */
    struct rh_capture *captures; /* of all compiled programs */
    int capture_count;
    bool drives_streams; /* whether the host must keep NCCL's ops moving while it waits for MPI */
    int fence_event;     /* of a step with NCCL's ops */
    int nccl_team_count;
    rh_translator *translator;

    /* The graph, the bodies, the requests and the translator above are those of `form`. */
    rh_form *form, *described; /* NULL until it is committed; the others follow the latter */
    rh_form *rotated;          /* whose receives may be posted for a next step, or NULL */
    struct {
        bool (*call)(void *context); /* when a form is made, and the step is in it; or NULL */
        void *context;
    } form_hook;

    const rh_schedule *baseline; /* NULL until it is committed */
    rh_instructions baseline_program;
    struct rh_duplicate *duplicates;     /* of the communicators that collectives name */
    struct rh_tuner *tuner;              /* the library's choice of schedule */
    void (*free_tuner)(rh_step *step);   /* collective; NULL if there is none */
    const rh_schedule *watched_schedule; /* while results are being checked */
    const bool *watched; /* by op, while results are being checked: whether it is in the schedule */
};

/** Begins a description. Collective; NULL on all ranks if it fails on any. */
rh_step *rh_step_open(MPI_Comm comm, const rh_step_options *options, rh_error *error);

static inline bool rh_step_is_sound(const rh_step *step) { return step->error.status == RH_OK; }

/** Collective. */
static inline bool rh_step_is_sound_on_all(const rh_step *step) {
    return rh_on_all(step->comm, rh_step_is_sound(step));
}

/** Copies a failure that has stuck to `error`. Returns whether there is none. */
bool rh_step_report(const rh_step *step, rh_error *error);

/** Whether `ok` holds on all ranks; if not, the first rank's failure sticks on all. Collective. */
static inline bool rh_step_agree(rh_step *step, bool ok) {
    return rh_agree(step->comm, ok, &step->error) && ok;
}

/** The same for whether the step is sound and `arena` has met all requests. */
static inline bool rh_step_agree_ready(rh_step *step, const rh_arena *arena) {
    return rh_step_agree(step, rh_step_is_sound(step) && rh_arena_ok(arena, &step->error));
}

/** Gives every rank each rank's `own` value. Collective; a failure sticks. */
bool rh_step_pool(rh_step *step, double own, rh_per_rank *quantity);

/** Makes the streams that a schedule with `count` of them lacks, and uses them. A failure sticks.
 */
bool rh_step_make_streams(rh_step *step, int count, rh_stream_set high_priority);

/** The graph whose ops a schedule of a committed step has, whichever form the step is in. */
static inline const rh_graph *rh_step_graph_of(const rh_step *step, const rh_schedule *schedule) {
    return rh_graph_of(schedule, rh_as_described(step->graph));
}

/** Puts the step in the form of its described graph, or of one that this keeps. The first time,
 *  that is made, and a failure sticks. Local. */
bool rh_step_use_graph(rh_step *step, const rh_graph *graph);

/** Puts it back in a form that it has had. NULL changes nothing. */
void rh_step_switch(rh_step *step, rh_form *form);

/** Takes back the receives that the last step has posted for the next. Collective. */
void rh_step_end_rotation(rh_step *step);

/** This rank's instructions for a legal schedule, which live as long as the step. A failure sticks.
 *
 *  Their CUDA Graphs are captured on first use, and apart for steps that are `watched`.
 * Instructions straight from the translator can be run too, but are issued op by op. */
bool rh_step_compile(rh_step *step, const rh_schedule *schedule, rh_instructions *program);

/** Has a status of MPI's that is no success stick, as a failure of the op. */
void rh_step_check_mpi(rh_step *step, int op, int status);

/** Comes once before each step, with its whole program. It takes up the program's form and streams,
 * and drains first if the step before had another. The step stays in that form. */
void rh_step_begin(rh_step *step, rh_instructions program);

/** Run one instruction, or a part of the step that was begun. Every instruction is to be passed,
 *  also those in a CUDA Graph, which do nothing once its launch has issued them. After a failure,
 *  which sticks, messages are still passed, NCCL's too, so that no other rank is left waiting. */
void rh_step_perform(rh_step *step, const rh_instruction *instruction);
bool rh_step_perform_part(rh_step *step, rh_instructions part);

/** Begins a step and performs all of it. It does not drain one that runs ahead. */
bool rh_step_execute(rh_step *step, rh_instructions program);

/** Drains: waits for what steps that run ahead have left on this rank's streams. Costs nothing
 *  where there are none. Returns whether the step is sound. */
bool rh_step_await_streams(rh_step *step);

/** Waits for all streams whatever the step, also within one, and lets MPI progress meanwhile. */
bool rh_step_await_device(rh_step *step);

/** Comes after a step that is not drained, before the host may block in MPI or the user's code
 *  runs. Other ranks may be waiting for NCCL ops that an emulated device has not yet begun. */
bool rh_step_flush(rh_step *step);

/** Has all CUDA Graphs captured anew at their next use. The old ones last as long as the device. */
void rh_step_forget_captures(rh_step *step);

#endif
