/* Times a step's ops, running one schedule after another until every alternative has had its turn.
 */
#include "calibrate/probes/ops.h"

#include "base/clock.h"
#include "base/statistics.h"
#include "calibrate/fit/fit.h"
#include "calibrate/probes/packing.h"
#include "calibrate/probes/stopwatch.h"

#include <math.h>

enum { WARM_UPS = 3, LEAST_SAMPLES = 5, MOST_SAMPLES = 101, STEPS_PER_RESET = 8 };

typedef enum { ALONE, ON_HOST, FILLER, FILLER_BESIDE, QUANTITY_COUNT } quantity;

typedef struct {
    double samples[QUANTITY_COUNT][MOST_SAMPLES];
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
    rh_stopwatch op_watch, filler_watch;
    int sample;
} meter;

static bool launch_body(meter *m, int op) {
    const rh_body *body = &m->step->bodies[op];
    rh_device *device = m->step->device;
    return device->table->launch(device, m->op_watch.stream, body->gpu, body->data,
                                 m->step->graph->ops[op].name);
}

static double lead_us(const meter *m, const record *r) {
    return RH_USUAL_LEAD_US + 2 * r->samples[ON_HOST][m->sample ? m->sample - 1 : 0];
}

static bool time_alone(meter *m, int op) {
    record *r = &m->records[op];
    if (!rh_stopwatch_start(&m->op_watch, lead_us(m, r))) return false;
    double start_us = rh_clock_us();
    bool ok = launch_body(m, op);
    r->samples[ON_HOST][m->sample] = rh_clock_us() - start_us;
    return ok && rh_stopwatch_stop(&m->op_watch) &&
           rh_stopwatch_read(&m->op_watch, &r->samples[ALONE][m->sample]);
}

/* The op is on the more urgent stream, so it takes what it can use, and the filler ends that much
 * later. The filler is several times as long, so that the op ends first. */
static bool time_beside_filler(meter *m, int op) {
    record *r = &m->records[op];
    rh_device *device = m->step->device;
    rh_stopwatch *watch = &m->filler_watch;
    rh_filler filler = {device, 100 + 3 * r->samples[ALONE][m->sample], 1};
    for (quantity q = FILLER; q <= FILLER_BESIDE; q++) {
        bool ok = rh_stopwatch_start(watch, lead_us(m, r)) &&
                  rh_filler_launch(&filler, watch->stream) && rh_stopwatch_stop(watch);
        if (ok && q == FILLER_BESIDE)
            ok = device->table->stream_wait(device, m->op_watch.stream, watch->start) &&
                 launch_body(m, op);
        if (!ok || !rh_stopwatch_read(watch, &r->samples[q][m->sample])) return false;
    }
    return true;
}

static void perform(meter *m, const rh_instruction *instruction, bool beside) {
    rh_step *step = m->step;
    rh_device *device = step->device;
    if (device && instruction->action == RH_DO_LAUNCH &&
        step->graph->ops[instruction->op].kind == RH_OP_GPU) {
        if (rh_step_is_sound(step) && device->table->drain(device) &&
            (beside ? time_beside_filler : time_alone)(m, instruction->op))
            device->table->drain(device);
        return;
    }
    double start_us = rh_clock_us();
    rh_step_perform(step, instruction);
    if (instruction->action == RH_DO_RUN)
        m->records[instruction->op].samples[ALONE][m->sample] = rh_clock_us() - start_us;
}

static void run_step(meter *m, rh_instructions program) {
    for (int beside = 0; beside <= (m->step->device != NULL); beside++)
        for (int i = 0; i < program.count; i++) perform(m, &program.items[i], beside);
}

static void take_samples(meter *m, rh_instructions program) {
    double start_us = rh_clock_us();
    m->sample = 0;
    for (int turn = 0; m->sample < MOST_SAMPLES; turn++) {
        if (m->reset.call && turn % STEPS_PER_RESET == 0) m->reset.call(m->reset.context);
        run_step(m, program);
        m->sample += turn >= WARM_UPS;
        if (rh_largest(m->step->comm, rh_clock_us() - start_us) > m->budget_us &&
            m->sample >= LEAST_SAMPLES)
            break;
    }
}

static double mean_over_ranks(const rh_step *step, double value) {
    double sum = value;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, step->comm);
    return sum / step->graph->ranks;
}

static bool store(meter *m, int index) {
    rh_op *op = &m->step->graph->ops[index];
    record *r = &m->records[index];
    r->measured = true;
    if (op->kind != RH_OP_CPU && op->kind != RH_OP_GPU) return true;
    double shares[MOST_SAMPLES];
    for (int i = 0; i < m->sample; i++)
        shares[i] =
            rh_fit_share(r->samples[ALONE][i], r->samples[FILLER][i], r->samples[FILLER_BESIDE][i]);
    if (op->kind == RH_OP_GPU) {
        op->share = rh_fit_round(mean_over_ranks(m->step, rh_median(shares, m->sample)));
        op->host_us =
            rh_fit_round(mean_over_ranks(m->step, rh_median(r->samples[ON_HOST], m->sample)));
    }
    return rh_step_pool(m->step, rh_fit_round(rh_median(r->samples[ALONE], m->sample)),
                        &op->time_us);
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

static bool measure_with(meter *m, int wanted) {
    rh_step *step = m->step;
    rh_instructions program;
    if (!select_with(m, wanted)) return false;
    rh_ordering_follow(&m->ordering, step->graph->in_file_order);
    rh_schedule_from_ordering(m->schedule, &m->ordering);
    if (!rh_step_agree(step, rh_step_compile(step, m->schedule, &program))) return false;
    take_samples(m, program);
    bool ok = rh_step_agree(step, rh_step_is_sound(step));
    for (int i = 0; ok && i < m->schedule->length; i++)
        if (!m->records[m->schedule->order[i].op].measured) ok = store(m, m->schedule->order[i].op);
    return ok;
}

static bool set_up(meter *m) {
    rh_step *step = m->step;
    m->schedule = rh_schedule_create(step->graph, &m->arena);
    m->records = RH_NEW(&m->arena, record, step->graph->op_count);
    if (!rh_ordering_init(&m->ordering, step->graph, step->staged, &m->arena))
        return rh_out_of_memory(&step->error);
    for (int op = 0; op < step->graph->op_count; op++) /* algorithms have no times of their own */
        m->records[op].measured = step->graph->ops[op].kind == RH_OP_EXCHANGE;
    return !step->device || (rh_stopwatch_create(&m->op_watch, step->device, true) &&
                             rh_stopwatch_create(&m->filler_watch, step->device, false));
}

static bool measure(rh_step *step, rh_hook reset, double budget_us, rh_error *error) {
    meter m = {.step = step, .reset = reset, .budget_us = budget_us};
    bool ok = rh_step_agree(step, set_up(&m)) && rh_measure_packing(step);
    for (int op = 0; ok && op < step->graph->declared_count; op++)
        if (!m.records[op].measured && !rh_op_has_members(&step->graph->ops[op]))
            ok = measure_with(&m, op);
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
