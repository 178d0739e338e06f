/* Makes one graph of a job's parts: sets each part up to learn its ops and sizes, and some of them
 * again to time them. */
#include "calibrate/measure/measure.h"

#include "calibrate/measure/kernel.h"
#include "mpi/datatypes.h"
#include "runtime/describe/describe.h"
#include "runtime/describe/merge.h"
#include "runtime/describe/part.h"
#include "runtime/execute/execute.h"

#include <math.h>
#include <stdlib.h>

/* Of one op. Each array has a value for every rank. */
typedef struct {
    double *time_us, *bytes;
    rh_kernel_terms *terms;
    double noise_sum, chunk_sum_us; /* over the parts that were timed */
    int root, timed_count;
    int timed_rank; /* one that runs it and was timed, or RH_NONE */
} column;

/* For one schedule, over all the timed parts. */
static const double BUDGET_US = 2e6;

/* In bytes of memory. Any rank with the same ops is more alike than one with others. */
static const double OTHER_OPS_DISTANCE = 1e13;

typedef struct {
    const rh_step *model;
    const rh_settings *settings;
    rh_job_of_parts job;
    rh_merger merger;
    rh_graph *graph; /* that of part 0, which becomes the whole job's */
    column *columns; /* by the merger's numbers */
    int column_count;
    rh_part *parts;       /* by rank, as is the rest */
    int *representatives; /* the timed rank that is most alike */
    double *distance;     /* to that one */
    rh_error *error;
} job_meter;

/* NULL for the algorithm of an exchange. */
static column *column_of(job_meter *m, const rh_op *op) {
    return rh_op_is_algorithm(op) ? NULL : &m->columns[rh_merger_find(&m->merger, op->name)];
}

static bool merge(job_meter *m, rh_step *step) {
    RH_CLEANUP(rh_text_free) rh_text bytes = {0};
    rh_arena *arena = &m->graph->arena;
    int rank = step->part->rank, ranks = m->job.ranks;
    if (!rh_step_complete(step))
        return rh_step_report(step, m->error) || rh_error_locate(m->error, "rank %d", rank);
    uint64_t hash = rh_description_write(step->graph, &bytes);
    RH_TRY(rh_text_ok(&bytes, m->error) && rh_merger_add(&m->merger, rank, hash, bytes.bytes));
    while (!arena->failed && m->column_count < m->merger.op_count) {
        column c = {RH_NEW(arena, double, ranks), RH_NEW(arena, double, ranks),
                    RH_NEW(arena, rh_kernel_terms, ranks), .timed_rank = RH_NONE};
        (void)RH_APPEND(arena, m->columns, m->column_count, c);
    }
    return rh_arena_ok(arena, m->error);
}

/* A channel has the messages of each rank's first send on it. */
static bool add_messages(rh_graph *graph, const rh_step *step, int op, rh_error *error) {
    const char *name = step->graph->ops[op].subject;
    int number = rh_words_find(RH_WORDS_N(graph->channels, graph->channel_count), name);
    rh_channel *channel =
        number < 0 ? rh_graph_add_channel(graph, name, error) : &graph->channels[number];
    RH_TRY(channel);
    int count = channel->message_count;
    if (count && channel->messages[count - 1].from == step->part->rank) return true;
    const rh_body *body = &step->bodies[op];
    if (channel->message_count + body->buffer_count > RH_MAX_MESSAGES)
        return RH_REFUSE(error, "%s: channel \"%s\" has more messages than the limit of %d",
                         graph->name, name, RH_MAX_MESSAGES);
    for (int i = 0; i < body->buffer_count; i++) {
        const rh_buffer *buffer = &body->buffers[i];
        rh_message message = {.from = step->part->rank,
                              .to = buffer->peer,
                              .bytes = rh_payload_bytes(buffer->count, buffer->type)};
        if (!rh_channel_add(channel, message, &graph->arena)) return rh_out_of_memory(error);
    }
    return true;
}

static bool add_collective(job_meter *m, const rh_step *step, int op) {
    const rh_collective *c = &step->bodies[op].collective;
    int rank = step->part->rank;
    if (c->comm != step->comm)
        return RH_OP_REFUSE(step->graph, op, m->error,
                            "has a communicator of its own, so the ranks cannot be measured one "
                            "at a time; give a --launcher that starts them all");
    const char *mistake = c->call == RH_BARRIER ? NULL : rh_collective_mistake(c);
    if (mistake) return RH_OP_REFUSE(step->graph, op, m->error, "%s", mistake);
    column *own = column_of(m, &step->graph->ops[op]);
    own->root = c->root;
    own->bytes[rank] = rh_collective_block_bytes(c, rank, m->graph->ranks);
    return true;
}

