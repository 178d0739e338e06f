/* Simulated streams. Each follows its host through the instructions that are meant for it, and may
 * be any number of steps behind it.
 *
 * Without NCCL only its ranks' hosts can notice what a GPU does, so each GPU keeps a time of its
 * own. One that a rank has to itself stands still until the host waits for it, and is then played
 * up to the awaited event, without the engine. One that ranks share, or that runs NCCL ops, keeps
 * pace with the engine, by one event. */
#include "simulate/core/streams.h"

#include "model/problem/nccl_teams.h"
#include "simulate/core/gpus.h"
#include "simulate/core/nccl.h"
#include "simulate/core/noise.h"

/* A launch, a record or a wait. */
typedef struct command {
    const rh_instruction *instruction;
    const struct command *next; /* on its stream */
} command;

/* Those of one program. */
typedef struct {
    command *items;
    const command *firsts[RH_MAX_STREAMS];
} command_lists;

typedef struct {
    const command *first, *next;
    const rh_instruction *nccl; /* the launch of the NCCL op that holds it, or NULL */
    int rank, step;
    bool is_idle;     /* it has done all that was issued */
    bool is_blocked;  /* by an event or an NCCL op of another stream */
    bool is_running;  /* an op; it stays set while the stream acts on its end */
    bool has_started; /* its NCCL op */
} stream;

/* A rank's NCCL ops of one team. */
typedef struct {
    int in_a_step, ended;
} team_counts;

/* The progress of one op on one rank. */
typedef struct {
    rh_ticks alone;
    rh_ticks launched_at, record_issued_at; /* in the host's step */
    rh_ticks recorded_at[2];                /* by the parity of the step */
    int recorded_steps;
    int turn; /* among a step's ops of its team */
    team_counts *team;
} op_state;

typedef struct {
    rh_sim_gpu *gpu;
    stream *streams; /* all of that GPU's */
    int first;       /* of those that are the rank's */
    int open_count;  /* of those that have not done their last step */
    op_state *ops;   /* by slot */
    op_state end;    /* an event that the last of them records */
    const op_state *awaited;
    int awaited_step;
    rh_ticks awaited_at; /* INFINITY until it is recorded */
} device_user;

struct rh_streams {
    int per_rank, per_gpu, gpu_count;
    bool keep_pace;
    rh_ticks record_cost, wait_cost, sync_cost;
    struct launch {
        int slot;  /* its number among the ops on streams */
        int place; /* in the schedule */
        rh_ticks cost;
    } * launches;            /* by op */
    command_lists *commands; /* by op set */
    rh_sim_gpu *gpus;
    stream *streams; /* by GPU */
    device_user *users;
    team_counts *teams;
    int team_count;
};

static void add_user(rh_simulation *simulation, int rank, op_state *ops, int *stream_counts,
                     rh_nccl_teams teams) {
    struct rh_streams *s = simulation->streams;
    const rh_graph *graph = simulation->problem.graph;
    const rh_machine *machine = simulation->problem.machine;
    ptrdiff_t gpu = rh_machine_gpu(machine, rank);
    s->users[rank] =
        (device_user){&s->gpus[gpu], s->streams + gpu * s->per_gpu, stream_counts[gpu], .ops = ops};
    stream_counts[gpu] += s->per_rank;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (!rh_op_is_on_stream(op)) continue;
        if (rh_op_is_nccl(op) && rh_op_runs_on_rank(op, rank))
            ops->team = &s->teams[s->team_count + rh_nccl_team_number(&teams, op, rank)];
        ops++->alone = rh_to_ticks(rh_machine_stream_us(machine, op, rank));
    }
    s->team_count += teams.count;
}

static bool add_users(rh_simulation *simulation, int slots, rh_arena *arena, rh_error *error) {
    struct rh_streams *s = simulation->streams;
    const rh_graph *graph = simulation->problem.graph;
    int nccl_count = 0;
    for (int op = 0; op < graph->op_count; op++) nccl_count += rh_op_is_nccl(&graph->ops[op]);
    s->users = RH_NEW(arena, device_user, graph->ranks);
    s->teams = RH_NEW(arena, team_counts, (ptrdiff_t)graph->ranks * nccl_count);
    rh_nccl_teams teams = {RH_NEW(arena, uint64_t, nccl_count), 0};
    int *stream_counts = RH_NEW(arena, int, s->gpu_count);
    op_state *ops = RH_NEW(arena, op_state, (ptrdiff_t)graph->ranks * slots);
    RH_TRY(rh_arena_ok(arena, error));
    for (int rank = 0; rank < graph->ranks; rank++, ops += slots)
        add_user(simulation, rank, ops, stream_counts, teams);
    return true;
}

