/* Runs a strategy against the evaluator, within its limits, and keeps the best that it finds. */
#include "base/os/file.h"
#include "search/stages.h"

enum {
    SEEN_SIZE = 1 << 18,
    LEAST_EVALUATED = 8, /* by the last stage, however many the others tried */
    LEAST_REDUCED = 32,  /* by a reduced one, if that costs little */
    MOST_REPEATS = 20000 /* in a row, before a strategy counts as having nothing new */
};
static const double NOTE_EVERY_S = 0.2;
static const double CLEAR_LOSS = 1.15; /* a closer one shows too late for stopping to save time */
static const double LITTLE_PART = 1.0 / 16; /* of one simulation of the whole problem */
static const double SAVE_EVERY_S = 1;
static const double SAVING_SHARE = 0.05; /* of the time, at most */

typedef struct {
    rh_search_run *run;
    rh_stage stage;
    const rh_problem *problem;
    rh_search_result *result;
    rh_arena scratch;
    rh_snapshot snapshot;
    rh_search_progress saved;
    uint64_t fingerprint;
    rh_search_settings settings;
    rh_strategy_context context;
    void *state;
    rh_swaps swaps;
    uint64_t baseline_identity;
    rh_schedule *seeds[RH_MAX_SEEDS];
    uint64_t *seen;       /* identities; a newer one pushes an older one out */
    char *in_flight;      /* a ring of the latest proposals */
    double *deadlines_us; /* and of theirs */
    struct {
        long proposed;
        int repeats;
        uint64_t first_seed; /* its identity, or 0 */
    } kept;
    long sent; /* to this run's evaluator; after a resume it catches up with `proposed` */
    bool is_opening, has_ended, ran_out, cut_off, has_warned;
    double searching_part; /* of the time that SimGrid leaves */
    double noted_s, save_at_s;
} search;

static long simulated(const search *s) { return s->result->evaluated + s->result->stopped; }

/* Whether the limit of evaluations is reached by so many more, if all those in flight end. */
static bool is_spent_after(const search *s, int more) {
    return s->stage.evaluations &&
           s->kept.proposed - s->result->stopped + more >= s->stage.evaluations;
}

static double best_us(const search *s) { return s->result->top.items[0].time_us; }

static rh_schedule *in_flight(const search *s, long number) {
    return (rh_schedule *)(s->in_flight + (size_t)(number % s->settings.lag) *
                                              rh_schedule_size(s->problem->graph->op_count));
}

/* A checkpoint that cannot be written should not cost the search. */
static void save(search *s, double now_s) {
    rh_search_run *run = s->run;
    rh_error error;
    if (!run->options->checkpoint || s->has_ended || run->keeps_checkpoint) return;
    s->saved = (rh_search_progress){run->stage, run->progress.simulated, now_s};
    rh_snapshot_label label = {s->fingerprint, run->label.jobs};
    if (!rh_snapshot_save(&s->snapshot, label, run->options->checkpoint, &error))
        rh_tell(run->observer, RH_NOTE_WARNING, "%s", error.message);
    s->save_at_s = now_s + fmax(SAVE_EVERY_S, (rh_search_now_s(run) - now_s) / SAVING_SHARE);
}

/* The whole problem's baseline and first seed are timed however late it is. So a reduced problem
 * may always take a small part of that much, for the seed to be worth it. */
static bool has_cost_little(const search *s) {
    double ranks = s->problem->options.reduced_ranks;
    return ranks > 0 && simulated(s) < LEAST_REDUCED &&
           ranks * (double)simulated(s) < LITTLE_PART * s->problem->graph->ranks;
}

/* SimGrid's time is not kept free at the cost of having nothing for it to confirm. */
static bool is_time_up(search *s, double now_s) {
    rh_search_run *run = s->run;
    double reserve_s = rh_confirmation_reserve_s(run);
    bool has_nothing = simulated(s) < LEAST_EVALUATED && best_us(s) == s->result->baseline.time_us;
    double searching_s = run->seconds - run->ready_s - (has_nothing ? 0 : reserve_s);
    return run->seconds > 0 && !has_cost_little(s) &&
           now_s > run->ready_s + s->stage.until * s->searching_part * searching_s;
}

/* Without the baseline's time there is nothing to report, not even how long a search needs. */
static bool is_opening_over(search *s, double now_s) {
    rh_search_run *run = s->run;
    if (run->seconds > 0 && now_s > run->seconds + RH_GRACE_S && !s->has_warned) {
        s->has_warned = true;
        rh_tell(run->observer, RH_NOTE_WARNING,
                "the time is up, but the search goes on until it has timed the baseline");
    }
    return rh_search_is_interrupted(run) && now_s > run->interrupted_s + RH_GRACE_S;
}

