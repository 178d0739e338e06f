/* Simulated annealing in ever longer cycles, so that it has a good answer whenever it is stopped.
 *
 * It starts from software pipelines and list schedules, and from relays if ranks differ. Where it
 * is given the best of a reduced problem, those may be fitted to its few ranks, so they take turns
 * with its own starts, of which the fastest there come first. Its first cycle is cold, since that
 * may be all that a large job has time for. Every other cycle is *coarse*: it goes back to the best
 * start and moves only whole roles and parts (moves.h), since moves of single ops soon blur the
 * pattern that those work on. The fine cycle after it refines its best if no coarse cycle has done
 * better, and else the best of all. Times come back some proposals late, so a move that gained is
 * made again on what has become the current schedule meanwhile. On a step of kernels, a timetabler
 * makes most of the proposals.
 *
 * A simulation is stopped once the schedule is clearly 15% too slow to be accepted, or to enter
 * the top or the variety; those drawn for the sample always run to their end.
 */
#include "search/strategies/heuristics/heuristics.h"
#include "search/strategies/moves.h"
#include "search/strategies/strategy.h"
#include "search/strategies/timetable/timetable.h"

#include <math.h>

/* A cycle begins at the temperature of a small loss: one that this part of all losses stay below.
 */
static const double SMALL_LOSSES = 0.2;
static const double COOLING = 3;
static const double LEARNING_RATE = 0.1;
static const double FIRST_SMALL_LOSS = 0.003; /* as a fraction of the time */
static const double MOST_SLACK = 4;           /* in temperatures */
static const double CYCLE_GROWTH = 1.25;
static const double ANOTHER_MOVE = 0.3;
static const double TRY_ANYWAY = 0.1; /* the chance that a change which looks worse is simulated */
static const double FRESH_STARTS = 0.5; /* among as many proposals as there are ops */
static const double RELAYS = 0.3;       /* the part of the proposals, if ranks share no op */
enum { FIRST_CYCLE_PER_OP = 3, REPEATS_PER_EXTRA_MOVE = 50, REPEATS_BEFORE_RANDOM = 300 };

enum {
    LISTED_STARTS = 4,
    START_COUNT = RH_TEXTBOOK_RELAYS + RH_TEXTBOOK_STYLES + LISTED_STARTS, /* at most */
    MOST_STARTS = 64,       /* where there are choices to try */
    MOST_LISTED_OPS = 1500, /* as list scheduling takes the square of their number */
    NOTES = 2 * RH_MAX_LAG,
    MOST_GAINS = 16
};
_Static_assert((int)START_COUNT <= RH_MAX_OWN_STARTS, "the context has room for their times");

/* The moves that made a proposal. */
typedef struct {
    uint64_t hash; /* of the proposal */
    uint64_t seed;
    double from_us; /* the time of the schedule that they changed */
    bool is_fine;
} note;

typedef enum { CURRENT, BEST, BEST_START, BEST_COARSE, SLOT_COUNT } slot;

typedef struct {
    const rh_strategy_context *context;
    rh_priorities priorities;
    rh_estimator *estimator;
    rh_pipeliner *pipeliner;
    rh_mover *mover;
    rh_timetabler *timetabler; /* or NULL */
    rh_relay *relay;           /* or NULL */
    double relay_chance;
    int own_count; /* of its own starts */
    bool trusts_estimate, has_choices;
    rh_schedule *held[SLOT_COUNT];
    struct {
        rh_random random;
        double held_us[SLOT_COUNT];
        double small_loss[2]; /* by whether the cycle is coarse */
        double cycle_length, cycle_age;
        bool is_warm, is_coarse;
        bool has_new_coarse; /* whether this cycle has replaced BEST_COARSE */
        int starts_given;
        int own_order[START_COUNT];
        uint64_t own_hashes[START_COUNT]; /* of those that were given */
        int unobserved; /* proposals since the last new one came back; many mean that it is stuck */
        note notes[NOTES];
        uint64_t gains[MOST_GAINS]; /* seeds of moves that gained on an earlier current schedule */
        int gain_count;
    } kept;
} annealer;

