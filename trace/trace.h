/* A run in memory: what each rank did when, and what passed between the ranks.
 *
 * A trace comes from files: the tracer's, laid out as format.h says, those that steps.c writes in
 * the same layout for a simulated or measured step, or another tool's. read/ turns any of them into
 * an rh_trace: ranks with lanes of nested spans, on one clock, and the messages and collectives
 * that join them. What the files do not hold is kept as a gap, and never taken for zero. analysis/
 * finds what the trace shows, and report/ draws it. */
#ifndef RH_TRACE_TRACE_H
#define RH_TRACE_TRACE_H

#include "base/memory.h"
#include "base/os/file.h"
#include "trace/format.h"

/** In place of an index. */
enum { RH_ABSENT = -1 };

/** "work", "messages", "collective", "other_mpi", "transfer" or "idle". */
const char *rh_activity_name(rh_activity activity);

static inline bool rh_is_communication(rh_activity activity) {
    return activity == RH_ACTIVITY_MESSAGES || activity == RH_ACTIVITY_COLLECTIVE;
}

/** A function, kernel or annotation. The name is the user's text, and may hold anything. */
typedef struct {
    const char *name;
    rh_activity activity;
} rh_trace_region;

/** Where a program made a call. */
typedef struct {
    const char *function; /* "" if unknown */
    const char *file;     /* or, where `line` is 0, an object file and an offset in it */
    int line;
} rh_trace_site;

/** Work outside all regions, which is named by the call sites round it. */
typedef struct {
    int region;            /* which has no spans */
    double count, time_us; /* summed over the ranks */
} rh_trace_work;

/** The region in which a rank that was at work had no core. */
#define RH_NO_CORE "(waiting for a core)"

/** Region 0 has no spans: it stands for the time outside all of them. */
enum { RH_OUTSIDE = 0 };

/** How deep spans can nest. */
enum { RH_MAX_DEPTH = 1000 };

/** One visit to a region. It lies within its parent, and overlaps no sibling. */
typedef struct {
    double start_us, end_us;
    int region, lane;
    int parent; /* a span, or RH_ABSENT */
    int depth;  /* 0 without a parent */
    int calls;  /* more than 1 for polls in a row */
    int site;   /* or RH_ABSENT */
} rh_span;

/** A row of a timeline. Its spans are in order of their start, parents first. */
typedef struct {
    const char *name;
    rh_track track;
    int rank;
    int first_span, span_count;
} rh_lane;

/** Everything here names a rank by its index. Users know it by `number`, which differs when the
 *  files of some ranks are missing. */
typedef struct {
    int number;
    const char *host;           /* "" if unknown */
    int first_lane, lane_count; /* at least one; the first is the thread that calls MPI most */
    double start_us, end_us;
    bool is_cut_off; /* its record ends before the rank did */
} rh_trace_rank;

/** The spans of the calls that began and completed an operation; the same if it blocks. */
typedef struct {
    int posted, done;
} rh_calls;

/** A message of which both ends were seen. */
typedef struct {
    double sent_us, received_us, bytes;
    int from, to;
    rh_calls send, receive;
    int packing_mb_per_s, unpacking_mb_per_s; /* as in an rh_envelope */
} rh_trace_message;

/** One collective operation, with the calls of each rank that was seen to take part. */
typedef struct {
    int first_member, member_count; /* in `members` */
} rh_trace_collective;

/** What one member gave to a collective. */
typedef struct {
    double bytes; /* of a block, as a graph counts it */
    int place;    /* its rank in the communicator */
    bool is_root;
    int first_edge, edge_count; /* in `edges`, if it sent to some members only */
    int region; /* of a persistent one, the call that made it; otherwise RH_OUTSIDE */
} rh_trace_block;

typedef struct {
    double bytes;
    int place; /* of the member that it went to */
} rh_trace_edge;

typedef enum {
    RH_DEVICE_KERNEL, /* or a memset, or a copy within the device */
    RH_DEVICE_TO_HOST,
    RH_DEVICE_TO_DEVICE,
    RH_DEVICE_NCCL
} rh_device_op_kind;

/** Something that ran on a stream. */
typedef struct {
    double issued_us, bytes; /* the first counts from its own start */
    float share;             /* of the device's thread slots; 0 if unknown */
    rh_device_op_kind kind;
    int span, launch; /* on its stream, and on the host; the second may be RH_ABSENT */
    bool is_in_graph, has_priority;
    int call, team_size; /* of NCCL: an rh_call, or RH_ABSENT; 0 if unknown */
    uint64_t team;
} rh_device_op;

/** That a host's call, or another op, waited for an op on a stream. */
typedef struct {
    int span;   /* of what waited */
    int needed; /* in `device_ops`; RH_ABSENT if a call waited for room in the queue of launches */
} rh_device_wait;