static bool is_over(void *context) {
    search *s = context;
    rh_search_run *run = s->run;
    if (s->cut_off) return true;
    double now_s = rh_search_now_s(run);
    if (s->is_opening) return is_opening_over(s, now_s);
    if (now_s - s->noted_s > NOTE_EVERY_S) {
        s->noted_s = now_s;
        if (run->options->stop_file && rh_file_has_appeared(run->options->stop_file))
            run->interrupted_s = fmin(run->interrupted_s, now_s);
        rh_tell(run->observer, RH_NOTE_PROGRESS,
                "%.0f s, %ld schedules%s: best %.1f us, baseline %.1f us", now_s,
                s->result->evaluated, s->stage.until < 1 ? " on a reduced problem" : "", best_us(s),
                s->result->baseline.time_us);
    }
    bool is_interrupted = rh_search_is_interrupted(run);
    if (is_interrupted || now_s > s->save_at_s) save(s, now_s);
    run->keeps_checkpoint = is_interrupted;
    s->cut_off = is_interrupted || is_time_up(s, now_s) ||
                 rh_evaluator_has_failed(rh_confirmation_evaluator(run));
    return s->cut_off;
}

static bool is_new(search *s, const rh_schedule *schedule) {
    uint64_t identity = rh_identify(&s->swaps, schedule);
    if (identity == s->baseline_identity || identity == s->kept.first_seed) return false;
    if (s->settings.strategy->is_exhaustive) return true;
    bool fresh = s->seen[identity % SEEN_SIZE] != identity;
    s->seen[identity % SEEN_SIZE] = identity;
    return fresh;
}

static bool find_new(search *s, rh_schedule *schedule) {
    /* A reduced problem can beat the bound of the whole, which then says nothing of it. */
    double bound_us = s->result->lower_bound_us;
    if (s->settings.stops_at_bound && rh_meets_bound(best_us(s), bound_us) &&
        (!s->problem->options.reduced_ranks || rh_meets_bound(bound_us, best_us(s))))
        return false;
    /* At its limit a walk of a small space looks on, to learn whether any schedule is left. */
    bool is_spent = is_spent_after(s, 0);
    if (is_spent && !(s->settings.strategy->is_exhaustive && s->result->space.counted))
        return false;
    while (s->kept.repeats < MOST_REPEATS && !is_over(s)) {
        rh_proposal proposal = s->settings.strategy->propose(s->state, schedule);
        s->ran_out = proposal == RH_NO_MORE;
        if (s->ran_out) return false;
        if (proposal == RH_PROPOSED && is_new(s, schedule)) return !is_spent;
        s->kept.repeats += !s->settings.strategy->is_exhaustive;
    }
    return false;
}

/* A schedule that is stopped does not count as evaluated. So that the count grows, and meets its
 * limit exactly, at most about half are stopped, and none of the last. */
static double choose_deadline_us(const search *s, const rh_schedule *schedule) {
    const rh_strategy *strategy = s->settings.strategy;
    double useful_us = strategy->deadline_us ? strategy->deadline_us(s->state) : (double)INFINITY;
    if (isinf(useful_us) || s->context.covers_range || is_spent_after(s, s->settings.lag) ||
        s->result->stopped >= s->result->evaluated)
        return INFINITY;
    return CLEAR_LOSS *
           fmax(useful_us, rh_search_result_limit_us(s->result, s->problem->graph, schedule));
}

static void enter(search *s, double deadline_us) {
    s->deadlines_us[s->kept.proposed++ % s->settings.lag] = deadline_us;
    s->kept.repeats = 0;
}

static bool propose(void *context, rh_schedule *schedule) {
    search *s = context;
    rh_schedule *next = in_flight(s, s->sent);
    if (s->sent == s->kept.proposed) {
        if (s->is_opening) return false;
        s->has_ended = !find_new(s, next);
        if (s->has_ended) return false;
        enter(s, choose_deadline_us(s, next));
    }
    s->sent++;
    rh_schedule_copy(schedule, next);
    return true;
}

static double deadline_us(void *context, const rh_schedule *schedule) {
    (void)schedule;
    const search *s = context;
    return s->deadlines_us[(s->sent - 1) % s->settings.lag];
}

static void observe(void *context, const rh_schedule *schedule, double time_us) {
    search *s = context;
    if (!s->result->evaluated) s->result->baseline.time_us = time_us;
    rh_search_result_add(s->result, s->problem->graph, schedule, time_us);
    if (s->settings.strategy->observe) s->settings.strategy->observe(s->state, schedule, time_us);
}

