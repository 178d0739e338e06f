/* Opens and frees a step, with its device and its memory. */
#include "runtime/step.h"

#include "runtime/describe/part.h"
#include "runtime/execute/execute.h"
#include "runtime/ranks.h"

#include <string.h>

static bool open_device(rh_step *step, const char *name, bool picks_gpu, rh_error *error) {
    if (strcmp(name, "none") == 0) return true;
    bool optional = strcmp(name, "auto") == 0;
    MPI_Comm node = rh_node_comm(step->comm);
    step->device = rh_device_open(optional ? "cuda" : name, picks_gpu ? rh_rank_in(node) : RH_NONE,
                                  &step->error);
    MPI_Comm_free(&node);
    if (rh_agree(step->comm, step->device, &step->error)) return true;
    rh_device_close(step->device);
    step->device = NULL;
    step->no_gpu = step->error;
    if (optional) step->error.status = RH_OK;
    return rh_step_report(step, error);
}

/* The emulated device can behave as a machine of either kind. */
static bool choose_staging(rh_step *step, rh_staging staging, rh_error *error) {
    bool is_real = step->device && step->device->table->is_real;
    bool aware = is_real && rh_on_all(step->comm, rh_mpi_is_gpu_aware());
    if (staging == RH_STAGE_NEVER && is_real && !aware)
        return RH_REFUSE(
            error, "device buffers were to go straight to MPI, but this MPI is not GPU-aware; "
                   "in a machine file, set \"aware_mpi\" to false or calibrate again");
    step->staging = staging;
    rh_graph_bind_mpi(step->graph,
                      staging == RH_STAGE_IF_NEEDED ? aware : staging != RH_STAGE_ALWAYS);
    if (step->device) step->device->mpi_reads_it = !rh_graph_stages(step->graph);
    return true;
}

rh_step *rh_step_open(MPI_Comm comm, const rh_step_options *options, rh_error *error) {
    rh_graph *graph = rh_graph_create(options->name, error);
    rh_step *step = graph ? RH_NEW(&graph->arena, rh_step, 1) : NULL;
    if (!rh_agree(comm, graph && rh_arena_ok(&graph->arena, error), error) || !step) {
        rh_graph_free(graph);
        return NULL;
    }
    graph->name = graph->source;
    graph->ranks = rh_size_of(comm);
    *step = (rh_step){graph, .rank = rh_rank_in(comm), .latest = RH_NONE, .open_group = RH_NONE};
    MPI_Comm_dup(comm, &step->comm);
    MPI_Comm_set_errhandler(step->comm, MPI_ERRORS_RETURN);
    if (open_device(step, options->device, options->picks_gpu, error) &&
        choose_staging(step, options->staging, error))
        return step;
    rh_step_free(step);
    return NULL;
}

void rh_step_free(rh_step *step) {
    if (!step) return;
    if (step->free_tuner) step->free_tuner(step);
    int ended = 0;
    MPI_Finalized(&ended); /* a destructor may come that late, and MPI would end the process */
    if (!ended) rh_step_cancel_ahead(step);
    rh_step_switch(step, step->described);
    if (!ended || !step->drives_streams) rh_step_await_streams(step);
    rh_device_close(step->device);
    for (struct rh_duplicate *d = step->duplicates; d && !ended; d = d->next)
        MPI_Comm_free(&d->own);
    if (step->comm != MPI_COMM_NULL && !ended) MPI_Comm_free(&step->comm);
    rh_graph_free(step->graph);
}

bool rh_step_report(const rh_step *step, rh_error *error) {
    if (!rh_step_is_sound(step)) *error = step->error;
    return rh_step_is_sound(step);
}

const char *rh_step_device(const rh_step *step) {
    return step->device ? step->device->table->name : "none";
}

void *rh_step_allocate(rh_step *step, rh_memory memory, size_t bytes) {
    void *block = NULL;
    if (!rh_step_is_sound(step)) return NULL;
    if (step->part) step->part->allocated_bytes += (double)bytes;
    if (step->device)
        return step->device->table->allocate(step->device, memory, bytes, &block) ? block : NULL;
    block = rh_arena_take(&step->graph->arena, bytes, 1);
    if (!block) RH_FAIL(&step->error, "%s: out of memory for %zu bytes", step->graph->name, bytes);
    return block;
}

void rh_step_transfer(rh_step *step, void *to, const void *from, size_t bytes) {
    if (!rh_step_await_streams(step) || !bytes) return;
    if (step->device)
        step->device->table->transfer(step->device, (rh_device_copy){to, from, bytes});
    else
        memcpy(to, from, bytes);
}

void *rh_step_upload(rh_step *step, const void *from, size_t bytes) {
    void *copy = rh_step_allocate(step, RH_DEVICE, bytes);
    if (copy) rh_step_transfer(step, copy, from, bytes);
    return copy;
}
