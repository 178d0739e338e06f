/* A simulated host thread: runs its rank's instructions. */
#include "simulate/core/network.h"
#include "simulate/core/noise.h"
#include "simulate/core/send_queue.h"
#include "simulate/core/streams.h"

static const rh_ticks LEAST_LOSS = RH_TICKS_PER_US / 20.0;

/* Each function here that returns bool says whether the host can go on. If not, it is resumed
 * later and tries the same instruction again. */

static bool catch_up(rh_simulation *simulation, int rank) {
    rh_ticks clock = simulation->hosts[rank].clock;
    if (clock <= rh_now(simulation)) return true;
    rh_at(simulation, clock, RH_ON_HOST, rank);
    return false;
}

/* Work that ran beside traffic takes longer, and the delay may meet more traffic in turn. */
static bool make_up_lost_time(rh_simulation *simulation, int rank) {
    rh_host *host = &simulation->hosts[rank];
    if (!host->has_worked) return true;
    if (!catch_up(simulation, rank)) return false;
    rh_ticks lost = rint(rh_send_queue_lost(simulation, rank) - host->lost_before);
    host->has_worked = lost >= LEAST_LOSS;
    if (!host->has_worked) return true;
    host->lost_before += lost;
    host->clock += lost;
    if (rank == simulation->watched_rank) {
        int op = host->program->step.items[host->next - 1].op;
        rh_note_interval(simulation, (rh_interval){.lane = RH_LANE_HOST, .op = op}, host->began,
                         host->clock);
        host->began = host->clock;
    }
    return catch_up(simulation, rank);
}

/* Cuts fall on whole ticks, and the pieces add up to exactly the whole. */
static rh_ticks piece_duration(const rh_op *op, const rh_instruction *instruction, int rank) {
    if (instruction->pieces == 1) return rh_to_ticks(rh_on_rank(op->time_us, rank));
    double piece_us = rh_on_rank(op->time_us, rank) / instruction->pieces;
    return rh_to_ticks(piece_us * (instruction->piece + 1)) -
           rh_to_ticks(piece_us * instruction->piece);
}

static bool is_even_work(const rh_simulation *simulation, const rh_instruction *instruction) {
    return instruction->action == RH_DO_RUN && !simulation->problem.options.noise_draw &&
           !simulation->problem.graph->ops[instruction->op].time_us.each;
}

static void find_even_work(const rh_simulation *simulation, const rh_sim_program *program) {
    rh_even_work work = {0};
    for (int i = program->step.count - 1; i >= 0; i--) {
        const rh_instruction *instruction = &program->step.items[i];
        program->even_work[i] = work;
        if (!is_even_work(simulation, instruction)) {
            work = (rh_even_work){0};
            continue;
        }
        work.count++;
        work.duration +=
            piece_duration(&simulation->problem.graph->ops[instruction->op], instruction, 0);
    }
}

void rh_hosts_reset(rh_simulation *simulation) {
    const rh_graph *graph = simulation->problem.graph;
    for (int set = 0; set < graph->op_sets.count; set++)
        find_even_work(simulation, &simulation->programs[set]);
    for (int rank = 0; rank < graph->ranks; rank++)
        simulation->hosts[rank] =
            (rh_host){.program = &simulation->programs[graph->op_set_of[rank]]};
}

static bool work(rh_simulation *simulation, int rank, const rh_instruction *instruction) {
    rh_host *host = &simulation->hosts[rank];
    if (simulation->slows_hosts && !host->has_worked) {
        if (!catch_up(simulation, rank)) return false;
        host->lost_before = rh_send_queue_lost(simulation, rank);
        host->has_worked = true;
    }
    rh_ticks duration =
        piece_duration(&simulation->problem.graph->ops[instruction->op], instruction, rank);
    host->clock += rh_jitter_work(simulation, duration, instruction->op, rank, host->step);
    return true;
}

static bool call_mpi(rh_simulation *simulation, int rank, const rh_instruction *instruction) {
    rh_host *host = &simulation->hosts[rank];
    if (instruction->turn == RH_UNLESS_POSTED && host->step > 0) return true;
    if (instruction->turn == RH_FOR_NEXT_STEP &&
        host->step == simulation->problem.options.steps - 1)
        return true;
    if (instruction->action == RH_DO_POST && !host->has_begun_call) {
        host->clock += rh_to_ticks(simulation->problem.graph->ops[instruction->op].call_us);
        host->has_begun_call = true;
    }
    if (rh_network_needs_clock(simulation, rank, instruction) && !catch_up(simulation, rank))
        return false;
    host->has_begun_call = false;
    return rh_network_call(simulation, rank, instruction);
}