static void name_regions(search *s) {
    rh_search_result *result = s->result;
    rh_snapshot *snapshot = &s->snapshot;
    RH_KEEP(snapshot, s->saved);
    s->seen = rh_snapshot_take(
        snapshot, s->settings.strategy->is_exhaustive ? 0 : SEEN_SIZE * sizeof *s->seen);
    s->in_flight = rh_snapshot_take(snapshot, (size_t)s->settings.lag *
                                                  rh_schedule_size(s->problem->graph->op_count));
    s->deadlines_us = rh_snapshot_take(snapshot, (size_t)s->settings.lag * sizeof(double));
    for (int i = 0; i < RH_MAX_SEEDS; i++)
        s->seeds[i] = rh_snapshot_take(snapshot, rh_schedule_size(s->problem->graph->op_count));
    RH_KEEP(snapshot, s->context.start_count);
    RH_KEEP(snapshot, s->run->own_starts_us);
    RH_KEEP(snapshot, s->kept);
    RH_KEEP(snapshot, result->baseline.time_us);
    RH_KEEP(snapshot, result->curve);
    RH_KEEP(snapshot, result->evaluated);
    RH_KEEP(snapshot, result->stopped);
    rh_ranking_keep(&result->top, snapshot);
    rh_ranking_keep(&result->variety, snapshot);
    rh_ranking_keep(&result->milestones, snapshot);
    rh_ranking_keep(&result->random_subset, snapshot);
}

/* The baseline is timed as the graph has it. If it has more streams than the search may use, it is
 * one more schedule, which the bound must hold for too. */
static void analyse_around_baseline(search *s) {
    rh_search_result *result = s->result;
    const rh_schedule *baseline = result->baseline.schedule;
    rh_schedule *canonical =
        rh_arena_copy(&s->scratch, baseline, 1, rh_schedule_size(baseline->length));
    rh_swaps_init(&s->swaps, s->problem, &s->scratch);
    if (s->scratch.failed) return;
    if (!rh_kernels_compete(s->problem)) canonical->high_priority_streams = 0;
    rh_make_canonical(canonical, s->problem->graph);
    s->baseline_identity = rh_identify(&s->swaps, canonical);
    rh_problem widened = rh_with_streams_for(*s->problem, canonical);
    result->space = rh_measure_space(s->problem, &s->scratch);
    if (result->space.counted && widened.options.streams > s->problem->options.streams)
        result->space.log10 = log10((double)++result->space.counted);
    result->lower_bound_us = rh_lower_bound_us(&widened, &s->scratch);
}

/* Finds what is known before any simulation: the baseline, the size of the space and the bound. */
static bool analyse(search *s, rh_error *error) {
    const rh_problem *problem = s->problem;
    rh_search_result *result = s->result;
    result->steps = problem->options.steps;
    result->streams = problem->options.streams;
    result->shard = s->run->options->shard;
    if (!result->baseline.schedule)
        result->baseline.schedule = rh_schedule_baseline(problem->graph, &result->arena, error);
    RH_TRY(result->baseline.schedule);
    if (s->stage.until == 1)
        rh_warn_of_unusable_alternatives(problem, s->run->observer, &s->scratch);
    analyse_around_baseline(s);
    rh_search_result_init(result, problem->graph, s->run->options->top);
    return rh_arena_ok(&s->scratch, error) && rh_arena_ok(&result->arena, error);
}

/* Differs between searches that cannot go on from each other. */
static uint64_t fingerprint(const rh_search_settings *settings, const rh_problem *problem,
                            const rh_search_options *options, int stage) {
    rh_writer writer = {0};
    rh_graph_write(problem->graph, &writer, NULL);
    rh_machine_write(problem->machine, options->calibration, &writer, NULL);
    uint64_t hash = rh_hash_string(options->seed, rh_text_string(&writer.text));
    rh_text_free(&writer.text);
    rh_simulation_options simulation = problem->options;
    int figures[] = {simulation.steps,
                     simulation.streams,
                     settings->lag,
                     settings->breadth,
                     options->top,
                     options->covers_range,
                     options->shard.index,
                     options->shard.count,
                     rh_simulated_ranks(problem),
                     stage};
    for (int i = 0; i < RH_COUNT(figures); i++) hash = rh_hash(hash, (uint64_t)figures[i]);
    return rh_hash_string(hash, settings->strategy->name);
}

