/* Simulates sketches, and adds a run's windows up. */
#include "advise/replay.h"

#include "model/problem/uncertainty.h"

#include <math.h>

/* So many spreads each way hold nine times in ten. */
static const double SPREADS = 1.65;

/* The standard deviation of a program's work from one launch to the next, as a fraction. */
static const double WORK_SPREAD = 0.03;

static const double RUN_BUDGET_US = 2e6, MOST_STRAY_PART = 0.02;

bool rh_replay_prepare(rh_replay *replay, const rh_sketch *sketch, const rh_scenario *scenario,
                       rh_lowering how, rh_error *error) {
    int *origins = NULL;
    how.profiled = scenario->profiled;
    how.buffers_sends |= scenario->buffers_sends;
    RH_TRY(replay->graph = rh_sketch_to_graph(sketch, how, &origins, error));
    replay->origins = origins;
    if (scenario->is_scaled)
        RH_TRY(rh_graph_scale(replay->graph, &scenario->scaling, &replay->stray_part, error));
    RH_TRY(rh_graph_resolve(replay->graph, error));
    RH_TRY(rh_problem_bind(&replay->problem, replay->graph, scenario->machine,
                           rh_choose_collectives, error));
    replay->problem.options.steps = 1;
    replay->schedule = rh_sketch_schedule(replay->graph);
    return rh_arena_ok(&replay->graph->arena, error);
}

bool rh_replay_time(const rh_replay *replay, int steps, double *time_us, rh_error *error) {
    rh_problem problem = replay->problem;
    problem.options.steps = (int)fmin(steps, rh_most_steps(problem.graph));
    return rh_simulate_lean(problem, &replay->schedule, 1, time_us, error);
}

static rh_problem with_work_times(rh_problem problem, double factor, rh_arena *arena) {
    rh_graph *graph = rh_arena_copy(arena, problem.graph, 1, sizeof *graph);
    if (!graph) return problem;
    graph->ops = rh_arena_copy(arena, graph->ops, (size_t)graph->op_count, sizeof *graph->ops);
    for (rh_op *op = graph->ops; op && op < graph->ops + graph->op_count; op++)
        op->time_us = rh_scaled_times(op->time_us, graph->ranks, factor, arena);
    problem.graph = graph;
    return problem;
}

bool rh_replay_vary(const rh_replay *replay, const rh_scenario *scenario, rh_varied_time *time,
                    rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_uncertainty uncertainty = rh_uncertainty_of(&replay->problem, scenario->calibration);
    RH_TRY(rh_replay_time(replay, 1, &time->us[RH_AS_GIVEN], error));
    for (int variant = RH_CHEAP_MESSAGES; variant < RH_VARIANTS; variant++) {
        double spreads = variant == RH_CHEAP_MESSAGES ? -SPREADS : SPREADS;
        rh_replay varied = *replay;
        varied.problem =
            rh_problem_varied(replay->problem, &uncertainty, RH_FROM_MESSAGES, spreads, &arena);
        if (!arena.failed)
            varied.problem = with_work_times(varied.problem, exp(-spreads * WORK_SPREAD), &arena);
        RH_TRY(rh_arena_ok(&arena, error));
        RH_TRY(rh_replay_time(&varied, 1, &time->us[variant], error));
    }
    return true;
}

rh_timeline *rh_replay_timeline(const rh_replay *replay, rh_arena *arena, rh_error *error) {
    bool needs_routes = replay->problem.machine->topology.kind == RH_PLATFORM_FILE;
    return rh_simulate_timeline(replay->problem, needs_routes ? RH_ENGINE_SIMGRID : RH_ENGINE_LEAN,
                                replay->schedule, arena, error);
}

void rh_count_traffic(const rh_graph *graph, double times, double *messages, double *bytes) {
    for (const rh_channel *c = graph->channels; c && c < graph->channels + graph->channel_count;
         c++) {
        *messages += times * c->message_count;
        for (int i = 0; i < c->message_count; i++) *bytes += times * c->messages[i].bytes;
    }
}