static bool await_event(rh_simulation *simulation, int rank, const rh_instruction *wait) {
    if (!wait->polls) return rh_streams_await(simulation, rank, wait);
    if (!catch_up(simulation, rank)) return false;
    rh_network_enter(simulation, rank);
    if (!rh_streams_await(simulation, rank, wait) || !catch_up(simulation, rank)) return false;
    rh_network_leave(simulation, rank);
    return true;
}

static bool perform(rh_simulation *simulation, int rank, const rh_instruction *instruction) {
    if (instruction->action != RH_DO_RUN && !make_up_lost_time(simulation, rank)) return false;
    switch (instruction->action) {
    case RH_DO_RUN: return work(simulation, rank, instruction);
    case RH_DO_POLL:
    case RH_DO_POST:
    case RH_DO_WAIT: return call_mpi(simulation, rank, instruction);
    case RH_DO_HOST_WAIT: return await_event(simulation, rank, instruction);
    case RH_DO_LAUNCH_GRAPH:
        simulation->hosts[rank].clock += simulation->graph_launch_cost;
        return true;
    default: rh_streams_issue(simulation, rank, instruction); return true;
    }
}

static void note(rh_simulation *simulation, rh_host *host, const rh_instruction *done) {
    bool is_waiting = done->action == RH_DO_WAIT || done->action == RH_DO_HOST_WAIT;
    rh_instructions operation = host->program->operation;
    if (done >= operation.items && done < operation.items + operation.count)
        host->in_operation += host->clock - host->began;
    if (host - simulation->hosts == simulation->watched_rank && !rh_goes_on_stream(done))
        rh_note_interval(simulation,
                         (rh_interval){.lane = RH_LANE_HOST,
                                       .op = done->op,
                                       .is_waiting = is_waiting,
                                       .is_graph_launch = done->action == RH_DO_LAUNCH_GRAPH},
                         host->began, host->clock);
    host->began = host->clock;
}

/* It belongs to an operation that is the whole step. */
static bool drain(rh_simulation *simulation, rh_host *host, int rank) {
    if (!rh_streams_drain(simulation, rank)) return false;
    if (host->program->operation.count == host->program->step.count)
        host->in_operation += host->clock - host->began;
    if (rank == simulation->watched_rank)
        rh_note_interval(simulation,
                         (rh_interval){.lane = RH_LANE_HOST, .op = RH_NONE, .is_waiting = true},
                         host->began, host->clock);
    return true;
}

static void finish(rh_simulation *simulation, rh_host *host, int rank) {
    if (simulation->problem.graph->runs_ahead && !drain(simulation, host, rank)) return;
    if (host->clock > simulation->end) simulation->last_rank = rank;
    simulation->end = rh_later(simulation->end, host->clock);
    simulation->longest_operation = rh_later(simulation->longest_operation, host->in_operation);
    if (++simulation->finished_count == simulation->problem.graph->ranks)
        rh_at(simulation, simulation->end, RH_ON_END, 0);
}

/* A run that has little left to simulate is finished even so, since its time is then known. */
static bool should_give_up(const rh_simulation *simulation, const rh_host *host) {
    const rh_outlook *outlook = &simulation->outlook;
    int later_steps = simulation->problem.options.steps - 1 - host->step;
    rh_ticks left = outlook->from_instruction[host->next] + later_steps * outlook->each_step;
    return host->clock + left > simulation->engine.deadline &&
           4 * simulation->network->landed_count < 3 * simulation->network->due_count;
}

/* Returns whether the host came to the end of the step. */
static bool run_step(rh_simulation *simulation, rh_host *host, int rank) {
    rh_instructions program = host->program->step;
    const rh_even_work *even_work = host->program->even_work;
    bool is_noted = rank == simulation->watched_rank || simulation->problem.options.times_operation;
    for (; host->next < program.count; host->next++) {
        if (!perform(simulation, rank, &program.items[host->next])) return false;
        if (is_noted) {
            note(simulation, host, &program.items[host->next]);
        } else if (!simulation->slows_hosts) {
            host->clock += even_work[host->next].duration;
            host->next += even_work[host->next].count;
        }
    }
    if (!make_up_lost_time(simulation, rank)) return false;
    return !simulation->problem.graph->runs_ahead || rh_streams_catch_up(simulation, rank) ||
           catch_up(simulation, rank);
}

void rh_host_resume(rh_simulation *simulation, int rank) {
    rh_host *host = &simulation->hosts[rank];
    host->clock = rh_later(host->clock, rh_now(simulation));
    while (host->step < simulation->problem.options.steps) {
        if (!run_step(simulation, host, rank)) {
            if (rank == simulation->outlook_rank && should_give_up(simulation, host))
                simulation->engine.deadline = -1;
            return;
        }
        host->step++;
        host->next = 0;
        if (simulation->engine.deadline < 0) return;
    }
    finish(simulation, host, rank);
}
