/* What the writers of an emitted file's parts share. */
#ifndef RH_EMIT_C_EMITTER_H
#define RH_EMIT_C_EMITTER_H

#include "model/schedule/instructions.h"
#include "model/schedule/op_sets.h"

/* The two orders may need other priorities for all their streams. */
enum { RH_MOST_EMITTED_STREAMS = 2 * RH_MAX_STREAMS };

typedef struct rh_emitter {
    const rh_graph *graph;
    const rh_schedule *schedule; /* the chosen one */
    const rh_schedule *described;
    rh_op_sets sets; /* of both */
    rh_translator *translator;
    rh_schedule *scratch;

    /* Where the chosen order has rewrites, `parts` writes it, and both orders here are the
     * described one. `whole` then points back. Both are otherwise NULL. */
    const struct rh_emitter *parts, *whole;
    bool rotates; /* whether either has a receive that is posted a step ahead */

    /* Users' names, made safe for C source. */
    const char *prefix;       /* of the functions and types */
    const char *title;        /* the graph's name, for comments */
    const char **identifiers; /* by op: its field, which no other op has */
    const char **remarks;     /* by op: its name, for comments */

    /* Those of the chosen order, then those that only the described order has. `fields` lacks the
     * waits, and has an exchange once, whatever its algorithms. */
    rh_op_list ops, fields;
    int chosen_field_count;
    bool uses_cuda, uses_nccl, runs_ahead;
    int graph_count;  /* of CUDA Graphs, in both orders and on all ranks */
    bool keeps_state; /* whether a step needs what only PREFIX_ops_create() makes */

    /* The struct's streams are the chosen order's, and any more that the described one needs. */
    int stream_count, described_streams[RH_MAX_STREAMS];
    bool is_high_priority[RH_MOST_EMITTED_STREAMS];

    /* While a function is written. */
    bool *in_flight;           /* by op */
    int *stream, *first_guard; /* by op; the latter is RH_NONE for one without guards */
    bool *may_finish_at_once;  /* by op: whether the host can wait for it without a deadlock */
    int written_graphs;
    rh_text *text;
} rh_emitter;

static inline bool rh_op_is_nccl_collective(const rh_op *op) {
    return rh_op_is_nccl(op) && rh_op_has_call(op);
}

/** A send, a receive or an exchange. */
static inline bool rh_op_is_nccl_with_peers(const rh_op *op) {
    return rh_op_is_nccl(op) && !rh_op_has_call(op);
}

static inline bool rh_op_is_mpi_algorithm(const rh_op *op) {
    return rh_op_is_algorithm(op) && !rh_op_is_nccl(op);
}

/* c_text.c */

/** Sets the names. A lack of memory sticks to the arena. */
void rh_emitter_name(rh_emitter *e, rh_arena *arena);

/** A copy of a user's text that can stand in a comment, or NULL. */
char *rh_remark(rh_arena *arena, const char *name);

/** Adds `pattern` and a newline, with the prefix for each @. */
void rh_emit_filled(const rh_emitter *e, const char *pattern);

