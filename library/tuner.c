/* Creates a step inside the user's program, keeps its candidates, and runs the one in use. */
#include "library/library.h"

#include "base/os/clock.h"
#include "model/schedule/serial.h"

static void mark_described(rh_runnable *runnable) {
    runnable->is_described = runnable->is_allowed = true;
    runnable->matches_needed = 0;
}

static rh_runnable runnable_of(const rh_step *step, const rh_schedule *schedule,
                               rh_instructions program) {
    rh_runnable runnable = {schedule, program, .matches_needed = RH_ONLINE_CHECK_MATCHES};
    if (rh_schedule_equal(schedule, step->baseline) && rh_schedule_is_serial(schedule, step->graph))
        mark_described(&runnable);
    for (int i = 0; i < schedule->length; i++) {
        const rh_op *op = &rh_step_graph_of(step, schedule)->ops[schedule->order[i].op];
        runnable.captures_bodies |=
            schedule->cuda_graph && rh_op_is_capturable(op) && rh_op_has_body(op);
        runnable.is_lockstep |= rh_op_is_nccl(op) || (rh_op_has_call(op) && !op->has_wait);
    }
    return runnable;
}

rh_runnable *rh_tuner_compile(rh_step *step, const rh_schedule *schedule) {
    rh_arena *arena = &step->graph->arena;
    const rh_schedule *copy = rh_arena_copy(arena, schedule, 1, rh_schedule_size(schedule->length));
    rh_runnable *runnable = RH_NEW(arena, rh_runnable, 1);
    rh_instructions program;
    if (!rh_step_compile(step, schedule, &program)) return NULL;
    *runnable = runnable_of(step, copy, program);
    return runnable;
}

bool rh_tuner_compile_described(rh_step *step) {
    struct rh_tuner *tuner = step->tuner;
    if (tuner->described) return true;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_schedule *serial =
        rh_arena_copy(&scratch, step->baseline, 1, rh_schedule_size(step->baseline->length));
    RH_TRY(rh_step_agree_ready(step, &scratch));
    rh_schedule_make_serial(serial);
    rh_runnable *described = rh_tuner_compile(step, serial);
    if (!rh_step_agree(step, described) || !described) return false;
    mark_described(described);
    tuner->described = described;
    return true;
}

bool rh_tuner_add(rh_step *step, const rh_schedule *schedule) {
    struct rh_tuner *tuner = step->tuner;
    for (int i = 0; i < tuner->candidate_count; i++)
        if (rh_schedule_equal(tuner->candidates[i]->schedule, schedule)) return true;
    rh_runnable *runnable = rh_tuner_compile(step, schedule);
    return runnable &&
           (RH_APPEND(&step->graph->arena, tuner->candidates, tuner->candidate_count, runnable) ||
            rh_out_of_memory(&step->error));
}

void rh_tuner_use(struct rh_tuner *tuner, rh_runnable *runnable) {
    tuner->current = runnable;
    tuner->tuning.is_active = tuner->has_outcome = false;
}

void rh_tuner_conclude(struct rh_tuner *tuner, const rh_rounds *rounds) {
    rh_verdict verdict = rh_rounds_judge(rounds);
    bool gains = verdict.significant && verdict.winner != 0;
    rh_tuner_use(tuner, tuner->candidates[verdict.winner]);
    tuner->has_outcome = true;
    tuner->outcome =
        (rh_outcome){verdict.winner,
                     rounds->candidate_count,
                     gains,
                     gains ? verdict.gain.median : 1,
                     rh_rounds_estimate(rounds, rh_rounds_of(rounds, 0)).median,
                     rh_rounds_estimate(rounds, rh_rounds_of(rounds, verdict.winner)).median};
}

bool rh_step_outcome(const rh_step *step, rh_outcome *outcome) {
    bool known = step->tuner && step->tuner->has_outcome;
    if (known) *outcome = step->tuner->outcome;
    return known;
}

static bool needs_online_check(const struct rh_tuner *tuner) {
    for (int i = 0; tuner->tuning.is_active && i < tuner->tuning.rounds.candidate_count; i++)
        if (tuner->candidates[i]->matches_needed) return true;
    return tuner->current->matches_needed > 0;
}

static void execute(rh_step *step, rh_runnable *runnable, double *time_us) {
    struct rh_tuner *tuner = step->tuner;
    rh_state *checked = &tuner->check.state;
    if (checked->step && (!needs_online_check(tuner) || !rh_step_is_sound_on_all(step)))
        rh_online_check_end(&tuner->check);
    if (checked->step)
        rh_online_check_execute(step, runnable, time_us);
    else
        rh_notices_execute(&tuner->notices, runnable->program, time_us);
    /* A late body would see the arguments that the program sets for its next step. */
    if (runnable->is_described || runnable->is_held_back || step->has_late_bodies)
        rh_notices_drain(&tuner->notices);
}

/* What it adds to the time of its turn. A step that runs ahead leaves its work to whoever next
 * waits for the device, be it the program. So such a turn is timed whole, from one drain to
 * another. */
static double execute_in_turn(rh_step *step, rh_online_tuning *t, rh_runnable *candidate) {
    bool is_first = t->step_in_turn == 0, is_last = t->step_in_turn == t->steps_per_turn - 1;
    double time_us = 0;
    if (t->step_in_turn == 1) t->turn_began_us = rh_clock_us();
    execute(step, candidate, &time_us);
    if (!step->graph->runs_ahead) return is_first ? 0 : time_us;
    if (is_first || is_last) rh_notices_drain(&step->tuner->notices);
    return is_last ? rh_clock_us() - t->turn_began_us : 0;
}

