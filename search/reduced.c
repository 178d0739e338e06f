/* Searches reduced problems of growing size, each from the best schedules of the one before.
 *
 * The sizes share --seconds as 1 to 2 to 3 and so on, and what one leaves goes to the next.
 * --evaluations limits the search of the whole job, and each reduced problem gets four times as
 * many as the next larger. However late it is, a size goes on for up to 32 schedules while those
 * cost less than a sixteenth of one simulation of the whole job, and the last winner is timed on
 * the whole job beside the baseline. A limit that is raised on a resume does not reopen a size
 * that is done.
 */
#include "search/stages.h"
#include "simulate/folding/fold.h"

enum {
    LEAST_RANKS = 8,
    GROWTH = 8,           /* from one size to the next */
    LEAST_SAVING = 4,     /* of the largest, against the whole problem */
    MORE_EVALUATIONS = 4, /* than the next size has, where they are limited */
    MOST_SIZES = 8,
    FITTING_STEPS = 8
};
static const double MOST_SLOWDOWN = 1 << 14;
static const double FASTEST_BYTES_PER_S = 1e12;

/* A few ranks show little of a step if each runs only a small part of its ops. */
static bool shares_most_ops(const rh_graph *graph) {
    double shared = 0;
    RH_EACH (op, graph->in_file_order) shared += rh_part_of_ranks(graph, &graph->ops[*op]);
    return 2 * shared >= graph->in_file_order.count;
}

/* Fills `sizes` with numbers of ranks, and returns how many there are. */
static int list_sizes(const rh_problem *problem, int *sizes) {
    int per_node = problem->machine->ranks_per_node;
    int count = 0;
    if (!shares_most_ops(problem->graph)) return 0;
    for (int ranks = (LEAST_RANKS + per_node - 1) / per_node * per_node;
         ranks * LEAST_SAVING <= rh_simulated_ranks(problem); ranks *= GROWTH)
        sizes[count++] = ranks;
    return count;
}

/* The links of a platform file are unknown here, so they begin as fast as any. */
static rh_machine on_one_switch(const rh_machine *real, double slowdown) {
    rh_machine machine = *real;
    rh_link *link = &machine.network;
    machine.topology.kind = RH_ONE_SWITCH;
    rh_link_pin_curves(link);
    if (real->topology.kind == RH_PLATFORM_FILE)
        link->host.bandwidth_bytes_per_s = link->device.bandwidth_bytes_per_s = FASTEST_BYTES_PER_S;
    link->host.bandwidth_bytes_per_s /= slowdown;
    link->device.bandwidth_bytes_per_s /= slowdown;
    return machine;
}

static rh_problem reduced_to(int ranks, rh_problem problem, const rh_machine *machine) {
    problem.machine = machine;
    problem.options.folded_ranks = 0;
    problem.options.reduced_ranks = ranks;
    return problem;
}

/* Gives the baseline its time on the whole problem if that has a topology, and otherwise 0. */
static bool time_on_topology(const rh_problem *whole, rh_candidate *baseline,
                             const rh_observer *observer, rh_error *error) {
    rh_evaluator_options lean = {RH_ENGINE_LEAN, .jobs = 1};
    baseline->time_us = 0;
    return whole->machine->topology.kind == RH_ONE_SWITCH ||
           rh_simulate(*whole, lean, &baseline->schedule, 1, &baseline->time_us, observer, error);
}

/* A few nodes cannot fill the links of a topology. So they get one switch, and links that are as
 * much slower as it takes for the baseline to have its real time. */
static bool fit_machine(const rh_problem *whole, int ranks, rh_candidate baseline,
                        rh_machine *machine, rh_error *error) {
    rh_problem reduced = rh_with_streams_for(reduced_to(ranks, *whole, machine), baseline.schedule);
    double least = 1, most = MOST_SLOWDOWN;
    for (int step = 0; baseline.time_us > 0 && step < FITTING_STEPS; step++) {
        double slowdown = sqrt(least * most), time_us = 0;
        *machine = on_one_switch(whole->machine, slowdown);
        RH_TRY(rh_simulate_here(&reduced, baseline.schedule, 0, &time_us, error));
        *(time_us < baseline.time_us ? &least : &most) = slowdown;
    }
    *machine = on_one_switch(whole->machine, least);
    return true;
}

