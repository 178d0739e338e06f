/* Runs a step with fences, and with its messages passed through shadow buffers, so that a missing
 * dependence shows every time and not only when timing allows. */
#include "mpi/datatypes.h"
#include "runtime/execute/execute.h"
#include "validate/run/checked_step.h"

#include <limits.h>
#include <string.h>

enum { RUBBISH = 0xFF }; /* as a double, NaN */

/* One of an op's own buffers, and the packed copy that MPI is handed in its place. */
typedef struct {
    rh_array own;
    char *packed;
    bool is_received;
} shadow_buffer;

struct rh_shadow {
    bool used;
    rh_body body;
    shadow_buffer *buffers; /* those that are sent come first */
    int count;
    char *scratch; /* with room for any of them */
};

static char *add_buffer(rh_shadow *s, const void *address, size_t count, MPI_Datatype type,
                        bool is_received, rh_arena *arena) {
    rh_array own = {(void *)address,
                    count,
                    type,
                    RH_HOST,
                    count * (size_t)rh_payload_bytes(1, type),
                    .is_plain = type == MPI_BYTE};
    char *packed = RH_NEW(arena, char, own.bytes);
    if (!arena->failed) s->buffers[s->count++] = (shadow_buffer){own, packed, is_received};
    return packed;
}

/* Replaces a list by one of packed buffers. Returns false if one is too large for that. */
static bool shadow_list(rh_shadow *s, rh_buffer **list, int count, bool is_received,
                        rh_arena *arena) {
    *list = rh_arena_copy(arena, *list, (size_t)count, sizeof(rh_buffer));
    for (int i = 0; !arena->failed && i < count; i++) {
        rh_buffer *b = &(*list)[i];
        double bytes = rh_payload_bytes(b->count, b->type);
        if (bytes > INT_MAX / 2.0) return false;
        char *packed = add_buffer(s, b->address, (size_t)b->count, b->type, is_received, arena);
        *b = (rh_buffer){packed, (int)bytes, MPI_PACKED, b->peer};
    }
    return true;
}

static bool shadow_messages(rh_shadow *s, const rh_step *step, int op, rh_arena *arena) {
    rh_body *body = &s->body;
    bool is_receive = rh_op_only_receives(&step->graph->ops[op]);
    RH_TRY(shadow_list(s, &body->buffers, body->buffer_count, is_receive, arena));
    RH_TRY(shadow_list(s, &body->incoming, body->incoming_count, true, arena));
    if (body->route && !arena->failed) body->route = rh_step_bind_plan(step, op, body, arena);
    return true;
}

static bool shadow_collective(rh_shadow *s, rh_arena *arena) {
    rh_collective *c = &s->body.collective;
    size_t read_bytes = rh_collective_read_bytes(&s->body);
    char *input = add_buffer(s, c->input, read_bytes, MPI_BYTE, false, arena);
    char *output =
        add_buffer(s, c->output, rh_collective_written_bytes(&s->body), MPI_BYTE, true, arena);
    c->input = input;
    c->output = c->call == RH_BCAST && read_bytes ? input : output;
    return rh_type_is_dense(c->type);
}

const rh_shadow *rh_make_shadows(rh_step *step, rh_instructions program, rh_arena *arena) {
    rh_shadow *shadows = RH_NEW(arena, rh_shadow, step->graph->op_count);
    for (int i = 0; shadows && i < program.count; i++) {
        int index = program.items[i].op;
        if (program.items[i].action != RH_DO_POST || shadows[index].buffers) continue;
        const rh_op *op = &step->graph->ops[index];
        bool out_of_reach = op->memory == RH_DEVICE && !rh_graph_stages(step->graph) &&
                            step->device->table->is_real;
        if (!op->has_wait || out_of_reach || step->bodies[index].is_scattered) continue;
        rh_shadow *s = &shadows[index];
        s->body = step->bodies[index];
        s->buffers =
            RH_NEW(arena, shadow_buffer, s->body.buffer_count + s->body.incoming_count + 2);
        s->used = rh_op_has_call(op) ? shadow_collective(s, arena)
                                     : shadow_messages(s, step, index, arena);
        size_t largest = 0;
        for (const shadow_buffer *b = s->buffers; b && b < s->buffers + s->count; b++)
            if (b->own.bytes > largest) largest = b->own.bytes;
        s->scratch = RH_NEW(arena, char, largest);
    }
    return shadows;
}

