/* The layout of a trace file, which the tracer writes and the report reads.
 *
 * A file is a series of blocks, in the byte order of its writer. A rank's block is followed by
 * those of its lanes, in any order. A lane's blocks hold its records, up to the first zero in each.
 */
#ifndef RH_TRACE_FORMAT_H
#define RH_TRACE_FORMAT_H

#include "base/clock_drift.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RH_TRACE_SUFFIX ".trace"

/** The files of a command's first MPI job lie in its folder. Each later job has a folder in that,
 *  whose name is this and its number, from 2 on. */
#define RH_JOB_PREFIX "job-"

/** A rank that could communicate in a session before its trace began has a call of this name. */
#define RH_EARLIER_CALLS "(MPI calls before the trace)"

/** The last character is the format's version. */
#define RH_TRACE_MAGIC \
    { 'R', 'H', 'T', 'R', 'A', 'C', 'E', '2' }

typedef enum {
    RH_ACTIVITY_WORK,       /* the program's own code, its regions and its kernels */
    RH_ACTIVITY_MESSAGES,   /* MPI calls that send, receive or complete */
    RH_ACTIVITY_COLLECTIVE, /* collective MPI calls */
    RH_ACTIVITY_OTHER_MPI,
    RH_ACTIVITY_TRANSFER, /* data on a link, or a copy on a stream */
    RH_ACTIVITY_IDLE,     /* a host that waits for its device */
    RH_ACTIVITY_COUNT
} rh_activity;

typedef enum { RH_TRACK_THREAD, RH_TRACK_STREAM, RH_TRACK_LINK, RH_TRACK_COUNT } rh_track;

enum { RH_BLOCK_RANK = 1, RH_BLOCK_LANE };

typedef struct {
    char magic[8];
    uint32_t kind;
    uint32_t bytes; /* to the next block */
} rh_block_head;

typedef enum { RH_RANK_RUNNING, RH_RANK_ENDED, RH_RANK_OUT_OF_ROOM } rh_rank_state;

typedef struct {
    rh_block_head head;
    int32_t rank, rank_count; /* -1 and 0 in a process that has not started MPI */
    uint32_t state;
    char origin[12], host[64];
    rh_clock_reading clock[2]; /* against rank 0's, at the start and the end; zeros if not taken */
} rh_rank_block;

/** Is added to the number of a stream that has high priority. */
enum { RH_LANE_HIGH_PRIORITY = 1 << 30 };

typedef struct {
    rh_block_head head;
    uint32_t track, number;
} rh_lane_block;

/** The records of operations stand between the beginning and the end of their call. */
typedef enum {
    RH_RECORD_NAME = 1, /* gives slot `value` to the rh_name_record that follows */
    RH_RECORD_BEGIN,    /* `value` is a name's slot, `wide` the time in nanoseconds */
    RH_RECORD_END,      /* `value` counts the calls, `wide` is the time */
    RH_RECORD_START,    /* of the persistent request `wide` */
    RH_RECORD_FREE,     /* of request `wide` */
    /* An rh_envelope follows each of the next five. `value` is an rh_mode, `wide` the request. */
    RH_RECORD_SEND,
    RH_RECORD_RECEIVE,
    RH_RECORD_COLLECTIVE,
    RH_RECORD_DONE, /* the peer and tag are those of the status */
    /* Version 2 adds the rest. */
    RH_RECORD_EDGE,    /* a block that the collective after it sends to one peer */
    RH_RECORD_SITE,    /* the name in slot `value` is called from the address `wide` */
    RH_RECORD_NO_CORE, /* of the time until the next beginning or end, `wide` ns had no core;
                          `value` is 1 if the node had a core for each rank */
    RH_RECORD_SOURCE,  /* `wide` bytes of an rh_source_record follow */
    RH_RECORD_GRID     /* `wide` bytes of an rh_grid_record follow */
} rh_record_type;

typedef enum { RH_MODE_BLOCKING, RH_MODE_IMMEDIATE, RH_MODE_PERSISTENT } rh_mode;

typedef struct {
    uint32_t type, value;
    int64_t wide;
} rh_record;

enum { RH_NAME_SLOTS = 4096, RH_MAX_LANES_A_RANK = 1024 };

typedef struct {
    uint32_t activity;
    char text[1020]; /* the record's `wide` says how many bytes of the whole are stored */
} rh_name_record;

/** Returns how many bytes are to be stored. A name that is too long is cut. */
static inline size_t rh_name_record_fill(rh_name_record *record, const char *name,
                                         rh_activity activity) {
    *record = (rh_name_record){.activity = activity};
    size_t length = strnlen(name, sizeof record->text - 1);
    memcpy(record->text, name, length);
    return (offsetof(rh_name_record, text) + length + 8) / 8 * 8;
}

typedef struct {
    uint64_t context; /* the same on all ranks of a communicator */
    uint64_t bytes;
    int32_t self, peer; /* in the communicator; the peer is negative if there is none */
    int32_t tag;
    int32_t packing_mb_per_s; /* 0 for a datatype without gaps; negative if it was not timed */
} rh_envelope;
/* In that of a collective, `bytes` is a block as a graph counts it, and `peer` the root. */

/** What lies at an address. These come at the end of a rank, so a crash loses them. */
typedef struct {
    uint64_t address;
    uint32_t line;   /* 0 without debugging information; the file is then an object and an offset */
    char text[1012]; /* the function and then the file, each with its NUL */
} rh_source_record;

enum { RH_MOST_RECORDED_AXES = 6 };

/** A Cartesian communicator of all ranks. */
typedef struct {
    int32_t sizes[RH_MOST_RECORDED_AXES]; /* 0 after the last axis */
    int32_t wraps[RH_MOST_RECORDED_AXES];
} rh_grid_record;

#endif
