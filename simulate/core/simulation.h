/* One machine running one graph: the state that hosts, streams, GPUs and the network share.
 *
 * Each rank's host goes through its op set's instructions, and everything else is set off by it
 * and by events. Events are what costs time, so a host or a GPU goes on without one for as long as
 * no other rank could notice. What an op costs alone comes from model/machine/machine.h. When it
 * starts, and how others slow it, is decided here:
 *
 *     host.c            work on the host, and what traffic takes from it
 *     streams.c         what a launch costs, and when an op on a stream becomes ready
 *     gpus.c            a kernel's or a copy's time: which of the ready ones run, and how fast
 *     network.c         MPI: requests, progress, the eager and rendezvous protocols
 *     nccl.c            the messages of NCCL ops, which need no host
 *     send_queue.c      a message's time on the link, as a flow of the engine
 *     network_tables.c  each message's costs in ticks, worked out once for all schedules
 *     noise.h           the jitter of work and of messages, where a draw is asked for
 *     outlook.c         how long the step must still take, for stopping early */
#ifndef RH_SIMULATE_CORE_SIMULATION_H
#define RH_SIMULATE_CORE_SIMULATION_H

#include "model/problem/problem.h"
#include "model/schedule/instructions.h"
#include "model/timeline.h"
#include "simulate/core/outlook.h"
#include "simulate/engines/engine.h"

/** The work that directly follows an instruction, and takes as long on every rank. */
typedef struct {
    rh_ticks duration;
    int count; /* of instructions */
} rh_even_work;

/** What the ranks of one op set do. */
typedef struct {
    rh_instructions step, operation;
    rh_even_work *even_work; /* by instruction */
    int capacity;            /* in instructions */
} rh_sim_program;

/** A host runs ahead of the simulation for as long as nobody else can notice. */
typedef struct {
    const rh_sim_program *program;
    rh_ticks clock;
    rh_ticks began;        /* the instruction that it is at */
    rh_ticks lost_before;  /* rh_send_queue_lost() when its work was last charged with that */
    bool has_worked;       /* since then */
    bool has_begun_call;   /* whether it has paid for the post that it is at */
    rh_ticks in_operation; /* so far, where the problem times that */
    int step;              /* after the last one, it drains */
    int next;              /* instruction */
} rh_host;

typedef struct {
    rh_problem problem; /* with the folded graph, if it is folded */
    rh_engine engine;
    int event_capacity, paced_gpu_count; /* what the parts need of the event queue */
    rh_translator *translator;
    rh_sim_program *programs; /* by op set */
    rh_ticks graph_launch_cost;
    rh_host *hosts;
    struct rh_network *network;
    struct rh_streams *streams;
    rh_outlook outlook;
    int outlook_rank; /* RH_NONE in a run without a deadline */
    bool slows_hosts; /* whether traffic does */
    int finished_count;
    rh_ticks end, longest_operation;
    int last_rank;    /* to finish */
    int watched_rank; /* whose intervals are noted, or RH_NONE */
    rh_text *intervals;
} rh_simulation;

/** It lies in `arena`. Refuses a message that has no route. NULL on failure. */
rh_simulation *rh_simulation_create(const rh_problem *problem, const rh_engine_table *engine,
                                    rh_arena *arena, rh_error *error);

/** About how much memory a simulation of the problem takes, at most. */
double rh_simulation_bytes(const rh_problem *problem);

/** The time of a step under the schedule: INFINITY if the run passes the engine's deadline or is
 *  seen to be going to, and NaN if it hangs, unless it is reduced and so may. The deadline has to
 *  be set again after a run that was given up. Call it inside the engine's `enter`. Allocates
 *  nothing. */
double rh_simulation_run(rh_simulation *simulation, const rh_schedule *schedule);

/** Puts an rh_timeline in `frame`: that of `rank`, or for RH_NONE of the last rank to finish. */
void rh_simulation_watch(rh_simulation *simulation, const rh_schedule *schedule, int rank,
                         rh_text *frame);

/** In host.c: takes in new programs, and runs a rank's instructions until one blocks. */
void rh_hosts_reset(rh_simulation *simulation);
void rh_host_resume(rh_simulation *simulation, int rank);

static inline rh_ticks rh_now(const rh_simulation *simulation) { return simulation->engine.now; }

static inline void rh_at(rh_simulation *simulation, rh_ticks time, rh_event_kind kind,
                         int subject) {
    rh_event_queue_add(&simulation->engine.events, (rh_event){time, kind, subject, 0});
}

/** Notes what the watched rank did from `start` to `end`. */
static inline void rh_note_interval(rh_simulation *simulation, rh_interval what, rh_ticks start,
                                    rh_ticks end) {
    what.start_us = start / RH_TICKS_PER_US;
    what.end_us = end / RH_TICKS_PER_US;
    if (end > start) rh_text_add(simulation->intervals, &what, sizeof what);
}

#endif