static void before_post(rh_step *step, const rh_shadow *s) {
    for (const shadow_buffer *b = s->buffers; b < s->buffers + s->count; b++)
        if (b->is_received)
            rh_array_unpack(step, &b->own, memset(s->scratch, RUBBISH, b->own.bytes));
        else
            rh_array_pack(step, &b->own, b->packed);
}

/* Returns whether what was sent is as it was, even after what was received has arrived. */
static bool after_wait(rh_step *step, const rh_shadow *s) {
    for (int i = s->count - 1; i >= 0; i--) {
        const shadow_buffer *b = &s->buffers[i];
        if (b->is_received) {
            rh_array_unpack(step, &b->own, b->packed);
            continue;
        }
        rh_array_pack(step, &b->own, s->scratch);
        if (memcmp(s->scratch, b->packed, b->own.bytes) != 0) return false;
    }
    return true;
}

static void perform_shadowed(rh_step *step, const rh_instruction *instruction,
                             const rh_shadow *shadows, rh_error *fault) {
    bool posts = instruction->action == RH_DO_POST;
    int op = posts ? instruction->op : instruction->other;
    if ((!posts && instruction->action != RH_DO_WAIT) || !shadows[op].used) {
        rh_step_perform(step, instruction);
        return;
    }
    /* It is posted in its own step, and until then its buffers are rubbish. A graph without bodies
     * has nothing but those to check. */
    if (instruction->turn == RH_FOR_NEXT_STEP) {
        if (!step->has_given_graph) before_post(step, &shadows[op]);
        return;
    }
    rh_body own = step->bodies[op];
    if (posts) before_post(step, &shadows[op]);
    step->bodies[op] = shadows[op].body;
    rh_step_perform(step, instruction);
    step->bodies[op] = own;
    if (!posts && !after_wait(step, &shadows[op]) && fault->status == RH_OK)
        RH_FAIL(fault, "the data of \"%s\" changed between its post and its wait",
                step->graph->ops[op].name);
}

static bool is_fenced(const rh_instruction *instruction, const bool *fences) {
    return fences && instruction->op != RH_NONE && instruction->action != RH_DO_RECORD &&
           fences[instruction->op];
}

/* Next to none of the device, so that all other streams go on. */
static int hold(void *data, void *stream) {
    static const double SHARE = 1e-3;
    const rh_hold *held = data;
    return held->device->table->occupy(held->device, stream, held->time_us, SHARE);
}

void rh_execute_for_check(rh_step *step, rh_instructions program, rh_check_mode mode,
                          rh_error *fault) {
    rh_step_begin(step, program);
    if (mode.hold && rh_step_is_sound(step))
        step->device->table->launch(step->device, step->streams[mode.hold->stream], hold, mode.hold,
                                    "a delay");
    step->ignores_captures = mode.fences;
    for (const rh_instruction *next = program.items; next < program.items + program.count; next++) {
        if (step->device && rh_step_is_sound(step) && is_fenced(next, mode.fences))
            rh_step_await_device(step);
        if (mode.frozen && !mode.fences && next->action == RH_DO_LAUNCH_GRAPH)
            rh_freeze_arguments(mode.frozen, next);
        if (mode.shadows)
            perform_shadowed(step, next, mode.shadows, fault);
        else
            rh_step_perform(step, next);
        if (mode.on_arrival && next->action == RH_DO_WAIT)
            mode.on_arrival(mode.context, next->other);
    }
    step->ignores_captures = false;
}
