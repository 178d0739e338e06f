/* What the writers of an emitted function's body share. */
#ifndef RH_EMIT_C_EMITTER_H
#define RH_EMIT_C_EMITTER_H

#include "emit/c_names.h"

typedef struct {
    const rh_graph *graph;
    rh_c_names names;
    bool *in_flight; /* by op */
    int *stream;     /* by op */
    rh_text *text;
} rh_emitter;

/** Adds an indented line, with a printf format. */
#define RH_LINE(e, ...)                                                         \
    (rh_text_format((e)->text, "    "), rh_text_format((e)->text, __VA_ARGS__), \
     rh_text_add((e)->text, "\n", 1))

static inline const char *rh_field(const rh_emitter *e, int op) { return e->names.fields[op]; }
static inline const char *rh_remark(const rh_emitter *e, int op) { return e->names.remarks[op]; }

#endif