/* Enters the messages and sizes of a merged part. Parts come in the order of their ranks. */
static bool add_sizes(job_meter *m, const rh_step *step) {
    for (int op = 0; op < step->graph->op_count; op++) {
        const rh_op *own = &step->graph->ops[op];
        if (rh_op_has_key(own, RH_KEY_BYTES) && !rh_op_has_call(own))
            column_of(m, own)->bytes[step->part->rank] = (double)step->bodies[op].spans->bytes;
        if (rh_op_only_sends(own) || rh_op_has_algorithms(own))
            RH_TRY(add_messages(m->graph, step, op, m->error));
        if (rh_op_has_call(own)) RH_TRY(add_collective(m, step, op));
    }
    return true;
}

/* Gives each rank the times of its representative, or if that lacks the op, of one that has it. */
static void fill_op(rh_op *op, const column *c, const int *representatives, int ranks) {
    rh_kernel_terms sum = {{0}};
    for (int rank = 0; rh_op_has_body(op) && rank < ranks; rank++) {
        if (!rh_op_runs_on_rank(op, rank)) continue;
        int timed = representatives[rank];
        if (!rh_op_runs_on_rank(op, timed)) timed = c->timed_rank;
        c->time_us[rank] = c->time_us[timed];
        for (int i = 0; i < RH_KERNEL_TERM_COUNT; i++) sum.values[i] += c->terms[timed].values[i];
    }
    op->root = c->root;
    if (rh_op_has_body(op)) op->time_us.each = c->time_us;
    if (c->timed_count) op->noise = rint(1e3 * c->noise_sum / c->timed_count) / 1e3;
    if (c->timed_count) op->chunk_us = c->chunk_sum_us / c->timed_count;
    if (rh_op_has_key(op, RH_KEY_BYTES)) op->bytes.each = c->bytes;
    if (rh_op_has_key(op, RH_KEY_SHARE)) rh_kernel_pool(&sum, op);
}

static bool check_is_separable(const job_meter *m, const rh_part *part) {
    if (!part->asked_comm && (part->asked_rank || m->job.ranks == 1)) return true;
    return RH_REFUSE(m->error,
                     "%s: its %d ranks cannot be measured one at a time, since it %s. Have it use "
                     "only rh_step_rank(), rh_step_ranks() and rh_step_swap() in create and "
                     "prepare, or give a --launcher that starts all the ranks",
                     m->settings->workload->name, m->job.ranks,
                     part->asked_comm ? "calls rh_step_comm()" : "never calls rh_step_rank()");
}

/* Succeeds too when the part is stopped at a swap. */
static bool describe(job_meter *m, int rank, rh_instance *instance) {
    rh_step_options options = {m->settings->workload->name, rh_step_device(m->model),
                               rh_graph_stages(m->model->graph) ? RH_STAGE_ALWAYS : RH_STAGE_NEVER,
                               false};
    rh_step *step = rh_step_open(MPI_COMM_SELF, &options, m->error);
    if (!step) return false;
    m->parts[rank] = (rh_part){.job = &m->job, .rank = rank};
    step->part = &m->parts[rank];
    step->callback = m->model->callback;
    step->graph->ranks = m->job.ranks;
    bool ok = rh_instance_describe(instance, step, m->settings, m->error) || step->part->stopped;
    if (!ok && !step->part->asked_comm) return rank && rh_error_locate(m->error, "rank %d", rank);
    return check_is_separable(m, step->part);
}

static bool visit(job_meter *m, int rank, const rh_instance *first) {
    rh_instance other = {0};
    bool ok = !rank || describe(m, rank, &other);
    if (ok && m->parts[rank].stopped != m->parts[0].stopped)
        ok = RH_REFUSE(m->error, "%s: ranks 0 and %d do not call rh_step_swap() equally often",
                       m->settings->workload->name, rank);
    rh_step *step = rank ? other.step : first->step;
    if (ok && !m->parts[rank].stopped)
        ok = merge(m, step) && (add_sizes(m, step) || rh_error_locate(m->error, "rank %d", rank));
    rh_instance_free(&other);
    return ok;
}

static bool collect_sizes(job_meter *m, rh_instance *first) {
    for (;; m->job.swaps_done++) {
        RH_TRY(describe(m, 0, first));
        m->graph = first->step->graph;
        for (int rank = 0; rank < m->job.ranks; rank++) RH_TRY(visit(m, rank, first));
        if (!m->parts[0].stopped) return true;
        rh_instance_free(first);
    }
}

static int do_nothing(void *data, int piece, int pieces) {
    (void)data, (void)piece, (void)pieces;
    return 0;
}

/* Whether it makes no sense without the other ranks: one end of a channel, the wait for that, or a
 * group of which this rank runs nothing. */
static bool needs_others(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    if (!rh_op_is_wait(op))
        return rh_op_is_point_to_point(op) || (rh_op_has_members(op) && op->end == index + 1);
    int posted = rh_words_find(RH_WORDS_N(graph->ops, graph->op_count), op->subject);
    return posted >= 0 && !rh_op_is_collective(&graph->ops[posted]) &&
           !rh_op_has_algorithms(&graph->ops[posted]);
}

/* Makes the step a job of one rank, without its messages. An all-reduce stays, since later ops
 * often depend on getting a likely value from it. */
