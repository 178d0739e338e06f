/* Times lists of schedules, single ones, and their timelines. */
#include "simulate/evaluator.h"

#include "simulate/core/simulation.h"
#include "simulate/pool/pool.h"
#include "simulate/pool/process.h"
#include "simulate/rewritten.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

int rh_core_count(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0
                    ? CPU_COUNT(&cores)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    return count < RH_MAX_JOBS ? count : RH_MAX_JOBS;
}

int rh_most_steps(const rh_graph *graph) {
    double messages = 0;
    for (int op = 0; op < graph->op_count; op++)
        if (graph->ops[op].channel && !rh_op_only_receives(&graph->ops[op]))
            messages += graph->ops[op].channel->message_count;
    return (int)fmin(RH_MAX_STEPS, RH_MAX_SIMULATED_MESSAGES / fmax(1, messages));
}

double rh_simulation_cost_us(const rh_problem *problem) {
    const rh_graph *graph = problem->graph;
    double message_us = problem->machine->topology.kind == RH_ONE_SWITCH ? 0.5 : 1.5;
    double cost_us = 0;
    RH_EACH (index, graph->in_file_order) {
        const rh_op *op = &graph->ops[*index];
        cost_us +=
            graph->ranks * rh_part_of_ranks(graph, op) * (rh_op_is_on_stream(op) ? 0.5 : 0.05);
        if (op->channel) cost_us += message_us * op->channel->message_count;
    }
    cost_us *= (double)rh_simulated_ranks(problem) / graph->ranks;
    /* Each further op set takes a translation. */
    return 10 + 0.01 * (graph->op_sets.count - 1) * graph->op_count +
           cost_us * problem->options.steps;
}

static bool check_steps(const rh_problem *problem, rh_error *error) {
    int most = rh_most_steps(problem->graph);
    return problem->options.steps <= most ||
           RH_REFUSE(error, "%s: at most %d steps of it can be simulated, not %d",
                     problem->graph->source, most, problem->options.steps);
}

rh_evaluator *rh_evaluator_open(const rh_problem *problem, rh_evaluator_options options,
                                rh_error *error) {
    if (!options.jobs) options.jobs = rh_core_count();
    return check_steps(problem, error) ? rh_pool_open(problem, options, error) : NULL;
}

bool rh_evaluator_run(rh_evaluator *evaluator, const rh_feed *feed, rh_error *error) {
    return rh_evaluator_begin(evaluator, feed, error) && rh_evaluator_finish(evaluator, error);
}

typedef struct {
    rh_schedule *const *schedules;
    double *times_us;
    int count, proposed, observed;
    const rh_observer *observer;
} listing;

static bool propose(void *context, rh_schedule *schedule) {
    listing *list = context;
    if (list->proposed == list->count) return false;
    rh_schedule_copy(schedule, list->schedules[list->proposed++]);
    return true;
}

static void observe(void *context, const rh_schedule *schedule, double time_us) {
    (void)schedule;
    listing *list = context;
    list->times_us[list->observed++] = time_us;
}

static bool is_over(void *context) { return rh_should_stop(((listing *)context)->observer); }

bool rh_evaluator_time(rh_evaluator *evaluator, rh_schedule *const *schedules, int count,
                       double *times_us, const rh_observer *observer, rh_error *error) {
    listing list = {schedules, times_us, count, .observer = observer};
    rh_feed feed = {&list, (int)fmax(1, fmin(count, RH_MAX_LAG)), propose, observe,
                    .is_over = is_over};
    return rh_evaluator_run(evaluator, &feed, error) &&
           (list.observed == count || RH_FAIL(error, "interrupted"));
}

static int most_streams(rh_schedule *const *schedules, int count) {
    int most = 1;
    for (int i = 0; i < count; i++)
        if (rh_schedule_stream_count(schedules[i]) > most)
            most = rh_schedule_stream_count(schedules[i]);
    return most;
}

/* The next two take schedules of the problem's own graph. */

static bool simulate_in_pool(rh_problem problem, rh_evaluator_options options,
                             rh_schedule *const *schedules, int count, double *times_us,
                             const rh_observer *observer, rh_error *error) {
    problem.options.streams = most_streams(schedules, count);
    rh_evaluator *evaluator = rh_evaluator_open(&problem, options, error);
    bool ok =
        evaluator && rh_evaluator_time(evaluator, schedules, count, times_us, observer, error);
    rh_evaluator_close(evaluator);
    return ok;
}

/* Only a pool can ask SimGrid for the routes of a platform file. */
static bool simulate_lean(rh_problem problem, rh_schedule *const *schedules, int count,
                          double *times_us, rh_error *error) {
    static const double WORTH_THREADS_US = 2e4;
    if (problem.machine->topology.kind == RH_PLATFORM_FILE ||
        count * rh_simulation_cost_us(&problem) > WORTH_THREADS_US) {
        rh_evaluator_options lean = {RH_ENGINE_LEAN, .jobs = (int)fmin(count, rh_core_count())};
        return simulate_in_pool(problem, lean, schedules, count, times_us, &(rh_observer){0},
                                error);
    }
    problem.options.streams = most_streams(schedules, count);
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    RH_TRY(check_steps(&problem, error));
    rh_simulation *simulation = rh_simulation_create(&problem, &rh_lean_engine, &arena, error);
    RH_TRY(simulation);
    for (int i = 0; i < count; i++) {
        times_us[i] = rh_simulation_run(simulation, schedules[i]);
        RH_TRY(rh_check_not_hung(problem.graph, times_us[i], error));
    }
    return true;
}

