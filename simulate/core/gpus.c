/* The queues of the simulated GPUs. */
#include "simulate/core/gpus.h"

#include <string.h>

/* The queues of one GPU. */
enum { KERNELS, COPIES_TO_HOST, COPIES_TO_DEVICE };

/* Less room than this is what rounding leaves of shares that add up to 1. */
static const double LEAST_ROOM = 1e-9;

/* A job's progress is counted in ticks of its time alone. */
typedef struct rh_gpu_job {
    rh_gpu_work work;
    rh_ticks ready_at, began_at; /* the latter is negative until it has made progress */
    rh_ticks wave, last_wave;
    double left; /* INFINITY for an NCCL kernel that has started its messages */
    double share;
    bool is_kernel, is_nccl;
    bool keeps_engine; /* that its stream's previous copy had */
    bool is_in_last_wave;
    double slots;     /* the part of the GPU that it gets from now on */
    double held;      /* the part that its running blocks have */
    double kept;      /* of that, against a job that is served before it */
    double yields_at; /* what is `left` when they make way; negative if nothing waits for that */
    double speed;     /* 1 is as fast as alone */
} job;

rh_sim_gpu *rh_gpus_create(int count, int streams, rh_arena *arena) {
    rh_sim_gpu *gpus = RH_NEW(arena, rh_sim_gpu, count);
    rh_ticks *due = RH_NEW(arena, rh_ticks, count * (RH_GPU_QUEUES + streams));
    job *jobs = RH_NEW(arena, job, count * streams);
    job **served = RH_NEW(arena, job *, streams);
    job **places = RH_NEW(arena, job *, count * RH_GPU_QUEUES * streams);
    for (int i = 0; i < count && !arena->failed; i++, jobs += streams) {
        gpus[i] = (rh_sim_gpu){.due = due, .jobs = jobs, .served = served};
        due += RH_GPU_QUEUES + streams;
        for (int q = 0; q < RH_GPU_QUEUES; q++, places += streams) gpus[i].queues[q].jobs = places;
    }
    return gpus;
}

void rh_gpu_reset(rh_sim_gpu *gpu, int streams) {
    gpu->nccl_count = 0;
    for (int i = 0; i < RH_GPU_QUEUES; i++) gpu->queues[i].count = 0;
    for (int i = 0; i < RH_GPU_QUEUES + streams; i++) gpu->due[i] = INFINITY;
}

static int queue_of(const rh_gpu *gpu, const job *j) {
    if (j->is_kernel || !gpu->copies_overlap_kernels) return KERNELS;
    bool has_own_engine = j->work.op->memory == RH_DEVICE && gpu->copies_overlap;
    return has_own_engine ? COPIES_TO_DEVICE : COPIES_TO_HOST;
}

static bool has_high_priority(const job *j) { return j->work.has_priority && j->is_kernel; }

static bool precedes(const job *a, const job *b) {
    if (a->keeps_engine != b->keeps_engine) return a->keeps_engine;
    if (a->ready_at != b->ready_at) return a->ready_at < b->ready_at;
    if (a->work.issued != b->work.issued) return a->work.issued < b->work.issued;
    if (a->work.rank != b->work.rank) return a->work.rank < b->work.rank;
    return a->work.launch < b->work.launch;
}

static bool can_race(const job *a, const job *b) {
    return a->work.rank == b->work.rank && a->is_kernel == b->is_kernel &&
           has_high_priority(a) == has_high_priority(b) && !a->keeps_engine;
}

/* Each job takes the place of the first one that it nearly beat, and those it races move back. */
static void reverse_races(job **jobs, int count, rh_ticks margin) {
    for (int late = 1; late < count; late++) {
        bool has_won = false;
        const job *winner = jobs[late];
        for (int i = 0; i < late; i++) {
            if (!can_race(jobs[i], winner)) continue;
            has_won |= winner->ready_at - jobs[i]->ready_at <= margin;
            if (!has_won) continue;
            job *displaced = jobs[i];
            jobs[i] = jobs[late];
            jobs[late] = displaced;
        }
    }
}

static bool runs_beside(const job *first, const job *j, bool has_mps) {
    return first->is_kernel && j->is_kernel && (has_mps || j->work.rank == first->work.rank);
}

/* How many jobs, from the first on, may run. */
static int count_admitted(job *const *jobs, int count, bool has_mps) {
    int admitted = count > 0;
    while (admitted < count && runs_beside(jobs[0], jobs[admitted], has_mps)) admitted++;
    return admitted;
}

