/* A workload for the tests of rewrites. It has a pipeline through every kind of op that can be cut,
 * and every collective call both in chunks and in buckets. Its data differ from place to place, and
 * its reference for the calls is MPI's own, whole and blocking. */
#include "parts_kernels.h"

#include <rehearse/workload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const rh_parameter PARAMETERS[] = {
    {"shift", "0", "which calls are in host memory, in device memory and via NCCL"},
    {"fault", "", "\"chunks\" or \"rotation\", for a promise that is not kept, or \"toll\""},
    {NULL, NULL, NULL},
};

enum { MOST_RANKS = 4, ROOM = 64, MOST_CALLS = 64 };

typedef struct {
    rh_collective c;
    int input_counts[MOST_RANKS], output_counts[MOST_RANKS];
    int input_count, output_count;
} call;

typedef struct {
    rh_step *step;
    int rank, ranks, shift;
    bool has_nccl, reads_next_row;
    MPI_Datatype row;
    double *start, *result; /* in device memory */
    double *on_host;
    call calls[MOST_CALLS];
    int call_count;
} parts;

static double *allocate(const parts *p, rh_memory memory, size_t count) {
    return rh_step_allocate(p->step, memory, count * sizeof(double));
}

static int triple(void *data, int piece, int pieces) {
    double *values = data;
    for (int i = ROWS * piece / pieces * ROW_LENGTH; i < ROWS * (piece + 1) / pieces * ROW_LENGTH;
         i++)
        values[i] *= 3;
    return 0;
}

static int triple_with_toll(void *data, int piece, int pieces) {
    static const double TOLL_S = 300e-6;
    for (double end_s = MPI_Wtime() + TOLL_S; MPI_Wtime() < end_s;) continue;
    return triple(data, piece, pieces);
}

static void add_kernel(const parts *p, const char *name, row_arguments arguments,
                       const char *after) {
    rh_step_kernel(p->step, name, &row_kernel, VALUES, &arguments);
    rh_step_grain(p->step, ROW_LENGTH);
    rh_step_capturable(p->step);
    if (after) rh_step_after(p->step, after);
}

static void add_copy(const parts *p, const char *name, rh_memory to, double *on_device,
                     const char *after) {
    rh_step_copy(p->step, name, to, to == RH_HOST ? p->on_host : on_device,
                 to == RH_HOST ? on_device : p->on_host, VALUES * sizeof(double));
    rh_step_grain(p->step, ROW_LENGTH * sizeof(double));
    rh_step_after(p->step, after);
}

/* Each rank sends its rows both ways round a ring. */
static void describe_pipeline(parts *p, const char *fault) {
    rh_step *step = p->step;
    double *made = allocate(p, RH_DEVICE, VALUES), *sent = allocate(p, RH_DEVICE, VALUES);
    double *received = allocate(p, RH_DEVICE, 2 * (size_t)VALUES);
    p->reads_next_row = strcmp(fault, "chunks") == 0;
    rh_step_group(step, "pipeline");
    rh_step_chunks(step, 7);
    add_kernel(p, "make", (row_arguments){made, p->start, p->start, 0}, NULL);
    add_copy(p, "down", RH_HOST, made, "make");
    rh_step_cpu(step, "triple", strcmp(fault, "toll") == 0 ? triple_with_toll : triple, p->on_host);
    rh_step_pieces(step, 3);
    rh_step_after(step, "down");
    add_copy(p, "up", RH_DEVICE, sent, "triple");
    rh_step_send(step, "send", "ring", RH_DEVICE);
    for (int way = 1; way >= -1; way -= 2)
        rh_step_message(step, sent, ROWS, p->row, (p->rank + p->ranks + way) % p->ranks);
    rh_step_after(step, "up");
    rh_step_recv(step, "recv", "ring", RH_DEVICE);
    for (int side = 0; received && side < 2; side++)
        rh_step_message(step, received + (size_t)side * VALUES, ROWS, p->row,
                        (p->rank + p->ranks + 2 * side - 1) % p->ranks);
    rh_step_after_previous(step, strcmp(fault, "rotation") == 0 ? "recv" : "use");
    rh_step_wait(step, "received", "recv");
    add_kernel(p, "use", (row_arguments){p->result, received, received + VALUES, p->reads_next_row},
               "received");
    rh_step_end(step);
    rh_step_wait(step, "sent", "send");
}

