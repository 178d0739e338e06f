/* A rank's description as bytes, to be compared with other ranks' and sent to them: a head, and
 * then for each op a record and its strings. Sizes, peers and bodies are not part of it. */
#ifndef RH_RUNTIME_DESCRIBE_DESCRIPTION_H
#define RH_RUNTIME_DESCRIBE_DESCRIPTION_H

#include "base/text.h"
#include "runtime/step.h"

typedef struct {
    int op_count; /* without the algorithms of exchanges */
    int runs_ahead, cuda_graph;
    rh_stream_set by_priority[2]; /* the baseline's streams */
} rh_description_head;

/** What ops of one name must agree in, beside their group and their subject. */
enum {
    RH_TRAIT_KIND,
    RH_TRAIT_CALL,
    RH_TRAIT_MEMORY,
    RH_TRAIT_VIA,
    RH_TRAIT_PIECES,
    RH_TRAIT_STREAM,
    RH_TRAIT_CAPTURABLE,
    RH_TRAIT_CHUNKS,
    RH_TRAIT_COUNT
};

/** Its strings point into the bytes. */
typedef struct {
    int traits[RH_TRAIT_COUNT];
    int name_counts[2]; /* of "after" and of "after_previous" */
    const char *name, *group,
        *subject;      /* the last two may be empty; a collective's subject is its label */
    const char *names; /* all that it comes after, end to end */
} rh_described_op;

/** Adds a completed description to `bytes`, and returns its hash. */
uint64_t rh_description_write(const rh_graph *graph, rh_text *bytes);

/** Both read at `*at`, and move it on. */
rh_description_head rh_description_read_head(const char **at);
rh_described_op rh_description_read_op(const char **at);

/** An op with those traits. */
rh_op rh_op_of_traits(const int traits[RH_TRAIT_COUNT]);

/** What users call a trait. */
const char *rh_trait_name(int trait);

#endif
