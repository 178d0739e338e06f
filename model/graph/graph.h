/* The dependence graph of one step.
 *
 * A graph is one array of ops, in which the members of a group, a choice or an exchange follow it,
 * and a list of channels, which hold the messages. What each kind of op is and does stands in one
 * table (op_kinds.c), which the functions at the end of this file ask. A file (file/) or a program
 * (runtime/describe/) adds ops that know each other only by name. Collectives that may be replaced
 * (emulations.c) and exchanges (exchange.c) get their alternatives as they are added. Resolving
 * (resolve.c) then looks the names up, plans the messages, adds the copies that stage device memory
 * and derives what each op needs (dependences.c). One graph holds all alternatives: a schedule
 * picks among them. It also holds the ops of all ranks, of which each runs its own (ranks.c).
 * Other structures of the same step are graphs of their own (model/rewrites/).
 * Messages go through MPI, from the host, or through NCCL, on a stream (nccl.c). */
#ifndef RH_MODEL_GRAPH_GRAPH_H
#define RH_MODEL_GRAPH_GRAPH_H

#include "base/json/json.h"
#include "base/json/writer.h"
#include "model/graph/op_kinds.h"
#include "model/graph/teams.h"
#include "model/plans/sparse/sparse.h"

#include <stdint.h>

enum { RH_NONE = -1 };

typedef struct {
    int *items;
    int count;
} rh_op_list;

#define RH_EACH(item, list)                                                                      \
    for (const int *(item) = (list).items; (list).count && (item) < (list).items + (list).count; \
         (item)++)

/** The library that carries an op's messages. */
typedef enum { RH_VIA_MPI, RH_VIA_NCCL } rh_via;

/** One of `count` equal parts, from 0. The whole is {0, 1}. */
typedef struct {
    int index, count;
} rh_fraction;

/** What an op of a rewritten graph is of the described one: see model/rewrites/. */
typedef struct {
    rh_op_list sources; /* one op, or the collectives of a bucket; none for a staging copy */
    rh_fraction chunk;
    int group; /* the one whose chunk it is, as a number that its ops share; or RH_NONE */
    rh_fraction bundle, piece; /* of the messages of a channel that is split */
} rh_derivation;

typedef struct {
    const char *name;
    rh_op_kind kind;
    int parent; /* the group or choice around it, or RH_NONE */
    int end;    /* its members are the ops after it and before `end` */
    /* These three start as its parent's. */
    const bool *on; /* by rank: whether it runs there; NULL for on all */
    int stream;     /* in the baseline; of MPI's messages, that of their staging copies */
    bool capturable;
    rh_via via;
    const char **after, **after_previous;
    int after_count, after_previous_count;
    bool after_where_present; /* whether those may name ops that some of its ranks lack */
    const char *subject;      /* the name of its channel, or of what a wait is for */
    rh_per_rank time_us, bytes;
    double
        noise; /* the standard deviation of its time, as a fraction; negative for the machine's */
    double share;
    double wave_us;             /* how long a block of a kernel runs; 0 if unknown */
    double bandwidth_share;     /* of the GPU's memory bandwidth, that a kernel uses alone */
    double host_us;             /* negative for the machine's launch cost */
    double packing_bytes_per_s; /* of a send or receive whose datatypes have gaps; otherwise 0 */
    int pieces;
    rh_memory memory; /* of messages; for a copy, where it goes */
    rh_call call;
    int root;
    rh_per_rank team;                       /* see rh_form_teams() */
    const struct rh_emulation_stage *stage; /* of an emulation that it was added for, or NULL */
    int chunks;                             /* of a group: the most into which it may be cut */
    double chunk_us;                        /* what each chunk costs a member beyond its part */
    const char *fuse; /* the label of the collectives that it may travel with, or NULL */
    rh_derivation derived;

    /* Set by rh_graph_resolve(). */
    const rh_channel *channel; /* its messages; for a collective, those of its algorithm */
    int target;                /* what a wait or a post ahead is for, or a staging copy serves */
    int to_host, to_device;    /* its staging copies, or RH_NONE */
    bool has_wait;
    bool is_posted_ahead;
    bool has_uncapturable_end;        /* NCCL captures both ends of a message, or neither */
    const rh_channel *edges;          /* of an exchange: the channel that it names */
    const rh_plan *plan;              /* of each of its algorithms */
    const rh_membership *memberships; /* of a collective, by rank */
    int twin;                         /* the first op with the same call, teams and bytes */
    const rh_channel *first_plan;     /* its messages while no machine is known */
    rh_op_list needs, needed_by;      /* ops that are no group or choice, from all alternatives */
    rh_op_list needs_previous;        /* likewise, in the step before; only those on streams */
    const uint64_t *nccl_teams;       /* see rh_op_nccl_team() */

    /* Of a collective; set by rh_problem_bind(). */
    const rh_collective_choice *choices; /* one for each kind of its teams */
    int choice_count;
    rh_round_cost round_cost;
    double call_us;         /* before its first message: of the host or, with NCCL, of the stream */
    double message_stretch; /* the part by which its messages take longer than the links say */
    double cost_spread;     /* the standard deviation of the time that these give, as a fraction */
    double call_factor;     /* by which they were scaled since, for a trial */
} rh_op;