static void count_blocks(const parts *p, call *own, bool is_vector) {
    rh_collective *c = &own->c;
    bool splits_input =
        c->call == RH_SCATTER || c->call == RH_ALLTOALL || c->call == RH_REDUCE_SCATTER;
    bool splits_output = c->call >= RH_GATHER && c->call != RH_SCATTER;
    for (int peer = 0; peer < p->ranks; peer++) {
        int more = !is_vector ? 0 : peer + (c->call == RH_ALLTOALL ? p->rank : 0);
        own->input_count += own->input_counts[peer] = c->count + more;
        own->output_count += own->output_counts[peer] = c->count + more;
    }
    if (is_vector) c->count = own->input_counts[p->rank];
    if (!splits_input) own->input_count = c->count;
    if (!splits_output) own->output_count = c->count;
    if (is_vector && splits_input) c->input_counts = own->input_counts;
    if (is_vector && splits_output) c->output_counts = own->output_counts;
}

/* Its buffers follow those of the call before it, or else are its own. */
static void add_call(parts *p, rh_call which, int count, bool is_vector, bool follows) {
    call *own = &p->calls[p->call_count++];
    int form = ((int)which + p->shift) % 3;
    bool via_nccl = form == 2 && p->has_nccl && which != RH_SCAN && which != RH_EXSCAN;
    own->c = (rh_collective){which,   .count = count, MPI_DOUBLE,
                             MPI_SUM, p->ranks - 1,   form ? RH_DEVICE : RH_HOST};
    count_blocks(p, own, is_vector);
    own->c.input = follows ? (const double *)own[-1].c.input + own[-1].input_count
                           : allocate(p, own->c.memory, ROOM);
    own->c.output = follows ? (double *)own[-1].c.output + own[-1].output_count
                            : allocate(p, own->c.memory, ROOM);
    char name[32], wait[40];
    snprintf(name, sizeof name, "call_%d", p->call_count);
    snprintf(wait, sizeof wait, "%s_done", name);
    rh_step_collective(p->step, name, &own->c);
    if (!is_vector && count <= 5) rh_step_fuse(p->step, "bucket");
    if (via_nccl) rh_step_via_nccl(p->step);
    if (!via_nccl && p->call_count % 2) rh_step_wait(p->step, wait, name);
}

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    parts *p = state;
    *p = (parts){step, rh_step_rank(step), rh_step_ranks(step), .has_nccl = rh_step_has_nccl(step)};
    if (p->ranks > MOST_RANKS) return RH_REFUSE(error, "parts: takes up to %d ranks", MOST_RANKS);
    if (!rh_setting_int(settings, "shift", 0, 2, &p->shift, error)) return false;
    MPI_Type_contiguous(ROW_LENGTH, MPI_DOUBLE, &p->row);
    MPI_Type_commit(&p->row);
    p->start = allocate(p, RH_DEVICE, VALUES);
    p->result = allocate(p, RH_DEVICE, VALUES);
    p->on_host = allocate(p, RH_HOST, VALUES);
    describe_pipeline(p, rh_setting(settings, "fault"));
    if (*rh_setting(settings, "fault")) return true;
    rh_step_group(step, "calls");
    rh_step_chunks(step, 3);
    for (rh_call which = RH_BCAST; which <= RH_ALLTOALL; which++) {
        add_call(p, which, 7, false, false);
        if (which >= RH_GATHER) add_call(p, which, 1, true, false);
    }
    rh_step_end(step);
    for (rh_call which = RH_BCAST; which <= RH_ALLTOALL; which++)
        for (int member = 0; member < 3; member++)
            add_call(p, which, 1 + 2 * member, false, member == 1);
    return true;
}

static double value_at(int rank, int array, int index, int number) {
    return 1 + index + 200 * array + 20000 * rank + 100000 * number;
}