/** What a trace can lack. A figure that depends on it is unknown, which is not the same as 0. */
typedef enum {
    RH_GAP_MPI_CALLS, /* work cannot be told from waiting; the next two are then lacking too */
    RH_GAP_MESSAGES,
    RH_GAP_COLLECTIVES, /* which calls belong together */
    RH_GAP_ONE_SIDED,   /* what such calls moved */
    RH_GAP_EVENTS,      /* some ranks, the ends of some files, or one end of some messages */
    RH_GAP_START,       /* the calls in a session before the trace began */
    RH_GAP_OTHER_JOBS,  /* what passed between this job and another */
    RH_GAP_COUNT
} rh_gap;

/** "mpi_calls", "messages", "collectives", "one_sided", "events", "start" or "other_jobs". */
const char *rh_gap_name(rh_gap gap);

/** Times count from the start of the earliest rank, on one clock. */
typedef struct {
    rh_arena arena;
    const char *origin; /* "MPI", "Caliper", "simulated", "measured" */
    double end_us;
    int rank_count, lane_count, region_count, span_count;
    int message_count, collective_count, member_count, warning_count;
    rh_trace_rank *ranks; /* by number */
    rh_lane *lanes;       /* by rank */
    rh_trace_region *regions;
    rh_span *spans;             /* by lane */
    rh_trace_message *messages; /* by receiver */
    rh_trace_collective *collectives;
    rh_calls *members;
    rh_trace_block *blocks; /* by member */
    int site_count, edge_count, device_op_count, device_wait_count;
    rh_trace_site *sites;
    rh_trace_work *work; /* the longest first */
    int work_count;
    rh_trace_edge *edges;
    rh_device_op *device_ops; /* each rank's together, in the order of issue */
    rh_device_wait *device_waits;
    rh_grid_record grid;   /* the program's last Cartesian communicator of all ranks, or zeros */
    int world_size;        /* of the run, with the ranks whose files are missing */
    bool knows_blocks;     /* whether the sizes of collectives were recorded */
    const char **warnings; /* what is missing or doubtful, in sentences */
    rh_folder_names later_jobs; /* in the folder that was read; they are no part of this trace */
    bool lacks[RH_GAP_COUNT];
} rh_trace;

static inline bool rh_is_whole(const rh_trace *trace) {
    return !memchr(trace->lacks, true, sizeof trace->lacks);
}

static inline bool rh_knows_work(const rh_trace *trace) { return !trace->lacks[RH_GAP_MPI_CALLS]; }

/** And with them the critical path, and what is hidden of the communication. */
static inline bool rh_knows_waits(const rh_trace *trace) {
    return !trace->lacks[RH_GAP_MESSAGES] && !trace->lacks[RH_GAP_COLLECTIVES];
}

/** Takes NULL too. */
void rh_trace_free(rh_trace *trace);

static inline int rh_span_rank(const rh_trace *trace, int span) {
    return trace->lanes[trace->spans[span].lane].rank;
}

static inline const rh_trace_region *rh_span_region(const rh_trace *trace, int span) {
    return &trace->regions[trace->spans[span].region];
}

/** A stretch of a lane's time, and the innermost region that it was spent in. */
typedef struct {
    double start_us, end_us;
    int region;
    int span; /* RH_ABSENT with RH_OUTSIDE */
} rh_stretch;

typedef struct {
    const rh_trace *trace;
    int open, next, last; /* spans */
    double now_us, end_us;
} rh_lane_walk;

/** Begins to go through a lane from one time to another. */
rh_lane_walk rh_walk_lane(const rh_trace *trace, int lane, double start_us, double end_us);

/** Gives the next stretch, or false at the end. The stretches leave no gap, and none is empty. */
bool rh_walk_next(rh_lane_walk *walk, rh_stretch *stretch);

/** The region of each step that PyTorch's profiler marks. */
#define RH_PROFILER_STEP "ProfilerStep"

/** Whether the path is a trace file, or a folder with some directly in it. */
bool rh_is_trace(const char *path);

/** The names of the folders in which the jobs after a command's first have left traces, in order.
 */
rh_folder_names rh_list_later_jobs(const char *folder, rh_arena *arena);

/** Reads files, and the trace files in folders, as one run. A file that is cut off gives what it
 *  holds, and a warning in the trace.
 *
 *  Returns a trace of at least one rank, for rh_trace_free(), or NULL with `error` set. */
rh_trace *rh_trace_load(const char *const *paths, int path_count, rh_error *error);

/** Writes Chrome's JSON, which Perfetto opens, whole or not at all: a process a rank, a thread a
 * lane, a flow a message. */
bool rh_trace_save_chrome(const rh_trace *trace, const char *path, rh_error *error);

#endif
