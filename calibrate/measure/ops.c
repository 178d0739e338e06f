/* Times a step's ops: MPI's packing of their datatypes that have gaps, and then their bodies, in
 * one schedule after another until every alternative has had its turn. */
#include "calibrate/measure/measure.h"

#include "base/os/clock.h"
#include "base/statistics.h"
#include "calibrate/fit/fit.h"
#include "calibrate/measure/kernel.h"
#include "calibrate/probes/probes.h"
#include "model/schedule/serial.h"
#include "mpi/datatypes.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PACKING_TRIALS = 7, LARGEST_TIMED_BYTES = 64 << 20 };
enum { BYTES, TIME_US, TOTAL_COUNT };

/* A receive's buffer gets back what was packed from it. */
static double packing_us(const rh_buffer *b, bool unpacks, void *packed, int room) {
    double start_us = rh_clock_us();
    MPI_Pack(b->address, b->count, b->type, packed, room, &(int){0}, MPI_COMM_SELF);
    if (unpacks) {
        start_us = rh_clock_us();
        MPI_Unpack(packed, room, &(int){0}, b->address, b->count, b->type, MPI_COMM_SELF);
    }
    return rh_clock_us() - start_us;
}

static bool add_buffer(const rh_buffer *buffer, bool unpacks, double totals[TOTAL_COUNT]) {
    double bytes = rh_payload_bytes(buffer->count, buffer->type);
    if (bytes == 0 || bytes > LARGEST_TIMED_BYTES || !rh_type_has_gaps(buffer->count, buffer->type))
        return true;
    int room = 0;
    MPI_Pack_size(buffer->count, buffer->type, MPI_COMM_SELF, &room);
    void *packed = malloc((size_t)room);
    if (!packed) return false;
    double times_us[PACKING_TRIALS];
    for (int i = 0; i < PACKING_TRIALS; i++)
        times_us[i] = packing_us(buffer, unpacks, packed, room);
    free(packed);
    totals[BYTES] += bytes;
    totals[TIME_US] += rh_median(times_us, PACKING_TRIALS);
    return true;
}

bool rh_measure_packing(rh_step *step) {
    bool ok = true;
    for (int index = 0; index < step->graph->op_count; index++) {
        rh_op *op = &step->graph->ops[index];
        if (!rh_op_is_point_to_point(op) || op->memory != RH_HOST) continue;
        const rh_body *body = &step->bodies[index];
        double totals[TOTAL_COUNT] = {0};
        for (int i = 0; ok && rh_op_runs_on_rank(op, step->rank) && i < body->buffer_count; i++)
            ok = add_buffer(&body->buffers[i], rh_op_only_receives(op), totals);
        MPI_Allreduce(MPI_IN_PLACE, totals, TOTAL_COUNT, MPI_DOUBLE, MPI_SUM, step->comm);
        if (totals[TIME_US] > 0)
            op->packing_bytes_per_s = rh_fit_round(1e6 * totals[BYTES] / totals[TIME_US]);
    }
    return rh_step_agree(step, ok || rh_out_of_memory(&step->error));
}

enum { WARM_UPS = 3, LEAST_SAMPLES = 5, MOST_SAMPLES = 101, STEPS_PER_RESET = 8, TRIED_CHUNKS = 8 };

typedef struct {
    double samples[RH_TRIAL_COUNT][MOST_SAMPLES]; /* a cpu op has only those of its time alone */
    double host_samples[MOST_SAMPLES];
    double chunk_samples[MOST_SAMPLES]; /* by how much it took longer in chunks, for each */
    int chunks;                         /* in which it is tried too; 0 for none */
    rh_kernel_times latest;
    bool measured;
} record;

typedef struct {
    rh_step *step;
    rh_hook reset;
    double budget_us; /* for one schedule */
    rh_arena arena;
    rh_ordering ordering;
    rh_schedule *schedule;
    record *records; /* by op */
    rh_kernel_prober prober;
    MPI_Comm sharers; /* of this rank's GPU, if it has one */
    MPI_Win window;   /* holds the next, where there are others */
    atomic_bool *is_gpu_taken;
    bool skips_nccl;
    int sample, sample_count;
} meter;

/* A trial needs the GPU to itself. The model adds what ranks that share one do to each other. They
 * may run different ops, so they take it as they come. */
static void take_gpu(const meter *m) {
    if (m->is_gpu_taken) rh_step_await_device(m->step); /* its NCCL ops may need the others */
    while (m->is_gpu_taken && atomic_exchange(m->is_gpu_taken, true)) sched_yield();
}