static void *create(const rh_strategy_context *context) {
    const rh_problem *problem = context->problem;
    const rh_graph *graph = problem->graph;
    rh_arena *arena = context->arena;
    annealer *a = RH_NEW(arena, annealer, 1);
    if (!a) return NULL;
    a->context = context;
    a->estimator = rh_estimator_create(problem, RH_LIKELY, arena);
    if (!a->estimator) return NULL;
    rh_priorities_init(&a->priorities, problem, arena);
    a->pipeliner =
        rh_pipeliner_create(&a->priorities, a->estimator, problem->machine->network.poll_us, arena);
    a->mover = rh_mover_create(&a->priorities, a->estimator->costs, arena);
    if (!context->is_brief && rh_timetabler_suits(problem))
        a->timetabler = rh_timetabler_create(context, a->estimator->costs);
    if (graph->op_sets.count > 1) a->relay = rh_relay_create(&a->priorities, a->estimator, arena);
    a->own_count = START_COUNT - (a->relay ? 0 : RH_TEXTBOOK_RELAYS);
    a->trusts_estimate = !graph->runs_ahead && !a->priorities.tries_cuda_graphs;
    RH_EACH (op, graph->in_file_order) {
        a->trusts_estimate &= !rh_op_has_messages(&graph->ops[*op]);
        if (graph->ops[*op].on) a->relay_chance += RELAYS / graph->in_file_order.count;
    }
    a->has_choices =
        !arena->failed && rh_next_choice(&a->priorities.ordering.selection, RH_NONE) != RH_NONE;

    for (int i = 0; i < SLOT_COUNT; i++) {
        a->held[i] = rh_snapshot_take(context->snapshot, rh_schedule_size(graph->op_count));
        a->kept.held_us[i] = INFINITY;
    }
    a->kept.random = (rh_random){context->seed};
    a->kept.small_loss[false] = a->kept.small_loss[true] = FIRST_SMALL_LOSS;
    a->kept.cycle_length = FIRST_CYCLE_PER_OP * graph->op_count;
    a->kept.is_coarse = !a->timetabler;
    for (int i = 0; i < START_COUNT; i++) /* what repeats another schedule gets no time */
        if (context->own_starts_us[i] == 0) context->own_starts_us[i] = INFINITY;
    for (int i = 0; i < a->own_count; i++)
        a->kept.own_order[rh_sorted_place(context->own_starts_us, a->own_count, i)] = i;
    RH_KEEP(context->snapshot, a->kept);
    return a;
}

static bool give_pipeline(annealer *a, rh_pipeline_style style, rh_schedule *schedule) {
    return rh_lay_pipeline(a->pipeliner, style) &&
           rh_priorities_to_schedule(&a->priorities, schedule);
}

static bool give_relay(annealer *a, rh_relay_style style, rh_schedule *schedule) {
    return rh_lay_relay(a->relay, style) && rh_priorities_try(&a->priorities, schedule);
}

static bool give_list_schedule(annealer *a, rh_list_style style, rh_schedule *schedule) {
    rh_priorities *p = &a->priorities;
    RH_TRY(rh_list_schedule(a->estimator, &p->ordering, style, schedule));
    schedule->cuda_graph = p->cuda_graph && rh_has_capturable_op(schedule, p->graph);
    return true;
}

/* Other choices need another order, which small changes would take long to find. */
static bool start_afresh(annealer *a, rh_schedule *schedule) {
    rh_random *random = &a->kept.random;
    rh_selection *selection = &a->priorities.ordering.selection;
    double chance = rh_random_fraction(random);
    for (int op = RH_NONE; (op = rh_next_choice(selection, op)) != RH_NONE;)
        if (rh_random_fraction(random) < chance) rh_choose_at_random(selection, op, random);
    if (a->priorities.tries_cuda_graphs) a->priorities.cuda_graph = rh_random_below(random, 2);
    if (a->relay && rh_random_fraction(random) < a->relay_chance / RELAYS)
        return give_relay(a, rh_relay_style_at_random(random), schedule);
    if (rh_random_below(random, 2) || a->held[CURRENT]->length > MOST_LISTED_OPS)
        return give_pipeline(a, rh_pipeline_style_at_random(random), schedule);
    rh_list_style style = rh_list_style_at_random(a->priorities.streams, random);
    RH_TRY(give_list_schedule(a, style, schedule));
    if (a->priorities.kernels_compete && rh_random_below(random, 2))
        rh_set_stream_priorities(schedule, selection->graph, (rh_stream_set)rh_random_next(random));
    return true;
}

static int count_starts(const annealer *a) {
    if (a->context->start_count) return a->context->start_count + a->own_count;
    return a->has_choices && !a->context->is_brief ? MOST_STARTS : a->own_count;
}