/* The longer a search goes, the more its best is fitted to the few ranks at hand, and its top is
 * full of near copies. So its earlier bests, and those of other kinds, take turns with the top. */
static bool pick_seeds(const rh_search_result *found, const rh_graph *graph, rh_ranking *seeds,
                       rh_arena *arena, rh_error *error) {
    rh_ranking_init(seeds, RH_BY_SCHEDULE, RH_MAX_SEEDS, graph, arena);
    RH_TRY(rh_arena_ok(arena, error));
    const rh_ranking sources[] = {found->top, found->milestones, found->variety};
    const double spacings[] = {3.1, 1, 1.1}; /* of each one's items among the seeds */
    for (int s = 0; s < RH_COUNT(sources); s++)
        for (int i = 0; i < sources[s].count; i++)
            rh_ranking_offer(seeds, graph, sources[s].items[i].schedule, s + i * spacings[s],
                             false);
    return true;
}

static bool explore_size(rh_search_run *run, rh_stage stage, rh_ranking *seeds,
                         rh_search_result *result, rh_error *error) {
    RH_CLEANUP(rh_search_result_free)
    rh_search_result found = {.baseline.schedule = result->baseline.schedule};
    RH_TRY(rh_explore(run, stage, &found, error));
    return pick_seeds(&found, stage.problem->graph, seeds, &result->arena, error);
}

/* Only `local` takes starts, and `auto` takes it unless it can try all. */
static bool takes_starts(const rh_search_options *options) {
    const rh_strategy *named = options->strategy ? rh_strategy_named(options->strategy) : NULL;
    return named ? named == &rh_local_strategy : !options->covers_range;
}

bool rh_explore_reduced(rh_search_run *run, const rh_problem *whole, rh_ranking *seeds,
                        rh_search_result *result, rh_error *error) {
    int sizes[MOST_SIZES];
    int count = list_sizes(whole, sizes);
    if (!count || !takes_starts(run->options)) return true;
    double began_s = rh_search_now_s(run);
    rh_candidate baseline = result->baseline;
    RH_TRY(time_on_topology(whole, &baseline, run->observer, error));
    run->ready_s += rh_search_now_s(run) - began_s;
    for (int i = 0; i < count; i++) {
        rh_machine machine;
        RH_TRY(fit_machine(whole, sizes[i], baseline, &machine, error));
        rh_problem reduced = reduced_to(sizes[i], *whole, &machine);
        double baseline_us = 0;
        rh_problem widened = rh_with_streams_for(reduced, baseline.schedule);
        RH_TRY(rh_simulate_here(&widened, baseline.schedule, 0, &baseline_us, error));
        if (isinf(baseline_us)) continue;
        double evaluations = (double)run->options->evaluations * pow(MORE_EVALUATIONS, count - i);
        /* The stages share the time as 1 to 2 to 3 and so on. */
        double until = (i + 1.0) * (i + 2) / ((count + 1) * (count + 2));
        rh_stage stage = {&reduced, until, (long)fmin(evaluations, 0x1p62), seeds};
        RH_TRY(explore_size(run, stage, seeds, result, error));
        result->reduced = (rh_reduction){sizes[i], run->progress.simulated};
    }
    return true;
}

bool rh_shrink_like_search(rh_problem *problem, const rh_search_result *search, double most_us,
                           rh_machine *machine, const rh_observer *observer, rh_error *error) {
    if (search->folded_ranks)
        RH_TRY(rh_folding_find(problem->graph, problem->machine, &problem->options.folded_ranks,
                               error));
    if (!search->reduced.ranks || rh_may_hang_reduced(problem->graph)) return true;
    int sizes[MOST_SIZES];
    int count = list_sizes(problem, sizes);
    if (!count || rh_simulation_cost_us(problem) <= most_us) return true;
    rh_problem whole = *problem;
    rh_candidate baseline = search->baseline;
    RH_TRY(time_on_topology(&whole, &baseline, observer, error));
    *machine = on_one_switch(whole.machine, 1);
    do *problem = reduced_to(sizes[--count], whole, machine);
    while (count && rh_simulation_cost_us(problem) > most_us);
    return fit_machine(&whole, sizes[count], baseline, machine, error);
}
