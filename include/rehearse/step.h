/* Describes one step of an MPI + CUDA program as ops and the dependences between them.
 *
 * Each rank describes the ops that it runs, in its own order, with its own buffers and peers. Ops
 * with one name on several ranks are one op of the step. The describing functions return nothing:
 * the first mistake sticks and is reported when the description is complete. Strings are copied;
 * buffers, datatypes and operators must outlive the step. */
#ifndef REHEARSE_STEP_H
#define REHEARSE_STEP_H

#include <mpi.h>
#include <rehearse/error.h>
#include <rehearse/kernel.h>
#include <rehearse/names.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_step rh_step;

/** The step's own duplicate of its communicator. Use it only for collective calls. */
RH_API MPI_Comm rh_step_comm(const rh_step *step);

/** This rank, and how many there are. A workload that learns of the other ranks only from these and
 *  from rh_step_swap() can be measured at any number of ranks by one process. */
RH_API int rh_step_rank(const rh_step *step);
RH_API int rh_step_ranks(const rh_step *step);

/** For setting up: sends each rank as many of the `items`, which lie end to end, as `sent_counts`
 *  says. Fills in `received_counts`, and returns what came, by sender, in host memory that lives as
 *  long as the step. Collective. After NULL, give up at once: a failure has stuck. */
RH_API void *rh_step_swap(rh_step *step, const void *items, int item_bytes, const int *sent_counts,
                          int *received_counts);

/** Where one process sets up many ranks in turn, returns memory that they all get, zeroed at first,
 *  for what they need read only once. `release`, if not NULL, is called on it after the last.
 *  Elsewhere returns NULL. */
RH_API void *rh_step_common(rh_step *step, size_t bytes, void (*release)(void *common));

/** "none", "emulated" or "cuda". */
RH_API const char *rh_step_device(const rh_step *step);

/** Whether NCCL can run this step's messages, on all its ranks. It can on the emulated device, and
 *  cannot without a device, without its library, or where ranks share a GPU. Collective. */
RH_API bool rh_step_has_nccl(rh_step *step);

/* ---- Memory ---- */

/** Returns zeroed memory that lives as long as the step, or NULL; a failure sticks. Host memory is
 *  pinned where there is a device. Without one, device memory is host memory. */
RH_API void *rh_step_allocate(rh_step *step, rh_memory memory, size_t bytes);

/** Copies between any two kinds of memory, now, for setting up and checking. A step that runs ahead
 *  is drained first. A failure sticks. */
RH_API void rh_step_transfer(rh_step *step, void *to, const void *from, size_t bytes);

/** Returns a copy in device memory, as from rh_step_allocate(). */
RH_API void *rh_step_upload(rh_step *step, const void *from, size_t bytes);

/** Names an array of the program's state: one that a step changes, or that changes between steps
 *  and that a step reads. The library saves it before extra steps, restores it after them, and
 *  compares it to check an order; it keeps five copies on the host meanwhile. Name both of two
 *  arrays that swap, and no scratch buffer. A rank without data names a count of 0.
 *
 *  Floating-point numbers are varied a little in those steps, and may differ by rounding. Other
 *  types, such as MPI_BYTE, are not varied and must be equal. Can be called after the commit too.
 *  A failure sticks. */
RH_API void rh_step_state(rh_step *step, void *buffer, size_t count, MPI_Datatype type,
                          rh_memory memory);

/* ---- Work ---- */

/** Does part `piece` of `pieces` equal parts of the work, on the host. Returns 0 on success. */
typedef int (*rh_cpu_body)(void *data, int piece, int pieces);

/** Puts work on `stream`, a cudaStream_t, and returns without waiting: 0 on success.
 *
 *  The emulated device calls it when the stream gets there, with a null stream and with device
 *  memory readable, and it then does the work itself. */
typedef int (*rh_gpu_body)(void *data, void *stream);

RH_API void rh_step_cpu(rh_step *step, const char *name, rh_cpu_body body, void *data);
RH_API void rh_step_gpu(rh_step *step, const char *name, rh_gpu_body body, void *data);