typedef struct {
    const rh_scenario *scenario;
    rh_run_prediction *prediction;
    rh_assumptions *assumptions;
    rh_arena *arena;
    double messages_us[RH_VARIANTS]; /* the run, with the messages' costs alone varied */
    double stray_messages, heaviest;
    rh_assumptions of_heaviest;
    rh_uncertainty uncertainty;
} summing;

/* The host's wait for its streams at a window's end goes to the last launch. */
static void add_intervals(summing *s, const rh_sketch *sketch, const rh_replay *replay,
                          const rh_timeline *timeline, double weight) {
    int label = 0;
    for (const rh_interval *i = timeline->intervals; i < timeline->intervals + timeline->count;
         i++) {
        if (i->lane != RH_LANE_HOST) continue;
        int origin = i->op == RH_NONE || i->op >= replay->graph->declared_count
                         ? RH_NONE
                         : replay->origins[i->op];
        const rh_sketch_op *op = origin == RH_NONE ? NULL : &sketch->ops[origin];
        if (op) label = op->label;
        bool is_work =
            op && !i->is_waiting && (op->kind == RH_OP_CPU || rh_sketch_is_on_stream(op));
        rh_label_time *time = &s->prediction->labels[label];
        *(is_work ? &time->work_us : &time->call_us) += weight * (i->end_us - i->start_us);
    }
}

static bool add_window(summing *s, rh_run_window window, rh_error *error) {
    RH_CLEANUP(rh_sketch_free) rh_sketch sketch = {0};
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_sketch_slots(&sketch, s->scenario->run, window.slots);
    rh_sketch_condense(&sketch);
    RH_TRY(rh_replay_prepare(&replay, &sketch, s->scenario, (rh_lowering){0}, error));
    RH_TRY(rh_problem_check_costs(&replay.problem, s->scenario->calibration, error));
    const rh_timeline *timeline = rh_replay_timeline(&replay, &arena, error);
    double time_us = 0, messages = 0, bytes = 0;
    RH_TRY(timeline && rh_replay_time(&replay, 1, &time_us, error));
    add_intervals(s, &sketch, &replay, timeline, window.weight);
    s->messages_us[RH_AS_GIVEN] += window.weight * time_us;
    rh_uncertainty uncertainty = rh_uncertainty_of(&replay.problem, s->scenario->calibration);
    for (int variant = RH_CHEAP_MESSAGES; variant < RH_VARIANTS; variant++) {
        rh_replay varied = replay;
        double varied_us = 0;
        varied.problem =
            rh_problem_varied(replay.problem, &uncertainty, RH_FROM_MESSAGES,
                              variant == RH_CHEAP_MESSAGES ? -SPREADS : SPREADS, &arena);
        RH_TRY(rh_arena_ok(&arena, error) && rh_replay_time(&varied, 1, &varied_us, error));
        s->messages_us[variant] += window.weight * varied_us;
    }
    rh_count_traffic(replay.graph, window.weight, &messages, &bytes);
    s->prediction->messages += messages;
    s->prediction->bytes += bytes;
    s->stray_messages += replay.stray_part * window.weight * time_us;
    if (window.weight * time_us <= s->heaviest) return true;
    s->heaviest = window.weight * time_us;
    s->uncertainty = uncertainty;
    s->of_heaviest = (rh_assumptions){0};
    rh_assumptions_find(&s->of_heaviest, &replay.problem, s->scenario->calibration, s->arena);
    return true;
}

static rh_prediction interval_of(const summing *s) {
    double us = s->messages_us[RH_AS_GIVEN], work_us = 0;
    if (us <= 0) return (rh_prediction){0};
    for (int label = 0; label < s->scenario->run->label_count; label++)
        work_us += s->prediction->labels[label].work_us;
    double work = SPREADS * WORK_SPREAD * work_us / us;
    double below = hypot(hypot(log(s->messages_us[RH_CHEAP_MESSAGES] / us), work),
                         log1p(s->uncertainty.model_below));
    double above = hypot(hypot(log(s->messages_us[RH_DEAR_MESSAGES] / us), work),
                         log1p(s->uncertainty.model_above));
    return (rh_prediction){us, us * exp(-below), us * exp(above)};
}

