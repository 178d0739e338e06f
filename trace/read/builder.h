/* Puts a trace together from what the readers find.
 *
 * A format is an rh_trace_format in a file of this folder, and a row in load.c. Its reader gives
 * the builder one rank after another: lanes, the beginning and the end of each span, and the rank's
 * own side of each message and collective. The rest is the same for all formats.
 * rh_builder_finish() orders the ranks and lanes, matches the sides, aligns the clocks, and notes
 * what the trace lacks. */
#ifndef RH_TRACE_READ_BUILDER_H
#define RH_TRACE_READ_BUILDER_H

#include "base/map.h"
#include "trace/trace.h"

#include <stdio.h>

enum { RH_MAX_TRACE_RANKS = 1 << 20, RH_MAX_SPANS = 100 * 1000 * 1000 };

/** One rank's side of a message or collective. */
typedef struct {
    uint64_t key; /* the same on the other side, which is found by order */
    double bytes;
    rh_calls calls;
    rh_record_type type; /* RH_RECORD_SEND, _RECEIVE or _COLLECTIVE; 0 if it came to nothing */
    int next;            /* for a list that a reader keeps */
    int detail; /* of a message, its packing; of a collective, one more than its place in `blocks`
                 */
} rh_side;

uint64_t rh_message_key(uint64_t context, int from, int to, int tag);

typedef struct {
    rh_trace_rank rank; /* its number is RH_ABSENT if unknown */
    const char *path;
    bool is_out_of_room;
    int last_region; /* that was open at the end, or RH_ABSENT */
} rh_pending_rank;

typedef struct {
    rh_lane lane;
    int number, mpi_calls;
    int open; /* the innermost span that has not ended */
    double now_us;
} rh_pending_lane;

/** Starts as {.error}. The first failure is reported there and sticks: the functions then do
 * nothing, and those that return an index return RH_ABSENT. */
typedef struct {
    rh_error *error;
    bool failed;
    rh_trace *trace;
    rh_arena scratch;             /* lasts until the trace is finished */
    rh_pending_rank *ranks;       /* as many as the trace counts, */
    rh_pending_lane *lanes;       /* in the order of reading */
    rh_text spans, sides, blocks; /* large arrays that grow in place */
    rh_index_map region_of_name, site_of_name;
    int world_size;  /* as the files state it, or 0 */
    double epoch_us; /* of the first profile, from which those of all count */
    int profile_count;
    bool has_own_clocks;      /* each rank counts from a moment of its own */
    bool is_selective;        /* the user chose which calls to record, and whether their messages */
    bool names_communicators; /* of collective calls, where it is selective */
    const char *advice;       /* where it is selective: how to record all that the waits need */
} rh_builder;

typedef struct {
    const char *name;      /* as in "a trace of Caliper's" */
    const char *suffix;    /* of its files' names, in any case */
    const char *beginning; /* of its files, which counts before the name; or NULL */
    bool unpacks;          /* whether its files may be gzipped */

    /** If not NULL, a file is of this format only if its first bytes say so to this function. */
    bool (*recognises)(const char *head, size_t length);

    /** Adds the ranks of one file and sets the trace's `origin`, or returns false with the
     *  builder's error set, without the file's name. */
    bool (*read)(rh_builder *builder, FILE *file, const char *path);
} rh_trace_format;

extern const rh_trace_format rh_native_format, rh_caliper_format, rh_nsight_format,
    rh_nsight_report_format, rh_kineto_format;

#define RH_ITEMS(type, array) ((type *)(void *)(array).bytes)
#define RH_LENGTH(type, array) ((int)((array).length / sizeof(type)))

bool rh_builder_begin(rh_builder *builder);

/** Adds an item to an array that grows, and returns its index. */
int rh_builder_append(rh_builder *builder, rh_text *array, const void *item, size_t size);

int rh_builder_region(rh_builder *builder, const char *name, rh_activity activity);

int rh_builder_site(rh_builder *builder, rh_trace_site site);

/** Gives the side of a collective its block. */
void rh_builder_block(rh_builder *builder, rh_side *side, rh_trace_block block);

/** Begins a rank. The result is valid until the next, and NULL after a failure. */
rh_pending_rank *rh_builder_rank(rh_builder *builder, const char *path);

/** Takes what a file says of its rank and of the number of ranks; below 1 if it says nothing of
 *  that. Refuses what is past the limit, or differs from an earlier file. */
bool rh_builder_note_rank(rh_builder *builder, long rank, long world_size);

/** Finds or adds a lane of the latest rank. */
int rh_builder_lane(rh_builder *builder, rh_track track, int number);

/** Begins and ends spans. A time that goes back is taken as the lane's latest. An end
 *  without a beginning only shows that the rank ran at that time. */
int rh_builder_open(rh_builder *builder, int lane, int region, double time_us);
void rh_builder_close(rh_builder *builder, int lane, double time_us, int calls);

/** Ends the latest rank, and those of its spans that are still open. */
void rh_builder_end_rank(rh_builder *builder);

void rh_builder_warn(rh_builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Frees the builder, whose trace it returns unless it has failed. */
rh_trace *rh_builder_finish(rh_builder *builder);

/** RH_ACTIVITY_WORK for a name that is no MPI function's. */
rh_activity rh_activity_of_name(const char *name);

/* The steps of rh_builder_finish(), in their order. Each returns false on failure. */

/** Numbers the ranks, and puts ranks, lanes and spans in order into the trace. */
bool rh_arrange(rh_builder *builder);

/** Finds the two sides of each message and the members of each collective. */
bool rh_match(rh_builder *builder);

/** Names the work between calls that have sites. */
bool rh_name_work(rh_builder *builder);

/** Brings ranks that have clocks of their own onto one, by the collectives that they end together.
 */
bool rh_align(rh_builder *builder);

#endif
