/* The public functions that say how ops are issued: via NCCL, on which stream, in a CUDA Graph,
 * ahead of the device. They can follow a group's end, so they are only noted, and settled later. */
#include "runtime/describe/describe.h"

static rh_issuing *noted(const rh_step *step) { return &step->bodies[step->latest].issuing; }

void rh_step_via_nccl(rh_step *step) {
    if (!rh_step_has_latest(step, __func__)) return;
    const rh_op *op = rh_step_latest(step);
    noted(step)->via_nccl = rh_step_require(
        step, rh_op_has_key(op, RH_KEY_VIA) || rh_op_has_members(op),
        "only a send, a recv, an exchange, a collective or a group of them can go via NCCL");
}

void rh_step_on_stream(rh_step *step, int stream, bool high_priority) {
    if (!rh_step_has_latest(step, __func__)) return;
    if (stream < 0 || stream >= RH_MAX_STREAMS) {
        RH_OP_REFUSE(step->graph, step->latest, &step->error,
                     "streams are numbered from 0 to %d, not %d", RH_MAX_STREAMS - 1, stream);
        return;
    }
    noted(step)->has_stream = true;
    noted(step)->stream = stream;
    noted(step)->high_priority = high_priority;
}

void rh_step_capturable(rh_step *step) {
    if (rh_step_has_latest(step, __func__)) noted(step)->capturable = true;
}

void rh_step_baseline_cuda_graph(rh_step *step) {
    if (rh_step_is_open(step)) step->graph->baseline.cuda_graph = step->device != NULL;
}

void rh_step_run_ahead(rh_step *step) {
    if (!rh_step_is_open(step)) return;
    step->graph->runs_ahead = step->device != NULL;
    step->was_to_run_ahead = !step->device;
}

/* An op's own stream holds, or else that of the nearest group around it that has one. */
static rh_issuing inherit(rh_issuing own, rh_issuing outer) {
    rh_issuing both = own.has_stream ? own : outer;
    both.via_nccl = own.via_nccl || outer.via_nccl;
    both.capturable = own.capturable || outer.capturable;
    return both;
}

typedef struct {
    rh_step *step;
    const rh_op *ops; /* as they were described, as are the bodies */
    const rh_body *bodies;
    rh_stream_set by_priority[2];
} settler;

static bool settle_stream(settler *s, rh_op *op, rh_issuing issuing) {
    if (!issuing.has_stream) return true;
    op->stream = issuing.stream;
    s->by_priority[issuing.high_priority] |= rh_stream_set_of(issuing.stream);
    return !(s->by_priority[false] & s->by_priority[true]) ||
           RH_OP_REFUSE(s->step->graph, s->step->latest, &s->step->error,
                        "gives stream %d another priority than an earlier op does", op->stream);
}

/* As in a file, an op that can have no stream, or cannot be captured, has its group's values. */
static bool settle_latest(settler *s, rh_issuing issuing) {
    rh_op *op = rh_step_latest(s->step);
    /* What a receive said of the step before was not the promise that lets it be posted ahead. */
    if (s->step->was_to_run_ahead && rh_op_only_receives(op)) {
        op->after_previous = NULL;
        op->after_previous_count = 0;
    }
    if (!s->step->device) return true;
    if (issuing.via_nccl && rh_op_has_key(op, RH_KEY_VIA)) {
        op->via = RH_VIA_NCCL;
        RH_TRY(rh_step_require(s->step, op->memory == RH_DEVICE,
                               "NCCL moves only device memory, and this is said to be RH_HOST"));
    }
    const rh_op *outer = op->parent == RH_NONE ? &rh_default_op : &s->step->graph->ops[op->parent];
    bool is_mpi = rh_op_has_key(op, RH_KEY_VIA) && op->via == RH_VIA_MPI;
    op->capturable |=
        rh_op_has_key(op, RH_KEY_CAPTURABLE) && !is_mpi ? issuing.capturable : outer->capturable;
    if (rh_op_has_key(op, RH_KEY_STREAM) && !(is_mpi && op->memory == RH_HOST))
        return settle_stream(s, op, issuing);
    if (issuing.has_stream) op->stream = outer->stream;
    return true;
}

static bool add_member(rh_step *step, int group, const char *name, rh_op op, rh_body body) {
    op.name = rh_arena_format(&step->graph->arena, "%s/%s", step->graph->ops[group].name, name);
    return rh_arena_ok(&step->graph->arena, &step->error) &&
           rh_step_add_like(step, &op, body, group);
}

/* Without a device, a send or a receive via NCCL is a group of MPI's and its wait. It has a channel
 * of its own, as NCCL's messages never meet MPI's. */
static bool add_with_wait(rh_step *step, const rh_op *op, rh_body body, int parent) {
    rh_op group = *op, posted = *op, wait = rh_default_op;
    group.kind = RH_OP_GROUP;
    group.subject = NULL;
    RH_TRY(rh_step_add_like(step, &group, (rh_body){.accesses = body.accesses}, parent));
    int index = step->latest;
    posted.after_count = posted.after_previous_count = 0;
    posted.after = posted.after_previous = NULL;
    posted.subject = rh_arena_format(&step->graph->arena, "%s/nccl", op->subject);
    body.accesses = NULL;
    RH_TRY(add_member(step, index, "post", posted, body));
    wait.kind = RH_OP_WAIT;
    wait.subject = rh_step_latest(step)->name;
    return add_member(step, index, "wait", wait, (rh_body){0});
}

static bool add_again(settler *s, int index, int parent, rh_issuing outer) {
    rh_step *step = s->step;
    const rh_op *op = &s->ops[index];
    rh_issuing issuing = inherit(s->bodies[index].issuing, outer);
    if (issuing.via_nccl && !step->device && rh_op_is_point_to_point(op))
        return add_with_wait(step, op, s->bodies[index], parent);
    RH_TRY(rh_step_add_like(step, op, s->bodies[index], parent));
    RH_TRY(settle_latest(s, issuing));
    if (rh_op_has_algorithms(op)) return rh_step_add_algorithms(step);
    for (int member = index + 1, added = step->latest; member < op->end;
         member = s->ops[member].end)
        RH_TRY(add_again(s, member, added, issuing));
    return true;
}

bool rh_step_settle_issuing(rh_step *step) {
    settler s = {step, step->graph->ops, step->bodies, {0}};
    int count = step->graph->op_count;
    rh_step_remove_ops(step);
    for (int op = 0; op < count; op = s.ops[op].end)
        RH_TRY(add_again(&s, op, RH_NONE, (rh_issuing){0}));
    step->graph->baseline.high_priority_streams |= s.by_priority[true];
    return true;
}
