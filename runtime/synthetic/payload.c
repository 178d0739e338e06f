/* Made-up but checkable data. All that a rank sends in one op and step is one byte, repeated. */
#include "runtime/synthetic/synthetic.h"

#include "base/random.h"
#include "runtime/describe/describe.h"

#include <limits.h>
#include <string.h>

static void add_messages(const rh_payload *payload, rh_step *step, bool sends) {
    const rh_channel *channel = rh_op_named_channel(payload->op);
    const rh_message_index *index = rh_channel_side(channel, sends);
    unsigned char *at = sends ? payload->input : payload->output;
    for (int i = index->first[step->rank];
         rh_step_is_sound(step) && i < index->first[step->rank + 1]; i++) {
        const rh_message *message = &channel->messages[index->messages[i]];
        rh_buffer buffer = {at, (int)message->bytes, MPI_BYTE, sends ? message->to : message->from};
        rh_step_add_buffer(step, buffer, !sends && payload->op->edges);
        at += buffer.count;
    }
}

static void make_vector(rh_collective *c, rh_step *step, const rh_membership *member) {
    int size = member->shape.ranks;
    int *theirs = rh_step_allocate(step, RH_HOST, 2 * (size_t)size * sizeof *theirs);
    if (!theirs) return;
    int *own = theirs + size;
    for (int place = 0; place < size; place++) {
        theirs[place] = (int)member->shape.bytes.each[place];
        own[place] = (int)member->shape.bytes.each[member->place];
    }
    c->type = MPI_BYTE;
    *(c->call == RH_SCATTER ? &c->input_counts : &c->output_counts) = theirs;
    if (c->call == RH_ALLTOALL) c->input_counts = own;
}

/* Calls that may be fused must have one datatype. */
static bool has_whole_words(const rh_graph *graph, const rh_op *op, int rank) {
    for (const rh_op *other = graph->ops; other < graph->ops + graph->op_count; other++)
        if ((other == op || (op->fuse && other->fuse && strcmp(op->fuse, other->fuse) == 0)) &&
            other->call != RH_BARRIER && (long)rh_on_rank(other->bytes, rank) % 8)
            return false;
    return true;
}

static void describe_collective(rh_payload *payload, rh_step *step, const rh_graph *graph) {
    const rh_op *op = payload->op;
    const rh_membership *member = &op->memberships[step->rank];
    MPI_Comm_split(step->comm, member->shape.ranks ? member->members[0] : MPI_UNDEFINED, 0,
                   &payload->team);
    if (!rh_step_is_sound(step)) return;
    int bytes = op->call == RH_BARRIER ? 0 : (int)rh_on_rank(op->bytes, step->rank);
    bool in_words = has_whole_words(graph, op, step->rank);
    rh_collective c = {.call = op->call,
                       .input = payload->input,
                       .output = payload->output,
                       .count = in_words ? bytes / 8 : bytes,
                       .type = in_words ? MPI_UINT64_T : MPI_UINT8_T,
                       .op = op->via == RH_VIA_NCCL ? MPI_MAX : MPI_BXOR,
                       .root = member->shape.root,
                       .memory = op->memory,
                       .comm = payload->team};
    if (op->call == RH_BCAST && member->place == c.root) c.output = payload->input;
    if (member->shape.bytes.each) make_vector(&c, step, member);
    rh_step_collective(step, op->name, &c);
}

void rh_payload_describe(rh_payload *payload, rh_step *step, const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    bool is_own = rh_op_runs_on_rank(op, step->rank);
    bool sends = is_own && !rh_op_only_receives(op), receives = is_own && !rh_op_only_sends(op);
    double input = sends ? rh_op_buffer_bytes(op, true, step->rank) : 0;
    double output = receives ? rh_op_buffer_bytes(op, false, step->rank) : 0;
    *payload = (rh_payload){op, .team = MPI_COMM_NULL};
    if (input > INT_MAX || output > INT_MAX) {
        RH_OP_REFUSE(graph, index, &step->error,
                     "moves more than 2 GiB on one rank, the limit for a real run without bodies");
    } else {
        payload->input = rh_step_allocate(step, op->memory, payload->input_bytes = (size_t)input);
        payload->output =
            rh_step_allocate(step, op->memory, payload->output_bytes = (size_t)output);
        payload->scratch =
            rh_step_allocate(step, RH_HOST, (size_t)(input > output ? input : output));
    }
    if (rh_op_has_call(op)) {
        describe_collective(payload, step, graph);
        return;
    }
    rh_step_add_on_channel(step, op->name, op->kind, op->subject, op->memory);
    if (sends) add_messages(payload, step, true);
    if (receives) add_messages(payload, step, false);
}

/* Never 0, and never the same in two steps in a row. */
static unsigned char byte_of(const rh_payload *payload, int rank, int number) {
    const rh_op *op = payload->op;
    uint64_t hash = rh_hash_string((uint64_t)rank, rh_op_has_call(op) ? op->name : op->subject);
    return (unsigned char)(1 + (hash % 255 + (uint64_t)number) % 255);
}

void rh_payload_fill(const rh_payload *payload, rh_step *step, int number) {
    memset(payload->scratch, byte_of(payload, step->rank, number), payload->input_bytes);
    rh_step_transfer(step, payload->input, payload->scratch, payload->input_bytes);
}

/* Checks the `bytes` that were received from `at` on, and returns where they end. */
static size_t expect(const rh_payload *payload, size_t at, double bytes, unsigned char expected,
                     rh_check *check) {
    for (size_t end = at + (size_t)bytes; at < end; at++)
        if (payload->scratch[at] != expected)
            rh_check_value(check, payload->op->name, at, payload->scratch[at], expected, 0);
    return at;
}

/* NCCL has no bitwise operators, and a sum of words would carry from byte to byte. */
static unsigned char combine(const rh_op *op, unsigned char a, unsigned char b) {
    if (op->via == RH_VIA_MPI) return a ^ b;
    return a > b ? a : b;
}

static void check_collective(const rh_payload *payload, const rh_membership *member, int number,
                             rh_check *check) {
    rh_collective_shape shape = member->shape;
    bool is_from_root = shape.call == RH_BCAST || shape.call == RH_SCATTER;
    bool has_blocks = !is_from_root && rh_call_may_be_uneven(shape.call);
    bool is_prefix = shape.call == RH_SCAN || shape.call == RH_EXSCAN;
    int sources = is_prefix ? member->place + (shape.call == RH_SCAN) : shape.ranks;
    unsigned char sum = 0;
    size_t at = 0;
    for (int from = 0; from < sources; from++) {
        unsigned char byte = byte_of(payload, member->members[from], number);
        if (has_blocks) at = expect(payload, at, rh_on_rank(shape.bytes, from), byte, check);
        if (!is_from_root || from == shape.root) sum = combine(payload->op, sum, byte);
    }
    if (!has_blocks) expect(payload, 0, (double)payload->output_bytes, sum, check);
}

void rh_payload_check(const rh_payload *payload, rh_step *step, int number, rh_check *check) {
    if (!payload->output_bytes) return;
    rh_step_transfer(step, payload->scratch, payload->output, payload->output_bytes);
    if (rh_op_has_call(payload->op)) {
        check_collective(payload, &payload->op->memberships[step->rank], number, check);
        return;
    }
    const rh_channel *channel = rh_op_named_channel(payload->op);
    const int *first = &channel->received.first[step->rank];
    size_t at = 0;
    for (int i = first[0]; i < first[1]; i++) {
        const rh_message *message = &channel->messages[channel->received.messages[i]];
        at = expect(payload, at, message->bytes, byte_of(payload, message->from, number), check);
    }
}