/** The workload that a graph was measured from. */
typedef struct {
    const char *name; /* NULL for a graph without bodies */
    const char *device;
    const char **keys, **values;
    int setting_count;
} rh_origin;

/** What real runs found: see findings.h. */
typedef struct {
    uint64_t checked;    /* its fingerprint, if no dependence was found missing; otherwise 0 */
    uint64_t outdated;   /* the fingerprint that it was checked under before an edit, or 0 */
    const char *fault;   /* why a legal schedule gave a wrong result, or NULL */
    const char *warning; /* why its times may be off, or NULL */
} rh_findings;

/** A list of rewrites: see model/rewrites/rewrites.h. */
typedef struct {
    struct rh_rewrite *items;
    int count;
} rh_structure;

typedef struct rh_graph rh_graph;

/** The rewritten graphs that a described one keeps for its schedules. */
typedef struct {
    rh_graph *newest;
    /** Binds a new one as the described graph was last bound. NULL until that is. */
    bool (*bind)(rh_graph *graph, const void *binding, rh_error *error);
    const void *binding;
} rh_rewritten_graphs;

struct rh_graph {
    rh_arena arena;     /* holds the graph and all that it points to */
    const char *source; /* where it came from, for messages */
    const char *name;
    int ranks;
    bool is_folded;        /* or reduced: see simulate/folding/fold.h */
    bool runs_ahead;       /* "drain": false */
    bool is_mpi_gpu_aware; /* see rh_graph_bind_mpi() */
    struct {
        uint32_t high_priority_streams; /* an rh_stream_set */
        bool cuda_graph;
    } baseline;
    int restricted_count; /* of the ops that were given their own ranks */
    int channel_count;
    rh_origin origin;
    rh_findings findings;
    const int *node; /* as in rh_pattern: what exchanges are planned for */
    rh_channel *channels;
    rh_op *ops; /* those declared, in file order with members after their group; then the copies
                   that stage device memory where MPI is not GPU-aware */
    int op_count;
    rh_rewritten_graphs *rewritten;

    /* Of a rewritten graph. One that was handed to a worker has only the first. */
    bool is_rewritten;
    int number; /* from 1, if the described graph keeps it; otherwise 0 */
    const rh_graph *described;
    rh_structure structure;
    rh_graph *older; /* of those that are kept */

    /* Set by rh_graph_resolve(). */
    int declared_count;
    bool has_nccl;
    const rh_op **by_name;
    const int *op_set_of; /* by rank: its op set, which it shares with the ranks that run its ops */
    rh_op_list op_sets;   /* the first rank of each */
    rh_op_list in_file_order;       /* what can be scheduled, staging copies beside their ops */
    rh_op_list in_dependence_order; /* the same, each after all that it needs */
};

/** The graph itself, or the one that it was rewritten from. */
static inline const rh_graph *rh_as_described(const rh_graph *graph) {
    return graph->described ? graph->described : graph;
}

/** Reads and resolves a graph. The caller frees it with rh_graph_free(). NULL on failure. */
rh_graph *rh_graph_read(const char *path, rh_error *error);
rh_graph *rh_graph_from_json(const rh_json *json, const cJSON *object);

/** As rh_graph_read(), but `change` gets the graph before it is resolved. */
typedef bool rh_graph_change(rh_graph *graph, void *context, rh_error *error);
rh_graph *rh_graph_read_changed(const char *path, rh_graph_change *change, void *context,
                                rh_error *error);

/** As rh_graph_from_json(), for a worker, which may be handed a rewritten graph. */
rh_graph *rh_graph_take_over(const rh_json *json, const cJSON *object, bool is_rewritten);

void rh_graph_write(const rh_graph *graph, rh_writer *writer, const char *key);
bool rh_graph_save(const rh_graph *graph, const char *path, rh_error *error);
void rh_graph_free(rh_graph *graph);

/** Read and write the "workload" key of a graph file. */
bool rh_origin_from_json(const rh_json *json, const cJSON *object, rh_origin *origin,
                         rh_arena *arena);
