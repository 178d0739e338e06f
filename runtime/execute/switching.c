/* Switches a step between its forms, and takes back the receives that one has posted ahead. */
#include "runtime/execute/execute.h"

void rh_step_switch(rh_step *step, rh_form *form) {
    if (!form || form == step->form) return;
    step->form = form;
    step->graph = form->graph;
    step->bodies = form->bodies;
    step->requests = form->requests;
    step->request_count = form->request_count;
    step->translator = form->translator;
}

rh_form *rh_step_find_form(const rh_step *step, const rh_graph *graph) {
    rh_form *form = step->described;
    while (form && form->graph != graph) form = form->next;
    return form;
}

void rh_step_cancel_ahead(rh_step *step) {
    rh_form *form = step->rotated;
    step->rotated = NULL;
    for (int op = 0; form && op < form->graph->declared_count; op++) {
        rh_body *body = &form->bodies[op];
        for (int i = 0; body->is_posted && i < body->request_count; i++) {
            MPI_Request *request = &form->requests[body->first_request + i];
            if (*request != MPI_REQUEST_NULL) MPI_Cancel(request);
            MPI_Wait(request, MPI_STATUS_IGNORE);
        }
        body->is_posted = false;
    }
}

/* Without the barrier, a rank could send for its next step while another still has its receive. */
void rh_step_end_rotation(rh_step *step) {
    if (!step->rotated) return;
    rh_step_cancel_ahead(step);
    rh_step_meet_others(step);
    MPI_Barrier(step->comm);
}

/* Parts may go by other algorithms or protocols than their wholes, and so over new connections. */
static void connect_nccl(rh_step *step) {
    const rh_graph *graph = step->graph;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_nccl_op *ops = RH_NEW(&scratch, rh_nccl_op, graph->op_count);
    if (!rh_step_agree_ready(step, &scratch)) return;
    for (int team = 0; team < step->nccl_team_count; team++) {
        int count = 0;
        for (int op = 0; op < graph->op_count; op++)
            if (step->bodies[op].nccl && step->bodies[op].nccl_team == team)
                ops[count++] = *step->bodies[op].nccl;
        rh_nccl_connect(step->device, team, step->streams[0], ops, count);
    }
}

void rh_step_enter_form(rh_step *step, const rh_graph *graph) {
    rh_form *form = graph == step->graph ? step->form : rh_step_find_form(step, graph);
    if (!form) return;
    if (step->rotated != form) rh_step_end_rotation(step);
    rh_step_switch(step, form);
    if (form->rotates) step->rotated = form;
    if (!form->must_connect) return;
    form->must_connect = false;
    connect_nccl(step);
}