static void fill(double *values, int count, int rank, int array, int number) {
    for (int i = 0; i < count; i++) values[i] = value_at(rank, array, i, number);
}

static void prepare(void *state, int number) {
    parts *p = state;
    double values[VALUES];
    fill(values, VALUES, p->rank, 0, number);
    rh_step_transfer(p->step, p->start, values, sizeof values);
    for (int i = 0; i < p->call_count; i++) {
        const call *own = &p->calls[i];
        fill(values, ROOM, p->rank, i, number);
        rh_step_transfer(p->step, (void *)own->c.input, values,
                         (size_t)own->input_count * sizeof(double));
        rh_step_transfer(p->step, own->c.output, values,
                         (size_t)own->output_count * sizeof(double));
    }
}

static void call_whole(const parts *p, const call *own, const double *in, double *out) {
    const rh_collective *c = &own->c;
    const int *sent = own->input_counts, *got = own->output_counts;
    int at[MOST_RANKS] = {0};
    for (int i = 1; i < p->ranks; i++) at[i] = at[i - 1] + sent[i - 1];
    MPI_Comm comm = rh_step_comm(p->step);
    MPI_Datatype type = MPI_DOUBLE;
    switch (c->call) {
    case RH_BCAST: MPI_Bcast(out, c->count, type, c->root, comm); break;
    case RH_REDUCE: MPI_Reduce(in, out, c->count, type, MPI_SUM, c->root, comm); break;
    case RH_ALLREDUCE: MPI_Allreduce(in, out, c->count, type, MPI_SUM, comm); break;
    case RH_SCAN: MPI_Scan(in, out, c->count, type, MPI_SUM, comm); break;
    case RH_EXSCAN: MPI_Exscan(in, out, c->count, type, MPI_SUM, comm); break;
    case RH_REDUCE_SCATTER: MPI_Reduce_scatter_block(in, out, c->count, type, MPI_SUM, comm); break;
    case RH_GATHER: MPI_Gatherv(in, c->count, type, out, got, at, type, c->root, comm); break;
    case RH_SCATTER: MPI_Scatterv(in, sent, at, type, out, c->count, type, c->root, comm); break;
    case RH_ALLGATHER: MPI_Allgatherv(in, c->count, type, out, got, at, type, comm); break;
    default: MPI_Alltoallv(in, sent, at, type, out, got, at, type, comm); break;
    }
}

static bool gets_a_result(const parts *p, const rh_collective *c) {
    if (c->call == RH_EXSCAN) return p->rank > 0;
    return (c->call != RH_REDUCE && c->call != RH_GATHER) || p->rank == c->root;
}

static void check_all(void *state, int number, rh_check *check) {
    parts *p = state;
    double found[VALUES], in[ROOM], out[ROOM];
    rh_step_transfer(p->step, found, p->result, sizeof found);
    for (int i = 0; i < VALUES; i++) {
        double left = value_at((p->rank + p->ranks - 1) % p->ranks, 0, i, number);
        double right = value_at((p->rank + 1) % p->ranks, 0,
                                p->reads_next_row ? (i + ROW_LENGTH) % VALUES : i, number);
        rh_check_value(check, "result", (size_t)i, found[i], 9 * (left + 2 * right), 0);
    }
    for (int i = 0; i < p->call_count; i++) {
        const call *own = &p->calls[i];
        char name[32];
        snprintf(name, sizeof name, "call_%d", i + 1);
        fill(in, ROOM, p->rank, i, number);
        fill(out, ROOM, p->rank, i, number);
        call_whole(p, own, in, out);
        rh_step_transfer(p->step, found, own->c.output, (size_t)own->output_count * sizeof(double));
        for (int k = 0; gets_a_result(p, &own->c) && k < own->output_count; k++)
            rh_check_value(check, name, (size_t)k, found[k], out[k], 0);
    }
}

static void destroy(void *state) { MPI_Type_free(&((parts *)state)->row); }

const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "parts", PARAMETERS, sizeof(parts), create, prepare, check_all, destroy};
