/* The tracer: records a program's MPI calls and Kokkos regions.
 *
 * Each wrapper logs its call's beginning, makes the call, notes what it sent, received or
 * completed, and logs the end. Each thread appends those records, laid out as in trace/format.h, to
 * a block of its own (log.c) in the process's file (file.c). Between MPI's start and end
 * (world.c), where the clocks are compared, the tracer sends no message: communicators get their
 * names by a hash (contexts.c), and sends are matched with receives when the trace is read. A call
 * site is only an address until the end, when sites.c looks its line up. */
#ifndef RH_INTERCEPT_RECORD_RECORD_H
#define RH_INTERCEPT_RECORD_RECORD_H

#include "base/clock_drift.h"
#include "intercept/intercept.h"
#include "trace/format.h"

#include <sys/types.h>

/* This process's trace file. Blocks of it are mapped, so what is recorded survives any crash.
 * Where the file system refuses that, they are kept in memory and copied to the file. */

enum { RH_BLOCK_BYTES = 256 << 10 };

/** Creates the file, unless that was done. Without one, nothing is recorded. */
void rh_trace_file_open(void);

/** Takes the lowest number, from 1 on, that no other job of the command has. One rank calls it. */
int rh_trace_file_begin_job(void);

/** Gives the file its rank's name, in the place of that job. */
void rh_trace_file_set_rank(int job, int rank, int rank_count);

/** `which` is 0 for the reading at the start, and 1 for that at the end. */
void rh_trace_file_set_clock(int which, rh_clock_reading reading);

/** Says that the process has come to its proper end. Recording may go on. */
void rh_trace_file_mark_ended(void);

/** Gives up `full`, which may be NULL, and maps a new block for the lane. NULL if there is no room.
 */
rh_lane_block *rh_trace_file_next_block(rh_lane_block *full, uint32_t lane);

/** Gives up a block, and what it has not used of the disk if it is the last. */
void rh_trace_file_trim(rh_lane_block *block, size_t used_bytes);

/* Blocks of the trace file that are kept in memory, for file systems that cannot map a file for
 * writing. A thread saves what is new in them, often at first and then once a second, so that a
 * crash or a kill loses no more than that. */

/** RH_BLOCK_BYTES of zeros that stand for those at this place in the file. NULL without memory. */
void *rh_copies_take(int descriptor, off_t offset);

/** Saves the start of a block for the last time, and frees it. */
void rh_copies_give_up(void *block, size_t used_bytes);

/** Saves what is new in all blocks now. Does nothing if there are none. */
void rh_copies_save(void);

/* The log of the calling thread. Only its first record, and one that fills a block, take a lock. */

/** Opens the file. What comes before is not recorded. */
void rh_log_start(void);

/** In a wrapper: where it was called. */
#define RH_CALLER __builtin_return_address(0)

/** `name` is a constant, and is known by its address. `caller` may be NULL. */
void rh_log_call(const char *name, rh_activity activity, const void *caller);

/** Begins a region of work, which is known by its text. */
void rh_log_region(const char *name);

/** Ends the innermost call or region. */
void rh_log_end(void);

/** As rh_log_call() and rh_log_end(), but polls that follow a fruitless one at once share its span.
 */
void rh_log_poll(const char *name, const void *caller);
void rh_log_poll_end(bool has_found);

/** `envelope` is NULL for the types that have none. */
void rh_log_operation(rh_record_type type, rh_mode mode, uint64_t request,
                      const rh_envelope *envelope);

/** Adds a record that is followed by so many bytes, a multiple of 8. */
void rh_log_sized(rh_record_type type, const void *rest, size_t bytes);

/** From now on, notes how long each stretch of work had to wait for a core: closely if the node has
 *  more ranks than cores. A rank that is alone waits for no other, so its calls are work too. */
void rh_log_watch_cores(bool is_crowded, bool is_alone);

/** Collective over a node's ranks. Whether they outnumber the cores that they may use. */
bool rh_ranks_outnumber_cores(MPI_Comm node);

/** Whether waiting for a core can be told from sleep. */
bool rh_scheduler_keeps_delays(void);

/** How long the calling thread has waited for a core so far. `*source` starts as 0. */
int64_t rh_time_without_core_ns(int *source);

/** Remembers a call site; and, at the end, describes each. */
void rh_site_keep(const void *address);
void rh_sites_describe(void (*take)(const rh_source_record *source, size_t bytes));

/** For an envelope: how fast MPI packs such items. With NULL for the buffer, nothing is timed. */
int32_t rh_packing_mb_per_s(const void *buffer, MPI_Count count, MPI_Datatype type);

/** A communicator's name, on which all its ranks agree without a message. */
typedef struct {
    uint64_t outgoing, incoming; /* they differ between the two groups of an intercommunicator */
    int rank;
} rh_context;

/** Once MPI has started. `job` is ordered as MPI_COMM_WORLD. */
void rh_contexts_start(MPI_Comm job);

/** Tells a new communicator apart from the earlier ones with the same ranks. Takes MPI_COMM_NULL.
 */
void rh_context_adopt(MPI_Comm comm);

/** `comm` must be valid or MPI_COMM_NULL: with that, MPICH 5 returns success once the program's
 * handler has seen the error. One that was not adopted is named after its ranks alone. */
rh_context rh_context_of(MPI_Comm comm);

/** A new name for each call with `context`, which ranks agree on if they call in the same order. */
uint64_t rh_context_derive(uint64_t context);

/** Defines a function that is recorded as `title`. `note` is evaluated before the call's end is
 *  recorded, if it succeeded. */
#define RH_WRAP_AS(function, title, activity, parameters, arguments, note) \
    RH_WRAPPER_OF(function, parameters) {                                  \
        rh_log_call(title, activity, RH_CALLER);                           \
        int result = P##function arguments;                                \
        if (result == MPI_SUCCESS) (note);                                 \
        rh_log_end();                                                      \
        return result;                                                     \
    }

/** The first defines MPI_name. The second defines that or, with the suffix _c, its large-count
 * form, which goes by the plain name, since ranks may mix the two. */
#define RH_WRAP(name, ...) RH_WRAP_AS(MPI_##name, "MPI_" #name, __VA_ARGS__)
#define RH_WRAP_COUNTED(suffix, name, ...) RH_WRAP_AS(MPI_##name##suffix, "MPI_" #name, __VA_ARGS__)

/** Defines MPI_name as a poll that has found something if `has_found`. */
#define RH_WRAP_POLL(name, parameters, arguments, has_found)   \
    RH_WRAPPER_OF(MPI_##name, parameters) {                    \
        rh_log_poll("MPI_" #name, RH_CALLER);                  \
        int result = PMPI_##name arguments;                    \
        rh_log_poll_end(result == MPI_SUCCESS && (has_found)); \
        return result;                                         \
    }

/** Notes a request of MPI_Isendrecv. */
void rh_exchange_keep(MPI_Request request, int source, int tag);

static inline int rh_peer(int rank) { return rank == MPI_PROC_NULL ? -1 : rank; }

#endif
