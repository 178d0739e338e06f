/* Turns a program's calls of rh_step_*() into a graph whose ops have bodies.
 *
 * Each call adds an op to the step's graph and a body beside it, on this rank alone: groups and
 * dependences in describe.c, then work.c, messages.c, collective.c, rewrites.c and issuing.c.
 * rh_step_commit() (commit.c) derives dependences from what ops read and write, within a step and
 * from the step before (accesses.c). It merges the ranks' ops if they differ (merge.h), pools their
 * sizes and messages (with collective_commit.c), resolves the graph and readies it to run. The
 * first failure sticks to the step, and makes all later calls do nothing. */
#ifndef RH_RUNTIME_DESCRIBE_DESCRIBE_H
#define RH_RUNTIME_DESCRIBE_DESCRIBE_H

#include "model/graph/emulations.h"
#include "runtime/step.h"

/** Whether the step is sound and not yet committed. */
bool rh_step_is_open(rh_step *step);

/** The same, and it has an op for the public `function` to refer to. */
bool rh_step_has_latest(rh_step *step, const char *function);

/** A copy that lives as long as the step, or NULL. */
void *rh_step_keep(rh_step *step, const void *original, size_t size);

/** Returns whether the op, which is then the latest, was added. */
bool rh_step_add(rh_step *step, const char *name, rh_op_kind kind, rh_body body);

/** Gives empty bodies to the ops that the graph has added by itself, after the first `count`. */
bool rh_step_add_bodies(rh_step *step, int count);

/** Gives the latest op, an exchange, its algorithms. */
bool rh_step_add_algorithms(rh_step *step);

/** To rearrange a description: the first leaves the step without ops, whose arrays stay good, and
 *  the second adds a copy of one without its members, which is then the latest. */
void rh_step_remove_ops(rh_step *step);
bool rh_step_add_like(rh_step *step, const rh_op *op, rh_body body, int parent);

/** Adds a send, a receive or an exchange. */
void rh_step_add_on_channel(rh_step *step, const char *name, rh_op_kind kind, const char *channel,
                            rh_memory memory);

/** Gives the latest op, one of those, a buffer. Only an exchange has incoming ones. */
void rh_step_add_buffer(rh_step *step, rh_buffer buffer, bool is_incoming);

/** Where each of `size` blocks begins, and then where the last ends. NULL if memory runs out, which
 *  sticks, and if the counts are negative or add up to more than an int, which does not. */
int *rh_step_offsets(rh_step *step, const int *counts, int size);

/** Adds an op on a stream that has "bytes" and no body. It writes to the memory `where`. */
void rh_step_add_move(rh_step *step, const char *name, rh_op_kind kind, rh_memory where,
                      rh_device_copy span);

/** For a step with `has_given_graph`: the latest op, or the group or choice just begun, runs only
 * on the ranks in `on`, which is as in rh_op. Elsewhere its body and its buffers are not used. Such
 * a step has the ops of the given graph under the same numbers. Its baseline's priorities are set
 * in its graph, and its streams by rh_step_on_stream() without a priority. */
void rh_step_set_ranks(rh_step *step, const bool *on);

/** Refuses the latest op for `cause`, unless `truth` holds. */
static inline bool rh_step_require(rh_step *step, bool truth, const char *cause) {
    return truth || RH_OP_REFUSE(step->graph, step->latest, &step->error, "%s", cause);
}

static inline rh_op *rh_step_latest(const rh_step *step) { return &step->graph->ops[step->latest]; }

/** Ends this rank's description, by the two functions below. Local; a failure sticks. */
bool rh_step_complete(rh_step *step);

/** Gives each op the stream, the library and the leave to be captured that were asked for it or for
 *  its groups. The ops may then have other numbers. */
bool rh_step_settle_issuing(rh_step *step);

/** Makes each op come after the earlier ones that write what it uses, or use what it writes; in a
 *  step that runs ahead, also those of the step before. Messages use their data until their wait.
 */
bool rh_step_derive_dependences(rh_step *step);

/** Checks that the bodies of a resolved step can be cut and fused as it allows. Collective. */
bool rh_step_check_rewrites(rh_step *step);

/** The arguments of one stage of an emulation of `whole`, whose `comm` is set. */
rh_collective rh_stage_arguments(const rh_collective *whole, rh_emulation_stage stage,
                                 void *scratch);

/** Checks the op's arguments, moves it to a duplicate of its communicator, and gives the graph its
 *  teams and sizes. Collective over the step. */
bool rh_collective_commit(rh_step *step, int op);

/** What is wrong with the arguments of a call that is no barrier, or NULL. */
const char *rh_collective_mistake(const rh_collective *collective);

/** The graph's "bytes" for one of `size` members: for a vector all-to-all, the mean over the
 *  others. */
double rh_collective_block_bytes(const rh_collective *collective, int place, int size);

#endif