static void leave_gpu(const meter *m) {
    if (!m->is_gpu_taken) return;
    rh_step_await_device(m->step);
    *m->is_gpu_taken = false;
}

static void try_kernel(meter *m, int op, rh_kernel_trial trial) {
    rh_step *step = m->step;
    rh_kernel_body kernel = {step->bodies[op].gpu, step->bodies[op].data,
                             step->graph->ops[op].name};
    record *r = &m->records[op];
    rh_step_await_device(step);
    if (rh_step_is_sound(step)) rh_kernel_try(&m->prober, &kernel, trial, &r->latest);
    r->samples[trial][m->sample] = r->latest.found_us[trial];
    if (trial == RH_TRIAL_ALONE) r->host_samples[m->sample] = r->latest.host_us;
}

static void launch(meter *m, const rh_instruction *instruction, rh_kernel_trial trial) {
    const rh_op *op = &m->step->graph->ops[instruction->op];
    if (rh_op_is_nccl(op)) {
        if (!m->skips_nccl) rh_step_perform(m->step, instruction);
        return;
    }
    take_gpu(m);
    if (rh_op_has_body(op))
        try_kernel(m, instruction->op, trial);
    else
        rh_step_perform(m->step, instruction);
    leave_gpu(m);
}

static void perform(meter *m, const rh_instruction *instruction, rh_kernel_trial trial) {
    if (instruction->action == RH_DO_LAUNCH) {
        launch(m, instruction, trial);
        return;
    }
    double start_us = rh_clock_us();
    rh_step_perform(m->step, instruction);
    if (instruction->action == RH_DO_RUN && trial <= RH_TRIAL_SLOTS)
        m->records[instruction->op].samples[RH_TRIAL_ALONE][m->sample] = rh_clock_us() - start_us;
}

typedef struct {
    const rh_body *body;
    int chunks;
} chunked_body;

static int launch_chunks(void *data, void *stream) {
    const chunked_body *c = data;
    int status = 0;
    for (int chunk = 0; !status && chunk < c->chunks; chunk++)
        status = c->body->gpu_chunk(c->body->chunk_data, stream, chunk, c->chunks);
    return status;
}

static double time_in_chunks(meter *m, rh_instruction whole, int chunks) {
    rh_step *step = m->step;
    if (whole.action == RH_DO_RUN) {
        double start_us = rh_clock_us();
        for (whole.pieces = chunks; whole.piece < chunks; whole.piece++)
            rh_step_perform(step, &whole);
        return rh_clock_us() - start_us;
    }
    chunked_body all = {&step->bodies[whole.op], chunks};
    rh_kernel_body kernel = {launch_chunks, &all, step->graph->ops[whole.op].name};
    rh_kernel_times times = m->records[whole.op].latest;
    take_gpu(m);
    rh_step_await_device(step);
    if (rh_step_is_sound(step)) rh_kernel_try(&m->prober, &kernel, RH_TRIAL_ALONE, &times);
    rh_step_await_device(step);
    leave_gpu(m);
    return times.found_us[RH_TRIAL_ALONE];
}

/* Right after a step whose ops were whole, so that a drift of the machine cancels. */
static void run_in_chunks(meter *m, rh_instructions program) {
    rh_step_begin(m->step, program);
    for (const rh_instruction *i = program.items; i < program.items + program.count; i++) {
        record *r = i->action == RH_DO_RUN || i->action == RH_DO_LAUNCH ? &m->records[i->op] : NULL;
        if (r && r->chunks)
            r->chunk_samples[m->sample] =
                (time_in_chunks(m, *i, r->chunks) - r->samples[RH_TRIAL_ALONE][m->sample]) /
                r->chunks;
        else if (i->action == RH_DO_LAUNCH && rh_op_is_nccl(&m->step->graph->ops[i->op]))
            launch(m, i, RH_TRIAL_ALONE);
        else
            rh_step_perform(m->step, i);
    }
    rh_step_await_streams(m->step);
}

/* Returns whether any op of the schedule is yet to be tried in chunks. */
static bool choose_chunks(meter *m) {
    const rh_graph *graph = m->step->graph;
    bool any = false;
    for (int place = 0; place < m->schedule->length; place++) {
        int op = m->schedule->order[place].op, group = rh_chunk_group_of(graph, op);
        bool is_tried =
            group != RH_NONE && rh_op_has_body(&graph->ops[op]) && !m->records[op].measured;
        m->records[op].chunks = is_tried ? (int)fmin(TRIED_CHUNKS, graph->ops[group].chunks) : 0;
        any |= is_tried;
    }
    return any;
}