bool rh_streams_create(rh_simulation *simulation, rh_arena *arena, rh_error *error) {
    const rh_graph *graph = simulation->problem.graph;
    const rh_machine *machine = simulation->problem.machine;
    if (rh_graph_first_gpu_user(graph) == RH_NONE) return true;
    struct rh_streams *s = simulation->streams = RH_NEW(arena, struct rh_streams, 1);
    struct launch *launches = RH_NEW(arena, struct launch, graph->op_count);
    command_lists *commands = RH_NEW(arena, command_lists, graph->op_sets.count);
    RH_TRY(rh_arena_ok(arena, error));
    int slots = 0, per_rank = simulation->problem.options.streams;
    for (int op = 0; op < graph->op_count; op++)
        if (rh_op_is_on_stream(&graph->ops[op]))
            launches[op] = (struct launch){
                slots++, .cost = rh_to_ticks(rh_machine_host_us(machine, &graph->ops[op], 0))};
    for (int set = 0; set < graph->op_sets.count; set++)
        commands[set].items = RH_NEW(arena, command, simulation->programs[set].capacity);
    int sharers = rh_machine_ranks_per_gpu(machine, graph->ranks);
    *s = (struct rh_streams){per_rank,
                             sharers * per_rank,
                             rh_machine_gpu_count(machine, graph->ranks),
                             .keep_pace = sharers > 1 || graph->has_nccl,
                             .record_cost = rh_to_ticks(machine->gpu.event_record_us),
                             .wait_cost = rh_to_ticks(machine->gpu.stream_wait_us),
                             .sync_cost = rh_to_ticks(machine->gpu.host_sync_us),
                             .launches = launches,
                             .commands = commands};
    s->gpus = rh_gpus_create(s->gpu_count, s->per_gpu, arena);
    s->streams = RH_NEW(arena, stream, s->gpu_count * s->per_gpu);
    simulation->paced_gpu_count = s->keep_pace ? s->gpu_count : 0;
    simulation->event_capacity += simulation->paced_gpu_count;
    return add_users(simulation, slots, arena, error);
}

static void list_commands(command_lists *lists, rh_instructions step, int streams) {
    for (int i = 0; i < streams; i++) lists->firsts[i] = NULL;
    command *unused = lists->items;
    for (int i = step.count - 1; i >= 0; i--) {
        const rh_instruction *instruction = &step.items[i];
        if (!rh_goes_on_stream(instruction)) continue;
        *unused = (command){instruction, lists->firsts[instruction->stream]};
        lists->firsts[instruction->stream] = unused++;
    }
}

static void reset_user(device_user *user, int rank, const command_lists *lists, int streams) {
    user->awaited = NULL;
    user->open_count = user->end.recorded_steps = 0;
    for (int i = 0; i < streams; i++) {
        const command *first = lists->firsts[i];
        user->streams[user->first + i] = (stream){first, first, .rank = rank, .is_idle = true};
        user->open_count += first != NULL;
    }
}

void rh_streams_reset(rh_simulation *simulation, const rh_schedule *schedule) {
    struct rh_streams *s = simulation->streams;
    const rh_graph *graph = simulation->problem.graph;
    if (!s) return;
    for (int i = 0; i < s->gpu_count; i++) rh_gpu_reset(&s->gpus[i], s->per_gpu);
    for (int i = 0; i < s->team_count; i++) s->teams[i] = (team_counts){0};
    for (int i = 0; (graph->runs_ahead || graph->has_nccl) && i < schedule->length; i++)
        s->launches[schedule->order[i].op].place = i;
    for (int set = 0; set < graph->op_sets.count; set++)
        list_commands(&s->commands[set], simulation->programs[set].step, s->per_rank);
    for (int rank = 0; rank < graph->ranks; rank++)
        reset_user(&s->users[rank], rank, &s->commands[graph->op_set_of[rank]], s->per_rank);
}

static op_state *state_of(const struct rh_streams *s, const device_user *user, int op) {
    return &user->ops[s->launches[op].slot];
}