static void isolate(rh_step *step) {
    step->graph->ranks = 1;
    for (int index = 0; index < step->graph->op_count; index++) {
        rh_op *op = &step->graph->ops[index];
        rh_body *body = &step->bodies[index];
        body->buffer_count = body->incoming_count = 0;
        if (rh_op_has_call(op) && op->call != RH_ALLREDUCE)
            body->collective = (rh_collective){op->call, .type = MPI_BYTE, .comm = MPI_COMM_NULL};
        if (!needs_others(step->graph, index)) continue;
        op->kind = RH_OP_CPU;
        op->memory = RH_HOST;
        body->cpu = do_nothing;
    }
}

static bool time_part(job_meter *m, int rank, double budget_us) {
    rh_instance instance = {0};
    bool ok = describe(m, rank, &instance);
    if (ok) isolate(instance.step);
    if (ok && instance.step->graph->op_count)
        ok = rh_step_commit(instance.step, m->error) &&
             rh_measure_instance(&instance, budget_us, m->error) &&
             check_is_separable(m, &m->parts[rank]);
    for (int index = 0; ok && index < instance.step->graph->declared_count; index++) {
        const rh_op *op = &instance.step->graph->ops[index];
        if (!rh_op_has_body(op)) continue;
        int number = rh_merger_find(&m->merger, op->name);
        if (number == RH_NONE) continue;
        column *c = &m->columns[number];
        c->time_us[rank] = rh_on_rank(op->time_us, 0);
        c->terms[rank] = rh_kernel_terms_of(op, c->time_us[rank]);
        c->timed_rank = rank;
        c->noise_sum += fmax(0, op->noise);
        c->chunk_sum_us += op->chunk_us;
        c->timed_count++;
    }
    rh_instance_free(&instance);
    return ok;
}

/* Lets the timed rank represent those that have none more alike. Returns the worst served. */
static int spread_times(job_meter *m, int timed) {
    int farthest = 0;
    for (int rank = 0; rank < m->job.ranks; rank++) {
        double distance = fabs(m->parts[rank].allocated_bytes - m->parts[timed].allocated_bytes) +
                          abs(rank - timed) / (double)m->job.ranks;
        if (m->merger.description_of[rank] != m->merger.description_of[timed])
            distance += OTHER_OPS_DISTANCE;
        if (!timed || distance < m->distance[rank]) {
            m->distance[rank] = distance;
            m->representatives[rank] = timed;
        }
        if (m->distance[rank] > m->distance[farthest]) farthest = rank;
    }
    return farthest;
}

/* Times the first rank of an op that the timed ranks lack, and refuses a call that some rank does.
 */
static bool complete_op(job_meter *m, int index, double budget_us) {
    const rh_op *op = &m->graph->ops[index];
    if (rh_op_has_call(op) && op->on)
        return RH_OP_REFUSE(m->graph, index, m->error,
                            "all the members of its communicator must describe it under this name");
    if (!rh_op_has_body(op) || column_of(m, op)->timed_rank != RH_NONE) return true;
    int rank = 0;
    while (!rh_op_runs_on_rank(op, rank)) rank++;
    RH_TRY(time_part(m, rank, budget_us));
    spread_times(m, rank);
    return column_of(m, op)->timed_rank != RH_NONE ||
           RH_OP_REFUSE(m->graph, index, m->error, "is not described each time that rank %d is",
                        rank);
}

static bool measure_parts(job_meter *m, rh_instance *whole, int timed_count) {
    double budget_us = fmin(RH_USUAL_BUDGET_US, BUDGET_US / timed_count);
    RH_TRY(collect_sizes(m, whole));
    rh_graph *graph = m->graph;
    if (m->merger.description_count > 1) RH_TRY(rh_merger_apply(&m->merger, whole->step));
    RH_TRY(rh_measure_packing(whole->step) || rh_step_report(whole->step, m->error));
    for (int i = 0, rank = 0; i < timed_count; i++, rank = spread_times(m, rank))
        RH_TRY(time_part(m, rank, budget_us));
    for (int op = 0; op < graph->op_count; op++) RH_TRY(complete_op(m, op, budget_us));
    for (rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (column_of(m, op)) fill_op(op, column_of(m, op), m->representatives, graph->ranks);
    return rh_graph_resolve(graph, m->error);
}

bool rh_measure_parts(rh_instance *whole, const rh_step *model, const rh_settings *settings,
                      int ranks, int most_timed, rh_error *error) {
    job_meter m = {model, settings, {.ranks = ranks}, .error = error};
    m.merger = (rh_merger){settings->workload->name, ranks, .error = error};
    m.parts = RH_NEW(&m.job.arena, rh_part, ranks);
    m.representatives = RH_NEW(&m.job.arena, int, ranks);
    m.distance = RH_NEW(&m.job.arena, double, ranks);
    bool ok = rh_arena_ok(&m.job.arena, error) &&
              measure_parts(&m, whole, most_timed < ranks ? most_timed : ranks);
    rh_instance_end_workload(whole);
    if (whole->step) whole->step->part = NULL;
    rh_merger_free(&m.merger);
    rh_job_of_parts_free(&m.job);
    return ok;
}
