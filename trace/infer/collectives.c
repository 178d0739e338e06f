/* Gathers the members of each collective, of MPI's and of NCCL's. */
#include "base/random.h"
#include "trace/infer/run.h"

#include <math.h>

/* For the size of an NCCL op that the profile gives none for. */
static const double NOMINAL_BYTES_PER_US = 2e4;

static int call_named(const char *name) {
    static const struct {
        const char *word;
        rh_call call;
    } WORDS[] = {{"barrier", RH_BARRIER},     {"bcast", RH_BCAST},
                 {"allreduce", RH_ALLREDUCE}, {"reduce_scatter", RH_REDUCE_SCATTER},
                 {"reduce", RH_REDUCE},       {"exscan", RH_EXSCAN},
                 {"scan", RH_SCAN},           {"allgather", RH_ALLGATHER},
                 {"gather", RH_GATHER},       {"scatter", RH_SCATTER},
                 {"alltoall", RH_ALLTOALL}};
    for (int i = 0; i < RH_COUNT(WORDS); i++)
        if (strcasestr(name, WORDS[i].word)) return (int)WORDS[i].call;
    return RH_ABSENT;
}

/* Members are few, or in order already. */
static void sort_by_rank(rh_run_member *members, int count) {
    for (int i = 1; i < count; i++)
        for (int j = i; j && members[j].rank < members[j - 1].rank; j--) {
            rh_run_member later = members[j - 1];
            members[j - 1] = members[j];
            members[j] = later;
        }
}

/* Takes the members after the last collective's. */
static void add(rh_run *run, rh_run_collective c) {
    rh_run_member *members = run->members + run->member_count;
    sort_by_rank(members, c.member_count);
    c.first_member = run->member_count;
    for (int i = 0; i < c.member_count; i++) {
        members[i].collective = run->collective_count;
        members[i].events[0] = members[i].events[1] = RH_ABSENT;
        if (members[i].block.is_root) c.root = i;
        c.bytes += members[i].block.bytes / c.member_count;
    }
    if (!rh_call_has_root(c.call)) c.root = 0;
    run->member_count += c.member_count;
    run->collectives[run->collective_count++] = c;
}

static void gather(rh_run *run, rh_trace_collective seen, int call) {
    const rh_trace *trace = run->trace;
    rh_run_collective c = {.member_count = seen.member_count, .call = (rh_call)call};
    const char *name = rh_span_region(trace, trace->members[seen.first_member].posted)->name;
    double last_start_us = 0, last_end_us = 0, bytes = 0;
    bool are_sparse = true;
    for (int i = 0; i < seen.member_count; i++) {
        rh_calls calls = trace->members[seen.first_member + i];
        rh_trace_block block = trace->blocks[seen.first_member + i];
        if (!trace->knows_blocks) block = (rh_trace_block){sizeof(double), .place = i};
        run->members[run->member_count + i] = (rh_run_member){
            .rank = rh_span_rank(trace, calls.posted), calls.posted, calls.done, .block = block};
        c.has_wait |= calls.done != calls.posted;
        c.has_edges |= block.edge_count > 0;
        are_sparse &= block.edge_count > 0 || block.bytes == 0;
        bytes += block.bytes;
        last_start_us = fmax(last_start_us, trace->spans[calls.posted].start_us);
        last_end_us = fmax(last_end_us, trace->spans[calls.done].end_us);
    }
    c.has_edges &= are_sparse || strcasestr(name, "neighbor");
    c.own_us = last_end_us - last_start_us;
    /* MPI returns at once from a call without data. */
    if (bytes > 0 || c.has_edges || c.call == RH_BARRIER) add(run, c);
}

void rh_run_gather_collectives(rh_run *run) {
    const rh_trace *trace = run->trace;
    run->members = RH_NEW(&run->arena, rh_run_member, trace->member_count + trace->device_op_count);
    run->collectives =
        RH_NEW(&run->arena, rh_run_collective, trace->collective_count + trace->device_op_count);
    int *calls = RH_NEW(&run->arena, int, trace->region_count);
    if (run->arena.failed) return;
    for (int i = 0; i < trace->region_count; i++) calls[i] = call_named(trace->regions[i].name);
    for (int i = 0; i < trace->collective_count; i++) {
        rh_trace_collective seen = trace->collectives[i];
        int region = trace->blocks[seen.first_member].region;
        int call =
            calls[region ? region : trace->spans[trace->members[seen.first_member].posted].region];
        if (seen.member_count > 1 && call != RH_ABSENT) gather(run, seen, call);
    }
    if (run->collective_count && !trace->knows_blocks)
        rh_assume(&run->assumptions, &run->arena,
                  "the trace has no sizes of collective calls, so each is taken to be 8 bytes");
}