/** Adds text by a printf format, in which @ stands for the prefix and $ for the field of `op`. */
void rh_emit(const rh_emitter *e, int op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** The same, as an indented line. */
#define RH_LINE_FOR(e, op, ...) (rh_emit(e, op, "    " __VA_ARGS__), rh_emit_filled(e, ""))
#define RH_LINE(e, ...) RH_LINE_FOR(e, RH_NONE, __VA_ARGS__)

/** Declares `set`, the rank's op set, where ranks differ. */
void rh_emit_set_variable(const rh_emitter *e);

/** Puts the lines from `start` on under the condition that `set` runs the op, if any does not. */
void rh_emit_only_where_run(const rh_emitter *e, int op, size_t start);

/** Whether either order has an op of which `is` holds. */
static inline bool rh_emitter_has(const rh_emitter *e, bool (*is)(const rh_op *op)) {
    RH_EACH (op, e->ops)
        if (is(&e->graph->ops[*op])) return true;
    return false;
}

/* c_program.c */

/** All but a plain function have `one_by_one`, which makes them finish each launch at once. */
typedef enum { RH_EMIT_PLAIN, RH_EMIT_FENCED, RH_EMIT_GUARDED } rh_emitted_manner;

typedef struct {
    const char *name; /* after PREFIX_ if it is public, and else after PREFIX_rh_ */
    bool is_public, is_described;
    rh_emitted_manner how;
    const char *parameters, *arguments; /* the former up to the opening brace */
    const char *remark, *start;         /* its comment and its first lines, or NULL */
} rh_emitted_function;

/** Writes a function that runs one step, with one for each op set and each CUDA Graph before it. */
void rh_emit_function(rh_emitter *e, const rh_emitted_function *f);

/** Those of all op sets. */
int rh_count_cuda_graphs(const rh_emitter *e, const rh_schedule *schedule);

/* c_graphs.c */

/** Writes PREFIX_rh_capture(), if there are CUDA Graphs. */
void rh_emit_capture(const rh_emitter *e);

/** The first or the last lines of the function that issues a graph's ops from `origin`. */
void rh_emit_fork_or_join(const rh_emitter *e, const rh_instruction *launch, bool forks);

/** Launches the graph that PREFIX_rh_graph_NUMBER() issues. */
void rh_emit_graph_launch(const rh_emitter *e, const rh_instruction *launch, int number);

/* c_nccl.c */

/** Write NCCL's part of the resources' struct, and the functions that its ops call. */
void rh_emit_nccl_members(const rh_emitter *e);
void rh_emit_nccl_functions(const rh_emitter *e);

void rh_emit_nccl_launch(const rh_emitter *e, int index, int stream);

/** Writes PREFIX_rh_connect(), which all ranks call once they have their streams. */
void rh_emit_connect(const rh_emitter *e);

/* c_declarations.c */

/** Writes the struct through which the user hands over callbacks and buffers. */
void rh_emit_declarations(const rh_emitter *e);

/** Writes PREFIX_rh_op_set(), if ranks differ. */
void rh_emit_op_sets(const rh_emitter *e);

/** Writes the function that names a field which the described order needs and the user left out. */
void rh_emit_unset_field(const rh_emitter *e);

/* c_exchange.c */

/** Writes PREFIX_rh_find_rank(), PREFIX_start() and PREFIX_advance(), which use TRY, and for each
 *  algorithm among the ops a PREFIX_plan named PREFIX_plan_OP, where OP is the op's number. */
void rh_emit_exchanges(const rh_emitter *e);

/* c_messages.c */

/** The MPI calls of an instruction. They keep `in_flight` up to date. */
void rh_emit_post(const rh_emitter *e, const rh_instruction *post);
void rh_emit_wait(const rh_emitter *e, const rh_instruction *wait);

/** The polls within a loop. In one over `piece`, they do nothing before the first piece. */
void rh_emit_polls(const rh_emitter *e, bool between_pieces);

/** What a rank gives to a collective call, or what it gets. */
typedef struct {
    const char *buffer; /* the member of the collective's struct */
    const char *blocks; /* how many, as C in terms of `rank`, `ranks` and `c` */
    bool has_counts;    /* whether the vector form gives each its own size */
} rh_call_side;

rh_call_side rh_side_of_call(rh_call call, bool receives);

/** Declares and sets `rank` and `ranks` for the collective `c`, within a block. */
void rh_emit_ranks_of_collective(const rh_emitter *e);

/* c_guards.c */

/** Sets `may_finish_at_once` for the ops of a schedule. */
void rh_emitter_find_safe_waits(const rh_emitter *e, const rh_schedule *schedule);

/** Writes the type PREFIX_rh_guard, PREFIX_rh_GUARDS, which is how many the chosen order needs, and
 *  the functions that its guards call. */
void rh_emit_guard_functions(const rh_emitter *e);

/** In the place of rh_emit_post() and rh_emit_wait(), in a function that has `guards`, `changed`,
 *  and `own`, a copy of the struct to which `ops` points. */
void rh_emit_guarded_post(const rh_emitter *e, const rh_instruction *post);
void rh_emit_guarded_wait(const rh_emitter *e, const rh_instruction *wait);

/* c_resources.c */

/** Writes the struct of the resources and, for a step that runs ahead, PREFIX_step_drain() and
 *  PREFIX_rh_begin_step(). */
void rh_emit_resource_types(const rh_emitter *e);

/** Writes PREFIX_ops_create() and PREFIX_ops_free(). They need TRY, PREFIX_rh_item_bytes() and the
 *  plans of the exchanges. */
void rh_emit_resources(const rh_emitter *e);

/* rewrites/c_cutting.c */

/** Writes the functions that PREFIX_rh_join() calls. */
void rh_emit_cutting(const rh_emitter *e);

/* rewrites/c_joins.c */

bool rh_emitter_rotates(const rh_emitter *parts);

/** Writes PREFIX_rh_make_parts(), PREFIX_rh_free_parts() and what they and the next need. */
void rh_emit_joins(const rh_emitter *e);

/** Writes PREFIX_step() and its guarded form, which call those of the rewritten step. */
void rh_emit_rewritten_orders(const rh_emitter *e);

/* rewrites/c_buckets.c */

/** Write what fused collectives need: before the struct, in it, and once there is TRY. */
void rh_emit_bucket_types(const rh_emitter *e);
void rh_emit_bucket_members(const rh_emitter *e);
void rh_emit_bucket_functions(const rh_emitter *e);

/** Writes the copies, if any, that come before an instruction or `after` it. */
void rh_emit_bucket_copies(const rh_emitter *e, const rh_instruction *instruction, bool after);

/* c_comparison.c */

/** Writes PREFIX_step_compare(). It needs TRY, the guards, and the functions that run an order. */
void rh_emit_comparison(const rh_emitter *e);

#endif