void rh_origin_write(const rh_origin *origin, rh_writer *writer, const char *key);

/** Gives a parameter a value, in place of any earlier one. Keeps the strings, not copies. */
bool rh_origin_set(rh_origin *origin, const char *key, const char *value, rh_arena *arena);

/** An op as it is added: the values of the keys that a file leaves out. */
extern const rh_op rh_default_op;

/* To build a graph: create it, add channels and ops, and resolve it. The functions that add return
 * a pointer that is good until the next addition, or NULL with `error` set. */
rh_graph *rh_graph_create(const char *source, rh_error *error);
rh_channel *rh_graph_add_channel(rh_graph *graph, const char *name, rh_error *error);
rh_op *rh_graph_add_op(rh_graph *graph, const char *name, rh_op_kind kind, int parent,
                       rh_error *error);
bool rh_graph_add_after(rh_graph *graph, int op, const char *name, rh_error *error);
bool rh_graph_add_after_previous(rh_graph *graph, int op, const char *name, rh_error *error);

/** Has an op without members so far run only where `on`, which is by rank and is copied, says. */
bool rh_graph_set_ranks(rh_graph *graph, int index, const bool *on, rh_error *error);

/** As rh_graph_add_op(), for an op that is to be named PARENT/NAME. */
rh_op *rh_graph_add_member(rh_graph *graph, int parent, const char *name, rh_op_kind kind,
                           rh_error *error);

/** Gives the op that was added last, an exchange, its algorithms. One via NCCL or with ranks of its
 *  own gets only the first, since the others relay or repack its blocks. */
bool rh_graph_add_algorithms(rh_graph *graph, rh_error *error);

/** Resolves names and derives the rest. A resolved graph has no cycle and no unknown name. */
bool rh_graph_resolve(rh_graph *graph, rh_error *error);

/** The op that `op` names under `key`. RH_NONE, with `error` set, if it cannot name it. */
int rh_graph_find_named(const rh_graph *graph, int op, const char *key, const char *name,
                        rh_error *error);

/** The part of resolving that sets `needs`, `needed_by` and the two orders. Refuses a cycle. */
bool rh_graph_derive_dependences(rh_graph *graph, rh_error *error);

/* The parts of resolving that are in ranks.c and nccl.c. */
bool rh_graph_settle_wait_ranks(rh_graph *graph, int index, rh_error *error);
bool rh_graph_check_message_ranks(const rh_graph *graph, int index, rh_error *error);
bool rh_graph_restrict_team(rh_graph *graph, int index, rh_error *error);
bool rh_graph_check_via(const rh_graph *graph, int index, rh_error *error);
void rh_graph_match_captures(rh_graph *graph);
bool rh_graph_identify_teams(rh_graph *graph, int index, rh_error *error);

/** Sets `op_set_of` and `op_sets` from the ops' `on`. Returns false if memory runs out. */
bool rh_graph_find_op_sets(rh_graph *graph, rh_arena *arena);

/** A rank that runs `op`, but nothing of `named` under some choice. RH_NONE if there is none. */
int rh_graph_rank_without(const rh_graph *graph, int op, int named);

/** The part of the ranks that run the op. */
double rh_part_of_ranks(const rh_graph *graph, const rh_op *op);

bool rh_ops_have_same_ranks(const rh_graph *graph, const rh_op *a, const rh_op *b);
bool rh_ops_share_a_rank(const rh_graph *graph, const rh_op *a, const rh_op *b);

/** Plans an alternative of an exchange whose channel is resolved. */
bool rh_graph_plan_exchange(rh_graph *graph, int op, rh_error *error);

/** Plans a resolved graph's exchanges for ranks that fill nodes of that size in order. */
bool rh_graph_place(rh_graph *graph, int ranks_per_node, rh_error *error);

/** The number of messages that rh_graph_plan_collective() would give it. Check the graph's arena
 *  afterwards. */
long rh_graph_count_collective(rh_graph *graph, int index, const int *algorithms,
                               int ranks_per_node);

/** Gives a collective op of a resolved graph the messages of other algorithms. `algorithms` has
 *  each team's at its first rank, or is NULL for rh_team_first_algorithm(). */
bool rh_graph_plan_collective(rh_graph *graph, int index, const int *algorithms, int ranks_per_node,
                              rh_error *error);

/** Says whether the MPI that is to run the graph reads device memory, before any schedule is made.
 *  rh_problem_bind() takes that from a machine; the runtime asks its MPI. */
static inline void rh_graph_bind_mpi(rh_graph *graph, bool is_gpu_aware) {
    graph->is_mpi_gpu_aware = is_gpu_aware;
}

