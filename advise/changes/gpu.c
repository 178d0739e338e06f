/* Changes to how a program uses its GPU. */
#include "advise/changes/change.h"

#include <math.h>

/* For the kernel that is to run beside an exchange; a run's own streams begin from 0. */
enum { SPARE_STREAM = RH_MAX_STREAMS / 2 - 1, LEAST_CAPTURED = 3 };

/* What a host may take between two calls of one staged exchange. */
static const double MOST_PAUSE_US = 50;

/* The next op that is not plain work, or the order's end. */
static int next_call(const rh_change_context *c, int place) {
    do place++;
    while (place < c->sketch->order.count && rh_is_plain_work(rh_op_in_order(c, place)));
    return place;
}

static bool awaits_result(const rh_change_context *c, const rh_sketch_op *op) {
    RH_EACH (need, op->needs)
        if (c->sketch->ops[*need].kind == RH_OP_COPY && c->sketch->ops[*need].memory == RH_HOST)
            return true;
    return false;
}

/* One that fetches no result, and leads only to another launch. */
static bool find_synchronisation(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    RH_TRY(op->synchronises && op->needs.count && !awaits_result(c, op));
    RH_TRY(strstr(rh_label_call(c->sketch->run, op->label).text, "Synchronize"));
    int next = next_call(c, place->first);
    RH_TRY(next < c->sketch->order.count && rh_sketch_is_on_stream(rh_op_in_order(c, next)));
    rh_place_add_label(place, op->label);
    place->stake = c->sketch->run->host_sync_us + c->sketch->run->launch_us +
                   rh_sketch_longest_us(c->sketch, op);
    return true;
}

/* The next launch waits in the host's place. */
static int drop_synchronisation(const rh_change_context *c, const rh_change_place *place) {
    rh_sketch_op *op = rh_op_in_order(c, place->first),
                 *next = rh_op_in_order(c, next_call(c, place->first));
    rh_op_list needs = {0};
    RH_EACH (need, op->needs) RH_APPEND(&c->sketch->arena, needs.items, needs.count, *need);
    RH_EACH (need, next->needs) RH_APPEND(&c->sketch->arena, needs.items, needs.count, *need);
    next->needs = needs;
    op->needs = op->needs_previous = (rh_op_list){0};
    op->synchronises = false;
    return place->end;
}

const rh_change rh_drop_synchronisation = {
    "drop_synchronisation",
    "drop this synchronisation where only another launch follows it",
    {"the host reads nothing that the device wrote, in managed or mapped memory either"},
    .find = find_synchronisation,
    drop_synchronisation};

static bool is_mpi(const rh_sketch_op *op) {
    return rh_is_message_op(op) || (op->kind == RH_OP_COLLECTIVE && !op->is_nccl &&
                                    op->call != RH_BARRIER && !op->has_wait);
}

/* Copies to the host, MPI's calls, and copies back, with no kernel among them. */
static bool find_staging(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *first = rh_op_in_order(c, place->first);
    RH_TRY(first->kind == RH_OP_COPY && first->memory == RH_HOST);
    int open = 0, calls = 0, i = place->first;
    bool has_returned = false;
    for (; i < c->sketch->order.count; i++) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        bool is_copy =
            op->kind == RH_OP_COPY && (op->memory == RH_HOST ? !has_returned : calls > 0);
        bool is_call = is_mpi(op) && !has_returned;
        if (!is_copy && !is_call && op->kind != RH_OP_CPU) break;
        if (op->kind == RH_OP_CPU && !op->synchronises &&
            rh_sketch_longest_us(c->sketch, op) > fmax(c->small_us, MOST_PAUSE_US))
            break;
        has_returned |= is_copy && op->memory == RH_DEVICE;
        calls += is_call;
        open += (op->kind == RH_OP_SEND || op->kind == RH_OP_RECV) - (op->kind == RH_OP_WAIT);
        if (is_call) rh_place_add_label(place, op->label);
        if (is_copy)
            place->stake += rh_sketch_longest_us(c->sketch, op) + c->sketch->run->launch_us;
    }
    place->end = i;
    return calls && has_returned && !open;
}

