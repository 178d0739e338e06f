/* Gives the ops of a rewritten graph their bodies, from those of the described ops.
 *
 * That makes a form of the step (runtime/step.h), once for each structure that a schedule has. A
 * part of an op points into the whole's buffers, and into its pinned copies if it is staged, so
 * that it takes no memory of its own. forms.c does so for work and copies, messages.c for sends and
 * receives, and collectives.c for the chunks and the buckets of collectives. Nothing here is
 * collective: what ranks must agree in was checked at the commit (describe/rewrites.c). */
#ifndef RH_RUNTIME_REWRITES_REWRITES_H
#define RH_RUNTIME_REWRITES_REWRITES_H

#include "model/rewrites/rewrites.h"
#include "runtime/execute/execute.h"

/* Each of these fills in the body of an op of the form that the step is in, and those of its
 * staging copies. A failure sticks. */
bool rh_step_cut_messages(rh_step *step, int op);
bool rh_step_cut_collective(rh_step *step, int op);
bool rh_step_fuse_collectives(rh_step *step, int op);

/** Has the staging copy `copy` of this form move `bytes` between `on_host` and the device memory
 *  that the copy `whole` of the described form pairs with `staged`. */
static inline bool rh_step_stage_like(rh_step *step, int copy, int whole, const void *staged,
                                      void *on_host, size_t bytes) {
    const rh_body *body = &step->described->bodies[whole];
    bool to_host = step->graph->ops[copy].memory == RH_HOST;
    for (const rh_device_copy *span = body->spans; span < body->spans + body->span_count; span++) {
        size_t offset = (uintptr_t)staged - (uintptr_t)(to_host ? span->to : span->from);
        char *on_device = to_host ? (char *)span->from : span->to;
        if (offset < span->bytes)
            return rh_step_add_span(step, copy, on_device + offset, on_host, bytes);
    }
    return true;
}

static inline bool rh_step_stages_op(const rh_step *step, const rh_op *op) {
    return rh_graph_stages(step->graph) && (op->to_host != RH_NONE || op->to_device != RH_NONE);
}

/** Where item `index` of an array of that type begins. The buffer may be MPI_BOTTOM. */
static inline char *rh_item_at(const void *buffer, size_t index, MPI_Datatype type) {
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): no offset may be added to a null pointer */
    return (char *)((uintptr_t)buffer + (uintptr_t)((MPI_Aint)index * extent));
}

#endif
