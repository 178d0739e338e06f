/* Makes the graphs that `infer` writes. */
#include "advise/inference.h"

#include <math.h>

enum { STEPS_IN_A_ROW = 12 };

bool rh_inference_begin(rh_inference *inference, rh_trace *trace, int ranks, bool is_strong,
                        rh_error *error) {
    rh_arena *arena = &inference->arena;
    inference->trace = trace;
    inference->machine = RH_NEW(arena, rh_machine, 1);
    inference->calibration = RH_NEW(arena, rh_calibration, 1);
    RH_TRY(rh_arena_ok(arena, error));
    RH_TRY(inference->run = rh_run_infer(trace, error));
    RH_TRY(rh_find_profiled_machine(inference->run, inference->machine, inference->calibration,
                                    error));
    inference->scenario = (rh_scenario){inference->run, inference->machine, inference->machine,
                                        .calibration = inference->calibration};
    inference->steps_in_a_row = inference->run->repeats ? STEPS_IN_A_ROW : 1;
    rh_assumptions_merge(&inference->assumptions, &inference->run->assumptions, arena);
    if (ranks && ranks != trace->world_size) {
        RH_TRY(rh_scenario_scale(&inference->scenario, ranks, is_strong, error));
        rh_scaling_assume(&inference->scenario.scaling, &inference->assumptions, arena);
        rh_assume(&inference->assumptions, arena,
                  "each rank makes as many calls as it did: no loop goes over the ranks, and a "
                  "solver needs no more steps");
    }
    return rh_arena_ok(arena, error);
}

/* A program may count on MPI's buffering its sends, which a graph may not. */
static bool make_legal(rh_inference *inference, const rh_sketch *sketch, rh_replay *replay,
                       rh_error *error) {
    for (int buffers = 0; buffers < 2; buffers++) {
        rh_replay_free(replay);
        *replay = (rh_replay){0};
        RH_TRY(rh_replay_prepare(replay, sketch, &inference->scenario,
                                 (rh_lowering){.keeps_order = true, .buffers_sends = buffers},
                                 error));
        if (!rh_schedule_baseline(replay->graph, &replay->graph->arena, error)) continue;
        if (buffers)
            rh_assume(
                &inference->assumptions, &inference->arena,
                "the program would deadlock if MPI did not buffer its sends; in the graph, the "
                "waits for those come after their receives' posts");
        return true;
    }
    return false;
}

static bool replay_as_seen(const rh_inference *inference, const rh_sketch *sketch,
                           bool buffers_sends, double *time_us, rh_error *error) {
    RH_CLEANUP(rh_replay_free) rh_replay replay = {0};
    rh_scenario unscaled = inference->scenario;
    unscaled.is_scaled = false;
    unscaled.buffers_sends = buffers_sends;
    RH_TRY(rh_replay_prepare(&replay, sketch, &unscaled, (rh_lowering){0}, error));
    return rh_replay_time(&replay, inference->steps_in_a_row, time_us, error);
}

static bool add_step(rh_inference *inference, int kind, rh_error *error) {
    rh_inferred_step *step = &inference->steps[inference->step_count++];
    RH_CLEANUP(rh_sketch_free) rh_sketch sketch = {0};
    step->kind = kind;
    rh_sketch_step(&sketch, inference->run, kind);
    rh_sketch_condense(&sketch);
    RH_TRY(replay_as_seen(inference, &sketch, false, &step->replayed_us, &(rh_error){0}) ||
           replay_as_seen(inference, &sketch, true, &step->replayed_us, error));
    RH_TRY(make_legal(inference, &sketch, &step->replay, error));
    if (step->replay.stray_part > 0)
        return RH_REFUSE(error,
                         "a kind of step cannot be continued to other ranks: some of its messages "
                         "are not between neighbours");
    RH_EACH (op, sketch.order) step->has_polls |= sketch.ops[*op].pieces > 1;
    rh_count_traffic(step->replay.graph, 1, &step->messages, &step->bytes);
    return true;
}

bool rh_inference_add_steps(rh_inference *inference, rh_error *error) {
    static const double LEAST_PART = 0.01;
    const rh_run *run = inference->run;
    RH_TRY(add_step(inference, 0, error));
    for (int kind = 1; kind < run->kind_count && inference->step_count < RH_MOST_INFERRED_KINDS;
         kind++) {
        if (run->kinds[kind].count < 2 ||
            run->kinds[kind].total_us < LEAST_PART * run->kinds->total_us)
            continue;
        rh_error why = {0};
        if (add_step(inference, kind, &why)) continue;
        if (why.status != RH_INVALID) return *error = why, false;
        rh_replay_free(&inference->steps[--inference->step_count].replay);
        inference->steps[inference->step_count] = (rh_inferred_step){0};
        rh_assume(&inference->assumptions, &inference->arena, "a kind of step is left out: %s",
                  why.message);
    }
    return rh_arena_ok(&inference->arena, error);
}

void rh_inference_free(rh_inference *inference) {
    for (int i = 0; i < inference->step_count; i++) rh_replay_free(&inference->steps[i].replay);
    rh_run_free(inference->run);
    rh_trace_free(inference->trace);
    rh_arena_free(&inference->arena);
}