/* The latest op before the place on a stream, or RH_NONE. */
static int last_on_stream(const rh_change_context *c, int place, int stream) {
    while (place--)
        if (rh_sketch_is_on_stream(rh_op_in_order(c, place)) &&
            rh_op_in_order(c, place)->stream == stream)
            return c->sketch->order.items[place];
    return RH_NONE;
}

static rh_op_list only(rh_sketch *sketch, int op) {
    rh_op_list list = {0};
    if (op != RH_NONE) RH_APPEND(&sketch->arena, list.items, list.count, op);
    return list;
}

/* Takes the copies out, with what their calls and the waits for them cost. The host still waits
 * once, for what makes the data. */
static int use_aware_mpi(const rh_change_context *c, const rh_change_place *place) {
    bool waits = true;
    rh_sketch *sketch = c->sketch;
    int producer = last_on_stream(c, place->first, rh_op_in_order(c, place->first)->stream);
    for (int i = place->first; i < place->end; i++) {
        rh_sketch_op *op = rh_op_in_order(c, i);
        if (op->kind == RH_OP_CPU && op->synchronises && waits) {
            op->needs = only(sketch, producer);
            waits = false;
        } else if (op->kind == RH_OP_COPY || op->synchronises) {
            sketch->order.items[i] = RH_NONE;
        } else if (op->kind != RH_OP_CPU && op->kind != RH_OP_WAIT) {
            op->memory = RH_DEVICE;
        }
    }
    return rh_order_close_up(sketch, place->end);
}

#define ONLY_STAGING "the copies round these calls only carry their messages"

const rh_change rh_use_aware_mpi = {
    "gpu_aware_mpi",
    "hand MPI the device's buffers, in place of copying them",
    {ONLY_STAGING, "MPI is GPU-aware, and its messages from device memory cost what the machine "
                   "says, or else what those from the host do"},
    .needs_aware_mpi = true,
    .find = find_staging,
    use_aware_mpi};

static int use_nccl(const rh_change_context *c, const rh_change_place *place) {
    rh_sketch *sketch = c->sketch;
    int stream = rh_op_in_order(c, place->first)->stream, ranks = sketch->run->ranks;
    int channel = rh_join_channels(c, place, false);
    for (int i = place->first; i < place->end && !sketch->arena.failed; i++) {
        rh_sketch_op *op = sketch->order.items[i] == RH_NONE ? NULL : rh_op_in_order(c, i);
        if (op && op->kind == RH_OP_SEND) {
            const bool *receives = sketch->ops[sketch->channels[channel].ops[RH_POST_RECEIVE]].on;
            for (int rank = 0; rank < ranks; rank++) op->on[rank] |= receives[rank];
            op->kind = RH_OP_EXCHANGE;
            op->packing_bytes_per_s = 0;
        }
        if (op && (op->kind == RH_OP_EXCHANGE || op->kind == RH_OP_COLLECTIVE)) {
            op->is_nccl = true;
            op->memory = RH_DEVICE;
            op->stream = stream;
        } else if (op && !rh_is_plain_work(op)) {
            sketch->order.items[i] = RH_NONE;
        }
    }
    return rh_order_close_up(sketch, place->end);
}

const rh_change rh_use_nccl = {
    "nccl",
    "make these calls with NCCL on the stream, with no copies and no wait",
    {ONLY_STAGING, "NCCL's messages cost what the machine says of NCCL, or else what MPI's do"},
    .find = find_staging,
    use_nccl};

static bool is_capturable(const rh_sketch_op *op) {
    return op->kind == RH_OP_GPU && !op->is_in_graph;
}

/* All such runs of the program are taken together. */
static bool find_launches(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(is_capturable(rh_op_in_order(c, place->first)));
    int launches = 0, step = rh_op_in_order(c, place->first)->step;
    RH_TRY(step > 0 && c->sketch->run->repeats);
    for (int i = place->first; i < c->sketch->order.count; i = next_call(c, i)) {
        const rh_sketch_op *op = rh_op_in_order(c, i);
        if (!is_capturable(op) || op->step != step) break;
        launches += op->launches;
        place->end = i + 1;
    }
    place->work_label = rh_op_in_order(c, place->first)->label;
    place->next_label = rh_op_in_order(c, place->end - 1)->label;
    place->stake = launches * c->sketch->run->launch_us;
    return launches >= LEAST_CAPTURED;
}