/* The ranks pool their times twice, at the end of the first rounds and of the fresh ones, and so
 * all come to the same winner. */
static void take_turn(rh_step *step, rh_online_tuning *t) {
    rh_rounds *rounds = &t->rounds;
    bool are_fresh = rounds->leader != RH_NONE;
    int count = are_fresh ? 2 : rounds->candidate_count;
    double *times_us = are_fresh ? rounds->fresh_us : rounds->times_us;
    if (t->turn % count == 0 && t->step_in_turn == 0)
        rh_random_permute(&t->random, t->order, count);
    int row = t->order[t->turn % count];
    int candidate = !are_fresh ? row : row == 0 ? rounds->leader : rounds->rival;
    times_us[row * rounds->round_count + t->turn / count] +=
        execute_in_turn(step, t, step->tuner->candidates[candidate]) / (t->steps_per_turn - 1);
    t->step_in_turn = (t->step_in_turn + 1) % t->steps_per_turn;
    t->turn += t->step_in_turn == 0;
    if (t->turn < count * rounds->round_count) return;
    MPI_Allreduce(MPI_IN_PLACE, times_us, t->turn, MPI_DOUBLE, MPI_MAX, step->comm);
    t->turn = 0;
    if (!are_fresh) rh_rounds_choose_pair(rounds);
    if (are_fresh || rounds->rival == RH_NONE) rh_tuner_conclude(step->tuner, rounds);
}

static void run_next(rh_step *step) {
    if (step->tuner->tuning.is_active)
        take_turn(step, &step->tuner->tuning);
    else
        execute(step, step->tuner->current, NULL);
}

static bool is_in_lockstep(const rh_step *step) {
    const struct rh_tuner *tuner = step->tuner;
    return tuner->tuning.is_active || tuner->check.state.step || tuner->current->is_lockstep;
}

bool rh_tuner_start(rh_step *step, rh_error *error) {
    struct rh_tuner *tuner = step->tuner;
    if (!tuner)
        return RH_REFUSE(error, "%s: a workload's step is run by the rehearse command",
                         step->graph->name);
    if (!step->baseline)
        return rh_step_report(step, error) &&
               RH_REFUSE(error, "%s: rh_step_commit() must come first", step->graph->name);
    if (tuner->candidate_count) return true;
    tuner->baseline = runnable_of(step, step->baseline, step->baseline_program);
    tuner->candidates[tuner->candidate_count++] = tuner->current = &tuner->baseline;
    if (tuner->baseline.is_described) tuner->described = &tuner->baseline;
    return true;
}

/* The other collective functions begin with it, so they get a step that is committed, sound,
 * drained and in its described form. After a failure the ranks meet only once: one may free the
 * step while another first calls this, and then frees it. */
bool rh_step_sync(rh_step *step, rh_error *error) {
    if (!rh_tuner_start(step, error)) return rh_agree(step->comm, false, error);
    rh_error *agreed = &step->tuner->agreed_failure;
    if (agreed->status == RH_OK) {
        rh_drain_other_steps(step);
        rh_notices_settle(&step->tuner->notices);
        rh_step_await_streams(step);
        rh_step_end_rotation(step);
        rh_step_switch(step, step->described);
        if (rh_agree(step->comm, rh_step_report(step, agreed), agreed)) return true;
    }
    *error = *agreed;
    return false;
}

static bool mpi_is_running(void) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static bool check_call(MPI_Comm comm, const rh_step_options *options, rh_error *error) {
    if (!mpi_is_running() || comm == MPI_COMM_NULL)
        return RH_REFUSE(error, "rh_step_create() needs MPI to be running, and a communicator");
    int is_between_groups = 0;
    MPI_Comm_test_inter(comm, &is_between_groups);
    if (is_between_groups) return RH_REFUSE(error, "rh_step_create() needs an intracommunicator");
    return rh_same_on_all(comm, (uint32_t)rh_hash_string(options->staging, options->device)) ||
           RH_REFUSE(error, "rh_step_create() needs the same device and staging on all ranks");
}

/* A destructor may come after MPI_Finalize(). */
static void free_tuner(rh_step *step) {
    if (mpi_is_running()) {
        if (step->baseline) rh_step_sync(step, &(rh_error){0});
        rh_notices_close(&step->tuner->notices);
    }
    rh_online_check_end(&step->tuner->check);
    rh_forget_step(step);
}

/* The baseline has its room already, so that the first step cannot fail on one rank alone. */
static bool add_tuner(rh_step *step, rh_error *error) {
    rh_arena *arena = &step->graph->arena;
    struct rh_tuner tuner = {.candidates = rh_arena_grow(arena, NULL, 0, sizeof(rh_runnable *))};
    MPI_Request *sends = RH_NEW(arena, MPI_Request, step->graph->ranks);
    step->tuner = rh_arena_copy(arena, &tuner, 1, sizeof tuner);
    RH_TRY(rh_agree(step->comm, rh_arena_ok(arena, error), error));
    step->tuner->notices = (rh_notices){step, run_next, is_in_lockstep, .sends = sends};
    rh_notices_open(&step->tuner->notices);
    step->free_tuner = free_tuner;
    return true;
}

rh_step *rh_step_create(MPI_Comm comm, const char *name, const rh_options *options,
                        rh_error *error) {
    rh_options given = options ? *options : (rh_options){0};
    rh_step_options own = {name && *name ? name : "step", given.device ? given.device : "auto",
                           given.staging, given.picks_gpu};
    rh_step *step = check_call(comm, &own, error) ? rh_step_open(comm, &own, error) : NULL;
    if (!step || add_tuner(step, error)) return step;
    rh_step_free(step);
    return NULL;
}