static bool set_up_strategy(search *s, rh_error *error) {
    const rh_search_run *run = s->run;
    rh_search_options options = *run->options;
    options.seconds = run->seconds * s->stage.until;
    options.evaluations = s->stage.evaluations;
    options.jobs = (int)run->label.jobs;
    s->settings = rh_search_choose_settings(s->problem, &options, s->result->space);
    s->result->strategy = s->settings.strategy->name;
    s->searching_part = rh_streams_compete(s->problem) ? 1 - RH_PART_FOR_RACES : 1;
    if (options.checkpoint)
        s->fingerprint = fingerprint(&s->settings, s->problem, &options, run->stage);
    s->context = (rh_strategy_context){.problem = s->problem,
                                       .result = s->result,
                                       .snapshot = &s->snapshot,
                                       .arena = &s->scratch,
                                       .seed = rh_hash(options.seed, (uint64_t)options.shard.index),
                                       .covers_range = options.covers_range,
                                       .breadth = s->settings.breadth,
                                       .threads = run->jobs,
                                       .starts = s->seeds,
                                       .own_starts_us = s->run->own_starts_us};
    name_regions(s);
    RH_TRY(rh_arena_ok(&s->scratch, error));
    /* Shards that divide the space would each count a seed. */
    bool divides = s->settings.strategy->is_exhaustive && options.shard.count;
    const rh_ranking *seeds = divides ? NULL : s->stage.seeds;
    for (int i = 0; seeds && i < seeds->count && i < RH_MAX_SEEDS; i++)
        rh_schedule_copy(s->seeds[s->context.start_count++], seeds->items[i].schedule);
    s->state = s->settings.strategy->create(&s->context);
    return rh_arena_ok(&s->scratch, error);
}

static bool resume(search *s, rh_error *error) {
    rh_search_run *run = s->run;
    rh_search_result *result = s->result;
    rh_snapshot_label label = {s->fingerprint, run->label.jobs};
    RH_TRY(rh_snapshot_restore(&s->snapshot, label, run->options->checkpoint, error));
    run->resumes = false;
    rh_ranking_mend_pointers(&result->top);
    rh_ranking_mend_pointers(&result->variety);
    rh_ranking_mend_pointers(&result->milestones);
    rh_ranking_mend_pointers(&result->random_subset);
    s->sent = simulated(s);
    rh_tell(run->observer, RH_NOTE_STAGE, "going on after %ld schedules and %.0f s",
            result->evaluated, run->progress.seconds);
    return true;
}

/* Times the baseline and the first seed, which a strategy learns of before it proposes. */
static bool time_opening(search *s, rh_evaluator *evaluator, const rh_feed *feed, rh_error *error) {
    rh_schedule_copy(in_flight(s, 0), s->result->baseline.schedule);
    enter(s, INFINITY);
    if (s->context.start_count && !is_spent_after(s, 0) && is_new(s, s->seeds[0])) {
        rh_schedule_copy(in_flight(s, 1), s->seeds[0]);
        s->kept.first_seed = rh_identify(&s->swaps, s->seeds[0]);
        enter(s, INFINITY);
    }
    s->is_opening = true;
    RH_TRY(rh_evaluator_run(evaluator, feed, error));
    s->is_opening = false;
    s->sent = simulated(s);
    return s->sent || RH_FAIL(error, "interrupted");
}

static bool run_strategy(search *s, rh_evaluator *evaluator, rh_error *error) {
    rh_search_run *run = s->run;
    rh_feed feed = {s, s->settings.lag, propose, observe, is_over, deadline_us};
    RH_TRY(run->resumes ? resume(s, error) : time_opening(s, evaluator, &feed, error));
    s->save_at_s = rh_search_now_s(run) + SAVE_EVERY_S;
    if (run->options->saves_at_once) save(s, rh_search_now_s(run));
    RH_TRY(rh_evaluator_run(evaluator, &feed, error));
    s->result->exhaustive = s->ran_out && simulated(s) == s->kept.proposed;
    run->progress.simulated += simulated(s);
    run->shortfall = !s->cut_off || s->result->exhaustive
                         ? 0
                         : fmax(s->settings.enough / (double)run->progress.simulated,
                                LEAST_EVALUATED / (double)simulated(s));
    return true;
}

bool rh_explore(rh_search_run *run, rh_stage stage, rh_search_result *result, rh_error *error) {
    if (++run->stage < run->progress.stage && stage.until < 1) return true;
    search s = {run, stage, stage.problem, result, .snapshot.arena = &s.scratch};
    double began_s = rh_search_now_s(run);
    bool ok = analyse(&s, error) && set_up_strategy(&s, error);
    run->analysing_s += rh_search_now_s(run) - began_s;
    rh_evaluator_options options = {RH_ENGINE_LEAN, s.settings.proposes_on_all_jobs ? 1 : run->jobs,
                                    rh_confirmation_evaluator(run)};
    rh_problem widened = *stage.problem;
    if (ok) widened = rh_with_streams_for(widened, result->baseline.schedule);
    rh_evaluator *evaluator = ok ? rh_evaluator_open(&widened, options, error) : NULL;
    ok = evaluator && run_strategy(&s, evaluator, error);
    rh_evaluator_close(evaluator);
    rh_arena_free(&s.scratch);
    return ok;
}