/* Times those from `first` on that have its structure. Without `options`, that is done leanly. */
static bool simulate_alike(rh_problem problem, const rh_evaluator_options *options,
                           const listing *all, int first, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_schedule **alike = RH_NEW(&arena, rh_schedule *, all->count);
    double *times_us = RH_NEW(&arena, double, all->count);
    RH_TRY(rh_arena_ok(&arena, error));
    int count = 0, rewritten = all->schedules[first]->rewritten;
    for (int i = first; i < all->count; i++)
        if (all->schedules[i]->rewritten == rewritten) alike[count++] = all->schedules[i];
    RH_TRY(rh_problem_for(&problem, alike[0], &arena, error));
    RH_TRY(options
               ? simulate_in_pool(problem, *options, alike, count, times_us, all->observer, error)
               : simulate_lean(problem, alike, count, times_us, error));
    for (int i = first; i < all->count; i++)
        if (all->schedules[i]->rewritten == rewritten) all->times_us[i] = *times_us++;
    return true;
}

static bool simulate_by_structure(rh_problem problem, const rh_evaluator_options *options,
                                  listing all, rh_error *error) {
    for (int first = 0; first < all.count; first++) {
        int earlier = 0;
        while (all.schedules[earlier]->rewritten != all.schedules[first]->rewritten) earlier++;
        if (earlier == first) RH_TRY(simulate_alike(problem, options, &all, first, error));
    }
    return true;
}

bool rh_simulate(rh_problem problem, rh_evaluator_options options, rh_schedule *const *schedules,
                 int count, double *times_us, const rh_observer *observer, rh_error *error) {
    return simulate_by_structure(
        problem, &options, (listing){schedules, times_us, count, .observer = observer}, error);
}

bool rh_simulate_lean(rh_problem problem, rh_schedule *const *schedules, int count,
                      double *times_us, rh_error *error) {
    return simulate_by_structure(problem, NULL, (listing){schedules, times_us, .count = count},
                                 error);
}

bool rh_simulate_here(const rh_problem *problem, const rh_schedule *schedule, double deadline_us,
                      double *time_us, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_problem own = *problem;
    RH_TRY(rh_problem_for(&own, schedule, &arena, error));
    rh_simulation *simulation = rh_simulation_create(&own, &rh_lean_engine, &arena, error);
    RH_TRY(simulation);
    if (deadline_us > 0) simulation->engine.deadline = rh_deadline_of(problem, deadline_us);
    *time_us = rh_simulation_run(simulation, schedule);
    return rh_check_not_hung(problem->graph, *time_us, error);
}

static bool was_signalled(void *context) {
    (void)context;
    return errno == EINTR;
}

/* Without `ranks`, the last to finish comes first, and then the others from rank 0 on. */
static int watched_rank(const int *ranks, rh_timeline *const *timelines, int index) {
    if (ranks) return ranks[index];
    return index ? index - (index <= timelines[0]->rank) : RH_NONE;
}

bool rh_simulate_ranks(rh_problem problem, rh_engine_kind engine, const rh_schedule *schedule,
                       const int *ranks, int count, rh_timeline **timelines, rh_arena *arena,
                       rh_error *error) {
    problem.options.streams = rh_schedule_stream_count(schedule);
    problem.options.folded_ranks = 0;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    RH_TRY(rh_problem_for(&problem, schedule, &scratch, error));
    RH_TRY(check_steps(&problem, error));
    RH_CLEANUP(rh_worker_free) rh_worker worker = {&problem, .connection.gives_up = was_signalled};
    rh_simulation *here = NULL;
    if (engine == RH_ENGINE_LEAN)
        RH_TRY(here = rh_simulation_create(&problem, &rh_lean_engine, &scratch, error));
    for (int i = 0; i < count; i++) {
        int rank = watched_rank(ranks, timelines, i);
        worker.answer.length = 0;
        if (here)
            rh_simulation_watch(here, schedule, rank, &worker.answer);
        else
            RH_TRY(rh_worker_ask(&worker, rank, schedule, error));
        RH_TRY(rh_text_ok(&worker.answer, error));
        timelines[i] = rh_arena_copy(arena, worker.answer.bytes, worker.answer.length, 1);
        RH_TRY(rh_arena_ok(arena, error));
    }
    return true;
}

rh_timeline *rh_simulate_timeline(rh_problem problem, rh_engine_kind engine,
                                  const rh_schedule *schedule, rh_arena *arena, rh_error *error) {
    rh_timeline *timeline = NULL;
    return rh_simulate_ranks(problem, engine, schedule, NULL, 1, &timeline, arena, error) ? timeline
                                                                                          : NULL;
}