/* Runs a step for each of the trials. */
static void run_turn(meter *m, rh_instructions program, int turn, rh_kernel_trial first,
                     rh_kernel_trial last) {
    if (m->reset.call && turn % STEPS_PER_RESET == 0) m->reset.call(m->reset.context);
    for (rh_kernel_trial trial = first; trial <= last; trial++) {
        rh_step_begin(m->step, program);
        for (int i = 0; i < program.count; i++) perform(m, &program.items[i], trial);
        rh_step_await_streams(m->step);
    }
}

static void take_samples(meter *m, rh_instructions program) {
    double start_us = rh_clock_us();
    bool has_chunks = choose_chunks(m);
    m->sample = 0;
    for (int turn = 0; m->sample < MOST_SAMPLES; turn++) {
        run_turn(m, program, turn, RH_TRIAL_ALONE,
                 m->step->device ? RH_TRIAL_SLOTS : RH_TRIAL_ALONE);
        if (has_chunks) run_in_chunks(m, program);
        m->sample += turn >= WARM_UPS;
        if (rh_largest(m->step->comm, rh_clock_us() - start_us) > m->budget_us &&
            m->sample >= LEAST_SAMPLES)
            break;
    }
    m->sample_count = m->sample;
    /* These come last, since the trial of bandwidth empties the GPU's cache. */
    for (m->sample = 0; m->step->device && m->sample < LEAST_SAMPLES; m->sample++)
        run_turn(m, program, m->sample, RH_TRIAL_WAVE, RH_TRIAL_BANDWIDTH);
}

static void store_kernel(const meter *m, record *r, rh_op *op) {
    rh_kernel_times times = {.host_us = rh_median(r->host_samples, m->sample_count)};
    for (rh_kernel_trial trial = 0; trial < RH_TRIAL_COUNT; trial++)
        times.found_us[trial] =
            rh_median(r->samples[trial], trial <= RH_TRIAL_SLOTS ? m->sample_count : LEAST_SAMPLES);
    rh_kernel_describe(&times, op);
    rh_kernel_terms own = {{0}}, sum;
    if (rh_op_runs_on_rank(op, m->step->rank))
        own = rh_kernel_terms_of(op, times.found_us[RH_TRIAL_ALONE]);
    MPI_Allreduce(own.values, sum.values, RH_KERNEL_TERM_COUNT, MPI_DOUBLE, MPI_SUM, m->step->comm);
    rh_kernel_pool(&sum, op);
}

static void store_noise(const meter *m, const record *r, rh_op *op) {
    bool is_own = rh_op_runs_on_rank(op, m->step->rank);
    double times_us[MOST_SAMPLES];
    memcpy(times_us, r->samples[RH_TRIAL_ALONE], sizeof times_us);
    double sums[] = {is_own ? rh_fit_jitter(times_us, m->sample_count) : 0, is_own};
    MPI_Allreduce(MPI_IN_PLACE, sums, RH_COUNT(sums), MPI_DOUBLE, MPI_SUM, m->step->comm);
    op->noise = rint(1e3 * sums[0] / fmax(1, sums[1])) / 1e3;
}

static void store_chunk_cost(const meter *m, record *r, rh_op *op) {
    bool is_own = rh_op_runs_on_rank(op, m->step->rank);
    double sums[] = {is_own ? rh_median(r->chunk_samples, m->sample_count) : 0, is_own};
    MPI_Allreduce(MPI_IN_PLACE, sums, RH_COUNT(sums), MPI_DOUBLE, MPI_SUM, m->step->comm);
    op->chunk_us = rh_fit_round(fmax(0, sums[0] / fmax(1, sums[1])));
}

static bool store(meter *m, int index) {
    rh_op *op = &m->step->graph->ops[index];
    record *r = &m->records[index];
    r->measured = true;
    if (!rh_op_has_body(op)) return true;
    store_noise(m, r, op);
    if (r->chunks) store_chunk_cost(m, r, op);
    if (rh_op_is_kernel(op)) store_kernel(m, r, op);
    double time_us = rh_median(r->samples[RH_TRIAL_ALONE], m->sample_count);
    return rh_step_pool(m->step, rh_fit_round(time_us), &op->time_us);
}

/* Prefers the choices that bring in the most ops without a time, and falls back on any legal ones.
 */