/** Whether messages in device memory go through the staging copies, as in a graph not yet bound. */
static inline bool rh_graph_stages(const rh_graph *graph) { return !graph->is_mpi_gpu_aware; }

/** The op with that name in a resolved graph, or RH_NONE. */
int rh_graph_find(const rh_graph *graph, const char *name);

/** Whether any op of a resolved graph sends one. */
bool rh_graph_has_messages(const rh_graph *graph);

/** Adds `more` messages of `op` to a step's `count`, and refuses more than `limit`. */
bool rh_graph_count_messages(const rh_graph *graph, int op, long more, int limit, long *count,
                             rh_error *error);

/** Whether `op` is `outer`, or a member of it at any depth. */
static inline bool rh_graph_is_within(const rh_graph *graph, int op, int outer) {
    return op >= outer && op < graph->ops[outer].end;
}

/** Puts the source and the op's place in front of the error's message. Returns false. */
bool rh_graph_locate(const rh_graph *graph, int op, rh_error *error);

/** Refuses the graph because of an op, with a printf format. Is false. */
#define RH_OP_REFUSE(graph, op, error, ...) \
    (RH_REFUSE(error, __VA_ARGS__), rh_graph_locate(graph, op, error), rh_false())

/** The size of what a resolved op with messages sends from on `rank`, or of what it receives in. */
double rh_op_buffer_bytes(const rh_op *op, bool sends, int rank);

/** The first op that needs a GPU, or RH_NONE. */
int rh_graph_first_gpu_user(const rh_graph *graph);

rh_words rh_memory_names(void);
const char *rh_memory_name(rh_memory memory);
rh_words rh_via_names(void);
const char *rh_via_name(rh_via via);

/** A gather, a scatter and an alltoall count, as they are one group of sends and receives. */
bool rh_nccl_has_call(rh_call call);

enum { RH_WHOLE_TEAM = 0 };

/** A number for the set of ranks among which an NCCL op runs on `rank`, and so for its
 * communicator. Sends, receives and exchanges are in the team of all ranks. */
static inline uint64_t rh_op_nccl_team(const rh_op *op, int rank) {
    return op->nccl_teams ? op->nccl_teams[rank] : RH_WHOLE_TEAM;
}

static inline bool rh_op_runs_on_rank(const rh_op *op, int rank) { return !op->on || op->on[rank]; }

/** The part of its share that a kernel holds in its last wave, as its blocks end one by one. */
#define RH_LAST_WAVE_HOLD 0.5

/** How long a kernel's last wave is. A first wave does not count: its blocks end together. */
static inline double rh_last_wave_us(double time_us, double wave_us) {
    double after_first_us = time_us > wave_us ? time_us - wave_us : 0;
    return wave_us < after_first_us ? wave_us : after_first_us;
}

/** The work of a kernel on `rank`: how long it would fill all of a GPU's thread slots. */
static inline double rh_op_slot_us(const rh_op *op, int rank) {
    double time_us = rh_on_rank(op->time_us, rank);
    return op->share * (time_us - (1 - RH_LAST_WAVE_HOLD) * rh_last_wave_us(time_us, op->wave_us));
}

/* What an op is, by its kind's row in op_kinds.c. */

static inline const rh_op_kind_info *rh_op_info(const rh_op *op) { return &rh_op_kinds[op->kind]; }

/** Whether its kind has any of those keys, and so the members of rh_op that they fill. */
static inline bool rh_op_has_key(const rh_op *op, unsigned keys) {
    return (rh_op_info(op)->needs | rh_op_info(op)->takes) & keys;
}

static inline bool rh_op_has_members(const rh_op *op) {
    return rh_op_info(op)->runs_on == RH_RUNS_NOWHERE;
}

/** Whether a schedule picks one of its members, as of a choice and of an exchange. */
static inline bool rh_op_picks_one(const rh_op *op) { return rh_op_info(op)->picks_one; }

/** Whether it is issued on a stream and has messages. Of an exchange, that is its algorithm. */
static inline bool rh_op_is_nccl(const rh_op *op) {
    return op->via == RH_VIA_NCCL && !rh_op_has_members(op);
}

static inline bool rh_op_is_on_stream(const rh_op *op) {
    return rh_op_info(op)->runs_on == RH_RUNS_ON_STREAM || rh_op_is_nccl(op);
}

static inline bool rh_op_is_capturable(const rh_op *op) {
    return op->capturable && rh_op_is_on_stream(op) && !op->has_uncapturable_end;
}