static int capture(const rh_change_context *c, const rh_change_place *place) {
    const rh_run *run = c->sketch->run;
    double launch_us = rh_machine_has_graph_launch(c->machine) ? c->machine->gpu.graph_launch_us
                       : run->graph_launch_us >= 0             ? run->graph_launch_us
                                                               : 2 * run->launch_us;
    for (int i = place->first; i < place->end; i++) {
        rh_sketch_op *op = rh_op_in_order(c, i);
        op->host_us = i == place->first ? launch_us : 0;
        op->is_in_graph = op->kind == RH_OP_GPU;
        if (op->kind == RH_OP_CPU) c->sketch->order.items[i] = RH_NONE;
    }
    return rh_order_close_up(c->sketch, place->end);
}

const rh_change rh_use_cuda_graph = {
    "cuda_graph",
    "capture each run of kernels in a CUDA Graph",
    {"the kernels and their arguments are the same in every step, and the host's work between "
     "their launches only prepares those",
     "a graph's launch costs what the machine or the profile says, or else two launches"},
    .find = find_launches,
    capture};

static bool find_stream(const rh_change_context *c, rh_change_place *place) {
    const rh_sketch_op *op = rh_op_in_order(c, place->first);
    RH_TRY(op->kind == RH_OP_GPU && !(c->sketch->run->high_priority_streams >> op->stream & 1));
    bool has_rival = false;
    for (int i = place->first - 1; i >= 0 && i > place->first - 16; i--)
        has_rival |=
            rh_op_in_order(c, i)->kind == RH_OP_GPU && rh_op_in_order(c, i)->stream != op->stream;
    place->detail = op->stream;
    place->work_label = place->next_label = op->label;
    place->stake = rh_sketch_longest_us(c->sketch, op);
    return has_rival;
}

static int raise_priority(const rh_change_context *c, const rh_change_place *place) {
    c->sketch->high_priority_streams |= 1U << place->detail;
    return place->end;
}

const rh_change rh_raise_priority = {"priority",
                                     "give the stream of this kernel a high priority",
                                     {"the device serves kernels by the model's rules, which for "
                                      "priorities have not been checked on a GPU"},
                                     .find = find_stream,
                                     raise_priority};

static bool find_staging_and_kernel(const rh_change_context *c, rh_change_place *place) {
    RH_TRY(find_staging(c, place) && place->end < c->sketch->order.count);
    const rh_sketch_op *kernel = rh_op_in_order(c, place->end);
    place->work_label = place->next_label = kernel->label;
    return kernel->kind == RH_OP_GPU && rh_sketch_longest_us(c->sketch, kernel) > c->small_us;
}

static int overlap_kernel(const rh_change_context *c, const rh_change_place *place) {
    rh_sketch *sketch = c->sketch;
    int rest = sketch->order.items[place->end], part = rh_split_op(sketch, rest, c->part);
    if (part == RH_NONE) return place->end;
    sketch->ops[part].needs =
        only(sketch, last_on_stream(c, place->first, sketch->ops[rest].stream));
    sketch->ops[part].stream = SPARE_STREAM;
    rh_op_list needs = only(sketch, part);
    RH_EACH (need, sketch->ops[rest].needs)
        RH_APPEND(&sketch->arena, needs.items, needs.count, *need);
    sketch->ops[rest].needs = needs;
    rh_order_insert(sketch, place->first, part);
    return place->end + 1;
}

const rh_change rh_overlap_kernel = {
    "overlap_exchange",
    "launch the inside of the next kernel on another stream, before this exchange",
    {"the part of the kernel that runs meanwhile needs none of the messages",
     "the copies are from pinned memory"},
    .has_part = true,
    .find = find_staging_and_kernel,
    overlap_kernel};