static bool give_own_start(annealer *a, int number, rh_schedule *schedule) {
    a->priorities.cuda_graph = a->priorities.tries_cuda_graphs && number % 2 == 0;
    if (a->relay && number < RH_TEXTBOOK_RELAYS)
        return give_relay(a, rh_textbook_relays[number], schedule);
    if (a->relay) number -= RH_TEXTBOOK_RELAYS;
    if (number < RH_TEXTBOOK_STYLES) return give_pipeline(a, rh_textbook_styles[number], schedule);
    RH_TRY(a->held[CURRENT]->length <= MOST_LISTED_OPS);
    int listed = number - RH_TEXTBOOK_STYLES;
    rh_list_style style = {a->priorities.streams, .cuts = listed % 2, .patience = listed >= 2};
    return give_list_schedule(a, style, schedule);
}

static bool give_start(annealer *a, int turn, rh_schedule *schedule) {
    int given = a->context->start_count;
    if (turn < 2 * given && turn % 2 == 0) {
        rh_schedule_copy(schedule, a->context->starts[turn / 2]);
        return true;
    }
    int place = turn < 2 * given ? turn / 2 : turn - given;
    if (place >= a->own_count) return start_afresh(a, schedule);
    int number = a->kept.own_order[place];
    RH_TRY(give_own_start(a, number, schedule));
    a->kept.own_hashes[number] = rh_schedule_hash(schedule);
    return true;
}

static double small_loss_us(const annealer *a) {
    return a->kept.small_loss[a->kept.is_coarse] * a->kept.held_us[BEST];
}

static double temperature_us(const annealer *a) {
    double left = 1 - a->kept.cycle_age / a->kept.cycle_length;
    return a->kept.is_warm ? small_loss_us(a) * pow(left, COOLING) : 0;
}

/* The schedule's choices are those of `a->priorities`. */
static double estimate_us(annealer *a, const rh_schedule *schedule) {
    rh_estimator_begin(a->estimator, &a->priorities.ordering.selection);
    rh_ticks end = 0;
    for (int i = 0; i < schedule->length; i++)
        end = rh_later(end, rh_estimator_add(a->estimator, schedule->order[i]));
    return end / RH_TICKS_PER_US;
}

static bool make_moves(annealer *a, uint64_t seed, rh_schedule *schedule) {
    rh_random random = {seed};
    int extra = a->kept.unobserved++ / REPEATS_PER_EXTRA_MOVE;
    for (const rh_schedule *from = a->held[CURRENT];; from = schedule) {
        rh_move(a->mover, from, rh_random_next(&random), a->kept.is_coarse);
        RH_TRY(rh_priorities_try(&a->priorities, schedule));
        if (rh_random_fraction(&random) >= ANOTHER_MOVE && extra-- == 0) return true;
        rh_priorities_from_schedule(&a->priorities, schedule);
    }
}

/* Most changes that look clearly worse are not worth a simulation. But the estimate knows nothing
 * of progress and contention, nor of CUDA Graphs or other steps, so it cannot judge those. */
static bool give_variant(annealer *a, rh_schedule *schedule) {
    bool has_gained = a->kept.gain_count > 0;
    bool is_judged =
        !has_gained && a->trusts_estimate && rh_random_fraction(&a->kept.random) >= TRY_ANYWAY;
    double before_us = is_judged ? estimate_us(a, a->held[CURRENT]) : 0;
    uint64_t seed =
        has_gained ? a->kept.gains[--a->kept.gain_count] : rh_random_next(&a->kept.random);
    RH_TRY(make_moves(a, seed, schedule));
    if (is_judged && estimate_us(a, schedule) > before_us + temperature_us(a)) return false;
    uint64_t hash = rh_schedule_hash(schedule);
    a->kept.notes[hash % NOTES] = (note){hash, seed, a->kept.held_us[CURRENT], !a->kept.is_coarse};
    return true;
}