/** Whether it has a body, whose time is its `time_us`. */
static inline bool rh_op_has_body(const rh_op *op) { return rh_op_has_key(op, RH_KEY_TIME_US); }

static inline bool rh_op_is_host_work(const rh_op *op) {
    return rh_op_has_body(op) && !rh_op_is_on_stream(op);
}

/** Whether it holds its `share` of the GPU. It need not have a body. */
static inline bool rh_op_is_kernel(const rh_op *op) {
    return rh_op_info(op)->occupies == RH_OCCUPIES_SMS;
}

static inline bool rh_op_is_copy(const rh_op *op) {
    return rh_op_info(op)->occupies == RH_OCCUPIES_COPY_ENGINE;
}

static inline bool rh_op_is_staging(const rh_op *op) {
    return op->target != RH_NONE && rh_op_is_copy(op);
}

static inline bool rh_op_is_wait(const rh_op *op) { return rh_op_info(op)->waits; }
static inline bool rh_op_posts_ahead(const rh_op *op) { return op->kind == RH_OP_POST_AHEAD; }
static inline bool rh_op_sends(const rh_op *op) { return rh_op_info(op)->sends; }
static inline bool rh_op_receives(const rh_op *op) { return rh_op_info(op)->receives; }

static inline bool rh_op_has_messages(const rh_op *op) {
    return rh_op_sends(op) || rh_op_receives(op);
}

static inline bool rh_op_only_sends(const rh_op *op) {
    return rh_op_sends(op) && !rh_op_receives(op);
}

static inline bool rh_op_only_receives(const rh_op *op) {
    return rh_op_receives(op) && !rh_op_sends(op);
}

/** Whether it is one end of a channel, and needs a partner at the other. */
static inline bool rh_op_is_point_to_point(const rh_op *op) {
    return rh_op_sends(op) != rh_op_receives(op);
}

/** Whether one sends on a channel on which the other receives, through the same library. */
static inline bool rh_op_is_other_end(const rh_op *op, const rh_op *other) {
    return other->channel == op->channel && other->via == op->via &&
           rh_op_sends(other) != rh_op_sends(op);
}

/** Whether it both sends and receives, so that it is its own partner. */
static inline bool rh_op_is_collective(const rh_op *op) {
    return rh_op_sends(op) && rh_op_receives(op);
}

static inline bool rh_op_is_blocking_collective(const rh_op *op) {
    return rh_op_is_collective(op) && !op->has_wait && op->via == RH_VIA_MPI;
}

/** Whether it is one of MPI's collective calls, with a `call` and teams. */
static inline bool rh_op_has_call(const rh_op *op) { return rh_op_has_key(op, RH_KEY_CALL); }

/** Whether it is several collectives of the described graph, fused. */
static inline bool rh_op_is_bucket(const rh_op *op) {
    return rh_op_has_call(op) && op->derived.sources.count > 1;
}

static inline bool rh_op_is_bucket_on_device(const rh_op *op) {
    return rh_op_is_bucket(op) && op->memory == RH_DEVICE;
}

static inline bool rh_op_is_chunk(const rh_op *op) { return op->derived.chunk.count > 1; }

/** Whether it is a chunk, a bundle or a piece of an op of the described graph. */
static inline bool rh_op_is_cut(const rh_op *op) {
    return rh_op_is_chunk(op) || op->derived.bundle.count > 1 || op->derived.piece.count > 1;
}

static inline bool rh_op_has_algorithms(const rh_op *op) { return rh_op_info(op)->has_algorithms; }
static inline bool rh_op_is_algorithm(const rh_op *op) { return op->kind == RH_OP_ALGORITHM; }

/** Whether a wait may name it. */
static inline bool rh_op_can_be_awaited(const rh_op *op) {
    return rh_op_has_messages(op) || rh_op_has_algorithms(op);
}

/** What users call it: a collective by its call, and any other by its kind. */
static inline const char *rh_op_label(const rh_op *op) {
    return rh_op_has_call(op) ? rh_call_name(op->call) : rh_op_kind_name(op->kind);
}

/** The op that stands in the file and has the buffers: for an algorithm, its exchange. */
static inline int rh_graph_owner(const rh_graph *graph, int op) {
    return rh_op_is_algorithm(&graph->ops[op]) ? graph->ops[op].parent : op;
}

static inline rh_algorithm rh_graph_algorithm(const rh_graph *graph, int alternative) {
    return (rh_algorithm)(alternative - graph->ops[alternative].parent - 1);
}

/** The channel that a resolved send, receive or exchange names. */
static inline const rh_channel *rh_op_named_channel(const rh_op *op) {
    return op->edges ? op->edges : op->channel;
}

#endif
