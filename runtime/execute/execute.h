/* Runs a committed step on MPI and a device.
 *
 * A schedule is translated once (rh_step_compile() in runtime/step.h), and execute.c then makes one
 * call for each instruction, without allocating. All else is readied when the step is committed:
 * messages in device memory are pointed at pinned copies (staging.c), and each algorithm of an
 * exchange is bound to this rank's buffers (exchange.c). streams.c maps a schedule's streams to the
 * device's, captures.c keeps its CUDA Graphs, and waits.c has the host wait. collective.c makes the
 * collective calls, and nccl.c readies the ops that go via NCCL. switching.c changes forms. */
#ifndef RH_RUNTIME_EXECUTE_EXECUTE_H
#define RH_RUNTIME_EXECUTE_EXECUTE_H

#include "runtime/sparse/bound_plan.h"

/** Has a resolved step staged after all, if it has a call in which this MPI is not GPU-aware, or
 *  refuses it if it was not to be. Collective; a failure sticks. */
bool rh_step_settle_staging(rh_step *step);

/** Checks that each buffer lies where its op says. If the step is staged, gives the staging copies
 *  their bodies and points the messages at the host copies. A failure sticks. */
bool rh_step_stage(rh_step *step);

/** Adds a span to a staging copy, or lengthens its last. A failure sticks. */
bool rh_step_add_span(rh_step *step, int copy, char *on_device, char *on_host, size_t bytes);

/** The message of the channel that a rank's buffer number `which` stands for, or RH_NONE. */
static inline int rh_find_message(const rh_channel *channel, bool sends, int rank,
                                  const rh_buffer *buffers, int which) {
    const rh_message_index *index = rh_channel_side(channel, sends);
    int earlier = 0;
    for (int i = 0; i < which; i++) earlier += buffers[i].peer == buffers[which].peer;
    for (int i = index->first[rank]; i < index->first[rank + 1]; i++) {
        const rh_message *message = &channel->messages[index->messages[i]];
        if ((sends ? message->to : message->from) == buffers[which].peer && earlier-- == 0)
            return index->messages[i];
    }
    return RH_NONE;
}

/** Gives the ops their requests, and the step its translator. A failure sticks. */
bool rh_step_make_requests(rh_step *step);

/** NULL if the step has none for that graph. */
rh_form *rh_step_find_form(const rh_step *step, const rh_graph *graph);

/** Readies the step to run in the form of that graph. All ranks do so together. */
void rh_step_enter_form(rh_step *step, const rh_graph *graph);

/** This rank's part of rh_step_end_rotation(), which will do where no step follows. */
void rh_step_cancel_ahead(rh_step *step);

/** Gives an op via NCCL its body, from its buffers. Local; a failure sticks. */
bool rh_step_bind_nccl(rh_step *step, int op);

/** Tells a graph with exchanges which ranks share a node. Collective; a failure sticks. */
bool rh_step_find_nodes(rh_step *step);

/** Gives each algorithm of each exchange its body, once buffers are staged. A failure sticks. */
bool rh_step_bind_exchanges(rh_step *step);

/** The plan of the algorithm `op`, bound to the buffers of `body`. NULL if memory runs out. */
rh_bound_plan *rh_step_bind_plan(const rh_step *step, int op, const rh_body *body, rh_arena *arena);

/** Gives the ops that go via NCCL their bodies, and one connected communicator to each team. The
 *  step has a stream already. Collective; a failure sticks. */
bool rh_step_connect_nccl(rh_step *step);

/** Gives each op on a stream its events. The step has a stream already. A failure sticks. */
bool rh_step_make_events(rh_step *step);

/** Makes streams until a pool has `count`. A failure sticks. */
void rh_step_fill_pool(rh_step *step, int kind, int count);

/** Makes room for the CUDA Graphs of a program, and marks them in it. A failure sticks. */
bool rh_step_add_captures(rh_step *step, rh_instructions program);

typedef void rh_issuer(rh_step *step, const rh_instruction *instruction);

/** Performs an RH_DO_LAUNCH_GRAPH; the first time, `issue` gets what it holds. Returns whether it
 *  was launched. If not, its instructions are still to be issued. A failure sticks. */
bool rh_step_launch_graph(rh_step *step, const rh_instruction *launch, rh_issuer *issue);

/** The host's waits: for the messages of an op, and for an event. Failures stick. */
void rh_step_await_messages(rh_step *step, int op);
bool rh_step_await_event(rh_step *step, int event, bool polls);

/** Lets MPI progress. A failure is put down to the op whose messages have it. */
void rh_step_poll(rh_step *step);

/** Has the device report into `ignored` once the step has failed, since the first failure is the
 *  one to tell. The second ends that. */
static inline void rh_step_mute_device(rh_step *step, rh_error *ignored) {
    if (!rh_step_is_sound(step)) step->device->error = ignored;
}

static inline void rh_step_unmute_device(rh_step *step) { step->device->error = &step->error; }

static inline bool rh_call_reduces(rh_call call) {
    return call >= RH_REDUCE && call <= RH_REDUCE_SCATTER;
}

/** The size of what a collective call reads on this rank, and of what it writes. */
size_t rh_collective_read_bytes(const rh_body *body);
size_t rh_collective_written_bytes(const rh_body *body);

/** Makes a collective call; the blocking one if `request` is NULL. Returns MPI's status. */
int rh_collective_call(const rh_body *body, MPI_Request *request);

/** Where the host drives NCCL's ops, keeps those moving that others wait for, until all ranks are
 *  here. After that it may block in MPI, whatever a faulty step has left behind. Collective. */
void rh_step_meet_others(rh_step *step);

/** Refuses a schedule that could hang on a GPU that loads its kernels lazily. Local. */
bool rh_step_check_loading(rh_step *step, const rh_schedule *schedule);

#endif