static rh_proposal propose(void *state, rh_schedule *schedule) {
    annealer *a = state;
    if (a->timetabler && rh_timetabler_propose(a->timetabler, schedule)) return RH_PROPOSED;
    rh_error cannot_happen;
    rh_priorities_from_schedule(&a->priorities, a->held[CURRENT]);
    rh_selection *selection = &a->priorities.ordering.selection;
    if (a->has_choices || !selection->count) rh_selection_update(selection, &cannot_happen);
    bool is_legal = true;
    if (a->kept.starts_given < count_starts(a))
        is_legal = give_start(a, a->kept.starts_given++, schedule);
    else if (a->kept.unobserved > REPEATS_BEFORE_RANDOM)
        /* Moves reach only the current ops, and their alternatives may have few schedules. */
        rh_draw_schedule(&a->priorities, &a->kept.random, schedule);
    else if (rh_random_fraction(&a->kept.random) * a->held[CURRENT]->length < FRESH_STARTS)
        is_legal = start_afresh(a, schedule);
    else if (a->relay && rh_random_fraction(&a->kept.random) < a->relay_chance)
        is_legal = give_relay(a, rh_relay_style_at_random(&a->kept.random), schedule);
    else
        is_legal = give_variant(a, schedule);
    return is_legal ? RH_PROPOSED : RH_NOT_YET;
}

/* The baseline may number its streams in any way. */
static void hold(annealer *a, slot where, const rh_schedule *schedule, double time_us) {
    rh_schedule_copy(a->held[where], schedule);
    if (isinf(a->kept.held_us[where])) rh_make_canonical(a->held[where], a->priorities.graph);
    a->kept.held_us[where] = time_us;
}

/* Takes the schedule as the current one, or else remembers a move that gained on an earlier one. */
static void judge(annealer *a, const rh_schedule *schedule, double time_us) {
    uint64_t hash = rh_schedule_hash(schedule);
    note made = a->kept.notes[hash % NOTES];
    if (made.hash != hash) made = (note){.from_us = NAN}; /* so it neither lost nor gained */
    if (a->kept.is_coarse && made.is_fine) return;
    for (int i = 0; i < START_COUNT; i++)
        if (a->kept.own_hashes[i] == hash) a->context->own_starts_us[i] = time_us;
    if (made.hash != hash && time_us < a->kept.held_us[BEST_START])
        hold(a, BEST_START, schedule, time_us);
    if (time_us > made.from_us) {
        bool is_small = time_us - made.from_us < small_loss_us(a);
        a->kept.small_loss[a->kept.is_coarse] *= exp(LEARNING_RATE * (SMALL_LOSSES - is_small));
    }
    if (a->kept.is_coarse && time_us < a->kept.held_us[BEST_COARSE]) {
        hold(a, BEST_COARSE, schedule, time_us);
        a->kept.has_new_coarse = true;
    }
    double slack_us = -temperature_us(a) * log(1 - rh_random_fraction(&a->kept.random));
    if (time_us <= a->kept.held_us[CURRENT] + slack_us)
        hold(a, CURRENT, schedule, time_us);
    else if (time_us < made.from_us && a->kept.gain_count < MOST_GAINS)
        a->kept.gains[a->kept.gain_count++] = made.seed;
}

static void begin_cycle(annealer *a) {
    a->kept.is_coarse = !a->kept.is_coarse && !a->timetabler;
    slot from = a->kept.is_coarse ? BEST_START : a->kept.has_new_coarse ? BEST_COARSE : BEST;
    hold(a, CURRENT, a->held[from], a->kept.held_us[from]);
    a->kept.has_new_coarse = false;
    a->kept.is_warm = true;
    a->kept.cycle_age = 0;
    a->kept.cycle_length *= CYCLE_GROWTH;
}

static void observe(void *state, const rh_schedule *schedule, double time_us) {
    annealer *a = state;
    bool has_run_dry = a->kept.is_coarse && a->kept.unobserved > REPEATS_PER_EXTRA_MOVE;
    a->kept.unobserved = 0;
    if (time_us <= a->kept.held_us[BEST]) hold(a, BEST, schedule, time_us);
    judge(a, schedule, time_us);
    if (++a->kept.cycle_age >= a->kept.cycle_length || has_run_dry) begin_cycle(a);
}

/* It must still be able to tell a small loss from a large one. */
static double deadline_us(const void *state) {
    const annealer *a = state;
    return a->kept.held_us[CURRENT] + fmax(small_loss_us(a), MOST_SLACK * temperature_us(a));
}

const rh_strategy rh_local_strategy = {
    .name = "local",
    .summary = "annealing from pipelines and list schedules; can be stopped at any time",
    .create = create,
    .propose = propose,
    .observe = observe,
    .deadline_us = deadline_us};
