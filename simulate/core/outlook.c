/* Follows one rank's instructions backwards, and adds up what must come after each. */
#include "simulate/core/outlook.h"

/* The simulation rounds to ticks, which may make anything this much shorter. */
static const rh_ticks ROUNDING = 2;

static rh_ticks at_least(double time_us) {
    return rh_later(0, time_us * RH_TICKS_PER_US - ROUNDING);
}

rh_outlook rh_outlook_create(const rh_problem *problem, rh_arena *arena) {
    const rh_graph *graph = problem->graph;
    int count = rh_most_instructions(graph, RH_NONE, problem->options.streams);
    rh_outlook outlook = {0, RH_NEW(arena, rh_ticks, count + 1),
                          RH_NEW(arena, rh_ticks, graph->op_count), 0};
    double *work_us = RH_NEW(arena, double, graph->ranks);
    for (const rh_op *op = graph->ops; work_us && op < graph->ops + graph->op_count; op++)
        for (int rank = 0; (op->time_us.each || op->on) && rank < graph->ranks; rank++)
            if (rh_op_runs_on_rank(op, rank)) work_us[rank] += rh_on_rank(op->time_us, rank);
    for (int rank = 0; work_us && rank < graph->ranks; rank++)
        if (work_us[rank] > work_us[outlook.rank]) outlook.rank = rank;
    return outlook;
}

/* What the host pays for an instruction, apart from any waiting. */
static inline rh_ticks host_cost(const rh_problem *problem, int rank, const rh_instruction *next) {
    const rh_machine *machine = problem->machine;
    const rh_op *ops = problem->graph->ops;
    if (next->scope != RH_NOT_CAPTURED) return 0;
    switch (next->action) {
    case RH_DO_RUN:
        return at_least(rh_machine_host_us(machine, &ops[next->op], rank) / next->pieces);
    case RH_DO_LAUNCH: return at_least(rh_machine_host_us(machine, &ops[next->op], rank));
    case RH_DO_LAUNCH_GRAPH: return at_least(rh_machine_graph_launch_us(machine));
    case RH_DO_RECORD: return at_least(machine->gpu.event_record_us);
    case RH_DO_STREAM_WAIT: return at_least(machine->gpu.stream_wait_us);
    default: return 0;
    }
}

static inline rh_ticks stream_cost(const rh_problem *problem, int rank,
                                   const rh_instruction *next) {
    return at_least(rh_machine_stream_us(problem->machine, &problem->graph->ops[next->op], rank));
}

static void follow_chains(const rh_outlook *outlook, const rh_problem *problem,
                          rh_instructions program) {
    rh_ticks host = 0, streams[RH_MAX_STREAMS] = {0}, *events = outlook->from_event;
    rh_ticks sync_cost = at_least(problem->machine->gpu.host_sync_us);
    for (int op = 0; op < problem->graph->op_count; op++) events[op] = 0;
    outlook->from_instruction[program.count] = 0;
    for (int i = program.count - 1; i >= 0; i--) {
        const rh_instruction *next = &program.items[i];
        if (next->action == RH_DO_LAUNCH) {
            streams[next->stream] += stream_cost(problem, outlook->rank, next);
            host = rh_later(host, streams[next->stream]);
        } else if (next->action == RH_DO_RECORD) {
            streams[next->stream] = rh_later(streams[next->stream], events[next->op]);
            host = rh_later(host, streams[next->stream]);
        } else if (next->action == RH_DO_STREAM_WAIT && !next->is_previous) {
            events[next->other] = rh_later(events[next->other], streams[next->stream]);
        } else if (next->action == RH_DO_HOST_WAIT && !next->is_previous) {
            events[next->other] = rh_later(events[next->other], host + sync_cost);
        }
        outlook->from_instruction[i] = host += host_cost(problem, outlook->rank, next);
    }
}

rh_ticks rh_outlook_update(rh_outlook *outlook, const rh_problem *problem,
                           rh_instructions program) {
    int steps = problem->options.steps;
    follow_chains(outlook, problem, program);
    outlook->each_step = *outlook->from_instruction;
    if (!problem->graph->runs_ahead) return steps * outlook->each_step;
    rh_ticks streams[RH_MAX_STREAMS] = {0}, busiest = 0;
    outlook->each_step = 0;
    for (const rh_instruction *next = program.items; next < program.items + program.count; next++) {
        outlook->each_step += host_cost(problem, outlook->rank, next);
        if (next->action != RH_DO_LAUNCH) continue;
        streams[next->stream] += stream_cost(problem, outlook->rank, next);
        busiest = rh_later(busiest, streams[next->stream]);
    }
    return rh_later(steps * busiest, (steps - 1) * outlook->each_step + *outlook->from_instruction);
}