static bool select_with(meter *m, int wanted) {
    const rh_graph *graph = m->step->graph;
    rh_selection *selection = &m->ordering.selection;
    rh_error illegal;
    for (int op = graph->declared_count - 1; op >= wanted; op--)
        if (!m->records[op].measured && !rh_op_has_members(&graph->ops[op]))
            rh_selection_include(selection, op);
    if (rh_ordering_begin(&m->ordering, &illegal)) return true;
    rh_selection_reset(selection);
    rh_error other;
    do
        if (rh_ordering_begin(&m->ordering, &other) && selection->active[wanted]) return true;
    while (rh_selection_next(selection));
    m->step->error = illegal;
    return false;
}

/* A trial waits for the device. Where NCCL ops could then deadlock, they are left out. They have no
 * time of their own to measure, and the other ops find what is in their buffers. */
static bool settle_nccl(meter *m) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    const rh_graph *graph = m->step->graph;
    const bool *can_drain = rh_schedule_safe_drains(m->schedule, graph, &scratch);
    m->skips_nccl = false;
    for (int place = 0; can_drain && place < m->schedule->length; place++) {
        int op = m->schedule->order[place].op;
        const rh_op *own = &graph->ops[op];
        m->skips_nccl |= rh_op_is_on_stream(own) && !rh_op_is_nccl(own) && !can_drain[op];
    }
    return rh_step_agree_ready(m->step, &scratch);
}

static bool measure_with(meter *m, int wanted) {
    rh_step *step = m->step;
    rh_instructions program;
    if (!select_with(m, wanted)) return false;
    rh_ordering_follow(&m->ordering, step->graph->in_file_order);
    rh_schedule_from_ordering(m->schedule, &m->ordering);
    if (!rh_step_agree(step, rh_step_compile(step, m->schedule, &program))) return false;
    if (!settle_nccl(m)) return false;
    take_samples(m, program);
    bool ok = rh_step_agree(step, rh_step_is_sound(step));
    for (int i = 0; ok && i < m->schedule->length; i++)
        if (!m->records[m->schedule->order[i].op].measured) ok = store(m, m->schedule->order[i].op);
    return ok;
}

/* In turn, since this times the GPU's clock and its events. */
static bool open_prober(meter *m) {
    bool ok = true;
    for (int turn = 0; m->step->device && turn < rh_size_of(m->sharers); turn++) {
        if (turn == rh_rank_in(m->sharers)) ok = rh_kernel_prober_open(&m->prober, m->step->device);
        MPI_Barrier(m->sharers);
    }
    return ok;
}

static void find_sharers(meter *m) {
    m->sharers = rh_gpu_comm(m->step->device, m->step->comm);
    if (rh_size_of(m->sharers) == 1) return;
    MPI_Aint bytes = rh_rank_in(m->sharers) ? 0 : sizeof *m->is_gpu_taken;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, m->sharers, (void *)&m->is_gpu_taken,
                            &m->window);
    if (bytes) *m->is_gpu_taken = false;
    MPI_Win_shared_query(m->window, 0, &bytes, &(int){0}, (void *)&m->is_gpu_taken);
    MPI_Barrier(m->sharers);
}

static bool measure(rh_step *step, rh_hook reset, double budget_us, rh_error *error) {
    meter m = {.step = step, .reset = reset, .budget_us = budget_us};
    m.schedule = rh_schedule_create(step->graph, &m.arena);
    m.records = RH_NEW(&m.arena, record, step->graph->op_count);
    bool ok =
        rh_ordering_init(&m.ordering, step->graph, &m.arena) || rh_out_of_memory(&step->error);
    for (int op = 0; ok && op < step->graph->op_count;
         op++) /* algorithms have no times of their own */
        m.records[op].measured = rh_op_is_algorithm(&step->graph->ops[op]);
    if (step->device) find_sharers(&m);
    ok =
        rh_step_agree(step, ok) && rh_step_agree(step, open_prober(&m)) && rh_measure_packing(step);
    for (int op = 0; ok && op < step->graph->declared_count; op++)
        if (!m.records[op].measured && !rh_op_has_members(&step->graph->ops[op]))
            ok = measure_with(&m, op);
    rh_kernel_prober_close(&m.prober);
    if (m.is_gpu_taken) MPI_Win_free(&m.window);
    if (step->device) MPI_Comm_free(&m.sharers);
    rh_arena_free(&m.arena);
    return rh_step_report(step, error);
}

bool rh_measure_ops(rh_step *step, rh_hook reset, rh_error *error) {
    return measure(step, reset, RH_USUAL_BUDGET_US, error);
}

static void start_afresh(void *instance) { rh_instance_prepare(instance, 0); }

bool rh_measure_instance(const rh_instance *instance, double budget_us, rh_error *error) {
    return measure(instance->step, (rh_hook){start_afresh, (void *)instance}, budget_us, error);
}
