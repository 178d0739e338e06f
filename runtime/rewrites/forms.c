/* Makes the form of a step for a rewritten graph. */
#include "runtime/rewrites/rewrites.h"

typedef struct {
    rh_cpu_body cpu;
    rh_gpu_chunk_body gpu;
    void *data;
    rh_fraction chunk;
} chunk_call;

/* The pieces of a chunk are pieces of the whole, since their edges include the chunk's. */
static int run_chunk(void *data, int piece, int pieces) {
    const chunk_call *call = data;
    return call->cpu(call->data, call->chunk.index * pieces + piece, call->chunk.count * pieces);
}

static int launch_chunk(void *data, void *stream) {
    const chunk_call *call = data;
    return call->gpu(call->data, stream, call->chunk.index, call->chunk.count);
}

static bool cut_work(rh_step *step, rh_body *body, rh_fraction chunk) {
    chunk_call call = {body->cpu, body->gpu_chunk, body->cpu ? body->data : body->chunk_data,
                       chunk};
    body->data = rh_arena_copy(&step->graph->arena, &call, 1, sizeof call);
    if (body->cpu) body->cpu = run_chunk;
    if (body->gpu) body->gpu = launch_chunk;
    return rh_arena_ok(&step->graph->arena, &step->error);
}

static bool cut_copy(rh_step *step, rh_body *body, rh_fraction chunk) {
    if (!body->span_count) return true;
    rh_device_copy span = rh_span_part(*body->spans, *body->grains, chunk);
    body->spans = rh_arena_copy(&step->graph->arena, &span, 1, sizeof span);
    body->span_count = span.bytes > 0;
    return rh_arena_ok(&step->graph->arena, &step->error);
}

static bool derive_body(rh_step *step, int index) {
    const rh_op *op = &step->graph->ops[index];
    const rh_form *described = step->described;
    rh_derivation part = op->derived;
    const rh_op *whole = &described->graph->ops[part.sources.items[0]];
    rh_body *body = &step->bodies[index];
    if (op->kind != whole->kind || rh_op_is_wait(op)) return true;
    *body = described->bodies[part.sources.items[0]];
    if (!rh_op_runs_on_rank(op, step->rank)) return true;
    if (part.sources.count > 1) return rh_step_fuse_collectives(step, index);
    if (part.chunk.count * part.bundle.count * part.piece.count > 1) {
        if (rh_op_has_call(op)) return rh_step_cut_collective(step, index);
        if (rh_op_has_messages(op)) return rh_step_cut_messages(step, index);
        return (rh_op_has_body(op) ? cut_work : cut_copy)(step, body, part.chunk);
    }
    if (op->to_host != RH_NONE) step->bodies[op->to_host] = described->bodies[whole->to_host];
    if (op->to_device != RH_NONE) step->bodies[op->to_device] = described->bodies[whole->to_device];
    return true;
}

static bool fill_form(rh_step *step, rh_form *form) {
    const rh_graph *graph = form->graph;
    for (int op = 0; op < graph->declared_count; op++) {
        RH_TRY(derive_body(step, op));
        form->rotates |= graph->ops[op].is_posted_ahead;
    }
    for (int op = 0; op < graph->declared_count; op++)
        if (rh_op_is_nccl(&graph->ops[op])) RH_TRY(rh_step_bind_nccl(step, op));
    form->must_connect = graph->has_nccl;
    RH_TRY(rh_step_make_requests(step));
    RH_TRY(rh_step_bind_exchanges(step));
    RH_TRY(rh_step_make_events(step));
    form->requests = step->requests;
    form->request_count = step->request_count;
    form->translator = step->translator;
    return !step->form_hook.call || step->form_hook.call(step->form_hook.context);
}

bool rh_step_use_graph(rh_step *step, const rh_graph *graph) {
    rh_form *form = rh_step_find_form(step, graph), *before = step->form;
    rh_step_switch(step, form);
    if (form || graph == step->graph) return true;
    rh_graph *own = step->described->graph->rewritten->newest;
    while (own != graph) own = own->older;
    form = RH_NEW(&own->arena, rh_form, 1);
    rh_body *bodies = RH_NEW(&own->arena, rh_body, own->op_count);
    RH_TRY(rh_arena_ok(&own->arena, &step->error));
    *form = (rh_form){own, bodies, .next = step->described->next};
    rh_step_switch(step, form);
    bool ok = fill_form(step, form);
    if (ok) step->described->next = form;
    if (!ok) rh_step_switch(step, before);
    return ok;
}