typedef struct {
    int first, last, count; /* device ops, linked by `next` */
} nccl_group;

/* A kernel that names no team is taken to be among all ranks only if they all ran it together. */
static bool is_whole(const rh_run *run, nccl_group group, const int *next) {
    const rh_trace *trace = run->trace;
    const rh_device_op *first = &trace->device_ops[group.first];
    int size = first->team_size ? first->team_size : trace->world_size;
    if (size < 2 ||
        (group.count != size && (size != trace->world_size || group.count != run->ranks)))
        return false;
    double last_start_us = -INFINITY, first_end_us = INFINITY;
    for (int op = group.first; op != RH_ABSENT; op = next[op]) {
        const rh_device_op *member = &trace->device_ops[op];
        if (member->call != first->call) return false;
        last_start_us = fmax(last_start_us, trace->spans[member->span].start_us);
        first_end_us = fmin(first_end_us, trace->spans[member->span].end_us);
    }
    return first->call != RH_ABSENT || last_start_us < first_end_us + 100;
}

/* The rank that came last waited least. */
static void add_nccl(rh_run *run, nccl_group group, const int *next) {
    const rh_trace *trace = run->trace;
    int call = trace->device_ops[group.first].call, count = 0;
    rh_run_collective c = {.member_count = group.count,
                           .is_nccl = true,
                           .own_us = INFINITY,
                           .call = call == RH_ABSENT ? RH_ALLTOALL : (rh_call)call};
    double bytes = 0;
    for (int op = group.first; op != RH_ABSENT; op = next[op]) {
        c.own_us = fmin(c.own_us, run->device_ops[op].time_us);
        bytes += trace->device_ops[op].bytes / group.count;
    }
    if (bytes == 0) {
        bytes = c.own_us * NOMINAL_BYTES_PER_US / (c.call == RH_ALLTOALL ? trace->world_size : 1);
        rh_assume(&run->assumptions, &run->arena,
                  "an NCCL op whose size is not in the profile is taken to have moved 20 GB/s");
    }
    for (int op = group.first; op != RH_ABSENT; op = next[op]) {
        int span = trace->device_ops[op].span;
        run->members[run->member_count + count++] = (rh_run_member){
            .rank = rh_span_rank(trace, span), op, span, .block.bytes = ceil(bytes)};
    }
    add(run, c);
    /* Until here `posted` held the op. */
    for (int m = run->member_count - count; m < run->member_count; m++) {
        run->device_ops[run->members[m].posted].member = m;
        run->members[m].posted = run->members[m].done;
    }
}

void rh_run_match_nccl(rh_run *run) {
    const rh_trace *trace = run->trace;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    nccl_group *groups = RH_NEW(&scratch, nccl_group, trace->device_op_count);
    int *next = RH_NEW(&scratch, int, trace->device_op_count), count = 0;
    rh_index_map table = {0};
    for (int op = 0; !scratch.failed && op < trace->device_op_count; op++) {
        const rh_device_op *seen = &trace->device_ops[op];
        if (seen->kind != RH_DEVICE_NCCL) continue;
        uint64_t key = rh_hash(0, seen->team);
        int turn =
            ++*rh_index_map_at(&table, rh_hash(key, ~(uint64_t)rh_span_rank(trace, seen->span)));
        int *index = rh_index_map_at(&table, rh_hash(key, (uint64_t)turn));
        if (*index == RH_ABSENT)
            groups[ *index = count++].first = op;
        else
            next[groups[*index].last] = op;
        groups[*index].last = op;
        groups[*index].count++;
        next[op] = RH_ABSENT;
    }
    run->arena.failed |= !rh_index_map_free(&table) || scratch.failed;
    for (int i = 0; i < count && !run->arena.failed; i++)
        if (is_whole(run, groups[i], next))
            add_nccl(run, groups[i], next);
        else
            rh_assume(&run->assumptions, &run->arena,
                      "an NCCL op whose peers the profile does not show is a kernel of the time "
                      "that it took, with all its waiting");
}