/* The same where some are NCCL's, which all may. Lists them in `gpu->served`. */
static int admit_beside_nccl(const rh_machine *machine, rh_sim_gpu *gpu, job *const *jobs,
                             int count) {
    const job *first = NULL;
    bool is_shut = false;
    int admitted = 0;
    for (int i = 0; i < count; i++) {
        job *j = jobs[i];
        if (j->is_nccl)
            j->share = fmin(machine->nccl.share, RH_MAX_NCCL_SHARE / gpu->nccl_count);
        else if (!first)
            first = j;
        else
            is_shut |= !runs_beside(first, j, machine->gpu.mps);
        if (j->is_nccl || !is_shut) gpu->served[admitted++] = j;
    }
    return admitted;
}

/* Until the job has only `left` to do. */
static rh_ticks time_until(const job *j, double left) {
    return j->speed > 0 ? rint((j->left - left) / j->speed) : (rh_ticks)INFINITY;
}

/* Late in a very long run, the clock cannot tell the next tick from this one. */
static bool has_reached(const job *j, double left, rh_ticks now) {
    return now + time_until(j, left) <= now;
}

static double wanted_slots(const job *j) {
    return j->share * (j->is_in_last_wave ? RH_LAST_WAVE_HOLD : 1);
}

/* Adds to the jobs' slots out of `room`, in the order of service. */
static void hand_out(job *const *jobs, int count, double room) {
    for (int high = 1; high >= 0; high--)
        for (int i = 0; i < count && room > LEAST_ROOM; i++) {
            if (has_high_priority(jobs[i]) != high) continue;
            double wanted = wanted_slots(jobs[i]), lacking = wanted - jobs[i]->slots;
            jobs[i]->slots = lacking < room + LEAST_ROOM ? wanted : jobs[i]->slots + room;
            room -= lacking;
        }
}

/* The slots that a job keeps although another has the better right to them. The blocks of the first
 * wave end together. Later ones have drifted apart, and are on average half done. */
static double kept_slots(job *j) {
    double held = rh_earlier(j->held, wanted_slots(j));
    if (j->wave == 0 || j->slots > held - LEAST_ROOM) {
        j->yields_at = -1;
        return 0;
    }
    if (j->yields_at < 0)
        j->yields_at = fmax(0, fmin(j->work.alone - j->wave, j->left - j->wave / 2));
    return held;
}

static void share_slots(job *const *jobs, int count) {
    hand_out(jobs, count, 1);
    double kept = 0;
    for (int i = 0; i < count; i++) kept += jobs[i]->kept = kept_slots(jobs[i]);
    if (kept == 0) return;
    for (int i = 0; i < count; i++) jobs[i]->slots = jobs[i]->kept;
    hand_out(jobs, count, 1 - kept);
}

static void set_speeds(job *const *jobs, int count) {
    double traffic = 0;
    for (int i = 0; i < count; i++) {
        jobs[i]->speed = jobs[i]->slots / wanted_slots(jobs[i]);
        traffic += jobs[i]->speed * jobs[i]->work.op->bandwidth_share;
    }
    for (int i = 0; i < count && traffic > 1; i++)
        if (jobs[i]->work.op->bandwidth_share > 0) jobs[i]->speed /= traffic;
}

/* Until it ends, makes way, or comes to its last wave. */
static rh_ticks time_to_change(const job *j) {
    return time_until(j, rh_later(j->yields_at, j->is_in_last_wave ? 0 : j->last_wave));
}

/* Sets the speeds, and the time of the first change that they bring. */
static void reschedule(const rh_problem *problem, rh_sim_gpu *gpu, int queue) {
    const rh_gpu_queue *q = &gpu->queues[queue];
    job **jobs = q->jobs;
    if (!q->count) return;
    if (problem->options.race_us > 0) {
        jobs = memcpy(gpu->served, jobs, (size_t)q->count * sizeof(job *));
        reverse_races(jobs, q->count, rh_to_ticks(problem->options.race_us));
    }
    for (int i = 0; i < q->count; i++) jobs[i]->slots = jobs[i]->speed = 0;
    bool has_nccl = gpu->nccl_count && queue == KERNELS;
    int admitted = has_nccl ? admit_beside_nccl(problem->machine, gpu, jobs, q->count)
                            : count_admitted(jobs, q->count, problem->machine->gpu.mps);
    if (has_nccl) jobs = gpu->served;
    share_slots(jobs, admitted);
    set_speeds(jobs, admitted);
    rh_ticks soonest = INFINITY;
    for (int i = 0; i < admitted; i++) soonest = rh_earlier(soonest, time_to_change(jobs[i]));
    gpu->due[queue] = q->updated_at + rh_later(soonest, 0);
}

static void advance(const rh_problem *problem, rh_gpu_queue *q, rh_ticks now) {
    for (int i = 0; i < q->count && now > q->updated_at; i++) {
        job *j = q->jobs[i];
        j->left -= j->speed * (now - q->updated_at);
        if (j->speed > 0 && j->began_at < 0) j->began_at = q->updated_at;
        /* One that may yet lose a race has no blocks to be waited for. */
        if (j->wave > 0 && now - j->began_at > rh_to_ticks(problem->options.race_us))
            j->held = j->slots;
    }
    q->updated_at = now;
}