/** Runs a kernel (see kernel.h) for each index below `count`, with a copy of `*arguments`. It is a
 *  gpu op, or without a device a cpu op. */
RH_API void rh_step_kernel(rh_step *step, const char *name, const rh_kernel *kernel, size_t count,
                           const void *arguments);

/** An asynchronous copy between device memory and pinned host memory, to the memory `where`.
 *  Without a device it is a cpu op. */
RH_API void rh_step_copy(rh_step *step, const char *name, rh_memory where, void *to,
                         const void *from, size_t bytes);

/* ---- Messages ---- */

/** Post all the messages that rh_step_message() then adds. Each needs an rh_step_wait().
 *
 *  A send and a receive meet on a channel: a rank's k-th message to a peer is that peer's k-th from
 *  it, and has the same size. All sends on one channel have the same messages. Where MPI is not
 *  GPU-aware, messages in device memory are staged, and must be contiguous. */
RH_API void rh_step_send(rh_step *step, const char *name, const char *channel, rh_memory memory);
RH_API void rh_step_recv(rh_step *step, const char *name, const char *channel, rh_memory memory);

/** Adds a message to the latest send or receive. A peer of MPI_PROC_NULL adds none. */
RH_API void rh_step_message(rh_step *step, const void *buffer, int count, MPI_Datatype type,
                            int peer);

/** A sparse all-to-all (see sparse.h) of the blocks that the two functions below then add, on a
 *  channel as for a send and a receive. A schedule picks its algorithm. It blocks, unless a wait is
 *  for it. */
RH_API void rh_step_exchange(rh_step *step, const char *name, const char *channel,
                             rh_memory memory);
RH_API void rh_step_outgoing(rh_step *step, const void *buffer, int count, MPI_Datatype type,
                             int peer);
RH_API void rh_step_incoming(rh_step *step, const void *buffer, int count, MPI_Datatype type,
                             int peer);

/** The arguments of a collective call, with MPI's meanings. Those it does not take are ignored. */
typedef struct {
    rh_call call;
    const void *input; /**< Not used by a broadcast. */
    void *output;      /**< A broadcast's one buffer. */
    int count;
    MPI_Datatype type;
    MPI_Op op;
    int root;
    rh_memory memory;
    /** For the vector forms of gather, scatter, allgather and alltoall, a count for each rank; NULL
     *  otherwise. Each rank gives them, and the blocks lie end to end. */
    const int *input_counts, *output_counts;
    /** Left zero, the step's own. Otherwise an intracommunicator among the step's ranks, which may
     * differ from rank to rank and must last until the commit, or MPI_COMM_NULL on a rank that
     * takes no part. */
    MPI_Comm comm;
    /** Makes the op a choice between this call and its emulations by other calls. It then blocks,
     *  and a sum of floating-point numbers may be formed in another order. */
    bool emulate;
} rh_collective;

/** A collective call. It blocks, unless a wait is for it. */
RH_API void rh_step_collective(rh_step *step, const char *name, const rh_collective *collective);

/** Blocks the host until the messages of the op `posted` are done. */
RH_API void rh_step_wait(rh_step *step, const char *name, const char *posted);

/** Has NCCL carry the latest send, receive, exchange or collective, or all those in a group. Such
 * an op is in device memory, is issued on a stream like a kernel, and has no wait: what needs it
 * comes after it. It holds its stream until its messages are done, so ranks that send to each other
 *  need one exchange. Without a device, MPI carries it and the host waits. */
RH_API void rh_step_via_nccl(rh_step *step);

/* ---- Structure ---- */

/** The ops up to the matching rh_step_end() are its members. */
RH_API void rh_step_group(rh_step *step, const char *name);

/** The ops and groups up to the matching rh_step_end() are alternatives. A schedule picks one for
 *  all ranks, so each rank that has the choice names all of them, if need be as an empty group. */
RH_API void rh_step_choice(rh_step *step, const char *name);
RH_API void rh_step_end(rh_step *step);

/** The latest op, or the group or choice just begun or ended, needs `name` to have finished. That
 *  is an op of this rank. */
