/* The kinds of op, and the one table that says what each is. Code asks the row, not the kind.
 *
 * A new kind that can be said with these is expanded into them, as emulations.c does. Other work on
 * the host or a stream needs its enumerator here, its row in op_kinds.c, its cost in
 * rh_machine_stream_us(), and a function in rehearse/step.h that gives it an rh_body in
 * runtime/describe/work.c. Files, legality, the simulator, the search and emitted code go by the
 * row. Some kinds need more:
 *  - A key of its own: graph.h and the table in file/ops.c. A figure that differs by rank must be
 *    compared in simulate/folding/symmetry.c and kept in excerpt.c.
 *  - A device call of its own: runtime/devices/device.h, and each back end.
 *  - Messages: runtime/describe/messages.c, runtime/execute/execute.c, emit/c_messages.c and
 *    runtime/synthetic/payload.c.
 * It also goes into schemas/graph.schema.json, docs/formats.md, the references and random_inputs.py
 * in tests/simulated/, and tests/real/support/every_op.c. */
#ifndef RH_MODEL_GRAPH_OP_KINDS_H
#define RH_MODEL_GRAPH_OP_KINDS_H

#include "base/words.h"

/** Stored fingerprints hold these numbers, so a new kind goes just before RH_OP_ALGORITHM. */
typedef enum {
    RH_OP_CPU,
    RH_OP_GPU,
    RH_OP_COPY,
    RH_OP_SEND,
    RH_OP_RECV,
    RH_OP_COLLECTIVE,
    RH_OP_EXCHANGE,
    RH_OP_WAIT,
    RH_OP_GROUP,
    RH_OP_CHOICE,
    RH_OP_ALGORITHM,  /* a member of an exchange; files cannot name this kind */
    RH_OP_POST_AHEAD, /* posts a receive for the next step; only in a rewritten graph */
    RH_OP_KIND_COUNT
} rh_op_kind;

/** An op with members runs nowhere: it is they that are scheduled. */
typedef enum { RH_RUNS_NOWHERE, RH_RUNS_ON_HOST, RH_RUNS_ON_STREAM } rh_op_runs_on;

/** What an op on a stream competes for with the ops of other streams. */
typedef enum { RH_OCCUPIES_NOTHING, RH_OCCUPIES_SMS, RH_OCCUPIES_COPY_ENGINE } rh_op_occupies;

/** The keys that an op may have in a graph file, beside "name", "kind", "on" and those that
 *  begin with "after". */
typedef enum {
    RH_KEY_TIME_US = 1 << 0,
    RH_KEY_PIECES = 1 << 1,
    RH_KEY_SHARE = 1 << 2,
    RH_KEY_HOST_US = 1 << 3,
    RH_KEY_WAVE_US = 1 << 4,
    RH_KEY_BANDWIDTH_SHARE = 1 << 5,
    RH_KEY_CHANNEL = 1 << 6,
    RH_KEY_CALL = 1 << 7,
    RH_KEY_BYTES = 1 << 8,
    RH_KEY_TO = 1 << 9,
    RH_KEY_ROOT = 1 << 10,
    RH_KEY_MEMORY = 1 << 11,
    RH_KEY_PACKING = 1 << 12,
    RH_KEY_TEAM = 1 << 13,
    RH_KEY_EMULATE = 1 << 14,
    RH_KEY_FOR = 1 << 15,
    RH_KEY_OPS = 1 << 16,
    RH_KEY_OF = 1 << 17,
    RH_KEY_VIA = 1 << 18,
    RH_KEY_STREAM = 1 << 19,
    RH_KEY_CAPTURABLE = 1 << 20,
    RH_KEY_NOISE = 1 << 21,
    RH_KEY_CHUNKS = 1 << 22,
    RH_KEY_CHUNK_US = 1 << 23,
    RH_KEY_FUSE = 1 << 24
} rh_op_key;

/** Where an op runs and whether it has messages are independent of each other. One with messages
 *  runs on a stream, whatever its row says, if it goes via NCCL. */
typedef struct {
    const char *name;
    unsigned needs, takes; /* sets of rh_op_key: those that it must have, and the others */
    rh_op_runs_on runs_on;
    rh_op_occupies occupies;
    bool sends, receives; /* messages of its own; with both, it is its own partner */
    bool waits;           /* for the messages of another op */
    bool picks_one;       /* of its members; otherwise all of them run */
    bool has_algorithms;  /* its members are added for it, and have the messages: see exchange.c */
    const char *colour;   /* on the page: "compute", "device", "copy" or "mpi" */
} rh_op_kind_info;

extern const rh_op_kind_info rh_op_kinds[RH_OP_KIND_COUNT];

/** The kinds that a file may name, by rh_op_kind. */
static inline rh_words rh_op_kind_names(void) { return RH_WORDS_N(rh_op_kinds, RH_OP_ALGORITHM); }

static inline const char *rh_op_kind_name(rh_op_kind kind) { return rh_op_kinds[kind].name; }

#endif