/* Takes note of what the job has come to. Returns whether that is its end. */
static bool update_state(job *j, rh_ticks now) {
    j->is_in_last_wave |= j->last_wave > 0 && has_reached(j, j->last_wave, now);
    if (j->yields_at >= 0 && has_reached(j, j->yields_at, now)) j->held = 0;
    return has_reached(j, 0, now);
}

static void finish(rh_simulation *simulation, rh_sim_gpu *gpu, const job *j, rh_ticks end) {
    const rh_instruction *launch = j->work.launch;
    if (j->work.rank == simulation->watched_rank && j->began_at >= 0)
        rh_note_interval(simulation, (rh_interval){.lane = launch->stream, .op = launch->op},
                         j->began_at, end);
    *rh_gpu_stream_due(gpu, j->work.place) = end;
}

static bool continues_copying(const job *previous, const rh_gpu_work *work) {
    return work->follows_at_once && rh_op_is_copy(work->op) && !previous->is_kernel &&
           previous->began_at >= 0 && previous->work.op->memory == work->op->memory;
}

/* One that holds nothing only takes its time. Any other takes a tick at least, and so starts only
 * if it is still served once all that is ready at this instant has come. */
static bool enqueues_nccl(rh_simulation *simulation, rh_sim_gpu *gpu, job *j) {
    j->is_kernel = true;
    j->is_nccl = simulation->problem.machine->nccl.share > 0;
    if (j->is_nccl) {
        j->left = rh_later(j->left, 1);
        gpu->nccl_count++;
    } else {
        j->began_at = gpu->now;
        finish(simulation, gpu, j, gpu->now + j->left);
    }
    return j->is_nccl;
}

void rh_gpu_submit(rh_simulation *simulation, rh_sim_gpu *gpu, const rh_gpu_work *work) {
    const rh_problem *problem = &simulation->problem;
    const rh_op *op = work->op;
    job *j = &gpu->jobs[work->place];
    j->keeps_engine = problem->machine->gpu.copies_keep_stream && continues_copying(j, work);
    j->work = *work;
    j->is_kernel = rh_op_is_kernel(op);
    j->is_nccl = j->is_in_last_wave = false;
    j->share = op->share;
    j->ready_at = gpu->now;
    j->began_at = j->yields_at = -1;
    j->left = work->alone;
    j->wave = j->last_wave = j->held = 0;
    if (op->wave_us > 0) {
        j->wave = rh_to_ticks(op->wave_us);
        double last_us = rh_last_wave_us(rh_on_rank(op->time_us, work->rank), op->wave_us);
        j->last_wave = rh_earlier(rh_to_ticks(last_us), work->alone);
    }
    if (op->via == RH_VIA_NCCL && !enqueues_nccl(simulation, gpu, j)) return;
    if (j->left == 0) {
        finish(simulation, gpu, j, gpu->now);
        return;
    }
    int queue = queue_of(&problem->machine->gpu, j);
    rh_gpu_queue *q = &gpu->queues[queue];
    advance(problem, q, gpu->now);
    int place = q->count++;
    for (; place && precedes(j, q->jobs[place - 1]); place--) q->jobs[place] = q->jobs[place - 1];
    q->jobs[place] = j;
    reschedule(problem, gpu, queue);
}

void rh_gpu_release(rh_simulation *simulation, rh_sim_gpu *gpu, int place) {
    rh_gpu_queue *q = &gpu->queues[KERNELS];
    if (!gpu->jobs[place].is_nccl) return;
    advance(&simulation->problem, q, gpu->now);
    int kept = 0;
    for (int i = 0; i < q->count; i++)
        if (q->jobs[i] != &gpu->jobs[place]) q->jobs[kept++] = q->jobs[i];
    q->count = kept;
    gpu->nccl_count--;
    reschedule(&simulation->problem, gpu, KERNELS);
}

void rh_gpu_resume(rh_simulation *simulation, rh_sim_gpu *gpu, int queue) {
    rh_gpu_queue *q = &gpu->queues[queue];
    advance(&simulation->problem, q, gpu->now);
    int kept = 0;
    for (int i = 0; i < q->count; i++) {
        job *j = q->jobs[i];
        bool is_done = update_state(j, gpu->now);
        if (is_done) finish(simulation, gpu, j, gpu->now);
        if (is_done) j->left = INFINITY;
        if (!is_done || j->is_nccl) q->jobs[kept++] = j;
    }
    q->count = kept;
    reschedule(&simulation->problem, gpu, queue);
}