RH_API void rh_step_after(rh_step *step, const char *name);

/** The same op reads or writes the data that the ranks call `name`. It then comes after each op
 * described before it that writes those data or, if it writes them, reads them. Messages use their
 * data until their wait. Parts of an array that ops use separately need separate names. */
RH_API void rh_step_reads(rh_step *step, const char *name);
RH_API void rh_step_writes(rh_step *step, const char *name);

/** The latest op, if it is a cpu op, may be cut into up to so many pieces, to poll MPI between. */
RH_API void rh_step_pieces(rh_step *step, int pieces);

/* ---- Rewrites ---- */

/** A schedule may cut the data of the group just begun or ended into up to so many chunks. This is
 *  your promise that chunk i of a member needs only chunk i of the members that it comes after.
 *
 *  Of n things, chunk i of c has those from n * i / c up to n * (i + 1) / c. The things are the
 * items of each message and of each block of a collective, so choose their datatypes to suit. A cpu
 * op learns its chunk as its piece, and must cut its work by the same rule. */
RH_API void rh_step_chunks(rh_step *step, int chunks);

/** As rh_gpu_body, for chunk `chunk` of `chunks`. The whole is chunk 0 of 1. */
typedef int (*rh_gpu_chunk_body)(void *data, void *stream, int chunk, int chunks);

/** As rh_step_gpu(), for a member of a group with chunks. */
RH_API void rh_step_gpu_chunked(rh_step *step, const char *name, rh_gpu_chunk_body body,
                                void *data);

/** The things of the latest op, a kernel or a copy, are runs of so many indexes or bytes, such as
 *  rows. A kernel's are otherwise single indexes. A copy in a group with chunks needs this. */
RH_API void rh_step_grain(rh_step *step, size_t grain);

/** The latest op, a collective, may travel as one with others that have this label, and its call,
 *  datatype, operator and communicator. Buffers that lie end to end in the order of the description
 *  are used in place; others are copied together. A sum may then be formed in another order. */
RH_API void rh_step_fuse(rh_step *step, const char *label);

/* ---- Streams and CUDA Graphs ---- */

/* These two hold for the latest op, or for the members of the group or choice just begun or ended.
 * They do nothing to an op that uses no stream. */

/** In the baseline it goes on stream `stream`, from 0 to 31, and not on stream 0. A stream has one
 *  priority. */
RH_API void rh_step_on_stream(rh_step *step, int stream, bool high_priority);

/** It may be captured in a CUDA Graph. This is your promise that its body issues the same work,
 *  with the same arguments and addresses, in every step, and only on its stream: later steps
 *  replay the capture, and do not call the body. Kernels of rh_step_kernel(), copies and NCCL's ops
 * keep it. */
RH_API void rh_step_capturable(rh_step *step);

/** The baseline issues each run of capturable ops as one CUDA Graph. */
RH_API void rh_step_baseline_cuda_graph(rh_step *step);

/* ---- Running ahead ---- */

/** A step ends when its work is issued, and the host goes on while the streams work. Call
 *  rh_step_drain() before you touch what they use.
 *
 *  An op then follows its own run in the step before, and those ops of that step that write what
 *  it uses or use what it writes. An op that names no data is taken to use all. */
RH_API void rh_step_run_ahead(rh_step *step);

/** Between steps, the program may swap the memory that these two names of data stand for, as a
 *  Jacobi solver does. Otherwise a name is taken to mean the same memory in every step. */
RH_API void rh_step_swaps(rh_step *step, const char *name, const char *other);

/** The latest op, group or choice needs the op `name` of the step before to have finished. If it
 *  names no data, it needs only what this names; its own name says that it needs nothing else.
 *
 *  On a receive of a step that does not run ahead, this is your promise that nothing else uses its
 *  buffers until the next step, not even your program, and that they are no part of the state. A
 *  schedule may then post it a step ahead. */
RH_API void rh_step_after_previous(rh_step *step, const char *name);

#ifdef __cplusplus
}
#endif
#endif