/* Numbers the ops of all steps in the order of issue. */
static int issue_number(const rh_simulation *simulation, int step, int op) {
    return step * simulation->problem.graph->op_count + simulation->streams->launches[op].place;
}

static void wake_blocked(const struct rh_streams *s, const device_user *user) {
    for (int i = user->first; i < user->first + s->per_rank; i++)
        if (user->streams[i].is_blocked) *rh_gpu_stream_due(user->gpu, i) = user->gpu->now;
}

static inline void record(rh_simulation *simulation, device_user *user, op_state *state, int step) {
    struct rh_streams *s = simulation->streams;
    state->recorded_at[step & 1] = user->gpu->now;
    state->recorded_steps = step + 1;
    if (user->awaited == state && user->awaited_step == step) {
        user->awaited = NULL;
        user->awaited_at = user->gpu->now;
        if (s->keep_pace) rh_at(simulation, user->awaited_at, RH_ON_HOST, (int)(user - s->users));
    }
    wake_blocked(s, user);
}

/* An NCCL op's stream is due twice: when its kernel has started, and when its messages are done.
 * Returns whether it was the second time. */
static bool go_on_with_nccl(rh_simulation *simulation, rh_sim_gpu *gpu, stream *self, int place) {
    struct rh_streams *s = simulation->streams;
    const device_user *user = &s->users[self->rank];
    self->has_started = !self->has_started;
    if (self->has_started) {
        rh_held_stream held = {rh_gpu_stream_due(gpu, place), (int)(gpu - s->gpus)};
        rh_nccl_start(simulation, self->rank, self->nccl, held,
                      (unsigned)issue_number(simulation, self->step, self->nccl->op));
        return false;
    }
    rh_gpu_release(simulation, gpu, place);
    state_of(s, user, self->nccl->op)->team->ended++;
    self->nccl = NULL;
    wake_blocked(s, user);
    return true;
}

static void launch(rh_simulation *simulation, rh_sim_gpu *gpu, stream *self, int place,
                   const op_state *state, bool follows_at_once) {
    const rh_graph *graph = simulation->problem.graph;
    const rh_instruction *instruction = self->next->instruction;
    rh_stream_set high = simulation->hosts[self->rank].program->step.high_priority_streams;
    self->is_blocked =
        state->team && state->team->ended != self->step * state->team->in_a_step + state->turn;
    if (self->is_blocked) return;
    double issued = graph->runs_ahead ? issue_number(simulation, self->step, instruction->op)
                                      : state->launched_at;
    rh_gpu_submit(simulation, gpu,
                  &(rh_gpu_work){&graph->ops[instruction->op], instruction, self->rank, place,
                                 rh_stream_set_has(high, instruction->stream), follows_at_once,
                                 issued,
                                 rh_jitter_work(simulation, state->alone, instruction->op,
                                                self->rank, self->step)});
    if (state->team) self->nccl = instruction;
    self->is_running = true;
    self->next = self->next->next;
}

/* Carries out a stream's commands until one takes time, or has to wait. */
static void resume_stream(rh_simulation *simulation, rh_sim_gpu *gpu, stream *self, int place) {
    struct rh_streams *s = simulation->streams;
    device_user *user = &s->users[self->rank];
    const rh_host *host = &simulation->hosts[self->rank];
    const rh_instruction *unissued = host->program->step.items + host->next;
    if (self->nccl && !go_on_with_nccl(simulation, gpu, self, place)) return;
    bool was_running = self->is_running;
    self->is_running = self->is_blocked = false;
    for (;; self->next = self->next->next) {
        if (!self->next) {
            self->next = self->first;
            if (++self->step == simulation->problem.options.steps && --user->open_count == 0)
                record(simulation, user, &user->end, 0);
        }
        const rh_instruction *instruction = self->next->instruction;
        int lag = host->step - self->step;
        self->is_idle = lag < (instruction >= unissued);
        if (self->is_idle) return;
        if (instruction->action == RH_DO_STREAM_WAIT) {
            int step = self->step - instruction->is_previous;
            self->is_blocked = state_of(s, user, instruction->other)->recorded_steps <= step;
            if (self->is_blocked) return;
            continue;
        }
        op_state *state = state_of(s, user, instruction->op);
        bool is_launch = instruction->action == RH_DO_LAUNCH;
        rh_ticks issued_at = is_launch ? state->launched_at : state->record_issued_at;
        if (!lag && issued_at > gpu->now) {
            *rh_gpu_stream_due(gpu, place) = issued_at;
            return;
        }
        if (is_launch) {
            launch(simulation, gpu, self, place, state, was_running);
            return;
        }
        record(simulation, user, state, self->step);
    }
}

