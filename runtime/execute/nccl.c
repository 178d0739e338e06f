/* Binds a step's NCCL ops to this rank's buffers, and connects their teams. */
#include "runtime/execute/execute.h"

#include "model/schedule/serial.h"

#include <stdlib.h>
#include <string.h>

bool rh_step_has_nccl(rh_step *step) {
    return rh_nccl_open(step->device, step->comm, &(rh_error){0});
}

bool rh_step_check_loading(rh_step *step, const rh_schedule *schedule) {
    const char *loading = getenv(RH_LOADING_VARIABLE);
    if (!step->graph->has_nccl || !step->device->table->is_real) return true;
    if (loading && strcmp(loading, RH_LOADING_AT_START) == 0) return true;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    if (!rh_schedule_needs_prompt_launches(schedule, step->graph, &scratch))
        return rh_arena_ok(&scratch, &step->error);
    return RH_FAIL(&step->error,
                   "%s: this order could hang while CUDA loads a kernel beside an NCCL op; start "
                   "the program with " RH_LOADING_VARIABLE "=" RH_LOADING_AT_START,
                   step->graph->name);
}

/* An NCCL communicator, with this rank's ops in it. */
typedef struct {
    MPI_Comm comm;
    int number;
    rh_nccl_op *ops;
    int op_count;
} team;

typedef struct {
    team *items;
    int count;
} teams;

static bool convert(rh_step *step, const rh_buffer *buffers, int count,
                    const rh_nccl_message **converted) {
    rh_nccl_message *messages = RH_NEW(&step->graph->arena, rh_nccl_message, count);
    RH_TRY(rh_arena_ok(&step->graph->arena, &step->error));
    for (int i = 0; i < count; i++)
        RH_TRY(rh_nccl_message_of(buffers[i].address, buffers[i].count, buffers[i].type,
                                  buffers[i].peer, &messages[i], &step->error));
    *converted = messages;
    return true;
}

static bool bind_buffers(rh_step *step, int owner, rh_nccl_op *bound) {
    const rh_op *op = &step->graph->ops[owner];
    const rh_body *body = &step->bodies[owner];
    if (rh_op_has_call(op))
        return rh_nccl_op_of(&body->collective, &step->graph->arena, bound, &step->error);
    bool receives = rh_op_only_receives(op);
    bound->send_count = receives ? 0 : body->buffer_count;
    bound->receive_count = receives ? body->buffer_count : body->incoming_count;
    return convert(step, body->buffers, bound->send_count, &bound->sends) &&
           convert(step, receives ? body->buffers : body->incoming, bound->receive_count,
                   &bound->receives);
}

/* Sends, receives and exchanges are in the team of all ranks, even of those that have none. */
static MPI_Comm comm_of(const rh_step *step, int op) {
    return rh_op_has_call(&step->graph->ops[op]) ? step->bodies[op].collective.comm : step->comm;
}

bool rh_step_bind_nccl(rh_step *step, int op) {
    rh_graph *graph = step->graph;
    if (!rh_op_runs_on_rank(&graph->ops[op], step->rank) || comm_of(step, op) == MPI_COMM_NULL)
        return true;
    int owner = rh_graph_owner(graph, op);
    rh_nccl_op *bound = step->bodies[op].nccl = RH_NEW(&graph->arena, rh_nccl_op, 1);
    RH_TRY(rh_arena_ok(&graph->arena, &step->error));
    if (!bind_buffers(step, owner, bound)) return rh_graph_locate(graph, op, &step->error);
    bound->name = graph->ops[owner].name;
    return true;
}

/* Congruent communicators are one already, so all members of a team meet it first at one op. */
static bool join(rh_step *step, int op, teams *all) {
    rh_body *body = &step->bodies[op];
    MPI_Comm comm = comm_of(step, op);
    if (comm == MPI_COMM_NULL) return true;
    team *own = all->items;
    while (own < all->items + all->count && own->comm != comm) own++;
    if (own == all->items + all->count) {
        *own = (team){.comm = comm};
        all->count++;
        RH_TRY(rh_nccl_add_team(step->device, comm, &own->number));
    }
    body->nccl_team = own->number;
    return !body->nccl || RH_APPEND(&step->graph->arena, own->ops, own->op_count, *body->nccl) ||
           rh_out_of_memory(&step->error);
}

bool rh_step_connect_nccl(rh_step *step) {
    rh_graph *graph = step->graph;
    if (!graph->has_nccl) return true;
    int first = 0;
    while (!rh_op_is_nccl(&graph->ops[first])) first++;
    if (!rh_nccl_open(step->device, step->comm, &step->error)) {
        rh_error_append(&step->error,
                        "; describe the op without NCCL if rh_step_has_nccl() is false");
        return rh_graph_locate(graph, first, &step->error);
    }
    teams all = {RH_NEW(&graph->arena, team, graph->op_count), 0};
    bool ok = rh_arena_ok(&graph->arena, &step->error);
    for (int op = first; ok && op < graph->op_count; op++)
        if (rh_op_is_nccl(&graph->ops[op])) ok = rh_step_bind_nccl(step, op);
    RH_TRY(rh_step_agree(step, ok));
    for (int op = first; op < graph->op_count; op++)
        if (rh_op_is_nccl(&graph->ops[op])) RH_TRY(rh_step_agree(step, join(step, op, &all)));
    RH_TRY(rh_step_agree(step, all.count < 2 || rh_nccl_check_side_by_side(step->device)));
    step->nccl_team_count = all.count;
    /* The members of a later team may not know that an earlier one has failed. */
    for (const team *t = all.items; t < all.items + all.count; t++)
        ok &= rh_nccl_connect(step->device, t->number, step->streams[0], t->ops, t->op_count);
    return rh_step_agree(step, ok);
}