bool rh_predict_run(const rh_scenario *scenario, const rh_observer *observer,
                    rh_run_prediction *prediction, rh_assumptions *assumptions, rh_arena *arena,
                    rh_error *error) {
    *prediction =
        (rh_run_prediction){.labels = RH_NEW(arena, rh_label_time, scenario->run->label_count)};
    rh_run_windows windows = rh_cut_windows(scenario, RUN_BUDGET_US, arena);
    RH_TRY(rh_arena_ok(arena, error));
    summing s = {scenario, prediction, assumptions, .arena = arena};
    for (int i = 0; i < windows.count; i++) {
        if (rh_should_stop(observer)) return RH_FAIL(error, "interrupted");
        rh_tell(observer, RH_NOTE_PROGRESS, "simulating part %d of %d of the run", i + 1,
                windows.count);
        RH_TRY(add_window(&s, windows.items[i], error));
    }
    prediction->time = interval_of(&s);
    double stray_part = s.stray_messages / fmax(1e-9, prediction->time.us);
    if (stray_part > MOST_STRAY_PART)
        return RH_REFUSE(error,
                         "the run cannot be continued to other ranks: outside its main step, many "
                         "messages are not between neighbours; trace it at that size");
    if (stray_part > 0)
        rh_assume(assumptions, arena,
                  "a few messages outside the main step are not between neighbours, "
                  "and are left out");
    if (windows.is_sample)
        rh_assume(assumptions, arena,
                  "a sample of %d parts of the run was simulated, and stands for all",
                  windows.count);
    /* What the profiled machine lacks is in the program's own times. */
    if (scenario->is_scaled || strcmp(scenario->machine->source, scenario->profiled->source) != 0)
        rh_assumptions_merge(assumptions, &s.of_heaviest, arena);
    return rh_arena_ok(arena, error);
}

/* The main step, unless others have the messages. */
static rh_slot_range telling_slots(const rh_run *run) {
    for (int kind = 0; kind < run->kind_count; kind++) {
        rh_slot_range slots = run->steps[run->kinds[kind].typical].slots;
        for (int slot = slots.first_slot; slot < slots.end_slot; slot++)
            if (run->labels[run->slots[slot].label].kind == RH_POST_SEND) return slots;
    }
    return run->steps[run->kinds->typical].slots;
}

bool rh_scenario_scale(rh_scenario *scenario, int ranks, bool is_strong, rh_error *error) {
    const rh_run *run = scenario->run;
    const rh_trace *trace = run->trace;
    if (trace->world_size == 1)
        return RH_REFUSE(error,
                         "a run of one rank shows nothing of its messages; trace at least two");
    if (trace->world_size != run->ranks && trace->message_count)
        return RH_REFUSE(
            error, "the messages of only some ranks cannot be continued; give the files of all");
    rh_rank_grid declared = {0};
    for (int axis = 0; axis < RH_MOST_RECORDED_AXES && trace->grid.sizes[axis] > 0; axis++) {
        if (trace->grid.sizes[axis] == 1) continue;
        declared.wraps[declared.axis_count] = trace->grid.wraps[axis];
        declared.sizes[declared.axis_count++] = trace->grid.sizes[axis];
    }
    RH_CLEANUP(rh_sketch_free) rh_sketch sketch = {0};
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    rh_sketch_slots(&sketch, run, telling_slots(run));
    rh_sketch_condense(&sketch);
    RH_TRY(replay.graph = rh_sketch_to_graph(&sketch, (rh_lowering){.profiled = scenario->profiled},
                                             &(int *){NULL}, error));
    RH_TRY(rh_scaling_find(replay.graph, declared.axis_count ? &declared : NULL, &scenario->scaling,
                           error));
    rh_scaling_aim(&scenario->scaling, ranks, is_strong ? trace->world_size : ranks);
    return scenario->is_scaled = true;
}