/* Plays all that is due up to `*until`, which may change meanwhile. Returns what is due next. */
static rh_ticks play(rh_simulation *simulation, rh_sim_gpu *gpu, const rh_ticks *until) {
    struct rh_streams *s = simulation->streams;
    stream *streams = s->streams + (gpu - s->gpus) * s->per_gpu;
    for (;;) {
        int first = 0;
        rh_ticks time = gpu->due[0];
        for (int i = 1; i < RH_GPU_QUEUES + s->per_gpu; i++) {
            first = gpu->due[i] < time ? i : first;
            time = rh_earlier(gpu->due[i], time);
        }
        if (time > *until || isinf(time)) return time;
        gpu->now = time;
        gpu->due[first] = INFINITY;
        if (first < RH_GPU_QUEUES)
            rh_gpu_resume(simulation, gpu, first);
        else
            resume_stream(simulation, gpu, &streams[first - RH_GPU_QUEUES], first - RH_GPU_QUEUES);
    }
}

void rh_streams_resume(rh_simulation *simulation, int gpu) {
    rh_ticks next = play(simulation, &simulation->streams->gpus[gpu], &simulation->engine.now);
    if (!isinf(next)) rh_at(simulation, next, RH_ON_GPU, gpu);
}

void rh_streams_issue(rh_simulation *simulation, int rank, const rh_instruction *instruction) {
    struct rh_streams *s = simulation->streams;
    device_user *user = &s->users[rank];
    rh_host *host = &simulation->hosts[rank];
    op_state *state = state_of(s, user, instruction->op);
    bool pays = instruction->scope == RH_NOT_CAPTURED;
    if (instruction->action == RH_DO_LAUNCH) {
        if (pays) host->clock += s->launches[instruction->op].cost;
        state->launched_at = host->clock;
        if (!host->step) state->recorded_steps = 0;
        if (!host->step && state->team) state->turn = state->team->in_a_step++;
    } else if (instruction->action == RH_DO_RECORD) {
        if (pays) host->clock += s->record_cost;
        state->record_issued_at = host->clock;
    } else if (pays) {
        host->clock += s->wait_cost;
    }
    int place = user->first + instruction->stream;
    if (!user->streams[place].is_idle) return;
    user->streams[place].is_idle = false;
    *rh_gpu_stream_due(user->gpu, place) = host->clock;
    if (s->keep_pace) rh_at(simulation, rh_now(simulation), RH_ON_GPU, (int)(user->gpu - s->gpus));
}

static bool await(rh_simulation *simulation, int rank, const op_state *state, int step) {
    struct rh_streams *s = simulation->streams;
    device_user *user = &s->users[rank];
    if (state->recorded_steps <= step) {
        user->awaited = state;
        user->awaited_step = step;
        user->awaited_at = INFINITY;
        if (!s->keep_pace) play(simulation, user->gpu, &user->awaited_at);
        if (user->awaited) return false;
    }
    rh_host *host = &simulation->hosts[rank];
    host->clock = rh_later(host->clock, state->recorded_at[step & 1] + s->sync_cost);
    return true;
}

bool rh_streams_await(rh_simulation *simulation, int rank, const rh_instruction *wait) {
    struct rh_streams *s = simulation->streams;
    int step = simulation->hosts[rank].step - wait->is_previous;
    return step < 0 || await(simulation, rank, state_of(s, &s->users[rank], wait->other), step);
}

bool rh_streams_drain(rh_simulation *simulation, int rank) {
    const device_user *user = simulation->streams ? &simulation->streams->users[rank] : NULL;
    bool uses_streams = user && (user->open_count || user->end.recorded_steps);
    return !uses_streams || await(simulation, rank, &user->end, 0);
}

bool rh_streams_catch_up(rh_simulation *simulation, int rank) {
    struct rh_streams *s = simulation->streams;
    if (s && !s->keep_pace) play(simulation, s->users[rank].gpu, &simulation->hosts[rank].clock);
    return !s || !s->keep_pace;
}
