/* The evaluator: schedules in, times out. Every predicted time comes from here.
 *
 * A schedule is translated into instructions, which core/ plays on simulated hosts, streams, GPUs
 * and MPI; core/simulation.h says which file decides which time. Beneath those lies an engine,
 * which only keeps the clock and shares links (engines/engine.h). SimGrid is the authority. It has
 * one engine a process and its own MPI symbols, so it runs in worker processes. The lean engine
 * gives the same times much sooner, and needs no other program: it ranks the many schedules of a
 * search, and times the algorithms of collectives, for their choice and their fit (collectives/).
 * A pool of threads keeps either engine busy on all cores (pool/). Where many nodes do the same, a
 * few of them are simulated in place of all (folding/). */
#ifndef RH_SIMULATE_EVALUATOR_H
#define RH_SIMULATE_EVALUATOR_H

#include "model/problem/problem.h"
#include "model/timeline.h"

enum { RH_MAX_LAG = 1024, RH_MAX_JOBS = 512 };

typedef enum { RH_ENGINE_SIMGRID, RH_ENGINE_LEAN } rh_engine_kind;

typedef struct rh_evaluator rh_evaluator;

typedef struct {
    rh_engine_kind engine;
    int jobs;                   /* threads or workers at work at once; 0 for one a core */
    const rh_evaluator *beside; /* takes one of several jobs while it runs; or NULL */
} rh_evaluator_options;

/** A source of legal schedules of the problem's own graph, which is told their times in the order
 * in which it gave them.
 *
 *  It is asked for a schedule exactly when `lag` - 1 others are unanswered, or at the start fewer.
 *  So what it sees does not depend on the number or the speed of the jobs. Its functions are called
 *  one at a time, but from any thread. */
typedef struct {
    void *context;
    int lag;
    bool (*propose)(void *context, rh_schedule *schedule); /* false when there are no more */
    void (*observe)(void *context, const rh_schedule *schedule, double time_us);
    bool (*is_over)(void *context); /* asked often; true drops the schedules that are not done */

    /** Asked after each proposal, unless it is NULL. The lean engine may stop once the schedule
     *  must take longer than this, and its time is then INFINITY. */
    double (*deadline_us)(void *context, const rh_schedule *schedule);
} rh_feed;

/** The number of cores that this process may use. */
int rh_core_count(void);

/** The most steps of the graph that one simulation can hold. */
int rh_most_steps(const rh_graph *graph);

/** A cautious guess at what one simulation by the lean engine costs on one core. */
double rh_simulation_cost_us(const rh_problem *problem);

/** The problem must be bound, and its graph and machine must outlive the evaluator. NULL on
 * failure. */
rh_evaluator *rh_evaluator_open(const rh_problem *problem, rh_evaluator_options options,
                                rh_error *error);
void rh_evaluator_close(rh_evaluator *evaluator);

/** Times all that the feed proposes. */
bool rh_evaluator_run(rh_evaluator *evaluator, const rh_feed *feed, rh_error *error);

/** The same in two halves, between which the caller is free. It may ask meanwhile whether the run
 *  has failed. Only a run on SimGrid may be closed without being finished. */
bool rh_evaluator_begin(rh_evaluator *evaluator, const rh_feed *feed, rh_error *error);
bool rh_evaluator_finish(rh_evaluator *evaluator, rh_error *error);
bool rh_evaluator_has_failed(const rh_evaluator *evaluator);

/** Times a list of schedules. Fails if the observer stops it. */
bool rh_evaluator_time(rh_evaluator *evaluator, rh_schedule *const *schedules, int count,
                       double *times_us, const rh_observer *observer, rh_error *error);

/** The same in an evaluator of its own with as many streams as the schedules use. This and the
 *  functions below also take schedules with rewrites. */
bool rh_simulate(rh_problem problem, rh_evaluator_options options, rh_schedule *const *schedules,
                 int count, double *times_us, const rh_observer *observer, rh_error *error);

/** A list of schedules by the lean engine: in this thread, unless they are worth more cores. */
bool rh_simulate_lean(rh_problem problem, rh_schedule *const *schedules, int count,
                      double *times_us, rh_error *error);

/** One schedule, by the lean engine in this thread. The deadline is a feed's, or 0 for none. */
bool rh_simulate_here(const rh_problem *problem, const rh_schedule *schedule, double deadline_us,
                      double *time_us, rh_error *error);

/** What the last rank to finish does when. It lies in `arena`. NULL on failure. */
rh_timeline *rh_simulate_timeline(rh_problem problem, rh_engine_kind engine,
                                  const rh_schedule *schedule, rh_arena *arena, rh_error *error);

/** Those of the given ranks. RH_NONE stands for the last to finish. With NULL for `ranks`, that
 *  comes first, and then the others from rank 0 on. */
bool rh_simulate_ranks(rh_problem problem, rh_engine_kind engine, const rh_schedule *schedule,
                       const int *ranks, int count, rh_timeline **timelines, rh_arena *arena,
                       rh_error *error);

/** For rh_problem_bind(): gives each collective op the messages of its algorithm on the machine,
 *  and what its rounds cost the hosts.
 *
 *  The machine's table decides where it was typed, or fitted among as many ranks as the team has,
 *  or where its measurement told the algorithm from all others. Elsewhere the libraries' rules give
 *  the candidates, and the quickest of them is taken. */
bool rh_choose_collectives(rh_graph *graph, const rh_machine *machine, rh_error *error);

/** A collective call among the first ranks of a machine. */
typedef struct {
    rh_call call;
    rh_call_form form;
    int ranks;
    int ranks_per_node; /* 0 for the machine's */
} rh_lone_call;

/** Its time with `cost`, from a common start to the last rank's end; with NCCL, that of the stream.
 *  INFINITY if these ranks cannot use the algorithm. NaN with `error` set on failure. */
double rh_lone_call_us(const rh_machine *machine, rh_lone_call call, rh_collective_cost cost,
                       rh_error *error);

/** Its default algorithm for blocks of that size. RH_NONE with `error` set on failure. */
int rh_lone_call_default(const rh_machine *machine, rh_lone_call call, double bytes,
                         rh_error *error);

/** Gives `cost`, which has its bytes and may have an algorithm, the costs with which the call takes
 *  `wanted_us`. Time that the messages leave over goes to the hosts' rounds, or to NCCL's stream.
 *  If they take too long, they are shortened. */
bool rh_lone_call_match(const rh_machine *machine, rh_lone_call call, double wanted_us,
                        rh_collective_cost *cost, rh_error *error);

#endif
